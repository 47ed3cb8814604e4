"""How close an item's vector is to those of the user's items: the operator's own vectors, or a sentence model's."""

from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from okm.attributes.embeddings import Embeddings, current_embeddings
from okm.compiling import IntMatrix, Ints, Struct, Vector, compiled, helper, summing_helper
from okm.knowledge.arrays import NONE, Floats
from okm.recommend.blend.arithmetic import dot
from okm.recommend.blend.batch import Batch
from okm.recommend.blend.candidates import take
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.content_feature import (
    ContentFeature,
    must_search,
    put_values,
    verdict_of,
    weigh_events,
    you_did,
)
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column
from okm.recommend.blend.posting_walk import PostingLists, first_items, posting_lists
from okm.recommend.blend.wording import Wording

_Bytes = Annotated[NDArray[np.int8], 2]

_HALF_TASTE, _EVENTS_READ, _EVENTS_NAMED = 3.0, 120, 40


class _Table(Struct):
    """The fields are those of `Vectors`."""

    rows: Ints
    numbers: _Bytes
    scales: Vector
    mean: Vector
    buckets: IntMatrix


class CloseEmbedding(ContentFeature):
    name = reason = "embedding"
    needs = (current_embeddings,)
    prior: ClassVar[float] = 4.0
    wording: ClassVar[str] = "its embedding is {} that of {}"

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot, embeddings: Embeddings) -> None:
        super().__init__(usage)
        space = next((each for each in embeddings.spaces if each.key == self.name), None)
        if space is None:
            self.columns = ()
            return
        # A parameter is a tenth of the weight, so that it varies about as much as the others do.
        self.parameters, self._scale, self._weight = [Column("cosine", self.prior / 10)], space.weight, 0.0
        self._table = _new_table(space.rows, space.numbers, space.scales, space.mean, space.buckets)
        self._lists = posting_lists(space.postings)

    def use_parameters(self, values: Floats, *, alone: bool = False) -> None:
        self._weight = 10 * float(values[0]) * (1 if alone else self._scale)

    def propose(self, batch: Batch) -> None:
        _propose(batch, self._table, self._lists, self.memory)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.obscurity, self._table, self.memory, self._weight)

    def explain(self, words: Wording, candidate: int, helps: bool, first: int, second: int, /) -> str:
        item, verdict = _closest(words.batch, words.at, candidate, self._table) if helps else (NONE, 0)
        named = "your choices" if item == NONE else you_did(words, item, verdict)
        return self.wording.format("close to" if helps else "far from", named)


class CloseMeaning(CloseEmbedding):
    name = reason = "meaning"
    prior, wording = 5.0, "its text is {} that of {}"


@compiled
def _new_table(rows: Ints, numbers: _Bytes, scales: Vector, mean: Vector, buckets: IntMatrix) -> _Table:
    table = _Table()
    table.rows, table.numbers, table.scales, table.mean, table.buckets = rows, numbers, scales, mean, buckets
    return table


@helper
def _row(rows: Ints, item: int) -> int:
    return rows[item] if item < len(rows) else NONE


@summing_helper
def _add(total: Vector, factor: Any, numbers: _Bytes, row: int) -> None:
    for at in range(len(total)):
        total[at] += np.float32(factor) * np.float32(numbers[row, at])


@summing_helper
def _products(taste: Vector, mood: Vector, numbers: _Bytes, row: int) -> tuple[Any, Any]:
    one = other = np.float32(0)
    for at in range(len(taste)):
        number = np.float32(numbers[row, at])
        one, other = one + taste[at] * number, other + mood[at] * number
    return one, other


@helper
def _profiles(request: Any, table: _Table, memory: float, most: int) -> Any:
    """The user's taste and mood, each less the catalogue's mean, and scaled so that a product is like a cosine."""
    mean, (positions, weights) = table.mean, weigh_events(request, memory, most)
    profiles = np.zeros((2, len(mean)), np.float32)
    for span in range(2):
        profile, signed, total = profiles[span], 0.0, 0.0
        for at in range(len(positions)):
            row, weight = _row(table.rows, request.events[positions[at]].id), weights[at, span]
            if row != NONE and weight:
                _add(profile, weight * table.scales[row], table.numbers, row)
                signed, total = signed + weight, total + abs(weight)
        scale = 1 / ((total + _HALF_TASTE) * max(1 - dot(mean, mean), 0.01))
        for at in range(len(mean)):
            profile[at] = (profile[at] - signed * mean[at]) * scale
    return profiles


@compiled
def _fill(batch: Batch, column: int, obscurity: Vector, table: _Table, memory: float, weight: float) -> None:
    rows, numbers, scales = table.rows, table.numbers, table.scales
    for request in batch.requests:
        profiles, candidates = _profiles(request, table, memory, _EVENTS_READ), request.candidates
        taste, mood = profiles[0], profiles[1]
        usual_taste, usual_mood = dot(taste, table.mean), dot(mood, table.mean)
        for at in range(len(candidates) if len(request.events) else 0):
            row = _row(rows, candidates[at].id)
            if row != NONE:
                one, other = _products(taste, mood, numbers, row)
                one, other = one * scales[row] - usual_taste, other * scales[row] - usual_mood
                put_values(request, column, obscurity, at, weight * one, weight * other)


@compiled
def _propose(batch: Batch, table: _Table, lists: PostingLists, memory: float) -> None:
    """Those that share a bucket with one of the user's latest items."""
    for request in batch.requests:
        history, (seeds, depth) = request.history, (4, 4) if must_search(request, memory) else (2, 2)
        # With a short history, each item's buckets are read further.
        listed = np.empty(depth * seeds // max(min(len(history), seeds), 1), np.int32)
        for event in history[max(len(history) - seeds, 0) :]:
            row = _row(table.rows, event.id)
            if row != NONE:
                for bucket in table.buckets[row]:
                    take(request, listed[: first_items(request, lists, bucket, listed)], len(listed), True)


@compiled
def _closest(batch: Batch, at: int, candidate: int, table: _Table) -> tuple[int, int]:
    """Which of the user's latest items is closest to a candidate, with its verdict."""
    request, vector = batch.requests[at], np.zeros(len(table.mean), np.float32)
    item, history = request.candidates[candidate].id, request.history
    _add(vector, 1, table.numbers, table.rows[item])
    found, highest = (NONE, 0), 0.0
    for event in history[max(len(history) - _EVENTS_NAMED, 0) :]:
        row = _row(table.rows, event.id)
        if row != NONE and event.id != item:
            cosine = _products(vector, vector, table.numbers, row)[0] * table.scales[row]
            if cosine > highest:
                found, highest = (event.id + 0, verdict_of(request, event)), cosine
    return found
