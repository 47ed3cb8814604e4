"""The rules of a store, and the facts that they read from it."""

from collections.abc import Iterable

from okm.knowledge.base import Knowledge
from okm.knowledge.log import BACKGROUND
from okm.rdf.layout import INFERRED, ONTOLOGY_INFERRED, STATED
from okm.rdf.terms import Quad, Triple
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import RDFS
from okm.reasoning.construct import analyse
from okm.reasoning.program import Program
from okm.reasoning.situation_reasoner import SituationReasoner

_HIERARCHIES = (RDFS.subClassOf, RDFS.iri + "subPropertyOf")


def compiled(knowledge: Knowledge, ontology: Facts, classified: Iterable[Triple] = ()) -> Program:
    """Compile an ontology, along with the subclasses and subproperties that HermiT found in it."""
    found = [(s, p, o) for s, p, o in classified if p in _HIERARCHIES and o not in ontology.with_superclasses([s])]
    ontology = Facts([*ontology.triples, *found]) if found else ontology
    return Program(ontology, lambda text: knowledge.cache.remember(f"rule 2 {text}", lambda: analyse(text)))


def stored_program(knowledge: Knowledge) -> Program:
    classified = knowledge.reader.rule_facts(_HIERARCHIES, [ONTOLOGY_INFERRED])
    return compiled(knowledge, knowledge.ontology, [quad[:3] for quad in classified])


def stored_background(knowledge: Knowledge, program: Program) -> list[Quad]:
    return knowledge.reader.rule_facts(program.background, (*STATED, *INFERRED))


def stored_reasoner(knowledge: Knowledge) -> SituationReasoner:
    knowledge.depend_on(BACKGROUND)
    program = knowledge[stored_program]
    background = [quad[:3] for quad in stored_background(knowledge, program)]
    return SituationReasoner(program, background, knowledge.cache.remember)
