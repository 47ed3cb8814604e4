"""When each item came out, as far as the catalogue tells."""

import numpy as np
import polars as pl

from okm.knowledge.arrays import NONE, Codes, Floats, instants
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, ItemChange
from okm.knowledge.dependencies import REBUILD, UNCHANGED, Outcome
from okm.knowledge.views import RowChange
from okm.rdf.vocabulary import PREFIXES

_YEAR = PREFIXES["descriptor"] + "year"


def creation_times(knowledge: Knowledge) -> Floats:
    """By item code, in epoch seconds, with NaN where it is not known. It is empty if no item has one.

    Items that came later may lie past its end, and have no date.
    """
    size, rows = knowledge.follow(Catalogue).size, knowledge.view("creation-times")
    items, times = knowledge.items.get_all(rows["item"]), np.full(size if len(rows) else 0, np.nan)
    known = (items != NONE) & (items < size)
    np.fmax.at(times, items[known], instants(rows["created"])[known])
    return times


class ReleaseTimes:
    """An item's release is its `available_from`, or else its `created`, or else the start of its `year`."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue = catalogue = knowledge.follow(Catalogue, self._on_items)
        years = _years(knowledge.follow_view("descriptors", self._on_descriptors))
        items, created = knowledge.items.get_all(years["item"]), knowledge[creation_times]
        known = (items != NONE) & (items < catalogue.size)
        self.time: Floats = np.full(catalogue.size, np.nan)
        """By item code, in epoch seconds, or NaN. Items that came later lie past its end, and have no date."""
        np.fmax.at(self.time, items[known], years["start"].to_numpy()[known])
        for better in (created, catalogue.available_from):
            np.copyto(self.time[: len(better)], better, where=np.isfinite(better))
        self._newest: dict[int, Codes] = {}

    def newest(self, service: int) -> Codes:
        """The dated items of a service, or with NONE of all, the newest first."""
        if service not in self._newest:
            items = self._catalogue.of_service(service)
            items = items[items < len(self.time)]
            items = items[np.isfinite(self.time[items])]
            self._newest[service] = items[np.lexsort((self._catalogue.rank[items], -self.time[items]))]
        return self._newest[service]

    def _on_items(self, change: ItemChange) -> Outcome:
        are_new = change.items.min(initial=len(self.time)) >= len(self.time)
        return UNCHANGED if are_new and np.isnan(self._catalogue.available_from[change.items]).all() else REBUILD

    def _on_descriptors(self, change: RowChange) -> Outcome:
        return REBUILD if _YEAR in {*change.old["field"], *change.new["field"]} else UNCHANGED


def _years(descriptors: pl.DataFrame) -> pl.DataFrame:
    year = pl.col("descriptor").cast(pl.String).str.extract(r"\b(\d{4})$").cast(pl.Int32)
    rows = descriptors.filter(pl.col("field") == _YEAR).select("item", year=year).drop_nulls()
    return rows.select("item", start=pl.date("year", 1, 1).dt.epoch("s").cast(pl.Float64))
