"""Lays out located results on a Web Mercator map, which needs no tiles: rings give the distances."""

import math
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import east_asian_width

from okm.geography import EARTH_RADIUS_METRES, Spot, distance_metres, distance_text

WIDTH, HEIGHT = 400, 400
_MARGIN, _TILE, _CLOSEST_ZOOM, _FURTHEST_LATITUDE = 44, 256, 16, 85.05
_LINE, _LABEL_CHARACTERS = 15, 24


class MapPin(NamedTuple):
    name: str
    x: float
    y: float


class Mark(NamedTuple):
    """Where a pin's number is drawn: on the pin, or beside it if another is there."""

    pin: MapPin
    x: float
    y: float


class MapLabel(NamedTuple):
    """A text, with the centre of its box."""

    text: str
    kind: str
    of: str
    """The name of the pin that it belongs to."""
    x: float
    y: float


class _Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def overlaps(self, other: "_Box") -> bool:
        across, down = abs(self.x - other.x), abs(self.y - other.y)
        return 2 * across < self.width + other.width and 2 * down < self.height + other.height

    @property
    def is_in_frame(self) -> bool:
        return self.width < 2 * min(self.x, WIDTH - self.x) and self.height < 2 * min(self.y, HEIGHT - self.y)


_SCALE_BAR = _Box(64, 378, 110, 30)


class Map:
    """`origin` is where distances are measured from. `landmarks` are drawn where they fall within the frame."""

    def __init__(
        self, spots: Sequence[Spot], origin: Spot | None, landmarks: Sequence[Spot], tiles: str | None
    ) -> None:
        framed = [*spots, *([origin] if origin else [])]
        self._meridian = framed[0].longitude
        across, down = zip(*map(self._projected, framed), strict=True)
        span = max(
            (max(across) - min(across)) / (WIDTH - 2 * _MARGIN), (max(down) - min(down)) / (HEIGHT - 2 * _MARGIN)
        )
        self.world = 1 / max(span, 1 / (_TILE * 2**_CLOSEST_ZOOM))
        """The width of the whole Earth, in the frame's units."""
        self.left = self.world * (max(across) + min(across)) / 2 - WIDTH / 2
        self.top = self.world * (max(down) + min(down)) / 2 - HEIGHT / 2
        self.pins, self.origin = [*map(self._pin, spots)], origin and self._pin(origin)
        self.marks = _apart(self.pins, [self.origin] if self.origin else [])
        near = (pin for pin in map(self._pin, landmarks) if 0 < pin.x < WIDTH and 0 < pin.y < HEIGHT)
        self.landmarks = [pin for pin in near if not (self.origin and math.dist(pin[1:], self.origin[1:]) < 24)][:8]
        self.metres = {spot.name: float(distance_metres(*origin[1:], *spot[1:])) for spot in spots} if origin else {}
        latitude = min(abs((origin or spots[0]).latitude), _FURTHEST_LATITUDE)
        unit = 2 * math.pi * EARTH_RADIUS_METRES * math.cos(math.radians(latitude)) / self.world
        power = 10 ** math.floor(math.log10(unit * WIDTH / 4))
        self.step_metres = max(power * factor for factor in (1, 2, 5) if power * factor <= unit * WIDTH / 4)
        self.step = round(self.step_metres / unit, 1)
        """A round distance in the frame's units: the scale bar, and the gap between two rings."""
        self.zoom = max(round(math.log2(self.world / _TILE)), 0)
        self.tile_size = self.world / 2**self.zoom
        self.tiles = self._tiles(tiles) if tiles else []
        self.labels = self._labels()

    def _labels(self) -> list[MapLabel]:
        """The origin's name, the distances and the landmarks' names, each on a free side of what it belongs to.

        A label for which there is no room is left out. The list beside the map gives the distances too.
        """
        # Each with the radius of what is drawn there.
        wanted = [(self.origin.name, "origin", self.origin, 14)] if self.origin else []
        for pin, x, y in self.marks if self.origin else ():
            wanted.append((distance_text(self.metres[pin.name]), "distance", MapPin(pin.name, x, y), 13))
        wanted += [(pin.name, "landmark", pin, 4) for pin in self.landmarks]
        taken = [_SCALE_BAR, *(_Box(mark.x, mark.y, 26, 26) for mark in self.marks)]
        taken += [_Box(pin.x, pin.y, 2 * radius, 2 * radius) for _, _, pin, radius in wanted]
        labels = []
        for whole, kind, (name, x, y), radius in wanted:
            text = whole if len(whole) <= _LABEL_CHARACTERS else whole[: _LABEL_CHARACTERS - 1] + "…"
            width = _text_width(text)
            across, down = radius + width / 2 + 1, radius + _LINE / 2 + 1
            inside = min(max(x, width / 2 + 2), WIDTH - width / 2 - 2)
            centres = (inside, y + down), (inside, y - down), (x + across, y), (x - across, y)
            sides = [_Box(*centre, width, _LINE) for centre in centres]
            if box := next((side for side in sides if side.is_in_frame and not any(map(side.overlaps, taken))), None):
                taken.append(box)
                labels.append(MapLabel(text, kind, name, round(box.x, 1), round(box.y, 1)))
        return labels

    def _projected(self, spot: Spot) -> tuple[float, float]:
        """From 0 to 1. Longitudes are taken near the first, so that a map may lie across the date line."""
        east = self._meridian + (spot.longitude - self._meridian + 180) % 360 - 180
        north = math.radians(max(-_FURTHEST_LATITUDE, min(spot.latitude, _FURTHEST_LATITUDE)))
        return east / 360 + 0.5, 0.5 - math.asinh(math.tan(north)) / math.tau

    def _pin(self, spot: Spot) -> MapPin:
        across, down = self._projected(spot)
        return MapPin(spot.name, round(across * self.world - self.left, 1), round(down * self.world - self.top, 1))

    def _tiles(self, pattern: str) -> list[MapPin]:
        size, count = self.tile_size, 2**self.zoom
        return [
            MapPin(
                pattern.replace("{z}", str(self.zoom)).replace("{x}", str(x % count)).replace("{y}", str(y)),
                round(x * size - self.left, 2),
                round(y * size - self.top, 2),
            )
            for y in range(max(int(self.top // size), 0), min(int((self.top + HEIGHT) // size) + 1, count))
            for x in range(int(self.left // size), int((self.left + WIDTH) // size) + 1)
        ]


def _text_width(text: str) -> float:
    """At least what the text takes in the map's type, whichever font the browser has."""
    wide = sum(east_asian_width(letter) in "WF" or letter in "mwMW@%…" for letter in text)
    return 7.6 * len(text) + 4.5 * wide + 2 * sum(map(str.isupper, text))


def _apart(pins: Sequence[MapPin], fixed: Sequence[MapPin]) -> list[Mark]:
    taken, marks = [(pin.x, pin.y) for pin in fixed], []
    for pin in pins:
        around = (
            (pin.x + 42 * ring * math.cos(turn), pin.y + 42 * ring * math.sin(turn))
            for ring in (0, 1, 2)
            for turn in range(6)
        )
        inside = (at for at in around if 20 < at[0] < WIDTH - 20 and 14 < at[1] < HEIGHT - 30)
        x, y = next((at for at in inside if all(math.dist(at, other) > 40 for other in taken)), (pin.x, pin.y))
        taken.append((x, y))
        marks.append(Mark(pin, round(x, 1), round(y, 1)))
    return marks
