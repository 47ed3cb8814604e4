"""An open workspace: its lock, its store, and the caches and the gate over that store."""

import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from okm.assets import Assets
from okm.errors import OkmError, WorkspaceError
from okm.knowledge.base import Knowledge
from okm.knowledge.cache import Cache
from okm.layout import PUBLISHED, SYSTEM
from okm.settings import DEFAULT_WORKSPACE, Settings, zone_named
from okm.stores import Store
from okm.stores.embedded import EmbeddedStore
from okm.writing.gate import Gate
from okm.writing.sources import source_change

if TYPE_CHECKING:
    import rdflib

log = logging.getLogger("okm")

_OWN_FILES = ("okm.toml", "ontology", "rules", "queries", "cache")


def default_folder() -> str:
    return os.environ.get("OKM_DATA") or DEFAULT_WORKSPACE


class Workspace:
    """One process holds a workspace at a time, and its threads take turns through `turn`."""

    knowledge: Knowledge
    gate: Gate

    def __init__(self, folder: str | os.PathLike[str] | None, dataset: "rdflib.Dataset | None" = None) -> None:
        self.folder = None if folder is None else Path(folder).expanduser().absolute()
        if self.folder and self.folder.exists() and not self.folder.is_dir():
            raise WorkspaceError(f"{self.folder} is a file, and a workspace is a folder")
        self.settings = Settings.of(self.folder)
        self.zone = zone_named(self.settings.timezone)
        self._dataset = dataset
        self._turn = threading.RLock()
        self._held = ExitStack()
        self._closed = False
        self.before_close: list[Callable[[], None]] = []
        """Work in the background registers here, to finish before the store is let go."""
        # Until the first write makes the store, an empty one in memory stands in for it.
        self._provisional = dataset is None and self.folder is not None
        if not self._take_up_store() and not self._provisional:
            self._start(self._in_memory(), Cache(None))

    @contextmanager
    def turn(self, *, writes: bool = False) -> Iterator[Knowledge]:
        with self._turn:
            if self._closed:
                raise WorkspaceError("the workspace has been closed; open it again")
            if self._provisional and not self._take_up_store(create=writes) and not hasattr(self, "knowledge"):
                self._start(self._in_memory(), Cache(None))
            yield self.knowledge

    @contextmanager
    def scratch(self) -> Iterator["Workspace"]:
        """A copy to try things on, which is deleted afterwards."""
        with tempfile.TemporaryDirectory(prefix="okm-") as name:
            folder = Path(name)
            with self.turn() as knowledge:
                for own in _OWN_FILES:
                    if self.folder and (source := self.folder / own).exists():
                        (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / own)
                store = knowledge.reader.store
                if not (isinstance(store, EmbeddedStore) and store.copy_to(folder / "store")):
                    graphs = (*PUBLISHED, SYSTEM)
                    with closing(EmbeddedStore(folder / "store")) as target:
                        target.commit(
                            (), [(*fact, graph) for graph in graphs for fact in knowledge.reader.triples(graph)]
                        )
            with closing(Workspace(folder)) as copy:
                yield copy

    def close(self) -> None:
        while self.before_close:
            self.before_close.pop()()
        with self._turn:
            if not self._closed:
                self._closed = True
                with self._held:
                    if not self._provisional:
                        self.knowledge.save()

    def _in_memory(self) -> Store:
        if self._dataset is None:
            return EmbeddedStore()
        from okm.stores.dataset import DatasetStore

        return DatasetStore(self._dataset)

    def _take_up_store(self, *, create: bool = False) -> bool:
        """Open the store on disk, if there is to be one."""
        folder = self.folder
        if not self._provisional or folder is None or not (create or (folder / "store").is_dir()):
            return False
        with ExitStack() as held:
            try:
                # It holds people's histories.
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                held.callback(self._locked(folder).release)
            except OSError as error:
                raise WorkspaceError(f"{folder}: {error.strerror}; choose another folder with --data") from error
            store = EmbeddedStore(folder / "store")
            held.callback(store.close)
            self._start(store, Cache(folder / "cache"))
            self._held, self._provisional = held.pop_all(), False
        return True

    def _locked(self, folder: Path) -> FileLock:
        lock, wait = FileLock(folder / "lock", thread_local=False), self.settings.lock_wait_seconds
        try:
            try:
                lock.acquire(timeout=min(wait, 1))
            except Timeout:
                log.warning("waiting for another okm to finish with %s", folder)
                lock.acquire(timeout=max(wait - 1, 0))
        except Timeout:
            raise WorkspaceError(
                f"{folder} is still held by another okm after {wait:g} s; close that one, "
                "or raise lock_wait_seconds in okm.toml"
            ) from None
        return lock

    def _start(self, store: Store, cache: Cache) -> None:
        knowledge = Knowledge(store, Assets(self.folder), cache)
        gate = Gate(knowledge)
        try:
            if change := source_change(knowledge):
                for skipped in gate.write(change).skipped_rules():
                    log.warning("%s", skipped)
        except OkmError as error:
            if not knowledge.head.sequence:
                raise
            log.warning("the changed ontology or rule files were not loaded, and the stored ones stand: %s", error)
        if not knowledge.head.learned:
            gate.learn()
        self.knowledge, self.gate = knowledge, gate
