"""How many people chose it, and how well they liked it."""

from functools import cache

import numpy as np

from okm.compiling import Ints, Matrix, Vector, compiled, prefetch
from okm.knowledge.arrays import NONE
from okm.knowledge.cache_files import Arrays
from okm.recommend.blend.batch import Batch
from okm.recommend.blend.candidates import items_with, room_left, take
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.factors import SMALLEST_CROWD, trust
from okm.recommend.blend.feature import Column, Feature, above, just_now
from okm.recommend.blend.user_history import recent_events
from okm.recommend.blend.wording import Wording

_PROPOSED, _LATELY = 25, 8


def audience_sizes(usage: Usage) -> Ints:
    """By row: how many users have events on it."""
    found: Ints = usage.saved("users", _count_users)["users"]
    return found


def _count_users(usage: Usage) -> Arrays:
    return {"users": np.bincount(usage.pairs[0], minlength=usage.blank + 1).astype(np.int32)}


class Standings:
    """By row."""

    def __init__(self, usage: Usage) -> None:
        self.users, rewards = usage.table(audience_sizes), np.bincount(usage.row, usage.reward, usage.blank + 1)
        self.merit = ((rewards - usage.counts * rewards.sum() / max(len(usage.row), 1)) / (usage.counts + 5)).round(6)
        """Its mean reward less that of all events, drawn toward 0."""
        # An item that people turn down is well known, and no favourite.
        self.fans = self.users * (rewards >= 0)
        self.order = np.lexsort((-self.merit, -self.fans))
        """The rows, the most popular first. The blank row comes before those that are turned down."""
        liking = np.sign(self.merit) * (np.abs(self.merit) >= 0.1)
        # What a household chose says less than what a crowd did. From the size at which lookalikes inherit an item's
        # popularity it counts in full, or they would pass the item itself.
        weight = 0.3 + 1.4 * trust(usage) if usage.users < SMALLEST_CROWD else 1
        self.values = np.stack([weight * np.log1p(self.fans), weight * self.merit, self.fans, liking], 1).astype(
            np.float32
        )
        """The last two are for the reason."""
        self.usual = float((self.values[:, 0] * usage.counts).sum() / max(len(usage.row), 1))
        """The mean, over all events, of the first."""


class Popularity(Feature):
    name = reason = "popularity"
    screens = True
    columns = (
        Column("new", 0.5),
        Column("known", 0.1),
        Column("merit", 0.5),
        Column("used", 0.0),
        Column("as_lately", 0.0),
        above("new", 3.5),
        just_now("new"),
    )

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        self._standings = usage.table(Standings)

    def propose(self, batch: Batch) -> None:
        _propose(batch)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self._standings.values, self._standings.usual)

    def explain(self, words: Wording, candidate: int, helps: bool, fans: int, liking: int, /) -> str:
        return _audience_text(fans, liking)


@cache
def _audience_text(fans: int, liking: int) -> str:
    if not fans:
        return "turned down more than it is liked"
    liked = f", and liked {'more' if liking > 0 else 'less'} than most" if liking else ""
    return f"chosen by {fans:,} {'person' if fans == 1 else 'people'}{liked}"


@compiled
def _propose(batch: Batch) -> None:
    for request in batch.requests:
        items = request.tables.popular if request.service == NONE else items_with(request.tables, request.service)
        take(request, items, max(_PROPOSED, room_left(request)), False)


@compiled
def _fill(batch: Batch, column: int, feature: int, standings: Matrix, usual: float) -> None:
    for request in batch.requests:
        candidates, values, evidence = request.candidates, request.values, request.evidence[feature]
        for candidate in candidates:
            prefetch(standings, candidate.row)
        # Someone who has just chosen well-known items is likelier to choose another.
        recent, lately = recent_events(request), np.float32(0)
        for back in range(min(len(recent), _LATELY)):
            lately += (standings[recent[-1 - back].row, 0] - usual) / np.float32(_LATELY)
        for at in range(len(candidates)):
            row = np.uint32(candidates[at].row)
            evidence[at, 0], evidence[at, 1] = standings[row, 2], standings[row, 3]
            values[column + (candidates[at].choice != NONE), at] = standings[row, 0]
            values[column + 2, at] = standings[row, 1]
            values[column + 3, at] = row != len(standings) - 1
            values[column + 4, at] = standings[row, 0] * lately


class ServicePopularity(Feature):
    name = reason = "popularity"
    columns = (Column("share", 0.4),)

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        services = len(catalogue.in_id_order["services"])
        use = np.bincount(
            usage.row, np.maximum(usage.reward, 0) * usage.uses / (1 + np.log(usage.uses)), usage.blank + 1
        )
        self._shares = (use / max(use.sum(), 1e-9)).tolist()
        self._values = np.log((use + 1) * max(services, 1) / max(use.sum() + services, 1)).astype(np.float32)

    def fill(self, batch: Batch) -> None:
        _fill_services(batch, self.first_column, self.number, self._values)

    def explain(self, words: Wording, candidate: int, helps: bool, row: int, second: int, /) -> str:
        how = "more" if self._values[row] > 0 else "less"
        return f"used {how} than the average service, with {self._shares[row]:.0%} of everyone's use"


@compiled
def _fill_services(batch: Batch, column: int, feature: int, values: Vector) -> None:
    for request in batch.requests:
        for at in range(len(request.candidates)):
            row = request.evidence[feature, at, 0] = request.candidates[at].row
            request.values[column, at] = values[row]
