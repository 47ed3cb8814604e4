"""Turns the events that a caller gives as Python values, or as JSON, into an events table."""

from collections.abc import Mapping, Sequence
from typing import Any

from okm.importers.import_batch import ImportBatch
from okm.importers.tables import identifiers, table_columns
from okm.importers.tables.events import ALIASES, UNDERSTOOD, in_seconds, length_in_seconds
from okm.importers.tables.record_keys import UsualKeys
from okm.tables import Table

_USUAL_KEYS = UsualKeys({**ALIASES, "played_ms": "played_ms"})


def table_of(batch: ImportBatch, name: str, records: Sequence[Mapping[str, object]]) -> Table:
    """Events that a caller gives as Python values."""
    known = [*UNDERSTOOD, *batch.keys("context")]
    table = Table.from_records(name, [*map(flat_event, records)], known=known)
    if new := [column for column in table.columns if column not in known or column == "played_ms"]:
        table = _with_usual_keys(table, new, known)
    else:
        table = table.respelled("played_seconds", length_in_seconds)
    return identifiers.dropped(batch, table_columns.reported(batch, table), UNDERSTOOD)


def flat_event(event: Any) -> Any:
    """Turn an event's `context` object into columns, unless one of its keys clashes with a column."""
    context = event.get("context") if isinstance(event, dict) else None
    if not isinstance(context, dict) or context.keys() & {*event, *UNDERSTOOD}:
        return event
    return {key: value for key, value in event.items() if key != "context"} | context


def _with_usual_keys(table: Table, new: list[str], known: list[str]) -> Table:
    """Read the keys that the workspace does not know as a file's columns are read."""
    renames = _USUAL_KEYS.renames(table, known)
    for column in new:
        if column.startswith("context.") and (key := column.removeprefix("context.")) and key not in UNDERSTOOD:
            renames[column] = key
    return in_seconds(table.renamed(renames) if renames else table)
