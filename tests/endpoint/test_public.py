"""The read-only role reaches no personal data."""

import pytest

from okm import demo
from okm.rdf.layout import CATALOGUE_LEARNED, PERSONAL_STATED, PUBLIC, PUBLISHED, SYSTEM
from okm.rdf.vocabulary import PREFIXES
from tests.conftest import TURTLE_PREFIXES, rows
from tests.endpoint.conftest import serving

OWN = "http://example.org/notes"


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("public")) as served:
        demo.add_household(served.engine)
        served.engine.feedback("secret-user", service="TV", context={"place": "secret-place", "habit": "secret-habit"})
        served.update(f'INSERT DATA {{ GRAPH <{OWN}> {{ <urn:a> <urn:b> "secret-note" }} }}')
        yield served


@pytest.fixture(scope="module")
def reader(admin):
    return admin.bearing("sparql")


def everything(reader):
    return reader.query("SELECT * { { GRAPH ?g { ?s ?p ?o } } UNION { ?s ?p ?o } }", accept="text/csv").text


def test_all_that_it_can_read_is_impersonal(admin, reader):
    text = everything(reader)
    assert PREFIXES["item"] in text
    assert "secret" not in text
    private = "SELECT DISTINCT ?s { VALUES ?g { graph:personal-stated graph:personal-learned } GRAPH ?g { ?s a [] } }"
    individuals = {iri for (iri,) in rows(admin.engine, private) if "/data/" in iri}
    assert len(individuals) > 100
    assert individuals.isdisjoint(text.replace("\r\n", ",").split(","))
    graphs = reader.query("SELECT DISTINCT ?g { GRAPH ?g {} }").json["results"]["bindings"]
    assert {row["g"]["value"] for row in graphs} <= set(PUBLIC)


@pytest.mark.parametrize(
    "pattern",
    [
        "user:secret-user ?p ?o",
        "GRAPH graph:personal-stated { ?s ?p ?o }",
        "GRAPH graph:personal-stated {}",
        "GRAPH graph:personal-stated { ?s okm:user+ ?o }",
        "VALUES ?g { graph:personal-stated } GRAPH ?g { ?s ?p ?o }",
        "VALUES ?g { graph:personal-stated } FILTER EXISTS { GRAPH ?g { ?s ?p ?o } }",
        "BIND (graph:personal-stated AS ?g) LATERAL { GRAPH ?g { ?s !okm:title ?o } }",
        "GRAPH ?g { ?s okm:user/okm:id ?o }",
        "?s okm:knows* ?o FILTER (?o = user:secret-user || CONTAINS(STR(?o), 'secret'))",
        "GRAPH graph:personal-learned { ?s ?p ?o }",
        "GRAPH graph:catalogue-learned { ?s ?p ?o }",
        f"GRAPH <{OWN}> {{ ?s ?p ?o }}",
    ],
)
def test_no_pattern_reaches_further(admin, reader, pattern):
    assert admin.ask(pattern)
    assert not reader.ask(pattern)


def test_no_dataset_reaches_further(reader):
    for graph in (PERSONAL_STATED, CATALOGUE_LEARNED):
        reader.query(f"ASK FROM <{graph}> {{}}", 403)
        reader.query(f"ASK FROM NAMED <{graph}> {{}}", 403)
        reader.query("ASK {}", 403, **{"named-graph-uri": graph})
    # The scan for FROM misses this spelling, and the dataset that okm sets still holds.
    assert not reader.query("ASK FROMgraph:personal-stated { [] a okm:User }").json["boolean"]
    assert not reader.query(f"ASK FROM <{OWN}> {{ ?s ?p ?o }}").json["boolean"]
    assert "okm:id" not in reader.query("DESCRIBE user:secret-user").text
    for graph in {*PUBLISHED, SYSTEM, OWN, "urn:absent"} - set(PUBLIC):
        reader.graph("GET", graph, status=403)
    assert "secret" not in reader.graph("GET", None).text


def test_an_update_keeps_personal_facts_out_of_the_catalogue(admin, reader):
    fact = "service:TV <urn:favouriteOf> user:secret-user"
    refusal = admin.update(f"INSERT DATA {{ GRAPH graph:catalogue-stated {{ {fact} }} }}", 422)
    assert "is personal" in refusal["detail"]
    admin.update('INSERT DATA { GRAPH graph:ontology-stated { user:new a okm:User ; okm:id "new" } }', 422)
    admin.update(f"INSERT DATA {{ {fact} }}")
    assert admin.ask(f"GRAPH graph:personal-stated {{ {fact} }}")
    assert not reader.ask(fact)


def test_what_files_have_put_in_the_public_graphs_is_withheld(admin, reader, tmp_path):
    assert "secret" not in everything(reader)
    (tmp_path / "more.ttl").write_text(
        TURTLE_PREFIXES
        + """service:TV :watchedBy user:secret-user .
        rule:mine a okm:SparqlRule ; rdfs:label "mine" ;
          okm:construct "CONSTRUCT { ?s <urn:fan> user:secret-user } WHERE { ?s a okm:Service }" ."""
    )
    admin.engine.import_files("rdf", tmp_path / "more.ttl")
    cabin = "place:cabin a okm:Location ; okm:centreLatitude 12.3456 ; okm:centreLongitude 65.4321"
    admin.update(f"INSERT DATA {{ GRAPH graph:ontology-stated {{ {cabin} }} }}")
    held = "VALUES ?g {{ <" + "> <".join(PUBLIC) + "> }} GRAPH ?g {{ {} }}"
    assert admin.ask(held.format("?s ?p user:secret-user"))
    assert admin.ask(held.format("?s okm:centreLatitude 12.3456"))
    text = everything(reader)
    assert PREFIXES["item"] in text
    assert "secret" not in text
    assert "12.3456" not in text
