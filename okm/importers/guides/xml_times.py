"""Parses the times and durations of guides. The caller adds the file and line to an InputError from here."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from okm.errors import InputError
from okm.times import parse_time

# xmltv.dtd: YYYYMMDDhhmmss or some initial substring, then perhaps a zone.
_XMLTV = re.compile(r"(\d{4})(\d\d)(\d\d)(\d\d)?(\d\d)?(\d\d)?\s*(?:([+-])(\d\d):?([0-5]\d)?|([A-Za-z]{1,4}))?", re.A)
# The DTD has BST == +0100. IST and CST name several zones, and are refused.
_ZONE_HOURS = {
    **{"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "BST": 1, "WEST": 1, "CET": 1, "MET": 1, "MEZ": 1},
    **{"CEST": 2, "MEST": 2, "MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3, "HKT": 8, "JST": 9, "KST": 9},
    **{"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}
_DURATION = re.compile(
    r"P(?=.)(?:0+Y)?(?:0+M)?(?:(\d{1,4})D)?(?:T(?=.)(?:(\d{1,5})H)?(?:(\d{1,7})M)?(?:(\d{1,9}(?:\.\d+)?)S)?)?", re.A
)
_YEARS = range(1900, 3000)
_LARGEST_OFFSET = timedelta(hours=14)


@lru_cache(4096)
def xmltv_time(text: str) -> datetime:
    """An XMLTV time. The result is naive if the text has no zone."""
    found = _XMLTV.fullmatch(text.strip())
    if not found:
        if re.match(r"\s*\d{4}-\d\d-\d\d[T ]\d", text):
            return iso_time(text)
        raise InputError(f"{text!r} is not a time; write it as 20240131201500 +0100")
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
    sign, hours, minutes, name = found.groups()[6:]
    if name and name.upper() not in _ZONE_HOURS:
        raise InputError(f"{text!r} has a zone that is unknown or ambiguous; write its offset, as in +0100")
    try:
        ahead = timedelta(hours=_ZONE_HOURS[name.upper()] if name else int(hours or 0), minutes=int(minutes or 0))
        zone = timezone(-ahead if sign == "-" else ahead) if sign or name else None
        # Some grabbers write midnight as 24:00.
        days = int((hour, minute, second) == (24, 0, 0))
        return _plausible(text, datetime(year, month, day, hour - 24 * days, minute, second, 0, zone) + timedelta(days))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{text!r} is not a time ({error}); write it as 20240131201500 +0100") from None


def iso_time(text: str) -> datetime:
    """An xsd:dateTime. The result is naive if the text has no zone."""
    if not re.match(r"\s*\d{4}-\d\d-\d\d", text):
        raise InputError(
            f"{text!r} is not a time; if the file is a template, fill in its dates, as 2024-01-31T20:15:00Z"
        )
    time = parse_time(text.strip()).value
    return _plausible(text, time if isinstance(time, datetime) else datetime(time.year, time.month, time.day))


def duration(text: str) -> timedelta:
    """An xsd:duration with no years or months, which have no fixed length."""
    found = _DURATION.fullmatch(text.strip())
    if not found:
        raise InputError(f"{text!r} is not a duration; write it as PT1H30M")
    days, hours, minutes, seconds = (float(part or 0) for part in found.groups())
    return timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)


def with_offset(time: datetime, zone: tzinfo, after: datetime | None = None) -> datetime:
    """Give a naive time its offset in a zone.

    When the clocks go back, an hour occurs twice. The first is meant, unless only the second is later than `after`.
    """
    if time.tzinfo is not None:
        return time
    first, second = (
        time.replace(tzinfo=timezone(time.replace(tzinfo=zone, fold=fold).utcoffset() or timedelta()))
        for fold in (0, 1)
    )
    return second if after and first <= after < second else first


def _plausible(text: str, time: datetime) -> datetime:
    if time.year not in _YEARS or abs(time.utcoffset() or timedelta()) > _LARGEST_OFFSET:
        raise InputError(f"{text!r} is not a time of broadcast; check its year and its offset")
    return time
