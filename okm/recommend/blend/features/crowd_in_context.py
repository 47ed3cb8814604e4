"""How much more than usual everyone chooses it at this time and in this context. It serves a thin history."""

import numpy as np

from okm.compiling import Ints, Matrix, Vector, compiled, helper
from okm.knowledge.arrays import NONE, Codes, Floats
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.clock import ALIKE, FIRST_DIMENSION, KERNELS, SLOTS
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Feature
from okm.recommend.blend.wording import Wording

# Only the most used options and values are counted. The rest have too few events to show a lift.
_OPTIONS, _VALUES, _LEAST_USES = 4000, 256, 3
_KERNELS = {"hour": 0.3, "hours_weekday": 0.2}
_KERNEL_COUNT = len(_KERNELS)


class CrowdInContext(Feature):
    name = reason = "crowd"

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        self.columns = [*map(Column, _KERNELS, _KERNELS.values())]
        self.columns += [Column("same", 0.2, about=dimension) for dimension in usage.dimensions]
        self._lifts, self._line_of_value = usage.table(_lifts)
        self._chosen = "it is chosen" if usage.users <= 1 else "people choose it"

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self._lifts, self._line_of_value)

    def explain(self, words: Wording, candidate: int, helps: bool, first: int, second: int, /) -> str:
        circumstance = _strongest(words.batch, words.at, self.first_column, candidate, helps)
        where = "in situations like this" if circumstance == NONE else words.present.texts[circumstance]
        return f"{self._chosen} {'more' if helps else 'less'} than usual {where}"


@compiled
def _fill(batch: Batch, column: int, lifts: Matrix, line_of_value: Ints) -> None:
    for request in batch.requests:
        context, values = request.context, request.values
        for kernel in range(_KERNEL_COUNT):
            _add_line(request, values[column + kernel], 1.0, lifts[request.slot * _KERNEL_COUNT + kernel])
        for dimension in range(len(context)):
            stated = 0
            for value in context[dimension]:
                stated += value != NONE
            for value in context[dimension]:
                if 0 <= value < len(line_of_value) and line_of_value[value] != NONE:
                    _add_line(
                        request, values[column + _KERNEL_COUNT + dimension], 1 / stated, lifts[line_of_value[value]]
                    )


@helper
def _add_line(request: BlendRequest, values: Vector, share: float, lifts: Vector) -> None:
    candidates = request.candidates
    for at in range(len(candidates)):
        values[at] += np.float32(share) * lifts[min(candidates[at].row, len(lifts) - 1)]


@compiled
def _strongest(batch: Batch, at: int, column: int, candidate: int, helps: bool) -> int:
    """The circumstance whose column says most in that direction, or NONE."""
    request, found, most = batch.requests[at], NONE, 0.0
    for way in range(_KERNEL_COUNT + len(request.context)):
        value = request.values[column + way, candidate] * (1 if helps else -1)
        if value > most and request.weights[column + way]:
            found, most = way if way < _KERNEL_COUNT else FIRST_DIMENSION + way - _KERNEL_COUNT, value
    return found


def _lifts(usage: Usage) -> tuple[Matrix, Ints]:
    """A table by row, with a line for each slot and kernel and then for each common value; and each value's line."""
    width = min(usage.blank, _OPTIONS) + 1
    column, weight = np.minimum(usage.row, width - 1), np.maximum(usage.reward, 0)
    usual = np.bincount(column, weight, width) / max(weight.sum(dtype=np.float64), 1e-9)

    def counted(line: Codes, lines: int) -> Floats:
        return np.bincount(line * width + column, weight, lines * width).reshape(lines, width).astype(np.float64)

    def as_lifts(observed: Floats, shrinkage: float) -> Floats:
        found: Floats = np.log((observed + shrinkage) / (observed.sum(1, keepdims=True) * usual + shrinkage))
        found[:, -1] = 0
        return found

    kernels = ALIKE[:, :, [KERNELS.index(name) for name in _KERNELS]].transpose(0, 2, 1).reshape(-1, SLOTS)
    by_slot = as_lifts(kernels @ counted(usage.past.slots[usage.situation].astype(np.int64), SLOTS), 3)

    values = usage.past.values.reshape(len(usage.past.slots), -1)
    events = np.bincount(usage.situation, minlength=len(values)).repeat(values.shape[1])
    uses = np.bincount(values.ravel() + 1, events, 1)[1:]
    common = np.flatnonzero(uses > np.sort(uses)[:-_VALUES].max(initial=_LEAST_USES - 1))
    line = np.full(len(uses) + 1, len(common))
    line[common] = np.arange(len(common))
    observed = np.zeros((len(common) + 1, width))
    for value in values.T:
        observed += counted(line[value][usage.situation], len(observed))
    table = np.concatenate([by_slot, as_lifts(observed[:-1], 5)]).astype(np.float32)
    return table, np.where(line < len(common), len(by_slot) + line, NONE).astype(np.int32)
