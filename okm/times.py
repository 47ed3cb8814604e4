"""Dates and times as people and programs write them."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone
from typing import NamedTuple

from okm.errors import InputError


class WrittenTime(NamedTuple):
    """What a text says and no more: a date has no hour, and a time without a zone is naive."""

    value: datetime | date
    own_offset: bool
    """The text has a numeric offset, so its hour is the writer's local hour."""


class AmbiguousDateError(InputError):
    """A date such as 01/02/2024, when nothing says whether the day comes first."""


_REMEDY = "write it as 2024-01-31 or 2024-01-31T20:15:00+01:00"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# By count of digits. Shorter numbers are years, counters or spreadsheet serials, not moments of 1970.
_EPOCH_UNITS_A_SECOND = {9: 1, 10: 1, 12: 10**3, 13: 10**3, 15: 10**6, 16: 10**6, 18: 10**9, 19: 10**9}
# POSIX strptime: 69 to 99 are 1969 to 1999.
_CENTURY_PIVOT = 69
# calendar.month_name follows the process's locale, and a file must mean the same everywhere.
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTHS = {name[:end]: number for number, name in enumerate(_MONTH_NAMES, 1) for end in (3, 4, None)}
_UTC_NAMES = ("z", "ut", "utc", "gmt")
# RFC 2822 §4.3. Outside that format the same letters name other zones too.
_RFC_2822_HOURS = {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

# Narrower than fromisoformat, which takes "2024-01-31+02:00" for two o'clock.
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|([+-]\d\d:[0-5]\d))?)?", re.A)
_NUMBER = re.compile(r"(\d{1,30})(?:[.,](\d{1,30}))?")
_SERIAL = re.compile(r"[1-9]\d{4}(?:\.\d+)?", re.A)
_COMPACT = re.compile(r"((?:1[89]|2[01])\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:[t _-]?([0-2]\d)([0-5]\d)([0-5]\d)?)?(?![\d:])")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ?")
_YEAR_FIRST = re.compile(r"(?P<year>\d{4})(?P<mark>[-/.:]) ?(?P<month>\d\d?)(?P=mark) ?(?P<day>\d\d?)\.?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)(?![\d:])"
_UNAMBIGUOUS_DATES = (
    _YEAR_FIRST,
    re.compile(rf"{_DAY}(?: of |\. |[-/. ])?{_MONTH},?[-/ ]?{_YEAR}"),
    re.compile(rf"{_MONTH}[-/ ]?{_DAY}(?:, ?|[-/ ]){_YEAR}"),
    re.compile(rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}"),
    re.compile(r"(?P<year>\d{4})[년年] ?(?P<month>\d\d?)[월月] ?(?P<day>\d\d?)[일日]"),
)
_YEAR_AFTER_CLOCK = re.compile(r"^([a-z]{3} \d\d?) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})$")
_CLOCK = re.compile(
    r"(?:t|,? (?:at |- )?|[,_])(?P<korean_half>오전 |오후 )?(?P<hour>\d\d?)"
    r"(?:[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r"(?: ?(?P<half>[ap])\.? ?m\b\.?)?(?P<zone>.*)"
)
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?(?: [a-z]{3,5}| ?\(.*\)|\[.*\])?")


def parse_time(text: str, day_first: bool | None = None) -> WrittenTime:
    """Read a date, or a date and a time.

    >>> parse_time("31 Jan 2024, 8:15 PM").value
    datetime.datetime(2024, 1, 31, 20, 15)
    """
    try:
        if iso := _ISO.fullmatch(text):
            if len(text) == len("2024-01-31"):
                return WrittenTime(date.fromisoformat(text), False)
            if text[11:13] != "24":
                return WrittenTime(datetime.fromisoformat(text), iso[1] is not None)
        if len(text) in (10, 13) and text.isdecimal():
            return WrittenTime(_epoch_time(text, ""), False)
        return _spelled_time(_plain(text), day_first)
    except AmbiguousDateError as error:
        raise AmbiguousDateError(f"{text!r} {error}") from None
    except (ValueError, OverflowError) as error:
        cause = f" ({error})" if str(error) else ""
        raise InputError(f"{text[:80]!r} is not a date or time{cause}; {_REMEDY}") from None


def serial_time(text: str, day_zero: datetime) -> WrittenTime | None:
    """A workbook's count of days, if it has the five digits of 1927 to 2173. With four it may be a year."""
    if not _SERIAL.fullmatch(text):
        return None
    moment = day_zero + timedelta(seconds=round(float(text) * 86_400))
    return WrittenTime(moment if "." in text else moment.date(), False)


def shows_day_first(text: str) -> bool | None:
    """True for 31/01/2024, False for 01/31/2024, and None for a text that proves neither order."""
    if found := _YEAR_LAST.match(_plain(text)):
        first, second = int(found[1]), int(found[3])
        if (first > 12) != (second > 12):
            return first > 12
    return None


def _plain(text: str) -> str:
    return _WEEKDAY.sub("", " ".join(text.lower().replace("−", "-").split()))


def _spelled_time(text: str, day_first: bool | None) -> WrittenTime:
    if (compact := _COMPACT.match(text)) and not (compact[4] is None and text[8:9] == "."):
        year, month, day_of_month, hour, minute, second = compact.groups()
        clock = f" {hour}:{minute}:{second or '00'}" if hour else ""
        text = f"{year}-{month}-{day_of_month}{clock}{text[compact.end() :]}"
    elif number := _NUMBER.fullmatch(text):
        return WrittenTime(_epoch_time(number[1], number[2] or ""), False)
    text = _YEAR_AFTER_CLOCK.sub(r"\1 \3 \2", text)
    day, rest = _leading_date(text, day_first)
    if not rest:
        return WrittenTime(day, False)
    clock_found = _CLOCK.fullmatch(rest)
    if not clock_found:
        raise ValueError
    zone, own_offset = _zone(clock_found["zone"].strip(), written_date=text.removesuffix(rest))
    return WrittenTime(datetime.combine(day, time(), zone) + _since_midnight(clock_found), own_offset)


def _epoch_time(whole: str, fraction: str) -> datetime:
    units = _EPOCH_UNITS_A_SECOND.get(len(whole))
    if units is None or whole.startswith("0"):
        raise ValueError("a number must be epoch seconds or milliseconds, not a year or a spreadsheet's serial")
    if units == 1 and not fraction:
        return datetime.fromtimestamp(int(whole), UTC)
    return _EPOCH + timedelta(microseconds=int(whole + fraction) * 10**6 // (units * 10 ** len(fraction)))


def _leading_date(text: str, day_first: bool | None) -> tuple[date, str]:
    if found := _YEAR_LAST.match(text):
        return _numbered_date(found, day_first), text[found.end() :]
    for spelling in _UNAMBIGUOUS_DATES:
        if found := spelling.match(text):
            month = found["month"]
            if month.isalpha() and month not in _MONTHS:
                raise ValueError(f"{month!r} is not an English month")
            day = date(_full_year(found["year"]), _MONTHS.get(month) or int(month), int(found["day"]))
            return day, text[found.end() :]
    raise ValueError


def _numbered_date(found: re.Match[str], day_first: bool | None) -> date:
    first, mark, second, year = int(found[1]), found[2], int(found[3]), found[4]
    if mark == "-" and len(year) == 2:
        raise ValueError("its year could be the first number or the last")
    if day_first is None:
        # Those who write the month first do not use dots.
        if first != second and 0 < first <= 12 and 0 < second <= 12 and mark != ".":
            one, other = _MONTH_NAMES[second - 1].title(), _MONTH_NAMES[first - 1].title()
            raise AmbiguousDateError(f"could be {first} {one} or {other} {second}; write dates as 2024-01-31")
        day_first = second <= 12
    day, month = (first, second) if day_first else (second, first)
    if month > 12:
        raise ValueError(f"with the {'day' if day_first else 'month'} first, its month would be {month}")
    return date(_full_year(year), month, day)


def _full_year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 4:
        return year
    return year + (1900 if year >= _CENTURY_PIVOT else 2000)


def _since_midnight(clock: re.Match[str]) -> timedelta:
    hour, minute, second = int(clock["hour"]), int(clock["minute"] or 0), int(clock["second"] or 0)
    microsecond = int((clock["fraction"] or "")[:6].ljust(6, "0"))
    if half := clock["half"] or clock["korean_half"]:
        afternoon = half in ("p", "오후 ")
        if hour > 12 and not afternoon:
            raise ValueError(f"hour {hour} is not in the morning")
        hour = hour if hour > 12 else hour % 12 + 12 * afternoon
    elif clock["minute"] is None and not clock[0].startswith("t"):
        raise ValueError("its time has no minutes")
    # ISO 8601 lets 24:00 end a day.
    if (hour, minute, second, microsecond) > (24, 0, 0, 0) or minute > 59 or second > 59:
        raise ValueError("no clock shows that time")
    return timedelta(0, hour * 3600 + minute * 60 + second, microsecond)


def _zone(text: str, written_date: str) -> tuple[timezone | None, bool]:
    if not text:
        return None, False
    if text in _UTC_NAMES:
        return UTC, False
    if offset := _OFFSET.fullmatch(text):
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(ahead if offset[1] == "+" else -ahead), True
    if text in _RFC_2822_HOURS and any(map(str.isalpha, written_date)):
        return timezone(timedelta(hours=_RFC_2822_HOURS[text])), False
    raise ValueError(f"{text[:20].upper()!r} is not UTC or a numeric offset")
