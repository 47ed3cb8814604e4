"""Deletes individuals for good, with everything that depends on them and all that was learned from them."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from okm.errors import InputError
from okm.ingest import journal
from okm.knowledge.base import Knowledge
from okm.knowledge.client_graphs import mentions
from okm.knowledge.fields import Values
from okm.knowledge.log import KINDS, LOG
from okm.knowledge.people import People
from okm.knowledge.stated_facts import stated
from okm.owl.axiom_values import axioms
from okm.rdf.layout import LEARNED, ONTOLOGY_STATED, PERSONAL_LEARNED, PERSONAL_STATED, STATED, SYSTEM
from okm.rdf.terms import Literal, Quad, Triple, text_of
from okm.rdf.vocabulary import OKM, RDF
from okm.recommend import refitting
from okm.recommend.methods.concept_map import stored_maps
from okm.recommend.methods.concept_map.lexicon import MAP
from okm.recommend.methods.mmedia2u import least_squares
from okm.workspace import Workspace
from okm.workspace.backup_drafts import remove_abandoned_drafts
from okm.writing.change import Change
from okm.writing.versions import ADDED, REMOVED, packed, unpacked

_OWNERS = (OKM.user, OKM.heldBy, MAP.inMapOf)
# Many people may share an individual of these classes, so it is not deleted with any one of them.
_SHARED = {OKM.User, OKM.Group, OKM.Situation, OKM.Condition, OKM.ContextValue}
# The system graph's literals that hold triples.
_PACKED = (ADDED, REMOVED, LOG + "triples")


class Removal:
    """Works out what must be deleted along with some individuals."""

    def __init__(self, knowledge: Knowledge, individuals: Iterable[str], *, thorough: bool = True) -> None:
        """With `thorough`, a described place or device is deleted too once nothing uses it."""
        self._knowledge, self._reader = knowledge, knowledge.reader
        self.own = set(individuals)
        """The individuals and what belongs to them, such as a user's events."""
        self.links: set[Quad] = set()
        """The facts by which other individuals point at those."""
        self._add_belongings()
        self.facts = list(self._reader.about(self.own, STATED))
        self._thorough = thorough

    def change(self, message: str) -> Change:
        gone = self.own | self._left_unused()
        change = Change(message, deleted=gone, retracted=set(self.links), infer_again=True)
        if any(graph == ONTOLOGY_STATED for *_, graph in (*self.links, *self.facts)):
            # Half of an axiom or a rule would mean something else.
            ontology = self._knowledge.ontology.triples
            change.edit_ontology(ontology - _without(ontology, gone), ())
        drop_traces(self._knowledge, change)
        journal.strike(self._knowledge, change)
        # The log's keys may name what was deleted earlier. This commit touches everything, so no cache needs any.
        change.system_remove.update(self._reader.rule_facts([f"{LOG}touched-{kind}" for kind in KINDS], [SYSTEM]))
        change.system_remove |= mentions(self._knowledge, gone)
        return change

    def _add_belongings(self) -> None:
        latest = set(self.own)
        while latest:
            links = [quad for quad in self._reader.links(latest, STATED) if quad[0] not in self.own]
            latest = {s for s, p, _, graph in links if graph == PERSONAL_STATED and p in _OWNERS}
            others = {s for s, _, _, graph in links if graph == PERSONAL_STATED} - latest
            for iri, facts in stated(self._knowledge, others).items():
                classes = self._knowledge.ontology.with_superclasses(facts.get(RDF.type, ()))
                if classes.isdisjoint(_SHARED) and facts.keys().isdisjoint(_OWNERS):
                    latest.add(iri)
            self.own |= latest
            self.links.update(links)
        self.links = {quad for quad in self.links if quad[0] not in self.own}

    def _left_unused(self) -> set[str]:
        """The situations, context values and the like that nothing will point at.

        Some were unused already, such as the place in a stored context that has since been replaced. There is no
        record of whose they were, so all of them are deleted.
        """
        gone, facts = set[str](), self.facts
        unused = self._disposable({iri for (iri,) in self._reader.select("store/unused", graphs=STATED)}, False)
        while facts or unused:
            named = {o for _, p, o, _ in facts if isinstance(o, str) and p != RDF.type} - self.own - gone
            named = self._disposable(named, self._thorough)
            leaving = self.own | gone | unused
            named -= {o for s, _, o, _ in self._reader.links(named, STATED) if s not in leaving}
            latest, unused = named | unused, set()
            gone |= latest
            facts = list(self._reader.about(latest, STATED))
        return gone

    def _disposable(self, iris: set[str], thorough: bool) -> set[str]:
        knowledge, found = self._knowledge, set()
        personal = {s for s, *_ in self._reader.about(iris - knowledge[People].by_iri.keys(), [PERSONAL_STATED])}
        public = {s for s, *_ in self._reader.about(personal, STATED[:2])}
        for iri, facts in stated(knowledge, personal - public).items():
            classes = knowledge.ontology.with_superclasses(facts.get(RDF.type, ()))
            bare = iri in knowledge[Values].names and facts.keys() <= {RDF.type, OKM.id}
            unowned = thorough and facts.keys().isdisjoint(_OWNERS)
            if bare or unowned or not classes.isdisjoint({OKM.Situation, OKM.Condition}):
                found.add(iri)
        return found


