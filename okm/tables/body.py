"""The rows under a header, in a text file or a sheet."""

import re
from array import array
from collections.abc import Iterator, Sequence

from okm.errors import InputError
from okm.tables.cells import CellValue, Grid, shown
from okm.tables.column_names import column_name
from okm.tables.delimited_rows import DelimitedRow
from okm.tables.header import Header
from okm.tables.numerals import is_sum, readings
from okm.tables.table_limits import MAX_CELLS, MAX_ROWS, check_size

_QUOTING = 'put a cell in quotes if it holds {delimiter!r}, and double any quote inside it ("12"" single")'
_UNIT = re.compile(r"-*|\(\D{1,12}\)|\[\D{1,12}\]")
_TOTAL = re.compile(r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|합계) ?:?", re.I)
# Fewer delimiters than this fall evenly on the lines of a real description by chance.
_DELIMITERS_BEYOND_CHANCE = 8


class TableBody:
    """Collects the rows, pads each to the header's width, and passes over comments, totals and footnotes."""

    def __init__(self, name: str, header: Header, known: frozenset[str]) -> None:
        self._lines = array("L")
        self._name = name
        self._header = header
        self._known = known
        self._names = [column_name(cell, known) for cell in header.cells]
        self._width = len(self._names)
        check_size(name, columns=header.filled)
        # One flat list: a million small ones would keep the garbage collector busy.
        self._cells: list[str] = []
        self._overlong_lines: list[int] = []
        self._skipped_lines: list[int] = []
        self._short_lines: list[int] = []
        self._numbered = False
        self._named_by = f"the header on line {header.line}" if header.line else "--columns"

    def grid(self, rows: Iterator[DelimitedRow], notes: Sequence[str]) -> Grid:
        self._read(rows)
        self._drop_footnote()
        self._drop_total()
        check_size(self._name, rows=len(self._lines))
        headers, cells = self._columns()
        grouping = self._header.delimiter == ";"
        return Grid(headers, cells, self._lines, (*notes, *self._notes()), dot_may_group=grouping)

    def _read(self, rows: Iterator[DelimitedRow]) -> None:
        header_starts = {
            spelling
            for written in (*self._header.cells, *self._names)
            for spelling in (written, written.title(), written.upper())
        }
        # Most cells recur, and one copy of each takes a fraction of the room.
        texts: dict[str, str] = {}
        for line, span, cells in rows:
            if not any(cells):
                continue
            if cells[0] in header_starts and self._repeats_header(line, cells):
                self._skipped_lines.append(line)
                continue
            if not self._lines and not cells[0] and all(map(_UNIT.fullmatch, cells)):
                self._skipped_lines.append(line)
                continue
            if span > 1 and self._swallows_rows(cells):
                raise self.unclosed_quote(line)
            if len(cells) != self._width:
                if cells[0].startswith("# ") or cells in (["#"], ["```"]):
                    self._skipped_lines.append(line)
                    continue
                cells = self._padded(line, cells)
            self._cells += map(texts.setdefault, cells, cells)
            self._lines.append(line)
            # The last two may be a total and a footnote.
            if len(self._cells) > MAX_CELLS or len(self._lines) > MAX_ROWS + 2:
                check_size(self._name, rows=len(self._lines), columns=self._width)
        # An exporter ends every row with a delimiter. A few such rows are cells pushed along by a stray one.
        if self._overlong_lines and 2 * len(self._overlong_lines) <= len(self._lines):
            raise self._too_many_cells(self._overlong_lines[0])

    def _drop_footnote(self) -> None:
        """Drop a last row that is only some words, below a blank row, where every other row has several cells."""
        width, lines = self._width, self._lines
        if len(lines) < 2 or lines[-1] - lines[-2] < 2 or lines[-2] - lines[0] > 1.5 * (len(lines) - 2):
            return
        words, *rest = self._cells[-width:]
        above = range(0, len(self._cells) - width, width)
        if " " in words and not any(rest) and all(any(self._cells[at + 1 : at + width]) for at in above):
            self._skipped_lines.append(lines.pop())
            del self._cells[-width:]

    def _drop_total(self) -> None:
        """Pass over a last row that sums the others, and refuse one that only looks as if it did."""
        label, *figures = self._cells[-self._width :] or [""]
        if len(self._lines) < 2 or not _TOTAL.fullmatch(label):
            return
        if not any(figures) or not all(readings(figure) for figure in figures if figure):
            return
        above = [self._cells[position : -self._width : self._width] for position in range(1, self._width)]
        columns = list(zip(figures, above, strict=True))
        lacks_usual_cell = any(not figure and all(cells) for figure, cells in columns)
        if (lacks_usual_cell or len(self._lines) > 2) and any(is_sum(*column) for column in columns):
            self._skipped_lines.append(self._lines.pop())
            del self._cells[-self._width :]
        elif lacks_usual_cell:
            cause = f"the last row, {shown(label)}, looks like a total"
            raise self._refuse(self._lines[-1], f"{cause}; delete it, or move it up if it is a real row")

    def _columns(self) -> tuple[dict[str, str], dict[str, Sequence[CellValue]]]:
        headers: dict[str, str] = {}
        columns: dict[str, Sequence[CellValue]] = {}
        for position, (column, header) in enumerate(zip(self._names, self._header.cells, strict=True)):
            cells = self._cells[position :: self._width]
            if not any(cells) and (not column or column in columns):
                continue
            if not column and position == 0 and all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells):
                self._numbered = True
                continue
            if not column:
                cell = next(filter(None, cells))
                cause = f"column {position + 1} holds {shown(cell)} but has no name"
                raise self._refuse(
                    self._lines[cells.index(cell)],
                    f"{cause}; name it in {self._named_by}, or delete it",
                )
            if any(columns.get(column, ())):
                cause = f"two columns are named {column!r}"
                raise self._refuse(self._header.line, f"{cause}; rename one, or join their values with |")
            headers[column], columns[column] = " ".join(header.split()), cells
        return headers, columns

    def _notes(self) -> Iterator[str]:
        if self._numbered:
            yield f"{self._name}: the first column has no name, and was passed over as the rows' numbers"
        for lines, note in (
            (self._skipped_lines, "a comment, units, a repeated header or a total was passed over"),
            (self._short_lines, "the row has fewer cells than the header, so its last columns are empty"),
        ):
            if lines:
                more = f" (and {len(lines) - 1:,} more)" if len(lines) > 1 else ""
                yield f"{self._name}:{lines[0]}: {note}{more}"

    def unclosed_quote(self, line: int) -> InputError:
        remedy = _QUOTING.format(delimiter=self._header.delimiter)
        return self._refuse(line, f"a quote opens a cell and is not closed at its end; {remedy}")

    def _repeats_header(self, line: int, cells: list[str]) -> bool:
        if self._header.filled == 1:
            return cells == self._header.cells
        names = [column_name(cell, self._known) for cell in cells if cell]
        expected = [name for name in self._names if name]
        if names == expected:
            return True
        others = set(names).difference(expected)
        # A user may be called "user", but that row will have a time or a number in it.
        if len(set(names) & set(expected)) > 1 and not any(map(str.isdigit, "".join(others))):
            cause = f"a second header, with other columns or another order than line {self._header.line}"
            raise self._refuse(line, f"{cause}; import the two tables as separate files")
        return False

    def _swallows_rows(self, cells: list[str]) -> bool:
        """Whether two stray quotes have made one cell of lines that are each a whole row."""
        delimiter = self._header.delimiter
        lines = [line for line in delimiter.join(cells).split("\n") if line]
        if len(lines) < 2 or any(line.count(delimiter) != self._width - 1 for line in lines):
            return False
        return len(lines) * (self._width - 1) >= (2 if delimiter == "\t" else _DELIMITERS_BEYOND_CHANCE)

    def _padded(self, line: int, cells: list[str]) -> list[str]:
        if any(cells[self._width :]):
            raise self._too_many_cells(line)
        if len(cells) > self._width:
            self._overlong_lines.append(line)
            return cells[: self._width]
        if any(self._names[len(cells) :]):
            # A footer, or a row with another delimiter, would otherwise become an id.
            if len(cells) == 1:
                cause = f"{shown(cells[0])} is one cell where the header has {self._header.filled}"
                remedy = f"separate its cells with {self._header.delimiter!r}, or delete the line"
                raise self._refuse(line, f"{cause}; {remedy}")
            self._short_lines.append(line)
        return cells + [""] * (self._width - len(cells))

    def _too_many_cells(self, line: int) -> InputError:
        cause = f"the row has more cells than the {self._width} of {self._named_by}"
        return self._refuse(line, f"{cause}; {_QUOTING.format(delimiter=self._header.delimiter)}")

    def _refuse(self, line: int, cause: str) -> InputError:
        return InputError(f"{self._name}:{line}: {cause}")
