"""What has been learned of one user, in sizes that a page can show however long their history is."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.fields import Fields, Values
from okm.knowledge.history import History, PastSituations
from okm.knowledge.people import People, Person
from okm.knowledge.stated_facts import stated
from okm.learning.usage import UsageTables
from okm.model import Row
from okm.rdf.vocabulary import OKM
from okm.recommend.methods.concept_map.lexicon import Lexicon
from okm.recommend.methods.concept_map.maps import PersonalMaps
from okm.records import stored_rows
from okm.workspace import Workspace

_WEEKEND = ("saturday", "sunday")
_DAYPARTS = ("morning", "afternoon", "evening", "night")
_CALENDAR = ("monday", "tuesday", "wednesday", "thursday", "friday", *_WEEKEND, *_DAYPARTS)
_MOST_SERVICES, _MOST_VALUES, _MOST_DIMENSIONS = 10, 24, 12
_INTERESTS, _NEIGHBOURS, _EDGES_EACH = 14, 6, 3
_LATEST, _FEW_ITEMS = 120, 20_000
_CATALOGUE_VIEWS = ("concepts", "capture-contexts", "summaries")
_EVENT = {OKM.content: "item", OKM.service: "service", OKM.time: "time", OKM.action: "action", OKM.rating: "rating"}


class Dimension(NamedTuple):
    key: str
    weight: float
    """This dimension's share of the information that all dimensions give about the choice of a service."""
    rewards: dict[str, list[float]]
    """For each of the dimension's values, the reward of each service."""
    more: int
    """The number of values that are not shown."""


class UsageView(NamedTuple):
    services: list[str]
    dimensions: list[Dimension]


class Interest(NamedTuple):
    name: str
    liking: float | None
    """None for a concept that the user has not met, and that an edge leads to."""


class ConceptView(NamedTuple):
    concepts: list[Interest]
    edges: list[tuple[int, int, float]]
    """Each edge's source and target, as indexes into `concepts`, and its strength."""


class UsualSituation(NamedTuple):
    on_weekends: bool | None
    hour: int | None
    context: dict[str, str]


def _usage(knowledge: Knowledge, person: Person) -> UsageView:
    """The rewards of the most used services, in the most informative dimensions."""
    table, cells = knowledge[UsageTables].of(person.code), knowledge[PastSituations].cells.keys
    columns = np.argsort(-table.overall_choices, kind="stable")[:_MOST_SERVICES]
    by_property: dict[str, dict[str, int]] = {}
    for cell, row in table.rows.items():
        property, value = cells[cell]
        by_property.setdefault(property, {})[knowledge[Values].name(value)] = row
    use, dimensions = np.abs(table.rewards).sum(axis=1), []
    for property, held in by_property.items():
        kept = sorted(sorted(held, key=lambda name: (-use[held[name]], name))[:_MOST_VALUES], key=_natural)
        rewards = {name: table.rewards[held[name], columns].tolist() for name in kept}
        key = knowledge[Fields].by_property[property].key
        dimensions.append(Dimension(key, table.weights.get(property, 0.0), rewards, len(held) - len(kept)))
    dimensions.sort(key=lambda dimension: (-dimension.weight, dimension.key))
    names = [knowledge[Services].ids[code] for code in table.services[columns].tolist()]
    return UsageView(names, dimensions[:_MOST_DIMENSIONS])


def _natural(name: str) -> tuple[int, float, str]:
    """A sort key: the calendar's names in their order, then numbers by size, then all else."""
    if name in _CALENDAR:
        return 0, _CALENDAR.index(name), name
    try:
        return 1, float(name.split(" to ")[0]), name
    except ValueError:
        return 2, 0, name


def _concepts(knowledge: Knowledge, user: str) -> ConceptView:
    """The strongest likings and dislikes, and where the user's map leads from them."""
    if (person := knowledge[People].by_id.get(user)) is None:
        return ConceptView([], [])
    maps, names = knowledge[PersonalMaps], knowledge[Lexicon].names
    own = maps.interests(person.code)
    likings = dict(zip(own.concepts.tolist(), own.likings.tolist(), strict=True))
    shown = sorted(likings, key=lambda code: (-abs(likings[code]), names[code]))[:_INTERESTS]
    found = maps.leaving(np.array(sorted(shown), np.int64), own, person.code)
    leaving = zip(found.source.tolist(), found.target.tolist(), found.strength.tolist(), strict=True)
    room, drawn, edges = len(shown) + _NEIGHBOURS, Counter[int](), []
    for source, target, strength in sorted(leaving, key=lambda edge: (-edge[2], names[edge[0]], names[edge[1]])):
        if strength > 0 and source != target and drawn[source] < _EDGES_EACH and (target in shown or len(shown) < room):
            shown += [] if target in shown else [target]
            edges.append((shown.index(source), shown.index(target), strength))
            drawn[source] += 1
    return ConceptView([Interest(names[code], likings.get(code)) for code in shown], edges)


