"""Stores a long import part by part in a staged workspace, where the parts take effect together or not at all."""

import gc
from collections.abc import Callable

from okm.importers.import_batch import ImportBatch
from okm.ingest import journal
from okm.ingest.retention import leave_out_expired
from okm.learning.learned_graphs import LearningScope
from okm.rdf.vocabulary import OKM
from okm.stores.allocator import release_free_memory
from okm.stores.embedded import EmbeddedStore
from okm.workspace import Workspace
from okm.writing.affected import affected_by
from okm.writing.gate import CheckedChange, Gate
from okm.writing.inference import changes_everything


def read_in_parts(workspace: Workspace, batch: ImportBatch, read: Callable[[ImportBatch], None]) -> bool:
    """Run an importer, and tell whether it has stored anything by calling `batch.store_part`.

    Meanwhile `batch.knowledge` holds the views as they were before the import, and its reader sees the parts.
    """
    if batch.options.dry_run or not workspace.is_staged:
        read(batch)
        return False
    writer = _PartWriter(workspace, batch)
    batch.part_writer = writer.write
    read(batch)
    if not writer.has_stored:
        return False
    batch.store_part()
    writer.finish()
    return True


def free_memory() -> None:
    """An import runs with the garbage collector off, so all that it has made since the last call is in generation 0."""
    gc.collect(0)
    release_free_memory()


class _GateWithoutLearning(Gate):
    def learn(self, scope: LearningScope | None = None) -> None:
        """Learning reads all the events, so it waits for the last part. The head says that it is due."""


class _PartWriter:
    """The parts go through caches of their own, so that the workspace's are brought up to date only once."""

    def __init__(self, workspace: Workspace, batch: ImportBatch) -> None:
        self._workspace, self._batch, self._start = workspace, batch, batch.knowledge.head
        self._learns_everything = not self._start.learned
        self._users: set[str] = set()
        self._moved_items: set[str] = set()

    @property
    def has_stored(self) -> bool:
        return self._batch.latest.head != self._start

    def write(self) -> None:
        self._commit()
        self._batch.start_part()
        free_memory()

    def _commit(self) -> None:
        batch = self._batch
        leave_out_expired(batch, self._workspace.settings)
        if batch.latest is batch.knowledge:
            batch.latest = batch.knowledge.fork()
        plan = Gate(batch.latest).plan(batch.change)
        batch.tally(plan.delta)
        if not (plan or self.has_stored):
            return
        journal.keep(batch, plan.delta)
        self._widen_scope(plan)
        if any(OKM.recordedIn in facts for facts in plan.delta.before.values()):
            # A loaded view of events would query a corrected event's whole commit again, after every part.
            batch.latest = batch.latest.fork()
        _GateWithoutLearning(batch.latest).commit(plan)

    def finish(self) -> None:
        """Bring the workspace's caches up to the last part, and learn from all the parts."""
        batch, knowledge = self._batch, self._batch.knowledge
        batch.advance("learning", 0.65)
        knowledge.catch_up_with(batch.latest)
        batch.latest = knowledge
        # The items' ids lie among the file's other cells, and would keep Python from releasing any of that memory.
        batch.forget_items()
        self._free_the_stores_memory()
        if not knowledge.head.learned:
            scope = LearningScope(self._start.last_ordinal, self._users, self._moved_items)
            self._workspace.gate.learn(None if self._learns_everything else scope)
            self._free_the_stores_memory()

    def _free_the_stores_memory(self) -> None:
        # A query's result that is waiting to be collected would keep the store open.
        gc.collect()
        if isinstance(store := self._batch.knowledge.reader.store, EmbeddedStore):
            store.reopen()
        release_free_memory()

    def _widen_scope(self, plan: CheckedChange) -> None:
        everything = changes_everything(plan.change, plan.delta)
        scope = None if everything else affected_by(plan.delta, plan.inferred, self._start.last_ordinal)[1]
        if scope:
            self._users.update(scope.users)
            self._moved_items.update(scope.moved_items)
        else:
            self._learns_everything = True
