"""Writes, and answers beside them, on the places data: `python -m benchmarks.writes [PART]... [--data WORKSPACE]`."""

import argparse
import csv
import itertools
import random
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import okm
from benchmarks.timing import SHARED, latencies, machine, seconds, show, summary
from okm.engine import Engine
from okm.knowledge.log import LOG
from okm.operations import backups
from okm.rdf.layout import SYSTEM
from okm.recommend import refitting

PLACES = SHARED / "bench" / "places"
# Requests come on a schedule, and a wait counts from when it was due: a stall costs all the requests it holds up.
READS_A_SECOND = 50


class Bench:
    def __init__(self, engine: Engine, folder: Path) -> None:
        self.engine, self.folder, self.chance = engine, folder, random.Random(0)
        with (PLACES / "events.csv").open() as file:
            self.past = list(csv.DictReader(file))
        self.numbers = itertools.count()

    def event(self) -> dict[str, str]:
        """A past visit once more, now."""
        row = self.chance.choice(self.past)
        return {"id": f"e{next(self.numbers)}", "user": row["user"], "item": row["item"], "weather": row["weather"]}

    def ask(self, user: str | None = None) -> None:
        self.engine.recommend(user or self.chance.choice(self.past)["user"], context={"weather": "Clear"})

    def record(self, calls: int, size: int, threads: int) -> float:
        """Events a second."""
        lists = [[self.event() for _ in range(size)] for _ in range(calls)]
        with ThreadPoolExecutor(threads) as pool:
            return calls * size / seconds(lambda: list(pool.map(self.engine.record, lists)))

    def beside(self, name: str, work: Callable[[], object]) -> None:
        waits, done = [], threading.Event()

        def answer(due: float) -> None:
            self.ask()
            waits.append(1e3 * (time.perf_counter() - due))

        def read() -> None:
            due, jobs = time.perf_counter(), []
            with ThreadPoolExecutor(16) as connections:
                while not done.is_set() or len(jobs) < 2:
                    time.sleep(max(due - time.perf_counter(), 0))
                    jobs.append(connections.submit(answer, due))
                    due += 1 / READS_A_SECOND
            for job in jobs:
                job.result()

        with ThreadPoolExecutor(1) as pool:
            reader = pool.submit(read)
            try:
                took = seconds(work)
            finally:
                done.set()
            reader.result()
        show(f"answers during {name} ({took:.1f} s)", f"{summary(waits)}, longest {max(waits):.0f} ms")


def writes(bench: Bench) -> None:
    def then_ask(event: dict[str, str]) -> None:
        bench.engine.record([event])
        bench.ask(event["user"])

    start = time.process_time()
    show("one event and the next answer", summary(latencies(then_ask, [bench.event() for _ in range(300)])))
    show("  CPU", f"{1e3 * (time.process_time() - start) / 300:.1f} ms each")
    for name, shape in (("single events, 16 threads", (3000, 1, 16)), ("batches of 250, 16 threads", (48, 250, 16))):
        start = time.process_time()
        show(name, f"{bench.record(*shape):,.0f} a second")
        show("  CPU", f"{1e3 * (time.process_time() - start) / shape[0] / shape[1]:.2f} ms an event")
    fresh = [{**bench.event(), "item": f"new {number}"} for number in range(5)]
    show("an event on a new item and the next answer", summary(latencies(then_ask, fresh)))


def reads(bench: Bench) -> None:
    engine, rule = bench.engine, bench.folder / "addition.ttl"
    rule.write_text("<http://example.org/Picnic> a <http://www.w3.org/2002/07/owl#Class> .")
    slow = "SELECT ?u (COUNT(*) AS ?n) { ?e okm:user ?u ; ?p ?o } GROUP BY ?u"
    bench.beside("nothing", lambda: time.sleep(3))
    bench.beside("single events", lambda: bench.record(2000, 1, 16))
    bench.beside("a query", lambda: engine.query(slow))
    bench.beside("an export", lambda: engine.export("nquads"))
    bench.beside("a backup", lambda: engine.backup(bench.folder / "beside.zip"))
    bench.beside("a refit", engine.learn)
    bench.beside("an ontology apply", lambda: engine.apply_ontology(rule, add=True))
    bench.beside("an erasure", lambda: engine.erase_user(bench.past[-1]["user"]))
    bench.beside("an import", lambda: engine.import_files("events", PLACES / "events.csv", map={"weather": "sky"}))


def disk(bench: Bench) -> None:
    def megabytes() -> float:
        return sum(path.stat().st_size for path in (bench.folder / "data/store").rglob("*")) / 1e6

    before = megabytes()
    for thousands in (10, 20, 30):
        bench.record(10_000, 1, 2)
        refitting.settle(bench.engine.workspace)
        records = bench.engine.workspace.knowledge.reader.rule_facts([LOG + "sequence"], [SYSTEM])
        show(f"after {thousands},000 single events", f"{megabytes() - before:+.0f} MB, {len(records):,} log records")


def upkeep(bench: Bench) -> None:
    file = bench.folder / "backup.zip"
    show("backup", f"{seconds(lambda: bench.engine.backup(file)):.1f} s, {file.stat().st_size / 1e6:.0f} MB")
    show("restore", f"{seconds(lambda: backups.restore(file, bench.folder / 'restored')):.1f} s")
    user = bench.past[0]["user"]
    show("export of a user", f"{seconds(lambda: bench.engine.export_user(user)):.2f} s")
    show("erasure of a user", f"{seconds(lambda: bench.engine.erase_user(user)):.1f} s")


PARTS = {part.__name__: part for part in (writes, upkeep, disk, reads)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--data", type=Path, help="a workspace that holds the places data; a copy of it is used")
    arguments = parser.parse_args()
    show("machine", machine())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if arguments.data:
            shutil.copytree(arguments.data, folder / "data")
        with okm.open(folder / "data") as engine:
            for kind in () if arguments.data else ("items", "events"):
                took = seconds(lambda kind=kind: engine.import_files(kind, PLACES / f"{kind}.csv"))
                show(f"import of the {kind}", f"{took:.1f} s")
            bench = Bench(engine, folder)
            engine.record([bench.event()])
            bench.ask()
            for part in arguments.parts or PARTS:
                PARTS[part](bench)


if __name__ == "__main__":
    main()
