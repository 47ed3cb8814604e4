"""Several okms on one store."""

import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import okm
from okm import InputError, StoreAwayError, WorkspaceError
from okm.errors import StoreRefusalError
from okm.rdf.layout import CATALOGUE_STATED, ONTOLOGY_STATED, PERSONAL_STATED
from okm.sharing import lease, patches, server_commits
from okm.sharing.server_state import read_state
from okm.sparql import with_prefixes
from okm.stores import changesets
from okm.stores.protocol import SparqlClient
from okm.workspace.replica import Replica
from tests.conftest import ids, rows
from tests.fuseki import servers
from tests.fuseki.conftest import events, facts, require_alike
from tests.fuseki.servers import eventually
from tests.recommend import households
from tests.workspace.test_workspace import answers, write_something

THEIRS = "GRAPH <urn:x:theirs> { <urn:x:a> a okm:User ; okm:id 'a' } <urn:x:b> <urn:x:p> 1"


def no_downloads(monkeypatch):
    monkeypatch.setattr(Replica, "download", lambda _: pytest.fail("it downloaded the graphs"))


def on_commit(monkeypatch, instead):
    """The next update that holds an event is given to `instead`, as a call that would send it."""
    update, pending = SparqlClient.update, [instead]

    def intercepted(self, text, seconds=None):
        if pending and "ontology#recordedIn" in text:
            return pending.pop()(lambda: update(self, text, seconds))
        return update(self, text, seconds)

    monkeypatch.setattr(SparqlClient, "update", intercepted)


def test_two_okms_follow_each_others_writes_and_answer_as_the_embedded_store_does(join, server, engine, monkeypatch):
    server.endpoint.update(with_prefixes(f"INSERT DATA {{ {THEIRS} }}"))
    one, other = join("one"), join("other")
    no_downloads(monkeypatch)
    for writers in ([engine], [one, other]):
        chance = random.Random(3)
        households.fill(writers[0], chance, events=10)
        for step in range(6):
            answers(writers[-1])
            write_something(writers[step % len(writers)], chance)
    secret, token = one.create_token("application")
    eventually(lambda: other.authenticate(secret))
    other.revoke_token(token.id)
    eventually(lambda: not one.authenticate(secret))
    require_alike(one, other)
    assert answers(one) == answers(other) == answers(engine)

    with pytest.raises(InputError, match="not okm's"):
        one.update("INSERT DATA { GRAPH <urn:x:theirs> { <urn:x:c> <urn:x:p> 2 } }")
    assert not one.query("ASK { ?s <urn:x:p> ?o }")
    assert len(server.select(with_prefixes(f"SELECT * WHERE {{ {THEIRS} }}"))) == 1

    asked, query = [], SparqlClient.query
    monkeypatch.setattr(
        SparqlClient, "query", lambda *a, **k: asked.append(threading.current_thread()) or query(*a, **k)
    )
    answers(one)
    assert threading.current_thread() not in asked


def test_on_another_server_racing_writers_each_count_once(tmp_path, monkeypatch):
    with servers.oxigraph() as (query, update):
        monkeypatch.setenv("OKM_STORE", query)
        monkeypatch.setenv("OKM_STORE_UPDATE", update)
        with okm.open(tmp_path) as one, okm.open(tmp_path) as other, ThreadPoolExecutor(6) as pool:

            def send(number):
                event = {"id": f"e{number // 2}", "user": f"u{number // 8}", "service": "TV"}
                return (one, other)[number % 2].record([event]).created["events"]

            assert sum(pool.map(send, range(48))) == 24
            require_alike(one, other)
            ordinals = rows(one, "SELECT ?n WHERE { ?event okm:ordinal ?n } ORDER BY ?n")
            assert ordinals == [(str(number),) for number in range(1, 25)]
            (note,) = other.erase_user("u0")["notes"]
            assert "compact it by its own means" in note
            # The note must not depend on who was first to try the compaction: the erasure, or a background thread.
            assert not one.workspace.compact()
            require_alike(one, other)
            assert events(one) == 20


