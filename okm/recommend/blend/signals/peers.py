"""What people with the same items chose, in any order: the stand-by where order says little.

It is a ridge regression of each item on the others with no weight on itself (EASE; Steck 2019), in low rank.
"""

import numpy as np

from okm.recommend.blend.factors import singular_vectors, usage_matrix
from okm.recommend.blend.shortlist import Shortlist
from okm.recommend.blend.signal import Feature, Finding, Signal, Words
from okm.recommend.blend.tallies import Array, best, locate
from okm.recommend.blend.visitor import Options, Visitor
from okm.recommend.blend.world import Plays, World

_HEAD, _RANK, _NOMINATED, _HALF_USERS = 2000, 96, 40, 20
# The penalty, for each user.
_RIDGE = 0.4


class _Regression:
    def __init__(self, world: World) -> None:
        found = world.remembered("peers", _regression)
        self.items, self.vectors, self.trust = world.plays.items[found["head"]], found["vectors"], found["trust"]
        self.leverage = (self.vectors**2).sum(1)


def _regression(plays: Plays) -> dict[str, Array]:
    """For the most chosen items, V such that V @ V.T is the regression."""
    used = usage_matrix(plays)
    head, users = np.sort(best(np.diff(used.indptr), _HEAD)), used.shape[1]
    vectors, power = singular_vectors(used[head], _RANK)
    trust = np.array((users - 1) / (users + _HALF_USERS))
    return {"head": head, "vectors": vectors * np.sqrt(power / (power + _RIDGE * users)), "trust": trust}


class Peers(Signal):
    name, reason = "peers", "neighbours"
    FEATURES = (Feature("linear", 0.0), Feature("log", 0.3))

    def __init__(self, visitor: Visitor) -> None:
        super().__init__(visitor)
        regression = self.world[_Regression]
        self._items = regression.items
        own = locate(self._items, visitor.own)
        own = own[own < len(self._items)]
        affinity = regression.vectors @ regression.vectors[own].sum(0)
        affinity[own] -= regression.leverage[own]
        affinity /= 1 - regression.leverage
        size = np.sqrt(affinity @ affinity / max(len(affinity), 1))
        self._affinity = affinity * (regression.trust / (size + 1e-4))

    def nominate(self, shortlist: Shortlist) -> None:
        likely = np.flatnonzero(self._affinity > 1)
        shortlist.take(self._items[likely[best(self._affinity[likely], _HEAD)]], _NOMINATED, new=True)

    def assess(self, options: Options) -> Finding:
        affinity = np.append(self._affinity, 0)[locate(self._items, options.ids)]
        return Finding(_text, np.array([affinity / 3, np.log1p(2 * np.maximum(affinity, 0))]))


def _text(at: int, rising: bool, words: Words) -> str:
    return "people with similar histories chose it" if rising else "people with similar histories chose otherwise"
