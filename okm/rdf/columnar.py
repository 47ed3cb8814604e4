"""Many individuals that have the same properties, held by column, and collections of quads that leave them so.

A million events are nine million quads, which as Python tuples would take gigabytes and minutes.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from okm.rdf.terms import Quad, Term

# One property's values, for each individual in turn. Equal cells are mostly one object.
Column = list[tuple[Term, ...]]


@dataclass(frozen=True)
class Cohort:
    """No subject is there twice, and each has at least one fact."""

    graph: str
    subjects: list[str]
    columns: dict[str, Column]

    @classmethod
    def joined(cls, graph: str, cohorts: Sequence["Cohort"]) -> "Cohort":
        subjects: list[str] = []
        columns: dict[str, Column] = {property: [] for cohort in cohorts for property in cohort.columns}
        for cohort in cohorts:
            subjects += cohort.subjects
            for property, cells in columns.items():
                cells += cohort.column(property)
        return cls(graph, subjects, columns)

    def __len__(self) -> int:
        return len(self.subjects)

    @cached_property
    def size(self) -> int:
        """In quads."""
        return sum(sum(map(len, cells)) for cells in self.columns.values())

    @cached_property
    def rows(self) -> dict[str, int]:
        return {subject: row for row, subject in enumerate(self.subjects)}

    def column(self, property: str) -> Column:
        return self.columns.get(property) or [()] * len(self)

    def values(self, property: str) -> set[Term]:
        return set(chain.from_iterable(self.columns.get(property, ())))

    def facts(self, row: int) -> dict[str, tuple[Term, ...]]:
        return {property: cells[row] for property, cells in self.columns.items() if cells[row]}

    def only(self, rows: Sequence[int]) -> "Cohort":
        columns = {property: [cells[row] for row in rows] for property, cells in self.columns.items()}
        return Cohort(self.graph, [self.subjects[row] for row in rows], columns)

    def parts(self, rows: int) -> Iterator["Cohort"]:
        for start in range(0, len(self), rows):
            part = slice(start, start + rows)
            yield Cohort(self.graph, self.subjects[part], {p: cells[part] for p, cells in self.columns.items()})

    def quads(self) -> Iterator[Quad]:
        for property, cells in self.columns.items():
            for subject, values in zip(self.subjects, cells, strict=True):
                for value in values:
                    yield subject, property, value, self.graph


class Quads(Collection[Quad]):
    """All that its parts hold, which have nothing in common."""

    def __init__(self, *parts: Iterable[Quad] | Cohort) -> None:
        self.single: list[Quad] = []
        self.cohorts: list[Cohort] = []
        for part in parts:
            if isinstance(part, Quads):
                self.single += part.single
                self.cohorts += part.cohorts
            elif not isinstance(part, Cohort):
                self.single += part
            elif part:
                self.cohorts.append(part)

    @property
    def graphs(self) -> set[str]:
        return {quad[3] for quad in self.single} | {cohort.graph for cohort in self.cohorts}

    def __len__(self) -> int:
        return len(self.single) + sum(cohort.size for cohort in self.cohorts)

    def __iter__(self) -> Iterator[Quad]:
        return chain(self.single, *(cohort.quads() for cohort in self.cohorts))

    def __contains__(self, quad: object) -> bool:
        return any(quad == held for held in self)
