"""A least-recently-used cache. Unlike with lru_cache, the caller says how to build each value."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class RecentlyUsed(Generic[T]):
    def __init__(self, room: int) -> None:
        self._room = room
        self._values: OrderedDict[Hashable, T] = OrderedDict()

    def get(self, key: Hashable, build: Callable[[], T]) -> T:
        if (value := self._values.get(key)) is not None:
            self._values.move_to_end(key)
            return value
        value = self._values[key] = build()
        if len(self._values) > self._room:
            self._values.popitem(last=False)
        return value
