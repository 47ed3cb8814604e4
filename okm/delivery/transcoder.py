"""Runs transcoding jobs in worker processes, within a time limit. Requests for the same form share one job."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from okm.delivery.form_cache import MediaCache, bytes_in
from okm.delivery.transcode_job import AdaptationError, Job
from okm.errors import NotReadyError
from okm.media.probe import cause_of

# Images have workers of their own, so that none waits for a film.
LONG_WORKERS, SHORT_WORKERS, MAX_WAITING = 4, 2, 500
SHORT_SECONDS = 60
# A failure may have been the machine's, such as a full disk.
RETRY_SECONDS = 300
_POLL_SECONDS = 0.25


class Made(NamedTuple):
    key: str
    size: int


def key_of(job: Job) -> str:
    return blake2b(json.dumps(job).encode(), digest_size=12).hexdigest()


class _Worker:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", "okm.delivery.transcode_worker"]
        pipe = subprocess.PIPE
        # In a session of its own, so that Ctrl-C reaches only its owner.
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True, start_new_session=True
        )

    def run(self, job: Job, folder: Path, reason_to_stop: Callable[[], str | None]) -> str | None:
        """Run a job, and return the cause of its failure, if any. It is killed if `reason_to_stop` gives one."""
        assert self.process.stdin and self.process.stdout
        answered, stopped = threading.Event(), []

        def watch() -> None:
            while not answered.wait(_POLL_SECONDS):
                if cause := reason_to_stop():
                    stopped.append(cause)
                    return self.process.kill()
            return None

        watcher = threading.Thread(target=watch, name="okm media watch", daemon=True)
        watcher.start()
        try:
            print(json.dumps([job, str(folder)]), file=self.process.stdin, flush=True)
            line = self.process.stdout.readline()
        finally:
            answered.set()
            watcher.join()
        if stopped or not line:
            return stopped[0] if stopped else "its decoder crashed"
        return json.loads(line) or reason_to_stop()

    def close(self) -> None:
        self.process.kill()
        with suppress(OSError, ValueError):
            self.process.communicate()


class Transcoder:
    def __init__(self, cache: MediaCache, most_seconds: float) -> None:
        self.cache, self._most_seconds = cache, most_seconds
        self.started = 0
        """How many jobs have been handed to a worker."""
        self._lock, self._closing = threading.Lock(), False
        self._pools = {
            True: ThreadPoolExecutor(LONG_WORKERS, "okm transcodes"),
            False: ThreadPoolExecutor(SHORT_WORKERS, "okm images"),
        }
        self._idle: dict[bool, list[_Worker]] = {True: [], False: []}
        self._running: dict[str, Future[None]] = {}
        self._unfinished_bytes: dict[str, int] = {}
        self._failed: dict[str, tuple[float, str]] = {}
        self._evicted: list[str] = []

    def start(self, job: Job, on_made: Callable[[Made], None]) -> "Future[None] | None":
        """Start a job, or join one that is running. It returns None if the form is in the cache.

        `on_made` is called only if this call started the job.
        """
        key, now = key_of(job), time.monotonic()
        with self._lock:
            if key in self._running:
                return self._running[key]
            if self.cache.use(key, job.name):
                return None
            self._failed = {other: failure for other, failure in self._failed.items() if failure[0] > now}
            if key in self._failed:
                raise AdaptationError(self._failed[key][1])
            if self._closing or len(self._running) >= MAX_WAITING:
                raise NotReadyError("too many forms are being made; ask again shortly")
            # Whatever is left of an earlier one must not be served as a part of this.
            self.cache.drop(key)
            made = self._running[key] = self._pools[job.is_long].submit(self._make, job, key, on_made)
            return made

    def warm_up(self) -> None:
        """Start a worker of each kind ahead of time, since that takes longer than making an image."""
        with self._lock:
            for idle in self._idle.values():
                if not (idle or self._closing):
                    idle.append(_Worker())

    def evicted(self) -> list[str]:
        """The keys that have been evicted from the cache since the last call."""
        with self._lock:
            gone, self._evicted = self._evicted, []
            return [key for key in gone if key not in self.cache.sizes]

    def close(self) -> None:
        """Stop the workers. Unfinished jobs are abandoned."""
        with self._lock:
            self._closing = True
        for is_long, pool in self._pools.items():
            pool.shutdown()
            while self._idle[is_long]:
                self._idle[is_long].pop().close()

    def _make(self, job: Job, key: str, on_made: Callable[[Made], None]) -> None:
        try:
            cause = self._run(job, key)
            size = 0 if cause else self.cache.finish(key)
        except Exception as error:
            cause = cause_of(error)
        with self._lock:
            self._unfinished_bytes.pop(key, None)
            del self._running[key]
            if cause:
                self.cache.drop(key)
                self._failed[key] = time.monotonic() + RETRY_SECONDS, f"this form cannot be made: {cause}"
                raise AdaptationError(self._failed[key][1])
            self._evicted += self.cache.make_room(size + sum(self._unfinished_bytes.values()))
            self.cache.sizes[key] = size
        on_made(Made(key, size))

    def _run(self, job: Job, key: str) -> str | None:
        seconds = self._most_seconds if job.is_long else min(self._most_seconds, SHORT_SECONDS)
        deadline = time.monotonic() + seconds

        def reason_to_stop() -> str | None:
            size = bytes_in(folder)
            with self._lock:
                self._unfinished_bytes[key] = size
                if (unfinished := sum(self._unfinished_bytes.values())) > self.cache.most_bytes:
                    return "it does not fit in the cache; raise media_cache_mb in okm.toml"
                self._evicted += self.cache.make_room(unfinished)
            if time.monotonic() > deadline:
                return f"it took over {seconds:g} s" + "; raise transcode_seconds in okm.toml" * (
                    seconds == self._most_seconds
                )
            return "okm is closing" if self._closing or not threading.main_thread().is_alive() else None

        with self._lock:
            if self._closing:
                return "okm is closing"
            folder, idle = self.cache.begin(key), self._idle[job.is_long]
            worker = idle.pop() if idle else None
            self.started += 1
        if worker is None or worker.process.poll() is not None:
            worker = _Worker()
        cause: str | None = "it was interrupted"
        try:
            cause = worker.run(job, folder, reason_to_stop)
        finally:
            if cause:
                worker.close()
            else:
                idle.append(worker)
        return cause
