"""How the threads of one process share a workspace."""

import gc
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from okm.errors import WorkspaceError

# Python lets a busy thread run for 5 ms before another that waits, and a request waits once for each of its
# calls into NumPy, polars or the store.
_SWITCH_SECONDS = 0.0002


class _FairLock:
    """First come, first served. With the system's lock, a thread that asks again at once nearly always wins."""

    def __init__(self) -> None:
        self._guard, self._held = threading.Lock(), False
        self._waiting: deque[threading.Lock] = deque()

    def acquire(self) -> None:
        with self._guard:
            if not self._held:
                self._held = True
                return
            ticket = threading.Lock()
            ticket.acquire()
            self._waiting.append(ticket)
        try:
            ticket.acquire()
        except BaseException:
            with self._guard:
                served = ticket not in self._waiting
                if not served:
                    self._waiting.remove(ticket)
            if served:
                self.release()
            raise

    def acquire_if_free(self) -> bool:
        with self._guard:
            free, self._held = not self._held, True
        return free

    def release(self) -> None:
        with self._guard:
            if self._waiting:
                self._waiting.popleft().release()
            else:
                self._held = False


class _ThreadState(threading.local):
    depth = 0
    wrote = False


class Turns:
    """The lock on the caches. A turn is the short time for which one thread holds it; slow work is done outside.

    Writers wait, and readers do not, while a large write is staged or the store is being copied.
    """

    def __init__(self, sync: Callable[[], None]) -> None:
        self._sync, self._lock, self._mine = sync, _FairLock(), _ThreadState()
        self._changed = threading.Condition()
        self._stager: int | None = None
        self._copiers = 0
        self.taken = 0

    @property
    def inside(self) -> bool:
        return self._mine.depth > 0

    @contextmanager
    def take(self, *, writes: bool = False) -> Iterator[None]:
        """Hold the lock. Turns nest. Writes are synced to disk after the outermost, once the lock is released."""
        self.enter(writes)
        try:
            yield
        finally:
            self.leave()

    def enter(self, writes: bool) -> None:
        """The start of `take`. If it returns, `leave` must follow."""
        mine = self._mine
        if not mine.depth:
            self._lock.acquire()
            self.taken += 1
        mine.depth += 1
        if writes:
            try:
                self._wait_until(lambda: not (self._copiers or self._another_stages()))
            except BaseException:
                self.leave()
                raise
            # Even if it writes nothing: it may answer that an event is known, which another is still syncing.
            mine.wrote = True

    def leave(self) -> None:
        mine = self._mine
        mine.depth -= 1
        if not mine.depth:
            self._lock.release()
            if mine.wrote:
                mine.wrote = False
                self._sync()

    @contextmanager
    def aside(self, *, writes: bool = False) -> Iterator[None]:
        """Release the lock for the duration of the block, if this thread holds it, as while waiting for a server."""
        mine = self._mine
        depth, wrote = mine.depth, mine.wrote
        if not depth:
            yield
            return
        mine.depth, mine.wrote = 0, False
        self._lock.release()
        try:
            yield
        finally:
            self._lock.acquire()
            mine.depth, mine.wrote = depth, wrote
        if writes:
            self._wait_until(lambda: not self._copiers)

    @contextmanager
    def committing(self) -> Iterator[None]:
        """A turn for a commit that has been planned already, and so cannot wait for a staged write."""
        with self.take():
            if self._another_stages():
                # Its plan would be out of date after waiting.
                raise WorkspaceError("the workspace is busy with a large write; try again when that is done")
            self._mine.wrote = True
            yield

    @contextmanager
    def staging(self) -> Iterator[None]:
        """Make other writers wait while this thread writes to a copy of the store."""
        with self.take(writes=True):
            self._stager = threading.get_ident()
            self._mine.wrote = False
        try:
            with background_work():
                yield
        finally:
            with self._changed:
                self._stager = None
                self._changed.notify_all()

    @contextmanager
    def copying(self) -> Iterator[None]:
        """Make writers wait while the store is copied."""
        with self.take(), self._changed:
            self._copiers += 1
        try:
            yield
        finally:
            with self._changed:
                self._copiers -= 1
                self._changed.notify_all()

    def _another_stages(self) -> bool:
        return self._stager not in (None, threading.get_ident())

    def _wait_until(self, ready: Callable[[], bool]) -> None:
        while not ready():
            self._lock.release()
            try:
                with self._changed:
                    self._changed.wait_for(ready)
            finally:
                self._lock.acquire()


class WriterLock:
    """Lets one thread at a time write to a server store. Unlike a turn, it is held while waiting for the server."""

    def __init__(self, turns: Turns) -> None:
        self._turns, self._lock = turns, _FairLock()
        self._holder: int | None = None

    @contextmanager
    def held(self) -> Iterator[bool]:
        """It nests, and yields whether this is the outermost block."""
        if self._holder == threading.get_ident():
            yield False
            return
        with self._turns.aside():
            self._lock.acquire()
        with self._holding():
            yield True

    @contextmanager
    def if_free(self) -> Iterator[bool]:
        taken = self._lock.acquire_if_free()
        with self._holding() if taken else nullcontext():
            yield taken

    @contextmanager
    def _holding(self) -> Iterator[None]:
        self._holder = threading.get_ident()
        try:
            yield
        finally:
            self._holder = None
            self._lock.release()


_long_work: list[tuple[float, tuple[int, ...]]] = []
_long_work_guard = threading.Lock()


@contextmanager
def background_work() -> Iterator[None]:
    """Tune the interpreter so that requests stay quick during long work in Python.

    Threads switch more often. Full garbage collections, which would stop every thread for long, are put off.
    """
    with _long_work_guard:
        _long_work.append((sys.getswitchinterval(), gc.get_threshold()))
        sys.setswitchinterval(min(_SWITCH_SECONDS, sys.getswitchinterval()))
        gc.set_threshold(*gc.get_threshold()[:2], 2**30)
    try:
        yield
    finally:
        with _long_work_guard:
            interval, thresholds = _long_work.pop()
            sys.setswitchinterval(interval)
            gc.set_threshold(*thresholds)
