"""Undoes an import: what it replaced comes back, and what it created goes unless something later needs it."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import cast

from okm.errors import InputError, ValidationError, listed
from okm.ingest.deletion import drop_traces, forgetting
from okm.ingest.imports import without_collection
from okm.ingest.journal import REPORTED, UNDOABLE, Journal, Summary, Trace, fingerprint
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.media.roots import Roots, roots_in_use
from okm.rdf.layout import STATED, SYSTEM, local_name
from okm.rdf.terms import Term, integer
from okm.rdf.vocabulary import BASE, OKM, OWL, RDF, short
from okm.summaries import PastImport, UndoneImport
from okm.workspace import Workspace
from okm.writing.change import Change
from okm.writing.gate import Gate

# One individual's stated values by property, each with the graph that holds it.
StoredValues = dict[str, dict[Term, str]]

_DATA = (BASE + "data/", BASE + "value/")
_IDENTITY = (RDF.type, OKM.id, OKM.service)
_PROPERTIES = {OWL.iri + kind for kind in ("ObjectProperty", "DatatypeProperty", "AnnotationProperty")}
_NOUNS = {OKM.Event: "events", OKM.Content: "items", OKM.User: "users", OKM.Group: "groups", OKM.Service: "services"}
_NOUNS |= {OKM.Preference: "preferences", OKM.Variant: "variants", OKM.iri + "Broadcast": "broadcasts"}
_NOUNS |= {OKM.Descriptor: "descriptors", OKM.ContextValue: "context values"}


def listing(knowledge: Knowledge) -> list[PastImport]:
    summaries = Journal(knowledge).summaries
    shown = ("id", "time", "kind", "files", "names", "created", "updated")
    return [
        cast(PastImport, {**{key: summary[key] for key in shown}, "state": _state(summary, len(summaries))})
        for summary in summaries.values()
    ]


def undo(workspace: Workspace, id: int, *, keep_later: bool, dry_run: bool) -> UndoneImport:
    with workspace.turn() as knowledge:
        _undoable(Journal(knowledge), id)
    with without_collection(), workspace.snapshot() if dry_run else forgetting(workspace, None) as knowledge:
        undoing = _Undoing(knowledge, id)
        if undoing.conflicts and not keep_later:
            remedy = "undo the later import first, or give --keep-later to leave these as they are"
            raise InputError(
                f"import {id} is not undone, as later writes conflict; {remedy}\n{listed(undoing.conflicts)}"
            )
        try:
            plan = Gate(knowledge).plan(undoing.change())
        except ValidationError as error:
            raise InputError(
                f"import {id} is not undone, as later writes rest on it; undo those first\n{error}"
            ) from None
        outcome = undoing.outcome(dry_run)
        if not dry_run:
            used = roots_in_use(knowledge)
            workspace.gate.commit(plan)
            if unused := used - roots_in_use(knowledge):
                workspace.gate.write(Change("forget media roots", system_remove=Roots(knowledge).facts_of(unused)))
    return outcome


def _state(summary: Summary, latest: int) -> str:
    return "undone" if summary["undone"] else "stored" if summary["id"] > latest - UNDOABLE else "too old to undo"


def _undoable(journal: Journal, id: int) -> Summary:
    if (summary := journal.summaries.get(id)) is None:
        raise InputError(f"there is no import {id!r}; `okm imports list` shows them")
    if summary["undone"]:
        raise InputError(f"import {id} has been undone already; import its files again to bring it back")
    if _state(summary, len(journal.summaries)) != "stored":
        raise InputError(f"import {id} is too old to undo: the limit is the latest {UNDOABLE}; restore a backup")
    return summary


class _Undoing:
    """Works out the change that undoes one import.

    It also tries again to remove what earlier undos had to keep, since this import may have been what needed it.
    """

    def __init__(self, knowledge: Knowledge, id: int) -> None:
        self._knowledge, self._reader = knowledge, knowledge.reader
        self._change = Change("undo an import", infer_again=True)
        self._journal = Journal(knowledge, self._change)
        self._summary = _undoable(self._journal, id)
        self.conflicts: list[str] = []
        self._now: dict[str, StoredValues] = {}
        """The stored facts of each individual that the undo may change."""
        self._wanted: dict[str, StoredValues] = {}
        """Their facts after the undo. An individual that is to be removed has none."""
        self._created: dict[int, dict[str, str]] = {}
        """By commit, the fingerprints of what it created."""
        self._named: dict[Term, int] = {}
        """The latest import that needs each individual."""
        self._needed: set[Term] = set()
        self._kept: set[str] = set()
        self._restated: dict[tuple[str, str], int] = {}
        """The latest other import that stated each individual's property."""
        undone = [other for other in reversed(self._journal.summaries.values()) if other["undone"]]
        for other in self._journal.summaries.values():
            if not other["undone"] and other["id"] != id:
                self._note_needs(other)
        traces = [
            (summary, commit, trace)
            for summary in (self._summary, *undone)
            for commit in reversed(summary["commits"])
            if (trace := self._journal.trace(commit))
        ]
        events = self._purge_events({commit: trace for _, commit, trace in traces})
        for summary, commit, trace in traces:
            self._reverse(commit, trace, events[commit])
            self._needed.update(iri for iri in self._created[commit] if self._named.get(iri, 0) > summary["id"])
        self._find_dangling()
        self._removed = self._unneeded()

    def change(self) -> Change:
        change = self._change
        change.deleted = self._removed
        for iri, wanted in self._wanted.items():
            if wanted:
                now, then = (
                    {(iri, p, o, graph) for p, values in facts.items() for o, graph in values.items()}
                    for facts in (self._now[iri], wanted)
                )
                change.retracted |= now - then
                change.asserted |= then - now
        drop_traces(self._knowledge, change)
        self._journal.put_summary({**self._summary, "undone": True, "names": []})
        for commit, created in self._created.items():
            # What a later import deleted would come back with its undoing.
            alive = (iri for iri in created if self._now[iri] or (iri, RDF.type) in self._restated)
            kept = {iri: created[iri] for iri in alive if iri not in self._removed}
            # An event has no fingerprint. It goes when nothing needs it, whatever later imports have corrected in it.
            digests = kept | {iri: fingerprint(self._wanted[iri]) for iri in kept.keys() & self._kept if kept[iri]}
            self._journal.put_trace(commit, Trace(digests) if digests else None)
        return change

    def outcome(self, dry_run: bool) -> UndoneImport:
        own = {iri for commit in self._summary["commits"] for iri in self._created.get(commit, ())}
        kept = self._counted(iri for iri in own - self._removed if self._now[iri])
        restored = (iri for iri, wanted in self._wanted.items() if wanted and wanted != self._now[iri])
        restored = (iri for iri in restored if iri not in self._kept)
        notes = [f"left as it is: {conflict}" for conflict in self.conflicts]
        if kept:
            notes.append(
                "later writes need what is kept; of an item or a user that they only name, the id and the service stay"
            )
        return {
            "id": self._summary["id"],
            "kind": self._summary["kind"],
            "removed": self._counted(self._removed, events=len(self._change.purged)),
            "restored": self._counted(restored),
            "kept": kept,
            "notes": listed(notes).splitlines(),
            "dry_run": dry_run,
        }

    def _note_needs(self, other: Summary) -> None:
        """Note what another import needs: whatever it named, and whatever its own undo would bring back."""
        for trace in filter(None, map(self._journal.trace, other["commits"])):
            for named in (trace.named, *map(trace.earlier_values, trace.replaced)):
                self._named.update(dict.fromkeys(named, int(other["id"])))
            for stated in (trace.named, trace.replaced):
                self._restated.update({(iri, p): other["id"] for iri, said in stated.items() for p in said})

    def _purge_events(self, traces: dict[int, Trace]) -> dict[int, list[str]]:
        """Mark the commits' events for removal without reading them. Return, by commit, those that others name."""
        named = {iri for (iri,) in self._reader.select("store/named-events", {"commit": map(integer, traces)}, STATED)}
        for trace in traces.values():
            named.update(trace.replaced, *map(trace.earlier_values, trace.replaced))
        named.update(self._named)
        named.update(event for _, _, event, _ in self._reader.rule_facts([REPORTED], [SYSTEM]))
        found = {}
        for commit in traces:
            events = {event for event, _ in self._reader.subjects_with(OKM.recordedIn, [integer(commit)], STATED)}
            found[commit] = list(events & named)
            self._change.purged |= events - named
        return found

    def _reverse(self, commit: int, trace: Trace, events: list[str]) -> None:
        """Work out what each individual was before one commit, and note where a later write conflicts."""
        self._load([*events, *trace.created, *trace.replaced])
        self._created[commit] = trace.created | dict.fromkeys(events, "")
        for iri, digest in self._created[commit].items():
            if not digest or fingerprint(self._wanted[iri]) == digest:
                self._wanted[iri] = {}
        deleted = set(trace.deleted)
        for iri, replaced in trace.replaced.items():
            facts = self._wanted[iri] = dict(self._wanted[iri])
            for p, (digest, earlier) in replaced.items() if facts or iri in deleted else ():
                values = facts.get(p, {})
                if values.keys() == {o for o, _ in earlier}:
                    continue
                later = (last := self._restated.get((iri, p), 0)) > self._summary["id"]
                if later or fingerprint({p: values}) != digest:
                    by = f"import {last}" if later else "a later write"
                    self.conflicts.append(f"{short(iri)}: {by} has set its {local_name(p)}")
                else:
                    facts[p] = {o: graph or values[o] for o, graph in earlier}

    def _load(self, iris: Iterable[str]) -> None:
        new: dict[str, StoredValues] = {iri: {} for iri in iris if iri not in self._now}
        for s, p, o, graph in self._reader.about(new, STATED):
            new[s].setdefault(p, {})[o] = graph
        self._now |= new
        self._wanted |= new

    def _find_dangling(self) -> None:
        """An earlier value cannot come back if it names something that has been deleted since."""
        returning = [
            (iri, p, o)
            for iri, wanted in self._wanted.items()
            for p, values in wanted.items()
            for o in values
            if isinstance(o, str) and o.startswith(_DATA) and o not in self._now[iri].get(p, ())
        ]
        self._load(o for _, _, o in returning)
        for iri, p, o in returning:
            if not (self._now[o] or self._wanted[o]):
                self.conflicts.append(f"{short(iri)}: its earlier {local_name(p)}, {short(o)}, has been deleted")
                self._wanted[iri] = self._now[iri]

    def _unneeded(self) -> set[str]:
        removed = {iri for iri, wanted in self._wanted.items() if self._now[iri] and not wanted}
        fields = [iri for iri in removed if not _PROPERTIES.isdisjoint(self._now[iri].get(RDF.type, ()))]
        purged = self._change.purged
        uses = chain(self._reader.links(removed, STATED), self._reader.rule_facts(fields, STATED) if fields else ())
        # A user may have been given a token.
        uses = chain(uses, (q for q in self._reader.links(removed, [SYSTEM]) if not q[1].startswith(LOG + "touched")))
        needed = self._needed | {t for s, p, o, _ in uses if s not in self._now and s not in purged for t in (p, o)}
        needed.update(*map(_terms, self._wanted.values()))
        while kept := {iri for iri in removed if iri in needed}:
            removed -= kept
            self._kept |= kept
            self._wanted |= {iri: self._kept_facts(iri) for iri in kept}
            needed = set().union(*(_terms(self._wanted[iri]) for iri in kept))
        return removed

    def _kept_facts(self, iri: str) -> StoredValues:
        """An item or a user that is still needed is left as the later writes alone would have made it."""
        facts = self._now[iri]
        if self._knowledge.ontology.with_superclasses(facts.get(RDF.type, ())).isdisjoint((OKM.Content, OKM.User)):
            return facts
        return {p: values for p, values in facts.items() if p in _IDENTITY or (iri, p) in self._restated}

    def _counted(self, iris: Iterable[str], events: int = 0) -> dict[str, int]:
        counts = Counter(events=events)
        kinds = Counter(frozenset((self._now[iri] or self._wanted[iri]).get(RDF.type, ())) for iri in iris)
        for types, count in kinds.items():
            classes = self._knowledge.ontology.with_superclasses(types)
            counts[next((noun for kind, noun in _NOUNS.items() if kind in classes), "others")] += count
        return {noun: counts[noun] for noun in (*_NOUNS.values(), "others") if counts[noun]}


def _terms(facts: StoredValues) -> set[Term]:
    return {term for p, values in facts.items() for o in values for term in (p, o)}
