"""A made-up household, and calendars written in a line or two."""

import pytest

MONDAY = "2027-01-04T19:00"


@pytest.fixture
def household(engine, load):
    load(
        "users",
        """
        id,birth_year,group,knows
        ada,1988,smiths,finn
        ben,1986,smiths,
        cleo,2018,smiths,
        finn,1990,,
        zed,2019,joneses,
        """,
    )
    return engine


def calendar_text(*events, head=""):
    """Each event is its lines, joined by spaces."""
    body = [line for event in events for line in ("BEGIN:VEVENT", *event.split(), "END:VEVENT")]
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", *head.split(), *body, "END:VCALENDAR", ""])


@pytest.fixture
def schedule(engine, tmp_path):
    def run(*events, name="calendar.ics", user="ada", head="", **options):
        (tmp_path / name).write_bytes(calendar_text(*events, head=head).encode())
        return engine.import_files("ical", tmp_path / name, user=user, **options)

    return run
