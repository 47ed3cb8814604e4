"""Signals from a workspace's queries and from installed packages. The examples are those of docs/extending.md."""

import re
from pathlib import Path

import pytest

import okm
from okm import InputError, QueryError
from okm.recommend.extensions import extension_signals
from tests.conftest import ids, scores

PAGE = (Path(__file__).parents[3] / "docs/extending.md").read_text("utf-8")


def example(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture
def engine(tmp_path, write):
    with okm.open(tmp_path / "data") as opened:
        items = "id,title,service,genre\na,Alps,TV,news\nb,Bees and wasps,TV,\nc,Cod,Radio,\nd,Dune sea,Radio,"
        opened.import_files("items", write("items.csv", items))
        yield opened


@pytest.fixture
def install(tmp_path, write, monkeypatch):
    def run(entries):
        write("site/short_titles-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: short-titles\nVersion: 1.0")
        write("site/short_titles-1.0.dist-info/entry_points.txt", f"[okm.signals]\n{entries}")
        (tmp_path / "site/short_titles.py").write_text(example("python"))
        monkeypatch.syspath_prepend(tmp_path / "site")

    return run


def test_a_query_is_a_method_for_both_steps_and_follows_writes(engine, write, load):
    write("data/queries/friends.rq", example("sparql"))
    load("users", 'id,knows\n"a""da",bo|cy\nbo,\ncy,')
    load("events", "user,item\nbo,c\ncy,c\nbo,b\nstranger,a")
    answer = engine.recommend_contents('a"da', method="friends")
    assert scores(answer) == {"c": 2, "b": 1, "a": 0, "d": 0}
    assert answer.results[0].reasons[0] == ("friends", 2, "used by 2 of the people you know")
    assert ids(engine.recommend_services('a"da', method="friends")) == ["Radio", "TV"]
    assert set(scores(engine.recommend_contents("nobody", method="friends")).values()) == {0}
    engine.feedback("cy", item="d")
    engine.feedback('a"da', item="c", action="dislike")
    assert ids(engine.recommend_contents('a"da', method="friends")) == ["b", "d", "a"]


def test_a_query_sees_the_situation_can_score_services_and_can_be_edited(engine, write):
    query = """SELECT ?item ?score WHERE {
        VALUES (?property ?value) { (context:place place:home) }
        FILTER (?value = place:home) VALUES (?item ?score) { ("d" 0.5) (item:d 0.25) (service:TV %s) } }"""
    write("data/queries/homely.rq", query % 3)
    at_home = {"method": "homely", "context": {"place": "home"}}
    assert scores(engine.recommend_contents("ada", **at_home))["d"] == 0.75
    assert scores(engine.recommend_contents("ada", method="homely", context={"place": "work"}))["d"] == 0
    assert scores(engine.recommend_services("ada", **at_home)) == {"TV": 3, "Radio": 0}
    write("data/queries/homely.rq", query % -3)
    assert ids(engine.recommend_services("ada", **at_home)) == ["Radio", "TV"]


def test_faulty_queries_are_refused_by_name_and_spoil_no_other(engine, write, caplog):
    faults = {
        "broken": ("SELECT ?item ?score WHERE { ?item", "not valid SPARQL"),
        "remote": ("SELECT ?item ?score WHERE { SERVICE <urn:nowhere> { ?item ?p ?score } }", "SERVICE"),
        "update": ("DELETE WHERE { ?item ?p ?score }", "update"),
        "private": ("SELECT ?item ?score FROM graph:system WHERE { ?item ?p ?score }", "FROM"),
        "wordy": ("SELECT ?item ?score WHERE { ?item okm:title ?score }", "finite number"),
    }
    for name, (text, message) in faults.items():
        write(f"data/queries/{name}.rq", text)
        with pytest.raises(QueryError, match=f"queries/{name}.rq: .*{message}"):
            engine.recommend_contents("ada", method=name)
    write("data/queries/report.rq", "SELECT ?item WHERE { ?item okm:title ?score }")
    assert list(extension_signals(engine.workspace.knowledge)) == ["wordy"]
    assert "the signal broken is left out" in caplog.text
    with pytest.raises(InputError, match="there is no method 'report'"):
        engine.recommend_contents("ada", method="report")


def test_a_query_cannot_read_the_system_graph(engine, write):
    write("data/queries/spy.rq", "SELECT ?item (1 AS ?score) { ?item a okm:Content . GRAPH graph:system { ?s ?p ?o } }")
    assert set(scores(engine.recommend_contents("ada", method="spy")).values()) == {0}


def test_an_installed_class_is_a_method(install, engine):
    install("short-titles = short_titles:ShortTitles\nmissing = no_such_module:Signal\nodd = short_titles:Reason")
    answer = engine.recommend("ada", method="short-titles")
    assert ([found.id for found in answer.services], ids(answer)) == (["Radio", "TV"], ["c", "d"])
    assert answer.results[0].reasons == [("short-titles", 1 / 3, "its title has 3 characters")]
    assert list(extension_signals(engine.workspace.knowledge)) == ["short-titles"]
    for name, message in (("missing", "cannot be loaded"), ("odd", "must name a class"), ("short", "short-titles")):
        with pytest.raises(InputError, match=message):
            engine.recommend_contents("ada", method=name)
