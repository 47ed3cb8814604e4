"""Copies an open RocksDB folder."""

import shutil
from contextlib import suppress
from pathlib import Path

import pyoxigraph as ox

from okm.stores.disk import fsync


def checkpoint(store: ox.Store, source: Path, target: Path) -> None:
    """Make `target` a copy of the store that is open at `source`. Nobody may write to the store meanwhile.

    RocksDB makes the copy of hard links. It falls back to copying only if link(2) answers EXDEV or ENOTSUP, but exFAT,
    FAT and some bind mounts answer EPERM.
    """
    try:
        store.backup(target)
    except OSError as error:
        if "while link file" not in str(error):
            raise
        store.flush()
        _copy_files(source, target)


def _copy_files(source: Path, target: Path) -> None:
    """A compaction in the background may replace tables during the copy, so it is repeated until none has.

    RocksDB records such a change in its manifest before it deletes a table. If the manifest is the same before and
    after a round, the round has copied every table that it names.
    """
    target.mkdir()
    while True:
        manifest = _manifest(source)
        for file in source.iterdir():
            if file.suffix in (".sst", ".log") or file.name.startswith(("OPTIONS", "IDENTITY")):
                with suppress(FileNotFoundError):
                    _copy_unless_there(file, target / file.name)
        if manifest == _manifest(source):
            break
    name, content = manifest
    (target / name).write_bytes(content)
    (target / "CURRENT").write_bytes(f"{name}\n".encode())
    for path in (*target.iterdir(), target):
        fsync(path)


def _manifest(folder: Path) -> tuple[str, bytes]:
    name = (folder / "CURRENT").read_text().strip()
    return name, (folder / name).read_bytes()


def _copy_unless_there(file: Path, copy: Path) -> None:
    """A finished table never changes. One that was still being written in an earlier round has grown since."""
    if not copy.exists() or copy.stat().st_size != file.stat().st_size:
        shutil.copyfile(file, copy)
