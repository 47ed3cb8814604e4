"""Copies of a workspace, for long reading and for trials."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from okm.errors import WorkspaceError
from okm.knowledge.base import Knowledge
from okm.knowledge.client_graphs import own_graphs
from okm.knowledge.log import Head
from okm.media.roots import ORIGINAL_WORKSPACE
from okm.querying import sandbox
from okm.rdf.layout import PUBLISHED, SYSTEM
from okm.stores.disk import on_disk
from okm.stores.embedded import EmbeddedStore, first_generation, make_copy
from okm.workspace.core import WorkspaceCore
from okm.workspace.folders import COPIES, OWN_FILES
from okm.workspace.locking import background_work


class Workspace(WorkspaceCore):
    """One process holds a workspace at a time. Its threads share it in three ways.

    `turn` is for what is quick, `snapshot` for long reading and `staged` for long writing.
    """

    def _open(self) -> None:
        sandbox.watch(self)
        super()._open()

    @contextmanager
    def snapshot(self) -> Iterator[Knowledge]:
        """The knowledge at this moment, for a long read that holds up nobody. An in-memory store is locked instead."""
        with self.turn() as knowledge:
            if self._disk is None or self._stage.knowledge:
                yield knowledge
                return
        with background_work(), ExitStack() as held:
            try:
                path = held.enter_context(self._temporary()) / "store"
                knowledge = self._copy(path)
                knowledge.reader.store = held.enter_context(closing(EmbeddedStore.reading(path)))
            except WorkspaceError:
                # With no room for a copy the store itself is read, and writers wait.
                with self.turn() as live:
                    held.enter_context(self._turns.copying())
                    knowledge = live.fork()
            yield knowledge

    @contextmanager
    def checkpoint(self) -> Iterator[tuple[Path, Head]]:
        """A copy of the store, which any process can open with `pyoxigraph.Store.read_only`, and its last commit."""
        with self._temporary() as folder:
            yield folder / "store", self._copy(folder / "store").head

    @contextmanager
    def scratch(self) -> Iterator["Workspace"]:
        """A copy to try things on, which is deleted afterwards."""
        with self._temporary() as folder, background_work():
            with on_disk(folder):
                for own in OWN_FILES:
                    if self.folder and (source := self.folder / own).exists():
                        (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / own)
                if self.folder:
                    (folder / ORIGINAL_WORKSPACE).write_bytes(os.fsencode(self.folder))
                self._copy(first_generation(folder / "store"))
            if self._home:
                # Its files come and go, and none is needed.
                with suppress(OSError):
                    shutil.copytree(self._home / "cache", folder / "cache")
            with closing(Workspace(folder, settings=self.settings, loads_files=False)) as copy:
                yield copy

    @contextmanager
    def _temporary(self) -> Iterator[Path]:
        parent = self._home / COPIES if self._home and self._disk else None
        with on_disk(parent):
            if parent:
                parent.mkdir(exist_ok=True)
            made = tempfile.TemporaryDirectory(prefix="okm-", dir=parent, ignore_cleanup_errors=True)
        with made as name:
            yield Path(name)

    def _copy(self, path: Path) -> Knowledge:
        """Copy the store between two writes. Return the knowledge of that moment; the caller must give it a store."""
        with ExitStack() as paused:
            with self.turn() as knowledge:
                paused.enter_context(self._turns.copying())
                fork, store = knowledge.fork(), knowledge.reader.store
                if not (isinstance(store, EmbeddedStore) and store.is_on_disk):
                    make_copy(store, (*PUBLISHED, SYSTEM, *own_graphs(knowledge)), path)
                    return fork
                store.make_writable()
            store.copy_to(path)
        return fork
