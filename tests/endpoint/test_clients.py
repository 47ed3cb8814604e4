"""Real clients against a real server."""

import pytest
import rdflib
import SPARQLWrapper as wrapper
from rdflib.graph import DATASET_DEFAULT_GRAPH_ID
from rdflib.plugins.stores.sparqlstore import SPARQLStore, SPARQLUpdateStore
from SPARQLWrapper.SPARQLExceptions import QueryBadFormed, Unauthorized

from okm.rdf.layout import CATALOGUE_STATED
from okm.rdf.vocabulary import OKM, PREFIXES
from tests.endpoint.conftest import FILM, RUNAWAY
from tests.web.processes import ADMIN, Served, okm_process

HEADERS = {"Authorization": f"Bearer {ADMIN}"}
TITLE, SEOUL = rdflib.URIRef(OKM.title), rdflib.URIRef(PREFIXES["item"] + "seoul")


def client(server, text, format=wrapper.JSON, method=wrapper.GET):
    found = wrapper.SPARQLWrapper(server.url + "/sparql", returnFormat=format)
    found.addCustomHttpHeader("Authorization", HEADERS["Authorization"])
    found.setTimeout(60)
    found.setMethod(method)
    found.setQuery(text)
    return found


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clients") / "data"
    folder.mkdir()
    (folder / "okm.toml").write_text("[server]\nsparql_seconds = 3\n")
    with Served(folder) as served:
        assert served("POST /api/v1/events", {"user": "ada", "service": "TV"})[0] == 200
        update = f'INSERT DATA {{ {FILM.format("seoul")} item:seoul okm:title "서울" }}'
        client(served, update, method=wrapper.POST).query()
        yield served


@pytest.mark.parametrize("method", [wrapper.GET, wrapper.POST])
def test_sparqlwrapper_reads_every_format(server, method):
    def converted(text, format):
        return client(server, text, format, method).queryAndConvert()

    select, construct = "SELECT ?t { item:seoul okm:title ?t }", "CONSTRUCT WHERE { item:seoul okm:title ?t }"
    assert converted(select, wrapper.JSON)["results"]["bindings"] == [{"t": {"type": "literal", "value": "서울"}}]
    assert converted(select, wrapper.XML).getElementsByTagName("literal")[0].firstChild.data == "서울"
    assert converted(select, wrapper.CSV).decode() == "t\r\n서울\r\n"
    assert converted(select, wrapper.TSV).decode() == '?t\n"서울"\n'
    triple = {(SEOUL, TITLE, rdflib.Literal("서울"))}
    for format in (wrapper.XML, wrapper.RDFXML, wrapper.JSONLD):
        assert set(converted(construct, format).triples((None, None, None))) == triple
    for format in (wrapper.TURTLE, wrapper.N3):
        assert set(rdflib.Graph().parse(data=converted(construct, format))) == triple


def test_sparqlwrapper_understands_refusals(server):
    with pytest.raises(QueryBadFormed, match="not valid SPARQL"):
        client(server, "SELECT * { ?s }").query()
    stranger = client(server, "ASK {}")
    stranger.clearCustomHttpHeader("Authorization")
    with pytest.raises(Unauthorized):
        stranger.query()


@pytest.mark.parametrize("format", ["xml", "json"])
def test_rdflib_reads_through_its_store(server, format):
    store = SPARQLStore(server.url + "/sparql", returnFormat=format, headers=dict(HEADERS))
    for name in (DATASET_DEFAULT_GRAPH_ID, CATALOGUE_STATED):
        graph = rdflib.Graph(store, name)
        assert graph.value(SEOUL, TITLE) == rdflib.Literal("서울")
        assert len(graph.query("CONSTRUCT WHERE { item:seoul okm:title ?t }")) == 1
    assert 0 < len(graph) < len(rdflib.Graph(store, DATASET_DEFAULT_GRAPH_ID))
    assert rdflib.URIRef(CATALOGUE_STATED) in set(store.contexts())


def test_rdflib_writes_through_its_store(server):
    store = SPARQLUpdateStore(server.url + "/sparql", server.url + "/sparql", headers=dict(HEADERS))
    for name in (DATASET_DEFAULT_GRAPH_ID, CATALOGUE_STATED, "http://example.org/notes"):
        graph = rdflib.Graph(store, name)
        graph.add((SEOUL, rdflib.RDFS.comment, rdflib.Literal("one")))
        graph.set((SEOUL, rdflib.RDFS.comment, rdflib.Literal('"two"\n')))
        assert list(graph.objects(SEOUL, rdflib.RDFS.comment)) == [rdflib.Literal('"two"\n')]
        graph.remove((SEOUL, rdflib.RDFS.comment, None))
        assert (SEOUL, rdflib.RDFS.comment, None) not in graph


def test_commands_beside_the_server_are_under_its_limits(server):
    def command(*arguments):
        process = okm_process(*arguments, "--data", server.folder, stderr=-2)
        return process.communicate()[0], process.returncode

    assert command("update", f"INSERT DATA {{ {FILM.format('late')} }}") == ("triples removed: 0; added: 3\n", 0)
    assert command("query", "ASK { item:late a okm:Content }") == ("true\n", 0)
    said, status = command("query", f"ASK {{ {RUNAWAY} }}")
    assert status == 1
    assert "took over 3 s" in said
