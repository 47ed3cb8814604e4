"""Writes what the learner has found into the learned graphs, where SPARQL clients read it."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from okm.knowledge.arrays import Codes, joined
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Services
from okm.knowledge.history import NO_EVENTS, Events, History
from okm.layout import CATALOGUE_LEARNED, PERSONAL_LEARNED, digest_iri
from okm.learning.ledger import Ledger, Population
from okm.learning.usage import UsageTables
from okm.terms import Quad, Term, Triple, boolean, decimal
from okm.vocabulary import OKM, RDF

_OWN = (OKM.reward, OKM.dislikes, OKM.learnedRepeats)
_USERS_KEPT = 10_000


@dataclass(frozen=True)
class Scope:
    """What a commit can have changed, where that is less than everything."""

    after_ordinal: int
    """Events past this ordinal are new."""
    users: Collection[str]
    """The users who have new events."""
    moved_items: Collection[str]
    """The items whose service has changed."""


class Published:
    """What the learned graphs were last given, so that a write need not read it back. Any of it may be dropped."""

    def __init__(self, _: Knowledge) -> None:
        self.of_users: dict[str, set[Quad]] = {}
        self.repeats: set[Quad] | None = None

    def clear(self) -> None:
        self.of_users, self.repeats = {}, None


def relearned(knowledge: Knowledge, scope: Scope | None) -> tuple[set[Quad], set[Quad]]:
    """The quads to remove and to add, so that the learned graphs agree with the events.

    If they are then not stored, `knowledge[Published]` must be cleared.
    """
    history, reader, known = knowledge[History], knowledge.reader, knowledge[Published]
    if scope is None or len(known.of_users) > _USERS_KEPT:
        known.clear()
    if scope is None:
        users, events = list(history.by_user), history.everyone()
        stored = set(reader.rule_facts(_OWN, [PERSONAL_LEARNED]))
        weights = reader.subjects_with(RDF.type, [OKM.ContextWeight], [PERSONAL_LEARNED])
    else:
        users, events = _affected(knowledge, scope)
        iris = [knowledge.users.keys[user] for user in users]
        unknown = [iri for iri in iris if iri not in known.of_users]
        subjects = [*unknown, *history.iris(events[events["ordinal"] <= scope.after_ordinal])]
        stored = {quad for quad in reader.about(subjects, [PERSONAL_LEARNED]) if quad[1] in _OWN}
        stored.update(*(known.of_users.get(iri, ()) for iri in iris))
        weights = reader.subjects_with(OKM.learnedFor, unknown, [PERSONAL_LEARNED])
    stored.update(reader.about([weight for weight, _ in weights], [PERSONAL_LEARNED]))
    stored.update(known.repeats or reader.rule_facts([OKM.learnedRepeats], [CATALOGUE_LEARNED]))
    of_users, known.repeats = _of_users(knowledge, users), set(_repeats(knowledge))
    if scope:
        known.of_users.update(of_users)
    found = known.repeats.union(_rewards(history, events), *of_users.values())
    return stored - found, found - stored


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


def _rewards(history: History, events: Events) -> list[Quad]:
    events = events[~events["replaced"]]
    rewards = events["reward"].tolist()
    literals = {reward: decimal(reward) for reward in set(rewards)}
    pairs = zip(history.iris(events), rewards, strict=True)
    return [(iri, OKM.reward, literals[reward], PERSONAL_LEARNED) for iri, reward in pairs]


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
