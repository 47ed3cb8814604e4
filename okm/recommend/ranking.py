"""Picks the best of a signal's candidates that a policy allows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from okm.knowledge.arrays import Codes, Floats, Mask
from okm.knowledge.fields import Parameters
from okm.model import Reason
from okm.recommend.policy import Policy
from okm.recommend.request import Request
from okm.recommend.signal import Scores, Signal

# Scores are compared at this many places, so that the order in which a sum was taken cannot break a tie.
PLACES = 9
_BOOSTED_CANDIDATES = 200


class Ranked(NamedTuple):
    code: int
    score: float
    reasons: list[Reason]
    outputs: Mapping[str, Any] | None


def ranked(
    request: Request, signal: Signal, policy: Policy, rank: Codes, reserve: Callable[[], Codes], offered: Codes
) -> tuple[list[Ranked], bool]:
    """The best candidates, and whether more would follow.

    `rank` breaks ties. `reserve` gives the `offered` codes, the most popular first, but for those that are
    sure to be candidates. A signal's candidates may lack some of these, and have others.
    """
    limit = request.ask.limit
    candidates = signal.candidates(request)
    partial = candidates is not offered
    if policy.boosted and partial:
        boosted = policy.boosted
        extra = first_passing(
            reserve(), lambda codes: boosted(codes) & policy.allows(codes), _BOOSTED_CANDIDATES + limit
        )
        candidates = np.union1d(candidates, extra)
    scores, values, best = _best(request, signal, policy, rank, candidates)
    if partial and len(best) <= limit:
        fill = first_passing(reserve(), policy.allows, limit + 1)
        if not np.isin(fill, candidates[best]).all():
            candidates = np.union1d(candidates, fill)
            scores, values, best = _best(request, signal, policy, rank, candidates)
    return list(explained(candidates, scores, values, best[:limit])), len(best) > limit


def _best(
    request: Request, signal: Signal, policy: Policy, rank: Codes, candidates: Codes
) -> tuple[Scores, Floats, Codes]:
    """The positions of up to one more than the limit."""
    scores, values = valued(request, signal, policy, candidates)
    return scores, values, leading(values, policy, rank, candidates, request.ask.limit + 1)


def deeper(request: Request, limit: int) -> Request:
    """The request, asking for more. A signal may give no more candidates than the limit calls for."""
    return replace(request, ask=replace(request.ask, limit=limit))


def valued(request: Request, signal: Signal, policy: Policy, candidates: Codes) -> tuple[Scores, Floats]:
    """The signal's scores, and the values that they come to with the boosts."""
    scores = signal.score(request, candidates)
    if policy.boosted:
        return scores, scores.values + request.knowledge[Parameters]["boost"] * policy.boosted(candidates)
    return scores, scores.values


def leading(values: Floats, policy: Policy, rank: Codes, candidates: Codes, wanted: int) -> Codes:
    """The positions of the best that are allowed, in order. The policy is asked about the leaders only."""
    keys, size = -np.rint(values * 10**PLACES), 4 * wanted
    while True:
        leaders = _leaders(keys, rank, candidates, size)
        best = leaders[policy.allows(candidates[leaders])][:wanted]
        if len(best) == wanted or size >= len(candidates):
            return best
        size *= 8


def _leaders(keys: Floats, rank: Codes, candidates: Codes, size: int) -> Codes:
    """The positions of the lowest keys, in order. Thousands may tie for the last place."""
    chosen = np.arange(min(len(keys), size))
    if size < len(keys):
        last = np.partition(keys, size - 1)[size - 1]
        chosen, tied = np.flatnonzero(keys < last), np.flatnonzero(keys == last)
        places = size - len(chosen)
        if places < len(tied):
            tied = tied[np.argpartition(rank[candidates[tied]], places - 1)[:places]]
        chosen = np.concatenate([chosen, tied])
    return chosen[np.lexsort((rank[candidates[chosen]], keys[chosen]))]


def first_passing(codes: Codes, passes: Callable[[Codes], Mask], wanted: int) -> Codes:
    """The first codes that pass, found without asking about them all."""
    size = 4 * wanted
    while True:
        found = codes[:size][passes(codes[:size])]
        if len(found) >= wanted or size >= len(codes):
            return found[:wanted]
        size *= 8


def explained(candidates: Codes, scores: Scores, values: Floats, best: Codes) -> Iterator[Ranked]:
    columns = (best.tolist(), candidates[best].tolist(), values[best].tolist(), scores.values[best].tolist())
    for at, code, value, own in zip(*columns, strict=True):
        reasons = scores.explain(at)
        if value != own:
            reasons = [Reason("policy", value - own, "boosted by a rule"), *reasons]
        reasons.sort(key=_importance)
        reasons = reasons or [Reason("none", 0.0, "nothing is known for or against it")]
        yield Ranked(code, round(value, PLACES) + 0.0, reasons, scores.outputs(at) if scores.outputs else None)


def _importance(reason: Reason) -> tuple[float, str]:
    return -round(abs(reason.contribution), PLACES), reason.text
