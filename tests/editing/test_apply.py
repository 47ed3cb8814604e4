"""What HermiT takes part in."""

import pytest
import rdflib

import okm
from benchmarks.reasoning import add_served_household
from okm.editing.agreement import Comparison
from okm.errors import ReasoningError
from okm.rdf.layout import CATALOGUE_STATED, ONTOLOGY_STATED, PERSONAL_STATED
from tests.conftest import ids, rows
from tests.editing.conftest import unmarked
from tests.reasoning.swrl import rule

pytestmark = [pytest.mark.usefixtures("java"), pytest.mark.slow]

RESTRICTION = """
    :Free a owl:Class ; owl:equivalentClass [ a owl:Restriction ; owl:onProperty okm:fee ; owl:hasValue 0.0 ] .
    service:TV a okm:Service ; okm:id "TV" ; okm:fee 0.0 .
"""


@pytest.mark.parametrize("store", [None, rdflib.Dataset])
def test_a_restriction_applied_twice_and_removed_leaves_one_copy_then_none(store, write, tmp_path):
    with okm.open(None, store=store and store()) as engine:

        def counts():
            patterns = ("?r owl:onProperty okm:fee", "?s a <http://example.org/Free>")
            return [len(rows(engine, f"SELECT * {{ {pattern} }}")) for pattern in patterns]

        (tmp_path / "before.ttl").write_bytes(unmarked(engine.export_ontology()))
        path = write("free.ttl", RESTRICTION)
        assert engine.apply_ontology(path, add=True).version == 2
        assert not engine.apply_ontology(path, add=True).changes
        assert counts() == [1, 1]
        engine.apply_ontology(tmp_path / "before.ttl", allow_removals=True)
        assert counts() == [0, 0]


def test_individuals_go_to_the_graph_of_their_kind(engine, edited):
    path = edited(
        """
        user:ada a okm:User ; okm:id "ada" . item:x a okm:Content ; okm:id "x" .
        :e a okm:Event ; okm:user user:ada ; okm:content item:x .
        place:flat a okm:Location ; okm:centreLatitude 1.5 . device:tv a okm:Device ; :owner user:ada .
    """
        + rule("early", "context:hour(?s, ?h) ^ swrlb:lessThan(?h, 6) -> context:mood(?s, mood:calm)")
    )
    assert "HermiT runs no built-ins (lessThan)" in engine.apply_ontology(path).left_out[0]
    for pattern, graph in {
        "user:ada ?p ?o": PERSONAL_STATED,
        "?s ?p user:ada FILTER (!CONTAINS(STR(?g), 'learned'))": PERSONAL_STATED,
        "place:flat okm:centreLatitude ?o": PERSONAL_STATED,
        "item:x okm:id ?o": CATALOGUE_STATED,
        "device:tv a okm:Device": ONTOLOGY_STATED,
    }.items():
        graphs = {found for (found,) in rows(engine, f"SELECT ?g {{ GRAPH ?g {{ {pattern} }} }}")}
        assert {found for found in graphs if not found.endswith("learned")} == {graph}


def test_an_axiom_that_contradicts_the_data_is_named_with_the_individual(engine, load, write):
    load("rdf", "service:TV a category:News , category:Shopping ; okm:id 'TV' .")
    head = engine.workspace.knowledge.head
    with pytest.raises(ReasoningError, match="inconsistent") as refusal:
        engine.apply_ontology(write("a.ttl", "category:News owl:disjointWith category:Shopping ."), add=True)
    assert "category:News DisjointWith category:Shopping" in str(refusal.value)
    assert "service:TV Type category:News" in str(refusal.value)
    assert engine.workspace.knowledge.head == head


def test_a_class_that_can_have_no_member_is_refused(engine, write):
    path = write("a.ttl", ":Odd a owl:Class ; rdfs:subClassOf [ owl:intersectionOf (okm:User okm:Service) ] .")
    with pytest.raises(ReasoningError, match=r"ever be a <http://example.org/Odd>.*\n.*SubClassOf"):
        engine.apply_ontology(path, add=True)


def test_what_only_hermit_concludes_reaches_recommendations_and_disagreements_are_reported(engine, load):
    def offered():
        return sorted(ids(engine.recommend_contents("ada", context={"place": "office"})))

    load(
        "rdf",
        """
        :Gory a owl:Class . :Scary a owl:Class . :Slasher a owl:Class . :Zombie a owl:Class . :Odd a owl:Class .
        :Gory rdfs:subClassOf okm:Content , [ owl:unionOf (:Slasher :Zombie) ] .
        :Slasher rdfs:subClassOf :Scary . :Zombie rdfs:subClassOf :Scary .
        item:x a :Gory , okm:Content ; okm:id "x" . item:y a okm:Content ; okm:id "y" .
        """
        + rule("at-work", "context:place(?s, place:office) ^ :Scary(?i) -> okm:blocks(?s, ?i)")
        + """
        :Calm a owl:Class ; owl:equivalentClass [ a owl:Restriction ; owl:onProperty context:mood ;
            owl:someValuesFrom [ owl:complementOf :Odd ] ] .
        :Odd owl:disjointWith okm:Mood .
        """
        + rule("moody", "context:mood(?s, mood:sad) -> okm:boosts(?s, item:y)"),
    )
    assert offered() == ["x", "y"]
    audit = engine.reason(samples=25)
    assert offered() == ["y"]
    assert any("needs negation" in entry for entry in audit.not_run)
    assert audit.agreement.disagreements
    assert all(
        entry.endswith("HermiT concludes Type <http://example.org/Calm>") for entry in audit.agreement.disagreements
    )
    load("rdf", ":More a owl:Class . item:z a :Gory , okm:Content ; okm:id 'z' .")
    assert offered() == ["y"]


def test_compiled_rules_and_hermit_agree_on_500_contexts(engine):
    add_served_household(engine)
    comparison = Comparison(engine.workspace.knowledge, timeout=300)
    values = {getattr(value, "text", value) for context in comparison.contexts(500) for _, value in context}
    assert {"3.999", "4", "50", "50.001", "0", "5", "11", "12", "17", "18", "21", "22", "23"} <= values
    agreement = comparison.run(500)
    assert (agreement.contexts, agreement.disagreements) == (500, [])
    assert agreement.facts > 1_500
