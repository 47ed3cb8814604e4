"""Every change to the ontology is kept in the system graph, as the triples that went and came."""

from collections.abc import Iterable

import pyoxigraph as ox

from okm.knowledge.log import LOG
from okm.layout import SYSTEM
from okm.terms import Literal, Quad, Triple, integer, ntriples, triple_from_oxigraph
from okm.vocabulary import BASE

VERSION_OF_COMMIT, REMOVED, ADDED = LOG + "ontologyVersionOf", LOG + "removed", LOG + "added"


def version_quads(sequence: int, removed: Iterable[Triple], added: Iterable[Triple]) -> set[Quad]:
    node = f"{BASE}system/ontology/{sequence}"
    facts = {VERSION_OF_COMMIT: integer(sequence), REMOVED: packed(removed), ADDED: packed(added)}
    return {(node, p, o, SYSTEM) for p, o in facts.items()}


def packed(triples: Iterable[Triple]) -> Literal:
    return Literal(ntriples(triples))


def unpacked(text: str) -> set[Triple]:
    return {triple_from_oxigraph(quad) for quad in ox.parse(text, ox.RdfFormat.N_TRIPLES)}
