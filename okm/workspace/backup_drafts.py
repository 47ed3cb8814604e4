"""The hidden folder in which a backup is written, and the removal of those that killed backups left behind.

A draft holds everyone's history. It lies beside the backup, outside the workspace, so that one rename can finish it.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from okm.stores.disk import fsync

GRAPHS, ZIP = "graphs.nq", "backup.zip"
_PREFIX, _LOCK = ".okm-", "lock"
# A folder of the workspace, with one file for each backup under way. The file holds the path of the draft's parent.
_NOTES = "backup-drafts"


@contextmanager
def draft_folder(parent: Path, workspace: Path | None) -> Iterator[Path]:
    """A private folder in `parent`. Its lock shows other processes that the backup is still running."""
    _sweep(parent)
    remove_abandoned_drafts(workspace)
    with (
        _noted(parent, workspace),
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as name,
        FileLock(Path(name, _LOCK)),
    ):
        yield Path(name)


def remove_abandoned_drafts(workspace: Path | None) -> list[Path]:
    """Delete what this workspace's killed backups left. It returns the folders that could not be cleaned."""
    failed = []
    for note in sorted((workspace / _NOTES).glob("*.path")) if workspace else ():
        # A running backup holds the lock on its note, and may finish and delete the note at any moment.
        with suppress(Timeout, FileNotFoundError), FileLock(note.with_suffix(".lock"), timeout=0):
            parent = Path(os.fsdecode(note.read_bytes()))
            if parent.is_absolute() and not _sweep(parent):
                failed.append(parent)
            else:
                _delete_note(note)
    return failed


@contextmanager
def _noted(parent: Path, workspace: Path | None) -> Iterator[None]:
    """Record where a draft will be, so that an erasure can find it if this process is killed."""
    if workspace is None:
        yield
        return
    note = workspace / _NOTES / f"{uuid4().hex}.path"
    lock = FileLock(note.with_suffix(".lock"))
    try:
        # A full disk is a reason to make a backup, so it must not prevent one.
        with suppress(OSError):
            note.parent.mkdir(exist_ok=True)
            lock.acquire()
            note.write_bytes(os.fsencode(parent))
            fsync(note)
        yield
    finally:
        lock.release()
        with suppress(OSError):
            _delete_note(note)


def _delete_note(note: Path) -> None:
    note.unlink(missing_ok=True)
    note.with_suffix(".lock").unlink(missing_ok=True)


def _sweep(parent: Path) -> bool:
    """Delete the drafts in a folder that no running backup holds. False if one could not be deleted."""
    swept = True
    for draft in parent.glob(_PREFIX + "?" * 8):
        try:
            # Anything that holds other files is not a draft, whatever its name.
            if draft.is_dir() and not draft.is_symlink() and {p.name for p in draft.iterdir()} <= {GRAPHS, ZIP, _LOCK}:
                with FileLock(draft / _LOCK, timeout=0):
                    for name in (GRAPHS, ZIP):
                        (draft / name).unlink(missing_ok=True)
                shutil.rmtree(draft)
        except (Timeout, FileNotFoundError):
            continue
        except OSError:
            swept = False
    return swept
