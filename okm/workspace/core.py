"""Opens and closes a workspace's store, and gives threads access to its caches and its write gate."""

import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from okm.assets import Assets
from okm.errors import WorkspaceError
from okm.knowledge.base import Knowledge
from okm.knowledge.cache_files import Cache
from okm.knowledge.log import Touched
from okm.knowledge.pseudonyms import Pseudonyms
from okm.model import Answer
from okm.settings import Settings, zone_named
from okm.stores import Store
from okm.stores.disk import on_disk
from okm.stores.embedded import EmbeddedStore
from okm.workspace.folders import COPIES, RESTORING, locked, require_restored
from okm.workspace.locking import Turns
from okm.writing.change import Change
from okm.writing.gate import Gate
from okm.writing.ontology_files import source_change
from okm.writing.opening import bring_into_step

if TYPE_CHECKING:
    import rdflib

WarmUp = Callable[[Knowledge, Iterable[Callable[[Knowledge], object]], tzinfo], None]

T = TypeVar("T")

STALE = "stale: the store is unreachable, so this answer is from the cache and may lack recent writes"


class _Stage(threading.local):
    knowledge: Knowledge | None = None


class WorkspaceCore:
    """The part of a workspace that opens, writes and closes."""

    _live: Knowledge
    refresh_error: str | None = None
    """Why edits that were made straight in the server store could not be taken up for every okm."""

    def __init__(
        self,
        folder: str | os.PathLike[str] | None,
        dataset: "rdflib.Dataset | None" = None,
        settings: Settings | None = None,
        *,
        loads_files: bool = True,
    ) -> None:
        """If `loads_files` is false, changes to the ontology and rule files are not loaded into the store."""
        self._loads_files = loads_files
        self.folder = None if folder is None else Path(folder).expanduser().absolute()
        if self.folder and self.folder.exists() and not self.folder.is_dir():
            raise WorkspaceError(f"{self.folder} is a file, and a workspace is a folder")
        self._home = self.folder
        """Where the store, its copies and the caches lie."""
        self.settings = settings or Settings.of(self.folder)
        self.zone = zone_named(self.settings.timezone)
        self._dataset, self._pseudonyms = dataset, Pseudonyms(self.settings.pseudonym_key())
        self._turns, self._stage = Turns(self._sync), _Stage()
        self._held = ExitStack()
        self._closed = False
        self._disk: EmbeddedStore | None = None
        self.warm_up: WarmUp | None = None
        """Fills the caches of a staged write before requests switch to them. The engine sets it."""
        self.before_close: list[Callable[[], None]] = []
        """Work in the background registers here, to finish before the store is let go."""
        self.after_erasure: list[Callable[[str | None], None]] = []
        """Called after an erasure, with the user's stored id if any, so that copies of the data can be dropped."""
        # Until the first write makes the store, an empty one in memory stands in for it.
        self._provisional = dataset is None and self.folder is not None
        self._open()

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

    @property
    def server(self) -> str | None:
        """The URL of the server store, if there is one."""
        return None

    @property
    def stale(self) -> str | None:
        """Why the server store cannot be followed just now."""
        return None

    def peek(self, build: Callable[[Knowledge], T]) -> T | None:
        """A cache if it has been built, without a turn. Use it only for a look-up that is one atomic step."""
        return self.knowledge.peek(build) if hasattr(self, "_live") and not self._closed else None

    def noted(self, answer: Answer) -> Answer:
        """The answer, which says so if it may be out of date."""
        return replace(answer, notes=[*answer.notes, STALE]) if self.stale else answer

    @contextmanager
    def turn(self, *, writes: bool = False) -> Iterator[Knowledge]:
        """Exclusive use of the caches. With `writes`, it first waits for a staged write, and syncs on leaving."""
        if staged := self._stage.knowledge:
            yield staged
            return
        self._turns.enter(writes)
        try:
            self._require_open()
            if self._provisional and not self._take_up_store(create=writes) and not hasattr(self, "_live"):
                self._start(self._in_memory(), Cache(None))
            yield self._live
        finally:
            self._turns.leave()

    @contextmanager
    def staged(self, *, scrubbed: bool = False) -> Iterator[Knowledge]:
        """A large write. This thread works on a copy, which takes the workspace's place on leaving without an error.

        Meanwhile others read on, and wait to write. `scrubbed` leaves nothing on disk of what has been deleted.
        A store that is not on disk has no cheap copy, so there this is one long turn.
        """
        nested = self.is_mine
        with self.turn(writes=True) as knowledge:
            if nested or self._disk is None:
                assert not (scrubbed and self._disk), "a turn cannot be scrubbed"
                yield knowledge
                return
        with self._generation(scrubbed=scrubbed) as (staged, _):
            yield staged

    @contextmanager
    def read_anew(self) -> Iterator[Change | None]:
        """A staged write that trusts no cache. It gives the change that completes it, or None if it can only read."""
        with self.staged() as knowledge:
            knowledge.advance(knowledge.log.head(), Touched.everything())
            yield Change("refresh", infer_again=True)

    def take_up_direct_edits(self) -> None:
        """Compare everything with the server store, if there is one and it answers, and refresh if it was edited."""

    def load_files(self) -> None:
        """Store what the ontology and rule files say now."""
        with self.staged() as knowledge:
            if change := source_change(knowledge):
                self.gate.write(change)

    def establish(self) -> None:
        """Make the store if there is none, and take its lock."""
        with self.turn(writes=self._provisional):
            pass

    def prepare_erasure(self) -> None:
        """Before an erasure, read in any edits that were made straight in a server store."""

    def complete_erasure(self) -> list[str]:
        """Call it after a scrubbed write. It returns what is left for the operator to do."""
        return []

    def close(self) -> None:
        """Wait for the writes that are under way, save the views, and release the store."""
        while self.before_close:
            self.before_close.pop()()
        with self._turns.take(writes=True):
            if not self._closed:
                self._closed = True
                with self._held:
                    if not self._provisional:
                        self._live.save()

    @contextmanager
    def _generation(
        self, *, scrubbed: bool = False, empty: bool = False, publish: Callable[[], None] | None = None
    ) -> Iterator[tuple[Knowledge, EmbeddedStore]]:
        """A writable copy of the store, with caches of its own. If `publish` raises, the copy is thrown away."""
        store, cleared = self._disk, scrubbed or empty
        assert store
        with self._turns.staging(), ExitStack() as held:
            with self.turn() as live:
                store.make_writable()
                staged, builders, head = live.fork(), live.builders(), live.head
            held.callback(self._catch_up)
            successor = held.enter_context(store.successor(empty=empty))
            staged.reader.store, taken = successor, self._turns.taken
            if cleared:
                staged.cache = Cache(None)
            self._stage.knowledge = staged
            try:
                yield staged, successor
            finally:
                self._stage.knowledge = None
            if staged.head == head and not empty:
                return
            if scrubbed:
                successor.rewrite()
            if cleared:
                self._clear("cache")
            if self.warm_up and self._turns.taken > taken and staged.head.sequence:
                self.warm_up(staged, builders, self.zone)
            if publish:
                publish()
            successor.make_current()
            if not cleared:
                staged.save()
            with self._turns.take(writes=True):
                store.switch_to(successor)
                staged.reader.store, self._live = store, staged
                if cleared:
                    staged.cache = Cache(self._home and self._home / "cache")
                    self._clear("cache")
                    staged.save()

    def _open(self) -> None:
        if not self._take_up_store() and not self._provisional:
            self._start(self._in_memory(), Cache(None))

    def _require_open(self) -> None:
        if self._closed:
            raise WorkspaceError("the workspace has been closed; open it again")

    def _catch_up(self) -> None:
        """An interrupt can come between the store's change of generation and the caches'."""
        with self._turns.take():
            if (head := self._live.log.head()) != self._live.head:
                self._live.advance(head, Touched.everything())

    def _sync(self) -> None:
        if hasattr(self, "_live"):
            self._live.reader.store.sync()

    def _clear(self, name: str) -> None:
        if self._home and (self._home / name).exists():
            with on_disk(self._home / name):
                shutil.rmtree(self._home / name)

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
            require_restored(folder)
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
