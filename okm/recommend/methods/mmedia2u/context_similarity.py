"""MMedia2U (CARS 2012): how near the place, activity and time of a content's making are to the user's own."""

import calendar
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from okm.geography import EARTH_RADIUS_METRES, distance_metres
from okm.knowledge.arrays import NO_CODES, NONE, Codes, Floats, in_order
from okm.knowledge.base import Knowledge
from okm.knowledge.fields import Parameters, Values
from okm.model import Reason
from okm.rdf.layout import local_name
from okm.rdf.vocabulary import CONTEXT, Namespace
from okm.recommend.best_content import by_contents
from okm.recommend.group_pruning import Grouped, Groups
from okm.recommend.methods.mmedia2u.capture_contexts import CYCLES, CaptureContexts, centres, relatives
from okm.recommend.request import Request
from okm.recommend.signal import Scores

DIMENSIONS = ("activity", "place", "time")
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_RELATED = 0.5
_TILE = 32


class _Key(Namespace, prefix="context"):
    activity: str
    latitude: str
    longitude: str
    place: str


@dataclass(frozen=True)
class UserContext:
    """The user's place, activities and time. Parts that are not known are empty."""

    point: tuple[float, float] | None
    activities: Sequence[str]
    times: Mapping[str, int]

    def shares(self, weights: Mapping[str, float]) -> dict[str, float]:
        """The weight of each part that is known. The hour, the weekday and the month share that of time."""
        found = {name: weights["time"] / len(CYCLES) for name in self.times}
        found |= {"place": weights["place"]} if self.point else {}
        return found | ({"activity": weights["activity"]} if self.activities else {})


def user_context(knowledge: Knowledge, texts: Mapping[str, Sequence[str]], month: int | None) -> UserContext:
    """Read the context from a situation's facts.

    Without coordinates, the user is taken to be at the centre of the smallest place that they are in.
    """
    point = None
    if _Key.latitude in texts and _Key.longitude in texts:
        point = float(texts[_Key.latitude][0]), float(texts[_Key.longitude][0])
    elif known := [found for found in map(knowledge[centres].get, texts.get(_Key.place, ())) if found]:
        point = min(known)[1:]
    hours = [int(float(hour)) for hour in texts.get(CONTEXT.hour, ())]
    days = [_DAYS.index(day) for day in map(local_name, texts.get(CONTEXT.weekday, ())) if day in _DAYS]
    found = zip(CYCLES, (hours, days, [month - 1] if month else []), strict=True)
    return UserContext(point, texts.get(_Key.activity, ()), {name: min(values) for name, values in found if values})


def weights(knowledge: Knowledge) -> dict[str, float]:
    """The weight of each dimension: as the operator set it, or else as fitted, or else as in the paper."""
    fitted, setting = dict(knowledge.view("least-squares").rows()), knowledge[Parameters]
    keys = {name: f"mmedia2u.{name}_weight" for name in DIMENSIONS}
    return {name: float(fitted.get(key, setting[key])) for name, key in keys.items()}


