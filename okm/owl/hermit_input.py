"""Selects HermiT's input: the axioms with a logical meaning, except those that it would refuse."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from okm.owl.declarations import KINDS, declared_as
from okm.owl.molecules import axioms, deskolemise
from okm.owl.namespaces import (
    ANNOTATION_PROPERTY,
    DATA_PROPERTY,
    DATATYPE,
    EQUIVALENT_CLASS,
    INDIVIDUAL,
    OBJECT_PROPERTY,
    ONTOLOGY,
    OWL,
    RDF,
    RDFS,
    SUBCLASS,
    SUBPROPERTY,
    SWRL,
    SWRLA,
    TYPE,
    VARIABLE,
    is_builtin_datatype,
    local_name,
)
from okm.owl.nested_values import Axiom, Expression, Statement, expression, fold, parts_within
from okm.rdf.terms import INTEGERS, LANG_STRING, NUMBERS, XSD, Literal, Triple, boolean

Molecule = frozenset[Triple]

# OWL 2 Structural Specification §4.
_DATATYPES = NUMBERS | {
    *(XSD + name for name in ("string", "normalizedString", "token", "language", "Name", "NCName", "NMTOKEN")),
    *(XSD + name for name in ("boolean", "hexBinary", "base64Binary", "anyURI", "dateTime", "dateTimeStamp")),
    *(
        OWL + "real",
        OWL + "rational",
        RDF + "PlainLiteral",
        RDF + "XMLLiteral",
        RDFS + "Literal",
        LANG_STRING,
    ),
}
_ABOUT_PROPERTIES = (SUBPROPERTY, RDFS + "domain", RDFS + "range")
_OWL_ANNOTATIONS = frozenset(
    [OWL + name for name in ("imports", "versionIRI", "versionInfo", "deprecated", "priorVersion")]
    + [OWL + "backwardCompatibleWith", OWL + "incompatibleWith"]
)


@dataclass(frozen=True)
class HermitInput:
    declarations: list[Axiom]
    logical: dict[Molecule, list[Axiom]]
    left_out: list[tuple[Molecule, str]]


def select(triples: Iterable[Triple]) -> HermitInput:
    folded = {molecule: fold(deskolemise(sorted(molecule, key=str))) for molecule in axioms(triples)}
    everything = [axiom for held in folded.values() for axiom in held]
    properties = declared_as(everything, OBJECT_PROPERTY, DATA_PROPERTY)
    annotations = declared_as(everything, ANNOTATION_PROPERTY) - properties
    selection = HermitInput([], {}, [])
    for molecule, held in folded.items():
        if any(_is_declaration(axiom) for axiom in held if len(molecule) == 1):
            if not {DATATYPE, ANNOTATION_PROPERTY}.intersection(o for _, _, o in molecule):
                selection.declarations.extend(held)
        elif logical := [bare for axiom in held if (bare := _logic_of(axiom, properties, annotations))]:
            if any((SWRLA + "isRuleEnabled", boolean(False)) in parts_within(axiom) for axiom in held):
                selection.left_out.append((molecule, "the rule is switched off"))
            else:
                selection.logical[molecule] = logical
    _leave_out_unsupported(selection, declared_as(everything, DATATYPE))
    return selection


def _is_declaration(axiom: Axiom) -> bool:
    return isinstance(axiom, Statement) and axiom.predicate == TYPE and axiom.object in (*KINDS, INDIVIDUAL, VARIABLE)


def _is_logical(predicate: str) -> bool:
    if predicate in (TYPE, SUBCLASS, *_ABOUT_PROPERTIES):
        return True
    return predicate.startswith((OWL, SWRL)) and predicate not in _OWL_ANNOTATIONS


def _logic_of(axiom: Axiom, properties: set[str], annotations: set[str]) -> Axiom | None:
    """The axiom without its annotations, if anything is left. owlready2 acts on some annotations."""
    if isinstance(axiom, Statement):
        s, p, o = axiom
        if (p, o) == (TYPE, ONTOLOGY) or (p in _ABOUT_PROPERTIES and s in annotations):
            return None
        return axiom if p in properties or _is_logical(p) else None
    if not isinstance(axiom, Expression) or axiom.is_a(OWL + "Axiom") or axiom.is_a(OWL + "Annotation"):
        return None
    return expression(*(part for part in axiom.parts if _is_logical(part[0])))


def _leave_out_unsupported(selection: HermitInput, datatypes: set[str]) -> None:
    # Leaving a datatype's definition out makes each use of it unsupported in turn.
    while True:
        defined = datatypes & {
            axiom.subject
            for held in selection.logical.values()
            for axiom in held
            if isinstance(axiom, Statement) and axiom.predicate == EQUIVALENT_CLASS
        }
        unknown = datatypes - defined - _DATATYPES
        refused = [(m, why) for m, held in selection.logical.items() if (why := _obstacle(held, unknown))]
        if not refused:
            selection.declarations.extend(Statement(iri, TYPE, DATATYPE) for iri in sorted(defined))
            return
        selection.left_out.extend(refused)
        for molecule, _ in refused:
            del selection.logical[molecule]


def _obstacle(held: list[Axiom], unknown: set[str]) -> str | None:
    parts = [part for axiom in held for part in parts_within(axiom)]
    if builtins := sorted({local_name(str(value)) for name, value in parts if name == SWRL + "builtin"}):
        return f"HermiT runs no built-ins ({', '.join(builtins)})"
    for name, value in parts:
        if name in (XSD + "totalDigits", XSD + "fractionDigits"):
            return f"HermiT does not support the facet {local_name(name)}"
        if isinstance(value, Literal):
            if value.datatype not in _DATATYPES:
                return f"HermiT does not support the datatype {local_name(value.datatype)}"
            if value.datatype in NUMBERS and not _is_finite(value):
                return f"{value.text!r} is not a finite {local_name(value.datatype)}"
        elif isinstance(value, str) and value not in _DATATYPES and (value in unknown or is_builtin_datatype(value)):
            return f"HermiT does not support the datatype {local_name(value)}"
    return None


def _is_finite(number: Literal) -> bool:
    """owlready2 makes a Python number of each literal, and writes an infinite one back as `inf`."""
    try:
        return math.isfinite(int(number.text) if number.datatype in INTEGERS else float(number.text))
    except (ValueError, OverflowError):
        return False
