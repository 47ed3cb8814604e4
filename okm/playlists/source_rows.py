"""Reads a source's rows, and holds them to the policies by their own cells."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, timedelta, tzinfo
from functools import lru_cache
from typing import Any, NamedTuple

from okm.errors import InputError
from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Services
from okm.knowledge.context_facts import moment_at
from okm.knowledge.fields import Field, Fields
from okm.rdf.vocabulary import OKM
from okm.recommend.kinds import Kinds
from okm.recommend.request import Request
from okm.recommend.shaping.filters import cell_names, named_kinds

_LIMITS = ("service", "min_age", "available_from", "available_until")
_LAST_YEAR = 9999


class Offer(NamedTuple):
    id: str
    kinds: tuple[str, ...]
    """Its kinds in the fields of the mix."""
    once: bool
    """It is not to be delivered twice."""


class _Layout(NamedTuple):
    """Which of a row's keys matter, and the column that each is."""

    descriptors: list[tuple[str, str]]
    limits: list[tuple[str, str]]


class Rows:
    """It reads nothing from the store once it is built, so it needs no turn."""

    def __init__(
        self, group: Sequence[Request], mixed: Collection[Field], vetoed: Collection[str], zone: tzinfo
    ) -> None:
        request = group[0]
        knowledge, ask = request.knowledge, request.ask
        self._kinds, self._above, self._zone = knowledge[Kinds], knowledge[broader_kinds], zone
        self._barred = {*vetoed, *(iri for member in group for iri in member.situation.texts.get(OKM.blocks, ()))}
        self._barred.update(kind for _, kinds in named_kinds(request, "without", ask.without) for kind in kinds)
        self._required = [kinds for _, kinds in named_kinds(request, "only", ask.only)]
        self._mixed, fields = {field.key for field in mixed}, knowledge[Fields].descriptor
        self._fields = fields if self._barred or self._required else {key: fields[key] for key in self._mixed}
        limit = request.situation.number(OKM.ageLimit)
        self._age, self._needs_age = math.inf if limit is None else limit, OKM.unrated in self._barred
        services = knowledge[Services]
        self._asked = None if request.service == NONE else services.ids[request.service]
        self._blocked = {id for code, id in services.ids.items() if services.iris[code] in self._barred}
        self._excluded, self._takes_new = frozenset(ask.exclude), not ask.query and self._asked not in self._blocked
        self._layout = lru_cache(100)(self._read_layout)
        self._cell = lru_cache(50_000, typed=True)(self._read_cell)
        self._instant = lru_cache(10_000)(self._read_time)

    def offer(self, row: Mapping[str, Any], known: Offer | None, now: float) -> Offer | None:
        """None if the row is not allowed. `known` is the catalogue's item of that id, which the policy has passed."""
        descriptors, limits = self._layout(tuple(row))
        own: tuple[str, ...] = ()
        kinds, rated = known.kinds if known else own, False
        for key, column in descriptors:
            cell = row[key]
            found = self._cell(column, cell if type(cell) is str else _hashable(cell))
            own += found
            if column in self._mixed:
                kinds = tuple(dict.fromkeys(kinds + found)) if kinds else found
        for key, column in limits:
            cell = row[key]
            if column == "service":
                if cell and (cell in self._blocked or (self._asked and cell != self._asked)):
                    return None
            elif not _missing(cell):
                rated |= column == "min_age"
                if self._is_outside(column, cell, now):
                    return None
        if not self._barred.isdisjoint(own):
            return None
        if known:
            return Offer(known.id, kinds, known.once)
        id = str(row["id"])
        if not self._takes_new or id in self._excluded or (self._needs_age and not rated):
            return None
        if self._required and any(wanted.isdisjoint(own) for wanted in self._required):
            return None
        return Offer(id, kinds, True)

    def expired(self, row: Mapping[str, Any], now: float) -> bool:
        ends = (row[key] for key, column in self._layout(tuple(row)).limits if column == "available_until")
        return any(not _missing(end) and self._is_outside("available_until", end, now) for end in ends)

    def _is_outside(self, column: str, cell: Any, now: float) -> bool:
        if column != "min_age":
            instant = self._instant(column, cell if isinstance(cell, date) else str(cell))
            return instant <= now if column == "available_until" else instant > now
        try:
            return not float(cell) <= self._age
        except (TypeError, ValueError):
            raise InputError(f"min_age {cell!r} is not a number; give it in years") from None

    def _read_layout(self, keys: tuple[str, ...]) -> _Layout:
        columns = [(key, str(key).strip().lower()) for key in keys]
        return _Layout(*([pair for pair in columns if pair[1] in wanted] for wanted in (self._fields, _LIMITS)))

    def _read_cell(self, column: str, cell: object) -> tuple[str, ...]:
        own = [self._kinds.named(self._fields[column], name) for name in cell_names(cell)]
        return tuple(dict.fromkeys([*own, *(broad for kind in own for broad in self._above.get(kind, ()))]))

    def _read_time(self, column: str, cell: str | date) -> float:
        local, has_hour = moment_at(cell, self._zone, column)
        # As in an import, a lifetime that ends on a date takes in that day.
        through = column == "available_until" and not has_hour and local.year < _LAST_YEAR
        return (local + timedelta(days=through)).timestamp()


def broader_kinds(knowledge: Knowledge) -> dict[str, list[str]]:
    above: dict[str, list[str]] = {}
    for narrow, broad in knowledge.view("broader").sort("broad").iter_rows():
        above.setdefault(narrow, []).append(broad)
    return above


def _missing(cell: object) -> bool:
    """A data frame's rows have NaN for it."""
    return cell is None or cell == "" or cell != cell


def _hashable(cell: object) -> object:
    if isinstance(cell, Iterable) and not isinstance(cell, str):
        return tuple(map(str, cell))
    return () if _missing(cell) else cell
