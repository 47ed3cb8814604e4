"""Durable writes, on a disk that may be full."""

import errno
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from okm.errors import WorkspaceError
from okm.stores import DiskFullError

# Writes stop this far short of a full disk, since RocksDB must write to open or to close.
RESERVE_BYTES = 8_000_000
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# The coarsest clock of a common file system is FAT's.
_CLOCK_TICK_NS = 2_000_000_000


@contextmanager
def on_disk(place: Path | None) -> Iterator[None]:
    """Turn an error of the file system or of RocksDB into a WorkspaceError that names the place."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        # RocksDB's errors come as text, with no number.
        if any(os.strerror(number) in str(error) for number in _NO_ROOM):
            raise _full(place) from error
        raise WorkspaceError(f"{place}: it cannot be used: {error}") from error


def require_room(folder: Path, size: int) -> None:
    if shutil.disk_usage(folder).free < RESERVE_BYTES + size:
        raise _full(folder)


def fsync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk itself."""
    if os.name == "posix" or not path.is_dir():
        descriptor = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
        try:
            _fsync_descriptor(descriptor)
        finally:
            os.close(descriptor)


def _fsync_descriptor(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # By Apple's fsync(2), the data may still be in the drive's cache after fsync. Network shares lack F_FULLFSYNC.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY):
                raise
    os.fsync(descriptor)


def put_in_place(draft: Path, path: Path) -> None:
    """Replace `path` with `draft` atomically, and sync both."""
    fsync(draft)
    draft.replace(path)
    fsync(path.parent)


class WriteAheadLog:
    """Syncs RocksDB's write-ahead log, the numbered .log files that it writes each commit to without syncing.

    Oxigraph offers only a flush, which writes a table for each index and sets off compactions. Syncing the log is what
    RocksDB's own `sync` option does. RocksDB deletes a log only after the tables that replace it are synced.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._latest = folder, ""
        self._listed_at: int | None = None

    def sync(self) -> bool:
        """Sync the log files. Return False if there are none."""
        names, changed = [self._latest], self._folder.stat().st_mtime_ns
        listed_at = self._listed_at
        if changed != listed_at:
            # A file that is made within the same tick would not change the folder's time.
            listed_at = changed if time.time_ns() - changed > _CLOCK_TICK_NS else None
            logs = sorted((path.name for path in self._folder.glob("*.log")), key=_in_order)
            names = [name for name in logs if _in_order(name) >= _in_order(self._latest)]
            if not names:
                return False
            if names != [self._latest]:
                fsync(self._folder)
        for name in names:
            with suppress(FileNotFoundError):
                fsync(self._folder / name)
        self._latest, self._listed_at = names[-1], listed_at
        return True


def _in_order(name: str) -> tuple[int, str]:
    return len(name), name


def _full(place: Path | None) -> DiskFullError:
    return DiskFullError(f"{place}: the disk is full; free some space and try again. Nothing stored before is lost")
