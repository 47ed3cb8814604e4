"""The shapes guard every write, and okm's own check of them agrees with pyshacl."""

import random

import pytest

import okm
from okm import OkmError, ValidationError
from okm.assets import Assets
from okm.rdf.layout import CATALOGUE_STATED, STATED
from okm.rdf.terms import DATE_TIME, DOUBLE, INTEGER, Literal, boolean, decimal, integer
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OKM, PREFIXES, RDF
from okm.validation.shapes import Shapes, violations_by_pyshacl
from tests.recommend import households

ODD_VALUES = [
    *(Literal(""), Literal("text"), Literal("x", INTEGER), Literal("1e3", DOUBLE), boolean(True)),
    *(integer(-1), integer(24), integer(1990), decimal(0.5), decimal(-200), decimal(91)),
    *(Literal("2026-01-01T00:00:00Z", DATE_TIME), Literal("2026-13-01T00:00:00Z", DATE_TIME)),
    *(PREFIXES["service"] + "TV", PREFIXES["user"] + "ann", PREFIXES["item"] + "i1", PREFIXES["modality"] + "text"),
]


@pytest.mark.parametrize("seed", range(3))
def test_the_fast_check_agrees_with_pyshacl(engine, seed):
    chance = random.Random(seed)
    households.fill(engine, chance)
    shapes, stated = Shapes.of(Assets()), Facts(engine.workspace.knowledge.reader.triples(*STATED))
    triples = set(stated.triples)
    for subject, about in stated.by_subject.items():
        constraints = shapes.constraints(stated.with_superclasses(about.get(RDF.type, ())))
        if constraints and chance.random() < 0.8:
            property = chance.choice(chance.choice(constraints).properties)
            if chance.random() < 0.6:
                triples -= {(subject, property, value) for value in about.get(property, ())}
            if chance.random() < 0.8:
                triples.add((subject, property, chance.choice(ODD_VALUES)))
    data = Facts(triples)

    def classes_of(subject):
        return data.with_superclasses(data.objects(subject, RDF.type))

    ours = {found.subject for found in shapes.check(data.by_subject, classes_of, lambda: triples)}
    assert ours == {found.subject for found in violations_by_pyshacl(shapes.facts.triples, triples)}
    assert 20 < len(ours) < len(data.by_subject)


def test_a_superclasses_shape_holds_with_the_hierarchy_in_another_graph(load):
    load("rdf", ":Film rdfs:subClassOf okm:Content . :Short rdfs:subClassOf :Film .")
    with pytest.raises(ValidationError, match=r"data.ttl: <http://example.org/x>: okm:id is missing"):
        load("rdf", ":x a :Short .")


def test_a_new_superclass_is_checked_against_existing_individuals(load):
    load("rdf", ":x a :Short .")
    with pytest.raises(ValidationError, match=r"example.org/x>: okm:id is missing"):
        load("rdf", ":Short rdfs:subClassOf okm:Content .")


@pytest.mark.parametrize(
    ("turtle", "message"),
    [
        (':x a okm:Content ; okm:id "i" .', "okm:id 'i' is taken by item:i"),
        ("item:i okm:service user:u .", "okm:service user:u is not a known okm:Service"),
        ('item:i okm:tittle "I" .', "okm:tittle is not in the ontology; did you mean 'okm:title'"),
        ("[] a okm:Event ; okm:user user:u .", "okm:content or okm:service is missing"),
        (":here a okm:Location ; okm:latitude 1 .", "takes okm:centreLatitude"),
        ('setting:alpha okm:value "much" .', "okm:value must be one number"),
    ],
)
def test_rdf_passes_the_same_gate(engine, load, turtle, message):
    engine.feedback("u", item="i")
    with pytest.raises(OkmError, match=message):
        load("rdf", turtle)


def test_a_workspaces_own_shape_may_use_all_of_shacl(tmp_path, write):
    write(
        "data/ontology/house-shapes.ttl",
        """:Titled a sh:NodeShape ; sh:targetClass okm:Content ;
               sh:property [ sh:path okm:title ; sh:pattern "^[A-Z]" ; sh:message "must start with a capital" ] .""",
    )
    with okm.open(tmp_path / "data") as engine:
        engine.import_files("items", write("good.csv", "id,title\na,Fine"))
        with pytest.raises(ValidationError, match=r"bad.csv:3: okm:title: must start with a capital"):
            engine.import_files("items", write("bad.csv", "id,title\nb,Good\nc,bad"))


def test_validate_finds_what_went_round_the_gate(engine):
    engine.feedback("u", item="i")
    assert engine.validate()[1] == []
    store = engine.workspace.knowledge.reader.store
    store.commit([], [(PREFIXES["item"] + "i", OKM.latitude, decimal(99), CATALOGUE_STATED)])
    assert engine.validate()[1] == ["item:i (id 'i'): okm:latitude '99' must be at most 90"]
