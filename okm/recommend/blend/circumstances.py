"""Situations as the blend reads them: an hour of the week, and the values of each other dimension."""

from collections.abc import Collection, Hashable, Mapping
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from okm.compiling import Ints
from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.base import Knowledge
from okm.knowledge.dependencies import REBUILD, UNCHANGED, Outcome
from okm.knowledge.fields import Fields, Values
from okm.knowledge.history import PastSituations
from okm.rdf.layout import local_name
from okm.rdf.vocabulary import CONTEXT
from okm.recommend.blend.clock import HOURS, NO_HOUR, NO_SLOT, NO_WEEKDAY, WEEKDAYS, circumstance_texts
from okm.recommend.request import Request

WEEKPART, DAYPART = CONTEXT.iri + "weekpart", CONTEXT.iri + "daypart"
CLOCK_PARTS = (CONTEXT.weekday, WEEKPART, DAYPART)
_MOST_VALUES = 8
# A part of the day or week that the caller names overrules the clock that it would be derived from.
_OVERRULES = {DAYPART: CONTEXT.hour, WEEKPART: CONTEXT.weekday}
# It stands for a value that no event has had.
_NEW_VALUE = np.iinfo(np.int32).max

Cell = tuple[str, str]


class Circumstances:
    """`slots` and `contexts` are by situation code. The spare entries, and the last, for NONE, are blank."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._past, self._codes = knowledge.follow(PastSituations, self._on_situations), knowledge.situations
        self._known = len(self._past.dimensions)
        self.slots, self.contexts = np.full(1, NO_SLOT, np.int32), np.zeros((1, 0, 1), np.int32)
        self.dimensions: list[str] = []
        self._enter(np.arange(len(self._past.setting) - 1), first=True)
        self._read = (CONTEXT.hour, CONTEXT.weekday, *self.dimensions)

    def _on_situations(self, situations: Codes) -> Outcome:
        return UNCHANGED if len(self._past.dimensions) == self._known and self._enter(situations) else REBUILD

    def marks(self) -> NDArray[Any]:
        """For each cell, and last for NONE, a number that is the same in every run."""
        return np.array([*map(_mark, self._past.cells.keys), 0], np.uint32)

    def key_of(self, request: Request) -> Hashable:
        """Requests with equal keys have the same Present."""
        situation, contexts = request.situation, request.params.contexts
        named_parts = map(dict(situation.given).__contains__, _OVERRULES)
        return *map(situation.cells.get, self._read), *named_parts, contexts if contexts is None else tuple(contexts)

    def of(self, cells: Mapping[str, Collection[Cell]]) -> tuple[int, Ints]:
        """The slot and the context of a request's situation."""
        values = [sorted(cells.get(dimension, ()), key=_mark)[:_MOST_VALUES] for dimension in self.dimensions]
        context = np.full((len(values), max(map(len, values), default=0) or 1), NONE, np.int32)
        for row, held in zip(context, values, strict=True):
            row[: len(held)] = [_NEW_VALUE if code == NONE else code for code in map(self._past.cells.get, held)]
        hour = min(map(_hour, cells.get(CONTEXT.hour, ())), default=NO_HOUR)
        return min(map(_weekday, cells.get(CONTEXT.weekday, ())), default=NO_WEEKDAY) * HOURS + hour, context

    def _enter(self, situations: Codes, *, first: bool = False) -> bool:
        """False if they do not fit the dimensions so far."""
        owner, cell = self._past.cells_of(situations)
        codes, at = np.unique(cell, return_inverse=True)
        cells = [self._past.cells.keys[code] for code in codes.tolist()]
        hour, weekday = np.full(len(situations), NO_HOUR), np.full(len(situations), NO_WEEKDAY)
        np.minimum.at(hour, owner, np.array([*map(_hour, cells)], np.int64)[at])
        np.minimum.at(weekday, owner, np.array([*map(_weekday, cells)], np.int64)[at])

        # The slot tells the day better, wherever there is an hour too.
        hourless = {cells[each][0] for each in np.unique(at[hour[owner] == NO_HOUR]).tolist()}
        dimensions = ({name for name, _ in cells} - {CONTEXT.hour, CONTEXT.weekday, WEEKPART}) | hourless
        if first:
            self.dimensions = sorted(dimensions)
        columns = {name: column for column, name in enumerate(self.dimensions)}
        column = np.array([columns.get(name, NONE) for name, _ in cells], np.int64)[at]
        order = np.lexsort((np.array([*map(_mark, cells)])[at], column, owner))
        order = order[column[order] != NONE]
        owner, column, cell = owner[order], column[order], cell[order]
        group = owner * len(columns) + column
        place = np.arange(len(group)) - group.searchsorted(group)
        depth = min(place.max(initial=0) + 1, _MOST_VALUES)
        if first:
            self.contexts = np.full((1, len(columns), depth), NONE, np.int32)
        elif depth > self.contexts.shape[2] or not dimensions <= columns.keys():
            return False

        # The arrays double when they are full, so that a new situation seldom costs a copy of them.
        if more := (1 << len(self._codes).bit_length()) - len(self.slots):
            self.slots = np.pad(self.slots, (0, more), constant_values=NO_SLOT)
            self.contexts = np.pad(self.contexts, ((0, more), (0, 0), (0, 0)), constant_values=NONE)
        self.slots[situations] = weekday * HOURS + hour
        kept = place < depth
        self.contexts[situations[owner[kept]], column[kept], place[kept]] = cell[kept]
        return True


class Present:
    """A request's own situation."""

    def __init__(self, request: Request, circumstances: Circumstances) -> None:
        self._knowledge, self._dimensions = request.knowledge, circumstances.dimensions
        self._cells = {name: held for name, held in request.situation.cells.items() if counts(request, name)}
        for property, _ in request.situation.given:
            self._cells.pop(_OVERRULES.get(property, ""), None)
        self.slot, self.context = circumstances.of(self._cells)

    @cached_property
    def texts(self) -> list[str]:
        """Each circumstance in words, such as "around 08:00" and "when place is home"."""
        fields, values = self._knowledge[Fields].by_property, self._knowledge[Values]
        texts = circumstance_texts(self.slot)
        for dimension in self._dimensions:
            names = " and ".join(values.name(value) for _, value in self._cells.get(dimension, ()))
            texts.append(f"when {fields[dimension].key} is {names}")
        return texts


def counts(request: Request, property: str) -> bool:
    """Whether the request lets a context dimension count. `contexts=()` lets none."""
    if request.params.contexts is None:
        return True
    field = request.knowledge[Fields].by_property.get(property)
    return field is not None and field.key in map(str.lower, request.params.contexts)


def _mark(cell: Cell) -> int:
    return crc32(" ".join(cell).encode(errors="replace"))


def _hour(cell: Cell) -> int:
    return int(cell[1]) % 24 if cell[0] == CONTEXT.hour and cell[1].isdecimal() else NO_HOUR


def _weekday(cell: Cell) -> int:
    day = local_name(cell[1]) if cell[0] == CONTEXT.weekday else ""
    return WEEKDAYS.index(day) if day in WEEKDAYS else NO_WEEKDAY
