"""Users, groups and what they have said that they like."""

import re
from collections.abc import Collection, Mapping, MutableMapping
from dataclasses import dataclass, field
from datetime import date
from zoneinfo import ZoneInfo

import polars as pl

from okm.knowledge.base import Knowledge
from okm.knowledge.per_user import PerUserRows, ViewRow
from okm.knowledge.views import RowChange
from okm.rdf.vocabulary import OKM
from okm.settings import zone_named


@dataclass(slots=True)
class Person:
    iri: str
    id: str
    code: int
    timezone: str | None = None
    birth_year: int | None = None
    stated_age: int | None = None
    """The lowest, if the profile has several."""
    groups: frozenset[str] = frozenset()

    @property
    def zone(self) -> ZoneInfo | None:
        return zone_named(self.timezone) if self.timezone else None

    def lowest_age(self, year: int) -> int | None:
        """A birth year allows two ages. This is the younger, which is the safe one for an age limit."""
        if self.birth_year is not None:
            # Asking about a later year must not lift a child's age limit today.
            return max(min(year, date.today().year) - self.birth_year - 1, 0)
        return self.stated_age


class People:
    def __init__(self, knowledge: Knowledge) -> None:
        self._codes = knowledge.users
        self.by_id: MutableMapping[str, Person] = knowledge.pseudonym.directory()
        self.by_iri: dict[str, Person] = {}
        self.groups: dict[str, str] = {}
        """Each group's IRI, by its id."""
        self.members: dict[str, set[str]] = {}
        """By IRIs."""
        self._add(knowledge.follow_view("users", self._on_rows))

    def _on_rows(self, change: RowChange) -> RowChange:
        for iri, kind, id in {row[:3] for row in change.old.rows()}:
            if kind == OKM.Group:
                del self.groups[id]
            else:
                del self.by_id[id]
                for group in self.by_iri.pop(iri).groups:
                    self.members[group].remove(iri)
        self._add(change.new)
        return change

    def _add(self, rows: pl.DataFrame) -> None:
        for iri, kind, id, timezone, born, age, group in rows.iter_rows():
            if kind == OKM.Group:
                self.groups[id] = iri
                continue
            if iri not in self.by_iri:
                self.by_iri[iri] = self.by_id[id] = Person(iri, id, self._codes.add(iri), timezone, born and int(born))
            person = self.by_iri[iri]
            # "25-34" starts with its lowest age; "under 18" and "<18" give none but 0.
            if age and (found := re.match(r"\d+|(?=<|under\b)", age, re.IGNORECASE)):
                lowest = int(found[0] or 0)
                person.stated_age = lowest if person.stated_age is None else min(person.stated_age, lowest)
            if group:
                person.groups |= {group}
                self.members.setdefault(group, set()).add(iri)


@dataclass
class Preference:
    about: str
    weight: float
    condition: dict[str, set[str]] = field(default_factory=dict)
    """For each dimension's property, the values of which the situation must have one."""

    def holds(self, situation: Mapping[str, Collection[str]]) -> bool:
        return all(not wanted.isdisjoint(situation.get(name, ())) for name, wanted in self.condition.items())


class Preferences(PerUserRows[Collection[Preference]]):
    """`of` gives the preferences of a user or a group."""

    view = "preferences"

    def build(self, rows: list[ViewRow]) -> Collection[Preference]:
        found: dict[str, Preference] = {}
        for iri, about, weight, dimension, value in rows:
            preference = found.setdefault(iri, Preference(about, float(weight)))
            if dimension:
                preference.condition.setdefault(dimension, set()).add(value)
        return list(found.values())
