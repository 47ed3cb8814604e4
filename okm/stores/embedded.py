"""The embedded store: Oxigraph, on disk or in memory."""

import shutil
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import pyoxigraph as ox

from okm.errors import QueryError, WorkspaceError
from okm.rdf.columnar import Quads
from okm.rdf.layout import PUBLISHED, SYSTEM
from okm.rdf.terms import Quad, from_oxigraph, triple_from_oxigraph
from okm.stores import QueryResult, Solutions, Store
from okm.stores.allocator import release_free_memory
from okm.stores.checkpoints import checkpoint
from okm.stores.disk import WriteAheadLog, on_disk, require_room
from okm.stores.generations import current, drop_old_diagnostics, following, point, rebuilt
from okm.stores.quads import bulk_load, chunks, data_block, data_blocks, nquads

# From this many quads, copying the store and bulk loading beats a transaction (four times at 400,000).
BULK_QUADS = 20_000
# The write-ahead log is emptied after this many quads, which bounds its size and the next open after a crash.
_FLUSH_QUADS = 100_000
# What a quad takes in that log, over all the indexes, with room to spare.
_QUAD_BYTES = 1_000
# So many quads are rewritten in the time that it takes to look up and delete those of one event.
_REWRITTEN_QUADS = 25
_OKMS = frozenset([*PUBLISHED, SYSTEM])


class EmbeddedStore:
    """The caller holds the workspace's lock, and lets one thread write.

    Oxigraph's bulk loader is not atomic. So a large write is staged in the next generation, which starts as
    hard links to this one, and takes effect when that is made current. A killed import leaves only a stray
    generation, which the next open deletes.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self.witness: Callable[[Collection[Quad], Collection[Quad]], None] | None = None
        """It is told of each commit before anything changes, and can refuse it. A successor starts with none."""
        self._flushing, self._syncing = threading.Lock(), threading.Lock()
        self._written = self._synced = self._flushed = 0
        """Counts of quads."""
        self._staged = self._failed = False
        self._only_okms = True
        """Whether no other graph can be in use. Asking the store walks over every write since the last flush."""
        if folder is None:
            self._store = ox.Store()
            return
        with on_disk(folder):
            folder.mkdir(exist_ok=True)
            if not (folder / "current").exists():
                if any(path.is_dir() for path in folder.iterdir()):
                    raise WorkspaceError(f"{folder}/current is missing; write the number of the folder beside it there")
                point(folder, 1)
            self._path = current(folder)
            self.drop_other_generations()
            self._open()
            drop_old_diagnostics(self._path)

    @classmethod
    def reading(cls, path: Path) -> "EmbeddedStore":
        """Over a copy that `copy_to` has made."""
        store = cls()
        with on_disk(path):
            store._store = ox.Store.read_only(str(path))
            store._look_at_graphs()
        return store

    @property
    def is_on_disk(self) -> bool:
        return self._folder is not None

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
            if self._only_okms:
                result = self._store.query(text, use_default_graph_as_union=True)
            else:
                graphs: list[Any] = [ox.NamedNode(graph) for graph in PUBLISHED]
                result = self._store.query(text, default_graph=graphs, named_graphs=graphs)
            if not isinstance(result, ox.QuerySolutions):
                raise QueryError("a table needs a SELECT query")
            return result.serialize(format=ox.QueryResultsFormat.CSV) or b""

    def commit(self, remove: Collection[Quad], add: Collection[Quad]) -> None:
        size = len(remove) + len(add)
        self.make_writable()
        if self.witness:
            self.witness(remove, add)
        self._only_okms &= _OKMS.issuperset(Quads(add).graphs)
        if self._folder and size >= BULK_QUADS and not self._staged:
            with self.successor() as staged:
                staged.commit(remove, add)
                staged.make_current()
                self.take_over(staged)
            return
        if self._staged and size >= BULK_QUADS:
            with self._writing(0):
                for block in data_blocks(remove, _FLUSH_QUADS):
                    self._store.update(f"DELETE DATA {{ {block} }}")
                bulk_load(self._store, add)
            return
        try:
            with self._writing(size):
                self._store.update(f"DELETE DATA {{ {data_block(remove)} }} ; INSERT DATA {{ {data_block(add)} }}")
                self._written += size
        except WorkspaceError as error:
            if self._failed and not self._staged and error.__cause__:
                # At once, so that the caller reads what a later open would: whether the commit was taken.
                with on_disk(self._folder):
                    self._open()
            raise

    def make_writable(self) -> None:
        """After a failed write RocksDB refuses all others, until it is opened again. Nobody may query meanwhile."""
        if self._failed and self._folder and not self._staged:
            with on_disk(self._folder):
                require_room(self._folder, 0)
                self._open(must_write=True)

    def require_room(self, quads: int) -> None:
        """Raise now what a commit of this size would raise on a full or failed disk."""
        self.make_writable()
        with self._writing(quads):
            pass

    def sync(self) -> None:
        if self._folder is None or self._staged:
            return
        with self._syncing, on_disk(self._folder):
            written = self._written
            if written > self._synced and not self._log.sync():
                self._flush()
            self._synced = written
        if self._flushing.acquire(blocking=False):
            try:
                self._flush_after(_FLUSH_QUADS)
            finally:
                self._flushing.release()

    def close(self) -> None:
        with self._flushing:
            if hasattr(self, "_store"):
                try:
                    self.sync()
                    if not self._staged:
                        # It only spares the next open from reading the write-ahead log.
                        self._flush_after(1)
                finally:
                    self._flushed = self._written
                    del self._store

    def copy_to(self, path: Path) -> None:
        """Make a RocksDB folder that holds the same, of hard links where it can. This store is on disk."""
        with self._writing(0):
            checkpoint(self._store, self._path, path)

    def graphs(self) -> set[str]:
        """The names of the graphs that are in use; the default graph's is empty."""
        named = {graph.value for graph in self._store.named_graphs()}
        return named | {""} if self._store.query("ASK { ?s ?p ?o }") else named

    def load(self, file: Path) -> None:
        """Add the N-Quads in a file to a staged generation. A fault in them is a SyntaxError."""
        assert self._staged
        with self._writing(0):
            self._store.bulk_load(path=file, format=ox.RdfFormat.N_QUADS)
            self._look_at_graphs()

    @contextmanager
    def successor(self, *, empty: bool = False) -> Iterator["EmbeddedStore"]:
        """The next generation, which is deleted on leaving unless it has been made current."""
        staged = EmbeddedStore()
        staged._folder, staged._staged, staged._path = self._folder, True, following(self._path)
        try:
            with self._writing(0):
                if not empty:
                    checkpoint(self._store, self._path, staged._path)
                staged._store, staged._only_okms = ox.Store(staged._path), self._only_okms
            yield staged
        finally:
            if hasattr(staged, "_store") and self._folder and current(self._folder) == staged._path:
                # An interrupt may have come between making it current and taking it over.
                self.take_over(staged)
            staged.close()
            self.drop_other_generations()

    def rewrite(self, without: Collection[str] = ()) -> None:
        """Build a staged generation anew. Oxigraph never deletes a string, and RocksDB deletes a fact only lazily."""
        assert self._staged
        with self._writing(0):
            self._store, self._path = rebuilt(self._store, self._path, without), following(self._path)

    def purge(self, subjects: Collection[str], quads: Iterable[Quad]) -> bool:
        """Remove the `quads`, which are all that is published of the subjects, if a rewrite is the quicker way."""
        if not self._staged or len(subjects) * _REWRITTEN_QUADS < len(self._store):
            return False
        if self.witness:
            for chunk in chunks(quads):
                self.witness(chunk, ())
        self.rewrite(subjects)
        return True

    def make_current(self) -> None:
        """From here on, this staged generation is the one that opens."""
        with self._writing(0):
            self._store.flush()
            point(self._path.parent, int(self._path.name))

    def take_over(self, staged: "EmbeddedStore") -> None:
        with self._flushing, self._syncing:
            self._only_okms = staged._only_okms
            self._store, self._path, self._log = staged._store, staged._path, WriteAheadLog(staged._path)
            self._synced = self._flushed = self._written
            del staged._store

    def drop_other_generations(self) -> None:
        kept = current(self._path.parent)
        for path in kept.parent.iterdir():
            if path.is_dir() and path != kept:
                shutil.rmtree(path, ignore_errors=True)

    @contextmanager
    def _writing(self, quads: int) -> Iterator[None]:
        with on_disk(self._folder):
            if self._folder:
                require_room(self._folder, quads * _QUAD_BYTES)
            if self._failed:
                raise OSError("an earlier write has failed")
            try:
                yield
            except (OSError, RuntimeError):
                self._failed = self._folder is not None
                raise

    def _open(self, *, must_write: bool = False) -> None:
        """If it cannot be written, as on a full disk, it can still be read."""
        with self._flushing, self._syncing:
            if hasattr(self, "_store"):
                self._log.sync()
                del self._store
            self._log, self._failed = WriteAheadLog(self._path), True
            try:
                self._store, self._failed = ox.Store(self._path), False
            except OSError as error:
                try:
                    self._store = ox.Store.read_only(str(self._path))
                except OSError:
                    raise error from None
                if must_write:
                    raise
            self._look_at_graphs()

    def _look_at_graphs(self) -> None:
        self._only_okms = _OKMS.issuperset(graph.value for graph in self._store.named_graphs())

    def _flush_after(self, quads: int) -> None:
        """The commits are safe already, so others' syncs need not wait. The next will tell if the disk has failed."""
        if self._written - self._flushed >= quads:
            with suppress(OSError, RuntimeError):
                self._flush()

    def _flush(self) -> None:
        written = self._written
        self._store.flush()
        self._flushed = written
        release_free_memory()


