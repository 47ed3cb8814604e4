"""The made forms on disk, a folder each. Past its size, those fetched longest ago go. Any may be deleted by hand."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from okm.stores.disk import fsync

_DONE = "done"


def bytes_in(folder: Path) -> int:
    """A worker may be renaming a file in it."""
    total = 0
    with suppress(OSError):
        for file in os.scandir(folder):
            with suppress(OSError):
                total += file.stat().st_size
    return total


class MediaCache:
    """Its owner keeps threads apart."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self.folder, self.most_bytes = folder, most_bytes
        self.sizes: dict[str, int] = {}
        """Of the finished ones, in the order of their last use."""
        entries = [*folder.iterdir()] if folder.is_dir() else []
        done = {entry: (entry / _DONE).stat().st_mtime_ns for entry in entries if (entry / _DONE).exists()}
        for entry in set(entries) - done.keys():
            self.drop(entry.name)
        for entry in sorted(done, key=done.__getitem__):
            self.sizes[entry.name] = bytes_in(entry)
        self.make_room(0)

    def use(self, key: str, name: str) -> bool:
        """Whether it is finished, and has this file still."""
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
        # After a power cut, the mark must not stand over files that never reached the disk.
        for file in (self.folder / key).iterdir():
            fsync(file)
        (self.folder / key / _DONE).touch()
        return bytes_in(self.folder / key)

    def drop(self, key: str) -> None:
        self.sizes.pop(key, None)
        shutil.rmtree(self.folder / key, ignore_errors=True)

    def make_room(self, unfinished_bytes: int) -> list[str]:
        """It tells which went."""
        gone, over = [], sum(self.sizes.values()) + unfinished_bytes - self.most_bytes
        while over > 0 and self.sizes:
            gone.append(oldest := next(iter(self.sizes)))
            over -= self.sizes[oldest]
            self.drop(oldest)
        return gone
