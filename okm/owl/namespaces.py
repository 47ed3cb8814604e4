"""The vocabularies that OWL and SWRL are written in."""

import re

from okm.rdf.terms import XSD

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
SWRL = "http://www.w3.org/2003/11/swrl#"
SWRLB = "http://www.w3.org/2003/11/swrlb#"
SWRLA = "http://swrl.stanford.edu/ontologies/3.3/swrla.owl#"
VARIABLES = "urn:swrl:var#"
GENID = "https://w3id.org/okm/.well-known/genid/"

PREFIXES = {"rdf": RDF, "rdfs": RDFS, "owl": OWL, "xsd": XSD, "swrl": SWRL, "swrlb": SWRLB}
RESERVED = (RDF, RDFS, OWL, XSD)

TYPE, FIRST, REST, NIL = RDF + "type", RDF + "first", RDF + "rest", RDF + "nil"
LABEL, SUBCLASS, SUBPROPERTY = RDFS + "label", RDFS + "subClassOf", RDFS + "subPropertyOf"
CLASS, DATATYPE, INDIVIDUAL = OWL + "Class", RDFS + "Datatype", OWL + "NamedIndividual"
OBJECT_PROPERTY, DATA_PROPERTY = OWL + "ObjectProperty", OWL + "DatatypeProperty"
ANNOTATION_PROPERTY = OWL + "AnnotationProperty"
THING, NOTHING, ONTOLOGY, IMPORTS = OWL + "Thing", OWL + "Nothing", OWL + "Ontology", OWL + "imports"
EQUIVALENT_CLASS = OWL + "equivalentClass"
RULE, VARIABLE = SWRL + "Imp", SWRL + "Variable"
ANNOTATED = (OWL + "annotatedSource", OWL + "annotatedProperty", OWL + "annotatedTarget")

QUALIFIED = {
    OWL + "minCardinality": OWL + "minQualifiedCardinality",
    OWL + "maxCardinality": OWL + "maxQualifiedCardinality",
    OWL + "cardinality": OWL + "qualifiedCardinality",
}
CARDINALITIES = frozenset({*QUALIFIED, *QUALIFIED.values()})
FACETS = {
    ">=": XSD + "minInclusive",
    ">": XSD + "minExclusive",
    "<=": XSD + "maxInclusive",
    "<": XSD + "maxExclusive",
    **{name: XSD + name for name in ("length", "minLength", "maxLength", "pattern")},
    **{name: XSD + name for name in ("totalDigits", "fractionDigits")},
    "langRange": RDF + "langRange",
}

# Real ontologies nest about ten deep. Python's stack holds this many levels with room to spare.
DEEPEST = 64


def is_builtin_datatype(iri: str) -> bool:
    return iri.startswith(XSD) or iri in (
        *(RDFS + "Literal", OWL + "real", OWL + "rational"),
        *(RDF + "PlainLiteral", RDF + "XMLLiteral", RDF + "langString"),
    )


def local_name(iri: str) -> str:
    return re.split(r"[#/:]", iri.rstrip("#/"))[-1]
