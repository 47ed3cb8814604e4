"""Writes an unused item as a weighted sum of used ones, by kernel ridge regression.

Two items are alike by the product of the cosine of their attributes and the nearness of their numbers. So a shared
keyword counts for more between two films of one decade. The regression keeps ten near-copies from counting ten times.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from okm.attributes.index import FULL_WEIGHT, Attributes
from okm.attributes.postings import entry_positions
from okm.compiling import Ints, Matrix
from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.cache_files import Arrays
from okm.recommend.blend.factors import one_blas_thread
from okm.recommend.blend.regression_sample import choose_inputs, find_inputs

Shorts = Annotated[NDArray[np.int16], 2]

MOST_UNUSED = 4_000
UNITS = 16_384
"""The weights are whole numbers of this part of 1."""

_PENALTY, _COSINE_WEIGHT, _WORD_WEIGHT = 3.0, 6.0, 0.35
# Likeness falls by e to this power from the lowest items to the highest, if they lie so far apart in every number.
_FALL, _KNOTS = 3.6, 33
# No entry of the inverse exceeds 1 over the penalty.
_INVERSE_UNITS = 32_000 * _PENALTY
_ROWS_AT_ONCE = 256


def solve_kernel(sample: Ints, unused: Codes, attributes: Attributes) -> Arrays:
    """What a KernelWeights is made from."""
    solved = choose_inputs(sample, attributes, _KNOTS)
    solved["rarities"] = np.log((len(sample) + 1) / solved["holders"]).astype(np.float32)
    inputs = _Inputs(solved, attributes)
    vectors = inputs.vectors(sample).T.tocsr()
    solved |= {"data": vectors.data, "indices": vectors.indices, "starts": vectors.indptr}
    solved["places"] = inputs.places(sample)
    kernel = inputs.kernel(sample)
    kernel[np.diag_indices(len(sample))] += _PENALTY
    with one_blas_thread():
        inverse = _inverse(kernel)
        del kernel
        solved["weights"] = _whole(inverse @ inputs.kernel(unused).T, UNITS)
    return solved | {"inverse": _whole(inverse, _INVERSE_UNITS), "checksums": attributes.checksums[unused]}


class KernelWeights:
    """`weights` has a row for each item of the sample. An unused item that is new, or edited, gets another column."""

    def __init__(self, solved: Arrays) -> None:
        self.solved = solved
        self.weights: Shorts = solved["weights"]
        self._columns = {checksum: column for column, checksum in enumerate(solved["checksums"].tolist())}

    def columns_of(self, items: Codes, attributes: Attributes) -> list[int]:
        checksums = attributes.checksums[items].tolist()
        new = [at for at, checksum in enumerate(checksums) if checksum not in self._columns]
        if new:
            kept = [checksum for checksum in checksums if checksum in self._columns]
            if len(self._columns) > len(kept) + _ROWS_AT_ONCE:
                self.weights = self.weights.take([self._columns[checksum] for checksum in kept], 1)
                self._columns = {checksum: column for column, checksum in enumerate(kept)}
            self._columns |= {checksums[at]: column for column, at in enumerate(new, self.weights.shape[1])}
            self.weights = np.hstack([self.weights, self._solve_for(items[new], attributes)])
        return [self._columns[checksum] for checksum in checksums]

    def _solve_for(self, items: Codes, attributes: Attributes) -> Shorts:
        """In double precision, so that the rounded weights are the same in any batch and with any threads."""
        kernel, inverse = _Inputs(self.solved, attributes).kernel(items).T.astype(np.float64), self.solved["inverse"]
        parts = [inverse[start : start + _ROWS_AT_ONCE] @ kernel for start in range(0, len(inverse), _ROWS_AT_ONCE)]
        return _whole(np.concatenate(parts), UNITS / _INVERSE_UNITS)


class _Inputs:
    def __init__(self, solved: Arrays, attributes: Attributes) -> None:
        self._solved, self._attributes = solved, attributes
        self._columns, self._numbers = find_inputs(solved, attributes)

    def vectors(self, items: NDArray[Any]) -> Any:
        """A sparse matrix of the items' attributes, each row of length 1. Rare attributes weigh more."""
        from scipy.sparse import csr_array

        attributes, rarities = self._attributes, self._solved["rarities"]
        starts, ends = attributes.spans[items, 0], attributes.spans[items, 2]
        positions = entry_positions(starts, ends)
        entries, rows = attributes.entries[positions], np.arange(len(items)).repeat(ends - starts)
        columns = self._columns[entries["attribute"]]
        is_word = positions >= attributes.spans[items, 1][rows]
        weights = np.sqrt(entries["weight"] / FULL_WEIGHT) * np.where(is_word, _WORD_WEIGHT, 1)
        weights, rows, columns = (each[columns != NONE] for each in (weights, rows, columns))
        squares = rarities[columns] * weights
        values = np.sqrt(squares / (np.bincount(rows, squares)[rows] + 1e-9)).astype(np.float32)
        return csr_array((values, (rows, columns)), (len(items), len(rarities)))

    def places(self, items: NDArray[Any]) -> Matrix:
        """By measure and item: from 0 for the lowest number to 1 for the highest. A missing one lies in the middle."""
        pairs = zip(self._numbers[:, items], self._solved["knots"], strict=True)
        places = [np.interp(numbers, knots, np.linspace(0, 1, _KNOTS)) for numbers, knots in pairs]
        return np.nan_to_num(np.array(places, np.float32).reshape(len(places), len(items)), nan=0.5)

    def kernel(self, items: NDArray[Any]) -> Matrix:
        """How like each of these items is to each item of the sample."""
        from scipy.sparse import csr_array

        solved, theirs = self._solved, self._solved["places"]
        sample = csr_array(
            (solved["data"], solved["indices"], solved["starts"]), (len(solved["rarities"]), theirs.shape[1])
        )
        found = np.empty((len(items), theirs.shape[1]), np.float32)
        for start in range(0, len(items), _ROWS_AT_ONCE):
            some = items[start : start + _ROWS_AT_ONCE]
            distances = np.abs(self.places(some)[:, :, None] - theirs[:, None]).sum(0)
            cosines = (self.vectors(some) @ sample).toarray()
            nearness = np.exp(distances * (-_FALL / max(len(theirs), 3)))
            found[start : start + _ROWS_AT_ONCE] = nearness * (1 + _COSINE_WEIGHT * cosines)
        return found


def _inverse(matrix: Matrix) -> Matrix:
    """Of a positive definite matrix, in place, half by half.

    NumPy's own works in double precision and takes four times as long. SciPy's would hold up requests in other threads.
    """
    if len(matrix) <= _ROWS_AT_ONCE:
        matrix[:] = np.linalg.inv(matrix)
        return matrix
    half = len(matrix) // 2
    first, between, second = _inverse(matrix[:half, :half]), matrix[:half, half:], matrix[half:, half:]
    solved = first @ between
    second -= between.T @ solved
    between[:] = -solved @ _inverse(second)
    first -= between @ solved.T
    matrix[half:, :half] = between.T
    return matrix


def _whole(values: NDArray[Any], units: float) -> Shorts:
    return np.rint(values * units).astype(np.int16)
