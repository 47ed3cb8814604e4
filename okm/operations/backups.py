"""A whole workspace in one zip file, which does not depend on the kind of store."""

import json
import re
import shutil
import tempfile
import zlib
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, is_zipfile

from polars.exceptions import PolarsError

from okm.assets import SHIPPED, read_text
from okm.errors import InputError, OkmError, QueryError
from okm.knowledge.base import Knowledge
from okm.knowledge.own_graphs import own_graphs
from okm.layout import FORMAT_VERSION, PUBLISHED, SYSTEM
from okm.operations.overview import overview
from okm.settings import Settings
from okm.sparql import vetted, with_prefixes
from okm.stores.disk import fsync, on_disk, put_in_place, require_room
from okm.stores.embedded import EmbeddedStore, dump
from okm.workspace import COPIES, OWN_FILES, RESTORING, Workspace, locked

_MANIFEST, _GRAPHS = "manifest.json", "graphs.nq"
_KIND = "okm backup"
_MAX_FILES, _MAX_MANIFEST_BYTES, _MAX_OWN_BYTES = 10_000, 100_000, 500_000_000
_REPLACED = ("store", "cache", *OWN_FILES)
# What zipfile, json, the parser and the views raise on bytes that okm did not write.
_UNREADABLE = (
    *(BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, SyntaxError),
    *(ValueError, LookupError, TypeError, PolarsError),
)
_PART = re.compile(r"(?!\.)[^/\\\x00]+")


def backup(workspace: Workspace, file: Path) -> dict[str, Any]:
    """The file is replaced only by a whole backup, and only if it is a backup itself."""
    file, folder = file.expanduser().absolute(), workspace.folder
    if not file.parent.is_dir():
        raise InputError(f"{file.parent} is not a folder; make it, or name another place for the backup")
    if folder and file.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{file} is in the workspace, and would be lost with it; name a place outside")
    if file.exists() and not _is_backup(file):
        raise InputError(f"{file} exists and is not a backup; name another file")
    with workspace.turn():
        if folder and not workspace.has_store:
            raise InputError(f"{folder} holds nothing yet; name the workspace with --data")
    with on_disk(file), tempfile.TemporaryDirectory(prefix=".okm-", dir=file.parent) as name:
        graphs, draft = Path(name, _GRAPHS), Path(name, "backup.zip")
        with workspace.snapshot() as knowledge:
            dump(knowledge.reader.store, _graphs(knowledge), graphs)
            manifest = _manifest(knowledge)
        # It holds people's histories.
        draft.touch(mode=0o600)
        with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.writestr(_MANIFEST, json.dumps(manifest, indent=2))
            archive.write(graphs, _GRAPHS)
            for path in _own_files(workspace):
                archive.write(path, path.relative_to(folder or "").as_posix())
            _check_members(file, archive)
        put_in_place(draft, file)
    return manifest


def restore(file: Path, folder: Path, *, replace: bool = False) -> dict[str, Any]:
    """The backup is unpacked and opened beside the workspace's files, and only then takes their place."""
    file, folder = file.expanduser().absolute(), folder.expanduser().absolute()
    new = not folder.exists()
    with _opened(file) as archive:
        manifest = _checked_manifest(file, archive)
        lock = locked(folder, 1, "stop `okm serve`, or whatever else has it open, first")
        try:
            held = [name for name in _REPLACED if (folder / name).exists() and name != "cache"]
            if held and not replace:
                raise InputError(f"{folder} holds {', '.join(held)} already; pass --replace, or choose another --data")
            with on_disk(folder):
                (folder / COPIES).mkdir(exist_ok=True)
                with tempfile.TemporaryDirectory(prefix="okm-", dir=folder / COPIES) as name:
                    _unpack(file, archive, manifest, Path(name), folder)
                    _move_in(Path(name), folder)
        except OkmError:
            if new and not (folder / RESTORING).exists():
                shutil.rmtree(folder, ignore_errors=True)
            raise
        finally:
            lock.release()
    return manifest


def _graphs(knowledge: Knowledge) -> list[str]:
    return [*PUBLISHED, SYSTEM, *own_graphs(knowledge)]


def _manifest(knowledge: Knowledge) -> dict[str, Any]:
    return {
        "kind": _KIND,
        "format_version": FORMAT_VERSION,
        "created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "commit": knowledge.head.sequence,
        "counts": overview(knowledge)["counts"],
    }


