"""Applies SPARQL updates and Graph Store writes. Each goes through the write gate, and succeeds or fails as a whole."""

import re
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from okm.endpoint.edit_changes import describe_edit
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions
from okm.ingest import text_vectors
from okm.knowledge.client_graphs import own_graphs, registration
from okm.knowledge.log import Head
from okm.querying.graph_edit import Edit
from okm.querying.query_runner import Dataset
from okm.querying.sandbox import on_deep_stack, sandbox_of
from okm.querying.update_effects import edit_of
from okm.rdf.layout import ONTOLOGY_STATED
from okm.recommend.refitting import after_write
from okm.sparql import with_prefixes
from okm.workspace import Workspace

# An edit of up to this many facts is written under the workspace's lock. A larger one would keep readers waiting, so it
# is written to a staged copy.
_SMALL = 200
_UNLIMITED = 1 << 62
# An update without any of these words reads nothing, and needs no copy of the store.
_MAY_READ = re.compile(r"where|add|copy|move", re.IGNORECASE)


@dataclass
class Updated:
    """The result of an update: how many stated triples it removed and added."""

    removed: int = 0
    added: int = 0
    created: list[str] = field(default_factory=list)
    """The graphs that it made."""
    notes: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def run_update(workspace: Workspace, text: str, using: Dataset | None = None, base: str | None = None) -> Updated:
    text, sandbox = with_prefixes(text, base), sandbox_of(workspace)

    def evaluate() -> tuple[Edit, Head]:
        with workspace.turn() as knowledge:
            head, own = knowledge.head, own_graphs(knowledge)
        with workspace.checkpoint() if _MAY_READ.search(text) else nullcontext((None, head)) as (copy, _):
            job = partial(edit_of, copy, text, own, using, sandbox.limits.result_bytes if sandbox else _UNLIMITED)
            return sandbox.updater.run(job) if sandbox else on_deep_stack(job), head

    if not sandbox:
        return _write(workspace, evaluate)
    with sandbox.updating:
        return _write(workspace, partial(sandbox.restarted_if_dropped, evaluate))


def write_edit(workspace: Workspace, edit: Edit) -> Updated:
    return _write(workspace, lambda: (edit, Head()))


def _write(workspace: Workspace, evaluate: Callable[[], tuple[Edit, Head]]) -> Updated:
    """Evaluate the update without blocking other writers, then commit it.

    If the update reads the store and someone has written meanwhile, it is evaluated again with writers blocked.
    """
    edit, head = evaluate()
    if len(edit.removed) + len(edit.added) <= _SMALL and not edit.cleared:
        with workspace.turn(writes=True) as knowledge:
            batch = _batch(workspace, edit) if not edit.reads or knowledge.head == head else None
            updated = _commit(workspace, batch) if batch and not _rebuilds(batch) else None
        if updated:
            after_write(workspace, bulk=False)
            text_vectors.after_write(workspace, bulk=False)
            return updated
    with workspace.staged() as knowledge:
        if edit.reads and knowledge.head != head:
            edit, head = evaluate()
        updated = _commit(workspace, _batch(workspace, edit))
        after_write(workspace, bulk=True)
    text_vectors.after_write(workspace, bulk=False)
    return updated


def _batch(workspace: Workspace, edit: Edit) -> ImportBatch:
    batch = ImportBatch(workspace.knowledge, workspace.settings, "rdf", ImportOptions())
    batch.change.message = "update"
    describe_edit(batch, edit)
    return batch


def _rebuilds(batch: ImportBatch) -> bool:
    change = batch.change
    return change.infer_again or any(quad[3] == ONTOLOGY_STATED for quad in (*change.asserted, *change.retracted))


def _commit(workspace: Workspace, batch: ImportBatch) -> Updated:
    change, own = batch.change, {*own_graphs(batch.knowledge)}
    plan = workspace.gate.write(change)
    created = sorted(quad[0] for quad in change.system_add if quad == registration(quad[0]))
    own.update(created)
    notes = [*batch.report.notes, *plan.skipped_rules()]
    if plan.delta.changes_ontology:
        notes.append("HermiT has not checked the changed ontology; `okm reason` does")
    removed, added = (sum(quad[3] in own for quad in side) for side in (change.system_remove, change.system_add))
    return Updated(len(plan.delta.remove) + removed, len(plan.delta.add) + added, created, notes)
