"""From a path to a table. A new format is a function that returns a Grid, chosen in `_grid`."""

import re
from collections.abc import Collection
from pathlib import Path

from okm.errors import InputError
from okm.tables.cells import Grid
from okm.tables.delimited import read_delimited
from okm.tables.table import MISSING, Table

_UNREAD_FORMATS = {
    rb"PK\x03\x04": "a spreadsheet (xlsx, ods) or a zip archive; save or unpack the table as CSV",
    rb"\xd0\xcf\x11\xe0": "an xls spreadsheet; save the sheet as CSV",
    rb"PAR1\x15": "a Parquet file; save the table as CSV",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "a compressed file; unpack it first",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|SQLite format 3": "a binary file, not a table of text; give a CSV file",
}


def read_table(
    path: Path, *, known: Collection[str], missing: Collection[str] = MISSING, day_first: bool | None = None
) -> Table:
    """Read a table. `known`, the columns that the caller understands, helps to find its header."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; check the path") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); give a readable file") from None
    grid = _grid(path.name, content, frozenset(known))
    return Table(path.name, grid, known=known, missing=missing, day_first=day_first)


def _grid(name: str, content: bytes, known: frozenset[str]) -> Grid:
    for signature, kind_and_remedy in _UNREAD_FORMATS.items():
        if re.match(signature, content):
            raise InputError(f"{name}: this is {kind_and_remedy}")
    return read_delimited(name, content, known)
