"""OWL's blank-node structures as nested values, and back.

A class expression, a list or a rule has no identity beyond what it is made of, so here it is a value.
Any other blank node is an anonymous individual, and keeps its label.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from okm.errors import InputError
from okm.owl.namespaces import (
    ANNOTATED,
    CARDINALITIES,
    DEEPEST,
    FACETS,
    FIRST,
    NIL,
    OWL,
    RDF,
    REST,
    RULE,
    SWRL,
    TYPE,
)
from okm.rdf.terms import Literal, Term, Triple, is_blank, written

_DEFINING = frozenset(
    [OWL + name for name in ("onProperty", "onProperties", "inverseOf", "onDatatype", "oneOf")]
    + [OWL + name for name in ("unionOf", "intersectionOf", "complementOf", "datatypeComplementOf")]
    + [SWRL + "argument1", SWRL + "builtin", *FACETS.values()]
)
_QUALIFYING = frozenset(
    [OWL + name for name in ("someValuesFrom", "allValuesFrom", "hasValue", "hasSelf")]
    + [OWL + name for name in ("onClass", "onDataRange", "withRestrictions")]
    + [SWRL + name for name in ("argument2", "arguments", "classPredicate", "propertyPredicate", "dataRange")]
    + [TYPE, *CARDINALITIES]
)
_AXIOM_TYPES = frozenset(
    [OWL + name for name in ("Axiom", "Annotation", "NegativePropertyAssertion")]
    + [OWL + name for name in ("AllDisjointClasses", "AllDisjointProperties", "AllDifferent")]
    + [RULE]
)
_LIST_TYPES = (RDF + "List", SWRL + "AtomList")


@dataclass(frozen=True)
class Expression:
    key: str
    parts: tuple[tuple[str, "NestedValue"], ...] = field(compare=False)

    def get(self, predicate: str) -> "NestedValue | None":
        return next((value for name, value in self.parts if name == predicate), None)

    def is_a(self, kind: str) -> bool:
        return (TYPE, kind) in self.parts


@dataclass(frozen=True)
class Items:
    key: str
    members: tuple["NestedValue", ...] = field(compare=False)


NestedValue = Term | Expression | Items
Part = tuple[str, NestedValue]


class Statement(NamedTuple):
    subject: NestedValue
    predicate: str
    object: NestedValue


Axiom = Statement | Expression | Items


def key(value: NestedValue) -> str:
    """A text that is equal for equal values, and orders them with names first."""
    return value.key if isinstance(value, Expression | Items) else written(value)


def expression(*parts: Part) -> Expression:
    keyed = sorted({f"{name} {key(value)}": (name, value) for name, value in parts}.items())
    return Expression("[" + ";".join(text for text, _ in keyed) + "]", tuple(part for _, part in keyed))


def items(members: Iterable[NestedValue]) -> Items:
    held = tuple(members)
    return Items("{" + " ".join(map(key, held)) + "}", held)


def members(value: NestedValue | None) -> tuple[NestedValue, ...]:
    return value.members if isinstance(value, Items) else ()


def reified(statement: Statement, annotations: Iterable[Part]) -> Expression:
    return expression((TYPE, OWL + "Axiom"), *zip(ANNOTATED, statement, strict=True), *annotations)


def annotated_statement(axiom: Expression) -> Statement | None:
    source, predicate, target = map(axiom.get, ANNOTATED)
    if source is None or target is None or not isinstance(predicate, str):
        return None
    return Statement(source, predicate, target)


def parts_within(value: NestedValue | Statement) -> Iterator[Part]:
    """Every predicate with its value, at any depth. A list's members count as values of its predicate."""
    waiting: list[Part] = [("", value)] if not isinstance(value, Statement) else [("", value[0]), value[1:]]
    while waiting:
        name, inner = waiting.pop()
        yield name, inner
        if isinstance(inner, Expression):
            waiting.extend(inner.parts)
        elif isinstance(inner, Items):
            waiting.extend((name, member) for member in inner.members)


def fold(triples: Iterable[Triple]) -> list[Axiom]:
    return _Folding(list(dict.fromkeys(triples))).axioms()


