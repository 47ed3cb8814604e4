"""Finds edits that were made straight in the server. They leave no record, so graphs are compared with the replica."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import pyoxigraph as ox
from numpy.typing import NDArray

from okm.sharing.graph_download import Download, normalised_nquads
from okm.sharing.patches import Patches
from okm.sharing.server_state import Position, read_state
from okm.stores.changesets import graph_blocks
from okm.stores.disk import on_disk
from okm.stores.sparql_server import ServerStore

Hashes = NDArray[np.int64]


def is_edited(store: ServerStore, graph: str, properties: Sequence[str], copy: Path, position: Position) -> bool | None:
    """Whether the server's graph differs from a `copy` of the replica, in the given properties or else in any.

    The copy stands at `position`. If the commits since then can no longer be told from direct edits, this gives None.
    """
    served = _hashes_of_quads(graph, Download(store, copy.parent).lines(graph, properties))
    with on_disk(copy), tempfile.TemporaryFile(dir=copy.parent) as file:
        _dump(copy, ox.NamedNode(graph), properties, file)
        file.seek(0)
        held = np.fromiter((hash(line[: -len(b" .\n")]) for line in file), np.int64)
    differences = np.setxor1d(served, held)
    if len(differences) and (now := read_state(store).position) != position:
        if not (patches := Patches(store, position, now)):
            return None
        # What okm's own commits have changed since the copy was made is no direct edit.
        written = (
            normalised_nquads(graph_blocks({graph: side[graph]})) for part in patches for side in part if graph in side
        )
        differences = np.setdiff1d(differences, _hashes_of_quads(graph, written))
    return bool(len(differences))


def _dump(copy: Path, graph: ox.NamedNode, properties: Sequence[str], file: IO[bytes]) -> None:
    replica = ox.Store.read_only(str(copy))
    if not properties:
        replica.dump(file, ox.RdfFormat.N_TRIPLES, from_graph=graph)
    for property in properties:
        quads = replica.quads_for_pattern(None, ox.NamedNode(property), None, graph)
        ox.serialize((quad.triple for quad in quads), file, ox.RdfFormat.N_TRIPLES)


def _hashes_of_quads(graph: str, chunks: Iterable[bytes]) -> Hashes:
    """A hash of each triple in some N-Quads, so that eight bytes a triple is all that stays in memory."""
    end = f" <{graph}> .\n".encode()
    hashes = [np.fromiter(map(hash, chunk.split(end)[:-1]), np.int64) for chunk in chunks]
    return np.concatenate([np.empty(0, np.int64), *hashes])
