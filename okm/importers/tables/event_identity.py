"""An event's IRI comes from its id, or else from all that it says. So one that comes again counts once."""

import secrets
from collections.abc import Iterable, Mapping, Sequence

from okm.importers.batch import Batch
from okm.knowledge.base import Knowledge
from okm.knowledge.context_facts import Moment
from okm.rdf.columnar import Cohort, Column
from okm.rdf.layout import digest_iri
from okm.rdf.terms import Term, text_of, written
from okm.rdf.vocabulary import OKM
from okm.tables import Table
from okm.writing.change import NewEvents

_NOT_IDENTIFYING = {OKM.lowestRating, OKM.highestRating}

# The user, and the item or the service.
_Parties = tuple[Term, Term | None]


def named(said: Mapping[str, Column], moments: Sequence[Moment | None], ids: Sequence[str | None]) -> list[str]:
    """The rows of a file. Several that say the same are so many events."""
    iris: list[str] = []
    occurrences: dict[str, int] = {}
    for id, identity in zip(ids, map("".join, zip(*_lines(said, moments), strict=True)), strict=True):
        if id:
            iris.append(digest_iri("event", id))
            continue
        iri = digest_iri("event", identity := identity.removeprefix("\n"), 1)
        count = occurrences[iri] = occurrences.get(iri, 0) + 1
        iris.append(iri if count == 1 else digest_iri("event", identity, count))
    return iris


def named_anew(ids: Sequence[str | None]) -> list[str]:
    """Reports of the present. One with no id is a new event, whatever it says."""
    nonce = secrets.token_hex()
    return [digest_iri("event", id) if id else digest_iri("event", nonce, row) for row, id in enumerate(ids)]


def keep_new(batch: Batch, table: Table, events: Cohort, *, live: bool) -> None:
    """Add to the change the rows that neither the store nor an earlier row has, and count the others as known."""
    ids, earlier = events.column(OKM.id), batch.kept(_told)

    def parties(row: int) -> _Parties:
        facts = events.facts(row)
        return facts[OKM.user][0], (facts.get(OKM.content) or facts[OKM.service])[0]

    def again(row: int, first: _Parties | None) -> None:
        if ids[row] and parties(row) != first:
            remedy = "keep two sources apart with --prefix" if batch.report.files else "give each event its own"
            raise table.refuse(row, f"id {text_of(ids[row][0])!r} is that of another event; {remedy}")
        batch.report.known["events"] += 1

    rows: dict[str, int] = {}
    for row, iri in enumerate(events.subjects):
        if iri in rows:
            again(row, parties(rows[iri]))
        elif iri in earlier:
            again(row, earlier[iri])
        else:
            rows[iri] = row
    doubtful = (iri for iri, row in rows.items() if not live or ids[row])
    users = batch.stored_values(doubtful, OKM.user) if batch.knowledge.head.last_ordinal else {}
    with_id = [iri for iri in users if ids[rows[iri]]]
    targets = batch.stored_values(with_id, OKM.content) | batch.stored_values(with_id, OKM.service)
    for iri, user in users.items():
        again(rows.pop(iri), (user, targets.get(iri)))
    batch.restated.update(users)
    earlier.update({iri: parties(row) if ids[row] else None for iri, row in rows.items()})
    if rows:
        kept = range(len(events)) if len(rows) == len(events) else list(rows.values())
        new = events if len(rows) == len(events) else events.only(kept)
        batch.change.events.append(NewEvents(new, table.place, kept))
        batch.report.created["events"] += len(rows)


def _told(_: Knowledge) -> dict[str, _Parties | None]:
    """The new events of an import's earlier files, with the parties of those that have ids."""
    return {}


def _lines(said: Mapping[str, Column], moments: Sequence[Moment | None]) -> Iterable[Iterable[str]]:
    """An event's values as sorted lines, whatever the order of the columns and the spelling of the time."""
    yield (
        "" if not moment else repr(moment.local.timestamp()) if moment.has_hour else moment.local.date().isoformat()
        for moment in moments
    )
    for property in sorted(said.keys() - _NOT_IDENTIFYING):
        cells = said[property]
        lines = {cell: "".join(sorted(f"\n{property} {written(value)}" for value in cell)) for cell in set(cells)}
        yield map(lines.__getitem__, cells)
