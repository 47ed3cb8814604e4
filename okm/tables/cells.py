"""What a cell can hold, whichever format it came from."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from numbers import Number
from typing import NamedTuple

# An empty cell is "". A fraction stays a float so that no decimal mark has to be guessed for it.
CellValue = str | float | tuple[str, ...]

# XML 1.0 §2.2: a graph that held one of these could not be exported as RDF/XML.
FORBIDDEN_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
SHOWN_CHARACTERS = 60


@dataclass(frozen=True)
class Grid:
    """The result of reading any file format: named columns of equal length."""

    headers: dict[str, str]
    cells: dict[str, Sequence[CellValue]]
    lines: Sequence[int]
    notes: tuple[str, ...] = ()
    dot_may_group: bool = False
    """The file is in a European dialect, so a dot may separate thousands."""
    indexed: bool = False
    """The format has no lines, so `lines` holds the records' indexes, from 0."""
    day_zero: datetime | None = None
    """The day from which a workbook's serial numbers count."""


class Wanted(NamedTuple):
    """What the caller expects of a file."""

    known: frozenset[str]
    """The columns that the caller understands, which help to find the header."""
    sheet: str | None = None
    columns: Sequence[str] = ()
    """The names for a table that has no header."""
    kind: str = ""
    """What the rows are, such as events. Among a JSON object's lists, the one of that name is meant."""
    only_known: bool = False
    """Of JSON, only the known columns are read. The others stay empty."""
    within: Sequence[str] = ()
    """Keys under which a JSON object may hold the rows, or the next such object."""


def cell_of(value: object) -> CellValue:
    """The cell for a Python value, or a ValueError that completes a sentence about its column."""
    if isinstance(value, str):
        if found := FORBIDDEN_CHARACTER.search(value):
            raise ValueError(f"holds the control character U+{ord(found[0]):04X}; remove it")
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError(f"{value} is not a finite number; leave out a value that is unknown")
        return str(int(value)) if value.is_integer() else float(value)
    if isinstance(value, datetime) and value.tzname() == "UTC":
        # A program's UTC says nothing about the user's local hour, as a written +00:00 would.
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes:.0f}:{seconds:06.3f}".removesuffix(".000")
    if isinstance(value, Number):
        return str(value)
    if isinstance(value, list | tuple):
        return tuple(text_of(cell_of(member)) for member in value)
    if isinstance(value, set | frozenset):
        return tuple(sorted(text_of(cell_of(member)) for member in value))
    raise ValueError(f"is a {type(value).__name__}; give a text, a number, a time or a list of them")


def text_of(cell: CellValue) -> str:
    return "|".join(cell) if isinstance(cell, tuple) else str(cell)


def shown(cell: CellValue) -> str:
    """A cell as a message quotes it."""
    text = text_of(cell)
    return repr(text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "...")
