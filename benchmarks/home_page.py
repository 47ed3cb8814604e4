"""A home page of six rows against one request, each for a user who has just had an event.

python -m benchmarks.home_page [--items 10000] [--events 100000]
"""

import argparse
import statistics
import tempfile
from collections import Counter
from pathlib import Path

import polars as pl

import okm
from benchmarks.synthetic import write_tables
from benchmarks.timing import machine, seconds, show, summary
from okm.engine import Engine

_EPISODES, _SERIES = 10, 50


def _fill(engine: Engine, folder: Path, items: int, events: int) -> None:
    """The made-up tables with lengths, and some series."""
    catalogue, history = write_tables(folder, items, events // 50, events)
    pl.read_csv(catalogue).with_columns(duration_seconds=5_400).write_csv(catalogue)
    episodes = [
        {"id": f"s{series}e{number}", "service": "Service 0", "series": f"Show {series}", "episode": number}
        for series in range(_SERIES)
        for number in range(1, _EPISODES + 1)
    ]
    engine.import_files("items", catalogue)
    engine.put("items", episodes)
    engine.import_files("events", history)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--users", type=int, default=200, help="how many are asked for")
    parser.add_argument("--data", type=Path, help="keep the workspace here, and use it again")
    options = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as scratch, okm.open(options.data or Path(scratch) / "data") as engine:
        if not engine.item("i0"):
            _fill(engine, Path(scratch), options.items, options.events)
        users = [f"u{number}" for number in range(1, options.users + 1)]
        now = "2024-03-09T20:00"
        for at, user in enumerate(users):
            started = [{"item": f"s{(at + step) % _SERIES}e1"} for step in range(3)]
            paused = [{"item": f"i{options.items - 1 - at - step}", "played_seconds": 1_800} for step in range(2)]
            engine.record([{"user": user, "time": "2024-03-08T20:00", **event} for event in started + paused])
        engine.warm_up()
        engine.home(users[0], time=now)
        calls = {"one request": engine.recommend_contents, "a home page": engine.home}
        times: dict[str, list[float]] = {name: [] for name in calls}
        for at, user in enumerate(users):
            for step, (name, call) in enumerate(calls.items()):
                engine.feedback(user, item=f"i{2 * at + step}", time=f"2024-03-09T19:0{step}")
                times[name].append(1e3 * seconds(lambda call=call, user=user: call(user, time=now)))
        pages = [engine.home(user, time=now).rows for user in users]
    for name, found in times.items():
        show(name, summary(found))
    request, page = map(statistics.median, times.values())
    show("a home page, in requests", f"{page / request:.2f}")
    show("pages by their number of rows", str(dict(Counter(map(len, pages)))))
    show("results on a page", f"{statistics.mean(sum(len(row.results) for row in rows) for rows in pages):.0f}")


if __name__ == "__main__":
    main()
