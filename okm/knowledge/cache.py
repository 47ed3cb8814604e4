"""Files in the workspace's cache folder. Any of them may be deleted or damaged: it is then made again."""

import json
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar, cast

import polars as pl

from okm.knowledge.log import Head

T = TypeVar("T")


def digest(*texts: str) -> str:
    return blake2b("\x1f".join(texts).encode(), digest_size=8).hexdigest()


class Cache:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._remembered: dict[str, Any] = {}

    def remember(self, key: str, compute: Callable[[], T]) -> T:
        """A JSON value that depends on nothing but its key."""
        name = f"{digest(key)}.json"
        if name not in self._remembered and self._folder:
            with suppress(OSError, ValueError):
                self._remembered[name] = json.loads((self._folder / name).read_bytes())
        if name not in self._remembered:
            value = self._remembered[name] = compute()
            self._write(name, lambda path: path.write_text(json.dumps(value)))
        return cast(T, self._remembered[name])

    def frame(self, name: str, query: str) -> tuple[pl.DataFrame, int, str] | None:
        """A query's saved rows, with the sequence number and stamp of the commit that they reflect."""
        for path in self._folder.glob(f"{name}.{digest(query)}.*.parquet") if self._folder else ():
            with suppress(OSError, ValueError, pl.exceptions.PolarsError):
                sequence, stamp = path.name.split(".")[-3:-1]
                return pl.read_parquet(path, glob=False), int(sequence), stamp
        return None

    def save_frame(self, name: str, query: str, frame: pl.DataFrame, head: Head) -> None:
        for path in self._folder.glob(f"{name}.*.parquet") if self._folder else ():
            path.unlink(missing_ok=True)
        file = f"{name}.{digest(query)}.{head.sequence}.{head.stamp}.parquet"
        self._write(file, lambda path: frame.write_parquet(path, compression="lz4"))

    def _write(self, name: str, write: Callable[[Path], object]) -> None:
        if self._folder:
            # A full disk costs only speed here.
            with suppress(OSError, pl.exceptions.PolarsError):
                self._folder.mkdir(exist_ok=True)
                write(self._folder / "draft")
                (self._folder / "draft").replace(self._folder / name)
