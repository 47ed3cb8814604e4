"""Holds many individuals by column, with a row for each, so that their quads need not be listed one by one.

A million events are nine million quads, which as Python tuples would take gigabytes and minutes.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from okm.rdf.terms import Quad, Term

# One property's values for each individual in turn. Equal cells mostly share one tuple, to save memory.
PropertyColumn = list[tuple[Term, ...]]


@dataclass(frozen=True)
class PropertyTable:
    """A row for each subject and a column for each property. No subject is there twice, and each has a fact."""

    graph: str
    subjects: list[str]
    columns: dict[str, PropertyColumn]

    @classmethod
    def joined(cls, graph: str, tables: Sequence["PropertyTable"]) -> "PropertyTable":
        subjects: list[str] = []
        columns: dict[str, PropertyColumn] = {property: [] for table in tables for property in table.columns}
        for table in tables:
            subjects += table.subjects
            for property, cells in columns.items():
                cells += table.column(property)
        return cls(graph, subjects, columns)

    def __len__(self) -> int:
        return len(self.subjects)

    @cached_property
    def size(self) -> int:
        """The number of quads."""
        return sum(sum(map(len, cells)) for cells in self.columns.values())

    @cached_property
    def rows(self) -> dict[str, int]:
        return {subject: row for row, subject in enumerate(self.subjects)}

    def column(self, property: str) -> PropertyColumn:
        return self.columns.get(property) or [()] * len(self)

    def values(self, property: str) -> set[Term]:
        return set(chain.from_iterable(self.columns.get(property, ())))

    def facts(self, row: int) -> dict[str, tuple[Term, ...]]:
        return {property: cells[row] for property, cells in self.columns.items() if cells[row]}

    def only(self, rows: Sequence[int]) -> "PropertyTable":
        columns = {property: [cells[row] for row in rows] for property, cells in self.columns.items()}
        return PropertyTable(self.graph, [self.subjects[row] for row in rows], columns)

    def parts(self, rows: int) -> Iterator["PropertyTable"]:
        for start in range(0, len(self), rows):
            part = slice(start, start + rows)
            yield PropertyTable(self.graph, self.subjects[part], {p: cells[part] for p, cells in self.columns.items()})

    def quads(self) -> Iterator[Quad]:
        for property, cells in self.columns.items():
            for subject, values in zip(self.subjects, cells, strict=True):
                for value in values:
                    yield subject, property, value, self.graph


class Quads(Collection[Quad]):
    """The quads of several lists and property tables, which must have none in common."""

    def __init__(self, *parts: Iterable[Quad] | PropertyTable) -> None:
        self.single: list[Quad] = []
        self.tables: list[PropertyTable] = []
        for part in parts:
            if isinstance(part, Quads):
                self.single += part.single
                self.tables += part.tables
            elif not isinstance(part, PropertyTable):
                self.single += part
            elif part:
                self.tables.append(part)

    @property
    def graphs(self) -> set[str]:
        return {quad[3] for quad in self.single} | {table.graph for table in self.tables}

    def __len__(self) -> int:
        return len(self.single) + sum(table.size for table in self.tables)

    def __iter__(self) -> Iterator[Quad]:
        return chain(self.single, *(table.quads() for table in self.tables))

    def __contains__(self, quad: object) -> bool:
        return any(quad == held for held in self)
