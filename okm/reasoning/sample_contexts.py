"""Makes up contexts that exercise the rules: the values that they name, and both sides of each threshold."""

import math
import random
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import cycle, islice, product

from okm.knowledge.reader import Reader
from okm.rdf.layout import INFERRED, STATED, property_key, value_iri
from okm.rdf.terms import (
    BOOLEAN,
    DECIMAL,
    INTEGERS,
    NUMBERS,
    Fact,
    Literal,
    Term,
    Triple,
    boolean,
    decimal,
    integer,
    text_of,
)
from okm.rdf.vocabulary import OKM, OWL, RDF, RDFS
from okm.reasoning.functions import FUNCTION
from okm.reasoning.program import downstream, upstream
from okm.reasoning.rule import Rule, is_variable, key_of
from okm.reasoning.situation_reasoner import SituationReasoner
from okm.sparql import OPAQUE

SampleContext = frozenset[Fact]

_MOST_VALUES = 200
_TOKENS = re.compile(rf"{OPAQUE}|(?<![\w?$:.])-?\d+(?:\.\d+)?")
_NUMBER = re.compile(r"-?\d{1,14}(\.\d+)?")


def _texts(query: str) -> list[str]:
    """The strings and numbers that are written in a query."""
    return [token.strip("\"'") for token in _TOKENS.findall(query) if token[0] not in "<#"]


def numbers_in(query: str) -> list[float]:
    return [float(text) for text in _texts(query) if _NUMBER.fullmatch(text)]