def _history(knowledge: Knowledge, person: Person, start: int, size: int) -> list[Row]:
    """A page of the user's events, the latest first. Each row has its `iri`, its `context` and the item's `title`."""
    held, catalogue, services = knowledge[History], knowledge[Catalogue], knowledge[Services]
    latest = held.of(person.code)[::-1][start : start + size]
    events = stated(knowledge, held.iris(latest))
    found = stored_rows.rows_of(knowledge, events, _EVENT)
    contexts = stored_rows.contexts(knowledge, events, OKM.situation)
    for row, iri, context, item in zip(found, events, contexts, latest["item"].tolist(), strict=True):
        row |= {"iri": iri, "context": context}
        if item != NONE:
            row |= {"title": catalogue.titles[item], "service": services.ids.get(int(catalogue.service[item]))}
    return found


def _habits(knowledge: Knowledge, person: Person, most: int) -> list[UsualSituation]:
    """The situations that the user has lately been in most often, with no regard to which working day it was."""
    codes = knowledge[History].of(person.code)["situation"][-_LATEST:].tolist()
    times = Counter(knowledge.situations.keys[code] for code in codes if code != NONE)
    situations = stated(knowledge, times)
    alike: dict[object, tuple[int, UsualSituation]] = {}
    described = stored_rows.rows_of(knowledge, situations, stored_rows.columns_of(knowledge, "context"))
    for iri, row in zip(situations, described, strict=True):
        context = {key: row[key] for key in ("place", "companion") if isinstance(row.get(key), str)}
        weekday, hour = row.get("weekday"), row.get("hour")
        habit = UsualSituation(
            weekday in _WEEKEND if weekday else None, hour if isinstance(hour, int) else None, context
        )
        if context or habit.hour is not None:
            key = habit.on_weekends, habit.hour, *context.items()
            alike[key] = alike.get(key, (0, habit))[0] + times[iri], habit
    return [habit for _, habit in sorted(alike.values(), key=lambda pair: (-pair[0], str(pair[1])))[:most]]


class LearnedProfile:
    """Get one from `engine.learned_profile`. It is empty for a user who is not known."""

    def __init__(self, workspace: Workspace, user: str) -> None:
        self._workspace, self._user = workspace, user

    def usage(self) -> UsageView:
        with self._workspace.turn() as knowledge:
            person = knowledge[People].by_id.get(self._user)
            return _usage(knowledge, person) if person else UsageView([], [])

    def history(self, start: int, size: int) -> list[Row]:
        with self._workspace.turn() as knowledge:
            person = knowledge[People].by_id.get(self._user)
            return _history(knowledge, person, start, size) if person else []

    def habits(self, most: int) -> list[UsualSituation]:
        with self._workspace.turn() as knowledge:
            person = knowledge[People].by_id.get(self._user)
            return _habits(knowledge, person, most) if person else []

    def concepts_if_quick(self) -> ConceptView | None:
        """None if the concepts of a large catalogue would first have to be read, which would hold up requests."""
        with self._workspace.turn() as knowledge:
            is_quick = PersonalMaps in knowledge.builders() or len(knowledge[Catalogue].codes) <= _FEW_ITEMS
            return _concepts(knowledge, self._user) if is_quick else None

    def concepts(self) -> ConceptView:
        """The user's concept map. It is read from a snapshot, so requests are not held up."""
        with self._workspace.snapshot() as knowledge:
            found = _concepts(knowledge, self._user)
            # A snapshot normally caches nothing, since a user may be erased meanwhile. These views are slow to load and
            # hold no personal data, so they are saved.
            for view in map(knowledge.views.get, _CATALOGUE_VIEWS):
                if view and not view.rows.file:
                    knowledge.cache.save_rows(view.name, view.query, view.rows, knowledge.head)
            return found
