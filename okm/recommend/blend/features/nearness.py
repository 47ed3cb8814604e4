"""A place's distance to those that the user frequents: at all, lately, and at this time of the week."""

from math import asin, isqrt, sqrt
from typing import Any

import numpy as np

from okm.compiling import IntMatrix, Ints, Matrix, Vector, compiled, helper
from okm.geography import EARTH_RADIUS_METRES, distance_text
from okm.knowledge.arrays import NONE
from okm.recommend.blend.arithmetic import largest, lift, log1p, roughly_by_weight
from okm.recommend.blend.batch import Batch, BlendRequest, Kernels
from okm.recommend.blend.candidates import take
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.clock import ALIKE, KERNELS, SAME_HOUR
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Decay, Feature
from okm.recommend.blend.features.habit import LATELY_FADING, unfamiliarity
from okm.recommend.blend.wording import Wording

_FREQUENTED, _SEARCHED, _PROPOSED = 20, 3, 8
# Nearness is one half at these distances: as squares of the chord, on a sphere of radius 1.
_STREET, _TOWN = (np.float32((metres / EARTH_RADIUS_METRES) ** 2) for metres in (300, 3000))
# A nearness of 1 over this counts as a first step on the logarithmic scale.
_PER_STEP = np.float32(333)
_BY_WEEKDAY, _BY_WEEKPART = KERNELS.index("hours_weekday"), KERNELS.index("hour_weekpart")
# A lift of this size is worth naming in a reason.
_TELLING_LIFT = 0.2


class Nearness(Feature):
    """Places are kept in strips of latitude, each ordered by longitude, so that those nearby lie together."""

    name = reason = "nearness"
    is_optional = True

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        items = catalogue.in_id_order["contents"]
        items = items[np.isfinite(catalogue.latitude[items] + catalogue.longitude[items])]
        if not len(items):
            return
        # The first three are for places that are new to the user.
        self.columns = (
            *(Column("street", 0.15), Column("town", 0.2), Column("last_place", 0.5, Decay.HOURS)),
            *(Column("area_lately", 0.0), Column("area_now", 0.0), Column("area_now_seldom", 0.4)),
        )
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
        self._by_item = np.zeros((catalogue.size + 1, 4), np.float32)
        """The points again, each with a 1 after it. An item with no place has zeros."""
        self._by_item[self._ids, :3], self._by_item[self._ids, 3] = self._points, 1

    def propose(self, batch: Batch) -> None:
        _propose(batch, self._by_item, self._place, self._points, self._ids, self._beside)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self._by_item, ALIKE)

    def explain(self, words: Wording, candidate: int, helps: bool, more_now: int, less_now: int, /) -> str:
        if more_now if helps else less_now:
            when = f"{words.present.texts[SAME_HOUR]} on such a day"
            return f"places near it are chosen {'more' if helps else 'less'} than usual {when}"
        nearest, metres = _nearest(words.batch, words.at, candidate, self._by_item)
        return (
            "no other place has been chosen"
            if nearest == NONE
            else f"{distance_text(metres)} from {words.option(nearest)}"
        )


@helper
def _frequented(request: BlendRequest, by_item: Matrix, count: int) -> Ints:
    """The positions of the most chosen of the choices that have a place."""
    choices = request.choices
    weights = np.empty(len(choices), np.float32)
    for at in range(len(choices)):
        weights[at] = choices[at].weight * by_item[min(choices[at].id, len(by_item) - 1), 3]
    return largest(weights, count)


@compiled
def _propose(batch: Batch, by_item: Matrix, place: Ints, points: Matrix, ids: Ints, beside: IntMatrix) -> None:
    around, closeness = np.empty(6 * _PROPOSED, np.int32), np.empty(6 * _PROPOSED, np.float32)
    for request in batch.requests:
        for choice in _frequented(request, by_item, _SEARCHED):
            home, count = place[request.choices[choice].id], 0
            for middle in beside[home]:
                for other in range(max(middle - _PROPOSED, 0), min(middle + _PROPOSED, len(ids))):
                    apart = np.float32(1e-12)
                    for axis in range(3):
                        apart += (points[home, axis] - points[other, axis]) ** 2
                    around[count], closeness[count], count = ids[other], 1 / sqrt(apart), count + 1
            take(request, roughly_by_weight(around[:count], closeness[:count]), _PROPOSED, True)


