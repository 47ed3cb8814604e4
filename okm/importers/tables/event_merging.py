"""Merges an events table into what is known: a row is a new event, repeats a known one, or corrects it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from okm.importers.import_batch import ImportBatch
from okm.importers.tables.event_pairing import (
    Event,
    ValuesByProperty,
    deed_of,
    minute,
    pair_by_minute,
    pair_imported,
    pair_reported,
    second,
    wall_clock,
)
from okm.importers.tables.event_times import is_hour_assumed, situation_at
from okm.importers.tables.known_events import KnownEvents
from okm.knowledge.context_facts import Moment
from okm.knowledge.people import People
from okm.rdf.columnar import PropertyColumn, PropertyTable
from okm.rdf.terms import Literal, Term, boolean, text_of
from okm.rdf.vocabulary import CONTEXT, OKM
from okm.tables import Table
from okm.times import WrittenTime

_DEED = (OKM.user, OKM.action, OKM.content, OKM.service)
_SCALE = (OKM.lowestRating, OKM.highestRating)
_MEASURES = (OKM.rating, OKM.count, OKM.playedSeconds)
_FEW_ROWS = 1_000


@dataclass
class EventRows:
    """A part of an events table, read into terms."""

    table: Table
    users: list[str]
    times: Sequence[WrittenTime | None]
    """As they were written. A live report may have none."""
    moments: list[Moment | None]
    own: PropertyTable
    """What each row says of the event itself, apart from its time. The subjects are not set."""
    context: Mapping[str, PropertyColumn]


class Merger:
    """For one table, whose parts it is given in order."""

    def __init__(self, batch: ImportBatch, size: int, *, live: bool, by_minute: bool = False) -> None:
        self._batch, self._live, self._by_minute = batch, live, by_minute
        self._known = KnownEvents(batch, in_bulk=not live or size > _FEW_ROWS)
        self._paired: set[str] = set()
        self._parties: dict[str, tuple[Term, Term]] = {}
        """The user and the item of each id that the table has had."""
        self._outcomes: Counter[str] = Counter()

    def new_rows(self, rows: EventRows) -> Sequence[int]:
        """Count and correct the events that are known, and return the positions of the other rows."""
        positions = self._without_repeated_ids(rows)
        if not self._known:
            return positions
        ids = rows.own.column(OKM.id)
        # Nothing tells a resent report from a new one, unless it has an id or a time of day.
        doubtful = [at for at in positions if not self._live or ids[at] or _has_clock(rows.times[at])]
        events = {_event(rows, at): at for at in doubtful}
        pairs = self._pairs(rows, events) if events else {}
        for event, known in pairs.items():
            self._merge(rows, events[event], event, known)
        repeated = {events[event] for event in pairs}
        return [at for at in positions if at not in repeated]

    def finish(self, table: Table) -> None:
        if count := self._outcomes["corrected time"]:
            table.note(f"{table.name}: known events whose time was corrected: {count:,}")
        if count := self._outcomes["other zone"]:
            table.note(
                f"{table.name}: known events that are stored in another zone, and keep it: {count:,}; "
                "to move them, give --timezone"
            )

    def _without_repeated_ids(self, rows: EventRows) -> Sequence[int]:
        """Of a table's rows that share an id, the first counts."""
        if OKM.id not in rows.own.columns:
            return range(len(rows.own))
        positions = []
        for at, id in enumerate(rows.own.column(OKM.id)):
            if id and (first := self._parties.get(text_of(id[0]))):
                self._require_parties(rows, at, first)
                self._batch.report.known["events"] += 1
                continue
            positions.append(at)
            if id:
                self._parties[text_of(id[0])] = deed_of(rows.own.facts(at))[::2]
        return positions

    def _require_parties(self, rows: EventRows, at: int, parties: tuple[Term, Term]) -> None:
        facts = rows.own.facts(at)
        if deed_of(facts)[::2] != parties:
            remedy = "give each event its own"
            if self._batch.report.files:
                drop = f"--map '{rows.table.headers['id']}=-'"
                remedy = f"keep two sources apart with --prefix, or if it only numbers the rows, drop it with {drop}"
            raise rows.table.refuse(at, f"id {text_of(facts[OKM.id][0])!r} is that of another event; {remedy}")

    def _pairs(self, rows: EventRows, events: dict[Event, int]) -> dict[Event, Event]:
        """Ids decide first. Two events with different ids are never one."""
        with_id = {event.facts[OKM.id][0]: event for event in events if OKM.id in event.facts}
        pairs = {with_id[id]: known for id, known in self._known.with_ids(with_id).items()} if with_id else {}
        for event, known in pairs.items():
            self._require_parties(rows, events[event], known.deed[::2])
        self._paired.update(known.iri for known in pairs.values())

        rest = [e for e, at in events.items() if e not in pairs and (not self._live or _has_clock(rows.times[at]))]
        near = self._known.near(rest, rows.own.columns.keys() - {*_DEED, *_SCALE, *_MEASURES}) if rest else []
        near = [known for known in near if known.iri not in self._paired]
        if not near:
            return pairs
        if with_id:
            for known in near:
                if sent := self._sent_by_user(known, with_id):
                    pairs.setdefault(sent, known)
        for has_id in (True, False):
            taken = set(pairs.values())
            some = [event for event in rest if event not in pairs and (OKM.id in event.facts) == has_id]
            free = [known for known in near if known not in taken and not (has_id and known.facts.get(OKM.id))]
            pairs |= self._pair(rows, some, free) if some and free else {}
        self._paired.update(known.iri for known in pairs.values())
        return pairs

    def _pair(self, rows: EventRows, events: list[Event], known: list[Event]) -> dict[Event, Event]:
        if self._live:
            return pair_reported(events, known)
        declared = [property for property in rows.context if self._batch.knowledge.ontology.about(property)]
        pairs = pair_imported(events, known, [*rows.context, *rows.own.columns.keys() & _MEASURES], declared)
        if self._by_minute:
            taken = set(pairs.values())
            pairs |= pair_by_minute([row for row in events if row not in pairs], [e for e in known if e not in taken])
        return pairs

    def _sent_by_user(self, known: Event, with_id: Mapping[Term, Event]) -> Event | None:
        """The row for an event that came with a user's own token, which stores the id `e1` as `ada/e1`."""
        person = self._batch.knowledge[People].by_iri.get(text_of(known.deed[0]))
        if not person or not known.facts.get(OKM.id):
            return None
        event = with_id.get(Literal(text_of(known.facts[OKM.id][0]).removeprefix(person.id + "/")))
        return event if event and event.deed == known.deed else None

    def _merge(self, rows: EventRows, at: int, event: Event, known: Event) -> None:
        batch = self._batch
        corrections = {} if self._live else self._corrections(rows, at, event, known)
        if corrections:
            self._known.correct(known, corrections)
        stored = self._known.is_stored(known)
        if stored:
            batch.restated.add(known.iri)
        (batch.report.updated if corrections and stored else batch.report.known)["events"] += 1

    def _corrections(self, rows: EventRows, at: int, event: Event, known: Event) -> ValuesByProperty:
        """What the row says that the known event does not. An empty cell removes nothing."""
        said = {property: values for property, values in event.facts.items() if property not in (*_DEED, *_SCALE)}
        if known.facts.get(OKM.id):
            said.pop(OKM.id, None)
        if OKM.count in said:
            said[OKM.count] = without_one(said[OKM.count])
        if OKM.rating in said and (self._batch.options.rating_scale or said[OKM.rating] != known.facts.get(OKM.rating)):
            said |= {end: event.facts.get(end, ()) for end in _SCALE}

        moment, written = rows.moments[at], rows.times[at]
        if moment and written and self._corrects_time(rows, at, event, known):
            self._outcomes["corrected time"] += 1
            assumed = is_hour_assumed(self._batch, written, rows.users[at])
            said |= {OKM.time: (moment.literal,), OKM.hourAssumed: (boolean(True),) if assumed else ()}
            said[OKM.situation] = situation_at(self._batch, known, moment, event.context)
        elif any(set(values) != set(known.context.get(p, ())) for p, values in event.context.items()):
            said[OKM.situation] = situation_at(self._batch, known, None, event.context)
        return {
            property: values
            for property, values in said.items()
            # The view of events does not tell whether an hour is assumed.
            if property == OKM.hourAssumed or set(values) != set(known.facts.get(property, ()))
        }

    def _corrects_time(self, rows: EventRows, at: int, event: Event, known: Event) -> bool:
        """Only a time that is better known replaces a stored one."""
        written = rows.times[at]
        assert event.time and written
        if known.time is None:
            return True
        if second(event) == second(known):
            if event.bare_time or not known.has_hour or CONTEXT.hour in rows.context:
                return False
            if event.time.utcoffset() == known.time.utcoffset():
                return False
            # The instant is right, and the local hour differs.
            as_the_workspace = known.time.utcoffset() == known.time.astimezone(self._batch.workspace_zone).utcoffset()
            return written.own_offset or (as_the_workspace and self._batch.zone_of(rows.users[at]) is not None)
        if self._by_minute and minute(event) == minute(known) and not event.time.second:
            return False
        if not event.has_hour and event.time.date() == known.time.date():
            return not known.has_hour and bool(self._batch.options.timezone)
        if event.bare_time and wall_clock(event) == wall_clock(known) and not self._batch.options.timezone:
            self._outcomes["other zone"] += 1
            return False
        return True


def without_one(count: tuple[Term, ...]) -> tuple[Term, ...]:
    """A count of 1 is not stored."""
    return () if count and text_of(count[0]) == "1" else count


def _has_clock(time: WrittenTime | None) -> bool:
    return time is not None and hasattr(time.value, "hour")


def _event(rows: EventRows, at: int) -> Event:
    facts, moment, written = rows.own.facts(at), rows.moments[at], rows.times[at]
    return Event(
        deed_of(facts),
        moment.local if moment else None,
        bool(moment and moment.has_hour),
        facts,
        {property: cells[at] for property, cells in rows.context.items() if cells[at]},
        bare_time=written is not None and getattr(written.value, "tzinfo", None) is None,
    )
