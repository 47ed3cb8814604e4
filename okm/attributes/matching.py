"""Which items pass a filter on any property: by the labels of its values, or by comparing numbers and times."""

import operator
import re
from collections.abc import Callable
from datetime import datetime, time, timedelta, tzinfo
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import polars as pl

from okm.attributes.item_facts import ItemFacts
from okm.attributes.labels import Labels
from okm.attributes.literals import cell_text, is_time, with_numbers
from okm.attributes.properties import is_built_in, key_of
from okm.errors import InputError, nearest
from okm.knowledge.arrays import NONE, Codes, Floats, Mask
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.rdf.layout import local_name
from okm.rdf.vocabulary import OKM, RDF
from okm.settings import Settings, zone_named
from okm.tables.numerals import readings
from okm.times import parse_time

COMPARISON = re.compile(r"(<=|>=|<|>)\s*(.*)", re.DOTALL)
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# The columns of okm's own that a filter may name.
_OWN_COLUMNS = {
    "type": RDF.type,
    "created": OKM.created,
    "activity": OKM.madeDuring,
    "min_age": OKM.minimumAge,
    "available_from": OKM.availableFrom,
    "available_until": OKM.availableUntil,
    "available_in": OKM.availableIn,
    "latitude": OKM.latitude,
    "longitude": OKM.longitude,
    "duration_seconds": OKM.iri + "durationSeconds",
}
_FILTERS_KEPT = 64


class _Quantities(NamedTuple):
    items: Codes
    values: Floats
    are_times: bool


class Matcher:
    def __init__(self, knowledge: Knowledge) -> None:
        self._items, self._size = knowledge.items, knowledge[Catalogue].size
        self._facts, self._labels = knowledge[ItemFacts], knowledge[Labels]
        self._knowledge, self._zone = knowledge, zone_named(Settings.of(knowledge.assets.workspace).timezone)
        self.having = lru_cache(_FILTERS_KEPT)(self._having)
        self._rows, self._names = lru_cache(8)(self._rows_of), lru_cache(8)(self._names_in)
        self._quantities = lru_cache(8)(self._quantities_in)

    @cached_property
    def fields(self) -> dict[str, set[str]]:
        """The properties that each key names. A property goes by its own key, and by its labels."""
        found = {key: {property} for key, property in _OWN_COLUMNS.items()}
        for property in self._facts.properties():
            if not is_built_in(self._knowledge, property):
                for name in (key_of(property), local_name(property), *self._labels.all_of(property)):
                    found.setdefault(name.casefold(), set()).add(property)
        return found

    def _having(self, key: str, names: tuple[str, ...]) -> Mask:
        """Over items: those with one of the named values, or with a number or a time that passes the comparisons."""
        passes = np.zeros(self._size, np.bool_)
        comparisons = [found for name in names if (found := COMPARISON.fullmatch(name))]
        if comparisons:
            passes[self._compared(key, [(found[1], found[2]) for found in comparisons])] = True
        for name in names:
            if not COMPARISON.fullmatch(name):
                passes[self._named(key, name)] = True
        return passes

    def _named(self, key: str, name: str) -> Codes:
        if things := self._names(key).get(name.casefold()):
            rows = self._rows(key).filter(pl.col("value").is_in(list(self._facts.closure.under(things))))
            return self._items.get_all(rows["item"])
        if readings(name) and len(self._quantities(key).items):
            return self._compared(key, [(">=", name), ("<=", name)])
        raise InputError(f"there is no {key} {name!r}; {nearest(name.casefold(), self._names(key))}")

    def _compared(self, key: str, comparisons: list[tuple[str, str]]) -> Codes:
        """Bounds that enclose a range must all hold. If they leave none, as <1950 and >2010 do, either will do."""
        items, values, are_times = self._quantities(key)
        if not len(items) and len(self._rows(key)):
            raise InputError(f"{key} holds neither numbers nor times, so it cannot be compared")
        above, below = np.ones(len(items), np.bool_), np.ones(len(items), np.bool_)
        lowest, highest = -np.inf, np.inf
        for sign, text in comparisons:
            is_time = are_times or not (len(items) or readings(text))
            sign, bound = _time_bound(sign, text, self._zone) if is_time else (sign, _number_bound(key, text))
            if sign.startswith(">"):
                above, lowest = above & _OPERATORS[sign](values, bound), max(lowest, bound)
            else:
                below, highest = below & _OPERATORS[sign](values, bound), min(highest, bound)
        return items[above & below if lowest <= highest else above | below]

    def _rows_of(self, key: str) -> pl.DataFrame:
        rows = self._facts.of(properties=self.fields.get(key, ()))
        codes = self._items.get_all(rows["item"])
        return rows.filter((codes != NONE) & (codes < self._size))

    def _names_in(self, key: str) -> dict[str, set[str]]:
        """The values that each name stands for, with all that is above them."""
        rows = self._rows(key).select("value", "kind").unique()
        things = self._facts.closure.over(rows.filter(pl.col("kind").is_null())["value"])
        found: dict[str, set[str]] = {}
        for thing in things.difference(self._facts.never_shown(things)):
            for name in (thing, *self._labels.all_of(thing)):
                found.setdefault(name.casefold(), set()).add(thing)
        for text in rows.drop_nulls("kind")["value"]:
            found.setdefault(text.casefold(), set()).add(text)
        return found

    def _quantities_in(self, key: str) -> _Quantities:
        rows = with_numbers(self._rows(key))
        timed = rows.filter(is_time()).select("item", text=cell_text())
        if len(timed) <= rows["number"].count():
            rows = rows.drop_nulls("number")
            return _Quantities(self._items.get_all(rows["item"]), rows["number"].to_numpy(), are_times=False)
        seconds = {text: _seconds(unquote(text).upper(), self._zone) for text in timed["text"].unique()}
        values = np.array([seconds[text] for text in timed["text"]])
        return _Quantities(self._items.get_all(timed["item"]), values, are_times=True)


def _number_bound(key: str, text: str) -> float:
    if len(values := set(readings(text).values())) != 1:
        # 7.125 is ambiguous in a table, which may come from anywhere. In a filter, a dot is a decimal point.
        if values and "," not in text:
            return readings(text)["."]
        raise InputError(f"{key} is compared with a number, such as 2015 or 7.5, not with {text!r}")
    return values.pop()


def _time_bound(sign: str, text: str, zone: tzinfo) -> tuple[str, float]:
    """A date or a year stands for all of it, so <=2015 takes in its last day."""
    if re.fullmatch(r"[1-9]\d{3}", text):
        start = datetime(int(text), 1, 1, tzinfo=zone)
        end = datetime(int(text), 12, 31, tzinfo=zone).timestamp() + timedelta(1).total_seconds()
    elif isinstance(value := parse_time(text).value, datetime):
        return sign, (value if value.tzinfo else value.replace(tzinfo=zone)).timestamp()
    else:
        start = datetime.combine(value, time(), zone)
        end = datetime.combine(value, time.max, zone).timestamp()
    return {"<=": ("<", end), ">": (">=", end)}.get(sign, (sign, start.timestamp()))


def _seconds(text: str, zone: tzinfo) -> float:
    try:
        value = datetime.fromisoformat(text if "T" in text or " " in text else text[:10])
    except ValueError:
        return np.nan
    return (value if value.tzinfo else value.replace(tzinfo=zone)).timestamp()
