"""The shipped rules keep their thresholds in named classes and datatypes."""

import okm
from okm.editing.consistency import Classification
from okm.rdf.vocabulary import RDFS
from tests.conftest import TURTLE_PREFIXES, rows
from tests.reasoning.swrl import rule, sparql_rule

FIRST_RELEASE = rule(
    "high-bandwidth",
    "context:bandwidth_kbps(?s, ?kbps) ^ [ a rdfs:Datatype ; owl:onDatatype xsd:decimal ; "
    "owl:withRestrictions ([ xsd:minExclusive 50.0 ]) ](?kbps) -> context:bandwidth_level(?s, bandwidth_level:high)",
)


def test_an_explanation_gives_the_threshold_in_one_step(engine):
    _, grounds, _ = engine.explain_situation(context={"bandwidth_kbps": 20})
    (level,) = [ground for ground in grounds if ground.name == "bandwidth_level"]
    assert level.meaning == "The bandwidth is Middle (bandwidth kbps is at least 4 and at most 50)."
    assert [ground.fact for ground in level.because] == ["bandwidth_kbps 20"]


def test_situations_get_no_type_from_a_condition_unless_something_else_uses_it(engine, load):
    engine.feedback("ada", service="TV", context={"bandwidth_kbps": 2}, time="2027-01-01T20:00")
    assert rows(engine, "SELECT ?kind { ?s a okm:Situation , ?kind FILTER (?kind != okm:Situation) }") == []
    load(
        "rdf",
        sparql_rule("calm", "CONSTRUCT { ?s context:mood mood:calm } WHERE { ?s a rule:Evening }")
        + rule("metered-is-slow", "context:network(?s, network:cellular) -> rule:LowBandwidth(?s)"),
    )
    found = engine.situation(context={"network": "cellular"}, time="2027-01-01T20:00")
    assert (found["mood"], found["daypart"], found["bandwidth_level"]) == ("calm", "evening", "Low")


def test_a_rule_that_was_edited_before_its_file_took_the_new_form_stays_in_force_once(tmp_path, monkeypatch):
    concluded = Classification({("http://example.org/Gory", RDFS.subClassOf, "http://example.org/Scary")})
    monkeypatch.setattr("okm.editing.review.classified", lambda *_: concluded)
    old_file, export = tmp_path / "data/rules/bandwidth.ttl", tmp_path / "okm.ttl"
    old_file.parent.mkdir(parents=True)
    unedited = FIRST_RELEASE.replace("high", "low").replace("minExclusive 50.0", "maxExclusive 4.0")
    old_file.write_text(TURTLE_PREFIXES + FIRST_RELEASE + unedited)
    with okm.open(tmp_path / "data") as engine:
        export.write_bytes(engine.export_ontology().replace(b"minExclusive 50.0", b"minExclusive 500.0"))
        engine.apply_ontology(export, allow_removals=True)
    old_file.unlink()
    with okm.open(tmp_path / "data") as engine:
        levels = [engine.situation(context={"bandwidth_kbps": kbps}).get("bandwidth_level") for kbps in (2, 100, 600)]
        assert levels == ["Low", None, "High"]
        assert len(rows(engine, "SELECT ?rule { ?rule rdfs:label 'high-bandwidth' }")) == 1
        assert len(rows(engine, "SELECT ?rule { ?rule rdfs:label 'low-bandwidth' }")) == 1
        assert rows(engine, "SELECT ?kind { <http://example.org/Gory> rdfs:subClassOf ?kind }")
