"""Checks individuals against the shapes: quickly where the shape allows, else through pyshacl."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call, itemgetter
from pathlib import Path

from okm.assets import Assets
from okm.owl.ontology_reader import read_document
from okm.rdf.columnar import PropertyTable
from okm.rdf.terms import Term, Triple, is_blank, text_of
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import short
from okm.validation.constraints import DESCRIPTIVE, SH, Cells, ClassesOf, Constraint, constraint_of

Properties = Mapping[str, Collection[Term]]
_TARGETS = [SH + name for name in ("targetClass", "targetNode", "targetSubjectsOf", "targetObjectsOf")]


@dataclass(frozen=True)
class Violation:
    subject: str
    cause: str
    properties: tuple[str, ...] = ()
    """The property at fault, or those of an alternative path. It is empty if the shape names none."""
    value: Term | None = None
    """The value at fault. It is None if there are too many values or too few."""
    rival: str | None = None
    """Another individual with the same value, where only one may have it."""


class Shapes:
    def __init__(self, triples: Iterable[Triple]) -> None:
        self.facts = facts = Facts(triples)
        self._by_class: dict[str, list[Constraint]] = {}
        self._complex: set[str] = set()
        """The shapes that say more than a Constraint can, and so go to pyshacl."""
        targeted = {shape for target in _TARGETS for shape, _ in facts.pairs(target)}
        for shape in sorted(targeted | set(facts.of_type(SH + "NodeShape"))):
            constraints = [constraint_of(facts, node) for node in facts.objects(shape, SH + "property")]
            plain = facts.about(shape).keys() - DESCRIPTIVE <= {SH + "targetClass", SH + "property"}
            if plain and shape in targeted and all(constraints):
                for kind in facts.objects(shape, SH + "targetClass"):
                    self._by_class.setdefault(text_of(kind), []).extend(filter(None, constraints))
            else:
                self._complex.add(shape)
        limited = (found for constraints in self._by_class.values() for found in constraints if found.max_count == 1)
        self.single_valued = {property for constraint in limited for property in constraint.properties}
        """The properties that some shape allows only one value."""

    @classmethod
    def of(cls, assets: Assets) -> "Shapes":
        return cls.from_files(assets.shapes())

    @classmethod
    def from_files(cls, paths: Iterable[Path]) -> "Shapes":
        def apart(number: int, term: Term) -> Term:
            return f"{term}f{number}" if is_blank(term) else term

        return cls(
            (text_of(apart(number, s)), p, apart(number, o))
            for number, path in enumerate(paths)
            for s, p, o in read_document(path).triples
        )

    def constraints(self, classes: Iterable[str]) -> list[Constraint]:
        return list(dict.fromkeys(found for kind in sorted(classes) for found in self._by_class.get(kind, ())))

    def check(
        self,
        individuals: Mapping[str, Properties],
        classes_of: ClassesOf,
        everything: Callable[[], Iterable[Triple]],
        tables: Sequence[tuple[frozenset[str], PropertyTable]] = (),
        run: Callable[[Callable[[], list[Violation]]], list[Violation]] = call,
    ) -> Iterator[Violation]:
        """Check some individuals, and some tables, each of which comes with the classes that its members share.

        All sets of classes include the superclasses. Only if a shape needs pyshacl is `everything` called for the whole
        graph, and `run` to make the call on pyshacl, which it may do in another process.
        """
        alike: dict[frozenset[str], list[str]] = {}
        for subject in individuals:
            alike.setdefault(classes_of(subject), []).append(subject)
        for classes, subjects in alike.items():
            column = partial(_column, [individuals[subject] for subject in subjects])
            yield from self._violations(classes, subjects, column, classes_of)
        for classes, table in tables:
            yield from self._violations(classes, table.subjects, table.column, classes_of)
        if self._needs_pyshacl([*alike, *(classes for classes, _ in tables)]):
            checked = {*individuals, *(subject for _, table in tables for subject in table.subjects)}
            found = run(partial(violations_by_pyshacl, self._shapes_for_pyshacl(), list(everything())))
            yield from (violation for violation in found if violation.subject in checked)

    def _violations(
        self, classes: frozenset[str], subjects: Sequence[str], column: Callable[[str], Cells], classes_of: ClassesOf
    ) -> list[Violation]:
        found = [
            (row, Violation(subjects[row], cause, constraint.properties, value))
            for constraint in self.constraints(classes)
            for row, cause, value in constraint.faults(column, classes_of)
        ]
        return [violation for _, violation in sorted(found, key=itemgetter(0))]

    def _needs_pyshacl(self, classes: Collection[frozenset[str]]) -> bool:
        present = frozenset().union(*classes)
        return any(
            shape in present  # a shape that is also a class targets its instances
            or not present.isdisjoint(self.facts.objects(shape, SH + "targetClass"))
            or (classes and self.facts.about(shape).keys() & _TARGETS[1:])
            for shape in self._complex
        )

    def _shapes_for_pyshacl(self) -> list[Triple]:
        return [(s, p, o) for s, p, o in self.facts.triples if s in self._complex or p not in _TARGETS]


def _column(individuals: Sequence[Properties], property: str) -> Cells:
    return [properties.get(property, ()) for properties in individuals]


def violations_by_pyshacl(shapes: Iterable[Triple], data: Iterable[Triple]) -> list[Violation]:
    """`data` must hold the class hierarchy too."""
    import pyshacl
    from pyshacl.errors import ReportableRuntimeError

    from okm.errors import InputError
    from okm.rdf.rdflib_terms import graph_of, triples_of
    from okm.sparql import vetted, with_prefixes

    shapes = list(shapes)
    declared = Facts(shapes)
    prologue = "".join(
        f"PREFIX {text_of(prefix)}: <{declared.text(node, SH + 'namespace')}> "
        for node, prefix in declared.pairs(SH + "prefix")
    )
    for _, query in declared.pairs(SH + "select") + declared.pairs(SH + "ask"):
        vetted(with_prefixes(prologue + text_of(query).replace("$PATH", "a")))
    try:
        _, results, _ = pyshacl.validate(graph_of(data), shacl_graph=graph_of(shapes))
        if isinstance(results, Exception):
            raise results
    except ReportableRuntimeError as error:
        raise InputError(f"the shapes cannot be used: {error}") from error
    report = Facts(triples_of(results))
    return [
        _violation(report, result)
        for result in report.of_type(SH + "ValidationResult")
        if report.one(result, SH + "resultSeverity") == SH + "Violation"
    ]


def _violation(report: Facts, result: str) -> Violation:
    subject, path = report.text(result, SH + "focusNode") or "", report.one(result, SH + "resultPath")
    message = report.text(result, SH + "resultMessage") or "breaks a shape"
    if not path or is_blank(path):
        return Violation(subject, message)
    return Violation(subject, f"{short(text_of(path))}: {message}", (text_of(path),), report.one(result, SH + "value"))
