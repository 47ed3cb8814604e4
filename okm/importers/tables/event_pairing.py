"""Decides which rows of an events table are events that are known already.

An event is who did what to which item, and when. The other columns describe it. Rows and known events are paired one
to one, so three equal rows against two known events leave one new event.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from okm.rdf.layout import local_name
from okm.rdf.terms import Term
from okm.rdf.vocabulary import OKM
from okm.tables.numerals import readings

ValuesByProperty = dict[str, tuple[Term, ...]]
"""Values by property."""
Deed = tuple[Term, Term, Term]
"""Who did what to which item: the user, the action, and the item or else the service."""


@dataclass(slots=True, eq=False)
class Event:
    """A row of a table, or an event that is known."""

    deed: Deed
    time: datetime | None
    """With the offset of its local hour. A date alone is that day's midnight."""
    has_hour: bool
    facts: ValuesByProperty
    """Its id, rating, count and the like."""
    context: ValuesByProperty
    bare_time: bool = False
    """It is a row whose time was written without a zone."""
    iri: str = ""

    def value(self, property: str) -> Hashable:
        """In a form that is equal for all spellings of it. None if it has none."""
        if values := self.context.get(property):
            return _normalised(values)
        return self.facts.get(property) or None


def deed_of(facts: Mapping[str, Sequence[Term]]) -> Deed:
    return facts[OKM.user][0], facts[OKM.action][0], (facts.get(OKM.content) or facts[OKM.service])[0]


# A way to tell when an event took place. It gives None for an event to which it does not apply.
When = Callable[[Event], Hashable]


def second(event: Event) -> Hashable:
    return event.time.timestamp() // 1 if event.time else None


def minute(event: Event) -> Hashable:
    return event.time.timestamp() // 60 if event.time and event.has_hour else None


def _minute_alone(event: Event) -> Hashable:
    return minute(event) if event.time and not event.time.second else None


def wall_clock(event: Event) -> Hashable:
    return event.time.replace(microsecond=0, tzinfo=None) if event.time and event.has_hour else None


def _day(event: Event) -> Hashable:
    return event.time.date() if event.time else None


def _date_alone(event: Event) -> Hashable:
    return None if event.has_hour else _day(event)


def _timeless(event: Event) -> Hashable:
    return None if event.time else True


def pair_reported(rows: Sequence[Event], known: Sequence[Event]) -> dict[Event, Event]:
    """Pair events that are reported live. Nothing is corrected there, so another rating makes another event."""
    pairing = _Pairing(known)
    pairing.pair(rows, second, second, [OKM.rating])
    return pairing.pairs


def pair_by_minute(rows: Sequence[Event], known: Sequence[Event]) -> dict[Event, Event]:
    """Pair events of one minute and one length, if one of the two has no seconds. Some exports cut them off."""
    pairing = _Pairing(known)
    pairing.pair(rows, _minute_alone, minute, [OKM.playedSeconds])
    pairing.pair(rows, minute, _minute_alone, [OKM.playedSeconds])
    return pairing.pairs


def pair_imported(
    rows: Sequence[Event], known: Sequence[Event], columns: Collection[str], declared: Collection[str]
) -> dict[Event, Event]:
    """Pair a file's rows, the surest pairs first.

    `columns` are the properties that the file's other columns give. `declared` are the ontology's context dimensions.
    """
    pairing, columns = _Pairing(known), sorted(columns)
    timed = [row for row in rows if row.has_hour]
    # A time without a zone may have been read in another zone before. Hourly plays can fit both ways, shifted by one
    # play, so the way that fits more rows goes first.
    ways: list[tuple[list[Event], When]] = [([row for row in timed if row.bare_time], wall_clock), (timed, second)]
    if ways[0][0]:
        ways.sort(key=lambda way: -pairing.count(*way))
    for some, when in ways:
        pairing.pair(some, when, when, columns)
        pairing.pair(some, when, when, columns, gaps=True)
        pairing.pair(some, when, when, [column for column in columns if column == OKM.rating])
        pairing.pair(some, when, when, [])

    # With only a date, or no time, a row in another context or of another length is another event.
    dated = [row for row in rows if row.time and not row.has_hour]
    timeless = [row for row in rows if not row.time]
    but_count = [column for column in columns if column != OKM.count]
    but_count_and_rating = [column for column in but_count if column != OKM.rating]
    for some, of_row, of_known in (
        (dated, _day, _date_alone),
        (dated, _day, _day),
        (timed, _day, _date_alone),
        (timeless, _timeless, _timeless),
    ):
        pairing.pair(some, of_row, of_known, columns)
        pairing.pair(some, of_row, of_known, but_count, gaps=True)
        pairing.pair(some, of_row, of_known, but_count_and_rating)

    # A count with no time is a total. Figures beside it, such as the day of the last play, change as it grows.
    if OKM.count in columns:
        figures = {p for row in timeless for p, values in row.context.items() if _has_digit(values)}
        context = {p for row in timeless for p in row.context} - figures.difference(declared)
        pairing.pair(timeless, _timeless, _timeless, sorted(context), gaps=True)
    return pairing.pairs


class _Pairing:
    def __init__(self, known: Sequence[Event]) -> None:
        self.pairs: dict[Event, Event] = {}
        self._free = list(known)

    def count(self, rows: Sequence[Event], when: When) -> int:
        """How many rows would find a known event at their time."""
        wanted, there = (Counter((event.deed, when(event)) for event in side) for side in (rows, self._free))
        return (wanted & there).total()

    def pair(
        self, rows: Sequence[Event], of_row: When, of_known: When, properties: Sequence[str], *, gaps: bool = False
    ) -> None:
        """Pair the free events that agree in deed, time and `properties`. With `gaps`, a known one may lack some."""
        rows = [row for row in rows if row not in self.pairs]
        if not rows:
            return
        # The known events, first by the properties that they are compared on.
        groups: dict[tuple[str, ...], dict[Hashable, list[Event]]] = defaultdict(dict)
        for event in reversed(self._free):
            if (time := of_known(event)) is not None:
                compared = tuple(p for p in properties if event.value(p)) if gaps else tuple(properties)
                groups[compared].setdefault((event.deed, time, *map(event.value, compared)), []).append(event)
        for compared in sorted(groups, key=len, reverse=True):
            for row in rows:
                alike = groups[compared].get((row.deed, of_row(row), *map(row.value, compared)))
                if alike and row not in self.pairs:
                    self.pairs[row] = alike.pop()
        taken = set(self.pairs.values())
        self._free = [event for event in self._free if event not in taken]


@lru_cache(maxsize=4096)
def _normalised(values: tuple[Term, ...]) -> frozenset[str | float]:
    """`20` equals `20.0`, and `a;b` equals the values `a` and `b`, which is how a longer file may read it."""
    parts = (part.strip().casefold() for value in values for part in _name(value).split(";"))
    return frozenset(readings(part).get(".", part) for part in parts)


def _has_digit(values: tuple[Term, ...]) -> bool:
    return any(letter.isdigit() for value in values for letter in _name(value))


def _name(value: Term) -> str:
    return local_name(value) if isinstance(value, str) else value.text
