"""The habits of the user's groups, which stand in for their own until they have some."""

import numpy as np

from okm.knowledge.arrays import NONE
from okm.recommend.blend.clock import KERNELS
from okm.recommend.blend.shortlist import Shortlist
from okm.recommend.blend.signal import Feature, Finding, Signal, Words
from okm.recommend.blend.tallies import Array, lift, locate, taken, totals
from okm.recommend.blend.visitor import Options
from okm.recommend.blend.world import Now

_NOMINATED = 60
# With this many events of their own, a user's group counts half.
_HALF = 10


def group_share(events: int) -> float:
    return _HALF / (_HALF + events)


class Group(Signal):
    name = reason = "group"
    contextual, fitted = True, False
    FEATURES = (Feature("habit", 0.8), Feature("hours", 1.0), Feature("same", 0.5))

    def nominate(self, shortlist: Shortlist) -> None:
        if group := self.visitor.group:
            shortlist.take(group.own[group.favourites], _NOMINATED)

    def assess(self, options: Options) -> Finding | None:
        group, share = self.visitor.group, group_share(len(self.visitor.window))
        if group is None or not len(group.past):
            return None
        theirs = locate(group.own, options.ids)

        def in_context(now: Now) -> Array:
            alike = np.vstack([group.clock(now)[KERNELS.index("hours")], group.same(now)]) * group.weight
            lifts = lift(totals(group.own_at, alike, len(group.own)), alike.sum(1)[:, None] * group.usual, 1.0)
            return taken(share * np.array([np.log1p(group.own_weight / 0.5), lifts[0], lifts[1:].sum(0)]), theirs)

        def text(at: int, rising: bool, words: Words) -> str:
            events = np.flatnonzero(group.own_at == theirs[at])
            row, hits, size = group.tally(words.now, events, rising, words.telling)
            if row == NONE:
                count = group.past.count
                return f"others in the group chose it {count[events].sum():.0f} of {count.sum():.0f} times"
            return f"others in the group chose it {hits} of {size} times {words.circumstances[row]}"

        return Finding(text, in_context=in_context)
