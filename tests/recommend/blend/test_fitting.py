"""The fit: what it learns, where it is kept, and when it runs."""

import json
import random
import shutil
import threading

import pytest
import rdflib

import okm
from okm.engine import Engine
from okm.recommend import refitting
from okm.recommend.blend.stored import stored_fit
from tests.conftest import ids, rows
from tests.recommend.blend.conftest import filled

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ASK = {"method": "blend", "time": "2024-03-12T19:00Z", "context": {"place": "home"}}


def answers(engine):
    steps = (engine.recommend_services, engine.recommend_contents)
    return [step(user, **ASK).to_json() for user in ("u0", "u7", "late", "nobody") for step in steps]


def last_fit(engine):
    with engine.workspace.turn() as knowledge:
        return knowledge[stored_fit]


def burst(engine, count):
    engine.record([{"user": "u1", "item": f"i{number}", "time": f"2024-03-11T10:{count}Z"} for number in range(count)])


def later_events(engine):
    """A new user, item, service, context value and dimension, and a rating that replaces a fitted one."""
    engine.feedback("late", item="new", service="Fresh", time="2024-03-12T18:00Z", context={"place": "moon"})
    engine.feedback("late", item="i3", time="2024-03-12T18:30Z", context={"weather": "rain"})
    engine.feedback("u2", item="i1", rating=1, time="2024-03-12T18:30Z")
    engine.feedback("u0", item="i9", time="2024-03-12T18:59Z", context={"place": "home"})


def test_answers_rest_on_the_graph_alone(tmp_path, tables):
    def lived_in(engine):
        engine.feedback("u2", item="i1", rating=5, time="2024-01-01T00:00Z")
        before = answers(filled(engine, tables))
        later_events(engine)
        assert answers(engine) != before
        return answers(engine)

    with okm.open(tmp_path) as engine:
        expected = lived_in(engine)
        assert last_fit(engine).events == 301
    saved = list((tmp_path / "cache").glob("*.npz"))
    assert saved
    for harm in (lambda: None, lambda: saved[0].write_bytes(b"PK"), lambda: shutil.rmtree(tmp_path / "cache")):
        harm()
        with okm.open(tmp_path) as engine:
            assert answers(engine) == expected
    with okm.open(store=rdflib.Dataset()) as engine:
        assert lived_in(engine) == expected


def test_a_changing_catalogue_gives_the_answers_of_a_fresh_start(tmp_path, tables):
    def afresh(engine):
        with engine.workspace.scratch() as copy:
            return answers(Engine(copy))

    with okm.open(tmp_path) as engine:
        earlier = answers(filled(engine, tables))
        best = earlier[1]["results"][0]["id"]
        for item in (
            {"id": "a-first", "service": "Service 0", "genre": "genre 0|unheard of", "latitude": 48, "longitude": 11},
            {"id": best, "genre": "genre 29", "title": "Renamed"},
            {"id": best, "title": "Renamed again", "available_until": "2020-01-01"},
            {"id": "i1", "latitude": 10, "longitude": 10},
            {"id": "z-last", "service": "A new service"},
        ):
            engine.put("items", [item])
            assert answers(engine) == afresh(engine) != earlier
            earlier = answers(engine)


def test_a_reason_follows_the_name_of_its_descriptor(films):
    def told():
        return [reason.text for reason in films.recommend_contents("ada", **ASK).results[0].reasons]

    films.put("items", [{"id": id, "genre": "creepy"} for id in ("h1", "h2", "h3")])
    films.record([{"user": "ada", "item": item} for item in ("h1", "h2")] + [{"user": "ben", "item": "c1"}] * 200)
    films.learn()
    assert "genre creepy, as in your choices" in told()
    films.update("DELETE { ?g ?p ?l } INSERT { ?g ?p 'fright' } WHERE { ?g ?p ?l FILTER(?l = 'creepy') }")
    assert "genre fright, as in your choices" in told()


@pytest.mark.parametrize("more", [{}, {"method": "okm"}, {"mix": "genre"}, {"explore": 0.5}, {"with_": ["u1"]}])
def test_without_reasons_the_results_are_the_same(engine, tables, more):
    told, untold = (filled(engine, tables).recommend("u0", **ASK | more, reasons=each) for each in (True, False))
    assert all(result.reasons for result in told.results)
    for part in ("services", "results"):
        assert getattr(untold, part) == [result._replace(reasons=[]) for result in getattr(told, part)]


