"""Distances on the Earth."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

EARTH_RADIUS_METRES = 6_371_008.8


def distance_metres(
    latitude: ArrayLike, longitude: ArrayLike, to_latitude: ArrayLike, to_longitude: ArrayLike
) -> NDArray[np.float64]:
    """The great-circle distance between points in degrees, by the haversine formula."""
    north, to_north = np.radians(latitude), np.radians(to_latitude)
    across = np.sin(np.radians(np.subtract(to_longitude, longitude)) / 2) ** 2
    half_chord = np.sin((to_north - north) / 2) ** 2 + np.cos(north) * np.cos(to_north) * across
    return np.asarray(2 * EARTH_RADIUS_METRES * np.arcsin(np.sqrt(np.minimum(half_chord, 1))))


def distance_text(metres: float) -> str:
    return f"{round(metres, -1):.0f} m" if metres < 995 else f"{metres / 1000:,.{int(metres < 1e4)}f} km"


class Spot(NamedTuple):
    name: str
    latitude: float
    longitude: float
