"""Lowers what a user has been shown again and again, and has not chosen."""

import numpy as np

from okm.compiling import Ints, compiled, helper
from okm.knowledge.arrays import NONE, Codes, Floats
from okm.knowledge.fields import Parameters
from okm.knowledge.history import History
from okm.model import Reason
from okm.recommend.blend.batch import WINDOW, Events
from okm.recommend.blend.clock import DAY
from okm.recommend.request import Request
from okm.recommend.series.running_order import RunningOrder
from okm.recommend.signal import Scores, in_order_of_size

# People overlook things, so this many impressions cost nothing.
_FREE = 2
# An impression counts half when the user's latest one is this much later, so an item gets another chance in time.
_HALF_LIFE = 30 * DAY


def with_unchosen_lowered(request: Request, candidates: Codes, scores: Scores) -> Scores:
    """For a user who has impressions. The episodes of a series sink together, since they stand in for each other."""
    knowledge = request.knowledge
    shown, series = knowledge[History].impressions[request.user], knowledge[RunningOrder].series
    counts = _times_unchosen(shown[-WINDOW:], request.events[-WINDOW:], series, candidates)
    losses = knowledge[Parameters]["impression_penalty"] * np.maximum(counts - _FREE, 0)

    def explain_all(positions: Codes) -> list[list[Reason]]:
        found = scores.reasons(positions)
        for number, at in enumerate(positions.tolist()):
            if loss := losses.item(at):
                reason = Reason("impressions", -loss, f"shown {counts[at]:.0f} times lately, and not chosen")
                found[number] = in_order_of_size([*found[number], reason])
        return found

    return Scores.explained_together(scores.values - losses, explain_all, scores.outputs)


@compiled
def _times_unchosen(shown: Events, events: Events, series: Ints, candidates: Codes) -> Floats:
    """For each candidate, its impressions since the user last chose it."""
    size = 64
    while size < 2 * len(shown):
        size *= 2
    # A hash table of what was shown.
    keys, counts, last_choice = np.full(size, NONE, np.int64), np.zeros(size), np.full(size, NONE, np.int64)
    for impression in shown:
        key = _key(series, impression.item)
        keys[_slot(keys, key)] = key
    for at in range(len(events)):
        if events[at].reward > 0:
            last_choice[_slot(keys, _key(series, events[at].item))] = at
    for impression in shown:
        slot = _slot(keys, _key(series, impression.item))
        if last_choice[slot] != NONE:
            choice = events[last_choice[slot]]
            # A comparison with a missing time is false, and then the order of recording decides.
            if impression.time < choice.time or (
                not impression.time > choice.time and impression.ordinal < choice.ordinal
            ):
                continue
        days = (shown[-1].time - impression.time) // DAY
        counts[slot] += impression.count * (0.5 ** (days * DAY / _HALF_LIFE) if days > 0 else 1.0)
    found = np.zeros(len(candidates))
    for at in range(len(candidates)):
        slot = _slot(keys, _key(series, candidates[at]))
        found[at] = counts[slot] if keys[slot] != NONE else 0
    return found


@helper
def _key(series: Ints, item: int) -> int:
    """An even number for an item and an odd one for a series. An event with no item gets 0."""
    one = series[min(item, len(series) - 1)]
    return 2 * item + 2 if one == NONE else 2 * int(one) + 1


@helper
def _slot(keys: Codes, key: int) -> int:
    """Where the key is, or else the free slot where it would go."""
    slot = (key * 40_503 >> 4) & (len(keys) - 1)
    while keys[slot] != NONE and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot
