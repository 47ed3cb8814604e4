"""The write gate: it validates a change, runs the rules, and commits the result whole or not at all."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

from okm.errors import WorkspaceError
from okm.knowledge.base import Knowledge
from okm.knowledge.log import Head, Touched, record
from okm.knowledge.views import Columns
from okm.learning.learned_graphs import LearningScope, StoredLearning, relearned
from okm.rdf.columnar import Quads
from okm.rdf.layout import PUBLISHED
from okm.rdf.terms import Quad
from okm.stores.embedded import EmbeddedStore
from okm.writing.affected import affected_by
from okm.writing.change import Change
from okm.writing.checks import validate
from okm.writing.delta import Delta, RecentlyRead
from okm.writing.event_rows import new_event_rows
from okm.writing.inference import Inferred, changes_everything, infer
from okm.writing.private_descriptors import publish_when_used
from okm.writing.versions import version_quads

# Up to this many events are stored in one transaction with what is learned from them.
_LEARNED_AHEAD = 1_000


@dataclass(frozen=True)
class CheckedChange:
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
        self._is_live = committing is not None

    def plan(self, change: Change) -> CheckedChange:
        publish_when_used(self._knowledge, change)
        delta = Delta(self._knowledge, change)
        validate(self._knowledge, change, delta)
        return CheckedChange(change, delta, infer(self._knowledge, change, delta))

    def write(self, change: Change) -> CheckedChange:
        plan = self.plan(change)
        self.commit(plan)
        return plan

    def commit(self, plan: CheckedChange) -> None:
        """Store the stated and inferred facts in one transaction, update the caches, and learn."""
        if not plan:
            return
        knowledge, change, delta, inferred = self._knowledge, plan.change, plan.delta, plan.inferred
        head = knowledge.head
        scope: LearningScope | None
        if changes_everything(change, delta):
            touched, scope, learns = Touched.everything(), None, True
        else:
            touched, scope, learns = affected_by(delta, inferred, head.last_ordinal)
        if not head.learned:
            scope, learns = None, True
        versions = version_quads(head.sequence + 1, *delta.ontology_edit) if delta.changes_ontology else set()
        remove = Quads(delta.remove, inferred.remove, change.system_remove)
        add = Quads(delta.add, delta.events, inferred.add, change.system_add, versions)
        with self._committing():
            knowledge[RecentlyRead].forget(delta.after)
            if change.system_remove or change.system_add:
                knowledge[StoredLearning].clear()
            if change.purged:
                remove = Quads({*remove, *self._left_by_purge(change.purged)})
            rows = new_event_rows(knowledge, delta, touched)
            if rows and scope and not remove and self._may_learn_ahead(touched, delta):
                self._commit_with_learning(change.message, add, touched, delta.last_ordinal, rows, scope)
                return
            if learns and scope:
                add = Quads(add, scope.note(head.sequence + 1))
            self._commit(change.message, remove, add, touched, delta.last_ordinal, not learns, rows)
            if learns:
                self.learn(scope)

    def learn(self, scope: LearningScope | None = None) -> None:
        """Store what is learned from the last commit, in a transaction of its own, once the caches have followed it.

        If the process dies or the disk fills up in between, the write stands, the head says that it has not been
        learned from, and the next write or open learns again. No view reads what is learned, so it has no record.
        """
        knowledge, before = self._knowledge, self._knowledge.head
        head = replace(before, learned=True)
        try:
            remove, add = relearned(knowledge, scope or LearningScope.noted(knowledge))
            was, now = before.quads(), head.quads()
            self._store(Quads(remove, was - now), Quads(add, now - was), head, Touched())
        except BaseException as error:
            knowledge[StoredLearning].clear()
            if not isinstance(error, WorkspaceError):
                raise
            logging.getLogger("okm").warning("what was learned is not stored yet: %s", error)

    def publish(self, message: str, remove: Collection[Quad], add: Collection[Quad], touched: Touched) -> None:
        """Commit to the learned graphs alone, which need neither validation nor inference."""
        with self._committing():
            head = self._knowledge.head
            self._commit(message, remove, add, touched.bounded(), head.last_ordinal, head.learned)

    def _may_learn_ahead(self, touched: Touched, delta: Delta) -> bool:
        """Whether the caches can take in a commit before the store does.

        It must add only events, since the rows of a new user, item or situation have to be queried from the store.
        A store with `before_commit` is a server's replica. It lets requests read the caches while it waits.
        """
        store = self._knowledge.reader.store
        if not self._is_live or not isinstance(store, EmbeddedStore) or store.before_commit:
            return False
        if touched.whole or touched.keys.keys() != {"commit"} or len(delta.events) > _LEARNED_AHEAD:
            return False
        # A commit that fails after this point costs a rebuild of every cache, so refuse a full disk now.
        store.require_room(4 * delta.events.size)
        return True

    def _commit_with_learning(
        self, message: str, add: Quads, touched: Touched, last_ordinal: int, rows: Columns, scope: LearningScope
    ) -> None:
        knowledge = self._knowledge
        try:
            knowledge.add_events(rows)
            outdated, learned = relearned(knowledge, scope)
            self._commit(message, outdated, Quads(add, learned), touched, last_ordinal, True, {})
        except BaseException:
            knowledge.forget()
            raise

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
        new_events: Columns | None = None,
    ) -> None:
        knowledge = self._knowledge
        head, outdated, entry = record(knowledge.head, message, touched, last_ordinal, learned)
        remove = Quads(remove, outdated, knowledge.log.expired(head.sequence))
        self._store(remove, Quads(add, entry), head, touched, new_events)

    def _store(
        self, remove: Quads, add: Quads, head: Head, touched: Touched, new_events: Columns | None = None
    ) -> None:
        knowledge = self._knowledge
        try:
            knowledge.reader.store.commit(remove, add)
        except BaseException:
            # An interrupt can arrive just after the store has taken the commit.
            if (found := knowledge.log.head()) != knowledge.head:
                knowledge.advance(found, Touched.everything())
            raise
        knowledge.advance(head, touched, new_events)
