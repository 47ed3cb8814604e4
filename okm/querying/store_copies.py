"""Copies of a workspace's store, for other processes to query."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Protocol, TypeVar

from okm.errors import OkmError
from okm.knowledge.base import Knowledge
from okm.knowledge.log import Head
from okm.querying.pool import Pool

T = TypeVar("T")

_RESTARTS = 3


class SandboxedWorkspace(Protocol):
    """What a sandbox needs of a workspace."""

    before_close: list[Callable[[], None]]
    after_erasure: list[Callable[[str | None], None]]

    @property
    def knowledge(self) -> Knowledge: ...

    def turn(self) -> AbstractContextManager[Knowledge]: ...

    def checkpoint(self) -> AbstractContextManager[tuple[Path, Head]]: ...


class _Copy:
    def __init__(self, workspace: SandboxedWorkspace) -> None:
        self.held = ExitStack()
        self.path, self.head = self.held.enter_context(workspace.checkpoint())
        self.readers = 0


class StoreCopies:
    def __init__(self, workspace: SandboxedWorkspace) -> None:
        self.workspace = workspace
        self._lock = threading.Lock()
        self._copies: list[_Copy] = []
        self._erasures = 0

    def on_copy(self, work: Callable[[Path, Head], T]) -> T:
        """Read an up-to-date copy, given its path and its last commit. Queries share one copy until the next write."""

        def read() -> T:
            with self._copy() as (path, head):
                return work(path, head)

        return self.restarted_if_dropped(read)

    def restarted_if_dropped(self, read: Callable[[], T]) -> T:
        """An erasure, or a new download from a server, ends the workers and deletes the copies. Then read again."""
        for _ in range(_RESTARTS):
            erasures = self._erasures
            try:
                return read()
            except OkmError:
                if erasures == self._erasures:
                    raise
        return read()

    @contextmanager
    def _copy(self) -> Iterator[tuple[Path, Head]]:
        copy = self._current()
        try:
            yield copy.path, copy.head
        finally:
            with self._lock:
                copy.readers -= 1
                unused = [old for old in self._copies[:-1] if not old.readers]
                self._copies = [kept for kept in self._copies if kept not in unused]
            for old in unused:
                old.held.close()

    def drop(self, *pools: Pool) -> None:
        """End the workers of some pools, and delete every copy, including those that are being read."""
        with self._lock:
            copies, self._copies = self._copies, []
            self._erasures += 1
            for pool in pools:
                pool.terminate_workers()
        for copy in copies:
            copy.held.close()

    def _current(self) -> _Copy:
        while True:
            with self.workspace.turn() as knowledge, self._lock:
                if self._copies and self._copies[-1].head == knowledge.head:
                    self._copies[-1].readers += 1
                    return self._copies[-1]
                erasures = self._erasures
            copy = _Copy(self.workspace)
            with self._lock:
                if erasures == self._erasures:
                    copy.readers += 1
                    self._copies.append(copy)
                    return copy
            copy.held.close()
