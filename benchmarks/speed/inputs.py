"""The data that speed is measured on, and a workspace of each."""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from benchmarks.synthetic import write_tables
from benchmarks.timing import SHARED

# Items, users and events.
MADE_UP = {
    "tenth": (10_000, 2_000, 100_000),
    "large": (100_000, 20_000, 1_000_000),
    "million": (1_000_000, 20_000, 1_000_000),
    "described-tenth": (10_000, 2_000, 100_000),
    "described": (100_000, 20_000, 1_000_000),
}
NAMES = ("places", *MADE_UP)


class Run(NamedTuple):
    seconds: float
    megabytes: float


def command(*arguments: object) -> Run:
    """okm in a process of its own."""
    start = time.perf_counter()
    line = [sys.executable, "-m", "okm", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        complaint = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"okm {' '.join(line[3:])}: {complaint}")
    return Run(time.perf_counter() - start, usage.ru_maxrss / 1024)


@dataclass
class Input:
    name: str
    folder: Path

    @cached_property
    def tables(self) -> tuple[Path, Path]:
        """Items and events."""
        source = self.folder if self.name in MADE_UP else SHARED / "bench" / self.name
        if not (source / "events.csv").exists():
            write_tables(source, *MADE_UP[self.name], described=self.name.startswith("described"))
        return source / "items.csv", source / "events.csv"

    @cached_property
    def events(self) -> pl.DataFrame:
        return pl.read_csv(self.tables[1], infer_schema=False)

    @cached_property
    def items(self) -> pl.DataFrame:
        return pl.read_csv(self.tables[0], infer_schema=False)

    @cached_property
    def busiest(self) -> str:
        return self.events["user"].mode().min()

    @property
    def workspace(self) -> Path:
        """Measure a copy of it, since some measurements write."""
        assert self.imports
        return self.folder / "imported"

    @cached_property
    def imports(self) -> list[Run]:
        """Of the items, the events and the first answer. A kept folder remembers them."""
        noted, data = self.folder / "imports.json", self.folder / "imported"
        if not noted.exists():
            steps = [("import", kind, path) for kind, path in zip(("items", "events"), self.tables, strict=True)]
            steps.append(("recommend", "--user", self.busiest))
            noted.write_text(json.dumps([command("--data", data, *step) for step in steps]))
        return [Run(*run) for run in json.loads(noted.read_text())]

    def users(self, count: int) -> list[str]:
        """Drawn evenly, and the busiest."""
        everyone = sorted(set(self.events["user"].unique()) - {self.busiest})
        return [self.busiest, *random.Random(0).sample(everyone, min(count - 1, len(everyone)))]

    def situations(self, seed: int) -> Iterator[dict[str, Any]]:
        """A time in the week after the last event, the context of any event, and a bandwidth of its own."""
        draw, last = random.Random(seed), self.events["time"].max()
        end = datetime.fromtimestamp(int(last), UTC) if last.isdecimal() else datetime.fromisoformat(last)
        contexts = self.events.drop("user", "item", "time")
        while True:
            moment = end + timedelta(minutes=draw.randrange(7 * 24 * 60))
            context = contexts.row(draw.randrange(len(contexts)), named=True)
            yield {
                "time": moment.isoformat(),
                "context": context | {"bandwidth_kbps": round(10 ** draw.uniform(2, 5), 1)},
            }
