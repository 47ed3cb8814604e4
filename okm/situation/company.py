"""Works out who is with a user, from everyone's stored contexts.

This is code rather than a rule. When a fact that a rule reads changes, the rule runs again on every past event, and
stored contexts change all the time.
"""

from collections.abc import Callable, Mapping
from contextvars import ContextVar

from okm.geography import distance_metres
from okm.knowledge.base import Knowledge
from okm.knowledge.fields import Parameters, Values
from okm.knowledge.people import People, Person
from okm.situation.inferred import Situation, Situations
from okm.situation.presence import SENSED, Places, Presence, Presences, Sharing, acquaintances

BY_PLACE = ContextVar("by_place", default=True)
"""Whether company is sensed by place. It is off for a user's own token, whose holder can claim to be anywhere and
could find out that way where other people are."""

PresenceOf = Callable[[str], Presence | None]
"""Gives the stored context of the user with this IRI, if it holds at the time in question."""


def is_located(situation: Situation) -> bool:
    return SENSED.place in situation.texts or _point(situation) is not None


def relations(knowledge: Knowledge, person: Person, *, acquainted: bool = True) -> dict[str, Sharing]:
    """The members of a user's groups who have a stored context, and the user's acquaintances if those are wanted."""
    related: dict[str, Sharing] = {}
    if acquainted:
        related = dict.fromkeys(knowledge[acquaintances].get(person.iri, ()), Sharing.ACQUAINTANCES)
    for group in person.groups:
        members = knowledge[Presences].by_user.keys() & knowledge[People].members[group]
        related.update(dict.fromkeys(members, Sharing.GROUP))
    related.pop(person.iri, None)
    return related


def company(
    knowledge: Knowledge,
    person: Person,
    here: Situation | None,
    related: Mapping[str, Sharing],
    presence_of: PresenceOf,
) -> dict[str, str]:
    """The IRIs of the people whose own stored contexts put them with the user, each with how that is known.

    They are the `related` people who are in the same spot, and anyone who names the user and is not somewhere else.
    If `here` is None, no places are compared.
    """
    people, found = knowledge[People].by_iri, {}
    if not (here and is_located(here)):
        related = {}
    for other in {*related, *knowledge[Presences].naming.get(person.iri, ())} - {person.iri}:
        if other in people and (presence := presence_of(other)):
            there = knowledge[Situations].of(presence.facts)
            how = _together(knowledge, here, there, related[other]) if here and other in related else None
            if not how and person.iri in presence.company and not (here and apart(knowledge, here, there)):
                how = "names this user"
            if how:
                found[other] = f"{people[other].id}'s stored context: {how}"
    return found


def apart(knowledge: Knowledge, here: Situation, there: Situation) -> bool:
    """Whether two situations are known to be in different places."""
    if (metres := _metres(here, there)) is not None:
        return metres > knowledge[Parameters]["together_metres"] and not _shared(knowledge, here, there)
    return SENSED.place in here.texts and SENSED.place in there.texts and not _shared(knowledge, here, there)


def _together(knowledge: Knowledge, here: Situation, there: Situation, relation: Sharing) -> str | None:
    """Why two people with this relation count as being together, or None if they do not."""
    metres, parameters, places = _metres(here, there), knowledge[Parameters], knowledge[Places]
    if metres is not None and metres <= parameters["together_metres"]:
        return "close by"
    if metres is None or metres <= 2 * parameters["meeting_place_metres"]:
        for place in sorted(_shared(knowledge, here, there)):
            if places.sharing(place) >= relation:
                return f"also at {knowledge[Values].name(place)}"
    return None


def _shared(knowledge: Knowledge, here: Situation, there: Situation) -> set[str]:
    """The places that two situations have in common.

    Someone on the sofa shares "home" with someone who is only known to be at home, but not with someone in the kitchen.
    """
    places = knowledge[Places]
    ours, theirs = (set(situation.texts.get(SENSED.place, ())) for situation in (here, there))
    return places.innermost(ours) & theirs | places.innermost(theirs) & ours


def _point(situation: Situation) -> tuple[float, float] | None:
    north, east = situation.number(SENSED.latitude), situation.number(SENSED.longitude)
    return None if north is None or east is None else (north, east)


def _metres(here: Situation, there: Situation) -> float | None:
    ours, theirs = _point(here), _point(there)
    return float(distance_metres(*ours, *theirs)) if ours and theirs else None