def test_a_commit_is_applied_once_whatever_becomes_of_its_answer(join, monkeypatch):
    engine, late = join("one"), []
    no_downloads(monkeypatch)

    def answer_lost(send):
        send()
        raise StoreAwayError("lost")

    def delayed(send):
        late.append(send)
        raise StoreAwayError("lost")

    for count, fault in enumerate((answer_lost, delayed), 1):
        on_commit(monkeypatch, fault)
        engine.feedback("ann", service="TV")
        assert events(engine) == count
    engine.update("DELETE WHERE { ?event okm:ordinal 2 ; ?p ?o }")
    late[0]()
    require_alike(engine)
    assert events(engine) == 1


def test_a_silent_writer_is_passed_over_and_then_changes_nothing(join, monkeypatch):
    silent, other = join("silent", lock_wait_seconds=2), join("other")
    no_downloads(monkeypatch)
    silent.feedback("ann", service="TV")
    monkeypatch.setattr(lease, "SILENCE_SECONDS", 1)
    monkeypatch.setattr(silent.workspace.lease, "heartbeat", lambda: None)
    on_commit(monkeypatch, lambda send: (other.feedback("bo", service="Radio"), send()))
    with pytest.raises(WorkspaceError, match="nothing was changed"):
        silent.feedback("cy", service="News")
    require_alike(silent, other)
    assert rows(silent, "SELECT ?id WHERE { [] a okm:User ; okm:id ?id } ORDER BY ?id") == [("ann",), ("bo",)]

    with other.workspace.staged(), pytest.raises(WorkspaceError, match="lock_wait_seconds"):
        silent.feedback("di", service="TV")


def test_a_replica_that_was_killed_or_left_behind_catches_up(join, tmp_path, monkeypatch):
    one = join("one")
    with one.workspace.turn(writes=True):
        one.feedback("ann", service="TV")
        # As a kill leaves it: what was learned is in the replica, and not on the server.
        with one.workspace.checkpoint() as (copy, _):
            home = shutil.copytree(
                tmp_path / "one/replicas/1", tmp_path / "killed/replicas/1", ignore=shutil.ignore_patterns("[sc][to]*")
            )
            shutil.copytree(copy, home / "store/1")
        (home / "store/current").write_text("1")
        one.feedback("bo", service="TV")
    shutil.copytree(tmp_path / "killed", tmp_path / "behind")
    with monkeypatch.context() as patched:
        no_downloads(patched)
        require_alike(one, join("killed"))
    monkeypatch.setattr(patches, "KEPT", 1)
    one.feedback("cy", service="TV")
    with one.workspace.writing():
        patches.prune(one.workspace.store, one.workspace.position)
    require_alike(one, join("behind"))


def test_a_large_import_is_staged_and_shows_in_one_step(join, server, write, monkeypatch):
    one, other = join("one"), join("other")
    no_downloads(monkeypatch)
    for module in (changesets, server_commits, patches):
        monkeypatch.setattr(module, "CHANGESET_QUADS", 100)
    file = write("events.csv", "user,item\n" + "".join(f"u{n % 7},i{n % 11}\n" for n in range(60)))
    update, seen, broken = SparqlClient.update, [], [True]

    def watched(self, text, seconds=None):
        if "graph/staging/" in text:
            if broken and len(seen) >= 3:
                raise StoreAwayError("cut off")
            seen.append(
                len(server.select(with_prefixes("SELECT * { GRAPH graph:personal-stated { ?e a okm:Event } }")))
            )
        update(self, text, seconds)

    def staging():
        return [name for (name,) in server.select("SELECT DISTINCT ?g { GRAPH ?g { ?s ?p ?o } }") if "staging" in name]

    monkeypatch.setattr(SparqlClient, "update", watched)
    with monkeypatch.context() as patched:
        patched.setattr("okm.workspace.background_tasks.BackgroundTasks._clean_up", lambda *_: None)
        with pytest.raises(StoreAwayError):
            one.import_files("events", file)
        assert staging() and not events(one)
        broken.clear()
    eventually(lambda: not staging())
    seen.clear()
    one.import_files("events", file)
    assert len(seen) > 6 and seen == [0] * (len(seen) - 1) + [60]
    require_alike(one, other)
    assert (events(other), staging()) == (60, [])


