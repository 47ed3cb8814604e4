"""How much, how lately and on how many days the user chose it."""

from math import exp

import numpy as np

from okm.compiling import Ints, compiled, helper
from okm.knowledge.arrays import NONE
from okm.recommend.blend.arithmetic import log, log1p, roughly_by_weight
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.candidates import take
from okm.recommend.blend.clock import DAY
from okm.recommend.blend.feature import Column, Decay, Feature, above
from okm.recommend.blend.wording import Wording

_PROPOSED = 100
_LATELY_FADING = 0.5 ** (1 / 20)
# A weight of this size counts as a first step on the logarithmic scale.
_SMALL_WEIGHT = 0.15


class Habit(Feature):
    name = reason = "habit"
    columns = (
        Column("ever", 0.1),
        Column("faded", 0.4),
        Column("lately", 0.25),
        Column("days", 0.15),
        Column("counted", 0.9),
        Column("known", 0.3),
        Column("once", -0.3),
        Column("today", 0.0, Decay.TODAY),
        Column("this_week", 0.2, Decay.WEEK),
        *(above(name, 3.0) for name in ("ever", "faded", "lately")),
    )

    def propose(self, batch: Batch) -> None:
        _propose(batch)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number)

    def explain(self, words: Wording, candidate: int, helps: bool, uses: int, all_uses: int, /) -> str:
        if all_uses == 1:
            return "the only choice so far"
        return f"chosen {uses:,} of {'the last ' if words.is_long else ''}{all_uses:,} times"


@compiled
def _propose(batch: Batch) -> None:
    for request in batch.requests:
        take(request, favourites(request), _PROPOSED, False)


@helper
def favourites(request: BlendRequest) -> Ints:
    """The ids of the choices, the most chosen first."""
    choices = request.choices
    ids, weights = np.empty(len(choices), np.int32), np.empty(len(choices), np.float32)
    for at in range(len(choices)):
        ids[at], weights[at] = choices[at].id, choices[at].weight
    return roughly_by_weight(ids, weights)


@compiled
def _fill(batch: Batch, column: int, feature: int) -> None:
    for request in batch.requests:
        history, choices, values, evidence = request.history, request.choices, request.values, request.evidence
        size = len(choices)
        ever, lately, daily, damped_uses = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
        last_time, all_uses = np.zeros(size), 0.0
        for event in history:
            at = event.choice
            if not ever[at] or np.floor(event.time / DAY) != np.floor(last_time[at] / DAY):
                daily[at] += event.weight
            ever[at] += event.reward
            damped_uses[at] += 1 + log(event.count)
            last_time[at], all_uses = event.time, all_uses + event.count
        fading = 1.0
        for back in range(len(history)):
            lately[history[-1 - back].choice] += history[-1 - back].reward * fading
            fading *= _LATELY_FADING
        for at in range(size):
            choice, candidate = choices[at], choices[at].candidate
            if candidate == NONE:
                continue
            values[column, candidate] = log1p(ever[at] / _SMALL_WEIGHT)
            values[column + 1, candidate] = log1p(choice.weight / _SMALL_WEIGHT)
            values[column + 2, candidate] = log1p(lately[at] / _SMALL_WEIGHT)
            values[column + 3, candidate] = log1p(daily[at] / _SMALL_WEIGHT)
            # This gives back what the logarithm took from rows that stand for many uses.
            values[column + 4, candidate] = log(choice.uses / damped_uses[at])
            values[column + 5, candidate] = 1
            values[column + 6, candidate] = choice.uses == 1
            days_ago = (history[-1].time - last_time[at]) / DAY
            if days_ago < 100:
                values[column + 7, candidate] = exp(-3 * days_ago) if days_ago < 5 else 0
                values[column + 8, candidate] = exp(-days_ago / 7)
            evidence[feature, candidate, 0], evidence[feature, candidate, 1] = choice.uses, min(all_uses, 2e9)
