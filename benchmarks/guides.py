"""Import speed, memory and request times for made-up XMLTV guides of growing length, and for a real one.

python -m benchmarks.guides [DAYS ...]
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import okm
from benchmarks.timing import SHARED, latencies, machine, show, summary

CHANNELS, START = 100, datetime(2027, 1, 4, tzinfo=UTC)
CATEGORIES = ("News", "Drama", "Comedy", "Documentary", "Sport", "Kids", "Reality", "Food", "Crime", "Music")
WORDS = ("the", "a", "of", "and", "in", "story", "night", "city", "family", "secret", "journey", "last", "river")


def write_guide(path: Path, days: int) -> None:
    """Of its programmes 15% are repeats and 20% have no episode number. Each has a description and three credits."""
    draw, episodes = random.Random(7), [0] * 3_000
    with path.open("w", encoding="utf-8") as out:
        out.write("<tv>\n")
        out.writelines(
            f'<channel id="c{n}"><display-name>Channel {n}</display-name></channel>\n' for n in range(CHANNELS)
        )
        for channel in range(CHANNELS):
            start = START
            while start < START + timedelta(days):
                end, series = (
                    start + timedelta(minutes=draw.choice((30, 30, 60, 60, 90))),
                    draw.randrange(len(episodes)),
                )
                episodes[series] += draw.random() > 0.15
                number = f'<episode-num system="xmltv_ns">0.{episodes[series]}.</episode-num>' if series % 5 else ""
                cast = "".join(f"<actor>Actor {(series * 7 + draw.randrange(9)) % 10_000}</actor>" for _ in range(2))
                times = f'start="{start:%Y%m%d%H%M%S} +0000" stop="{end:%Y%m%d%H%M%S} +0000"'
                out.write(
                    f'<programme {times} channel="c{channel}">'
                    f"<title>Series {series}</title><desc>{' '.join(draw.choices(WORDS, k=30))}</desc>"
                    f"<credits><director>Director {series % 1_000}</director>{cast}</credits>"
                    f"<category>{CATEGORIES[series % len(CATEGORIES)]}</category>{number}"
                    f'<rating system="BBFC"><value>{("U", "PG", "12", "15")[series % 4]}</value></rating></programme>\n'
                )
                start = end
        out.write("</tv>\n")


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def import_once(data: str, guide: str) -> None:
    """In a process of its own, so that the peak is this import's."""
    storing = [0.0]

    def progress(doing: str, _: float) -> None:
        if doing == "storing":
            storing[0] = peak_megabytes()

    with okm.open(data) as engine:
        wall, cpu = time.perf_counter(), time.process_time()
        report = engine.import_files("xmltv", guide, progress=progress)
        figures = [report.rows, time.perf_counter() - wall, time.process_time() - cpu, storing[0], peak_megabytes()]
    print(json.dumps(figures))


def measure_import(name: str, data: Path, guide: Path) -> None:
    line = [sys.executable, "-m", "benchmarks.guides", "--once", str(data), str(guide)]
    rows, wall, cpu, storing, peak = json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)
    show(f"{name}, {rows:,} programmes", f"{rows / wall:,.0f} a second ({rows / cpu:,.0f} a CPU second)")
    show("  peak memory", f"{peak:.0f} MB" + (f"; {storing:.0f} MB while reading and storing" if storing else ""))


def measure_requests(data: Path) -> None:
    draw = random.Random(7)
    with okm.open(data) as engine:
        shown = engine.recommend_contents(None, time=START, limit=200).results
        engine.record([{"user": f"u{n % 100}", "item": draw.choice(shown).id, "time": START} for n in range(1_000)])
        engine.learn()
        asks = [(f"u{n % 100}", START + timedelta(hours=24, minutes=7 * n)) for n in range(200)]
        for method in ("blend", "okm"):

            def ask(asked: tuple[str, datetime], method: str = method) -> None:
                assert engine.recommend_contents(asked[0], time=asked[1], method=method).results[9].airing

            ask(asks[-1])
            cpu = time.process_time()
            taken = summary(latencies(ask, asks))
            show(f"  what is on, {method}", f"{taken}; {1e3 * (time.process_time() - cpu) / len(asks):.2f} ms of CPU")


def main(lengths: list[int]) -> None:
    print(machine())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if (real := SHARED / "data/xmltv-guides/fr-kazer.xml").exists():
            measure_import(real.name, folder / "real", real)
        for days in lengths:
            write_guide(folder / "guide.xml", days)
            measure_import(f"{days} days of {CHANNELS} channels", folder / str(days), folder / "guide.xml")
            measure_import("  again", folder / str(days), folder / "guide.xml")
            measure_requests(folder / str(days))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--once"]:
        import_once(*sys.argv[2:])
    else:
        main([int(days) for days in sys.argv[1:]] or [7, 28, 112])
