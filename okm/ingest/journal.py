"""Records what each import did, so that it can be undone. docs/reference/data.md has the stored format."""

import base64
import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import blake2b
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

from okm.importers.import_batch import ImportBatch
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.rdf.columnar import Quads
from okm.rdf.layout import PERSONAL_STATED, STATED, SYSTEM, local_name
from okm.rdf.terms import Literal, Term, integer, text_of, written
from okm.rdf.vocabulary import BASE, OKM, RDF
from okm.writing.change import Change
from okm.writing.delta import Delta

UNDOABLE = 100
"""The number of latest imports that keep their traces, and so can be undone."""
_SUMMARY, _TRACE = LOG + "importSummary", LOG + "importTrace"
REPORTED = LOG + "reportedLive"
_FILES_NAMED = 3

# An earlier value, and the graph that it was taken out of: None if the import let it stand.
Earlier = tuple[Term, str | None]
Summary = dict[str, Any]


@dataclass
class Trace:
    """What one commit of an import did. New events are not listed, since each one names its commit."""

    created: dict[str, str] = field(default_factory=dict)
    """For each new individual, the fingerprint of its facts."""
    replaced: dict[str, dict[str, tuple[str, list[Earlier]]]] = field(default_factory=dict)
    """By individual and property: the fingerprint of the new values, and the earlier values."""
    deleted: list[str] = field(default_factory=list)
    named: dict[str, list[str]] = field(default_factory=dict)
    """The stored individuals that the commit named, each with the properties that it stated again."""

    def earlier_values(self, subject: str) -> set[Term]:
        return {term for _, earlier in self.replaced[subject].values() for term, _ in earlier}


def fingerprint(facts: Mapping[str, Iterable[Term]]) -> str:
    said = sorted(f"{p} {written(o)}" for p, values in facts.items() for o in values)
    return blake2b("\n".join(said).encode(), digest_size=8).hexdigest()


class Journal:
    """Reads the imports' records, and writes them into a change."""

    def __init__(self, knowledge: Knowledge, change: Change | None = None) -> None:
        self._reader, self._change = knowledge.reader, change or Change("")
        stored = (json.loads(text_of(o)) for _, _, o, _ in self._reader.rule_facts([_SUMMARY], [SYSTEM]))
        self.summaries: dict[int, Summary] = {found["id"]: found for found in sorted(stored, key=lambda s: s["id"])}

    def trace(self, commit: int) -> Trace | None:
        found = self._reader.values_of([_node("commit", commit)], _TRACE, [SYSTEM])
        return next((_unpacked(text_of(packed)) for _, packed in found), None)

    def put_summary(self, summary: Summary) -> None:
        self._put(_node("record", summary["id"]), _SUMMARY, json.dumps(summary))

    def put_trace(self, commit: int, trace: Trace | None) -> None:
        packed = base64.b64encode(zlib.compress(json.dumps(vars(trace)).encode(), 1)).decode() if trace else None
        self._put(_node("commit", commit), _TRACE, packed)

    def _put(self, node: str, property: str, text: str | None) -> None:
        old = {(s, property, o, SYSTEM) for s, o in self._reader.values_of([node], property, [SYSTEM])}
        new = {(node, property, Literal(text), SYSTEM)} if text else set()
        self._change.system_remove |= old - new
        self._change.system_add |= new - old


def keep(batch: ImportBatch, delta: Delta) -> None:
    """Add the record to a commit that is planned and not yet made. A long import has several commits."""
    knowledge, report = batch.latest, batch.report
    journal, commit = Journal(knowledge, batch.change), knowledge.head.sequence + 1
    report.id = report.id or max(journal.summaries, default=0) + 1
    names = [urlsplit(file).hostname or "" if "://" in file else PurePath(file).name for file in report.files]
    earlier = journal.summaries.get(report.id, {})
    personal = earlier.get("personal") or PERSONAL_STATED in Quads(delta.add, delta.events, delta.remove).graphs
    # A file is often named after its owner, so a workspace with pseudonyms does not store the name.
    hides_names = personal and knowledge.pseudonym.key
    journal.put_summary(
        {
            "id": report.id,
            "commits": [*earlier.get("commits", ()), commit],
            "time": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "kind": report.kind,
            "files": len(names),
            "names": [] if hides_names else names[:_FILES_NAMED],
            "created": report.created,
            "updated": {**report.updated, **({"withdrawn items": report.withdrawn} if report.withdrawn else {})},
            "personal": personal,
            "undone": False,
        }
    )
    journal.put_trace(commit, _trace(batch, delta))
    batch.restated.clear()
    if outdated := journal.summaries.get(report.id - UNDOABLE):
        # An erasure could no longer tell whose file it was.
        journal.put_summary({**outdated, "names": []})
        for commit in outdated["commits"]:
            journal.put_trace(commit, None)


