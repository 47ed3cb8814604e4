"""The ontology and its rules as one file, which imports nothing."""

from okm.editing.downloads import export_marks
from okm.editing.imported_columns import DATA, imported_columns
from okm.errors import InputError, nearest
from okm.knowledge.base import Knowledge
from okm.owl.axiom_values import for_owl_api, for_protege
from okm.owl.serializing import pretty_turtle, serialise
from okm.rdf.terms import Triple
from okm.rdf.vocabulary import OKM, OWL, PREFIXES, RDF

FORMATS = ("turtle", "rdfxml")


def exported(knowledge: Knowledge, format: str, *, individuals: bool, events: bool) -> bytes:
    if format not in FORMATS:
        raise InputError(f"{format!r} is not a format for an ontology; {nearest(format, FORMATS)}")
    columns = {quad[:3] for quad in imported_columns(knowledge)}
    data = _individuals(knowledge, columns, events) if individuals or events else []
    header_mark, *marks = export_marks(knowledge, data)
    schema = for_protege(sorted({*knowledge.ontology.triples, *columns, header_mark}, key=str))
    data = sorted([*data, *marks], key=str)
    if format == "rdfxml":
        return serialise([*sorted(schema, key=lambda triple: triple[0]), *data], format, PREFIXES)
    # Individuals keep the IRIs that their blank nodes were given, so that they come back as themselves.
    return pretty_turtle(schema, PREFIXES).encode() + (serialise(data, format, PREFIXES) if data else b"")


def _individuals(knowledge: Knowledge, columns: set[Triple], events: bool) -> list[Triple]:
    ontology, triples = knowledge.ontology, set(knowledge.reader.triples(*DATA)) - columns
    types = [(s, ontology.with_superclasses([o])) for s, p, o in triples if p == RDF.type]
    past = set() if events else {s for s, classes in types if OKM.Event in classes or OKM.Situation in classes}
    triples.update((s, RDF.type, OWL.NamedIndividual) for s, _ in types)
    return [(s, p, for_owl_api(p, o)) for s, p, o in triples if s not in past]
