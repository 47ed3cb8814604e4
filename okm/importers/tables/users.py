"""The users table: one profile a row."""

from collections.abc import Sequence
from pathlib import Path

from okm.importers import Importer, similar_names
from okm.importers.batch import Batch
from okm.importers.tables import table_columns
from okm.importers.tables.column_mapping import USER_ALIASES
from okm.knowledge.people import People
from okm.rdf.columnar import Column
from okm.rdf.layout import PERSONAL_STATED
from okm.rdf.vocabulary import OKM
from okm.tables import SUFFIXES, Table

UNDERSTOOD = ("id", "name", "birth_year", "timezone", "group", "knows")
ALIASES = {
    **dict.fromkeys(("user", *USER_ALIASES), "id"),
    **{"year_of_birth": "birth_year", "tz": "timezone", "groups": "group"},
}


def read(batch: Batch, path: Path) -> None:
    table = table_columns.open_table(batch, path, UNDERSTOOD, ALIASES, "profile")
    if "timezone" in table.columns and batch.knowledge.head.last_ordinal:
        _note_late_zones(batch, table)
    add(batch, table)


def _note_late_zones(batch: Batch, table: Table) -> None:
    """An event keeps no trace of whether its offset was its own, so its hour cannot be put right."""
    people, usual = batch.knowledge[People].by_id, batch.workspace_zone.key
    given = zip(table_columns.required_ids(table, "id"), table.texts("timezone"), strict=True)
    if count := sum(id in people and not people[id].zone and zone not in (None, usual) for id, zone in given):
        table.note(
            f"{table.name}: known users who get their first time zone: {count:,}. Their stored events with Z or epoch "
            f"times keep the hours of {usual}; to correct those, undo the events' import and repeat it"
        )


def add(batch: Batch, table: Table) -> None:
    describe(batch, table, [batch.individual("user", id) for id in table_columns.required_ids(table, "id")])


def describe(batch: Batch, table: Table, iris: Sequence[str]) -> None:
    def named(column: str, kind: str) -> Column:
        return [tuple(batch.individual(kind, id) for id in cell) for cell in table.lists(column, ids=True)]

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
    replaced = frozenset(cells)
    for row, iri in enumerate(iris):
        facts = {property: column[row] for property, column in cells.items()}
        batch.describe(iri, PERSONAL_STATED, facts, table.place, row, replaced)


IMPORTER = Importer(read, SUFFIXES, similar_names.note)