def test_edits_made_straight_in_the_store_are_taken_up(join, server):
    timed, other = join("timed", refresh_seconds=0.1), join("other", refresh_seconds="inf")
    timed.record([{"user": "ann", "item": "a", "service": "TV", "rating": 4.5, "time": "2026-01-01T10:00:00.250Z"}])
    assert [timed.workspace.edited(graph) for graph in (ONTOLOGY_STATED, PERSONAL_STATED)] == [False, False]

    def edit(triples):
        server.endpoint.update(with_prefixes(f"INSERT DATA {{ GRAPH <{CATALOGUE_STATED}> {{ {triples} }} }}"))

    edit("item:b a okm:Content ; okm:id 'b' ; okm:minimumAge '07'^^xsd:int ; rdfs:seeAlso [ rdfs:label 'a note' ]")
    eventually(lambda: "b" in ids(other.recommend_contents("bo")))
    timed.close()
    other.update("DELETE WHERE { item:b okm:minimumAge ?age ; rdfs:seeAlso ?note . ?note ?p ?o }")
    assert len(server.select(with_prefixes("SELECT * { GRAPH ?g { item:b ?p ?o } FILTER (?p != rdf:type) }"))) == 1
    require_alike(other)

    edit("item:c a okm:Content ; okm:id 'c'")
    assert "c" not in ids(other.recommend_contents("bo"))
    join("new").refresh()
    eventually(lambda: "c" in ids(other.recommend_contents("bo")))


def test_a_query_url_alone_reads_and_a_stranger_leaves_the_rules_alone(join, url, write, server, tmp_path):
    with pytest.raises(StoreRefusalError, match="holds no workspace yet"):
        join("reader", store=url + "/query")
    write("one/ontology/mine.ttl", ":Mine a owl:Class .")
    one, mine = join("one"), "ASK { <http://example.org/Mine> a owl:Class }"
    reader = join("reader", store=url + "/query")
    one.feedback("ann", service="TV")
    eventually(lambda: ids(reader.recommend_services("ann")) == ["TV"])
    with pytest.raises(StoreRefusalError, match="OKM_STORE_UPDATE"):
        reader.feedback("ann", service="TV")
    assert join("stranger").query(mine)

    server.endpoint.update(
        with_prefixes(f"INSERT DATA {{ GRAPH <{CATALOGUE_STATED}> {{ <urn:x:a> rdfs:label 'a' }} }}")
    )
    reader.refresh()
    assert reader.query("ASK { <urn:x:a> ?p ?o }")

    one.close()
    (tmp_path / "one/ontology/mine.ttl").unlink()
    assert not join("one").query(mine)


def test_the_known_traps_of_fuseki_leave_nothing_behind(join, server, write):
    engine = join("one")
    before = facts(engine)

    def count(pattern):
        return len(server.select(with_prefixes(f"SELECT * WHERE {{ GRAPH ?g {{ {pattern} }} }}")))

    restriction = "[] a owl:Restriction ; owl:onProperty :likes ; owl:someValuesFrom :Jazz"
    file = write("fan.ttl", f":likes a owl:ObjectProperty . :Fan rdfs:subClassOf [ {restriction[3:]} ] .")
    for _ in range(2):
        engine.import_files("rdf", file)
        assert count("?restriction owl:onProperty <http://example.org/likes>") == 1
    engine.update("DELETE WHERE { <http://example.org/Fan> rdfs:subClassOf ?restriction . ?restriction ?p ?o }")
    assert count("?restriction owl:onProperty <http://example.org/likes>") == 0

    values = "'18'^^xsd:decimal, '4.50'^^xsd:decimal, '7'^^xsd:int, 1e0, '2026-01-01T10:00:00.50+00:00'^^xsd:dateTime"
    engine.update(f"INSERT DATA {{ GRAPH <urn:x:own> {{ <urn:x:a> <urn:x:p> {values} }} }}")
    assert count("<urn:x:a> ?p ?o") == 5
    engine.refresh()
    assert ("18",) in rows(engine, "SELECT ?o WHERE { GRAPH ?g { <urn:x:a> ?p ?o } }")
    engine.update("DELETE WHERE { GRAPH <urn:x:own> { ?s ?p ?o } }")
    assert count("<urn:x:a> ?p ?o") == 0

    for kind in ("rdfs:subClassOf :B . :B rdfs:subClassOf :C . :x a :A", "a owl:Class . :x a :C"):
        engine.import_files("rdf", write("kinds.ttl", f":A {kind} ."))
        assert count("<http://example.org/x> a <http://example.org/C>") == 1
    assert facts(engine) != before
    require_alike(engine)
    assert not read_state(server).staging
