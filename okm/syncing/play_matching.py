"""Compares what a media server or a player reports with a user's history, so that each play counts once.

One play can arrive in three ways, each with another time. A sync brings an item's total and the time of its last play,
a listen has the time when the song began, and Jellyfin's webhook has the time when it stopped. The start of an event's
id says which way it came.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Parameters
from okm.knowledge.history import NO_EVENTS, History
from okm.knowledge.people import People
from okm.knowledge.unlisted import Unlisted
from okm.rdf.layout import PERSONAL_STATED, digest_iri
from okm.rdf.terms import text_of
from okm.rdf.vocabulary import OKM
from okm.syncing.library import Usage

SYNC, LISTEN, WEBHOOK = "sync:", "listen:", "webhook:"
_USUAL_SONG_SECONDS = 240
# Pauses make a film's sitting longer than the film.
_PAUSE_SECONDS = 3_600

EventRow = dict[str, Any]


class Stored(NamedTuple):
    """An event of the history."""

    iri: str
    id: str
    time: float
    """NaN if it has none, so that every comparison with it is false."""
    total: float
    is_play: bool
    is_false_start: bool
    part_seconds: float
    liked: bool | None
    rating: float | None

    @property
    def is_whole_play(self) -> bool:
        return self.is_play and not self.is_false_start and not self.part_seconds


@dataclass
class Corrections:
    rows: list[EventRow] = field(default_factory=list)
    """Events to add. One that has a stored event's id corrects it."""
    deleted: list[str] = field(default_factory=list)
    moved: dict[str, str] = field(default_factory=dict)
    """Events by their IRIs, each with the id of the item that it is really about."""

    def __len__(self) -> int:
        return len(self.rows) + len(self.deleted) + len(self.moved)


