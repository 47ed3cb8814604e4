"""How much, how lately and on how many days the user chose it."""

import numpy as np

from okm.recommend.blend.clock import DAY
from okm.recommend.blend.shortlist import Shortlist
from okm.recommend.blend.signal import Feature, Finding, Gate, Signal, Words
from okm.recommend.blend.tallies import fading, taken, totals
from okm.recommend.blend.visitor import WINDOW, Options

_NOMINATED = 150


class Habit(Signal):
    name = reason = "habit"
    FEATURES = (
        Feature("ever", 0.1),
        Feature("faded", 0.4),
        Feature("lately", 0.25),
        Feature("days", 0.15),
        Feature("counted", 0.9),
        Feature("known", 0.3),
        Feature("once", -0.3),
        Feature("today", 0.0, Gate.TODAY),
        Feature("this_week", 0.2, Gate.WEEK),
    )

    def nominate(self, shortlist: Shortlist) -> None:
        shortlist.take(self.visitor.own[self.visitor.favourites], _NOMINATED)

    def assess(self, options: Options) -> Finding | None:
        if not options.known.any():
            return None
        visitor = self.visitor
        past, weight, size = visitor.past, visitor.weight, len(visitor.own)
        order = np.argsort(visitor.own_at, kind="stable")
        option, day = visitor.own_at[order], past.time[order] // DAY
        first_that_day = np.ones(len(past))
        first_that_day[order[1:]] = (option[1:] != option[:-1]) | (day[1:] != day[:-1])
        rows = [past.reward, weight, past.reward * fading(len(past), 20), weight * first_that_day]
        sums = totals(visitor.own_at, np.array([*rows, past.count, 1 + np.log(past.count)]), size)
        uses, last = sums[4], order[np.bincount(visitor.own_at).cumsum() - 1]
        ago = np.fmin(visitor.last_time - past.time[last], np.inf)
        # `counted` gives back what the logarithm took from rows that stand for many uses.
        amounts = np.log1p(sums[:4] / 0.15), np.log(uses / sums[5])
        features = np.vstack([*amounts, uses > 0, uses == 1, np.exp(ago / [[-DAY / 3], [-7 * DAY]])])
        total = int(uses.sum())
        among = f"the last {total:,}" if len(visitor.window) == WINDOW else f"{total:,}"

        def text(at: int, rising: bool, words: Words) -> str:
            count = int(uses[options.own[at]])
            return "the only choice so far" if total == 1 else f"chosen {count:,} of {among} times"

        return Finding(text, taken(features, options.own))
