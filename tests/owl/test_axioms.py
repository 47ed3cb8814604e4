import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from okm.errors import InputError
from okm.owl.axiom_values import GENID, axioms, deskolemise, for_protege, normalise, skolemise, unskolemised
from okm.owl.declarations import punning_faults
from okm.owl.namespaces import FIRST, NIL, OWL, REST, SWRL
from okm.owl.ontology_reader import read_document
from okm.rdf.terms import DECIMAL, XSD, Literal, is_blank
from tests.owl.samples import EX, HOUSEHOLD, lines, stored, turtle

RESTRICTION = ":A rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :p ; owl:someValuesFrom :B ] ."


def named(triples):
    return set(skolemise(triples, merge_equal=True))


def shuffled(triples, seed):
    copy = [tuple(f"_:{seed}x{term[2:]}" if is_blank(term) else term for term in t) for t in triples]
    random.Random(seed).shuffle(copy)
    return copy


def ring(size, name="n"):
    return [(f"_:{name}{i}", EX + "p", f"_:{name}{(i + 1) % size}") for i in range(size)]


def rule(body, head="[ a swrl:ClassAtom ; swrl:classPredicate :B ; swrl:argument1 var:x ]", name="[]"):
    return f"var:x a swrl:Variable . {name} a swrl:Imp ; swrl:body ( {body} ) ; swrl:head ( {head} ) "


def atom(kind, variable="var:x"):
    return f"[ a swrl:ClassAtom ; swrl:classPredicate {kind} ; swrl:argument1 {variable} ]"


def test_the_names_of_stored_nodes_never_change():
    assert {s for s, _, _ in named(turtle(RESTRICTION))} == {
        EX + "A",
        GENID + "b434a0da493343b23366358133252781-0",
    }


def test_equal_molecules_merge_or_are_numbered():
    twice = turtle(RESTRICTION + RESTRICTION)
    assert named(twice) == named(turtle(RESTRICTION))
    kept = skolemise(twice, merge_equal=False)
    assert [len(axiom) for axiom in axioms(kept)] == [4, 4]
    assert set(kept) > named(twice)


nodes = st.sampled_from([f"_:n{i}" for i in range(7)] + [EX + "a"])
graphs = st.lists(st.tuples(nodes, st.sampled_from([EX + "p", EX + "q"]), nodes), max_size=14, unique=True)


@given(graphs, st.integers(0, 99))
def test_names_depend_on_neither_labels_nor_order(graph, seed):
    first = skolemise(graph, merge_equal=False)
    assert len(first) == len(graph)
    assert not any(is_blank(term) for triple in first for term in triple)
    assert set(skolemise(shuffled(graph, seed), merge_equal=False)) == set(first)
    assert set(skolemise(deskolemise(first), merge_equal=False)) == set(first)


def test_graphs_that_look_alike_from_each_node_are_told_apart():
    def wheel(rim):
        return rim + [("_:hub", EX + "q", s) for s, _, _ in rim]

    one, two = wheel(ring(6)), wheel(ring(3) + ring(3, "m"))
    assert named(one).isdisjoint(named(two))
    assert named(shuffled(two, 1)) == named(two)


def test_long_lists_and_dense_graphs_are_named():
    cells = [f"_:c{i}" for i in range(5000)]
    same = [(cell, FIRST, EX + "a") for cell in cells]
    same += [(cell, REST, rest) for cell, rest in zip(cells, [*cells[1:], NIL], strict=True)]
    assert named(shuffled(same, 1)) == named(same)
    assert len(normalise([(EX + "a", EX + "p", cells[0]), *same])) == 10_001
    dense = [(s, EX + "p", o) for s in cells[:40] for o in cells[:40]]
    assert (len(named(dense)), len(named(ring(1000)))) == (1600, 1000)


