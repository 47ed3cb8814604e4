"""Named columns, read as ids, texts, lists, numbers or times, with a place for every row."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Self, TypeVar

from okm.errors import InputError, nearest
from okm.tables.cells import FORBIDDEN_CHARACTER, Cell, Grid, cell_of, shown, text_of
from okm.tables.names import column_name
from okm.tables.numerals import proven_marks, readings
from okm.times import AmbiguousDateError, WrittenTime, parse_time, shows_day_first

MISSING = ("", "NA", "NULL", "\\N")
DROPPED = "-"
_NOT_QUANTITIES = ("id", "user", "item", "title", "name", "series")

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
        has_lines: bool = True,
    ) -> None:
        self.name = name
        self.columns = list(grid.headers)
        self.headers = grid.headers
        self.notes = grid.notes
        """What was assumed or passed over in reading, for an import's report."""
        self._grid = grid
        self._known = frozenset(known)
        self._missing = {"", *missing}
        self._day_first = day_first
        self._has_lines = has_lines

    @classmethod
    def from_records(cls, name: str, records: Sequence[Mapping[str, object]], *, known: Collection[str]) -> Self:
        """A table of Python values, with a column for each key that any record has."""
        known = frozenset(known)
        headers: dict[str, str] = {}
        cells: dict[str, list[Cell]] = {}
        for row, record in enumerate(records):
            try:
                for column, (header, cell) in _named_cells(record, known).items():
                    if column not in cells:
                        headers[column], cells[column] = header, [""] * len(records)
                    cells[column][row] = cell
            except ValueError as error:
                raise InputError(f"{_record_place(name, row, len(records))}: {error}") from None
        return cls(name, Grid(headers, {**cells}, range(len(records))), known=known, has_lines=False)

    def __len__(self) -> int:
        return len(self._grid.lines)

    def place(self, row: int) -> str:
        """Where a row is: ``events.csv:14`` in a file, ``events[3]`` among records."""
        if self._has_lines:
            return f"{self.name}:{self._grid.lines[row]}"
        return _record_place(self.name, row, len(self))

    def refuse(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.place(row)}: {cause}")

    def renamed(self, names: Mapping[str, str]) -> Self:
        """The table with columns renamed from theirs to ours, or dropped where ours is ``-``."""
        ours: dict[str, str] = {}
        for theirs, name in names.items():
            column = column_name(theirs, frozenset(self.columns))
            if column not in self.headers:
                raise InputError(f"{self.name}: no column is named {theirs!r}; {nearest(column, self.columns)}")
            ours[column] = column_name(name, self._known)
        headers: dict[str, str] = {}
        cells: dict[str, Sequence[Cell]] = {}
        for column, header in self.headers.items():
            name = ours.get(column, column)
            if ours.get(column) == DROPPED:
                continue
            if name in headers:
                raise InputError(
                    f"{self.name}: {headers[name]!r} and {header!r} would both be {name!r}; "
                    f"drop one with --map '{headers[name]}={DROPPED}'"
                )
            headers[name], cells[name] = header, self._grid.cells[column]
        return type(self)(
            self.name,
            replace(self._grid, headers=headers, cells=cells),
            known=self._known,
            missing=self._missing,
            day_first=self._day_first,
            has_lines=self._has_lines,
        )

    def ids(self, column: str) -> list[str | None]:
        """Cells as they were written, for ids, titles and descriptions. Only a blank one is None."""

        def id_of(cell: Cell) -> str | None:
            if isinstance(cell, tuple) and len(cell) > 1:
                raise InputError(f"is a list of {len(cell)} values; give one")
            text = text_of(cell)
            return text if text.strip() else None

        return self._read(column, id_of)

    def texts(self, column: str) -> list[str | None]:
        """Trimmed cells, with None for the missing markers."""
        return self._read(column, self._text)

    def lists(self, column: str) -> list[tuple[str, ...]]:
        """The distinct values that ``|`` joins in each cell."""

        def values_of(cell: Cell) -> tuple[str, ...]:
            parts = cell if isinstance(cell, tuple) else str(cell).split("|")
            return tuple(dict.fromkeys(text for text in map(str.strip, parts) if text not in self._missing))

        return self._read(column, values_of)

    def numbers(self, column: str) -> list[float | None]:
        """Finite numbers. Other cells settle what 1,234 means, or it is refused."""
        settled: list[str | None] = []

        def number_of(cell: Cell) -> float | None:
            if isinstance(cell, float):
                return cell
            if (text := self._text(cell)) is None:
                return None
            values = readings(text)
            if not values:
                unknown = "leave it empty or list it in --missing" if self._has_lines else "leave it out"
                raise InputError(f"{shown(text)} is not a number; write one such as 4.5, or {unknown}")
            if len(set(values.values())) == 1:
                return values.popitem()[1]
            if not settled:
                settled.append(self._decimal_mark(column))
            if settled[0] is None:
                small, large = sorted(values.values(), key=abs)
                raise InputError(
                    f"{shown(text)} could be {large:.0f} or {small}; write it as {large:.0f} or {small:.4f}"
                )
            return values[settled[0]]

        return self._read(column, number_of)

    def times(self, column: str) -> list[WrittenTime | None]:
        """Dates and times. The column's other dates settle what 01/02/2024 means, or it is refused."""
        if column not in self.headers:
            return [None] * len(self)
        proofs = {} if self._day_first is not None else self._order_proofs(column)
        day_first = next(iter(proofs)) if len(proofs) == 1 else self._day_first

        def time_of(cell: Cell) -> WrittenTime | None:
            if (text := self._text(cell)) is None:
                return None
            try:
                return parse_time(text, day_first)
            except AmbiguousDateError:
                if not proofs:
                    raise
                raise InputError(
                    f"{shown(text)} is ambiguous, as the column has both {shown(proofs[True])} and "
                    f"{shown(proofs[False])}; write its dates in one order, such as 2024-01-31"
                ) from None

        return self._read(column, time_of)

    def _read(self, column: str, value_of: Callable[[Cell], Value]) -> list[Value]:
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

    def _text(self, cell: Cell) -> str | None:
        text = (cell if isinstance(cell, str) else text_of(cell)).strip()
        return None if text in self._missing else text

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


def _record_place(name: str, row: int, rows: int) -> str:
    return name if rows == 1 else f"{name}[{row}]"


def _named_cells(record: object, known: frozenset[str]) -> dict[str, tuple[str, Cell]]:
    if not isinstance(record, Mapping):
        raise ValueError(f"is a {type(record).__name__}; give an object of names and values")
    named: dict[str, tuple[str, Cell]] = {}
    for key, value in record.items():
        header = str(key)
        column = column_name(header, known)
        if not column or FORBIDDEN_CHARACTER.search(header):
            raise ValueError(f"{shown(header)} cannot name a value; use a word such as 'place'")
        if column in named:
            raise ValueError(f"{named[column][0]!r} and {header!r} are the same name; keep one")
        try:
            named[column] = header, cell_of(value)
        except ValueError as error:
            raise ValueError(f"{header} {error}") from None
    return named
