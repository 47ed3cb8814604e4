"""The compiled form of SWRL rules, SPARQL rules and OWL axioms: a query, and the facts that it concludes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from okm.rdf.terms import Term, Triple, text_of
from okm.rdf.vocabulary import RDF

# A triple in which a string that starts with "?" is a variable.
Pattern = tuple[Term, str, Term]


class UnsupportedError(Exception):
    """Why forward chaining cannot run a rule or an axiom."""


class MalformedError(UnsupportedError):
    """A rule that does not parse. A write that holds one is refused, where an unsupported rule is only reported."""


def is_variable(slot: Term) -> bool:
    return isinstance(slot, str) and slot.startswith("?")


def key_of(predicate: str, value: Term) -> str:
    """What rules are indexed by: a fact's class if it gives a type, else its property."""
    return text_of(value) if predicate == RDF.type else predicate


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    source: Triple
    """A triple of the axiom that the rule was compiled from."""
    query: str
    """A SELECT query, each solution of which fills in the head."""
    head: tuple[Pattern, ...]
    premises: tuple[Pattern, ...]
    needs: frozenset[str]
    """The keys without which the rule cannot fire."""
    reads: frozenset[str]
    monotone: bool = True
    """False if a further fact could stop the rule from firing."""

    @cached_property
    def computes(self) -> bool:
        """Whether it may bring in a value that no fact held before."""
        return bool(re.search(r"\bAS\s*[?$]", self.query, re.IGNORECASE))

    @cached_property
    def writes(self) -> frozenset[str]:
        return frozenset(key_of(p, o) for _, p, o in self.head)


@dataclass(frozen=True)
class Derivation:
    """The firing that first produced a fact."""

    rule: Rule
    solution: Mapping[str, Term]

    @property
    def premises(self) -> list[Triple]:
        return filled(self.rule.premises, self.solution)


def filled(patterns: tuple[Pattern, ...], solution: Mapping[str, Term]) -> list[Triple]:
    """The patterns that a solution turns into legal triples."""
    triples = []
    for s, p, o in patterns:
        subject = solution.get(s, s) if isinstance(s, str) else s
        value = solution.get(o, o) if isinstance(o, str) else o
        if isinstance(subject, str) and not is_variable(subject) and not is_variable(value):
            triples.append((subject, p, value))
    return triples
