"""Sends a commit to the server. It takes effect in one step, once, and only if nobody else's came first.

That step is a single DELETE/INSERT operation, whose pattern matches only while the server's head is the expected one.
It is a single one because Fuseki 6.2 answers 400 to a request with two patterns if it has an `arq:updateTimeout`.
A large commit is first uploaded to staging graphs, and the step then moves it into place.

SPARQL does not say whether an update's pattern matched. So each commit stores a random number, its receipt, and the
writer asks for it afterwards. That also settles the fate of a commit whose answer was lost.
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
from okm.sharing.server_state import PREFIX, UPKEEP, Position, ServerState, in_sharing_graph, read_state
from okm.stores.changesets import (
    CHANGESET_QUADS,
    Changeset,
    graph_blocks,
    merged,
    split_into_changesets,
    turtle_by_graph,
)
from okm.stores.disk import on_disk
from okm.stores.protocol import NotSentError
from okm.stores.quads import chunks
from okm.stores.sparql_server import ServerStore

# The pauses before a commit whose answer was lost is sent again.
_PAUSES = (0.1, 0.5, 1.5)
# The step that publishes an upload may take this long for each quad, beyond the usual limit.
_QUAD_SECONDS = 0.001
# A commit of this many quads leaves so much waste in its staging graphs that a compaction follows.
_WASTEFUL_QUADS = 100_000
_STAGING = BASE + "graph/staging/"
_HELD_BYTES = 10_000_000
# Jena takes a graph with such a name for the default graph, or for the union of all.
_JENAS_NAMES = "urn:x-arq:"


class WriteConflictError(WorkspaceError):
    """The store's head was not the expected one."""


