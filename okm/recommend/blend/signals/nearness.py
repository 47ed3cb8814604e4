"""For a place that is new to the user: its distance to those that they frequent, and to where they just were."""

from math import acos, isqrt

import numpy as np

from okm.geography import EARTH_RADIUS_METRES, distance_text
from okm.recommend.blend.shortlist import Shortlist
from okm.recommend.blend.signal import Feature, Finding, Gate, Signal, Words
from okm.recommend.blend.tallies import Array
from okm.recommend.blend.visitor import Options, Visitor
from okm.recommend.blend.world import World

_HAUNTS, _SEARCHED, _NOMINATED = 40, 3, 10
_STREET, _TOWN = ((metres / EARTH_RADIUS_METRES) ** 2 / 2 for metres in (300, 3000))
# Less nearness than this counts for little.
_TRACE = 0.003
_STRIPS, _ALONG = 720 * np.arange(-1, 2), np.arange(-_NOMINATED, _NOMINATED)
_ROW_STARTS = np.arange(_SEARCHED)[:, None] * len(_STRIPS) * len(_ALONG)


class Atlas:
    """Places in strips of latitude, each ordered by longitude. Importing a k-d tree would slow every command."""

    def __init__(self, world: World) -> None:
        latitude, self._longitude = world.stock.latitude, world.stock.longitude
        self.placed = np.isfinite(latitude + self._longitude)
        places = np.flatnonzero(self.placed)
        self.points = np.zeros((len(latitude) if len(places) else 0, 3))
        """Unit vectors, so that many distances are one product. What has no place is far from everywhere."""
        north, east = np.radians(latitude[places]), np.radians(self._longitude[places])
        self.points[places] = np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], -1)
        width = 4 * isqrt(len(places)) + 1
        self._strip = np.zeros(len(self.points))
        self._strip[places] = 720 * np.sort(north)[width::width].searchsorted(north) + self._longitude[places]
        self._places = places[self._strip[places].argsort(kind="stable")]
        self._keys = self._strip[self._places]

    def near(self, places: Array) -> Array:
        """For each place, a row of those about it, the nearest first."""
        at = self._keys.searchsorted(self._strip.take(places)[:, None] + _STRIPS)[:, :, None] + _ALONG
        about = self._places.take(at.reshape(len(places), -1), mode="clip")
        about.sort()
        closeness = np.matmul(self.points.take(about, 0), self.points.take(places, 0)[:, :, None])[:, :, 0]
        nearest: Array = about.take((-closeness).argsort(kind="stable") + _ROW_STARTS[: len(places)])
        return nearest


class Nearness(Signal):
    name = reason = "nearness"
    FEATURES = (Feature("street", 0.15), Feature("town", 0.2), Feature("last_place", 0.5, Gate.HOURS))

    def __init__(self, visitor: Visitor) -> None:
        super().__init__(visitor)
        self._atlas, favourites = self.world[Atlas], visitor.favourites
        self._haunts = favourites[self._atlas.placed.take(visitor.own.take(favourites))][:_HAUNTS]

    def nominate(self, shortlist: Shortlist) -> None:
        if len(self._haunts):
            near = self._atlas.near(self.visitor.own.take(self._haunts[:_SEARCHED]))
            taken = shortlist.eligible(near, new=True)
            taken[:, 1:] &= near[:, 1:] != near[:, :-1]
            shortlist.add(near[taken & (taken.cumsum(1) <= _NOMINATED)])

    def assess(self, options: Options) -> Finding | None:
        if not len(self._haunts):
            return None
        visitor, points, ids = self.visitor, self._atlas.points, options.ids
        places = np.concatenate([visitor.own.take(self._haunts), visitor.recent[-1:]])
        new, weight = (options.own == len(visitor.own)).nonzero()[0], visitor.own_weight.take(self._haunts)
        # Half the square of the chord, on a sphere of radius 1.
        apart = (1 - points.take(places, 0).dot(points.take(ids.take(new), 0).T)).astype(np.float32)
        share = (weight / (_TRACE * max(weight.sum(), 1e-9))).astype(np.float32)
        street = _STREET / (_STREET + apart)
        features = np.log1p([share.dot(street[:-1]), share.dot(_TOWN / (_TOWN + apart[:-1])), street[-1] / _TRACE])
        features[2] /= 2

        def text(at: int, rising: bool, words: Words) -> str:
            closeness = points.take(places, 0).dot(points[ids.item(at)])
            nearest = closeness.argmax()
            metres = EARTH_RADIUS_METRES * acos(min(closeness.item(nearest), 1))
            return f"{distance_text(metres)} from {words.option(places.item(nearest))}"

        placed = self._atlas.placed.take(ids.take(new))
        return Finding(text, features * placed, columns=new)
