"""A workspace as bytes, which a process on any machine can open."""

import shutil
import threading
import weakref
from dataclasses import replace
from importlib.metadata import entry_points, version
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from okm.delivery.choice import Variants
from okm.delivery.ladder import VIDEO, adaptable
from okm.errors import WorkspaceError
from okm.recommend.extensions import GROUP
from okm.settings import Settings
from okm.stores.embedded import EmbeddedStore, dump
from okm.stores.quads import nquads
from okm.workspace import OWN_FILES, Workspace

_GRAPHS, _KEY = "graphs.nq", "pseudonym.key"


def installation() -> str:
    """Describe the installed version, extras and signals. A worker needs the same ones to give the same answers."""
    signals = sorted(f"the signal {point.name}" for point in entry_points(group=GROUP))
    return ", ".join([f"okm {version('okm')}", *(["the media extra"] if VIDEO in adaptable() else []), *signals])


def packed(workspace: Workspace) -> "PackedWorkspace":
    """Pack the workspace's current state.

    The graphs go as zipped N-Quads, which are far smaller than the store's own files.
    """
    content = BytesIO()
    with (
        workspace.scratch() as copy,
        copy.turn() as knowledge,
        TemporaryDirectory(prefix="okm-", dir=copy.folder) as name,
        ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive,
    ):
        assert copy.folder
        knowledge.save()
        dump(knowledge.reader.store, (), Path(name, _GRAPHS))
        if (variants := knowledge[Variants]).present_files:
            with Path(name, _GRAPHS).open("a", encoding="utf-8") as graphs:
                graphs.write(
                    nquads(variants.present_files.as_facts(variant.url for variant in variants.local.values()))
                )
        archive.write(Path(name, _GRAPHS), _GRAPHS)
        for part in (*OWN_FILES, "cache"):
            for path in (copy.folder / part, *(copy.folder / part).rglob("*")):
                if path.is_file():
                    archive.write(path, path.relative_to(copy.folder))
        if key := copy.settings.pseudonym_key():
            archive.writestr(_KEY, key)
    return PackedWorkspace(content.getvalue(), workspace.settings, installation())


class PackedWorkspace:
    """A zipped workspace.

    It is unpacked on first use, and the unpacked files are deleted when this object is garbage collected.
    """

    def __init__(self, content: bytes, settings: Settings, needs: str) -> None:
        self._content, self._settings, self._needs = content, settings, needs
        self._opening = threading.Lock()
        self._workspace: Workspace | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedWorkspace, (self._content, self._settings, self._needs)

    def workspace(self) -> Workspace:
        with self._opening:
            if self._workspace is None:
                self._workspace = self._unpack()
            return self._workspace

    def _unpack(self) -> Workspace:
        if (here := installation()) != self._needs:
            raise WorkspaceError(f"a worker has {here}, and this machine {self._needs}; install the same on both")
        folder = Path(mkdtemp(prefix="okm-worker-"))
        try:
            with ZipFile(BytesIO(self._content)) as archive:
                archive.extractall(folder)
            store = EmbeddedStore(folder / "store")
            try:
                with store.successor() as staged:
                    staged.load(folder / _GRAPHS)
                    staged.make_current()
            finally:
                store.close()
            (folder / _GRAPHS).unlink()
            key_file = self._settings.pseudonym_key_file and str(folder / _KEY)
            workspace = Workspace(
                folder, settings=replace(self._settings, pseudonym_key_file=key_file), loads_files=False
            )
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        weakref.finalize(self, _discard, workspace, folder)
        return workspace


def _discard(workspace: Workspace, folder: Path) -> None:
    try:
        workspace.close()
    finally:
        shutil.rmtree(folder, ignore_errors=True)
