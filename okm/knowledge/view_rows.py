"""A view's rows, held so that replacing those of a few keys costs little however many there are."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from copy import copy
from functools import cached_property
from io import BytesIO
from pathlib import Path

import polars as pl

from okm.knowledge.arrays import FEW_ROWS

# The patch is compacted after this many frames have been appended to it.
_MAX_APPENDS = 128
# The patch is settled once it has this many rows, and this share of the others.
_SHORT_PATCH, _PATCH_SHARE = 2_000, 1 / 8
_PACKED_ROWS = 200_000


class ViewRows:
    """A large sorted frame (`settled`), and a small one of recent changes (`patch`).

    For a key in `patched`, the rows in the patch count and the settled ones do not. `settle` merges the two.
    """

    def __init__(self, key: str | None, frame: pl.DataFrame) -> None:
        self._key = key
        self.file: str | None = None
        """The cache's file that holds the settled rows."""
        self.patched: set[str] = set()
        self.settled = self.patch = frame
        self._frame: pl.DataFrame | None = None
        self._appends, self._packed = 0, b""
        self._settle(frame)

    def pack(self) -> None:
        """Keep many rows compressed, in a fifth of the memory, until they are next read."""
        if not self._packed and len(self.settled) >= _PACKED_ROWS:
            if not self.file:
                # Saving them would settle them, and so unpack them.
                self.settle()
            self.settled.write_parquet(packed := BytesIO(), compression="lz4", statistics=False)
            self._packed, self._frame = packed.getvalue(), None
            del self.settled

    @cached_property
    def settled(self) -> pl.DataFrame:
        packed, self._packed = self._packed, b""
        return _without_null_cells(pl.read_parquet(packed))

    def write_settled(self, path: Path) -> None:
        if self._packed:
            path.write_bytes(self._packed)
        else:
            self.settled.write_parquet(path, compression="lz4", statistics=False)

    @property
    def frame(self) -> pl.DataFrame:
        if self._frame is None:
            self._frame = pl.concat([self.settled.filter(~self._has(self.settled, self.patched)), self.patch])
        return self._frame

    def of(self, keys: Collection[str]) -> pl.DataFrame:
        found = self._settled_rows([key for key in keys if key not in self.patched])
        patched = self.patched.intersection(keys)
        return found.vstack(self.patch.filter(self._has(self.patch, patched))) if patched else found

    def replace(self, keys: Iterable[str], new: pl.DataFrame) -> pl.DataFrame:
        """Give these keys new rows, and return those that they had."""
        keys = set(keys)
        old, kept = self.of(keys), self.patch
        if again := keys & self.patched:
            kept = kept.filter(~self._has(kept, again))
        if len(old) or len(new):
            self.patched |= keys
            self.patch, self._frame = kept.vstack(new), None
            self._appends += 1
            if self._appends >= _MAX_APPENDS:
                self._compact_patch()
            if len(self.patch) + len(self.patched) > max(_SHORT_PATCH, _PATCH_SHARE * len(self.settled)):
                self.settle()
        return old

    def restore(self, patched: Iterable[str], patch: pl.DataFrame) -> None:
        """Use a patch that was read from a file."""
        self.patched, self.patch = set(patched), patch
        self._frame = None if self.patched else self.settled

    def settle(self) -> None:
        if self.patched:
            self.file = None
            self._compact_patch()
            self._settle(self.frame)

    def copy(self) -> "ViewRows":
        """Frames never change, so they are shared."""
        other = copy(self)
        other.patched = set(self.patched)
        return other

    def _compact_patch(self) -> None:
        """Copy the patch's text into new buffers.

        polars gives each column of a new frame a buffer of 8 kB, even for one row, and keeps those buffers through
        `rechunk`, `sort` and `concat`. Appending the empty string makes it write the text out again.
        """
        if self._appends > 1:
            self.patch, self._frame = self.patch.rechunk().select(pl.all() + ""), None
        self._appends = 0

    def _settle(self, frame: pl.DataFrame) -> None:
        if self._key and not frame[self._key].is_sorted():
            frame = frame.sort(self._key)
        if len(frame) > _SHORT_PATCH:
            frame = _without_null_cells(frame)
        self.settled = self._frame = frame
        self.patch, self.patched = frame.clear(), set()

    def _settled_rows(self, keys: Collection[str]) -> pl.DataFrame:
        if len(keys) > FEW_ROWS:
            return self.settled.filter(self._has(self.settled, keys))
        column, found = self.settled[self._key or ""], self.settled.clear()
        for key in keys:
            first = bisect_left(column, key)
            if first < len(column) and column[first] == key:
                found = found.vstack(self.settled[first : bisect_right(column, key, first)])
        return found

    def _has(self, frame: pl.DataFrame, keys: Collection[str]) -> pl.Series:
        return frame[self._key or ""].is_in(list(keys))


def _without_null_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """A column of nulls takes 16 bytes a row as read from a file, and nothing when made by `clear`."""
    return frame.with_columns(column.clear(len(frame)) for column in frame if not column.count())
