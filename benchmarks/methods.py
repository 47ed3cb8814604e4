"""How long each of the papers' methods takes to answer over 100,000 made-up items.

python -m benchmarks.methods [FOLDER]     # with a folder, the workspace is kept there for the next run
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import okm
from benchmarks.synthetic import write_tables
from benchmarks.timing import latencies, machine, seconds, show, summary
from okm.engine import Engine

ITEMS, USERS, EVENTS = 100_000, 2_000, 100_000
METHODS = ("okm", "comer", "mmedia2u", "concept-map")
REQUESTS, HEAVIEST = 200, 50


def measure(engine: Engine, method: str) -> None:
    """No user asks twice, so each request pays for learning from its user's history."""
    random = np.random.default_rng(1)
    others = random.permutation(np.arange(HEAVIEST, USERS)).tolist()

    def ask(user: int, step: str = "contents") -> None:
        context = {
            "place": str(random.choice(["home", "work", "train", "gym"])),
            "activity": str(random.choice(["resting", "walking", "hiking"])),
            "latitude": round(48 + random.normal(0, 0.5), 4),
            "longitude": round(11 + random.normal(0, 0.5), 4),
        }
        when = f"2024-03-{random.integers(1, 29):02}T{random.integers(24):02}:00Z"
        answer = getattr(engine, f"recommend_{step}")(f"u{user}", method=method, time=when, context=context)
        assert len(answer.results) == 10

    show(f"{method}: first answer after opening", f"{seconds(lambda: ask(others.pop())):.2f} s")
    for name, step, users in (
        ("contents", "contents", others[:REQUESTS]),
        (f"contents, the {HEAVIEST} longest histories", "contents", range(HEAVIEST)),
        ("services", "services", others[REQUESTS : 2 * REQUESTS]),
    ):
        processor: list[float] = []

        def timed(user: int, step: str = step, processor: list[float] = processor) -> None:
            start = time.thread_time()
            ask(user, step)
            processor.append(1e3 * (time.thread_time() - start))

        clock = summary(latencies(timed, users))
        show(f"{method}: {name}", f"{clock}; median CPU {statistics.median(processor):.1f} ms")


def main(folder: Path) -> None:
    show("machine", machine())
    if not (folder / "store").is_dir():
        with tempfile.TemporaryDirectory() as tables, okm.open(folder) as engine:
            items, events = write_tables(Path(tables), ITEMS, USERS, EVENTS)
            engine.import_files("items", items)
            engine.import_files("events", events)
    show("workspace", f"{ITEMS:,} items, {USERS:,} users, {EVENTS:,} events")
    for method in METHODS:
        with okm.open(folder) as engine:
            measure(engine, method)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
