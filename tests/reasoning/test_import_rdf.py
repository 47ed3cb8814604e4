import pytest

import okm
from okm import demo
from okm.errors import InputError, ValidationError
from okm.rdf.layout import ONTOLOGY_STATED
from tests.conftest import rows
from tests.reasoning.swrl import rule

ODD_IDS = ['a"b', "AC/DC", "a b", "50%", "é#?", "007", "x> } ; DROP ALL"]
COUNTS = """
    SELECT ?c (COUNT(*) AS ?n) { VALUES ?c { okm:Event okm:Situation okm:BlendWeight okm:ContextWeight } ?s a ?c }
    GROUP BY ?c ORDER BY ?c
"""


def answers(engine):
    return [
        engine.recommend(user, time="2027-01-04T18:30", context={"place": "home"}, method=method).to_json()
        for user in ("ada", "cleo", *ODD_IDS)
        for method in ("okm", None)
    ]


@pytest.fixture(scope="module")
def source():
    with okm.open(None) as engine:
        demo.add_household(engine)
        engine.record([{"user": id, "item": id, "service": "TV", "Größe (cm)": id, "2024": "x"} for id in ODD_IDS])
        engine.set("alpha", 0.3)
        engine.learn()
        yield engine


@pytest.mark.parametrize("format", ["turtle", "rdfxml", "nquads", "jsonld"])
def test_an_export_gives_the_same_answers_in_a_new_workspace(source, engine, tmp_path, format):
    path = tmp_path / "no-extension"
    path.write_bytes(source.export(format))
    engine.import_files("rdf", path)
    assert answers(engine) == answers(source)
    assert engine.workspace.knowledge.ontology.triples == source.workspace.knowledge.ontology.triples
    assert rows(engine, COUNTS) == rows(source, COUNTS)
    again = engine.import_files("rdf", path)
    assert not again.created
    assert not again.updated


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("owl/pizza-xml.owl", "American"),
        ("owl/pizza.ttl", "American"),
        ("owl/pizza-functional.owl", "American"),
        ("owl/protege-pizza.owl", "American"),
        ("owl/tawny-pizza.omn", "Pizza"),
        ("owl-swrl/PizzaTutorialWithDataV2.owl", "Customer"),
        ("owl-swrl/Pizza-with-data.ttl", "Customer"),
        ("owl-imports-soma/SOMA-ALL.owl", "DUL.owl#Agent"),
    ],
)
def test_real_ontologies_import_and_then_change_nothing(engine, shared, tmp_path, name, pattern):
    engine.import_files("rdf", shared / "data" / name)
    assert engine.query(f"ASK {{ ?c a owl:Class FILTER (STRENDS(STR(?c), '{pattern}')) }}")
    assert not engine.import_files("rdf", shared / "data" / name).created
    (tmp_path / "all.ttl").write_bytes(engine.export_ontology(individuals=True))
    review = engine.diff_ontology(tmp_path / "all.ttl")
    assert (review.added, review.removed) == ([], [])


def test_the_rules_of_the_protege_tutorial_fire(engine, shared):
    engine.import_files("rdf", shared / "data/owl-swrl/PizzaTutorialWithDataV2.owl")
    query = "ASK { GRAPH graph:personal-inferred { ?c ?p ?n } FILTER (STRENDS(STR(?p), 'hasDiscount')) }"
    assert engine.query(query)


def test_an_import_of_a_web_address_says_how_to_resolve_it(engine, shared):
    with pytest.raises(InputError, match=r"fetches nothing.*catalog-v001.xml"):
        engine.import_files("rdf", shared / "data/owl/oeo-tasks.omn")


def test_people_stay_out_of_the_ontology(engine, load):
    load("rdf", "user:ada a okm:User ; okm:id 'ada' ; rdfs:isDefinedBy :crm . genre:news :curator user:ada .")
    assert (
        rows(engine, f"SELECT * {{ GRAPH <{ONTOLOGY_STATED}> {{ {{ user:ada ?p ?o }} UNION {{ ?s ?p user:ada }} }} }}")
        == []
    )


def test_declaring_a_column_again_keeps_its_weight(engine, load):
    before = engine.settings()["weight.genre"]
    load("rdf", "descriptor:genre a owl:ObjectProperty . " + rule("r", "descriptor:genre(?i, genre:news) -> :N(?i)"))
    assert engine.settings()["weight.genre"] == before


@pytest.mark.parametrize(
    ("turtle", "fault"),
    [
        (":p a owl:DatatypeProperty , owl:AnnotationProperty .", "example.org/p> is declared as a data property and"),
        ("context:place okm:contextKey 'where' .", "okm itself needs context:place"),
        (":x a okm:Usr .", "did you mean 'okm:User'"),
    ],
)
def test_faults_are_named(load, turtle, fault):
    with pytest.raises((InputError, ValidationError), match=fault):
        load("rdf", turtle)
