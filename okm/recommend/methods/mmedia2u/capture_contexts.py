"""The context in which each content was made."""

import numpy as np
import polars as pl

from okm.knowledge.arrays import NO_CODES, NONE, Codes, Index
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, ItemChange
from okm.knowledge.growth import padded
from okm.knowledge.views import RowChange

CYCLES = {"hour": 24, "weekday": 7, "month": 12}
_CLOCK = [length + 1 for length in CYCLES.values()]
_NO_CLOCK = int(np.prod(_CLOCK)) - 1


class CaptureContexts:
    """Arrays over item codes. Hours, weekdays and months count from 0, and the cycle's length stands for unknown."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue, self._items = knowledge.follow(Catalogue, self._on_items), knowledge.items
        self.times = dict.fromkeys(CYCLES, NO_CODES)
        self.clock = NO_CODES
        """The hour, weekday and month combined into one index."""
        self.activity_sets: Index[str] = Index()
        """Each distinct set of activities, as its sorted IRIs joined by spaces."""
        self.activity_sets.add("")
        self.activities = NO_CODES
        self._rows = 0
        self._any_place = self._has_place(slice(None))
        self._enter(knowledge.follow_view("capture-contexts", self._on_rows))

    @property
    def any(self) -> bool:
        """Whether any content has a place, a time or an activity."""
        return bool(self._rows) or self._any_place

    def _has_place(self, items: Codes | slice) -> bool:
        return not np.isnan(self._catalogue.latitude[items] + self._catalogue.longitude[items]).all()

    def _on_items(self, change: ItemChange) -> Codes:
        """Like `_on_rows`, it tells followers the items whose context may have changed."""
        self._grow()
        # Only an item that existed before can have lost its place.
        may_have_lost = self._any_place and change.reshaped and (change.items < change.former_size).any()
        self._any_place = (
            self._has_place(slice(None)) if may_have_lost else self._any_place or self._has_place(change.items)
        )
        return change.items if change.reshaped else NO_CODES

    def _on_rows(self, change: RowChange) -> Codes:
        before = self._known(change.old)["code"].to_numpy()
        for name, length in CYCLES.items():
            self.times[name][before] = length
        self.clock[before], self.activities[before] = _NO_CLOCK, 0
        self._rows -= len(before)
        return np.union1d(before, self._enter(change.new))

    def _known(self, rows: pl.DataFrame) -> pl.DataFrame:
        codes = self._items.get_all(rows["item"])
        return rows.with_columns(code=codes).filter((codes != NONE) & (codes < self._catalogue.size))

    def _grow(self) -> None:
        catalogue = self._catalogue
        self.times = {name: padded(self.times[name], catalogue.size, length) for name, length in CYCLES.items()}
        self.clock, self.activities = (
            padded(self.clock, catalogue.size, _NO_CLOCK),
            padded(self.activities, catalogue.size),
        )

    def _enter(self, rows: pl.DataFrame) -> Codes:
        rows = self._known(rows)
        self._rows += len(rows)
        self._grow()
        timed = rows.drop_nulls("created")
        if timed["code"].n_unique() < len(timed):
            timed = timed.sort("created").unique("code", keep="first")
        # The time as written, ignoring its offset, is the local time at which the content was made.
        local = timed["created"].str.slice(0, 19).str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False, cache=False)
        parts = local.dt.hour(), local.dt.weekday() - 1, local.dt.month() - 1
        codes = timed["code"].to_numpy()
        for (name, length), part in zip(CYCLES.items(), parts, strict=True):
            self.times[name][codes] = part.fill_null(length).to_numpy()
        self.times["hour"][codes[timed["dateOnly"].is_in(["true", "1"]).fill_null(False).to_numpy()]] = CYCLES["hour"]
        self.clock[codes] = np.ravel_multi_index([times[codes] for times in self.times.values()], _CLOCK)
        during = rows.drop_nulls("activity")
        if during["code"].n_unique() < len(during):
            during = during.sort("activity").group_by("code").agg(pl.col("activity").str.join(" "))
        self.activities[during["code"].to_numpy()] = self.activity_sets.add_all(during["activity"])
        return rows["code"].to_numpy()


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
