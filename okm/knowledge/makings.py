"""The context in which each content was made, with a spatial index over the places."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from okm.geography import EARTH_RADIUS_METRES
from okm.knowledge.arrays import Codes, Floats, Index
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue

CYCLES = {"hour": 24, "weekday": 7, "month": 12}


class Makings:
    """Arrays over item codes. Hours, weekdays and months count from 0, and the cycle's length stands for unknown."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue = catalogue = knowledge[Catalogue]
        rows = knowledge.view("makings")
        codes = np.fromiter(map(knowledge.items.get, rows["item"].to_list()), np.int64, len(rows))
        rows = rows.with_columns(code=codes).filter(pl.col("code").is_between(0, catalogue.size - 1))
        # The clock as it is written is the local time of making.
        local = pl.col("created").str.slice(0, 19).str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False)
        timed = (
            rows.drop_nulls("created")
            .sort("created")
            .unique("code", keep="first")
            .select(
                "code",
                hour=pl.when(pl.col("dateOnly").is_in(["true", "1"])).then(None).otherwise(local.dt.hour()),
                weekday=local.dt.weekday() - 1,
                month=local.dt.month() - 1,
            )
        )
        self.times = {name: np.full(catalogue.size, length) for name, length in CYCLES.items()}
        for name, length in CYCLES.items():
            self.times[name][timed["code"].to_numpy()] = timed[name].fill_null(length).to_numpy()
        self.clock = np.ravel_multi_index(tuple(self.times.values()), [length + 1 for length in CYCLES.values()])
        """All three in one number."""
        self.activity_sets: Index[tuple[str, ...]] = Index()
        self.activities: Codes = np.full(catalogue.size, self.activity_sets.add(()))
        during = rows.drop_nulls("activity").group_by("code").agg(pl.col("activity").sort())
        self.activities[during["code"].to_numpy()] = self.activity_sets.add_all(
            map(tuple, during["activity"].to_list())
        )
        self.placed = np.flatnonzero(~np.isnan(catalogue.latitude + catalogue.longitude))
        self.any = bool(len(rows) or len(self.placed))

    def nearest(self, latitude: float, longitude: float, count: int) -> tuple[Codes, Floats]:
        """The items nearest to a point, the nearest first, with their distances in metres."""
        count = min(count, len(self.placed))
        chords, at = self._tree.query(_on_sphere(latitude, longitude), count)
        return self.placed[np.atleast_1d(at)], 2 * EARTH_RADIUS_METRES * np.arcsin(np.minimum(chords / 2, 1)).ravel()

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        # In three dimensions the date line and the poles are places like any other.
        return KDTree(_on_sphere(self._catalogue.latitude[self.placed], self._catalogue.longitude[self.placed]))


def _on_sphere(latitude: Floats | float, longitude: Floats | float) -> Floats:
    north, east = np.radians(latitude), np.radians(longitude)
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=-1)


def relatives(knowledge: Knowledge) -> dict[str, set[str]]:
    """For each concept, those that are related to it, or directly above or under it."""
    found: dict[str, set[str]] = {}
    for one, other in knowledge.view("related").iter_rows():
        found.setdefault(one, set()).add(other)
    return found


def centres(knowledge: Knowledge) -> dict[str, tuple[float, float, float]]:
    """Each location's radius, latitude and longitude."""
    rows = knowledge.view("centres").iter_rows()
    return {place: (float(radius or 0), float(north), float(east)) for place, north, east, radius in rows}
