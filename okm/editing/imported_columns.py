"""Columns that imports declared. They are stored with the data, and shown to an editor as part of the ontology."""

from okm.errors import ValidationError
from okm.knowledge.base import Knowledge
from okm.rdf.layout import CATALOGUE_STATED, PERSONAL_STATED
from okm.rdf.terms import XSD, Literal, Quad, Triple, text_of
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OKM, OWL, RDF, RDFS, short
from okm.writing.change import Change
from okm.writing.column_declarations import DECLARING, MARKERS

DATA = (CATALOGUE_STATED, PERSONAL_STATED)


def imported_columns(knowledge: Knowledge) -> set[Quad]:
    columns = {s for s, *_ in knowledge.reader.rule_facts(list(MARKERS.values()), DATA)}
    return {quad for quad in knowledge.reader.about(columns, DATA) if quad[1] != OKM.value}


def replace_ontology(knowledge: Knowledge, change: Change, wanted: set[Triple]) -> list[str]:
    """Make `change` produce this ontology, but keep each column that has stored values. Returns notes."""
    stored, after, imported = knowledge.ontology, Facts(wanted), imported_columns(knowledge)
    # An imported column stays where it is until its declaration is edited. Then the ontology takes it over.
    edited = {s for s, p, o, _ in imported if after.objects(s, RDF.type) and (s, p, o) not in wanted}
    change.retracted.update(quad for quad in imported if quad[0] in edited)
    change.edit_ontology(stored.triples - wanted, wanted - stored.triples)
    notes = []
    for column in sorted(edited | {s for marker in MARKERS.values() for s, _ in stored.pairs(marker)}):
        kinds = after.objects(column, RDF.type)
        if kinds and kinds == stored.objects(column, RDF.type):
            continue
        for (value,) in knowledge.reader.select("editing/one-value", {"property": [column]}, DATA):
            if not kinds:
                change.asserted.update((*triple, CATALOGUE_STATED) for triple in _declaration(stored, column))
                notes.append(f"{short(column)} has stored values, so it stays as a plain column")
            elif isinstance(value, Literal) != (OWL.DatatypeProperty in kinds):
                kind = "a data property" if isinstance(value, Literal) else "an object property"
                raise ValidationError([f"{short(column)} has stored values, so it must stay {kind}; use a new key"])
    return notes


def _declaration(ontology: Facts, column: str) -> list[Triple]:
    return [
        (column, p, o)
        for p, values in ontology.about(column).items()
        for o in values
        if p in DECLARING or p == OKM.learnable or (p == RDFS.iri + "range" and text_of(o).startswith(XSD))
    ]
