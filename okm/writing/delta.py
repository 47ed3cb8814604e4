"""A change, compared with the store: the quads that go and come, and each subject before and after."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from okm.knowledge.base import Knowledge
from okm.knowledge.log import ELSEWHERE
from okm.rdf.columnar import PropertyColumn, PropertyTable
from okm.rdf.layout import ONTOLOGY_STATED, PERSONAL_STATED, STATED
from okm.rdf.terms import Quad, Term, Triple, integer
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OKM, RDF
from okm.validation.shapes import Properties
from okm.writing.change import Change, Description

# One subject's stated facts, each with the graph that holds it. No fact is stated in two graphs.
Held = dict[tuple[str, Term], str]


_TYPES_KEPT, _SITUATIONS_KEPT = 200_000, 20_000


class RecentlyRead:
    """Stated facts that recent changes have read, and that the next is likely to read again."""

    def __init__(self, knowledge: Knowledge) -> None:
        knowledge.depend_on(ELSEWHERE)
        self.types: dict[str, tuple[Term, ...]] = {}
        self.situations: dict[str, Held] = {}

    def forget(self, subjects: Iterable[str]) -> None:
        """The gate calls this with the subjects that it is about to change."""
        for subject in subjects:
            self.types.pop(subject, None)
            self.situations.pop(subject, None)


class Delta:
    def __init__(self, knowledge: Knowledge, change: Change) -> None:
        self._knowledge = knowledge
        self.remove: set[Quad] = set()
        self.add: list[Quad] = []
        self.before: dict[str, Properties] = {}
        """The changed subjects that existed."""
        self.after: dict[str, Properties] = {}
        """Every changed subject, but for those in `events`."""
        self.purged = change.purged
        """Their quads are not among those in `remove`."""
        self.last_ordinal = knowledge.head.last_ordinal
        self.commit = integer(knowledge.head.sequence + 1)
        self._types: dict[str, tuple[Term, ...]] = {}

        edits: dict[str, tuple[list[Quad], list[Quad]]] = {subject: ([], []) for subject in change.deleted}
        for side, quads in enumerate((change.retracted, change.asserted)):
            for quad in quads:
                edits.setdefault(quad[0], ([], []))[side].append(quad)
        held = self._held([*edits, *(iri for iri, said in change.descriptions.items() if not said.new)])
        for iri in [*change.descriptions, *sorted(edits.keys() - change.descriptions.keys())]:
            said = change.descriptions.get(iri)
            if said:
                self._stamp(said, held.get(iri, {}))
            if said and iri not in held and iri not in edits:
                graph = said.graph
                self.after[iri] = said.facts
                self.add += [(iri, p, o, graph) for p, values in said.facts.items() for o in values]
            else:
                self._compare(iri, held.get(iri, {}), said, *edits.get(iri, ([], [])), iri in change.deleted)
        self.events = self._numbered([new.table for new in change.events])
        """New events, whose quads are not among those in `add`."""

    def __bool__(self) -> bool:
        return bool(self.remove or self.add or self.events or self.purged)

    def staying(self, stored: Iterable[Quad]) -> set[Quad]:
        return {quad for quad in stored if quad[0] not in self.purged} - self.remove

    def expand_events(self) -> None:
        """Turn the columns of `events` into quads in `add` and `after`. That is needed when a rule reads events."""
        events, self.events = self.events, PropertyTable(PERSONAL_STATED, [], {})
        self.add += events.quads()
        self.after.update((iri, events.facts(row)) for row, iri in enumerate(events.subjects))

    @cached_property
    def ontology_edit(self) -> tuple[set[Triple], set[Triple]]:
        """The triples that leave the ontology, and those that enter it."""
        gone, come = ({quad[:3] for quad in quads if quad[3] == ONTOLOGY_STATED} for quads in (self.remove, self.add))
        return gone, come

    @property
    def changes_ontology(self) -> bool:
        return any(self.ontology_edit)

    @cached_property
    def ontology(self) -> Facts:
        """The ontology as it will be after the change."""
        gone, come = self.ontology_edit
        stored = self._knowledge.ontology
        return Facts(stored.triples - gone | come) if gone or come else stored

    def stored(self, subjects: Iterable[str]) -> dict[str, Properties]:
        return {subject: _properties(held) for subject, held in self._held(subjects).items()}

    def look_up_types(self, subjects: Iterable[str]) -> None:
        """Fetch in one go what classes_of will need."""
        missing = {subject for subject in subjects if subject not in self.after and subject not in self._types}
        if not missing:
            return
        known = self._knowledge[RecentlyRead].types
        self._types.update({subject: known.get(subject, ()) for subject in missing})
        missing = {subject for subject in missing if subject not in known}
        for subject, kind in self._knowledge.reader.values_of(missing, RDF.type, STATED):
            self._types[subject] += (kind,)
        if len(known) > _TYPES_KEPT:
            known.clear()
        known.update({subject: self._types[subject] for subject in missing})

    def classes_of(self, subject: str) -> frozenset[str]:
        """The classes that it will have, with their superclasses."""
        if (properties := self.after.get(subject)) is not None:
            return self.ontology.with_superclasses(properties.get(RDF.type, ()))
        if subject not in self._types:
            self.look_up_types([subject])
        return self.ontology.with_superclasses(self._types[subject])

    def classes_before(self, subject: str) -> frozenset[str]:
        return self._knowledge.ontology.with_superclasses(self.before.get(subject, {}).get(RDF.type, ()))

    def _held(self, subjects: Iterable[str]) -> dict[str, Held]:
        wanted, known = set(subjects), self._knowledge[RecentlyRead].situations
        held = {subject: known[subject] for subject in wanted if subject in known}
        for s, p, o, graph in self._knowledge.reader.about(wanted - held.keys(), STATED):
            held.setdefault(s, {})[p, o] = graph
        if len(known) > _SITUATIONS_KEPT:
            known.clear()
        known.update({subject: facts for subject, facts in held.items() if (RDF.type, OKM.Situation) in facts})
        return held

    def _numbered(self, tables: list[PropertyTable]) -> PropertyTable:
        events = PropertyTable.joined(PERSONAL_STATED, tables)
        if not events:
            return events
        first, self.last_ordinal = self.last_ordinal + 1, self.last_ordinal + len(events)
        stamps: dict[str, PropertyColumn] = {
            OKM.ordinal: [(integer(ordinal),) for ordinal in range(first, self.last_ordinal + 1)],
            OKM.recordedIn: [(self.commit,)] * len(events),
        }
        return replace(events, columns={**events.columns, **stamps})

    def _stamp(self, said: Description, held: Held) -> None:
        """Give a new event its ordinal and its commit's number. A stored event keeps those that it has."""
        if any(p == OKM.ordinal for p, _ in held):
            said.facts.pop(OKM.ordinal, None)
            said.facts.pop(OKM.recordedIn, None)
            said.replaces = set(said.replaces) - {OKM.ordinal, OKM.recordedIn}
        elif OKM.Event in self._knowledge.ontology.with_superclasses(said.facts.get(RDF.type, ())):
            self.last_ordinal += 1
            said.facts[OKM.ordinal], said.facts[OKM.recordedIn] = (
                (integer(self.last_ordinal),),
                (self.commit,),
            )

    def _compare(
        self,
        iri: str,
        held: Held,
        said: Description | None,
        gone: list[Quad],
        come: list[Quad],
        deleted: bool,
    ) -> None:
        retracted = {(p, o) for _, p, o, graph in gone if held.get((p, o)) == graph}
        wanted: Held = {(p, o): graph for _, p, o, graph in come}
        if said:
            wanted.update({(p, o): said.graph for p, values in said.facts.items() for o in values})
        replaced = said.replaces if said else ()
        kept = {
            fact: graph
            for fact, graph in held.items()
            if fact not in retracted and (fact in wanted or not (deleted or fact[0] in replaced))
        }
        after = wanted | kept
        if after != held:
            self.remove.update((iri, *fact, graph) for fact, graph in held.items() if after.get(fact) != graph)
            self.add += [(iri, *fact, graph) for fact, graph in after.items() if held.get(fact) != graph]
            self.after[iri] = _properties(after)
            if held:
                self.before[iri] = _properties(held)


def _properties(held: Held) -> Properties:
    properties: dict[str, list[Term]] = {}
    for p, o in held:
        properties.setdefault(p, []).append(o)
    return properties
