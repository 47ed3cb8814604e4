"""For a place that is new to the user: its distance to those that they frequent, and to where they just were."""

from math import asin, isqrt, sqrt

import numpy as np

from okm.compiling import IntMatrix, Ints, Matrix, Vector, compiled, helper
from okm.geography import EARTH_RADIUS_METRES, distance_text
from okm.knowledge.arrays import NONE
from okm.recommend.blend.arithmetic import largest, log1p, roughly_by_weight
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.candidates import take
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Decay, Feature
from okm.recommend.blend.wording import Wording

_FREQUENTED, _SEARCHED, _PROPOSED = 40, 3, 10
# Nearness is one half at these distances: as squares of the chord, on a sphere of radius 1.
_STREET, _TOWN = (np.float32((metres / EARTH_RADIUS_METRES) ** 2) for metres in (300, 3000))
# A nearness of 1 over this counts as a first step on the logarithmic scale.
_PER_STEP = np.float32(333)


class Nearness(Feature):
    """Places are kept in strips of latitude, each ordered by longitude, so that those nearby lie together."""

    name = reason = "nearness"

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        items = catalogue.in_id_order["contents"]
        items = items[np.isfinite(catalogue.latitude[items] + catalogue.longitude[items])]
        if not len(items):
            return
        self.columns = (Column("street", 0.15), Column("town", 0.2), Column("last_place", 0.5, Decay.HOURS))
        north, east = np.radians(catalogue.latitude[items]), np.radians(catalogue.longitude[items])
        width = 4 * isqrt(len(items)) + 1
        key = 10 * np.sort(north)[width::width].searchsorted(north) + east
        order = key.argsort(kind="stable")
        key, north, east = key[order], north[order], east[order]
        self._ids = items[order].astype(np.int32)
        self._points = np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], 1).astype(
            "f4"
        )
        self._beside = np.stack([key.searchsorted(key + step) for step in (-10, 0, 10)], 1).astype(np.int32)
        """For each place, the one at its longitude in the strip to the south, in its own, and in that to the north."""
        self._place = np.full(catalogue.size + 1, NONE, np.int32)
        self._place[self._ids] = np.arange(len(items))

    def propose(self, batch: Batch) -> None:
        _propose(batch, self._place, self._points, self._ids, self._beside)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self._place, self._points)

    def explain(self, words: Wording, candidate: int, helps: bool, nearest: int, chord_metres: int, /) -> str:
        metres = 2 * EARTH_RADIUS_METRES * asin(min(chord_metres / (2 * EARTH_RADIUS_METRES), 1))
        return f"{distance_text(metres)} from {words.option(nearest)}"


@helper
def _frequented(request: BlendRequest, place: Ints, count: int) -> Ints:
    """The positions of the most chosen of the choices that have a place."""
    choices = request.choices
    weights = np.empty(len(choices), np.float32)
    for at in range(len(choices)):
        weights[at] = choices[at].weight if place[min(choices[at].id, len(place) - 1)] != NONE else 0
    return largest(weights, count)


@compiled
def _propose(batch: Batch, place: Ints, points: Matrix, ids: Ints, beside: IntMatrix) -> None:
    around, closeness = np.empty(6 * _PROPOSED, np.int32), np.empty(6 * _PROPOSED, np.float32)
    for request in batch.requests:
        for choice in _frequented(request, place, _SEARCHED):
            home, count = place[request.choices[choice].id], 0
            for middle in beside[home]:
                for other in range(max(middle - _PROPOSED, 0), min(middle + _PROPOSED, len(ids))):
                    apart = np.float32(1e-12)
                    for axis in range(3):
                        apart += (points[home, axis] - points[other, axis]) ** 2
                    around[count], closeness[count], count = ids[other], 1 / sqrt(apart), count + 1
            take(request, roughly_by_weight(around[:count], closeness[:count]), _PROPOSED, True)


@compiled
def _fill(batch: Batch, column: int, feature: int, place: Ints, points: Matrix) -> None:
    for request in batch.requests:
        frequented, choices, candidates = _frequented(request, place, _FREQUENTED), request.choices, request.candidates
        if not len(frequented):
            continue
        # Each axis is one line, so that the processor can take eight candidates at once. Others are infinitely far.
        size, total = len(candidates), 0.0
        axes, nearest, nearest_id = (
            np.empty((3, size), np.float32),
            np.empty(size, np.float32),
            np.zeros(size, np.int32),
        )
        for at in range(size):
            own = place[min(candidates[at].id, len(place) - 1)] if candidates[at].choice == NONE else NONE
            nearest[at] = np.inf
            for axis in range(3):
                axes[axis, at] = points[own, axis] if own != NONE else np.inf
        street, town, last, unused = (
            request.values[column],
            request.values[column + 1],
            request.values[column + 2],
            np.zeros(size, np.float32),
        )
        for at in frequented:
            total += choices[at].weight
        for at in frequented:
            id = choices[at].id
            _add_nearness(axes, points[place[id]], id, choices[at].weight / total, street, town, nearest, nearest_id)
        id = request.history[-1].id
        if place[min(id, len(place) - 1)] != NONE:
            _add_nearness(axes, points[place[id]], id, 1.0, last, unused, nearest, nearest_id)
        for at in range(size):
            street[at], town[at] = log1p(street[at] * _PER_STEP), log1p(town[at] * _PER_STEP)
            last[at] = log1p(last[at] * _PER_STEP) * np.float32(0.5)
        evidence = request.evidence[feature]
        for at in range(size):
            evidence[at, 0], evidence[at, 1] = (
                nearest_id[at],
                sqrt(min(nearest[at], np.float32(4))) * EARTH_RADIUS_METRES,
            )


@helper
def _add_nearness(
    axes: Matrix, point: Vector, id: int, weight: float, street: Vector, town: Vector, nearest: Vector, nearest_id: Ints
) -> None:
    x, y, z, share = point[0], point[1], point[2], np.float32(weight)
    apart = np.empty(len(street), np.float32)
    for at in range(len(apart)):
        east, north, up = axes[0, at] - x, axes[1, at] - y, axes[2, at] - z
        apart[at] = east * east + north * north + up * up
    for at in range(len(apart)):
        street[at] += share * _STREET / (_STREET + apart[at])
        town[at] += share * _TOWN / (_TOWN + apart[at])
    for at in range(len(apart)):
        before, known = nearest[at], nearest_id[at]
        nearest[at], nearest_id[at] = (apart[at], np.int32(id)) if apart[at] < before else (before, known)
