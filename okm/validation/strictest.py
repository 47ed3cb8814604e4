"""Values that stand in for an invalid age or availability, chosen so that okm offers too little, never too much."""

import math
import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime

from okm.rdf.terms import DATE_TIME, Literal, Term, integer, text_of
from okm.rdf.vocabulary import OKM

_ADULT_AGE, _HIGHEST_AGE, _EARLIEST_BIRTH_YEAR = 18, 120, 1850
_LONG_AGO, _FAR_AHEAD = datetime(1970, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)


def strictest(property: str, values: Iterable[Term]) -> Literal | None:
    """The most restrictive reading of some values, or None if the property restricts nothing.

    A value that cannot be read at all counts as the most restrictive one: adults only, newborn, or not available.
    """
    choose = _CHOOSERS.get(property)
    return choose([text_of(value).strip() for value in values]) if choose else None


def _minimum_age(texts: list[str]) -> Literal:
    ages = []
    for text in texts:
        number = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?\+?", text)
        ages.append(math.ceil(float(number[1])) if number else _ADULT_AGE)
    return integer(min(max(ages), _HIGHEST_AGE))


def _birth_year(texts: list[str]) -> Literal:
    years, this_year = [], date.today().year
    for text in texts:
        number = re.match(r"\d{4}\b", text)
        years.append(int(number[0]) if number and int(number[0]) >= _EARLIEST_BIRTH_YEAR else this_year)
    return integer(min(max(years), this_year))


def _available_from(texts: list[str]) -> Literal:
    return Literal(max(_time(text, _FAR_AHEAD) for text in texts).isoformat(), DATE_TIME)


def _available_until(texts: list[str]) -> Literal:
    return Literal(min(_time(text, _LONG_AGO) for text in texts).isoformat(), DATE_TIME)


def _time(text: str, unreadable: datetime) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return unreadable
    return time if time.tzinfo else time.replace(tzinfo=UTC)


_CHOOSERS: dict[str, Callable[[list[str]], Literal]] = {
    OKM.minimumAge: _minimum_age,
    OKM.birthYear: _birth_year,
    OKM.availableFrom: _available_from,
    OKM.availableUntil: _available_until,
}
