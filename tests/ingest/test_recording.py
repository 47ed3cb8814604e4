"""What recording events keeps or overlaps for speed must not show."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from okm.stores.embedded import EmbeddedStore

pytestmark = pytest.mark.on_disk

EVENT = {"user": "u", "service": "TV", "time": "2026-01-01", "weather": "rain"}
WEATHER = "?s a okm:Situation ; <https://w3id.org/okm/context/weather> ?w"


def test_a_group_is_committed_while_the_last_is_synced_and_neither_answers_early(engine, monkeypatch):
    engine.record([EVENT])
    syncing, release = threading.Semaphore(0), threading.Event()

    def sync(_):
        syncing.release()
        release.wait()

    monkeypatch.setattr(EmbeddedStore, "sync", sync)
    with ThreadPoolExecutor(2) as pool:
        try:
            jobs = []
            for _ in range(2):
                jobs.append(pool.submit(engine.record, [EVENT]))
                assert syncing.acquire(timeout=30)
            assert not any(job.done() for job in jobs)
        finally:
            release.set()
    assert [job.result().created["events"] for job in jobs] == [1, 1]


def test_an_event_restates_a_situation_that_was_edited(engine):
    for _ in range(2):
        engine.record([EVENT])
    engine.update(
        "DELETE WHERE { GRAPH <https://w3id.org/okm/graph/personal-stated> "
        "{ ?s <https://w3id.org/okm/context/weather> ?w } }"
    )
    assert not engine.query(f"ASK {{ {WEATHER} }}")
    engine.record([EVENT])
    assert engine.query(f"ASK {{ {WEATHER} }}")
