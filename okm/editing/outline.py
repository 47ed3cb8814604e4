"""The ontology for a reader: its classes as a tree, and its rules as conditions and conclusions in words."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from okm.editing.axiom_text import axioms_among, line
from okm.knowledge.base import Knowledge
from okm.owl.axiom_values import is_anonymous
from okm.owl.namespaces import EQUIVALENT_CLASS, RULE, SWRL, VARIABLE
from okm.rdf.layout import local_name
from okm.rdf.terms import Literal, Term, text_of
from okm.rdf.vocabulary import OKM, OWL, PREFIXES, RDF, RDFS, short
from okm.reasoning.named_conditions import condition_in_words, named_conditions, values_in_words
from okm.reasoning.stored_rules import stored_program

_DEFINITION, _COMMENT = PREFIXES["skos"] + "definition", RDFS.iri + "comment"
_COMPARISONS = {
    "greaterThanOrEqual": "at least",
    "greaterThan": "above",
    "lessThanOrEqual": "at most",
    "lessThan": "below",
    "equal": "equal to",
    "notEqual": "not",
}
# How a property's label joins a sentence: "plays format", "within", "blocks".
_VERB, _PREPOSITION = re.compile(r"\w*[^sui\W]s\b|is\b"), re.compile(r"(within|in|at|on|with|about)\b")
_POLICY = re.compile(r"\b(blocks|boosts|allows)$")
# A class with several parents appears under each of them, so the tree can grow exponentially and needs bounds.
_MOST_BRANCHES, _DEEPEST = 3_000, 12


class Branch(NamedTuple):
    name: str
    iri: str
    """Prefixed."""
    meaning: str | None
    children: "list[Branch]"


class Clause(NamedTuple):
    """Such as "hour" "is" "?hour"."""

    subject: str
    verb: str
    value: str


class RuleText(NamedTuple):
    name: str
    meaning: str | None
    conditions: list[Clause]
    conclusions: list[Clause]
    """A SPARQL rule has neither, and only its `source`."""
    source: str
    not_run: str | None
    """Why requests do not run it."""


class Outline:
    """`knowledge[Outline]`, which lasts until the ontology changes."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._ontology = ontology = knowledge.ontology
        self._conditions = named_conditions(ontology)
        self._skipped = {skipped.source[0]: skipped.cause for skipped in knowledge[stored_program].skipped}
        named = [kind for kind in ontology.of_type(OWL.iri + "Class") if not is_anonymous(kind)]
        self._children: dict[Term | None, list[str]] = {}
        classes = set(named)
        for kind in named:
            for parent in classes.intersection(self._parents(kind)) - {kind} or [None]:
                self._children.setdefault(parent, []).append(kind)
        self._drawn: list[str] = []
        self.tree = self._branches(None, ())
        self.classes = len(classes)
        self.left_out = len(classes.difference(self._drawn))
        self.rules = sorted([*self._swrl_rules(), *map(self._sparql_rule, ontology.of_type(OKM.SparqlRule))], key=str)

    def _parents(self, kind: str) -> Iterator[Term]:
        ontology = self._ontology
        yield from ontology.objects(kind, RDFS.subClassOf)
        for definition in ontology.objects(kind, EQUIVALENT_CLASS):
            yield from ontology.items(ontology.one(definition, OWL.iri + "intersectionOf"))

    def _branches(self, parent: str | None, above: tuple[str, ...]) -> list[Branch]:
        found = []
        for kind in sorted(self._children.get(parent, ()), key=lambda kind: self._label(kind).casefold()):
            if kind not in above and len(above) < _DEEPEST and len(self._drawn) < _MOST_BRANCHES:
                self._drawn.append(kind)
                children = self._branches(kind, (*above, kind))
                found.append(Branch(self._label(kind), short(kind), self._meaning(kind), children))
        return found

    def _label(self, term: Term) -> str:
        if isinstance(term, Literal):
            return term.text
        if VARIABLE in self._ontology.objects(term, RDF.type):
            return "?" + local_name(term)
        return self._ontology.text(term, RDFS.label) or self._ontology.text(term, OKM.id) or local_name(term)

    def _meaning(self, term: str) -> str | None:
        return self._ontology.text(term, _DEFINITION) or self._ontology.text(term, _COMMENT)

    def _sparql_rule(self, rule: str) -> RuleText:
        source = (self._ontology.text(rule, OKM.construct) or "").strip()
        opening = takewhile(lambda text: text.startswith("#"), source.splitlines())
        meaning = self._meaning(rule) or " ".join(text.lstrip("# ") for text in opening) or None
        return RuleText(local_name(rule), meaning, [], [], source, self._skipped.get(rule))

    def _swrl_rules(self) -> Iterator[RuleText]:
        ontology = self._ontology
        for axiom in axioms_among(ontology.triples):
            for rule in (s for s, p, o in axiom if (p, o) == (RDF.type, RULE)):
                sides = [ontology.items(ontology.one(rule, SWRL + side)) for side in ("body", "head")]
                situations = {
                    ontology.one(atom, SWRL + "argument1") for side in sides for atom in side if self._is_sensed(atom)
                }
                conditions, conclusions = ([self._clause(atom, situations) for atom in side] for side in sides)
                name = ontology.text(rule, RDFS.label) or "unnamed"
                source = line(frozenset(triple for triple in axiom if triple[1] not in (RDFS.label, _COMMENT)))
                yield RuleText(
                    name,
                    self._meaning(rule),
                    _joined(conditions, conclusions),
                    _gathered(conclusions),
                    source.removeprefix("Rule: "),
                    self._skipped.get(rule),
                )

    def _is_sensed(self, atom: Term) -> bool:
        property = self._ontology.one(atom, SWRL + "propertyPredicate") or ""
        return text_of(property).startswith(PREFIXES["context"]) or OKM.Situation in self._ontology.objects(
            property, RDFS.iri + "domain"
        )

    def _clause(self, atom: Term, situations: set[Term | None]) -> Clause:
        """An atom in words. The situation's own variable is left out, as in "hour is 5"."""
        part = {p.removeprefix(SWRL): values[0] for p, values in self._ontology.about(atom).items()}
        first, second = (self._label(part.get(name, "")) for name in ("argument1", "argument2"))
        if property := part.get("propertyPredicate"):
            name = self._label(property)
            if part.get("argument1") not in situations:
                verb = name if _VERB.match(name) else f"is {name}" if _PREPOSITION.match(name) else f"has {name}"
                return Clause(first, verb, second)
            return Clause("", name, second) if _POLICY.search(name) else Clause(name, "is", second)
        if kind := part.get("classPredicate") or part.get("dataRange"):
            if condition := condition_in_words(self._ontology, self._conditions.get(kind, "")):
                return Clause(self._label(condition[0]), "is", condition[1])
            otherwise = "as the source says" if is_anonymous(kind) else f"a {self._label(kind)}"
            return Clause(first, "is", values_in_words(self._ontology, kind) or otherwise)
        if builtin := part.get("builtin"):
            first, *rest = [*map(self._label, self._ontology.items(part.get("arguments")))] or [""]
            name = local_name(text_of(builtin))
            words = f"{_COMPARISONS[name]} {', '.join(rest)}" if name in _COMPARISONS else f"{name}({', '.join(rest)})"
            return Clause(first, "is", words)
        return Clause(first, "is" if part.get(RDF.type) == SWRL + "SameIndividualAtom" else "is not", second)


def _joined(conditions: list[Clause], conclusions: list[Clause]) -> list[Clause]:
    """`hour is ?h` and `?h is below 5` read as `hour is below 5`, where nothing else speaks of ?h."""
    words = [word for clause in (*conditions, *conclusions) for part in clause for word in re.findall(r"\?\w+", part)]
    bound = {clause.value for clause in conditions}
    tests = {one.subject: one for one in conditions if one.subject in bound and one.verb == "is"}
    tests = {variable: test for variable, test in tests.items() if words.count(variable) == 2}
    return [
        clause._replace(value=tests[clause.value].value) if clause.value in tests else clause
        for clause in conditions
        if clause.subject not in tests
    ]


def _gathered(clauses: list[Clause]) -> list[Clause]:
    values: dict[tuple[str, str], list[str]] = {}
    for subject, verb, value in clauses:
        values.setdefault((subject, verb), []).append(value)
    return [Clause(subject, verb, ", ".join(found)) for (subject, verb), found in values.items()]
