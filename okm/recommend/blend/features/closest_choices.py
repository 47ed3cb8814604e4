"""Where there is no crowd: how close an item is to some one of the user's latest items, in every way at once.

The other content features each add up one kind of evidence over the whole history, so an item can score by the genre of
one choice and the year of another. This is a kernel density instead: the cosine of two items' attributes, times the
nearness of each of their numbers.
"""

from collections.abc import Sequence
from math import sqrt
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from okm.attributes.closure import DIRECT, MATCH
from okm.attributes.expansion import NUMBER, WORD
from okm.attributes.index import ENTRY, Attributes, Path, current_attributes
from okm.attributes.measures import LEVELS, UNKNOWN
from okm.attributes.properties import key_of
from okm.compiling import Ints, Matrix, Struct, Vector, compiled, helper
from okm.knowledge.arrays import Codes, Floats
from okm.rdf.vocabulary import OKM
from okm.recommend.blend.arithmetic import log
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.catalogue_snapshot import NUMBERINGS, CatalogueSnapshot
from okm.recommend.blend.content_feature import CROWDED, ContentFeature, recency, verdict_of, you_did
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column
from okm.recommend.blend.wording import Wording

_Entries = Annotated[NDArray[Any], ENTRY]
_Spans = Annotated[Codes, 2]
_Levels = Annotated[NDArray[np.uint8], 2]

_SEEDS = 16
# Two items that share no attribute count as if they had this cosine.
_LEAST_COSINE = np.float32(0.05)
# Nearness falls by a factor of e over this part of all the levels, in a catalogue with up to three numbers an item.
_WIDTH, _YEAR_WIDTH, _NUMBERS_AT_FULL_SHARPNESS = 0.2, 0.07, 3
# The value counts half when it rests on this much weight. The latest choice has 2.
_HALF_WEIGHT = 3.0
_TITLE_WEIGHT, _WORD_WEIGHT, _INDIRECT_WEIGHT = 0.6, 0.4, 0.6


class _Table(Struct):
    entries: _Entries
    spans: _Spans
    rarity: Vector
    """By attribute."""
    path_weights: Vector
    levels: _Levels
    nearness: Matrix
    """By measure and distance in levels. It is 1 for an average pair, and where a number is unknown."""
    slots: Ints
    """By attribute. A request writes in it, and leaves it all 0."""


class ClosestChoices(ContentFeature):
    name, reason = "closest", "resemblance"
    joins = ("descriptors", "words")
    needs = (current_attributes,)
    parameters: Sequence[Column] = (Column("density", 1.0),)

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot, attributes: Attributes) -> None:
        super().__init__(usage)
        self._weight = 0.0
        if self.memory >= CROWDED or not attributes.described:
            self.columns = self.parameters = ()
            return
        self.columns = (Column("any", 1.0, fitted=False),)
        shares, scales = attributes.shares, attributes.scales
        rarity = -np.log(np.where(shares > 0, shares, 1))
        weights = [_weight_of(path) * scales.get(key_of(path.property), 1.0) for path in attributes.paths]
        path_weights = (np.array(weights) * (attributes.path_uses > 0)).astype(np.float32)
        kept = [at for at, measure in enumerate(attributes.measures) if measure.iri not in NUMBERINGS]
        self._measures, self._levels = [attributes.measures[at] for at in kept], attributes.levels.take(kept, 1)
        self._nearness = nearness = np.ones((len(kept), UNKNOWN + 1), np.float32)
        for line, measure in zip(nearness, self._measures, strict=True):
            width = (_YEAR_WIDTH if measure.is_year else _WIDTH) * max(len(kept) / _NUMBERS_AT_FULL_SHARPNESS, 1)
            sharpness = scales.get(key_of(measure.iri), 1.0) * measure.fineness
            falling = np.exp(-np.arange(LEVELS) * sharpness / (LEVELS * width))
            line[:LEVELS] = falling / np.average(falling, weights=np.arange(LEVELS, 0, -1))
        arrays = attributes.entries, attributes.spans, rarity, path_weights, self._levels, nearness
        self._table = _new_table(*arrays, np.zeros(len(shares), np.int32))

    def use_parameters(self, values: Floats, *, alone: bool = False) -> None:
        self._weight = float(values[0])

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self._weight, self._table)

    def explain(self, words: Wording, candidate: int, helps: bool, item: int, verdict: int, /) -> str:
        if not helps:
            return "on the whole it is unlike your latest choices"
        own, other = self._levels[[words.ids.item(candidate), item]].tolist()
        trios = zip(self._measures, self._nearness, zip(own, other, strict=True), strict=True)
        near = [one.iri for one, line, pair in trios if UNKNOWN not in pair and line[abs(pair[0] - pair[1])] > 1]
        if not near:
            return f"on the whole it resembles {you_did(words, item, verdict)}"
        return f"close in {' and '.join(map(words.names.labels.phrase, near[:2]))} to {you_did(words, item, verdict)}"


