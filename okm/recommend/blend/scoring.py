"""Multiplies each request's matrix of feature values by the weights."""

from math import exp, isnan
from typing import Any

import numpy as np

from okm.compiling import Ints, Struct, Vector, compiled, helper
from okm.knowledge.arrays import Codes, Floats
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.clock import DAY, HOUR

PLACES = 4
UNITS = 10.0**PLACES
"""Scores and contributions are whole numbers of this part of a point, so that they add up exactly."""
# Where the learned scores hardly differ, this is the range that a stated preference is measured against.
_LEAST_RANGE = 2.0


@helper
def decay_factors(gap: float) -> tuple[float, float, float, float, float]:
    """What is left under each Decay, this many seconds after the user's last choice."""
    if isnan(gap):
        return 1.0, 0.5, 0.5, 0.0, 0.0
    return (
        1.0,
        _stepped(60 / (60 + gap)),
        _stepped(2 * HOUR / (2 * HOUR + gap)),
        _stepped(exp(-3 * gap / DAY)),
        _stepped(exp(-gap / (7 * DAY))),
    )


@helper
def _stepped(factor: float) -> float:
    """In hundredths, so that asking twice in a row gives the same scores."""
    return int(100 * factor + 0.5) / 100


@helper
def bent(value: Any, knee: Any) -> Any:
    """What a column with a knee makes of a value. One with none has a knee of 0, and passes negative values too."""
    return max(value - knee, np.float32(0)) if knee else value


class Weighting(Struct):
    """The arrays are by column."""

    fitted: Vector
    priors: Vector
    decays: Ints
    lines: Ints
    """The line of the matrix that each column reads."""
    knees: Vector


@compiled
def new_weighting(fitted: Vector, priors: Vector, decays: Ints, lines: Ints, knees: Vector) -> Weighting:
    weighting = Weighting()
    weighting.fitted, weighting.priors, weighting.decays = fitted, priors, decays
    weighting.lines, weighting.knees = lines, knees
    return weighting


@helper
def weighted_sums(request: BlendRequest, weighting: Weighting, line_count: int) -> tuple[Vector, Vector]:
    """The request's weight for each column; and for each candidate, the sum over the first so many lines."""
    values, factors, decays = request.values, decay_factors(request.gap), weighting.decays
    lines, knees = weighting.lines, weighting.knees
    # The fit saw nobody without a history.
    source = weighting.fitted if len(request.events) else weighting.priors
    weights, sums = np.empty(len(lines), np.float32), np.zeros(values.shape[1], np.float32)
    for column in range(len(lines)):
        weights[column] = source[column] * factors[decays[column]]
        weight, line, knee = weights[column], np.uint32(lines[column]), knees[column]
        for at in range(len(sums) if weight and line < line_count else 0):
            sums[at] += weight * bent(values[line, at], knee)
    return weights, sums


@compiled
def score(batch: Batch, weighting: Weighting) -> None:
    for request in batch.requests:
        weights, sums = weighted_sums(request, weighting, len(request.values))
        scores = np.empty(len(sums))
        for at in range(len(sums)):
            scores[at] = np.rint(sums[at] * UNITS) / UNITS
        request.weights, request.learned, request.scores = weights, scores, scores


@compiled
def read_scores(batch: Batch, at: int) -> tuple[Codes, Floats]:
    """A request's candidates and their scores, for Python."""
    request = batch.requests[at]
    ids = np.empty(len(request.candidates), np.int64)
    for position in range(len(ids)):
        ids[position] = request.candidates[position].id
    return ids, request.scores


@compiled
def score_range(batch: Batch, at: int) -> float:
    """A little more than the best learned score less the worst, or less the 0 of an option that is unknown.

    What the patterns add widens it. Candidates from outside do not count, so it is the same under any filter.
    """
    request = batch.requests[at]
    lowest = highest = added = 0.0
    for position in range(request.proposed):
        lowest, highest = min(lowest, request.learned[position]), max(highest, request.learned[position])
    for pattern in request.patterns:
        added += abs(pattern.amount)
    return max(np.rint(10 * (highest - lowest + 1)) / 10, _LEAST_RANGE) + added
