"""Formats, datasets and roles at /sparql and /graphs."""

import io

import pytest
import rdflib
from rdflib.compare import isomorphic
from rdflib.query import Result

from okm.querying.result_formats import GRAPH_TYPES, TABLE_TYPES
from okm.rdf.layout import CATALOGUE_INFERRED, CATALOGUE_STATED, ONTOLOGY_STATED, PERSONAL_STATED, PUBLISHED, SYSTEM
from tests.conftest import TURTLE_PREFIXES
from tests.endpoint.conftest import FILM

SD = rdflib.Namespace("http://www.w3.org/ns/sparql-service-description#")
AWKWARD = r'"a,\"b\"\t<&>\r\n서울\\"'
TERMS = f'VALUES ?term {{ {AWKWARD} "x"@en 1.5 <urn:a?b&c> }}'
EXPECTED = [rdflib.util.from_n3(term) for term in ('"x"@en', "1.5", "<urn:a?b&c>")]
EXPECTED.insert(0, rdflib.Literal('a,"b"\t<&>\r\n서울\\'))


@pytest.mark.parametrize("format", TABLE_TYPES)
def test_tables_keep_every_term(endpoint, format):
    response = endpoint.query(f"SELECT ?term ?none {{ {TERMS} }}", accept=TABLE_TYPES[format])
    assert response.mimetype == TABLE_TYPES[format]
    found = [row["term"] for row in Result.parse(io.BytesIO(response.data), format=format)]
    assert list(map(str, found)) == list(map(str, EXPECTED))
    assert format == "csv" or found == EXPECTED


@pytest.mark.parametrize("kind", GRAPH_TYPES.values())
def test_graphs_keep_every_term(endpoint, kind):
    response = endpoint.query(f"CONSTRUCT {{ [] rdf:value ?term }} {{ {TERMS} }}", accept=kind)
    assert response.mimetype == kind
    assert set(rdflib.Graph().parse(data=response.data, format=kind).objects()) == set(EXPECTED)


@pytest.mark.parametrize(
    ("accept", "kind"),
    [
        ("", TABLE_TYPES["json"]),
        ("text/csv;q=0.4, application/sparql-results+xml;q=0.9", TABLE_TYPES["xml"]),
        ("text/csv; charset=utf-8", "text/csv"),
        ("text/*", "text/csv"),
        ("application/json", TABLE_TYPES["json"]),
        ("application/sparql-results+json;q=0, */*", TABLE_TYPES["xml"]),
    ],
)
def test_negotiation(endpoint, accept, kind):
    assert endpoint.query("SELECT * {}", accept=accept).mimetype == kind


def test_what_cannot_be_given_is_refused(endpoint):
    assert "text/csv" in endpoint.query("ASK {}", 406, accept="image/png").json["detail"]
    assert "ask for JSON" in endpoint.query(r'SELECT ("\u0001" AS ?a) {}', 400, accept="text/xml").json["detail"]
    assert "did you mean 'query'" in endpoint.send("GET", "/sparql?qeury=ASK{}", 400).json["detail"]
    endpoint.send("GET", "/sparql?query=%FF", 400)
    endpoint.query("ASK {}", 400, **{"using-graph-uri": CATALOGUE_STATED})
    endpoint.query("ASK {}", 400, **{"default-graph-uri": SYSTEM})
    endpoint.query("usage-table", 400)
    endpoint.query("SELECT (<<( <urn:a> <urn:b> <urn:c> )>> AS ?triple) {}", 400)


def test_the_description_lists_what_the_caller_may_use(endpoint):
    for caller, personal in ((endpoint, True), (endpoint.bearing("sparql"), False)):
        found = rdflib.Graph().parse(data=caller.send("GET", "/sparql").data)
        assert list(found.objects(None, SD.endpoint)) == [rdflib.URIRef("http://localhost/sparql")]
        assert len(set(found.objects(None, SD.resultFormat))) == len(TABLE_TYPES) + len(GRAPH_TYPES)
        assert ((None, SD.name, rdflib.URIRef(PERSONAL_STATED)) in found) is personal
        assert ((None, SD.supportedLanguage, SD.SPARQL11Update) in found) is personal


def test_only_the_admin_writes_and_other_roles_have_no_sparql(endpoint):
    reader = endpoint.bearing("sparql")
    reader.update("CLEAR ALL", 403)
    reader.query("CLEAR ALL", 400)
    for method in ("PUT", "POST", "DELETE"):
        reader.graph(method, CATALOGUE_STATED, "", 403)
    for other in (endpoint.bearing("application"), endpoint.bearing("user", user="ada")):
        other.query("ASK {}", 403)
        other.graph("GET", None, status=403)
    assert endpoint.ask("service:TV a okm:Service")


def test_a_query_sees_each_write_before_it(endpoint):
    for number in range(5):
        endpoint.engine.feedback(f"u{number}", service="TV")
        assert endpoint.ask(f"[] okm:user user:u{number}")


@pytest.mark.parametrize("graph", [None, ONTOLOGY_STATED, CATALOGUE_STATED, PERSONAL_STATED])
def test_putting_back_what_was_got_changes_nothing(endpoint, graph):
    answer = endpoint.graph("PUT", graph, endpoint.graph("GET", graph).data).json
    assert (answer["removed"], answer["added"]) == (0, 0)


def test_the_graph_store_writes_through_the_gate(endpoint):
    endpoint.graph("POST", None, TURTLE_PREFIXES + FILM.format("posted"))
    assert endpoint.engine.recommend_contents("ada").results[0].id == "posted"
    endpoint.graph("POST", None, TURTLE_PREFIXES + 'item:posted okm:id "twice" .', 422)
    endpoint.graph("DELETE", ONTOLOGY_STATED, status=422)
    endpoint.graph("PUT", CATALOGUE_STATED, "", 422)
    for graph in (CATALOGUE_INFERRED, PUBLISHED[-1], SYSTEM, "no iri"):
        endpoint.graph("PUT", graph, "<urn:a> <urn:b> <urn:c> .", 400)
    endpoint.graph("GET", SYSTEM, status=404)
    assert "line 2" in endpoint.graph("PUT", "urn:g", "<urn:a> <urn:b> 1 .\n<urn:a> .", 400).json["detail"]
    for path in ("/graphs?default=false", "/graphs?graph=", "/graphs", "/graphs/a?default"):
        endpoint.send("DELETE", path, 400)
    endpoint.send("PUT", "/graphs?default", 415)
    assert endpoint.ask("item:posted a okm:Content")


def test_relative_iris_are_read_against_the_graph(endpoint):
    endpoint.send("PUT", "/graphs/a/b", 201, data="<> <p> <#c> .", content_type="text/turtle")
    wanted = rdflib.Graph().parse(data="<> <p> <#c> .", publicID="http://localhost/graphs/a/b")
    assert isomorphic(rdflib.Graph().parse(data=endpoint.graph("GET", "http://localhost/graphs/a/b").data), wanted)
