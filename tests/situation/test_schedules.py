"""A calendar gives the activity."""

import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import icalendar
import pytest
import recurring_ical_events

import okm
from tests.conftest import rows
from tests.situation.conftest import calendar_text

BERLIN = "DTSTART;TZID=Europe/Berlin:20270104T180000 DTEND;TZID=Europe/Berlin:20270104T190000"
GYM = f"UID:gym SUMMARY:Gym {BERLIN} RRULE:FREQ=WEEKLY"
NEW_YORK = """BEGIN:VTIMEZONE TZID:Custom
BEGIN:STANDARD DTSTART:16011104T020000 RRULE:FREQ=YEARLY;BYDAY=1SU;BYMONTH=11 TZOFFSETFROM:-0400 TZOFFSETTO:-0500
END:STANDARD
BEGIN:DAYLIGHT DTSTART:16010311T020000 RRULE:FREQ=YEARLY;BYDAY=2SU;BYMONTH=3 TZOFFSETFROM:-0500 TZOFFSETTO:-0400
END:DAYLIGHT END:VTIMEZONE"""


def doing(engine, *times, user="ada"):
    return [engine.situation(user, time=time).get("activity") for time in times]


def test_a_rule_without_end_follows_its_zones_clock(engine, schedule):
    schedule(GYM)
    assert doing(engine, "2027-01-04T16:59Z", "2027-01-04T17:00Z", "2027-01-04T18:00Z") == [None, "Gym", None]
    assert doing(engine, "2027-07-05T16:30Z", "2027-07-05T17:30Z", "2026-12-28T17:30Z") == ["Gym", None, None]
    assert doing(engine, "2500-01-04T17:30Z", "9999-12-31T12:00Z", "0001-01-02T12:00Z") == ["Gym", None, None]
    assert doing(engine, "2027-01-04T17:30Z", user="ben") == [None]


def test_a_request_beats_the_stored_context_which_beats_the_schedule(engine, schedule):
    schedule(GYM)
    engine.set_context("ada", {"activity": "cooking"}, time="2027-01-04T17:10Z", minutes=10)
    assert doing(engine, "2027-01-04T17:15Z", "2027-01-04T17:25Z") == ["cooking", "Gym"]
    assert engine.situation("ada", time="2027-01-04T17:15Z", context={"activity": "nap"})["activity"] == "nap"


def test_occurrences_can_be_dropped_cancelled_moved_and_added(engine, schedule):
    schedule(
        f"{GYM};COUNT=6 EXDATE:20270111T170000Z EXDATE;VALUE=DATE:20270201 RDATE:20270106T170000Z",
        "UID:gym SUMMARY:Swim RECURRENCE-ID:20270118T170000Z DTSTART:20270119T070000Z DURATION:PT1H",
        "UID:gym STATUS:CANCELLED RECURRENCE-ID:20270125T170000Z DTSTART:20270125T170000Z DURATION:PT1H",
    )
    mondays = [datetime(2027, 1, 4, 17, 30, tzinfo=UTC) + timedelta(weeks=week) for week in range(7)]
    assert doing(engine, *mondays) == ["Gym", None, None, None, None, "Gym", None]
    assert doing(engine, "2027-01-19T07:30Z", "2027-01-06T17:30Z") == ["Swim", "Gym"]


def test_a_later_version_stands_but_events_that_only_share_a_uid_all_count(engine, schedule):
    days = [f"UID:x SEQUENCE:{min(day, 5)} SUMMARY:{day} DTSTART;VALUE=DATE:2027010{day}" for day in (6, 4, 5)]
    schedule(*days, f"SUMMARY:Gym {BERLIN} RRULE:FREQ=DAILY;COUNT=999999999")
    assert doing(engine, "2027-01-04", "2027-01-05", "2027-01-06", "2100-01-01T17:30Z") == [None, "5", "6", "Gym"]


def test_times_at_the_edges_of_the_calendar(engine, schedule):
    schedule(f"{GYM};UNTIL=99991231T235959Z EXDATE:00010101 RDATE:00010101T000000Z")
    assert doing(engine, "2027-01-11T17:30Z") == ["Gym"]


def test_a_change_to_all_later_occurrences(engine, schedule):
    later = "RECURRENCE-ID;RANGE=THISANDFUTURE:20270118T170000Z DTSTART:20270118T190000Z DURATION:PT1H"
    schedule(f"{GYM};UNTIL=20270125", f"UID:gym SUMMARY:Swim {later}")
    times = ["01-11T17:30", "01-18T17:30", "01-18T19:30", "01-25T17:30", "01-25T19:30", "02-01T19:30"]
    assert doing(engine, *(f"2027-{time}Z" for time in times)) == ["Gym", None, "Swim", None, "Swim", None]


