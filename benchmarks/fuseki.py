"""okm on Fuseki, beside the embedded store: python -m benchmarks.fuseki [SECTION]... [--size N]

Each section starts a Fuseki of its own, as `okm fuseki` does.
"""

import argparse
import os
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import okm
from benchmarks.server import CONNECTIONS, Load, asking
from benchmarks.synthetic import write_tables
from benchmarks.timing import SHARED, latencies, machine, seconds, show, summary
from okm.batch.request_table import requests_in
from okm.engine import Engine
from okm.fuseki.server import Fuseki
from okm.model import RequestParams
from okm.rdf.layout import STATED
from tests.fuseki.outage import through_an_outage
from tests.fuseki.servers import disk_use, eventually
from tests.web.processes import Served

PLACES = SHARED / "bench" / "places"
_TIMED_REQUESTS, _TIMED_WRITES = 1_000, 30


@contextmanager
def _running() -> Iterator[tuple[Fuseki, Path]]:
    with (
        tempfile.TemporaryDirectory(prefix="okm-fuseki-") as name,
        Fuseki(Path(name, "served"), port=0) as fuseki,
        patch.dict(os.environ, OKM_STORE_PASSWORD=fuseki.login[1]),
    ):
        yield fuseki, Path(name)


def _megabytes(folder: Path) -> str:
    return f"{disk_use(folder) / 1e6:,.0f} MB"


def _import(engine: Engine, folder: Path) -> float:
    return seconds(lambda: [engine.import_files(kind, folder / f"{kind}.csv") for kind in ("items", "events")])


def places(_: int | None) -> None:
    """The same files are imported into each store. On Fuseki, an okm that has only downloaded them answers."""
    with _running() as (fuseki, folder), okm.open(folder / "embedded", store="") as embedded:
        show("places: import, embedded", f"{_import(embedded, PLACES):.0f} s")
        with okm.open(fuseki.workspace, store=fuseki.url) as importer:
            show("places: import, Fuseki", f"{_import(importer, PLACES):.0f} s")
        with okm.open(folder / "other", store=fuseki.url + "/query") as served:
            for step in ("services", "contents"):
                ours, theirs = (list(engine.answers(step, PLACES / "requests.csv")) for engine in (embedded, served))
                same = sum(one == other for one, other in zip(ours, theirs, strict=True))
                show(f"places: {step}, the same ids, scores and reasons", f"{same:,} of {len(ours):,}")
            with embedded.workspace.turn() as knowledge:
                rows = [*requests_in(knowledge, PLACES / "requests.csv", RequestParams(), None)[1]]
            times: list[list[float]] = [[], []]
            # In turns, so that both meet the same load.
            for _, ask in rows[:_TIMED_REQUESTS]:
                for engine, taken in zip((embedded, served), times, strict=True):
                    taken += latencies(lambda ask, engine=engine: engine.answer("contents", ask), [ask])
            show("places: a warm request, embedded", summary(times[0]))
            show("places: a warm request, Fuseki", summary(times[1]))
            show("places: ratio of the medians", f"{statistics.median(times[1]) / statistics.median(times[0]):.2f}")
        _two_servers(fuseki)


def _two_servers(fuseki: Fuseki) -> None:
    """They share the server benchmark's connections, as behind a load balancer. It needs wrk."""
    with Served(fuseki.workspace) as one, Served(fuseki.workspace) as other, ThreadPoolExecutor() as pool:
        loads = [Load(server, 10, CONNECTIONS // 2) for server in (one, other)]
        list(pool.map(lambda load: load.warm(asking("")), loads))
        for step in ("/contents", ""):
            name, lines = f"places: recommendations{step}, one of two servers", asking(step)
            for done in [pool.submit(load.run, name, lines) for load in loads]:
                done.result()


def outage(events: int | None) -> None:
    events, start = events or 5_000, time.perf_counter()
    with _running() as (fuseki, _):
        statuses = through_an_outage(fuseki, events, clients=32)
    show(f"outage: {events:,} events from 32 clients to two servers", f"{time.perf_counter() - start:.0f} s")
    show("outage: acknowledged, and each stored once; answers of 503", f"{statuses[200]:,}; {statuses[503]:,}")


def writes(count: int | None) -> None:
    count = count or 10_000
    with _running() as (fuseki, _), okm.open(fuseki.workspace, store=fuseki.url) as engine:
        times: list[float] = []
        peaks, done = [0.0] * 5, threading.Event()

        def watch_disk() -> None:
            """In a thread, since the peak comes during a compaction, while the writer waits."""
            while not done.wait(0.2):
                fifth = min(5 * len(times) // count, 4)
                peaks[fifth] = max(peaks[fifth], disk_use(fuseki.folder / "database") / 1e6)

        threading.Thread(target=watch_disk, daemon=True).start()
        for number in range(count):
            event = {"user": f"u{number % 100}", "item": f"i{number * number % 211}", "service": "TV"}
            times += latencies(engine.record, [[event]])
        done.set()
        show("writes: one event at a time", summary(times))
        show("writes: the database's peak in each fifth", ", ".join(f"{peak:,.0f}" for peak in peaks) + " MB")
        show("writes: compactions", str(max(int(path.name[5:9]) for path in fuseki.folder.glob("database/Data-*")) - 1))


def sizing(events: int | None) -> None:
    events = events or 100_000
    with _running() as (fuseki, folder):
        write_tables(folder, events // 10, events // 50, events)
        with okm.open(fuseki.workspace, store=fuseki.url) as one:
            show(f"sizing: import of {events:,} made-up events", f"{_import(one, folder):.0f} s")
            show("sizing: the compaction that follows", f"{seconds(one.workspace.compact):.0f} s")
            show("sizing: triples", f"{int(one.query('SELECT (COUNT(*) AS ?n) { ?s ?p ?o }').rows[0][0].text):,}")
            show("sizing: the database", _megabytes(fuseki.folder / "database"))
            for run in ("first", "next"):
                taken = seconds(lambda: okm.open(folder / "other", store=fuseki.url).close())
                show(f"sizing: another okm's {run} start", f"{taken:.1f} s")
            show("sizing: a replica", _megabytes(folder / "other"))
            show(
                "sizing: looking for direct edits", f"{seconds(lambda: list(map(one.workspace.edited, STATED))):.1f} s"
            )
            with okm.open(folder / "other", store=fuseki.url) as other:
                _following(one, other)
            show("sizing: refresh", f"{seconds(one.refresh):.0f} s")
            show("sizing: an erasure, with its compaction", f"{seconds(lambda: one.erase_user('u1')):.0f} s")


def _following(one: Engine, other: Engine) -> None:
    for engine in (one, other):
        engine.recommend("u1")
    lags = []
    for _ in range(_TIMED_WRITES):
        one.feedback("u1", item="i1")
        ordinal = one.workspace.knowledge.head.last_ordinal
        lags.append(seconds(lambda n=ordinal: eventually(lambda: other.workspace.knowledge.head.last_ordinal == n)))
    show("sizing: until another okm has an event", f"median {statistics.median(lags):.2f} s, most {max(lags):.2f} s")
    start = time.process_time()
    time.sleep(5)
    show("sizing: an idle okm's share of a core", f"{(time.process_time() - start) / 10:.1%}")


SECTIONS = {section.__name__: section for section in (places, outage, writes, sizing)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="|".join(SECTIONS), default=list(SECTIONS))
    parser.add_argument("--size", type=int, help="the number of events, in place of the section's own")
    arguments = parser.parse_args()
    print(machine())
    for name in arguments.sections:
        SECTIONS[name](arguments.size)
