"""Named columns, read as ids, texts, lists, numbers or times, with a place for every row."""

import copy
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, TypeVar

from okm.errors import InputError, nearest
from okm.model import MISSING
from okm.tables.cells import CellValue, Grid, shown, text_of
from okm.tables.column_names import column_name
from okm.tables.lists import joined_by, parts_of
from okm.tables.numerals import proven_marks, readings
from okm.tables.records import grid_of
from okm.tables.table_limits import MAX_ID_CHARACTERS, check_size, check_values
from okm.times import AmbiguousDateError, WrittenTime, parse_time, serial_time, shows_day_first

DROPPED = "-"
_NOT_QUANTITIES = ("id", "user", "item", "title", "name", "series")
# In a file's column of numbers or times these can mean nothing but unknown. As texts they may be values.
_BLANKS = re.compile(
    r"#?n/?a|n\.a\.?|na[nt]|<na>|null|nil|none|unknown|missing|[-–—?.]+|0000-00-00[ 0:]*"
    r"|#(?:div/0|value|ref|num|null)!|#name\?",
    re.I,
)
_LIKE_MISSING = ("N/A", "n/a", "#N/A", "NaN", "nan", "null", "-")
# A spreadsheet keeps 15 digits of a number.
_ROUNDED = 1e15

Value = TypeVar("Value")


