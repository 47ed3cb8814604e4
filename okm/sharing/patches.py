"""What each commit removed and added. It is kept on the server for a while, for the other okms to follow."""

from collections.abc import Iterator
from typing import NamedTuple

from okm.knowledge.log import LOG
from okm.rdf.layout import SHARING
from okm.rdf.terms import Literal, Quad, integer, text_of
from okm.sharing.state import PREFIX, Position, shared
from okm.stores.parts import PART_QUADS, Part
from okm.stores.sparql_server import ServerStore

# An okm that is further behind than this many commits downloads the graphs again.
KEPT = 10_000


class Patch(NamedTuple):
    start: Position
    iri: str
    quads: int
    parts: int


class Patches:
    """Those that lead on from one position. There are none if the store no longer has them all."""

    def __init__(self, store: ServerStore, start: Position, end: Position) -> None:
        self._store = store
        self._patches: list[Patch] = []
        self._packed: dict[str, str] = {}
        if start.sequence and start < end and end.sequence - start.sequence <= KEPT:
            self._find(start, end)

    def __bool__(self) -> bool:
        return bool(self._patches)

    @property
    def are_large(self) -> bool:
        return sum(patch.quads for patch in self._patches) >= PART_QUADS

    def __iter__(self) -> Iterator[Part]:
        for patch in self._patches:
            for number in range(patch.parts):
                yield Part.unpacked(self._packed.get(part_iri(patch.iri, number)) or self._fetch(patch, number))

    def _find(self, start: Position, end: Position) -> None:
        numbers = " ".join(map(str, range(start.sequence, end.sequence + 1)))
        rows = self._store.select(
            f"""{PREFIX} SELECT ?sequence ?learned ?stamp ?commit ?quads ?parts ?part ?packed WHERE {{
                VALUES ?sequence {{ {numbers} }}
                GRAPH <{SHARING}> {{
                    ?commit :after ?sequence ; :learned ?learned ; :stamp ?stamp ; :quads ?quads ; :parts ?parts
                    OPTIONAL {{ ?commit :smallPart ?part . ?part :packed ?packed }}
                }}
            }}"""
        )
        found = set()
        for sequence, learned, stamp, commit, quads, parts, part, packed in rows:
            position = Position(int(sequence.text), learned.text == "1", stamp.text)
            if start[:2] <= position[:2] < end[:2]:
                found.add(Patch(position, commit, int(quads.text), int(parts.text)))
                self._packed[part] = packed and packed.text
        # A commit that leaves no patch deletes all earlier ones, so there is no gap after the first.
        if found and min(found).start == start:
            self._patches = sorted(found)

    def _fetch(self, patch: Patch, number: int) -> str:
        pattern = shared(f"<{part_iri(patch.iri, number)}> :packed ?packed")
        if rows := self._store.select(f"{PREFIX} SELECT ?packed WHERE {{ {pattern} }}"):
            return text_of(rows[0][0])
        raise self._store.endpoint.unreadable("a patch was deleted while it was being read")


def part_iri(commit: str, number: int) -> str:
    return f"{commit}/{number}"


def record(commit: str, start: Position, parts: int) -> list[Quad]:
    """The facts by which a patch is found, beside the :after that every commit has."""
    numbers = {"learned": int(start.learned), "parts": parts}
    facts = {name: integer(number) for name, number in numbers.items()} | {"stamp": Literal(start.stamp)}
    return [(commit, LOG + name, value, SHARING) for name, value in facts.items()]


def part_record(commit: str, number: int, packed: str, *, small: bool) -> list[Quad]:
    """A `small` patch comes with the answer that finds it."""
    part = part_iri(commit, number)
    quads: list[Quad] = [(part, LOG + "packed", Literal(packed), SHARING), (part, LOG + "partOf", commit, SHARING)]
    return [*quads, (commit, LOG + "smallPart", part, SHARING)] if small else quads


def facts_of(chosen: str) -> str:
    """A pattern for each ?s ?p ?o of the record and the patch of each ?commit that is chosen."""
    record = f"{chosen} {shared('?commit ?p ?o')} BIND (?commit AS ?s)"
    return f"{{ {record} }} UNION {{ {chosen} {shared('?s :partOf ?commit ; ?p ?o')} }}"


def every_patch() -> str:
    """A pattern for each ?s ?p ?o of all patches. It leaves the receipts, which their writers may be about to read."""
    return f"{{ {facts_of(shared('?commit :quads ?quads'))} }} FILTER (?p NOT IN (:receipt, :after))"


def prune(store: ServerStore, position: Position) -> None:
    if position.sequence > KEPT:
        old = f"{{ {shared('?commit :after ?sequence')} FILTER (?sequence < {position.sequence - KEPT}) }}"
        store.endpoint.update(f"{PREFIX} DELETE {{ {shared('?s ?p ?o')} }} WHERE {{ {facts_of(old)} }}")
