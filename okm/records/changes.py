"""Puts and deletes single users, items, services, preferences and events."""

from collections.abc import Mapping, Sequence

from okm.errors import InputError, nearest
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions, Report
from okm.importers.tables import items, preferences, users, variants
from okm.importers.tables.column_mapping import ITEM_ALIASES, USER_ALIASES
from okm.importers.tables.record_keys import UsualKeys
from okm.ingest import imports
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.history import History
from okm.knowledge.people import People
from okm.knowledge.unlisted import deletion_record
from okm.rdf.layout import LEARNED, STATED
from okm.rdf.terms import Literal, text_of
from okm.rdf.vocabulary import OKM
from okm.recommend.refitting import after_write
from okm.records.item_status import PARTS
from okm.records.stored_rows import item_iri, user_iri
from okm.situation.sensing import check_ids
from okm.tables import Table
from okm.workspace import Workspace
from okm.writing.change import Change

# Each kind's importer, the family of the fields that its other columns are, and its columns' other names.
_TABLES = {
    "users": (users, "profile", users.ALIASES),
    "items": (items, "descriptor", items.ALIASES),
    "preferences": (preferences, "context", USER_ALIASES),
    "variants": (variants, "detail", ITEM_ALIASES),
}
_STAGED_ROWS = 1_000


class _Part(Table):
    """A subset of the caller's rows. Error messages still give each row's position in the whole list."""

    places: list[str]

    def place(self, row: int) -> str:
        return self.places[self._grid.lines[row]]


def put(workspace: Workspace, kind: str, rows: Sequence[Mapping[str, object]]) -> Report:
    if kind not in _TABLES:
        raise InputError(f"{kind!r} is not a kind of row; {nearest(kind, _TABLES)}")
    if isinstance(rows, Mapping | str):
        raise InputError(f"{kind}: give a list of rows, even for one")
    importer, family, aliases = _TABLES[kind]
    usual = UsualKeys(aliases)

    def read(batch: ImportBatch) -> None:
        batch.change.message, batch.report.rows = f"put {kind}", len(rows)
        known = [*importer.UNDERSTOOD, *batch.keys(family)]
        whole = Table.from_records(kind, rows, known=known)
        # Rows are grouped by their columns. In a single table, a column that only other rows have would erase this
        # row's stored value.
        alike: dict[frozenset[str], list[int]] = {}
        for at, row in enumerate(rows):
            alike.setdefault(frozenset(row), []).append(at)
        for positions in alike.values():
            part = _Part.from_records(kind, [rows[at] for at in positions], known=known)
            part.places = [whole.place(at) for at in positions]
            # A preference that was read from okm has an id. Drop it, or it would be taken for a context condition.
            dropped = {"id": "-"} if kind == "preferences" and "id" in part.columns else {}
            table = part.renamed(dropped | usual.renames(part, known))
            table.places = part.places
            importer.add(batch, table)

    return imports.run(workspace, kind, ImportOptions(), read, bulk=len(rows) >= _STAGED_ROWS)


def delete_item(workspace: Workspace, id: str, with_events: bool) -> bool:
    # Deleting events means learning everything again, which is done on a staged copy.
    with workspace.staged() if with_events else workspace.turn(writes=True) as knowledge:
        iri, reader = item_iri(knowledge, id), knowledge.reader
        if iri is None:
            return False
        links = list(reader.links([iri], STATED))
        events = sum(p == OKM.content for _, p, _, _ in links)
        if events and not with_events:
            raise InputError(
                f"item {id!r} has {events:,} event{'s' * (events > 1)}; withdraw it with available_until, "
                "which keeps what was learned from them, or delete them too with with_events"
            )
        change = Change("delete an item", retracted=set(links), deleted={iri}, system_add={deletion_record(id)})
        change.deleted.update(s for s, p, _, _ in links if p in PARTS)
        change.system_remove.update(reader.about(change.deleted, LEARNED))
        workspace.gate.write(change)
        after_write(workspace, bulk=bool(events))
    return True


def delete_service(workspace: Workspace, id: str) -> bool:
    check_ids("service", [id])
    with workspace.turn(writes=True) as knowledge:
        services, reader = knowledge[Services], knowledge.reader
        if id not in services.by_id:
            return False
        if count := len(knowledge[Catalogue].of_service(services.by_id[id])):
            raise InputError(f"service {id!r} has {count:,} item{'s' * (count > 1)}; delete those first")
        iri = services.iris[services.by_id[id]]
        links = list(reader.links([iri], STATED))
        if count := sum(p == OKM.service for _, p, _, _ in links):
            raise InputError(f"service {id!r} is the choice of {count:,} event{'s' * (count > 1)}, so it stays")
        if any(p != OKM.about for _, p, _, _ in links):
            raise InputError(f"service {id!r} is named by a rule or another fact; remove that from the ontology first")
        change = Change("delete a service", deleted={iri, *(preference for preference, *_ in links)})
        change.system_remove.update(reader.about(change.deleted, LEARNED))
        workspace.gate.write(change)
    return True


def delete_events(workspace: Workspace, user: str, ids: Sequence[str]) -> int:
    if isinstance(ids, str):
        raise InputError("give a list of events' ids, even for one")
    check_ids("event", ids)
    with workspace.turn() as knowledge:
        if not _own_events(knowledge, user, ids):
            return 0
    # Deleting events means learning everything again, which is done on a staged copy.
    with workspace.staged() as knowledge:
        events, reader = _own_events(knowledge, user, ids), knowledge.reader
        change = Change("delete events", deleted=events, retracted=set(reader.links(events, STATED)))
        change.system_remove.update(reader.about(events, LEARNED))
        workspace.gate.write(change)
    after_write(workspace, bulk=False)
    return len(events)


def _own_events(knowledge: Knowledge, user: str, ids: Sequence[str]) -> set[str]:
    """The IRIs of the user's events that have one of these as their id or their IRI."""
    person, history = knowledge[People].by_id.get(user), knowledge[History]
    if person is None:
        return set()
    named = {event for event, _ in knowledge.reader.subjects_with(OKM.id, [Literal(id) for id in ids], STATED)}
    return named.union(ids).intersection(history.iris(history.recorded(person.code)))


def delete_variant(workspace: Workspace, item: str, url: str) -> bool:
    with workspace.turn(writes=True) as knowledge:
        iri, reader = item_iri(knowledge, item), knowledge.reader
        own = [variant for variant, _ in reader.subjects_with(OKM.variantOf, [iri] if iri else [], STATED)]
        deleted = {variant for variant, address in reader.values_of(own, OKM.url, STATED) if text_of(address) == url}
        if deleted:
            workspace.gate.write(Change("delete a variant", deleted=deleted))
        return bool(deleted)


def delete_preference(workspace: Workspace, user: str, id: str) -> bool:
    with workspace.turn(writes=True) as knowledge:
        iri = user_iri(knowledge, user)
        if (id, iri) not in list(knowledge.reader.subjects_with(OKM.heldBy, [iri] if iri else [], STATED)):
            return False
        workspace.gate.write(Change("delete a preference", deleted={id}))
        return True
