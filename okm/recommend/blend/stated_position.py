"""Nearness to the coordinates that a request gives."""

from math import log1p

import numpy as np

from okm.knowledge.arrays import Floats
from okm.recommend.methods.mmedia2u.context_similarity import Mmedia2u, UserContext
from okm.recommend.request import Request

# Distance hardly matters within the first, and nothing is near beyond the second.
_AROUND_THE_CORNER, _OUT_OF_REACH = 500, 1_000_000
_NEAREST = log1p(_OUT_OF_REACH / _AROUND_THE_CORNER)


class StatedPosition(Mmedia2u):
    """Each doubling of the distance costs the same, as in the gravity model of travel.

    So a habit outweighs a few streets, and does not outweigh another town. MMedia2U's search finds the candidates.
    """

    def context_of(self, request: Request) -> UserContext:
        return UserContext(super().context_of(request).point, (), {})

    def shares_of(self, at: UserContext) -> dict[str, float]:
        return {"place": 1.0}

    def nearness(self, metres: Floats) -> Floats:
        found: Floats = np.log1p(_OUT_OF_REACH / (metres + _AROUND_THE_CORNER)) / _NEAREST
        return found
