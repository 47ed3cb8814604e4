"""Reads a table of items as a playlist's source, and imports a source's row into the catalogue."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions
from okm.importers.tables import items, table_columns
from okm.knowledge.base import Knowledge
from okm.model import Item
from okm.settings import Settings
from okm.tables import Table

_TIMES = ("available_from", "available_until", "created")


def items_in(knowledge: Knowledge, settings: Settings, path: Path) -> list[Item]:
    """The table's rows, or only their ids if it has no other column."""
    batch = ImportBatch(knowledge, settings, "items", ImportOptions())
    table = table_columns.open_table(batch, path, items.UNDERSTOOD, items.ALIASES, "descriptor")
    ids = table_columns.required_ids(table, "id")

    def cells(column: str) -> list[Any]:
        if column in _TIMES:
            return [time and time.value.isoformat() for time in table.times(column)]
        return table.numbers(column) if column == "min_age" else table.texts(column)

    others = {column: cells(column) for column in table.columns if column != "id"}
    if not others:
        return [*ids]
    return [
        {"id": id, **{column: found[row] for column, found in others.items() if found[row] is not None}}
        for row, id in enumerate(ids)
    ]


def add_to_catalogue(batch: ImportBatch, row: Mapping[str, Any]) -> None:
    """Only the columns that okm knows are taken: a stream's rows may carry anything."""
    known = [*items.UNDERSTOOD, *batch.keys("descriptor")]
    kept = {key: cell for key, cell in row.items() if str(key).strip().lower() in known}
    items.add(batch, Table.from_records("the item", [kept], known=known))
