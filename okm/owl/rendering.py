"""One readable line for an axiom, close to Manchester syntax. For diffs and messages; nothing parses it."""

from collections.abc import Callable, Iterable

from okm.errors import InputError
from okm.owl import namespaces
from okm.owl.molecules import deskolemise
from okm.owl.namespaces import ANNOTATED, FACETS, LABEL, NIL, OWL, QUALIFIED, RDFS, RULE, SWRL, TYPE, local_name
from okm.owl.nested_values import Axiom, Expression, Items, NestedValue, Statement, annotated_statement, fold, members
from okm.owl.rule_form import BODY, HEAD, RULE_PARTS
from okm.rdf.terms import BOOLEAN, DECIMAL, INTEGER, STRING, Literal, Triple, text_of, written

_VERBS = {
    TYPE: "Type",
    namespaces.SUBCLASS: "SubClassOf",
    namespaces.SUBPROPERTY: "SubPropertyOf",
    namespaces.EQUIVALENT_CLASS: "EquivalentTo",
    OWL + "equivalentProperty": "EquivalentTo",
    OWL + "disjointWith": "DisjointWith",
    OWL + "propertyDisjointWith": "DisjointWith",
    OWL + "disjointUnionOf": "DisjointUnionOf",
    OWL + "inverseOf": "InverseOf",
    OWL + "sameAs": "SameAs",
    OWL + "differentFrom": "DifferentFrom",
    OWL + "hasKey": "HasKey",
    RDFS + "domain": "Domain",
    RDFS + "range": "Range",
}
_HEADINGS = {
    namespaces.CLASS: "Class",
    namespaces.DATATYPE: "Datatype",
    namespaces.OBJECT_PROPERTY: "ObjectProperty",
    namespaces.DATA_PROPERTY: "DataProperty",
    namespaces.ANNOTATION_PROPERTY: "AnnotationProperty",
    namespaces.INDIVIDUAL: "Individual",
    namespaces.ONTOLOGY: "Ontology",
    namespaces.VARIABLE: "Variable",
}
_GROUPS = {
    OWL + "AllDisjointClasses": "DisjointClasses",
    OWL + "AllDisjointProperties": "DisjointProperties",
    OWL + "AllDifferent": "DifferentIndividuals",
}
_COUNTS = dict(zip(QUALIFIED, ("min", "max", "exactly"), strict=True))
_RESTRICTIONS = {
    OWL + "someValuesFrom": "some",
    OWL + "allValuesFrom": "only",
    OWL + "hasValue": "value",
    **_COUNTS,
    **{QUALIFIED[plain]: word for plain, word in _COUNTS.items()},
}
_JOINTS = {OWL + "intersectionOf": " and ", OWL + "unionOf": " or "}
_COMPLEMENTS = (OWL + "complementOf", OWL + "datatypeComplementOf")
_FACETS = {iri: word for word, iri in FACETS.items()}
_LISTED = (OWL + "members", OWL + "distinctMembers")
_DENIED = tuple(OWL + n for n in ("sourceIndividual", "assertionProperty", "targetIndividual", "targetValue"))


def render(axiom: frozenset[Triple], short: Callable[[str], str]) -> str:
    """`short` abbreviates an IRI."""
    try:
        folded = fold(deskolemise(axiom))
    except InputError as fault:
        return f"{len(axiom):,} triples in which {fault}"
    renderer = _Renderer(short)
    annotated = {annotated_statement(held) for held in folded if isinstance(held, Expression)}
    lines = [renderer.axiom(held) for held in folded if held not in annotated]
    return "; ".join(sorted(lines, key=lambda line: (line.startswith("[]"), line)))


