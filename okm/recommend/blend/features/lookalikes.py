"""Carries what the crowd did over to an item that nobody has used, from the items that are like it.

A ridge regression goes from the attributes and numbers of used items to their popularity and to the latent factors of
their audience. It reads a bounded sample of those items, so its cost does not grow with the catalogue.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from okm.attributes.index import ENTRY, FULL_WEIGHT, Attributes, current_attributes
from okm.compiling import IntMatrix, Ints, Matrix, Struct, Vector, compiled, helper, prefetch, summing_helper
from okm.knowledge.arrays import NONE, Codes, Floats, Mask
from okm.knowledge.cache_files import Arrays
from okm.recommend.blend.arithmetic import add_scaled, dot, roughly_by_weight
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.candidates import WANTED, items_with, take
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.content_feature import UNUSED, ContentFeature, must_search
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.factors import SMALLEST_CROWD
from okm.recommend.blend.feature import Column
from okm.recommend.blend.features.taste import latent_factors
from okm.recommend.blend.regression_sample import (
    choose_inputs,
    described_rows,
    find_inputs,
    sample_of,
    saved_regression,
)
from okm.recommend.blend.wording import Wording

_Entries = Annotated[NDArray[Any], ENTRY]
_Spans = Annotated[Codes, 2]
_Values = Annotated[Floats, 2]

_MOST_ITEMS = 4_000
_PENALTY, _STEPS = 5.0, 20
# A number is spread over the two nearest of some knots. So is each pair of the first few numbers, over a coarser grid.
_KNOTS, _GRID, _PAIRED, _NUMBER_WEIGHT = 9, 5, 4, 1.5
_LONGEST_ROW = 512
# How many items are looked at, and how many are proposed: where the crowd has offered little, and elsewhere.
_SEARCH, _GLANCE = (2_000, 160), (64, 6)


class _Inputs(Struct):
    """What makes an item's row of the regression. Its columns are a constant, the knots, the grids, the attributes."""

    entries: _Entries
    spans: _Spans
    path_counts: Mask
    column: Ints
    """By attribute, or NONE."""
    values: _Values
    """By measure and item."""
    knots: _Values
    pairs: IntMatrix


class _Model(Struct):
    inputs: _Inputs
    coefficients: Matrix
    factors: Matrix
    """By row of the usage."""
    mean: Vector
    weights: Vector
    """Of the popularity, and of the audience."""
    predicted: Matrix
    """By item: its factors and its popularity. They are worked out when first needed."""
    is_predicted: Mask


class Lookalikes(ContentFeature):
    name = reason = "lookalikes"
    needs = (current_attributes,)
    columns: Sequence[Column] = (Column(UNUSED, 1.0, fitted=False),)
    # The second is a quarter of the weight, so that it varies about as much as the others do.
    parameters: Sequence[Column] = (Column("popularity", 0.4), Column("audience", 0.5))

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot, attributes: Attributes) -> None:
        super().__init__(usage)
        rows = described_rows(usage, attributes)
        if usage.users < SMALLEST_CROWD or not len(rows):
            self.columns = self.parameters = ()
            return
        sample = sample_of(rows, _MOST_ITEMS)
        solved = saved_regression("lookalikes", usage, attributes, rows, lambda: _solve(usage, attributes, sample))
        coefficients, factors, size = solved["coefficients"], usage.table(latent_factors), len(attributes.spans)
        self._weights, inputs = np.zeros(2, np.float32), _inputs_for(solved, attributes)[0]
        predictions = np.zeros((size, coefficients.shape[1]), np.float32), np.zeros(size, np.bool_)
        self._model = _new_model(inputs, coefficients, factors, solved["mean"], self._weights, *predictions)

    def use_parameters(self, values: Floats, *, alone: bool = False) -> None:
        self._weights[:] = values * (1, 4)

    def propose(self, batch: Batch) -> None:
        _propose(batch, self._model, self.memory)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self._model)

    def explain(self, words: Wording, candidate: int, helps: bool, by_audience: int, second: int, /) -> str:
        if by_audience:
            return f"people with {'your' if helps else 'other'} taste{'s' * (not helps)} chose items like it"
        return "items like it are popular" if helps else "items like it are seldom chosen"


