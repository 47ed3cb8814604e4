"""The threads that look after a shared workspace: one follows the server, and one does what takes long."""

import atexit
import logging
import threading
import time
from typing import TYPE_CHECKING

from okm.errors import OkmError, StoreRefusalError, WorkspaceError
from okm.knowledge.client_graphs import own_graphs
from okm.rdf.layout import STATED
from okm.sharing import compaction
from okm.sharing.state import State, look

if TYPE_CHECKING:
    from okm.workspace.shared import SharedWorkspace

log = logging.getLogger("okm")

_POLL_SECONDS, _LINGERING_POLL_SECONDS = 0.2, 0.03
_CHORE_SECONDS = 0.25
# Work that has failed is not tried again before this many times what it took, or this long.
_RETRY_TIMES, _RETRY_SECONDS = 2, 30.0
# A graph is compared again no sooner than this many times what that took.
_COMPARE_TIMES = 50
_FAILED = "okm failed unexpectedly while following the store; the log says where"


class Keeper:
    def __init__(self, workspace: "SharedWorkspace") -> None:
        self._workspace, self._lease = workspace, workspace.lease
        self._stopped = threading.Event()
        self._state: State | None = None
        self._due: dict[str, float] = {}
        """When each graph is next compared."""
        self._may_write = True
        self._started = self._tidy_at = time.monotonic()

    def start(self) -> None:
        # The others would wait for a script that ends without closing.
        atexit.register(self._workspace.close)
        for name, work in (("okm follower", self._watch), ("okm upkeep", self._do_chores)):
            threading.Thread(target=work, name=name, daemon=True).start()

    def stop(self) -> None:
        """The caller holds the pen. A command that has written may be all that ever runs, so it tidies up too."""
        workspace = self._workspace
        atexit.unregister(workspace.close)
        try:
            if workspace.has_written and not workspace.fault:
                self._tidy(look(workspace.store))
        except OkmError as error:
            log.warning("%s", error)
        finally:
            self._stopped.set()
        try:
            if self._lease.queued and not workspace.fault:
                self._lease.leave()
        except WorkspaceError as error:
            log.warning("%s", error)

    def _watch(self) -> None:
        workspace = self._workspace
        while not self._stopped.wait(_LINGERING_POLL_SECONDS if self._lease.lingers else _POLL_SECONDS):
            started, earlier = time.monotonic(), workspace.fault
            try:
                self._lease.beat()
                self._attend(look(workspace.store))
                workspace.fault = None
            except Exception as error:
                if self._stopped.is_set():
                    return
                if not earlier:
                    log.warning("answers are stale: %s", error, exc_info=not isinstance(error, OkmError))
                workspace.fault = error if isinstance(error, WorkspaceError) else WorkspaceError(_FAILED)
                self._stopped.wait(min(_RETRY_TIMES * (time.monotonic() - started), _POLL_SECONDS * 10))
            else:
                if earlier:
                    log.warning("the store %s answers again", workspace.server)

    def _attend(self, state: State) -> None:
        workspace, self._state = self._workspace, state
        if state.position != workspace.position or self._lease.is_idle(state):
            # A writer that has the pen catches up by itself.
            with workspace.pen.if_free() as taken:
                if taken and not self._stopped.is_set():
                    if self._lease.is_idle(state):
                        self._lease.leave()
                    workspace.follow(state)

    def _do_chores(self) -> None:
        while not self._stopped.wait(_CHORE_SECONDS):
            if self._workspace.fault or not self._state or time.monotonic() < self._tidy_at:
                continue
            try:
                self._tidy(self._state)
                self._compare()
            except Exception as error:
                self._tidy_at = time.monotonic() + _RETRY_SECONDS
                if not self._stopped.is_set():
                    log.warning("the store's upkeep must wait: %s", error, exc_info=not isinstance(error, OkmError))

    def _tidy(self, state: State) -> None:
        """Taking the lease sweeps abandoned uploads away."""
        workspace = self._workspace
        due = compaction.is_due(state, workspace.settings.compact_after_commits)
        abandoned = state.staging and (not state.queue or self._lease.first_is_dead(state))
        if (due or abandoned) and self._may_write:
            try:
                workspace.compact()
            except StoreRefusalError:
                self._may_write = False
            self._state = None

    def _compare(self) -> None:
        workspace, every = self._workspace, self._workspace.settings.refresh_seconds
        if time.monotonic() < min(self._due.values(), default=self._started + every):
            return
        with workspace.turn() as knowledge:
            graphs = [*STATED, *own_graphs(knowledge)]
        self._due = {graph: self._due.get(graph, 0) for graph in graphs}
        for graph in graphs:
            if (started := time.monotonic()) >= self._due[graph] and not self._stopped.is_set():
                edited = workspace.edited(graph)
                self._due[graph] = started + max(every, _COMPARE_TIMES * (time.monotonic() - started))
                if edited:
                    log.warning("<%s> was edited straight in the store, so all is read anew", graph)
                    workspace.refresh()
