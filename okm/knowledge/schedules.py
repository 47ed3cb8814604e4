"""Users' schedules, and what they say that a user is doing at a moment."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

import numpy as np

from okm.errors import InputError
from okm.knowledge.context_facts import Moment
from okm.knowledge.per_user import PerUserRows, ViewRow
from okm.knowledge.recurrence import MAX_LENGTH, YEARS, Recurrence
from okm.rdf.vocabulary import Namespace, short
from okm.settings import zone_named

log = logging.getLogger("okm")

_YEARS_KEPT = 8
# More than any two clocks differ by.
_SLACK = timedelta(days=2)
_DAY_SECONDS = 86_400


class SCHEDULE(Namespace, prefix="okm"):
    ScheduleEntry: str
    calendarName: str
    entryEnd: str
    entryStart: str
    exceptAt: str
    floats: str
    inSchedule: str
    recurrenceRule: str
    recursInZone: str
    recursUntil: str
    scheduledActivity: str
    uid: str


ScheduleFacts = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class _Entry:
    """A floating entry's times are held as if they were in UTC, and so is the clock that they are compared with."""

    activity: str
    floats: bool
    start: datetime
    end: datetime
    rule: str | None
    until: float
    exceptions: frozenset[float]

    def spans(self, year: int) -> Iterator[tuple[float, float]]:
        """The occurrences that may touch a year, in epoch seconds."""
        if self.rule is None:
            yield self.start.timestamp(), self.end.timestamp()
        elif year in YEARS:
            first, zone = self.start.replace(tzinfo=None), self.start.tzinfo
            # On the clock, so that a night from 22:00 to 06:00 ends at 06:00 when the clocks change too.
            length = min(self.end.replace(tzinfo=None) - first, MAX_LENGTH)
            since, until = datetime(year, 1, 1) - max(length, timedelta()) - _SLACK, datetime(year + 1, 1, 1) + _SLACK
            if first < until and since.replace(tzinfo=UTC).timestamp() <= self.until:
                # RFC 5545 §3.8.5.3: the first start counts, whether or not the rule gives it.
                for start in {first, *Recurrence(self.rule, first).starts(since, until, year)}:
                    begins = start.replace(tzinfo=zone).timestamp()
                    if begins <= self.until and begins not in self.exceptions:
                        yield begins, (start + length).replace(tzinfo=zone).timestamp()


def _entry(stated: ScheduleFacts) -> _Entry:
    def one(property: str) -> str | None:
        return min(stated.get(property, ()), default=None)

    start, name = datetime.fromisoformat(one(SCHEDULE.entryStart) or ""), one(SCHEDULE.recursInZone)
    floats = one(SCHEDULE.floats) in ("true", "1") or not (start.tzinfo or name)
    zone: tzinfo = UTC if floats else zone_named(name) if name else start.tzinfo or UTC

    def time(text: str | None) -> datetime:
        written = datetime.fromisoformat(text or "")
        local = written.replace(tzinfo=zone)
        return local if floats or written.utcoffset() in (None, local.utcoffset()) else written.astimezone(zone)

    until = one(SCHEDULE.recursUntil)
    return _Entry(
        one(SCHEDULE.scheduledActivity) or "",
        floats,
        time(one(SCHEDULE.entryStart)),
        time(one(SCHEDULE.entryEnd)),
        one(SCHEDULE.recurrenceRule),
        time(until).timestamp() if until else np.inf,
        frozenset(time(text).timestamp() for text in stated.get(SCHEDULE.exceptAt, ())),
    )


class _Year:
    """One user's occurrences in one year."""

    def __init__(self, entries: Mapping[str, ScheduleFacts], year: int) -> None:
        rows: list[tuple[float, float, bool]] = []
        self._activities: list[str] = []
        for iri, stated in entries.items():
            try:
                entry = _entry(stated)
                spans = [(*span, entry.floats) for span in entry.spans(year)]
            except (InputError, ValueError, OverflowError) as error:
                # Only an entry that was written as RDF can be at fault, and it must not stop its user's answers.
                log.warning("the schedule entry %s is passed over: %s", short(iri), error)
            else:
                rows += spans
                self._activities += [entry.activity] * len(spans)
        self._starts, self._ends, self._floats = np.array(rows, np.float64).reshape(-1, 3).T.copy()

    def activities(self, moment: Moment) -> list[str]:
        now = moment.local.timestamp() + self._floats * (moment.local.utcoffset() or timedelta()).total_seconds()
        # A date alone has no hour, so only what fills the day is known.
        lasts = now < self._ends if moment.has_hour else now + _DAY_SECONDS <= self._ends
        return sorted({self._activities[at] for at in np.flatnonzero((self._starts <= now) & lasts).tolist()})


class _Agenda:
    """One user's entries. It remembers the occurrences of the years that were last asked about."""

    def __init__(self, entries: Mapping[str, ScheduleFacts]) -> None:
        self.entries = entries
        self.year = lru_cache(_YEARS_KEPT)(lambda year: _Year(entries, year))


class Schedules(PerUserRows[_Agenda]):
    view = "schedule-entries"

    def build(self, rows: list[ViewRow]) -> _Agenda:
        entries: dict[str, dict[str, list[str]]] = {}
        for entry, property, value in rows:
            entries.setdefault(entry, {}).setdefault(property, []).append(value or "")
        return _Agenda(entries)

    def entries(self, user: str) -> Mapping[str, ScheduleFacts]:
        """What is stated of each of a user's entries."""
        return self.of(user).entries

    def activities(self, user: str, moment: Moment) -> list[str]:
        agenda = self.of(user)
        return agenda.year(moment.local.year).activities(moment) if agenda.entries else []
