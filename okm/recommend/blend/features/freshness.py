"""How old an item is. Each service has a weight of its own, since news ages in days and music hardly at all."""

import numpy as np
import polars as pl

from okm.compiling import Ints, compiled, prefetch
from okm.knowledge.arrays import NONE, Floats
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Services
from okm.knowledge.release_times import creation_times
from okm.recommend.blend.arithmetic import log1p
from okm.recommend.blend.batch import Batch
from okm.recommend.blend.candidates import take
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.clock import DAY, HOUR
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Feature
from okm.recommend.blend.wording import Wording

_PROPOSED = 12
# Each column costs time in every request, so the services beyond these share the column of their starting rate.
_MOST_OWN_WEIGHTS = 6
# The newest items of a service are candidates if it ages at least this fast.
_FAST = 0.1
# An item has no date, or is among the newer or the older half of its service.
_UNDATED, _NEWER, _OLDER = range(3)


class Ages:
    """When each item was created, and how fast each service's items usually age."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.created = knowledge[creation_times]
        self.service_iris = knowledge[Services].iris
        rates = knowledge.view("ageing").select("service", pl.col("rate", "precedence").cast(pl.Float64, strict=False))
        self.rates: dict[str, float] = dict(
            rates.drop_nulls().sort("precedence", "rate").select("service", "rate").rows()
        )


class Freshness(Feature):
    name = reason = "freshness"
    needs = (Ages,)

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot, ages: Ages) -> None:
        if not len(ages.created):
            return
        items = catalogue.in_id_order["contents"]
        self._created = np.append(ages.created, np.full(catalogue.size, np.nan))[: catalogue.size]
        dated = items[np.isfinite(self._created[items])]
        dated = dated[np.argsort(-self._created[dated], kind="stable")]
        services, counts = np.unique(catalogue.service[dated], return_counts=True)
        iris = [ages.service_iris[service] if service != NONE else "" for service in services.tolist()]

        columns: list[Column] = []
        self._column_of = np.full(catalogue.service_count + 1, NONE, np.int32)
        """By service, with NONE last."""
        self._usual = np.full(catalogue.service_count + 1, np.nan)
        """By service: the median time of creation, which stands in where an item has none."""
        newest = []
        for place, at in enumerate(sorted(range(len(iris)), key=lambda at: (-counts[at], iris[at]))):
            rate, own = ages.rates.get(iris[at], _FAST), dated[catalogue.service[dated] == services[at]]
            about = iris[at] if place < _MOST_OWN_WEIGHTS else ""
            name = "" if about else f"_at_{rate:g}"
            # Without a constant beside it, the weight of age would have to stand in for how much the service is used.
            pair = [Column(f"age{name}", -rate, highest=max(-rate, 0)), Column(f"when_new{name}", 0.0)]
            pair = [column._replace(about=about) for column in pair]
            columns += [] if pair[0] in columns else pair
            self._column_of[services[at]] = columns.index(pair[0])
            self._usual[services[at]] = np.median(self._created[own])
            if rate >= _FAST:
                newest.append(own)
        self._newest = np.concatenate([np.zeros(0, np.int64), *newest]).astype(np.int32)
        """Service after service, the newest first."""
        self._starts = np.cumsum([0, *map(len, newest)], dtype=np.int32)
        self._service = catalogue.service.astype(np.int32)
        # A fit looks back to times at which some items did not exist. This column takes the blame for those.
        self.columns = [Column("not_yet", -1.0), *columns] if columns else []

    def propose(self, batch: Batch) -> None:
        _propose(batch, self._newest, self._starts, self._created, self._service)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self._created, self._usual, self._column_of)

    def explain(self, words: Wording, candidate: int, helps: bool, hours: int, dating: int, /) -> str:
        if helps and dating == _OLDER:
            # The gain is then that of the constant, which every item of the service has.
            return "its service is chosen more than usual"
        if dating == _UNDATED:
            return "it has no date, so it counts as of average age"
        if hours < 0:
            return "it is dated later than this request"
        for unit, size in (("year", 8_766), ("month", 730), ("day", 24), ("hour", 1)):
            if hours >= 2 * size:
                return f"{hours // size} {unit}s old"
        return "just published"


@compiled
def _propose(batch: Batch, newest: Ints, starts: Ints, created: Floats, service: Ints) -> None:
    for request in batch.requests:
        for part in range(len(starts) - 1):
            first, end = starts[part], starts[part + 1]
            if request.service == NONE and part >= _MOST_OWN_WEIGHTS:
                break
            if request.service == NONE or request.service == service[newest[first]]:
                # A binary search passes over the items that are later than the request.
                high = end
                while first < high:
                    middle = (first + high) // 2
                    first, high = (
                        (middle + 1, high) if created[newest[middle]] > request.until + DAY else (first, middle)
                    )
                take(request, newest[first:end], _PROPOSED, True)


@compiled
def _fill(batch: Batch, column: int, feature: int, created: Floats, usual: Floats, column_of: Ints) -> None:
    for request in batch.requests:
        candidates, values, evidence = request.candidates, request.values, request.evidence[feature]
        # A date may lack its hour and its zone, so a day's grace is given.
        now, latest = request.time, request.until + DAY
        for candidate in candidates:
            prefetch(created, candidate.id)
        for at in range(0 if np.isnan(now) else len(candidates)):
            item, service = candidates[at].id, candidates[at].service
            if item >= len(created) or column_of[service] == NONE:
                continue
            is_dated, is_future = not np.isnan(created[item]), created[item] > latest
            age = max(now - (created[item] if is_dated else usual[service]), 0)
            values[column, at] = is_future
            values[column + 1 + column_of[service], at] = log1p(np.float32(age / DAY))
            values[column + 2 + column_of[service], at] = 1
            evidence[at, 0] = -1 if is_future else int(age / HOUR)
            evidence[at, 1] = _OLDER if created[item] < usual[service] else _NEWER if is_dated else _UNDATED