def _solve(usage: Usage, attributes: Attributes, rows: Codes) -> Arrays:
    chosen, factors = choose_inputs(usage.ids[rows], attributes, _KNOTS), usage.table(latent_factors)[rows]
    inputs, width = _inputs_for(chosen, attributes)
    mean, liking = factors.mean(0), np.bincount(usage.row, np.maximum(usage.reward, 0), usage.blank)
    targets = np.column_stack([factors - mean, np.log1p(liking[rows])]).astype(np.float32)
    return chosen | {"mean": mean, "coefficients": _ridge(_design(inputs, usage.ids[rows]), width, targets)}


def _inputs_for(chosen: Arrays, attributes: Attributes) -> tuple[_Inputs, int]:
    """With the number of columns."""
    column, values = find_inputs(chosen, attributes)
    pairs = np.array([*combinations(range(min(len(values), _PAIRED)), 2)], np.int32).reshape(-1, 2)
    first = 1 + len(values) * _KNOTS + len(pairs) * _GRID**2
    column[column != NONE] += first
    arrays = attributes.entries, attributes.spans, attributes.path_uses > 0, column, values, chosen["knots"], pairs
    return _new_inputs(*arrays), first + len(chosen["holders"])


def _ridge(design: tuple[Vector, Ints, Ints], width: int, targets: Matrix) -> Matrix:
    """By conjugate gradients, for all the targets at once. SciPy's solvers take one at a time."""
    from scipy.sparse import csr_array

    rows = csr_array(design, (len(targets), width))
    columns, diagonal = rows.T.tocsr(), (rows.power(2).sum(0) + np.float32(_PENALTY))[:, None]
    solution, residual = np.zeros((width, targets.shape[1]), np.float32), columns @ targets
    direction = residual / diagonal
    size = (residual * direction).sum(0)
    for _ in range(_STEPS):
        image = columns @ (rows @ direction) + _PENALTY * direction
        step = size / ((direction * image).sum(0) + 1e-20)
        solution += step * direction
        residual -= step * image
        scaled = residual / diagonal
        former, size = size, (residual * scaled).sum(0)
        direction = scaled + size / (former + 1e-20) * direction
    return solution


@compiled
def _new_inputs(
    entries: _Entries, spans: _Spans, path_counts: Mask, column: Ints, values: _Values, knots: _Values, pairs: IntMatrix
) -> _Inputs:
    inputs = _Inputs()
    inputs.entries, inputs.spans, inputs.path_counts, inputs.column = entries, spans, path_counts, column
    inputs.values, inputs.knots, inputs.pairs = values, knots, pairs
    return inputs


@helper
def _place(knots: Floats, value: float) -> float:
    """From 0 at the first knot to just under 1 at the last."""
    at = 0
    while at < _KNOTS - 2 and knots[at + 1] < value:
        at += 1
    between = (value - knots[at]) / max(knots[at + 1] - knots[at], 1e-12)
    return (at + min(max(between, 0), 0.9999)) / (_KNOTS - 1)


