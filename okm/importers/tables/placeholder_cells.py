"""What other programs write in an events table when they do not know: a rating of 0, a time in 1970, a length of -1."""

import re

from okm.knowledge.history import DEFAULT_SCALE
from okm.tables import Table
from okm.tables.cells import CellValue, shown

# The zero of a clock in some zone: Unix, .NET, Windows, SQL Server and spreadsheets. Last.fm counts up from it.
ZERO_TIME = re.compile(
    r"0+(?:\.0+)?|-\d+(?:\.\d+)?|(?:1970|1969[-/.]12[-/.]31|0001|1601|1753|1899|1900[-/.]01[-/.]01|9999)(?:[-/.T ].*)"
    r"|1969-12-31|1900-01-01|(?!\d{4})\D{0,12}\d\d?\D{1,12}(?:\d\d?\D{1,2})?1970(?:\D.*)?|(?:12/31|31[./]12)[./]1969\b.*"
)
_SECONDS_IN_1970 = re.compile(r"\d{1,7}")
_EPOCH = re.compile(r"\d{10}(?:\d{3})?")
_NEGATIVE = re.compile(r"[-−]\d[\d.,:]*")
_ZERO = re.compile(r"0+(?:[.,]0+)?|[-−]1(?:[.,]0+)?")


def without_placeholders(table: Table, rating_scale: tuple[float, float] | None) -> Table:
    """The table with those cells emptied."""
    lowest = (rating_scale or DEFAULT_SCALE)[0]
    if lowest > 0:
        table = _emptied(table, "rating", _ZERO, "; if it is a rating, give the scale with --rating-scale")
    elif lowest == 0:
        table = _emptied(table, "rating", re.compile(r"[-−]1(?:[.,]0+)?"))
    for column in ("played_seconds", "played_ms"):
        table = _emptied(table, column, _NEGATIVE)
    if "time" in table.columns and any(
        _EPOCH.fullmatch(str(cell)) for cell in table.cells("time")[:: len(table) // 99 + 1]
    ):
        table = _emptied(table, "time", _SECONDS_IN_1970)
    return _emptied(table, "time", ZERO_TIME)


def _emptied(table: Table, column: str, placeholder: re.Pattern[str], remedy: str = "") -> Table:
    if column not in table.columns:
        return table
    cells = table.cells(column)
    found: set[CellValue] = set()
    for cell in cells:
        if placeholder.fullmatch(cell if isinstance(cell, str) else str(cell)):
            found.add(cell)
    if not found:
        return table
    rows = [row for row, cell in enumerate(cells) if cell in found]
    more = f" (and {len(rows) - 1:,} more)" if rows[1:] else ""
    header = table.headers[column]
    table.note(f"{table.place(rows[0])}: {header} {shown(cells[rows[0]])} was read as unknown{more}{remedy}")
    return table.with_column(column, header, ["" if cell in found else cell for cell in cells])
