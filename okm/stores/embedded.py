"""The embedded store: Oxigraph, on disk or in memory."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import pyoxigraph as ox

from okm.errors import QueryError, WorkspaceError
from okm.stores import QueryResult, Solutions
from okm.terms import Quad, from_oxigraph, triple_from_oxigraph, written

# From this many quads, copying the store and bulk loading beats a transaction (four times at 400,000).
BULK_QUADS = 20_000
_CHUNK = 500_000


class EmbeddedStore:
    """The folder holds numbered generations of the store, and a file that names the current one.

    Oxigraph's bulk loader is not atomic. So a large commit is staged in the next generation, which starts as
    hard links to this one, and takes effect when the file is replaced. A killed import leaves only a stray
    generation, which the next open deletes. The caller holds the workspace's lock.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._unsynced = False
        if folder is None:
            self._store = ox.Store()
            return
        with _disk(folder):
            folder.mkdir(exist_ok=True)
            pointer = folder / "current"
            if not pointer.exists():
                if any(path.is_dir() for path in folder.iterdir()):
                    raise WorkspaceError(f"{pointer} is missing; write the number of the folder beside it there")
                _point(folder, 1)
            self._generation = int(pointer.read_text())
            self._store = ox.Store(folder / str(self._generation))
            self._drop_other_generations(folder)

    def query(self, text: str, graphs: Sequence[str], named: Sequence[str] | None = None) -> QueryResult:
        with _querying():
            result = self._store.query(
                text,
                default_graph=[ox.NamedNode(graph) for graph in graphs],
                named_graphs=[ox.NamedNode(graph) for graph in (graphs if named is None else named)],
            )
            if isinstance(result, ox.QueryBoolean):
                return bool(result)
            if isinstance(result, ox.QueryTriples):
                return [triple_from_oxigraph(triple) for triple in result]
            rows = [tuple([None if term is None else from_oxigraph(term) for term in row]) for row in result]
            return Solutions([variable.value for variable in result.variables], rows)

    def table(self, text: str) -> bytes:
        with _querying():
            # One seek for each pattern, where a list of graphs costs one for each graph.
            result = self._store.query(text, use_default_graph_as_union=True)
            if not isinstance(result, ox.QuerySolutions):
                raise QueryError("a table needs a SELECT query")
            return result.serialize(format=ox.QueryResultsFormat.CSV) or b""

    def commit(self, remove: Collection[Quad], add: Collection[Quad]) -> None:
        with _disk(self._folder):
            if self._folder and len(remove) + len(add) >= BULK_QUADS:
                self._commit_in_bulk(self._folder, remove, add)
            else:
                self._store.update(f"DELETE DATA {{ {_data(remove)} }} ; INSERT DATA {{ {_data(add)} }}")
                self._unsynced = True

    def sync(self) -> None:
        if self._unsynced:
            with _disk(self._folder):
                self._store.flush()
            self._unsynced = False

    def copy_to(self, folder: Path) -> bool:
        """Make a new store that holds the same, if this one is on disk and so can do that cheaply."""
        if self._folder:
            with _disk(folder):
                folder.mkdir()
                self._store.backup(folder / "1")
                _point(folder, 1)
        return self._folder is not None

    def close(self) -> None:
        if hasattr(self, "_store"):
            self.sync()
            del self._store

    def _commit_in_bulk(self, folder: Path, remove: Collection[Quad], add: Collection[Quad]) -> None:
        target = folder / str(self._generation + 1)
        try:
            self._store.backup(target)
            staged = ox.Store(target)
            for chunk in _chunks(remove):
                staged.update(f"DELETE DATA {{ {_data(chunk)} }}")
            for chunk in _chunks(add):
                lines = "".join([f"<{s}> <{p}> {written(o)} <{g}> .\n" for s, p, o, g in chunk])
                staged.bulk_load(lines, ox.RdfFormat.N_QUADS)
            staged.flush()
            _point(folder, self._generation + 1)
            self._store, self._generation, self._unsynced = staged, self._generation + 1, False
        finally:
            self._drop_other_generations(folder)

    def _drop_other_generations(self, folder: Path) -> None:
        current = (folder / "current").read_text().strip()
        for path in folder.iterdir():
            if path.is_dir() and path.name != current:
                shutil.rmtree(path, ignore_errors=True)


def _point(folder: Path, generation: int) -> None:
    draft = folder / "current.new"
    with draft.open("w") as file:
        file.write(f"{generation}\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(folder / "current")
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _data(quads: Iterable[Quad]) -> str:
    return "\n".join([f"GRAPH <{g}> {{ <{s}> <{p}> {written(o)} }}" for s, p, o, g in quads])


def _chunks(quads: Iterable[Quad]) -> Iterator[list[Quad]]:
    rest = iter(quads)
    while chunk := list(islice(rest, _CHUNK)):
        yield chunk


@contextmanager
def _disk(folder: Path | None) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:
        raise WorkspaceError(f"{folder}: the store cannot be used: {error}") from error


@contextmanager
def _querying() -> Iterator[None]:
    try:
        yield
    except SyntaxError as error:
        raise QueryError(f"the query is not valid SPARQL: {error}") from error
    except RuntimeError as error:
        raise QueryError(f"the query failed: {error}") from error
