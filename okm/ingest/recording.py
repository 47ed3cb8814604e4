"""Records reported events. Calls that come together share one commit and one sync, and nothing else."""

import threading
from collections.abc import Mapping, Sequence
from contextvars import Context, copy_context
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakKeyDictionary

from okm.errors import InputError, OkmError, WorkspaceError
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions, Report
from okm.importers.tables import events
from okm.importers.tables.event_records import table_of
from okm.ingest import imports, journal
from okm.ingest.company_events import Row, shared_uses, split_companies
from okm.ingest.group_commit import GroupCommit
from okm.ingest.retention import leave_out_expired
from okm.knowledge.base import Knowledge
from okm.knowledge.context_facts import Moment
from okm.knowledge.people import People
from okm.model import Time, feedback_row
from okm.rdf.terms import Fact
from okm.recommend.refitting import after_write
from okm.situation.inferred import Situations
from okm.situation.sensing import named_company, sensed
from okm.tables import Table
from okm.workspace import Workspace
from okm.writing.change import Change
from okm.writing.inference import recorded

_MESSAGE = "record events"
# A call with this many is an import, and is staged.
STAGED_EVENTS = 5_000


@dataclass(eq=False)
class _Call:
    name: str
    records: Sequence[Mapping[str, object]]
    with_: Sequence[str]
    for_company: bool
    context: Context = field(default_factory=copy_context)
    """The caller's, since another thread may read the call."""

    def read(self, batch: ImportBatch) -> None:
        batch.change.message = _MESSAGE
        records, companies = split_companies(self.name, self.records, self.with_)
        table = table_of(batch, self.name, records)
        if len(companies) == 1:
            self._add(batch, table, records, next(iter(companies)))
            return
        for company, rows in companies.items():
            self._add(batch, table.only(rows), [records[row] for row in rows], company)

    def _add(self, batch: ImportBatch, table: Table, records: Sequence[Row], company: Sequence[str]) -> None:
        earlier = len(batch.change.events)
        self.context.run(events.add, batch, table, _senses(batch.knowledge, company))
        if batch.report.known["events"]:
            journal.keep_reported(batch)
        if not (company and self.for_company):
            return
        new_rows = {row for new in batch.change.events[earlier:] for row in new.rows}
        if shared := list(shared_uses(batch, table, records, new_rows, company)):
            present = [user for user in table.ids("user") if user and user in batch.knowledge[People].by_id]
            # The report counts the caller's own rows.
            own, sense = batch.report.created["events"], _senses(batch.knowledge, [*company, *set(present)])
            self.context.run(events.add, batch, table_of(batch, self.name, shared), sense)
            batch.report.created["events"] = own
            batch.report.note(f"selections recorded for the company, who have now had the item too: {len(shared):,}")


_queues: WeakKeyDictionary[Workspace, GroupCommit[_Call, Report]] = WeakKeyDictionary()
_queues_guard = threading.Lock()


def record_events(
    workspace: Workspace,
    name: str,
    records: Sequence[Mapping[str, object]],
    with_: Sequence[str] = (),
    *,
    for_company: bool = True,
) -> Report:
    if isinstance(records, Mapping | str):
        raise InputError(f"{name}: give a list of events, even for one")
    call = _Call(name, records, with_, for_company)
    if (large := len(records) >= STAGED_EVENTS) or workspace.is_mine:
        return imports.run(workspace, "events", ImportOptions(), call.read, bulk=large)
    with _queues_guard:
        queue = _queues.get(workspace) or _queues.setdefault(workspace, GroupCommit())

    def commit(group: list[_Call]) -> dict[_Call, Report | Exception]:
        outcomes = _commit(workspace, workspace.knowledge, group)
        after_write(workspace, bulk=False)
        return outcomes

    return queue.run(call, len(records), partial(workspace.turn, writes=True), commit)


def _commit(workspace: Workspace, knowledge: Knowledge, group: list[_Call]) -> dict[_Call, Report | Exception]:
    """A call that gets neither a report nor an error must be read again, against what the others have stored."""
    change = Change(_MESSAGE)
    batches: dict[_Call, tuple[ImportBatch, set[str]]] = {}
    taken: set[str] = set()
    outcomes: dict[_Call, Report | Exception] = {}
    for call in group:
        batch = ImportBatch(knowledge, workspace.settings, "events", ImportOptions())
        try:
            call.read(batch)
            leave_out_expired(batch, workspace.settings)
        except Exception as error:
            outcomes[call] = error
            continue
        said = batch.change.descriptions
        shared = said.keys() & change.descriptions.keys()
        iris = [iri for new in batch.change.events for iri in new.table.subjects]
        if taken.isdisjoint(iris) and all(said[iri].facts == change.descriptions[iri].facts for iri in shared):
            batches[call] = batch, said.keys() - shared
            change.descriptions.update({iri: about for iri, about in said.items() if iri not in shared})
            change.events += batch.change.events
            change.system_add |= batch.change.system_add
            taken.update(iris)
    if not batches:
        return outcomes
    try:
        plan = workspace.gate.write(change)
    except OkmError as error:
        calls = list(batches)
        if len(calls) == 1 or isinstance(error, WorkspaceError):
            return outcomes | dict.fromkeys(calls, error)
        # Only a call of its own can be told which of the faults are its.
        half = len(calls) // 2
        return outcomes | _commit(workspace, knowledge, calls[:half]) | _commit(workspace, knowledge, calls[half:])
    for batch, first in batches.values():
        # Of a user or an item that several calls name, the first is the one that creates it.
        own = copy(plan.delta)
        own.before = {iri: own.before[iri] for iri in first & own.before.keys()}
        own.after = {iri: own.after[iri] for iri in first & own.after.keys()}
        batch.tally(own)
    return outcomes | {call: batch.report for call, (batch, _) in batches.items()}


def _senses(knowledge: Knowledge, with_: Sequence[str]) -> events.Sense:
    """What the rules conclude from who is there is stated with the event, since its situation names nobody."""
    reasoner, people = knowledge[Situations].reasoner, knowledge[People].by_id

    def sense(user: str, moment: Moment, given: list[Fact]) -> list[Fact]:
        found = sensed(knowledge, people.get(user), named_company(knowledge, user, with_), moment, given)
        context, everything = [*found.context], [*found.context, *found.people]
        if reasoner.relevant(everything) == reasoner.relevant(context):
            return context
        anonymous = recorded(reasoner, context)
        return [*context, *(fact for fact in recorded(reasoner, everything) if fact not in anonymous)]

    return sense


def record_feedback(
    workspace: Workspace,
    user: str,
    *,
    item: str | None = None,
    service: str | None = None,
    action: str | None = None,
    rating: float | None = None,
    time: Time | None = None,
    context: Mapping[str, object] | None = None,
    with_: Sequence[str] = (),
    id: str | None = None,
    answer: str | None = None,
    played_seconds: float | str | None = None,
) -> Report:
    """Record one event that is given by its parts."""
    own = {
        "user": user,
        "item": item,
        "service": service,
        "action": action,
        "rating": rating,
        "time": time,
        "id": id,
    }
    row = feedback_row(own, context, answer=answer, played_seconds=played_seconds)
    return record_events(workspace, "feedback", [row], with_)
