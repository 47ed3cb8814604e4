"""Objects of names and values, which may be nested, read into a grid."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping

from okm.errors import InputError
from okm.tables.cells import FORBIDDEN_CHARACTER, CellValue, Grid, cell_of, shown
from okm.tables.column_names import column_name
from okm.tables.table_limits import MAX_CELLS, MAX_ROWS, check_size

_DEEPEST = 20
_PLAIN = frozenset([str, int, bool, type(None)])


def grid_of(records: Iterable[object], known: frozenset[str], place: Callable[[int], str]) -> Grid:
    """Read records into a grid, with a column for each key that any of them has."""
    names: dict[str, str] = {}
    headers: dict[str, str] = {}
    cells: dict[str, list[CellValue]] = {}
    # Most cells recur, and one copy of each takes a fraction of the memory.
    copies: dict[CellValue, CellValue] = {}
    rows = 0
    for row, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise InputError(f"{place(row)}: is a {type(record).__name__}; give an object of names and values")
        rows = row + 1
        if rows > MAX_ROWS or rows * len(cells) > MAX_CELLS:
            check_size(place(row), rows=rows, columns=len(cells))
        for key, value in record.items():
            header = str(key)
            if (column := names.get(header)) is None:
                column = names[header] = column_name(header, known)
                if not column or FORBIDDEN_CHARACTER.search(header):
                    raise InputError(f"{place(row)}: {shown(header)} cannot name a value; use a word such as 'place'")
                if column not in cells:
                    check_size(place(row), rows=rows, columns=len(cells) + 1)
                    headers[column], cells[column] = header.strip(), []
            own = cells[column]
            if len(own) > row:
                other = next(str(key) for key in record if names[str(key)] == column)
                raise InputError(f"{place(row)}: {other!r} and {header!r} are the same name; keep one")
            if len(own) < row:
                own += [""] * (row - len(own))
            try:
                cell = cell_of(value)
            except ValueError as error:
                raise InputError(f"{place(row)}: {header} {error}") from None
            except RecursionError:
                raise InputError(f"{place(row)}: {header} is nested too deeply; flatten it") from None
            own.append(copies.setdefault(cell, cell))
    for own in cells.values():
        own += [""] * (rows - len(own))
    return Grid(headers, {**cells}, range(rows), indexed=True)


def nested_grid(records: Iterable[object], known: frozenset[str], place: Callable[[int], str]) -> Grid:
    """An object within a record gives columns such as `track.name`, and a list gives a cell of several values."""
    grid = grid_of((_flat(record, place, row) for row, record in enumerate(records)), known, place)
    if grid.lines:
        check_size(place(len(grid.lines) - 1), rows=len(grid.lines), columns=len(grid.cells))
    # A null in the place of an object is no column of its own.
    parents = {column[:at] for column in grid.headers for at, letter in enumerate(column) if letter == "."}
    for column in [column for column in grid.headers if column in parents and not any(grid.cells[column])]:
        del grid.headers[column], grid.cells[column]
    return grid


def _flat(record: object, place: Callable[[int], str], row: int) -> object:
    if not isinstance(record, dict) or _PLAIN.issuperset(map(type, record.values())):
        return record
    found: dict[str, list[object]] = {}
    for key, value in record.items():
        for header, leaf in _leaves(key, value, 1):
            if header is None:
                raise InputError(f"{place(row)}: {key} is nested more than {_DEEPEST} deep; flatten it")
            found.setdefault(header, []).append(leaf)
    return {header: leaves[0] if len(leaves) == 1 else leaves for header, leaves in found.items()}


def _leaves(header: str, value: object, depth: int) -> Iterator[tuple[str | None, object]]:
    if depth > _DEEPEST:
        yield None, None
    elif isinstance(value, dict) and value:
        for key, member in value.items():
            yield from _leaves(f"{header}.{key}", member, depth + 1)
    elif isinstance(value, list) and value:
        for member in value:
            yield from _leaves(header, member, depth + 1)
    else:
        # NaN is how data frames write what is unknown.
        unknown = isinstance(value, dict | list) or (isinstance(value, float) and math.isnan(value))
        yield header, None if unknown else value
