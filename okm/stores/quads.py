"""Serialises quads as TriG, N-Quads or SPARQL data blocks, and bulk loads them."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import pyoxigraph as ox

from okm.rdf.columnar import PropertyTable, Quads
from okm.rdf.terms import Quad, written

T = TypeVar("T")

# Oxigraph's loader sorts what one call gives it in memory, at about 1 kB a quad, and on one core.
_CHUNK, _LOADERS = 150_000, 2
# No other thread runs while text is joined or encoded, so that is done in pieces.
PIECE = 10_000


def bulk_load(store: ox.Store, quads: Iterable[Quad]) -> None:
    load_blocks(store, (block.encode() for block in data_blocks(quads, PIECE)))


def load_blocks(store: ox.Store, pieces: Iterable[bytes]) -> None:
    """Bulk load pieces of TriG. Later pieces are serialised while earlier ones load."""
    with ThreadPoolExecutor(_LOADERS, "okm load") as loaders:
        loading: deque[Future[None]] = deque()
        for text in map(b"\n".join, chunks(pieces, _CHUNK // PIECE)):
            if len(loading) == _LOADERS:
                loading.popleft().result()
            loading.append(loaders.submit(store.bulk_load, text, ox.RdfFormat.TRIG))
        for load in loading:
            load.result()


def nquads(quads: Iterable[Quad]) -> str:
    return "".join([f"<{s}> <{p}> {written(o)} <{g}> .\n" for s, p, o, g in quads])


def data_block(quads: Iterable[Quad]) -> str:
    return "\n".join(data_blocks(quads, _CHUNK))


def data_blocks(quads: Iterable[Quad], size: int) -> Iterator[str]:
    """Texts of about `size` quads, in the syntax that TriG and SPARQL's INSERT DATA share.

    Each graph and subject is written once, since parsing is much of a write's time.
    """
    held = Quads(quads)
    yield from map(_by_subject, chunks(held.single, size))
    for table in held.tables:
        yield from map(_by_column, table.parts(max(size * len(table) // table.size, 1)))


def chunks(items: Iterable[T], size: int = _CHUNK) -> Iterator[list[T]]:
    rest = iter(items)
    while chunk := list(islice(rest, size)):
        yield chunk


def _by_subject(quads: Iterable[Quad]) -> str:
    graphs: dict[str, dict[str, list[str]]] = {}
    for s, p, o, g in quads:
        graphs.setdefault(g, {}).setdefault(s, []).append(f"<{p}> {written(o)}")
    return "\n".join(
        _in_graph(g, [f"<{s}> {' ; '.join(facts)}" for s, facts in subjects.items()]) for g, subjects in graphs.items()
    )


def _by_column(table: PropertyTable) -> str:
    texts: list[Iterable[str]] = [[f"<{subject}>" for subject in table.subjects]]
    for property, cells in table.columns.items():
        said = {cell: f" <{property}> {','.join(map(written, cell))} ;" if cell else "" for cell in set(cells)}
        texts.append(map(said.__getitem__, cells))
    return _in_graph(table.graph, map("".join, zip(*texts, strict=True)))


def _in_graph(graph: str, statements: Iterable[str]) -> str:
    return f"GRAPH <{graph}> {{ {' . '.join(statements)} }}"