class _Folding:
    def __init__(self, triples: list[Triple]) -> None:
        self.triples = triples
        self.about: dict[str, list[tuple[str, Term]]] = {}
        for s, p, o in triples:
            if s.startswith("_:"):
                self.about.setdefault(s, []).append((p, o))
        self.cells = self._list_cells()
        self.whole = {
            node for node, parts in self.about.items() if any(p == TYPE and o in _AXIOM_TYPES for p, o in parts)
        }
        self.defined = {node for node, parts in self.about.items() if any(p in _DEFINING for p, _ in parts)}
        self.reached: set[str] = set()
        # Each use of a shared node is a copy, so a few lines can describe billions.
        self.allowance = 100_000 + 20 * len(triples)

    def _list_cells(self) -> dict[str, tuple[Term, Term]]:
        """The first and rest of each cell of a well-formed list, found by walking back from rdf:nil."""
        before: dict[Term, list[tuple[str, Term]]] = {}
        for node, parts in self.about.items():
            match sorted((part for part in parts if part[0] != TYPE or part[1] not in _LIST_TYPES), key=str):
                case [(first, member), (rest, following)] if (first, rest) == (FIRST, REST):
                    before.setdefault(following, []).append((node, member))
        cells: dict[str, tuple[Term, Term]] = {}
        waiting = [NIL]
        for following in waiting:
            for node, member in before.get(following, ()):
                cells[node] = (member, following)
                waiting.append(node)
        return cells

    def _is_part(self, node: str, predicate: str) -> bool:
        if node in self.defined and (predicate in _DEFINING or predicate in _QUALIFYING):
            return True
        return node in self.whole or node in self.cells

    def axioms(self) -> list[Axiom]:
        found: list[Axiom] = [
            Statement(self._value(s, 0), p, self._value(o, 0)) for s, p, o in self.triples if not self._is_part(s, p)
        ]
        used = {o for _, _, o in self.triples if is_blank(o)}
        # Unused nodes first: what they leave unreached can only lie on a cycle.
        for node in sorted(self.about, key=used.__contains__):
            if node not in self.reached and isinstance(value := self._value(node, 0), Expression | Items):
                found.append(value)
        return found

    def _value(self, term: Term, depth: int) -> NestedValue:
        if isinstance(term, Literal) or not (term in self.cells or term in self.whole or term in self.defined):
            return term
        if depth > DEEPEST:
            raise InputError(f"an expression contains itself, or is nested more than {DEEPEST} deep")
        self.allowance -= len(self.about[term])
        if self.allowance < 0:
            raise InputError("expressions share blank nodes so often that they cannot be written out")
        self.reached.add(term)
        if term not in self.cells:
            parts = [(p, self._value(o, depth + 1)) for p, o in self.about[term] if self._is_part(term, p)]
            return expression(*parts)
        held = []
        while isinstance(term, str) and term in self.cells:
            self.reached.add(term)
            self.allowance -= 1
            member, term = self.cells[term]
            held.append(self._value(member, depth + 1))
        return items(held)


def unfold(axioms: Iterable[Axiom], *, atom_lists: bool = False) -> list[Triple]:
    """The triples of the axioms, with new blank nodes for each use of an expression."""
    distinct = list(dict.fromkeys(axioms))
    taken = {value for axiom in distinct for _, value in parts_within(axiom) if isinstance(value, str)}
    labels = (label for number in count() if (label := f"_:e{number}") not in taken)
    triples: list[Triple] = []
    stated: dict[Statement, Triple] = {}

    def state(statement: Statement) -> Triple:
        if statement not in stated:
            subject = term(statement.subject)
            if not isinstance(subject, str):
                raise InputError(f"the literal {written(subject)} stands where a name must")
            stated[statement] = (subject, statement.predicate, term(statement.object))
            triples.append(stated[statement])
        return stated[statement]

    def term(value: NestedValue, predicate: str = "") -> Term:
        if isinstance(value, Items):
            cells = [*(next(labels) for _ in value.members), NIL]
            for cell, member, rest in zip(cells, value.members, cells[1:], strict=False):
                if atom_lists and predicate in (SWRL + "body", SWRL + "head"):
                    triples.append((cell, TYPE, SWRL + "AtomList"))
                triples.extend([(cell, FIRST, term(member)), (cell, REST, rest)])
            return cells[0]
        if not isinstance(value, Expression):
            return value
        node, shared = next(labels), {}
        # An annotation points at the very nodes of the axiom that it is about, not at copies.
        if value.is_a(OWL + "Axiom") and (about := annotated_statement(value)):
            shared = dict(zip(ANNOTATED, state(about), strict=True))
        triples.extend([(node, name, shared.get(name) or term(part, name)) for name, part in value.parts])
        return node

    # An annotation on an annotation holds its axiom, which must then not be written a second time.
    held = {inner for axiom in distinct for name, inner in parts_within(axiom) if name == OWL + "annotatedSource"}
    for axiom in distinct:
        if isinstance(axiom, Statement):
            state(axiom)
        elif not (isinstance(axiom, Expression) and axiom in held):
            term(axiom)
    return triples
