from itertools import permutations

import pytest

from okm.errors import ReasoningError
from okm.reasoning import builtins
from okm.reasoning.program import Program
from tests.reasoning.swrl import concluded, facts, rule, sparql_rule

# The expected values are XPath's, which SWRL §8 refers to.
COMPUTED = [
    ("equal", "7", "7"),
    ("add", "1, 2, 3.5", "6.5"),
    ("subtract", "1, -3", "4"),
    ("multiply", "2, 3, 0.5", "3"),
    ("multiply", "0.333333333333333333, 0.0", "0"),
    ("divide", "7, 2", "3.5"),
    ("integerDivide", "-7, 2", "-3"),
    ("mod", "-7, 2", "-1"),
    ("mod", "4.5, 1.2", "0.9"),
    ("pow", "2, 10", "1024"),
    ("unaryPlus", "-3", "-3"),
    ("unaryMinus", "-3", "3"),
    ("abs", "-2.5", "2.5"),
    ("ceiling", "-2.5", "-2"),
    ("floor", "-2.5", "-3"),
    ("round", "2.5", "3"),
    ("round", "-2.5", "-2"),
    ("roundHalfToEven", "2.5", "2"),
    ("roundHalfToEven", "2.675, 2", "2.68"),
    ("sin", "0", "0"),
    ("cos", "0", "1"),
    ("tan", "0", "0"),
    ("booleanNot", "false", "true"),
    ("stringConcat", '"a", 1, "é"', "a1é"),
    ("substring", '"motor car", 7', "car"),
    ("substring", '"metadata", 4, 3', "ada"),
    ("stringLength", '"서울"', "2"),
    ("normalizeSpace", '" a   b "', "a b"),
    ("upperCase", '"aé"', "AÉ"),
    ("lowerCase", '"AÉ"', "aé"),
    ("translate", '"--aaa--", "abc-", "ABC"', "AAA"),
    ("substringBefore", '"tattoo", "too"', "tat"),
    ("substringAfter", '"tattoo", "tat"', "too"),
    ("replace", '"abracadabra", "a.*?a", "*"', "*c*bra"),
    ("replace", '"Aa", "a", "b", "i"', "bb"),
]
TESTED = [
    ("equal", "2, 2.0", "2, 3"),
    ("notEqual", "2, 3", "2, 2.0"),
    ("notEqual", '"a", "b"', '"a", "a"'),
    ("lessThan", "9, 10", "10, 10"),
    ("lessThan", '"2027-01-01"^^xsd:date, "2027-01-02"^^xsd:date', '"b", "a"'),
    ("lessThanOrEqual", "10, 10.0", "11, 10"),
    ("greaterThan", "1e1, 9.5", '"a", 1'),
    ("greaterThanOrEqual", "10, 10", "9, 10"),
    ("add", "3, 1, 2", "4, 1, 2"),
    ("divide", "1, 2, 2", "1, 2, 0"),
    ("stringEqualIgnoreCase", '"É", "é"', '"a", "b"'),
    ("contains", '"abc", "b"', '"abc", "B"'),
    ("containsIgnoreCase", '"abc", "B"', '"abc", "d"'),
    ("startsWith", '"abc", "a"', '"abc", "b"'),
    ("endsWith", '"abc", "c"', '"abc", "b"'),
    ("matches", '"abc", "b."', '"abc", "B."'),
    ("matches", '"abc", "B", "i"', '"abc", "d", "i"'),
]
TEEN = "[ a rdfs:Datatype ; owl:onDatatype xsd:integer ; owl:withRestrictions ([ xsd:minInclusive 13 ] [ xsd:maxExclusive 20 ]) ]"  # noqa: E501
AGES = ":a :age 12 . :b :age 13 . :c :age 19.0 . :d :age 20 . :e :age 13.5 . :f :age '15' . "


def restriction(property, condition):
    return f"[ a owl:Restriction ; owl:onProperty {property} ; {condition} ]"


@pytest.mark.parametrize(("name", "inputs", "result"), COMPUTED)
def test_a_built_in_computes_its_first_argument(name, inputs, result):
    text = f":A(?x) ^ swrlb:{name}(?r, {inputs}) -> :result(?x, ?r)"
    assert concluded(":a a :A . " + rule("r", text)) == {f"a result {result}"}


@pytest.mark.parametrize(("name", "true", "false"), TESTED)
def test_a_built_in_tests_its_arguments(name, true, false):
    rules = rule("yes", f":A(?x) ^ swrlb:{name}({true}) -> :Yes(?x)")
    rules += rule("no", f":A(?x) ^ swrlb:{name}({false}) -> :No(?x)")
    assert concluded(":a a :A . " + rules) == {"a type Yes"}


def test_every_built_in_has_a_case():
    assert {case[0] for case in COMPUTED + TESTED} == {*builtins._TESTS, *builtins._FUNCTIONS, *builtins._OF_ANY_NUMBER}


