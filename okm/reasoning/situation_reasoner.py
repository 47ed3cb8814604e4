"""Infers what follows from one context, against the stored facts that the rules read."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import starmap

from okm.rdf.terms import Fact, Triple
from okm.rdf.vocabulary import BASE, OKM, RDF
from okm.reasoning.fixpoint import Inferences, Memory
from okm.reasoning.program import Program
from okm.reasoning.rule import Rule, key_of
from okm.reasoning.thresholds import Remember, Thresholds

# The subject of the facts about the situation at hand.
NOW = BASE + "data/situation/now"

_CACHED = 20_000


class SituationReasoner:
    def __init__(
        self, program: Program, background: Iterable[Triple], remember: Remember = lambda _, compute: compute()
    ) -> None:
        self.program = program
        self.background = frozenset(background)
        self._reset()
        self._rules = [rule for stratum in program.situational for rule in stratum]
        self._background_keys = frozenset(self._memory.keys)
        self._relevant = lru_cache(_CACHED)(self._relevant_keys)
        self._cached_run = lru_cache(_CACHED)(self.infer_afresh)
        sensed = {key for rule in self._rules for key in rule.reads if program.is_sensed(key)}
        self.thresholds = Thresholds(self._able_to_fire(sensed), self.background, program.is_sensed, remember)

    def infer(self, given: Iterable[Fact]) -> Inferences:
        """What the rules add, and how. The result is cached by the given facts that the rules can read."""
        return self._cached_run(self.relevant([*given]))

    def conclusions(self, given: Iterable[Fact]) -> Collection[Triple]:
        """What the rules add. Unlike `infer`, this does not run them again for a number that they only compare."""
        facts = self.relevant([*given])
        stand_ins = self.thresholds.stand_ins(facts)
        return self._cached_run(frozenset([stand_ins.get(fact, fact) for fact in facts])).keys()

    def relevant(self, facts: Collection[Fact], beside: Iterable[Fact] = ()) -> frozenset[Fact]:
        """The facts that can change what the rules add, when they are given beside some others."""
        everything = (*facts, *beside)
        # The key of a fact that gives no type is its property.
        properties = frozenset(dict(everything))
        keys = self._relevant(frozenset(starmap(key_of, everything)) if RDF.type in properties else properties)
        return frozenset([fact for fact in facts if key_of(*fact) in keys])

    def infer_afresh(self, given: frozenset[Fact]) -> Inferences:
        stated = {p for p, _ in given if self.program.is_dimension(p)}

        def admits(rule: Rule, triple: Triple) -> bool:
            # A given value beats a derived one, though a rule may build on it, as nested places do.
            return triple[0] != NOW or triple[1] not in stated or triple[1] in rule.reads

        self._uses_left -= 1
        if self._uses_left < 0:
            self._reset()
        facts = [(NOW, p, o) for p, o in [(RDF.type, OKM.Situation), *given]]
        size = len(self._memory)
        try:
            self._memory.add(facts)
            return self._memory.run(self.program.situational, {key_of(p, o) for _, p, o in facts}, admits)
        finally:
            self._memory.keep_first(size)

    def _reset(self) -> None:
        # Oxigraph's memory store keeps every removed fact as a past version, and slows as they pile up.
        self._memory = Memory(self.background)
        self._uses_left = 100 + len(self.background) // 20

    def _relevant_keys(self, given: frozenset[str]) -> frozenset[str]:
        """The keys that are read or written by a rule that could fire when these are given."""
        return frozenset(key for rule in self._able_to_fire(given) for key in rule.reads | rule.writes)

    def _able_to_fire(self, given: Iterable[str]) -> list[Rule]:
        known, size = {OKM.Situation, *given, *self._background_keys}, -1
        while len(known) != size:
            size = len(known)
            known.update(*(rule.writes for rule in self._rules if rule.needs <= known))
        return [rule for rule in self._rules if rule.needs <= known]
