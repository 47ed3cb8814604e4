"""Triple stores. Each speaks plain SPARQL 1.1, and takes a transaction as one call."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from okm.errors import WorkspaceError
from okm.rdf.terms import Quad, Term, Triple


class DiskFullError(WorkspaceError):
    """The disk has no room for a write."""


@dataclass(frozen=True)
class Solutions:
    variables: list[str]
    rows: list[tuple[Term | None, ...]]


QueryResult = Solutions | bool | list[Triple]


class Store(Protocol):
    def query(self, text: str, graphs: Sequence[str], named: Sequence[str] | None = None) -> QueryResult:
        """Run a query whose default graph is the union of `graphs`.

        GRAPH reaches those in `named` (by default the same ones) and no others.
        """

    def table(self, text: str) -> bytes:
        """A view's rows as CSV, which is the fastest way out of a store.

        It reads the published graphs. A store may add the system graph where that is faster: views use none of
        its vocabulary.
        """

    def commit(self, remove: Collection[Quad], add: Collection[Quad]) -> None:
        """Remove and then add, all or nothing. The quads hold no blank nodes."""

    def sync(self) -> None:
        """Return once every commit is safe on disk. Other threads may query and commit meanwhile."""

    def close(self) -> None: ...
