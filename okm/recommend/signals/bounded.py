"""Finds a signal's exact best contents without scoring all: a cheap ceiling on each score rules most of them out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from okm.knowledge.arrays import Codes, Floats
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Parameters
from okm.learning.ledger import Population
from okm.model import Reason
from okm.recommend.policy import content_policy
from okm.recommend.ranking import PLACES, ranked
from okm.recommend.request import Request
from okm.recommend.signal import Scores

T = TypeVar("T")

# Scores this close may tie once they are rounded.
MARGIN = 2 * 10.0**-PLACES
_SAMPLE = 128


class Bounded(ABC, Generic[T]):
    """A contents signal. `T` is what it works out once for a request; None where it has nothing to go by."""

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
        """The scores where there is nothing to go by."""
        return popular(self.knowledge, candidates)

    def ceilings(self, request: Request) -> Floats:
        prepared = self._prepared(request)
        if prepared is None:
            return popular(self.knowledge, np.arange(self.catalogue.size)).values
        return self.ceilings_of(prepared)

    def score(self, request: Request, candidates: Codes) -> Scores:
        prepared = self._prepared(request)
        return self.unranked(request, candidates) if prepared is None else self.scores_of(request, prepared, candidates)

    def candidates(self, request: Request) -> Codes:
        """The best that the policy allows, one more than the limit."""
        codes, wanted = self.catalogue.of_service(request.service), request.ask.limit + 1
        size = _SAMPLE + 2 * wanted
        if len(codes) <= size:
            return codes
        policy, ceilings = content_policy(request), self.ceilings(request)[codes]
        boost = self.knowledge[Parameters]["boost"]
        if policy.boosted:
            ceilings = ceilings + boost * policy.boosted(codes)
        sample = codes[:0]
        while len(sample) < wanted and size < len(codes):
            sample = codes[highest(ceilings, size)]
            sample, size = sample[policy.allows(sample)], size * 8
        if len(sample) >= wanted:
            values = self.score(request, sample).values + (boost * policy.boosted(sample) if policy.boosted else 0)
            codes = codes[ceilings >= np.partition(values, -wanted)[-wanted] - MARGIN]
        known = _Known(codes, self.score(request, codes).values)
        longer = replace(request, ask=replace(request.ask, limit=wanted))
        best, _ = ranked(longer, known, policy, self.catalogue.rank, lambda: codes, len(codes))
        return np.array([found.code for found in best], np.int64)

    def _prepared(self, request: Request) -> T | None:
        if self._last is None or self._last[0] is not request:
            self._last = request, self.prepare(request)
        return self._last[1]


@dataclass(frozen=True)
class _Known:
    codes: Codes
    values: Floats

    def candidates(self, request: Request) -> Codes:
        return self.codes

    def score(self, request: Request, candidates: Codes) -> Scores:
        return Scores(self.values, lambda _: [])


def highest(values: Floats, size: int) -> Codes:
    """The positions of the highest values, in no order."""
    return np.argpartition(-values, size)[:size] if size < len(values) else np.arange(len(values))


def popular(knowledge: Knowledge, candidates: Codes) -> Scores:
    values = knowledge[Parameters]["popularity_weight"] * knowledge[Population].popularity[candidates]

    def explain(at: int) -> list[Reason]:
        value = float(values[at])
        text = "others use it too" if value > 0 else "others turn it down"
        return [Reason("popularity", value, text)] if value else []

    return Scores(values, explain)
