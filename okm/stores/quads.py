"""Quads as the text that a store takes."""

from collections.abc import Iterable, Iterator
from itertools import islice

import pyoxigraph as ox

from okm.terms import Quad, written

_CHUNK = 500_000
# No other thread runs while text is joined or encoded, so that is done in pieces.
_PIECE = 10_000


def bulk_load(store: ox.Store, quads: Iterable[Quad]) -> None:
    for chunk in chunks(quads):
        store.bulk_load(b"".join([nquads(piece).encode() for piece in chunks(chunk, _PIECE)]), ox.RdfFormat.N_QUADS)


def nquads(quads: Iterable[Quad]) -> str:
    return "".join([f"<{s}> <{p}> {written(o)} <{g}> .\n" for s, p, o, g in quads])


def data_block(quads: Iterable[Quad]) -> str:
    """Each graph and subject is written once, since parsing is much of a transaction's time."""
    graphs: dict[str, dict[str, list[str]]] = {}
    for s, p, o, g in quads:
        graphs.setdefault(g, {}).setdefault(s, []).append(f"<{p}> {written(o)}")
    return "\n".join(
        f"GRAPH <{g}> {{ {' . '.join([f'<{s}> ' + ' ; '.join(facts) for s, facts in subjects.items()])} }}"
        for g, subjects in graphs.items()
    )


def chunks(quads: Iterable[Quad], size: int = _CHUNK) -> Iterator[list[Quad]]:
    rest = iter(quads)
    while chunk := list(islice(rest, size)):
        yield chunk
