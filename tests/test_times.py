from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from okm.errors import InputError
from okm.times import parse_time

SPELLINGS = {
    "2024-01-31": [
        *("2024-01-31", " 2024-1-31 ", "2024/01/31", "2024. 1. 31.", "20240131", "31/01/2024", "1/31/24"),
        *("31.01.2024", "31-01-2024", "31-Jan-24", "31JAN2024", "January 31st, 2024", "2024년 1월 31일"),
        "Wednesday, 31 January 2024",
    ],
    "2024-01-31T20:15:00": [
        *("2024-01-31T20:15", "2024-01-31 20:15:00.000", "1/31/2024 8:15\u202fPM", "31.01.2024, 20.15"),
        *("Jan 31, 2024 at 8:15 p.m.", "20240131T201500", "202401312015", "20240131201500"),
        *("2024:01:31 20:15:00", "Wed Jan 31 20:15:00 2024", "2024. 1. 31. 오후 8:15"),
    ],
    "2024-01-31T00:05:00": ["1/31/2024 12:05 AM"],
    "2024-01-31T12:00:00": ["1/31/2024 12 pm"],
    "2024-02-01T00:00:00": ["2024-01-31T24:00:00"],
    "2024-02-01": ["01.02.2024"],
    "2024-02-02": ["02/02/2024"],
    "2024-01-31T20:15:00+00:00": [
        *("2024-01-31T20:15:00Z", "2024-01-31 20:15:00 UTC", "Wed, 31 Jan 2024 20:15:00 GMT"),
        *("1706732100", "1706732100.0", "1706732100000", "1706732100000000", "20240131T201500Z"),
    ],
    "2024-01-31T20:15:00.250000+00:00": ["1706732100250", "1706732100.25"],
    "1996-07-06T20:15:00+00:00": ["836684100"],
    "2024-01-31T20:15:00-05:00": ["Wed, 31 Jan 2024 20:15:00 EST"],
}


@pytest.mark.parametrize(("text", "iso"), [(text, iso) for iso in SPELLINGS for text in SPELLINGS[iso]])
def test_spellings_without_a_numeric_offset(text, iso):
    written = parse_time(text)
    assert (written.value.isoformat(), written.own_offset) == (iso, False)


@pytest.mark.parametrize(
    ("text", "offset"),
    [
        ("2024-01-31T20:15:00+00:00", "+00:00"),
        ("2024-01-31 20:15:00+09", "+09:00"),
        ("2024-01-31 20:15:00 −03:30", "-03:30"),
        ("20240131201500 +0100", "+01:00"),
        ("Wed, 31 Jan 2024 20:15:00 -0800", "-08:00"),
        ("Wed Jan 31 20:15:00 +0000 2024", "+00:00"),
        ("Wed Jan 31 2024 20:15:00 GMT+0530 (India Standard Time)", "+05:30"),
    ],
)
def test_a_numeric_offset_is_the_times_own(text, offset):
    written = parse_time(text)
    assert (written.value.isoformat(), written.own_offset) == ("2024-01-31T20:15:00" + offset, True)


@pytest.mark.parametrize(
    "text",
    [
        *("", "soon", "2024", "0", "45322", "45322.84", "1.7067E+09", "20:15", "2024-01", "Jan 2024"),
        *("2023-02-29", "31/31/2024", "24-01-31", "2024-01-31+02:00", "2024-01-31 25:00", "20241301"),
        *("2024-01-31 20:15 IST", "2024-01-31 20:15 CST", "1/31/2024 20:15 AM", "31 Foo 2024", "9" * 5000),
    ],
    ids=lambda text: text[:24],
)
def test_what_is_not_a_time_is_refused_with_a_remedy(text):
    with pytest.raises(InputError, match=r"is not a date or time.*write it as 2024-01-31"):
        parse_time(text)


def test_the_order_of_day_and_month_is_never_guessed():
    with pytest.raises(InputError, match=r"'01/02/2024' could be 1 February or January 2.*write dates as"):
        parse_time("01/02/2024")
    assert parse_time("01/02/2024", day_first=True).value == date(2024, 2, 1)
    assert parse_time("01/02/2024", day_first=False).value == date(2024, 1, 2)
    assert parse_time("2024/01/02", day_first=True).value == date(2024, 1, 2)
    with pytest.raises(InputError, match="its month would be 31"):
        parse_time("01/31/2024", day_first=True)


@given(st.datetimes(datetime(1975, 1, 1), datetime(2100, 1, 1)), st.integers(-12 * 60, 14 * 60))
def test_written_moments_come_back(naive, minutes):
    moment = naive.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=minutes)))
    for text in (moment.isoformat(), f"{moment:%d/%m/%Y %I:%M:%S %p %z}", f"{moment:%Y%m%d%H%M%S %z}"):
        assert parse_time(text, day_first=True).value.isoformat() == moment.isoformat()
    assert parse_time(str(int(moment.timestamp()))) == (moment.astimezone(UTC), False)
