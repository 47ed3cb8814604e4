"""Runs several jobs in one thread, so that they can share a step that is cheaper in bulk.

The server runs the requests that are waiting as such jobs. Each parses its input, adds its question or its events to a
queue, and calls `pause`. When all have done so, they go on one after the other. The first finds the queue full, and
answers all the questions in one batch, or commits all the events in one transaction.

Threads could do the same, but each switch between them costs as much as parsing a request.
"""

import threading
from collections.abc import Callable, Sequence

from greenlet import getcurrent, greenlet


class _Worker(greenlet):
    """Runs one job after another. Starting a new greenlet for each would map and unmap a stack every time."""

    def __init__(self) -> None:
        super().__init__(self._work)
        self.job: Callable[[], None] | None = None

    def _work(self) -> None:
        while self.job:
            self.job()
            self.job = None
            pause()


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.workers: list[_Worker] = []


_thread = _ThreadState()


def run_interleaved(jobs: Sequence[Callable[[], None]]) -> None:
    """Run each job until it pauses or ends, in order, and repeat until all have ended. A job must not raise."""
    _thread.workers += [_Worker() for _ in range(len(jobs) - len(_thread.workers))]
    running = _thread.workers[: len(jobs)]
    for worker, job in zip(running, jobs, strict=True):
        worker.job = job
    while running:
        for worker in running:
            worker.switch()
        running = [worker for worker in running if worker.job]


def pause() -> None:
    """Let the other jobs of `run_interleaved` run. Anywhere else it does nothing. Never hold a lock across it."""
    worker = getcurrent()
    if isinstance(worker, _Worker) and worker.parent is not None:
        worker.parent.switch()
