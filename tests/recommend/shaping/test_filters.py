import pytest

import okm
from tests.conftest import ids
from tests.recommend.shaping.conftest import every_method, genres, stock


@every_method
def test_values_are_alternatives_and_fields_must_all_hold(cinema, method):
    only = {"Genre": "DRAMA|western", "actor": "actor 1"}
    answer = cinema.recommend_contents("ann", only=only, query="odd", method=method)
    assert sorted(ids(answer)) == ["drama-1", "drama-7", "western-1", "western-7"]


def test_a_filter_reaches_subgenres(films, load):
    load("rdf", "genre:western skos:broader genre:drama .")
    assert set(genres(films.recommend_contents("ann", only={"genre": "drama"}, limit=99))) == {"drama", "western"}
    assert "western" not in genres(films.recommend_contents("ann", without={"genre": "drama"}, limit=99))


def test_both_steps_go_to_a_service_that_has_what_is_asked_for(cinema):
    assert cinema.recommend("ann").services[0].id == "Films"
    assert ids(cinema.recommend("ann", only={"genre": "jazz"})) == ["song-1"]


def test_an_empty_list_names_the_filter(cinema):
    answer = cinema.recommend_contents("ann", service="Music", only={"genre": "drama"})
    assert not answer.results and "1 not of genre drama" in answer.notes[0].lower()


@pytest.fixture
def stored(tmp_path, write):
    with okm.open(tmp_path / "data") as engine:
        stock(lambda kind, text: engine.import_files(kind, write("table.csv", text)))

        def ask(query, user="ann"):
            write("data/queries/mine.rq", query)
            return ids(engine.recommend_contents(user, query="mine"))

        ask.engine = engine
        yield ask


def test_a_stored_query_gets_the_user_and_reads_only_published_graphs(stored):
    others = """SELECT ?id {
        VALUES ?userId { "x" } ?e okm:user/okm:id ?who ; okm:content/okm:id ?id FILTER (?who != ?userId) }"""
    assert sorted(stored(others)) == ["comedy-0", "comedy-1"]
    assert sorted(stored(others, "bob")) == ["horror-0", "horror-1"]
    assert stored("SELECT ?item { VALUES ?user { user:x } ?e okm:user ?user ; okm:content ?item }", "nobody") == []
    anywhere = 'SELECT ?id { GRAPH graph:%s { ?s ?p ?o } BIND ("drama-1" AS ?id) }'
    assert stored(anywhere % "personal-stated") == ["drama-1"]
    assert stored(anywhere % "system") == []


def test_a_stored_query_follows_a_write(stored):
    liked = "SELECT ?item { ?e okm:user user:kid ; okm:content ?item }"
    assert stored(liked) == []
    stored.engine.feedback("kid", item="drama-4")
    assert stored(liked) == ["drama-4"]


def test_a_stored_query_is_vetted(stored):
    for query, message in [
        ("SELECT ?item { SERVICE <urn:example:elsewhere> { ?item ?p ?o } }", "SERVICE is not allowed"),
        ("DELETE WHERE { ?item ?p ?o }", "queries only read"),
        ("SELECT ?item FROM graph:system { ?item ?p ?o }", "take FROM out"),
        ("SELECT ?s { ?s ?p ?o }", r"must SELECT \?item"),
        ("ASK { ?item ?p ?o }", r"must SELECT \?item"),
    ]:
        with pytest.raises(okm.QueryError, match=f"queries/mine.rq: .*{message}"):
            stored(query)
