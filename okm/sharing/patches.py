"""Patches: what each commit removed and added. The server keeps them for a while, so that replicas can follow.

A commit's record in the sharing graph has three facts: the sequence number that it came `:after`, its `:receipt`, and
its `:patch`. They are few because TDB2 copies some index pages for each property that a transaction writes.
"""

import json
from collections.abc import Iterator
from typing import NamedTuple

from okm.knowledge.log import LOG
from okm.rdf.layout import SHARING
from okm.rdf.terms import Literal, Quad, text_of
from okm.sharing.server_state import PREFIX, Position, in_sharing_graph
from okm.stores.changesets import CHANGESET_QUADS, Changeset
from okm.stores.sparql_server import ServerStore

# An okm that is further behind than this many commits downloads the graphs again.
KEPT = 10_000


class Patch(NamedTuple):
    start: Position
    commit: str
    quads: int
    parts: int
    inline: str | None
    """A small patch's only part, packed. The parts of a large one are stored apart, and fetched one by one."""


class Patches:
    """The patches that lead from one position to a later one. It is empty if the server no longer has them all."""

    def __init__(self, store: ServerStore, start: Position, end: Position) -> None:
        self._store = store
        self._patches: list[Patch] = []
        if start.sequence and start < end and end.sequence - start.sequence <= KEPT:
            self._patches = self._find(start, end)

    def __bool__(self) -> bool:
        return bool(self._patches)

    @property
    def are_large(self) -> bool:
        return sum(patch.quads for patch in self._patches) >= CHANGESET_QUADS

    def __iter__(self) -> Iterator[Changeset]:
        for patch in self._patches:
            for number in range(patch.parts):
                yield Changeset.unpacked(patch.inline or self._fetch(patch, number))

    def _find(self, start: Position, end: Position) -> list[Patch]:
        numbers = " ".join(map(str, range(start.sequence, end.sequence + 1)))
        pattern = f"VALUES ?sequence {{ {numbers} }} {in_sharing_graph('?commit :after ?sequence ; :patch ?patch')}"
        found = []
        for commit, text in self._store.select(f"{PREFIX} SELECT ?commit ?patch WHERE {{ {pattern} }}"):
            position, *contents = json.loads(text_of(text))
            patch = Patch(Position(*position), commit, *contents)
            if start[:2] <= patch.start[:2] < end[:2]:
                found.append(patch)
        found.sort()
        # A commit that leaves no patch deletes all earlier ones, so if the first is there, all are.
        return found if found and found[0].start == start else []

    def _fetch(self, patch: Patch, number: int) -> str:
        pattern = in_sharing_graph(f"<{patch.commit}/{number}> :packed ?packed")
        if rows := self._store.select(f"{PREFIX} SELECT ?packed WHERE {{ {pattern} }}"):
            return text_of(rows[0][0])
        raise self._store.endpoint.unreadable("a patch was deleted while it was being read")


def patch_quad(patch: Patch) -> Quad:
    text = json.dumps([patch.start, patch.quads, patch.parts, patch.inline])
    return patch.commit, LOG + "patch", Literal(text), SHARING


def part_quads(commit: str, number: int, part: Changeset) -> list[Quad]:
    """One part of a large patch."""
    iri = f"{commit}/{number}"
    return [(iri, LOG + "packed", Literal(part.packed()), SHARING), (iri, LOG + "partOf", commit, SHARING)]


def every_patch() -> str:
    """A pattern for each ?s ?p ?o of all patches. It leaves the receipts, which their writers may be about to read."""
    return f"{{ {_records(in_sharing_graph('?commit :receipt ?receipt'))} }} FILTER (?p NOT IN (:receipt, :after))"


def prune(store: ServerStore, position: Position) -> None:
    """Delete the records of all but the latest KEPT commits."""
    if position.sequence > KEPT:
        old = f"{{ {in_sharing_graph('?commit :after ?sequence')} FILTER (?sequence < {position.sequence - KEPT}) }}"
        store.endpoint.update(f"{PREFIX} DELETE {{ {in_sharing_graph('?s ?p ?o')} }} WHERE {{ {_records(old)} }}")


def _records(commits: str) -> str:
    """A pattern for each ?s ?p ?o of the record and the parts of each ?commit that the given pattern finds."""
    record = f"{commits} {in_sharing_graph('?commit ?p ?o')} BIND (?commit AS ?s)"
    return f"{{ {record} }} UNION {{ {commits} {in_sharing_graph('?s :partOf ?commit ; ?p ?o')} }}"
