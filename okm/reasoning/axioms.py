"""Compiles OWL axioms to rules."""

from collections.abc import Iterator
from itertools import pairwise

from okm.rdf.terms import Term, Triple, text_of
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import BASE, OKM, OWL, PREFIXES, RDF, RDFS, short
from okm.reasoning.expressions import GraphPattern, consequences, directed, is_data_range, is_named
from okm.reasoning.rule import Rule, UnsupportedError

_CONSTRAINT = "it is a constraint, which HermiT checks on the ontology but nothing checks on data; add a shape"
_EXISTENTIAL = "it says that something exists or is limited, without naming a fact to add"
_CONSTRAINTS = {
    OWL.iri + name
    for name in (
        *("disjointWith", "disjointUnionOf", "propertyDisjointWith", "hasKey"),
        *("AllDisjointClasses", "AllDisjointProperties", "NegativePropertyAssertion"),
        *("FunctionalProperty", "InverseFunctionalProperty", "AsymmetricProperty", "IrreflexiveProperty"),
    )
}
_ANNOTATION = OWL.iri + "AnnotationProperty"
_X, _Y = "?x", "?y"


def compile_axiom(ontology: Facts, axiom: Triple) -> Iterator[Rule]:
    """Compile an axiom, given its main triple. If a part cannot run, it yields the other rules and then raises."""
    subject, predicate, value = axiom
    kind = text_of(value) if predicate == RDF.type else predicate
    rules = _Rules(ontology, axiom, kind)
    if kind in _CONSTRAINTS:
        raise UnsupportedError(_CONSTRAINT)
    if predicate == RDF.type and is_named(subject) and not is_named(value):
        yield from rules.concluding(GraphPattern(ontology), subject, value, whole=True)
    match kind.removeprefix(OWL.iri).removeprefix(RDFS.iri):
        case "subClassOf":
            yield from rules.subclass(subject, value, whole=True)
        case "equivalentClass" if not is_data_range(ontology, subject):
            # A definition is there to recognise members, so it is no fault if its other direction cannot run in full.
            named, definition = (subject, value) if is_named(subject) else (value, subject)
            yield from rules.subclass(named, definition, whole=False)
            yield from rules.subclass(definition, named, whole=True)
        case "subPropertyOf":
            yield rules.chain([subject], value)
        case "equivalentProperty":
            yield from (rules.chain([subject], value), rules.chain([value], subject))
        case "propertyChainAxiom":
            yield rules.chain(ontology.items(value), subject)
        case "inverseOf" if is_named(subject):
            yield from (rules.reverse(subject, value), rules.reverse(value, subject))
        case "SymmetricProperty":
            yield rules.reverse(subject, subject)
        case "TransitiveProperty":
            yield rules.chain([subject], subject, path="+")
        case "domain" | "range" if _ANNOTATION in ontology.objects(subject, RDF.type):
            pass
        case "domain" | "range" if not is_data_range(ontology, value):
            if _is_typed_when_written(ontology, subject):
                raise UnsupportedError("values of columns and shipped properties are typed when written, not inferred")
            yield from rules.typing(subject, _X if predicate.endswith("domain") else _Y, value)
        case "sameAs":
            raise UnsupportedError("facts are not copied between individuals; only a rule's sameAs atom reads it")
        case "ReflexiveProperty":
            raise UnsupportedError("it would add a fact about every individual")


def _is_typed_when_written(ontology: Facts, property: str) -> bool:
    """Whether the types that a property's domain and range give are already stated, as the shapes demand."""
    about = ontology.about(property)
    # Protégé puts a user's new terms in okm's namespace too. The shipped ones all have a definition.
    is_own = property.startswith(OKM.iri) and PREFIXES["skos"] + "definition" not in about
    return (property.startswith(BASE) and not is_own) or OKM.contextKey in about


class _Rules:
    def __init__(self, ontology: Facts, axiom: Triple, kind: str) -> None:
        self._ontology, self._axiom, self._kind = ontology, axiom, kind

    @property
    def _name(self) -> str:
        (subject, predicate, value), kind = self._axiom, self._kind
        ends = [short(text_of(end)) if is_named(end) else "(...)" for end in (subject, value)]
        return f"{ends[0]} a {short(kind)}" if predicate == RDF.type else f"{ends[0]} {short(kind)} {ends[1]}"

    def subclass(self, narrow: Term, broad: Term, *, whole: bool) -> Iterator[Rule]:
        body = GraphPattern(self._ontology)
        body.member(_X, narrow)
        subject = _X
        if filler := self._ontology.one(broad, OWL.iri + "allValuesFrom"):
            if is_data_range(self._ontology, filler):
                raise UnsupportedError(_CONSTRAINT)
            body.link(_X, self._ontology.one(broad, OWL.iri + "onProperty") or "", _Y)
            subject, broad = _Y, filler
        yield from self.concluding(body, subject, broad, whole)

    def typing(self, property: Term, end: str, kind: Term) -> Iterator[Rule]:
        body = GraphPattern(self._ontology)
        body.link(_X, property, _Y)
        yield from self.concluding(body, end, kind, whole=True)

    def chain(self, steps: list[Term], property: Term, path: str = "") -> Rule:
        body = GraphPattern(self._ontology)
        stops = [_X, *(body.variable() for _ in steps[1:]), _Y]
        for step, (start, end) in zip(steps, pairwise(stops), strict=False):
            body.link(start, step, end, path)
        is_top = text_of(property).startswith(OWL.iri + "top")
        return body.rule(self._name, self._axiom, [] if is_top else [directed(self._ontology, _X, property, _Y)])

    def reverse(self, property: Term, inverse: Term) -> Rule:
        body = GraphPattern(self._ontology)
        body.link(_X, property, _Y)
        return body.rule(self._name, self._axiom, [directed(self._ontology, _Y, inverse, _X)])

    def concluding(self, body: GraphPattern, subject: str, kind: Term, whole: bool) -> Iterator[Rule]:
        head, complete = consequences(self._ontology, subject, kind)
        if head:
            yield body.rule(self._name, self._axiom, head)
        if whole and not complete:
            raise UnsupportedError(_EXISTENTIAL)
