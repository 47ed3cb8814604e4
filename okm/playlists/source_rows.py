"""Reads the rows of a playlist's source, so that the policy can judge them without their being imported."""

import math
from collections.abc import Collection, Iterable, Mapping
from datetime import date, timedelta, tzinfo
from functools import lru_cache
from typing import Any, NamedTuple

from okm.errors import InputError
from okm.importers.tables.items import UNDERSTOOD
from okm.knowledge.base import Knowledge
from okm.knowledge.context_facts import moment_at
from okm.knowledge.durations import parse_duration
from okm.knowledge.fields import Field, Fields
from okm.recommend.kinds import Kinds
from okm.recommend.policy import Policy, row_has_ended
from okm.recommend.request import Request
from okm.recommend.shaping.filters import cell_names, named_kinds

_LAST_YEAR = 9999


class Candidate(NamedTuple):
    """An item that the policy allows. The mixer decides whether it is delivered."""

    id: str
    kinds: tuple[str, ...]
    """Its kinds in the fields that the playlist mixes by."""
    once: bool
    """Whether it must not be delivered twice."""


class ParsedRow:
    """One row, as the policy reads it: see `SourceRow`."""

    __slots__ = ("_cells", "_keys", "_reader", "id", "is_new", "now")

    def __init__(
        self, reader: "RowReader", cells: Mapping[str, Any], keys: Mapping[str, str], now: float, is_new: bool
    ) -> None:
        """`keys` gives the row's own spelling of each column's name."""
        self._reader, self._cells, self._keys = reader, cells, keys
        self.id, self.now, self.is_new = str(cells["id"]), now, is_new

    def kinds(self) -> tuple[str, ...]:
        return self.kinds_in(self._reader.fields)

    def kinds_in(self, columns: Collection[str]) -> tuple[str, ...]:
        found: tuple[str, ...] = ()
        for column, key in self._keys.items():
            if column in columns:
                cell = self._cells[key]
                found += self._reader.kinds(column, cell if type(cell) is str else _hashable(cell))
        return found

    def cell(self, column: str) -> Any:
        if column not in self._keys:
            return None
        cell = self._cells[self._keys[column]]
        return None if _is_missing(cell) else cell

    def number(self, column: str) -> float:
        if (cell := self.cell(column)) is None:
            return math.nan
        try:
            return (parse_duration(str(cell)) if column == "duration_seconds" else None) or float(cell)
        except (TypeError, ValueError):
            unit = "; give it in years" if column == "min_age" else ""
            raise InputError(f"{column} {cell!r} is not a number{unit}") from None

    def time(self, column: str) -> float:
        if column not in self._keys or (cell := self.cell(column)) is None:
            return math.nan
        return self._reader.time(column, cell if isinstance(cell, date) else str(cell))


class RowReader:
    """Once it is built it reads nothing from the store, so it can be used outside the workspace's turn."""

    def __init__(self, request: Request, policy: Policy, mixed_by: Collection[Field], zone: tzinfo) -> None:
        knowledge, params = request.knowledge, request.params
        self._kinds, self._broader, self._zone = knowledge[Kinds], knowledge[broader_kinds], zone
        self.fields, self._mixed_by = knowledge[Fields].descriptor, {field.key for field in mixed_by}
        self._tests = policy.row_tests()
        self._only = [kinds for _, kinds in named_kinds(request, "only", params.only)]
        self._without = {kind for _, kinds in named_kinds(request, "without", params.without) for kind in kinds}
        # A stored query returns only items of the catalogue.
        self._takes_new = not params.query
        self._keys = lru_cache(100)(self._read_keys)
        self.kinds = lru_cache(50_000, typed=True)(self._read_kinds)
        self.time = lru_cache(10_000)(self._read_time)

    def candidate(self, cells: Mapping[str, Any], known: Candidate | None, now: float) -> Candidate | None:
        """None if the row is not allowed. `known` is the catalogue's item with that id, which is allowed."""
        keys = self._keys(tuple(cells))
        row = ParsedRow(self, cells, keys, now, known is None)
        if "min_age" in keys:
            # An age that cannot be read is refused at once, and not only when a child comes in.
            row.number("min_age")
        for is_barred in self._tests:
            if is_barred(row):
                return None
        if self._without and not self._without.isdisjoint(row.kinds()):
            return None
        kinds = known.kinds + row.kinds_in(self._mixed_by) if known else row.kinds_in(self._mixed_by)
        if len(kinds) > 1:
            kinds = tuple(dict.fromkeys(kinds))
        if known:
            return Candidate(known.id, kinds, known.once)
        if not self._takes_new or (self._only and any(wanted.isdisjoint(row.kinds()) for wanted in self._only)):
            return None
        return Candidate(row.id, kinds, True)

    def has_ended(self, cells: Mapping[str, Any], now: float) -> bool:
        return row_has_ended(ParsedRow(self, cells, self._keys(tuple(cells)), now, True))

    def _read_keys(self, written: tuple[str, ...]) -> dict[str, str]:
        """Each column's key as these rows spell it."""
        keys = {str(key).strip().lower(): key for key in written}
        for key in set(written) - set(keys.values()):
            if (column := str(key).strip().lower()) in self.fields or column in UNDERSTOOD:
                raise InputError(f"it has both {key!r} and {keys[column]!r}; give that column once")
        return keys

    def _read_kinds(self, column: str, cell: object) -> tuple[str, ...]:
        own = [self._kinds.named(self.fields[column], name) for name in cell_names(cell)]
        return tuple(dict.fromkeys([*own, *(broad for kind in own for broad in self._broader.get(kind, ()))]))

    def _read_time(self, column: str, cell: str | date) -> float:
        local, has_hour = moment_at(cell, self._zone, column)
        # As in an import, an item that is available until a date is available for the whole of that day.
        whole_day = column == "available_until" and not has_hour and local.year < _LAST_YEAR
        return (local + timedelta(days=whole_day)).timestamp()


def broader_kinds(knowledge: Knowledge) -> dict[str, list[str]]:
    """For each descriptor, all those above it."""
    above: dict[str, list[str]] = {}
    for narrow, broad in knowledge.view("broader").sort("broad").iter_rows():
        above.setdefault(narrow, []).append(broad)
    return above


def _is_missing(cell: object) -> bool:
    """A data frame's rows have NaN for a missing value, and NaN differs from itself."""
    return cell is None or cell == "" or cell != cell


def _hashable(cell: object) -> object:
    if isinstance(cell, Iterable) and not isinstance(cell, str):
        return tuple(map(str, cell))
    return () if _is_missing(cell) else cell