def keep_reported(batch: ImportBatch) -> None:
    """Mark the imported events that a live report has repeated, so that undoing their import leaves them."""
    commits = batch.stored_values(batch.restated, OKM.recordedIn)
    imported = {commit for commit in commits.values() if _has_trace(batch.knowledge, int(text_of(commit)))}
    events = [event for event, commit in commits.items() if commit in imported]
    marked = {event for _, event in batch.knowledge.reader.subjects_with(REPORTED, events, [SYSTEM])}
    for event in set(events) - marked:
        batch.change.system_add.add((_node("reported", local_name(event)), REPORTED, event, SYSTEM))


def _has_trace(knowledge: Knowledge, commit: int) -> bool:
    return any(knowledge.reader.values_of([_node("commit", commit)], _TRACE, [SYSTEM]))


def strike(knowledge: Knowledge, change: Change) -> None:
    """Remove the individuals that an erasure deletes from the imports' records, with the names of their files."""
    journal, gone = Journal(knowledge, change), change.deleted
    commits = {commit for _, commit in knowledge.reader.values_of(gone, OKM.recordedIn, STATED)}
    for summary in journal.summaries.values():
        involved = not commits.isdisjoint(map(integer, summary["commits"]))
        for commit in summary["commits"]:
            if (trace := journal.trace(commit)) is None:
                continue
            cleaned = _without(trace, gone | _vanished(knowledge, trace) if summary["personal"] else gone)
            if cleaned != trace:
                journal.put_trace(commit, cleaned)
                involved = True
        if involved:
            journal.put_summary({**summary, "names": []})


def _trace(batch: ImportBatch, delta: Delta) -> Trace:
    trace = Trace(named={iri: [] for iri in batch.restated})
    graphs = {(s, p, o): graph for s, p, o, graph in delta.remove}
    for iri, after in delta.after.items():
        if (before := delta.before.get(iri)) is None:
            if OKM.recordedIn not in after:
                trace.created[iri] = fingerprint(after)
            continue
        trace.replaced[iri] = {
            p: (fingerprint({p: after.get(p, ())}), [(o, graphs.get((iri, p, o))) for o in before.get(p, ())])
            for p in {**before, **after}
            if set(before.get(p, ())) != set(after.get(p, ()))
        }
        if not after:
            trace.deleted.append(iri)
    for iri, said in batch.change.descriptions.items():
        if iri in delta.before or iri not in delta.after:
            trace.named[iri] = list(said.facts)
    return trace


def _vanished(knowledge: Knowledge, trace: Trace) -> set[str]:
    """The individuals of a trace that no longer exist, such as a merged visitor. They may be the erased user's."""
    listed = {*trace.created, *trace.replaced, *trace.named}.difference(trace.deleted)
    return listed - {subject for subject, _ in knowledge.reader.values_of(listed, RDF.type, STATED)}


def _without(trace: Trace, gone: set[str]) -> Trace:
    deleted, gone = set(trace.deleted), set(gone)
    # What the import itself deleted goes with its owner, and so does what only that named: an appointment's title.
    values = {iri: trace.earlier_values(iri) for iri in trace.replaced}
    while theirs := {iri for iri in deleted - gone if not gone.isdisjoint(values[iri])}:
        gone |= theirs
    while True:
        named = {term for iri in values.keys() & gone for term in values[iri]}
        named -= {term for iri in values.keys() - gone for term in values[iri]}
        if not (theirs := (deleted - gone) & named):
            break
        gone |= theirs
    return Trace(
        {iri: digest for iri, digest in trace.created.items() if iri not in gone},
        {
            iri: {p: (digest, [old for old in earlier if old[0] not in gone]) for p, (digest, earlier) in facts.items()}
            for iri, facts in trace.replaced.items()
            if iri not in gone
        },
        [iri for iri in trace.deleted if iri not in gone],
        {iri: properties for iri, properties in trace.named.items() if iri not in gone},
    )


def _unpacked(text: str) -> Trace:
    trace = Trace(**json.loads(zlib.decompress(base64.b64decode(text))))
    for facts in trace.replaced.values():
        for p, (digest, earlier) in facts.items():
            facts[p] = digest, [(o if isinstance(o, str) else Literal(*o), graph) for o, graph in earlier]
    return trace


def _node(kind: str, number: int | str) -> str:
    return f"{BASE}system/import/{kind}/{number}"
