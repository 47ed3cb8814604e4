"""Resolves what a caller asks against the knowledge: who, when, in which situation and service."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import cached_property

import numpy as np

from okm.errors import InputError, nearest
from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Services
from okm.knowledge.context import Fact, Moment, merged, moment_of
from okm.knowledge.history import Events, History
from okm.knowledge.people import People, Person, Preference, Preferences
from okm.learning.ledger import Entries, Ledger, entries_of
from okm.model import Ask, Time
from okm.recommend.cursor import Cursor, decoded
from okm.recommend.situation import Situation, Situations
from okm.terms import integer
from okm.times import WrittenTime, parse_time
from okm.vocabulary import OKM

MAX_LIMIT = 10_000


@dataclass
class Request:
    knowledge: Knowledge
    ask: Ask
    person: Person | None
    """None for a user who is not known."""
    others: Sequence[Person]
    moment: Moment
    until: float
    """Epoch seconds; the moment itself unless the caller looks ahead."""
    situation: Situation
    service: int
    """A service's code, or NONE for the whole catalogue."""
    cursor: Cursor | None
    notes: list[str] = field(default_factory=list)
    recent: Events | None = None
    """Events that the request itself gives, as for a visitor with no account. Their `user` is this request's."""

    @property
    def user(self) -> int:
        return self.person.code if self.person else NONE

    @cached_property
    def events(self) -> Events:
        """The user's history in order, with the recent events last."""
        stored = self.knowledge[History].of(self.user)
        return stored if self.recent is None else np.concatenate([stored, self.recent])

    @cached_property
    def entries(self) -> Entries:
        """What those events add up to, item by item."""
        return self.knowledge[Ledger].of(self.user) if self.recent is None else entries_of(self.events)

    @cached_property
    def now(self) -> float:
        return self.moment.local.timestamp()

    @cached_property
    def preferences(self) -> list[Preference]:
        """The user's stated preferences that hold in this situation."""
        held = self.knowledge[Preferences].of(self.person.iri) if self.person else ()
        return [preference for preference in held if preference.holds(self.situation.texts)]

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def resolved(knowledge: Knowledge, ask: Ask, workspace_zone: tzinfo) -> Request:
    _check_types(ask)
    people = knowledge[People].by_id
    person = people.get(ask.user) if ask.user is not None else None
    zone = (person.zone if person else None) or workspace_zone
    cursor = decoded(ask.cursor) if ask.cursor else None
    moment = moment_at(ask.time or (cursor.time if cursor else None), zone, "time")
    until = moment_at(ask.until, zone, "until") if ask.until else moment
    if until.local < moment.local:
        raise InputError(f"until ({until.local.isoformat()}) is before time ({moment.local.isoformat()})")
    for id in ask.with_:
        if id not in people:
            # To go on without them would switch off the age rule for a child whose id is mistyped.
            raise InputError(f"with: there is no user {id!r}; {nearest(id, people)}")
    others = [people[id] for id in dict.fromkeys(ask.with_) if id != ask.user]
    situations = knowledge[Situations]
    given, notes = situations.given(ask.context)
    situation = situations.of(merged(given, moment.facts), present(person, others, moment))
    service = service_code(knowledge, ask.service)
    return Request(
        knowledge, ask, person, others, moment, until.local.timestamp(), situation, service, cursor, [*notes]
    )


def present(person: Person | None, others: Sequence[Person], moment: Moment) -> list[Fact]:
    """What the rules are told of who is there."""
    facts: list[Fact] = [(OKM.viewer, person.iri)] if person else []
    facts += [(OKM.with_, other.iri) for other in others]
    ages = [viewer.lowest_age(moment.local.year) for viewer in (person, *others) if viewer]
    return facts + [(OKM.viewerAge, integer(age)) for age in ages if age is not None]


def service_code(knowledge: Knowledge, id: str | None) -> int:
    known = knowledge[Services].by_id
    if id is not None and id not in known:
        raise InputError(f"there is no service {id!r}; {nearest(id, known)}")
    return NONE if id is None else known[id]


def moment_at(time: Time | None, zone: tzinfo, name: str) -> Moment:
    if time is None:
        return Moment(datetime.now(zone))
    if not isinstance(time, str):
        return moment_of(WrittenTime(time, getattr(time, "tzinfo", None) not in (None, UTC)), zone, zone)
    try:
        return moment_of(parse_time(time.strip()), zone, zone)
    except InputError as error:
        raise InputError(f"{name} {error}") from None


def _check_types(ask: Ask) -> None:
    if not isinstance(ask.limit, int) or not 1 <= ask.limit <= MAX_LIMIT:
        raise InputError(f"limit must be a whole number from 1 to {MAX_LIMIT:,}, not {ask.limit!r}")
    # A number would silently be an unknown user, and a string would be taken letter by letter.
    for name, ids in (("user", [ask.user or ""]), ("exclude", ask.exclude), ("with", ask.with_)):
        if isinstance(ids, str):
            raise InputError(f"{name} takes a list of ids, such as [{ids!r}]")
        for id in ids:
            if not isinstance(id, str):
                raise InputError(f"{name}: an id is text; pass {str(id)!r}, not {id!r}")
