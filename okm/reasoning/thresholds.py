"""Lets all the numbers that the rules cannot tell apart share one run of the rules.

If the rules only compare a dimension's value with thresholds, they conclude the same from any two values that lie
between the same two thresholds. So the first value that is seen in such an interval stands in for the later ones.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from okm.rdf.layout import local_name
from okm.rdf.terms import DECIMAL, INTEGER, Fact, Literal, Term, Triple
from okm.rdf.vocabulary import CONTEXT, OKM
from okm.reasoning.rule import Rule

if TYPE_CHECKING:
    from okm.reasoning.comparisons import Comparisons

Remember = Callable[[str, Callable[[], Any]], Any]
"""Takes a key and a function, and gives the function's result, perhaps from an earlier call with that key."""

# SPARQL rounds a decimal to seven digits to compare it with an xsd:float, so a value this near may count as equal.
_NEAR = 1e-6
# Hours and ages take so few values that it costs less to run the rules for each than to parse the rules.
_FEW_VALUES = (CONTEXT.hour, OKM.viewerAge)
_EXACT_NUMBERS = frozenset((DECIMAL, INTEGER))


class Intervals:
    """The intervals into which the rules' thresholds cut one dimension."""

    def __init__(self, thresholds: Iterable[float], properties: Iterable[str], *, tests_wholeness: bool) -> None:
        self.thresholds = sorted({-math.inf, *thresholds, math.inf})
        self.properties = frozenset(properties)
        """The stored properties that supply thresholds."""
        self._tests_wholeness = tests_wholeness
        self._first_seen: dict[tuple[int, str, bool], Literal] = {}

    def stand_in(self, value: Literal) -> Literal:
        number = float(value.text)
        above = bisect_left(self.thresholds, number)
        margin = _NEAR * max(abs(number), 1e-9)
        if not self.thresholds[above - 1] + margin < number < self.thresholds[above] - margin:
            return value
        is_whole = self._tests_wholeness and not value.text.partition(".")[2][:18].strip("0")
        return self._first_seen.setdefault((above, value.datatype, is_whole), value)


class Thresholds:
    def __init__(
        self,
        rules: list[Rule],
        background: Collection[Triple],
        is_sensed: Callable[[str], bool],
        remember: Remember,
    ) -> None:
        """`rules` are those that can fire in a situation, and `background` the stored facts that they read."""
        self._rules, self._background, self._is_sensed, self._remember = rules, background, is_sensed, remember
        self._intervals: dict[str, Intervals | None] = {}

    def stand_ins(self, given: Collection[Fact]) -> dict[Fact, Fact]:
        """For each given number that an earlier one can stand in for, that earlier one."""
        found: dict[Fact, Fact] = {}
        values = dict(given)
        for property, value in values.items():
            if isinstance(value, str) or value.datatype not in _EXACT_NUMBERS:
                continue
            if property not in self._intervals:
                self._intervals[property] = self._intervals_of(property)
            # A given fact could be one more threshold, and two values of one dimension could be counted.
            if (intervals := self._intervals[property]) and intervals.properties.isdisjoint(values):
                is_alone = len(values) == len(given) or [other for other, _ in given].count(property) == 1
                if is_alone and (stand_in := intervals.stand_in(value)) != value:
                    found[property, value] = (property, stand_in)
        return found

    def _intervals_of(self, property: str) -> Intervals | None:
        """None if some rule does more with the property's value than compare it with what is stored."""
        if property in _FEW_VALUES or not self._is_sensed(property):
            return None
        found: list[Comparisons] = []
        for rule in self._rules:
            if property in rule.reads:
                compared = self._remember(
                    f"comparisons 1 {property} {rule.query}", partial(_comparisons, rule.query, property)
                )
                if compared is None or property in rule.writes:
                    return None
                if any(s in compared["variables"] or o in compared["variables"] for s, _, o in rule.head):
                    return None
                found.append(compared)
        others = {other for compared in found for other in compared["properties"]}
        if any(map(self._is_sensed, others)) or any(not others.isdisjoint(rule.writes) for rule in self._rules):
            return None
        values: list[Term] = [constant for compared in found for constant in compared["constants"]]
        values += [o for _, p, o in self._background if p in others]
        tests_wholeness = any(compared["tests_wholeness"] for compared in found)
        return Intervals(_numbers(values), others, tests_wholeness=tests_wholeness)


def _comparisons(query: str, property: str) -> "Comparisons | None":
    # Imported late, because loading rdflib's parser takes longer than a whole command that finds the result saved.
    from okm.reasoning.comparisons import comparisons

    return comparisons(query, property)


def _numbers(values: Iterable[Term]) -> set[float]:
    """The values that a rule could read as numbers. One too many only makes an interval shorter."""
    numbers = set()
    for value in values:
        for text in (value, local_name(value)) if isinstance(value, str) else (value.text,):
            with suppress(ValueError):
                numbers.add(float(text))
    return {number for number in numbers if not math.isnan(number)}
