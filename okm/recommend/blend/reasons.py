"""Splits the scores of the results into reasons that add up to them exactly."""

import numpy as np

from okm.compiling import Ints, Vector, compiled, helper
from okm.knowledge.arrays import NONE, Codes, Floats
from okm.model import Reason
from okm.recommend.blend.batch import Batch
from okm.recommend.blend.precedence import covered
from okm.recommend.blend.ranker import Ranker
from okm.recommend.blend.scoring import UNITS, bent
from okm.recommend.blend.wording import Wording

_SHOWN = 3
# In UNITS. After the first, a reason is shown only if it is not slight. A trace that is left over goes to a reason.
_SLIGHT, _TRACE = 200, 20
# In place of a feature's number.
_OTHER, _PATTERN = -1, -2
_NUMBERS_A_REASON = 5


def reasons_for(ranker: Ranker, words: Wording, candidates: Codes) -> list[list[Reason]]:
    """For each of these positions among the candidates, its reasons, the largest first."""
    positions = candidates.tolist()
    features, new = ranker.features, tuple.__new__
    found: list[list[Reason]] = [[] for _ in positions]
    pattern_texts: dict[int, str] = {}
    numbers = iter(_chief_parts(words.batch, words.at, candidates, *ranker.layout, ranker.always_shown).tolist())
    for result, number, units, first, second in zip(numbers, numbers, numbers, numbers, numbers, strict=False):
        if number >= 0:
            feature = features[number]
            reason = feature.reason, units / UNITS, feature.explain(words, positions[result], units > 0, first, second)
        elif number == _OTHER:
            reason = "other", units / UNITS, "smaller signals together"
        else:
            if first not in pattern_texts:
                pattern_texts[first] = _pattern_text(words, first)
            reason = "pattern", units / UNITS, pattern_texts[first]
        # Reason(...) takes twice as long, and an answer has forty.
        found[result].append(new(Reason, reason))
    return found


@compiled
def _chief_parts(
    batch: Batch,
    at: int,
    candidates: Codes,
    lines: Ints,
    knees: Vector,
    feature_of: Ints,
    reason_of: Ints,
    always_shown: int,
) -> Codes:
    """Five numbers for each reason: its result, its feature, its contribution, and the feature's evidence.

    `lines`, `knees` and `feature_of` are by column. `reason_of` has, by feature, the first that shares its reason.
    """
    request = batch.requests[at]
    values, weights, features = request.values, request.weights, len(reason_of)
    found = np.empty((len(candidates) * (_SHOWN + 2 + len(request.patterns)), _NUMBERS_A_REASON), np.int64)
    parts, sums, count = np.empty(features), np.empty(features), 0
    for result in range(len(candidates)):
        candidate, first = candidates[result], count
        for feature in range(features):
            parts[feature] = sums[feature] = 0
        for column in range(len(lines)):
            part = weights[column] * bent(values[lines[column], candidate], knees[column]) * UNITS
            parts[feature_of[column]] += part
            sums[reason_of[feature_of[column]]] += part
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
                count = _insert(found, first, count, result, speaker, units, evidence[0], evidence[1])
                rest, sums[reason] = rest - units, 0
        if count > first and abs(rest) < min(_TRACE, abs(found[first, 2])):
            found[first, 2] += rest
        elif rest:
            count = _insert(found, first, count, result, _OTHER, rest, 0, 0)
        for number in range(len(request.patterns)):
            pattern = request.patterns[number]
            if pattern.amount and covered(request, pattern)[candidate]:
                count = _insert(found, first, count, result, _PATTERN, int(np.rint(pattern.amount * UNITS)), number, 0)
    return found[:count].reshape(count * _NUMBERS_A_REASON)


@helper
def _largest(sums: Floats) -> int:
    best = 0
    for at in range(len(sums)):
        if abs(sums[at]) > abs(sums[best]) + 0.5:
            best = at
    return best


@helper
def _insert(found: Codes, first: int, count: int, result: int, feature: int, units: int, one: int, other: int) -> int:
    """Put a reason among those from `first` on, so that they stay in order of size. Returns the new count."""
    at = count
    while at > first and abs(found[at - 1, 2]) < abs(units):
        for number in range(_NUMBERS_A_REASON):
            found[at, number] = found[at - 1, number]
        at -= 1
    found[at, 0], found[at, 1], found[at, 2], found[at, 3], found[at, 4] = result, feature, units, one, other
    return count + 1


@compiled
def _pattern(batch: Batch, at: int, number: int) -> tuple[int, int, int, int, bool]:
    pattern = batch.requests[at].patterns[number]
    return pattern.circumstances, pattern.term, pattern.hits, pattern.size, pattern.avoided


def _pattern_text(words: Wording, number: int) -> str:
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