def test_pages_cover_the_catalogue_once(engine, tables):
    filled(engine, tables)
    seen, cursor = [], None
    while True:
        page = engine.recommend_contents("u0", limit=90, cursor=cursor, **ASK)
        seen += ids(page)
        if not (cursor := page.next):
            break
    assert sorted(seen) == sorted(ids(engine.recommend_contents("u0", limit=1000, **ASK)))
    assert len(seen) > 250


def test_a_telling_dimension_is_weighted_and_a_random_one_is_not(engine, load):
    draw, lines = random.Random(1), ["user,service,room,dice"]
    for user in range(20):
        habits = draw.sample(range(6), 3)
        for room in draw.choices(range(3), k=60):
            service = habits[room] if draw.random() < 0.8 else draw.randrange(6)
            lines.append(f"u{user},s{service},r{room},d{draw.randrange(4)}")
    load("events", "\n".join(lines))
    weights = {}
    for step, signal, _, field, weight, through in rows(engine, "blend-weights"):
        assert through == "1200"
        if (step, signal) == ("services", "context") and field:
            weights[field[-4:]] = weights.get(field[-4:], 0) + float(weight)
    assert weights["room"] > 0.5
    assert weights["dice"] == 0


def test_only_an_import_that_changes_what_the_fit_reads_refits(engine, load, monkeypatch):
    load("events", "user,item\nada,a\nada,b")
    first = last_fit(engine)
    with monkeypatch.context() as patched:
        patched.delattr(refitting, "fit_weights")
        load("preferences", "user,field,value,weight\nada,genre,jazz,1")
    load("items", "id,genre\na,jazz")
    assert last_fit(engine).basis != first.basis


def test_growth_refits_in_the_background_and_closing_keeps_it(tmp_path, tables, monkeypatch):
    fitted, begun, go_on = refitting.fit_weights, threading.Event(), threading.Event()

    def held_up(*arguments):
        begun.set()
        assert go_on.wait(60)
        return fitted(*arguments)

    with okm.open(tmp_path) as engine:
        filled(engine, tables)
        monkeypatch.setattr(refitting, "fit_weights", held_up)
        engine.feedback("u0", item="i1")
        assert not begun.is_set()
        burst(engine, 40)
        assert begun.wait(60)
        engine.feedback("u0", item="i2")
        assert engine.recommend("u0", **ASK).results
        assert last_fit(engine).events == 300
        go_on.set()
    with okm.open(tmp_path) as engine:
        assert last_fit(engine).events == 341


def test_closing_runs_a_refit_that_waits_for_a_lull(tmp_path, tables, monkeypatch):
    monkeypatch.setattr(refitting, "_QUIET_SECONDS", 600)
    monkeypatch.setattr(refitting, "_LONGEST_WAIT", 600)
    with okm.open(tmp_path) as engine:
        burst(filled(engine, tables), 40)
        burst(engine, 10)
        assert last_fit(engine).events == 300
    with okm.open(tmp_path) as engine:
        assert last_fit(engine).events == 350


def test_an_export_with_weights_can_be_imported(engine, load, tmp_path):
    load("events", "user,item\nada,a\nada,b")
    (tmp_path / "all.ttl").write_bytes(engine.export())
    with okm.open(None) as copy:
        copy.import_files("rdf", tmp_path / "all.ttl")
        assert b'okm:blendStep "' not in copy.export(stated=True)
        assert rows(copy, "blend-weights") == rows(engine, "blend-weights")


def test_learn_shows_the_weights(cli, write):
    assert "no events" in cli("learn").stdout
    cli("import", "events", write("events.csv", "user,service,place\nada,TV,home"))
    shown = cli("learn").stdout
    assert shown.startswith("Nothing was fitted")
    assert "same(place) +0.40" in shown
    cli("import", "events", write("more.csv", "user,service,place\n" + "ben,TV,home\nben,News,work\n" * 80))
    assert cli("learn").stdout.startswith("Fitted on 161 events")
    fit = json.loads(cli("learn", "--json").stdout)
    assert (fit["events"], fit["fitted"]) == (161, ["services"])
