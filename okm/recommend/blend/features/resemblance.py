"""How much of an unused item is made up of the items that the user liked. `item_kernel.py` says what it is made up of.

It is exact and so bounded: it takes part only where a few thousand items at most are unused, and once it is fitted.
"""

from collections.abc import Sequence

import numpy as np

from okm.attributes.index import Attributes, current_attributes
from okm.compiling import Ints, Vector, compiled, helper
from okm.knowledge.arrays import NONE, Floats
from okm.recommend.blend.arithmetic import log
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.content_feature import CROWDED, UNUSED, ContentFeature, verdict_of, you_did
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column
from okm.recommend.blend.item_kernel import MOST_UNUSED, UNITS, KernelWeights, Shorts, solve_kernel
from okm.recommend.blend.regression_sample import described_rows, sample_of, saved_regression
from okm.recommend.blend.wording import Wording

# The time to solve grows with the cube of the sample, so the rounds of a fit make do with a smaller one.
_FEWEST_ITEMS, _MOST_ITEMS, _MOST_IN_A_ROUND = 200, 4_000, 2_000
_EVENTS_READ = 500
# It counts half when the user's items in the sample add up to this much liking.
_HALF_TASTE = 6.0


class Resemblance(ContentFeature):
    name = reason = "resemblance"
    needs = (current_attributes,)
    columns: Sequence[Column] = (Column(UNUSED, 1.0, fitted=False),)
    parameters: Sequence[Column] = (Column("kernel", 0.0),)

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot, attributes: Attributes) -> None:
        super().__init__(usage)
        self._usage, self._attributes, self._rows = usage, attributes, described_rows(usage, attributes)
        self._weight = 0.0
        self._arrays: tuple[Shorts, Ints, Ints] | None = None
        items = catalogue.in_id_order["contents"]
        items = items[items < len(attributes.spans)]
        self._unused = items[attributes.is_described[items] & (usage.rows_by_id(catalogue.size)[items] == usage.blank)]
        self._applies = len(self._rows) >= _FEWEST_ITEMS and len(self._unused) <= MOST_UNUSED
        # Its column must not depend on which events a round of the fit holds out.
        if self.memory < CROWDED or attributes.described < _FEWEST_ITEMS:
            self.columns = self.parameters = ()

    def use_parameters(self, values: Floats, *, alone: bool = False) -> None:
        self._weight = float(values[0])
        if self._weight and self._applies and not self._arrays:
            self._arrays = self._prepare()

    def fill(self, batch: Batch) -> None:
        if self._weight and self._arrays:
            _fill(batch, self.first_column, self._weight, *self._arrays)

    def explain(self, words: Wording, candidate: int, helps: bool, first: int, second: int, /) -> str:
        assert self._arrays
        item, verdict = _chief_part(words.batch, words.at, candidate, *self._arrays) if helps else (NONE, 0)
        if item == NONE:
            return f"on the whole it is {'like' if helps else 'unlike'} your choices"
        return f"on the whole it resembles {you_did(words, item, verdict)}"

    def _prepare(self) -> tuple[Shorts, Ints, Ints]:
        """The weights; their row for each row of the usage; and their column for each item. Most have NONE."""
        usage, attributes = self._usage, self._attributes
        rows = sample_of(self._rows, _MOST_ITEMS if usage.basis else _MOST_IN_A_ROUND)
        solved = saved_regression(
            "resemblance",
            usage,
            attributes,
            self._rows,
            lambda: {"rows": rows, **solve_kernel(usage.ids[rows], self._unused, attributes)},
        )
        held = usage.table(_held_weights)
        if not held or held[0].solved is not solved:
            held[:] = [KernelWeights(solved)]
        places, columns = np.full(usage.blank + 1, NONE, np.int32), np.full(len(attributes.spans) + 1, NONE, np.int32)
        places[solved["rows"]] = np.arange(len(solved["rows"]))
        columns[self._unused] = held[0].columns_of(self._unused, attributes)
        return held[0].weights, places, columns


def _held_weights(usage: Usage) -> list[KernelWeights]:
    """A table of the usage outlasts edits to the catalogue, so each edit solves only for the items that it changes."""
    return []


@helper
def _sums(request: BlendRequest, weights: Shorts, places: Ints) -> tuple[Vector, float]:
    """By column: the sum of its weights, each times the user's liking for that item. And their liking in all."""
    sums, total = np.zeros(weights.shape[1], np.float32), 0.0
    for event in request.history[max(len(request.history) - _EVENTS_READ, 0) :]:
        if places[event.row] != NONE:
            row, liking = weights[places[event.row]], np.float32(event.lasting_liking / UNITS)
            for column in range(len(sums)):
                sums[column] += liking * np.float32(row[column])
            total += event.lasting_liking
    return sums, total


@compiled
def _fill(batch: Batch, column: int, weight: float, weights: Shorts, places: Ints, columns: Ints) -> None:
    """The value is 0 for an item that the user should like as much as the average one."""
    for request in batch.requests:
        candidates, sums, total = request.candidates, np.zeros(0, np.float32), 0.0
        for at in range(len(candidates)):
            own = columns[min(candidates[at].id, len(columns) - 1)]
            if own != NONE:
                if not len(sums):
                    sums, total = _sums(request, weights, places)
                times = (max(sums[own], 0) * len(weights) + _HALF_TASTE) / (total + _HALF_TASTE)
                request.values[column, at] = weight * log((times + 1) / 2)


@compiled
def _chief_part(batch: Batch, at: int, candidate: int, weights: Shorts, places: Ints, columns: Ints) -> tuple[int, int]:
    """The user's item that adds most to a candidate, with its verdict."""
    request = batch.requests[at]
    column, found, most = columns[request.candidates[candidate].id], (NONE, 0), 0.0
    for event in request.history[max(len(request.history) - _EVENTS_READ, 0) :]:
        part = event.lasting_liking * weights[places[event.row], column] if places[event.row] != NONE else 0.0
        if part > most:
            found, most = (event.id + 0, verdict_of(request, event)), part
    return found
