"""What an import costs by format, what its undo record adds, and how quickly a file past the limits is refused.

The tables are made up. Times are of the CPU, in one process.
"""

import gzip
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import openpyxl
import polars as pl

import okm
from benchmarks.synthetic import write_tables
from benchmarks.timing import machine, show
from okm.errors import InputError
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


def refusals(folder: Path) -> None:
    def refuse(path: Path) -> None:
        try:
            read_table(path, known=KNOWN)
        except InputError:
            return
        raise AssertionError(f"{path.name} was read")

    (folder / "bomb.gz").write_bytes(gzip.compress(b"0" * 10**7) * 1_000)
    (folder / "long.csv").write_text("user,item\n" + "someone,something\n" * (2 * table_limits.MAX_ROWS))
    show("refusing 10 GB of gzip", f"{cpu(lambda: refuse(folder / 'bomb.gz')):.2f} s")
    show(f"refusing {2 * table_limits.MAX_ROWS:,} rows", f"{cpu(lambda: refuse(folder / 'long.csv')):.2f} s")


def main() -> None:
    print(machine())
    with tempfile.TemporaryDirectory() as name:
        items, events = write_tables(Path(name), ITEMS, USERS, EVENTS)
        formats(events)
        undo_records(items, events)
        refusals(Path(name))


if __name__ == "__main__":
    main()
