"""The columns that have a property, and the individuals that their cells name."""

import math
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from okm.errors import InputError
from okm.knowledge.base import Knowledge
from okm.knowledge.dependencies import REBUILD, Outcome
from okm.knowledge.views import RowChange
from okm.rdf.layout import local_name, value_iri
from okm.rdf.terms import BOOLEAN, DECIMAL, INTEGERS, NUMBERS, Term
from okm.rdf.vocabulary import OKM, OWL

LARGEST_SETTING = 1e6
FAMILIES = ("context", "descriptor", "profile", "detail")


@dataclass(frozen=True)
class Field:
    family: str
    key: str
    property: str
    range: str
    """A datatype if the field holds literals, else a class."""
    literal: bool = False
    closed: bool = False
    learnable: bool = True
    minimum: float = -math.inf
    maximum: float = math.inf
    bins: int = 0

    def cell(self, value: str) -> str:
        """The row of the usage table that a value falls in. Moon 2009 §4.2: min-max scaling, then equal bins."""
        if not self.bins:
            return value
        scaled = math.floor((float(value) - self.minimum) * self.bins / (self.maximum - self.minimum))
        return _bin_name(self.minimum, (self.maximum - self.minimum) / self.bins, min(max(scaled, 0), self.bins - 1))


@lru_cache(1000)
def _bin_name(minimum: float, width: float, number: int) -> str:
    start = minimum + width * number
    return f"{start:g} to {start + width:g}"


class Fields:
    def __init__(self, knowledge: Knowledge) -> None:
        self.by_key: dict[str, dict[str, Field]] = {family: {} for family in FAMILIES}
        self.by_property: dict[str, Field] = {}
        for row in knowledge.view("fields").sort("term", "range").iter_rows(named=True):
            literal = row["literal"] == "true"
            lowest, highest = float(row["minimum"] or "-inf"), float(row["maximum"] or "inf")
            numeric = row["range"] in NUMBERS or (literal and row["bins"])
            field = Field(
                family=row["family"],
                key=row["key"].lower(),
                property=row["term"],
                range=row["range"] or (DECIMAL if numeric else default_range(row["family"], literal)),
                literal=literal,
                closed=row["closed"] == "true",
                learnable=row["learnable"] != "false",
                minimum=lowest,
                maximum=highest,
                bins=int(float(row["bins"] or 0)) if numeric and 0 < highest - lowest < math.inf else 0,
            )
            self.by_key[field.family][field.key] = self.by_property[field.property] = field
        self.context, self.descriptor = self.by_key["context"], self.by_key["descriptor"]


def default_range(family: str, literal: bool) -> str:
    if literal:
        return "http://www.w3.org/2000/01/rdf-schema#Literal"
    return OKM.Descriptor if family == "descriptor" else OKM.ContextValue


class Values:
    """Context values, descriptors and actions."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.names: dict[str, str] = {}
        self._classes: dict[str, set[str]] = {}
        self._by_name: dict[tuple[str, str], tuple[int, str]] = {}
        self._add(knowledge.follow_view("values", self._on_rows))

    def _on_rows(self, change: RowChange) -> Outcome | None:
        if not change.only_adds:
            return REBUILD
        self._add(change.new)
        return None

    def name(self, value: str) -> str:
        """An individual's id, else its label, else the end of its IRI. A literal's text is its own name."""
        return self.names.get(value) or (local_name(value) if "://" in value else value)

    def find(self, kind: str, text: str) -> str | None:
        found = self._by_name.get((kind, text.casefold()))
        return found and found[1]

    def iri(self, field: Field, text: str) -> str:
        """The individual that a cell names, whether or not it exists yet."""
        return self.find(field.range, text) or value_iri(field.key, text)

    def is_a(self, value: str, kind: str) -> bool:
        return kind in self._classes.get(value, ())

    def names_of(self, kind: str) -> list[str]:
        return sorted(self.names[value] for value, kinds in self._classes.items() if kind in kinds)

    def shown(self, value: Term) -> str | float | bool:
        """A value as it appears in an answer."""
        if isinstance(value, str):
            return self.names.get(value) or local_name(value)
        if value.datatype in INTEGERS:
            return int(value.text)
        if value.datatype in NUMBERS:
            return float(value.text)
        return value.text == "true" if value.datatype == BOOLEAN else value.text

    def _add(self, rows: pl.DataFrame) -> None:
        for term, kind, id, label, other in rows.sort("term", "label", descending=True).iter_rows():
            name = self.names[term] = id or label or local_name(term)
            self._classes.setdefault(term, set()).add(kind)
            # These classes span every field, where "rock" may be both a genre and a material.
            if kind in (OKM.ContextValue, OKM.Descriptor, OWL.iri + "Thing"):
                continue
            for rank, text in enumerate((name, label, other, None if id else local_name(term))):
                if text:
                    key = (kind, text.casefold())
                    self._by_name[key] = min(self._by_name.get(key, (rank, term)), (rank, term))


class Parameters:
    """The numbers that steer learning and ranking, by their setting keys."""

    def __init__(self, knowledge: Knowledge) -> None:
        rows = knowledge.view("settings").sort("key", "value").rows(named=True)
        self.rows = {row["key"]: row for row in rows}
        self.by_term = {row["term"]: float(row["value"]) for row in rows}
        self._by_key = {row["key"]: float(row["value"]) for row in rows}

    def __getitem__(self, key: str) -> float:
        return self._by_key[key]

    def check(self, key: str, value: float | str) -> None:
        """Refuse a value that the setting cannot take."""
        lowest = float(self.rows.get(key, {}).get("minimum") or -LARGEST_SETTING)
        if isinstance(value, str):
            raise InputError(f"{key} takes a number, or None for its default, not the text {value!r}")
        if not lowest <= value <= LARGEST_SETTING:
            raise InputError(f"{key} must be from {lowest:,.0f} to {LARGEST_SETTING:,.0f}, not {value:g}")