class ServerCommit:
    def __init__(self, store: ServerStore, folder: Path) -> None:
        """Changes are collected until `send`. What does not fit in memory waits in a temporary file in the folder."""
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
        self.add_changesets(split_into_changesets(remove, add), len(remove) + len(add))

    def add_changesets(self, parts: Iterable[Changeset], quads: int) -> None:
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
        """First remove each ?s ?p ?o of a graph that meets the condition. Such a commit can leave no patch."""
        self._cleared[graph], self.has_patch = condition, False

    def send(self, start: Position) -> ServerState:
        """Apply the commit if the server stands at `start`, and return the server's state after it."""
        self._require_free_graphs()
        provided = f"{start.pattern()} FILTER NOT EXISTS {{ {in_sharing_graph(f'?any :receipt {self._receipt}')} }}"
        if self._quads >= CHANGESET_QUADS or not self.has_patch:
            return self._send_staged(start, provided)
        part = merged(self._spooled())
        record = self._record(start, 1, part.packed())
        removed, added = graph_blocks(part.removed), graph_blocks({**part.added, **turtle_by_graph(record)})
        if self._overwritten:
            rows = " ".join(f"(<{graph}> <{s}> <{p}>)" for graph, s, p in self._overwritten)
            removed += " GRAPH ?g { ?s ?p ?o }"
            provided += f" OPTIONAL {{ VALUES (?g ?s ?p) {{ {rows} }} GRAPH ?g {{ ?s ?p ?o }} }}"
        return self._publish(f"DELETE {{ {removed} }} INSERT {{ {added} }} WHERE {{ {provided} }}")

    @property
    def _seconds(self) -> float:
        """How long the server may take over the step that applies the commit."""
        return self._store.endpoint.seconds * (1 + 10 * bool(self._cleared)) + self._quads * _QUAD_SECONDS

    def _spooled(self) -> Iterator[Changeset]:
        self._spool.seek(0)
        return map(Changeset.unpacked, self._spool)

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

    def _send_staged(self, start: Position, provided: str) -> ServerState:
        # Only the first request lists this name, so it is missing if another okm has dropped the upload as abandoned.
        intact = f"{_STAGING}{self._id}/whole"
        # By way and graph. The ways are "from" for what is to be removed, "to" for what is to be added, and
        # "overwritten" for the subjects and properties whose values are all to be removed.
        staged: dict[tuple[str, str], str] = {}
        try:
            self._update(f"INSERT DATA {{ {_listed([intact])} }}")
            for number, part in enumerate(self._spooled()):
                record = patches.part_quads(self._commit, number, part) if self.has_patch else []
                self._upload(Changeset(part.removed, {**part.added, **turtle_by_graph(record)}), staged)
            self._upload(Changeset({}, turtle_by_graph(self._record(start, self._parts))), staged)
            for chunk in chunks(self._overwritten, CHANGESET_QUADS):
                marks = turtle_by_graph((s, p, boolean(True), graph) for graph, s, p in chunk)
                self._update(self._insertion(self._staging_graphs("overwritten", marks.items(), staged)))
            return self._publish(
                "DELETE { GRAPH ?from { ?s ?p ?o } } INSERT { GRAPH ?to { ?s ?p ?o } } "
                f"WHERE {{ {{ {_listed([intact])} {provided} }} {self._moves(staged)} }}"
            )
        finally:
            # If this fails, the next writer drops them.
            with suppress(WorkspaceError):
                drop_staging_graphs(self._store, [intact, *staged.values()], self._seconds)

    def _moves(self, staged: dict[tuple[str, str], str]) -> str:
        """A pattern for each ?s ?p ?o that is to be deleted ?from a graph, or inserted ?to one."""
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
        return " UNION ".join(f"{{ {{ {found} }} BIND (<{graph}> AS ?{way}) }}" for way, graph, found in sources)

    def _upload(self, part: Changeset, staged: dict[tuple[str, str], str]) -> None:
        # What an earlier part added, this one may remove again.
        earlier = [(graph, turtle) for graph, turtle in part.removed.items() if ("to", graph) in staged]
        withdrawn = self._staging_graphs("to", earlier, staged)
        uploaded = self._staging_graphs("from", part.removed.items(), staged)
        uploaded |= self._staging_graphs("to", part.added.items(), staged)
        self._update(f"DELETE DATA {{ {graph_blocks(withdrawn)} }} ; {self._insertion(uploaded)}")

    def _staging_graphs(
        self, way: str, turtle: Iterable[tuple[str, str]], staged: dict[tuple[str, str], str]
    ) -> dict[str, str]:
        """The same Turtle by staging graph, where it was by graph. New staging graphs are added to `staged`."""
        return {staged.setdefault((way, g), f"{_STAGING}{self._id}/{len(staged)}"): text for g, text in turtle}

    @staticmethod
    def _insertion(turtle: dict[str, str]) -> str:
        return f"INSERT DATA {{ {_listed(turtle)} {graph_blocks(turtle)} }}"

    def _publish(self, update: str) -> ServerState:
        if not (state := self._delivered(update)).has_receipt:
            raise WriteConflictError(
                f"another okm wrote to {self._store.endpoint.address} while this one was silent, "
                "so nothing was changed; send the write again"
            )
        return state

    def _delivered(self, update: str) -> ServerState:
        """Send the update and ask for its receipt. If the answer is lost, it is sent again a few times."""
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
                    if not (state := read_state(self._store, self._receipt)).has_receipt:
                        raise
                    return state
                sent = True
                return read_state(self._store, self._receipt)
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


def drop_staging_graphs(store: ServerStore, graphs: Iterable[str], seconds: float | None = None) -> None:
    """Drop staging graphs. An upload that is in fact still under way can then not be published."""
    ours = [graph for graph in graphs if graph.startswith(_STAGING)]
    drops = "".join(f" ; DROP SILENT GRAPH <{graph}>" for graph in ours)
    store.endpoint.update(f"{PREFIX} DELETE DATA {{ {_listed(ours)} }} {drops}", seconds)


def _listed(graphs: Iterable[str]) -> str:
    return in_sharing_graph(" ".join(f"<{graph}> :staging true ." for graph in graphs))
