"""Finds the numbers for which an edit leaves the rules concluding no level, or more than one."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from okm.knowledge.base import Knowledge
from okm.knowledge.fields import Field, Fields, Values
from okm.rdf.terms import INTEGERS, NUMBERS, Term, decimal, integer
from okm.reasoning.sample_contexts import numbers_in
from okm.reasoning.situation_reasoner import NOW, SituationReasoner

# Stands for the end of a dimension that has none.
_LARGEST = 1e14


class _Stretch(NamedTuple):
    """A threshold, or the numbers between two. The rules treat all of it as they do the sample."""

    sample: float
    start: str
    end: str


def gaps_and_overlaps(edited: Knowledge, before: SituationReasoner, after: SituationReasoner) -> Iterator[str]:
    """A level is a value of one dimension that follows from a number of another, as a daypart does from the hour."""
    dimensions = edited[Fields].context.values()
    for number in (dimension for dimension in dimensions if dimension.range in NUMBERS):
        rules = [rule for one in (before, after) for rule in one.program.rules if number.property in rule.reads]
        stretches = _stretches(number, {threshold for rule in rules for threshold in numbers_in(rule.query)})
        for level in dimensions if rules else ():
            if level != number and any(level.property in rule.writes for rule in rules):
                old, new = ([_levels(one, number, part, level) for part in stretches] for one in (before, after))
                yield from _faults(edited[Values], number, level, stretches, old, new)


def _faults(
    values: Values, number: Field, level: Field, stretches: list[_Stretch], old: list[set[Term]], new: list[set[Term]]
) -> Iterator[str]:
    covered = [place for place, levels in enumerate(new) if levels]
    # One level alone, such as a rush hour, is not meant to cover all that lies between its stretches.
    is_scale = len(set[Term]().union(*new)) > 1

    def fault(place: int) -> tuple[str, str] | None:
        if len(new[place]) > 1 and new[place] != old[place]:
            names = " and ".join(sorted(str(values.shown(value)) for value in new[place]))
            return "overlap", f"more than one {level.key}: {names}"
        is_between = is_scale and old != new and covered[0] < place < covered[-1]
        if not new[place] and is_scale and (old[place] or is_between):
            return "leave a gap", f"no {level.key}"
        return None

    for found, places in groupby(range(len(stretches)), fault):
        if found:
            run = [stretches[place] for place in places]
            ends = " and ".join(filter(None, (run[0].start, run[-1].end)))
            is_single = len(run) == 1 and ends == f"at least {run[0].sample:.15g} and at most {run[0].sample:.15g}"
            which = f"{run[0].sample:.15g}" if is_single else ends or "any number"
            yield f"the thresholds {found[0]}: where {number.key} is {which}, there is {found[1]}"


def _levels(reasoner: SituationReasoner, number: Field, stretch: _Stretch, level: Field) -> set[Term]:
    value = integer(int(stretch.sample)) if number.range in INTEGERS else decimal(stretch.sample)
    return {o for s, p, o in reasoner.conclusions([(number.property, value)]) if (s, p) == (NOW, level.property)}


def _stretches(number: Field, thresholds: set[float]) -> list[_Stretch]:
    """All the values that a dimension takes, in order."""
    lowest, highest = max(number.minimum, -_LARGEST), min(number.maximum, _LARGEST)
    cuts = sorted({lowest, highest, *(cut for cut in thresholds if lowest < cut < highest)})
    words = {cut: "" if abs(cut) == _LARGEST else f"{cut:.15g}" for cut in cuts}
    found = [_Stretch(cut, f"at least {text}", f"at most {text}") for cut, text in words.items() if text]
    for low, high in pairwise(cuts):
        middle = (low + high) // 2 if number.range in INTEGERS else (low + high) / 2
        if low < middle < high:
            found.append(_Stretch(middle, words[low] and f"above {words[low]}", words[high] and f"below {words[high]}"))
    return sorted(part for part in found if number.range not in INTEGERS or float(part.sample).is_integer())
