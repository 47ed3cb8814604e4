"""An open workspace: its lock, its store, and the caches and the gate over that store."""

import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from okm.assets import Assets
from okm.errors import WorkspaceError
from okm.knowledge.base import Knowledge
from okm.knowledge.cache import Cache
from okm.knowledge.log import Head, Touched
from okm.knowledge.own_graphs import own_graphs
from okm.knowledge.pseudonyms import Pseudonyms
from okm.layout import PUBLISHED, SYSTEM
from okm.recommend.warming import warm_up
from okm.settings import Settings, zone_named
from okm.stores import Store
from okm.stores.disk import on_disk
from okm.stores.embedded import EmbeddedStore, first_generation, make_copy
from okm.writing.gate import Gate
from okm.writing.opening import bring_into_step
from okm.writing.turns import Turns, yielding

if TYPE_CHECKING:
    import rdflib

log = logging.getLogger("okm")

OWN_FILES = ("okm.toml", "ontology", "rules", "queries")
# Copies of the store lie here, where hard links can reach and a killed process's leavings are found.
COPIES = "copies"
RESTORING = "restoring"


def locked(folder: Path, wait: float, remedy: str) -> FileLock:
    """Make the folder if need be, and take its lock."""
    lock = FileLock(folder / "lock", thread_local=False)
    try:
        # It holds people's histories.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=min(wait, 1))
        except Timeout:
            log.warning("waiting for another okm to finish with %s", folder)
            lock.acquire(timeout=max(wait - 1, 0))
    except Timeout:
        raise WorkspaceError(f"{folder} is still held by another okm after {wait:g} s; {remedy}") from None
    except OSError as error:
        raise WorkspaceError(f"{folder}: {error.strerror}; choose another folder with --data") from error
    return lock


class _Stage(threading.local):
    knowledge: Knowledge | None = None


