"""What the features share that read the items themselves, and so need no events about them.

Each is a weighted sum of its own `parameters`, one for each path or number, which `content_fitting.py` fits against the
whole catalogue. For an item that nobody has used, that sum counts in full. For the others the blend's own fit says how
much it adds to what the crowd's events tell.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from okm.compiling import Ints, Matrix, Vector, compiled, helper
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.candidates import has_few_used
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.factors import trust
from okm.recommend.blend.feature import Column, Feature
from okm.recommend.blend.user_history import find_note
from okm.recommend.blend.wording import Wording

UNUSED = "unused"
"""The name of the column for items that nobody has used."""
CHOSE, LIKED, DISLIKED = 0, 1, 2
_VERDICTS = ("chose", "liked", "did not like")

# Where there is no crowd, the latest choice has this weight. Half is left four choices back, and a fifth after ten.
_LATEST_WEIGHT = 2.0
# A user's mood has a half-life of two choices.
_MOOD_FADING = 0.5 ** (1 / 2)
SHORT_HISTORY = 5
"""For a used item, the first column counts in full after one choice, and not at all after this many."""
_READ_IN_FULL, _MOOD_EVENTS = 40, 12
CROWDED = 0.3
"""From this `memory` on, there is a crowd to learn from."""


class ContentFeature(Feature):
    is_optional = True
    columns: Sequence[Column] = (
        Column(UNUSED, 1.0, fitted=False),
        Column("used", 1.0),
        Column("latest", 0.0),
        Column("seldom_used", 0.0),
        Column("latest_seldom_used", 0.0),
    )

    def __init__(self, usage: Usage) -> None:
        self.obscurity = usage.table(_obscurity)
        self.memory = memory_of(usage)


def _obscurity(usage: Usage) -> Vector:
    """By row: the fewer events an item has, the more is left for its content to tell. The blank row has 0."""
    return np.append(4 / np.sqrt(usage.counts[:-1] + 1), 0).astype(np.float32)


def memory_of(usage: Usage) -> float:
    """What an old choice weighs beside the latest one.

    A crowd's events tell what is chosen next, which leaves a user's lasting taste to the content. Where there is no
    crowd, the content has to follow the user's latest choices as well.
    """
    return min(0.03 + 1.2 * trust(usage) ** 2, 1.0)


def you_did(words: Wording, item: int, verdict: int) -> str:
    """Such as "Alien, which you liked"."""
    return f"{words.option(item)}, which you {_VERDICTS[verdict]}"


@helper
def recency(back: int) -> float:
    """The weight of an event that has so many after it, where there is no crowd."""
    return _LATEST_WEIGHT / (1 + back / 8 + back * back / 32)


@helper
def weigh_events(request: BlendRequest, memory: float, most: int) -> tuple[Ints, Matrix]:
    """Up to about `most` positions in the request's events, the latest first, and each one's weight in taste and mood.

    Of a long history only every few of the older events are read, and each of those stands for the ones left out.
    """
    events = request.events
    stride = max((len(events) - _READ_IN_FULL) // max(most - _READ_IN_FULL, 1) + 1, 1)
    positions, weights = np.empty(len(events), np.int32), np.zeros((len(events), 2), np.float32)
    count, back, mood = 0, 0, 1.0
    while back < len(events):
        step, event = 1 if back < _READ_IN_FULL else stride, events[len(events) - 1 - back]
        positions[count], liking = len(events) - 1 - back, event.liking
        lasting = event.lasting_liking if memory >= CROWDED else liking
        weights[count, 0] = step * (memory * lasting + (1 - memory) * recency(back) * liking)
        if back < _MOOD_EVENTS:
            weights[count, 1] = 2 * max(liking, 0) * mood
        count, back, mood = count + (liking != 0), back + step, mood * _MOOD_FADING
    return positions[:count], weights[:count]


@helper
def verdict_of(request: BlendRequest, event: Any) -> int:
    if event.liking < 0:
        return DISLIKED
    return LIKED if event.liking > 1 and request.notes[find_note(request.notes, event.id)].judged else CHOSE


@helper
def put_values(request: BlendRequest, column: int, obscurity: Vector, at: int, taste: Any, mood: Any) -> None:
    """Write a candidate's two sums into the columns of ContentFeature.

    What the crowd chose after one or two items is mostly what was current then. So after a short history the content
    counts in full for a used item too.
    """
    values, obscure, in_full = request.values, obscurity[np.uint32(request.candidates[at].row)], np.float32(1)
    if obscure:
        in_full = min(np.float32(max(SHORT_HISTORY - len(request.history), 0) / (SHORT_HISTORY - 1)), in_full) ** 2
        values[column + 1, at], values[column + 2, at] = taste - taste * in_full, mood
        values[column + 3, at], values[column + 4, at] = (taste - taste * in_full) * obscure, mood * obscure
    values[column, at] = taste * in_full


@compiled
def keep_those_with_unused(batch: Batch, some: Batch) -> bool:
    """`some` becomes the requests in which the first column counts for any candidate. Returns whether there is one."""
    some.requests = batch.requests[:0]
    for request in batch.requests:
        counts, blank = len(request.history) < SHORT_HISTORY, request.tables.options[-1].row
        for candidate in request.candidates:
            counts |= candidate.row == blank
        if counts:
            some.requests.append(request)
    return len(some.requests) > 0


@helper
def must_search(request: BlendRequest, memory: float) -> bool:
    """Whether it is up to the content to find the candidates."""
    return memory < CROWDED or (request.has_few_used if request.is_described else has_few_used(request))
