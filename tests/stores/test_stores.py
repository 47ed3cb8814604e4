"""The contract that every store meets."""

import csv
import io

import pytest
import rdflib

from okm.errors import QueryError
from okm.rdf.layout import CATALOGUE_STATED, PERSONAL_STATED, PUBLISHED, SYSTEM
from okm.rdf.terms import DATE_TIME, DECIMAL, LANG_STRING, Literal, boolean, decimal, integer
from okm.sparql import bind
from okm.stores import embedded
from okm.stores.dataset import DatasetStore
from okm.stores.embedded import EmbeddedStore
from tests.fuseki import servers

A, B, P = "http://example.org/a", "http://example.org/b", "http://example.org/p"
EVERYTHING = "SELECT ?s ?p ?o WHERE { ?s ?p ?o }"
AWKWARD = ['a"b', "line\nbreak\r\n", "back\\slash \\u0041", "x> } ; DROP ALL", " 서울\t", "a,b"]


@pytest.fixture(scope="module")
def oxigraph():
    with servers.oxigraph() as urls:
        yield urls


FUSEKI = pytest.param("fuseki", marks=pytest.mark.slow)


@pytest.fixture(params=["memory", "disk", "disk in bulk", "dataset", FUSEKI, "oxigraph server"])
def store(request, tmp_path, monkeypatch):
    if request.param == "disk in bulk":
        monkeypatch.setattr(embedded, "BULK_QUADS", 1)
    if request.param == "dataset":
        opened = DatasetStore(rdflib.Dataset())
    elif request.param == "fuseki":
        datasets = request.getfixturevalue("datasets")
        opened = datasets.direct(datasets.new())
    elif request.param == "oxigraph server":
        query, update = request.getfixturevalue("oxigraph")
        opened = servers.direct(query, update=update)
        opened.endpoint.update("DROP ALL")
    else:
        opened = EmbeddedStore(None if request.param == "memory" else tmp_path / "store")
    yield opened
    opened.close()


def held(store, graphs=PUBLISHED):
    """A store may spell a decimal its own way, as Fuseki does "18.0"."""
    rows = store.query(EVERYTHING, graphs).rows
    return {(s, p, decimal(float(o.text)) if o[1] == DECIMAL else o) for s, p, o in rows}


@pytest.mark.parametrize(
    "values",
    [
        [Literal(text) for text in AWKWARD],
        [B, Literal("chat", LANG_STRING, "fr"), integer(-7), decimal(18), decimal(0.25), boolean(True)],
        [Literal("2013-01-23T13:00:00-05:00", DATE_TIME), Literal("2013-01-24T13:00:00.5Z", DATE_TIME)],
    ],
)
def test_terms_come_back_as_written_and_can_be_removed(store, values):
    quads = [(A, P, value, CATALOGUE_STATED) for value in values]
    store.commit([], quads)
    assert held(store) == {quad[:3] for quad in quads}
    store.commit(quads, [])
    assert held(store) == set()


def test_a_commit_removes_before_it_adds(store):
    quad = (A, P, B, CATALOGUE_STATED)
    store.commit([], [quad])
    store.commit([quad, (B, P, A, CATALOGUE_STATED)], [quad])
    assert held(store) == {(A, P, B)}


def test_a_commit_that_fails_changes_nothing(store):
    store.commit([], [(A, P, B, CATALOGUE_STATED)])
    with pytest.raises((AttributeError, TypeError)):
        store.commit([(A, P, B, CATALOGUE_STATED)], [(B, P, A, CATALOGUE_STATED), (B, P, None, CATALOGUE_STATED)])
    assert held(store) == {(A, P, B)}
    store.commit([], [(B, P, B, CATALOGUE_STATED)])
    assert held(store) == {(A, P, B), (B, P, B)}


def test_the_default_graph_is_a_union_and_other_graphs_are_out_of_reach(store):
    store.commit([], [(A, P, B, CATALOGUE_STATED), (B, P, A, PERSONAL_STATED), (A, P, A, SYSTEM)])
    assert store.query(f"SELECT ?o WHERE {{ <{A}> <{P}>/<{P}> ?o }}", PUBLISHED).rows == [(A,)]
    assert held(store, [PERSONAL_STATED]) == {(B, P, A)}
    named = store.query("SELECT DISTINCT ?g WHERE { GRAPH ?g { ?s ?p ?o } }", PUBLISHED).rows
    assert set(named) == {(CATALOGUE_STATED,), (PERSONAL_STATED,)}
    assert store.query(f"ASK {{ GRAPH <{SYSTEM}> {{ ?s ?p ?o }} }}", PUBLISHED) is False
    assert store.query(f"ASK {{ GRAPH <{SYSTEM}> {{ ?s ?p ?o }} }}", [SYSTEM]) is True


def test_every_form_of_result(store):
    store.commit([], [(A, P, B, CATALOGUE_STATED)])
    assert store.query("CONSTRUCT { ?o ?p ?s } WHERE { ?s ?p ?o }", PUBLISHED) == [(B, P, A)]
    solutions = store.query("SELECT ?s ?none WHERE { ?s ?p ?o }", PUBLISHED)
    assert (solutions.variables, solutions.rows) == (["s", "none"], [(A, None)])
    with pytest.raises(QueryError, match="not valid SPARQL"):
        store.query("SELECT WHERE", PUBLISHED)


def test_no_solutions_make_no_groups(store):
    assert store.query("SELECT ?s (MAX(?o) AS ?most) WHERE { ?s ?p ?o } GROUP BY ?s", PUBLISHED).rows == []


def test_a_table_is_csv(store):
    store.commit([], [(A, P, Literal(text), CATALOGUE_STATED) for text in AWKWARD])
    header, *lines = csv.reader(io.StringIO(store.table("SELECT ?o WHERE { ?s ?p ?o }").decode(), newline=""))
    assert header == ["o"]
    assert sorted(cell for (cell,) in lines) == sorted(AWKWARD)


@pytest.mark.parametrize(("wanted", "count"), [([Literal(AWKWARD[3])], 1), (None, len(AWKWARD)), ([], 0)])
def test_parameters_reach_an_aggregate(store, wanted, count):
    store.commit([], [(A, P, Literal(text), CATALOGUE_STATED) for text in AWKWARD])
    query = 'SELECT (COUNT(*) AS ?n) WHERE { VALUES ?o { "}" } ?s ?p ?o } # VALUES ?o { }'
    assert store.query(bind(query, {"o": wanted}), PUBLISHED).rows == [(integer(count),)]


def test_opening_a_store_again_and_again_leaves_no_pile_of_files(tmp_path):
    for _ in range(4):
        EmbeddedStore(tmp_path).close()
    assert len(list(tmp_path.glob("*/LOG*"))) == 2
