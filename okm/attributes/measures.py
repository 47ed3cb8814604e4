"""The properties whose values are numbers, such as a year or a price. Ranking reads each by its rank, not its size."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from okm.knowledge.arrays import Codes, Floats

LEVELS = 128
"""A number's level is its place among all the items' numbers, from 0 to LEVELS - 1."""
UNKNOWN = 255
_ENOUGH_NUMBERS = 20


def _level_bounds() -> Floats:
    """The share of items below each level. Levels are narrower at both ends, where a small step means much."""
    share = np.linspace(0, 1, 10_001)
    stretched = share + np.log((share + 0.01) / (1.01 - share)) / 9
    return np.interp(np.linspace(stretched[0], stretched[-1], LEVELS + 1), stretched, share)


BOUNDS = _level_bounds()


@dataclass(frozen=True)
class Measure:
    """One property's numbers. It never changes; `updated` makes another."""

    iri: str
    values: Floats
    """By item, with NaN for none."""
    items: NDArray[np.int32]
    """Those that have a number, in its order."""
    keys: Codes
    """What `items` are sorted by."""

    @classmethod
    def empty(cls, iri: str) -> "Measure":
        return cls(iri, np.zeros(0), np.zeros(0, np.int32), np.zeros(0, np.int64))

    def updated(self, changed: Codes, items: Codes, numbers: Floats, priority: Codes) -> "Measure":
        """The `changed` items lose their numbers, and `items` get these. Equal numbers are ordered by `priority`."""
        had = changed[changed < len(self.values)]
        if not len(items) and np.isnan(self.values[had]).all():
            return self
        values = self.padded(len(priority))
        values[changed] = np.nan
        kept = ~np.isnan(values[self.items]) if len(had) else slice(None)
        values[items] = numbers
        keys = (_in_order_as_integers(numbers) << 32) + priority[items]
        order = keys.argsort()
        at = self.keys[kept].searchsorted(keys[order])
        merged = np.insert(self.items[kept], at, items[order]), np.insert(self.keys[kept], at, keys[order])
        return Measure(self.iri, values, *merged)

    def padded(self, size: int) -> Floats:
        return np.append(self.values, np.full(size - len(self.values), np.nan))

    def level_starts(self) -> Codes:
        """Where each level begins in `items`, and where the last ends. Equal numbers have one level."""
        wanted = BOUNDS[:-1] * len(self.items)
        number = self.keys[wanted.astype(np.int64)] >> 32
        first, end = self.keys.searchsorted(number << 32), self.keys.searchsorted((number + 1) << 32)
        return np.append(np.where(first + end >= 2 * wanted, first, end), len(self.items))

    @property
    def fineness(self) -> float:
        """From 0 to 1: how far its ranks can be trusted. Among three years, the next one is half the range away."""
        return min((np.count_nonzero(np.diff(self.keys >> 32)) + 1) / _ENOUGH_NUMBERS, 1)

    @property
    def is_year(self) -> bool:
        typical = self._percentiles()
        return bool(len(typical)) and bool(np.all((typical % 1 == 0) & (typical > 1000) & (typical < 2100)))

    @property
    def is_count(self) -> bool:
        """Whether the numbers look like counts of votes or plays: whole, far larger at the top, and not rounded."""
        typical = self._percentiles()
        if not len(typical) or typical[0] < 0 or (typical % 1).any() or typical[-1] < 8 * max(typical[50], 1):
            return False
        # Prices mostly end in one of these.
        return bool(np.isin(typical[50:] % 10, (0, 5, 9)).mean() < 0.6)

    def _percentiles(self) -> Floats:
        """From the 1st to the 99th, or none if there are under a hundred numbers."""
        return self.values[self.items[np.arange(1, 100 if len(self.items) >= 100 else 0) * len(self.items) // 100]]

    @property
    def is_timestamp(self) -> bool:
        """Whether all are epoch seconds, or milliseconds, from 1989 to 2049."""
        lowest, highest = self.values[self.items[[0, -1]]]
        return any(6e8 * unit <= lowest and highest <= 2.5e9 * unit for unit in (1, 1000))


def _in_order_as_integers(numbers: Floats) -> Codes:
    bits = (np.clip(numbers, -1e38, 1e38) + 0.0).astype(np.float32).view(np.int32).astype(np.int64)
    return np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)


def levels_of(measures: list[Measure], size: int) -> NDArray[np.uint8]:
    """By item and measure."""
    levels = np.full((size, len(measures)), UNKNOWN, np.uint8)
    for at, measure in enumerate(measures):
        levels[measure.items, at] = np.arange(LEVELS, dtype=np.uint8).repeat(np.diff(measure.level_starts()))
    return levels
