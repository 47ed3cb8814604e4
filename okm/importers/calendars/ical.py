"""Imports iCalendar files (RFC 5545) as a user's schedule, from which okm infers their activity."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from okm.assets import read_at_most
from okm.errors import InputError
from okm.importers import Importer
from okm.importers.calendars.ical_series import Entry, Series, is_cancelled
from okm.importers.calendars.ical_zones import Zones, as_list
from okm.importers.import_batch import ImportBatch
from okm.knowledge.context_facts import Moment
from okm.knowledge.schedules import SCHEDULE, Schedules
from okm.rdf.layout import PERSONAL_STATED, STATED, digest_iri
from okm.rdf.terms import Literal, Term, boolean, text_of
from okm.rdf.vocabulary import OKM, RDF

MAX_BYTES = 20_000_000
MAX_ENTRIES = 50_000
_MAX_NAME = 200
# The activity of an entry that has no name, or whose name is its owner's secret.
_UNNAMED = "busy"
_TIMES = {"DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID"}


def read(batch: ImportBatch, path: Path) -> None:
    if not batch.options.user:
        raise InputError(f"{path.name}: a calendar is one user's schedule; say whose with --user")
    batch.advance(f"reading {path.name}", 0.02)
    calendars = _calendars(path)
    user = batch.individual("user", batch.options.user)
    name = str(calendars[0].get("X-WR-CALNAME") or calendars[0].get("NAME") or path.stem)
    schedule = digest_iri("schedule", user, name)
    about: dict[str, list[Term]] = {RDF.type: [OKM.Schedule], OKM.user: [user], SCHEDULE.calendarName: [Literal(name)]}
    batch.describe(schedule, PERSONAL_STATED, about)
    batch.count(schedule, "schedules")
    uids: set[str] = set()
    left_out: Counter[str] = Counter()
    for number, entry in enumerate(entry for found in calendars for entry in _entries(batch, path.name, found)):
        if number == MAX_ENTRIES:
            raise _too_many(path)
        uids.add(str(entry.event.get("UID", "")))
        if cause := _reason_to_skip(entry):
            left_out[cause] += 1
        else:
            _add(batch, user, schedule, entry)
    for cause, count in left_out.items():
        batch.report.note(f"{path.name}: left out {count:,} that {'is' if count == 1 else 'are'} {cause}")
    remove(batch, user, {schedule, *_same_calendars(batch, user, schedule, uids - {""})})


def remove(batch: ImportBatch, user: str, schedules: Collection[str] | None = None) -> None:
    """Delete the given schedules of a user, or all of them. Entries that this batch states again are kept."""
    change, reader, stored = batch.change, batch.knowledge.reader, batch.knowledge[Schedules].entries(user)
    if schedules is None:
        holders = [subject for subject, _ in reader.subjects_with(RDF.type, [OKM.Schedule], STATED)]
        schedules = [subject for subject, owner in batch.stored_values(holders, OKM.user).items() if owner == user]
        change.deleted.update(stored)
    change.deleted.update(schedules)
    change.deleted.update(iri for iri, said in stored.items() if set(said.get(SCHEDULE.inSchedule, ())) & {*schedules})


def finish(batch: ImportBatch) -> None:
    """Delete the activities that only removed entries used, because an appointment's name is personal data."""
    user = batch.individual("user", batch.options.user or "")
    change, reader, stored = batch.change, batch.knowledge.reader, batch.knowledge[Schedules].entries(user)
    used = {value for said in change.descriptions.values() for value in said.facts.get(SCHEDULE.scheduledActivity, ())}
    dropped = {value for iri in change.deleted & stored.keys() for value in stored[iri][SCHEDULE.scheduledActivity]}
    for activity in dropped - used:
        facts = {(p, graph) for _, p, _, graph in reader.about([activity], STATED)}
        bare = facts == {(RDF.type, PERSONAL_STATED), (OKM.id, PERSONAL_STATED)}
        if bare and reader.referrers([activity], STATED) <= change.deleted:
            change.deleted.add(activity)


def _too_many(path: Path) -> InputError:
    return InputError(f"{path.name}: it has more than {MAX_ENTRIES:,} entries; export fewer years")


