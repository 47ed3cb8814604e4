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
        sums, count = totals(visitor.own_at, np.array(rows), size), np.bincount(visitor.own_at)
        ago = np.fmin(visitor.last_time - past.time[order[count.cumsum() - 1]], np.inf)
        features = np.vstack([np.log1p(sums / 0.15), count > 0, count == 1, np.exp(ago / [[-DAY / 3], [-7 * DAY]])])
        among = f"the last {len(past):,}" if len(visitor.window) == WINDOW else f"{len(past):,}"

        def text(at: int, rising: bool, words: Words) -> str:
            return "the only choice so far" if len(past) == 1 else f"chosen {count[options.own[at]]} of {among} times"

        return Finding(text, taken(features, options.own))
