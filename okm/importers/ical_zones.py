"""The time zones of a calendar. The graph holds IANA names only, so a zone that a file defines is given one."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from okm.errors import InputError
from okm.settings import zone_named

_MAX_OBSERVANCES = 1_000
_YEARLY_PARTS = {"FREQ", "INTERVAL", "UNTIL", "COUNT", "WKST", "BYMONTH", "BYDAY", "BYMONTHDAY"}
_DAYS_COMPARED = 2 * 366


class Zones:
    def __init__(self, calendar: Any, assumed: ZoneInfo | None) -> None:
        """`assumed` is the zone that the caller gave for times that carry none."""
        self._defined = {str(found.get("TZID")): found for found in calendar.walk("VTIMEZONE")}
        self._built: dict[str, tzinfo] = {}
        self._named: dict[tuple[int, int], ZoneInfo | None] = {}
        self._assumed = assumed
        try:
            self.own: ZoneInfo | None = zone_named(str(calendar["X-WR-TIMEZONE"]))
        except (KeyError, InputError):
            self.own = None

    def aware(self, time: datetime, tzid: str | None) -> datetime:
        """A time in its zone. It stays naive if it floats."""
        if tzid is None or isinstance(time.tzinfo, ZoneInfo):
            if time.tzinfo is None:
                return time.replace(tzinfo=self._assumed or self.own)
            # Google and others write UTC, and mean the clock of the zone that heads the file.
            return time.astimezone(self.own) if self.own and tzid is None else time
        if tzid in self._defined:
            # Not the parser's own: it keeps the first definition of a name for as long as the process lives.
            return time.replace(tzinfo=self._zone(tzid))
        if self._assumed is None:
            raise InputError(f"the time zone {tzid!r} is neither known nor defined; name it with --timezone")
        return time.replace(tzinfo=self._assumed)

    def name(self, start: datetime) -> ZoneInfo | None:
        """The IANA zone whose clock agrees with that of a time's zone from its year on, if there is one."""
        zone = start.tzinfo
        if zone is None or isinstance(zone, ZoneInfo):
            return zone
        if (key := (id(zone), start.year)) not in self._named:
            noons = [datetime(start.year, 1, 1, 12) + timedelta(day) for day in range(_DAYS_COMPARED)]
            now = datetime(datetime.now(UTC).year, 1, 1, 12)
            lately = [now + timedelta(weeks=week) for week in range(52)]
            self._named[key] = _alike(zone, [*noons, *lately]) or _alike(zone, lately) or _alike(zone, noons)
        return self._named[key]

    def _zone(self, tzid: str) -> tzinfo:
        if tzid not in self._built:
            parts = self._defined[tzid].subcomponents
            rules = [rule for part in parts for rule in listed(part.get("RRULE"))]
            if len(parts) > _MAX_OBSERVANCES or not all(map(_is_yearly, rules)):
                raise InputError(f"the time zone {tzid!r} changes its clocks other than yearly; use an IANA name")
            self._built[tzid] = self._defined[tzid].to_tz(lookup_tzid=False)
        return self._built[tzid]


def listed(value: Any) -> list[Any]:
    """A property's values: icalendar gives a list only where there are several."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _is_yearly(rule: Any) -> bool:
    return rule.get("FREQ") == ["YEARLY"] and set(rule) <= _YEARLY_PARTS


def _alike(zone: tzinfo, times: list[datetime]) -> ZoneInfo | None:
    offsets = [(time, time.replace(tzinfo=zone).utcoffset()) for time in times]
    # A name in the file's own, as in "custom_America/New_York", goes first.
    names = sorted(available_timezones(), key=lambda name: ("/" not in name or name not in repr(zone), name))
    alike = (
        found for found in map(ZoneInfo, names) if all(found.utcoffset(time) == offset for time, offset in offsets)
    )
    return next(alike, None)
