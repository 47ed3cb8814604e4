"""What the benchmarks share: the data's place, a clock, and one way of printing a figure."""

import os
import platform
import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

SHARED = Path(__file__).parents[2] / "shared"


def machine() -> str:
    return f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def latencies(work: Callable[[T], object], inputs: Iterable[T]) -> list[float]:
    """Milliseconds for each input."""
    return [1e3 * seconds(lambda given=given: work(given)) for given in inputs]


def summary(milliseconds: list[float]) -> str:
    p99 = statistics.quantiles(milliseconds, n=100)[-1]
    return f"median {statistics.median(milliseconds):.3f} ms, p99 {p99:.3f} ms (n = {len(milliseconds):,})"


def show(name: str, figure: str) -> None:
    print(f"{name:<58} {figure}", flush=True)
