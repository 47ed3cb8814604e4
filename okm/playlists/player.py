"""Runs a playlist over a source of items.

A source may block for a long time, so the player takes the workspace's turn only briefly, and never while it waits.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, islice
from time import time

import numpy as np

from okm.errors import InputError
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions
from okm.knowledge.arrays import NO_CODES, Codes
from okm.knowledge.fields import Parameters
from okm.model import Item, RequestParams, Result, SourceChange
from okm.playlists import notes
from okm.playlists.selection import Selection
from okm.playlists.session import Session, save
from okm.playlists.source_rows import Candidate
from okm.recommend.kinds import Kinds
from okm.recommend.request import resolved
from okm.recommend.shaping.exploration import IdOrder, seeded
from okm.workspace import Workspace

MAX_HELD = 1_000
# The catalogue is checked against the policy in blocks of this many items, as the playlist reaches them.
_BLOCK = 256
_PLAYED_KEPT = 10_000
_CHANGES_KEPT = 20
_MIN_RATE, _SLOWEST_OWN_RATE = 1e-4, 2e-3


class Player:
    def __init__(self, workspace: Workspace, session: Session) -> None:
        self.workspace, self.session = workspace, session
        self.changes: deque[SourceChange] = deque(maxlen=_CHANGES_KEPT)
        self.skipped: Counter[str] = Counter()
        self.refresh()

    def refresh(self) -> Selection:
        """Work out the situation, the policy and the wanted mix again."""
        session, zone = self.session, self.workspace.zone
        options = dict(session.options)
        mood, rate = options.pop("mood", None), options.pop("rate", None)
        if rate is not None and not (isinstance(rate, int | float) and _MIN_RATE <= rate <= 1):
            raise InputError(f"rate is the share of the source to deliver, from {_MIN_RATE:g} to 1, not {rate!r}")
        options["context"] = self.context = {**(options.get("context") or {}), **({"mood": mood} if mood else {})}
        with self.workspace.turn() as knowledge:
            request = resolved(knowledge, RequestParams(session.user, **options), zone)
            self._selection = Selection(request, zone, from_catalogue=session.from_catalogue)
            setting, mixer = knowledge[Parameters], session.mixer
            mixer.rate = self._rate = rate or min(setting["playlist.rate"], 1)
            mixer.window = setting["playlist.window"]
            mixer.want(self._selection.mix.shares)
        self._fixed_time = self._selection.request.now if options.get("time") else None
        return self._selection

    def selection(self) -> Selection:
        """The current selection. It is rebuilt after any write or change of availability, before the next item."""
        selection = self._selection
        return (
            selection
            if selection.head is self.workspace.knowledge.head and time() < selection.expires
            else self.refresh()
        )

    def deliveries(self, source: Iterable[Item] | None) -> Iterator[tuple[Item, Candidate]]:
        """The held items, and then those chosen from the source. With no source, they come from the catalogue."""
        self._use_source(source)
        any_held = bool(self.session.held)
        yield from self._from_held()
        yield from self._from_catalogue(any_held) if source is None else self._from_source(source)

    def take(self, limit: int, source: Iterable[Item] | None) -> list[Result]:
        items: list[Item] = []
        results = []
        try:
            for item, candidate in islice(self.deliveries(source), limit):
                items.append(item)
                results.append(self.result(item, candidate))
        except BaseException:
            # The caller will never get the items chosen so far, so hold them for the next call.
            held = self.session.held
            self.session.held = dict(enumerate(items, min(held, default=0) - len(items))) | held
            raise
        self.save()
        return results

    def _use_source(self, source: Iterable[Item] | None) -> None:
        if self.session.from_catalogue != (source is None):
            self.session.from_catalogue = source is None
            self.refresh()

    def _from_source(self, source: Iterable[Item]) -> Iterator[tuple[Item, Candidate]]:
        """The source's items that the policy and the mixer let through. No item is read before it is needed."""
        played, detector, mixer = self.session.played, self.session.detector, self.session.mixer
        mixer.rate = self._rate
        for place, item in enumerate(source, 1):
            try:
                candidate = self._candidate(item)
            except InputError as error:
                raise InputError(f"item {place:,} of the source: {error}") from None
            if candidate is None:
                unknown = isinstance(item, str) and item not in self._selection.catalogue.by_id
                self.skipped[notes.UNKNOWN if unknown else notes.BARRED] += 1
            elif not (candidate.once and candidate.id in played):
                if changes := detector.observe(candidate.kinds):
                    self._report(changes)
                if mixer.offer(candidate.kinds):
                    self._remember(candidate.id)
                    yield item, candidate

    def _from_catalogue(self, any_played: bool) -> Iterator[tuple[Item, Candidate]]:
        """Go round the shuffled catalogue until every wanted item has been played. A later call begins anew."""
        session = self.session
        for found in self._shuffled_round():
            any_played = True
            yield found
        if not any_played and session.played:
            session.played.clear()
            session.round, session.position = session.round + 1, 0
            yield from self._shuffled_round()

    def _from_held(self) -> Iterator[tuple[Item, Candidate]]:
        """The held items that may be delivered now. One that a policy keeps out just now stays held."""
        held = self.session.held
        for position in sorted(held):
            if position not in held:
                continue
            item = held[position]
            if self.selection().expired(item, self._now()):
                del held[position]
                self.skipped[notes.EXPIRED] += 1
            elif candidate := self._candidate(item):
                del held[position]
                yield item, candidate

    def hold(self, source: Iterable[Item]) -> int:
        self._use_source(source)
        held, taken = self.session.held, 0
        try:
            for position, (item, _) in zip(count(max(held, default=0) + 1), self._from_source(source)):
                held[position], taken = item if isinstance(item, str) else dict(item), taken + 1
                if len(held) > MAX_HELD:
                    del held[next(iter(held))]
                    self.skipped[notes.OVERFLOWED] += 1
        finally:
            self.save()
        return taken

    def result(self, item: Item, candidate: Candidate) -> Result:
        with self.workspace.turn():
            return self._selection.result(item, candidate)

    def notes(self) -> list[str]:
        with self.workspace.turn():
            return list(notes.playlist_notes(self._selection, self.session.mixer, self.changes, self.skipped))

    def save(self) -> None:
        session, workspace = self.session, self.workspace
        if not (session.name and session.user):
            return
        with workspace.turn(writes=True) as knowledge:
            batch = ImportBatch(knowledge, workspace.settings, "playlist", ImportOptions())
            batch.change.message = "save a playlist"
            current = self._selection.head is knowledge.head and self._selection.request.person
            stored = save(knowledge, session, batch.individual("user", session.user), batch.change)
            workspace.gate.write(batch.change)
            session.stored = stored
            if current:
                self._selection.head = knowledge.head

    def _shuffled_round(self) -> Iterator[tuple[Item, Candidate]]:
        session, selection, unwanted_run = self.session, None, 0
        order = NO_CODES
        while True:
            if selection is not self.selection():
                with self.workspace.turn():
                    latest = self.selection()
                    if selection is None or selection.catalogue is not latest.catalogue:
                        order, unwanted_run = self._order(latest), 0
                    selection = latest
                if not session.options.get("rate"):
                    # Use half the sustainable rate, because a shuffle spreads each kind unevenly.
                    session.mixer.rate = min(self._rate, max(selection.sustainable_rate() / 2, _SLOWEST_OWN_RATE))
            # A whole pass without an item that could still be delivered ends the round.
            if unwanted_run >= len(order):
                return
            session.position %= len(order)
            if (code := order.item(session.position)) not in self._selection.candidates:
                self._check(order[session.position : session.position + _BLOCK])
            candidate = self._selection.candidates[code]
            session.position, unwanted_run = session.position + 1, unwanted_run + 1
            if candidate and candidate.id not in session.played:
                wanted = session.mixer.wanted
                if not wanted or any(kind in wanted for kind in candidate.kinds):
                    unwanted_run = 0
                if session.mixer.offer(candidate.kinds):
                    self._remember(candidate.id)
                    yield candidate.id, candidate

    def _order(self, selection: Selection) -> Codes:
        session, request = self.session, selection.request
        random = seeded(session.user, session.name or request.moment.local.date().isoformat(), session.round)
        return random.permutation(request.knowledge[IdOrder].of(request.service))

    def _candidate(self, item: Item) -> Candidate | None:
        by_id = self.selection().catalogue.by_id
        if isinstance(item, str):
            return self._catalogue_candidate(by_id[item]) if item in by_id else None
        if not (type(item) is dict or isinstance(item, Mapping)) or item.get("id") in (None, ""):
            raise InputError(f"{item!r:.80} is neither an id as text nor a row with an id")
        code = by_id.get(str(item["id"]))
        known = None if code is None else self._catalogue_candidate(code)
        return self._selection.rows.candidate(item, known, self._now()) if known or code is None else None

    def _catalogue_candidate(self, code: int) -> Candidate | None:
        if code not in self._selection.candidates:
            first = code - code % _BLOCK
            self._check(np.arange(first, min(first + _BLOCK, self._selection.catalogue.size)))
        return self._selection.candidates[code]

    def _check(self, codes: Codes) -> None:
        with self.workspace.turn():
            self._selection.check(codes)

    def _now(self) -> float:
        return time() if self._fixed_time is None else self._fixed_time

    def _remember(self, id: str) -> None:
        played = self.session.played
        played.pop(id, None)
        played[id] = None
        if len(played) > _PLAYED_KEPT:
            del played[next(iter(played))]

    def _report(self, changes: Iterable[SourceChange]) -> None:
        with self.workspace.turn() as knowledge:
            self.changes.extend(change._replace(kind=knowledge[Kinds].text(change.kind)) for change in changes)
