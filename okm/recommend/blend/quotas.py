"""Limits how many candidates each feature may add to an ordinary request, to as many as the fit found worth scoring.

Which features find the leaders differs from one workspace to the next: for places it is the user's habits, and for
films what others chose. The rest would propose a hundred items that hardly ever reach a short list.

A request is ordinary if it asks the whole catalogue for a short list, its user has a history, and no rule or filter
keeps out much. Any other request, and any request in a workspace with too few events to tell, gets all the candidates.
"""

from collections.abc import Iterable
from math import exp

import numpy as np

from okm.compiling import Matrix, Vector, compiled, helper
from okm.knowledge.arrays import NONE, Floats
from okm.recommend.blend.arithmetic import largest
from okm.recommend.blend.batch import SPARE, Batch, BlendRequest
from okm.recommend.blend.candidates import FIRST_FEW, WANTED
from okm.recommend.blend.scoring import Weighting
from okm.recommend.blend.shortlist import places

QUOTA = "quota"
"""A feature's quota is stored as a weight of this name."""
SHORTLIST = "shortlist"
"""The shortlist's length is stored as the quota of a feature of this name."""
MOST_LISTED = 20
"""The most results of an ordinary request, with those of its earlier pages."""
UNLIMITED = WANTED + SPARE
_LEAST_CHOICES = 5
_LEADERS = 10
# A further candidate is worth scoring if it adds this part, on average, to the chance that a leader is chosen.
# Beyond so many candidates, it must add more.
_PRICE, _HIGH_PRICE, _MANY = 0.00002, 0.0006, 100
# The same for a place on the shortlist, where it is read by many more features.
_SHORTLIST_PRICE = 0.0001
_LEAST_REQUESTS, _MOST_REQUESTS = 500, 2000


@compiled
def apply_quotas_to(batch: Batch, at: int) -> None:
    """For a request for a short list."""
    batch.requests[at].has_quotas = _is_ordinary(batch.requests[at])


@helper
def _is_ordinary(request: BlendRequest) -> bool:
    return request.service == NONE and len(request.choices) >= _LEAST_CHOICES


@compiled
def make_room(batch: Batch, some: Batch, proposer: int, quota: int) -> bool:
    """Begin a feature's proposals. `some` becomes the requests that have room for them. Returns whether any has."""
    # numba's `clear` would not free the entries.
    some.requests, some.groups = batch.requests[:0], batch.groups[:0]
    for at in range(len(batch.requests)):
        request = batch.requests[at]
        request.proposer, request.room = proposer, request.wanted + SPARE
        if request.has_quotas:
            request.room = min(request.room, max(request.candidate_count + quota, FIRST_FEW))
        if request.candidate_count < request.room:
            some.requests.append(request)
            some.groups.append(batch.groups[at])
    return len(some.requests) > 0


def fitted_quotas(count: int, scored: Iterable[Batch], weighting: Weighting, screening_lines: int) -> list[int]:
    """Each proposer's quota and then the shortlist's length, or none. `scored` has batches scored without them."""
    (gains, scorings), requests = np.zeros((2, count, UNLIMITED + 1), np.float32), 0
    for batch in scored:
        requests += _count_leaders(batch, weighting, screening_lines, gains, scorings)
        if requests >= _MOST_REQUESTS:
            break
    if requests < _LEAST_REQUESTS:
        return []
    quotas = []
    for proposer in range(count):
        quota = int(gains[proposer].cumsum().argmax())
        # To cut a list, the fit must have seen enough of what lies beyond the cut.
        quotas.append(quota if scorings[proposer, quota + 1 :].sum() >= _LEAST_REQUESTS else UNLIMITED)
    return [*quotas[:-1], max(quotas[-1], FIRST_FEW)]


@compiled
def _count_leaders(batch: Batch, weighting: Weighting, screening_lines: int, gains: Matrix, scorings: Matrix) -> int:
    """By proposer, and by the quota that a candidate needs: how often one was scored, and their gain over the price.

    The last line is the shortlist's. Returns the number of ordinary requests, which are the ones counted.
    """
    counted = 0
    for request in batch.requests:
        if not _is_ordinary(request):
            continue
        candidates, added, place, counted = request.candidates, _added_chances(request.scores), 0, counted + 1
        lengths_needed = places(request, weighting, screening_lines)
        for at in range(len(candidates)):
            if 0 < lengths_needed[at] <= UNLIMITED:
                scorings[-1, lengths_needed[at]] += 1
                gains[-1, lengths_needed[at]] += added[at] - _SHORTLIST_PRICE
            proposer = candidates[at].proposer
            place = place + 1 if at and proposer == candidates[at - 1].proposer else 1
            if at >= FIRST_FEW and proposer != NONE:
                scorings[proposer, place] += 1
                gains[proposer, place] += added[at] - (_PRICE if at < _MANY else _HIGH_PRICE)
    return counted


@helper
def _added_chances(scores: Floats) -> Vector:
    """For each leader: its chance of being chosen less that of its replacement, as a part of all the leaders'."""
    best, chances, added = -np.inf, np.empty(len(scores), np.float32), np.zeros(len(scores), np.float32)
    for score in scores:
        best = max(best, score)
    for at in range(len(scores)):
        chances[at] = exp(scores[at] - best)
    leaders, total = largest(chances, _LEADERS + 1), 0.0
    for at in leaders[:_LEADERS]:
        total += chances[at]
    for at in leaders:
        added[at] = (chances[at] - chances[leaders[-1]]) / total
    return added
