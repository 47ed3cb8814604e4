"""The situation of a request: the context that is given, and all that the rules add."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from okm.errors import InputError, nearest
from okm.knowledge.base import Knowledge
from okm.knowledge.context_facts import column_values, number_of
from okm.knowledge.fields import Fields, Values
from okm.model import Context
from okm.rdf.terms import NUMBERS, Fact, Term, text_of
from okm.reasoning.fixpoint import Inferences
from okm.reasoning.situation_reasoner import NOW, SituationReasoner
from okm.reasoning.stored_rules import stored_reasoner
from okm.tables import Table
from okm.tables.numerals import readings
from okm.tables.table_limits import MAX_CONTEXT_VALUES, MAX_ID_CHARACTERS

_REMEMBERED = 20_000
_PLAIN_TYPES = frozenset((str, int, float))


@dataclass(eq=False, slots=True)
class Situation:
    """Requests share these, so nothing but `memo` may be changed."""

    given: frozenset[Fact]
    reasoner: SituationReasoner
    facts: Mapping[str, tuple[Term, ...]]
    """Given and inferred, by property."""
    texts: Mapping[str, tuple[str, ...]]
    """The same values as text: IRIs, and the lexical forms of literals."""
    cells: Mapping[str, tuple[tuple[str, str], ...]]
    """For each dimension that is learned from, the keys of its cells in PastSituations."""
    shown: Mapping[str, Any]
    """The context dimensions by key, as an answer gives them."""
    memo: dict[object, Any] = field(default_factory=dict)
    """A cache for callers, of values that depend on nothing but the situation."""

    @property
    def inferences(self) -> Inferences:
        """How each fact was inferred. This may run the rules, so only an explanation asks for it."""
        return self.reasoner.infer(self.given)

    def number(self, property: str) -> float | None:
        """A numeric value; the lowest, if the rules gave several."""
        return min(map(float, self.texts[property])) if property in self.texts else None


class Situations:
    def __init__(self, knowledge: Knowledge) -> None:
        self._fields, self._values = knowledge[Fields], knowledge[Values]
        self.reasoner = knowledge[stored_reasoner]
        self._built = lru_cache(_REMEMBERED)(self._build)
        # Few, because most measured numbers never come again, and keeping them only burdens the garbage collector.
        self._recent = lru_cache(16)(self._find)
        self._read = lru_cache(_REMEMBERED)(self._parse)
        self._shared: Callable[[Any], Any] = lru_cache(_REMEMBERED)(lambda value: value)
        """Gives the first copy of a value. Situations that share their parts stay in the processor's cache."""
        self._numeric = {key: found for key, found in self._fields.context.items() if found.range in NUMBERS}

    def of(self, context: Iterable[Fact], people: Collection[Fact] = ()) -> Situation:
        """`people` says who is present. Facts that no rule could use are dropped, so that users share situations."""
        given = frozenset(context)
        if people and (relevant := self.reasoner.relevant(people, given)):
            given |= relevant
        return self._recent(given)

    def given(self, context: Context | None) -> tuple[tuple[Fact, ...], tuple[str, ...]]:
        """The facts that a caller's context states, and a note for each key that nothing uses."""
        if not context:
            return (), ()
        if not _PLAIN_TYPES.issuperset(map(type, context.values())):
            return self._parse(tuple(context.items()))
        if self._numeric.keys().isdisjoint(context) or not context.keys() <= self._fields.context.keys():
            return self._read(tuple(context.items()))
        # A measured number is new in nearly every request, so it must not be part of the key for the other values.
        facts: list[Fact] = []
        for key, value in context.items():
            facts += (key in self._numeric and self._plain_number(key, value)) or self._read(((key, value),))[0]
        return tuple(facts), ()

    def shown(self, facts: Iterable[Fact]) -> dict[str, Any]:
        """The context dimensions among some facts, as an answer gives them."""
        names: dict[str, list[Any]] = {}
        for property, value in facts:
            if (dimension := self._fields.by_property.get(property)) and dimension.family == "context":
                names.setdefault(dimension.key, []).append(self._values.shown(value))
        return {key: values[0] if len(values) == 1 else values for key, values in names.items()}

    def _plain_number(self, key: str, value: Any) -> list[Fact]:
        """Empty unless the value is a valid number that reads in one way. `_parse` reads or refuses the rest."""
        dimension = self._numeric[key]
        try:
            (number,) = set(readings(value).values()) if isinstance(value, str) else (value,)
            return [(dimension.property, number_of(dimension, number))]
        except (InputError, ValueError, OverflowError):
            return []

    def _parse(self, context: tuple[tuple[str, Any], ...]) -> tuple[tuple[Fact, ...], tuple[str, ...]]:
        fields = self._fields.context
        table = Table.from_records("context", [dict(context)], known=fields)
        facts: list[Fact] = []
        notes = []
        for key in table.columns:
            table.limit_values(key, MAX_CONTEXT_VALUES, MAX_ID_CHARACTERS)
            if key in fields:
                (values,) = column_values(table, key, fields[key], self._values, self._values.iri)
                facts += [(fields[key].property, value) for value in values]
            else:
                notes.append(f"nothing uses the context key {table.headers[key]!r}; {nearest(key, fields)}")
        return tuple(facts), tuple(notes)

    def _find(self, given: frozenset[Fact]) -> Situation:
        if stand_ins := self.reasoner.thresholds.stand_ins(given):
            alike = self._built(given.difference(stand_ins).union(stand_ins.values()))
            return self._with_numbers(alike, given, stand_ins)
        return self._built(given)

    def _build(self, given: frozenset[Fact]) -> Situation:
        inferences, shared = self.reasoner.infer(given), self._shared
        grouped: dict[str, list[Term]] = {}
        for p, o in sorted({*given, *((p, o) for s, p, o in inferences if s == NOW)}, key=str):
            grouped.setdefault(shared(p), []).append(o)
        texts = {p: shared(tuple(map(text_of, values))) for p, values in grouped.items()}
        cells = {
            property: shared(tuple({(property, dimension.cell(text)): 0 for text in texts[property]}))
            for property in grouped
            if (dimension := self._fields.by_property.get(property))
            and dimension.family == "context"
            and dimension.learnable
        }
        shown = self.shown((p, o) for p, values in grouped.items() for o in values)
        facts = {p: shared(tuple(values)) for p, values in grouped.items()}
        return Situation(given, self.reasoner, facts, texts, cells, shown)

    def _with_numbers(self, alike: Situation, given: frozenset[Fact], numbers: Iterable[Fact]) -> Situation:
        """A copy of a situation in which some dimensions have other numbers, from which the same follows."""
        facts, texts, cells, shown = {**alike.facts}, {**alike.texts}, {**alike.cells}, {**alike.shown}
        for property, value in numbers:
            text = text_of(value)
            facts[property], texts[property] = (value,), (text,)
            if dimension := self._fields.by_property.get(property):
                if dimension.key in shown:
                    shown[dimension.key] = self._values.shown(value)
                if property in cells:
                    cells[property] = ((property, dimension.cell(text)),)
        return Situation(given, self.reasoner, facts, texts, cells, shown)
