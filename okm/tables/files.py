"""From a path to a table. The content tells the format, whatever the file is called."""

import re
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from okm.errors import InputError
from okm.model import MISSING
from okm.tables.cells import Grid, Wanted
from okm.tables.column_names import chosen_part
from okm.tables.delimited import read_delimited
from okm.tables.json_rows import read_json, starts_as_json
from okm.tables.packing import ZIP, Archive, content_of
from okm.tables.size_check import check_text_size
from okm.tables.table import Table
from okm.tables.text import decoded

_TEXT_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
SUFFIXES = (*_TEXT_SUFFIXES, ".xlsx", ".xlsm", ".parquet", *(suffix + ".gz" for suffix in _TEXT_SUFFIXES))
"""The files of a folder that are taken for tables."""

_UNREAD_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an xls workbook, or one with a password; save it as xlsx with none, or as CSV",
    rb"(?s)PK\x03\x04.{26}mimetypeapplication/vnd.oasis": "an OpenDocument file; save it as xlsx or CSV",
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\0 ]": "a packed file; unpack it first",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|SQLite format 3": "a binary file, not a table; give a CSV file",
}
_MARKUP = re.compile(r"\s*<(?:\?xml|!doctype|html|table)", re.I)


def read_table(
    path: Path,
    *,
    known: Collection[str],
    missing: Collection[str] = MISSING,
    day_first: bool | None = None,
    sheet: str | None = None,
    columns: Sequence[str] = (),
    separator: str | None = None,
    kind: str = "",
) -> Table:
    """Read a table. `known`, the columns that the caller understands, helps to find its header."""
    name, grid = read_grid(path.name, content_of(path), Wanted(frozenset(known), sheet, columns, kind))
    return Table(name, grid, known=known, missing=missing, day_first=day_first, separator=separator)


def read_grid(name: str, content: bytes, wanted: Wanted, *, archived: bool = False) -> tuple[str, Grid]:
    """The grid, and its name with that of its sheet."""
    for signature, kind_and_remedy in _UNREAD_FORMATS.items():
        if re.match(signature, content):
            raise InputError(f"{name}: this is {kind_and_remedy}")
    if content.startswith(ZIP):
        with closing(Archive(name, content)) as archive:
            if "[Content_Types].xml" in archive.files:
                from okm.tables.workbook import read_workbook

                return read_workbook(name, content, archive, wanted)
            if archived:
                raise InputError(f"{name}: this is an archive within an archive; unpack it first")
            tables = [file for file in archive.files if file.lower().endswith(SUFFIXES)]
            file = chosen_part(name, "file", list(archive.files), wanted.sheet, tables)
            return read_grid(f"{name}[{file}]", archive.read(file), wanted._replace(sheet=None), archived=True)
    if content.startswith(b"PAR1\x15"):
        from okm.tables.parquet import read_parquet

        grid, notes = read_parquet(name, content, wanted), list[str]()
    else:
        check_text_size(name, content, wanted)
        text, notes = decoded(name, content)
        del content
        if _MARKUP.match(text):
            raise InputError(f"{name}: this is XML or HTML, not a table; save it as CSV")
        if starts_as_json(text):
            name, grid = read_json(name, text, wanted)
            return name, replace(grid, notes=(*notes, *grid.notes))
        grid = read_delimited(name, text, wanted)
    if wanted.sheet is not None:
        notes.append(f"{name}: it is one table, so --sheet does not apply to it")
    return name, replace(grid, notes=(*notes, *grid.notes))
