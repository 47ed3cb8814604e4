"""Records what each cache was built from, and passes a change on to the caches that depend on it.

A cache keeps in step with the graph in one of three ways:

1. It is rebuilt. This is the default: whatever its constructor reads with `knowledge[...]` or `knowledge.view(...)`
   becomes a source, and the cache is dropped when a source changes.
2. It holds one value for each user, and drops only that user's. It subclasses `PerUser` or `PerUserRows`.
3. It is updated in place. Its constructor reads a source with `knowledge.follow(...)` or `knowledge.follow_view(...)`,
   and names a handler that is called with each change of that source.

A handler returns what its own dependents need to know:

    REBUILD      it cannot apply this change, so the cache is dropped, and so are all that were built on it
    UNCHANGED    nothing that a dependent could have read is different
    other        the cache has changed. Its followers' handlers get this value, and its other dependents are dropped
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Final, TypeVar

T = TypeVar("T")
Handler = Callable[[Any], object]


class Outcome(Enum):
    REBUILD = "rebuild"
    UNCHANGED = "unchanged"


REBUILD: Final = Outcome.REBUILD
UNCHANGED: Final = Outcome.UNCHANGED


@dataclass
class _Entry:
    value: Any = None
    sources: dict[Hashable, list[Handler] | None] = field(default_factory=dict)
    """Each source with the handlers that follow it, or with None if a change to it drops the cache."""


class Dependencies:
    """A source is a view's name, or the class or function that builds another cache."""

    def __init__(self) -> None:
        # A cache is entered when its constructor returns, so it always comes after its sources.
        self._entries: dict[Callable[..., Any], _Entry] = {}
        self._under_construction: list[_Entry] = []
        self.ready: dict[Callable[..., Any], Any] = {}
        """Caches that `get` would merely hand out. A request reads thirty, so `Knowledge` looks here first."""

    def get(self, build: Callable[[Any], T], argument: object) -> T:
        entry = self._entries.get(build)
        if entry is None:
            entry = _Entry()
            self._under_construction.append(entry)
            # What a constructor reads must be recorded.
            self.ready.clear()
            try:
                entry.value = build(argument)
            finally:
                self._under_construction.pop()
            self._entries[build] = entry
        if self._under_construction:
            self.read(build)
        else:
            self.ready[build] = entry.value
        value: T = entry.value
        return value

    def peek(self, build: Callable[[Any], T]) -> T | None:
        entry = self._entries.get(build)
        return entry.value if entry else None

    def read(self, source: Hashable) -> None:
        """Note that the cache under construction, if there is one, depends on a source."""
        if self._under_construction:
            self._under_construction[-1].sources.setdefault(source, None)

    def follow(self, source: Hashable, handler: Handler | None) -> None:
        """Note that the cache under construction survives changes of a source."""
        if self._under_construction:
            sources = self._under_construction[-1].sources
            sources[source] = [*(sources.get(source) or ()), *([handler] if handler else ())]

    @contextmanager
    def untracked(self) -> Iterator[None]:
        self._under_construction.append(_Entry())
        try:
            yield
        finally:
            self._under_construction.pop()

    def notify(self, source: Hashable, change: object) -> None:
        """Update or drop every cache that depends on a source. If the change is REBUILD, all of them are dropped."""
        changes: dict[Hashable, list[object]] = {source: [change]}
        for build, entry in list(self._entries.items()):
            if changes.keys().isdisjoint(entry.sources):
                continue
            if results := _apply(entry, changes):
                changes[build] = results
                if results[0] is REBUILD:
                    del self._entries[build]
                    self.ready.pop(build, None)

    def builders(self) -> list[Callable[..., Any]]:
        return list(self._entries)

    def clear(self) -> None:
        self._entries.clear()
        self.ready.clear()


def _apply(entry: _Entry, changes: dict[Hashable, list[object]]) -> list[object]:
    """Call a cache's handlers. Returns the changes that they report, or [REBUILD]."""
    calls = []
    for source, happened in changes.items():
        if source in entry.sources:
            handlers = entry.sources[source]
            if handlers is None or happened[0] is REBUILD:
                return [REBUILD]
            calls += [(handler, change) for change in happened for handler in handlers]
    results = []
    for handler, change in calls:
        result = handler(change)
        if result is REBUILD:
            return [REBUILD]
        if result is not UNCHANGED:
            results.append(result)
    return results
