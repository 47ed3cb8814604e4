"""The users table: one profile a row."""

from pathlib import Path

from okm.importers import Importer, columns
from okm.importers.batch import Batch
from okm.importers.columns import Column
from okm.layout import PERSONAL_STATED
from okm.tables import Table
from okm.vocabulary import OKM

UNDERSTOOD = ("id", "name", "birth_year", "timezone", "group", "knows")
_ALIASES = {"user": "id", "user_id": "id"}


def read(batch: Batch, path: Path) -> None:
    add(batch, columns.open_table(batch, path, UNDERSTOOD, _ALIASES, "profile"))


def add(batch: Batch, table: Table) -> None:
    ids = columns.required_ids(table, "id")

    def named(column: str, kind: str) -> Column:
        return [tuple(batch.individual(kind, id) for id in cell) for cell in table.lists(column)]

    own = {
        "name": (OKM.name, columns.texts(table.texts("name"))),
        "birth_year": (OKM.birthYear, columns.numerals(table, "birth_year", whole=True)),
        "timezone": (OKM.timezone, columns.texts(table.texts("timezone"))),
        "group": (OKM.memberOf, named("group", "group")),
        "knows": (OKM.knows, named("knows", "user")),
    }
    cells = dict(found for column, found in own.items() if column in table.columns)
    cells |= columns.field_columns(batch, table, columns.others(table, UNDERSTOOD), "profile", "profile attribute")
    replaced = frozenset(cells)
    for row, id in enumerate(ids):
        facts = {property: column[row] for property, column in cells.items()}
        batch.describe(batch.individual("user", id), PERSONAL_STATED, facts, table.place, row, replaced)


IMPORTER = Importer(read, columns.SUFFIXES)