@helper
def _write_row(inputs: _Inputs, item: int, columns: Ints, values: Vector) -> int:
    """Returns its length."""
    columns[0], values[0], count, first = 0, 1, 1, 1
    places = np.empty(len(inputs.knots))
    for number in range(len(places)):
        value = inputs.values[number, item]
        places[number] = NONE if np.isnan(value) else _place(inputs.knots[number], value)
        for knot in range(_KNOTS if places[number] >= 0 else 0):
            columns[count], values[count] = (
                first + knot,
                _NUMBER_WEIGHT * (1 - abs(places[number] * (_KNOTS - 1) - knot)),
            )
            count += values[count] > 0
        first += _KNOTS
    for pair in inputs.pairs:
        one, other = places[pair[0]] * (_GRID - 1), places[pair[1]] * (_GRID - 1)
        for cell in range(_GRID * _GRID if min(one, other) >= 0 else 0):
            share = max(1 - abs(one - cell // _GRID), 0) * max(1 - abs(other - cell % _GRID), 0)
            columns[count], values[count] = first + cell, _NUMBER_WEIGHT * share
            count += share > 0
        first += _GRID * _GRID
    for entry in inputs.entries[inputs.spans[item, 0] : inputs.spans[item, 2]]:
        columns[count], values[count] = inputs.column[entry.attribute], entry.weight / FULL_WEIGHT
        count += columns[count] != NONE and inputs.path_counts[entry.path]
    return count


@compiled
def _design(inputs: _Inputs, items: Ints) -> tuple[Vector, Ints, Ints]:
    """The three arrays of a sparse matrix with a row for each item."""
    columns, values = np.empty(_LONGEST_ROW * len(items), np.int32), np.empty(_LONGEST_ROW * len(items), np.float32)
    starts = np.zeros(len(items) + 1, np.int32)
    for at in range(len(items)):
        starts[at + 1] = starts[at] + _write_row(inputs, items[at], columns[starts[at] :], values[starts[at] :])
    return values[: starts[-1]], columns[: starts[-1]], starts


@compiled
def _new_model(
    inputs: _Inputs,
    coefficients: Matrix,
    factors: Matrix,
    mean: Vector,
    weights: Vector,
    predicted: Matrix,
    is_predicted: Mask,
) -> _Model:
    model = _Model()
    model.inputs, model.coefficients, model.factors, model.mean = inputs, coefficients, factors, mean
    model.weights, model.predicted, model.is_predicted = weights, predicted, is_predicted
    return model


@helper
def _predict(model: _Model, item: int) -> None:
    """An item of which nothing is known keeps its zeros."""
    columns, values = np.empty(_LONGEST_ROW, np.int32), np.empty(_LONGEST_ROW, np.float32)
    model.is_predicted[item] = True
    if model.inputs.spans[item, 0] < model.inputs.spans[item, 2]:
        for place in range(_write_row(model.inputs, item, columns, values)):
            add_scaled(model.predicted[item], values[place], model.coefficients[columns[place]])


@helper
def _taste(request: BlendRequest, model: _Model) -> Vector:
    """The direction of the user's items in the latent factors, times its weight."""
    factors, mean, taste, total = model.factors, model.mean, np.zeros(len(model.mean), np.float32), 0.0
    for event in request.history:
        for factor in range(len(taste)):
            taste[factor] += event.lasting_liking * factors[event.row, factor]
        total += event.lasting_liking * (event.row != len(factors) - 1)
    add_scaled(taste, -total, mean)
    scale = model.weights[1] / (np.sqrt(dot(taste, taste)) + 0.5)
    for factor in range(len(taste)):
        taste[factor] *= scale
    return taste


@summing_helper
def _audience(taste: Vector, predicted: Matrix, item: int) -> Any:
    total = np.float32(0)
    for factor in range(len(taste)):
        total += taste[factor] * predicted[item, factor]
    return total


@compiled
def _fill(batch: Batch, column: int, feature: int, model: _Model) -> None:
    blank, predicted, is_predicted = len(model.factors) - 1, model.predicted, model.is_predicted
    for request in batch.requests:
        candidates, taste = request.candidates, _taste(request, model)
        for at in range(len(candidates)):
            item = candidates[at].id
            if candidates[at].row == blank and item < len(predicted):
                if not is_predicted[item]:
                    _predict(model, item)
                popularity = model.weights[0] * max(predicted[item, -1], 0)
                audience = _audience(taste, predicted, item)
                request.values[column, at] = popularity + audience
                request.evidence[feature, at, 0] = abs(audience) > popularity


@compiled
def _propose(batch: Batch, model: _Model, memory: float) -> None:
    """The best of the unused items, which lie at the end of the list of popular ones."""
    blank, predicted, is_predicted = len(model.factors) - 1, model.predicted, model.is_predicted
    for request in batch.requests:
        tables, (looked_at, wanted) = request.tables, _SEARCH if must_search(request, memory) else _GLANCE
        items = tables.popular if request.service == NONE else items_with(tables, request.service)
        options, taste, count = tables.options, np.zeros(0, np.float32), 0
        pool, pulls = np.empty(looked_at, np.int32), np.empty(looked_at, np.float32)
        items = items[max(len(items) - looked_at, 0) :]
        for item in items:
            prefetch(options, item)
            prefetch(predicted, item)
        for item in items:
            if options[item].row == blank and item < len(predicted):
                if not is_predicted[item]:
                    _predict(model, item)
                if not len(taste):
                    taste = _taste(request, model)
                pool[count] = item
                pulls[count] = np.exp(model.weights[0] * predicted[item, -1] + _audience(taste, predicted, item))
                count += 1
        take(request, roughly_by_weight(pool[:count], pulls[:count]), wanted * request.wanted // WANTED, True)
