"""A client that has only SPARQL gets the ranking that the API gives."""

import random

import pytest
import rdflib

from okm.assets import Assets
from tests.conftest import ids, rows
from tests.recommend import households

POLICIES = {
    "boost": "CONSTRUCT { ?s okm:boosts genre:science , service:Music } WHERE { ?s context:place place:train }",
    "block": "CONSTRUCT { ?s okm:blocks genre:comedy , service:News , item:i4 } WHERE { ?s context:place place:work }",
}


def assert_same(found, answer):
    assert [id for id, _ in found] == ids(answer)
    assert [float(score) for _, score in found] == pytest.approx([result.score for result in answer.results], abs=2e-9)


@pytest.mark.parametrize("seed", range(3))
def test_both_queries_rank_as_the_api_does(engine, load, seed):
    chance = random.Random(seed)
    households.fill(engine, chance)
    load("rdf", " ".join(f'rule:{name} a okm:SparqlRule ; okm:construct "{text}" .' for name, text in POLICIES.items()))
    engine.set("weight.channel", 0.3)
    engine.set("alpha", 0.8)
    for user, options in households.questions(chance, 8):
        assert_same(
            rows(engine, engine.sparql("services", user, **options)), engine.recommend_services(user, **options)
        )
        options |= {"service": chance.choice([None, "TV", "Music"]), "exclude": ["i8"], "limit": 12}
        assert_same(
            rows(engine, engine.sparql("contents", user, **options)), engine.recommend_contents(user, **options)
        )


def test_bins_agree(engine, load):
    load("rdf", "context:heat a owl:DatatypeProperty ; okm:minimum 0 ; okm:maximum 40 ; okm:bins 4 .")
    load("events", "user,service,heat\nu,Ski,-5\nu,Ski,4.5\nu,Swim,9\nu,Swim,30\nu,Ski,38\nu,Swim,45\nu,Swim,45")
    for heat in (-20, 9.9, 15, 30, 99):
        options = {"context": {"heat": heat}, "method": "okm"}
        assert_same(rows(engine, engine.sparql("services", "u", **options)), engine.recommend_services("u", **options))


def test_another_engine_gets_the_same_from_an_export(engine):
    chance = random.Random(7)
    households.fill(engine, chance, events=12)
    dataset = rdflib.Dataset(default_union=True)
    dataset.parse(data=engine.export("nquads"), format="nquads")
    options = {"time": "2026-03-04T20:00:00Z", "context": {"place": "home", "companion": "family"}, "method": "okm"}
    for step, ask in (("services", engine.recommend_services), ("contents", engine.recommend_contents)):
        found = dataset.query(engine.sparql(step, "ann", **options))
        assert_same([(str(row.id), row.score) for row in found], ask("ann", **options))


@pytest.mark.parametrize("path", Assets().files("queries", ".rq"), ids=lambda path: path.stem)
def test_each_stored_query_opens_with_its_question_and_runs(engine, path):
    assert "?" in path.read_text().split("PREFIX")[0]
    assert engine.query(path.stem).variables
