"""How much more than usual everyone chooses it at this time and in this context. It serves a thin history."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from okm.compiling import Ints, Matrix, Vector, compiled, helper
from okm.knowledge.arrays import NONE, Codes, Floats
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.clock import ALIKE, FIRST_DIMENSION, KERNELS, SLOTS
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Feature
from okm.recommend.blend.features.habit import unfamiliarity
from okm.recommend.blend.wording import Wording

# Only the most used options and values are counted. The rest have too few events to show a lift.
_OPTIONS, _VALUES, _LEAST_USES = 4000, 256, 3
_KERNELS = {"hour": 0.3, "hours_weekday": 0.2}
_KERNEL_COUNT = len(_KERNELS)
# An item's service is judged by this one of them.
_SERVICE_KERNEL = 1


class CrowdInContext(Feature):
    name = reason = "crowd"

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        self.columns = [*map(Column, _KERNELS, _KERNELS.values())]
        self.columns += [Column("same", 0.2, about=dimension) for dimension in usage.dimensions]
        self._service_lifts = np.zeros((0, 0), np.float32)
        if usage.step == "contents" and len(catalogue.in_id_order["services"]) > 1:
            self.columns.append(Column("service", 0.2))
            width = catalogue.service_count + 1
            by_slot = _lifts_by_slot(usage, catalogue.service[usage.ids][usage.row] % width, width)
            self._service_lifts = by_slot[_SERVICE_KERNEL::_KERNEL_COUNT].astype(np.float32, order="C")
        self._lifts, self._line_of_value = usage.table(_lifts)
        self._chosen = "{} is chosen" if usage.users <= 1 else "people choose {}"

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self._lifts, self._line_of_value, self._service_lifts)

    def explain(self, words: Wording, candidate: int, helps: bool, first: int, second: int, /) -> str:
        way, what = _strongest(words.batch, words.at, self.first_column, len(self.columns), candidate, helps), "it"
        if way == len(self.columns) - 1 and len(self._service_lifts):
            way, what = _SERVICE_KERNEL, "its service"
        circumstance = way if way < _KERNEL_COUNT else FIRST_DIMENSION + way - _KERNEL_COUNT
        where = "in situations like this" if way == NONE else words.present.texts[circumstance]
        return f"{self._chosen.format(what)} {'more' if helps else 'less'} than usual {where}"


@compiled
def _fill(batch: Batch, column: int, lifts: Matrix, line_of_value: Ints, service_lifts: Matrix) -> None:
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
        if len(service_lifts):
            candidates, choices, by_service = request.candidates, request.choices, service_lifts[request.slot]
            for at in range(len(candidates)):
                lift = by_service[min(candidates[at].service, len(by_service) - 1)]
                values[column + _KERNEL_COUNT + len(context), at] = lift * unfamiliarity(choices, candidates[at])


@helper
def _add_line(request: BlendRequest, values: Vector, share: float, lifts: Vector) -> None:
    candidates = request.candidates
    for at in range(len(candidates)):
        values[at] += np.float32(share) * lifts[min(candidates[at].row, len(lifts) - 1)]


@compiled
def _strongest(batch: Batch, at: int, column: int, count: int, candidate: int, helps: bool) -> int:
    """Which of the feature's columns says most in that direction, or NONE."""
    request, found, most = batch.requests[at], NONE, 0.0
    for way in range(count):
        value = request.values[column + way, candidate] * (1 if helps else -1)
        if value > most and request.weights[column + way]:
            found, most = way, value
    return found


def _counted(usage: Usage, line: Codes, lines: int, column: Codes, width: int) -> Floats:
    """The events' rewards, by line and column."""
    sums = np.bincount(line * width + column, np.maximum(usage.reward, 0), lines * width)
    return sums.reshape(lines, width).astype(np.float64)


def _as_lifts(observed: Floats, usual: NDArray[Any], shrinkage: float) -> Floats:
    """`usual` has each column's reward in all. The last column stands for the rest, and has no lift."""
    expected = observed.sum(1, keepdims=True) * usual / max(usual.sum(), 1e-9)
    found: Floats = np.log((observed + shrinkage) / (expected + shrinkage))
    found[:, -1] = 0
    return found


def _lifts_by_slot(usage: Usage, column: Codes, width: int) -> Floats:
    """A line for each slot and kernel."""
    kernels = ALIKE[:, :, [KERNELS.index(name) for name in _KERNELS]].transpose(0, 2, 1).reshape(-1, SLOTS)
    counts = _counted(usage, usage.past.slots[usage.situation].astype(np.int64), SLOTS, column, width)
    return _as_lifts(kernels @ counts, counts.sum(0), 3)


def _lifts(usage: Usage) -> tuple[Matrix, Ints]:
    """A table by row, with a line for each slot and kernel and then for each common value; and each value's line."""
    width = min(usage.blank, _OPTIONS) + 1
    column = np.minimum(usage.row, width - 1).astype(np.int64)
    by_slot, usual = _lifts_by_slot(usage, column, width), np.bincount(column, np.maximum(usage.reward, 0), width)
    values = usage.past.values.reshape(len(usage.past.slots), -1)
    events = np.bincount(usage.situation, minlength=len(values)).repeat(values.shape[1])
    uses = np.bincount(values.ravel() + 1, events, 1)[1:]
    common = np.flatnonzero(uses > np.sort(uses)[:-_VALUES].max(initial=_LEAST_USES - 1))
    line = np.full(len(uses) + 1, len(common))
    line[common] = np.arange(len(common))
    observed = np.zeros((len(common) + 1, width))
    for value in values.T:
        observed += _counted(usage, line[value][usage.situation], len(observed), column, width)
    table = np.concatenate([by_slot, _as_lifts(observed[:-1], usual, 5)]).astype(np.float32)
    return table, np.where(line < len(common), len(by_slot) + line, NONE).astype(np.int32)
