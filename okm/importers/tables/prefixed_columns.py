"""Columns such as item.artist and user.gender, which describe a row's item or user, and not the event."""

from collections.abc import Sequence

from okm.errors import InputError
from okm.importers.import_batch import ImportBatch
from okm.importers.tables import items, table_columns, users
from okm.tables import Table
from okm.tables.column_names import column_name
from okm.tables.table import DROPPED

_OWNERS = {"item": (items, "descriptor"), "user": (users, "profile")}
_MANY_VALUED = ("activity", "group", "knows")


def take(batch: ImportBatch, table: Table, owner: str, ids: Sequence[str | None]) -> Table:
    """Describe each row's item or user, and give the table without those columns. An empty cell removes nothing."""
    importer, family = _OWNERS[owner]
    known = frozenset([*importer.UNDERSTOOD, *importer.ALIASES, *batch.keys(family)])
    prefixed = [column for column in table.columns if column.startswith(owner + ".")]
    for column in prefixed:
        name = column_name(column.removeprefix(owner + "."), known)
        name = importer.ALIASES.get(name, name)
        header, cells = table.headers[column], table.cells(column)
        alone = table.renamed(dict.fromkeys(table.columns, DROPPED)).with_column(name, header, cells)
        if name in ("id", "service"):
            remedy = f"--map '{header}={owner if name == 'id' else name}', or drop it with --map '{header}=-'"
            raise InputError(f"{table.name}: {header!r} cannot describe the {owner}; name it with {remedy}")
        known_cells = alone.joined(name) if name == "title" else alone.texts(name)
        last_rows = {(id, cells[row]): row for row, id in enumerate(ids) if id and known_cells[row]}
        rows = sorted(last_rows.values())
        if name in importer.UNDERSTOOD and name not in _MANY_VALUED:
            rows = sorted({ids[row]: row for row in rows}.values())
            if len(rows) < len(last_rows):
                table.note(f"{table.name}: rows disagree on the {name} of one {owner}, and the last one holds")
        importer.describe(batch, alone.only(rows), [batch.individual(owner, ids[row] or "") for row in rows])
        batch.report.roles[header] = f"the {owner}'s {name}"
    return table.renamed(dict.fromkeys(prefixed, DROPPED))


def take_users(batch: ImportBatch, table: Table, default: str | None) -> Table:
    return take(batch, table, "user", table_columns.optional_ids(table, "user", default))


def take_items(batch: ImportBatch, table: Table, prefix: str) -> Table:
    return take(batch, table, "item", [id and prefix + id for id in table_columns.optional_ids(table, "item")])
