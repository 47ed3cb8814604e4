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
from okm.stores.allocator import make_no_more_arenas, release_free_memory
from okm.stores.checkpoints import checkpoint
from okm.stores.disk import WriteAheadLog, on_disk, require_room
from okm.stores.generations import current, drop_old_diagnostics, next_generation, rebuilt, set_current
from okm.stores.quads import bulk_load, chunks, data_block, data_blocks, nquads

# From this many quads, copying the store and bulk loading beats a transaction (four times at 400,000).
BULK_QUADS = 20_000
# The store is flushed after this many quads. That bounds RocksDB's write buffers, which take about 0.8 kB of memory a
# quad, and the write-ahead log, which the next open after a crash must read.
_FLUSH_QUADS = 50_000
# What a quad takes in that log, over all the indexes, with room to spare.
_QUAD_BYTES = 1_000
# Rewriting this many quads takes as long as looking up and deleting one event.
_REWRITTEN_QUADS = 25
_OKM_GRAPHS = frozenset([*PUBLISHED, SYSTEM])


class EmbeddedStore:
    """An Oxigraph store. The caller holds the workspace's lock, and lets only one thread write at a time.

    Oxigraph's bulk loader is not atomic. So a large write goes to the next generation, which is a checkpoint of the
    store in a new folder, and takes effect when that is made current. A killed import leaves only an unused generation,
    which the next open deletes.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self.before_commit: Callable[[Collection[Quad], Collection[Quad]], None] | None = None
        """Called with the quads to remove and to add. It can refuse by raising. A successor starts without one."""
        self._flushing, self._syncing = threading.Lock(), threading.Lock()
        self._written = self._synced = self._flushed = 0
        """How many quads have been written, synced to the write-ahead log, and flushed to tables."""
        self._staged = self._failed = False
        self._only_okm_graphs = True
        """True if the store has no graphs but okm's. Asking Oxigraph would scan every write since the last flush."""
        if folder is None:
            self._store = ox.Store()
            return
        make_no_more_arenas()
        with on_disk(folder):
            folder.mkdir(exist_ok=True)
            if not (folder / "current").exists():
                if any(path.is_dir() for path in folder.iterdir()):
                    raise WorkspaceError(f"{folder}/current is missing; write the number of the folder beside it there")
                set_current(folder, 1)
            self._path = current(folder)
            self.drop_other_generations()
            self._open()
            drop_old_diagnostics(self._path)

    @classmethod
    def reading(cls, path: Path) -> "EmbeddedStore":
        """Open, read-only, a copy that `copy_to` has made."""
        store = cls()
        with on_disk(path):
            store._store = ox.Store.read_only(str(path))
            store._check_graphs()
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
            if self._only_okm_graphs:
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
        if self.before_commit:
            self.before_commit(remove, add)
        self._only_okm_graphs &= _OKM_GRAPHS.issuperset(Quads(add).graphs)
        if self._folder and size >= BULK_QUADS and not self._staged:
            with self.successor() as staged:
                staged.commit(remove, add)
                staged.make_current()
                self.switch_to(staged)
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
                # Reopen now, so that the caller can read whether the commit was stored.
                with on_disk(self._folder):
                    self._open()
            raise

    def make_writable(self) -> None:
        """Reopen the store if a write has failed, since RocksDB then refuses all others. Nobody may query meanwhile."""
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
        """Copy this on-disk store to a new RocksDB folder, with hard links where the file system has them."""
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
            self._check_graphs()

    @contextmanager
    def successor(self, *, empty: bool = False) -> Iterator["EmbeddedStore"]:
        """Create the next generation to write to. It is deleted on exit unless it has been made current."""
        staged = EmbeddedStore()
        staged._folder, staged._staged, staged._path = self._folder, True, next_generation(self._path)
        try:
            with self._writing(0):
                if not empty:
                    checkpoint(self._store, self._path, staged._path)
                staged._store, staged._only_okm_graphs = ox.Store(staged._path), self._only_okm_graphs
            yield staged
        finally:
            if hasattr(staged, "_store") and self._folder and current(self._folder) == staged._path:
                # An interrupt may have come between making it current and taking it over.
                self.switch_to(staged)
            staged.close()
            self.drop_other_generations()

    def rewrite(self, without: Collection[str] = ()) -> None:
        """Rebuild a staged generation, so that nothing deleted stays on disk. Oxigraph itself never deletes strings."""
        assert self._staged
        with self._writing(0):
            self._store, self._path = rebuilt(self._store, self._path, without), next_generation(self._path)

    def reopen(self) -> None:
        """Free what RocksDB holds after the bulk loads into a staged generation: 200 MB after a million events."""
        assert self._staged
        with self._writing(0):
            self._store.flush()
            del self._store
            self._store = ox.Store(self._path)

    def purge(self, subjects: Collection[str], quads: Iterable[Quad]) -> bool:
        """Remove some subjects by rewriting the store, if that is quicker than deleting them. Return whether it did.

        `quads` are all the published facts about those subjects.
        """
        if not self._staged or len(subjects) * _REWRITTEN_QUADS < len(self._store):
            return False
        if self.before_commit:
            for chunk in chunks(quads):
                self.before_commit(chunk, ())
        self.rewrite(subjects)
        return True

    def make_current(self) -> None:
        """Make this staged generation the one that the next open uses."""
        with self._writing(0):
            self._store.flush()
            set_current(self._path.parent, int(self._path.name))

    def switch_to(self, staged: "EmbeddedStore") -> None:
        with self._flushing, self._syncing:
            self._only_okm_graphs = staged._only_okm_graphs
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
        """Open the store, or open it read-only if it cannot be written, as on a full disk."""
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
            self._check_graphs()

    def _check_graphs(self) -> None:
        self._only_okm_graphs = _OKM_GRAPHS.issuperset(graph.value for graph in self._store.named_graphs())

    def _flush_after(self, quads: int) -> None:
        """Flush if this many quads are waiting. A failure is ignored, because they are in the write-ahead log."""
        if self._written - self._flushed >= quads:
            with suppress(OSError, RuntimeError):
                self._flush()

    def _flush(self) -> None:
        written = self._written
        self._store.flush()
        self._flushed = written
        release_free_memory()


def make_copy(store: Store, graphs: Sequence[str], path: Path) -> None:
    """Write the graphs of a store that is not on disk to a RocksDB folder, as `copy_to` does for one that is."""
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
    """Create a store's folder, and return the path of its first generation, for `copy_to` to fill."""
    folder.mkdir()
    set_current(folder, 1)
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
