"""Time and memory on catalogues with text and ten facts an item: python -m benchmarks.described [ITEMS]...

Each request is a different user's first. The part of it that reads facts, words and numbers is also timed alone.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import okm
from benchmarks.synthetic import write_tables
from benchmarks.timing import machine, show, summary
from okm.recommend.blend.content_feature import ContentFeature
from okm.recommend.blend.model_cache import Model

_REQUESTS = 400


def measure(workspace: Path) -> None:
    """In CPU time, so that a busy machine matters less."""
    start = time.process_time()
    with okm.open(workspace) as engine:
        engine.recommend_contents("u1")
        show("  open, and a first answer", f"{time.process_time() - start:.1f} s")

        def requests(first: int) -> list[float]:
            found = []
            for user in range(first, 2 + 4 * _REQUESTS, 4):
                began = time.thread_time()
                engine.recommend_contents(f"u{user}", time="2024-03-10T18:00:00Z")
                found.append(1e3 * (time.thread_time() - began))
            return found

        requests(2)
        show("  a user's first request, with reasons", summary(requests(3)))
        spent: dict[str, list[float]] = defaultdict(list)

        def timed(name: str, work: object) -> object:
            def run(batch: object) -> None:
                began = time.perf_counter()
                work(batch)
                spent[name].append(1e6 * (time.perf_counter() - began))

            return run

        ranker = engine.workspace.knowledge[Model].ranker("contents")
        for feature in ranker.features:
            if isinstance(feature, ContentFeature):
                if feature.propose in ranker._proposers:
                    at = ranker._proposers.index(feature.propose)
                    ranker._proposers[at] = timed(feature.name + " propose", feature.propose)
                feature.fill = timed(feature.name + " score", feature.fill)
        requests(4)
        # A feature is not asked for candidates once its quota is full.
        medians = {name: statistics.median(times + [0] * (_REQUESTS - len(times))) for name, times in spent.items()}
        parts = ", ".join(f"{name} {median:.0f}" for name, median in medians.items())
        show("  of which the content features", f"{sum(medians.values()):.0f} µs ({parts})")
        show("  peak memory", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024:,} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000], metavar="ITEMS")
    parser.add_argument("--workspace", type=Path, help="measure this one, whose users are u1, u2, ...")
    options = parser.parse_args()
    if options.workspace:
        return measure(options.workspace)
    print(machine())
    for size in options.sizes:
        with tempfile.TemporaryDirectory(prefix="okm-described-") as name:
            folder = Path(name)
            tables = write_tables(folder, size, max(size // 5, 2_000), 10 * size, described=True)
            with okm.open(folder / "data") as engine:
                for kind, table in zip(("items", "events"), tables, strict=True):
                    engine.import_files(kind, table)
            print(f"{size:,} items", flush=True)
            subprocess.run([sys.executable, "-m", "benchmarks.described", "--workspace", folder / "data"], check=True)
    return None


if __name__ == "__main__":
    main()