class KnownPlays:
    """One user's stored events on some items, or on all."""

    def __init__(self, knowledge: Knowledge, user: str, items: Iterable[str] | None = None) -> None:
        history, catalogue, person = knowledge[History], knowledge[Catalogue], knowledge[People].by_id.get(user)
        self._user, self._shortest_sitting = knowledge.pseudonym(user), knowledge[Parameters]["false_start_seconds"]
        events = history.of(person.code) if person else NO_EVENTS
        if items is not None:
            events = events[np.isin(events["item"], [catalogue.by_id[id] for id in items if id in catalogue.by_id])]
        events = events[events["item"] >= 0]
        iris, reader = history.iris(events), knowledge.reader
        ids = dict(reader.values_of(iris, OKM.id, [PERSONAL_STATED]))
        ratings = dict(reader.values_of(history.iris(events[events["rated"]]), OKM.rating, [PERSONAL_STATED]))
        columns = ("item", "time", "count", "verdict", "worth", "started", "finished", "false_start", "part_seconds")
        self._by_item: dict[str, list[Stored]] = {}
        for iri, row in zip(iris, events[list(columns)].tolist(), strict=True):
            item, time, count, verdict, worth, started, finished, false_start, part = row
            rating = float(text_of(ratings[iri])) if iri in ratings else None
            liked = worth > 0 if verdict and rating is None else None
            is_play, id = started or finished or false_start, text_of(ids.get(iri, ""))
            stored = Stored(iri, id, time, count, is_play, false_start, part, liked, rating)
            self._by_item.setdefault(catalogue.ids[item], []).append(stored)
        unlisted = knowledge[Unlisted].iris
        self._unlisted = {id for id in self._by_item if knowledge.items.keys[catalogue.by_id[id]] in unlisted}

    def judged_items(self) -> list[str]:
        """The items with a like, a dislike or a rating from a sync, which the user may have taken back since."""
        return [
            item
            for item, events in self._by_item.items()
            if any(event.id.startswith(SYNC) and not event.is_play for event in events)
        ]

    def correct(self, usage: Usage, corrections: Corrections, oldest: float) -> None:
        """Add what the history lacks of a server's totals. Events before the time `oldest` are not kept."""
        events = self._by_item.get(usage.item, [])
        if usage.song and usage.song in self._unlisted:
            self._unlisted.remove(usage.song)
            listens = [event for event in self._by_item[usage.song] if event.id.startswith(LISTEN)]
            corrections.moved |= {event.iri: usage.item for event in listens}
            events = [*events, *listens]
        plays = [event for event in events if event.is_play]
        last = _seconds(usage.last_played)
        rows = [
            *self._opinions(usage, events, corrections),
            *(self._sittings(usage, plays, last) if usage.resumable else self._last_play(usage, plays, last)),
        ]
        # An event with no time would never expire, so a workspace that expires events takes none.
        if usage.plays and oldest == -math.inf:
            rows += self._earlier_plays(usage, plays, rows, corrections)
        corrections.rows += [row for row in rows if not _seconds(row["time"]) < oldest]

    def _opinions(self, usage: Usage, events: list[Stored], corrections: Corrections) -> list[EventRow]:
        rows, by_id = [], {event.id: event for event in events}
        for action, liked in (("like", True), ("dislike", False)):
            if usage.liked is liked and not any(event.liked is liked for event in events):
                time = _seconds(usage.liked_at or usage.last_played)
                rows.append(self._row(SYNC, usage.item, action, time, action=action))
            elif usage.liked is not liked and by_id and (own := by_id.get(self._id(SYNC, usage.item, action))):
                corrections.deleted.append(own.iri)
        own = by_id.get(self._id(SYNC, usage.item, "rating")) if by_id else None
        if usage.rating and not any(event.rating == usage.rating for event in ([own] if own else events)):
            time = own.time if own else _seconds(usage.last_played)
            rows.append(self._row(SYNC, usage.item, "rating", time, rating=usage.rating))
        elif own and not usage.rating:
            corrections.deleted.append(own.iri)
        return rows

    def _last_play(self, usage: Usage, plays: list[Stored], last: float) -> list[EventRow]:
        if not usage.plays or math.isnan(last) or _since(plays, last, usage.seconds):
            return []
        return [self._row(SYNC, usage.item, last, last)]

    def _sittings(self, usage: Usage, plays: list[Stored], last: float) -> list[EventRow]:
        watched, since = _unfinished_seconds(plays), _since(plays, last, 0)
        time = _not_before(last, plays)
        if usage.position:
            if usage.position - watched < self._shortest_sitting or any(play.is_whole_play for play in since):
                return []
            seconds = round(usage.position - watched)
            row = self._row(SYNC, usage.item, (last, round(usage.position)), time, played_seconds=seconds)
            return [] if any(play.id == row["id"] for play in plays) else [row]
        # If it was finished before, a later start that came to nothing also moves the time of the last play.
        is_known = since and not watched and any(play.is_whole_play for play in plays)
        if not usage.plays or is_known or math.isnan(time) or (math.isnan(last) and not watched):
            return []
        return [self._row(SYNC, usage.item, ("finish", time, len(plays)), time, action="finish")]

    def _earlier_plays(
        self, usage: Usage, plays: list[Stored], new: list[EventRow], corrections: Corrections
    ) -> list[EventRow]:
        """The plays of the server's total that no other event accounts for. They are one event, with no time."""
        action = "finish" if usage.resumable else "select"
        counted = [play for play in plays if play.is_whole_play or not usage.resumable]
        added = sum(row["action"] == action and not row["rating"] for row in new)
        # The importer takes a count with no time and no id, as from a library's export, for the same total.
        id = self._id(SYNC, usage.item, "earlier")
        own = next((play for play in counted if play.id == id or not (play.id or play.time > 0)), None)
        missing = usage.plays - added - int(sum(play.total for play in counted if play is not own))
        if missing > (own.total if own else 0) or (own and own.id and 0 < missing < own.total):
            return [self._row(SYNC, usage.item, "earlier", math.nan, action=action, count=missing)]
        if own and own.id and missing <= 0:
            # The plays have arrived since with their times.
            corrections.deleted.append(own.iri)
        return []

    def listen(self, item: str, began: float, seconds: float) -> EventRow | None:
        """The event for a listen, or None if that play has come another way."""
        seconds, plays = seconds or _USUAL_SONG_SECONDS, self._by_item.get(item, [])
        if any(play.is_play and play.time == began for play in plays):
            plays[:] = [play for play in plays if play.time != began]
            return None
        for play in plays:
            # Jellyfin's plug-in for listens may give the end of a song as its time.
            earliest = began - _slack(seconds) - (seconds if play.id.startswith(WEBHOOK) else 0)
            is_other_way = play.is_play and not play.id.startswith(LISTEN)
            if is_other_way and earliest <= play.time <= began + seconds + _slack(seconds):
                # A stored play stands for one listen only.
                plays.remove(play)
                return None
        return self._row(LISTEN, item, began, began)

    def stop(self, usage: Usage, stopped: float, *, finished: bool) -> EventRow | None:
        """The event for a play that stopped at `usage.position`, or None if that is known already."""
        plays = [event for event in self._by_item.get(usage.item, []) if event.is_play]
        watched = _unfinished_seconds(plays) if usage.resumable else 0
        seconds = max((usage.position or (usage.seconds if finished else 0)) - watched, 0)
        began, slack = stopped - seconds, _slack(usage.seconds)
        if watched and not finished and seconds < self._shortest_sitting:
            return None
        for play in plays:
            is_own = play.id.startswith(WEBHOOK)
            before = min(slack, seconds / 2) if is_own else _PAUSE_SECONDS if usage.resumable and finished else slack
            is_alike = not usage.resumable or play.is_whole_play or (is_own and not finished and not watched)
            if is_alike and began - before <= play.time <= (began + before if is_own else stopped + slack):
                return None
        columns: dict[str, Any] = {"action": "finish"} if finished else {"played_seconds": round(seconds)}
        return self._row(WEBHOOK, usage.item, stopped // 1, _not_before(began, plays) if watched else began, **columns)

    def _id(self, way: str, item: str, what: object) -> str:
        """An event's id is stored, so it is a hash that does not give the user's name away."""
        return way + digest_iri("event", self._user, item, what).rpartition("/")[2]

    def _row(self, way: str, item: str, what: object, time: float, **columns: Any) -> EventRow:
        when = None if math.isnan(time) else datetime.fromtimestamp(time // 1, UTC)
        row = {"id": self._id(way, item, what), "user": self._user, "item": item, "time": when}
        return row | {"action": "select", "rating": None} | columns


def _seconds(time: datetime | None) -> float:
    """Whole epoch seconds, or NaN for no time or a placeholder such as the year 1. A time with no zone is UTC."""
    if time is None or not 1970 < time.year < 9999:
        return math.nan
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp() // 1


def _slack(seconds: float) -> float:
    """How far two reports of one play may disagree. It is under the item's length, so that a repeat is another play."""
    return min(max(seconds / 2, 1), 120)


def _since(plays: list[Stored], last: float, seconds: float) -> list[Stored]:
    """The stored plays that are the server's last play, or later. A server may time a song by its end."""
    earliest = last - seconds - _slack(seconds or _USUAL_SONG_SECONDS)
    return [play for play in plays if play.time >= (last if play.id.startswith(SYNC) else earliest)]


def _unfinished_seconds(plays: list[Stored]) -> float:
    """How much has been played since the item was last finished."""
    seconds = 0.0
    for play in plays:
        seconds = 0 if play.is_whole_play else seconds + play.part_seconds
    return seconds


def _not_before(time: float, plays: list[Stored]) -> float:
    """Sittings add up in the order of their times, so a new one must not come before those that it continues."""
    return max((known for known in (time, *(play.time for play in plays)) if not math.isnan(known)), default=math.nan)
