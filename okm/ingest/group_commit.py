"""Lets threads that write at the same time share one transaction and one sync.

Each thread puts its write in a queue. One of them, the leader, commits all that are waiting. While it waits for the
disk, the first of the writes that have come since leads the next group.
"""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Generic, TypeVar

from okm.errors import WorkspaceError
from okm.interleaving import pause

W = TypeVar("W")
R = TypeVar("R")

# Requests wait while a group is committed, so no write joins a group that would then be larger than this.
_GROUP_SIZE = 1_000


class _Waiting(Generic[W, R]):
    def __init__(self, write: W, size: int, lock: threading.Lock) -> None:
        self.write, self.size = write, size
        self.woken = threading.Condition(lock)
        self.outcome: R | Exception | None = None
        """Set once it is final. A result is set only when the write is on disk."""


class GroupCommit(Generic[W, R]):
    """`W` is a write, and `R` is its result."""

    def __init__(self) -> None:
        self.queue: deque[_Waiting[W, R]] = deque()
        self._lock = threading.Lock()
        self._leader: _Waiting[W, R] | None = None

    def run(
        self,
        write: W,
        size: int,
        turn: Callable[[], AbstractContextManager[object]],
        commit: Callable[[list[W]], dict[W, R | Exception]],
    ) -> R:
        """Return the write's result once it is on disk, or raise its error.

        The leader calls `commit` inside `turn`, which syncs when it is left. A write for which `commit` gives no
        outcome goes back to the front of the queue.
        """
        own: _Waiting[W, R] = _Waiting(write, size, self._lock)
        try:
            with self._lock:
                self.queue.append(own)
            pause()
            while self._wait_to_lead(own):
                self._lead(own, turn, commit)
        except BaseException:
            with self._lock:
                if own in self.queue:
                    self.queue.remove(own)
                self._hand_over(own)
            raise
        if isinstance(own.outcome, Exception):
            raise own.outcome
        assert own.outcome is not None
        return own.outcome

    def _wait_to_lead(self, own: _Waiting[W, R]) -> bool:
        """Returns False once the write has an outcome."""
        with self._lock:
            while own.outcome is None:
                if self._leader is None and self.queue and self.queue[0] is own:
                    self._leader = own
                    return True
                own.woken.wait()
        return False

    def _lead(
        self,
        own: _Waiting[W, R],
        turn: Callable[[], AbstractContextManager[object]],
        commit: Callable[[list[W]], dict[W, R | Exception]],
    ) -> None:
        group: list[_Waiting[W, R]] = []
        outcomes: dict[W, R | Exception] = {}
        failure: Exception | None = None
        try:
            with turn():
                self._fill(group)
                outcomes = commit([waiting.write for waiting in group])
                with self._lock:
                    self.queue.extendleft(waiting for waiting in reversed(group) if waiting.write not in outcomes)
                    group = [waiting for waiting in group if waiting.write in outcomes]
                    self._hand_over(own)
        except Exception as error:
            failure = error
        except BaseException:
            failure = WorkspaceError("the write was interrupted; send it again, with ids so that it counts once")
            raise
        finally:
            with self._lock:
                if failure and not group:
                    # The turn was refused. Each of the others asks for it again.
                    group.append(self.queue.popleft())
                for waiting in group:
                    outcome = outcomes.get(waiting.write)
                    waiting.outcome = outcome if isinstance(outcome, Exception) else failure or outcome
                    waiting.woken.notify()
                self._hand_over(own)

    def _fill(self, group: list[_Waiting[W, R]]) -> None:
        size = 0
        with self._lock:
            while self.queue and (not group or size + self.queue[0].size <= _GROUP_SIZE):
                group.append(self.queue.popleft())
                size += group[-1].size

    def _hand_over(self, own: _Waiting[W, R]) -> None:
        """Stop leading, and wake the next leader. The caller holds the lock."""
        if self._leader is own:
            self._leader = None
        if self._leader is None and self.queue:
            self.queue[0].woken.notify()
