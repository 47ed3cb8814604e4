"""A sheet of an xlsx workbook, read into a grid."""

import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, time
from functools import lru_cache
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.styles.numbers import is_datetime
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape

from okm.errors import InputError
from okm.tables.body import TableBody
from okm.tables.cells import CellValue, Grid, Wanted, cell_of
from okm.tables.column_names import chosen_part, recognised
from okm.tables.delimited_rows import DelimitedRow
from okm.tables.header import SEARCHED_LINES, Header, likeliest
from okm.tables.packing import Archive
from okm.tables.table_limits import MAX_CELLS, check_size

MAX_UNPACKED_BYTES = 250_000_000
# Real sheets shrink some 10 to 30 times. A small file may be all repetition.
_BOMB_RATIO, _BOMB_BYTES = 200, 10_000_000
_LAST_ROW = 1_048_576
_DIGITS_KEPT = 15
# In its streaming mode, openpyxl tells neither of merged cells nor of a formula that has no saved result.
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>(?:[^<]*</f>)?(?:<v ?/>|<v></v>)?</c>')


class _Fraction(str):
    """The text of a number, whose decimal mark need not be guessed."""


def read_workbook(name: str, content: bytes, archive: Archive, wanted: Wanted) -> tuple[str, Grid]:
    unpacked = sum(entry.file_size for entry in archive.files.values())
    if unpacked > min(MAX_UNPACKED_BYTES, max(_BOMB_BYTES, _BOMB_RATIO * len(content))):
        limits = f"{MAX_UNPACKED_BYTES // 10**6} MB, and {_BOMB_RATIO} times its size"
        raise InputError(f"{name}: it unpacks to {unpacked // 10**6:,} MB, and the limits are {limits}; save it as CSV")
    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
            return _read(name, book, archive, wanted)
    except InputError:
        raise
    # openpyxl lets through whatever its XML parsers and its own conversions raise.
    except Exception as error:
        cause = str(error).partition("\n")[0][:120]
        raise InputError(f"{name}: this workbook cannot be read ({cause}); save it again as xlsx or CSV") from None


def _read(name: str, book: Any, archive: Archive, wanted: Wanted) -> tuple[str, Grid]:
    sheets = {sheet.title: _Sheet(f"{name}[{sheet.title}]", sheet, wanted) for sheet in book.worksheets}
    headers = {title: sheet.header for title, sheet in sheets.items() if sheet.header and sheet.is_shown}
    scores = {title: recognised(header.cells, wanted.known) for title, header in headers.items()}
    likely = [title for title in headers if scores[title] >= min(max(scores.values()), 2)]
    title = chosen_part(name, "sheet", list(sheets), wanted.sheet, likely)
    grid = sheets[title].grid(archive)
    if wanted.sheet is None and len(headers) > 1:
        grid = replace(grid, notes=(f"{name}: only the sheet {title!r} was read; choose with --sheet", *grid.notes))
    return sheets[title].name, replace(grid, day_zero=book.epoch)


class _Sheet:
    def __init__(self, name: str, sheet: Any, wanted: Wanted) -> None:
        self.name, self._sheet, self._known = name, sheet, wanted.known
        self.is_shown = sheet.sheet_state == "visible"
        self._errors: list[str] = []
        # Some programs declare the wrong extent.
        sheet.reset_dimensions()
        early = [Header("", 0, line, cells) for line, _, cells in islice(self._rows(), SEARCHED_LINES)]
        self.header = likeliest(early, wanted.known)
        if early and wanted.columns:
            self.header = Header("", 0, 0, list(wanted.columns))

    def grid(self, archive: Archive) -> Grid:
        if (header := self.header) is None:
            raise InputError(f"{self.name}: the sheet is empty; it needs a header row that names its columns")
        markup = archive.read(self._sheet._worksheet_path)
        if found := _UNCALCULATED.search(markup):
            cause = f"the formula in {found[1].decode()} has no saved result"
            raise InputError(f"{self.name}: {cause}; open the workbook in a spreadsheet program, and save it")
        self._errors.clear()
        every = list(self._rows())
        rows = {line: cells for line, _, cells in every if line > header.line}
        notes = []
        if len(every) > len(rows) + 1:
            notes.append(f"{self.name}:{header.line}: this is the header; the rows above it were passed over")
        width = max(map(len, [header.cells, *rows.values()]))
        check_size(self.name, rows=len(rows), columns=width)
        for cells in rows.values():
            cells += [""] * (width - len(cells))
        notes += self._unmerge(rows, {span.decode() for span in _MERGED.findall(markup)})
        if self._errors:
            notes.append(f"{self.name}: cells with an error were read as unknown, such as {self._errors[0]}")
        body = TableBody(
            self.name, header._replace(cells=header.cells + [""] * (width - len(header.cells))), self._known
        )
        grid = body.grid(((line, 1, cells) for line, cells in rows.items()), notes)
        for column, texts in grid.cells.items():
            grid.cells[column] = [float(cell) if isinstance(cell, _Fraction) else cell for cell in texts]
        return grid

    def _rows(self) -> Iterator[DelimitedRow]:
        """Those that hold something, without their empty ends."""
        seen = 0
        for line, row in enumerate(self._sheet.iter_rows(), 1):
            if (seen := seen + len(row)) > MAX_CELLS or line > _LAST_ROW:
                raise InputError(f"{self.name}: it reaches over more than {MAX_CELLS:,} cells; save it as CSV")
            cells = ["" if cell.value is None else self._text(cell) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, 1, cells

    def _text(self, cell: Any) -> str:
        value = cell.value
        if cell.data_type == "e":
            self._errors.append(f"{value} in {cell.coordinate}")
            return ""
        if isinstance(value, datetime):
            value = value.date() if value.time() == time() and _shows_no_clock(cell.number_format) else value
        elif isinstance(value, float):
            if abs(value) >= 10**_DIGITS_KEPT:
                return _Fraction(value)
            value = float(f"{value:.{_DIGITS_KEPT}g}")
        try:
            found: CellValue = _trimmed(value) if isinstance(value, str) else cell_of(value)
        except ValueError as error:
            raise InputError(f"{self.name}:{cell.row}: {cell.coordinate} {error}") from None
        if not isinstance(found, str):
            return _Fraction(found)
        # The format 000 is how a sheet shows 7 as the id 007.
        if cell.data_type == "n" and set(cell.number_format) == {"0"}:
            return found.zfill(len(cell.number_format))
        return found

    def _unmerge(self, rows: dict[int, list[str]], spans: set[str]) -> Iterator[str]:
        """A cell merged downward holds for each of its rows. A row that is one merged cell is a caption."""
        covered = 0
        for left, top, right, bottom in sorted(map(range_boundaries, spans)):
            if not (left and top and right and bottom) or top not in rows or left > len(rows[top]):
                continue
            if right > left and sum(map(bool, rows[top])) == 1 and rows[top][left - 1]:
                del rows[top]
                yield f"{self.name}:{top}: the row is one merged cell, and was passed over as a caption"
                continue
            check_size(self.name, rows=(covered := covered + bottom - top) // len(rows[top]))
            for line in rows.keys() & range(top + 1, bottom + 1):
                rows[line][left - 1] = rows[top][left - 1]


@lru_cache(maxsize=4096)
def _trimmed(text: str) -> CellValue:
    return cell_of(unescape(text).replace("\r\n", "\n").strip())


@lru_cache(maxsize=256)
def _shows_no_clock(number_format: str) -> bool:
    return bool(is_datetime(number_format.lower()) == "date")
