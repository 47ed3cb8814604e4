"""Edits that are made straight in Fuseki, past okm's checks."""

import zipfile

import pytest

from okm import WorkspaceError
from okm.sharing.graph_download import Download
from okm.sparql import with_prefixes
from okm.web import create_app
from tests.conftest import ids, rows
from tests.fuseki.conftest import events, require_alike
from tests.fuseki.servers import eventually
from tests.fuseki.test_sharing import on_commit

pytestmark = pytest.mark.slow

EVERYTHING = ["cartoon", "news", "quiz", "western"]


@pytest.fixture
def family(join, write):
    """Opens a workspace that has a child, an adult and a few items."""

    def opened(name, **settings):
        engine = join(name, **settings)
        engine.import_files("users", write("users.csv", "id,birth_year\nkid,2020\nmum,1986"))
        engine.import_files("items", write("items.csv", "id,min_age\n" + "".join(f"{id},0\n" for id in EVERYTHING)))
        return engine

    return opened


@pytest.fixture
def edit(server):
    """Gives a subject's property new values, or with none removes it."""

    def run(area, subject, property, values=None):
        old, new = (f"GRAPH graph:{area}-stated {{ {subject} {property} {o} }}" for o in ("?old", values))
        update = f"DELETE {{ {old} }} INSERT {{ {new if values else ''} }} WHERE {{ OPTIONAL {{ {old} }} }}"
        server.endpoint.update(with_prefixes(update))

    return run


def offered(engine, user):
    return sorted(ids(engine.recommend_contents(user)))


def served(server, pattern):
    return [row[0].text for row in server.select(with_prefixes(f"SELECT ?o {{ GRAPH ?g {{ {pattern} }} }}"))]


def test_invalid_edits_are_set_aside_and_reported_and_the_rest_is_taken_up(family, join, url, server, edit, tmp_path):
    engine = family("one", refresh_seconds=0.1)
    engine.feedback("aunt", item="news")
    health = create_app(engine).test_client()
    # While this okm may not write, it cannot refresh half way through the edits.
    with engine.workspace.writing():
        edit("personal", "user:mum", "okm:birthYear", "'1986-05-01'^^xsd:date")
        edit("catalogue", "item:western", "okm:minimumAge", "18")
        edit("catalogue", "item:quiz", "okm:minimumAge", "'adults'")
        edit("catalogue", "item:news", "?property")
        edit("catalogue", "item:copy", "a", "okm:Content")
        edit("catalogue", "item:copy", "okm:id", "'cartoon'")
        edit("ontology", "<urn:x:Film>", "rdfs:subClassOf", "okm:Content")
        atom = "GRAPH graph:ontology-stated { ?atom swrl:propertyPredicate okm:ageLimit }"
        server.endpoint.update(with_prefixes(f"DELETE WHERE {{ {atom} }}"))

        reader = join("reader", store=url + "/query", refresh_seconds="inf")
        assert (offered(reader, "kid"), offered(reader, "mum")) == (["cartoon"], ["cartoon", "quiz", "western"])
        reader.close()

    eventually(lambda: health.get("/healthz").json["status"] == "degraded")
    assert (offered(engine, "kid"), offered(engine, "mum"), events(engine)) == (["cartoon", "news"], EVERYTHING, 1)
    assert engine.query("ASK { <urn:x:Film> rdfs:subClassOf okm:Content }")
    assert served(server, "user:mum okm:birthYear ?o") == ["1986"]
    report = "\n".join(faults := engine.validate()[1])
    for said in ("'1986-05-01' is not an xsd:integer", "okm:minimumAge is now '18'", "put back", "age-limit", "taken"):
        assert said in report
    assert len(faults) == 5
    require_alike(engine)

    engine.update("DELETE { item:quiz okm:minimumAge 18 } INSERT { item:quiz okm:minimumAge 12 } WHERE {}")
    engine.erase_user("mum")
    assert not any("1986" in text for text in served(server, "?s <https://w3id.org/okm/system#setAside> ?o"))
    assert len(engine.validate()[1]) == 3
    assert engine.refresh(dismiss=True) == []
    assert health.get("/healthz").json == {"status": "ok"}


