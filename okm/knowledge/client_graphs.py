"""The named graphs that clients have made. They are stored beside okm's own, and affect no answer."""

from collections.abc import Collection

from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.owl.axiom_values import axioms
from okm.rdf.layout import SYSTEM
from okm.rdf.terms import Quad, boolean

_IS_OWN = LOG + "ownGraph"


def own_graphs(knowledge: Knowledge) -> list[str]:
    return sorted(graph for graph, _ in knowledge.reader.subjects_with(_IS_OWN, [boolean(True)], [SYSTEM]))


def registration(graph: str) -> Quad:
    """The quad that lists a client's graph. A store may forget an empty graph, and may hold other programs' graphs."""
    return graph, _IS_OWN, boolean(True), SYSTEM


def mentions(knowledge: Knowledge, individuals: Collection[str]) -> set[Quad]:
    """What those graphs say of these individuals, with the blank nodes that hang on it."""
    reader, graphs = knowledge.reader, own_graphs(knowledge)
    named = {*reader.about(individuals, graphs), *reader.links(individuals, graphs)} if graphs else set()
    return {
        (*triple, graph)
        for graph in {quad[3] for quad in named}
        for molecule in axioms(reader.triples(graph))
        if any((*triple, graph) in named for triple in molecule)
        for triple in molecule
    }
