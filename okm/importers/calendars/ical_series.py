"""Turns the VEVENTs that share a UID into entries. A moved occurrence becomes an exception plus an entry of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from okm.errors import InputError
from okm.importers.calendars.ical_zones import Zones, as_list
from okm.knowledge.recurrence import MAX_LENGTH, MAX_STARTS_A_DAY, YEARS, Recurrence

# Work is counted in occurrences. A year with none may have cost a search through 28 of them.
MAX_WORK = 1_000_000
_EMPTY_YEAR, _EMPTY_YEAR_OF_DAYS = 1_000, 50_000
_YEARS_COUNTED = 120
_ENDLESS = _YEARS_COUNTED * 366 * MAX_STARTS_A_DAY
_DAY, _SECOND = timedelta(days=1), timedelta(seconds=1)


@dataclass(frozen=True)
class Entry:
    """An event, or a recurring series of them. Its times are all naive if it is floating, and otherwise all aware."""

    event: Any
    start: datetime
    end: datetime
    rule: str | None = None
    zone: ZoneInfo | None = None
    until: datetime | None = None
    exceptions: frozenset[datetime] = field(default_factory=frozenset)


class Series:
    """Reads the recurring events of one calendar, and refuses it if their rules take more than MAX_WORK steps."""

    def __init__(self, zones: Zones) -> None:
        self._zones, self._work = zones, 0

    def entries(self, events: Sequence[Any]) -> Iterator[Entry]:
        # RFC 5545 §3.8.7.4: of two versions, the one with the higher sequence number stands.
        ordered = sorted(events, key=lambda event: int(event.get("SEQUENCE", 0)))
        masters = [event for event in ordered if "RECURRENCE-ID" not in event]
        # Some programs give all their events one UID, and then none is a later version of another.
        latest = [event for event in masters if event.get("SEQUENCE", 0) == masters[-1].get("SEQUENCE", 0)]
        changed = [event for event in ordered if "RECURRENCE-ID" in event]
        for master in latest[:-1]:
            yield from self._series(master, [])
        yield from self._series(latest[-1] if latest else None, changed)

    def _series(self, master: Any, changed: Sequence[Any]) -> Iterator[Entry]:
        first = self._entry(changed[0] if master is None else master)
        changes = {self._time_in_zone_of(first.start, event["RECURRENCE-ID"]): event for event in changed}
        excluded = set() if master is None else self._excluded_dates(master, first)
        if master is not None and is_cancelled(master):
            yield first
            return
        yield from (self._entry(event) for start, event in changes.items() if start not in excluded)
        if master is not None:
            excluded |= changes.keys()
            parts = [*self._recurring(first, frozenset(excluded)), *self._extra_dates(first, excluded)]
            for start in sorted(changes):
                if changes[start]["RECURRENCE-ID"].params.get("RANGE", "").upper() == "THISANDFUTURE":
                    parts = [piece for part in parts for piece in self._split(part, start, changes[start])]
            yield from parts

    def _entry(self, event: Any) -> Entry:
        if "DTSTART" not in event:
            raise InputError("it has no DTSTART")
        start, whole_days = self._time(event["DTSTART"]), not isinstance(event["DTSTART"].dt, datetime)
        if start.year not in YEARS:
            raise InputError(f"it starts in the year {start.year}")
        if "DTEND" in event:
            end = self._time_in_zone_of(start, event["DTEND"], time())
        else:
            end = start + (event["DURATION"].dt if "DURATION" in event else timedelta())
        if end.year not in YEARS:
            raise InputError(f"it ends in the year {end.year}")
        # Holiday calendars often end a day on the same date.
        return Entry(event, start, max(end, start + _DAY) if whole_days else end)

    def _recurring(self, first: Entry, excluded: frozenset[datetime]) -> Iterator[Entry]:
        rules = [rule for rule in as_list(first.event.get("RRULE")) if rule]
        if not rules and first.start not in excluded:
            yield first
        for rule in rules:
            if first.end - first.start > MAX_LENGTH:
                raise InputError(f"it recurs and lasts more than {MAX_LENGTH.days} days")
            entry = replace(first, rule=_text(rule), zone=self._zones.iana_zone(first.start), exceptions=excluded)
            counted = self._last_start(entry, int(rule.get("COUNT", [0])[0]))
            ends = [self._in_zone_of(first.start, value, None, time.max) for value in rule.get("UNTIL", ())]
            yield replace(entry, until=min([*ends, *counted], default=None))

    def _last_start(self, entry: Entry, count: int) -> list[datetime]:
        """The last start of a rule with a COUNT, as a list. It is empty if that is over 120 years away."""
        first = entry.start.replace(tzinfo=None)
        left = count - 1 if count <= _ENDLESS else -1
        for starts in islice(Recurrence(entry.rule or "", first).by_year(), _YEARS_COUNTED if left >= 0 else 2):
            self._count_work(entry.rule or "", starts)
            later = [start for start in starts if start > first]
            if 0 <= left <= len(later):
                return [[first, *later][left].replace(tzinfo=entry.start.tzinfo)]
            left -= len(later)
        return []

    def _count_work(self, rule: str, starts: list[datetime]) -> None:
        by_days = "FREQ=DAILY" in rule or "FREQ=HOURLY" in rule
        self._work += len(starts) or (_EMPTY_YEAR_OF_DAYS if by_days else _EMPTY_YEAR)
        if self._work > MAX_WORK:
            raise InputError(f"the calendar's rules take more than {MAX_WORK:,} steps to check; export less of it")

    def _extra_dates(self, first: Entry, excluded: set[datetime]) -> Iterator[Entry]:
        for value, tzid in _values(first.event, "RDATE"):
            begins, ends = value if isinstance(value, tuple) else (value, first.end - first.start)
            start = self._in_zone_of(first.start, begins, tzid, first.start.time())
            if start not in excluded:
                end = start + ends if isinstance(ends, timedelta) else self._in_zone_of(start, ends, tzid, time())
                yield Entry(first.event, start, end)

    def _excluded_dates(self, master: Any, first: Entry) -> set[datetime]:
        excluded = set()
        for value, tzid in _values(master, "EXDATE"):
            excluded.add(start := self._in_zone_of(first.start, value, tzid, first.start.time()))
            if not isinstance(value, datetime) and isinstance(master["DTSTART"].dt, datetime) and start.year in YEARS:
                # A date takes out every occurrence of its day.
                day = datetime.combine(value, time())
                for rule in filter(None, as_list(master.get("RRULE"))):
                    found = Recurrence(_text(rule), first.start.replace(tzinfo=None)).starts(day, day + _DAY, day.year)
                    excluded.update(other.replace(tzinfo=start.tzinfo) for other in found)
                    self._count_work(_text(rule), found)
        return excluded

    def _split(self, part: Entry, start: datetime, change: Any) -> Iterator[Entry]:
        """RANGE=THISANDFUTURE: the occurrences after one are moved and renamed as that one is."""
        changed = self._entry(change)
        moved = self._time_in_zone_of(start, change["DTSTART"]) - start
        if (part.until or (part.start if part.rule is None else start)) < start:
            yield part
        elif part.rule is None:
            yield Entry(change, part.start + moved, part.start + moved + (changed.end - changed.start))
        elif "BY" in part.rule and moved and ((start + moved).date() != start.date() or "BYHOUR" in part.rule):
            raise InputError("it moves all later occurrences of a rule that names its days; split the series in two")
        else:
            yield replace(part, until=start - _SECOND)
            yield replace(
                part,
                event=change,
                start=start + moved,
                end=start + moved + (changed.end - changed.start),
                until=part.until and part.until + moved,
                exceptions=frozenset(other + moved for other in part.exceptions),
            )

    def _time(self, property: Any) -> datetime:
        value = property.dt
        if isinstance(value, datetime):
            return self._zones.aware(value, property.params.get("TZID"))
        return datetime.combine(value, time())

    def _time_in_zone_of(self, start: datetime, property: Any, clock: time | None = None) -> datetime:
        return self._in_zone_of(start, property.dt, property.params.get("TZID"), clock or start.time())

    def _in_zone_of(self, start: datetime, value: date, tzid: str | None, clock: time) -> datetime:
        """Convert a date or a time to the zone of `start`. A date gets the time of day `clock`."""
        # Some programs write the year 9999 for "no end", and no zone can move a time at the calendar's edge.
        if value.year not in YEARS:
            return datetime(min(max(value.year, YEARS[0]), YEARS[-1]), 1, 1, tzinfo=start.tzinfo and UTC)
        if not isinstance(value, datetime):
            return datetime.combine(value, clock.replace(microsecond=0), start.tzinfo)
        if start.tzinfo is None or (value.tzinfo is None and tzid is None):
            return value.replace(tzinfo=start.tzinfo)
        return self._zones.aware(value, tzid).astimezone(start.tzinfo)


def is_cancelled(event: Any) -> bool:
    return str(event.get("STATUS", "")).upper() == "CANCELLED"


def _text(rule: Any) -> str:
    parts = rule.to_ical().decode().upper().split(";")
    return ";".join(part for part in parts if not part.startswith(("COUNT=", "UNTIL=", "X-")))


def _values(event: Any, name: str) -> Iterator[tuple[Any, str | None]]:
    for line in as_list(event.get(name)):
        yield from ((value.dt, line.params.get("TZID")) for value in line.dts)
