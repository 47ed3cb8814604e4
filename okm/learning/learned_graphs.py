"""Keeps the learned graphs, which SPARQL clients read, in step with the events.

They hold each event's reward, each user's dislikes, unfinished items and context weights, and each service's
repeat policy.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from okm.knowledge.arrays import NONE, among, joined
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Services
from okm.knowledge.history import NO_EVENTS, Events, History
from okm.knowledge.log import ELSEWHERE, LOG, commit_iri
from okm.learning.totals import Population, UsageTotals
from okm.learning.usage import UsageTables
from okm.rdf.columnar import PropertyTable, Quads
from okm.rdf.layout import CATALOGUE_LEARNED, PERSONAL_LEARNED, SYSTEM, digest_iri
from okm.rdf.terms import Quad, Term, boolean, decimal, integer
from okm.rdf.vocabulary import OKM, RDF

_USERS_KEPT = 10_000
_NOTE = "learnAfter"


@dataclass(frozen=True)
class LearningScope:
    """What must be learned again after a commit that only adds events or changes items' services or lengths."""

    after_ordinal: int
    """Events past this ordinal are new."""
    users: Collection[str]
    """The users who have new events."""
    moved_items: Collection[str]
    """The items whose service or length has changed."""

    def note(self, sequence: int) -> list[Quad]:
        """For the commit's log record, so that a process that dies before it has learned leaves little to do."""
        return [] if self.moved_items else [(commit_iri(sequence), LOG + _NOTE, integer(self.after_ordinal), SYSTEM)]

    @classmethod
    def noted(cls, knowledge: Knowledge) -> "LearningScope | None":
        """That of the last commit, if it is the only one that has not been learned from."""
        head = knowledge.head
        if head.learned or (after := knowledge.log.facts(commit_iri(head.sequence)).get(_NOTE)) is None:
            return None
        histories = knowledge[History].by_user.items()
        users = [knowledge.users.keys[user] for user, events in histories if (events["ordinal"] > int(after)).any()]
        return cls(int(after), users, ())


class StoredLearning:
    """Remembers some of what the learned graphs hold, so that a write need not read it back."""

    def __init__(self, knowledge: Knowledge) -> None:
        knowledge.depend_on(ELSEWHERE)
        self.weights: dict[str, set[Quad]] = {}
        """By the user's IRI."""
        self.repeats: set[Quad] | None = None

    def clear(self) -> None:
        self.weights, self.repeats = {}, None


def relearned(knowledge: Knowledge, scope: LearningScope | None) -> tuple[set[Quad], Quads]:
    """The quads to remove and to add, so that the learned graphs agree with the events.

    With no scope, everything is compared. If the quads are then not stored, clear `knowledge[StoredLearning]`.
    """
    known = knowledge[StoredLearning]
    if scope is None:
        known.clear()
    stored, wanted, new_rewards = _within(knowledge, scope) if scope else _everything(knowledge)
    if len(known.weights) > _USERS_KEPT:
        known.weights = {}
    stored.update(known.repeats or knowledge.reader.rule_facts([OKM.learnedRepeats], [CATALOGUE_LEARNED]))
    known.repeats = set(_repeats(knowledge))
    wanted |= known.repeats
    return stored - wanted, Quads(wanted - stored, new_rewards)


def _everything(knowledge: Knowledge) -> tuple[set[Quad], set[Quad], PropertyTable]:
    """What is stored about all events and users, and what should be."""
    history, reader, totals = knowledge[History], knowledge.reader, knowledge[UsageTotals]
    stored = set(
        reader.rule_facts([OKM.reward, OKM.dislikes, OKM.leftUnfinished, OKM.learnedRepeats], [PERSONAL_LEARNED])
    )
    nodes = reader.subjects_with(RDF.type, [OKM.ContextWeight], [PERSONAL_LEARNED])
    stored.update(reader.about([node for node, _ in nodes], [PERSONAL_LEARNED]))
    wanted = set(_rewards(history, history.everyone()).quads())
    wanted.update(*_weights(knowledge, list(history.by_user)).values())
    for user in history.by_user:
        entries = totals.of(user)
        wanted.update(_dislike(knowledge, user, item) for item in entries["item"][entries["disliked"]].tolist())
        wanted.update(_unfinished(knowledge, user, item) for item in entries["item"][entries["unfinished"]].tolist())
    return stored, wanted, _rewards(history, NO_EVENTS)


