"""Where the learned scores go against a pattern of the user's own, the pattern's options are raised above the rest.

The amounts rest on the blend's own candidates alone, so that they are the same under any filter and on every page.
"""

from typing import Any

import numpy as np

from okm.compiling import compiled, helper
from okm.knowledge.arrays import NONE, Floats, Mask
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.candidates import candidate_of, items_with, take, term_matches
from okm.recommend.blend.patterns import log_odds
from okm.recommend.blend.scoring import UNITS

# A kind that is chosen every time takes this many of the first places. By the clock alone, it takes the first.
_PLACES_TAKEN = 10
_PROPOSED, _MOST_APPLIED = 20, 3


@compiled
def propose_for_patterns(batch: Batch) -> None:
    """The other candidates follow the latest choices, and may lack the kind that belongs to a rare situation."""
    for request in batch.requests:
        for pattern in request.patterns[:_MOST_APPLIED]:
            if pattern.term != NONE:
                take(request, items_with(request.tables, pattern.term), _PROPOSED, False)


@compiled
def apply_patterns(batch: Batch) -> None:
    for request in batch.requests:
        if len(request.patterns):
            request.scores = request.learned.copy()
            if not _raise_chosen(request):
                _lower_avoided(request)


@helper
def covered(request: BlendRequest, pattern: Any) -> Mask:
    """Which candidates a pattern is about."""
    found = np.zeros(len(request.candidates), np.bool_)
    if pattern.term != NONE:
        for match in term_matches(request):
            found[match.candidate] |= match.term == pattern.key
    elif candidate_of(request, pattern.id) != NONE:
        found[candidate_of(request, pattern.id)] = True
    return found


@helper
def _raise_chosen(request: BlendRequest) -> bool:
    """The first pattern decides the circumstances that count. Returns whether any score has changed."""
    scores, circumstances, applied = request.scores, 0, 0
    for pattern in request.patterns:
        if pattern.avoided or applied == _MOST_APPLIED or (circumstances and circumstances != pattern.circumstances):
            continue
        follows = covered(request, pattern)
        places = int(_PLACES_TAKEN * pattern.share + 0.5) if pattern.term != NONE and not pattern.by_clock else 1
        last_place, best_other = _nth_best(scores[: request.proposed], follows, places), -np.inf
        for at in range(request.proposed):
            if not follows[at]:
                best_other = max(best_other, scores[at])
        if last_place < np.inf:
            circumstances = pattern.circumstances
        if best_other >= last_place:
            pattern.amount, applied = (
                np.rint((best_other - last_place + log_odds(pattern)) * UNITS) / UNITS,
                applied + 1,
            )
            for at in range(len(scores)):
                scores[at] += pattern.amount * follows[at]
    return applied > 0


@helper
def _nth_best(scores: Floats, among: Mask, place: int) -> float:
    """The worst if there are fewer, and infinity if there is none."""
    best, count = np.empty(place + 1), 0
    for at in range(len(scores)):
        if among[at]:
            to = count
            while to > 0 and best[to - 1] < scores[at]:
                best[to] = best[to - 1]
                to -= 1
            best[to], count = scores[at], min(count + 1, place)
    return best[count - 1] if count else np.inf


@helper
def _lower_avoided(request: BlendRequest) -> None:
    """Each avoided service that leads falls behind the best one that is not avoided."""
    scores, avoided, best_other = request.scores, np.zeros(len(request.scores), np.bool_), -np.inf
    for pattern in request.patterns:
        if pattern.avoided and candidate_of(request, pattern.id) != NONE:
            avoided[candidate_of(request, pattern.id)] = True
    for at in range(len(scores)):
        if not avoided[at]:
            best_other = max(best_other, scores[at])
    for pattern in request.patterns:
        at = candidate_of(request, pattern.id) if pattern.avoided else NONE
        if at != NONE and scores[at] >= best_other > -np.inf:
            pattern.amount = -np.rint((scores[at] - best_other + log_odds(pattern)) * UNITS) / UNITS
            scores[at] += pattern.amount
