"""Finds the events that a table's rows may repeat: those in the store, and those of the same import's earlier files."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time
from weakref import ref

import polars as pl

from okm.importers.import_batch import ImportBatch
from okm.importers.tables.event_pairing import Deed, Event, ValuesByProperty, deed_of
from okm.knowledge.base import Knowledge
from okm.knowledge.history import IMPRESSION, NO_EVENTS, History
from okm.rdf.columnar import PropertyTable
from okm.rdf.layout import PERSONAL_STATED, STATED
from okm.rdf.terms import DATE_TIME, DECIMAL, INTEGER, Literal, Term, text_of
from okm.rdf.vocabulary import CONTEXT, OKM, RDF
from okm.writing.change import Change, Description

# The columns of the view of events that hold literals.
_LITERALS = {
    "time": (OKM.time, DATE_TIME),
    "rating": (OKM.rating, DECIMAL),
    "lowest": (OKM.lowestRating, DECIMAL),
    "highest": (OKM.highestRating, DECIMAL),
    "count": (OKM.count, INTEGER),
    "played": (OKM.playedSeconds, DECIMAL),
}
_DAY, _EPOCH = 86_400, date(1970, 1, 1).toordinal()


class KnownEvents:
    """The events that were known when one table began. The table's own rows never count among them."""

    def __init__(self, batch: ImportBatch, *, in_bulk: bool) -> None:
        """`in_bulk` searches all the events at once. Without it, a row's cost does not grow with the workspace."""
        self._batch, self._knowledge = batch, batch.latest
        self._any_stored = bool(self._knowledge.head.last_ordinal)
        # A frame never changes, so it stays as it is while the table's parts are stored.
        self._frame = self._knowledge.view("events") if self._any_stored and in_bulk else None
        self._unstored = batch.kept(_Unstored)
        self._unstored.catch_up(batch.change)
        self._contexts: dict[Term, ValuesByProperty] = {}

    def __bool__(self) -> bool:
        return self._any_stored or bool(self._unstored.by_iri)

    def at(self, iris: Iterable[str]) -> Iterator[Event]:
        return self._events(self._facts_of(iris))

    def with_ids(self, ids: Collection[Term]) -> dict[Term, Event]:
        found = [self._unstored.by_id[id] for id in ids if id in self._unstored.by_id]
        if self._any_stored:
            found += [iri for iri, _ in self._knowledge.reader.subjects_with(OKM.id, ids, [PERSONAL_STATED])]
        return {event.facts[OKM.id][0]: event for event in self.at(found)}

    def near(self, rows: Sequence[Event], properties: Iterable[str]) -> list[Event]:
        """The events with the deed of some row, at about its time. `properties` are read besides the usual ones."""
        deeds = {row.deed for row in rows}
        if self._frame is not None:
            found = _in_view(self._frame, rows)
            for property in properties:
                for iri, value in self._knowledge.reader.values_of(found, property, STATED):
                    found[iri][property] = (*found[iri].get(property, ()), value)
        else:
            found = self._facts_of(_in_history(self._knowledge, rows) if self._any_stored else ())
        found |= self._facts_of(iri for deed in deeds for iri in self._unstored.by_deed.get(deed, ()))
        return [event for event in self._events(found) if event.deed in deeds]

    def is_stored(self, event: Event) -> bool:
        return event.iri not in self._unstored.by_iri

    def correct(self, event: Event, facts: ValuesByProperty) -> None:
        """Put these values in the place of the event's own."""
        if self.is_stored(event):
            said = self._batch.change.descriptions.setdefault(event.iri, Description(PERSONAL_STATED, {}))
            said.replaces = {*said.replaces, *facts}
            said.facts = {property: values for property, values in (said.facts | facts).items() if values}
        else:
            table, row = self._unstored.by_iri[event.iri]
            for property, values in facts.items():
                table.columns.setdefault(property, [()] * len(table))[row] = values

    def _facts_of(self, iris: Iterable[str]) -> dict[str, ValuesByProperty]:
        unstored = self._unstored.by_iri
        found = {iri: unstored[iri][0].facts(unstored[iri][1]) if iri in unstored else {} for iri in iris}
        return found | stated_facts(self._knowledge, [iri for iri in found if iri not in unstored])

    def _events(self, found: dict[str, ValuesByProperty]) -> Iterator[Event]:
        described = self._batch.change.descriptions
        for iri in found.keys() & described.keys():
            # An earlier file of this import has corrected it.
            found[iri] |= dict.fromkeys(described[iri].replaces, ()) | described[iri].facts
        self._load_contexts({situation for facts in found.values() for situation in facts.get(OKM.situation, ())})
        for iri, facts in found.items():
            # A user may have the same id as an event.
            if OKM.action in facts:
                context = self._contexts[facts[OKM.situation][0]] if facts.get(OKM.situation) else {}
                moment = time_of(facts)
                has_hour = moment is not None and (CONTEXT.hour in context or moment.time() != time())
                yield Event(deed_of(facts), moment, has_hour, facts, context, iri=iri)

    def _load_contexts(self, situations: set[Term]) -> None:
        new, described = set(map(text_of, situations - self._contexts.keys())), self._batch.change.descriptions
        found = stated_facts(self._knowledge, new - described.keys())
        found |= {iri: described[iri].facts for iri in new & described.keys()}
        for iri, facts in found.items():
            self._contexts[iri] = {property: values for property, values in facts.items() if property != RDF.type}


