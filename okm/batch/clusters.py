"""Runs jobs on a workspace: here, or on a Dask cluster whose workers are each sent a copy."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from okm.batch.packed_workspace import PackedWorkspace, packed
from okm.errors import InputError, WorkspaceError
from okm.workspace import Workspace

if TYPE_CHECKING:
    from distributed import Client

Cluster: TypeAlias = "int | str | Client"
"""How many processes to start on this machine, a scheduler's address, or a client of one."""
JobT = TypeVar("JobT")
ResultT = TypeVar("ResultT")

MAX_PROCESSES = 256
WORKER_SECONDS = 60
# Queueing more jobs than this would only pile up results that nobody has read yet.
_QUEUED_PER_WORKER = 4


class Workers:
    """Runs jobs in this process. The subclass runs them on a Dask cluster."""

    size, is_remote = 1, False

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def map(self, work: Callable[[Workspace, JobT], ResultT], jobs: Iterable[JobT]) -> Iterator[ResultT]:
        """Call `work` on each job, and yield the results in order. `work` must not change the workspace."""
        return (work(self._workspace, job) for job in jobs)


class _DaskWorkers(Workers):
    is_remote = True

    def __init__(self, workspace: Workspace, client: "Client") -> None:
        self._client = client
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise WorkspaceError(
                f"the Dask cluster has had no worker for {WORKER_SECONDS} s; start some with `dask worker ADDRESS`"
            ) from None
        # Check the installations first, because a worker without okm could not even unpickle a job.
        versions = client.run(version, "okm", on_error="return")
        if lacking := [worker for worker, found in versions.items() if not isinstance(found, str)]:
            raise WorkspaceError(f"the Dask worker {lacking[0]} has no okm; install 'okm[dask]' on every worker")
        self.size = len(versions)
        # Every worker gets a copy, so the run survives the loss of a worker.
        self.packed_workspace = client.scatter(packed(workspace), broadcast=True, hash=False)

    def map(self, work: Callable[[Workspace, JobT], ResultT], jobs: Iterable[JobT]) -> Iterator[ResultT]:
        from distributed import KilledWorker

        pending: deque[Any] = deque()
        try:
            for job in jobs:
                # The job is wrapped in a closure, or Dask would read its tuples and strings as tasks and keys.
                pending.append(self._client.submit(_task(work, job), self.packed_workspace, pure=False))
                if len(pending) >= _QUEUED_PER_WORKER * self.size:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except (KilledWorker, CancelledError) as error:
            raise WorkspaceError(
                f"the Dask cluster lost the work ({error}); see whether its workers ran out of memory, and run it again"
            ) from error
        finally:
            for future in pending:
                future.release()


def _task(work: Callable[[Workspace, JobT], ResultT], job: JobT) -> Callable[[PackedWorkspace], ResultT]:
    def okm(packed_workspace: PackedWorkspace) -> ResultT:
        # Dask's profiler keeps the frames of a task's thread, and would drop Oxigraph's iterators on its own.
        with ThreadPoolExecutor(1) as unwatched:
            return unwatched.submit(lambda: work(packed_workspace.workspace(), job)).result()

    return okm


@contextmanager
def workers_for(workspace: Workspace, cluster: "Cluster | None") -> Iterator[Workers]:
    if cluster is None:
        yield Workers(workspace)
        return
    with ExitStack() as held:
        workers = _DaskWorkers(workspace, _client(cluster, held))
        # The workers then delete their copies.
        held.callback(workers.packed_workspace.release)
        yield workers


def _client(cluster: Cluster, held: ExitStack) -> "Client":
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise InputError("a cluster needs Dask; install it with `pip install 'okm[dask]'`") from None
    if isinstance(cluster, Client):
        return cluster
    if isinstance(cluster, str) and not cluster.isdecimal():
        try:
            return held.enter_context(Client(cluster, set_as_default=False))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"cluster: no Dask scheduler answers at {cluster!r} ({error}); "
                "give its address, such as tcp://10.0.0.5:8786, or a number of processes to start here"
            ) from error
    if not isinstance(cluster, int | str) or not 1 <= int(cluster) <= MAX_PROCESSES:
        raise InputError(
            f"cluster must be a number of processes from 1 to {MAX_PROCESSES}, a scheduler's address "
            f"or a Dask Client, not {cluster!r}"
        )
    local = LocalCluster(
        n_workers=int(cluster),
        # A worker's jobs share one lock on its copy of the workspace, so a second thread would only wait.
        threads_per_worker=1,
        memory_limit=0,
        # A scheduler runs any code that it is sent, so other accounts on this machine must not reach it.
        security=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )
    return held.enter_context(Client(held.enter_context(local), set_as_default=False))
