"""Writes what the learner has found into the learned graphs, where SPARQL clients read it."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from okm.knowledge.arrays import Codes
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Services
from okm.knowledge.history import NO_EVENTS, Events, History
from okm.layout import CATALOGUE_LEARNED, PERSONAL_LEARNED, digest_iri
from okm.learning.ledger import Ledger, Population
from okm.learning.usage import UsageTables
from okm.terms import Quad, boolean, decimal
from okm.vocabulary import OKM, RDF

_OWN = (OKM.reward, OKM.dislikes, OKM.learnedRepeats)


@dataclass(frozen=True)
class Scope:
    """What a commit can have changed, where that is less than everything."""

    after_ordinal: int
    """Events past this ordinal are new."""
    users: Collection[str]
    """The users who have new events."""
    moved_items: Collection[str]
    """The items whose service has changed."""


def relearned(knowledge: Knowledge, scope: Scope | None) -> tuple[set[Quad], set[Quad]]:
    """The quads to remove and to add, so that the learned graphs agree with the events."""
    history, reader = knowledge[History], knowledge.reader
    if scope is None:
        users, events = list(history.by_user), history.everyone()
        stored = set(reader.rule_facts(_OWN, [PERSONAL_LEARNED]))
        weights = reader.subjects_with(RDF.type, [OKM.ContextWeight], [PERSONAL_LEARNED])
    else:
        users, events = _affected(knowledge, scope)
        iris = [knowledge.users.keys[user] for user in users]
        subjects = [*iris, *history.iris(events[events["ordinal"] <= scope.after_ordinal])]
        stored = {quad for quad in reader.about(subjects, [PERSONAL_LEARNED]) if quad[1] in _OWN}
        weights = reader.subjects_with(OKM.learnedFor, iris, [PERSONAL_LEARNED])
    stored.update(reader.about([weight for weight, _ in weights], [PERSONAL_LEARNED]))
    stored.update(reader.rule_facts([OKM.learnedRepeats], [CATALOGUE_LEARNED]))
    found = {*_rewards(history, events), *_of_users(knowledge, users), *_repeats(knowledge)}
    return stored - found, found - stored


def _affected(knowledge: Knowledge, scope: Scope) -> tuple[list[int], Events]:
    """The users to relearn, and the events whose reward may be new: the new ones, and ratings that they replace."""
    history = knowledge[History]
    users = {knowledge.users.get(iri) for iri in scope.users}
    changed = [NO_EVENTS]
    for user in users:
        events = history.of(user)
        new = events["ordinal"] > scope.after_ordinal
        changed.append(events[new | (events["rated"] & np.isin(events["item"], events["item"][new]))])
    if scope.moved_items:
        everyone = history.everyone()
        moved: Codes = np.array([knowledge.items.get(iri) for iri in scope.moved_items])
        users.update(np.unique(everyone["user"][np.isin(everyone["item"], moved)]).tolist())
    return list(users), np.concatenate(changed)


def _rewards(history: History, events: Events) -> list[Quad]:
    events = events[~events["replaced"]]
    rewards = events["reward"].tolist()
    literals = {reward: decimal(reward) for reward in set(rewards)}
    pairs = zip(history.iris(events), rewards, strict=True)
    return [(iri, OKM.reward, literals[reward], PERSONAL_LEARNED) for iri, reward in pairs]


def _of_users(knowledge: Knowledge, users: list[int]) -> list[Quad]:
    ledger, tables = knowledge[Ledger], knowledge[UsageTables]
    quads: list[Quad] = []
    for user in users:
        iri, entries = knowledge.users.keys[user], ledger.of(user)
        for item in entries["item"][entries["disliked"]].tolist():
            quads.append((iri, OKM.dislikes, knowledge.items.keys[item], PERSONAL_LEARNED))
        for dimension, weight in tables.build(tables.history.of(user)).weights.items():
            node = digest_iri("weight", iri, dimension)
            facts = {RDF.type: OKM.ContextWeight, OKM.learnedFor: iri, OKM.dimension: dimension}
            quads += [(node, p, o, PERSONAL_LEARNED) for p, o in facts.items()]
            quads.append((node, OKM.weight, decimal(weight), PERSONAL_LEARNED))
    return quads


def _repeats(knowledge: Knowledge) -> list[Quad]:
    services, learned = knowledge[Services], knowledge[Population].learned_repeats
    subjects = {-1: OKM.noService, **{code: services.iris[code] for code in services.ids}}
    return [(iri, OKM.learnedRepeats, boolean(learned[code]), CATALOGUE_LEARNED) for code, iri in subjects.items()]
