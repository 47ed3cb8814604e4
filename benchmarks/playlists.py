"""The mixing filter's rate, and what each list option costs, on 100,000 made-up items. It reports CPU time."""

import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import polars as pl

import okm
from benchmarks.synthetic import write_tables
from benchmarks.timing import machine, show, summary
from okm.engine import Engine
from okm.model import Item, Options

ITEMS, USERS, EVENTS, REQUESTS = 100_000, 2_000, 50_000, 100

OPTIONS: dict[str, Options] = {
    "no option": {},
    "method lyrictime": {"method": "lyrictime"},
    "only": {"only": {"genre": "genre 7"}},
    "similar_to": {"similar_to": ["i5"]},
    "recent": {"recent": ["i5", "i9"]},
    "with, one other user": {"with_": ["u1"]},
    "mix": {"mix": "genre"},
    "explore 0.2": {"explore": 0.2},
}


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def filter_rate(engine: Engine, source: Iterable[Item]) -> str:
    """From opening the playlist to its last result, with the policies and the reasons."""
    results: list[okm.Result] = []
    taken = cpu_seconds(lambda: results.extend(engine.playlist("u0", rate=0.05).filter(source)))
    return f"{ITEMS / taken:,.0f} items a second ({len(results):,} delivered)"


def request_times(engine: Engine, options: Options) -> str:
    def milliseconds(user: int) -> float:
        return 1e3 * cpu_seconds(lambda: engine.recommend_contents(f"u{user}", **options))

    milliseconds(0)
    return summary([milliseconds(user) for user in range(2, 2 + REQUESTS)])


def main() -> None:
    show("machine", machine())
    with tempfile.TemporaryDirectory() as folder, okm.open(None) as engine:
        items, events = write_tables(Path(folder), ITEMS, USERS, EVENTS)
        table = pl.read_csv(items).select("id", "service", "genre", "actor")
        table.write_csv(items)
        engine.import_files("items", items)
        engine.import_files("events", events)
        engine.playlist("u0").take(1)
        show("filter, ids of the catalogue", filter_rate(engine, table["id"].to_list()))
        show("filter, rows that it lacks", filter_rate(engine, table.with_columns(id="new " + pl.col("id")).to_dicts()))
        for name, options in OPTIONS.items():
            show(f"10 contents of all, {name}", request_times(engine, options))


if __name__ == "__main__":
    main()
