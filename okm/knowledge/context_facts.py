"""Turns times and cells into the facts of a situation. Requests and imports read them alike."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple, cast

from okm.errors import InputError, nearest
from okm.knowledge.fields import Field, Values
from okm.model import Time
from okm.rdf.terms import BOOLEAN, DATE_TIME, INTEGERS, NUMBERS, Fact, Literal, Term, boolean, decimal, integer
from okm.rdf.vocabulary import CONTEXT, PREFIXES
from okm.tables import Table
from okm.times import WrittenTime, parse_time

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAYS = [(CONTEXT.weekday, PREFIXES["weekday"] + day) for day in _DAYS]
_HOURS = [(CONTEXT.hour, integer(hour)) for hour in range(24)]
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_LARGEST = 1e15


class Moment(NamedTuple):
    local: datetime
    """Aware, and in the zone whose hour counts."""
    has_hour: bool = True

    @property
    def facts(self) -> list[Fact]:
        weekday = _WEEKDAYS[self.local.weekday()]
        return [weekday, _HOURS[self.local.hour]] if self.has_hour else [weekday]

    @property
    def literal(self) -> Literal:
        """In the canonical form, so that it equals what the store gives back."""
        offset = self.local.utcoffset() or timedelta()
        # xsd:dateTime has no room for the seconds of a zone's historical offset.
        odd = offset.seconds % 60 or abs(offset) > timedelta(hours=14)
        text = (self.local.astimezone(UTC) if odd else self.local).isoformat()
        clock = text[:-6].rstrip("0") if self.local.microsecond else text[:-6]
        return Literal(clock + ("Z" if odd or not offset else text[-6:]), DATE_TIME)


def moment_of(written: WrittenTime, source_zone: tzinfo, local_zone: tzinfo) -> Moment:
    """A time with no zone is in the source's. One in UTC or epoch seconds is seen from the local zone."""
    value = written.value
    if not isinstance(value, datetime):
        return Moment(datetime.combine(value, time(), source_zone), has_hour=False)
    if value.tzinfo is None:
        return Moment(value.replace(tzinfo=source_zone))
    try:
        return Moment(value if written.own_offset else value.astimezone(local_zone))
    except OverflowError:
        return Moment(value)


def merged(given: Sequence[Fact], derived: Sequence[Fact]) -> list[Fact]:
    """A dimension that is given beats the same one derived."""
    properties = {property for property, _ in given}
    return [*given, *(fact for fact in derived if fact[0] not in properties)]


def column_values(
    table: Table,
    column: str,
    field: Field,
    values: Values,
    individual: Callable[[Field, str], str],
    *,
    sets: bool = False,
) -> list[tuple[Term, ...]]:
    """Each row's values for a field. A number stands alone in its cell, unless `sets` allows 7|8|9."""
    numeric = field.range in NUMBERS
    cells: Sequence[tuple[str | float, ...]]
    if numeric and not (sets and any(len(cell) > 1 for cell in table.lists(column))):
        cells = [() if number is None else (number,) for number in table.numbers(column)]
    else:
        cells = table.lists(column)

    def term(cell: str | float) -> Term:
        if numeric:
            return number_of(field, cell)
        text = str(cell)
        if field.range == BOOLEAN:
            if text.casefold() not in _TRUTHS:
                raise InputError(f"{text!r} is neither true nor false")
            return boolean(_TRUTHS[text.casefold()])
        if field.literal:
            return Literal(text.casefold() if field.family == "context" else text)
        if field.closed and not values.find(field.range, text):
            raise InputError(f"{text!r} is unknown; {nearest(text, values.names_of(field.range))}")
        return individual(field, text)

    terms: dict[tuple[str | float, ...], tuple[Term, ...]] = {}
    for cell in dict.fromkeys(cells):
        try:
            terms[cell] = tuple(dict.fromkeys(map(term, cell)))
        except InputError as error:
            raise table.refuse(list(cells).index(cell), f"{table.headers[column]} {error}") from None
    return [terms[cell] for cell in cells]


def number_literal(number: float, *, whole: bool) -> Literal:
    if not abs(number) < _LARGEST:
        raise InputError(f"{number:g} is too large; the limit is {_LARGEST:g}")
    if whole and not number.is_integer():
        raise InputError(f"{number:g} is not a whole number")
    return integer(int(number)) if whole else decimal(number)


def number_of(field: Field, cell: str | float) -> Literal:
    try:
        number = float(cell)
    except ValueError:
        raise InputError(f"{cell!r} is not a number") from None
    # A continuous dimension's range only lays out its bins: the outer ones take what lies beyond.
    if not field.bins and not field.minimum <= number <= field.maximum:
        bound = f"at least {field.minimum:g}" if number < field.minimum else f"at most {field.maximum:g}"
        raise InputError(f"{number:g} must be {bound}")
    return number_literal(number, whole=field.range in INTEGERS)


def moment_at(time: Time | None, zone: tzinfo, name: str) -> Moment:
    if time is None:
        return Moment(datetime.now(zone))
    if isinstance(time, date):
        if (own_zone := getattr(time, "tzinfo", None)) is not None and own_zone is not UTC:
            return Moment(cast(datetime, time))
        return moment_of(WrittenTime(time, False), zone, zone)
    try:
        return moment_of(parse_time(str(time).strip()), zone, zone)
    except InputError as error:
        raise InputError(f"{name} {error}") from None
