"""Turns a SPARQL update or a Graph Store request into a `Change` for the write gate."""

from collections.abc import Collection, Iterable

from okm.errors import QueryError, ValidationError
from okm.importers.import_batch import ImportBatch
from okm.importers.rdf import add_individuals
from okm.ingest.deletion import drop_traces
from okm.knowledge.base import Knowledge
from okm.knowledge.client_graphs import own_graphs, registration
from okm.knowledge.people import People
from okm.owl.axiom_values import is_anonymous
from okm.querying.graph_edit import DERIVED, Edit
from okm.rdf.layout import CATALOGUE_STATED, ONTOLOGY_STATED, PERSONAL_STATED, PUBLISHED, STATED
from okm.rdf.terms import Literal, Quad, Term, Triple, is_blank, written
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OKM, OWL, short
from okm.writing.change import Change
from okm.writing.client_graph_writes import add_to_own_graph, with_new_nodes
from okm.writing.ontology_files import as_stored
from okm.writing.placement import personal_among, split


def describe_edit(batch: ImportBatch, edit: Edit) -> None:
    """Add the edit to the batch's change. Warnings for the caller go into the notes of the batch's report."""
    knowledge, change = batch.knowledge, batch.change
    _edit_own_graphs(knowledge, change, edit)
    removed, added = ([fact for fact in side if fact[3] in (None, *STATED)] for side in (edit.removed, edit.added))
    subjects = {fact[0] for fact in (*removed, *added) if not is_blank(fact[0])}
    held = {(s, p, o): graph for s, p, o, graph in knowledge.reader.about(subjects, PUBLISHED)}
    gone = {
        (*triple, graph) for graph in edit.cleared.intersection(STATED) for triple in knowledge.reader.triples(graph)
    }
    derived = []
    for s, p, o, graph in removed:
        holder = held.get((s, p, o))
        if holder in DERIVED:
            derived += [] if graph else [(s, p, o)]
        elif holder and graph in (None, holder):
            gone.add((s, p, o, holder))
    if derived:
        cause = f"{_shown(min(derived, key=str))} is inferred or learned, and goes only when what it follows from goes"
        if not gone:
            raise QueryError(cause + "; delete that")
        batch.report.note(cause + (f"; so do {len(derived) - 1:,} more" if derived[1:] else ""))

    new: dict[Triple, str | None] = {}
    for s, p, o, graph in sorted(added, key=str):
        holder = held.get((s, p, o))
        if holder in STATED and graph in (None, holder):
            gone.discard((s, p, o, holder))
        elif (s, p, o) in new or (holder in STATED and (s, p, o, holder) not in gone):
            raise QueryError(f"{_shown((s, p, o))} cannot be in two of okm's graphs; to move it, delete it from one")
        else:
            new[s, p, o] = graph
    change.retracted.update(gone)
    _Placing(batch, new, {(*triple, graph) for triple, graph in held.items() if graph in STATED} - gone).place()
    _clean_up_deleted_users(knowledge, change)


