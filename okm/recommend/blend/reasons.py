"""Splits the scores of the results into reasons that add up to them exactly."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from okm.compiling import IntMatrix, Ints, Vector, compiled, helper
from okm.knowledge.arrays import NONE, Codes, Floats
from okm.model import Reason
from okm.recommend.blend.batch import Batch
from okm.recommend.blend.feature import Feature
from okm.recommend.blend.features.dislikes import Dislikes
from okm.recommend.blend.precedence import covered
from okm.recommend.blend.scoring import UNITS, bent
from okm.recommend.blend.wording import Wording

_SHOWN = 3
# In UNITS. After the first, a reason is shown only if it is not slight. A trace that is left over goes to a reason.
_SLIGHT, _TRACE = 200, 20
# In place of a feature's number. They count from the end of the lists in Explainer.
_OTHER, _PATTERN = -1, -2
# The lines of the matrix that _chief_parts gives.
_CANDIDATE, _FEATURE, _UNITS, _FIRST, _SECOND = range(5)


class Explainer:
    def __init__(self, features: Sequence[Feature], lines: Ints, knees: Vector, owners: Sequence[int]) -> None:
        """`lines`, `knees` and `owners` are by column. An owner is a position in `features`."""
        names = [feature.reason for feature in features]
        self._names = [*names, "pattern", "other"]
        self._texts = [*(feature.explain for feature in features), _pattern_text, _other_text]
        groups = np.array([*map(names.index, names)], np.int32)
        always_shown = names.index(Dislikes.reason) if Dislikes.reason in names else 0
        pairs = [(at, names.index(name)) for at, each in enumerate(features) for name in each.joins if name in names]
        joins = np.array(pairs, np.int32).reshape(-1, 2)
        self._layout = lines, knees, np.array(owners, np.int32), groups, joins, always_shown

    def reasons(self, words: Wording, candidates: Codes) -> list[list[Reason]]:
        """For each of these positions among the candidates, its reasons, the largest first."""
        parts, starts = _chief_parts(words.batch, words.at, candidates, *self._layout)
        positions, numbers, units, firsts, seconds = parts.tolist()
        names, texts, new = self._names, self._texts, tuple.__new__
        # Reason(...) takes twice as long, and an answer has forty.
        found = [
            new(Reason, (names[number], part / UNITS, texts[number](words, at, part > 0, first, second)))
            for at, number, part, first, second in zip(positions, numbers, units, firsts, seconds, strict=False)
        ]
        return [found[start:end] for start, end in pairwise(starts.tolist())]


def _other_text(words: Wording, candidate: int, helps: bool, first: int, second: int, /) -> str:
    return "smaller signals together"


@compiled
def _chief_parts(
    batch: Batch,
    at: int,
    candidates: Codes,
    lines: Ints,
    knees: Vector,
    feature_of: Ints,
    reason_of: Ints,
    joins: IntMatrix,
    always_shown: int,
) -> tuple[Codes, Codes]:
    """A matrix with a column for each reason, and where each result's reasons begin in it.

    `lines`, `knees` and `feature_of` are by column. `reason_of` has, by feature, the first that shares its reason.
    `joins` has pairs of a feature and a reason that it may join.
    """
    request = batch.requests[at]
    values, weights, features = request.values, request.weights, len(reason_of)
    found = np.empty((_SECOND + 1, len(candidates) * (_SHOWN + 2 + len(request.patterns))), np.int64)
    starts = np.zeros(len(candidates) + 1, np.int64)
    parts, sums, count = np.empty(features), np.empty(features), 0
    for result in range(len(candidates)):
        candidate, first = candidates[result], count
        for feature in range(features):
            parts[feature] = sums[feature] = 0
        for column in range(len(lines)):
            value = values[np.uint32(lines[column]), np.uint32(candidate)]
            if value:
                parts[np.uint32(feature_of[column])] += weights[column] * bent(value, knees[column]) * UNITS
        for feature in range(features):
            reason, agreement = reason_of[feature], 0.0
            for pair in range(len(joins)):
                if joins[pair, 0] == feature and parts[joins[pair, 1]] * parts[feature] > agreement:
                    reason, agreement = joins[pair, 1], parts[joins[pair, 1]] * parts[feature]
            sums[reason] += parts[feature]
        rest = int(np.rint(request.learned[candidate] * UNITS))
        for place in range(_SHOWN + 1):
            reason = always_shown if place == _SHOWN else _largest(sums)
            units = int(np.rint(sums[reason]))
            if abs(units) >= (_SLIGHT if 0 < place < _SHOWN else 1):
                speaker = reason
                for feature in range(reason, features):
                    if reason_of[feature] == reason and parts[feature] * units > parts[speaker] * units:
                        speaker = feature
                evidence = request.evidence[speaker, candidate]
                count = _insert(found, first, count, candidate, speaker, units, evidence[0], evidence[1])
                rest, sums[reason] = rest - units, 0
        if count > first and abs(rest) < min(_TRACE, abs(found[_UNITS, first])):
            found[_UNITS, first] += rest
        elif rest:
            count = _insert(found, first, count, candidate, _OTHER, rest, 0, 0)
        for number in range(len(request.patterns)):
            pattern = request.patterns[number]
            if pattern.amount and covered(request, pattern)[candidate]:
                count = _insert(
                    found, first, count, candidate, _PATTERN, int(np.rint(pattern.amount * UNITS)), number, 0
                )
        starts[result + 1] = count
    return found[:, :count], starts


@helper
def _largest(sums: Floats) -> int:
    best = 0
    for at in range(len(sums)):
        if abs(sums[at]) > abs(sums[best]) + 0.5:
            best = at
    return best


@helper
def _insert(found: Codes, first: int, count: int, candidate: int, feature: int, units: int, one: int, two: int) -> int:
    """Put a reason among those from `first` on, so that they stay in order of size. Returns the new count."""
    at = count
    while at > first and abs(found[_UNITS, at - 1]) < abs(units):
        for line in range(len(found)):
            found[line, at] = found[line, at - 1]
        at -= 1
    found[_CANDIDATE, at], found[_FEATURE, at], found[_UNITS, at] = candidate, feature, units
    found[_FIRST, at], found[_SECOND, at] = one, two
    return count + 1


@compiled
def _pattern(batch: Batch, at: int, number: int) -> tuple[int, int, int, int, bool]:
    pattern = batch.requests[at].patterns[number]
    return pattern.circumstances, pattern.term, pattern.hits, pattern.size, pattern.avoided


def _pattern_text(words: Wording, candidate: int, helps: bool, number: int, second: int, /) -> str:
    circumstances, term, hits, size, avoided = _pattern(words.batch, words.at, number)
    first, *more = (text for bit, text in enumerate(words.present.texts) if circumstances >> bit & 1)
    where = " and ".join([first, *(text.removeprefix("when ") if "when " in first else text for text in more)])
    if avoided:
        return f"chosen {size - hits:,} of the last {size:,} times {where}"
    if size == 1:
        return f"{'chosen' if term == NONE else words.term(term) + ', as chosen'} the only time {where}"
    if term == NONE:
        return f"chosen {hits:,} of the last {size:,} times {where}"
    return f"{words.term(term)} in {hits:,} of the last {size:,} choices {where}"
