"""Picks the best of the scored candidates that a policy allows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from okm.compiling import compiled, helper
from okm.knowledge.arrays import NONE, Codes, Floats, Mask
from okm.knowledge.fields import Parameters
from okm.model import Reason
from okm.recommend.policy import Policy
from okm.recommend.request import Request
from okm.recommend.signal import Scores, Signal, in_order_of_size
from okm.recommend.subsets import Subset

# Scores are compared at this many places, so that the order in which a sum was taken cannot break a tie.
PLACES = 9
_UNITS = 10.0**PLACES
_NO_REASON = Reason("none", 0.0, "nothing is known for or against it")
RIVALS = 10
"""An explanation shows this many of those that are ahead."""

Ranked = tuple[int, float, Sequence[Reason], Mapping[str, Any] | None]
"""A result's code, score, reasons and outputs."""

Reserve = Callable[[int, Callable[[Codes], Mask], Sequence[Subset]], Codes]
"""Gives so many of the most popular codes that pass a test, and are in all of some subsets."""


def deeper(request: Request, limit: int) -> Request:
    """The request, asking for more. A signal may give no more candidates than the limit calls for."""
    return replace(request, params=replace(request.params, limit=limit))


def with_boosts(request: Request, policy: Policy, candidates: Codes, scores: Scores) -> Floats:
    if policy.boosted:
        return scores.values + request.knowledge[Parameters]["boost"] * policy.boosted(candidates)
    return scores.values


def valued(request: Request, signal: Signal, policy: Policy, candidates: Codes) -> tuple[Scores, Floats]:
    """The signal's scores, and the values that they come to with the boosts."""
    scores = signal.score(request, candidates)
    return scores, with_boosts(request, policy, candidates, scores)


def leading(values: Floats, policy: Policy, rank: Codes, candidates: Codes, wanted: int) -> Codes:
    """The positions of the best that are allowed, in order. The policy is asked about the leaders only."""
    values, candidates = np.ascontiguousarray(values, np.float64), np.ascontiguousarray(candidates, np.int64)
    size = wanted + 5
    while True:
        best, codes = _top(values, candidates, rank, size)
        best = (best[policy.allows(codes)] if policy.bars else best)[:wanted]
        if len(best) == wanted or size >= len(candidates):
            return best
        size *= 8


@compiled
def _top(values: Floats, candidates: Codes, rank: Codes, count: int) -> tuple[Codes, Codes]:
    """The positions of the highest values, in order, and their codes. Ties go to the lower rank."""
    count, keys = min(count, len(values)), np.empty(len(values))
    for at in range(len(values)):
        keys[at] = np.rint(values[at] * _UNITS)
    # A heap of the best so far, with the worst of them at its root.
    heap = np.empty(count, np.int64)
    for at in range(count - 1, -1, -1):
        _sift_down(heap, at, count, at, keys, candidates, rank)
    for at in range(count, len(values) if count else 0):
        if keys[at] > keys[heap[0]] or (keys[at] == keys[heap[0]] and rank[candidates[at]] < rank[candidates[heap[0]]]):
            _sift_down(heap, 0, count, at, keys, candidates, rank)
    for end in range(count - 1, -1, -1):
        worst = heap[0]
        _sift_down(heap, 0, end, heap[end], keys, candidates, rank)
        heap[end] = worst
    codes = np.empty(count, np.int64)
    for at in range(count):
        codes[at] = candidates[heap[at]]
    return heap, codes


@helper
def _sift_down(heap: Codes, hole: int, size: int, new: int, keys: Floats, candidates: Codes, rank: Codes) -> None:
    """Put a position into a hole in the heap, or further down if a child of the hole is worse."""
    while True:
        worst, place = new, hole
        for child in range(2 * hole + 1, min(2 * hole + 3, size)):
            other = heap[child]
            if keys[other] < keys[worst] or (
                keys[other] == keys[worst] and rank[candidates[other]] > rank[candidates[worst]]
            ):
                worst, place = other, child
        heap[hole] = worst
        if place == hole:
            return
        hole = place


def first_passing(codes: Codes, passes: Callable[[Codes], Mask], wanted: int) -> Codes:
    """The first codes that pass, found without asking about them all."""
    size = 4 * wanted
    while True:
        found = codes[:size][passes(codes[:size])]
        if len(found) >= wanted or size >= len(codes):
            return found[:wanted]
        size *= 8


def explained(request: Request, candidates: Codes, scores: Scores, values: Floats, best: Codes) -> list[Ranked]:
    """The results at some positions. Reasons are worked out here, for these alone."""
    codes, shown = candidates.take(best).tolist(), _rounded(values.take(best).astype(np.float64, copy=False)).tolist()
    outputs = map(scores.outputs, best.tolist()) if scores.outputs else repeat(None)
    if not request.params.reasons:
        reasons: list[list[Reason]] = [[]] * len(codes)
    elif request.sought == NONE:
        reasons = _reasons(scores, values, best)
    else:
        places = [at for at, code in enumerate(codes) if at < RIVALS or code == request.sought]
        found = dict(zip(places, _reasons(scores, values, best[places]), strict=True))
        reasons = [found.get(at, []) for at in range(len(codes))]
    return [*zip(codes, shown, reasons, outputs, strict=False)]


@compiled
def _rounded(values: Floats) -> Floats:
    for at in range(len(values)):
        values[at] = np.floor(values[at] * _UNITS + 0.5) / _UNITS
    return values


def _reasons(scores: Scores, values: Floats, best: Codes) -> list[list[Reason]]:
    found = scores.reasons(best)
    if values is not scores.values:
        for at, boost in enumerate((values[best] - scores.values[best]).tolist()):
            if boost:
                found[at] = in_order_of_size([Reason("policy", boost, "boosted by a rule"), *found[at]])
    return found if all(found) else [reasons or [_NO_REASON] for reasons in found]
