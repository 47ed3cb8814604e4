"""Runs jobs on a workspace: here, or on a Dask cluster whose workers are each sent a copy."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from okm.batch.packed_workspace import Parcel, packed
from okm.errors import InputError, WorkspaceError
from okm.workspace import Workspace

if TYPE_CHECKING:
    from distributed import Client

Cluster: TypeAlias = "int | str | Client"
"""How many processes to start on this machine, a scheduler's address, or a client of one."""
Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

MOST_PROCESSES = 256
WORKER_SECONDS = 60
# So many jobs wait for each worker. More would only heap up outcomes that nobody has read.
_AHEAD = 4


class Crew:
    """This process alone."""

    size, is_remote = 1, False

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def map(self, work: Callable[[Workspace, Job], Outcome], jobs: Iterable[Job]) -> Iterator[Outcome]:
        """Each job's outcome, in order. The work must leave the workspace as it is."""
        return (work(self._workspace, job) for job in jobs)


class _DaskCrew(Crew):
    is_remote = True

    def __init__(self, workspace: Workspace, client: "Client") -> None:
        self._client = client
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise WorkspaceError(
                f"the Dask cluster has had no worker for {WORKER_SECONDS} s; start some with `dask worker ADDRESS`"
            ) from None
        # One that lacks okm could not even read a job.
        versions = client.run(version, "okm", on_error="return")
        if lacking := [worker for worker, found in versions.items() if not isinstance(found, str)]:
            raise WorkspaceError(f"the Dask worker {lacking[0]} has no okm; install 'okm[dask]' on every worker")
        self.size = len(versions)
        # On every worker, so that the loss of one loses nothing.
        self.parcel = client.scatter(packed(workspace), broadcast=True, hash=False)

    def map(self, work: Callable[[Workspace, Job], Outcome], jobs: Iterable[Job]) -> Iterator[Outcome]:
        from distributed import KilledWorker

        under_way: deque[Any] = deque()
        try:
            for job in jobs:
                # In a closure, since Dask would take a job's tuples and texts for tasks and keys.
                under_way.append(self._client.submit(_task(work, job), self.parcel, pure=False))
                if len(under_way) >= _AHEAD * self.size:
                    yield under_way.popleft().result()
            while under_way:
                yield under_way.popleft().result()
        except (KilledWorker, CancelledError) as error:
            raise WorkspaceError(
                f"the Dask cluster lost the work ({error}); see whether its workers ran out of memory, and run it again"
            ) from error
        finally:
            for future in under_way:
                future.release()


def _task(work: Callable[[Workspace, Job], Outcome], job: Job) -> Callable[[Parcel], Outcome]:
    def okm(parcel: Parcel) -> Outcome:
        # Dask's profiler keeps the frames of a task's thread, and would drop Oxigraph's iterators on its own.
        with ThreadPoolExecutor(1) as unwatched:
            return unwatched.submit(lambda: work(parcel.workspace(), job)).result()

    return okm


@contextmanager
def crew_for(workspace: Workspace, cluster: "Cluster | None") -> Iterator[Crew]:
    if cluster is None:
        yield Crew(workspace)
        return
    with ExitStack() as held:
        crew = _DaskCrew(workspace, _client(cluster, held))
        # The workers then delete their copies.
        held.callback(crew.parcel.release)
        yield crew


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
    if not isinstance(cluster, int | str) or not 1 <= int(cluster) <= MOST_PROCESSES:
        raise InputError(
            f"cluster must be a number of processes from 1 to {MOST_PROCESSES}, a scheduler's address "
            f"or a Dask Client, not {cluster!r}"
        )
    local = LocalCluster(
        n_workers=int(cluster),
        # A worker's jobs take turns at its copy, so a second thread would only wait.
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
