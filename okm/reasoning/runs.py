"""Jobs that run all of a program's rules. They may run in a worker process, so this imports nothing heavy."""

from collections.abc import Collection, Iterable

from okm.rdf.layout import INFERRED, STATED
from okm.rdf.terms import Fact, Quad, Triple
from okm.reasoning.fixpoint import Memory
from okm.reasoning.program import Program
from okm.reasoning.rule import Rule
from okm.reasoning.situation_reasoner import SituationReasoner


def closure(program: Program, stated: Collection[Quad], classified: Collection[Triple]) -> set[Quad]:
    """All that the standing rules conclude. A conclusion is as private as the most private of its premises."""
    found: dict[Triple, str] = {}
    for size in range(len(STATED), 0, -1):
        memory = Memory([*classified, *(quad[:3] for quad in stated if quad[3] in STATED[:size])])
        conclusions = [*classified, *memory.run(program.standing)]
        # A rule with negation may conclude something from the public facts alone that is false given all facts.
        found.update({fact: INFERRED[size - 1] for fact in conclusions if size == len(STATED) or fact in found})
    return {(*fact, graph) for fact, graph in found.items()}


def try_alone(rules: Iterable[Rule]) -> None:
    """A query that the store rejects must fail now, and not at the first request that reaches it."""
    for rule in rules:
        Memory().matches(rule)


def try_on(program: Program, background: Iterable[Triple], contexts: Iterable[frozenset[Fact]]) -> None:
    reasoner = SituationReasoner(program, background)
    for context in contexts:
        reasoner.infer(context)
