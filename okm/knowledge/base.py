"""The caches over one store, kept in step with its commit log."""

from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from typing import Any, TypeVar

import polars as pl

from okm.assets import Assets
from okm.errors import OkmError
from okm.knowledge.arrays import Index
from okm.knowledge.cache_files import Cache
from okm.knowledge.dependencies import REBUILD, Dependencies, Handler
from okm.knowledge.log import KINDS, Head, Log, Touched
from okm.knowledge.pseudonyms import Pseudonyms
from okm.knowledge.reader import Reader
from okm.knowledge.view_rows import ViewRows
from okm.knowledge.views import Columns, RowChange, View, key_of, query_name
from okm.rdf.layout import ONTOLOGY_STATED
from okm.rdf.triple_set import Facts
from okm.stores import Store

T = TypeVar("T")

EVENTS = "events"

# `save` writes a view whose file lags by this many commits, or rows. A view that lags far behind is written without
# a call to `save`, which limits what the next process must catch up on if this one is killed.
_BEHIND, _FAR_BEHIND = (100, 1_000), (400, 5_000)
# A saved view that is not in use is caught up after this many commits, while the log still reaches back to it.
_IDLE_COMMITS = 1_000
# When more rows of a view change than this, rebuilding the caches on it is as quick as updating them.
_MOST_ROWS_FOLLOWED = 20_000


