"""LyricTime (Loeb 1992) as a ranking method.

An item scores the share that its kinds have in the mix wanted for this mood.
"""

import numpy as np

from okm.knowledge.arrays import NONE, Codes, Floats
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.model import Reason
from okm.recommend.kinds import Kinds
from okm.recommend.methods.okm.service_usage import ServiceUsage
from okm.recommend.pruning import popular
from okm.recommend.request import Request
from okm.recommend.shaping.wanted_mix import MOOD, Mix, wanted_mix
from okm.recommend.signal import Method, Scores
from okm.situation.hidden_values import name_for_caller

_WHOSE = {
    "stated": "the stated mix",
    "group": "the group's mix",
    "history": "the usual mix",
    "catalogue": "the catalogue's mix",
}


class WantedMatch:
    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue, self._kinds = knowledge[Catalogue], knowledge[Kinds]

    def candidates(self, request: Request) -> Codes:
        return self._catalogue.of_service(request.service)

    def score(self, request: Request, candidates: Codes) -> Scores:
        kinds, mix = self._kinds, wanted_mix(request)
        weights = np.zeros(kinds.size)
        for kind, weight in (mix.shares | mix.unwanted).items():
            if (code := kinds.code(kind)) != NONE:
                weights[code] = weight
        # Picking out the candidates' entries costs several times as much as going through them.
        if 4 * len(candidates) < self._catalogue.size:
            owners, entries = kinds.rows.gather(candidates)
            sums = np.bincount(owners, weights[kinds.kind[entries]], len(candidates))
        else:
            sums = np.bincount(kinds.item, weights[kinds.kind], self._catalogue.size)[candidates]
        values: Floats = sums.astype(np.float64)
        return Scores(values, lambda at: mix_reasons(request, mix, kinds.of(int(candidates[at]))))


def mix_reasons(request: Request, mix: Mix, own: list[str]) -> list[Reason]:
    """What each of an item's kinds counts for."""
    kinds = request.knowledge[Kinds]
    moods = " or ".join(name_for_caller(request.knowledge, mood) for mood in request.situation.texts.get(MOOD, ()))
    whose = _WHOSE[mix.origin] + (f" when {moods}" if moods else "")
    return [
        Reason("lyrictime", share, f"{kinds.text(kind)} is {share:.0%} of {whose}")
        if (share := mix.shares.get(kind))
        else Reason("stated", mix.unwanted[kind], f"a stated dislike of {kinds.text(kind)} ({mix.unwanted[kind]:+g})")
        for kind in own
        if kind in mix.shares or kind in mix.unwanted
    ]


class PopularMatch(WantedMatch):
    """All items of one kind match equally well, and popularity orders them."""

    def score(self, request: Request, candidates: Codes) -> Scores:
        match, used = super().score(request, candidates), popular(request.knowledge, candidates)
        return Scores(match.values + used.values, lambda at: match.explain(at) + used.explain(at))


# The paper has no services, so those are ranked by habit.
METHOD = Method(ServiceUsage, PopularMatch)
