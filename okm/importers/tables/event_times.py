"""The local hour of an event: where it comes from, and how it is corrected once the user's zone is known."""

from collections.abc import Iterator, Sequence
from zoneinfo import ZoneInfo

from okm.importers.import_batch import ImportBatch
from okm.importers.tables.event_pairing import Event, ValuesByProperty
from okm.importers.tables.known_events import KnownEvents
from okm.knowledge.context_facts import Moment, moment_of
from okm.knowledge.people import People
from okm.rdf.layout import PERSONAL_STATED
from okm.rdf.terms import Term, text_of
from okm.rdf.vocabulary import OKM
from okm.stores.quads import chunks
from okm.times import WrittenTime

_EVENTS_AT_ONCE = 20_000
# After a correction everything is learned again, and requests wait while a write of a few rows does that.
MOST_EVENTS_FOR_A_SMALL_WRITE = 20_000


def moments(
    batch: ImportBatch, times: Sequence[WrittenTime | None], users: Sequence[str], live: bool
) -> list[Moment | None]:
    """A live report's time without a zone is in its user's zone, and a file's is in the file's."""
    zones = {user: batch.zone_of(user) or batch.workspace_zone for user in set(users)}
    return [
        time and moment_of(time, zones[user] if live else batch.source_zone, zones[user])
        for time, user in zip(times, users, strict=True)
    ]


def is_hour_assumed(batch: ImportBatch, time: WrittenTime | None, user: str) -> bool:
    """Whether the workspace's zone stands in for the user's. That is so for Z, epoch numbers and now (None)."""
    instant_only = time is None or (not time.own_offset and getattr(time.value, "tzinfo", None) is not None)
    return instant_only and not batch.zone_of(user)


def situation_at(batch: ImportBatch, event: Event, moment: Moment | None, given: ValuesByProperty) -> tuple[Term, ...]:
    """A known event's situation with the `given` context in it, and with the hour and weekday of a new `moment`."""
    context = dict(event.context)
    if moment:
        old = dict(Moment(event.time, event.has_hour).facts) if event.time else {}
        for property, value in old.items():
            # An hour or a weekday that differs from the time's own was given in a column, and stays.
            if context.get(property) == (value,):
                del context[property]
        context = {property: (value,) for property, value in moment.facts} | context
    facts = [(property, value) for property, values in (context | given).items() for value in values]
    situation = batch.context_set(OKM.Situation, facts)
    return (situation,) if situation else ()


def apply_new_zones(batch: ImportBatch) -> None:
    """Correct the assumed hours of the users who get a zone. One who moves keeps the hours of their past events."""
    if not batch.new_zones or not batch.latest.head.last_ordinal:
        return
    people, usual = batch.knowledge[People].by_iri, batch.workspace_zone
    zones: dict[Term, ZoneInfo] = {
        iri: zone for iri, zone in batch.new_zones.items() if iri in people and usual not in (zone, people[iri].zone)
    }
    if not batch.report.files:
        zones = {iri: zone for iri, zone in zones.items() if not people[text_of(iri)].zone}
        if zones and batch.latest.head.last_ordinal > MOST_EVENTS_FOR_A_SMALL_WRITE:
            batch.report.note("to correct the hours of these users' earlier events, import their zones from a file")
            return
    corrected = left = 0
    for iris in chunks(_events_of(batch, list(zones)), _EVENTS_AT_ONCE):
        known = KnownEvents(batch, in_bulk=False)
        for event in known.at(iris):
            if event.time is None or not event.has_hour:
                continue
            moment = moment_of(WrittenTime(event.time, own_offset=False), usual, zones[event.deed[0]])
            if moment.local.utcoffset() == event.time.utcoffset():
                continue
            if event.facts.get(OKM.hourAssumed):
                situation = situation_at(batch, event, moment, {})
                known.correct(event, {OKM.time: (moment.literal,), OKM.situation: situation, OKM.hourAssumed: ()})
                batch.report.updated["events"] += 1
                corrected += 1
            elif not people[text_of(event.deed[0])].zone:
                left += event.time.utcoffset() == event.time.astimezone(usual).utcoffset()
        if len(batch.change.descriptions) >= _EVENTS_AT_ONCE:
            batch.store_part()
    if corrected:
        batch.report.note(f"stored events whose hour was corrected to their user's zone: {corrected:,}")
    if left:
        batch.report.note(
            f"stored events that keep the hours of {usual.key}, as they are not known to have come in "
            f"UTC: {left:,}; if their file has Z or epoch times, import it again to correct them"
        )


def _events_of(batch: ImportBatch, users: list[Term]) -> Iterator[str]:
    """Those that may need a correction or a note. For a user who has a zone already, only those with assumed hours."""
    reader, people = batch.knowledge.reader, batch.knowledge[People].by_iri
    for user in users:
        events = [iri for iri, _ in reader.subjects_with(OKM.user, [user], [PERSONAL_STATED])]
        if people[text_of(user)].zone:
            events = [iri for iri, _ in reader.values_of(events, OKM.hourAssumed, [PERSONAL_STATED])]
        yield from events