class _Placing:
    """Chooses each new triple's graph: the one that the edit names, or else the one that `okm import rdf` would use."""

    def __init__(self, batch: ImportBatch, new: dict[Triple, str | None], staying: Collection[Quad]) -> None:
        self._batch, self._new, self._staying = batch, new, staying
        self._change, self._knowledge = batch.change, batch.knowledge

    def place(self) -> None:
        knowledge, change, new = self._knowledge, self._change, self._new
        if not new:
            return
        kept = knowledge.ontology.triples - {quad[:3] for quad in change.retracted}
        schema, data = map(set, split(new, kept))
        if learned := sorted(new.keys() - schema - data, key=str):
            raise ValidationError([f"{_shown(triple)} is for okm to learn, and cannot be stated" for triple in learned])
        # Triples that extend a stored axiom keep that axiom's blank node.
        parts = {triple for triple in new if is_anonymous(triple[0]) and knowledge.ontology.about(triple[0])}
        schema = {*schema, *(triple for triple in data if new[triple] == ONTOLOGY_STATED)} - parts
        axioms = parts | (as_stored(schema, kept | {quad[:3] for quad in self._staying}) if schema else set())
        ontology = Facts(kept | axioms) if axioms or kept != knowledge.ontology.triples else knowledge.ontology
        rest = [triple for triple in new if triple in data and triple not in schema and triple not in parts]
        facts = with_new_nodes(rest)
        personal = personal_among(self._knowledge, [*facts, *axioms], ontology)
        for triple in axioms:
            usual = CATALOGUE_STATED if triple[1] == OKM.value else ONTOLOGY_STATED
            self._state(triple, new.get(triple), usual, triple[0] in personal)

        named = {triple[:2]: new[given] for triple, given in zip(facts, rest, strict=True)}
        if any(o == OWL.NamedIndividual for _, _, o in facts):
            self._batch.report.note("owl:NamedIndividual says nothing of an individual, and is not stored")
        if any(p in (OKM.ordinal, OKM.recordedIn) for _, p, _ in facts):
            self._batch.report.note("okm gives each event its okm:ordinal and okm:recordedIn; yours are not stored")
        add_individuals(self._batch, "the update", facts, ontology, {})
        for s in {s for s, _ in named} & change.descriptions.keys():
            said = change.descriptions[s]
            # An insert never replaces a value. If only one value is allowed, the SHACL shapes refuse the second.
            said.replaces = ()
            for p, values in said.facts.items():
                for o in values:
                    self._state((s, p, o), named.get((s, p)), said.graph, s in personal or o in personal)
            if OKM.Event in personal.get(s, ()):
                change.asserted.difference_update((s, p, o, PERSONAL_STATED) for p in said.facts for o in said.facts[p])
            else:  # only an event needs a description, by which the gate gives it an ordinal
                del change.descriptions[s]

    def _state(self, triple: Triple, named: str | None, usual: str, personal: bool) -> None:
        if personal and named not in (None, PERSONAL_STATED):
            remedy = "name no graph, or write it to graph:personal-stated"
            raise ValidationError([f"{_shown(triple)} is personal, and {short(named or '')} is not; {remedy}"])
        self._change.asserted.add((*triple, PERSONAL_STATED if personal else named or usual))


def _edit_own_graphs(knowledge: Knowledge, change: Change, edit: Edit) -> None:
    existing = set(own_graphs(knowledge))
    added: dict[str, list[Triple]] = {graph: [] for graph, exists in edit.exists.items() if exists}
    for s, p, o, graph in edit.added:
        if graph in added:
            added[graph].append((s, p, o))
    for graph, triples in added.items():
        add_to_own_graph(change, graph, triples)
    asked = {(s, p, o, graph) for s, p, o, graph in edit.removed if graph and graph in existing}
    subjects = {quad[0] for quad in asked | change.system_add}
    held = {*knowledge.reader.about(subjects, sorted(existing)), *map(registration, existing)} if existing else set()
    gone = asked & held
    gone.update((*triple, graph) for graph in edit.cleared & existing for triple in knowledge.reader.triples(graph))
    gone.update(registration(graph) for graph in existing if edit.exists.get(graph) is False)
    change.system_remove |= gone - change.system_add
    change.system_add -= held


def _clean_up_deleted_users(knowledge: Knowledge, change: Change) -> None:
    """If the edit deletes every fact about a user, also delete their tokens and what was learned about them."""
    named = {quad[0] for quad in change.retracted} & knowledge[People].by_iri.keys()
    left = {*knowledge.reader.about(named, STATED)} - change.retracted | change.asserted if named else set()
    if deleted := named - {quad[0] for quad in left}:
        change.deleted, change.infer_again = deleted, True
        drop_traces(knowledge, change)


def _shown(triple: Iterable[Term]) -> str:
    return " ".join(
        written(t)[:80] if isinstance(t, Literal) else "[]" if is_anonymous(t) else short(t) for t in triple
    )
