"""Stores a long import part by part in a staged workspace, where the parts take effect together or not at all."""

from collections.abc import Callable

from okm.importers.batch import Batch
from okm.ingest import journal
from okm.learning.learned_graphs import LearningScope
from okm.workspace import Workspace
from okm.writing.gate import Gate


class _Unlearning(Gate):
    def learn(self, scope: LearningScope | None = None) -> None:
        """Learning reads the whole catalogue, so it waits for the last part. The head says that it is due."""


def read_in_parts(workspace: Workspace, batch: Batch, read: Callable[[Batch], None]) -> bool:
    """Run an importer, and tell whether it has stored anything by calling `batch.set_down`.

    Meanwhile `batch.knowledge` holds the views as they were before the import, and its reader sees the parts.
    """
    knowledge, before = batch.knowledge, batch.knowledge.head
    if batch.options.dry_run or not workspace.is_staged:
        read(batch)
        return False
    # It loads no view of the catalogue, which would be fetched again after every part.
    parts = knowledge.fork()
    gate = _Unlearning(parts)

    def set_down() -> None:
        plan = gate.plan(batch.change)
        batch.tally(plan.delta)
        if plan:
            journal.keep(batch, plan.delta, parts)
        gate.commit(plan)
        batch.start_anew()

    batch.set_down = set_down
    read(batch)
    if parts.head == before:
        return False
    set_down()
    knowledge.advance(parts.head, knowledge.log.since(before.sequence, before.stamp, parts.head))
    if not parts.head.learned:
        workspace.gate.learn()
    return True
