"""Keeps the rankers in step with the workspace. Nothing is kept about a user: each request reads their events anew."""

from operator import is_

import numpy as np

from okm.attributes.labels import Labels
from okm.compiling import compile_all
from okm.knowledge.arrays import joined
from okm.knowledge.base import Knowledge
from okm.knowledge.broadcasts import Broadcasts
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Fields, Values
from okm.knowledge.history import NO_EVENTS, Events, History, PastSituations
from okm.knowledge.item_copies import Copies
from okm.knowledge.log import Head
from okm.knowledge.people import People
from okm.learning.totals import Population
from okm.recommend.blend.batch import WINDOW, Tables
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot, CatalogueVersion, Step
from okm.recommend.blend.circumstances import Circumstances, Present
from okm.recommend.blend.crowd_usage import PastContexts, Usage, events_through
from okm.recommend.blend.item_lists import Current
from okm.recommend.blend.ranker import NEEDS, Needed, Ranker
from okm.recommend.blend.stored import SMALL, stored_fit
from okm.recommend.blend.wording import Names
from okm.recommend.recently_used import RecentlyUsed
from okm.recommend.request import Request


def _labels_version(knowledge: Knowledge) -> object:
    """The knowledge makes a new one when the name of a field or a value changes."""
    return knowledge[Values], knowledge[Fields], knowledge[Labels]


class Model:
    """The rankers for the last fit and the present catalogue. Call `refresh` before reading anything."""

    def __init__(self, knowledge: Knowledge) -> None:
        # It reads nothing here, so no write drops it. `refresh` looks at what has changed, and keeps the rest.
        self._knowledge = knowledge
        self._head: Head | None = None
        self._usage_sources: tuple[object, ...] = ()
        self._version = self._ranker_sources = self._labels = None  # type: object
        self._through = 0
        self._needed: Needed = {}
        self._usages: dict[Step, Usage] = {}
        self._earlier_usages: dict[Step, Usage] = {}
        self._rankers: dict[Step, Ranker] = {}
        self._names: dict[Step, Names] = {}
        self._tables: dict[tuple[Step, bool], Tables] = {}
        self._presents: RecentlyUsed[Present] = RecentlyUsed(10_000)
        self._cell_count = 0
        self._group_events: RecentlyUsed[Events] = RecentlyUsed(500)

    def refresh(self) -> None:
        knowledge = self._knowledge
        if knowledge.head is self._head:
            return
        if self._head is None:
            # All at once, so that an installation compiles on one occasion only.
            compile_all()
        fit, history, circumstances = knowledge[stored_fit], knowledge[History], knowledge[Circumstances]
        last = knowledge.head.last_ordinal
        through = fit.through if 0 < fit.through <= last and history.size >= SMALL else last
        sources, version = (history, circumstances, through, knowledge[Copies].works), knowledge[CatalogueVersion]
        if sources != self._usage_sources or version is not self._version:
            self._earlier_usages = self._earlier_usages | self._usages if sources == self._usage_sources else {}
            self._usages, self._rankers, self._group_events = {}, {}, RecentlyUsed(500)
            self._catalogue, self._circumstances = CatalogueSnapshot(knowledge), circumstances
            self._usage_sources, self._version, self._through = sources, version, through
            self._labels = None
        needed = dict(zip(NEEDS, map(knowledge.__getitem__, NEEDS), strict=True))
        if fit is not self._ranker_sources or not all(map(is_, needed.values(), self._needed.values())):
            self._rankers, self._ranker_sources, self._fit, self._needed = {}, fit, fit, needed
        labels, cell_count = knowledge[_labels_version], len(knowledge[PastSituations].cells)
        if labels is not self._labels or cell_count != self._cell_count:
            self._names, self._presents = {}, RecentlyUsed(10_000)
            self._labels, self._cell_count = labels, cell_count
        self._tables, self._head = {}, knowledge.head

    def adopt(self, through: int, usages: dict[Step, Usage]) -> None:
        """Take over the tables that a fit has built, so that no request has to build them."""
        self.refresh()
        if through == self._through:
            self._earlier_usages = dict(usages)

    def ranker(self, step: Step) -> Ranker:
        if step not in self._rankers:
            if step not in self._usages:
                knowledge, past = self._knowledge, PastContexts(self._circumstances)
                usage = Usage(step, events_through(knowledge, self._through), self._catalogue, past, knowledge.cache)
                if step in self._earlier_usages:
                    usage.take_tables_of(self._earlier_usages.pop(step))
                self._usages[step] = usage
            self._usages[step].basis = self._fit.basis
            self._rankers[step] = Ranker(self._usages[step], self._catalogue, self._needed, self._fit.weights)
        return self._rankers[step]

    def tables(self, step: Step, checks_availability: bool) -> Tables:
        key = step, checks_availability
        if key not in self._tables:
            knowledge, circumstances = self._knowledge, self._circumstances
            catalogue = knowledge[Catalogue]
            current = Current(
                catalogue.service,
                knowledge[Population].repeats,
                checks_availability,
                catalogue.available_from,
                catalogue.available_until,
                knowledge[Broadcasts].only_on_air,
                circumstances.slots,
                circumstances.contexts,
            )
            self._tables[key] = self.ranker(step).lists.tables(current)
        return self._tables[key]

    def names(self, step: Step) -> Names:
        if step not in self._names:
            self._names[step] = Names(self._knowledge, self._catalogue, step)
        return self._names[step]

    def present(self, request: Request) -> Present:
        circumstances = self._circumstances
        return self._presents.get(circumstances.key_of(request), lambda: Present(request, circumstances))

    def group_events(self, request: Request) -> Events:
        """The latest events, up to the fit, of the others in the user's groups, as if they were one person's."""
        if not (request.person and request.person.groups):
            return NO_EVENTS
        people = self._knowledge[People]
        members = frozenset().union(*(people.members[group] for group in request.person.groups))
        events = self._group_events.get(members, lambda: self._events_of(members))
        return events.take(np.flatnonzero(events["user"] != request.user)[-WINDOW:])

    def _events_of(self, members: frozenset[str]) -> Events:
        history, people = self._knowledge[History], self._knowledge[People].by_iri
        histories = [history.of(people[iri].code) for iri in sorted(members)]
        histories = [each.take(np.flatnonzero(each["ordinal"] <= self._through)[-WINDOW:]) for each in histories]
        events = self._knowledge[Copies].shared(joined(histories))
        events["reward"], events["replaced"], events["verdict"] = events["worth"], False, False
        # Where there are no times, each member's last events count as the latest.
        from_end = np.concatenate([np.arange(-len(each), 0) for each in histories])
        return events.take(np.lexsort((from_end, np.nan_to_num(events["time"], nan=-np.inf)))[-3 * WINDOW :])
