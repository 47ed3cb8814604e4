"""Dense codes for IRIs, and the array shapes that hold query results."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import count, filterfalse, repeat
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

Codes = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
# A column of a view. A few rows are quicker to handle as a list.
Texts = pl.Series | list[str | None]

NONE = -1
NO_CODES: Codes = np.zeros(0, np.int64)

# Up to this many rows, a Python loop is quicker than starting a polars expression.
FEW_ROWS = 100
_SHORT_COLUMN = 5_000
# Counting codes beats sorting them while they span at most this many times their number.
_DENSE = 4
_ZONED = re.compile(r"\d{4}-\d\d-\d\dT[0-2]\d:\d\d:\d\d(\.\d{1,6})?(Z|[+-]\d\d:\d\d)", re.ASCII)
_CLOCK = len("1970-01-01T00:00:00")
_EPOCH = datetime.fromisoformat("1970-01-01T00:00Z")

KeyT = TypeVar("KeyT", bound=Hashable)


class Index(Generic[KeyT]):
    """Numbers keys as they come. The numbers differ from run to run, so no result may depend on their order."""

    def __init__(self) -> None:
        self.keys: list[KeyT] = []
        self._codes: dict[KeyT, int] = {}

    def __len__(self) -> int:
        return len(self.keys)

    def get(self, key: KeyT) -> int:
        return self._codes.get(key, NONE)

    def add(self, key: KeyT) -> int:
        code = self._codes.setdefault(key, len(self.keys))
        if code == len(self.keys):
            self.keys.append(key)
        return code

    def add_all(self, keys: Iterable[Any]) -> Codes:
        """The codes of a column, with NONE for its nulls."""
        if isinstance(keys, list) and len(keys) <= FEW_ROWS:
            return np.array([NONE if key is None else self.add(key) for key in keys], np.int64)
        return _by_distinct(keys, self._add_all)

    def get_all(self, keys: Iterable[Any]) -> Codes:
        """With NONE for those that have no code."""
        return _by_distinct(keys, self._get_all)

    def _add_all(self, keys: list[Any]) -> Codes:
        first, fresh = len(self.keys), dict.fromkeys(filterfalse(self._codes.__contains__, keys))
        fresh.pop(None, None)
        self._codes.update(zip(fresh, count(first)))
        self.keys.extend(fresh)
        return np.arange(first, len(self.keys)) if len(fresh) == len(keys) else self._get_all(keys)

    def _get_all(self, keys: list[Any]) -> Codes:
        return np.fromiter(map(self._codes.get, keys, repeat(NONE)), np.int64, len(keys))


def _by_distinct(keys: Iterable[Any], coded: Callable[[list[Any]], Codes]) -> Codes:
    """Call `coded` on the distinct keys only, because making Python strings of a long column is slow."""
    if not isinstance(keys, pl.Series):
        return coded(list(keys))
    if len(keys) <= _SHORT_COLUMN:
        return coded(keys.to_list())
    if not keys.count():
        return np.full(len(keys), NONE)
    if (head := keys.head(_SHORT_COLUMN)).is_sorted() and head[0] != head[-1]:
        # A view's key column is sorted. Equal keys then come in runs, and need no hashing.
        found = keys.rle_id()
    else:
        # Unlike polars' global categories, these count from 0 and are freed with the column.
        found = keys.cast(pl.Categorical(pl.Categories.random())).to_physical()
    places = found.cast(pl.Int64).fill_null(NONE).to_numpy()
    last = np.full(places.max() + 2, NONE)
    last[places] = np.arange(len(keys))
    rows, codes = np.sort(last[last != NONE]), np.full(len(last), NONE)
    codes[places[rows]] = coded(keys.gather(rows).to_list())
    return codes.take(places)


class Ragged:
    """Rows of differing lengths, as the positions of their entries in some flat arrays."""

    def __init__(self, rows: Codes, size: int) -> None:
        """`rows` gives each entry's row, in ascending order."""
        self.starts: Codes = np.bincount(np.clip(rows + 1, 0, size + 1), minlength=size + 1)[: size + 1].cumsum()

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


