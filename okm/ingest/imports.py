"""Runs an import through the gate, all or nothing."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from okm.errors import InputError
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions, Report
from okm.importers.sources import Sources
from okm.importers.tables.event_times import apply_new_zones
from okm.ingest import journal, text_vectors
from okm.ingest.import_parts import free_memory, read_in_parts
from okm.ingest.mirroring import mirror_table
from okm.ingest.retention import leave_out_expired
from okm.option_spelling import spelled
from okm.recommend.refitting import after_write
from okm.recommend.warming import index_ahead, preload_views
from okm.workspace import Workspace
from okm.writing.gate import CheckedChange, Gate


def import_files(
    workspace: Workspace, kind: str, paths: Sequence[str | os.PathLike[str]], options: ImportOptions
) -> Report:
    sources = Sources(kind, paths)
    with without_collection():
        return sources.imported(lambda read: run(workspace, kind, options, read))


def run(
    workspace: Workspace, kind: str, options: ImportOptions, read: Callable[[ImportBatch], None], *, bulk: bool = True
) -> Report:
    """Have `read` fill a batch, and store it. A `bulk` write and its fit are made on a copy, while requests go on."""

    if options.mirror and kind != "items":
        raise InputError(f"--mirror is for items; leave it out for {kind}")

    def read_all(batch: ImportBatch) -> None:
        read(batch)
        if options.mirror:
            mirror_table(batch)
        apply_new_zones(batch)

    writing = workspace.staged() if bulk else workspace.turn(writes=True)
    with workspace.snapshot() if options.dry_run else writing as knowledge:
        batch = ImportBatch(knowledge, workspace.settings, kind, options)
        stored_parts = read_in_parts(workspace, batch, read_all)
        leave_out_expired(batch, workspace.settings)
        batch.advance("checking and inferring", 0.3)
        plan = Gate(knowledge).plan(batch.change)
        batch.tally(plan.delta)
        batch.report.notes += plan.skipped_rules()
        stores, staged = bool(plan) and not options.dry_run, workspace.is_staged
        if stores:
            batch.advance("storing and learning", 0.45)
            if bulk:
                journal.keep(batch, plan.delta)
            workspace.gate.commit(plan)
        _free(plan)
        if (stores or stored_parts) and staged:
            batch.advance("fitting", 0.7)
            free_memory()
            preload_views(knowledge)
            index_ahead(knowledge)
            # The fit needs the most memory, and it reads the caches and not the views.
            for view in knowledge.views.values():
                view.rows.pack()
            free_memory()
            after_write(workspace, bulk=bulk)
    if stores and not staged:
        after_write(workspace, bulk=bulk)
    if (stores or stored_parts) and kind != "events":
        text_vectors.after_write(workspace, bulk=bulk, progress=options.progress)
    batch.advance("done", 1)
    batch.report.notes = [*map(spelled, batch.report.notes)]
    return batch.report


def _free(plan: CheckedChange) -> None:
    """Free the plan's memory before the fit. It goes in pieces, as no other thread runs while Python frees a list."""
    events = plan.delta.events
    lists: list[list[Any]] = [plan.delta.add, events.subjects, *events.columns.values()]
    plan.change.events.clear()
    for listed in lists:
        while listed:
            del listed[-10_000:]
    for held in (plan.delta.after, plan.change.descriptions):
        while held:
            held.popitem()


@contextmanager
def without_collection() -> Iterator[None]:
    """An import makes millions of tuples and no cycles, and scanning them again and again doubles its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
