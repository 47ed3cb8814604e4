"""Decides where SPARQL that okm did not write is run.

In a server, it runs in worker processes, on a copy of the store, within the server's limits. Without a server, a stored
query runs in a worker with wider limits, and a query that the user types runs in their own process, where they can
interrupt it.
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
from okm.querying.confinement import own_pool, run_with_limits
from okm.querying.jobs import result
from okm.querying.pool import Pool
from okm.querying.public import Withheld
from okm.querying.query_limits import Limits
from okm.querying.query_runner import QueryOutline, Scope, checked, outline
from okm.querying.store_copies import SandboxedWorkspace, StoreCopies
from okm.rdf.sparql_vetting import explained
from okm.sparql import vetted
from okm.stores import QueryResult
from okm.stores.embedded import EmbeddedStore

T = TypeVar("T")

# Queries run at a lower priority than recommendations.
_NICENESS = 5
_REFUSED_SECONDS = 60
# Oxigraph recurses on each operator of a chain, by up to 1.3 kB a character. Only the part that is used takes memory.
# Python on Windows refuses a stack of 256 MB.
_STACK_BYTES = (255 if sys.platform == "win32" else 320) << 20

_sandboxes: list["Sandbox"] = []
_runners: WeakKeyDictionary[SandboxedWorkspace, "_StoredQueryRunner | None"] = WeakKeyDictionary()
_setting_stack = threading.Lock()


class Sandbox(StoreCopies):
    """A server's workers and store copies. The workspace's queries and updates run here until it closes."""

    def __init__(self, workspace: SandboxedWorkspace, limits: Limits) -> None:
        super().__init__(workspace)
        self.limits = limits
        self.pool = Pool(limits.workers, limits.seconds, "seconds", limits.memory_mb, _NICENESS)
        # Stored queries run within a turn. In one pool, they could wait for a query that waits for that turn.
        self._stored = Pool(2, limits.signal_seconds, "signal_seconds", limits.memory_mb, 0)
        self.updater = Pool(1, limits.seconds, "seconds", limits.memory_mb, 0)
        self.updating = threading.Lock()
        """Held during an update, so that updates which wait for an import take no workers from queries."""
        self.withheld = Withheld()
        self._refused: dict[str, tuple[float, str]] = {}
        with workspace.turn():
            _sandboxes.insert(0, self)
        workspace.before_close.append(self._close)
        workspace.after_erasure.append(self._drop_workers_and_copies)

    def run_stored_query(self, text: str, job: Callable[[], T]) -> T:
        """Run a job for the stored query `text`, while the caller holds the workspace's lock.

        Other requests wait meanwhile, so a query that passes a limit is refused for the next minute without being run.
        """
        until, cause = self._refused.get(text, (0.0, ""))
        if time.monotonic() < until:
            raise LimitError(cause)
        try:
            with self._stored.slot():
                return self._stored.run(job)
        except LimitError as error:
            self._refused[text] = time.monotonic() + _REFUSED_SECONDS, str(error)
            raise

    def _drop_workers_and_copies(self, _: str | None = None) -> None:
        self.drop(self.pool, self._stored, self.updater)
        self.withheld = Withheld()

    def _close(self) -> None:
        _sandboxes.remove(self)
        self._drop_workers_and_copies()


class _StoredQueryRunner(StoreCopies):
    """The worker and the store copies for stored queries when there is no server."""

    def __init__(self, workspace: SandboxedWorkspace) -> None:
        super().__init__(workspace)
        self.pool = own_pool(workspace.knowledge.assets.workspace)
        workspace.before_close.append(self._close)
        workspace.after_erasure.append(self._drop_workers_and_copies)

    def _drop_workers_and_copies(self, _: str | None = None) -> None:
        self.drop(self.pool)

    def _close(self) -> None:
        del _runners[self.workspace]
        self._drop_workers_and_copies()


def watch(workspace: SandboxedWorkspace) -> None:
    """Make a workspace's stored queries run within limits. No process starts until one is run."""
    _runners[workspace] = None


def sandbox_of(workspace: SandboxedWorkspace) -> Sandbox | None:
    return next((sandbox for sandbox in _sandboxes if sandbox.workspace is workspace), None)


def stored_outline(knowledge: Knowledge, text: str) -> QueryOutline:
    """The variables and the dataset of a filter's or a signal's query. It raises if the query is faulty."""
    return knowledge[_outlines](text)


def stored_result(knowledge: Knowledge, text: str, bound: str) -> QueryResult:
    """Run a filter's or a signal's query, within a turn. `bound` is its `text` with a request's values filled in."""
    if sandbox := _sandbox_for(knowledge):
        size = sandbox.limits.result_bytes
        return sandbox.on_copy(
            lambda path, _: sandbox.run_stored_query(text, partial(result, path, bound, Scope(), None, size))
        )
    if runner := _runner_for(knowledge):
        pool = runner.pool
        return runner.on_copy(
            lambda path, _: run_with_limits(pool, "the query", partial(result, path, bound, Scope(), None, sys.maxsize))
        )
    return unconfined(knowledge, bound, Scope())


def unconfined(knowledge: Knowledge, text: str, scope: Scope) -> QueryResult:
    """Run a query in this process, with no limits."""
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
    """Run a job on a thread whose stack is deep enough for the longest query. The caller can be interrupted."""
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


def _sandbox_for(knowledge: Knowledge) -> Sandbox | None:
    return next((sandbox for sandbox in _sandboxes if sandbox.workspace.knowledge is knowledge), None)


def _runner_for(knowledge: Knowledge) -> _StoredQueryRunner | None:
    for held in _runners.keyrefs():
        # One that has had no turn yet has no knowledge.
        if (workspace := held()) and getattr(workspace, "knowledge", None) is knowledge:
            _runners[workspace] = _runners.get(workspace) or _StoredQueryRunner(workspace)
            return _runners[workspace]
    return None


def _outlines(knowledge: Knowledge) -> Callable[[str], QueryOutline]:
    @lru_cache(256)
    def outlined(text: str) -> QueryOutline:
        # Even on an empty store, a query can run for ever.
        sandbox, job = _sandbox_for(knowledge), partial(outline, text)
        if sandbox:
            return sandbox.run_stored_query(text, job)
        runner = _runner_for(knowledge)
        return run_with_limits(runner.pool, "the query", job) if runner else on_deep_stack(job)

    return outlined
