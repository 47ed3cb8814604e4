"""Resolves what a caller asks against the knowledge: who, when, in which situation and service."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property

import numpy as np

from okm.errors import InputError
from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import service_code
from okm.knowledge.context_facts import Moment, moment_at
from okm.knowledge.history import Events, History
from okm.knowledge.item_copies import Copies
from okm.knowledge.people import People, Person, Preference, Preferences
from okm.learning.totals import Entries, UsageTotals, entries_of
from okm.model import MAX_LIMIT, RequestParams
from okm.rdf.terms import Fact
from okm.recommend.cursor import Cursor, decoded, encoded
from okm.situation.audience import audience_ages, is_about_now
from okm.situation.inferred import Situation, Situations
from okm.situation.presence import Presences
from okm.situation.sensing import check_ids, named_company, sensed


@dataclass
class Request:
    knowledge: Knowledge
    params: RequestParams
    person: Person | None
    """None for a user who is not known."""
    others: Sequence[Person]
    """Those whom the request names, or else those whom stored contexts put with the user."""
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
    origins: Mapping[Fact, str] = field(default_factory=dict)
    """Where each fact that the rules started from came from."""
    sought: int = NONE
    """The code that an explanation looks for in a long answer. Only it and the leaders then need reasons."""
    needs_many_candidates: bool = False
    """Whether most candidates may go unused, as under a filter or a child's age limit, or in a home page's rows."""
    experiment: Mapping[str, str] | None = None
    """The running experiment's name, and the user's arm."""

    now: float = field(init=False)
    """The moment, in epoch seconds."""
    user: int = field(init=False)
    """The user's code, or NONE."""

    def __post_init__(self) -> None:
        self._is_as_stored = self.recent is None and not self.knowledge[Copies].any
        self.now, self.user = self.moment.local.timestamp(), self.person.code if self.person else NONE

    @property
    def events(self) -> Events:
        """The user's history in order, with the recent events last. An event on a copy names the original."""
        return self.knowledge[History].of(self.user) if self._is_as_stored else self._amended_history[0]

    @property
    def entries(self) -> Entries:
        """What those events add up to, item by item."""
        return self.knowledge[UsageTotals].of(self.user) if self._is_as_stored else self._amended_history[1]

    @cached_property
    def _amended_history(self) -> tuple[Events, Entries]:
        stored = self.knowledge[History].of(self.user)
        events = self.knowledge[Copies].shared(stored if self.recent is None else np.concatenate([stored, self.recent]))
        return events, self.knowledge[UsageTotals].of(self.user) if events is stored else entries_of(events)

    @cached_property
    def preferences(self) -> list[Preference]:
        """The stated preferences that hold in this situation: the user's own, or with none, their groups'."""
        if self.person is None:
            return []
        stated = self.knowledge[Preferences]
        held = stated.of(self.person.iri) or [
            found for group in sorted(self.person.groups) for found in stated.of(group)
        ]
        return [preference for preference in held if preference.holds(self.situation.texts)]

    def next_cursor(self, ids: Sequence[str], service: str | None = None) -> str | None:
        """The cursor of the page that follows these results."""
        time = self.cursor.time if self.cursor else None
        if self.params.time:
            time = (self.moment.local if self.moment.has_hour else self.moment.local.date()).isoformat()
        return encoded(time, [*self.cursor.shown, *ids] if self.cursor else ids, service)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def resolved(knowledge: Knowledge, params: RequestParams, workspace_zone: tzinfo) -> Request:
    _check_types(params)
    person = knowledge[People].by_id.get(params.user) if params.user is not None else None
    zone = (person.zone if person else None) or workspace_zone
    cursor = decoded(params.cursor) if params.cursor else None
    time = params.time or (cursor.time if cursor else None)
    moment = moment_at(time, zone, "time")
    until = moment_at(params.until, zone, "until") if params.until else moment
    if params.until and until.local < moment.local:
        raise InputError(f"until ({until.local.isoformat()}) is before time ({moment.local.isoformat()})")
    named, situations = named_company(knowledge, params.user, params.with_), knowledge[Situations]
    given, notes = situations.given(params.context)
    found = sensed(knowledge, person, named, moment, given)
    people = found.people
    if knowledge[Presences].by_user:
        # A request that gives no time of its own is about now, even if its cursor has a time.
        also_now = time is not None and (not params.time or is_about_now(moment, until))
        people = audience_ages(knowledge, person, named, given, moment, also_now=also_now) | people
    situation, service = situations.of(found.context, people), service_code(knowledge, params.service)
    end, origins = until.local.timestamp(), found.context | people
    return Request(
        knowledge, params, person, found.others, moment, end, situation, service, cursor, [*notes], None, origins
    )


def _check_types(params: RequestParams) -> None:
    if not isinstance(params.limit, int) or not 1 <= params.limit <= MAX_LIMIT:
        raise InputError(f"limit must be a whole number from 1 to {MAX_LIMIT:,}, not {params.limit!r}")
    if params.user is not None and not isinstance(params.user, str):
        check_ids("user", [params.user or ""])
    if params.exclude:
        check_ids("exclude", params.exclude)
