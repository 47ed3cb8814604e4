"""The three threads of a workspace on a server store.

The follower polls the server, applies other okms' commits, and looks after the lease. The upkeep thread compacts the
database and drops abandoned uploads. The comparison thread looks for direct edits.
"""

import atexit
import logging
import threading
import time
from collections.abc import Callable

from okm.errors import OkmError, StoreRefusalError, WorkspaceError
from okm.sharing import compaction
from okm.sharing.lease import Lease
from okm.sharing.server_state import ServerState, read_state
from okm.workspace.replica import Replica

log = logging.getLogger("okm")

_POLL_SECONDS, _LINGERING_POLL_SECONDS = 0.2, 0.03
_CHORE_SECONDS = 0.25
# After a failed poll, the follower waits this many times what the poll took.
_RETRY_TIMES = 2
# After a failed chore, its thread waits this long.
_RETRY_SECONDS = 30.0
_FAILED = "okm failed unexpectedly while following the store; the log says where"


class BackgroundTasks:
    def __init__(self, workspace: Replica, lease: Lease, compact: Callable[[], object]) -> None:
        self._workspace, self._lease, self._compact = workspace, lease, compact
        self._stopped = threading.Event()
        self._state: ServerState | None = None
        self._may_write = True

    def start(self) -> None:
        # If a script ended without closing, the other okms would wait for its lease to lapse.
        atexit.register(self._workspace.close)
        threading.Thread(target=self._follow, name="okm follower", daemon=True).start()
        threading.Thread(target=self._repeat, args=[self._clean_up_if_due], name="okm upkeep", daemon=True).start()

    def start_comparing(self, compare: Callable[[], None]) -> None:
        """Call `compare` repeatedly, on a thread of its own so that a long comparison does not delay a compaction."""
        threading.Thread(target=self._repeat, args=[compare], name="okm comparison", daemon=True).start()

    def stop(self, *, has_written: bool) -> None:
        """The caller holds the write lock. There may be no server, so a command that has written does the upkeep."""
        workspace = self._workspace
        atexit.unregister(workspace.close)
        try:
            if has_written and not workspace.follow_error:
                self._clean_up(read_state(workspace.store))
        except OkmError as error:
            log.warning("%s", error)
        finally:
            self._stopped.set()
        try:
            if self._lease.queued and not workspace.follow_error:
                self._lease.leave()
        except WorkspaceError as error:
            log.warning("%s", error)

    def _follow(self) -> None:
        workspace = self._workspace
        while not self._stopped.wait(_LINGERING_POLL_SECONDS if self._lease.lingers else _POLL_SECONDS):
            started, earlier = time.monotonic(), workspace.follow_error
            try:
                self._lease.heartbeat()
                self._catch_up(read_state(workspace.store))
                workspace.follow_error = None
            except Exception as error:
                if self._stopped.is_set():
                    return
                if not earlier:
                    log.warning("answers are stale: %s", error, exc_info=not isinstance(error, OkmError))
                workspace.follow_error = error if isinstance(error, WorkspaceError) else WorkspaceError(_FAILED)
                self._stopped.wait(min(_RETRY_TIMES * (time.monotonic() - started), _POLL_SECONDS * 10))
            else:
                if earlier:
                    log.warning("the store %s answers again", workspace.server)

    def _catch_up(self, state: ServerState) -> None:
        workspace, self._state = self._workspace, state
        if state.position != workspace.position or self._lease.is_idle(state):
            # A writer that has the write lock catches up by itself.
            with workspace.write_lock.if_free() as taken:
                if taken and not self._stopped.is_set():
                    if self._lease.is_idle(state):
                        self._lease.leave()
                    workspace.follow(state)

    def _repeat(self, chore: Callable[[], None]) -> None:
        pause = _CHORE_SECONDS
        while not self._stopped.wait(pause):
            pause = _CHORE_SECONDS
            try:
                if not self._workspace.follow_error:
                    chore()
            except Exception as error:
                pause = _RETRY_SECONDS
                if not self._stopped.is_set():
                    log.warning("the store's upkeep must wait: %s", error, exc_info=not isinstance(error, OkmError))

    def _clean_up_if_due(self) -> None:
        if state := self._state:
            self._clean_up(state)

    def _clean_up(self, state: ServerState) -> None:
        """Compact if that is due. It also drops abandoned uploads, since taking the lease does so."""
        workspace = self._workspace
        due = compaction.is_due(state, workspace.settings.compact_after_commits)
        abandoned = state.staging and (not state.queue or self._lease.first_is_dead(state))
        if (due or abandoned) and self._may_write:
            try:
                self._compact()
            except StoreRefusalError:
                self._may_write = False
            self._state = None
