"""What the graph must say of a property for it to be a column."""

from collections.abc import Iterable

from okm.rdf.layout import property_key
from okm.rdf.terms import Literal, Term, Triple, decimal
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OKM, OWL, PREFIXES, RDF, RDFS

MARKERS = {
    "context": OKM.contextKey,
    "descriptor": OKM.descriptorKey,
    "profile": OKM.profileKey,
    "detail": OKM.detailKey,
}
DECLARING = (RDF.type, RDFS.label, OKM.settingKey, OKM.defaultValue, *MARKERS.values())
NEW_FIELD_WEIGHT = 0.25


def declaration(family: str, key: str) -> dict[str, Term]:
    facts: dict[str, Term] = {MARKERS[family]: Literal(key)}
    if family == "descriptor":
        facts |= {OKM.settingKey: Literal(f"weight.{key}"), OKM.defaultValue: decimal(NEW_FIELD_WEIGHT)}
    return facts


def completed(triples: Iterable[Triple]) -> set[Triple]:
    """An ontology in which every property of a column's namespace is marked as that column.

    So declaring context:roaming in Protégé is all that it takes to make `roaming` a context key.
    """
    ontology = Facts(triples)
    missing: set[Triple] = set()
    for property in ontology.of_type(OWL.ObjectProperty) + ontology.of_type(OWL.DatatypeProperty):
        about = ontology.about(property)
        for family, marker in MARKERS.items():
            if marker in about or property.startswith(PREFIXES[family]):
                key = ontology.text(property, marker) or property_key(property)
                missing |= {(property, p, o) for p, o in declaration(family, key.lower()).items() if p not in about}
    return {*ontology.triples, *missing}


def property_kind(literal: bool) -> dict[str, Term]:
    return {RDF.type: OWL.DatatypeProperty if literal else OWL.ObjectProperty}
