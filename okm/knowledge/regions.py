"""The regions in which each item is available."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from okm.knowledge.arrays import Codes, Index, Mask
from okm.knowledge.base import Knowledge
from okm.knowledge.growth import padded
from okm.knowledge.views import RowChange

_ANSWERS_KEPT = 1_000


def region_names(texts: Iterable[object]) -> frozenset[str]:
    """Regions match whatever their case, and a cell may list them with commas too.

    >>> sorted(region_names(["DE, at", "United States"]))
    ['at', 'de', 'united states']
    """
    return frozenset(filter(None, (name.strip().casefold() for text in texts for name in re.split("[,;|]", str(text)))))


class Regions:
    """Many items have the same regions, so each distinct set of them is kept once."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._items = knowledge.items
        self._sets: Index[frozenset[str]] = Index()
        self._sets.add(frozenset())
        self._set_of: Codes = np.zeros(1, np.int64)
        """By item. The last entry stays 0, the empty set, and stands for all later items."""
        self._barred: dict[frozenset[str], Mask] = {}
        self._enter(knowledge.follow_view("regions", self._on_rows))

    @property
    def any(self) -> bool:
        """False only if no item has a region."""
        return len(self._sets) > 1

    def outside(self, regions: frozenset[str]) -> Callable[[Codes], Mask]:
        """A test for the items that have regions, and none of these."""
        if regions not in self._barred:
            if len(self._barred) > _ANSWERS_KEPT:
                self._barred.clear()
            self._barred[regions] = np.array([bool(own) and regions.isdisjoint(own) for own in self._sets.keys])
        barred, set_of = self._barred[regions], self._set_of
        return lambda items: barred[set_of.take(items, mode="clip")]

    def _on_rows(self, change: RowChange) -> None:
        self._set_of[self._items.get_all(change.old["item"])] = 0
        self._enter(change.new)

    def _enter(self, rows: pl.DataFrame) -> None:
        rows = rows.group_by("item").agg(pl.col("region").sort().str.join("|"))
        items = self._items.add_all(rows["item"])
        codes = {text: self._sets.add(region_names([text])) for text in rows["region"].unique()}
        self._set_of = padded(self._set_of, len(self._items) + 1)
        self._set_of[items] = [codes[text] for text in rows["region"]]
        self._barred.clear()
