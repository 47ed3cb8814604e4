"""The users table: one profile a row."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

from okm.errors import InputError
from okm.importers import Importer, similar_names
from okm.importers.import_batch import ImportBatch
from okm.importers.tables import table_columns
from okm.importers.tables.column_mapping import USER_ALIASES
from okm.rdf.columnar import PropertyColumn
from okm.rdf.layout import PERSONAL_STATED
from okm.rdf.vocabulary import OKM
from okm.settings import zone_named
from okm.tables import SUFFIXES, Table

UNDERSTOOD = ("id", "name", "birth_year", "timezone", "group", "knows")
ALIASES = {
    **dict.fromkeys(("user", *USER_ALIASES), "id"),
    **{"year_of_birth": "birth_year", "tz": "timezone", "groups": "group"},
}


def read(batch: ImportBatch, path: Path) -> None:
    add(batch, table_columns.open_table(batch, path, UNDERSTOOD, ALIASES, "profile"))


def add(batch: ImportBatch, table: Table) -> None:
    describe(batch, table, [batch.individual("user", id) for id in table_columns.required_ids(table, "id")])


def describe(batch: ImportBatch, table: Table, iris: Sequence[str]) -> None:
    def named(column: str, kind: str) -> PropertyColumn:
        return [tuple(batch.individual(kind, id) for id in cell) for cell in table.lists(column, ids=True)]

    this_year = date.today().year
    for row, year in enumerate(table.numbers("birth_year")):
        if year is not None and year > this_year:
            raise table.refuse(
                row, f"{table.headers['birth_year']} {year:g} is in the future; give {this_year} or earlier"
            )
    own = {
        "name": (OKM.name, table_columns.texts(table.texts("name"))),
        "birth_year": (OKM.birthYear, table_columns.numerals(table, "birth_year", whole=True)),
        "timezone": (OKM.timezone, table_columns.texts(table.texts("timezone"))),
        "group": (OKM.memberOf, named("group", "group")),
        "knows": (OKM.knows, named("knows", "user")),
    }
    cells = dict(found for column, found in own.items() if column in table.columns)
    cells |= table_columns.field_columns(
        batch, table, table_columns.others(table, UNDERSTOOD), "profile", "profile attribute"
    )
    batch.describe_rows(iris, PERSONAL_STATED, cells, table.place)
    for iri, zone in zip(iris, table.texts("timezone"), strict=True):
        if zone:
            # Validation refuses an unknown zone, and names its row.
            with suppress(InputError):
                batch.new_zones[iri] = zone_named(zone)


IMPORTER = Importer(read, SUFFIXES, similar_names.note, recursive=True)