class Sampler:
    """Draws contexts with a fixed seed. With `unknown`, they may hold values that a rule names but none stores."""

    def __init__(self, reasoner: SituationReasoner, reader: Reader, *, unknown: bool = True) -> None:
        self._program, self._reader, self._unknown = reasoner.program, reader, unknown
        self._rules = [rule for stratum in self._program.situational for rule in stratum]
        self._background: dict[str, list[tuple[str, Term]]] = {}
        for s, p, o in sorted(reasoner.background, key=str):
            self._background.setdefault(key_of(p, o), []).append((s, o))
        sensed = {key for rule in self._rules for key in rule.reads if self._program.is_sensed(key)}
        self._own = {
            (rule, key): self._suggested(rule, key)
            for rule in self._rules
            for key in sorted(rule.reads & sensed - {OKM.Situation})
        }
        self._candidates: dict[str, list[Term]] = {key: self._members(key) for key in sorted(sensed - {OKM.Situation})}
        for (_, key), values in self._own.items():
            self._candidates[key] = list(dict.fromkeys([*self._candidates[key], *values]))

    def contexts(
        self, count: int, changed: Collection[Rule] | None = None, facts: Iterable[Triple] = ()
    ) -> list[SampleContext]:
        """Up to `count` different ones. Each is chosen to make one rule fire, and is otherwise random.

        With `changed`, only those rules are targeted, and the rules that read the `facts`.
        """
        fed = downstream(self._program.rules, {key_of(p, o) for _, p, o in facts})
        targets = [rule for rule in self._rules if changed is None or rule in changed or rule in fed]
        found: dict[SampleContext, None] = {}
        for context in islice(self._drawn(targets), 5 * count):
            found[context] = None
            if len(found) == count:
                break
        return list(found)

    def combinations(self, rule: Rule, most: int) -> Iterator[SampleContext]:
        """Every combination of the values that a rule suggests for its dimensions, or `most` of them at random."""
        keys = [key for key, candidates in self._candidates.items() if key in rule.reads and candidates]
        values = {key: self._tested(rule, key) or self._own[rule, key] or self._candidates[key] for key in keys}
        choices = [[(key, value) for value in dict.fromkeys(values[key])] for key in keys]
        if math.prod(map(len, choices)) <= most:
            return map(frozenset, product(*choices))
        rng = random.Random(0)
        return (frozenset(map(rng.choice, choices)) for _ in range(most))

    def _tested(self, rule: Rule, key: str) -> list[Term]:
        """Values just below, at and just above each number that the rule tests this dimension against."""
        names = {o for _, p, o in rule.premises if p == key and is_variable(o)}
        tests = [test for test in re.split(r"(?i)FILTER|&&", rule.query) if names & set(re.findall(r"\?\w+", test))]
        thresholds = [number for test in tests for number in numbers_in(test)]
        return self._numbers(key, thresholds) if self._range(key) in NUMBERS else []

    def _drawn(self, targets: list[Rule]) -> Iterator[SampleContext]:
        rng = random.Random(0)
        # A class of situations is reached through the rules that conclude it.
        families = [
            [rule, *upstream(self._rules, rule.reads - self._candidates.keys() - {OKM.Situation})] for rule in targets
        ]
        for family in cycle(families):
            facts = []
            for key, candidates in self._candidates.items():
                readers = [rule for rule in family if key in rule.reads]
                if key in family[0].reads or rng.random() < (0.8 if readers else 0.3):
                    suggested = self._own[rng.choice(readers), key] if readers and rng.random() < 0.8 else None
                    facts += [(key, rng.choice(suggested or candidates))] if candidates else []
            yield frozenset(facts)

    def _range(self, key: str) -> str:
        ontology = self._program.ontology
        return ontology.text(key, RDFS.iri + "range") or (DECIMAL if ontology.text(key, OKM.iri + "bins") else "")

    def _is_data(self, key: str) -> bool:
        return OWL.DatatypeProperty in self._program.ontology.objects(key, RDF.type)

    def _members(self, key: str) -> list[Term]:
        kind = self._range(key)
        if self._is_data(key):
            truths: list[Term] = [boolean(True), boolean(False)] if kind == BOOLEAN else []
            return self._numbers(key, [0, 1]) if kind in NUMBERS else truths
        stored = (s for s, _ in self._reader.subjects_with(RDF.type, [kind] if kind else [], (*STATED, *INFERRED)))
        return [*sorted({*stored, *self._program.ontology.of_type(kind)})[:_MOST_VALUES]]

    def _suggested(self, rule: Rule, key: str) -> list[Term]:
        """The values of a dimension that are likely to make a rule fire, or only just not to."""
        facts = [fact for other in sorted(rule.reads) for fact in self._background.get(other, ())[:_MOST_VALUES]]
        texts = _texts(rule.query)
        if self._is_data(key):
            texts += [o.text for _, o in facts if isinstance(o, Literal)]
            if self._range(key) in NUMBERS:
                return self._numbers(key, [float(text) for text in texts if _NUMBER.fullmatch(text)])
            return [] if self._range(key) == BOOLEAN else [Literal(text.casefold()) for text in texts]
        slots = [o for _, p, o in rule.premises if p == key and isinstance(o, str)]
        named = [slot for slot in slots if not is_variable(slot)]
        if not self._unknown:
            described = {s for s, *_ in self._reader.about(named, STATED)}
            named = [iri for iri in named if iri in described]
        if FUNCTION in rule.query and any(map(is_variable, slots)):
            numerals = self._numbers(key, [float(text) for text in texts if _NUMBER.fullmatch(text)])
            words = [*map(text_of, numerals), *filter(None, texts)]
            named += [value_iri(property_key(key), word) for word in words]
        joined = [key_of(p, o) for s, p, o in rule.premises if is_variable(s) and s in slots]
        return [*named, *(s for other in joined for s, _ in self._background.get(other, ())[:_MOST_VALUES])]

    def _numbers(self, key: str, thresholds: list[float]) -> list[Term]:
        ontology, whole = self._program.ontology, self._range(key) in INTEGERS
        lowest, highest = (
            float(ontology.text(key, OKM.iri + name) or default)
            for name, default in (("minimum", "-inf"), ("maximum", "inf"))
        )
        step = 1 if whole else 0.001
        edges = {round(threshold + offset, 9) for threshold in thresholds for offset in (-step, 0, step)} | {
            lowest,
            highest,
        }
        legal = sorted(edge for edge in edges if lowest <= edge <= highest and abs(edge) < 1e15)
        return [integer(int(edge)) if whole else decimal(edge) for edge in legal] if thresholds else []