@compiled
def _fill(batch: Batch, column: int, feature: int, by_item: Matrix, kernels: Kernels) -> None:
    for request in batch.requests:
        frequented, choices = _frequented(request, by_item, _FREQUENTED), request.choices
        if not len(frequented):
            continue
        candidates, evidence, blank = request.candidates, request.evidence[feature], len(by_item) - 1
        # Each axis is one line, so that the processor can take eight candidates at once.
        axes = np.empty((4, len(candidates)), np.float32)
        for at in range(len(candidates)):
            for axis in range(4):
                axes[axis, at] = by_item[min(candidates[at].id, blank), axis]
        street, town, last, lately, now, now_seldom = request.values[column : column + 6]
        shares, weight_now = _shares(request, frequented, kernels)
        for at in frequented:
            _add_nearness(axes, by_item[choices[at].id], shares[at], street, town, lately, now)
        # What the user did at the place itself is habit, which other features tell.
        for at in frequented:
            own = choices[at].candidate
            if own != NONE:
                street[own] = max(street[own] - shares[at, 0], 0)
                lately[own], now[own] = max(lately[own] - shares[at, 1], 0), max(now[own] - shares[at, 2], 0)
        x, y, z, is_placed = by_item[min(request.history[-1].id, blank)]
        for at in range(len(candidates)):
            apart = (axes[0, at] - x) ** 2 + (axes[1, at] - y) ** 2 + (axes[2, at] - z) ** 2
            last[at] = log1p(is_placed * _STREET / (_STREET + apart) * _PER_STEP) * np.float32(0.5)
        for at in range(len(candidates)):
            now[at] = lift(now[at] * weight_now, street[at] * weight_now, np.float32(0.5)) * axes[3, at]
        for line in (street, town, lately):
            for at in range(len(line)):
                line[at] = log1p(line[at] * _PER_STEP) * axes[3, at]
        for at in range(len(candidates)):
            is_new, seldom = candidates[at].choice == NONE, unfamiliarity(choices, candidates[at])
            street[at], town[at], last[at] = street[at] * is_new, town[at] * is_new, last[at] * is_new * axes[3, at]
            lately[at], now_seldom[at] = lately[at] * seldom * (not is_new), now[at] * seldom
            evidence[at, 0], evidence[at, 1] = now[at] > _TELLING_LIFT, now[at] < 0


@helper
def _shares(request: BlendRequest, frequented: Ints, kernels: Kernels) -> tuple[Matrix, Any]:
    """By choice, its share among the frequented places: of all use, of late use, and of use at such a time.

    The second result is the whole weight of that last use, which says how far its shares can be trusted.
    """
    history, shares, fading = request.history, np.zeros((len(request.choices), 3), np.float32), 1.0
    for back in range(len(history)):
        event = history[-1 - back]
        shares[event.choice, 0] += event.weight
        shares[event.choice, 1] += event.reward * fading
        alike = kernels[request.slot, event.slot, _BY_WEEKDAY] + kernels[request.slot, event.slot, _BY_WEEKPART]
        shares[event.choice, 2] += event.weight * alike / 2
        fading *= LATELY_FADING
    total = np.float32(0)
    for way in range(3):
        total = np.float32(1e-9)
        for at in frequented:
            total += shares[at, way]
        for at in frequented:
            shares[at, way] /= total
    return shares, total


@helper
def _add_nearness(
    axes: Matrix, point: Vector, shares: Vector, street: Vector, town: Vector, lately: Vector, now: Vector
) -> None:
    x, y, z, share, share_lately, share_now = point[0], point[1], point[2], shares[0], shares[1], shares[2]
    for at in range(len(street)):
        dx, dy, dz = axes[0, at] - x, axes[1, at] - y, axes[2, at] - z
        apart = dx * dx + dy * dy + dz * dz
        near = _STREET / (_STREET + apart)
        street[at] += share * near
        town[at] += share * _TOWN / (_TOWN + apart)
        lately[at] += share_lately * near
        now[at] += share_now * near


@compiled
def _nearest(batch: Batch, at: int, candidate: int, by_item: Matrix) -> tuple[int, float]:
    """The user's other place that is nearest to a candidate, and its distance in metres."""
    request = batch.requests[at]
    item, found, nearest = request.candidates[candidate].id, NONE, np.inf
    for choice in request.choices:
        other, apart = min(choice.id, len(by_item) - 1), 0.0
        for axis in range(3):
            apart += (by_item[item, axis] - by_item[other, axis]) ** 2
        if by_item[other, 3] and apart < nearest and choice.id != item:
            found, nearest = choice.id, apart
    return found, 2 * EARTH_RADIUS_METRES * asin(min(sqrt(nearest) / 2, 1))
