"""Resolves a calendar's time zones. The graph stores only IANA names, so a VTIMEZONE is matched to an IANA zone."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from okm.errors import InputError
from okm.settings import zone_named

_MAX_RULES = 100
_YEARLY_PARTS = {"FREQ", "INTERVAL", "UNTIL", "COUNT", "WKST", "BYMONTH", "BYDAY", "BYMONTHDAY"}


class Zones:
    def __init__(self, calendar: Any, assumed: ZoneInfo | None) -> None:
        """`assumed` is the zone that the caller gave for times that carry none."""
        self._defined = {str(found.get("TZID")): found for found in calendar.walk("VTIMEZONE")}
        self._built: dict[str, tzinfo] = {}
        self._named: dict[int, ZoneInfo | None] = {}
        self._rules = 0
        self._assumed = assumed
        try:
            self._calendar_zone: ZoneInfo | None = zone_named(str(calendar["X-WR-TIMEZONE"]))
        except (KeyError, InputError):
            self._calendar_zone = None

    def aware(self, time: datetime, tzid: str | None) -> datetime:
        """Attach a time's zone to it. A floating time stays naive."""
        if tzid is None or isinstance(time.tzinfo, ZoneInfo):
            if time.tzinfo is None:
                return time.replace(tzinfo=self._assumed or self._calendar_zone)
            # Google and others write UTC, and mean the clock of the zone that heads the file.
            return time.astimezone(self._calendar_zone) if self._calendar_zone and tzid is None else time
        if tzid in self._defined:
            # Not the parser's own: it keeps the first definition of a name for as long as the process lives.
            return time.replace(tzinfo=self._zone(tzid))
        if self._assumed is None:
            raise InputError(f"the time zone {tzid!r} is neither known nor defined; name it with --timezone")
        return time.replace(tzinfo=self._assumed)

    def iana_zone(self, start: datetime) -> ZoneInfo | None:
        """The IANA zone that has the same offsets as this time's zone, in its year and now, if there is one."""
        zone = start.tzinfo
        if zone is None or isinstance(zone, ZoneInfo):
            return zone
        if id(zone) not in self._named:
            this_year = datetime.now(UTC).year
            then, lately = (_offsets(zone, year) for year in (min(start.year, this_year), this_year))
            self._named[id(zone)] = (
                _matching_zone(zone, then | lately) or _matching_zone(zone, lately) or _matching_zone(zone, then)
            )
        return self._named[id(zone)]

    def _zone(self, tzid: str) -> tzinfo:
        if tzid not in self._built:
            parts = self._defined[tzid].subcomponents
            rules = [rule for part in parts for rule in as_list(part.get("RRULE"))]
            self._rules += len(rules) or 1
            if self._rules > _MAX_RULES or not all(map(_is_yearly, rules)):
                raise InputError(f"the time zone {tzid!r} has too many clock changes; use an IANA name")
            self._built[tzid] = self._defined[tzid].to_tz(lookup_tzid=False)
        return self._built[tzid]


def as_list(value: Any) -> list[Any]:
    """A property's values: icalendar gives a list only where there are several."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _is_yearly(rule: Any) -> bool:
    once = all(len(rule.get(part, ())) <= 1 for part in ("BYMONTH", "BYDAY")) and len(rule.get("BYMONTHDAY", ())) <= 7
    return rule.get("FREQ") == ["YEARLY"] and set(rule) <= _YEARLY_PARTS and once


def _offsets(zone: tzinfo, year: int) -> dict[datetime, timedelta | None]:
    noons = (datetime(year, 1, 1, 12) + timedelta(day) for day in range(365))
    return {noon: noon.replace(tzinfo=zone).utcoffset() for noon in noons}


def _matching_zone(zone: tzinfo, offsets: dict[datetime, timedelta | None]) -> ZoneInfo | None:
    # A name in the file's own, as in "custom_America/New_York", goes first.
    names = sorted(available_timezones(), key=lambda name: ("/" not in name or name not in repr(zone), name))
    zones = map(ZoneInfo, names)
    return next((one for one in zones if all(one.utcoffset(noon) == offsets[noon] for noon in offsets)), None)