@cache
def cyclic(value: int, length: int) -> Floats:
    """The similarity of `value` to each value of a cycle, followed by 0 for an unknown value."""
    apart = np.abs(np.arange(length) - value)
    return np.append(1 - np.minimum(apart, length - apart) / (length // 2), 0)


@dataclass(frozen=True)
class _Prepared:
    at: UserContext
    shares: dict[str, float]
    """The weight of each known part of the context. They sum to 1."""

    @cached_property
    def clocks(self) -> Floats:
        """What each value of CaptureContexts.clock scores."""
        times = self.at.times
        hours, days, months = (
            self.shares[name] * cyclic(times[name], length) if name in times else np.zeros(length + 1)
            for name, length in CYCLES.items()
        )
        return np.add.outer(np.add.outer(hours, days), months).ravel()


class _Tiles(Groups):
    """Items that were made during the same activities, and near one another."""

    def __init__(self, items: Codes, activities: Codes, latitude: Floats, longitude: Floats) -> None:
        placed = ~np.isnan(latitude + longitude)
        kind = 2 * activities + placed
        # Strips by latitude, which are cut by longitude.
        order = in_order(kind, np.argsort(latitude))
        place = np.arange(len(items)) - kind[order].searchsorted(kind[order])
        strip = np.empty(len(items), np.int64)
        strip[order] = np.cumsum(place % (_TILE * np.sqrt(np.bincount(kind) / _TILE + 1).astype(int))[kind[order]] == 0)
        order = in_order(strip, np.argsort(longitude))
        super().__init__(items[order], np.cumsum(place % _TILE == 0))
        self.activities = activities[order[self.firsts]]
        points = _on_sphere(latitude[order], longitude[order])
        self._centres = np.add.reduceat(points, self.firsts, axis=1) / self.sizes
        apart = np.linalg.norm(points - np.repeat(self._centres, self.sizes, axis=1), axis=0)
        self._radii = np.maximum.reduceat(apart, self.firsts)

    def least_metres(self, point: tuple[float, float]) -> Floats:
        """A lower bound on the distance to each tile's items, since a chord is shorter than its arc.

        NaN for items without a place.
        """
        chords = np.sqrt(((self._centres - _on_sphere(*point)[:, None]) ** 2).sum(axis=0)) - self._radii
        # Subtract a metre to allow for the different rounding of the haversine formula.
        metres: Floats = np.maximum(EARTH_RADIUS_METRES * chords - 1, 0)
        return metres


def _on_sphere(latitude: Floats | float, longitude: Floats | float) -> Floats:
    """Points on the unit sphere, where the date line and the poles need no special handling."""
    north, east = np.radians(latitude), np.radians(longitude)
    return np.array([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])


class Mmedia2u(Grouped[_Prepared, _Tiles]):
    max_share_searched = 0.25

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self._made = knowledge.follow(CaptureContexts, self.mark_changed)
        self._weights, self._relatives = knowledge[weights], knowledge[relatives]
        self._half_distance = knowledge[Parameters]["mmedia2u.half_distance_metres"]

    def context_of(self, request: Request) -> UserContext:
        return user_context(self.knowledge, request.situation.texts, request.moment.local.month)

    def shares_of(self, at: UserContext) -> dict[str, float]:
        return at.shares(self._weights)

    def prepare(self, request: Request) -> _Prepared | None:
        at = self.context_of(request)
        shares = self.shares_of(at)
        if request.params.method == "mmedia2u":
            if not self._made.any:
                request.note("no content has a place, an activity or a time of making, so popularity ranks them")
            elif not (at.point or at.activities):
                request.note("only the time counts; give latitude and longitude, or an activity, in the context")
        total = sum(shares.values())
        return (
            _Prepared(at, {name: share / total for name, share in shares.items()}) if total and self._made.any else None
        )

    def similarities(self, at: UserContext, items: Codes) -> dict[str, Floats]:
        """Each item's similarity, from 0 to 1, for each known part of the user's context."""
        made = self._made
        found = {name: cyclic(value, CYCLES[name])[made.times[name][items]] for name, value in at.times.items()}
        if at.activities:
            found["activity"] = self._activity_table(at)[made.activities[items]]
        if at.point:
            found["place"] = np.fmax(self.nearness(self._distances(at.point, items)), 0)
        return found

    def grouped(self, items: Codes) -> _Tiles:
        catalogue = self.catalogue
        return _Tiles(items, self._made.activities[items], catalogue.latitude[items], catalogue.longitude[items])

    def group_ceilings(self, prepared: _Prepared, groups: _Tiles) -> tuple[Floats, Codes]:
        values = self._closeness(prepared, groups) + prepared.clocks.max()
        if prepared.at.activities:
            values += (prepared.shares["activity"] * self._activity_table(prepared.at))[groups.activities]
        return values, NO_CODES

    def member_ceilings(self, prepared: _Prepared, items: Codes, ceilings: Floats) -> Floats:
        clocks = prepared.clocks
        values: Floats = ceilings + (clocks - clocks.max())[self._made.clock[items]]
        return values

    def ceilings_of(self, prepared: _Prepared) -> Floats:
        at, shares, made = prepared.at, prepared.shares, self._made
        values = np.zeros(self.catalogue.size)
        if at.point and len(self.catalogue.codes):
            tiles = self.groups(NONE)
            values[tiles.items] = np.repeat(self._closeness(prepared, tiles), tiles.sizes)
            values[self._changed] = shares["place"]
        if at.activities:
            values += (shares["activity"] * self._activity_table(at))[made.activities]
        values += prepared.clocks[made.clock]
        return values

    def _closeness(self, prepared: _Prepared, tiles: _Tiles) -> Floats:
        if not prepared.at.point:
            return np.zeros(len(tiles.sizes))
        return prepared.shares["place"] * np.fmax(self.nearness(tiles.least_metres(prepared.at.point)), 0)

    def scores_of(self, request: Request, prepared: _Prepared, candidates: Codes) -> Scores:
        at = prepared.at
        parts = {name: prepared.shares[name] * found for name, found in self.similarities(at, candidates).items()}

        def explain(position: int) -> list[Reason]:
            item = int(candidates[position])
            return [
                Reason("time" if name in CYCLES else name, float(values[position]), self._text(at, name, item))
                for name, values in parts.items()
                if values[position]
            ]

        def outputs(position: int) -> dict[str, Any]:
            item = int(candidates[position])
            north, east = float(self.catalogue.latitude[item]), float(self.catalogue.longitude[item])
            metres = round(float(distance_metres(*at.point, north, east)), 1) if at.point else np.nan
            found = {"distance_metres": metres, "latitude": north, "longitude": east}
            return {name: None if np.isnan(value) else value for name, value in found.items()}

        return Scores(sum(parts.values(), np.zeros(len(candidates))), explain, outputs)

    def unranked(self, request: Request, candidates: Codes) -> Scores:
        nowhere = self.scores_of(request, _Prepared(UserContext(None, (), {}), {}), candidates)
        return replace(super().unranked(request, candidates), outputs=nowhere.outputs)

    def _distances(self, point: tuple[float, float], items: Codes | int) -> Floats:
        return distance_metres(*point, self.catalogue.latitude[items], self.catalogue.longitude[items])

    def nearness(self, metres: Floats) -> Floats:
        # An exponential decay would round to 0 within a day's drive, and the nearer would no longer come first.
        return 1 / (1 + metres / self._half_distance)

    def _activity_table(self, at: UserContext) -> Floats:
        return np.array([self._activity(at, during)[0] for during in self._made.activity_sets.keys])

    def _activity(self, at: UserContext, activities: str) -> tuple[float, str]:
        during = activities.split()
        for activity in during:
            if activity in at.activities:
                return 1.0, activity
        for activity in during:
            if not self._relatives.get(activity, set()).isdisjoint(at.activities):
                return _RELATED, activity
        return 0.0, ""

    def _text(self, at: UserContext, name: str, item: int) -> str:
        if name == "activity":
            similarity, activity = self._activity(at, self._made.activity_sets.keys[self._made.activities[item]])
            kind = "the same" if similarity == 1 else "a related"
            return f"made during {kind} activity, {self.knowledge[Values].name(activity)}"
        if name == "place" and at.point:
            metres = float(self._distances(at.point, item))
            return f"{metres:.0f} m away" if metres < 1000 else f"{metres / 1000:,.1f} km away"
        value = int(self._made.times[name][item])
        if name == "hour":
            return f"made between {value:02}:00 and {value:02}:59"
        return f"made on a {_DAYS[value].title()}" if name == "weekday" else f"made in {calendar.month_name[value + 1]}"


METHOD = by_contents(Mmedia2u)
