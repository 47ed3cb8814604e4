"""What a backup's zip file holds, and the limits on it."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

from okm.errors import InputError
from okm.knowledge.base import Knowledge
from okm.knowledge.client_graphs import own_graphs
from okm.media.roots import roots_in_use
from okm.operations.overview import overview
from okm.rdf.layout import FORMAT_VERSION, PUBLISHED, SYSTEM
from okm.workspace import Workspace
from okm.workspace.backup_drafts import GRAPHS
from okm.workspace.folders import OWN_FILES

MANIFEST = "manifest.json"
KIND = "okm backup"
_MAX_FILES, _MAX_MANIFEST_BYTES, _MAX_OWN_BYTES = 10_000, 100_000, 500_000_000
_PART = re.compile(r"(?!\.)[^/\\\x00]+")


def graphs_of(knowledge: Knowledge) -> list[str]:
    return [*PUBLISHED, SYSTEM, *own_graphs(knowledge)]


def manifest_of(knowledge: Knowledge) -> dict[str, Any]:
    return {
        "kind": KIND,
        "format_version": FORMAT_VERSION,
        "created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "commit": knowledge.head.sequence,
        "counts": overview(knowledge)["counts"],
        "media_roots": sorted(map(str, roots_in_use(knowledge))),
    }


def own_files(workspace: Workspace) -> list[Path]:
    """The operator's settings, ontology, rules and queries. The pseudonym key is left out, since it reveals ids."""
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


def is_backup(file: Path) -> bool:
    if not (file.is_file() and is_zipfile(file)):
        return False
    with opened(file) as archive:
        return {MANIFEST, GRAPHS} <= set(archive.namelist())


def opened(file: Path) -> ZipFile:
    try:
        return ZipFile(file)
    except (BadZipFile, NotImplementedError, ValueError) as error:
        raise damaged(file, "it is not a whole zip file") from error
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; name a file that `okm backup` wrote") from error


def check_members(file: Path, archive: ZipFile) -> None:
    """Refuse foreign or oversized members. zipfile never reads past a member's stated size, so that can be trusted."""
    sizes = {member.filename: member.file_size for member in archive.infolist() if not member.is_dir()}
    if not {MANIFEST, GRAPHS} <= sizes.keys() or sizes[MANIFEST] > _MAX_MANIFEST_BYTES:
        raise damaged(file, f"it lacks {MANIFEST} or {GRAPHS}")
    own = sizes.keys() - {MANIFEST, GRAPHS}
    for name in own:
        if not _is_own(name):
            raise damaged(file, f"{name!r} is no file of a workspace")
    if len(own) > _MAX_FILES or sum(sizes[name] for name in own) > _MAX_OWN_BYTES:
        raise InputError(
            f"{file}: a backup holds at most {_MAX_FILES:,} files and {_MAX_OWN_BYTES // 10**6} MB beside the graphs; "
            "keep other files out of ontology/, rules/ and queries/"
        )


def damaged(file: Path, cause: str) -> InputError:
    return InputError(f"{file} is not a sound backup: {cause}. Nothing was changed; restore another")
