"""What the blend knows of everyone, as plain arrays: a snapshot that later writes do not reach.

Items and services are numbered in the order of their ids, so that no result depends on the order of the codes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar, cast

import numpy as np

from okm.knowledge.arrays import NONE
from okm.knowledge.cache_files import Cache, fingerprint
from okm.rdf.vocabulary import PREFIXES
from okm.recommend.blend.tallies import Array, Finder, Lists

T = TypeVar("T")

Step = Literal["services", "contents"]
STEPS: tuple[Step, ...] = ("services", "contents")

SERIES = PREFIXES["descriptor"] + "series"
NUMBERINGS = (PREFIXES["descriptor"] + "season", PREFIXES["descriptor"] + "episode")

# What a request lacks must not match what an event lacks.
UNSTATED = -2
# Raise it when a remembered array is worked out differently, so that saved ones are not taken for it.
_EDITION = 3


class Now:
    """A situation. One serves all the requests that are made in it, each of which sets its `time`."""

    def __init__(self, time: float, slot: int, context: Array) -> None:
        """`time` is in epoch seconds, or NaN. `context` is dimensions by values, filled up with NONE."""
        stated = context >= 0
        self.time, self.slot = time, slot
        self.context = np.where(stated, context, UNSTATED)
        self.shares = (stated / np.maximum(stated.sum(1, keepdims=True), 1)).astype(np.float32)
        """Like `context`: 1 over the number of values that the dimension has, or 0."""
        self.values = list(zip(self.context.T[:, :, None], self.shares.T[:, :, None], strict=True))
        """Those two, column by column."""
        self.memo: dict[object, Any] = {}
        """For what depends on the situation alone."""


@dataclass
class Log:
    """Events, with each user's together and in order."""

    user: Array
    item: Array
    service: Array
    time: Array
    slot: Array
    reward: Array
    """Of a row that stands for many uses, it grows with their logarithm: one such row must not drown the rest."""
    count: Array
    context: Array
    """Events by dimensions by values, filled up with NONE."""

    def __len__(self) -> int:
        return len(self.user)

    def __getitem__(self, at: slice | Array) -> "Log":
        return Log(*[column[at] for column in vars(self).values()])

    def chosen(self, step: Step) -> Array:
        return self.service if step == "services" else self.item

    def of_step(self, step: Step) -> "Log":
        """The events that name a service, or an item."""
        named = self.chosen(step) != NONE
        return self if np.count_nonzero(named) == len(named) else self[named]

    def now(self, at: int) -> Now:
        return Now(float(self.time[at]), int(self.slot[at]), self.context[at])


class Names(NamedTuple):
    """Of an item, or of a term. Only the order of episodes rests on them."""

    id: Callable[[int], str]
    title: Callable[[int], str]
    term: Callable[[int], str]


@dataclass(frozen=True)
class Stock:
    """The catalogue. A term is a descriptor in one field; an item's service counts as a term too."""

    services: int
    service: Array
    """Of each item, or NONE."""
    terms: Lists
    """Of each item, in order."""
    field: Array
    """Of each term."""
    fields: Sequence[str]
    latitude: Array
    longitude: Array
    names: Names

    @cached_property
    def likens(self) -> Array:
        """For each term, whether items that share it are alike. Two third episodes are not."""
        found: Array = np.array([field not in NUMBERINGS for field in self.fields])[self.field]
        return found

    @cached_property
    def parts(self) -> Array:
        """For each entry of `terms`, 1 over the number of terms that its item has in that field."""
        field, first = self.field[self.terms.values], np.zeros(len(self.terms.values) + 1, np.bool_)
        first[1:-1] = field[1:] != field[:-1]
        first[self.terms.rows.starts] = True
        lengths = np.diff(first.nonzero()[0])
        return (1 / lengths).astype(np.float32).repeat(lengths)

    def size(self, step: Step) -> int:
        return self.services if step == "services" else len(self.service)


class World:
    """`world[Links]` is `Links(world)`, built when it is first needed. The same events give the same values."""

    def __init__(self, stock: Stock, log: Log, dimensions: Sequence[str], cache: Cache | None = None) -> None:
        self.stock, self.log, self.dimensions = stock, log, dimensions
        self.finder = Finder(max(len(stock.service), len(stock.field)) + 1)
        self._cache = cache
        self._built: dict[object, Any] = {}
        self._lasting: dict[object, Any] = {}

    def __getitem__(self, build: Callable[["World"], T]) -> T:
        try:
            return self._built[build]  # type: ignore[no-any-return]
        except KeyError:
            pass
        found = self._built[build] = build(self)
        return found

    def lasting(self, build: Callable[["World"], T]) -> T:
        """The same for a value that rests on the events alone, and names items by their rows in `plays`."""
        if build not in self._lasting:
            self._lasting[build] = build(self)
        return cast(T, self._lasting[build])

    @cached_property
    def plays(self) -> "Plays":
        return Plays(self.log.of_step("contents"), len(self.stock.service))

    def remembered(self, name: str, compute: Callable[["Plays"], dict[str, Array]]) -> dict[str, Array]:
        """Slow arrays that depend only on who chose what in which order, and are kept on disk."""
        if self._cache is None:
            return compute(self.plays)
        return self._cache.arrays(name, self.plays.key, lambda: compute(self.plays))

    def restocked(self, stock: Stock, numbers: Array) -> "World | None":
        """This world with another catalogue of the same services. `numbers` gives each item's new one, or NONE.

        None if the events no longer mean the same: an item of theirs has gone, or has another id or service.
        """
        played = numbers[self.plays.items]
        if (np.diff(played, prepend=NONE) <= 0).any():
            return None
        if (stock.service[played] != self.stock.service[self.plays.items]).any():
            return None
        log = replace(self.log, item=np.append(numbers, NONE).take(self.log.item))
        world = World(stock, log, self.dimensions, self._cache)
        world._lasting = dict(self._lasting)
        return world


class Plays:
    """Who chose which item. Only items with events have a row; the others share the last, which is blank."""

    def __init__(self, log: Log, items: int) -> None:
        self.log = log
        self.count = np.bincount(log.item, minlength=items)
        self.items = np.flatnonzero(self.count)
        self.row = np.full(items, len(self.items))
        self.row[self.items] = np.arange(len(self.items))
        self.rows = self.row[log.item].astype(np.int32)
        self.users = (np.diff(log.user, prepend=NONE) != 0).cumsum(dtype=np.int32) - 1

    @cached_property
    def key(self) -> str:
        return fingerprint(np.array(_EDITION), self.users, self.rows)

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        """The distinct (row, user) pairs."""
        keys = np.sort((self.rows.astype(np.int64) << 32) + self.users)
        keys = keys[np.diff(keys, prepend=NONE) != 0]
        return keys >> 32, keys & 0xFFFFFFFF