def test_atoms_may_come_in_any_order():
    atoms = ["swrlb:greaterThan(?z, 40)", "swrlb:multiply(?z, ?y, 2)", "swrlb:add(?y, ?a, 1)", ":age(?x, ?a)"]
    for order in permutations(atoms):
        assert concluded(AGES + rule("r", " ^ ".join(order) + " -> :result(?x, ?z)")) == {"d result 42"}


@pytest.mark.parametrize(
    ("data", "text", "expected"),
    [
        (AGES, f":age(?x, ?a) ^ {TEEN}(?a) -> :T(?x)", {"b type T", "c type T"}),
        (AGES, ":age(?x, ?a) ^ xsd:string(?a) -> :T(?x)", {"f type T"}),
        (AGES, ":age(?x, 19) -> :T(?x)", {"c type T"}),
        (AGES, ":age(?x, ?a) ^ swrlb:equal(12, ?b) ^ swrlb:equal(?a, ?b) -> :T(?x)", {"a type T"}),
        (":a :p :c . :b :p :c .", ":p(?x, ?z) ^ :p(?y, ?z) ^ differentFrom(?x, ?y) -> :q(?x, ?y)", {"a q b", "b q a"}),
        (":a :p :c . :b :p :d .", ":p(?x, ?z) ^ sameAs(?z, :c) -> :T(?x)", {"a type T"}),
        (":a a :A . :b a :B .", "[ owl:unionOf (:A :B) ](?x) -> :T(?x)", {"a type T", "b type T"}),
        (":a a :A .", f":A(?x) -> {restriction(':p', 'owl:hasValue :v')}(?x)", {"a p v"}),
    ],
)
def test_each_kind_of_atom(data, text, expected):
    assert concluded(data + rule("r", text)) == expected


def test_same_as_links_count_in_identity_atoms(engine, load):
    links = ":a a :A ; owl:sameAs :b . :b a :A . :c a :A . "
    rules = rule("same", ":A(?x) ^ sameAs(?x, ?y) -> :same(?x, ?y)")
    load("rdf", links + rules + rule("other", ":A(?x) ^ :A(?y) ^ differentFrom(?x, ?y) -> :other(?x, ?y)"))

    def holds(pattern):
        return engine.query(f"PREFIX : <http://example.org/> ASK {{ {pattern} }}")

    assert holds(":b :same :a . :a :same :b ; :other :c")
    assert not holds(":a :other :b")
    assert not holds(":a :same :c")


@pytest.mark.parametrize(
    ("turtle", "expected"),
    [
        (":A rdfs:subClassOf :B . :B rdfs:subClassOf :C . :a a :A .", {"a type B", "a type C"}),
        (":A owl:equivalentClass :B . :a a :A . :b a :B .", {"a type B", "b type A"}),
        (":p rdfs:subPropertyOf :q . :a :p :b .", {"a q b"}),
        (":p owl:equivalentProperty :q . :a :p :b . :c :q :d .", {"a q b", "c p d"}),
        (":p a owl:TransitiveProperty . :a :p :b . :b :p :c . :c :p :d .", {"a p c", "a p d", "b p d"}),
        (":p a owl:TransitiveProperty . :a :p :b . :b :p :a .", {"a p a", "b p b"}),
        (":p owl:inverseOf :q . :a :p :b . :c :q :d .", {"b q a", "d p c"}),
        (":p a owl:SymmetricProperty . :a :p :b .", {"b p a"}),
        (":r owl:propertyChainAxiom (:p [ owl:inverseOf :q ]) . :a :p :b . :c :q :b .", {"a r c"}),
        (":p rdfs:domain :A ; rdfs:range :B . :a :p :b .", {"a type A", "b type B"}),
        ("okm:mine rdfs:range okm:Mine . :a okm:mine :b .", {"b type Mine"}),
        (
            f":T owl:equivalentClass {restriction(':p', 'owl:hasValue :v')} . :a :p :v . :b a :T .",
            {"a type T", "b p v"},
        ),
        (
            f":T owl:equivalentClass {restriction(':age', f'owl:someValuesFrom {TEEN}')} . {AGES}",
            {"b type T", "c type T"},
        ),
        (
            f":Teens a rdfs:Datatype ; owl:equivalentClass {TEEN} . {AGES}"
            f":T owl:equivalentClass {restriction(':age', 'owl:someValuesFrom :Teens')} .",
            {"b type T", "c type T"},
        ),
        (
            f":T owl:equivalentClass [ owl:intersectionOf (:A {restriction(':p', 'owl:someValuesFrom :B')}) ] ."
            ":a a :A ; :p :b . :b a :B . :c :p :b . :d a :T .",
            {"a type T", "d type A"},
        ),
        (f":A rdfs:subClassOf {restriction(':p', 'owl:allValuesFrom :B')} . :a a :A ; :p :b .", {"b type B"}),
        (f":T owl:equivalentClass {restriction(':p', 'owl:hasSelf true')} . :a :p :a . :b :p :a .", {"a type T"}),
        (f":T owl:equivalentClass {restriction(':p', 'owl:minCardinality 1')} . :a :p :b .", {"a type T"}),
        (":T owl:equivalentClass [ owl:oneOf (:a :b) ] .", {"a type T", "b type T"}),
        (":T owl:equivalentClass [ owl:unionOf (:A :B) ] . :a a :A .", {"a type T"}),
        (f":a a {restriction(':p', 'owl:hasValue :v')} .", {"a p v"}),
    ],
)
def test_each_kind_of_axiom(turtle, expected):
    assert concluded(turtle) == expected


