"""iCalendar recurrence rules (RFC 5545 §3.3.10), expanded for one year at a time with bounded work.

dateutil walks from a rule's first start, and searches until the year 9999 for a next one that may never come.
So it is started at the year that is wanted, moved to a year with the same calendar just short of 9999.
"""

from calendar import isleap
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache
from itertools import takewhile
from math import prod

from okm.errors import InputError

MAX_STARTS_A_DAY = 48
MAX_LENGTH = timedelta(days=360)
# Years with room on both sides for an entry's length and a zone's offset.
YEARS = range(4, 9997)

_DAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_STEPS = {"HOURLY": timedelta(hours=1), "DAILY": timedelta(days=1), "WEEKLY": timedelta(weeks=1)}
_MONTHS = {"MONTHLY": 1, "YEARLY": 12}
_DAY_PARTS = {"BYDAY", "BYMONTHDAY", "BYYEARDAY", "BYWEEKNO"}
_CLOCK_PARTS = ("BYHOUR", "BYMINUTE", "BYSECOND")
_PARTS = {"FREQ", "INTERVAL", "WKST", "BYMONTH", "BYSETPOS", *_DAY_PARTS, *_CLOCK_PARTS}
_MAX_CHARACTERS = 1_000
_MAX_INTERVAL = 10_000


class Recurrence:
    """All times are naive: they are read on the clock of the entry's zone."""

    def __init__(self, text: str, first: datetime) -> None:
        from dateutil.rrule import rrule, rrulestr

        self.first = first
        if len(text) > _MAX_CHARACTERS:
            raise InputError(f"its rule is longer than {_MAX_CHARACTERS:,} characters")
        parts = {name: value for name, _, value in (part.partition("=") for part in text.upper().split(";") if part)}
        if unknown := parts.keys() - _PARTS:
            raise InputError(f"its rule has the part {min(unknown)}, which okm does not read")
        self._frequency = parts.get("FREQ", "")
        if self._frequency not in (*_STEPS, *_MONTHS):
            raise InputError(f"its rule has FREQ={self._frequency}, and okm reads HOURLY to YEARLY")
        parts = _implied(self._frequency, parts, first) | parts
        if prod(parts[name].count(",") + 1 for name in _CLOCK_PARTS) > MAX_STARTS_A_DAY:
            raise InputError(f"its rule starts it more than {MAX_STARTS_A_DAY} times a day")
        if self._frequency in ("HOURLY", "DAILY") and "BYSETPOS" in parts:
            raise InputError("its rule has BYSETPOS, which okm reads in weekly, monthly and yearly rules")
        try:
            self._interval = int(parts.get("INTERVAL", 1))
            self._week_start = _DAYS.index(parts.setdefault("WKST", "MO"))
            if not 1 <= self._interval <= _MAX_INTERVAL:
                raise ValueError(f"INTERVAL must be from 1 to {_MAX_INTERVAL:,}")
            rule = rrulestr(";".join(map("=".join, parts.items())), dtstart=first)
        except (ValueError, TypeError) as error:
            raise InputError(f"its rule {text!r} is malformed ({error})") from None
        assert isinstance(rule, rrule)
        self._rule = rule

    def starts(self, since: datetime, until: datetime, year: int) -> list[datetime]:
        """The starts from `since` to just before `until`, which lie in `year` or in the years on either side."""
        since = max(since, self.first)
        shift = _twin(year) - datetime(year, 1, 1)
        found: list[datetime] = []
        try:
            if (period := self._period(since)) < until:
                moved = (start - shift for start in self._rule.replace(dtstart=period + shift))
                found.extend(start for start in takewhile(until.__gt__, moved) if start >= since)
        except (OverflowError, ValueError, IndexError):
            pass  # dateutil has run off the end of the calendar, or of a month that has no such weekday
        return found

    def by_year(self) -> Iterator[list[datetime]]:
        """The starts of each year from the first."""
        for year in range(max(self.first.year, YEARS.start), YEARS.stop):
            yield self.starts(datetime(year, 1, 1), datetime(year + 1, 1, 1), year)

    def _period(self, since: datetime) -> datetime:
        """The start of the first hour, day, week, month or year that the interval picks and that is not yet over."""
        first = self.first
        if months := _MONTHS.get(self._frequency):
            own, wanted = ((time.year * 12 + time.month - 1) // months for time in (first, since))
            year, month = divmod((wanted + (own - wanted) % self._interval) * months, 12)
            return datetime(year, month + 1, 1)
        step = _STEPS[self._frequency]
        origin = datetime(first.year, first.month, first.day, first.hour if self._frequency == "HOURLY" else 0)
        if self._frequency == "WEEKLY":
            origin -= timedelta((first.weekday() - self._week_start) % 7)
        passed = (since - origin) // step
        return origin + step * (passed + -passed % self._interval)


def _implied(frequency: str, parts: dict[str, str], first: datetime) -> dict[str, str]:
    """What a rule takes from its first start where it is silent."""
    hours = ",".join(map(str, range(24))) if frequency == "HOURLY" else str(first.hour)
    implied = {"BYHOUR": hours, "BYMINUTE": str(first.minute), "BYSECOND": str(first.second)}
    if _DAY_PARTS.isdisjoint(parts):
        if frequency == "WEEKLY":
            implied["BYDAY"] = _DAYS[first.weekday()]
        if frequency in _MONTHS:
            implied["BYMONTHDAY"] = str(first.day)
        if frequency == "YEARLY":
            implied["BYMONTH"] = str(first.month)
    return implied


@cache
def _twin(year: int) -> datetime:
    """The first day of the latest year that, with both its neighbours, has the same calendar."""

    def calendar(of: int) -> tuple[int, ...]:
        return datetime(of, 1, 1).weekday(), isleap(of - 1), isleap(of), isleap(of + 1)

    return datetime(next(twin for twin in range(9998, 9900, -1) if calendar(twin) == calendar(year)), 1, 1)
