"""Rules in a workspace: what is inferred, when it goes, and the workspace's own files."""

import pytest

import okm
from okm.editing.edited_files import from_file
from okm.errors import ReasoningError, ValidationError
from okm.owl.ontology_reader import read_document
from okm.rdf.layout import CATALOGUE_STATED
from okm.rdf.vocabulary import OKM, PREFIXES
from okm.writing.change import Change
from tests.conftest import ids, rows
from tests.reasoning.swrl import rule, sparql_rule

PLACES = """
    place:sofa a okm:Location ; okm:within place:home . place:home a okm:Location ; okm:within place:city .
    place:city a okm:Location .
"""
WITHIN = "SELECT ?g { GRAPH ?g { place:sofa okm:within place:city } }"
GRAPH, PLACE = PREFIXES["graph"], PREFIXES["place"]
ENDLESS = "context:place(?s, place:attic) ^ context:bandwidth_kbps(?s, ?n) ^ swrlb:add(?m, ?n, 1) -> context:bandwidth_kbps(?s, ?m)"  # noqa: E501


def calm_at(place):
    return rule("calm", f"context:place(?where, place:{place}) -> context:mood(?where, mood:calm)")


def mood(engine, place):
    return engine.situation(context={"place": place}).get("mood")


def test_a_fact_is_held_once_and_goes_with_its_premise(engine, load):
    def retract(inner, outer):
        fact = (PLACE + inner, OKM.iri + "within", PLACE + outer, GRAPH + "personal-stated")
        engine.workspace.gate.write(Change("retract", retracted={fact}))

    load("rdf", PLACES)
    assert rows(engine, WITHIN) == [(GRAPH + "personal-inferred",)]
    load("rdf", "place:sofa okm:within place:city .")
    assert rows(engine, WITHIN) == [(GRAPH + "personal-stated",)]
    retract("sofa", "city")
    assert rows(engine, WITHIN) == [(GRAPH + "personal-inferred",)]
    assert "city" in engine.situation(context={"place": "sofa"})["place"]
    retract("home", "city")
    assert rows(engine, WITHIN) == []
    assert "city" not in engine.situation(context={"place": "sofa"})["place"]


def test_a_conclusion_is_as_private_as_its_premises(engine, load):
    load("items", "id,genre\nalien,horror")
    load("users", "id\nada")
    scary = rule("scary", "descriptor:genre(?i, genre:horror) -> :Scary(?i)")
    load("rdf", scary + rule("feared", ":fears(?u, ?i) -> :Feared(?i)") + "user:ada :fears item:alien .")
    found = rows(engine, "SELECT ?c ?g { GRAPH ?g { item:alien a ?c } FILTER (?c != okm:Content) } ORDER BY ?c")
    assert [graph for _, graph in found] == [GRAPH + "personal-inferred", GRAPH + "catalogue-inferred"]


def test_a_class_defined_by_a_restriction_steers_answers_as_items_change(engine, load):
    load("items", "id,min_age\ngentle,0\ngrim,18")
    adult = """
        :Adult owl:equivalentClass [ a owl:Restriction ; owl:onProperty okm:minimumAge ; owl:someValuesFrom
            [ a rdfs:Datatype ; owl:onDatatype xsd:integer ; owl:withRestrictions ([ xsd:minInclusive 18 ]) ] ] .
    """
    load("rdf", adult + rule("not-at-work", "context:place(?s, place:office) ^ :Adult(?i) -> okm:blocks(?s, ?i)"))
    assert ids(engine.recommend_contents("ada", context={"place": "office"})) == ["gentle"]
    load("items", "id,min_age\ngentle,21\ngrim,6")
    assert ids(engine.recommend_contents("ada", context={"place": "office"})) == ["grim"]
    assert len(ids(engine.recommend_contents("ada", context={"place": "home"}))) == 2


def test_a_new_rule_reaches_past_events(engine, load):
    load("events", "user,service,place\nada,TV,home\nada,Radio,car")
    assert ids(engine.recommend_services("ada", context={"mood": "calm"}, method="okm"))[0] == "Radio"
    load("rdf", calm_at("home") + rule("sad", "context:place(?s, place:car) -> context:mood(?s, mood:sad)"))
    assert rows(engine, "SELECT ?id { ?e okm:situation/context:mood mood:calm ; okm:service/okm:id ?id }") == [("TV",)]
    assert ids(engine.recommend_services("ada", context={"mood": "calm"}, method="okm"))[0] == "TV"


