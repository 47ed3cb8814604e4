"""What each import did, kept in the system graph so that it can be undone. docs/data.md has the stored format."""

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

from okm.importers.batch import Batch
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.layout import PERSONAL_STATED, STATED, SYSTEM
from okm.terms import Literal, Term, integer, text_of
from okm.vocabulary import BASE, OKM
from okm.writing.change import Change
from okm.writing.delta import Delta

UNDOABLE = 100
"""So many of the latest imports keep their traces."""
_SUMMARY, _TRACE = LOG + "importSummary", LOG + "importTrace"
_FILES_NAMED = 3

# An earlier value, and the graph that it was taken out of: None if the import let it stand.
Earlier = tuple[Term, str | None]
Summary = dict[str, Any]


@dataclass
class Trace:
    """Events are not listed as created, since each one names its commit."""

    created: dict[str, str] = field(default_factory=dict)
    """The fingerprint of what it said of each new individual."""
    replaced: dict[str, dict[str, tuple[str, list[Earlier]]]] = field(default_factory=dict)
    """By individual and property: the fingerprint of the values that it left, and those that it found."""
    deleted: list[str] = field(default_factory=list)
    named: dict[str, list[str]] = field(default_factory=dict)
    """What it named that was there already, with the properties that it stated again."""

    def earlier_values(self, subject: str) -> set[Term]:
        return {term for _, earlier in self.replaced[subject].values() for term, _ in earlier}


def fingerprint(facts: Mapping[str, Iterable[Term]]) -> str:
    said = sorted(f"{p} {o if isinstance(o, str) else ' '.join(o)}" for p, values in facts.items() for o in values)
    return blake2b("\n".join(said).encode(), digest_size=8).hexdigest()


class Journal:
    """Reads the imports' records, and writes them into a change."""

    def __init__(self, knowledge: Knowledge, change: Change | None = None) -> None:
        self._reader, self._change = knowledge.reader, change or Change("")
        stored = (json.loads(text_of(o)) for _, _, o, _ in self._reader.rule_facts([_SUMMARY], [SYSTEM]))
        self.summaries: dict[int, Summary] = {found["id"]: found for found in sorted(stored, key=lambda s: s["id"])}

    def traces(self) -> dict[int, Trace]:
        nodes = {_node(id): id for id in list(self.summaries)[-UNDOABLE:]}
        return {nodes[node]: _unpacked(text_of(o)) for node, o in self._reader.values_of(nodes, _TRACE, [SYSTEM])}

    def put_summary(self, summary: Summary) -> None:
        self._put(summary["id"], _SUMMARY, json.dumps(summary))

    def put_trace(self, id: int, trace: Trace | None) -> None:
        packed = trace and base64.b64encode(zlib.compress(json.dumps(vars(trace)).encode(), 1)).decode()
        self._put(id, _TRACE, packed)

    def _put(self, id: int, property: str, text: str | None) -> None:
        old = {(s, property, o, SYSTEM) for s, o in self._reader.values_of([_node(id)], property, [SYSTEM])}
        new = {(_node(id), property, Literal(text), SYSTEM)} if text else set()
        self._change.system_remove |= old - new
        self._change.system_add |= new - old


def keep(batch: Batch, delta: Delta) -> None:
    """Add an import's record to its own commit, which is planned and not yet made."""
    knowledge, report = batch.knowledge, batch.report
    journal = Journal(knowledge, batch.change)
    report.id = max(journal.summaries, default=0) + 1
    names = [urlsplit(file).hostname or "" if "://" in file else PurePath(file).name for file in report.files]
    # A file is often named after its owner.
    discreet = knowledge.pseudonym.key and any(quad[3] == PERSONAL_STATED for quad in delta.add)
    journal.put_summary(
        {
            "id": report.id,
            "commit": knowledge.head.sequence + 1,
            "time": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "kind": report.kind,
            "files": len(names),
            "names": [] if discreet else names[:_FILES_NAMED],
            "created": report.created,
            "updated": report.updated,
            "undone": False,
        }
    )
    journal.put_trace(report.id, _trace(batch, delta))
    journal.put_trace(report.id - UNDOABLE, None)


def strike(knowledge: Knowledge, change: Change) -> None:
    """Take what a change deletes for good out of the records, with the names of the files that brought it."""
    journal, gone = Journal(knowledge, change), change.deleted
    commits = {commit for _, commit in knowledge.reader.values_of(gone, OKM.recordedIn, STATED)}
    traces = journal.traces()
    for id, summary in journal.summaries.items():
        struck = id in traces and _without(knowledge, traces[id], gone)
        if struck and struck != traces[id]:
            journal.put_trace(id, struck)
        if struck != traces.get(id) or integer(summary["commit"]) in commits:
            journal.put_summary({**summary, "names": []})


def _trace(batch: Batch, delta: Delta) -> Trace:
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


def _without(knowledge: Knowledge, trace: Trace, gone: set[str]) -> Trace:
    deleted = set(trace.deleted)
    # What has gone in another way, as a merged visitor has, can no longer be told to be anyone's.
    listed = {*trace.created, *trace.replaced, *trace.named} - deleted
    gone = gone | (listed - {s for s, *_ in knowledge.reader.about(listed, STATED)})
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
        {iri: mark for iri, mark in trace.created.items() if iri not in gone},
        {
            iri: {p: (mark, [old for old in earlier if old[0] not in gone]) for p, (mark, earlier) in facts.items()}
            for iri, facts in trace.replaced.items()
            if iri not in gone
        },
        [iri for iri in trace.deleted if iri not in gone],
        {iri: properties for iri, properties in trace.named.items() if iri not in gone},
    )


def _unpacked(text: str) -> Trace:
    trace = Trace(**json.loads(zlib.decompress(base64.b64decode(text))))
    for facts in trace.replaced.values():
        for p, (mark, earlier) in facts.items():
            facts[p] = mark, [(o if isinstance(o, str) else Literal(*o), graph) for o, graph in earlier]
    return trace


def _node(id: int) -> str:
    return f"{BASE}system/import/{id}"
