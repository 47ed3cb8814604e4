"""How much, how lately and on how many days the user chose it."""

from math import exp, sqrt
from typing import Any

import numpy as np

from okm.compiling import Ints, Vector, compiled, helper
from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.cache_files import Arrays
from okm.recommend.blend.arithmetic import log, log1p, roughly_by_weight
from okm.recommend.blend.batch import Batch, BlendRequest, Choices
from okm.recommend.blend.candidates import any_is_candidate, take
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.clock import DAY
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Decay, Feature, above
from okm.recommend.blend.features.popularity import audience_sizes
from okm.recommend.blend.wording import Wording

_PROPOSED = 100
LATELY_FADING = 0.5 ** (1 / 20)
# A weight of this size counts as a first step on the logarithmic scale.
_SMALL_WEIGHT = 0.15


class Habit(Feature):
    name = reason = "habit"
    screens = True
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
        Column("weeks_kept_up", 0.0),
        Column("overdue", 0.0),
        Column("since_first", 0.0),
        Column("since_last", 0.0),
        Column("seldom", 0.0),
        Column("service_returns", 0.0),
        *(above(name, 3.0) for name in ("ever", "faded", "lately")),
    )

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        self._returns = _return_rates(usage, catalogue)

    def propose(self, batch: Batch) -> None:
        _propose(batch)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self._returns)

    def explain(self, words: Wording, candidate: int, helps: bool, uses: int, all_uses: int, /) -> str:
        if all_uses == 1:
            return "the only choice so far"
        return f"chosen {uses:,} of {'the last ' if words.is_long else ''}{all_uses:,} times"


def _return_rates(usage: Usage, catalogue: CatalogueSnapshot) -> Vector:
    """By service, with NONE last: the logarithm of how much more than usual people come back to its items."""
    rates, users = np.zeros(catalogue.service_count + 1, np.float32), usage.table(audience_sizes)[:-1]
    if usage.step == "contents" and len(users):
        services, returns = catalogue.service[usage.ids] % len(rates), usage.table(_returning_users)
        expected = np.bincount(services, users, len(rates)) * returns.sum() / users.sum()
        rates[:] = np.log((np.bincount(services, returns, len(rates)) + 5) / (expected + 5))
    return rates


def _returning_users(usage: Usage) -> Codes:
    """By row: how many users have more than one event on it."""

    def count(usage: Usage) -> Arrays:
        pairs, events = np.unique(usage.row.astype(np.int64) * usage.users + usage.user, return_counts=True)
        return {"users": np.bincount(pairs[events > 1] // usage.users, minlength=usage.blank)}

    found: Codes = usage.saved("returns", count)["users"]
    return found


@helper
def unfamiliarity(choices: Choices, candidate: Any) -> float:
    """From 1 for an option that the user has chosen once at most, to near 0 for a firm habit.

    The less their own events say of an option, the more it counts what is known of others like it.
    """
    return 1.0 if candidate.choice == NONE else 1 / sqrt(choices[candidate.choice].uses)


@compiled
def _propose(batch: Batch) -> None:
    for request in batch.requests:
        repeats, may_return = request.tables.repeats, False
        for event in request.history:
            may_return |= repeats[event.service] or event.false_start
        # What was left unfinished is offered again in any service, and only the entries tell that.
        if may_return or len(request.entries):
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
def _fill(batch: Batch, column: int, feature: int, returns: Vector) -> None:
    for request in batch.requests:
        history, choices, values, evidence = request.history, request.choices, request.values, request.evidence
        if not any_is_candidate(choices):
            continue
        candidates, size, all_uses = request.candidates, len(choices), 0.0
        ever, lately, daily, damped_uses = np.zeros((4, size))
        # Positions in the history.
        first, last = np.zeros((2, size), np.int64)
        for position in range(len(history)):
            event = history[position]
            at = event.choice
            if not ever[at]:
                first[at] = position
            if not ever[at] or np.floor(event.time / DAY) != np.floor(history[last[at]].time / DAY):
                daily[at] += event.weight
            ever[at] += event.reward
            damped_uses[at] += 1 + log(event.count)
            last[at], all_uses = position, all_uses + event.count
        fading = 1.0
        for back in range(len(history)):
            lately[history[-1 - back].choice] += history[-1 - back].reward * fading
            fading *= LATELY_FADING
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
            days_ago = (history[-1].time - history[last[at]].time) / DAY
            if days_ago < 100:
                values[column + 7, candidate] = exp(-3 * days_ago) if days_ago < 5 else 0
                values[column + 8, candidate] = exp(-days_ago / 7)
            # Then weeks_kept_up, overdue, since_first, since_last, seldom and service_returns.
            weeks = (history[last[at]].time - history[first[at]].time) / (7 * DAY)
            values[column + 9, candidate] = log1p(weeks) if weeks > 0 else 0
            # About how many uses have been missed since the last, at the rate that the user had kept up.
            missed = (damped_uses[at] - 1) * (len(history) - last[at]) / (last[at] - first[at] + 10)
            values[column + 10, candidate] = log1p(missed)
            values[column + 11, candidate] = log(len(history) - first[at])
            values[column + 12, candidate] = log(len(history) - last[at])
            seldom, service = unfamiliarity(choices, candidates[candidate]), candidates[candidate].service
            values[column + 13, candidate] = seldom
            values[column + 14, candidate] = seldom * returns[min(service, len(returns) - 1)]
            evidence[feature, candidate, 0], evidence[feature, candidate, 1] = choice.uses, min(all_uses, 2e9)
