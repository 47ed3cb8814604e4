"""A commit as the text that travels to a server, and from there to the other okms.

Its literals are in the embedded store's normal form. A removal names a literal as the replica gives it back, so the
server must hold that very form: it would keep `"7"^^xsd:int` when told to delete `7`.
"""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import pyoxigraph as ox

from okm.rdf.terms import Quad, triple_from_oxigraph
from okm.stores.quads import data_block, data_blocks

# About 3 MB of SPARQL. Some servers refuse a request of much more.
CHANGESET_QUADS = 20_000


class Changeset(NamedTuple):
    """Triples to remove and then triples to add, each as Turtle by graph."""

    removed: Mapping[str, str]
    added: Mapping[str, str]

    def packed(self) -> str:
        return b64encode(zlib.compress(json.dumps(self).encode(), 1)).decode()

    @classmethod
    def unpacked(cls, text: str) -> "Changeset":
        return cls(*json.loads(zlib.decompress(b64decode(text))))

    def quads(self) -> tuple[set[Quad], set[Quad]]:
        return _quads(self.removed), _quads(self.added)


def split_into_changesets(remove: Iterable[Quad], add: Iterable[Quad]) -> Iterator[Changeset]:
    for block in data_blocks(remove, CHANGESET_QUADS):
        yield Changeset(by_graph(normalised(block, ox.RdfFormat.TRIG)), {})
    for block in data_blocks(add, CHANGESET_QUADS):
        yield Changeset({}, by_graph(normalised(block, ox.RdfFormat.TRIG)))


def merged(parts: Iterable[Changeset]) -> Changeset:
    """One changeset with the same effect as these in their order."""
    removed, added = ox.Store(), ox.Store()
    for part in parts:
        added.update(f"DELETE DATA {{ {graph_blocks(part.removed)} }}")
        removed.load(graph_blocks(part.removed), ox.RdfFormat.TRIG)
        added.load(graph_blocks(part.added), ox.RdfFormat.TRIG)
    return Changeset(by_graph(removed), by_graph(added))


def turtle_by_graph(quads: Iterable[Quad]) -> dict[str, str]:
    return by_graph(normalised(data_block(quads), ox.RdfFormat.TRIG))


def normalised(text: str | bytes, syntax: ox.RdfFormat) -> ox.Store:
    """The quads in a store in memory, which spells each literal in its normal form."""
    store = ox.Store()
    store.load(text, syntax)
    return store


def by_graph(store: ox.Store) -> dict[str, str]:
    dumps = {graph.value: store.dump(format=ox.RdfFormat.TURTLE, from_graph=graph) for graph in store.named_graphs()}
    return {graph: dump.decode() for graph, dump in dumps.items() if dump}


def graph_blocks(turtle: Mapping[str, str]) -> str:
    """GRAPH blocks, in the syntax that SPARQL and TriG share."""
    return "\n".join(f"GRAPH <{graph}> {{ {triples} }}" for graph, triples in turtle.items())


def _quads(turtle: Mapping[str, str]) -> set[Quad]:
    return {
        (*triple_from_oxigraph(triple), graph)
        for graph, triples in turtle.items()
        for triple in ox.parse(triples, ox.RdfFormat.TURTLE)
    }
