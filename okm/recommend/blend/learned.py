"""The fitted part of the blend at work: from a request to the scores that the histories give."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from okm.knowledge.arrays import NONE, Codes, Mask
from okm.knowledge.base import Knowledge
from okm.knowledge.broadcasts import Broadcasts
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.dependencies import REBUILD, UNCHANGED, Outcome
from okm.knowledge.history import Events, History
from okm.knowledge.people import People
from okm.knowledge.per_user import PerUser
from okm.knowledge.views import RowChange
from okm.learning.totals import Population
from okm.recommend.blend.codebook import Codebook
from okm.recommend.blend.habits import Habits
from okm.recommend.blend.latest import Latest
from okm.recommend.blend.present import Present
from okm.recommend.blend.scorecard import Reading, Scorecard, Weighted
from okm.recommend.blend.shortlist import LENGTH, Shortlist
from okm.recommend.blend.signals.trend import Timeline
from okm.recommend.blend.slate import Layout, findings
from okm.recommend.blend.stored import stored_fit
from okm.recommend.blend.tallies import Array
from okm.recommend.blend.visitor import WINDOW, Visitor
from okm.recommend.blend.world import STEPS, Log, Step
from okm.recommend.on_air import Schedule
from okm.recommend.request import Request

SMALL = 200
"""Under this many events, everyone's habits are counted again at each new one."""
_KEPT_BYTES: dict[Step, int] = {"services": 80_000_000, "contents": 350_000_000}
_LARGEST_KEPT = 1000


@dataclass(eq=False)
class Lifetime:
    """It stands for a user's events until their next one."""

    events: Events


class Learned(PerUser[Lifetime]):
    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self._knowledge, self._catalogue = knowledge, knowledge[Catalogue]
        self._only_on_air = knowledge[Broadcasts].only_on_air
        # The texts that are kept name these.
        knowledge.follow_view("values", lambda change: UNCHANGED if change.only_adds else REBUILD)
        knowledge.follow(History, lambda _: REBUILD if self._current else UNCHANGED)
        self.book, fit = knowledge[Codebook], knowledge[stored_fit]
        self._current = not 0 < fit.through <= knowledge.head.last_ordinal or self.history.size < SMALL
        self.world = self.book.world(knowledge.head.last_ordinal if self._current else fit.through)
        layouts = {step: Layout(self.world, step) for step in STEPS}
        self._fitted = {step: Weighted(layout, layout.vector(fit.weights)) for step, layout in layouts.items()}
        self._priors = {step: Weighted(layout, layout.vector({})) for step, layout in layouts.items()}
        self._cards = {step: Latest[Scorecard](room, Scorecard.footprint) for step, room in _KEPT_BYTES.items()}
        self._presents: Latest[Present] = Latest(10_000)

    def build(self, events: Events) -> Lifetime:
        return Lifetime(events)

    def asked(self, request: Request, step: Step) -> "Asked":
        lifetime = self.of(request.user, request.recent)
        # The fit saw nobody without a history.
        weighted = (self._fitted if len(lifetime.events) else self._priors)[step]
        contexts = request.ask.contexts
        key = request.situation, weighted, contexts if contexts is None else tuple(contexts)
        present = self._presents.get(key, lambda: Present(request, self.book, step, weighted.weighty))
        return Asked(self, request, step, lifetime, weighted, present)

    def card(self, step: Step, key: Hashable, build: Callable[[], Scorecard]) -> Scorecard:
        return self._cards[step].get(key, build)

    def group(self, step: Step, members: frozenset[int], user: int) -> Visitor:
        """The latest events of a group's other members, as if they were one person's."""
        log, theirs = self.world.log, self._group_events(members)
        return Visitor(self.world, step, log[theirs[log.user[theirs] != user][-WINDOW:]])

    def season(self, request: Request) -> tuple[int, int]:
        """The same for all requests to which the same items are available."""
        starts, ends = self._windows
        return int(starts.searchsorted(request.until, "right")), int(ends.searchsorted(request.now, "right"))

    def open(self, request: Request, items: Array) -> Mask:
        """Which items are available. Programmes stay off the shortlist: those on air are scored beside it."""
        codes, catalogue = self.book.codes["contents"].take(items), self._catalogue
        closed: Mask = self._only_on_air.take(codes)
        if catalogue.has_windows:
            closed |= catalogue.available_from.take(codes) > request.until
            closed |= catalogue.available_until.take(codes) <= request.now
        return ~closed

    @cached_property
    def _windows(self) -> tuple[Array, Array]:
        return np.unique(self._catalogue.available_from), np.unique(self._catalogue.available_until)

    @cached_property
    def _groups(self) -> Latest[Codes]:
        return Latest(1000)

    def _group_events(self, members: frozenset[int]) -> Codes:
        def latest() -> Codes:
            log = self.world.log
            theirs = np.flatnonzero(np.isin(log.user, list(members)))
            # Where there are no times, each member's last events count as the latest.
            _, first, owner, sizes = np.unique(
                log.user[theirs], return_index=True, return_inverse=True, return_counts=True
            )
            from_end = np.arange(len(theirs)) - (first + sizes)[owner]
            return theirs[np.lexsort((from_end, np.nan_to_num(log.time[theirs], nan=-np.inf)))][-10 * WINDOW :]

        return self._groups.get(members, latest)


