"""Caches with one value for each user, which is built when first asked for and dropped when that user changes."""

from collections import OrderedDict
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import polars as pl

from okm.knowledge.arrays import Codes
from okm.knowledge.base import Knowledge
from okm.knowledge.history import AddedEvents, Events, History, PastSituations
from okm.knowledge.views import RowChange

T = TypeVar("T")
ViewRow = tuple[Any, ...]

_LONG_HISTORY = 2_000


class PerUser(Generic[T]):
    """A value that is computed from one user's events.

    A subclass defines `build`. Its constructor must read whatever else `build` uses, so that changes to it are noticed.
    """

    users_kept: ClassVar[int] = 25_000

    def __init__(self, knowledge: Knowledge) -> None:
        self.history = knowledge.follow(History, self._on_events)
        self.situations = knowledge.follow(PastSituations)
        self._kept: OrderedDict[int, T] = OrderedDict()

    def build(self, events: Events) -> T:
        raise NotImplementedError

    def extend(self, kept: T, new: Events) -> T | None:
        """The value after further events. Define it if that is quicker than `build` on a long history."""
        return None

    def of(self, user: int, recent: Events | None = None) -> T:
        """`recent` are events that came with a request and are not stored. They count as the latest."""
        if recent is not None:
            return self.build(np.concatenate([self.history.of(user), recent]))
        if user in self._kept:
            self._kept.move_to_end(user)
        else:
            self._kept[user] = self.build(self.history.of(user))
            if len(self._kept) > self.users_kept:
                self._kept.popitem(last=False)
        return self._kept[user]

    def is_long(self, user: int) -> bool:
        return len(self.history.of(user)) >= _LONG_HISTORY

    def forget(self, items: Codes) -> None:
        """A handler for items that have changed. If anyone has events on them, every value is dropped."""
        if self.history.has_any(items):
            self._kept.clear()

    def _on_events(self, added: AddedEvents) -> None:
        for user, events in added.users.items():
            kept = self._kept.pop(user, None)
            if kept is None or not self.is_long(user) or user in added.rerated:
                continue
            if (value := self.extend(kept, events)) is not None:
                self._kept[user] = value


class PerUserRows(Generic[T]):
    """A value that is computed from one user's rows of a view. A subclass names the `view` and defines `build`.

    The view's first column is the user's IRI.
    """

    view: ClassVar[str]

    def __init__(self, knowledge: Knowledge) -> None:
        self._rows: dict[str, set[ViewRow]] = {}
        self._kept: dict[str, T] = {}
        self._nothing = self.build([])
        self._add(knowledge.follow_view(self.view, self._on_rows))

    def build(self, rows: list[ViewRow]) -> T:
        """The rows are sorted, and lack the user's column."""
        raise NotImplementedError

    def of(self, user: str) -> T:
        if user not in self._rows:
            return self._nothing
        if user not in self._kept:
            self._kept[user] = self.build(sorted(self._rows[user], key=lambda row: [cell or "" for cell in row]))
        return self._kept[user]

    def _on_rows(self, change: RowChange) -> None:
        for row in change.old.iter_rows():
            self._rows[row[0]].discard(row[1:])
            self._kept.pop(row[0], None)
        self._add(change.new)

    def _add(self, rows: pl.DataFrame) -> None:
        for row in rows.iter_rows():
            self._rows.setdefault(row[0], set()).add(row[1:])
            self._kept.pop(row[0], None)
