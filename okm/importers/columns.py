"""What the table importers share: opening a table, and reading its columns as RDF terms."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from okm.errors import InputError, nearest
from okm.importers.batch import Batch
from okm.knowledge.context import Fact, Moment, column_values, moment_of, number_literal
from okm.tables import Table, read_table
from okm.terms import Literal, Term

Column = list[tuple[Term, ...]]

# Other usual names of a column. One counts only where the table lacks the column itself.
USER_ALIASES = {"user_id": "user"}
ITEM_ALIASES = {"item_id": "item", "movie_id": "item"}

SUFFIXES = (".csv", ".tsv")
MAX_COLUMNS = 500
MAX_ID_CHARACTERS = 2_000


def open_table(batch: Batch, path: Path, understood: Collection[str], aliases: Mapping[str, str], family: str) -> Table:
    """`family` is that of the fields which its other columns are."""
    options = batch.options
    batch.advance(f"reading {path.name}", 0.02)
    known = {*understood, *aliases, *batch.keys(family), *(name.strip().lower() for name in options.map)}
    table = read_table(path, known=known, missing=options.missing, day_first=options.day_first)
    table = table.renamed(options.map)
    for theirs, ours in aliases.items():
        if theirs in table.columns and ours not in table.columns:
            table = table.renamed({theirs: ours})
    if len(table.columns) > MAX_COLUMNS:
        raise InputError(f"{table.name}: it has {len(table.columns):,} columns, and the limit is {MAX_COLUMNS}")
    report = batch.report
    report.rows += len(table)
    report.roles.update({table.headers[column]: column for column in table.columns if column in understood})
    report.notes += table.notes
    batch.advance(f"reading {path.name}", 0.08)
    return table


def require(table: Table, *columns: str) -> None:
    """At least one of the columns must be there."""
    if not any(column in table.columns for column in columns):
        found = ", ".join(map(repr, table.headers.values()))
        raise InputError(
            f"{table.name}: it needs a column named {' or '.join(map(repr, columns))}, and has {found}; "
            f"rename one with --map 'THEIRS={columns[0]}'"
        )


def optional_ids(table: Table, column: str, default: str | None = None) -> list[str | None]:
    ids = table.ids(column)
    for id in set(ids):
        if id and len(id) > MAX_ID_CHARACTERS:
            raise table.refuse(ids.index(id), f"{column} is longer than {MAX_ID_CHARACTERS:,} characters")
    return [id or default for id in ids] if default else ids


def required_ids(table: Table, column: str, default: str | None = None) -> list[str]:
    if default is None:
        require(table, column)
    ids = optional_ids(table, column, default)
    if None in ids:
        raise table.refuse(ids.index(None), f"{table.headers[column]} is empty; every row needs one")
    return [id for id in ids if id is not None]


def texts(cells: Sequence[str | None]) -> Column:
    return [() if cell is None else (Literal(cell),) for cell in cells]


def numerals(table: Table, column: str, *, whole: bool = False) -> Column:
    cells = table.numbers(column)
    terms: dict[float | None, tuple[Term, ...]] = {None: ()}
    for cell in dict.fromkeys(cells):
        try:
            terms[cell] = () if cell is None else (number_literal(cell, whole=whole),)
        except InputError as error:
            raise table.refuse(cells.index(cell), f"{table.headers[column]} {error}") from None
    return [terms[cell] for cell in cells]


def moments(batch: Batch, table: Table, column: str) -> list[Moment | None]:
    written = table.times(column)
    note_zone(batch, any(time and getattr(time.value, "tzinfo", None) is None for time in written))
    return [time and moment_of(time, batch.source_zone, batch.workspace_zone) for time in written]


def note_zone(batch: Batch, used: bool) -> None:
    if used:
        remedy = "" if batch.options.timezone else "; name another with --timezone"
        batch.report.note(f"times that carry no zone were read as {batch.source_zone.key}{remedy}")


def field_columns(
    batch: Batch, table: Table, columns: Sequence[str], family: str, role: str, *, sets: bool = False
) -> dict[str, Column]:
    """The values of columns that are fields, by each one's property. A field is declared when first seen."""
    found = {}
    for column in columns:
        batch.report.roles[table.headers[column]] = role
        if batch.find_field(family, column) or any(table.lists(column)):
            field = batch.field(family, column, table.headers[column])
            found[field.property] = column_values(table, column, field, batch.values, batch.value, sets=sets)
    return found


def row_facts(columns: Mapping[str, Column], row: int) -> list[Fact]:
    return [(property, value) for property, cells in columns.items() for value in cells[row]]


def others(table: Table, understood: Collection[str]) -> list[str]:
    return [column for column in table.columns if column not in understood]


def one_of(table: Table, column: str, row: int, text: str, known: Collection[str]) -> InputError:
    return table.refuse(row, f"{table.headers.get(column, column)} {text!r} is unknown; {nearest(text, known)}")
