"""From OWL's structural form to triples, as in "OWL 2 Mapping to RDF Graphs" §2 and SWRL §5."""

from collections.abc import Sequence
from itertools import pairwise

from okm.owl import namespaces
from okm.owl.namespaces import ANNOTATED, CLASS, DATATYPE, OWL, QUALIFIED, RDFS, SWRL, TYPE
from okm.owl.nested_values import Axiom, Expression, NestedValue, Part, Statement, expression, items, reified, unfold
from okm.owl.structure import Argument, Malformed, SyntaxNode
from okm.rdf.terms import XSD, Literal, Triple, boolean

ENTITIES = {
    "Class": CLASS,
    "Datatype": DATATYPE,
    "ObjectProperty": namespaces.OBJECT_PROPERTY,
    "DataProperty": namespaces.DATA_PROPERTY,
    "AnnotationProperty": namespaces.ANNOTATION_PROPERTY,
    "NamedIndividual": namespaces.INDIVIDUAL,
}
CHARACTERISTICS = (
    *("Functional", "InverseFunctional", "Reflexive", "Irreflexive"),
    *("Symmetric", "Asymmetric", "Transitive"),
)
_TYPED = {f"{word}ObjectProperty": f"{OWL}{word}Property" for word in CHARACTERISTICS} | {
    "FunctionalDataProperty": OWL + "FunctionalProperty"
}
_BINARY = {
    "SubClassOf": namespaces.SUBCLASS,
    "InverseObjectProperties": OWL + "inverseOf",
    "DatatypeDefinition": namespaces.EQUIVALENT_CLASS,
    **{f"Sub{kind}PropertyOf": namespaces.SUBPROPERTY for kind in ("Object", "Data", "Annotation")},
    **{f"{kind}PropertyDomain": RDFS + "domain" for kind in ("Object", "Data", "Annotation")},
    **{f"{kind}PropertyRange": RDFS + "range" for kind in ("Object", "Data", "Annotation")},
}
_CHAINED = {
    "EquivalentClasses": namespaces.EQUIVALENT_CLASS,
    "EquivalentObjectProperties": OWL + "equivalentProperty",
    "EquivalentDataProperties": OWL + "equivalentProperty",
    "SameIndividual": OWL + "sameAs",
}
_APART = {
    "DisjointClasses": (OWL + "disjointWith", OWL + "AllDisjointClasses"),
    "DisjointObjectProperties": (OWL + "propertyDisjointWith", OWL + "AllDisjointProperties"),
    "DisjointDataProperties": (OWL + "propertyDisjointWith", OWL + "AllDisjointProperties"),
    "DifferentIndividuals": (OWL + "differentFrom", OWL + "AllDifferent"),
}
_LISTED = {"DisjointUnion": OWL + "disjointUnionOf", "HasKey": OWL + "hasKey"}
_ATOMS = {
    "ClassAtom": ("ClassAtom", "classPredicate", "argument1"),
    "DataRangeAtom": ("DataRangeAtom", "dataRange", "argument1"),
    "ObjectPropertyAtom": ("IndividualPropertyAtom", "propertyPredicate", "argument1", "argument2"),
    "DataPropertyAtom": ("DatavaluedPropertyAtom", "propertyPredicate", "argument1", "argument2"),
    "SameIndividualAtom": ("SameIndividualAtom", "argument1", "argument2"),
    "DifferentIndividualsAtom": ("DifferentIndividualsAtom", "argument1", "argument2"),
}
_COUNTS = {
    "MinCardinality": OWL + "minCardinality",
    "MaxCardinality": OWL + "maxCardinality",
    "ExactCardinality": OWL + "cardinality",
}


