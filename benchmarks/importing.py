"""What imports cost. The tables are made up.

    python -m benchmarks.importing formats                  reading each format, and the undo records, in CPU time
    python -m benchmarks.importing refusals                 files over the limits
    python -m benchmarks.importing large --events 1000000   100,000 items and that many events; --again repeats them
    python -m benchmarks.importing export --events 200000   a zip of Spotify's extended history, twice

The last three run `okm import` in a process of its own, and give its wall time, CPU time and peak memory.
"""

import argparse
import gzip
import json
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import openpyxl
import polars as pl

import okm
from benchmarks.synthetic import write_tables
from benchmarks.timing import machine, show
from okm.ingest import journal
from okm.rdf.layout import PUBLISHED, SYSTEM
from okm.rdf.terms import ntriples
from okm.tables import read_table, table_limits

ITEMS, USERS, EVENTS = 10_000, 1_000, 100_000
KNOWN = ("user", "item", "time")


def cpu(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def formats(events: Path) -> None:
    frame, book = pl.read_csv(events), openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (frame.columns, *frame.rows()):
        sheet.append(row)
    writers = {"csv": frame.write_csv, "json": frame.write_json, "jsonl": frame.write_ndjson}
    for name, write in {**writers, "parquet": frame.write_parquet, "xlsx": book.save}.items():
        write(path := events.with_name(f"saved.{name}"))
        show(f"reading {EVENTS:,} rows of {name}", f"{cpu(lambda path=path: read_table(path, known=KNOWN)):.2f} s")


def undo_records(items: Path, events: Path) -> None:
    keep, spent = journal.keep, []
    with (
        okm.open(items.with_name("data")) as engine,
        patch.object(journal, "keep", lambda *given: spent.append(cpu(lambda: keep(*given)))),
    ):
        took = cpu(lambda: (engine.import_files("items", items), engine.import_files("events", events)))
        show(f"importing {ITEMS:,} items and {EVENTS:,} events", f"{took:.1f} s")
        show("  of which the undo records", f"{sum(spent):.2f} s ({sum(spent) / took:.1%})")
        reader = engine.workspace.knowledge.reader
        system, published = (len(ntriples(reader.triples(*graphs))) for graphs in ([SYSTEM], PUBLISHED))
        show("  the system graph beside the published, as N-Triples", f"{system / published:.1%}")
        show("undoing the events", f"{cpu(lambda: engine.undo_import(2)):.1f} s")


def run_import(title: str, kind: str, path: Path, *options: str, refused: bool = False) -> None:
    start = time.perf_counter()
    line = [sys.executable, "-m", "okm", "import", kind, str(path), *options, "--data", str(path.with_name("data"))]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        complaint = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if bool(status) != refused or (refused and "more than the limit" not in complaint):
        raise RuntimeError(f"{title}: {complaint or 'it was not refused'}")
    wall, used = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    show(title, f"{wall:.1f} s, {used:.1f} s of CPU, {usage.ru_maxrss / 1024:,.0f} MB")


def refusals(folder: Path) -> None:
    rows, record = table_limits.MAX_ROWS + 100_000, b'{"user": "someone", "item": "something", "time": 1700000000}'
    # Each file is a start, a piece that is repeated, and an end.
    files = {
        "10 GB of gzip": (b"", gzip.compress(b"0" * 10**7), 1_000, b""),
        f"{rows:,} rows of CSV": (b"user,item,time\n", b'someone,"some, thing",1700000000\n', rows, b""),
        "60,000,000 cells of CSV": (b"user,item" + b",c" * 18 + b"\n", b"u,i" + b",x" * 18 + b"\n", 3_000_000, b""),
        f"{rows:,} rows of JSON Lines": (b"", record + b"\n", rows, b""),
        f"{rows:,} rows of a JSON array": (b"[", record + b",", rows, record + b"]"),
    }
    for title, (start, piece, times, end) in files.items():
        with (path := folder / "table").open("wb") as file:
            file.write(start)
            file.writelines(piece for _ in range(times))
            file.write(end)
        run_import(f"refusing {title}", "events", path, refused=True)
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(table_limits.MAX_ARCHIVE_FILES + 1):
            archive.writestr(f"{number}.csv", "")
    run_import("refusing a zip of too many files", "events", path, refused=True)


def large(folder: Path, events: int, *, again: bool) -> None:
    # A child's peak memory counts its parent's at the start, so the tables are written in another process.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        item_table, event_table = pool.apply(write_tables, (folder, 100_000, 20_000, events))
    run_import("importing 100,000 items", "items", item_table)
    run_import(f"importing {events:,} events, with the fit", "events", event_table)
    if again:
        run_import("importing them again", "events", event_table)


def write_spotify_export(path: Path, plays: int) -> None:
    """Ten years of one listener, with a song for every ten plays, in files of Spotify's size."""
    chance, per_file, years = random.Random(1), 16_000, 10 * 365 * 86_400

    def play(number: int) -> dict[str, object]:
        song = int(plays // 10 * chance.random() ** 3)
        names = {"track_name": f"Song {song}", "album_artist_name": f"Artist {song // 15}"}
        names["album_album_name"] = f"Album {song // 5}"
        return {
            "ts": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_450_000_000 + number * years // plays)),
            "ms_played": chance.randrange(260_000),
            **{f"master_metadata_{key}": name for key, name in names.items()},
            "spotify_track_uri": f"spotify:track:{song:022}",
            **{"platform": "android", "conn_country": "DE", "ip_addr": "192.0.2.7"},
            **dict.fromkeys(("reason_start", "reason_end"), "trackdone"),
            **dict.fromkeys(("shuffle", "skipped", "offline", "incognito_mode"), False),
            **dict.fromkeys(("episode_name", "episode_show_name", "spotify_episode_uri", "offline_timestamp")),
            **dict.fromkeys(f"audiobook_{key}" for key in ("title", "uri", "chapter_uri", "chapter_title")),
        }

    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for start in range(0, plays, per_file):
            rows = [play(number) for number in range(start, min(start + per_file, plays))]
            archive.writestr(f"Streaming_History_Audio_{start // per_file}.json", json.dumps(rows, indent=2))


def export(path: Path, plays: int) -> None:
    write_spotify_export(path, plays)
    run_import(f"importing {plays:,} plays, with the fit", "events", path, "--user", "me")
    run_import("importing them again", "events", path, "--user", "me")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["formats", "refusals", "large", "export"], nargs="?", default="formats")
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--again", action="store_true")
    asked = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as name:
        if asked.what == "large":
            large(Path(name), asked.events, again=asked.again)
        elif asked.what == "export":
            export(Path(name, "my_spotify_data.zip"), asked.events)
        elif asked.what == "refusals":
            refusals(Path(name))
        else:
            items, events = write_tables(Path(name), ITEMS, USERS, EVENTS)
            formats(events)
            undo_records(items, events)


if __name__ == "__main__":
    main()
