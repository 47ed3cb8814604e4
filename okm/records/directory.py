"""Quick look-ups of what a workspace holds, as forms, pages and access checks need them."""

import math
from collections.abc import Collection, Iterable, Mapping
from datetime import date, tzinfo
from typing import Any

from okm.delivery.choice import Variants
from okm.geography import Spot
from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Descriptions, Services
from okm.knowledge.fields import Fields, Values
from okm.knowledge.history import History, PastSituations
from okm.knowledge.people import People
from okm.model import Delivery, RequestParams, Row
from okm.rdf.vocabulary import OKM
from okm.recommend.kinds import Kinds
from okm.recommend.request import resolved
from okm.records import item_status, search
from okm.records.item_overview import FactGroup, item_overview
from okm.records.search import Hits
from okm.records.stored_rows import item_iri, item_rows
from okm.situation import hidden_values
from okm.situation.company import BY_PLACE
from okm.workspace import Workspace

_VISITS_SEARCHED = 50


class Directory:
    """Look-ups, available as `engine.directory`.

    Users and items are named by id, and an unknown id gives an empty result.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    # The catalogue

    def find_items(self, words: str, *, service: str | None = None, page: int = 1, size: int) -> Hits:
        return search.find_items(self._workspace, words, service=service, page=page, size=size)

    def find_services(self, words: str, *, size: int) -> Hits:
        return search.find_services(self._workspace, words, size=size)

    def find_descriptors(self, field: str, words: str, *, size: int) -> Hits:
        return search.find_descriptors(self._workspace, field, words, size=size)

    def item_count(self, service: str | None = None) -> int:
        with self._workspace.turn() as knowledge:
            return len(knowledge[Catalogue].of_service(knowledge[Services].by_id[service] if service else NONE))

    def has_item(self, item: str) -> bool:
        with self._workspace.turn() as knowledge:
            return item in knowledge[Catalogue].by_id

    def services(self) -> list[str]:
        with self._workspace.turn() as knowledge:
            return list(knowledge[Services].by_id)

    def titles(self, items: Iterable[str]) -> dict[str, str | None]:
        with self._workspace.turn() as knowledge:
            catalogue = knowledge[Catalogue]
            return {item: catalogue.titles[catalogue.by_id[item]] for item in items if item in catalogue.by_id}

    def facts(self, item: str) -> list[FactGroup]:
        """What the graph says of the item, stated or inferred, and what each value leads to."""
        with self._workspace.turn() as knowledge:
            return item_overview(knowledge, item)

    def fields(self, items: Iterable[str], columns: Collection[str]) -> dict[str, Row]:
        """Some columns of these items' rows. A row lacks the columns in which its item has no value."""
        with self._workspace.turn() as knowledge:
            iris = {item: iri for item in items if (iri := item_iri(knowledge, item))}
            return dict(zip(iris, item_rows(knowledge, [*iris.values()], columns), strict=True))

    def kinds(self, item: str, among: Collection[str]) -> list[str]:
        """Which kinds of a playlist's mix the item is of: its own, or if none of those is among them, broader ones."""
        with self._workspace.turn() as knowledge:
            if (code := knowledge[Catalogue].by_id.get(item)) is None:
                return []
            kinds, direct = knowledge[Kinds], knowledge[Descriptions].direct
            own = {kinds.index.keys[kind] for kind in direct.descriptor[direct.rows.of(code)].tolist()}
            found = [kind for kind in kinds.of(code) if kinds.text(kind) in among]
            return [kinds.text(kind) for kind in [kind for kind in found if kind in own] or found]

    def richest_form(self, item: str) -> Delivery | None:
        """The form that is delivered to a request which says nothing of its device and network."""
        with self._workspace.turn() as knowledge:
            code = knowledge[Catalogue].by_id.get(item)
            situation = resolved(knowledge, RequestParams(), self._workspace.zone).situation
            return None if code is None else knowledge[Variants].choose(code, situation)

    def withdrawn(self, items: Iterable[str]) -> dict[str, str]:
        """Those of the items that are no longer offered, each with the cause."""
        with self._workspace.turn() as knowledge:
            return item_status.withdrawn(knowledge, items)

    def item_dependents(self, item: str) -> dict[str, int]:
        """How many events, preferences, variants, broadcasts and pins would be deleted with the item."""
        with self._workspace.turn() as knowledge:
            return item_status.dependents(knowledge, item)

    # Users

    def find_users(self, words: str, *, group: str | None = None, page: int = 1, size: int) -> Hits:
        return search.find_users(self._workspace, words, group=group, page=page, size=size)

    def user_count(self) -> int:
        with self._workspace.turn() as knowledge:
            return len(knowledge[People].by_id)

    def stored_id(self, user: str) -> str:
        """The id itself, or its pseudonym in a workspace that stores those."""
        return self._workspace.knowledge.pseudonym(user)

    def groups(self, user: str | None = None) -> list[str]:
        """The groups that the user belongs to, or all groups if no user is given."""
        with self._workspace.turn() as knowledge:
            people = knowledge[People]
            if user is None:
                return sorted(people.groups)
            person = people.by_id.get(user)
            return sorted(group for group, iri in people.groups.items() if person and iri in person.groups)

    def event_count(self, user: str | None = None) -> int:
        """The number of the user's events, or of all events if no user is given."""
        with self._workspace.turn() as knowledge:
            history = knowledge[History]
            return history.size if user is None else len(history.of(_code_of(knowledge, user)))

    def age(self, user: str) -> int | None:
        """The youngest that the user can be this year."""
        with self._workspace.turn() as knowledge:
            person = knowledge[People].by_id.get(user)
            return person.lowest_age(date.today().year) if person else None

    def zone(self, user: str | None) -> tzinfo:
        """The user's time zone, or else the workspace's."""
        with self._workspace.turn() as knowledge:
            person = knowledge[People].by_id.get(user or "")
            return (person.zone if person else None) or self._workspace.zone

    # Columns and their values

    def columns(self, family: str) -> list[str]:
        """The names of the "descriptor", "profile" or "context" columns."""
        with self._workspace.turn() as knowledge:
            return sorted(knowledge[Fields].by_key[family])

    def learnable_dimensions(self) -> list[str]:
        """The context dimensions that habits are learned in."""
        with self._workspace.turn() as knowledge:
            return sorted(key for key, field in knowledge[Fields].context.items() if field.learnable)

    def context_values(self) -> dict[str, list[str]]:
        """Each context dimension, with the values that are declared for it or have occurred."""
        with self._workspace.turn() as knowledge:
            return context_values(knowledge)

    # What a user's own token may see

    def confine_to(self, user: str, *, senses_company: bool) -> None:
        """Treat the rest of the current `contextvars` context as a request made with this user's own token."""
        hidden_values.TOKEN_USER.set(user)
        BY_PLACE.set(senses_company)

    def context_for_caller(self, context: Mapping[str, Any]) -> dict[str, Any]:
        """The context with private values masked, if the caller holds a user's token."""
        with self._workspace.turn() as knowledge:
            return hidden_values.context_for_caller(knowledge, context)

    def hidden_spellings(self, context: Mapping[str, Any]) -> dict[tuple[str, str], str]:
        """For each key and value that `context_for_caller` would change, the text that takes its place."""
        with self._workspace.turn() as knowledge:
            return hidden_values.respellings(knowledge, context)

    # Coordinates

    def locations(self, items: Iterable[str]) -> list[Spot]:
        """The coordinates of the items that have any, each named by the item's id."""
        with self._workspace.turn() as knowledge:
            catalogue = knowledge[Catalogue]
            spots = (_spot(catalogue, item, catalogue.by_id.get(item, NONE)) for item in items)
            return [spot for spot in spots if spot]

    def places(self) -> list[Spot]:
        """The centres of the named places, the smallest place first."""
        with self._workspace.turn() as knowledge:
            centres = sorted(knowledge.view("centres").rows(), key=lambda row: (float(row[3] or 0), row[0]))
            return [Spot(knowledge[Values].name(iri), float(north), float(east)) for iri, north, east, _ in centres]

    def last_visit(self, user: str | None) -> Spot | None:
        """The latest of the user's recent items that has coordinates."""
        with self._workspace.turn() as knowledge:
            items = knowledge[History].of(_code_of(knowledge, user))["item"][-_VISITS_SEARCHED:].tolist()
            for code in reversed(items):
                if spot := _spot(knowledge[Catalogue], "last visit", code):
                    return spot
        return None


def _code_of(knowledge: Knowledge, user: str | None) -> int:
    person = knowledge[People].by_id.get(user or "")
    return person.code if person else NONE


def _spot(catalogue: Catalogue, name: str, code: int) -> Spot | None:
    if code == NONE:
        return None
    latitude, longitude = float(catalogue.latitude[code]), float(catalogue.longitude[code])
    return None if math.isnan(latitude + longitude) else Spot(name, latitude, longitude)


def context_values(knowledge: Knowledge) -> dict[str, list[str]]:
    """Each dimension, with the values that are declared for it or have occurred."""
    fields, values = knowledge[Fields], knowledge[Values]
    found: dict[str, set[str]] = {
        key: set() if field.range == OKM.ContextValue else set(values.names_of(field.range))
        for key, field in sorted(fields.context.items())
    }
    for property, value in knowledge[PastSituations].cells.keys:
        found[fields.by_property[property].key].add(values.name(value))
    return {key: sorted(names, key=lambda name: (name.isdecimal() and len(name), name)) for key, names in found.items()}
