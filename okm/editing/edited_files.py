"""Turns an edited file, or an earlier version, into a change for the gate."""

from pathlib import Path
from typing import NamedTuple

from okm.editing.downloads import ExportedState, IndividualEdits
from okm.editing.imported_columns import DATA, imported_columns, replace_ontology
from okm.errors import InputError, listed
from okm.importers import rdf
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions
from okm.knowledge.base import Knowledge
from okm.knowledge.people import People
from okm.owl.axiom_values import axioms, normalise, with_rule_annotations
from okm.owl.ontology_reader import Document
from okm.rdf.layout import INFERRED, LEARNED
from okm.rdf.terms import Triple, text_of
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OKM, PREFIXES, RDF, RDFS, short
from okm.workspace import Workspace
from okm.writing.change import Change
from okm.writing.column_declarations import MARKERS
from okm.writing.essentials import essential
from okm.writing.merging import conflicts, merged
from okm.writing.ontology_files import as_stored, is_export_mark, shipped_ontology
from okm.writing.placement import graph_of_kind, keep_people_apart, split
from okm.writing.versions import triples_at, versions

_VOCABULARY = {
    *(OKM.ContextValue, OKM.Descriptor, OKM.Action, OKM.iri + "Setting"),
    *(PREFIXES["skos"] + "Concept", PREFIXES["skos"] + "ConceptScheme"),
}
# A place's name and coordinates tell where somebody lives.
_LOCATION = OKM.iri + "Location"


class IncompleteFileError(InputError):
    """The file is a fragment, so a list of all that it lacks would tell nothing."""


class FileEdit(NamedTuple):
    change: Change
    notes: list[str]


def from_file(workspace: Workspace, document: Document, path: Path, *, add: bool) -> FileEdit:
    """What the file's editor changed since it was exported. Whatever others changed meanwhile stays."""
    knowledge, stored = workspace.knowledge, workspace.knowledge.ontology.triples
    download = ExportedState(knowledge, path, document.triples)
    triples = [
        (s, p, o)
        for s, p, o, graph in document.quads
        if graph not in (*INFERRED, *LEARNED) and not is_export_mark(p, o)
    ]
    schema, rest = split([triple for triple in triples if triple[1] != OKM.value], stored | download.ontology)
    individuals = IndividualEdits(knowledge, download, [*rest, *(each for each in triples if each[1] == OKM.value)])
    schema, data = _schema_and_data(knowledge, download.ontology, schema, individuals.triples)
    if document.syntax == "manchester":
        schema = with_rule_annotations(normalise(schema), download.ontology)
    columns = {quad[:3] for quad in imported_columns(knowledge)} if add else set()
    known = download.ontology | columns if add else frozenset()
    edited = as_stored(schema, known) | known
    shipped = download.ontology & shipped_ontology().triples
    if len(edited & shipped) < len(shipped) / 2:
        raise IncompleteFileError("the file lacks most of okm's own terms; if it holds additions, use --add")
    _refuse_conflicts(path, [*conflicts(download.ontology, edited, stored), *individuals.conflicts])
    wanted = merged(download.ontology, edited, stored)
    deleted = individuals.deleted & {o for _, _, o in [*data, *(wanted - stored)]}
    if download.is_outdated:
        # An erasure also takes the axioms that name the user out of the earlier versions, so they look like additions.
        users = {
            term for triple in wanted - stored for term in map(text_of, triple) if term.startswith(PREFIXES["user"])
        }
        deleted |= users - knowledge[People].by_iri.keys() - {s for s, p, _ in data if p == OKM.id}
    _refuse_conflicts(path, [f"{short(iri)}, which was deleted" for iri in sorted(deleted)])

    batch = ImportBatch(knowledge, workspace.settings, "rdf", ImportOptions())
    change = batch.change
    change.message = f"{'add' if add else 'apply'} {path.name}"
    notes = [*document.notes, *replace_ontology(knowledge, change, wanted)]
    change.system_add |= download.record_of_applying()
    rdf.add_individuals(batch, path.name, data, Facts(wanted), {})
    if not add:
        change.retracted |= individuals.retracted
        _replace_individuals(knowledge, change, {s for s, p, _ in data if p == OKM.id} - download.individuals.keys())
    keep_people_apart(knowledge, change, Facts(wanted))
    if download.ontology != stored:
        notes.append(f"the file was exported at version {download.version}; what was changed since then stays")
    if individuals.changed_since:
        notes.append(f"{individuals.changed_since:,} of its individuals were changed or deleted since, and stay so")
    return FileEdit(change, notes)


def _refuse_conflicts(path: Path, names: list[str]) -> None:
    if names:
        raise InputError(
            f"{path.name} changes what has also been changed in the workspace since it was exported. "
            f"Export the ontology again and repeat your edit of:\n{listed(['  ' + name for name in names])}"
        )


def from_version(workspace: Workspace, number: int | None) -> FileEdit:
    """The change that returns to a version, by default the one before the current one."""
    knowledge = workspace.knowledge
    history = versions(knowledge)
    if number is None and len(history) == 1:
        raise InputError("the ontology is at its first version, so there is nothing to return to")
    number = len(history) - 1 if number is None else number
    if not 1 <= number <= len(history):
        raise InputError(f"there is no version {number}; they run from 1 to {len(history)}")
    wanted = triples_at(knowledge.ontology.triples, history, number)
    # That version may be older than this release of okm.
    missing = {s for s, p, o in essential(shipped_ontology()) if (s, p, o) not in wanted}
    wanted = {triple for triple in wanted if triple[0] not in missing}
    wanted.update(triple for triple in knowledge.ontology.triples if triple[0] in missing)
    change = Change(f"roll back to version {number}")
    notes = [f"{len(missing)} newer terms stay, since okm itself needs them"] if missing else []
    return FileEdit(change, notes + replace_ontology(knowledge, change, wanted))


def _schema_and_data(
    knowledge: Knowledge, exported: frozenset[Triple], schema: list[Triple], individuals: list[Triple]
) -> tuple[list[Triple], list[Triple]]:
    """Add to the schema those individuals that belong in the ontology, such as context values. The rest is data."""
    stored = Facts(knowledge.ontology.triples | exported)
    everything = Facts([*stored.triples, *schema, *individuals])
    schema, rest = [*schema], [triple for triple in individuals if triple[1] != OKM.value]
    held = {quad[:3] for quad in knowledge.reader.about({s for s, _, _ in rest}, DATA)}
    stored_as_data = {s for s, p, _ in held if p == RDF.type}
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
        return (
            subject not in stored_as_data
            and _LOCATION not in classes(subject)
            and not kinds.isdisjoint(classes(subject))
        )

    people = {*knowledge[People].by_iri, *(s for s in everything.by_subject if OKM.User in classes(s))}
    terms = set(filter(is_term, {s for s, _, _ in rest}))
    data = [triple for triple in individuals if triple[1] == OKM.value]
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
