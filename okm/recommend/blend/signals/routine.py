"""What follows what: the user's own choices straight after their latest one."""

import numpy as np

from okm.recommend.blend.signal import Feature, Finding, Gate, Signal, Words
from okm.recommend.blend.tallies import lift, taken
from okm.recommend.blend.visitor import Options


class Routine(Signal):
    name = reason = "routine"
    FEATURES = (Feature("next", 0.7, Gate.HOURS), Feature("again", 0.0, Gate.HOURS))

    def assess(self, options: Options) -> Finding | None:
        if not options.known.any():
            return None
        visitor = self.visitor
        last = int(visitor.chosen[-1])
        after = np.flatnonzero(visitor.chosen[:-1] == last) + 1
        followers, weight = visitor.own_at[after], visitor.weight[after]
        lifts = lift(np.bincount(followers, weight, len(visitor.own)), visitor.usual * weight.sum(), 1)

        def text(at: int, rising: bool, words: Words) -> str:
            if options.ids[at] == last:
                return "it was the last choice"
            hits = np.count_nonzero(followers == options.own[at])
            return f"came next {hits} of {len(after)} time{'s' * (len(after) != 1)} after {words.option(last)}"

        return Finding(text, taken(np.array([lifts, visitor.own == last]), options.own))
