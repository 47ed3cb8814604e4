"""Takes changes into the store, whole or not at all."""

from collections.abc import Collection
from dataclasses import dataclass

from okm.knowledge.base import Knowledge
from okm.knowledge.log import Touched, record
from okm.learning.published import Scope, relearned
from okm.terms import Quad
from okm.writing.change import Change
from okm.writing.checks import validate
from okm.writing.delta import Delta
from okm.writing.inference import Inferred, infer
from okm.writing.reach import reach
from okm.writing.versions import version_quads


@dataclass(frozen=True)
class Plan:
    """A change that has passed every check. It holds only until the next commit."""

    change: Change
    delta: Delta
    inferred: Inferred

    def __bool__(self) -> bool:
        change, inferred = self.change, self.inferred
        return bool(self.delta or inferred.add or inferred.remove or change.system_add or change.infer_again)

    def skipped_rules(self) -> list[str]:
        """A line for each rule that this change brings in and that cannot run."""
        _, added = self.delta.ontology_edit
        changed = {subject for subject, _, _ in added}
        skipped = (found for found in self.inferred.program.skipped if found.name and found.source[0] in changed)
        return [f"rule {found.name} does not run: {found.cause}" for found in skipped]


class Gate:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge

    def plan(self, change: Change) -> Plan:
        delta = Delta(self._knowledge, change)
        validate(self._knowledge, change, delta)
        return Plan(change, delta, infer(self._knowledge, change, delta))

    def write(self, change: Change) -> Plan:
        plan = self.plan(change)
        self.commit(plan)
        return plan

    def commit(self, plan: Plan) -> None:
        """Stated and inferred facts go in one transaction. It returns once they are on disk."""
        if not plan:
            return
        change, delta, inferred, head = plan.change, plan.delta, plan.inferred, self._knowledge.head
        scope: Scope | None
        if delta.changes_ontology or change.infer_again or change.classified is not None:
            touched, scope, learns = Touched.everything(), None, True
        else:
            touched, scope, learns = reach(delta, inferred, head.last_ordinal)
        versions = version_quads(head.sequence + 1, *delta.ontology_edit) if delta.changes_ontology else set()
        remove = [*delta.remove, *inferred.remove, *change.system_remove]
        add = [*delta.add, *inferred.add, *change.system_add, *versions]
        learns |= not head.learned
        self._commit(change.message, remove, add, touched, delta.last_ordinal, learned=not learns)
        if learns:
            self.learn(scope if head.learned else None)
        self._knowledge.reader.store.sync()

    def learn(self, scope: Scope | None = None) -> None:
        """The learner reads the caches, so its findings follow in a commit of their own.

        If the process dies in between, the head says so, and the next open learns again.
        """
        remove, add = relearned(self._knowledge, scope)
        self._commit("learn", remove, add, Touched(), self._knowledge.head.last_ordinal, learned=True)

    def publish(self, message: str, remove: Collection[Quad], add: Collection[Quad], touched: Touched) -> None:
        """Commit to the learned graphs alone, which need neither validation nor inference."""
        head = self._knowledge.head
        self._commit(message, remove, add, touched.bounded(), head.last_ordinal, head.learned)
        self._knowledge.reader.store.sync()

    def _commit(
        self,
        message: str,
        remove: Collection[Quad],
        add: Collection[Quad],
        touched: Touched,
        last_ordinal: int,
        learned: bool,
    ) -> None:
        knowledge = self._knowledge
        head, outdated, entry = record(knowledge.head, message, touched, last_ordinal, learned)
        try:
            knowledge.reader.store.commit([*remove, *outdated], [*add, *entry])
        except BaseException:
            # An interrupt can arrive just after the store has taken the commit.
            knowledge.advance(knowledge.log.head(), Touched.everything())
            raise
        knowledge.advance(head, touched)
