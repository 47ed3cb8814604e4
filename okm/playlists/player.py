"""Runs a playlist's filter over a source. It takes the workspace's turn only in moments, never while it waits."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, islice
from time import time

import numpy as np

from okm.errors import InputError
from okm.importers.batch import Batch
from okm.importers.report import ImportOptions
from okm.knowledge.arrays import NO_CODES, Codes
from okm.knowledge.fields import Parameters
from okm.model import Ask, Item, Result, SourceChange
from okm.playlists import notes
from okm.playlists.selection import Tuning
from okm.playlists.session import Session, save
from okm.playlists.source_rows import Offer
from okm.recommend.kinds import Kinds
from okm.recommend.request import resolved
from okm.recommend.shaping.exploration import IdOrder, seeded
from okm.workspace import Workspace

MAX_HELD = 1_000
# The catalogue is judged in blocks of this many items, as the source reaches them.
_BLOCK = 256
_PLAYED_KEPT = 10_000
_CHANGES_KEPT = 20
_MIN_RATE, _SLOWEST_OWN_RATE = 1e-4, 2e-3


class Player:
    def __init__(self, workspace: Workspace, session: Session) -> None:
        self.workspace, self.session = workspace, session
        self.changes: deque[SourceChange] = deque(maxlen=_CHANGES_KEPT)
        self.passed_over: Counter[str] = Counter()
        self.retune()

    def retune(self) -> Tuning:
        session, zone = self.session, self.workspace.zone
        options = dict(session.options)
        mood, rate = options.pop("mood", None), options.pop("rate", None)
        if rate is not None and not (isinstance(rate, int | float) and _MIN_RATE <= rate <= 1):
            raise InputError(f"rate is the share of the source to deliver, from {_MIN_RATE:g} to 1, not {rate!r}")
        options["context"] = self.context = {**(options.get("context") or {}), **({"mood": mood} if mood else {})}
        with self.workspace.turn() as knowledge:
            self._tuning = Tuning(resolved(knowledge, Ask(session.user, **options), zone), zone)
            setting, mixer = knowledge[Parameters], session.mixer
            mixer.rate = self._rate = rate or min(setting["playlist.rate"], 1)
            mixer.window = setting["playlist.window"]
            mixer.want(self._tuning.mix.shares)
        self._fixed_time = self._tuning.request.now if options.get("time") else None
        return self._tuning

    def tuning(self) -> Tuning:
        """Feedback, a new rule or the end of an item's lifetime counts for the very next item."""
        tuning = self._tuning
        return tuning if tuning.head is self.workspace.knowledge.head and time() < tuning.expires else self.retune()

    def deliveries(self, source: Iterable[Item] | None) -> Iterator[tuple[Item, Offer]]:
        """The held items, then the picks from the source, or with None from the catalogue."""
        any_held = bool(self.session.held)
        yield from self._released()
        yield from self._from_catalogue(any_held) if source is None else self._chosen(source)

    def take(self, limit: int, source: Iterable[Item] | None) -> list[Result]:
        items: list[Item] = []
        results = []
        try:
            for item, offer in islice(self.deliveries(source), limit):
                items.append(item)
                results.append(self.result(item, offer))
        except BaseException:
            # The caller never gets these, so they come first the next time.
            held = self.session.held
            self.session.held = dict(enumerate(items, min(held, default=0) - len(items))) | held
            raise
        self.save()
        return results

    def _chosen(self, source: Iterable[Item]) -> Iterator[tuple[Item, Offer]]:
        """The items that the filter lets through. It reads nothing ahead."""
        played, watch, mixer = self.session.played, self.session.watch, self.session.mixer
        mixer.rate = self._rate
        for place, item in enumerate(source, 1):
            try:
                offer = self._offer(item)
            except InputError as error:
                raise InputError(f"item {place:,} of the source: {error}") from None
            if offer is None:
                unknown = isinstance(item, str) and item not in self._tuning.catalogue.by_id
                self.passed_over[notes.UNKNOWN if unknown else notes.BARRED] += 1
            elif not (offer.once and offer.id in played):
                if changes := watch.see(offer.kinds):
                    self._report(changes)
                if mixer.offer(offer.kinds):
                    self._remember(offer.id)
                    yield item, offer

    def _from_catalogue(self, any_played: bool) -> Iterator[tuple[Item, Offer]]:
        """Go round the shuffled catalogue until every wanted item has been played. A later call begins anew."""
        session = self.session
        for found in self._round():
            any_played = True
            yield found
        if not any_played and session.played:
            session.played.clear()
            session.round, session.position = session.round + 1, 0
            yield from self._round()

    def _released(self) -> Iterator[tuple[Item, Offer]]:
        """The held items that may be delivered now. One that a policy keeps out just now stays held."""
        held = self.session.held
        for position in sorted(held):
            if position not in held:
                continue
            item = held[position]
            if self.tuning().expired(item, self._now()):
                del held[position]
                self.passed_over[notes.EXPIRED] += 1
            elif offer := self._offer(item):
                del held[position]
                yield item, offer

    def hold(self, source: Iterable[Item]) -> int:
        held, taken = self.session.held, 0
        try:
            for position, (item, _) in zip(count(max(held, default=0) + 1), self._chosen(source)):
                held[position], taken = item if isinstance(item, str) else dict(item), taken + 1
                if len(held) > MAX_HELD:
                    del held[next(iter(held))]
                    self.passed_over[notes.OVERFLOWED] += 1
        finally:
            self.save()
        return taken

    def result(self, item: Item, offer: Offer) -> Result:
        with self.workspace.turn():
            return self._tuning.result(item, offer)

    def notes(self) -> list[str]:
        with self.workspace.turn():
            return list(notes.remarks(self._tuning, self.session.mixer, self.changes, self.passed_over))

    def save(self) -> None:
        session, workspace = self.session, self.workspace
        if not (session.name and session.user):
            return
        with workspace.turn(writes=True) as knowledge:
            batch = Batch(knowledge, workspace.settings, "playlist", ImportOptions())
            batch.change.message = "save a playlist"
            current = self._tuning.head is knowledge.head and self._tuning.request.person
            stored = save(knowledge, session, batch.individual("user", session.user), batch.change)
            workspace.gate.write(batch.change)
            session.stored = stored
            if current:
                self._tuning.head = knowledge.head

    def _round(self) -> Iterator[tuple[Item, Offer]]:
        session, tuning, idle = self.session, None, 0
        order = NO_CODES
        while True:
            if tuning is not self.tuning():
                with self.workspace.turn():
                    latest = self.tuning()
                    if tuning is None or tuning.catalogue is not latest.catalogue:
                        order, idle = self._order(latest), 0
                    tuning = latest
                if not session.options.get("rate"):
                    # Half of it leaves room for the luck of the shuffle.
                    session.mixer.rate = min(self._rate, max(tuning.sustainable_rate() / 2, _SLOWEST_OWN_RATE))
            # It counts the items since one that could yet be delivered.
            if idle >= len(order):
                return
            session.position %= len(order)
            if (code := order.item(session.position)) not in self._tuning.offers:
                self._judge(order[session.position : session.position + _BLOCK])
            offer = self._tuning.offers[code]
            session.position, idle = session.position + 1, idle + 1
            if offer and offer.id not in session.played:
                wanted = session.mixer.wanted
                if not wanted or any(kind in wanted for kind in offer.kinds):
                    idle = 0
                if session.mixer.offer(offer.kinds):
                    self._remember(offer.id)
                    yield offer.id, offer

    def _order(self, tuning: Tuning) -> Codes:
        session, request = self.session, tuning.request
        random = seeded(session.user, session.name or request.moment.local.date().isoformat(), session.round)
        return random.permutation(request.knowledge[IdOrder].of(request.service))

    def _offer(self, item: Item) -> Offer | None:
        by_id = self.tuning().catalogue.by_id
        if isinstance(item, str):
            return self._known(by_id[item]) if item in by_id else None
        if not (type(item) is dict or isinstance(item, Mapping)) or item.get("id") in (None, ""):
            raise InputError(f"{item!r:.80} is neither an id as text nor a row with an id")
        code = by_id.get(str(item["id"]))
        known = None if code is None else self._known(code)
        return self._tuning.rows.offer(item, known, self._now()) if known or code is None else None

    def _known(self, code: int) -> Offer | None:
        if code not in self._tuning.offers:
            first = code - code % _BLOCK
            self._judge(np.arange(first, min(first + _BLOCK, self._tuning.catalogue.size)))
        return self._tuning.offers[code]

    def _judge(self, codes: Codes) -> None:
        with self.workspace.turn():
            self._tuning.judge(codes)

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
