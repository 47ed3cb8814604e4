"""Commits on their way to the server. They take effect in one step, once, and only if nobody else's came first.

That step is a single DELETE/INSERT operation, whose pattern matches only while the store's head is the expected one.
Fuseki 6.2 answers 400 to a request with two patterns if it has an `arq:updateTimeout`.
"""

import secrets
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from okm.errors import InputError, StoreAwayError, WorkspaceError
from okm.knowledge.log import LOG
from okm.rdf.layout import PUBLISHED, SHARING, SYSTEM
from okm.rdf.terms import Quad, boolean, integer
from okm.rdf.vocabulary import BASE
from okm.sharing import patches
from okm.sharing.graph_download import own_graphs_on
from okm.sharing.state import PREFIX, UPKEEP, Position, State, look, shared
from okm.stores.disk import on_disk
from okm.stores.parts import PART_QUADS, Part, blocks, merged, parts_of, turtle_by_graph
from okm.stores.protocol import NotSentError
from okm.stores.quads import chunks
from okm.stores.sparql_server import ServerStore

# The pauses before a commit whose answer was lost is sent again.
_PAUSES = (0.1, 0.5, 1.5)
# The step that publishes an upload may take this long for each quad, beyond the usual limit.
_QUAD_SECONDS = 0.001
# Staging more than this leaves enough waste for a compaction.
_WASTEFUL_QUADS = 100_000
_STAGING = BASE + "graph/staging/"
_HELD_BYTES = 10_000_000
# Jena takes a graph with such a name for the default graph, or for the union of all.
_JENAS_NAMES = "urn:x-arq:"


class OvertakenError(WorkspaceError):
    """The store's head was not the expected one."""