class _Renderer:
    def __init__(self, short: Callable[[str], str]) -> None:
        self.short = short

    def axiom(self, axiom: Axiom) -> str:
        return self.statement(axiom) if isinstance(axiom, Statement) else self.value(axiom)

    def statement(self, statement: Statement) -> str:
        s, p, o = statement
        if p == TYPE and isinstance(o, str) and o in _HEADINGS:
            return f"{_HEADINGS[o]}: {self.value(s)}"
        if p == TYPE and isinstance(o, str) and o.startswith(OWL) and o.endswith("Property"):
            return f"{local_name(o).removesuffix('Property')}: {self.value(s)}"
        if p == OWL + "propertyChainAxiom":
            return f"{self.joined(members(o), ' o ')} SubPropertyOf {self.value(s)}"
        return f"{self.value(s)} {_VERBS.get(p) or self.short(p)} {self.value(o)}"

    def value(self, value: NestedValue | None) -> str:
        if value is None:
            return "?"
        if isinstance(value, Expression):
            return self.whole_axiom(value) or self.construct(value)
        if isinstance(value, Items):
            return self.joined(value.members, ", ")
        if isinstance(value, Literal):
            if value.datatype in (INTEGER, DECIMAL, BOOLEAN):
                return " ".join(value.text.split())
            if value.language or value.datatype == STRING:
                return written(value)
            return f"{written(Literal(value.text))}^^{self.short(value.datatype)}"
        if value.startswith("urn:swrl"):
            return "?" + local_name(value)
        return "[]" if value.startswith("_:") else "()" if value == NIL else self.short(value)

    def operand(self, value: NestedValue | None) -> str:
        loose = (*_JOINTS, *_COMPLEMENTS, OWL + "onProperty")
        bracketed = isinstance(value, Expression) and any(name in loose for name, _ in value.parts)
        return f"({self.value(value)})" if bracketed else self.value(value)

    def joined(self, values: Iterable[NestedValue | None], joint: str) -> str:
        return joint.join(map(self.operand, values))

    def notes(self, axiom: Expression, *said: str) -> str:
        notes = [f"{self.short(p)} {self.value(o)}" for p, o in axiom.parts if p not in (TYPE, *said)]
        return f" [{'; '.join(notes)}]" if notes else ""

    def whole_axiom(self, axiom: Expression) -> str | None:
        if axiom.is_a(RULE):
            labels = [text_of(o) for p, o in axiom.parts if p == LABEL and isinstance(o, str | Literal)]
            title = " ".join(" / ".join(labels).split()) or "Rule"
            body, head = (" ^ ".join(map(self.atom, members(axiom.get(side)))) for side in (BODY, HEAD))
            return f"{title}: {body} -> {head}" + self.notes(axiom, LABEL, *RULE_PARTS)
        if about := annotated_statement(axiom):
            return self.statement(about) + self.notes(axiom, *ANNOTATED)
        if axiom.is_a(OWL + "NegativePropertyAssertion"):
            denied = [value for name in _DENIED if (value := axiom.get(name)) is not None]
            return f"not ({self.joined(denied, ' ')})" + self.notes(axiom, *_DENIED)
        for kind, heading in _GROUPS.items():
            if axiom.is_a(kind):
                group = axiom.get(_LISTED[0]) or axiom.get(_LISTED[1])
                return f"{heading}: {self.value(group)}" + self.notes(axiom, *_LISTED)
        return None

    def atom(self, atom: NestedValue) -> str:
        if not isinstance(atom, Expression):
            return self.value(atom)
        slots = ("classPredicate", "propertyPredicate", "dataRange", "builtin")
        predicate = next((self.operand(o) for p, o in atom.parts if p.removeprefix(SWRL) in slots), None)
        identity = "sameAs" if atom.is_a(SWRL + "SameIndividualAtom") else "differentFrom"
        operands = (o for p, o in atom.parts if p.startswith(SWRL + "argument"))
        return f"{predicate or identity}({self.joined(operands, ', ')})"

    def construct(self, construct: Expression) -> str:
        on = self.value(construct.get(OWL + "onProperty"))
        for name, value in construct.parts:
            if name in _RESTRICTIONS:
                filler = construct.get(OWL + "onClass") or construct.get(OWL + "onDataRange")
                count = value.text if name in namespaces.CARDINALITIES and isinstance(value, Literal) else None
                words = [on, _RESTRICTIONS[name], count or self.operand(value)]
                return " ".join([*words, self.operand(filler)] if filler else words)
            if name in _JOINTS:
                return self.joined(members(value), _JOINTS[name])
            if name in _COMPLEMENTS:
                return "not " + self.operand(value)
            if name in _FACETS:
                return f"{_FACETS[name]} {self.value(value)}"
            match name.removeprefix(OWL):
                case "hasSelf":
                    return f"{on} Self"
                case "oneOf":
                    return "{" + self.value(value) + "}"
                case "inverseOf":
                    return "inverse " + self.value(value)
                case "onDatatype":
                    return f"{self.value(value)}[{self.value(construct.get(OWL + 'withRestrictions'))}]"
        return self.notes(construct).lstrip()
