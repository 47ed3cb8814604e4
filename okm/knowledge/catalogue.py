"""Services, contents and their descriptors, as arrays over their codes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from okm.knowledge.arrays import NONE, Codes, Floats, Ragged, instants, numbers, ranks, runs
from okm.knowledge.base import Knowledge


class Services:
    """Arrays over services have one more entry, the last, which NONE reaches: contents with no service."""

    def __init__(self, knowledge: Knowledge) -> None:
        rows = knowledge.view("services").sort("id").rows()
        self.codes = knowledge.services.add_all([row[0] for row in rows])
        self.iris = knowledge.services.keys[:]
        self.size = len(self.iris) + 1
        self.by_id: dict[str, int] = {}
        self.ids: dict[int, str] = {}
        self.stated_repeats: dict[int, bool] = {}
        self.usually_repeats = np.zeros(self.size)
        """1 or -1 where the service's category says that people return to its contents, or do not."""
        self.rank = np.zeros(self.size, np.int64)
        self.rank[self.codes] = np.arange(len(rows))
        for code, (_, id, stated, usual) in zip(self.codes.tolist(), rows, strict=True):
            self.by_id[id], self.ids[code] = code, id
            self.usually_repeats[code] = {"true": 1, "false": -1}.get(usual, 0)
            if stated is not None:
                self.stated_repeats[code] = stated in ("true", "1")


class Catalogue:
    """Arrays over item codes. NaN stands for what is unknown."""

    def __init__(self, knowledge: Knowledge) -> None:
        rows = knowledge.view("items")
        if rows["item"].is_duplicated().any():
            # Rules may add a second value to a stated one, and the strictest holds.
            times = {name: pl.Series(instants(rows[name]), nan_to_null=True) for name in ("from", "until")}
            rows = (
                rows.with_columns(_from=times["from"], _until=times["until"])
                .group_by("item")
                .agg(
                    pl.col("id", "title", "service", "latitude", "longitude").min(),
                    pl.col("minimumAge").cast(pl.Float64, strict=False).max(),
                    pl.col("from").sort_by("_from").last(),
                    pl.col("until").sort_by("_until").first(),
                )
            )
        self.codes = knowledge.items.add_all(rows["item"])
        """The items that exist; a code outlives its item."""
        self.size = len(knowledge.items)
        at = np.full(self.size, len(rows))
        at[self.codes] = np.arange(len(rows))
        rows = pl.concat([rows, rows.clear(1)])[at]
        self.ids: list[str] = rows["id"].fill_null("").to_list()
        self.titles: list[str | None] = rows["title"].to_list()
        self.by_id = {self.ids[code]: code for code in self.codes.tolist()}
        self.service = knowledge.services.add_all(rows["service"])
        self.available_from, self.available_until = instants(rows["from"]), instants(rows["until"])
        self.minimum_age = numbers(rows["minimumAge"])
        self.latitude, self.longitude = numbers(rows["latitude"]), numbers(rows["longitude"])
        self.has_windows = not (np.isnan(self.available_from) & np.isnan(self.available_until)).all()

    @cached_property
    def rank(self) -> Codes:
        return ranks(self.ids)

    def of_service(self, service: int) -> Codes:
        """A service's items, or with NONE, all."""
        return self.codes if service == NONE else self._by_service.get(service, self.codes[:0])

    @cached_property
    def _by_service(self) -> dict[int, Codes]:
        ordered = self.codes[np.argsort(self.service[self.codes], kind="stable")]
        return {service: ordered[run] for service, run in runs(self.service[ordered]).items()}


@dataclass(frozen=True)
class Described:
    """Entries of (item, field, descriptor), in flat arrays that `rows` cuts up by item."""

    rows: Ragged
    item: Codes
    field: Codes
    descriptor: Codes
    share: Floats
    """1 over the number of values that the item has in the field."""


class Descriptions:
    def __init__(self, knowledge: Knowledge) -> None:
        size = knowledge[Catalogue].size
        rows = knowledge.view("descriptors").with_columns(share=1 / pl.len().over("item", "field"))
        self.fields: list[str] = sorted(rows["field"].unique())
        """The property of each field code."""
        broader = rows.join(knowledge.view("broader"), left_on="descriptor", right_on="narrow")
        inherited = broader.select("item", "field", descriptor="broad", share="share")

        def described(frame: pl.DataFrame) -> Described:
            frame = frame.sort("field", "descriptor")
            items = np.fromiter(map(knowledge.items.get, frame["item"].to_list()), np.int64, len(frame))
            order = np.argsort(items, kind="stable")
            order = order[(items[order] != NONE) & (items[order] < size)]
            fields = frame["field"].cast(pl.Enum(self.fields)).to_physical().to_numpy().astype(np.int64)
            descriptors = knowledge.descriptors.add_all(frame["descriptor"])
            shares = numbers(frame["share"])
            return Described(Ragged(items[order], size), items[order], fields[order], descriptors[order], shares[order])

        self.direct = described(rows)
        self.inherited = described(pl.concat([rows, inherited])) if len(inherited) else self.direct
        """With each descriptor, those above it too: a liking for a genre reaches its subgenres."""
        self.size = len(knowledge.descriptors)
