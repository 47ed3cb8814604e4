"""Arrays that take new entries without being copied each time. An array that was handed out never changes."""

from copy import copy
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from okm.knowledge.arrays import Codes, Ragged

A = TypeVar("A", bound=NDArray[Any])


class _Room(bytearray):
    """The memory of an array, with some to spare."""

    used = 0


def extended(array: A, more: NDArray[Any]) -> A:
    """`array` followed by `more`. If `array` has spare room after it, the result uses that and nothing is copied."""
    if not len(more):
        return array
    room, size = cast(object, array.base), len(array) + len(more)
    if not (isinstance(room, _Room) and room.used == array.nbytes and size * array.itemsize <= len(room)):
        room = _Room((size + size // 8) * array.itemsize)
        # As plain bytes: NumPy would copy records field by field.
        np.frombuffer(room, np.uint8)[: array.nbytes] = np.ascontiguousarray(array).view(np.uint8)
    room.used = size * array.itemsize
    longer: NDArray[Any] = np.ndarray(size, array.dtype, room)
    longer[len(array) :] = more
    return cast(A, longer)


def padded(array: A, size: int, fill: float = 0) -> A:
    return array if size <= len(array) else extended(array, np.full(size - len(array), fill, array.dtype))


class Splice:
    """Replaces some rows of a Ragged. `of` makes each new flat array, and `rows` is the Ragged for those."""

    def __init__(self, rows: Ragged, changed: Codes, owners: Codes, size: int) -> None:
        """`changed` are rows, and `owners` gives each new entry's row; both are in order."""
        self._changed, self._bounds = changed, np.append(owners.searchsorted(changed), len(owners))
        self.rows, old_size = copy(rows), len(rows.starts) - 1
        if not len(changed) or changed[0] >= old_size:
            # Only new rows get entries, so nothing is copied.
            ends = np.bincount(owners - old_size, minlength=max(size - old_size, 0)).cumsum() + rows.starts[-1]
            self.rows.starts, self._appends = extended(rows.starts, ends), True
            return
        self._old = starts = padded(rows.starts, size + 1, rows.starts[-1])
        self._appends = starts[changed[0]] == starts[-1]
        first = int(changed[0])
        gains = np.zeros(size - first, np.int64)
        gains[changed - first] = np.diff(self._bounds) - (starts[changed + 1] - starts[changed])
        if gains.any():
            starts = np.concatenate([starts[: first + 1], starts[first + 1 :] + gains.cumsum()])
        self.rows.starts = starts

    def of(self, old: A, new: NDArray[Any]) -> A:
        if self._appends:
            return extended(old, new)
        parts, end = [], 0
        for at, row in enumerate(self._changed.tolist()):
            parts += [old[end : self._old[row]], new[self._bounds[at] : self._bounds[at + 1]]]
            end = self._old[row + 1]
        return cast(A, np.concatenate([*parts, old[end:]]))
