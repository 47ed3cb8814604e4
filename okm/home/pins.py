"""A pin puts an item at a place in one row, between two times."""

import math
from datetime import timedelta
from typing import NamedTuple

from okm.errors import InputError
from okm.home.row_definitions import HomeRows
from okm.knowledge.arrays import instants
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.context_facts import Moment, moment_at
from okm.model import Time
from okm.rdf.layout import CATALOGUE_STATED, digest_iri, local_name
from okm.rdf.terms import Term, integer
from okm.rdf.vocabulary import RDF, Namespace
from okm.records.stored_rows import item_iri
from okm.summaries import PinnedItem
from okm.workspace import Workspace
from okm.writing.change import Change, Description

_LAST_PLACE = 100


class PIN(Namespace, prefix="okm"):
    Pin: str
    pinPlace: str
    pinnedFrom: str
    pinnedUntil: str
    pinsContent: str
    pinsInRow: str


class Pin(NamedTuple):
    place: int
    item: str
    """Its IRI."""
    start: float
    end: float


def pins_by_row(knowledge: Knowledge) -> dict[str, list[Pin]]:
    """By the row's IRI, in the order of their places."""
    rows, found = knowledge.view("pins"), dict[str, list[Pin]]()
    starts, ends = instants(rows["from"]).tolist(), instants(rows["until"]).tolist()
    for (_, row, item, place, first, last), start, end in zip(rows.iter_rows(), starts, ends, strict=True):
        found.setdefault(row, []).append(
            Pin(int(place or 1), item, start if first else -math.inf, end if last else math.inf)
        )
    return {row: sorted(pins) for row, pins in found.items()}


def listing(knowledge: Knowledge) -> list[PinnedItem]:
    names, ids = {row.iri: row.name for row in knowledge[HomeRows].by_name.values()}, knowledge[Catalogue].ids
    found: list[PinnedItem] = []
    for _, row, item, place, start, end in knowledge.view("pins").iter_rows():
        code = knowledge.items.get(item)
        id = ids[code] if 0 <= code < len(ids) and ids[code] else local_name(item)
        found.append({"row": names.get(row, row), "place": int(place or 1), "item": id, "from": start, "until": end})
    return sorted(found, key=lambda pin: (pin["row"], pin["place"], pin["item"]))


def pin(workspace: Workspace, item: str, row: str, place: int, start: Time | None, until: Time | None) -> None:
    if not isinstance(place, int) or not 1 <= place <= _LAST_PLACE:
        raise InputError(f"place must be a whole number from 1 to {_LAST_PLACE}, not {place!r}")
    first = moment_at(start, workspace.zone, "from") if start else None
    last = moment_at(until, workspace.zone, "until") if until else None
    if last and not last.has_hour and last.local.year < 9999:
        last = Moment(last.local + timedelta(1))  # until a date means through that day
    if first and last and last.local <= first.local:
        raise InputError(f"until ({until}) is not after from ({start})")
    with workspace.turn(writes=True) as knowledge:
        row_iri, content = knowledge[HomeRows].named(row).iri, item_iri(knowledge, item)
        if content is None:
            raise InputError(f"there is no item {item!r}; give its id, not its title")
        facts: dict[str, tuple[Term, ...]] = {
            RDF.type: (PIN.Pin,),
            PIN.pinsContent: (content,),
            PIN.pinsInRow: (row_iri,),
            PIN.pinPlace: (integer(place),),
            **({PIN.pinnedFrom: (first.literal,)} if first else {}),
            **({PIN.pinnedUntil: (last.literal,)} if last else {}),
        }
        described = Description(CATALOGUE_STATED, facts, replaces=[PIN.pinPlace, PIN.pinnedFrom, PIN.pinnedUntil])
        workspace.gate.write(Change("pin an item", {digest_iri("pin", row_iri, content): described}))


def unpin(workspace: Workspace, item: str, row: str) -> bool:
    with workspace.turn(writes=True) as knowledge:
        wanted = knowledge[HomeRows].named(row).iri, item_iri(knowledge, item)
        deleted = {found[0] for found in knowledge.view("pins").iter_rows() if found[1:3] == wanted}
        if deleted:
            workspace.gate.write(Change("remove a pin", deleted=deleted))
        return bool(deleted)