class _Unstored:
    """An index of the new events that an import has read and not yet stored."""

    def __init__(self, _: Knowledge) -> None:
        self._change: Callable[[], Change | None] = lambda: None
        """A weak reference, since a change keeps its whole source table in memory."""
        self._indexed = 0
        self.by_iri: dict[str, tuple[PropertyTable, int]] = {}
        self.by_id: dict[Term, str] = {}
        self.by_deed: dict[Deed, list[str]] = {}

    def catch_up(self, change: Change) -> None:
        if change is not self._change():
            self._change, self._indexed, self.by_iri, self.by_id, self.by_deed = ref(change), 0, {}, {}, {}
        for table, _, _ in change.events[self._indexed :]:
            for row, iri in enumerate(table.subjects):
                facts = table.facts(row)
                self.by_iri[iri] = table, row
                self.by_id.update(dict.fromkeys(facts.get(OKM.id, ()), iri))
                self.by_deed.setdefault(deed_of(facts), []).append(iri)
        self._indexed = len(change.events)


def stated_facts(knowledge: Knowledge, iris: Iterable[str]) -> dict[str, ValuesByProperty]:
    found: dict[str, ValuesByProperty] = {iri: {} for iri in iris}
    for iri, property, value, _ in knowledge.reader.about(found, STATED):
        found[iri][property] = (*found[iri].get(property, ()), value)
    return found


def time_of(facts: ValuesByProperty) -> datetime | None:
    if not facts.get(OKM.time):
        return None
    moment = datetime.fromisoformat(text_of(facts[OKM.time][0]))
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _in_history(knowledge: Knowledge, rows: Sequence[Event]) -> Iterator[str]:
    """For a few rows: their users' events in the same second. It takes one binary search a row."""
    history = knowledge[History]
    for row in rows:
        assert row.time
        user, start = knowledge.users.get(text_of(row.deed[0])), row.time.timestamp() // 1
        is_impression = IMPRESSION in row.facts.get(OKM.action, ())
        events = history.impressions.get(user, NO_EVENTS) if is_impression else history.of(user)
        times = events["time"]
        # Events with no time come first, and a comparison with their NaN is false.
        first = bisect_left(times, True, key=lambda at: at >= start)
        end = bisect_left(times, True, first, key=lambda at: at >= start + 1)
        yield from history.iris(events[first:end])


def _in_view(events: pl.DataFrame, rows: Sequence[Event]) -> dict[str, ValuesByProperty]:
    """For many rows: the events of the same user and item within a day of each. No zone is further from UTC."""
    days = [int(row.time.timestamp() // _DAY) if row.time else None for row in rows]
    around = {day: [""] if day is None else [_date(day + step) for step in (-1, 0, 1)] for day in set(days)}
    wanted = pl.DataFrame(
        {"user": [row.deed[0] for row in rows], "target": [row.deed[2] for row in rows], "days": days},
        {"user": pl.String, "target": pl.String, "days": pl.Int64},
    )
    dates = pl.DataFrame(
        [(day, text) for day, texts in around.items() for text in texts],
        {"days": pl.Int64, "day": pl.String},
        orient="row",
    )
    found = (
        events.lazy()
        .filter(pl.col("user").is_in(wanted["user"].unique().implode()))
        .with_columns(day=pl.col("time").str.slice(0, 10).fill_null(""), target=pl.coalesce("item", "service"))
        .filter(pl.col("day").is_in(dates["day"].implode()))
        .join(wanted.join(dates, "days", nulls_equal=True).lazy(), ["user", "target", "day"], "semi")
        .sort(pl.col("ordinal").cast(pl.Int64))
        .collect(engine="streaming")
    )
    links = {"user": OKM.user, "action": OKM.action, "item": OKM.content, "service": OKM.service}
    facts: dict[str, ValuesByProperty] = {iri: {} for iri in found["event"]}
    for column, property in (links | {"situation": OKM.situation}).items():
        for own, iri in zip(facts.values(), found[column].to_list(), strict=True):
            if iri is not None:
                own[property] = (iri,)
    for column, (property, datatype) in _LITERALS.items():
        for own, text in zip(facts.values(), found[column].to_list(), strict=True):
            if text is not None:
                own[property] = (Literal(text, datatype),)
    return facts


def _date(day: int) -> str:
    return date.fromordinal(min(max(_EPOCH + day, 1), date.max.toordinal())).isoformat()
