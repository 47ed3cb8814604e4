"""The threads that look after a shared workspace: one follows the server, and one does what takes long."""

import atexit
import logging
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from okm.errors import OkmError, StoreRefusalError, WorkspaceError
from okm.sharing import compaction
from okm.sharing.state import State, look

if TYPE_CHECKING:
    from okm.workspace.shared import SharedWorkspace

log = logging.getLogger("okm")

_POLL_SECONDS, _LINGERING_POLL_SECONDS = 0.2, 0.03
_CHORE_SECONDS = 0.25
# Work that has failed is not tried again before this many times what it took, or this long.
_RETRY_TIMES, _RETRY_SECONDS = 2, 30.0
_FAILED = "okm failed unexpectedly while following the store; the log says where"


class Keeper:
    def __init__(self, workspace: "SharedWorkspace") -> None:
        self._workspace, self._lease = workspace, workspace.lease
        self._stopped = threading.Event()
        self._state: State | None = None
        self._may_write = True

    def start(self) -> None:
        # The others would wait for a script that ends without closing.
        atexit.register(self._workspace.close)
        threading.Thread(target=self._watch, name="okm follower", daemon=True).start()
        threading.Thread(target=self._repeat, args=[self._tidy_if_due], name="okm upkeep", daemon=True).start()

    def start_comparing(self) -> None:
        """It has a thread of its own, so that a long comparison does not put off a compaction."""
        chore = self._workspace.look_for_direct_edits
        threading.Thread(target=self._repeat, args=[chore], name="okm comparison", daemon=True).start()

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

    def _repeat(self, chore: Callable[[], None]) -> None:
        pause = _CHORE_SECONDS
        while not self._stopped.wait(pause):
            pause = _CHORE_SECONDS
            try:
                if not self._workspace.fault:
                    chore()
            except Exception as error:
                pause = _RETRY_SECONDS
                if not self._stopped.is_set():
                    log.warning("the store's upkeep must wait: %s", error, exc_info=not isinstance(error, OkmError))

    def _tidy_if_due(self) -> None:
        if state := self._state:
            self._tidy(state)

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
