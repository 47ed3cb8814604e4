"""Holds users' stored contexts in memory, and knows which places put people together."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

import polars as pl

from okm.knowledge.arrays import instants
from okm.knowledge.base import Knowledge
from okm.knowledge.fields import Fields, Parameters, Values
from okm.knowledge.views import RowChange
from okm.rdf.terms import Fact, Literal, text_of
from okm.rdf.vocabulary import OKM, Namespace


class PRESENCE(Namespace, prefix="okm"):
    centreLatitude: str
    expires: str
    householdPlace: str
    outdates: str
    personalPlace: str
    presentWith: str
    radiusMetres: str
    within: str


class SENSED(Namespace, prefix="context"):
    activity: str
    latitude: str
    longitude: str
    place: str


@dataclass(eq=False)
class Presence:
    """One stored context."""

    iri: str
    since: float = float("nan")
    expires: float = float("nan")
    """Epoch seconds."""
    facts: list[Fact] = field(default_factory=list)
    company: set[str] = field(default_factory=set)


class Presences:
    """Everyone's stored contexts, by the users' IRIs."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._dimensions = {field.property for field in knowledge[Fields].context.values()}
        self._seconds = 60 * knowledge[Parameters]["presence_minutes"]
        self.by_user: dict[str, list[Presence]] = {}
        """The latest first."""
        self.naming: dict[str, set[str]] = {}
        """For each user, those with a presence that names them as company."""
        self._add(knowledge.follow_view("presences", self._on_rows))

    def _on_rows(self, change: RowChange) -> None:
        gone = set(change.old["part"])
        for user in set(change.old["user"]):
            held = self.by_user.pop(user)
            if kept := [presence for presence in held if presence.iri not in gone]:
                self.by_user[user] = kept
            for other in _company(held) - _company(kept):
                self.naming[other].discard(user)
        self._add(change.new)

    def at(self, user: str, now: float) -> Presence | None:
        for presence in self.by_user.get(user, ()):
            if presence.since <= now < presence.expires:
                return presence
        return None

    def involve_company(self, user: str) -> bool:
        """Whether any stored context, expired or not, names this user as company, or theirs names someone."""
        return bool(self.naming.get(user)) or any(presence.company for presence in self.by_user.get(user, ()))

    def _add(self, rows: pl.DataFrame) -> None:
        found: dict[tuple[str, str], Presence] = {}
        is_time = pl.col("property").is_in([OKM.time, PRESENCE.expires])
        for user, iri, property, value, datatype in rows.sort("property", "value").iter_rows():
            presence = found.setdefault((user, iri), Presence(iri))
            if property in self._dimensions:
                presence.facts.append((property, Literal(value or "", datatype) if datatype else value))
            elif property == PRESENCE.presentWith:
                presence.company.add(value)
                self.naming.setdefault(value, set()).add(user)
        times = rows.filter(is_time).sort(pl.col("property") != OKM.time)
        for (user, iri, property, _, _), time in zip(times.iter_rows(), instants(times["value"]).tolist(), strict=True):
            if property == OKM.time:
                found[user, iri].since, found[user, iri].expires = time, time + self._seconds
            else:
                found[user, iri].expires = time
        for (user, _), presence in found.items():
            self.by_user.setdefault(user, []).append(presence)
        for user in {user for user, _ in found}:
            self.by_user[user].sort(key=lambda presence: (-presence.since, presence.iri))


def _company(presences: Iterable[Presence]) -> set[str]:
    return {other for presence in presences for other in presence.company}


def acquaintances(knowledge: Knowledge) -> Mapping[str, Collection[str]]:
    return dict(knowledge.view("acquaintances").group_by("user").agg("other").iter_rows())


class Sharing(IntEnum):
    """Who counts as being together when they are in a certain place. Each level includes those below it."""

    NOBODY = 0
    GROUP = 1
    ACQUAINTANCES = 2


class Places:
    def __init__(self, knowledge: Knowledge) -> None:
        self._names, self._largest = knowledge[Values], knowledge[Parameters]["meeting_place_metres"]
        self._stated: dict[tuple[str, str], set[str]] = {}
        for place, property, value in knowledge.view("places").iter_rows():
            self._stated.setdefault((place, property), set()).add(value)
        self._relative = {
            text_of(name).casefold(): sharing
            for property, sharing in (
                (PRESENCE.householdPlace, Sharing.GROUP),
                (PRESENCE.personalPlace, Sharing.NOBODY),
            )
            for name in knowledge.ontology.objects(SENSED.place, property)
        }

    def innermost(self, places: Iterable[str]) -> set[str]:
        """The places that do not contain another of them."""
        own = set(places)
        return own - {outer for place in own for outer in self._around(place) if place not in self._around(outer)}

    def sharing(self, place: str) -> Sharing:
        """Everybody's "home" is the same value, so that name puts only the members of one group together."""
        if any(float(radius) > self._largest for radius in self._stated.get((place, PRESENCE.radiusMetres), ())):
            return Sharing.NOBODY
        if (place, PRESENCE.centreLatitude) in self._stated:
            return Sharing.ACQUAINTANCES
        named = (
            other for other in (place, *self._around(place)) if (other, PRESENCE.centreLatitude) not in self._stated
        )
        return min(self._relative.get(self._names.name(other).casefold(), Sharing.ACQUAINTANCES) for other in named)

    def _around(self, place: str) -> Collection[str]:
        return self._stated.get((place, PRESENCE.within), ())
