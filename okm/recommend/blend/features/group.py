"""The habits of the user's groups, which stand in for their own until they have some."""

import numpy as np

from okm.compiling import compiled
from okm.knowledge.arrays import NONE
from okm.recommend.blend.arithmetic import lift, log1p
from okm.recommend.blend.batch import Batch, Kernels
from okm.recommend.blend.candidates import candidate_of, take
from okm.recommend.blend.clock import ALIKE, KERNELS
from okm.recommend.blend.feature import Column, Feature
from okm.recommend.blend.features.habit import favourites
from okm.recommend.blend.wording import Wording

_PROPOSED = 60
HALF_EVENTS = 10
"""With this many events of their own, a user's group counts half."""
_KERNEL = KERNELS.index("hours")


class Group(Feature):
    name = reason = "group"
    has_quota = False
    columns = tuple(Column(name, prior, fitted=False) for name, prior in (("habit", 0.8), ("hours", 1), ("same", 0.5)))

    def propose(self, batch: Batch) -> None:
        _propose(batch)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, ALIKE)

    def explain(self, words: Wording, candidate: int, helps: bool, first: int, second: int, /) -> str:
        where, hits, size = words.tally(helps, id=words.ids.item(candidate), group=True)
        return f"others in the group chose it {hits} of {size} times {where}".rstrip()


@compiled
def _propose(batch: Batch) -> None:
    for at in range(len(batch.requests)):
        if len(batch.groups[at].choices):
            take(batch.requests[at], favourites(batch.groups[at]), _PROPOSED, False)


@compiled
def _fill(batch: Batch, column: int, kernels: Kernels) -> None:
    for number in range(len(batch.requests)):
        request, group = batch.requests[number], batch.groups[number]
        history, choices, values, ways = group.history, group.choices, request.values, 1 + len(group.same)
        if not len(history):
            continue
        # Events count by how like the present they are: by the clock, and in each dimension.
        observed, totals = np.zeros((len(choices), ways)), np.zeros(ways)
        for at in range(len(history)):
            event = history[at]
            for way in range(ways):
                alike = group.same[way - 1, at] if way else kernels[request.slot, event.slot, _KERNEL]
                observed[event.choice, way] += event.weight * alike
                totals[way] += event.weight * alike
        share = HALF_EVENTS / (HALF_EVENTS + len(request.events))
        for at in range(len(choices)):
            candidate = candidate_of(request, choices[at].id)
            if candidate != NONE:
                values[column, candidate] = share * log1p(choices[at].weight / 0.5)
                for way in range(ways):
                    more = lift(observed[at, way], totals[way] * choices[at].share, 1.0)
                    values[column + 1 + min(way, 1), candidate] += share * more