class Knowledge:
    """`knowledge[Catalogue]` is `Catalogue(knowledge)`, built once and kept in step with the graph.

    `okm.knowledge.dependencies` describes the three ways in which a cache is kept in step.
    """

    def __init__(self, store: Store, assets: Assets, cache: Cache, pseudonym: Pseudonyms) -> None:
        self.assets, self.cache, self.pseudonym = assets, cache, pseudonym
        self.reader = Reader(store, assets)
        self.log = Log(self.reader)
        self.head: Head = self.log.head()
        self.users: Index[str] = Index()
        self.items: Index[str] = Index()
        self.services: Index[str] = Index()
        self.descriptors: Index[str] = Index()
        self.situations: Index[str] = Index()
        self.views: dict[str, View] = {}
        self._ontology: Facts | None = None
        self._caches = Dependencies()
        self._saved_at: dict[str, int] = {}
        self._inherited: dict[str, tuple[ViewRows, int, str, int]] = {}
        self._saves = True
        self._idle_checked = self.head.sequence
        self._since = lru_cache(4)(self.log.since)
        self._alternative: Knowledge | None = None

    def __getitem__(self, build: Callable[["Knowledge"], T]) -> T:
        try:
            return self._caches.ready[build]  # type: ignore[no-any-return]
        except KeyError:
            pass
        return self._caches.get(build, self)

    def peek(self, build: Callable[["Knowledge"], T]) -> T | None:
        """The cache if it has been built, and otherwise None. This may be called outside a turn."""
        return self._caches.peek(build)

    def follow(self, build: Callable[["Knowledge"], T], handler: Handler | None = None) -> T:
        """For a cache's constructor: like `knowledge[build]`, but an update of that cache calls the handler.

        Give no handler if you copy nothing out of that cache, and only look things up in it later.
        """
        self._caches.follow(build, handler)
        return self[build]

    def follow_view(self, name: str, handler: Callable[[RowChange], object]) -> pl.DataFrame:
        """For a cache's constructor: like `view(name)`, but a change to the rows calls the handler."""
        self._caches.follow(name, handler)
        return self.view(name)

    def view(self, name: str) -> pl.DataFrame:
        """The rows of queries/views/NAME.rq."""
        return self._open(name).frame

    def rows_of(self, name: str, keys: Collection[str]) -> pl.DataFrame:
        """A view's rows for some of its keys."""
        view = self._open(name)
        view.require(keys)
        return view.rows.of(keys)

    def untracked(self) -> AbstractContextManager[None]:
        """For a cache's constructor: what it reads in this block is no source, as it learns of changes otherwise."""
        return self._caches.untracked()

    def depend_on(self, name: str) -> None:
        """For a cache's constructor: drop the cache when a commit touches a view, or a marker such as BACKGROUND."""
        self._caches.read(name)

    @property
    def ontology(self) -> Facts:
        """The stated ontology. A change to it rebuilds everything."""
        if self._ontology is None:
            self._ontology = Facts(self.reader.triples(ONTOLOGY_STATED))
        return self._ontology

    def advance(self, head: Head, touched: Touched, new_events: Columns | None = None) -> None:
        """Bring the views and caches up to date with commits that the store has taken.

        If `new_events` is given, it is all that the commits add to the view of events, and that query is not run.
        """
        if head.sequence == self.head.sequence + 1:
            self.log.remember(head.sequence, touched)
        self.head = head
        if touched.whole.issuperset(KINDS):
            return self.forget()
        for name in sorted(touched.whole.difference(KINDS)):
            self._tell_caches(name, REBUILD)
        try:
            for view in sorted(self.views.values(), key=_precedence):
                if view.name == EVENTS and new_events is not None:
                    self.add_events(new_events)
                elif change := view.follow(touched):
                    self._notify(view, change)
        except BaseException:
            self.forget()
            raise
        return self._keep_up()

    def add_events(self, rows: Columns) -> None:
        """Append rows to the view of events, which must be open. If they are then not stored, call `forget`."""
        if rows:
            view = self.views[EVENTS]
            self._notify(view, view.append(rows))

    def forget(self) -> None:
        self.views.clear()
        self._alternative = None
        self._caches.clear()
        self._inherited.clear()
        self.log.forget()
        self._ontology = None

    def with_settings(self, values: Mapping[str, str]) -> "Knowledge":
        """The same knowledge as if some settings had other values. Only the latest one is kept up to date."""
        self._alternative = _WithSettings(self, values) if values else None
        return self._alternative or self

    def fork(self) -> "Knowledge":
        """A Knowledge for another thread, with caches of its own. It starts from the views' rows as they are now.

        It may be given a copy of the store that is later thrown away, so it writes no files until `save` is called.
        """
        fork = Knowledge(self.reader.store, self.assets, self.cache, self.pseudonym)
        fork.reader.text, fork._ontology, fork._saves = self.reader.text, self._ontology, False
        at = self.head.sequence, self.head.stamp
        fork._inherited = self._inherited | {
            name: (view.rows.copy(), *at, view.unsaved) for name, view in self.views.items()
        }
        fork._saved_at = dict(self._saved_at)
        return fork

    def catch_up_with(self, fork: "Knowledge") -> None:
        """Go on from the commits that a fork has made to the same store. Its views are kept, and no cache is."""
        views = self.fork()._inherited | fork.fork()._inherited
        self.forget()
        self.head, self._inherited, self._saved_at = fork.head, views, fork._saved_at | self._saved_at

    def builders(self) -> list[Callable[["Knowledge"], Any]]:
        """The classes and functions whose caches are in memory."""
        return self._caches.builders()

    def save(self) -> None:
        """Write out the views whose saved rows are missing or behind."""
        self._saves = True
        self._load_idle()
        for view in self.views.values():
            if not view.rows.file or self._is_behind(view, *_BEHIND):
                self._save(view)

    def _notify(self, view: View, change: RowChange) -> None:
        self._tell_caches(view.name, change if change.size <= _MOST_ROWS_FOLLOWED else REBUILD)

    def _tell_caches(self, source: str, change: object) -> None:
        self._caches.notify(source, change)
        if self._alternative:
            self._alternative._caches.notify(source, change)

    def _keep_up(self) -> None:
        if self._saves:
            if self.head.sequence - self._idle_checked >= _BEHIND[0]:
                self._load_idle()
            for view in self.views.values():
                if self._is_behind(view, *_FAR_BEHIND):
                    self._save(view)

    def _is_behind(self, view: View, commits: int, rows: int) -> bool:
        return self.head.sequence - self._saved_at[view.name] >= commits or view.unsaved >= rows

    def _save(self, view: View) -> None:
        self.cache.save_rows(view.name, view.query, view.rows, self.head)
        self._saved_at[view.name], view.unsaved = self.head.sequence, 0

    def _load_idle(self) -> None:
        self._idle_checked = self.head.sequence
        for name, (sequence, stamp) in self.cache.saved_views().items():
            if name not in self.views and self.head.sequence - sequence >= _IDLE_COMMITS:
                # Its query may have been deleted or broken. That is reported when the view is needed.
                with suppress(OkmError):
                    kind = key_of(name, self.reader.text(query_name(name))) or "term"
                    if kind not in self._since(sequence, stamp, self.head).whole:
                        self.views[name] = self._load(name)

    def _open(self, name: str) -> View:
        self.depend_on(name)
        if name not in self.views:
            view = self.views[name] = self._load(name)
            if self._saves and self._is_behind(view, *_FAR_BEHIND):
                self._save(view)
        return self.views[name]

    def _load(self, name: str) -> View:
        query = self.reader.text(query_name(name))
        if name in self._inherited:
            rows, sequence, stamp, unsaved = self._inherited.pop(name)
            rows = rows.copy()
        elif saved := self.cache.rows(name, query, key_of(name, query)):
            (rows, sequence, stamp), unsaved = saved, 0
            self._saved_at[name] = sequence
        else:
            self._saved_at[name] = self.head.sequence
            return View(name, query, self.reader)
        view = View(name, query, self.reader, rows)
        view.unsaved = unsaved
        view.follow(self._since(sequence, stamp, self.head))
        return view


class _WithSettings(Knowledge):
    """It shares another's store, codes and views, and builds caches of its own from them."""

    def __init__(self, base: Knowledge, values: Mapping[str, str]) -> None:
        self._base, self._values, self._caches = base, dict(values), Dependencies()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._base, name)

    def view(self, name: str) -> pl.DataFrame:
        rows = super().view(name)
        if name != "settings":
            return rows
        return rows.with_columns(value=pl.col("key").replace_strict(self._values, default=pl.col("value")))


def _precedence(view: View) -> tuple[int, bool]:
    """The order in which views are updated: items before their descriptors, and both before the events on them."""
    return KINDS.index(view.key or "term"), view.name != "items"
