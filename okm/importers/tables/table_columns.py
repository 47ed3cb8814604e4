"""What the table importers share: opening a table, and reading its columns as RDF terms."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from okm.errors import InputError, nearest
from okm.importers import similar_names
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions
from okm.importers.tables.column_mapping import mapped_table, named_in
from okm.knowledge.context_facts import Moment, column_values, moment_of, number_literal
from okm.rdf.columnar import PropertyColumn
from okm.rdf.terms import Fact, Literal, Term
from okm.tables import Table
from okm.tables.cells import Wanted, shown
from okm.tables.column_names import column_name
from okm.tables.file_trees import TableFile, file_on_disk
from okm.tables.files import read_grid
from okm.tables.table_limits import MAX_CONTEXT_VALUES, MAX_ID_CHARACTERS
from okm.times import WrittenTime

IN_MILLISECONDS = ("played_ms", "ms_played", "milliseconds_played", "played_milliseconds")
_OTHER_REMEDIES = {
    "user": ["give --user ID if the rows are all one user's"],
    "item": ["make one with --set 'item={A} - {B}'", "find the items with --match title"],
    "id": ["make one with --set 'id={A} - {B}'"],
}


def open_table(
    batch: ImportBatch, path: Path | TableFile, understood: Collection[str], aliases: Mapping[str, str], family: str
) -> Table:
    """Read a file and map its columns. Those that are not `understood` are fields of the `family`, such as context."""
    options, report, events = batch.options, batch.report, "action" in understood
    if options.match and not events:
        raise InputError(f"--match is for events; leave it out for {report.kind}")
    batch.advance(f"reading {path.name}", 0.02)
    known = frozenset([*understood, *aliases, *batch.keys(family), *(["title"] if options.match else [])])
    known |= {column_name(name, known) for name in named_in(options)}
    file = file_on_disk(path) if isinstance(path, Path) else path
    name, grid = read_grid(file.name, file.content(), Wanted(known, options.sheet, options.columns, report.kind))
    source = Table(
        name, grid, known=known, missing=options.missing, day_first=options.day_first, separator=options.separator
    )
    table = mapped(reported(batch, source), options, understood, aliases)
    report.rows += len(table)
    for header in source.headers.values():
        made = (column for column, said in table.headers.items() if f"{{{header}}}".lower() in said.lower())
        report.roles[header] = next((f"goes into {column}" for column in made), "dropped")
    report.roles.update({table.headers[column]: column for column in table.columns if column in understood})
    batch.advance(f"reading {path.name}", 0.08)
    return table


def mapped(table: Table, options: ImportOptions, understood: Collection[str], aliases: Mapping[str, str]) -> Table:
    # To rename msPlayed does not make seconds of it.
    known = frozenset(["played_seconds", *IN_MILLISECONDS])
    in_ms = [name for name in options.map if column_name(name, known) in IN_MILLISECONDS]
    if wrong := [name for name in in_ms if column_name(options.map[name], known) == "played_seconds"]:
        options = replace(options, map={**options.map, **dict.fromkeys(wrong, "played_ms")})
    return mapped_table(table, options, understood, aliases, events="action" in understood)


def reported(batch: ImportBatch, table: Table) -> Table:
    """Send the table's notes to the report, including those that are added later."""
    batch.report.notes += table.notes
    table.notes = batch.report.notes
    return table


def store_part(batch: ImportBatch, table: Table, rows_read: int) -> None:
    """Store what has been read so far, if the import can be stored in parts."""
    if batch.part_writer:
        batch.advance(f"storing {table.name}", 0.1 + 0.5 * rows_read / len(table))
        # Only a file's report may name users, since rows may come with a user's own token.
        similar_names.note(batch, users=bool(batch.report.files))
        batch.store_part()


def require(table: Table, *columns: str) -> None:
    """At least one of the columns must be there."""
    if not any(column in table.columns for column in columns):
        found = ", ".join(map(repr, table.headers.values())) or "none"
        remedies = [f"rename one with --map 'THEIRS={columns[0]}'", *_OTHER_REMEDIES.get(columns[0], ())]
        if any(header.replace(".", "").isdecimal() for header in table.headers.values()):
            remedies.append("if the file has no header, name its columns with --columns")
        needs = f"it needs a column named {' or '.join(map(repr, columns))}"
        advice = f"; {', or '.join(remedies)}" if table.from_file else ""
        raise InputError(f"{table.name}: {needs}, and has {found}{advice}")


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


def texts(cells: Sequence[str | None]) -> PropertyColumn:
    return [() if cell is None else (Literal(cell),) for cell in cells]


def numerals(table: Table, column: str, *, whole: bool = False) -> PropertyColumn:
    cells = table.numbers(column)
    terms: dict[float | None, tuple[Term, ...]] = {None: ()}
    for cell in dict.fromkeys(cells):
        try:
            terms[cell] = () if cell is None else (number_literal(cell, whole=whole),)
        except InputError as error:
            raise table.refuse(cells.index(cell), f"{table.headers[column]} {error}") from None
    return [terms[cell] for cell in cells]


def times(table: Table, column: str) -> list[WrittenTime | None]:
    try:
        return table.times(column)
    except InputError as error:
        texts = list(filter(None, dict.fromkeys(table.texts(column))))
        if not all(re.fullmatch(r"\D*|\d{1,4}", text) for text in texts):
            raise
        header = table.headers[column]
        other = "year" if all(len(text) == 4 and text.isdecimal() for text in texts) else f"{column}_kind"
        raise table.refuse(
            table.texts(column).index(texts[0]),
            f"{header} {shown(texts[0])} is not a date or time, nor is any other cell of its column; "
            f"give the column another name with --map '{header}={other}', or drop it with --map '{header}=-'",
        ) from error


def moments(batch: ImportBatch, table: Table, column: str) -> list[Moment | None]:
    written = times(table, column)
    note_zone(batch, any(time and getattr(time.value, "tzinfo", None) is None for time in written))
    return [time and moment_of(time, batch.source_zone, batch.workspace_zone) for time in written]


def note_zone(batch: ImportBatch, used: bool) -> None:
    if used:
        # Only a file's import has the option.
        remedy = "; name another with --timezone" if batch.report.files and not batch.options.timezone else ""
        batch.report.note(f"times that carry no zone were read as {batch.source_zone.key}{remedy}")


def field_columns(
    batch: ImportBatch, table: Table, columns: Sequence[str], family: str, role: str, *, sets: bool = False
) -> dict[str, PropertyColumn]:
    """Read columns as fields, and return their values by property. A new field is declared."""
    found = {}
    for column in columns:
        batch.report.roles[table.headers[column]] = role
        if batch.find_field(family, column) or any(table.lists(column)):
            field = batch.field(family, column, table.headers[column])
            if family == "context":
                table.limit_values(column, MAX_CONTEXT_VALUES, MAX_ID_CHARACTERS)
            found[field.property] = column_values(table, column, field, batch.values, batch.value, sets=sets)
    return found


def row_facts(columns: Mapping[str, PropertyColumn], row: int) -> list[Fact]:
    return [(property, value) for property, cells in columns.items() for value in cells[row]]


def others(table: Table, understood: Collection[str]) -> list[str]:
    return [column for column in table.columns if column not in understood]


def one_of(table: Table, column: str, row: int, text: str, known: Collection[str]) -> InputError:
    return table.refuse(row, f"{table.headers.get(column, column)} {text!r} is unknown; {nearest(text, known)}")
