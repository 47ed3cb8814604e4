"""Finds a signal's exact best contents without scoring them all.

A cheap upper bound on each score, called its ceiling, rules most contents out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from okm.knowledge.arrays import Codes, Floats
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Parameters
from okm.learning.totals import Population
from okm.model import Reason
from okm.recommend.ranking import PLACES, leading, valued
from okm.recommend.request import Request
from okm.recommend.shaping.options import asked_policy, picks_from_further_down
from okm.recommend.signal import Scores

T = TypeVar("T")

# A ceiling is summed in a different order from its score, so rounding may put it this much below.
_SLACK = 1e-13
_SAMPLE = 32
# A mixed list, or one for a group, picks from further down than a plain one does.
_FOR_OPTIONS = 500


class Search(NamedTuple):
    promising: Codes
    others: Callable[[float], tuple[Codes, Floats] | None]
    """Gives the other items that may reach a score, with their ceilings; None if they are too many."""


class Bounded(ABC, Generic[T]):
    """The base of a contents signal with ceilings.

    `prepare` computes a `T` once for each request, or None if nothing is known to rank by.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge, self.catalogue = knowledge, knowledge[Catalogue]
        self._last: tuple[Request, T | None] | None = None

    @abstractmethod
    def prepare(self, request: Request) -> T | None: ...

    @abstractmethod
    def ceilings_of(self, prepared: T) -> Floats:
        """For every item code, a number that its score does not exceed."""

    @abstractmethod
    def scores_of(self, request: Request, prepared: T, candidates: Codes) -> Scores: ...

    def unranked(self, request: Request, candidates: Codes) -> Scores:
        """The fallback scores for when `prepare` returns None."""
        return popular(self.knowledge, candidates)

    def search(self, prepared: T, service: int, wanted: int) -> Search | None:
        """A search that avoids going through all of a service's items, if the signal has one."""
        return None

    def ceilings(self, request: Request) -> Floats:
        prepared = self._prepared(request)
        if prepared is None:
            return popularity(self.knowledge)
        return self.ceilings_of(prepared)

    def score(self, request: Request, candidates: Codes) -> Scores:
        prepared = self._prepared(request)
        return self.unranked(request, candidates) if prepared is None else self.scores_of(request, prepared, candidates)

    def candidates(self, request: Request) -> Codes:
        """The best that the policy allows, one more than the limit."""
        codes, wanted = self.catalogue.of_service(request.service), request.params.limit + 1
        wanted = max(wanted, _FOR_OPTIONS) if picks_from_further_down(request.params) else wanted
        if len(codes) <= _SAMPLE + wanted:
            return codes
        policy, rank, prepared = asked_policy(request), self.catalogue.rank, self._prepared(request)
        boost = self.knowledge[Parameters]["boost"] if policy.boosted else 0.0

        def best_of(items: Codes) -> tuple[Codes, Floats]:
            values = valued(request, self, policy, items)[1]
            best = leading(values, policy, rank, items, wanted)
            return items[best], values[best]

        def raised(items: Codes, ceilings: Floats) -> Floats:
            return ceilings + boost * policy.boosted(items) if policy.boosted else ceilings

        if prepared is not None and (search := self.search(prepared, request.service, wanted)):
            best, values = best_of(search.promising)
            if search.promising is codes:
                return best
            if len(best) == wanted and (near := search.others(values[-1] - max(boost, 0) - 2 * 10.0**-PLACES)):
                more = rivals(near[0], raised(*near), int(best[-1]), float(values[-1]), rank)
                return best_of(np.concatenate([best, more]))[0] if len(more) else best
        ceilings = raised(codes, self.ceilings(request)[codes])
        sample = codes[leading(ceilings, policy, rank, codes, _SAMPLE + wanted)]
        best, values = best_of(sample)
        if len(sample) < _SAMPLE + wanted:
            return best
        return best_of(rivals(codes, ceilings, int(best[-1]), float(values[-1]), rank))[0]

    def _prepared(self, request: Request) -> T | None:
        if self._last is None or self._last[0] is not request:
            self._last = request, self.prepare(request)
        return self._last[1]


def rivals(items: Codes, ceilings: Floats, holder: int, score: float, rank: Codes) -> Codes:
    """The item `holder`, and all those whose ceiling says that they may beat its score, or tie with it and come first
    by id.
    """
    near = np.flatnonzero(ceilings >= score - 2 * 10.0**-PLACES)
    above = np.rint((ceilings[near] + _SLACK) * 10**PLACES) > np.rint(score * 10**PLACES)
    found: Codes = items[near[above | (rank[items[near]] <= rank[holder])]]
    return found


def _weighted_popularity(knowledge: Knowledge) -> Floats:
    return knowledge[Parameters]["popularity_weight"] * knowledge[Population].popularity


def popularity(knowledge: Knowledge) -> Floats:
    """What everyone's liking adds to each item's score."""
    return knowledge[_weighted_popularity]


def popular(knowledge: Knowledge, candidates: Codes) -> Scores:
    values = knowledge[Parameters]["popularity_weight"] * knowledge[Population].popularity_of(candidates)

    def explain(at: int) -> list[Reason]:
        value = float(values[at])
        text = "others use it too" if value > 0 else "others turn it down"
        return [Reason("popularity", value, text)] if value else []

    return Scores(values, explain)
