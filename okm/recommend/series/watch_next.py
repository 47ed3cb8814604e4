"""What a user is in the middle of: items that they have partly played, and the next episodes of their series.

Neither list has been through the policy.
"""

from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import NONE, Codes, Floats, positions
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.durations import Durations
from okm.recommend.request import Request
from okm.recommend.series.lines import EVENTS_READ, lines_of
from okm.recommend.series.running_order import RunningOrder


class Resumable(NamedTuple):
    item: int
    resume_seconds: float
    time: float
    """When it was last played, in epoch seconds, or NaN."""


class NextEpisode(NamedTuple):
    item: int
    previous: int
    """The episode that the user played last."""
    time: float
    """When that was, in epoch seconds, or NaN."""


def has_part_plays(request: Request) -> bool:
    """Whether there is anything that the user can resume."""
    return request.knowledge[Durations].any and bool(np.count_nonzero(request.entries["resume"]))


def resume_points(request: Request) -> dict[int, float]:
    """Where the user stopped, by item."""
    entries = request.entries.compress(request.entries["resume"] > 0)
    return dict(zip(entries["item"].tolist(), entries["resume"].astype(np.float64).round(2).tolist(), strict=True))


def resume_seconds(request: Request, items: Codes) -> Floats:
    """Where the user stopped in each item, or 0."""
    entries = request.entries
    if not len(entries):
        return np.zeros(len(items))
    at, found = positions(entries["item"], items)
    return np.where(found, entries["resume"][at], 0).astype(np.float64).round(2)


def partly_played(request: Request, limit: int) -> list[Resumable]:
    """The latest first. Music, radio and other services that people return to are left out."""
    knowledge = request.knowledge
    if not has_part_plays(request):
        return []
    plays = request.events[np.flatnonzero(request.events["part_seconds"])[::-1]]
    catalogue, repeats = knowledge[Catalogue], knowledge[Services].usually_repeats
    found: dict[int, Resumable] = {}
    stops = resume_seconds(request, plays["item"])
    for item, seconds, time in zip(plays["item"].tolist(), stops.tolist(), plays["time"].tolist(), strict=True):
        if len(found) == limit:
            break
        if seconds and item < catalogue.size and catalogue.ids[item] and repeats[catalogue.service[item]] <= 0:
            found.setdefault(item, Resumable(item, seconds, time))
    return list(found.values())


def next_episodes(request: Request, limit: int) -> list[NextEpisode]:
    """One for each series that the user follows, the latest played first.

    A series is left out if the user skipped or disliked their last episode of it, or is in the middle of one.
    """
    order = request.knowledge[RunningOrder]
    if not order.count:
        return []
    events = request.events[-EVENTS_READ:][::-1]
    plays = np.flatnonzero((order.series_of(events["item"]) != NONE) & ~events["false_start"])
    plays = plays[order.position[events["item"][plays]] < order.extras[order.series_of(events["item"][plays])]]
    latest = plays[np.sort(np.unique(order.series_of(events["item"][plays]), return_index=True)[1])]
    latest = latest[events["reward"][latest] > 0]
    series = order.series_of(events["item"][latest])
    firsts, ends = lines_of(order.tables, request.events, request.entries, series, 1)
    has_first = np.diff(ends, prepend=0) > 0
    latest, series = latest[has_first], series[has_first]
    previous, place = events["item"][latest], order.position[firsts]
    is_later = np.where(order.serial[series], place > order.position[previous], place < order.position[previous])
    due = np.flatnonzero(is_later & (place < order.extras[series]) & (resume_seconds(request, firsts) == 0))[:limit]
    return [*map(NextEpisode, firsts[due].tolist(), previous[due].tolist(), events["time"][latest[due]].tolist())]
