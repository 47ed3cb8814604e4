"""A baseline: what everyone uses most."""

import numpy as np

from okm.knowledge.arrays import NO_CODES, Codes, Floats
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Services
from okm.learning.totals import Population
from okm.model import Reason
from okm.recommend.request import Request
from okm.recommend.signal import Method, Scores


class PopularContents:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge

    def candidates(self, request: Request) -> Codes:
        # A list that runs short is filled with the most popular.
        return NO_CODES

    def score(self, request: Request, candidates: Codes) -> Scores:
        return use_scores(self._popularity(candidates), np.zeros(len(candidates)))

    def _popularity(self, candidates: Codes) -> Floats:
        return self._knowledge[Population].popularity_of(candidates)


class PopularServices(PopularContents):
    def candidates(self, request: Request) -> Codes:
        return self._knowledge[Services].codes

    def _popularity(self, candidates: Codes) -> Floats:
        rewards = self._knowledge[Population].service_rewards
        return rewards[candidates] / (np.abs(rewards[self._knowledge[Services].codes]).sum() or 1)


def use_scores(popularity: Floats, uses: Floats) -> Scores:
    def explain(at: int) -> list[Reason]:
        own, shared = float(uses[at]), float(popularity[at])
        reasons = (
            Reason("habit", own, "used once" if own == 1 else f"used {own:,.0f} times"),
            Reason("popularity", shared, "by everyone's use" if shared > 0 else "more often turned down than liked"),
        )
        return [reason for reason in reasons if reason.contribution]

    return Scores(popularity + uses, explain)


METHOD = Method(PopularServices, PopularContents)