def test_floating_times_and_whole_days_follow_the_users_clock(engine, load, schedule):
    load("users", "id,timezone\nada,Asia/Seoul")
    run = "SUMMARY:Run DTSTART:20261231T233000 DURATION:PT1H RRULE:FREQ=DAILY"
    schedule(run, "SUMMARY:Trip DTSTART;VALUE=DATE:20270110")
    assert doing(engine, "2026-12-31T15:10Z", "2027-01-02T23:40Z", "2027-01-02T23:40-05:00") == ["Run", None, "Run"]
    assert doing(engine, "2027-01-09T14:00Z", "2027-01-09T16:00Z", "2027-01-10T15:40Z") == [None, "Trip", None]
    assert doing(engine, "2027-01-10", "2027-01-10T23:45") == ["Trip", ["Run", "Trip"]]
    schedule(run, timezone="UTC")
    assert doing(engine, "2027-01-02T23:40Z") == ["Run"]


def test_a_zone_that_the_file_defines_keeps_its_summer_time(engine, schedule):
    event = "SUMMARY:Lunch DTSTART;TZID=Custom:20270104T120000 DURATION:PT1H RRULE:FREQ=DAILY"
    schedule(event, head=NEW_YORK)
    assert doing(engine, "2027-02-01T17:30Z", "2031-07-01T16:30Z", "2031-07-01T17:30Z") == ["Lunch", "Lunch", None]
    schedule(event, head=NEW_YORK.replace("-0500", "-0600").replace("-0400", "-0500"))
    assert doing(engine, "2027-02-01T17:30Z", "2027-02-01T18:30Z") == [None, "Lunch"]


def test_a_windows_zone_name(engine, schedule, tmp_path):
    path = tmp_path / "outlook.ics"
    path.write_text(calendar_text(GYM).replace("Europe/Berlin", "W. Europe Standard Time"), newline="")
    engine.import_files("ical", path, user="ada")
    assert doing(engine, "2027-07-05T16:30Z") == ["Gym"]


def test_what_takes_no_time_is_left_out_and_counted(engine, schedule):
    report = schedule(f"{BERLIN} STATUS:CANCELLED", f"{BERLIN} TRANSP:TRANSPARENT", "DTSTART:20270104T173000Z")
    assert doing(engine, "2027-01-04T17:30Z") == [None]
    assert len([note for note in report.notes if "left out 1 " in note]) == 3


@pytest.mark.parametrize(
    ("lines", "activity"),
    [
        ("SUMMARY:Squash CATEGORIES:Sport,Fun", "Sport"),
        ("SUMMARY:COMMUTING CATEGORIES:Red", "commuting"),
        ("SUMMARY:Lawyer CLASS:PRIVATE", "busy"),
        ("", "busy"),
        (r'SUMMARY:a|b\,"é>', 'a|b,"é>'),
    ],
)
def test_the_name_of_the_activity(engine, schedule, lines, activity):
    engine.feedback("ben", service="TV", context={"activity": "commuting"})
    schedule(f"{BERLIN} {lines}")
    assert doing(engine, "2027-01-04T17:30Z") == [activity]


def test_importing_again_replaces_that_calendar_alone(engine, schedule):
    schedule(GYM), schedule(GYM, user="ben")
    schedule("UID:w SUMMARY:Work DTSTART:20270105T090000Z DURATION:PT8H", name="work.ics")
    assert not schedule(GYM).created
    schedule(f"UID:other SUMMARY:Choir {BERLIN}")
    assert doing(engine, "2027-01-04T17:30Z", "2027-01-11T17:30Z", "2027-01-05T10:00Z") == ["Choir", None, "Work"]
    schedule(f"UID:other SUMMARY:Chess {BERLIN}", name="calendar (1).ics")
    assert doing(engine, "2027-01-04T17:30Z") == ["Chess"]
    assert engine.clear_schedule("ada")
    assert not engine.clear_schedule("ada")
    assert rows(engine, "SELECT ?id { ?a a okm:Activity ; okm:id ?id }") == [("Gym",)]
    assert doing(engine, "2027-01-04T17:30Z") == [None]
    assert doing(engine, "2027-01-04T17:30Z", user="ben") == ["Gym"]


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (f"{BERLIN} RRULE:FREQ=SECONDLY", "HOURLY to YEARLY"),
        (f"{BERLIN} RRULE:FREQ=NEVER", "RRULE cannot be read"),
        ("DTSTART:yesterday", "DTSTART cannot be read"),
        ("DTEND:20270104T180000", "no DTSTART"),
        ("DTSTART;TZID=Mars:20270104T180000", "timezone="),
        ("DTSTART:20270104T180000 DURATION:P900D RRULE:FREQ=DAILY", "360 days"),
        (f"{BERLIN} RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30;COUNT=9", "more than 1,000,000"),
    ],
)
def test_a_faulty_event_is_named_and_nothing_is_lost(engine, schedule, event, cause):
    schedule(GYM)
    with pytest.raises(okm.InputError, match=f"calendar.ics: the event 'Odd': .*{cause}"):
        schedule(f"SUMMARY:Odd {event}")
    assert doing(engine, "2027-01-04T17:30Z") == ["Gym"]


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"\x89PNG\0\0", calendar_text(GYM).encode()[:-30]])
def test_what_is_no_whole_calendar_is_refused(engine, tmp_path, content):
    (tmp_path / "x.ics").write_bytes(content)
    with pytest.raises(okm.InputError, match=r"x\.ics: .*export"):
        engine.import_files("ical", tmp_path / "x.ics", user="ada")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(engine, tmp_path, encoding):
    (tmp_path / "x.ics").write_bytes(calendar_text(f"SUMMARY:Café {BERLIN}").encode(encoding))
    engine.import_files("ical", tmp_path / "x.ics", user="ada")
    assert doing(engine, "2027-01-04T17:30Z") == ["Café"]


