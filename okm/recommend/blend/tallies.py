"""The arithmetic that the signals share."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from okm.knowledge.arrays import Codes, Ragged

Array = NDArray[Any]


@dataclass(frozen=True)
class Lists:
    """A list of values for each key."""

    rows: Ragged
    values: Array

    @classmethod
    def grouped(cls, keys: Array, values: Array, size: int) -> Self:
        """Each key's values keep their order."""
        order = np.argsort(keys, kind="stable")
        return cls(Ragged(keys[order], size), values[order])

    def of(self, key: int) -> Array:
        return self.values[self.rows.of(key)]

    def gather(self, keys: Array) -> tuple[Codes, Array]:
        """Every value of these keys, with the position of its key."""
        owners, entries = self.rows.gather(keys)
        return owners, self.values[entries]


def locate(ordered: Array, values: Array) -> Array:
    """Each value's position in `ordered`, or its length where the value is absent."""
    at: Array = ordered.searchsorted(values)
    if len(ordered):
        at[ordered.take(at, mode="clip") != values] = len(ordered)
    return at


def taken(table: Array, at: Array) -> Array:
    """The table's columns at positions from `locate`, with zeros for the absent."""
    padded = np.zeros((len(table), table.shape[1] + 1), np.float32)
    padded[:, :-1] = table
    return padded.take(at, 1)


def totals(groups: Array, weights: Array, size: int) -> Array:
    """Each row of `weights`, summed by group. Group `size`, the absent, is dropped."""
    cells = groups + np.arange(0, len(weights) * (size + 1), size + 1)[:, None]
    return np.bincount(cells.ravel(), weights.ravel(), len(weights) * (size + 1)).reshape(-1, size + 1)[:, :size]


def best(values: Array, count: int) -> Array:
    """The positions of the largest values. Ties go to the earlier."""
    if len(values) > 4 * count > 0:
        leaders = np.flatnonzero(values >= np.partition(values, -count)[-count])
        return leaders[np.argsort(-values[leaders], kind="stable")[:count]]
    return np.argsort(-values, kind="stable")[:count]


def lift(observed: Array, expected: Array, shrink: float | Array) -> Array:
    """The logarithm of observed over expected, drawn toward 0 while both are small."""
    lifts: Array = np.log((observed + shrink) / (expected + shrink))
    return lifts


def fading(count: int, half_life: float | Array) -> Array:
    """Weights for events in order, the last being 1."""
    weights: Array = np.exp2(np.arange(1 - count, 1) / half_life)
    return weights
