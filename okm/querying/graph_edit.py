"""The net effect of a SPARQL update: graphs to clear, then facts to remove, then facts to add."""

from dataclasses import dataclass, field

import pyoxigraph as ox

from okm.errors import QueryError, nearest
from okm.rdf.layout import CATALOGUE_STATED, INFERRED, LEARNED, PERSONAL_STATED, STATED
from okm.rdf.terms import LooseQuad
from okm.rdf.vocabulary import BASE, short

# What is emptied or replaced as "the default graph". okm cannot do without its ontology, and works out the rest.
DATA = (CATALOGUE_STATED, PERSONAL_STATED)
DERIVED = (*INFERRED, *LEARNED)
# rdflib's SPARQLStore sends this name where it means the default graph.
RDFLIB_DEFAULT = "urn:x-rdflib:default"


@dataclass
class Edit:
    cleared: set[str] = field(default_factory=set)
    removed: set[LooseQuad] = field(default_factory=set)
    added: set[LooseQuad] = field(default_factory=set)
    exists: dict[str, bool] = field(default_factory=dict)
    """The client's own graphs that the update creates (True) or drops (False)."""
    reads: bool = False
    """True if the edit depends on what the store held, so that it is valid only until the next commit."""

    def add(self, fact: LooseQuad) -> None:
        if fact[3] is not None and not self.exists.get(fact[3]):
            self.create(fact[3])
        self.added.add(fact)

    def remove(self, fact: LooseQuad) -> None:
        self.added.difference_update((*fact[:3], graph) for graph in ([fact[3]] if fact[3] else (None, *STATED)))
        self.removed.add(fact)

    def create(self, graph: str) -> None:
        if require_writable(graph) not in STATED:
            self.exists[graph] = True

    def clear(self, graph: str | None, *, drop: bool = False) -> None:
        graphs = DATA if graph is None else [require_writable(graph)]
        self.cleared.update(graphs)
        self.added = {fact for fact in self.added if fact[3] != graph and fact[3] not in graphs}
        if drop and graph and graph not in STATED:
            self.exists[graph] = False


def require_writable(graph: str) -> str:
    if graph in DERIVED:
        raise QueryError(f"{short(graph)} is worked out by okm and cannot be written; change what it follows from")
    if graph == RDFLIB_DEFAULT:
        raise QueryError(f"<{graph}> is rdflib's name for the default graph; name no graph, as `store.update` does")
    if graph not in STATED:
        if graph.startswith(BASE):
            raise QueryError(f"{short(graph)} is not a graph that can be written; {nearest(graph, STATED)}")
        try:
            ox.NamedNode(graph)
        except ValueError as error:
            raise QueryError(f"{graph!r} cannot name a graph: {error}; give an absolute IRI") from None
    return graph
