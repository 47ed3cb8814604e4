"""Runs rules on facts in memory until they add nothing."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyoxigraph as ox

from okm.errors import ReasoningError
from okm.rdf.terms import Term, Triple, from_oxigraph, quad_to_oxigraph, text_of
from okm.reasoning.functions import FUNCTION, FUNCTIONS
from okm.reasoning.program import Strata, may_never_end
from okm.reasoning.rule import Derivation, Rule, filled, key_of

MAX_ROUNDS = 50
MAX_SOLUTIONS = 2_000_000
MAX_TEXT = 100_000

Inferences = dict[Triple, Derivation]


class Memory:
    """The rule engine's working memory: facts in an in-memory store, which the rules' queries run on."""

    def __init__(self, triples: Iterable[Triple] = ()) -> None:
        self._store = ox.Store()
        self._quads: dict[Triple, ox.Quad] = {}
        self._counts: Counter[str] = Counter()
        self.keys: set[str] = set()
        self.add(triples)

    def __len__(self) -> int:
        return len(self._quads)

    def add(self, triples: Iterable[Triple]) -> None:
        fresh = {triple: quad_to_oxigraph(*triple) for triple in triples if triple not in self._quads}
        self._store.extend(fresh.values())
        self._quads.update(fresh)
        keys = [key_of(p, o) for _, p, o in fresh]
        self._counts.update(keys)
        self.keys.update(keys)

    def keep_first(self, size: int) -> None:
        """Remove the facts that were added since the memory had this size."""
        while len(self._quads) > size:
            (_, p, o), quad = self._quads.popitem()
            self._store.remove(quad)
            key = key_of(p, o)
            self._counts[key] -= 1
            if not self._counts[key]:
                self.keys.discard(key)

    def run(
        self,
        strata: Strata,
        changed: set[str] | None = None,
        admits: Callable[[Rule, Triple], bool] | None = None,
    ) -> Inferences:
        """Add all that the rules conclude. With `changed`, start only from the rules that read those keys."""
        inferred: Inferences = {}
        for stratum in strata:
            due = [rule for rule in stratum if changed is None or not rule.reads.isdisjoint(changed)]
            firings = 0
            while due:
                firings += 1
                if firings > MAX_ROUNDS * len(stratum) and may_never_end(stratum):
                    raise ReasoningError(
                        f"rules still adding facts after {MAX_ROUNDS} rounds (last: {due[0].name}); "
                        "bound the value that it computes, or conclude another property than it reads"
                    )
                rule = due.pop(0)
                if rule.needs <= self.keys and (fresh := self._fire(rule, admits)):
                    self.add(fresh)
                    inferred.update(fresh)
                    keys = {key_of(p, o) for _, p, o in fresh}
                    if changed is not None:
                        changed |= keys
                    # In the stratum's order, so that a rule with negation waits for the others.
                    due = [other for other in stratum if other in due or other.reads & keys]
        return inferred

    def matches(self, rule: Rule) -> bool:
        """Whether the rule's body holds of anything. It raises if the query cannot be run at all."""
        return any(True for _ in self._solutions(rule))

    def _fire(self, rule: Rule, admits: Callable[[Rule, Triple], bool] | None) -> Inferences:
        fresh: Inferences = {}
        for solution in self._solutions(rule):
            for triple in filled(rule.head, solution):
                if triple in self._quads or triple in fresh or (admits and not admits(rule, triple)):
                    continue
                if len(text_of(triple[2])) > MAX_TEXT:
                    raise ReasoningError(f"rule {rule.name} makes a text of more than {MAX_TEXT:,} characters")
                fresh[triple] = Derivation(rule, solution)
        return fresh

    def _solutions(self, rule: Rule) -> Iterator[dict[str, Term]]:
        functions: Any = FUNCTIONS if FUNCTION in rule.query else None
        try:
            solutions: Any = self._store.query(rule.query, custom_functions=functions)
            names = [f"?{variable.value}" for variable in solutions.variables]
            for number, row in enumerate(solutions):
                if number == MAX_SOLUTIONS:
                    raise ReasoningError(f"rule {rule.name} matches more than {MAX_SOLUTIONS:,} times; narrow it")
                yield {name: from_oxigraph(term) for name, term in zip(names, row, strict=True) if term is not None}
        except (SyntaxError, RuntimeError) as error:
            raise ReasoningError(f"rule {rule.name} cannot be run: {error}") from error
