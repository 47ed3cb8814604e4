"""Takes changes into the store, whole or not at all."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

import polars as pl

from okm.errors import WorkspaceError
from okm.knowledge.base import Knowledge
from okm.knowledge.log import Head, Touched, record
from okm.learning.learned_graphs import Published, Scope, relearned
from okm.rdf.columnar import Quads
from okm.rdf.layout import PUBLISHED
from okm.rdf.terms import Quad
from okm.stores.embedded import EmbeddedStore
from okm.writing.change import Change
from okm.writing.checks import validate
from okm.writing.delta import Delta, stated_situations, stated_types
from okm.writing.event_rows import foreseen
from okm.writing.inference import Inferred, infer, is_sweeping
from okm.writing.affected import reach
from okm.writing.versions import version_quads


@dataclass(frozen=True)
class Plan:
    """A change that has passed every check. It holds only until the next commit."""

    change: Change
    delta: Delta
    inferred: Inferred

    def __bool__(self) -> bool:
        change, inferred = self.change, self.inferred
        unpublished = change.system_add or change.system_remove
        return bool(self.delta or inferred.add or inferred.remove or unpublished or change.infer_again)

    def skipped_rules(self) -> list[str]:
        """A line for each rule that this change brings in and that cannot run."""
        _, added = self.delta.ontology_edit
        changed = {subject for subject, _, _ in added}
        skipped = (found for found in self.inferred.program.skipped if found.name and found.source[0] in changed)
        return [f"rule {found.name} does not run: {found.cause}" for found in skipped]


class Gate:
    def __init__(
        self, knowledge: Knowledge, committing: Callable[[], AbstractContextManager[object]] | None = None
    ) -> None:
        """Each commit is made inside `committing`, which must see that the store is synced."""
        self._knowledge, self._committing = knowledge, committing or self._synced

    def plan(self, change: Change) -> Plan:
        delta = Delta(self._knowledge, change)
        validate(self._knowledge, change, delta)
        return Plan(change, delta, infer(self._knowledge, change, delta))

    def write(self, change: Change) -> Plan:
        plan = self.plan(change)
        self.commit(plan)
        return plan

    def commit(self, plan: Plan) -> None:
        """Stated and inferred facts go in one transaction."""
        if not plan:
            return
        change, delta, inferred, head = plan.change, plan.delta, plan.inferred, self._knowledge.head
        scope: Scope | None
        if is_sweeping(change, delta):
            touched, scope, learns = Touched.everything(), None, True
        else:
            touched, scope, learns = reach(delta, inferred, head.last_ordinal)
        versions = version_quads(head.sequence + 1, *delta.ontology_edit) if delta.changes_ontology else set()
        learns |= not head.learned
        scope = scope if head.learned else None
        remove = Quads(delta.remove, inferred.remove, change.system_remove)
        add = Quads(delta.add, delta.events, inferred.add, change.system_add, versions)
        if learns and scope:
            add = Quads(add, scope.note(head.sequence + 1))
        with self._committing():
            for kept in (self._knowledge[stated_types], self._knowledge[stated_situations]):
                for subject in kept.keys() & delta.after.keys():
                    del kept[subject]
            if change.system_remove or change.system_add:
                self._knowledge[Published].clear()
            if change.purged:
                remove = Quads({*remove, *self._left_by_purge(change.purged)})
            known = foreseen(self._knowledge, delta, touched)
            self._commit(change.message, remove, add, touched, delta.last_ordinal, not learns, known)
            if learns:
                self.learn(scope)

    def learn(self, scope: Scope | None = None) -> None:
        """The learner reads the caches, so its findings follow in a transaction of their own.

        If the process dies or the disk fills up in between, the write stands, the head says that it has not been
        learned from, and the next write or open learns again. No view reads the findings, so they need no record.
        """
        knowledge, before = self._knowledge, self._knowledge.head
        head = replace(before, learned=True)
        try:
            remove, add = relearned(knowledge, scope or Scope.noted(knowledge))
            was, now = before.quads(), head.quads()
            self._store(Quads(remove, was - now), Quads(add, now - was), head, Touched(), {})
        except BaseException as error:
            knowledge[Published].clear()
            if not isinstance(error, WorkspaceError):
                raise
            logging.getLogger("okm").warning("what was learned is not stored yet: %s", error)

    def publish(self, message: str, remove: Collection[Quad], add: Collection[Quad], touched: Touched) -> None:
        """Commit to the learned graphs alone, which need neither validation nor inference."""
        with self._committing():
            head = self._knowledge.head
            self._commit(message, remove, add, touched.bounded(), head.last_ordinal, head.learned, {})

    def _left_by_purge(self, subjects: Collection[str]) -> Iterable[Quad]:
        reader = self._knowledge.reader
        store, quads = reader.store, reader.about(subjects, PUBLISHED)
        return () if isinstance(store, EmbeddedStore) and store.purge(subjects, quads) else quads

    @contextmanager
    def _synced(self) -> Iterator[None]:
        yield
        self._knowledge.reader.store.sync()

    def _commit(
        self,
        message: str,
        remove: Collection[Quad],
        add: Collection[Quad],
        touched: Touched,
        last_ordinal: int,
        learned: bool,
        known: Mapping[str, pl.DataFrame],
    ) -> None:
        knowledge = self._knowledge
        head, outdated, entry = record(knowledge.head, message, touched, last_ordinal, learned)
        remove = Quads(remove, outdated, knowledge.log.expired(head.sequence))
        self._store(remove, Quads(add, entry), head, touched, known)

    def _store(
        self, remove: Quads, add: Quads, head: Head, touched: Touched, known: Mapping[str, pl.DataFrame]
    ) -> None:
        knowledge = self._knowledge
        try:
            knowledge.reader.store.commit(remove, add)
        except BaseException:
            # An interrupt can arrive just after the store has taken the commit.
            if (found := knowledge.log.head()) != knowledge.head:
                knowledge.advance(found, Touched.everything())
            raise
        knowledge.advance(head, touched, known)