@pytest.mark.parametrize(
    ("turtle", "fault"),
    [
        (rule("endless", ENDLESS), "last: endless"),
        (sparql_rule("odd", "CONSTRUCT { ?s :p ?y } { ?s context:mood ?m BIND (:nothing(?m) AS ?y) }"), "odd cannot"),
    ],
)
def test_a_rule_that_would_fail_on_a_request_is_refused(engine, load, turtle, fault):
    with pytest.raises(ReasoningError, match=fault):
        load("rdf", turtle)
    assert engine.situation(context={"place": "attic", "bandwidth_kbps": 1, "mood": "sad"})["bandwidth_level"] == "Low"


def test_an_individual_of_a_sub_subclass_meets_the_superclass_shape(load):
    load("rdf", ":Film rdfs:subClassOf okm:Content . :Short rdfs:subClassOf :Film .")
    with pytest.raises(ValidationError, match="okm:minimumAge"):
        load("rdf", ":x a :Short ; okm:id 'x' ; okm:minimumAge -1 .")


class TestOwnFiles:
    @pytest.fixture
    def reopened(self, tmp_path):
        engines = [okm.open(tmp_path / "data")]
        engines[0].feedback("ada", service="TV")

        def reopen():
            engines[-1].close()
            engines.append(okm.open(tmp_path / "data"))
            return engines[-1]

        yield reopen
        engines[-1].close()

    def test_are_followed_as_they_come_change_and_go(self, reopened, write):
        path = write("data/rules/calm.ttl", calm_at("home"))
        write("data/rules/sad.rq", "CONSTRUCT { ?s context:mood mood:sad } WHERE { ?s context:place place:dentist }")
        write(
            "data/ontology/people.ttl",
            "user:ben a okm:User ; okm:id 'ben' . service:Cinema a okm:Service ; okm:id 'Cinema' .",
        )
        engine = reopened()
        assert (mood(engine, "home"), mood(engine, "dentist")) == ("calm", "sad")
        assert rows(engine, "SELECT ?g { GRAPH ?g { user:ben okm:id [] } }") == [(GRAPH + "personal-stated",)]
        assert rows(engine, "SELECT ?g { GRAPH ?g { service:Cinema okm:id [] } }") == [(CATALOGUE_STATED,)]
        write("data/rules/calm.ttl", calm_at("park"))
        engine = reopened()
        assert (mood(engine, "home"), mood(engine, "park")) == (None, "calm")
        path.unlink()
        assert mood(reopened(), "park") is None

    def test_that_are_broken_leave_the_system_running(self, reopened, write, caplog):
        write("data/rules/calm.ttl", calm_at("home"))
        reopened()
        for name, text, fault in [
            ("rules/cut.ttl", ":a :b", "cut.ttl:"),
            ("rules/endless.ttl", rule("endless", ENDLESS), "last: endless"),
            ("ontology/settings.ttl", ":Mine a owl:Class .", "takes the place of okm's own"),
            ("ontology/list.ttl", "[] a swrl:Imp ; swrl:body :a ; swrl:head :b .", "well-formed"),
        ]:
            path = write(f"data/{name}", text)
            engine = reopened()
            assert fault in caplog.text
            assert (mood(engine, "home"), ids(engine.recommend_services("ada"))) == ("calm", ["TV"])
            path.unlink()

    def test_merge_with_edits_that_were_made_in_the_store(self, reopened, write, caplog):
        def file(place, default, more=""):
            setting = f":knob okm:settingKey 'knob' ; okm:defaultValue {default} ."
            write("data/ontology/own.ttl", calm_at(place) + setting + more)

        file("home", 1)
        engine = reopened()
        edited = engine.export_ontology().decode().replace("place:home", "place:garden")
        edited = edited.replace(
            'okm:defaultValue 1 ;\n    okm:settingKey "knob"', "okm:defaultValue 2 ; okm:settingKey 'knob'"
        )

        path = write("e.txt", edited)
        engine.workspace.gate.write(from_file(engine.workspace, read_document(path), path, add=False).change)
        file("park", 3, rule("new", "context:place(?s, place:gym) -> context:mood(?s, mood:cheerful)"))
        engine = reopened()
        assert [mood(engine, place) for place in ("garden", "home", "park", "gym")] == ["calm", None, None, "cheerful"]
        assert engine.settings()["knob"].value == 2
        assert "rule calm has changed in its file" in caplog.text
        # The edited rule keeps its variable, which only the file had declared.
        write("data/ontology/own.ttl", "")
        assert mood(reopened(), "garden") == "calm"
