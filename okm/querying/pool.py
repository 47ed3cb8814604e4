"""A pool of worker processes. They start when first needed, are reused, and are replaced when they die."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar, cast

from okm.errors import BusyError, LimitError, OkmError
from okm.querying.query_limits import limit_error
from okm.querying.worker import OUT_OF_MEMORY, OUT_OF_TIME

T = TypeVar("T")

# Past a job's own time, for starting the process and for sending the result.
_GRACE_SECONDS = 10.0
# Once every worker has been at its job for this long, waiting for one would only tie up the server's threads.
_MAX_WAIT_SECONDS = 2.0
_START = "import sys; sys.path[:] = sys.argv[3:]; from okm.querying.worker import main; main(*map(int, sys.argv[1:3]))"
# A worker gets only these variables, and so no token. Python on Windows needs SYSTEMROOT.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "SYSTEMROOT")
# Each further arena of malloc, and each thread of NumPy's, would take tens of MB of the limited address space.
_SMALL_ADDRESS_SPACE = {"MALLOC_ARENA_MAX": "1", "OPENBLAS_NUM_THREADS": "1"}
_WINDOWS_STACK_OVERFLOW = 0xC00000FD


class _Worker:
    """A process that is reached through its standard input and output, which every system has."""

    def __init__(self, memory_mb: int, niceness: int) -> None:
        self.terminated = self.overdue = self.ended = False
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _SMALL_ADDRESS_SPACE
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, str(memory_mb), str(niceness), *filter(os.path.isabs, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=os.sep,
            env=environment,
            start_new_session=True,
        )

    def run(self, job: Callable[[], object], seconds: float) -> object:
        """The worker ends itself after `seconds`. It is killed a little later if it has not."""
        assert self.process.stdin and self.process.stdout
        backstop = threading.Timer(seconds + _GRACE_SECONDS, self._kill_as_overdue)
        backstop.daemon = True
        backstop.start()
        try:
            pickle.dump((seconds, job), self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        finally:
            backstop.cancel()

    def end(self, wait: float = 0) -> bytes:
        """End the process, and return what it wrote to standard error."""
        self.ended = True
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(wait)
        self.process.kill()
        return self.process.communicate()[1]

    def _kill_as_overdue(self) -> None:
        self.overdue = True
        self.process.kill()


class Pool:
    def __init__(self, size: int, seconds: float, setting: str | None, memory_mb: int, niceness: int) -> None:
        """`setting` names the time limit's setting in error messages. Without it, a message gives only the cause."""
        self._size, self._seconds, self._setting = size, seconds, setting
        self._memory_mb, self._niceness = memory_mb, niceness
        self._changed = threading.Condition()
        self._slots: dict[int, float] = {}
        """When each thread took its slot."""
        self._idle: list[_Worker] = []
        self._working: set[_Worker] = set()

    @contextmanager
    def slot(self) -> Iterator[None]:
        """Reserve a worker for `run`. It waits only while the other jobs are quick, and otherwise raises BusyError."""
        with self._changed:
            while len(self._slots) >= self._size:
                left = max(self._slots.values()) + _MAX_WAIT_SECONDS - time.monotonic()
                if left <= 0:
                    raise BusyError(
                        f"all {self._size} SPARQL workers are busy with long queries; try again shortly, "
                        "or raise sparql_workers in okm.toml's [server] table"
                    )
                self._changed.wait(left)
            self._slots[threading.get_ident()] = time.monotonic()
        try:
            yield
        finally:
            with self._changed:
                del self._slots[threading.get_ident()]
                self._changed.notify()

    def run(self, job: Callable[[], T]) -> T:
        """Run a job in a worker. The job is pickled, so pass a `partial` of a function whose module imports quickly."""
        worker = self._take()
        try:
            answer = worker.run(job, self._seconds)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise self._error_of(worker) from None
        except BaseException:
            worker.end()
            raise
        finally:
            with self._changed:
                self._working.discard(worker)
                if not worker.ended:
                    self._idle.append(worker)
        if isinstance(answer, OkmError):
            raise answer
        return cast(T, answer)

    def terminate_workers(self) -> None:
        """End every worker, and with it any data that it holds. Later jobs get new workers."""
        with self._changed:
            idle, self._idle = self._idle, []
            for worker in self._working:
                worker.terminated = True
                worker.process.kill()
        for worker in idle:
            worker.end()

    def _take(self) -> _Worker:
        with self._changed:
            while self._idle and (self._idle[-1].terminated or self._idle[-1].process.poll() is not None):
                self._idle.pop().end()
            worker = self._idle.pop() if self._idle else _Worker(self._memory_mb, self._niceness)
            self._working.add(worker)
        return worker

    def _limit_error(self, excess: str, setting: str | None) -> LimitError:
        return limit_error(f"the query {excess}", "narrow it", setting) if setting else LimitError(f"it {excess}")

    def _error_of(self, worker: _Worker) -> OkmError:
        stderr = worker.end(wait=1)
        status = worker.process.returncode
        # By name, because Windows lacks most signals.
        killed_by = next((known.name for known in signal.Signals if known == -status), None)
        if worker.terminated:
            return BusyError("the query was stopped, since data was erased or the server is closing; send it again")
        if worker.overdue or OUT_OF_TIME in stderr:
            return self._limit_error(f"took over {self._seconds:g} s", self._setting)
        if status == OUT_OF_MEMORY or killed_by == "SIGKILL" or b"alloc" in stderr or b"MemoryError" in stderr:
            return self._limit_error(f"needed over {self._memory_mb} MB of memory", self._setting and "memory_mb")
        if status == _WINDOWS_STACK_OVERFLOW or killed_by in ("SIGSEGV", "SIGBUS") or b"overflow" in stderr:
            return LimitError("the query is nested too deeply, or chains too many operators; simplify it")
        last_line = stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        return LimitError(f"the query's process ended with status {status}: {last_line}")
