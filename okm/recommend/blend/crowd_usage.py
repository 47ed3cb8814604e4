"""Everyone's events up to a fit, from which the features build their tables."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from okm.compiling import Ints, Vector
from okm.knowledge.arrays import NONE, Codes, Floats, joined
from okm.knowledge.base import Knowledge
from okm.knowledge.cache_files import Arrays, Cache, fingerprint
from okm.knowledge.history import Events, History
from okm.knowledge.item_copies import Copies
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot, Step, places_in
from okm.recommend.blend.circumstances import Circumstances

T = TypeVar("T")

# Raise it when a saved table is worked out differently, so that old files are not taken for it.
_EDITION = 6


def events_through(knowledge: Knowledge, ordinal: int) -> Events:
    """A copy of the events up to an ordinal, user after user, as they were when they came."""
    iris, history = knowledge.users.keys, knowledge[History]
    events = joined([history.of(NONE), *map(history.of, sorted(history.by_user, key=iris.__getitem__))])
    if (later := events["ordinal"] > ordinal).any():
        events = events.compress(~later)
    # A rating after the ordinal may have replaced one of these.
    events["reward"], events["replaced"] = events["worth"], False
    return knowledge[Copies].shared(events)


class PastContexts:
    """The situations of the events so far, which later ones do not change."""

    def __init__(self, circumstances: Circumstances) -> None:
        self.dimensions = circumstances.dimensions
        self.slots, self.values = circumstances.slots.copy(), circumstances.contexts.copy()


def chosen_ids(events: Events, catalogue: CatalogueSnapshot, step: Step) -> Codes:
    """Each event's item or service, or NONE if it names none that the catalogue has."""
    item = np.minimum(events["item"], catalogue.size)
    if step == "services":
        return np.where(item == NONE, events["service"], np.append(catalogue.service, NONE)[item])
    return np.where(places_in(catalogue.in_id_order[step], catalogue.size)[item] == NONE, NONE, item)


class Usage:
    """The events that name an option of one step, as columns, user after user.

    Tables about the crowd have a row for each option that has events, the most used first, and then one blank row for
    all the others. So their size follows the events and not the catalogue, and the rows most read lie together.
    """

    basis = ""
    """That of the fit which these events serve. What is saved for one fit is not taken for another."""

    def __init__(
        self, step: Step, events: Events, catalogue: CatalogueSnapshot, past: PastContexts, cache: Cache | None = None
    ) -> None:
        self.step, self.past, self.dimensions, self._cache = step, past, past.dimensions, cache
        ids, options = chosen_ids(events, catalogue, step), catalogue.in_id_order[step]
        named = ids != NONE
        size = catalogue.size if step == "contents" else catalogue.service_count
        counts = np.bincount(ids[named], minlength=size)
        used = options[counts[options] > 0]
        self.ids: Ints = used[np.argsort(-counts[used], kind="stable")].astype(np.int32)
        """By row."""
        self.blank = len(self.ids)
        self.counts: Codes = np.append(counts[self.ids], 0)
        """By row: the number of events."""

        self.row: Ints = self.rows_by_id(size)[ids[named]]
        self.user: Ints = (np.diff(events["user"][named], prepend=NONE - 1) != 0).cumsum(dtype=np.int32) - 1
        self.users = int(self.user.max(initial=NONE)) + 1
        self.time: Floats = events["time"][named]
        self.situation: Ints = (np.minimum(events["situation"][named], len(past.slots) - 1) % len(past.slots)).astype(
            np.int32
        )
        self.uses: Vector = np.where(events["rated"], 1, np.maximum(events["count"], 1))[named].astype(np.float32)
        self.reward: Vector = (events["reward"][named] * (1 + np.log(self.uses)) / self.uses).astype(np.float32)
        self._tables: dict[object, Any] = {}

    def rows_by_id(self, size: int) -> Ints:
        rows = np.full(size + 1, self.blank, np.int32)
        rows[self.ids] = np.arange(self.blank)
        return rows

    def table(self, build: Callable[["Usage"], T]) -> T:
        """`build(self)`, worked out once."""
        if build not in self._tables:
            self._tables[build] = build(self)
        return cast(T, self._tables[build])

    def saved(self, name: str, compute: Callable[["Usage"], Arrays], key: str = "") -> Arrays:
        """Slow arrays that depend only on who chose which row in what order, and on a `key`. They are saved too."""
        if self._cache is None:
            return self.table(compute)
        return self._cache.arrays(name, self._key + key, lambda: compute(self))

    def take_tables_of(self, other: "Usage") -> None:
        """After a change to the catalogue: keep what was built, if the events still mean the same."""
        if other.step == self.step and np.array_equal(other.ids, self.ids) and np.array_equal(other.row, self.row):
            self._tables = other._tables

    @cached_property
    def pairs(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The distinct pairs of a row and a user, in order."""
        keys = np.sort((self.row.astype(np.int64) << 32) + self.user)
        keys = keys[np.diff(keys, prepend=NONE) != 0]
        return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)

    @cached_property
    def _key(self) -> str:
        return fingerprint(np.array(_EDITION), self.user, self.row)