def test_a_command_and_a_backup_see_edits_though_no_server_runs(family, join, edit, tmp_path):
    family("one").close()
    edit("catalogue", "item:western", "okm:minimumAge", "18")
    edit("catalogue", "item:western", "rdfs:seeAlso", "<http://example.org/100%>")  # Fuseki lets the bad IRI in
    engine = join("one")
    assert offered(engine, "kid") == ["cartoon", "news", "quiz"]

    edit("catalogue", "item:news", "okm:title", "'Late news'")
    engine.backup(tmp_path / "all.zip")
    assert b"Late news" in zipfile.ZipFile(tmp_path / "all.zip").read("graphs.nq")


def test_an_edit_that_arrives_with_a_download_is_inferred_from(join, server, edit, write):
    one, other = join("one", refresh_seconds="inf"), join("other", refresh_seconds="inf")
    one.import_files("rdf", write("kinds.ttl", ":Noir a owl:Class . :x a :Noir ."))
    one.import_files("items", write("items.csv", "id\nmistake"))
    edit("ontology", "<http://example.org/Noir>", "rdfs:subClassOf", "<urn:x:Film>")
    one.undo_import(2)
    one.close()
    eventually(lambda: other.query("ASK { ?kind rdfs:subClassOf <urn:x:Film> }"))
    assert other.query("ASK { <http://example.org/x> a <urn:x:Film> }")
    other.close()

    join("other")
    assert server.select("SELECT * { GRAPH ?g { <http://example.org/x> a <urn:x:Film> } }")


def test_a_write_replaces_a_direct_edit_of_the_same_value(family, server, edit, write, monkeypatch):
    engine = family("one", refresh_seconds="inf")
    for age, quads in ((6, 20_000), (7, 1)):
        monkeypatch.setattr("okm.sharing.server_commits.CHANGESET_QUADS", quads)
        edit("catalogue", "item:quiz", "okm:minimumAge", "18")
        engine.import_files("items", write("items.csv", f"id,min_age\nquiz,{age}"))
        assert served(server, "item:quiz okm:minimumAge ?o") == [str(age)]

    server.endpoint.update(with_prefixes("INSERT DATA { GRAPH graph:catalogue-stated { item:quiz okm:minimumAge 9 } }"))
    engine.refresh()
    engine.update("INSERT DATA { item:quiz okm:title 'Quiz' }")
    assert rows(engine, "SELECT ?age { item:quiz okm:minimumAge ?age }") == [("9",)]


def test_half_of_a_valid_edit_is_not_taken_for_an_invalid_one(join, server, monkeypatch):
    engine, lines = join("one", refresh_seconds="inf"), Download.lines
    user = "GRAPH graph:personal-stated { user:ann a okm:User ; okm:id 'ann' ; okm:usesDevice <urn:x:tv> }"
    device = "GRAPH graph:catalogue-stated { <urn:x:tv> a okm:Device }"

    def edited_meanwhile(self, graph, *properties):
        if graph.endswith("personal-stated"):
            server.endpoint.update(with_prefixes(f"INSERT DATA {{ {device} {user} }}"))
        return lines(self, graph, *properties)

    monkeypatch.setattr(Download, "lines", edited_meanwhile)
    with pytest.raises(WorkspaceError, match="is being edited"):
        engine.refresh()
    assert engine.refresh() == []
    assert engine.query("ASK { user:ann okm:usesDevice <urn:x:tv> }")


def test_a_write_is_acknowledged_though_a_refresh_comes_before_its_receipt_is_read(join, monkeypatch):
    slow, other = join("slow"), join("other")
    monkeypatch.setattr("okm.sharing.lease.SILENCE_SECONDS", 0.5)
    monkeypatch.setattr(slow.workspace.lease, "heartbeat", lambda: None)
    on_commit(monkeypatch, lambda send: (send(), other.refresh()))
    slow.feedback("ann", service="TV")
    require_alike(slow, other)
    assert events(slow) == 1
