"""Nearness, in latent factors, to the user's latest items and to all of them."""

import numpy as np

from okm.recommend.blend.factors import singular_vectors, usage_matrix
from okm.recommend.blend.signal import Feature, Finding, Gate, Signal, Words
from okm.recommend.blend.tallies import Array
from okm.recommend.blend.visitor import SPANS, Options
from okm.recommend.blend.world import Plays, World

_FACTORS = 32
# With few users every item has much the same audience. With this many, a cosine counts half.
_HALF_USERS = 20


def _factors(world: World) -> Array:
    return world.remembered("taste", _unit_vectors)["vectors"]


def _unit_vectors(plays: Plays) -> dict[str, Array]:
    used = usage_matrix(plays)
    damped = used.multiply((used.sum(1)[:, None] + 1) ** -0.25).multiply((used.sum(0) + 1) ** -0.5)
    vectors, power = singular_vectors(damped.tocsr().astype(np.float32), _FACTORS)
    vectors *= power**0.25
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
    trust = (used.shape[1] - 1) / (used.shape[1] + _HALF_USERS)
    return {"vectors": np.pad(vectors * trust**0.5, ((0, 1), (0, 0)))}


class Taste(Signal):
    name, reason = "taste", "neighbours"
    FEATURES = (
        *map(Feature, SPANS, (0.0, 0.5, 0.5)),
        Feature("all", 0.5),
        Feature("last_just_now", 0.5, Gate.MINUTES),
    )

    def assess(self, options: Options) -> Finding | None:
        visitor, row = self.visitor, self.world.plays.row
        if not len(visitor.recent):
            return None
        factors, ids = self.world[_factors], options.ids
        own = factors[row[visitor.chosen]]
        spans = visitor.focus @ own[-len(visitor.recent) :]
        tastes = np.vstack([spans, visitor.liking @ own / len(own), spans[0]]).astype(np.float32)

        def text(at: int, rising: bool, words: Words) -> str:
            if not rising:
                return "its audience differs from that of the latest choices"
            others = visitor.recent[visitor.recent != ids[at]]
            cosines = factors[row[others]] @ factors[row[ids[at]]]
            if cosines.max(initial=0) <= 0:
                return "its audience is like that of earlier choices"
            return f"shares its audience with {words.option(others[cosines.argmax()])}"

        return Finding(text, tastes @ factors[row[ids]].T)
