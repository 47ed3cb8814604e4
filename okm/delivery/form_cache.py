"""The disk cache of transcoded forms, with a folder for each. When it is full, the least recently used are evicted."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from okm.stores.disk import fsync

_DONE = "done"


def bytes_in(folder: Path) -> int:
    """The size of a folder's files, which a worker may be renaming meanwhile."""
    total = 0
    with suppress(OSError):
        for file in os.scandir(folder):
            with suppress(OSError):
                total += file.stat().st_size
    return total


class MediaCache:
    """It is not thread-safe: the transcoder locks it. The operator may delete any of its folders at any time."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self.folder, self.most_bytes = folder, most_bytes
        self.sizes: dict[str, int] = {}
        """The size of each finished form, least recently used first."""
        entries = [*folder.iterdir()] if folder.is_dir() else []
        done = {entry: (entry / _DONE).stat().st_mtime_ns for entry in entries if (entry / _DONE).exists()}
        for entry in set(entries) - done.keys():
            self.drop(entry.name)
        for entry in sorted(done, key=done.__getitem__):
            self.sizes[entry.name] = bytes_in(entry)
        self.make_room(0)

    def use(self, key: str, name: str) -> bool:
        """Whether a form is finished and still has this file. If so, it becomes the most recently used."""
        size = self.sizes.pop(key, None)
        if size is None or not (self.folder / key / name).exists():
            return False
        self.sizes[key] = size
        with suppress(OSError):
            os.utime(self.folder / key / _DONE)
        return True

    def begin(self, key: str) -> Path:
        self.drop(key)
        (self.folder / key).mkdir(parents=True)
        return self.folder / key

    def finish(self, key: str) -> int:
        # Sync first, so that after a power cut no incomplete form is marked as done.
        for file in (self.folder / key).iterdir():
            fsync(file)
        (self.folder / key / _DONE).touch()
        return bytes_in(self.folder / key)

    def drop(self, key: str) -> None:
        self.sizes.pop(key, None)
        shutil.rmtree(self.folder / key, ignore_errors=True)

    def make_room(self, unfinished_bytes: int) -> list[str]:
        """Evict forms until the cache is within its size, and return their keys."""
        gone, over = [], sum(self.sizes.values()) + unfinished_bytes - self.most_bytes
        while over > 0 and self.sizes:
            gone.append(oldest := next(iter(self.sizes)))
            over -= self.sizes[oldest]
            self.drop(oldest)
        return gone