class Parcel:
    def __init__(self, store: ServerStore, folder: Path) -> None:
        """What does not fit in memory waits in a nameless file in the folder."""
        self._store, self._folder = store, folder
        self._spool = tempfile.SpooledTemporaryFile(_HELD_BYTES, "w+", dir=str(folder))  # noqa: SIM115
        self._id = secrets.token_hex(8)
        self._commit = f"{BASE}system/patch/{self._id}"
        self._receipt = 1 + secrets.randbits(52)
        self._parts = self._quads = 0
        self._graphs: set[str] = set()
        self._cleared: dict[str, str] = {}
        self._overwritten: set[tuple[str, str, str]] = set()
        self.has_patch = True
        """Without one, the other okms download the graphs again, and all earlier patches are deleted."""
        self.erases = False
        """Whether a compaction must follow, so that the server's files keep nothing of what is removed."""

    def close(self) -> None:
        self._spool.close()

    def add(self, remove: Collection[Quad], add: Collection[Quad]) -> None:
        self.add_parts(parts_of(remove, add), len(remove) + len(add))

    def add_parts(self, parts: Iterable[Part], quads: int) -> None:
        self._quads += quads
        for part in parts:
            self._parts += 1
            self._graphs.update(part.removed, part.added)
            with on_disk(self._folder):
                self._spool.write(part.packed() + "\n")

    def overwrite(self, properties: Iterable[tuple[str, str, str]]) -> None:
        """Remove whatever values the server has for each graph, subject and property, even those of a direct edit."""
        self._overwritten.update(properties)

    def clear(self, graph: str, condition: str = "true") -> None:
        """Before all else, remove each ?s ?p ?o of a graph that meets the condition. No patch can say that."""
        self._cleared[graph], self.has_patch = condition, False

    def send(self, start: Position) -> State:
        """It gives the store's state once the parcel is in it."""
        self._require_free_graphs()
        provided = f"{start.pattern()} FILTER NOT EXISTS {{ {shared(f'?any :receipt {self._receipt}')} }}"
        if self._quads >= PART_QUADS or not self.has_patch:
            return self._send_staged(start, provided)
        part = merged(self._spooled())
        record = self._record(start, 1, part.packed())
        removed, added = blocks(part.removed), blocks({**part.added, **turtle_by_graph(record)})
        if self._overwritten:
            rows = " ".join(f"(<{graph}> <{s}> <{p}>)" for graph, s, p in self._overwritten)
            removed += " GRAPH ?g { ?s ?p ?o }"
            provided += f" OPTIONAL {{ VALUES (?g ?s ?p) {{ {rows} }} GRAPH ?g {{ ?s ?p ?o }} }}"
        return self._publish(f"DELETE {{ {removed} }} INSERT {{ {added} }} WHERE {{ {provided} }}")

    @property
    def _seconds(self) -> float:
        return self._store.endpoint.seconds * (1 + 10 * bool(self._cleared)) + self._quads * _QUAD_SECONDS

    def _spooled(self) -> Iterator[Part]:
        self._spool.seek(0)
        return map(Part.unpacked, self._spool)

    def _record(self, start: Position, parts: int, inline: str | None = None) -> list[Quad]:
        """What the sharing graph is to say of this commit."""
        record: list[Quad] = [
            (self._commit, LOG + "after", integer(start.sequence), SHARING),
            (self._commit, LOG + "receipt", integer(self._receipt), SHARING),
        ]
        if self.has_patch:
            record.append(patches.patch_quad(patches.Patch(start, self._commit, self._quads, parts, inline)))
        if self.erases or self._quads >= _WASTEFUL_QUADS:
            record.append((UPKEEP, LOG + "compactionDue", boolean(True), SHARING))
        return record

    def _send_staged(self, start: Position, provided: str) -> State:
        """Each graph has a staging graph for what is to go from it, and one for what is to come to it."""
        # Only this first request lists it, so it is missing if another okm has swept any of the upload away.
        whole = f"{_STAGING}{self._id}/whole"
        staged: dict[tuple[str, str], str] = {}
        try:
            self._update(f"INSERT DATA {{ {_listed([whole])} }}")
            for number, part in enumerate(self._spooled()):
                record = patches.part_quads(self._commit, number, part) if self.has_patch else []
                self._upload(Part(part.removed, {**part.added, **turtle_by_graph(record)}), staged)
            self._upload(Part({}, turtle_by_graph(self._record(start, self._parts))), staged)
            for chunk in chunks(self._overwritten, PART_QUADS):
                marks = turtle_by_graph((s, p, boolean(True), graph) for graph, s, p in chunk)
                self._update(self._insertion(self._staging_graphs("overwritten", marks.items(), staged)))
            sources = []
            for (way, graph), name in staged.items():
                if way == "overwritten":
                    sources.append(("from", graph, f"GRAPH <{name}> {{ ?s ?p [] }} GRAPH <{graph}> {{ ?s ?p ?o }}"))
                else:
                    sources.append((way, graph, f"GRAPH <{name}> {{ ?s ?p ?o }}"))
            for graph, condition in self._cleared.items():
                sources.append(("from", graph, f"GRAPH <{graph}> {{ ?s ?p ?o }} FILTER ({condition})"))
            if not self.has_patch:
                sources.append(("from", SHARING, patches.every_patch()))
            moves = " UNION ".join(f"{{ {{ {found} }} BIND (<{graph}> AS ?{way}) }}" for way, graph, found in sources)
            return self._publish(
                "DELETE { GRAPH ?from { ?s ?p ?o } } INSERT { GRAPH ?to { ?s ?p ?o } } "
                f"WHERE {{ {{ {_listed([whole])} {provided} }} {moves} }}"
            )
        finally:
            # Else the next writer does.
            with suppress(WorkspaceError):
                sweep(self._store, [whole, *staged.values()], self._seconds)

    def _upload(self, part: Part, staged: dict[tuple[str, str], str]) -> None:
        # What an earlier part added, this one may remove again.
        earlier = [(graph, turtle) for graph, turtle in part.removed.items() if ("to", graph) in staged]
        withdrawn = self._staging_graphs("to", earlier, staged)
        uploaded = self._staging_graphs("from", part.removed.items(), staged)
        uploaded |= self._staging_graphs("to", part.added.items(), staged)
        self._update(f"DELETE DATA {{ {blocks(withdrawn)} }} ; {self._insertion(uploaded)}")

    def _staging_graphs(
        self, way: str, turtle: Iterable[tuple[str, str]], staged: dict[tuple[str, str], str]
    ) -> dict[str, str]:
        """The same Turtle by staging graph, where it was by graph. New staging graphs are added to `staged`."""
        return {staged.setdefault((way, g), f"{_STAGING}{self._id}/{len(staged)}"): text for g, text in turtle}

    @staticmethod
    def _insertion(turtle: dict[str, str]) -> str:
        return f"INSERT DATA {{ {_listed(turtle)} {blocks(turtle)} }}"

    def _publish(self, update: str) -> State:
        if not (state := self._delivered(update)).landed:
            raise OvertakenError(
                f"another okm wrote to {self._store.endpoint.address} while this one was silent, "
                "so nothing was changed; send the write again"
            )
        return state

    def _delivered(self, update: str) -> State:
        """An update has no answer but a status, so the store is asked whether the commit is there."""
        sent, pauses = False, iter(_PAUSES)
        while True:
            started = time.monotonic()
            try:
                try:
                    self._update(update, self._seconds)
                except NotSentError:
                    raise
                except StoreAwayError:
                    sent = True
                    if not (state := look(self._store, self._receipt)).landed:
                        raise
                    return state
                sent = True
                return look(self._store, self._receipt)
            except StoreAwayError as error:
                if not sent:
                    raise
                pause = next(pauses, None)
                if pause is None or time.monotonic() - started >= self._seconds:
                    doubt = "The write is stored whole or not at all; give events ids, so that each counts once"
                    raise StoreAwayError(f"{error}. {doubt}") from None
                time.sleep(pause)

    def _require_free_graphs(self) -> None:
        """A client may make a graph of any name, and the server may hold another application's under that name."""
        if new := self._graphs.difference(PUBLISHED, [SYSTEM]):
            for graph in sorted(new.difference(own_graphs_on(self._store))):
                anything = f"SELECT ?s WHERE {{ GRAPH <{graph}> {{ ?s ?p ?o }} }} LIMIT 1"
                if graph.startswith(_JENAS_NAMES) or self._store.select(anything):
                    raise InputError(f"the store has a graph <{graph}> that is not okm's; choose another name")

    def _update(self, text: str, seconds: float | None = None) -> None:
        self._store.endpoint.update(PREFIX + text, seconds)


def sweep(store: ServerStore, graphs: Iterable[str], seconds: float | None = None) -> None:
    """Drop staging graphs. An upload that is in fact still under way can then not be published."""
    ours = [graph for graph in graphs if graph.startswith(_STAGING)]
    drops = "".join(f" ; DROP SILENT GRAPH <{graph}>" for graph in ours)
    store.endpoint.update(f"{PREFIX} DELETE DATA {{ {_listed(ours)} }} {drops}", seconds)


def _listed(graphs: Iterable[str]) -> str:
    return shared(" ".join(f"<{graph}> :staging true ." for graph in graphs))
