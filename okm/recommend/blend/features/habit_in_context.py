"""How much more than usual the user chooses it at this time, and in each dimension's present value."""

from math import exp

import numpy as np

from okm.compiling import Vector, compiled
from okm.knowledge.arrays import NONE
from okm.recommend.blend.arithmetic import lift
from okm.recommend.blend.batch import Batch, Kernels
from okm.recommend.blend.candidates import any_is_candidate
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.clock import ALIKE, KERNELS
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Feature, above
from okm.recommend.blend.relevance import relevance
from okm.recommend.blend.wording import Wording

# A cautious and a bold reading of the same counts. The fit mixes them.
_CAUTIOUS, _BOLD = 1.5, 0.25
_CLOCK_PRIORS = (0.3, 0.2, 0.2, 0.1, 0.15, 0.1, 0.1)


class HabitInContext(Feature):
    name = reason = "context"
    screens = True

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        bold = [*map(Column, KERNELS, _CLOCK_PRIORS), Column("together", 0.2)]
        bold += [Column("same", 0.4, about=dimension) for dimension in usage.dimensions]
        self.columns = [*(each._replace(name=f"{each.name}_cautious", prior=0.0) for each in bold), *bold]
        # That it is chosen more than usual may tell more, or less, than that it is chosen less.
        self.columns += [above(kernel, 0.1) for kernel in ("hour", "hours_weekpart", "hour_weekday", "weekpart")]
        self._relevance = usage.table(relevance)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, ALIKE, self._relevance)

    def explain(self, words: Wording, candidate: int, helps: bool, first: int, second: int, /) -> str:
        where, hits, size = words.tally(helps, id=words.ids.item(candidate))
        if not where:
            return f"chosen {'more' if helps else 'less'} than usual in situations like this"
        return f"chosen {'' if helps or not hits else 'only '}{hits} of {size} time{'s' * (size != 1)} {where}"


@compiled
def _fill(batch: Batch, column: int, kernels: Kernels, relevance: Vector) -> None:
    """Each past event counts by how like the present it is: by each kernel, in all dimensions, and in each one."""
    together = len(KERNELS)
    ways = together + 1 + len(relevance)
    for request in batch.requests:
        history, choices, same, values = request.history, request.choices, request.same, request.values
        if not any_is_candidate(choices):
            continue
        observed, totals = np.zeros((len(choices), ways), np.float32), np.zeros(ways, np.float32)
        alike = np.empty(ways, np.float32)
        for at in range(len(history)):
            event, distance = history[at], 0.0
            for kernel in range(together):
                alike[kernel] = kernels[request.slot, event.slot, kernel]
            for dimension in range(len(relevance)):
                alike[together + 1 + dimension] = same[dimension, at]
                distance += 3 * relevance[dimension] * (1 - same[dimension, at])
            alike[together] = exp(-distance) if distance else 1
            for way in range(ways):
                observed[event.choice, way] += event.weight * alike[way]
                totals[way] += event.weight * alike[way]
        for at in range(len(choices)):
            candidate, share = choices[at].candidate, choices[at].share
            for way in range(ways if candidate != NONE else 0):
                values[column + way, candidate] = lift(observed[at, way], totals[way] * share, _CAUTIOUS)
                values[column + ways + way, candidate] = lift(observed[at, way], totals[way] * share, _BOLD)