def test_a_rule_with_negation_waits_for_those_that_it_depends_on():
    first = sparql_rule("a", "CONSTRUCT { ?x a :Lonely } WHERE { ?x a :A FILTER NOT EXISTS { ?x :p [] } }")
    found = concluded(first + ":a a :A . :b a :A . :c a :A . :b :p :c . :p a owl:SymmetricProperty .")
    assert found == {"a type Lonely", "c p b"}


def test_a_sparql_rule_may_count_and_write_constants():
    query = "CONSTRUCT { ?x :n ?n ; :w 4.50 } WHERE { { SELECT ?x (COUNT(*) AS ?n) { ?x :p ?y } GROUP BY ?x } }"
    assert concluded(sparql_rule("r", query) + ":a :p :b , :c .") == {"a n 2", "a w 4.5"}


def test_a_long_chain_is_followed_to_its_end():
    chain = "".join(f":n{number} :p :n{number + 1} . " for number in range(120))
    assert len(concluded(chain + ":n0 a :A . " + rule("r", ":A(?x) ^ :p(?x, ?y) -> :A(?y)"))) == 120


def test_a_rule_that_never_ends_is_stopped_and_one_with_a_bound_is_not():
    count = ":value(?x, ?n) ^ swrlb:add(?m, ?n, 1)"
    with pytest.raises(ReasoningError, match=r"after 50 rounds \(last: up\)"):
        concluded(":a :value 0 . " + rule("up", f"{count} -> :value(?x, ?m)"))
    assert len(concluded(":a :value 0 . " + rule("up", f"{count} ^ swrlb:lessThan(?n, 9) -> :value(?x, ?m)"))) == 9


def test_a_rule_that_is_switched_off_does_not_run():
    off = "<http://swrl.stanford.edu/ontologies/3.3/swrla.owl#isRuleEnabled> false ; swrl:body"
    assert concluded(":a a :A . " + rule("r", ":A(?x) -> :B(?x)").replace("swrl:body", off)) == set()


@pytest.mark.parametrize(
    ("turtle", "cause"),
    [
        (rule("r", ":A(?x) ^ swrlb:lessThen(1, 2) -> :B(?x)"), "did you mean 'lessThan'"),
        (rule("r", ":A(?x) ^ swrlb:abs(?y, 1, 2) -> :B(?x)"), "does not take 3 arguments"),
        (rule("r", ":A(?x) ^ swrlb:lessThan(?y, 2) -> :B(?x)"), "gives ?y a value"),
        (rule("r", ":A(?x) -> :p(?x, ?y)"), "gives ?y a value"),
        (rule("r", ":A(?x) -> swrlb:equal(1, 1)"), "cannot be a conclusion"),
        (rule("r", "[ owl:complementOf :A ](?x) -> :B(?x)"), "needs negation"),
        (rule("r", "okm:situation(?e, ?s) -> :B(?e)"), "not those of past events"),
        (sparql_rule("r", "SELECT * { ?x :p ?y }"), "CONSTRUCT"),
        (sparql_rule("r", "CONSTRUCT { ?x :p [] } { ?x a :A }"), "no blank nodes"),
        (sparql_rule("r", "CONSTRUCT { ?x :p ?y } { ?x ?any ?y }"), "must be named"),
        (sparql_rule("r", "CONSTRUCT { ?x :p ?y } { SERVICE :there { ?x :q ?y } }"), "fetches nothing"),
        (sparql_rule("r", "CONSTRUCT { ?x :p } {"), "not valid SPARQL"),
        (":A owl:disjointWith :B .", "constraint"),
        (":p a owl:FunctionalProperty .", "constraint"),
        (f":A rdfs:subClassOf {restriction(':p', 'owl:someValuesFrom :B')} .", "without naming a fact"),
        (f":T owl:equivalentClass {restriction(':p', 'owl:minCardinality 2')} .", "closed world"),
        ("descriptor:genre rdfs:domain :Film .", "not inferred"),
        (":a owl:sameAs :b .", "not copied"),
        (
            ":D a rdfs:Datatype ; owl:equivalentClass :D . "
            + rule("r", ":age(?x, ?a) ^ [ a rdfs:Datatype ; owl:datatypeComplementOf :D ](?a) -> :B(?x)"),
            "in terms of itself",
        ),
    ],
)
def test_what_cannot_run_is_reported_with_its_cause(turtle, cause):
    (skipped,) = Program(facts(turtle)).skipped
    assert cause in skipped.cause