def drop_traces(knowledge: Knowledge, change: Change) -> None:
    """What was learned or logged of the individuals that a change deletes goes with them."""
    reader, gone = knowledge.reader, change.deleted
    learned = reader.referrers(gone, LEARNED)
    learned -= knowledge[People].by_iri.keys()
    change.system_remove.update(reader.about(gone | learned, LEARNED))
    # The commit says that everything has changed, so no cache will need the keys that earlier ones name.
    for s, p, o, graph in reader.links(gone, [SYSTEM]):
        whole = [(s, p, o, graph)] if p.startswith(LOG + "touched") else reader.about([s], [SYSTEM])
        change.system_remove.update(whole)


@contextmanager
def forgetting(workspace: Workspace, stored_id: str | None, notes: list[str] | None = None) -> Iterator[Knowledge]:
    """A staged write that deletes. Afterwards the models are fitted again, and no file holds the deleted data.

    If some file may still hold it, a warning is added to `notes`, or else logged.
    """
    # Wait for a running fit. It has already read the events, and would save tables made from them.
    refitting.settle(workspace)
    with workspace.staged(scrubbed=True) as knowledge:
        refitting.settle(workspace)
        yield knowledge
        _fit_again(workspace, knowledge)
    for let_go in workspace.after_erasure:
        let_go(stored_id)
    left = [
        f"a backup that was killed left a hidden .okm-* folder in {folder}, which okm may not delete; delete it"
        for folder in remove_abandoned_drafts(workspace.folder)
    ]
    for note in [*left, *workspace.complete_erasure()]:
        (logging.getLogger("okm").warning if notes is None else notes.append)(note)


def strike_from_versions(workspace: Workspace, individuals: set[str]) -> None:
    """The ontology's history keeps each axiom and rule that ever named them, so it is rewritten."""
    change = Change("rewrite the ontology's history")
    for s, p, o, graph in workspace.knowledge.reader.rule_facts(_PACKED, [SYSTEM]):
        if not individuals.isdisjoint(re.findall(r"<([^<>\s]*)>", text_of(o))):
            change.system_remove.add((s, p, o, graph))
            change.system_add.add((s, p, packed(_without(unpacked(text_of(o)), individuals)), graph))
    workspace.gate.write(change)


def _without(triples: Iterable[Triple], individuals: set[str]) -> set[Triple]:
    return {
        triple
        for axiom in axioms(set(triples))
        if not any(s in individuals or o in individuals for s, _, o in axiom)
        for triple in axiom
    }


def _fit_again(workspace: Workspace, knowledge: Knowledge) -> None:
    if any(knowledge.reader.subjects_with(MAP.corpus, [Literal("histories")], [PERSONAL_LEARNED])):
        stored_maps.build(workspace, "histories", (), None)
    if least_squares.forget(workspace):
        with suppress(InputError):  # too few events are left
            least_squares.fit(workspace)
    refitting.after_write(workspace, bulk=True)
