"""Threads share a workspace. Where a test needs a moment to last, it holds the writer there."""

import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import okm
from okm import InputError, ValidationError
from okm.endpoint import queries
from okm.ingest import recording
from okm.knowledge import log
from okm.rdf.layout import SYSTEM
from okm.stores import disk, embedded
from okm.writing.gate import Gate
from tests.conftest import ids, rows
from tests.operations.conftest import events

pytestmark = pytest.mark.on_disk

# Only so that a fault ends the test.
PATIENCE = 60


@pytest.fixture
def pool():
    with ThreadPoolExecutor(10) as threads:
        yield threads


@contextmanager
def held_at(owner, name, pool, work):
    """Runs `work` as far as its first call of owner.name, and lets it go on after the block."""
    arrived, released, real = threading.Event(), threading.Event(), getattr(owner, name)

    def wait(*arguments, **options):
        if not arrived.is_set():
            arrived.set()
            released.wait(PATIENCE)
        return real(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, wait)
        job = pool.submit(work)
        try:
            assert arrived.wait(PATIENCE)
            yield job
            assert not job.done()
        finally:
            released.set()
        job.result()


def services(engine):
    return set(ids(engine.recommend_services("u")))


def test_readers_see_nothing_of_an_import_until_all_of_it_and_writers_wait(engine, write, pool):
    engine.feedback("u", service="TV")
    table = write("events.csv", "user,service\nu,News")
    with held_at(Gate, "learn", pool, lambda: engine.import_files("events", table)):
        later = pool.submit(engine.feedback, "u", service="Radio")
        assert services(engine) == {"TV"}
        assert rows(engine, "SELECT (COUNT(*) AS ?n) { ?e a okm:Event }") == [("1",)]
        assert not later.done()
    later.result()
    assert services(engine) == {"TV", "News", "Radio"}


def test_a_staged_write_that_fails_leaves_nothing(engine):
    engine.feedback("u", service="TV")
    with pytest.raises(ZeroDivisionError), engine.workspace.staged():
        engine.feedback("u", service="News")
        assert services(engine) == {"TV", "News"}
        raise ZeroDivisionError
    assert services(engine) == {"TV"}
    assert sum(path.is_dir() for path in (engine.workspace.folder / "store").iterdir()) == 1


def test_an_event_is_acknowledged_after_the_sync_which_holds_up_no_reader(engine, pool):
    engine.feedback("u", service="TV")
    with held_at(disk, "fsync", pool, lambda: engine.feedback("u", service="News")):
        assert "TV" in services(engine)


def test_what_is_synced_is_the_file_that_holds_the_event(engine, monkeypatch):
    engine.feedback("u", service="TV")
    synced = []
    monkeypatch.setattr(disk, "fsync", lambda path: path.is_file() and synced.append(path.read_bytes()))
    monkeypatch.setattr(embedded, "_FLUSH_QUADS", 60)
    for number in range(12):
        id = f"an id that is too long to be packed, number {number}"
        engine.feedback("u", service="TV", id=id)
        assert any(id.encode() in content for content in synced)


def test_a_long_query_holds_up_nobody_and_sees_one_moment(engine, pool):
    engine.feedback("u", service="TV")
    with held_at(
        queries, "unconfined", pool, lambda: rows(engine, "SELECT ?id { [] a okm:Service ; okm:id ?id }")
    ) as job:
        engine.feedback("u", service="News")
        assert services(engine) == {"TV", "News"}
    assert job.result() == [("TV",)]


def test_a_scratch_copy_is_of_the_store_and_not_of_files_edited_since(engine, write):
    engine.feedback("u", service="TV")
    write("data/ontology/later.ttl", ":Picnic a owl:Class .")
    with engine.workspace.scratch() as copy:
        assert copy.knowledge.ontology.triples == engine.workspace.knowledge.ontology.triples


def test_closing_waits_for_an_import(tmp_path, write, pool):
    engine, table = okm.open(tmp_path / "data"), write("events.csv", "user,service\nu,News")
    engine.feedback("u", service="TV")
    with held_at(Gate, "learn", pool, lambda: engine.import_files("events", table)):
        closing = pool.submit(engine.close)
    closing.result()
    with okm.open(tmp_path / "data") as engine:
        assert services(engine) == {"TV", "News"}


