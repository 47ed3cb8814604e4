"""When programmes are on air, found at a cost that grows with the span asked about and not with the guide."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from okm.knowledge.arrays import NO_CODES, NONE, Codes, Floats, Index, Mask, instants, positions, runs
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, ItemChange
from okm.knowledge.growth import padded
from okm.rdf.layout import local_name
from okm.rdf.vocabulary import Namespace


class GUIDE(Namespace, prefix="okm"):
    Broadcast: str
    Channel: str
    Programme: str
    airsFrom: str
    airsUntil: str
    broadcastOf: str
    channelId: str
    episodeNumber: str
    episodeTitle: str
    onChannel: str
    onDemand: str
    seasonNumber: str


@dataclass(frozen=True)
class OnAir:
    """The items that are broadcast in some span, in the order of their codes, each with its first broadcast there."""

    items: Codes
    channel: Codes
    start: Floats
    end: Floats

    def holds(self, codes: Codes) -> Mask:
        return positions(self.items, codes)[1]


class Broadcasts:
    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue = knowledge.follow(Catalogue, self._on_items)
        size, programmes = self._catalogue.size, knowledge.view("programmes")

        def codes(iris: pl.Series) -> Codes:
            found = knowledge.items.get_all(iris)
            return np.where(found < size, found, NONE)

        listed, on_demand = codes(programmes["item"]), programmes["onDemand"].is_in(["true", "1"])
        self.any = bool(len(listed))
        self.only_on_air, self.on_demand = np.zeros(size + 1, np.bool_), np.zeros(size + 1, np.bool_)
        self.on_demand[listed] = on_demand.fill_null(False).to_numpy()
        self.only_on_air[listed] = ~self.on_demand[listed]
        self._row, self._episode_titles = np.full(size + 1, NONE), programmes["episodeTitle"]
        self._row[listed] = np.arange(len(listed))

        rows = knowledge.view("broadcasts").sort("channel")
        self.channels: Index[str] = Index()
        """Numbered in the order of their IRIs, which breaks ties between simultaneous broadcasts."""
        item, channel = codes(rows["item"]), self.channels.add_all(rows["channel"])
        start, end = instants(rows["from"]), instants(rows["until"])
        # A search goes back by the longest broadcast, so the few that last for days are kept apart from the rest.
        kept = np.flatnonzero((item != NONE) & (end >= start))
        tier = np.log2(np.maximum(end - start, 3600)[kept]).astype(np.int64)
        order = np.lexsort((start[kept], tier))
        at = kept[order]
        self._item, self._channel, self._start, self._end = item[at], channel[at], start[at], end[at]
        self._tiers = [(run, 2.0 ** (power + 1)) for power, run in runs(tier[order]).items()]

    def _on_items(self, change: ItemChange) -> None:
        """Make room for new items. A new programme changes the view of programmes too, which rebuilds this."""
        size = self._catalogue.size + 1
        self.only_on_air, self.on_demand = padded(self.only_on_air, size), padded(self.on_demand, size)
        self._row = padded(self._row, size, NONE)

    def between(self, time: float, until: float, channels: Collection[str] | None = None) -> OnAir:
        """What is on at `time` or begins before `until`. A broadcast is over at its end, in epoch seconds."""
        found = [NO_CODES]
        for run, longest in self._tiers:
            starts = self._start[run]
            last = max(starts.searchsorted(until), starts.searchsorted(time, "right"))
            found.append(run.start + np.arange(starts.searchsorted(time - longest), last))
        at = np.concatenate(found)
        at = at[self._end[at] > time]
        if channels is not None:
            at = at[np.isin(self._channel[at], [*map(self.channels.get, channels)])]
        at = at[np.lexsort((self._channel[at], self._start[at]))]
        items, first = np.unique(self._item[at], return_index=True)
        at = at[first]
        return OnAir(items, self._channel[at], self._start[at], self._end[at])

    def is_over(self, item: int, time: float) -> bool:
        """Whether an item needs to be on air, and will not be again."""
        return bool(self.only_on_air[item]) and not (self._end[self._item == item] > time).any()

    def span(self) -> tuple[float, float] | None:
        """From the first start to the last end."""
        return (float(self._start.min()), float(self._end.max())) if len(self._start) else None

    def episode_title(self, item: int) -> str | None:
        row = self._row.item(item)
        title: str | None = None if row == NONE else self._episode_titles[row]
        return title


class Channels:
    def __init__(self, knowledge: Knowledge) -> None:
        rows = knowledge.view("channels").sort("id", "label", descending=True).rows()
        self.by_id: dict[str, str] = {id.casefold(): iri for iri, id, _ in rows}
        self._named: dict[str, tuple[str, str]] = {iri: (id, label or id) for iri, id, label in rows}

    def __contains__(self, iri: str) -> bool:
        return iri in self._named

    def id_and_name(self, iri: str) -> tuple[str, str]:
        return self._named.get(iri) or (local_name(iri), local_name(iri))