def triples_of(ontology: SyntaxNode) -> list[Triple]:
    iris = [argument for argument in ontology.arguments[:2] if isinstance(argument, str)]
    name = iris[0] if iris else "_:the ontology"
    mapping = _Mapping()
    mapping.axioms.append(Statement(name, TYPE, namespaces.ONTOLOGY))
    mapping.axioms.extend(Statement(name, OWL + "versionIRI", version) for version in iris[1:])
    for argument in ontology.arguments[len(iris) :]:
        match argument:
            case SyntaxNode("Import", [str(iri)]):
                mapping.axioms.append(Statement(name, namespaces.IMPORTS, iri))
            case SyntaxNode("Annotation"):
                mapping.axioms.append(Statement(name, *_annotation(argument)))
                mapping.annotate_annotations(name, [argument])
            case SyntaxNode():
                mapping.axiom(argument)
            case _:
                raise Malformed(ontology.line, f"expected an axiom in the ontology, found {argument}")
    return unfold(mapping.axioms, atom_lists=True)


def _malformed(node: SyntaxNode) -> Malformed:
    return Malformed(node.line, f"{node.name} is not part of OWL 2 here, or has the wrong arguments")


def _split(node: SyntaxNode) -> tuple[list[SyntaxNode], list[Argument]]:
    """The node's annotations, and its other arguments."""
    notes = [a for a in node.arguments if isinstance(a, SyntaxNode) and a.name == "Annotation"]
    return notes, [a for a in node.arguments if not (isinstance(a, SyntaxNode) and a.name == "Annotation")]


def _annotation(node: SyntaxNode) -> Part:
    match _split(node)[1]:
        case [str(predicate), str() | Literal() as value] if not predicate.startswith("_:"):
            return predicate, value
    raise _malformed(node)


def _restriction(on: NestedValue, *parts: Part) -> Expression:
    return expression((TYPE, OWL + "Restriction"), (OWL + "onProperty", on), *parts)


