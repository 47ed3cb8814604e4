"""Turns an edited file, or an earlier version, into a change for the gate."""

from typing import NamedTuple

from okm.editing.imported_columns import DATA, imported_columns, replace_ontology
from okm.errors import InputError
from okm.importers import rdf
from okm.importers.batch import Batch
from okm.importers.report import ImportOptions
from okm.knowledge.base import Knowledge
from okm.knowledge.people import People
from okm.owl.axiom_values import axioms, normalise, with_rule_annotations
from okm.owl.ontology_reader import Document
from okm.rdf.layout import INFERRED, LEARNED
from okm.rdf.terms import Triple
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OKM, PREFIXES, RDF, RDFS
from okm.workspace import Workspace
from okm.writing.change import Change
from okm.writing.column_declarations import MARKERS
from okm.writing.essentials import essential
from okm.writing.ontology_files import as_stored, shipped_ontology
from okm.writing.placement import graph_of_kind, keep_people_apart, split
from okm.writing.versions import versions

_VOCABULARY = {
    *(OKM.ContextValue, OKM.Descriptor, OKM.Action, OKM.iri + "Setting"),
    *(PREFIXES["skos"] + "Concept", PREFIXES["skos"] + "ConceptScheme"),
}
# A place's name and coordinates tell where somebody lives.
_LOCATION = OKM.iri + "Location"


class Edit(NamedTuple):
    change: Change
    notes: list[str]


def from_file(workspace: Workspace, document: Document, name: str, *, add: bool) -> Edit:
    knowledge, stored = workspace.knowledge, workspace.knowledge.ontology.triples
    schema, data = _parted(knowledge, [quad[:3] for quad in document.quads if quad[3] not in (*INFERRED, *LEARNED)])
    if document.syntax == "manchester":
        schema = with_rule_annotations(normalise(schema), stored)
    known = stored | {quad[:3] for quad in imported_columns(knowledge)} if add else frozenset()
    wanted = as_stored(schema, known) | known
    batch = Batch(knowledge, workspace.settings, "rdf", ImportOptions())
    batch.change.message = f"{'add' if add else 'apply'} {name}"
    notes = [*document.notes, *replace_ontology(knowledge, batch.change, wanted)]
    rdf.add_individuals(batch, name, data, Facts(wanted), {})
    if not add:
        _replace_individuals(knowledge, batch.change, {s for s, p, _ in data if p == OKM.id})
    keep_people_apart(knowledge, batch.change, Facts(wanted))
    return Edit(batch.change, notes)


def from_version(workspace: Workspace, number: int | None) -> Edit:
    """Without a number, the version before the current one."""
    knowledge = workspace.knowledge
    history = versions(knowledge)
    if number is None and len(history) == 1:
        raise InputError("the ontology is at its first version, so there is nothing to return to")
    number = len(history) - 1 if number is None else number
    if not 1 <= number <= len(history):
        raise InputError(f"there is no version {number}; they run from 1 to {len(history)}")
    wanted = set(knowledge.ontology.triples)
    for version in reversed(history[number:]):
        wanted = wanted - version.added | version.removed
    # That version may be older than this release of okm.
    missing = {s for s, p, o in essential(shipped_ontology()) if (s, p, o) not in wanted}
    wanted = {triple for triple in wanted if triple[0] not in missing}
    wanted.update(triple for triple in knowledge.ontology.triples if triple[0] in missing)
    change = Change(f"roll back to version {number}")
    notes = [f"{len(missing)} newer terms stay, since okm itself needs them"] if missing else []
    return Edit(change, notes + replace_ontology(knowledge, change, wanted))


def _parted(knowledge: Knowledge, triples: list[Triple]) -> tuple[list[Triple], list[Triple]]:
    """What belongs in the ontology, which holds the values that rules speak of; and the data."""
    stored, everything = knowledge.ontology, Facts([*knowledge.ontology.triples, *triples])
    schema, rest = split([triple for triple in triples if triple[1] != OKM.value], stored.triples)
    held = {quad[:3] for quad in knowledge.reader.about({s for s, _, _ in rest}, DATA)}
    at_home = {s for s, p, _ in held if p == RDF.type}
    columns = [s for marker in MARKERS.values() for s, _ in everything.pairs(marker)]
    columns += [s for s in everything.by_subject if s.startswith(PREFIXES["context"])]
    kinds = _VOCABULARY.union(*(everything.objects(column, RDFS.iri + "range") for column in columns))

    def classes(subject: str) -> frozenset[str]:
        return everything.with_superclasses(everything.objects(subject, RDF.type))

    def is_term(subject: str) -> bool:
        if graph_of_kind(classes(subject)):
            return False
        if stored.about(subject):
            return True
        return subject not in at_home and _LOCATION not in classes(subject) and not kinds.isdisjoint(classes(subject))

    people = {*knowledge[People].by_iri, *(s for s in everything.by_subject if OKM.User in classes(s))}
    terms = set(filter(is_term, {s for s, _, _ in rest}))
    data = [triple for triple in triples if triple[1] == OKM.value]
    for molecule in axioms(rest):
        is_public = any(s in terms for s, _, _ in molecule) and people.isdisjoint(o for _, _, o in molecule)
        is_stored = molecule <= stored.triples
        (schema if is_stored or (is_public and held.isdisjoint(molecule)) else data).extend(molecule)
    return schema, data


def _replace_individuals(knowledge: Knowledge, change: Change, described: set[str]) -> None:
    """An individual that the file gives with its id is given in full, so what the file leaves out of it goes."""
    for s, p, _, _ in knowledge.reader.about(described - knowledge.ontology.by_subject.keys(), DATA):
        if (said := change.descriptions.get(s)) and p not in said.replaces:
            said.replaces = {*said.replaces, p}
