"""The layout of a workspace's folder, and its locks."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from okm.errors import WorkspaceError
from okm.stores.disk import on_disk

log = logging.getLogger("okm")

OWN_FILES = ("okm.toml", "ontology", "rules", "queries")
# Copies of the store go here: on its file system, for hard links, and where the next open can clean them up.
COPIES = "copies"
RESTORING = "restoring"
# With a server store: a numbered folder for each process that has the workspace open.
REPLICAS = "replicas"


def locked(folder: Path, wait: float, remedy: str) -> FileLock:
    """Make the folder if need be, and take its lock."""
    lock = FileLock(folder / "lock", thread_local=False)
    try:
        # It holds people's histories.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=min(wait, 1))
        except Timeout:
            log.warning("waiting for another okm to finish with %s", folder)
            lock.acquire(timeout=max(wait - 1, 0))
    except Timeout:
        raise WorkspaceError(f"{folder} is still held by another okm after {wait:g} s; {remedy}") from None
    except OSError as error:
        raise WorkspaceError(f"{folder}: {error.strerror}; choose another folder with --data") from error
    return lock


def require_restored(folder: Path) -> None:
    if (folder / RESTORING).exists():
        raise WorkspaceError(f"{folder}: a restore was interrupted; run `okm restore FILE --replace` again")


@contextmanager
def replica_folder(folder: Path) -> Iterator[Path]:
    """Lock the first replica folder that no process holds. It has the same layout as a workspace."""
    for number in count(1):
        home = folder / REPLICAS / str(number)
        lock = FileLock(home / "lock", thread_local=False)
        with on_disk(folder):
            for made in (folder, home):
                made.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                continue
        try:
            yield home
        finally:
            lock.release()
        return


def empty_idle_replicas(folder: Path) -> None:
    """Empty the replicas that no process holds, since they may have data that has been erased."""
    for home in (folder / REPLICAS).glob("[0-9]*"):
        with on_disk(home), suppress(Timeout), FileLock(home / "lock", timeout=0):
            for path in home.iterdir():
                if path.is_dir():
                    shutil.rmtree(path)
                elif path.name != "lock":
                    path.unlink()