class Members:
    def __init__(self, knowledge: Knowledge) -> None:
        self._people, self._joint = knowledge.follow(People, self._on_users), dict[frozenset[str], frozenset[int]]()

    def _on_users(self, change: RowChange) -> Outcome:
        return REBUILD if change.old["group"].count() or change.new["group"].count() else UNCHANGED

    def of(self, groups: frozenset[str]) -> frozenset[int]:
        if groups not in self._joint:
            iris = (iri for group in groups for iri in self._people.members[group])
            self._joint[groups] = frozenset(self._people.by_iri[iri].code for iri in iris)
        return self._joint[groups]


class Asked:
    """One request's learned scores: on its shortlist, and on whatever else it is asked about."""

    def __init__(
        self, learned: Learned, request: Request, step: Step, lifetime: Lifetime, weighted: Weighted, present: Present
    ) -> None:
        self._learned, self.request, self._step, self._weighted = learned, request, step, weighted
        self.book, self.world, self.present = learned.book, learned.world, present
        groups = request.person.groups if request.person else None
        self._members = request.knowledge[Members].of(frozenset(groups)) if groups else None
        self._now = present.now
        self._now.time = request.now
        self._situation: Hashable = present
        self._who: Hashable = lifetime, self._members
        if step == "services":
            self._card = self._kept(None, lambda: np.arange(self.world.stock.services))
            self.shortlisted = self._card.read(self._now, present)
            return
        self._situation = present, self.world.lasting(Timeline).until(request.now)
        self._who = self._who, request.service
        self._repeats = request.knowledge[Population].repeats
        # Where there are only programmes, a search for anything else would go through them all.
        beside_guide = request.knowledge[Broadcasts].any and len(request.knowledge[Schedule].standing(request.service))
        self._windowed = request.knowledge[Catalogue].has_windows or bool(beside_guide)
        # The shortlist stays the same from page to page until they have used up half of it.
        wanted = request.ask.limit + len(request.ask.exclude) + (len(request.cursor.shown) if request.cursor else 0)
        self._length = LENGTH << (2 * wanted // LENGTH).bit_length()
        key = self._repeats.tobytes(), self._windowed and learned.season(request), self._length
        self._card = self._kept(key, self.shortlist)
        self.shortlisted = self._card.read(self._now, self._situation)

    def others(self, ids: Array) -> Reading:
        """Options that are not on the shortlist, in order."""
        card = self._scored(ids) if len(ids) > _LARGEST_KEPT else self._kept(ids.tobytes(), lambda: ids)
        return card.read(self._now, self._situation)

    def shortlist(self) -> Shortlist:
        """An empty one, which takes what may be offered to this request."""
        request, book = self.request, self.book
        seen = book.numbers["contents"].take(request.entries["item"], mode="clip")
        seen.sort()
        open = partial(self._learned.open, request) if self._windowed else None
        return Shortlist(book.stock, seen[seen != NONE], book.repeats(self._repeats), self._service, open, self._length)

    def habits(self) -> Habits:
        if self._card.habits is None:
            self._card.habits = Habits(self._card.visitor, self._service if self._step == "contents" else NONE)
        return self._card.habits

    @property
    def _service(self) -> int:
        return int(self.book.numbers["services"].item(self.request.service))

    def _kept(self, key: Hashable, offered: Callable[[], Shortlist | Array]) -> Scorecard:
        return self._learned.card(self._step, (self._who, key), lambda: self._scored(offered()))

    def _scored(self, offered: Shortlist | Array) -> Scorecard:
        visitor = self._visitor
        options, found = findings(visitor, offered, one_service=self.request.service != NONE)
        return Scorecard(options, found, self._weighted, visitor)

    @cached_property
    def _visitor(self) -> Visitor:
        group = self._learned.group(self._step, self._members, self.request.user) if self._members else None
        return Visitor(self.world, self._step, self._history(), group)

    def _history(self) -> Log:
        """To have chosen an item and then disliked it is no liking for its kind."""
        log, entries = self.book.log(self.request.events[-WINDOW:]), self.request.entries
        if self._step == "services" or not np.count_nonzero(entries["disliked"]):
            return log
        disliked = self.book.numbers["contents"][entries["item"][entries["disliked"]]]
        return log[(log.reward < 0) | ~np.isin(log.item, disliked)]
