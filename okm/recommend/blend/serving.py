"""The blend as a method: what the histories give, the user's patterns, stated preferences, and other methods."""

from typing import ClassVar, NamedTuple

import numpy as np

from okm.knowledge.arrays import Codes
from okm.knowledge.base import Knowledge
from okm.model import Reason
from okm.recommend.blend.guests import Guest, guests
from okm.recommend.blend.learned import Asked, Learned
from okm.recommend.blend.precedence import Precedence, precedence
from okm.recommend.blend.stated import Stated, held
from okm.recommend.blend.tallies import distinct, locate
from okm.recommend.blend.world import Step
from okm.recommend.request import Request
from okm.recommend.signal import Method, Scores


class _Parts(NamedTuple):
    asked: Asked
    raised: Precedence | None
    stated: Stated | None
    guests: list[Guest]
    shortlisted: Codes


class _Blend:
    step: ClassVar[Step]

    def __init__(self, knowledge: Knowledge) -> None:
        self._last: _Parts | None = None

    def candidates(self, request: Request) -> Codes:
        asked, raised, stated, joined, shortlisted = self._parts(request)
        more = [guest.candidates() for guest in joined]
        if raised and len(raised.candidates):
            more.append(asked.book.codes[self.step][raised.candidates])
        if stated:
            more.append(asked.book.codes[self.step][stated.candidates()])
        return distinct(np.concatenate([shortlisted, *more])) if more else shortlisted

    def score(self, request: Request, candidates: Codes) -> Scores:
        asked, raised, stated, joined, shortlisted = self._parts(request)
        first = second = asked.shortlisted
        ids, values, size = first.ids, first.values, len(first.ids)
        places = None
        if candidates is not shortlisted:
            ids = asked.book.numbers[self.step][candidates]
            places = locate(first.ids, ids)
            if (absent := places == size).any():
                others = distinct(ids[absent])
                second, places[absent] = asked.others(others), size + others.searchsorted(ids[absent])
            values = np.concatenate([first.values, second.values])[places]
        if raised:
            values = values + raised.amounts(ids)
        amounts = stated.amounts(ids) if stated else None
        scored = [guest.score(candidates) for guest in joined]
        if amounts is not None:
            values = values + amounts.sum(0)
        for scores in scored:
            values = values + scores.values

        def explain_all(positions: list[int]) -> list[list[Reason]]:
            wanted = positions if places is None else places[positions].tolist()
            found = first.reasons([at for at in wanted if at < size], asked.present)
            if len(found) < len(wanted):
                listed = iter(found)
                more = iter(second.reasons([at - size for at in wanted if at >= size], asked.present))
                found = [next(listed if at < size else more) for at in wanted]
            for at, reasons in zip(positions, found, strict=True) if raised or stated or scored else ():
                if raised:
                    reasons[:0] = raised.reasons(int(ids[at]), asked.present)
                if stated and amounts is not None:
                    reasons += stated.reasons(amounts[:, at])
                for scores in scored:
                    reasons += scores.explain(at)
            return found

        outputs = next((scores.outputs for scores in scored if scores.outputs), None) if scored else None
        return Scores(values, lambda at: explain_all([at])[0], outputs, explain_all)

    def _parts(self, request: Request) -> _Parts:
        if self._last is None or self._last.asked.request is not request:
            asked, preferences = request.knowledge[Learned].asked(request, self.step), held(request)
            joined, raised = list(guests(asked, self.step)), precedence(asked, self.step)
            weight = sum(abs(guest.weight) for guest in joined) + (raised.total if raised else 0)
            stated = Stated(asked, self.step, preferences, weight) if preferences else None
            shortlisted = asked.book.codes[self.step].take(asked.shortlisted.ids)
            self._last = _Parts(asked, raised, stated, joined, shortlisted)
        return self._last


class BlendedServices(_Blend):
    step = "services"


class BlendedContents(_Blend):
    step = "contents"


METHOD = Method(BlendedServices, BlendedContents)
