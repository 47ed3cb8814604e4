"""Gives a photo or a track on the operator's disk its id and its address."""

import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path

from okm.errors import InputError
from okm.importers.import_batch import ImportBatch
from okm.importers.media.works import Work
from okm.media.roots import Roots

_SAMPLED_BYTES = 65_536


@contextmanager
def memory_mapped(path: Path) -> Iterator[mmap.mmap]:
    """The file's bytes, of which only those that are looked at are read."""
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError(f"{path}: this is not a regular file")
        if not size:
            raise InputError(f"{path}: the file is empty; copy it again from its source")
        with path.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    with content:
        yield content


def served_at(batch: ImportBatch, root: Path, file: Path) -> str:
    """The address of a file within a folder, which this import makes a media root."""
    roots = batch.kept(Roots)
    batch.change.system_add |= roots.add(root)
    return roots.address(root, file)


def work_at(batch: ImportBatch, path: Path, content: mmap.mmap, fingerprint: object) -> tuple[Work, str]:
    """Return the work for a file, and the file's address. The id is its path within the imported folder.

    `fingerprint` comes from the file's tags, and identifies it even after it has been both moved and edited.
    """
    batch.advance(f"reading {_printable(path.name)}", 0.1)
    root = (batch.folder or path).resolve()
    within = path.relative_to(batch.folder) if batch.folder else Path(root.name)
    file = root / within if batch.folder else root
    if not file.resolve().is_relative_to(root):
        batch.report.note(f"{_printable(str(path))} is a link out of the folder, so its file will not be served")
    ids = [_printable("/".join(file.parts[-depth:])) for depth in range(len(within.parts), len(file.parts))]
    sample = blake2b(content[:_SAMPLED_BYTES] + content[-_SAMPLED_BYTES:]).hexdigest()
    fingerprints = [(len(content), sample), fingerprint]
    url = served_at(batch, root, file)
    return Work(_printable(str(path)), [*ids, url], fingerprints, file.as_uri(), title=_printable(file.stem)), url


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
