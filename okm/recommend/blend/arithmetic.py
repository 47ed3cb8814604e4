"""Small numerical helpers for compiled code."""

from typing import Any

import numpy as np

from okm.compiling import Ints, Vector, helper, summing_helper

_BITS_OF_ROOT_HALF, _MANTISSA_BITS = 0x3F3504F3, 23
_LOG_2 = np.float32(np.log(2))
_ONE, _TWO, _TWO_THIRDS, _TWO_FIFTHS = np.float32(1), np.float32(2), np.float32(2 / 3), np.float32(0.4086)
_BUCKETS = 256


@helper
def log(value: Any) -> Any:
    """The logarithm of a positive number, to five places. In a loop it is ten times as fast as math.log."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(np.int32(bits - _BITS_OF_ROOT_HALF) >> _MANTISSA_BITS)
    mantissa = np.int32(bits - (exponent << _MANTISSA_BITS)).view(np.float32)
    # The series of 2 artanh(ratio), which converges quickly for a mantissa between 0.7 and 1.4.
    ratio = (mantissa - _ONE) / (mantissa + _ONE)
    square = ratio * ratio
    return np.float32(exponent) * _LOG_2 + ratio * (_TWO + square * (_TWO_THIRDS + square * _TWO_FIFTHS))


@helper
def log1p(value: Any) -> Any:
    return log(np.float32(value) + _ONE)


@helper
def lift(observed: Any, expected: Any, shrinkage: Any) -> Any:
    """The logarithm of observed over expected, drawn toward 0 while both are small."""
    return log(np.float32(observed + shrinkage) / np.float32(expected + shrinkage))


@summing_helper
def dot(one: Vector, other: Vector) -> Any:
    total = np.float32(0)
    for at in range(len(one)):
        total += one[at] * other[at]
    return total


@helper
def add_scaled(total: Vector, factor: Any, more: Vector) -> None:
    """total += factor * more"""
    scale = np.float32(factor)
    for at in range(len(total)):
        total[at] += scale * more[at]


@helper
def first_at_least(ordered: Any, start: int, end: int, value: Any) -> int:
    """Binary search between two positions of an ascending array."""
    while start < end:
        middle = (start + end) // 2
        if ordered[middle] < value:
            start = middle + 1
        else:
            end = middle
    return start


@helper
def largest(values: Vector, count: int) -> Ints:
    """The positions of a few of the largest positive values, the largest first. Ties go to the earlier."""
    best, found = np.empty(count + 1, np.int32), 0
    for at in range(len(values)):
        if values[at] > 0:
            place = found
            while place > 0 and values[best[place - 1]] < values[at]:
                best[place] = best[place - 1]
                place -= 1
            best[place] = at
            found = min(found + 1, count)
    return best[:found]


@helper
def roughly_by_weight(ids: Ints, weights: Vector) -> Ints:
    """The ids with a positive weight, the heaviest first. Those within a twentieth of each other keep their order.

    It is a counting sort on the leading bits of the weights, several times as fast as an exact sort.
    """
    heaviest: Any = 0
    for at in range(len(ids)):
        heaviest = max(heaviest, np.float32(weights[at]).view(np.int32))
    buckets, starts = np.empty(len(ids), np.int32), np.zeros(_BUCKETS + 2, np.int32)
    for at in range(len(ids)):
        lighter = min((heaviest - np.float32(weights[at]).view(np.int32)) >> (_MANTISSA_BITS - 4), _BUCKETS - 1)
        buckets[at] = lighter if weights[at] > 0 else _BUCKETS
    for bucket in buckets:
        starts[bucket + 1] += 1
    for at in range(_BUCKETS):
        starts[at + 1] += starts[at]
    ordered, positive = np.empty(len(ids), np.int32), starts[_BUCKETS]
    for at in range(len(ids)):
        ordered[starts[buckets[at]]] = ids[at]
        starts[buckets[at]] += 1
    return ordered[:positive]
