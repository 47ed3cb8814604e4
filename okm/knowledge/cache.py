"""Files in the workspace's cache folder. Any of them may be deleted or damaged: it is then made again."""

import json
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar, cast
from zipfile import BadZipFile

import numpy as np
import polars as pl
from numpy.typing import NDArray

from okm.knowledge.log import Head

T = TypeVar("T")
Arrays = dict[str, NDArray[Any]]


def digest(*texts: str) -> str:
    return blake2b("\x1f".join(texts).encode(), digest_size=8).hexdigest()


def fingerprint(*arrays: NDArray[Any]) -> str:
    found = blake2b(digest_size=8)
    for array in arrays:
        found.update(f"{array.dtype}{array.shape}".encode())
        found.update(array.tobytes())
    return found.hexdigest()


class Cache:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._remembered: dict[str, Any] = {}
        self._arrays: dict[str, tuple[str, Arrays]] = {}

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

    def arrays(self, name: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
        """Arrays that depend on nothing but their key. Only the latest of a name are kept. Any thread may ask."""
        held, file = self._arrays.get(name), f"{name}.{key}.npz"
        if held and held[0] == key:
            return held[1]
        found = self._saved_arrays(file)
        if found is None:
            found = compute()
            self._remove(f"{name}.*.npz")
            self._write(file, lambda path: _save_arrays(path, found))
        self._arrays[name] = key, found
        return found

    def frame(self, name: str, query: str) -> tuple[pl.DataFrame, int, str] | None:
        """A query's saved rows, with the sequence number and stamp of the commit that they reflect."""
        for path in self._folder.glob(f"{name}.{digest(query)}.*.parquet") if self._folder else ():
            with suppress(OSError, ValueError, pl.exceptions.PolarsError):
                sequence, stamp = path.name.split(".")[-3:-1]
                return pl.read_parquet(path, glob=False), int(sequence), stamp
        return None

    def save_frame(self, name: str, query: str, frame: pl.DataFrame, head: Head) -> None:
        self._remove(f"{name}.*.parquet")
        file = f"{name}.{digest(query)}.{head.sequence}.{head.stamp}.parquet"
        self._write(file, lambda path: frame.write_parquet(path, compression="lz4"))

    def _saved_arrays(self, file: str) -> Arrays | None:
        if self._folder:
            with suppress(OSError, ValueError, EOFError, BadZipFile), (self._folder / file).open("rb") as opened:
                return dict(np.load(opened))
        return None

    def _remove(self, pattern: str) -> None:
        for path in self._folder.glob(pattern) if self._folder else ():
            path.unlink(missing_ok=True)

    def _write(self, name: str, write: Callable[[Path], object]) -> None:
        if self._folder:
            # A full disk costs only speed here.
            with suppress(OSError, pl.exceptions.PolarsError):
                self._folder.mkdir(exist_ok=True)
                draft = self._folder / f"draft-{name.partition('.')[0]}"
                write(draft)
                draft.replace(self._folder / name)


def _save_arrays(path: Path, arrays: Arrays) -> None:
    with path.open("wb") as opened:
        np.savez(opened, **cast(dict[str, Any], arrays))
