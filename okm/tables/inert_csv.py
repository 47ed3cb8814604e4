"""Writes CSV in which no user's text can become a formula in a spreadsheet."""

import csv
from collections.abc import Iterable
from typing import TextIO

_FORMULA = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def write_csv(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Text that starts as a formula does gets an apostrophe before it. Numbers stay numbers.

    All text is quoted, or a spreadsheet that splits at semicolons would find a new cell in `a;=1`.
    """
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([*map(_inert, row)] for row in rows)


def _inert(cell: object) -> object:
    if isinstance(cell, str) and (cell.lstrip().startswith(_FORMULA) or cell.startswith(("\t", "\r"))):
        return "'" + cell
    return cell
