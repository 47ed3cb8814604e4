"""What okm writes it reads back, and a damaged file is read or refused, and never a traceback."""

import json
from contextlib import suppress

import pytest

import okm
from okm.errors import OkmError
from okm.owl.ontology_reader import read_document
from okm.owl.serializing import serialise
from okm.settings import Settings
from okm.web.server_settings import ServerSettings
from tests.hardening.fuzzing import damaged, hostile, rounds
from tests.owl.samples import HOUSEHOLD

FORMATS = {"turtle": "ttl", "rdfxml": "rdf", "nquads": "nq", "jsonld": "jsonld"}
CALENDAR = """BEGIN:VCALENDAR
BEGIN:VTIMEZONE
TZID:Home
BEGIN:STANDARD
DTSTART:19701025T030000
RRULE:FREQ=YEARLY;BYMONTH=10;BYDAY=-1SU
TZOFFSETFROM:+0200
TZOFFSETTO:+0100
END:STANDARD
END:VTIMEZONE
BEGIN:VEVENT
UID:1
SUMMARY:Café
CATEGORIES:work,meeting
DTSTART;TZID=Home:20270104T090000
DURATION:PT1H
RRULE:FREQ=WEEKLY;BYDAY=MO,WE;INTERVAL=2;COUNT=9
EXDATE;TZID=Home:20270106T090000
END:VEVENT
BEGIN:VEVENT
UID:1
SEQUENCE:2
RECURRENCE-ID;TZID=Home:20270118T090000
DTSTART:20270119T090000Z
DTEND:20270119T100000Z
END:VEVENT
END:VCALENDAR
"""
TOML = 'timezone = "Europe/Paris"\nlock_wait_seconds = 1.5\n[server]\ncors_origins = ["*"]\nthreads = 4\n'


def told(engine, users):
    """All that callers can see of the data."""
    ask = {"time": "2027-01-04T18:30Z", "limit": 50}
    return (
        engine.items(limit=1000),
        [(engine.user(id), engine.export_user(id)["events"], engine.preferences(id)) for id in users],
        [json.dumps(engine.recommend_contents(id, **ask).to_json()) for id in users],
    )


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_of_any_ids_imports_to_the_same_answers(format, tmp_path):
    for chance in rounds(1):
        texts = sorted({f"{hostile(chance)}." for _ in range(12)})
        users, words = texts[:3], [text.replace("|", "") for text in texts]
        items = [
            {"id": id, "title": chance.choice(texts), "service": chance.choice(texts[:3]), "Größe (cm)": word}
            for id, word in zip(texts, words, strict=True)
        ]
        events = [
            {"user": chance.choice(users), "item": chance.choice(texts), "2024": chance.choice(words[:4])}
            | {"time": f"2027-01-0{1 + at % 3}T{at % 24:02}:00+01:00", "rating": chance.choice([None, 1, 4.5])}
            for at in range(12)
        ]
        with okm.open(None) as first, okm.open(None) as second:
            first.put("items", items)
            first.put("users", [{"id": id} for id in users])
            first.record(events)
            (file := tmp_path / f"export.{FORMATS[format]}").write_bytes(first.export(format))
            second.import_files("rdf", file)
            assert told(second, users) == told(first, users)


@pytest.mark.parametrize("syntax", ["functional", "turtle", "rdfxml", "jsonld"])
def test_a_damaged_ontology_is_read_or_refused(syntax, tmp_path):
    whole = (
        HOUSEHOLD.read_bytes() if syntax == "functional" else serialise(read_document(HOUSEHOLD).triples, syntax, {})
    )
    file, refused = tmp_path / "damaged.owl", 0
    for chance in rounds(15):
        file.write_bytes(damaged(chance, whole))
        try:
            read_document(file)
        except OkmError as error:
            assert str(error).startswith(str(file))
            refused += 1
    assert refused


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_line_ends_change_neither_an_ontology_nor_a_calendar(engine, end, tmp_path):
    (ontology := tmp_path / "household.ofn").write_bytes(HOUSEHOLD.read_bytes().replace(b"\n", end.encode()))
    assert read_document(ontology).triples == read_document(HOUSEHOLD).triples
    for text in (CALENDAR, CALENDAR.replace("\n", "  " + end)):
        (calendar := tmp_path / "work.ics").write_bytes(text.encode())
        report = engine.import_files("ical", calendar, user="ann")
    assert (report.known["calendar events"], report.created["calendar events"]) == (2, 0)


def test_a_damaged_calendar_is_read_or_refused(engine, tmp_path):
    file, read = tmp_path / "work.ics", 0
    for chance in rounds(40):
        file.write_bytes(damaged(chance, CALENDAR.encode()))
        with suppress(OkmError):
            read += bool(engine.import_files("ical", file, user="ann", dry_run=True).created)
    assert read


@pytest.mark.parametrize("settings", [Settings, ServerSettings])
def test_damaged_settings_are_read_or_refused(settings, tmp_path):
    file = tmp_path / "okm.toml"
    file.write_text(TOML)
    sound = settings.of(tmp_path)
    file.write_text(TOML, "utf-16")
    assert settings.of(tmp_path) == sound != settings()
    for content in [*(damaged(chance, TOML.encode()) for chance in rounds(200)), b"a = " + b"9" * 5000]:
        file.write_bytes(content)
        with suppress(OkmError):
            settings.of(tmp_path)
    file.write_text("timezone = " + "[" * 5000)
    with pytest.raises(OkmError, match=r"okm\.toml"):
        settings.of(tmp_path)
