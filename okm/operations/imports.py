"""Runs an import through the gate, all or nothing."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from okm.errors import InputError, nearest
from okm.importers import IMPORTERS
from okm.importers.batch import Batch
from okm.importers.report import ImportOptions, Report
from okm.operations.refitting import after_write
from okm.operations.retention import leave_out_expired
from okm.workspace import Workspace
from okm.writing.gate import Gate


def import_files(
    workspace: Workspace, kind: str, paths: Sequence[str | os.PathLike[str]], options: ImportOptions
) -> Report:
    if kind not in IMPORTERS:
        raise InputError(f"{kind!r} is not a kind of import; {nearest(kind, IMPORTERS)}")
    if options.rating_scale and not options.rating_scale[0] < options.rating_scale[1]:
        raise InputError("a rating scale runs from its lowest mark to a higher one, as in 1:10")
    files = [file for path in paths for file in _files(Path(path), IMPORTERS[kind].suffixes)]

    def read(batch: Batch) -> None:
        for file in files:
            batch.report.files.append(str(file))
            IMPORTERS[kind].read(batch, file)
        if finish := IMPORTERS[kind].finish:
            finish(batch)

    with _without_collection():
        return run(workspace, kind, options, read)


def run(
    workspace: Workspace, kind: str, options: ImportOptions, read: Callable[[Batch], None], *, bulk: bool = True
) -> Report:
    """A `bulk` write is staged, together with the fit that follows from it."""
    writing = workspace.staged() if bulk else workspace.turn(writes=True)
    with workspace.snapshot() if options.dry_run else writing as knowledge:
        batch = Batch(knowledge, workspace.settings, kind, options)
        read(batch)
        leave_out_expired(batch, workspace.settings)
        batch.advance("checking and inferring", 0.3)
        plan = Gate(knowledge).plan(batch.change)
        batch.tally(plan.delta)
        batch.report.notes += plan.skipped_rules()
        stores, staged = bool(plan) and not options.dry_run, workspace.is_staged
        if stores:
            batch.advance("storing and learning", 0.45)
            workspace.gate.commit(plan)
        if stores and staged:
            after_write(workspace, bulk=bulk)
    if stores and not staged:
        after_write(workspace, bulk=bulk)
    batch.advance("done", 1)
    return batch.report


def _files(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(file for file in path.iterdir() if file.suffix.lower() in suffixes and not file.name.startswith("."))
    if not found:
        raise InputError(f"{path}: the folder holds no {', '.join(suffixes)} file")
    return found


@contextmanager
def _without_collection() -> Iterator[None]:
    """An import makes millions of tuples and no cycles, and scanning them again and again doubles its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
