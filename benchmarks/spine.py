"""Import, request and feedback times on real check-ins and on a large made-up catalogue.

python -m benchmarks.spine [places] [large]
"""

import csv
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import okm
from benchmarks.synthetic import write_tables
from benchmarks.timing import SHARED, latencies, machine, seconds, show, summary


def command(folder: Path, *arguments: object) -> float:
    line = [sys.executable, "-m", "okm", "--data", str(folder), *map(str, arguments)]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True))


def measure(name: str, folder: Path, items: Path, events: Path, requests: list[dict[str, str]]) -> None:
    data = folder / "data"
    times = [command(data, "import", kind, path) for kind, path in (("items", items), ("events", events))]
    show(f"{name}: import, two commands", f"{sum(times):.1f} s ({times[0]:.1f} + {times[1]:.1f})")
    user = requests[0]["user"]
    show(
        f"{name}: okm recommend, whole process",
        f"{min(command(data, 'recommend', '--user', user) for _ in range(3)):.2f} s",
    )
    with okm.open(data) as engine:
        for method in ("okm", "blend"):
            for step in (engine.recommend_services, engine.recommend_contents):

                def ask(row: dict[str, str], step=step, method=method) -> okm.Answer:
                    context = {key: value for key, value in row.items() if key not in ("user", "time")}
                    return step(row["user"], time=row["time"], context=context, method=method)

                for label in ("first pass", "warm"):
                    show(f"{name}: {method}, {step.__name__}, {label}", summary(latencies(ask, requests)))
        chosen = [(row["user"], engine.recommend_contents(row["user"]).results[0].id) for row in requests[:100]]

        def feedback(event: tuple[str, str]) -> None:
            engine.feedback(event[0], item=event[1])
            engine.recommend_contents(event[0])

        show(f"{name}: an event on disk, and the next answer", summary(latencies(feedback, chosen)))


def places(folder: Path) -> None:
    split = SHARED / "bench/places"
    with (split / "requests.csv").open(newline="") as file:
        measure("places", folder, split / "items.csv", split / "events.csv", list(csv.DictReader(file)))


def large(folder: Path) -> None:
    chance = random.Random(1)
    requests = [
        {"user": f"u{chance.randrange(4000)}", "time": f"2024-03-11T{chance.randrange(24):02}:00Z", "place": "home"}
        for _ in range(2000)
    ]
    measure("100,000 items", folder, *write_tables(folder, items=100_000, users=4_000, events=200_000), requests)


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        show("okm demo", f"{command(Path(scratch), 'demo'):.1f} s")
    for section in sys.argv[1:] or ["places", "large"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"places": places, "large": large}[section](Path(scratch))
