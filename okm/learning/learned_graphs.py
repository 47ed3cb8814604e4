"""Writes what the learner has found into the learned graphs, where SPARQL clients read it."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from okm.knowledge.arrays import Codes, joined
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Services
from okm.knowledge.history import NO_EVENTS, Events, History
from okm.knowledge.log import ELSEWHERE, LOG, commit_iri
from okm.learning.totals import Ledger, Population
from okm.learning.usage import UsageTables
from okm.rdf.columnar import Cohort, Quads
from okm.rdf.layout import CATALOGUE_LEARNED, PERSONAL_LEARNED, SYSTEM, digest_iri
from okm.rdf.terms import Quad, Term, Triple, boolean, decimal, integer
from okm.rdf.vocabulary import OKM, RDF

_OWN = (OKM.reward, OKM.dislikes, OKM.learnedRepeats)
_USERS_KEPT = 10_000
_NOTE = "learnAfter"


@dataclass(frozen=True)
class Scope:
    """What a commit can have changed, where that is less than everything."""

    after_ordinal: int
    """Events past this ordinal are new."""
    users: Collection[str]
    """The users who have new events."""
    moved_items: Collection[str]
    """The items whose service has changed."""

    def note(self, sequence: int) -> list[Quad]:
        """For the commit's log record, so that a process that dies before it has learned leaves little to do."""
        return [] if self.moved_items else [(commit_iri(sequence), LOG + _NOTE, integer(self.after_ordinal), SYSTEM)]

    @classmethod
    def noted(cls, knowledge: Knowledge) -> "Scope | None":
        """That of the last commit, if it is the only one that has not been learned from."""
        head = knowledge.head
        if head.learned or (after := knowledge.log.facts(commit_iri(head.sequence)).get(_NOTE)) is None:
            return None
        histories = knowledge[History].by_user.items()
        users = [knowledge.users.keys[user] for user, events in histories if (events["ordinal"] > int(after)).any()]
        return cls(int(after), users, ())


class Published:
    """What the learned graphs were last given, so that a write need not read it back. Any of it may be dropped."""

    def __init__(self, knowledge: Knowledge) -> None:
        knowledge.depend_on(ELSEWHERE)
        self.of_users: dict[str, set[Quad]] = {}
        self.repeats: set[Quad] | None = None

    def clear(self) -> None:
        self.of_users, self.repeats = {}, None


def relearned(knowledge: Knowledge, scope: Scope | None) -> tuple[set[Quad], Quads]:
    """The quads to remove and to add, so that the learned graphs agree with the events.

    If they are then not stored, `knowledge[Published]` must be cleared.
    """
    history, reader, known = knowledge[History], knowledge.reader, knowledge[Published]
    if scope is None or len(known.of_users) > _USERS_KEPT:
        known.clear()
    if scope is None:
        users, old, new = list(history.by_user), history.everyone(), NO_EVENTS
        stored = set(reader.rule_facts(_OWN, [PERSONAL_LEARNED]))
        weights = reader.subjects_with(RDF.type, [OKM.ContextWeight], [PERSONAL_LEARNED])
    else:
        users, events = _affected(knowledge, scope)
        is_new = events["ordinal"] > scope.after_ordinal
        old, new = events.compress(~is_new), events.compress(is_new)
        iris = [knowledge.users.keys[user] for user in users]
        unknown = [iri for iri in iris if iri not in known.of_users]
        stored = {quad for quad in reader.about([*unknown, *history.iris(old)], [PERSONAL_LEARNED]) if quad[1] in _OWN}
        stored.update(*(known.of_users.get(iri, ()) for iri in iris))
        weights = reader.subjects_with(OKM.learnedFor, unknown, [PERSONAL_LEARNED])
    stored.update(reader.about([weight for weight, _ in weights], [PERSONAL_LEARNED]))
    stored.update(known.repeats or reader.rule_facts([OKM.learnedRepeats], [CATALOGUE_LEARNED]))
    of_users, known.repeats = _of_users(knowledge, users), set(_repeats(knowledge))
    if scope:
        known.of_users.update(of_users)
    found = known.repeats.union(_rewards(history, old).quads(), *of_users.values())
    return stored - found, Quads(found - stored, _rewards(history, new))


def _affected(knowledge: Knowledge, scope: Scope) -> tuple[list[int], Events]:
    """The users to relearn, and the events whose reward may be new: the new ones, and ratings that they replace."""
    history = knowledge[History]
    users = {knowledge.users.get(iri) for iri in scope.users}
    changed = [NO_EVENTS]
    for user in users:
        events = history.of(user)
        new = events["ordinal"] > scope.after_ordinal
        if (rated := events["rated"]).any():
            new |= rated & np.isin(events["item"], events["item"][new])
        changed.append(events.compress(new))
    if scope.moved_items:
        everyone = history.everyone()
        moved: Codes = np.array([knowledge.items.get(iri) for iri in scope.moved_items])
        users.update(np.unique(everyone["user"][np.isin(everyone["item"], moved)]).tolist())
    return list(users), joined(changed)


def _rewards(history: History, events: Events) -> Cohort:
    events = events.compress(~events["replaced"])
    rewards = events["reward"].tolist()
    cells: dict[float, tuple[Term, ...]] = {reward: (decimal(reward),) for reward in set(rewards)}
    return Cohort(PERSONAL_LEARNED, history.iris(events), {OKM.reward: [cells[reward] for reward in rewards]})


def _of_users(knowledge: Knowledge, users: list[int]) -> dict[str, set[Quad]]:
    ledger, items, found = knowledge[Ledger], knowledge.items.keys, {}
    for user, weights in zip(users, knowledge[UsageTables].weights(users), strict=True):
        iri, entries = knowledge.users.keys[user], ledger.of(user)
        facts: list[Triple] = [
            (iri, OKM.dislikes, items[item]) for item in entries["item"][entries["disliked"]].tolist()
        ]
        for dimension, weight in weights.items():
            node = digest_iri("weight", iri, dimension)
            about: dict[str, Term] = {RDF.type: OKM.ContextWeight, OKM.learnedFor: iri, OKM.dimension: dimension}
            facts += [(node, p, o) for p, o in {**about, OKM.weight: decimal(weight)}.items()]
        found[iri] = {(*fact, PERSONAL_LEARNED) for fact in facts}
    return found


def _repeats(knowledge: Knowledge) -> list[Quad]:
    services, learned = knowledge[Services], knowledge[Population].learned_repeats
    subjects = {-1: OKM.noService, **{code: services.iris[code] for code in services.ids}}
    return [(iri, OKM.learnedRepeats, boolean(learned[code]), CATALOGUE_LEARNED) for code, iri in subjects.items()]
