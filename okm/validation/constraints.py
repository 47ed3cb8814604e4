"""The part of SHACL Core that okm checks itself, because pyshacl takes milliseconds for each event."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from itertools import chain, filterfalse

from okm.rdf.terms import BOOLEAN, DATE_TIME, DECIMAL, INTEGER, NUMBERS, STRING, Literal, Term, text_of
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import PREFIXES, RDF, RDFS, short

SH = PREFIXES["sh"]
_FORMS = {
    INTEGER: re.compile(r"[+-]?[0-9]+"),
    DECIMAL: re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)"),
    BOOLEAN: re.compile("true|false|0|1"),
    DATE_TIME: re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?", re.ASCII),
    STRING: re.compile(".*", re.DOTALL),
}
_CHECKED = (
    "path",
    "minCount",
    "maxCount",
    "datatype",
    "class",
    "nodeKind",
    "minInclusive",
    "maxInclusive",
    "minLength",
)
DESCRIPTIVE = {RDF.type, RDFS.label, RDFS.comment, SH + "name", SH + "description", SH + "message"}
_short = cache(short)

# One property's values, for each of some individuals.
Cells = Sequence[Collection[Term]]
ClassesOf = Callable[[str], frozenset[str]]


@dataclass(frozen=True, eq=False)
class Constraint:
    """One SHACL property shape. If it has several properties, they are an sh:alternativePath."""

    properties: tuple[str, ...]
    min_count: float
    max_count: float
    datatype: str | None
    kind: str | None
    """The sh:class."""
    iri_only: bool
    lowest: float | None
    highest: float | None
    min_length: float
    message: str | None

    @property
    def name(self) -> str:
        return " or ".join(map(short, self.properties))

    def faults(self, column: Callable[[str], Cells], classes_of: ClassesOf) -> Iterator[tuple[int, str, Term | None]]:
        """Each row that breaks it, with the cause and the value at fault, which is None for a wrong count.

        A value is judged once, however many rows have it.
        """
        cells = column(self.properties[0])
        for others in map(column, self.properties[1:]):
            cells = [{*own, *more} if own and more else own or more for own, more in zip(cells, others, strict=True)]
        if miscounts := {count for count in set(map(len, cells)) if not self.min_count <= count <= self.max_count}:
            for row, cell in enumerate(cells):
                if len(cell) in miscounts:
                    yield row, self._miscounted(cell), None
        values, causes = set(chain.from_iterable(cells)), {}
        for passes, cause in self._tests(classes_of) if values else ():
            if failed := set(filterfalse(passes, values)):
                causes.update({value: self.message or f"{self.name} {shown(value)} {cause}" for value in failed})
                values -= failed
        if causes:
            for row, cell in enumerate(cells):
                yield from ((row, causes[value], value) for value in cell if value in causes)

    def _miscounted(self, values: Collection[Term]) -> str:
        if len(values) < self.min_count:
            return self.message or f"{self.name} is missing" + (" a value" if values else "")
        found = ", ".join(sorted(map(shown, values))[:4])
        return self.message or f"{self.name} has {len(values)} values ({found}); give at most {self.max_count:g}"

    def _tests(self, classes_of: ClassesOf) -> Iterator[tuple[Callable[[Term], bool], str]]:
        if kind := self.kind:
            yield lambda value: isinstance(value, str) and kind in classes_of(value), f"is not a known {_short(kind)}"
        if self.iri_only:
            yield lambda value: isinstance(value, str), "must be an individual, not a literal"
        if self.datatype:
            yield partial(_is_valid, self.datatype), f"is not an {_short(self.datatype)}"
        if length := self.min_length:
            yield lambda value: len(text_of(value)) >= length, f"must have at least {length:g} characters"
        if (lowest := self.lowest) is not None:
            yield lambda value: _number(value) >= lowest, f"must be at least {lowest:g}"
        if (highest := self.highest) is not None:
            yield lambda value: _number(value) <= highest, f"must be at most {highest:g}"


def constraint_of(shapes: Facts, node: Term) -> Constraint | None:
    """Read a property shape. It gives None if the shape says more than a Constraint can."""
    about = shapes.about(node)
    said = {key: values for key, values in about.items() if key not in DESCRIPTIVE}
    if not said.keys() <= {SH + name for name in _CHECKED} or any(len(values) > 1 for values in said.values()):
        return None
    path = shapes.one(node, SH + "path")
    steps = shapes.items(shapes.one(path or "", SH + "alternativePath")) or [path or "_:"]
    numbers = {name: _number(said[SH + name][0]) for name in _CHECKED if SH + name in said and name[0] == "m"}
    datatype, node_kind = shapes.text(node, SH + "datatype"), shapes.text(node, SH + "nodeKind")
    if (
        any(text_of(step).startswith("_:") for step in steps)
        or any(number != number for number in numbers.values())
        or (datatype and datatype not in _FORMS)
        or node_kind not in (None, SH + "IRI")
    ):
        return None
    return Constraint(
        properties=tuple(map(text_of, steps)),
        min_count=numbers.get("minCount", 0),
        max_count=numbers.get("maxCount", float("inf")),
        datatype=datatype,
        kind=shapes.text(node, SH + "class"),
        iri_only=node_kind is not None,
        lowest=numbers.get("minInclusive"),
        highest=numbers.get("maxInclusive"),
        min_length=numbers.get("minLength", 0),
        message=shapes.text(node, SH + "message"),
    )


def shown(value: Term) -> str:
    return short(value) if isinstance(value, str) else repr(value.text[:60])


def _is_valid(datatype: str, value: Term) -> bool:
    if not isinstance(value, Literal) or value.datatype != datatype or not _FORMS[datatype].fullmatch(value.text):
        return False
    if datatype == DATE_TIME:
        try:
            datetime.fromisoformat(value.text)
        except ValueError:
            return False
    return True


def _number(value: Term) -> float:
    try:
        return float(value.text) if isinstance(value, Literal) and value.datatype in NUMBERS else float("nan")
    except ValueError:
        return float("nan")