def make_copy(store: Store, graphs: Sequence[str], path: Path) -> None:
    """What `copy_to` makes, of a store that is not on disk."""
    # Only its last reference closes a store, and rdflib's parser keeps the frames that call it alive.
    quads = list(_everything(store, graphs))
    with on_disk(path):
        copy = ox.Store(path)
        bulk_load(copy, quads)
        copy.flush()
        del copy


def dump(store: Store, graphs: Sequence[str], file: Path) -> None:
    """Write all of a workspace's graphs as N-Quads. An embedded store holds no others."""
    if isinstance(store, EmbeddedStore):
        store._store.dump(file, ox.RdfFormat.N_QUADS)
    else:
        file.write_bytes(nquads(_everything(store, graphs)).encode())


def first_generation(folder: Path) -> Path:
    """Start a store's folder, and tell where `copy_to` is to put its first generation."""
    folder.mkdir()
    point(folder, 1)
    return current(folder)


def _everything(store: Store, graphs: Sequence[str]) -> Iterator[Quad]:
    result = store.query("SELECT ?s ?p ?o ?g { GRAPH ?g { ?s ?p ?o } }", graphs)
    return iter(cast(list[Quad], cast(Solutions, result).rows))


@contextmanager
def _querying() -> Iterator[None]:
    try:
        yield
    except SyntaxError as error:
        raise QueryError(f"the query is not valid SPARQL: {error}") from error
    except (OSError, RuntimeError) as error:
        raise QueryError(f"the query failed: {error}") from error
