"""Backs up a workspace to one zip file, and restores it. The file is the same for either kind of store."""

import json
import logging
import shutil
import tempfile
import zlib
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from polars.exceptions import PolarsError

from okm.assets import SHIPPED, Assets, read_text
from okm.auth import tokens
from okm.errors import InputError, OkmError, QueryError
from okm.knowledge.reader import Reader
from okm.operations.archives import (
    KIND,
    MANIFEST,
    check_members,
    damaged,
    graphs_of,
    is_backup,
    manifest_of,
    opened,
    own_files,
)
from okm.operations.overview import overview
from okm.rdf.layout import FORMAT_VERSION
from okm.settings import Settings
from okm.sparql import vetted, with_prefixes
from okm.stores import Store
from okm.stores.address import Address, address_of, store_named
from okm.stores.disk import fsync, on_disk, put_in_place, require_room
from okm.stores.embedded import EmbeddedStore, dump
from okm.workspace import Workspace
from okm.workspace.backup_drafts import GRAPHS, ZIP, draft_folder
from okm.workspace.folders import COPIES, OWN_FILES, RESTORING, empty_idle_replicas, locked

_REPLACED = ("store", "cache", *OWN_FILES)
# What zipfile, json, the parser and the views raise on bytes that okm did not write.
_UNREADABLE = (
    *(BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, SyntaxError),
    *(ValueError, LookupError, TypeError, PolarsError),
)


def backup(workspace: Workspace, file: Path) -> dict[str, Any]:
    """Write a backup. It replaces an existing file only if that is a backup, and only once the new one is whole."""
    file, folder = file.expanduser().absolute(), workspace.folder
    if not file.parent.is_dir():
        raise InputError(f"{file.parent} is not a folder; make it, or name another place for the backup")
    if folder and file.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{file} is in the workspace, and would be lost with it; name a place outside")
    if file.exists() and not is_backup(file):
        raise InputError(f"{file} exists and is not a backup; name another file")
    with workspace.turn():
        if folder and not workspace.has_store:
            raise InputError(f"{folder} holds nothing yet; name the workspace with --data")
    if workspace.stale:
        logging.getLogger("okm").warning("the backup is of this okm's replica, and may lack the latest writes")
    with on_disk(file), draft_folder(file.parent, folder) as scratch:
        graphs, draft = scratch / GRAPHS, scratch / ZIP
        with workspace.snapshot() as knowledge:
            dump(knowledge.reader.store, graphs_of(knowledge), graphs)
            manifest = manifest_of(knowledge)
        # Only the owner may read the file, because it holds people's histories.
        draft.touch(mode=0o600)
        with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.writestr(MANIFEST, json.dumps(manifest, indent=2))
            archive.write(graphs, GRAPHS)
            for path in own_files(workspace):
                archive.write(path, path.relative_to(folder or "").as_posix())
            check_members(file, archive)
        put_in_place(draft, file)
    return manifest


def restore(file: Path, folder: Path, *, replace: bool = False, store: str | None = None) -> dict[str, Any]:
    """Restore a backup into a folder.

    The backup is first unpacked and opened in a temporary folder, and only then replaces the workspace's files. `store`
    is as for `okm.open`. Other okm processes on the same server store can keep running: they load the restored graphs.
    """
    file, folder = file.expanduser().absolute(), folder.expanduser().absolute()
    url = store_named(store, folder)
    address, new = url and address_of(url, folder), not folder.exists()
    replaced = OWN_FILES if address else _REPLACED
    with opened(file) as archive:
        manifest = _checked_manifest(file, archive)
        lock = locked(folder, 1, "stop `okm serve`, or whatever else has it open, first")
        try:
            if not replace and (held := _would_overwrite(archive, folder, replaced, files_may_stay=bool(address))):
                raise InputError(f"{folder} holds {', '.join(held)} already; pass --replace, or choose another --data")
            with on_disk(folder):
                (folder / COPIES).mkdir(exist_ok=True)
                with tempfile.TemporaryDirectory(prefix="okm-", dir=folder / COPIES) as name:
                    draft = Path(name)
                    _unpack(file, archive, manifest, draft, folder)
                    if replace:
                        _keep_revocations(draft, folder, address or None, manifest.get("commit", 0))
                    if address:
                        _send(draft, folder, address, replace)
                    _swap_in(draft, folder, replaced)
        except OkmError:
            if new and not (folder / RESTORING).exists():
                shutil.rmtree(folder, ignore_errors=True)
            raise
        finally:
            lock.release()
    return manifest


