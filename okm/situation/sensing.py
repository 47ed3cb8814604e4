"""Completes what a request or a live event says with what is stored: the user's context, schedule and company."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from okm.errors import InputError, nearest
from okm.knowledge.base import Knowledge
from okm.knowledge.context_facts import Moment
from okm.knowledge.people import People, Person
from okm.knowledge.schedules import Schedules
from okm.rdf.terms import Fact, Term, integer
from okm.rdf.vocabulary import CONTEXT, OKM, PREFIXES
from okm.situation.company import BY_PLACE, apart, company, is_located, relations
from okm.situation.inferred import Situation, Situations
from okm.situation.presence import PRESENCE, SENSED, Presences

_ALONE = (CONTEXT.companion, PREFIXES["companion"] + "alone")


@dataclass(slots=True)
class Sensed:
    """The facts that the rules start from. Each maps to its origin, such as "request" or "schedule"."""

    context: dict[Fact, str]
    people: dict[Fact, str] = field(default_factory=dict)
    """What the rules are told of who is there."""
    others: Sequence[Person] = ()

    def add(self, facts: Iterable[Fact], origin: str) -> None:
        """A dimension that already has a value keeps it."""
        settled = dict(self.context.keys())
        for fact in facts:
            if fact[0] not in settled:
                self.context[fact] = origin


def check_ids(name: str, ids: Sequence[str]) -> None:
    """Refuse ids of the wrong type. A number would be an unknown user, and a string would be read letter by letter."""
    if isinstance(ids, str):
        raise InputError(f"{name} takes a list of ids, such as [{ids!r}]")
    for id in ids or ():
        if not isinstance(id, str):
            raise InputError(f"{name}: an id is text; pass {str(id)!r}, not {id!r}")


def named_company(knowledge: Knowledge, user: str | None, ids: Sequence[str]) -> list[Person]:
    if not ids:
        return []
    check_ids("with", ids)
    people = knowledge[People].by_id
    for id in ids:
        if id not in people:
            # Ignoring a mistyped id could switch off a child's age limit.
            raise InputError(f"with: there is no user {id!r}; {nearest(id, people)}")
    return [people[id] for id in dict.fromkeys(ids) if id != user]


def sensed(
    knowledge: Knowledge, person: Person | None, named: Sequence[Person], moment: Moment, given: Sequence[Fact]
) -> Sensed:
    """For each dimension, take the given value, or else the stored context's, or else the schedule's."""
    found = Sensed(dict.fromkeys(given, "request"))
    found.add(moment.facts, "time")
    near: Mapping[str, str] = {}
    if person:
        if knowledge[Presences].by_user:
            near = _add_presence(knowledge, found, person, moment.local.timestamp(), bool(named))
        if activities := knowledge[Schedules].activities(person.iri, moment):
            found.add([(SENSED.activity, activity) for activity in activities], "schedule")
    nearby = [knowledge[People].by_iri[iri] for iri in near] if near else []
    found.others = named or nearby
    found.people = present(person, found.others, moment, {} if named else near)
    if nearby:
        # Naming the company does not send a child out of the room, so everyone who is sensed counts for the age rule.
        found.people = viewer_ages(nearby, moment, near) | found.people
    return found


def present(
    person: Person | None, others: Sequence[Person], moment: Moment, near: Mapping[str, str] | None = None
) -> dict[Fact, str]:
    """The facts about who is there. `near` gives the origin for each person whom the request does not name."""
    near = near or {}
    facts: dict[Fact, str] = {(OKM.viewer, person.iri): "request"} if person else {}
    for other in others:
        facts[OKM.with_, other.iri] = near.get(other.iri, "request")
    return facts | viewer_ages([*others, person] if person else others, moment, near)


def viewer_ages(viewers: Sequence[Person], moment: Moment, near: Mapping[str, str]) -> dict[Fact, str]:
    """An okm:viewerAge fact for each viewer whose age is known."""
    ages: dict[Fact, str] = {}
    for viewer in viewers:
        if (age := viewer.lowest_age(moment.local.year)) is not None:
            how = f"; present by {near[viewer.iri]}" if viewer.iri in near else ""
            ages[OKM.viewerAge, integer(age)] = f"{viewer.id}'s profile{how}"
    return ages


def outdated_by(knowledge: Knowledge, facts: Iterable[Fact], stored: Situation) -> set[Term]:
    """The stored dimensions that new facts make out of date, as a new network does the stored bandwidth."""
    return {
        other
        for property, value in facts
        if value not in stored.facts.get(property, ())
        for other in knowledge.ontology.objects(property, PRESENCE.outdates)
    }


def _add_presence(knowledge: Knowledge, found: Sensed, person: Person, now: float, accompanied: bool) -> dict[str, str]:
    """Add the user's stored context to `found`. It returns the IRIs of the people nearby, each with its origin."""
    by_place = BY_PLACE.get()
    situations, presence = knowledge[Situations], knowledge[Presences].at(person.iri, now)
    if presence is None:
        return _nearby(knowledge, person, situations.of(found.context) if by_place else None, now, ())
    stored = situations.of(presence.facts)
    moved = apart(knowledge, situations.of(found.context), stored)
    outdated = outdated_by(knowledge, found.context, stored)
    if accompanied or moved:
        outdated.add(CONTEXT.companion)
    found.add([fact for fact in presence.facts if fact[0] not in outdated], "stored context")
    here = situations.of(found.context) if by_place else None
    near = _nearby(knowledge, person, here, now, () if moved else presence.company)
    if by_place and is_located(stored) and not (near or accompanied or moved):
        found.add([_ALONE], "stored context: nobody else is there")
    return near


def _nearby(
    knowledge: Knowledge, person: Person, here: Situation | None, now: float, named: Iterable[str]
) -> dict[str, str]:
    """The people `named` in the user's stored context, and those whom their own stored contexts put with the user."""
    presences, people = knowledge[Presences], knowledge[People].by_iri
    related = relations(knowledge, person) if here and is_located(here) else {}
    found = company(knowledge, person, here, related, lambda user: presences.at(user, now))
    found |= dict.fromkeys(named, "stored context")
    return {other: found[other] for other in sorted(found) if other in people and other != person.iri}