def _within(knowledge: Knowledge, scope: LearningScope) -> tuple[set[Quad], set[Quad], PropertyTable]:
    """The same for what a commit can have changed, and apart from that the rewards of its new events."""
    history, reader, known = knowledge[History], knowledge.reader, knowledge[StoredLearning]
    users = {knowledge.users.get(iri) for iri in scope.users}
    new, earlier_ratings = _new_events(history, users, scope.after_ordinal)
    stored: set[Quad] = set()
    wanted: set[Quad] = set()

    if len(earlier_ratings):
        stored.update(q for q in reader.about(history.iris(earlier_ratings), [PERSONAL_LEARNED]) if q[1] == OKM.reward)
        wanted.update(_rewards(history, earlier_ratings).quads())

    # Only a like, a dislike or a rating changes a dislike. To add or remove a quad twice does no harm.
    verdicts = new.compress(new["verdict"])
    for user, item in set(zip(verdicts["user"].tolist(), verdicts["item"].tolist(), strict=True)):
        if item != NONE:
            entries = knowledge[UsageTotals].of(user)
            is_disliked = entries["disliked"][entries["item"].searchsorted(item)]
            (wanted if is_disliked else stored).add(_dislike(knowledge, user, item))

    timed = history.on_timed_items(new)
    if scope.moved_items:
        everyone, moved = history.everyone(), [knowledge.items.get(iri) for iri in scope.moved_items]
        users.update(np.unique(everyone["user"][np.isin(everyone["item"], moved)]).tolist())
        # A new length changes the share of the item that each earlier play was.
        retimed = everyone.compress(everyone["timed"] & np.isin(everyone["item"], moved))
        timed, earlier = joined([timed, retimed]), retimed.compress(retimed["ordinal"] <= scope.after_ordinal)
        stored.update(q for q in reader.about(history.iris(earlier), [PERSONAL_LEARNED]) if q[1] == OKM.reward)
        wanted.update(_rewards(history, earlier).quads())
    for user, item in set(zip(timed["user"].tolist(), timed["item"].tolist(), strict=True)):
        entries = knowledge[UsageTotals].of(user)
        is_unfinished = entries["unfinished"][entries["item"].searchsorted(item)]
        (wanted if is_unfinished else stored).add(_unfinished(knowledge, user, item))

    weights = _weights(knowledge, list(users))
    if unread := weights.keys() - known.weights.keys():
        nodes = reader.subjects_with(OKM.learnedFor, unread, [PERSONAL_LEARNED])
        stored.update(reader.about([node for node, _ in nodes], [PERSONAL_LEARNED]))
    stored.update(*(known.weights.get(user, ()) for user in weights))
    wanted.update(*weights.values())
    known.weights.update(weights)
    return stored, wanted, _rewards(history, new)


def _new_events(history: History, users: Collection[int], after_ordinal: int) -> tuple[Events, Events]:
    """These users' events after an ordinal, and their earlier ratings that one of those may have replaced."""
    new, earlier = [NO_EVENTS], [NO_EVENTS]
    for user in users:
        events = history.of(user)
        is_new = events["ordinal"] > after_ordinal
        new.append(latest := events if is_new.all() else events.compress(is_new))
        if np.count_nonzero(latest["rated"]):
            earlier.append(events.compress(events["rated"] & ~is_new & among(events["item"], latest["item"])))
    return joined(new), joined(earlier)


def _rewards(history: History, events: Events) -> PropertyTable:
    if events["replaced"].any():
        events = events.compress(~events["replaced"])
    cells: dict[float, tuple[Term, ...]] = {reward: (decimal(reward),) for reward in set(events["reward"].tolist())}
    column = [cells[reward] for reward in events["reward"].tolist()]
    return PropertyTable(PERSONAL_LEARNED, history.iris(events), {OKM.reward: column})


def _dislike(knowledge: Knowledge, user: int, item: int) -> Quad:
    return knowledge.users.keys[user], OKM.dislikes, knowledge.items.keys[item], PERSONAL_LEARNED


def _unfinished(knowledge: Knowledge, user: int, item: int) -> Quad:
    return knowledge.users.keys[user], OKM.leftUnfinished, knowledge.items.keys[item], PERSONAL_LEARNED


def _weights(knowledge: Knowledge, users: list[int]) -> dict[str, set[Quad]]:
    """Each user's context weights, by the user's IRI."""
    found: dict[str, set[Quad]] = {}
    for user, weights in zip(users, knowledge[UsageTables].weights(users), strict=True):
        iri = knowledge.users.keys[user]
        found[iri] = set()
        for dimension, weight in weights.items():
            node = digest_iri("weight", iri, dimension)
            about: dict[str, Term] = {RDF.type: OKM.ContextWeight, OKM.learnedFor: iri, OKM.dimension: dimension}
            found[iri].update((node, p, o, PERSONAL_LEARNED) for p, o in {**about, OKM.weight: decimal(weight)}.items())
    return found


def _repeats(knowledge: Knowledge) -> list[Quad]:
    services, learned = knowledge[Services], knowledge[Population].learned_repeats
    subjects = {-1: OKM.noService, **{code: services.iris[code] for code in services.ids}}
    return [(iri, OKM.learnedRepeats, boolean(learned[code]), CATALOGUE_LEARNED) for code, iri in subjects.items()]