def test_real_calendars_agree_with_recurring_ical_events(engine, shared, tmp_path):
    paths, busy = sorted((shared / "data" / "icalendar").glob("*.ics")), 0
    for path in paths:
        assert engine.import_files("ical", path, user=path.stem).rows
        # Without TRANSP, the holiday calendars take part too.
        content = b"".join(line for line in path.read_bytes().splitlines(True) if not line.startswith(b"TRANSP"))
        (tmp_path / path.name).write_bytes(content)
        engine.import_files("ical", tmp_path / path.name, user=path.stem)
        events = recurring_ical_events.of(icalendar.Calendar.from_ical(content)).between((2010,), (2024,))
        spans = [(*_span(event), " ".join(str(event["SUMMARY"]).split())) for event in events]
        steps = [timedelta(seconds=seconds) for seconds in (-1, 0, 7 * 86_400)]
        for time in {edge + step for span in spans for edge in span[:2] for step in steps}:
            expected = {name for start, end, name in spans if start <= time < end}
            (found,) = doing(engine, time, user=path.stem)
            assert set([found] if isinstance(found, str) else found or ()) == expected, (path.name, time)
            busy += bool(expected)
    assert len(paths) >= 7
    assert busy > 50


def _span(event):
    start, end = event["DTSTART"].dt, event["DTEND"].dt
    if isinstance(start, datetime):
        return start.astimezone(UTC), end.astimezone(UTC)
    return tuple(datetime(*day.timetuple()[:3], tzinfo=UTC) for day in (start, max(end, start + timedelta(1))))


def test_the_graph_is_the_truth(engine, load, schedule, tmp_path):
    schedule(f"{GYM};COUNT=3", "SUMMARY:Run DTSTART:20270101T070000 DURATION:PT1H RRULE:FREQ=DAILY")
    query = "SELECT ?r ?u { ?e okm:scheduledActivity activity:gym ; okm:recurrenceRule ?r ; okm:recursUntil ?u }"
    assert rows(engine, query) == [("FREQ=WEEKLY", "2027-01-18T18:00:00+01:00")]
    times = ("2027-01-18T17:30Z", "2027-01-25T17:30Z", "2027-03-01T07:30+09:00")
    graph = "CONSTRUCT { ?s ?p ?o } { GRAPH graph:personal-stated { ?s ?p ?o } }"
    (tmp_path / "copy.nt").write_text(okm.rdf.terms.ntriples(engine.query(graph)))
    with okm.open(tmp_path / "copy") as copy:
        copy.import_files("rdf", tmp_path / "copy.nt", timezone="America/Lima")
        assert doing(copy, *times) == doing(engine, *times) == ["Gym", None, "Run"]
    shutil.rmtree(tmp_path / "copy" / "cache", ignore_errors=True)
    script = (
        "import okm, sys; engine = okm.open(sys.argv[1]); engine.situation('ben');"
        "assert not {'icalendar', 'dateutil.rrule'} & set(sys.modules);"
        f"assert engine.situation('ada', time='{times[0]}')['activity'] == 'Gym'"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "copy"], check=True)


def test_an_absurd_entry_written_as_rdf_is_passed_over(engine, load, schedule, caplog):
    schedule(GYM)
    load(
        "rdf",
        """
        :odd a okm:ScheduleEntry ; okm:user user:ada ; okm:scheduledActivity activity:gym ;
            okm:entryStart "2020-01-01T00:00:00Z"^^xsd:dateTime ; okm:entryEnd "2020-01-01T01:00:00Z"^^xsd:dateTime ;
            okm:recurrenceRule "FREQ=SECONDLY" .
        """,
    )
    assert doing(engine, "2027-01-04T17:30Z", "2027-01-04T12:00Z") == ["Gym", None]
    assert "passed over" in caplog.text
