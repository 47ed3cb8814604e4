"""What follows what: the user's own choices straight after their latest one."""

import numpy as np

from okm.compiling import compiled
from okm.knowledge.arrays import NONE
from okm.recommend.blend.arithmetic import lift
from okm.recommend.blend.batch import Batch
from okm.recommend.blend.feature import Column, Decay, Feature
from okm.recommend.blend.wording import Wording


class Routine(Feature):
    name = reason = "routine"
    # "next": how much more than usual the user chose the candidate after their last choice. "again": it is that choice.
    columns = (Column("next", 0.7, Decay.HOURS), Column("again", 0.0, Decay.HOURS))

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number)

    def explain(self, words: Wording, candidate: int, helps: bool, hits: int, size: int, /) -> str:
        last = words.last_choice()
        if words.ids[candidate] == last:
            return "it was the last choice"
        return f"came next {hits} of {size} time{'s' * (size != 1)} after {words.option(last)}"


@compiled
def _fill(batch: Batch, column: int, feature: int) -> None:
    for request in batch.requests:
        history, choices, values, evidence = request.history, request.choices, request.values, request.evidence
        weights, hits, all_weight, size = np.zeros(len(choices)), np.zeros(len(choices)), 0.0, 0
        # Count what followed each earlier time that the user made their last choice.
        for at in range(1, len(history)):
            if history[at - 1].id == history[-1].id:
                weights[history[at].choice] += history[at].weight
                hits[history[at].choice] += 1
                all_weight, size = all_weight + history[at].weight, size + 1
        # Write the two columns for each past choice that is a candidate. `explain` gets the evidence as its arguments.
        for at in range(len(choices)):
            candidate = choices[at].candidate
            if candidate != NONE:
                values[column, candidate] = lift(weights[at], choices[at].share * all_weight, 1.0)
                values[column + 1, candidate] = choices[at].id == history[-1].id
                evidence[feature, candidate, 0], evidence[feature, candidate, 1] = hits[at], size