def _would_overwrite(archive: ZipFile, folder: Path, names: Iterable[str], *, files_may_stay: bool) -> list[str]:
    """What a restore would overwrite. With `files_may_stay`, files that equal the backup's do not count."""
    members = set(archive.namelist())

    def is_kept(path: Path) -> bool:
        name = path.relative_to(folder).as_posix()
        return not path.is_file() or (name in members and archive.read(name) == path.read_bytes())

    held = [name for name in names if (folder / name).exists() and name != "cache"]
    return [n for n in held if not (files_may_stay and all(map(is_kept, [folder / n, *(folder / n).rglob("*")])))]


def _keep_revocations(draft: Path, folder: Path, address: Address | None, made_at: int) -> None:
    """Keep tokens revoked that were revoked after the backup, if the workspace being replaced can still be read."""
    settings = Settings.of(draft, folder)
    with suppress(OkmError, *_UNREADABLE), ExitStack() as held:
        if address:
            from okm.stores.protocol import SparqlClient
            from okm.stores.sparql_server import ServerStore

            later: Store = ServerStore(SparqlClient(address, settings.store_timeout_seconds))
        elif (folder / "store").is_dir():
            later = held.enter_context(closing(EmbeddedStore(folder / "store")))
        else:
            return
        with closing(Workspace(draft, settings=settings)) as restored:
            if count := tokens.revoke_as_in(restored, Reader(later, Assets()), made_at):
                logging.getLogger("okm").warning("tokens that were revoked after the backup, and stay so: %d", count)


def _send(draft: Path, folder: Path, address: Address, replace: bool) -> None:
    from okm.sharing.replacing import replace_workspace

    # Opening the draft may have loaded a newer release's ontology.
    settings = Settings.of(draft, folder)
    with closing(EmbeddedStore(draft / "store")) as store:
        dump(store, (), draft / GRAPHS)
    replace_workspace(address, settings, draft / GRAPHS, replace=replace)
    empty_idle_replicas(folder)
    if (embedded := folder / "store").is_dir():
        logging.getLogger("okm").warning("%s is still used whenever OKM_STORE is not set; delete it", embedded)


def _checked_manifest(file: Path, archive: ZipFile) -> dict[str, Any]:
    check_members(file, archive)
    try:
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["kind"] != KIND or not isinstance(manifest["counts"], dict) or not manifest["created"]:
            raise ValueError("it is of something else")
        version = manifest["format_version"]
    except (*_UNREADABLE, OSError) as error:
        raise damaged(file, f"{MANIFEST} cannot be read") from error
    if version != FORMAT_VERSION:
        raise InputError(
            f"{file} has format version {version}, and this okm reads version {FORMAT_VERSION}; install a newer okm"
        )
    return dict(manifest)


def _unpack(file: Path, archive: ZipFile, manifest: dict[str, Any], draft: Path, folder: Path) -> None:
    members = [member for member in archive.infolist() if not member.is_dir()]
    require_room(draft, sum(member.file_size for member in members))
    try:
        archive.extractall(draft, members)
        for query in draft.glob("queries/**/*.[rR][qQ]"):
            # A query that overrides a shipped one is not checked for SERVICE when it runs, so check it now.
            if (SHIPPED / query.relative_to(draft)).with_suffix(".rq").exists():
                vetted(with_prefixes(read_text(query)))
        with closing(EmbeddedStore(draft / "store")) as store:
            with store.successor() as staged:
                staged.load(draft / GRAPHS)
                staged.make_current()
            graphs = store.graphs()
        with closing(Workspace(draft, settings=Settings.of(draft, folder))) as restored, restored.turn() as knowledge:
            if not graphs.issubset(graphs_of(knowledge)):
                raise ValueError("it holds graphs that are not okm's")
            counts = overview(knowledge)["counts"]
        if any(counts[name] != manifest["counts"].get(name) for name in ("users", "items", "events")):
            raise ValueError(f"it does not hold what {MANIFEST} says")
    except (*_UNREADABLE, QueryError) as error:
        raise damaged(file, str(error).replace(f"{draft}/", "")) from error


def _swap_in(draft: Path, folder: Path, names: Iterable[str]) -> None:
    """Swap the restored files in. That takes several renames, so a marker file stops anyone opening it halfway."""
    for path in draft.rglob("*"):
        if path.relative_to(draft).parts[0] in OWN_FILES:
            fsync(path)
    (draft / "replaced").mkdir()
    (folder / RESTORING).touch()
    fsync(folder)
    for name in names:
        for source, target in ((folder / name, draft / "replaced" / name), (draft / name, folder / name)):
            if source.exists():
                source.rename(target)
    fsync(folder)
    (folder / RESTORING).unlink()
    fsync(folder)