def test_only_stand_ins_become_blank():
    assert [unskolemised(term) for term in (GENID + "1f-0", EX, Literal(GENID))] == [
        "_:g1f-0",
        EX,
        Literal(GENID),
    ]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (":A owl:equivalentClass [ owl:unionOf (:B :C) ]", ":A owl:unionOf (:C :B :C)"),
        (
            ":A owl:equivalentClass [ owl:oneOf (:b) ]",
            "[ a owl:Class ; owl:oneOf (:b) ] owl:equivalentClass :A",
        ),
        (":A rdfs:subClassOf [ owl:intersectionOf (:B) ]", ":A rdfs:subClassOf :B"),
        (":p owl:inverseOf :q", ":q owl:inverseOf :p . :p owl:inverseOf :q"),
        (":B owl:disjointWith :A", "[] a owl:AllDisjointClasses ; owl:members (:A :B)"),
        (
            "[] a owl:AllDifferent ; owl:members (:a :b :c)",
            "[] a owl:AllDifferent ; owl:distinctMembers (:c :b :a)",
        ),
        (":a :p 4.50, '7'^^xsd:int, 'x'@EN, '1'^^xsd:boolean", ":a :p 4.5, 7, 'x'@en, true"),
        (":a a :A", ":a a :A, owl:NamedIndividual . xsd:date a rdfs:Datatype . [] a owl:Ontology"),
        (
            ":A rdfs:subClassOf [ owl:onProperty :p ; owl:minCardinality 1 ]",
            ":A rdfs:subClassOf [owl:onProperty :p ; owl:minQualifiedCardinality 1 ; owl:onClass owl:Thing]",
        ),
        (
            ":A rdfs:subClassOf _:r . :B rdfs:subClassOf _:r . _:r owl:complementOf :C",
            ":A rdfs:subClassOf [ owl:complementOf :C ] . :B rdfs:subClassOf [ owl:complementOf :C ]",
        ),
        (rule(atom(":A") + atom(":C")), rule(atom(":C") + atom(":A"))),
        (rule(atom(":A")), ":x a swrl:Variable . " + rule(atom(":A", ":x"), atom(":B", ":x"))),
        (rule(atom(":A"), name=":mine"), rule(atom(":A")) + "; rdfs:label 'mine'"),
    ],
)
def test_what_is_not_an_edit(one, other):
    assert stored(turtle(one + " .")) == stored(turtle(other + " ."))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (":r owl:propertyChainAxiom (:p :q)", ":r owl:propertyChainAxiom (:q :p)"),
        (":a :p (1 2)", ":a :p (2 1)"),
        (":a :p 1", ":a :p 1.0"),
        (":a a owl:NamedIndividual", ":b a owl:NamedIndividual"),
        (":a :p _:x . :b :p _:x . _:x :q 1", ":a :p [ :q 1 ] . :b :p [ :q 1 ]"),
        (rule(atom(":A")), ":x a swrl:Variable . " + rule(atom(":A", ":x"))),
    ],
)
def test_what_is_an_edit(one, other):
    assert stored(turtle(one + " .")) != stored(turtle(other + " ."))


def test_the_normal_form_is_stable():
    triples = read_document(HOUSEHOLD).triples
    normal = stored(triples)
    assert stored(normal) == stored(for_protege(normal)) == stored(shuffled(triples, 1)) == normal


def test_protege_gets_what_owl_prescribes():
    exported = for_protege(stored(read_document(HOUSEHOLD).triples))
    assert {o for _, p, o in exported if p == OWL + "cardinality"} == {Literal("1", XSD + "nonNegativeInteger")}
    assert (EX + "cy", EX + "height", Literal("2.0", DECIMAL)) in exported
    assert sum(o == SWRL + "AtomList" for _, _, o in exported) == 14
    assert sum(o == OWL + "NamedIndividual" for _, _, o in exported) == 6


def test_expressions_without_end_are_refused():
    with pytest.raises(InputError, match="contains itself"):
        normalise(turtle("_:x owl:complementOf _:x ."))
    doubling = "".join(f"_:n{i} owl:unionOf (_:n{i + 1} _:n{i + 1}) ." for i in range(30))
    with pytest.raises(InputError, match="share blank nodes"):
        normalise(turtle(doubling))


def test_axioms_read_as_protege_shows_them():
    shown = lines(stored(read_document(HOUSEHOLD).triples))
    assert set(shown) >= {
        "Child EquivalentTo Person and (age some integer[< 18, >= 0])",
        'Person SubClassOf hasParent max 2 Person [note "anonymous"]',
        "Person SubClassOf inverse hasChild only (Adult or Person)",
        'Pet SubClassOf name only ((not string) or {"Rex", "Tom"})',
        "DisjointClasses: Person, Pet, Room",
        "Transitive: isIn",
        "hasChild o hasChild SubPropertyOf hasGrandchild",
        "not (ann age 3)",
        "grown-up: Person(?p) ^ age(?p, ?a) ^ greaterThan(?a, 17) -> Adult(?p) [isRuleEnabled true]",
    }
    assert not any("\n" in line or "_:" in line for line in shown)


def test_punning_is_named():
    declared = ":p a owl:DatatypeProperty, owl:AnnotationProperty . :A a owl:Class, owl:ObjectProperty ."
    assert punning_faults(turtle(declared)) == [
        f"<{EX}p> is declared as a data property and as an annotation property; keep one, or give each its own IRI"
    ]
