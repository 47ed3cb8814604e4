"""Files in the workspace's cache folder. Any of them may be deleted or damaged: it is then made again."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast
from zipfile import BadZipFile

import numpy as np
import polars as pl
from numpy.typing import NDArray

from okm.knowledge.log import Head
from okm.knowledge.view_rows import ViewRows

T = TypeVar("T")
Arrays = dict[str, NDArray[Any]]

_FILE = re.compile(r"([\w-]+)\.(\w+)\.(\d+)\.(\w*)\.parquet", re.ASCII)
# The column of a patch's file that lists the patched keys. No variable has this name.
_PATCHED = "patched key"


def digest(*texts: str) -> str:
    return blake2b("\x1f".join(texts).encode(), digest_size=8).hexdigest()


def fingerprint(*arrays: NDArray[Any]) -> str:
    found = blake2b(digest_size=8)
    for array in arrays:
        found.update(f"{array.dtype}{array.shape}".encode())
        found.update(array.tobytes())
    return found.hexdigest()


class _File(NamedTuple):
    view: str
    source: str
    """The digest of the query; for a patch, that of the name of the file which it patches."""
    sequence: int
    stamp: str

    @property
    def name(self) -> str:
        return f"{self.view}.{self.source}.{self.sequence}.{self.stamp}.parquet"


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

    def saved_views(self) -> dict[str, tuple[int, str]]:
        """Each saved view, with the sequence number and stamp of the commit that it reflects."""
        return {file.view: (file.sequence, file.stamp) for file in self._files("*")}

    def rows(self, view: str, query: str, key: str | None) -> tuple[ViewRows, int, str] | None:
        """A query's saved rows, with the sequence number and stamp of the commit that they reflect."""
        files = {file.source: file for file in self._files(view)}
        if self._folder and (last := files.get(digest(query))):
            with suppress(OSError, pl.exceptions.PolarsError):
                rows = ViewRows(key, pl.read_parquet(self._folder / last.name, glob=False))
                rows.file = last.name
                if digest(last.name) in files:
                    last = files[digest(last.name)]
                    patch = pl.read_parquet(self._folder / last.name, glob=False)
                    keys = patch[_PATCHED]
                    rows.restore(keys.drop_nulls(), patch.drop(_PATCHED).filter(keys.is_null()))
                return rows, last.sequence, last.stamp
        return None

    def save_rows(self, view: str, query: str, rows: ViewRows, head: Head) -> None:
        """Write a view's rows. If the settled rows are in the folder already, only the patch is written."""
        if not self._folder:
            return
        if rows.file and (self._folder / rows.file).exists():
            keys = pl.DataFrame({_PATCHED: list(rows.patched)}, {_PATCHED: pl.String})
            file = _File(view, digest(rows.file), head.sequence, head.stamp)
            frame = pl.concat([rows.patch, keys], how="diagonal", rechunk=True)
            self._write(file.name, lambda path: frame.write_parquet(path, compression="lz4", statistics=False))
        else:
            # Settling also drops the patched keys, which could name a user who has been erased.
            rows.settle()
            file = _File(view, digest(query), head.sequence, head.stamp)
            rows.file = file.name
            self._write(file.name, rows.write_settled)
        for other in self._files(view):
            if other.name not in (file.name, rows.file):
                (self._folder / other.name).unlink(missing_ok=True)

    def _files(self, view: str) -> list["_File"]:
        """A view's files, oldest first."""
        names = [path.name for path in self._folder.glob(f"{view}.*.parquet")] if self._folder else []
        found = filter(None, map(_FILE.fullmatch, names))
        return sorted(
            (_File(name[1], name[2], int(name[3]), name[4]) for name in found), key=lambda file: file.sequence
        )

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