def among(codes: Codes, wanted: Codes) -> Mask:
    """Like `np.isin`, which takes ten times as long on the few codes of a small write."""
    found: Mask = codes == wanted[0] if len(wanted) == 1 else positions(np.sort(wanted), codes)[1]
    return found


def looked_up(ordered: Codes, values: Floats, codes: Codes) -> Floats:
    """Each code's value in a sparse vector, 0 where it has none."""
    at, found = positions(ordered, codes)
    return values[at] * found if len(ordered) else np.zeros(len(codes))


def summed(codes: Codes, values: Floats) -> tuple[Codes, Floats]:
    """A sparse vector: the distinct codes in order, each with the sum of its values."""
    distinct, places = numbered(codes)
    return distinct, np.bincount(places, values, len(distinct)).astype(np.float64)


def numbered(codes: Codes) -> tuple[Codes, Codes]:
    """The distinct codes in order, and each code's place among them."""
    if not len(codes) or codes.min() < 0 or codes.max() > _DENSE * (len(codes) + FEW_ROWS):
        distinct, places = np.unique(codes, return_inverse=True)
        return distinct, places
    present = np.bincount(codes) > 0
    return np.flatnonzero(present), present.cumsum()[codes] - 1


def runs(ordered: Codes) -> dict[int, slice]:
    """Where each code's run lies in a sorted array."""
    if not len(ordered):
        return {}
    starts = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist()]
    return dict(zip(ordered[starts].tolist(), map(slice, starts, [*starts[1:], len(ordered)]), strict=True))


def joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Concatenate record arrays as plain bytes. `np.concatenate` would check and copy them field by field."""
    plain = np.dtype((np.void, arrays[0].itemsize))
    return np.concatenate([array.view(plain) for array in arrays]).view(arrays[0].dtype)


def numbers(column: Texts) -> Floats:
    """A column of numerals, with NaN for its nulls."""
    if isinstance(column, list):
        return np.array([np.nan if text is None else float(text) for text in column], np.float64)
    if column.null_count() == len(column):
        return np.full(len(column), np.nan)
    return np.asarray(column.cast(pl.Float64, strict=False).to_numpy(), np.float64)


def instants(column: Texts) -> Floats:
    """A column of xsd:dateTime as epoch seconds, with NaN for its nulls. A time without an offset is UTC."""
    if len(column) <= FEW_ROWS and all(text is None or _ZONED.fullmatch(text) for text in column):
        with suppress(ValueError):
            return np.array([np.nan if text is None else _epoch_seconds(text) for text in column], np.float64)
    column = pl.Series(column, dtype=pl.String) if isinstance(column, list) else column
    if column.null_count() == len(column):
        return np.full(len(column), np.nan)
    # Polars reads the clock seven times faster without what follows it, and that has few distinct values.
    clock = column.str.slice(0, _CLOCK).str.to_datetime("%Y-%m-%dT%H:%M:%S", time_unit="us", strict=False, cache=False)
    rests: Index[str] = Index()
    rest = rests.add_all(column.str.slice(_CLOCK))
    zoned = ("1970-01-01T00:00:00" + pl.Series(rests.keys, dtype=pl.String)).str.replace(r"(T[\d:.]+)Z?$", "${1}+00:00")
    shifts = zoned.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%:z", time_unit="us", strict=False).dt.epoch("us")
    found: Floats = numbers(clock.dt.epoch("us") + shifts.gather(rest)) / 1e6
    return found


def _epoch_seconds(text: str) -> float:
    return (datetime.fromisoformat(text) - _EPOCH) // timedelta.resolution / 1e6


def in_order(groups: Codes, order: Codes) -> Codes:
    """Stably sort the positions in `order` by their groups, which must not be negative."""
    # Sorting group and position as one number is many times faster than a stable argsort.
    found: Codes = order[np.sort((groups[order] << 32) + np.arange(len(order))) & 0xFFFFFFFF]
    return found


def ranks(ids: list[str]) -> Codes:
    """Each id's place in code point order, which is how ties are broken."""
    return np.asarray(pl.Series(ids, dtype=pl.String).rank("ordinal").to_numpy(), np.int64) - 1
