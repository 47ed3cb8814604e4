"""Limits how many candidates each feature may add to an ordinary request, to as many as the fit found worth scoring.

Which features find the leaders differs from one workspace to the next: for places it is the user's habits, and for
films what others chose. The rest would propose a hundred items that hardly ever reach a short list.

A request is ordinary if it asks the whole catalogue for a short list, and its user has a history. Any other request,
and any request in a workspace with too few events to tell, gets all the candidates.
"""

from collections.abc import Iterable

import numpy as np

from okm.compiling import IntMatrix, compiled, helper
from okm.knowledge.arrays import NONE, Codes
from okm.recommend.blend.arithmetic import largest
from okm.recommend.blend.batch import SPARE, Batch, BlendRequest
from okm.recommend.blend.candidates import WANTED, candidate_of

SHORT_LIST = 20
"""The most results of an ordinary request, with those of its earlier pages."""
UNLIMITED = WANTED + SPARE
_LEAST_CHOICES = 5
# So many candidates are taken before any quota counts.
_FREE = 40
_LEADERS = 10
# A further candidate is worth scoring if it is among the leaders, or is what the user chose, in this share of requests.
_PRICE = 0.002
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
            request.room = min(request.room, max(request.candidate_count + quota, _FREE))
        if request.candidate_count < request.room:
            some.requests.append(request)
            some.groups.append(batch.groups[at])
    return len(some.requests) > 0


def fitted_quotas(proposers: int, scored: Iterable[tuple[Batch, Codes]]) -> list[int]:
    """Each proposer's quota, or none. `scored` has batches that were scored without quotas, and what was chosen."""
    found, scorings, requests = (
        np.zeros((proposers, UNLIMITED + 1), np.int32),
        np.zeros((proposers, UNLIMITED + 1), np.int32),
        0,
    )
    for batch, chosen in scored:
        requests += _count_leaders(batch, chosen, found, scorings)
        if requests >= _MOST_REQUESTS:
            break
    if requests < _LEAST_REQUESTS:
        return []
    quotas = []
    for proposer in range(proposers):
        quota = int((found[proposer] - _PRICE * scorings[proposer]).cumsum().argmax())
        # To cut a list, the fit must have seen enough of what lies beyond the cut.
        quotas.append(quota if scorings[proposer, quota + 1 :].sum() >= _LEAST_REQUESTS else UNLIMITED)
    return quotas


@compiled
def _count_leaders(batch: Batch, chosen: Codes, found: IntMatrix, scorings: IntMatrix) -> int:
    """By proposer, and by the quota that a candidate needs: how often one was scored, and how often one mattered.

    Returns the number of ordinary requests, which are the ones counted.
    """
    counted = 0
    for number in range(len(batch.requests)):
        request = batch.requests[number]
        if not _is_ordinary(request):
            continue
        candidates, target, counted = request.candidates, candidate_of(request, chosen[number]), counted + 1
        # `largest` takes positive numbers.
        lowest, heights, matters = 0.0, np.empty(len(candidates), np.float32), np.zeros(len(candidates), np.bool_)
        for score in request.scores:
            lowest = min(lowest, score)
        for at in range(len(candidates)):
            heights[at] = request.scores[at] - lowest + 1
        for at in largest(heights, _LEADERS):
            matters[at] = True
        place = 0
        for at in range(len(candidates)):
            proposer = candidates[at].proposer
            place = place + 1 if at and proposer == candidates[at - 1].proposer else 1
            if at >= _FREE and proposer != NONE:
                scorings[proposer, place] += 1
                found[proposer, place] += matters[at] or at == target
    return counted
