"""What a user is in the middle of: items that they have partly played, and the next episodes of their series.

Neither list has been through the policy.
"""

from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import NONE, Codes, Floats, positions
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.durations import Durations
from okm.recommend.request import Request


class Resumable(NamedTuple):
    item: int
    resume_seconds: float
    time: float
    """When it was last played, in epoch seconds, or NaN."""


def resume_seconds(request: Request, items: Codes) -> Floats:
    """Where the user stopped in each item, or 0."""
    entries = request.entries
    if not len(entries):
        return np.zeros(len(items))
    at, found = positions(entries["item"], items)
    return np.where(found, entries["resume"][at], 0.0)


def partly_played(request: Request, limit: int) -> list[Resumable]:
    """The latest first. Music, radio and other services that people return to are left out."""
    knowledge = request.knowledge
    if not knowledge[Durations].any:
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
