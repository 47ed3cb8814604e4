"""Finds everyone whose age limits a request.

This is a wider set than the user's company (see company.py), because the costs of a mistake differ. Wrong company only
changes the ranking, while a child who is missed is shown something that is not for them.
"""

import time
from collections.abc import Collection, Mapping, Sequence

from okm.knowledge.base import Knowledge
from okm.knowledge.context_facts import Moment
from okm.knowledge.people import People, Person
from okm.rdf.terms import Fact
from okm.situation.company import BY_PLACE, PresenceOf, apart, company, relations
from okm.situation.inferred import Situation, Situations
from okm.situation.presence import Presence, Presences, Sharing
from okm.situation.sensing import viewer_ages

# A request is about the present if its time is at most this far from the clock.
ABOUT_NOW_SECONDS = 3600
# A sensor whose clock runs fast stores a context that has not begun yet. Up to this much ahead, it counts already.
CLOCK_SKEW_SECONDS = 300
_DAY_SECONDS = 24 * 3600


def is_about_now(start: Moment, end: Moment) -> bool:
    """Whether the time that a request asks about includes the present, or comes close to it."""
    last = end.local.timestamp() + (0 if end.has_hour else _DAY_SECONDS)
    return start.local.timestamp() - ABOUT_NOW_SECONDS <= time.time() <= last + ABOUT_NOW_SECONDS


def audience_ages(
    knowledge: Knowledge,
    person: Person | None,
    named: Sequence[Person],
    given: Collection[Fact],
    moment: Moment,
    *,
    also_now: bool,
) -> dict[Fact, str]:
    """The ages of the people who are present at a moment, and with `also_now`, of those who are present now.

    `named` are the people whom the request names, and `given` is the context that it gives.
    """
    presences, people = knowledge[Presences], knowledge[People].by_iri
    if not presences.by_user:
        return {}
    # Whoever holds a user's own token can claim to be anywhere, and the limit then tells them whether a child is
    # there. So for such a token, only the user's own groups are looked for by place.
    related = relations(knowledge, person, acquainted=BY_PLACE.get()) if person else {}
    if not (related or named or (person and presences.involve_company(person.iri))):
        return {}
    found = _audience(knowledge, person, named, related, given, moment.local.timestamp())
    if also_now:
        found = _audience(knowledge, person, named, related, given, time.time()) | found
    return viewer_ages([people[iri] for iri in sorted(found) if iri in people], moment, found)


def _audience(
    knowledge: Knowledge,
    person: Person | None,
    named: Sequence[Person],
    related: Mapping[str, Sharing],
    given: Collection[Fact],
    when: float,
) -> dict[str, str]:
    """The IRIs of the people who may be watching at `when`, each with how that is known."""
    presences, situations = knowledge[Presences], knowledge[Situations]

    def presence_of(user: str) -> Presence | None:
        return presences.at(user, when) or presences.at(user, when + CLOCK_SKEW_SECONDS)

    requested = situations.of(given)
    whereabouts, found = [requested], dict[str, str]()
    if person:
        own = presence_of(person.iri)
        if own and not apart(knowledge, requested, stored := situations.of(own.facts)):
            # Coordinates in a request do not contradict a stored place name, so the user may be at either.
            whereabouts = [situations.of({*given, *own.facts}), stored, requested] if given else [stored]
            found = dict.fromkeys(own.company, "stored context")
        for here in whereabouts:
            found = company(knowledge, person, here, related, presence_of) | found
    _add_their_company(knowledge, found, [*found, *(other.iri for other in named)], whereabouts[0], presence_of)
    found.pop(person.iri if person else "", None)
    return found


def _add_their_company(
    knowledge: Knowledge, found: dict[str, str], present: list[str], here: Situation, presence_of: PresenceOf
) -> None:
    """A child with no device of their own is known only from the stored context of the adult who is with them."""
    people = knowledge[People].by_iri
    while present:
        user = present.pop()
        presence = presence_of(user)
        if presence is None or user not in people or apart(knowledge, here, knowledge[Situations].of(presence.facts)):
            continue
        for other in sorted(presence.company - found.keys()):
            found[other] = f"{people[user].id}'s stored context: with them"
            present.append(other)