def together(engine, pool, calls):
    """The outcomes of calls that all wait, in order, while the workspace is busy."""
    waiting = recording._queues[engine.workspace].queue
    with engine.workspace.turn():
        jobs = []
        for call in calls:
            jobs.append(pool.submit(engine.record, call))
            while len(waiting) < len(jobs):
                time.sleep(0.001)
    return [job.exception() or job.result() for job in jobs]


def test_calls_share_a_commit_and_keep_their_own_counts_and_errors(engine, pool):
    engine.feedback("u", service="TV", id="old")
    good, commits = {"user": "v", "item": "a"}, engine.info()["commits"]
    first, bad, last = together(
        engine,
        pool,
        [
            [good],
            [{"user": "w", "item": "b"}, {**good, "rating": "five"}],
            [{**good, "action": "like"}, {"user": "u", "service": "TV", "id": "old"}],
        ],
    )
    assert first.created == {"events": 1, "users": 1, "items": 1}
    assert isinstance(bad, InputError) and str(bad).startswith("events[1]: rating")
    assert (last.created, last.known["events"], last.known["items"]) == ({"events": 1}, 1, 1)
    assert (engine.info()["commits"], events(engine), engine.user("w")) == (commits + 1, 3, None)


def test_calls_that_meet_come_out_as_they_would_one_by_one(engine, pool):
    engine.feedback("u", service="TV")
    plain = {"user": "u", "item": "a", "service": "TV"}
    retried, invalid = {**plain, "id": "1"}, {**plain, "played_seconds": -1}
    outcomes = together(
        engine,
        pool,
        [
            [plain],
            [plain],
            [retried],
            [retried],
            [{**plain, "service": "News"}],
            [plain, invalid],
            [{**invalid, "count": 2}],
        ],
    )
    assert [report.created["events"] for report in outcomes[:4]] == [1, 1, 1, 0]
    assert "is in service 'TV'" in str(outcomes[4])
    assert all(isinstance(outcome, ValidationError) for outcome in outcomes[5:])
    assert (str(outcomes[5])[:10], events(engine)) == ("events[1]:", 4)


def test_the_log_stays_short_and_keeps_the_ontologys_versions(engine, monkeypatch):
    monkeypatch.setattr(log, "_FOLLOWED", 5)
    monkeypatch.setattr(log, "_PRUNED", 2)
    for _ in range(20):
        engine.feedback("u", service="TV")
    assert len(engine.workspace.knowledge.reader.rule_facts([log.LOG + "sequence"], [SYSTEM])) <= 8
    assert engine.ontology_versions()[0].message


WRITING = """
import itertools, os, sys, threading, okm
engine = okm.open(sys.argv[1])
def write(name):
    for number in itertools.count():
        id = f"{sys.argv[2]}-{name}-{number}"
        engine.record([{"user": name, "item": f"i{number % 5}", "id": f"{id}-{half}"} for half in "ab"])
        os.write(1, f"{id}\\n".encode())
for name in "uvwx":
    threading.Thread(target=write, args=[name]).start()
"""


def test_a_kill_loses_no_acknowledged_call_and_leaves_no_half_of_one(tmp_path):
    chance, acknowledged = random.Random(0), set()
    for round in "01":
        with subprocess.Popen(
            [sys.executable, "-c", WRITING, tmp_path, round], stdout=subprocess.PIPE, text=True
        ) as child:
            lines = [child.stdout.readline() for _ in range(chance.randint(10, 30))]
            child.kill()
            acknowledged.update(line.strip() for line in (*lines, *child.stdout))
    with okm.open(tmp_path) as engine:
        stored = {id for (id,) in rows(engine, "SELECT ?id { [] a okm:Event ; okm:id ?id ; okm:reward [] }")}
        assert stored == {f"{id}-{half}" for id in acknowledged | {id[:-2] for id in stored} for half in "ab"}
