"""What people with the same items chose, in any order: the stand-by where order says little.

It is a ridge regression of each item on the others with no weight on itself (EASE; Steck 2019), in low rank.
"""

from math import sqrt

import numpy as np

from okm.compiling import Matrix, Vector, compiled
from okm.knowledge.arrays import NONE
from okm.knowledge.cache_files import Arrays
from okm.recommend.blend.arithmetic import add_scaled, dot, log1p
from okm.recommend.blend.batch import Batch
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.factors import singular_vectors, trust, usage_matrix
from okm.recommend.blend.feature import Column, Feature, above, just_now
from okm.recommend.blend.wording import Wording

_ITEMS, _RANK = 2000, 64
# The penalty, for each user.
_RIDGE = 0.4


class Peers(Feature):
    name, reason = "peers", "neighbours"
    is_optional = True
    columns = (Column("linear", 0.0), Column("log", 0.3), above("log", 1.2), just_now("log"))

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        self._vectors, self._trust = usage.saved("peers", _regression)["vectors"], trust(usage)
        self._leverage = (self._vectors**2).sum(1)
        self._spread = ((self._vectors / (1 - self._leverage[:, None])) ** 2).sum(0)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self._vectors, self._leverage, self._spread, self._trust)

    def explain(self, words: Wording, candidate: int, helps: bool, first: int, second: int, /) -> str:
        return f"people with similar histories chose {'it' if helps else 'otherwise'}"


@compiled
def _fill(batch: Batch, column: int, vectors: Matrix, leverage: Vector, spread: Vector, trust: float) -> None:
    """The predictions are scaled by their root mean square over all the items, so that users compare."""
    for request in batch.requests:
        candidates, linear, damped = request.candidates, request.values[column], request.values[column + 1]
        user, squares = np.zeros(vectors.shape[1], np.float32), 0.0
        for choice in request.choices:
            if choice.row < len(vectors):
                add_scaled(user, 1, vectors[choice.row])
        for factor in range(len(user)):
            squares += spread[factor] * user[factor] ** 2
        if not squares:
            continue
        scale = trust / (sqrt(squares / len(vectors)) + 1e-4)
        for at in range(len(candidates)):
            row = candidates[at].row
            if row < len(vectors):
                itself = leverage[row] if candidates[at].choice != NONE else 0.0
                linear[at] = scale * (dot(user, vectors[row]) - itself) / (1 - leverage[row]) / 3
        for at in range(len(candidates)):
            damped[at] = log1p(np.float32(6) * max(linear[at], np.float32(0)))


def _regression(usage: Usage) -> Arrays:
    """For the most chosen items, V such that V @ V.T is the regression."""
    vectors, power = singular_vectors(usage_matrix(usage)[:_ITEMS], _RANK)
    shrunk = vectors * np.sqrt(power / (power + _RIDGE * max(usage.users, 1)))
    return {"vectors": np.ascontiguousarray(shrunk, np.float32)}
