"""The client against a bare HTTP call, a database import against a file's, and everyone's lists in each format.

python -m benchmarks.back_end [--items 10000] [--events 100000]
"""

import argparse
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import polars as pl

import okm
from benchmarks.synthetic import write_tables
from benchmarks.timing import latencies, machine, show, summary
from tests.web.processes import ADMIN, Served


def _timed(name: str, work: Callable[[], object]) -> None:
    start, cpu = time.perf_counter(), time.process_time()
    work()
    show(name, f"{time.perf_counter() - start:.2f} s, {time.process_time() - cpu:.2f} s of CPU")


def _imports(folder: Path, items: int, events: int) -> None:
    tables = dict(zip(("items", "events"), write_tables(folder, items, max(events // 50, 10), events), strict=True))
    with closing(sqlite3.connect(folder / "shop.db")) as database, database:
        for kind, path in tables.items():
            table = pl.read_csv(path)
            database.execute(f"CREATE TABLE {kind} ({', '.join(table.columns)})")
            database.executemany(f"INSERT INTO {kind} VALUES ({', '.join('?' * table.width)})", table.iter_rows())
    with okm.open(None) as engine:
        # The first import loads the libraries and the compiled code.
        for kind in tables:
            engine.import_database(kind, folder / "shop.db", f"SELECT * FROM {kind} LIMIT 300")
    with okm.open(folder / "from-files") as engine:
        for kind, path in tables.items():
            _timed(f"{kind} from CSV", lambda kind=kind, path=path: engine.import_files(kind, path))
    with okm.open(folder / "data") as engine:
        for kind in tables:
            query = f"SELECT * FROM {kind}"
            _timed(f"{kind} from SQLite", lambda k=kind, q=query: engine.import_database(k, folder / "shop.db", q))
        query = "SELECT * FROM items WHERE rowid % 100"
        _timed(
            "a mirror that withdraws 1%",
            lambda: engine.import_database("items", folder / "shop.db", query, mirror=True),
        )


def _all_users(folder: Path) -> None:
    with okm.open(folder / "data") as engine:
        engine.warm_up()
        engine.recommend_contents("u1")
        users = engine.users(limit=1).total
        _timed(f"{users:,} lists, not written", lambda: sum(1 for _ in engine.answers("contents", all_users=True)))
        for name, reasons in (("all.parquet", True), ("all.csv", True), ("all.jsonl", True), ("bare.parquet", False)):
            answers = engine.answers("contents", all_users=True, reasons=reasons)
            label = f"{users:,} lists as {name.partition('.')[2]}{'' if reasons else ', no reasons'}"
            _timed(label, lambda answers=answers, name=name: engine.write_answers("contents", answers, folder / name))


def _client(folder: Path, calls: int) -> None:
    code = "from time import process_time as c; t = c(); import okm; okm.connect('http://[::1]', 't'); print(c() - t)"
    show("import okm and connect", f"{float(subprocess.check_output([sys.executable, '-c', code])):.3f} s of CPU")
    with Served(folder / "data") as server, okm.connect(server.url, ADMIN) as client, closing(server.connect()) as link:
        work: dict[str, Callable[[str], object]] = {
            "ten contents, client": client.recommend_contents,
            "ten contents, http.client": lambda user: server(
                "POST /api/v1/recommendations/contents", {"user": user}, link=link
            ),
            "an event, client": lambda user: client.feedback(user, item="i1"),
            "an event, http.client": lambda user: server(
                "POST /api/v1/events", {"user": user, "item": "i2"}, link=link
            ),
        }
        users = [f"u{1 + number % 9}" for number in range(calls)]
        for name, call in work.items():
            latencies(call, users[:20])
            cpu, taken = time.process_time(), latencies(call, users)
            show(name, f"{summary(taken)}; {1e3 * (time.process_time() - cpu) / calls:.2f} ms of the caller's CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--calls", type=int, default=300)
    options = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        _imports(Path(scratch), options.items, options.events)
        _all_users(Path(scratch))
        _client(Path(scratch), options.calls)


if __name__ == "__main__":
    main()
