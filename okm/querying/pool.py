"""Worker processes: started when first needed, kept while they are sound, and replaced when they die."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from typing import TypeVar, cast

from okm.errors import OkmError
from okm.querying.query_limits import BusyError, LimitError, passed
from okm.querying.worker import OUT_OF_MEMORY

T = TypeVar("T")

# Past a job's own time, for starting the process and for sending the result.
_GRACE_SECONDS = 10.0
# Once every worker has been at its job for this long, waiting for one would only tie up the server's threads.
_PATIENCE_SECONDS = 2.0
_START = "import sys; sys.path[:] = sys.argv[4:]; from okm.querying.worker import main; main(*map(int, sys.argv[1:4]))"
_PASSED_ON = ("PATH", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE")
# Each further arena of malloc, and each thread of NumPy's, would take tens of MB of addresses.
_FEW_ADDRESSES = {"MALLOC_ARENA_MAX": "1", "OPENBLAS_NUM_THREADS": "1"}


class _Worker:
    def __init__(self, memory_mb: int, niceness: int) -> None:
        self.connection, theirs = Pipe()
        self.dismissed = False
        numbers = map(str, (theirs.fileno(), memory_mb, niceness))
        # It gets no token from the environment.
        environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ} | _FEW_ADDRESSES
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, *numbers, *filter(os.path.isabs, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                cwd=os.sep,
                env=environment,
                start_new_session=True,
            )

    def end(self, wait: float = 0) -> bytes:
        """It gives the process's last words."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(wait)
        self.process.kill()
        self.connection.close()
        return self.process.communicate()[1]


class Pool:
    def __init__(self, size: int, seconds: float, setting: str | None, memory_mb: int, niceness: int) -> None:
        """`setting` is the name of the time limit, for messages. With none, they give the bare cause."""
        self._size, self._seconds, self._setting = size, seconds, setting
        self._memory_mb, self._niceness = memory_mb, niceness
        self._changed = threading.Condition()
        self._places: dict[int, float] = {}
        """When each thread took its place."""
        self._idle: list[_Worker] = []
        self._working: set[_Worker] = set()

    @contextmanager
    def place(self) -> Iterator[None]:
        """The right to call `run`. It is waited for only while other jobs are quick."""
        with self._changed:
            while len(self._places) >= self._size:
                left = max(self._places.values()) + _PATIENCE_SECONDS - time.monotonic()
                if left <= 0:
                    raise BusyError(
                        f"all {self._size} SPARQL workers are busy with long queries; try again shortly, "
                        "or raise sparql_workers in okm.toml's [server] table"
                    )
                self._changed.wait(left)
            self._places[threading.get_ident()] = time.monotonic()
        try:
            yield
        finally:
            with self._changed:
                del self._places[threading.get_ident()]
                self._changed.notify()

    def run(self, job: Callable[[], T]) -> T:
        """The job is pickled, so it is a `partial` of a function in a light module."""
        worker = self._take()
        try:
            worker.connection.send((self._seconds, job))
            if not worker.connection.poll(self._seconds + _GRACE_SECONDS):
                raise TimeoutError
            answer = worker.connection.recv()
        except (EOFError, OSError) as error:
            raise self._cause_of_death(worker, isinstance(error, TimeoutError)) from None
        except BaseException:
            worker.end()
            raise
        finally:
            with self._changed:
                self._working.discard(worker)
                if not worker.connection.closed:
                    self._idle.append(worker)
        if isinstance(answer, OkmError):
            raise answer
        return cast(T, answer)

    def dismiss(self) -> None:
        """End every worker, and with it what it remembers. Later jobs get new ones."""
        with self._changed:
            idle, self._idle = self._idle, []
            for worker in self._working:
                worker.dismissed = True
                worker.process.kill()
        for worker in idle:
            worker.end()

    def _take(self) -> _Worker:
        with self._changed:
            while self._idle and (self._idle[-1].dismissed or self._idle[-1].process.poll() is not None):
                self._idle.pop().end()
            worker = self._idle.pop() if self._idle else _Worker(self._memory_mb, self._niceness)
            self._working.add(worker)
        return worker

    def _over(self, excess: str, setting: str | None) -> LimitError:
        return passed(f"the query {excess}", "narrow it", setting) if setting else LimitError(f"it {excess}")

    def _cause_of_death(self, worker: _Worker, overdue: bool) -> OkmError:
        words, status = worker.end(0 if overdue else 1), worker.process.returncode
        if worker.dismissed:
            return BusyError("the query was stopped, since data was erased or the server is closing; send it again")
        if overdue or status == -signal.SIGALRM:
            return self._over(f"took over {self._seconds:g} s", self._setting)
        if status in (OUT_OF_MEMORY, -signal.SIGKILL) or b"alloc" in words or b"MemoryError" in words:
            return self._over(f"needed over {self._memory_mb} MB of memory", self._setting and "memory_mb")
        if status in (-signal.SIGSEGV, -signal.SIGBUS) or b"overflow" in words:
            return LimitError("the query is nested too deeply, or chains too many operators; simplify it")
        last = words.decode(errors="replace").strip().rpartition("\n")[2][:200]
        return LimitError(f"the query's process ended with status {status}: {last}")
