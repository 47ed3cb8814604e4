"""Dense codes for IRIs, and the array shapes that hold query results."""

import re
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import filterfalse, repeat
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

Codes = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

NONE = -1
NO_CODES: Codes = np.zeros(0, np.int64)

# A polars expression costs as much to start as Python takes over this many rows.
FEW_ROWS = 100
_ZONED = re.compile(r"\d{4}-\d\d-\d\dT[0-2]\d:\d\d:\d\d(\.\d{1,6})?(Z|[+-]\d\d:\d\d)", re.ASCII)
_EPOCH = datetime.fromisoformat("1970-01-01T00:00Z")

Key = TypeVar("Key", bound=Hashable)


class Index(Generic[Key]):
    """Numbers keys as they come. The numbers differ from run to run, so no result may depend on their order."""

    def __init__(self) -> None:
        self.keys: list[Key] = []
        self._codes: dict[Key, int] = {}

    def __len__(self) -> int:
        return len(self.keys)

    def get(self, key: Key) -> int:
        return self._codes.get(key, NONE)

    def add(self, key: Key) -> int:
        code = self._codes.setdefault(key, len(self.keys))
        if code == len(self.keys):
            self.keys.append(key)
        return code

    def add_all(self, keys: Iterable[Any]) -> Codes:
        """The codes of a column, with NONE for its nulls."""
        column = keys.to_list() if isinstance(keys, pl.Series) else list(keys)
        for key in filterfalse(self._codes.__contains__, column):
            if key is not None:
                self.add(key)
        return np.fromiter(map(self._codes.get, column, repeat(NONE)), np.int64, len(column))


class Ragged:
    """Rows of differing lengths, as the positions of their entries in some flat arrays."""

    def __init__(self, rows: Codes, size: int) -> None:
        """`rows` gives each entry's row, in ascending order."""
        self.starts: Codes = np.searchsorted(rows, np.arange(size + 1))

    def of(self, row: int) -> slice:
        return slice(self.starts[row], self.starts[row + 1])

    def gather(self, rows: Codes) -> tuple[Codes, Codes]:
        """For every entry of these rows: which of them it belongs to, and its position."""
        first = self.starts[rows]
        lengths = self.starts[rows + 1] - first
        owners = np.repeat(np.arange(len(rows)), lengths)
        return owners, np.arange(len(owners)) + (first - np.cumsum(lengths) + lengths)[owners]


def positions(ordered: Codes, codes: Codes) -> tuple[Codes, Mask]:
    """Where each code stands in a sorted array, and whether it is there at all."""
    if not len(ordered):
        return np.zeros(len(codes), np.int64), np.zeros(len(codes), np.bool_)
    at = np.minimum(ordered.searchsorted(codes), len(ordered) - 1)
    return at, ordered[at] == codes


def looked_up(ordered: Codes, values: Floats, codes: Codes) -> Floats:
    """Each code's value in a sparse vector, 0 where it has none."""
    at, found = positions(ordered, codes)
    return values[at] * found if len(ordered) else np.zeros(len(codes))


def summed(codes: Codes, values: Floats) -> tuple[Codes, Floats]:
    """A sparse vector: the distinct codes in order, each with the sum of its values."""
    distinct, inverse = np.unique(codes, return_inverse=True)
    return distinct, np.bincount(inverse, values, len(distinct)).astype(np.float64)


def runs(ordered: Codes) -> dict[int, slice]:
    """Where each code's run lies in a sorted array."""
    codes, starts = np.unique(ordered, return_index=True)
    bounds = [*starts.tolist(), len(ordered)]
    return {code: slice(bounds[at], bounds[at + 1]) for at, code in enumerate(codes.tolist())}


def joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Arrays of one record type, end to end. As plain bytes: NumPy would check and copy them field by field."""
    plain = np.dtype((np.void, arrays[0].itemsize))
    return np.concatenate([array.view(plain) for array in arrays]).view(arrays[0].dtype)


def numbers(column: pl.Series) -> Floats:
    """A column of numerals, with NaN for its nulls."""
    if column.null_count() == len(column):
        return np.full(len(column), np.nan)
    return np.asarray(column.cast(pl.Float64, strict=False).to_numpy(), np.float64)


def instants(column: pl.Series) -> Floats:
    """A column of xsd:dateTime as epoch seconds, with NaN for its nulls. A time without an offset is UTC."""
    if column.null_count() == len(column):
        return np.full(len(column), np.nan)
    if len(column) <= FEW_ROWS and all(text and _ZONED.fullmatch(text) for text in column):
        with suppress(ValueError):
            return np.array([(datetime.fromisoformat(text) - _EPOCH) // timedelta.resolution / 1e6 for text in column])
    zoned = column.str.replace(r"(T[\d:.]+)Z?$", "${1}+00:00")
    times = zoned.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%:z", time_unit="us", strict=False)
    return numbers(times.dt.epoch("us")) / 1e6


def ranks(ids: list[str]) -> Codes:
    """Each id's place in code point order, which is how ties are broken."""
    return np.asarray(pl.Series(ids, dtype=pl.String).rank("ordinal").to_numpy(), np.int64) - 1