def _own_files(workspace: Workspace) -> list[Path]:
    """Never the pseudonyms' key: with it, whoever has the backup could test any id."""
    if (folder := workspace.folder) is None:
        return []
    key = Path(workspace.settings.pseudonym_key_file).resolve()
    paths = (path for own in OWN_FILES for path in (folder / own, *sorted((folder / own).rglob("*"))))
    return [
        path
        for path in paths
        if path.is_file() and path.resolve() != key and _is_own(path.relative_to(folder).as_posix())
    ]


def _is_own(name: str) -> bool:
    first, *rest = parts = name.split("/")
    return first in OWN_FILES and bool(rest) != (first == "okm.toml") and all(map(_PART.fullmatch, parts))


def _is_backup(file: Path) -> bool:
    if not (file.is_file() and is_zipfile(file)):
        return False
    with _opened(file) as archive:
        return {_MANIFEST, _GRAPHS} <= set(archive.namelist())


def _opened(file: Path) -> ZipFile:
    try:
        return ZipFile(file)
    except (BadZipFile, NotImplementedError, ValueError) as error:
        raise _damaged(file, "it is not a whole zip file") from error
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; name a file that `okm backup` wrote") from error


def _check_members(file: Path, archive: ZipFile) -> None:
    """zipfile reads no more of a member than its stated size, so these limits hold."""
    sizes = {member.filename: member.file_size for member in archive.infolist() if not member.is_dir()}
    if not {_MANIFEST, _GRAPHS} <= sizes.keys() or sizes[_MANIFEST] > _MAX_MANIFEST_BYTES:
        raise _damaged(file, f"it lacks {_MANIFEST} or {_GRAPHS}")
    own = sizes.keys() - {_MANIFEST, _GRAPHS}
    for name in own:
        if not _is_own(name):
            raise _damaged(file, f"{name!r} is no file of a workspace")
    if len(own) > _MAX_FILES or sum(sizes[name] for name in own) > _MAX_OWN_BYTES:
        raise InputError(
            f"{file}: a backup holds at most {_MAX_FILES:,} files and {_MAX_OWN_BYTES // 10**6} MB beside the graphs; "
            "keep other files out of ontology/, rules/ and queries/"
        )


def _checked_manifest(file: Path, archive: ZipFile) -> dict[str, Any]:
    _check_members(file, archive)
    try:
        manifest = json.loads(archive.read(_MANIFEST))
        if manifest["kind"] != _KIND or not isinstance(manifest["counts"], dict) or not manifest["created"]:
            raise ValueError("it is of something else")
        version = manifest["format_version"]
    except (*_UNREADABLE, OSError) as error:
        raise _damaged(file, f"{_MANIFEST} cannot be read") from error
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
            # One that takes the place of okm's own is not vetted when it runs, so it is now.
            if (SHIPPED / query.relative_to(draft)).with_suffix(".rq").exists():
                vetted(with_prefixes(read_text(query)))
        with closing(EmbeddedStore(draft / "store")) as store:
            with store.successor() as staged:
                staged.load(draft / _GRAPHS)
                staged.make_current()
            graphs = store.graphs()
        with closing(Workspace(draft, settings=Settings.of(draft, folder))) as restored, restored.turn() as knowledge:
            if not graphs.issubset(_graphs(knowledge)):
                raise ValueError("it holds graphs that are not okm's")
            counts = overview(knowledge)["counts"]
        if any(counts[name] != manifest["counts"].get(name) for name in ("users", "items", "events")):
            raise ValueError(f"it does not hold what {_MANIFEST} says")
    except (*_UNREADABLE, QueryError) as error:
        raise _damaged(file, str(error).replace(f"{draft}/", "")) from error


def _move_in(draft: Path, folder: Path) -> None:
    """No one rename can do this, so a marker keeps the workspace from opening half replaced."""
    for path in draft.rglob("*"):
        if path.relative_to(draft).parts[0] in OWN_FILES:
            fsync(path)
    (draft / "replaced").mkdir()
    (folder / RESTORING).touch()
    fsync(folder)
    for name in _REPLACED:
        for source, target in ((folder / name, draft / "replaced" / name), (draft / name, folder / name)):
            if source.exists():
                source.rename(target)
    fsync(folder)
    (folder / RESTORING).unlink()
    fsync(folder)


def _damaged(file: Path, cause: str) -> InputError:
    return InputError(f"{file} is not a sound backup: {cause}. Nothing was changed; restore another")
