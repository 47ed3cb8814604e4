"""Users' own SPARQL."""

import json

import pytest

from okm import QueryError
from okm.querying.result_formats import serialised
from okm.rdf.layout import SYSTEM
from tests.conftest import rows


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT * { SERVICE <urn:nowhere> { ?s ?p ?o } }", "SERVICE is not allowed"),
        ("SELECT * { ?s ?p 1SERVICE<urn:nowhere>{ ?s ?p ?o } }", "SERVICE is not allowed"),
        ("ASK { FILTER EXISTS { SERVICE SILENT <urn:nowhere> { ?s ?p ?o } } }", "SERVICE is not allowed"),
        ("INSERT DATA { <urn:a> <urn:b> <urn:c> }", "this is an update"),
        ("DROP ALL", "this is an update"),
        (f"SELECT * FROM <{SYSTEM}> {{ ?s ?p ?o }}", "not a published graph"),
        ("SELECT * {\n ?s ?p }", "line 2"),
        ("SELECT ?s (COUNT(*) AS ?n) { ?s okm:service ?o }", "a variable that is unbound"),
        ("SELECT * { ?s mine:p ?o }", "prefix"),
        pytest.param("ASK { FILTER " + "(" * 10_000 + "1" + ")" * 10_000 + " }", "nested too deeply", id="deep"),
    ],
)
def test_refusals(engine, query, message):
    with pytest.raises(QueryError, match=message):
        engine.query(query)


def test_the_word_service_is_no_reason_to_refuse(engine):
    engine.feedback("u", service="SERVICE <x> {}")
    query = 'SELECT ?service WHERE { ?service a okm:Service ; okm:id "SERVICE <x> {}" } # SERVICE'
    assert len(rows(engine, query)) == 1


def test_from_chooses_among_the_published_graphs(engine):
    engine.feedback("u", item="i")
    query = "SELECT ?id FROM graph:%s-stated WHERE { VALUES ?kind { okm:User okm:Content } [] a ?kind ; okm:id ?id }"
    assert rows(engine, query % "personal") == [("u",)]
    assert rows(engine, query % "catalogue") == [("i",)]
    assert engine.query(f"ASK {{ GRAPH <{SYSTEM}> {{ ?s ?p ?o }} }}") is False


def test_result_formats(engine):
    result = engine.query('SELECT ?a ?b ?c WHERE { BIND ("x,\\"y" AS ?a) BIND (1 AS ?b) }')
    assert serialised(result, "csv") == b'a,b,c\r\n"x,""y",1,\r\n'
    (binding,) = json.loads(serialised(result, "json"))["results"]["bindings"]
    assert binding["a"] == {"type": "literal", "value": 'x,"y'}
    assert binding["b"]["datatype"].endswith("#integer")
    assert json.loads(serialised(engine.query("ASK {}"), "json"))["boolean"] is True
