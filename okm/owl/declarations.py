"""What kind of entity each IRI is declared to be, and the declarations that are implied by its use."""

from collections.abc import Iterable, Sequence

from okm.owl.namespaces import (
    ANNOTATION_PROPERTY,
    CLASS,
    DATA_PROPERTY,
    DATATYPE,
    INDIVIDUAL,
    NIL,
    OBJECT_PROPERTY,
    OWL,
    RESERVED,
    SWRL,
    SWRLA,
    THING,
    TYPE,
    VARIABLE,
)
from okm.owl.nested_values import Axiom, Expression, Statement, parts_within
from okm.rdf.terms import Triple

KINDS = {
    CLASS: "a class",
    DATATYPE: "a datatype",
    OBJECT_PROPERTY: "an object property",
    DATA_PROPERTY: "a data property",
    ANNOTATION_PROPERTY: "an annotation property",
}
# OWL 2 Structural Specification §5.8.1.
_EXCLUSIVE = ((OBJECT_PROPERTY, DATA_PROPERTY, ANNOTATION_PROPERTY), (CLASS, DATATYPE))
# People use these without declaring them, and the OWL API then declares them when it saves.
_ANNOTATION_VOCABULARIES = ("http://purl.org/dc/", "http://www.w3.org/2004/02/skos/core#", SWRLA)
_HOLDS_INDIVIDUALS = frozenset(
    [OWL + name for name in ("oneOf", "hasValue", "sameAs", "differentFrom")]
    + [OWL + "sourceIndividual", OWL + "targetIndividual", SWRL + "argument1", SWRL + "argument2"]
)


def punning_faults(triples: Iterable[Triple]) -> list[str]:
    """A message for each IRI that is declared as two things which OWL 2 DL keeps apart."""
    declared: dict[str, set[str]] = {}
    for s, p, o in triples:
        if p == TYPE and isinstance(o, str) and o in KINDS:
            declared.setdefault(s, set()).add(o)
    return [
        f"<{iri}> is declared as {' and as '.join(clash)}; keep one, or give each its own IRI"
        for iri, kinds in sorted(declared.items())
        for exclusive in _EXCLUSIVE
        if len(clash := [KINDS[kind] for kind in exclusive if kind in kinds]) > 1
    ]


def declared_as(axioms: Iterable[Axiom], *kinds: str) -> set[str]:
    return {
        axiom.subject
        for axiom in axioms
        if isinstance(axiom, Statement) and axiom.predicate == TYPE and axiom.object in kinds
        if isinstance(axiom.subject, str)
    }


def evident_declarations(axioms: Sequence[Axiom]) -> list[Statement]:
    """The declarations of individuals and well-known annotation properties that follow from their use."""
    relations = declared_as(axioms, OBJECT_PROPERTY)
    properties = relations | declared_as(axioms, DATA_PROPERTY)
    individuals: list[object] = []
    annotations = set()
    for axiom in axioms:
        different = isinstance(axiom, Expression) and axiom.is_a(OWL + "AllDifferent")
        for name, value in parts_within(axiom):
            if name in _HOLDS_INDIVIDUALS or (different and name == OWL + "members"):
                individuals.append(value)
            elif name.startswith(_ANNOTATION_VOCABULARIES) and name not in properties:
                annotations.add(name)
        if isinstance(axiom, Statement):
            s, p, o = axiom
            typed = p == TYPE and (o == THING or not (isinstance(o, str) and o.startswith((*RESERVED, SWRL))))
            if typed or p in properties or p in (OWL + "sameAs", OWL + "differentFrom"):
                individuals.append(s)
            if p in relations:
                individuals.append(o)
    named = {name for name in individuals if isinstance(name, str) and not name.startswith("_:")}
    return [
        *(Statement(name, TYPE, INDIVIDUAL) for name in sorted(named - declared_as(axioms, VARIABLE) - {NIL})),
        *(Statement(name, TYPE, ANNOTATION_PROPERTY) for name in sorted(annotations)),
    ]


def declares_builtin(axiom: Axiom) -> bool:
    match axiom:
        case Statement(str(subject), predicate, kind) if predicate == TYPE:
            return kind in KINDS and subject.startswith((*RESERVED, SWRLA))
    return False