class Workspace:
    """One process holds a workspace at a time. Its threads share it in three ways.

    `turn` is for what is quick, `snapshot` for long reading and `staged` for long writing.
    """

    _live: Knowledge

    def __init__(
        self,
        folder: str | os.PathLike[str] | None,
        dataset: "rdflib.Dataset | None" = None,
        settings: Settings | None = None,
        *,
        loads_files: bool = True,
    ) -> None:
        """Unless it `loads_files`, the stored ontology stays as it is, though its files have changed."""
        self._loads_files = loads_files
        self.folder = None if folder is None else Path(folder).expanduser().absolute()
        if self.folder and self.folder.exists() and not self.folder.is_dir():
            raise WorkspaceError(f"{self.folder} is a file, and a workspace is a folder")
        self.settings = settings or Settings.of(self.folder)
        self.zone = zone_named(self.settings.timezone)
        self._dataset, self._pseudonyms = dataset, Pseudonyms(self.settings.pseudonym_key())
        self._turns, self._stage = Turns(self._sync), _Stage()
        self._held = ExitStack()
        self._closed = False
        self._disk: EmbeddedStore | None = None
        self.before_close: list[Callable[[], None]] = []
        """Work in the background registers here, to finish before the store is let go."""
        self.after_erasure: list[Callable[[str | None], None]] = []
        """Whoever keeps a copy registers here, to let it go. It is told the erased user's stored id, if any."""
        # Until the first write makes the store, an empty one in memory stands in for it.
        self._provisional = dataset is None and self.folder is not None
        if not self._take_up_store() and not self._provisional:
            self._start(self._in_memory(), Cache(None))

    @property
    def knowledge(self) -> Knowledge:
        """For use within a turn. A staged write puts another in its place."""
        return self._stage.knowledge or self._live

    @property
    def gate(self) -> Gate:
        staged = self._stage.knowledge
        return Gate(staged) if staged else Gate(self._live, self._turns.committing)

    @property
    def has_store(self) -> bool:
        """False for a folder that nothing has been written to yet."""
        return not self._provisional

    @property
    def is_mine(self) -> bool:
        """Whether this thread is in a turn or a staged write, so that others may be waiting for it."""
        return self._turns.inside or self.is_staged

    @property
    def is_staged(self) -> bool:
        """Whether this thread works on a copy, and holds up no reader."""
        return self._stage.knowledge is not None

    @contextmanager
    def turn(self, *, writes: bool = False) -> Iterator[Knowledge]:
        """Sole use of the knowledge. One that `writes` waits for a staged write, and is on disk once it is left."""
        if staged := self._stage.knowledge:
            yield staged
            return
        with self._turns.take(writes=writes):
            if self._closed:
                raise WorkspaceError("the workspace has been closed; open it again")
            if self._provisional and not self._take_up_store(create=writes) and not hasattr(self, "_live"):
                self._start(self._in_memory(), Cache(None))
            yield self._live

    @contextmanager
    def staged(self, *, scrubbed: bool = False) -> Iterator[Knowledge]:
        """A large write. This thread works on a copy, which takes the workspace's place on leaving without an error.

        Meanwhile others read on, and wait to write. `scrubbed` leaves nothing on disk of what has been deleted.
        A store that is not on disk has no cheap copy, so there this is one long turn.
        """
        nested = self.is_mine
        with self.turn(writes=True) as knowledge:
            store = self._disk
            if nested or store is None:
                assert not (scrubbed and store), "a turn cannot be scrubbed"
                yield knowledge
                return
        with self._turns.staging(), ExitStack() as held:
            with self.turn() as live:
                store.make_writable()
                staged, builders, head = live.heir(), live.builders(), live.head
            held.callback(self._catch_up)
            successor = held.enter_context(store.successor())
            staged.reader.store, taken = successor, self._turns.taken
            if scrubbed:
                staged.cache = Cache(None)
            self._stage.knowledge = staged
            try:
                yield staged
            finally:
                self._stage.knowledge = None
            if staged.head == head:
                return
            if scrubbed:
                successor.rewrite()
                self._clear("cache")
            if self._turns.taken > taken:
                warm_up(staged, builders, self.zone)
            successor.make_current()
            with self._turns.take(writes=True):
                store.take_over(successor)
                staged.reader.store, self._live = store, staged
                if scrubbed:
                    staged.cache = Cache(self.folder and self.folder / "cache")
                    self._clear("cache")

    @contextmanager
    def snapshot(self) -> Iterator[Knowledge]:
        """The knowledge as it is now, to be read at leisure. If the store is not on disk, this is one long turn."""
        with self.turn() as knowledge:
            if self._disk is None or self._stage.knowledge:
                yield knowledge
                return
        with yielding(), ExitStack() as held:
            try:
                path = held.enter_context(self._temporary()) / "store"
                knowledge = self._copy(path)
                knowledge.reader.store = held.enter_context(closing(EmbeddedStore.reading(path)))
            except WorkspaceError:
                # With no room for a copy the store itself is read, and writers wait.
                with self.turn() as live:
                    held.enter_context(self._turns.copying())
                    knowledge = live.heir()
            yield knowledge

    @contextmanager
    def checkpoint(self) -> Iterator[tuple[Path, Head]]:
        """A copy of the store, which any process can open with `pyoxigraph.Store.read_only`, and its last commit."""
        with self._temporary() as folder:
            yield folder / "store", self._copy(folder / "store").head

    @contextmanager
    def scratch(self) -> Iterator["Workspace"]:
        """A copy to try things on, which is deleted afterwards."""
        with self._temporary() as folder, yielding():
            with on_disk(folder):
                for own in OWN_FILES:
                    if self.folder and (source := self.folder / own).exists():
                        (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / own)
                self._copy(first_generation(folder / "store"))
            if self.folder:
                # Its files come and go, and none is needed.
                with suppress(OSError):
                    shutil.copytree(self.folder / "cache", folder / "cache")
            with closing(Workspace(folder, settings=self.settings, loads_files=False)) as copy:
                yield copy

    def close(self) -> None:
        """It waits for the writes that are under way."""
        while self.before_close:
            self.before_close.pop()()
        with self._turns.take(writes=True):
            if not self._closed:
                self._closed = True
                with self._held:
                    if not self._provisional:
                        self._live.save()

    def _catch_up(self) -> None:
        """An interrupt can come between the store's change of generation and the caches'."""
        with self._turns.take():
            if (head := self._live.log.head()) != self._live.head:
                self._live.advance(head, Touched.everything())

    def _sync(self) -> None:
        if hasattr(self, "_live"):
            self._live.reader.store.sync()

    @contextmanager
    def _temporary(self) -> Iterator[Path]:
        parent = self.folder / COPIES if self.folder and self._disk else None
        with on_disk(parent):
            if parent:
                parent.mkdir(exist_ok=True)
            made = tempfile.TemporaryDirectory(prefix="okm-", dir=parent, ignore_cleanup_errors=True)
        with made as name:
            yield Path(name)

    def _copy(self, path: Path) -> Knowledge:
        """Copy the store between two writes. The knowledge that it gives is of that moment, and lacks a store."""
        with ExitStack() as paused:
            with self.turn() as knowledge:
                paused.enter_context(self._turns.copying())
                heir, store = knowledge.heir(), knowledge.reader.store
                if not (isinstance(store, EmbeddedStore) and store.is_on_disk):
                    make_copy(store, (*PUBLISHED, SYSTEM, *own_graphs(knowledge)), path)
                    return heir
                store.make_writable()
            store.copy_to(path)
        return heir

    def _clear(self, name: str) -> None:
        if self.folder and (self.folder / name).exists():
            with on_disk(self.folder / name):
                shutil.rmtree(self.folder / name)

    def _in_memory(self) -> Store:
        if self._dataset is None:
            return EmbeddedStore()
        from okm.stores.dataset import DatasetStore

        return DatasetStore(self._dataset)

    def _take_up_store(self, *, create: bool = False) -> bool:
        """Open the store on disk, if there is to be one."""
        folder = self.folder
        if not self._provisional or folder is None:
            return False
        if not (create or (folder / "store").is_dir() or (folder / RESTORING).exists()):
            return False
        with ExitStack() as held:
            remedy = "close that one, or raise lock_wait_seconds in okm.toml"
            held.callback(locked(folder, self.settings.lock_wait_seconds, remedy).release)
            if (folder / RESTORING).exists():
                raise WorkspaceError(f"{folder}: a restore was interrupted; run `okm restore FILE --replace` again")
            shutil.rmtree(folder / COPIES, ignore_errors=True)
            store = EmbeddedStore(folder / "store")
            held.callback(store.close)
            self._start(store, Cache(folder / "cache"))
            self._held, self._provisional, self._disk = held.pop_all(), False, store
        return True

    def _start(self, store: Store, cache: Cache) -> None:
        knowledge = Knowledge(store, Assets(self.folder), cache, self._pseudonyms)
        bring_into_step(knowledge, self._loads_files)
        self._live = knowledge
