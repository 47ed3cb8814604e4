"""Cuts an ordinary request's candidates down to a shortlist, by the few features that decide most of the order.

The other features then read only the shortlist. A score is the same either way, so all that can be lost is a candidate
that those others would have lifted from far down. The fit chooses the length (see `quotas.py`).
"""

import numpy as np

from okm.compiling import Ints, compiled, helper
from okm.knowledge.arrays import NONE, Mask
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.scoring import Weighting, weighted_sums

# Scores are told apart in steps of this part of a point, down to so many steps below the best.
_STEPS_A_POINT, _STEPS = np.float32(16), 200


@helper
def places(request: BlendRequest, weighting: Weighting, lines: int) -> Ints:
    """Each candidate's place by the first lines of the matrix, from 1. It is 0 for one that no shortlist leaves out.

    Those are the unused items, of which the first features know nothing, and what a feature with no quota asked for.
    """
    sums, candidates, best = weighted_sums(request, weighting, lines)[1], request.candidates, np.float32(-np.inf)
    found, ahead, blank = np.empty(len(sums), np.int32), np.zeros(_STEPS + 2, np.int32), request.tables.options[-1].row
    for at in range(len(sums)):
        best = max(best, sums[at])
    for at in range(len(sums)):
        found[at] = min((best - sums[at]) * _STEPS_A_POINT, _STEPS)
        ahead[found[at] + 1] += 1
    for step in range(_STEPS):
        ahead[step + 1] += ahead[step]
    for at in range(len(sums)):
        ahead[found[at]] += 1
        found[at] = 0 if candidates[at].is_kept or candidates[at].row == blank else ahead[found[at]]
    return found


@compiled
def cut_to_shortlists(batch: Batch, weighting: Weighting, length: int, lines: int, features: int) -> None:
    """The matrices have been filled by the first features. They grow to so many lines and features."""
    for request in batch.requests:
        stays = np.ones(len(request.candidates), np.bool_)
        # What patterns and stated preferences add is measured against all the candidates.
        if request.has_quotas and len(stays) > length and not (request.has_outsiders or len(request.patterns)):
            found = places(request, weighting, len(request.values))
            for at in range(len(stays)):
                stays[at] = found[at] <= length
        _keep(request, stays, lines, features)


@helper
def _keep(request: BlendRequest, stays: Mask, lines: int, features: int) -> None:
    candidates, choices, notes = request.candidates, request.choices, request.notes
    kept, count = np.empty(len(stays) + 1, np.uint32), 0
    for at in range(len(stays)):
        kept[count] = at
        count += stays[at]
    if count < len(stays):
        for at in range(len(stays)):
            notes[candidates[at].note].candidate = NONE
        for choice in choices:
            choice.candidate = NONE
        for at in range(count):
            candidates[at] = candidates[kept[at]]
            notes[candidates[at].note].candidate = at
            if candidates[at].choice != NONE:
                choices[candidates[at].choice].candidate = at
        request.candidates, request.candidate_count, request.proposed = candidates[:count], count, count
    filled, told = request.values, request.evidence
    values, evidence = np.zeros((lines, count), np.float32), np.zeros((features, count, 2), np.int32)
    for line in range(len(filled)):
        for at in range(count):
            values[line, at] = filled[line, kept[at]]
    for feature in range(len(told)):
        for at in range(count):
            evidence[feature, at, 0], evidence[feature, at, 1] = told[feature, kept[at], 0], told[feature, kept[at], 1]
    request.values, request.evidence = values, evidence