def _weight_of(path: Path) -> float:
    if path.step == WORD:
        return _TITLE_WEIGHT if path.property == OKM.title else _WORD_WEIGHT
    return 1.0 if path.step in (DIRECT, MATCH, NUMBER) else _INDIRECT_WEIGHT


@compiled
def _new_table(
    entries: _Entries, spans: _Spans, rarity: Vector, path_weights: Vector, levels: _Levels, near: Matrix, slots: Ints
) -> _Table:
    table = _Table()
    table.entries, table.spans, table.rarity, table.path_weights = entries, spans, rarity, path_weights
    table.levels, table.nearness, table.slots = levels, near, slots
    return table


@helper
def _seeds(request: BlendRequest, spans: _Spans) -> tuple[Ints, Vector]:
    """The positions in `events` of the latest choices, one for each item, and their weights."""
    events, count = request.events, 0
    positions, weights = np.empty(_SEEDS, np.int32), np.zeros(_SEEDS, np.float32)
    for back in range(min(len(events), 4 * _SEEDS)):
        event, at = events[-1 - back], 0
        while at < count and events[positions[at]].id != event.id:
            at += 1
        is_described = event.id < len(spans) and spans[event.id, 0] < spans[event.id, 2]
        if event.liking > 0 and is_described and at < _SEEDS:
            positions[at] = positions[at] if at < count else len(events) - 1 - back
            weights[at] += recency(back) * event.liking
            count = max(count, at + 1)
    return positions[:count], weights


@helper
def _seed_vectors(table: _Table, items: Ints) -> Matrix:
    """By slot and seed: the seeds' unit vectors. It gives their attributes slots from 1 on; slot 0 has zeros."""
    entries, spans, slots, room, count = table.entries, table.spans, table.slots, 1, 1
    for item in items:
        room += spans[item, 2] - spans[item, 0]
    vectors = np.zeros((room, _SEEDS), np.float32)
    for seed in range(len(items)):
        own, squares = entries[spans[items[seed], 0] : spans[items[seed], 2]], 1e-9
        for entry in own:
            squares += (table.rarity[entry.attribute] * table.path_weights[entry.path]) ** 2
        for entry in own:
            if not slots[entry.attribute]:
                slots[entry.attribute], count = count, count + 1
            value = table.rarity[entry.attribute] * table.path_weights[entry.path]
            vectors[slots[entry.attribute], seed] = value / sqrt(squares)
    return vectors


@compiled
def _fill(batch: Batch, column: int, feature: int, weight: float, table: _Table) -> None:
    entries, spans, rarity, slots = table.entries, table.spans, table.rarity, table.slots
    path_weights, levels, nearness = table.path_weights, table.levels, table.nearness
    for request in batch.requests:
        events, candidates, values = request.events, request.candidates, request.values[column]
        (positions, weights), evidence = _seeds(request, spans), request.evidence[feature]
        items, products = np.empty(len(positions), np.int32), np.empty(_SEEDS, np.float32)
        for seed in range(len(items)):
            items[seed] = events[positions[seed]].id
        vectors = _seed_vectors(table, items)
        for at in range(len(candidates)):
            item, squares = candidates[at].id, np.float32(1e-9)
            if item >= len(spans):
                continue
            for seed in range(_SEEDS):
                products[seed] = 0
            for position in range(np.uint64(spans[item, 0]), np.uint64(spans[item, 2])):
                attribute = np.uint32(entries[position].attribute)
                value, slot = rarity[attribute] * path_weights[entries[position].path], np.uint32(slots[attribute])
                squares += value * value
                for seed in range(_SEEDS):
                    products[seed] += value * vectors[slot, seed]
            scale, density, total, most, closest = 1 / (np.sqrt(squares) * _LEAST_COSINE), 0.0, 0.0, 0.0, 0
            for seed in range(len(items)):
                # An item's likeness to itself is habit, which other features tell.
                part = weights[seed] * (items[seed] != item) * (1 + scale * products[seed])
                for number in range(len(nearness)):
                    own, other = np.int64(levels[item, number]), np.int64(levels[items[seed], number])
                    part *= nearness[number, UNKNOWN if max(own, other) == UNKNOWN else abs(own - other)]
                density, total = density + part, total + weights[seed] * (items[seed] != item)
                if part > most:
                    most, closest = part, seed
            if total:
                values[at] = weight * log((density + _HALF_WEIGHT) / (total + _HALF_WEIGHT))
                evidence[at, 0], evidence[at, 1] = items[closest], verdict_of(request, events[positions[closest]])
        for item in items:
            for entry in entries[spans[item, 0] : spans[item, 2]]:
                slots[entry.attribute] = 0
