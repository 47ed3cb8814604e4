"""For a place that is new to the user: its distance to those that they frequent, and to where they just were."""

from math import isqrt

import numpy as np

from okm.geography import EARTH_RADIUS_METRES
from okm.recommend.blend.shortlist import Shortlist
from okm.recommend.blend.signal import Feature, Finding, Gate, Signal, Words
from okm.recommend.blend.tallies import Array, best
from okm.recommend.blend.visitor import Options, Visitor
from okm.recommend.blend.world import World

_HAUNTS, _SEARCHED, _NOMINATED = 40, 3, 10
_STREET, _TOWN = 300.0, 3000.0


class Atlas:
    """Places in strips of latitude, each ordered by longitude. Importing a k-d tree would slow every command."""

    def __init__(self, world: World) -> None:
        self._latitude, self._longitude = world.stock.latitude, world.stock.longitude
        self.points = points(self._latitude, self._longitude)
        self.placed = np.isfinite(self.points[:, 0])
        places = np.flatnonzero(self.placed)
        places = places[np.argsort(self._latitude[places], kind="stable")]
        width = 4 * isqrt(len(places)) + 1
        self._edges = self._latitude[places[width::width]]
        keys = 720 * (np.arange(len(places)) // width) + self._longitude[places]
        order = np.argsort(keys, kind="stable")
        self._places, self._keys = places[order], keys[order]

    def near(self, latitude: float, longitude: float, count: int) -> Array:
        """Places about a point, the nearest first."""
        strips = self._edges.searchsorted(latitude) + np.arange(-1, 2)
        at = self._keys.searchsorted(720 * strips + longitude)[:, None] + np.arange(-count, count)
        places = np.unique(self._places.take(at, mode="clip"))
        return places[best(self.points[places] @ points(np.array(latitude), np.array(longitude)), len(places))]


def points(latitude: Array, longitude: Array) -> Array:
    """Unit vectors, so that many distances are one product."""
    north, east = np.radians(latitude), np.radians(longitude)
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], -1)


def distance_text(metres: float) -> str:
    return f"{round(metres, -1):.0f} m" if metres < 995 else f"{metres / 1000:,.{int(metres < 1e4)}f} km"


class Nearness(Signal):
    name = reason = "nearness"
    FEATURES = (Feature("street", 0.15), Feature("town", 0.2), Feature("last_place", 0.5, Gate.HOURS))

    def __init__(self, visitor: Visitor) -> None:
        super().__init__(visitor)
        favourites = visitor.favourites
        self._haunts = favourites[self.world[Atlas].placed[visitor.own[favourites]]][:_HAUNTS]

    def nominate(self, shortlist: Shortlist) -> None:
        stock = self.world.stock
        for place in self.visitor.own[self._haunts[:_SEARCHED]].tolist():
            near = self.world[Atlas].near(stock.latitude[place], stock.longitude[place], _NOMINATED)
            shortlist.take(near, _NOMINATED, new=True)

    def assess(self, options: Options) -> Finding | None:
        if not len(self._haunts):
            return None
        visitor, atlas, weight = self.visitor, self.world[Atlas], self.visitor.own_weight[self._haunts]
        places, new = np.append(visitor.own[self._haunts], visitor.recent[-1]), ~options.known
        cosines = atlas.points[places] @ atlas.points[options.ids[new]].T
        squared = np.fmin((2 - 2 * cosines) * EARTH_RADIUS_METRES**2, 1e30).astype(np.float32)
        share = (weight / max(weight.sum(), 1e-9)).astype(np.float32)
        street = 1 / (1 + squared / _STREET**2)
        near = np.array([share @ street[:-1], share @ (1 / (1 + squared[:-1] / _TOWN**2)), street[-1]])
        features = np.zeros((3, len(options)), np.float32)
        features[:, new] = np.log1p(near / 0.003) * [[1], [1], [0.5]]

        def text(at: int, rising: bool, words: Words) -> str:
            closeness = atlas.points[places] @ atlas.points[options.ids[at]]
            nearest = np.fmax(closeness, -2).argmax()
            metres = EARTH_RADIUS_METRES * np.arccos(min(closeness[nearest], 1))
            return f"{distance_text(metres)} from {words.option(places[nearest])}"

        return Finding(text, features)
