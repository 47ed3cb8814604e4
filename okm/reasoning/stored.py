"""The rules of a store, and the facts that they read from it."""

from okm.facts import Facts
from okm.knowledge.base import Knowledge
from okm.knowledge.log import BACKGROUND
from okm.layout import INFERRED, STATED
from okm.reasoning.construct import analyse
from okm.reasoning.program import Program
from okm.reasoning.situations import SituationReasoner
from okm.terms import Quad


def compiled(knowledge: Knowledge, ontology: Facts) -> Program:
    return Program(ontology, lambda text: knowledge.cache.remember(f"rule 1 {text}", lambda: analyse(text)))


def stored_program(knowledge: Knowledge) -> Program:
    return compiled(knowledge, knowledge.ontology)


def stored_background(knowledge: Knowledge, program: Program) -> list[Quad]:
    return knowledge.reader.rule_facts(program.background, (*STATED, *INFERRED))


def stored_reasoner(knowledge: Knowledge) -> SituationReasoner:
    knowledge.depend_on(BACKGROUND)
    program = knowledge[stored_program]
    return SituationReasoner(program, [quad[:3] for quad in stored_background(knowledge, program)])
