"""The rows of the home page, as the graph describes them. ontology/home.ttl has the shipped ones."""

import re
from collections import defaultdict
from dataclasses import dataclass

from okm.errors import InputError, nearest
from okm.knowledge.base import Knowledge
from okm.rdf.layout import local_name
from okm.rdf.vocabulary import OKM, RDFS

_LENGTH = 10
_CONDITION = re.compile(r"([^=<>]+)(?:=(.+)|([<>].+))", re.DOTALL)


@dataclass(frozen=True)
class RowDefinition:
    iri: str
    name: str
    title: str
    method: str | None
    length: int
    place: int | None
    only: tuple[str, ...]
    without: tuple[str, ...]
    service: str | None
    query: str | None
    hidden: bool

    @property
    def has_filter(self) -> bool:
        return bool(self.only or self.without or self.service or self.query)


class HomeRows:
    def __init__(self, knowledge: Knowledge) -> None:
        facts: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for iri, property, value in knowledge.view("rows").unique().sort("term", "value").iter_rows():
            facts[iri][property].append(value or "")
        rows = sorted(map(_definition, facts, facts.values()), key=lambda row: (row.place is None, row.place, row.name))
        self.by_name = {row.name: row for row in rows}
        """Those with a place come first, in its order."""

    def named(self, name: str) -> RowDefinition:
        if not isinstance(name, str) or name not in self.by_name:
            raise InputError(f"there is no row {name!r}; {nearest(str(name), self.by_name)}")
        return self.by_name[name]


def conditions(texts: tuple[str, ...]) -> dict[str, list[str]]:
    """A row's filter, as a request's `only` or `without`.

    >>> conditions(("genre=comedy", "year>=2015"))
    {'genre': ['comedy'], 'year': ['>=2015']}
    """
    found: dict[str, list[str]] = {}
    for text in texts:
        if not (parts := _CONDITION.fullmatch(text)):
            raise InputError(f"{text!r} is not a condition; write it as genre=comedy or year>=2015")
        found.setdefault(parts[1].strip(), []).extend((parts[2] or parts[3]).split("|"))
    return found


def _definition(iri: str, facts: dict[str, list[str]]) -> RowDefinition:
    def one(name: str) -> str | None:
        return next(iter(facts[OKM.iri + name]), None)

    name, place = one("id") or local_name(iri), one("rowPlace")
    return RowDefinition(
        iri=iri,
        name=name,
        title=next(iter(facts[RDFS.label]), name),
        method=one("rowMethod"),
        length=int(one("rowLength") or _LENGTH),
        place=None if place is None else int(place),
        only=tuple(facts[OKM.iri + "rowOnly"]),
        without=tuple(facts[OKM.iri + "rowWithout"]),
        service=one("rowService"),
        query=one("rowQuery"),
        hidden=one("rowHidden") in ("true", "1"),
    )
