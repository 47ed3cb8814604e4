"""The one way in which outsiders' SPARQL runs.

While a server holds a workspace, that is in worker processes, on a copy of the store, within the server's limits.
Otherwise a stored query, which runs unattended, goes to a worker with wider limits. One that is typed runs in the
caller's own process, and whoever wrote it can interrupt it.
"""

import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from functools import lru_cache, partial
from typing import TypeVar
from weakref import WeakKeyDictionary

from okm.errors import LimitError
from okm.knowledge.base import Knowledge
from okm.querying.confinement import confined, own_pool
from okm.querying.jobs import result
from okm.querying.pool import Pool
from okm.querying.public import Withheld
from okm.querying.query_limits import Limits
from okm.querying.query_runner import Outline, Scope, checked, outline
from okm.querying.store_copies import Copies, Holder
from okm.rdf.sparql_vetting import explained
from okm.sparql import vetted
from okm.stores import QueryResult
from okm.stores.embedded import EmbeddedStore

T = TypeVar("T")

# Recommendations come first.
_NICENESS = 5
# For this long, a filter or a signal that has run away is refused without being tried.
_BARRED_SECONDS = 60
# Oxigraph recurses on each operator of a chain, by up to 1.3 kB a character. Only the part that is used takes memory.
# Python on Windows refuses a stack of 256 MB.
_STACK_BYTES = (255 if sys.platform == "win32" else 320) << 20

_open: list["Sandbox"] = []
_watched: WeakKeyDictionary[Holder, "_Unserved | None"] = WeakKeyDictionary()
_setting_stack = threading.Lock()


class Sandbox(Copies):
    """From its making until the workspace closes, that workspace's queries and updates run here."""

    def __init__(self, workspace: Holder, limits: Limits) -> None:
        super().__init__(workspace)
        self.limits = limits
        self.pool = Pool(limits.workers, limits.seconds, "seconds", limits.memory_mb, _NICENESS)
        # Stored queries run within a turn. In one pool, they could wait for a query that waits for that turn.
        self._stored = Pool(2, limits.signal_seconds, "signal_seconds", limits.memory_mb, 0)
        self.updater = Pool(1, limits.seconds, "seconds", limits.memory_mb, 0)
        self.updating = threading.Lock()
        """Updates go one at a time. So those that wait for an import take no worker from the queries."""
        self.withheld = Withheld()
        self._barred: dict[str, tuple[float, str]] = {}
        with workspace.turn():
            _open.insert(0, self)
        workspace.before_close.append(self._close)
        workspace.after_erasure.append(self._let_go)

    def in_turn(self, text: str, job: Callable[[], T]) -> T:
        """Run a job that all other requests wait for. `text` is the stored query that it is about."""
        until, cause = self._barred.get(text, (0.0, ""))
        if time.monotonic() < until:
            raise LimitError(cause)
        try:
            with self._stored.place():
                return self._stored.run(job)
        except LimitError as error:
            self._barred[text] = time.monotonic() + _BARRED_SECONDS, str(error)
            raise

    def _let_go(self, _: str | None = None) -> None:
        for pool in (self.pool, self._stored, self.updater):
            pool.dismiss()
        self.drop()
        self.withheld = Withheld()

    def _close(self) -> None:
        _open.remove(self)
        self._let_go()


class _Unserved(Copies):
    """Where a workspace's stored queries run while no server holds it."""

    def __init__(self, workspace: Holder) -> None:
        super().__init__(workspace)
        self.pool = own_pool(workspace.knowledge.assets.workspace)
        workspace.before_close.append(self._close)
        workspace.after_erasure.append(self._let_go)

    def _let_go(self, _: str | None = None) -> None:
        self.pool.dismiss()
        self.drop()

    def _close(self) -> None:
        del _watched[self.workspace]
        self._let_go()


def watch(workspace: Holder) -> None:
    """Have its stored queries run within limits. Nothing is started until one does."""
    _watched[workspace] = None


def sandbox_of(workspace: Holder) -> Sandbox | None:
    return next((sandbox for sandbox in _open if sandbox.workspace is workspace), None)


def stored_outline(knowledge: Knowledge, text: str) -> Outline:
    """What a filter's or a signal's query gives. It is refused if it is faulty."""
    return knowledge[_outlines](text)


def stored_result(knowledge: Knowledge, text: str, bound: str) -> QueryResult:
    """Within a turn, run a filter's or a signal's `text`, which is `bound` to a request's values."""
    if sandbox := _serving(knowledge):
        with sandbox.copy() as (path, _):
            return sandbox.in_turn(text, partial(result, path, bound, Scope(), None, sandbox.limits.result_bytes))
    if unserved := _unserved(knowledge):
        with unserved.copy() as (path, _):
            return confined(unserved.pool, "the query", partial(result, path, bound, Scope(), None, sys.maxsize))
    return unconfined(knowledge, bound, Scope())


def unconfined(knowledge: Knowledge, text: str, scope: Scope) -> QueryResult:
    store = knowledge.reader.store
    if not isinstance(store, EmbeddedStore):
        dataset = scope.dataset(on_deep_stack(partial(checked, text)))
        vetted(text)  # it has a parser of its own
        return store.query(text, *dataset)

    def run() -> QueryResult:
        dataset = scope.dataset(checked(text))
        with explained(text):
            return store.query(text, *dataset)

    return on_deep_stack(run)


def on_deep_stack(job: Callable[[], T]) -> T:
    """On a thread whose stack the longest query allowed does not overflow. Meanwhile this one can be interrupted."""
    done: Future[T] = Future()

    def work() -> None:
        try:
            done.set_result(job())
        except BaseException as error:
            # Oxigraph's iterators must be dropped by the thread that made them, and tracebacks hold on to them.
            cause: BaseException | None = error
            while cause:
                traceback.clear_frames(cause.__traceback__)
                cause = cause.__context__
            done.set_exception(error)

    with _setting_stack:
        usual = threading.stack_size(_STACK_BYTES)
        try:
            threading.Thread(target=work, daemon=True).start()
        finally:
            threading.stack_size(usual)
    return done.result()


def _serving(knowledge: Knowledge) -> Sandbox | None:
    return next((sandbox for sandbox in _open if sandbox.workspace.knowledge is knowledge), None)


def _unserved(knowledge: Knowledge) -> _Unserved | None:
    for held in _watched.keyrefs():
        # One that has had no turn yet has no knowledge.
        if (workspace := held()) and getattr(workspace, "knowledge", None) is knowledge:
            _watched[workspace] = _watched.get(workspace) or _Unserved(workspace)
            return _watched[workspace]
    return None


def _outlines(knowledge: Knowledge) -> Callable[[str], Outline]:
    @lru_cache(256)
    def outlined(text: str) -> Outline:
        # Even on an empty store, a query can run for ever.
        sandbox, job = _serving(knowledge), partial(outline, text)
        if sandbox:
            return sandbox.in_turn(text, job)
        unserved = _unserved(knowledge)
        return confined(unserved.pool, "the query", job) if unserved else on_deep_stack(job)

    return outlined