def _calendars(path: Path) -> list[Any]:
    from bs4.dammit import UnicodeDammit
    from icalendar import Calendar

    # RFC 5545 §3.1: a fold may split a character, so lines are joined before they are decoded.
    content = re.sub(rb"\r?\n[ \t](?!\0)", b"", read_at_most(path, MAX_BYTES, "export fewer years"))
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    # Editors leave old line ends and trailing spaces. A space before a fold is part of the text.
    text = re.sub(r"(?<![ \t])[ \t]++(?=\n(?![ \t]))", "", re.sub(r"\r\n?", "\n", text))
    remedy = "export the calendar as an .ics file"
    if "BEGIN:VCALENDAR" not in text.upper():
        raise InputError(f"{path.name}: this is not an iCalendar file; {remedy}")
    if not text.rstrip().upper().endswith("END:VCALENDAR"):
        raise InputError(f"{path.name}: it is cut short, with no END:VCALENDAR at its end; {remedy} again")
    if text.upper().count("\nBEGIN:VEVENT") > MAX_ENTRIES:
        raise _too_many(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            found = [part for part in Calendar.from_ical(text.encode(), multiple=True) if part.name == "VCALENDAR"]
    except (ValueError, TypeError, KeyError, IndexError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path.name}: it is not well-formed ({str(error)[:200]}); {remedy} again") from None
    if not found:
        raise InputError(f"{path.name}: a BEGIN in it has no END; {remedy} again")
    return found


def _entries(batch: ImportBatch, name: str, calendar: Any) -> Iterator[Entry]:
    series = Series(Zones(calendar, batch.source_zone if batch.options.timezone else None))
    by_uid: dict[object, list[Any]] = {}
    for number, event in enumerate(part for part in calendar.subcomponents if part.name == "VEVENT"):
        by_uid.setdefault(str(event.get("UID", "")) or number, []).append(event)
        batch.report.rows += 1
    for events in by_uid.values():
        try:
            for property, cause in (error for event in events for error in event.errors):
                if property in _TIMES:
                    raise InputError(f"its {property} cannot be read ({cause[:200]}); correct or remove it")
            if any("EXRULE" in event for event in events):
                raise InputError("its EXRULE was withdrawn by RFC 5545, and is not read; list the dates as EXDATE")
            yield from list(series.entries(events))
        except (InputError, ValueError, TypeError, AttributeError, OverflowError) as error:
            cause = error if isinstance(error, InputError) else f"its times cannot be read ({error}); correct them"
            title = str(events[0].get("SUMMARY") or events[0].get("UID", ""))[:80]
            raise InputError(f"{name}: the event {title!r}: {cause}") from None


def _reason_to_skip(entry: Entry) -> str | None:
    if is_cancelled(entry.event):
        return "cancelled"
    if str(entry.event.get("TRANSP", "")).upper() == "TRANSPARENT":
        return "marked as free time (TRANSP:TRANSPARENT)"
    return "of no length" if entry.end <= entry.start else None


def _add(batch: ImportBatch, user: str, schedule: str, entry: Entry) -> None:
    floats, uid = entry.start.tzinfo is None, str(entry.event.get("UID", ""))

    def times(*values: datetime | None) -> list[Term]:
        known = sorted(filter(None, values))
        literals = [Moment(value.replace(tzinfo=value.tzinfo or UTC)).literal for value in known]
        return [found._replace(text=found.text.removesuffix("Z")) if floats else found for found in literals]

    def texts(text: str | None) -> list[Term]:
        return [Literal(text)] if text else []

    facts: dict[str, list[Term]] = {
        RDF.type: [SCHEDULE.ScheduleEntry],
        OKM.user: [user],
        SCHEDULE.inSchedule: [schedule],
        SCHEDULE.uid: texts(uid),
        SCHEDULE.scheduledActivity: [_activity(batch, entry.event)],
        SCHEDULE.entryStart: times(entry.start),
        SCHEDULE.entryEnd: times(entry.end),
        SCHEDULE.floats: [boolean(True)] if floats else [],
        SCHEDULE.recurrenceRule: texts(entry.rule),
        SCHEDULE.recursInZone: texts(entry.zone.key if entry.zone else None),
        SCHEDULE.recursUntil: times(entry.until),
        SCHEDULE.exceptAt: times(*entry.exceptions),
    }
    iri = digest_iri("entry", *(f"{p} {text_of(o)}" for p, values in facts.items() for o in values))
    batch.describe(iri, PERSONAL_STATED, facts)
    batch.count(iri, "calendar events")
    if floats:
        batch.report.note("whole days, and times that carry no zone, follow the user's own clock")
    elif entry.rule and not entry.zone:
        batch.report.note("a time zone that the file defines is like no IANA zone, so its first offset is kept")


def _activity(batch: ImportBatch, event: Any) -> str:
    """The first of its categories and its summary that is a known activity; failing that, the first of them."""
    categories = [category for line in as_list(event.get("CATEGORIES")) for category in line.cats]
    written: Iterable[object] = [*categories, *as_list(event.get("SUMMARY"))]
    names = [name for name in (" ".join(str(text).split())[:_MAX_NAME] for text in written) if name]
    known = [name for name in names if batch.values.find(OKM.Activity, name)]
    private = str(event.get("CLASS", "")).upper() in ("PRIVATE", "CONFIDENTIAL")
    chosen = [*known, *([] if private else names), _UNNAMED][0]
    return batch.value(batch.field("context", "activity", "activity"), chosen)


def _same_calendars(batch: ImportBatch, user: str, schedule: str, uids: set[str]) -> Iterator[str]:
    """The stored schedules that are this calendar under another name: most of their events are in it."""
    held: dict[str, set[str]] = {}
    for stated in batch.knowledge[Schedules].entries(user).values():
        for other in stated.get(SCHEDULE.inSchedule, ()):
            held.setdefault(other, set()).update(stated.get(SCHEDULE.uid, ()))
    for other, own in held.items():
        if other != schedule and 2 * len(own & uids) > len(own) and other not in batch.change.descriptions:
            name = text_of(batch.stored_values([other], SCHEDULE.calendarName).get(other, other))
            batch.report.note(f"it takes the place of the calendar {name!r}, since it holds most of its events")
            yield other


IMPORTER = Importer(read, (".ics", ".ical", ".icalendar"), finish, unit="entries")