class Table:
    """Rows count from 0. A column that the table lacks reads as all unknown."""

    def __init__(
        self,
        name: str,
        grid: Grid,
        *,
        known: Collection[str],
        missing: Collection[str] = MISSING,
        day_first: bool | None = None,
        separator: str | None = None,
        from_file: bool = True,
    ) -> None:
        for header in grid.headers.values():
            if len(header) > MAX_ID_CHARACTERS:
                raise InputError(f"{name}: the name {shown(header)} is longer than {MAX_ID_CHARACTERS:,} characters")
        self.name = name
        self.columns = list(grid.headers)
        self.headers = grid.headers
        self.notes = list(grid.notes)
        """What was assumed or passed over in reading, for an import's report."""
        self._grid = grid
        self._known = frozenset(known)
        self._missing = {"", *missing}
        self._day_first = day_first
        self._separator = separator
        self.from_file = from_file
        """False for rows that a caller gives as values. An import's options do not apply to those."""
        self._whole: Table | None = None
        """Of a part: the table that it is cut from."""
        self._findings: dict[tuple[object, str], Any] = {}

    @classmethod
    def from_records(cls, name: str, records: Sequence[Mapping[str, object]], *, known: Collection[str]) -> Self:
        """A table of Python values, with a column for each key that any record has."""
        check_size(name, rows=len(records))
        grid = grid_of(records, frozenset(known), lambda row: name if len(records) == 1 else f"{name}[{row}]")
        return cls(name, grid, known=known, from_file=False)

    def __len__(self) -> int:
        return len(self._grid.lines)

    def place(self, row: int) -> str:
        """Where a row is: ``events.csv:14`` in a file, ``events[3]`` among records."""
        if not self._grid.indexed:
            return f"{self.name}:{self._grid.lines[row]}"
        return f"{self.name}[{self._grid.lines[row]}]" if self.from_file or len(self._whole or self) > 1 else self.name

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def column(self, header: str) -> str:
        """The column that a header, in any spelling, names."""
        column = column_name(header, frozenset(self.columns))
        if column not in self.headers:
            raise InputError(f"{self.name}: no column is named {header!r}; {nearest(header, self.headers.values())}")
        return column

    def is_unknown(self, text: str) -> bool:
        """Whether a text in a column of numbers or times would mean unknown."""
        return text in self._missing or bool(_BLANKS.fullmatch(text))

    def refuse(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.place(row)}: {cause}")

    def renamed(self, names: Mapping[str, str]) -> Self:
        """The table with columns renamed from theirs to ours, or dropped where ours is ``-``."""
        ours = {self.column(theirs): column_name(name, self._known) for theirs, name in names.items()}
        headers: dict[str, str] = {}
        cells: dict[str, Sequence[CellValue]] = {}
        for column, header in self.headers.items():
            name = ours.get(column, column)
            if ours.get(column) == DROPPED:
                continue
            if name in headers:
                remedy = f"drop one with --map '{headers[name]}={DROPPED}'" if self.from_file else "keep one"
                raise InputError(f"{self.name}: {headers[name]!r} and {header!r} would both be {name!r}; {remedy}")
            headers[name], cells[name] = header, self._grid.cells[column]
        return self._with(replace(self._grid, headers=headers, cells=cells))

    def with_column(self, column: str, header: str, cells: Sequence[CellValue]) -> Self:
        """The table with one more column, or with other cells in one that it has."""
        grid = self._grid
        return self._with(replace(grid, headers=grid.headers | {column: header}, cells=grid.cells | {column: cells}))

    def only(self, rows: Sequence[int]) -> Self:
        """The table with just these rows, which keep their places."""
        cells: dict[str, Sequence[CellValue]] = {
            name: [own[row] for row in rows] for name, own in self._grid.cells.items()
        }
        return self._with(replace(self._grid, cells=cells, lines=[self._grid.lines[row] for row in rows]))

    def parts(self, rows: int) -> Iterator[Self]:
        """The table in parts of at most `rows` rows. Each reads its cells as the whole table would."""
        if len(self) <= rows:
            yield self
            return
        for start in range(0, len(self), rows):
            cut = slice(start, start + rows)
            cells = {name: own[cut] for name, own in self._grid.cells.items()}
            part = self._with(replace(self._grid, cells=cells, lines=self._grid.lines[cut]))
            part._whole = self
            yield part

    def respelled(self, column: str, spelling: Callable[[str], CellValue]) -> Self:
        """The table with each of a column's texts rewritten."""
        if column not in self.headers:
            return self
        cells = self._read(column, lambda cell: spelling(cell.strip()) if isinstance(cell, str) else cell)
        return self.with_column(column, self.headers[column], cells)

    def cells(self, column: str) -> Sequence[CellValue]:
        return self._grid.cells[column]

    def ids(self, column: str) -> list[str | None]:
        """Cells as they were written, for ids, titles and descriptions. Only a blank one is None."""

        def id_of(cell: CellValue) -> str | None:
            if isinstance(cell, tuple) and len(cell) > 1:
                raise InputError(f"is a list of {len(cell)} values; give one")
            if isinstance(cell, float) and abs(cell) >= _ROUNDED:
                raise InputError(f"{cell:g} has lost digits as a number; store the column as text, from its source")
            text = text_of(cell)
            return text if text.strip() else None

        return self._read(column, id_of)

    def joined(self, column: str) -> list[str]:
        """Trimmed cells as text, whatever they hold."""
        return self._read(column, lambda cell: ", ".join(cell) if isinstance(cell, tuple) else str(cell).strip())

    def texts(self, column: str) -> list[str | None]:
        """Trimmed cells, with None for the missing markers."""
        return self._read(column, self._text)

    def lists(self, column: str, *, ids: bool = False) -> list[tuple[str, ...]]:
        """The distinct values that ``|`` joins in each cell. Unless they are `ids`, an é is one letter."""
        separator = self._separator or (self.finding(Table._separator_of, column) if self.from_file else None)

        def values_of(cell: CellValue) -> tuple[str, ...]:
            parts = _parts(cell, separator)
            check_values(parts)
            if cell in _LIKE_MISSING and cell not in self._missing and self.from_file:
                self.note(f"{self.name}: {cell!r} was kept as a value; if it means unknown, list it in --missing")
            texts = (part.strip() if ids else unicodedata.normalize("NFC", part.strip()) for part in parts)
            return tuple(dict.fromkeys(text for text in texts if text not in self._missing))

        return self._read(column, values_of)

    def limit_values(self, column: str, most: int, longest: int) -> None:
        """Refuse a cell that lists more values, or longer ones."""
        self._read(column, lambda cell: check_values(_parts(cell, self._separator), most, longest))

    def numbers(self, column: str) -> list[float | None]:
        """Finite numbers. Other cells settle what 1,234 means, or it is refused."""

        def number_of(cell: CellValue) -> float | None:
            if isinstance(cell, float):
                return cell
            if (text := self._known_text(column, cell)) is None:
                return None
            values = readings(text)
            if not values:
                unknown = "leave it empty or list it in --missing" if self.from_file else "leave it out"
                raise InputError(f"{shown(text)} is not a number; write one such as 4.5, or {unknown}")
            if len(set(values.values())) == 1:
                return values.popitem()[1]
            if (mark := self.finding(Table._decimal_mark, column)) is None:
                small, large = sorted(values.values(), key=abs)
                raise InputError(
                    f"{shown(text)} could be {large:.0f} or {small}; write it as {large:.0f} or {small:.4f}"
                )
            return values[mark]

        return self._read(column, number_of)

    def times(self, column: str) -> list[WrittenTime | None]:
        """Dates and times. The column's other dates settle what 01/02/2024 means, or it is refused."""
        if column not in self.headers:
            return [None] * len(self)
        proofs = {} if self._day_first is not None else self.finding(Table._order_proofs, column)
        day_first = next(iter(proofs)) if len(proofs) == 1 else self._day_first

        def time_of(cell: CellValue) -> WrittenTime | None:
            if (text := self._known_text(column, cell)) is None:
                return None
            if self._grid.day_zero and (counted := serial_time(text, self._grid.day_zero)):
                self.note(f"{self.name}: numbers in {self.headers[column]} were read as the workbook's dates")
                return counted
            try:
                return parse_time(text, day_first)
            except AmbiguousDateError as error:
                if not proofs:
                    flags = ", or say which with --day-first or --month-first" if self.from_file else ""
                    raise AmbiguousDateError(f"{error}{flags}") from None
                raise InputError(
                    f"{shown(text)} is ambiguous, as the column has both {shown(proofs[True])} and "
                    f"{shown(proofs[False])}; write its dates in one order, such as 2024-01-31"
                ) from None

        return self._read(column, time_of)

    def _with(self, grid: Grid) -> Self:
        """A copy with another grid. Both tables add to the same list of notes."""
        table = copy.copy(self)
        table._grid, table.headers, table.columns = grid, grid.headers, list(grid.headers)
        table._whole, table._findings = None, {}
        return table

    def finding(self, find: Callable[["Table", str], Value], column: str) -> Value:
        """Something that only a whole column can tell, such as its decimal mark. It is worked out once."""
        whole = self._whole or self
        if (find, column) not in whole._findings:
            whole._findings[find, column] = find(whole, column)
        found: Value = whole._findings[find, column]
        return found

    def _read(self, column: str, value_of: Callable[[CellValue], Value]) -> list[Value]:
        cells = self._grid.cells.get(column)
        if cells is None:
            return [value_of("")] * len(self)
        values = {}
        for cell in dict.fromkeys(cells):
            try:
                values[cell] = value_of(cell)
            except InputError as error:
                raise self.refuse(cells.index(cell), f"{self.headers[column]} {error}") from None
        return list(map(values.__getitem__, cells))

    def _text(self, cell: CellValue) -> str | None:
        text = (cell if isinstance(cell, str) else text_of(cell)).strip()
        return None if text in self._missing else text

    def _known_text(self, column: str, cell: CellValue) -> str | None:
        """A cell's text in a column of numbers or times, or None if it means unknown."""
        text = self._text(cell)
        if text and self.from_file and _BLANKS.fullmatch(text):
            self.note(f"{self.name}: {shown(text)} in {self.headers[column]} was read as unknown")
            return None
        return text

    def _separator_of(self, column: str) -> str | None:
        """Semicolons join values where no cell has a |, and the column shows it. Commas are too often part of one."""
        texts = list(self._written(column)) if column in self.headers else []
        marks = {mark for text in texts if len(parts_of(text, None)) == 1 for mark in ";," if mark in text}
        if not marks or any("|" in text for text in texts):
            return None
        where = f"{self.name}: in {self.headers[column]},"
        if ";" in marks and (column == "genre" or joined_by(";", texts)):
            self.note(f"{where} ';' was taken to join several values; if it does not, give --separator '|'")
            return ";"
        mark = max(marks)
        if mark == ";" or column == "genre" or joined_by(",", [text for text in texts if len(readings(text)) == 0]):
            self.note(f"{where} {mark!r} was read as part of a value; if it joins several, give --separator '{mark}'")
        return None

    def _written(self, column: str) -> Iterator[str]:
        cells = dict.fromkeys(self._grid.cells[column])
        return (text for cell in cells if isinstance(cell, str) and (text := self._text(cell)))

    def _order_proofs(self, column: str) -> dict[bool, str]:
        # One cell for each hour will do, and ISO and epoch times, most of what large files hold, need none.
        samples = {
            cell.partition(":")[0]: cell
            for cell in reversed(self._grid.cells[column])
            if isinstance(cell, str) and not cell[:4].isdigit()
        }
        return {order: cell for cell in samples.values() if (order := shows_day_first(cell)) is not None}

    def _decimal_mark(self, column: str) -> str | None:
        texts = [text for text in self._written(column) if readings(text)]
        marks = proven_marks(texts)
        if not marks:
            # An id such as 1.10 says nothing about how the file writes numbers.
            others = (other for other in self.columns if other != column and other not in _NOT_QUANTITIES)
            marks = set().union(*(proven_marks(self._written(other)) for other in others))
        if not marks and not self._grid.dot_may_group and not any("," in text for text in texts):
            return "."
        return marks.pop() if len(marks) == 1 else None


def _parts(cell: CellValue, separator: str | None) -> Sequence[str]:
    return cell if isinstance(cell, tuple) else parts_of(str(cell), separator)
