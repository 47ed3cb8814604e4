"""How long each item is."""

import re

import numpy as np
import polars as pl

from okm.knowledge.arrays import Codes, Floats, numbers
from okm.knowledge.base import Knowledge
from okm.knowledge.growth import padded
from okm.knowledge.views import RowChange
from okm.rdf.layout import local_name

_NUMBER = r"\d{1,9}(?:\.\d+)?"
_CLOCK = re.compile(rf"(?:(?:(\d{{1,6}}):)?(\d{{1,9}}):)?({_NUMBER})", re.A)
_WITH_UNITS = re.compile(
    rf"(?:P(?:0+Y)?(?:0+M)?(?:0+D)?T)?(?:({_NUMBER}) ?h(?:rs?|ours?)? ?)?"
    rf"(?:({_NUMBER}) ?m(?:ins?|inutes?)? ?)?(?:({_NUMBER}) ?s(?:ecs?|econds?)?)?",
    re.A | re.I,
)


def parse_duration(text: str) -> float | None:
    """The seconds in 205, 3:25, 1:02:03, PT1H30M or 1h 30min. None for any other text."""
    found = _CLOCK.fullmatch(text.strip()) or _WITH_UNITS.fullmatch(text.strip())
    if not found or not any(found.groups()):
        return None
    hours, minutes, seconds = map(float, found.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


class Durations:
    """Followers are told the codes of the items whose length has changed."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._items = knowledge.items
        self._seconds: Floats = np.full(1, np.nan)
        """By item code. The last entry stays NaN, and stands for NONE and for all later items."""
        self._count = 0
        self._enter(knowledge.follow_view("durations", self._on_rows))

    @property
    def any(self) -> bool:
        return self._count > 0

    def of(self, items: Codes) -> Floats:
        """In seconds, with NaN where the length is not known."""
        return self._seconds[np.minimum(items, len(self._seconds) - 1)]

    def _on_rows(self, change: RowChange) -> Codes:
        items = np.unique(self._items.add_all([*change.old["item"], *change.new["item"]]))
        before = self.of(items)
        self._seconds[self._items.get_all(change.old["item"])] = np.nan
        self._count -= len(change.old)
        self._enter(change.new)
        changed: Codes = items[np.nan_to_num(before) != np.nan_to_num(self.of(items))]
        return changed

    def _enter(self, rows: pl.DataFrame) -> None:
        if not len(rows):
            return
        items, seconds = self._items.add_all(rows["item"]), numbers(rows["seconds"]).copy()
        for row in rows["descriptor"].is_not_null().arg_true():
            seconds[row] = parse_duration(local_name(rows["descriptor"][row])) or np.nan
        self._seconds = padded(self._seconds, len(self._items) + 1, np.nan)
        np.fmax.at(self._seconds, items[seconds > 0], seconds[seconds > 0])
        self._count += len(rows)