class _Mapping:
    def __init__(self) -> None:
        self.axioms: list[Axiom] = []

    def axiom(self, node: SyntaxNode) -> None:
        notes, arguments = _split(node)
        for axiom in self.meaning(SyntaxNode(node.name, arguments, node.line)):
            if isinstance(axiom, Statement):
                if isinstance(axiom.subject, Literal) or axiom.predicate.startswith("_:"):
                    raise _malformed(node)
                self.axioms.append(axiom)
                if not notes:
                    continue
                holder = reified(axiom, map(_annotation, notes))
            else:
                holder = expression(*axiom.parts, *map(_annotation, notes))
            self.axioms.append(holder)
            self.annotate_annotations(holder, notes)

    def annotate_annotations(self, subject: NestedValue, notes: Sequence[SyntaxNode]) -> None:
        for note in notes:
            if inner := _split(note)[0]:
                about = zip(ANNOTATED, (subject, *_annotation(note)), strict=True)
                holder = expression((TYPE, OWL + "Annotation"), *about, *map(_annotation, inner))
                self.axioms.append(holder)
                self.annotate_annotations(holder, inner)

    def meaning(self, node: SyntaxNode) -> list[Statement | Expression]:
        match node:
            case SyntaxNode("Declaration", [SyntaxNode(kind, [str(iri)])]) if kind in ENTITIES:
                return [Statement(iri, TYPE, ENTITIES[kind])]
            case SyntaxNode("SubObjectPropertyOf", [SyntaxNode("ObjectPropertyChain") as chain, whole]):
                links = items(self.values(chain))
                return [Statement(self.value(whole, node), OWL + "propertyChainAxiom", links)]
            case SyntaxNode("ObjectPropertyAssertion", [SyntaxNode("ObjectInverseOf", [str(p)]), str(to), str(of)]):
                return [Statement(of, p, to)]
            case SyntaxNode("DLSafeRule", [SyntaxNode("Body") as body, SyntaxNode("Head") as head]):
                atoms = [(SWRL + side.name.lower(), items(self.values(side))) for side in (body, head)]
                return [expression((TYPE, namespaces.RULE), *atoms)]
        match node.name, self.values(node):
            case name, [s, o] if name in _BINARY:
                return [Statement(s, _BINARY[name], o)]
            case name, [s] if name in _TYPED:
                return [Statement(s, TYPE, _TYPED[name])]
            case name, [_, _, *_] as same if name in _CHAINED:
                return [Statement(s, _CHAINED[name], o) for s, o in pairwise(same)]
            case name, [s, o] if name in _APART:
                return [Statement(s, _APART[name][0], o)]
            case name, [_, *_] as apart if name in _APART:
                return [expression((TYPE, _APART[name][1]), (OWL + "members", items(apart)))]
            case name, [s, *listed] if name in _LISTED:
                return [Statement(s, _LISTED[name], items(listed))]
            case "ClassAssertion", [kind_of, individual]:
                return [Statement(individual, TYPE, kind_of)]
            case "ObjectPropertyAssertion" | "DataPropertyAssertion" | "AnnotationAssertion", [str(p), s, o]:
                return [Statement(s, p, o)]
            case "NegativeObjectPropertyAssertion" | "NegativeDataPropertyAssertion", [denied, s, o]:
                target = OWL + ("targetValue" if isinstance(o, Literal) else "targetIndividual")
                parts = (OWL + "sourceIndividual", s), (OWL + "assertionProperty", denied), (target, o)
                return [expression((TYPE, OWL + "NegativePropertyAssertion"), *parts)]
        raise _malformed(node)

    def values(self, node: SyntaxNode) -> list[NestedValue]:
        return [self.value(argument, node) for argument in node.arguments]

    def value(self, argument: Argument, within: SyntaxNode) -> NestedValue:
        match argument:
            case str() | Literal():
                return argument
            case int() if within.name.endswith("Cardinality"):
                return Literal(str(argument), XSD + "nonNegativeInteger")
            case SyntaxNode("Variable", [str(iri)]):
                self.axioms.append(Statement(iri, TYPE, namespaces.VARIABLE))
                return iri
            case SyntaxNode():
                return self.construct(argument)
        raise _malformed(within)

    def construct(self, node: SyntaxNode) -> NestedValue:
        values = self.values(node)
        if node.name in _ATOMS and len(values) == len(_ATOMS[node.name]) - 1:
            kind, *slots = (SWRL + name for name in _ATOMS[node.name])
            return expression((TYPE, kind), *zip(slots, values, strict=True))
        match node.name, values:
            case "BuiltInAtom", [str(builtin), *operands]:
                parts = (SWRL + "builtin", builtin), (SWRL + "arguments", items(operands))
                return expression((TYPE, SWRL + "BuiltinAtom"), *parts)
            case "DatatypeRestriction", [str(datatype), *facets] if facets and len(facets) % 2 == 0:
                bounds = [expression((str(facets[i]), facets[i + 1])) for i in range(0, len(facets), 2)]
                parts = (OWL + "onDatatype", datatype), (OWL + "withRestrictions", items(bounds))
                if all(facet in namespaces.FACETS.values() for facet in facets[::2]):
                    return expression((TYPE, DATATYPE), *parts)
        data = node.name.startswith("Data")
        name = node.name.removeprefix("Data" if data else "Object")
        predicate = OWL + name[:1].lower() + name[1:]
        match name if name != node.name else "", values:
            case "InverseOf", [inverted]:
                return expression((predicate, inverted))
            case "IntersectionOf" | "UnionOf" | "OneOf", _:
                return expression((TYPE, DATATYPE if data else CLASS), (predicate, items(values)))
            case "ComplementOf", [other] if data:
                return expression((TYPE, DATATYPE), (OWL + "datatypeComplementOf", other))
            case "ComplementOf", [other]:
                return expression((TYPE, CLASS), (predicate, other))
            case "SomeValuesFrom" | "AllValuesFrom" | "HasValue", [on, filler]:
                return _restriction(on, (predicate, filler))
            case "HasSelf", [on]:
                return _restriction(on, (predicate, boolean(True)))
            case _, [Literal() as count, on] if name in _COUNTS:
                return _restriction(on, (_COUNTS[name], count))
            case _, [Literal() as count, on, filler] if name in _COUNTS:
                qualifier = OWL + ("onDataRange" if data else "onClass")
                return _restriction(on, (QUALIFIED[_COUNTS[name]], count), (qualifier, filler))
        raise _malformed(node)
