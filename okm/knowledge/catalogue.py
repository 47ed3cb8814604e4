"""Services, contents and their descriptors, as arrays over their codes."""

from bisect import bisect, insort
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from okm.errors import InputError, nearest
from okm.knowledge.arrays import (
    NO_CODES,
    NONE,
    Codes,
    Floats,
    Index,
    Ragged,
    in_order,
    instants,
    numbered,
    numbers,
    ranks,
    runs,
)
from okm.knowledge.base import Knowledge
from okm.knowledge.dependencies import REBUILD, UNCHANGED, Outcome
from okm.knowledge.growth import Splice, extended, padded
from okm.knowledge.views import RowChange

_WINDOW = ("from", "until")
# The view's columns, and the arrays that hold them.
_NUMBERS = {
    "from": "available_from",
    "until": "available_until",
    "minimumAge": "minimum_age",
    "latitude": "latitude",
    "longitude": "longitude",
}

# Items, fields, descriptors and shares.
_Entries = tuple[NDArray[Any], ...]
_NO_ENTRIES: _Entries = (NO_CODES, NO_CODES, NO_CODES, np.zeros(0))


class Services:
    """An array over services has one extra entry at the end, so index NONE (-1) stands for having no service."""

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


@dataclass(frozen=True)
class ItemChange:
    """What the catalogue tells its followers."""

    items: Codes
    """The items that were added, removed or edited, in order."""
    former_service: Codes
    """The service that each of those had."""
    former_size: int
    reshaped: bool
    """Whether anything changed but titles, availability and age limits."""


class Catalogue:
    """Arrays over item codes. NaN stands for what is unknown.

    A small change alters the arrays in place, or replaces them with longer ones.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        self._items, self._services = knowledge.items, knowledge.services
        self.size = 0
        self.ids: list[str] = []
        self.titles: list[str | None] = []
        self.by_id: dict[str, int] = {}
        self.service = NO_CODES
        self.available_from = self.available_until = self.minimum_age = np.zeros(0)
        self.latitude = self.longitude = np.zeros(0)
        self._ranking: _IdRanking | None = None
        self._by_service: dict[int, Codes] | None = None
        self.codes = self._enter(_one_each(knowledge.follow_view("items", self._on_items)))
        """The items that exist. A deleted item's code is not here, but keeps its place in the arrays."""
        self.has_windows = self._any_window(slice(None))

    def _on_items(self, change: RowChange) -> ItemChange:
        before, size = np.unique(self._items.get_all(change.old["item"])), self.size
        after = self._items.add_all(change.new["item"])
        changed = np.union1d(before, after)
        self._grow()
        former_service = self.service[changed]
        former_ids, places = self._ids(changed), (self.latitude[changed], self.longitude[changed])
        had_window = self._any_window(changed)
        for code in before.tolist():
            # Another item of this update may have taken the id.
            if self.by_id.get(self.ids[code]) == code:
                del self.by_id[self.ids[code]]
            self.ids[code], self.titles[code] = "", None
        self.service[before] = NONE
        for name in _NUMBERS.values():
            getattr(self, name)[before] = np.nan
        after = self._enter(_one_each(change.new))

        self.has_windows = self._any_window(slice(None) if had_window else changed) or (
            self.has_windows and not had_window
        )
        gone, come = np.setdiff1d(before, after), np.setdiff1d(after, before)
        self.codes = _amended(self.codes, gone, come)
        moved = self.service[changed] != former_service
        left, joined = np.union1d(gone, changed[moved]), np.union1d(come, np.intersect1d(after, changed[moved]))
        self._regroup(left, former_service[changed.searchsorted(left)], joined)
        renamed = changed[np.array(former_ids, object) != np.array(self._ids(changed), object)]
        if len(renamed) and renamed[0] < size:
            self._ranking = None
        stayed = np.array_equal(places, (self.latitude[changed], self.longitude[changed]), equal_nan=True)
        return ItemChange(changed, former_service, size, reshaped=bool(len(renamed) or moved.any() or not stayed))

    @property
    def rank(self) -> Codes:
        """Each item's place in the order of the ids."""
        if self._ranking is None:
            self._ranking = _IdRanking(self.ids)
        return self._ranking.current()

    def of_service(self, service: int) -> Codes:
        """A service's items, or with NONE, all."""
        if service == NONE:
            return self.codes
        if self._by_service is None:
            ordered = in_order(self.service + 1, self.codes)
            self._by_service = {code: ordered[run] for code, run in runs(self.service[ordered]).items()}
        return self._by_service.get(service, NO_CODES)

    def _enter(self, rows: pl.DataFrame) -> Codes:
        codes = self._items.add_all(rows["item"])
        self._grow()
        listed, ids = codes.tolist(), rows["id"].to_list()
        for code, id, title in zip(listed, ids, rows["title"].to_list(), strict=True):
            self.ids[code], self.titles[code] = id or "", title
        self.by_id.update(zip(self._ids(codes), listed, strict=True))
        self.service[codes] = self._services.add_all(rows["service"])
        for column, name in _NUMBERS.items():
            getattr(self, name)[codes] = (instants if column in _WINDOW else numbers)(rows[column])
        return codes

    def _grow(self) -> None:
        more, self.size = len(self._items) - self.size, len(self._items)
        self.ids += [""] * more
        self.titles += [None] * more
        self.service = padded(self.service, self.size, NONE)
        for name in _NUMBERS.values():
            setattr(self, name, padded(getattr(self, name), self.size, np.nan))

    def _ids(self, codes: Codes) -> list[str]:
        return list(map(self.ids.__getitem__, codes.tolist()))

    def _any_window(self, codes: Codes | slice) -> bool:
        return not (np.isnan(self.available_from[codes]) & np.isnan(self.available_until[codes])).all()

    def _regroup(self, left: Codes, former: Codes, joined: Codes) -> None:
        if self._by_service is not None:
            for service in {*former.tolist(), *self.service[joined].tolist()}:
                held = self._by_service.get(service, NO_CODES)
                gone, come = left[former == service], joined[self.service[joined] == service]
                self._by_service[service] = _amended(held, gone, come)


class _IdRanking:
    """The ranks of a list of ids that only grows. New ids are fitted in without sorting the others again."""

    def __init__(self, ids: list[str]) -> None:
        self._ids, self._rank = ids, ranks(ids)
        self._first_in_order = np.empty(len(ids), np.int32)
        self._first_in_order[self._rank] = np.arange(len(ids))
        self._later_ids: list[str] = []

    def current(self) -> Codes:
        rank, id_of = self._rank, self._ids.__getitem__
        if len(rank) == len(self._ids):
            return rank
        new = sorted(range(len(rank), len(self._ids)), key=id_of)
        places = [bisect(self._first_in_order, id, key=id_of) + bisect(self._later_ids, id) for id in map(id_of, new)]
        for code in new:
            insort(self._later_ids, id_of(code))
        # Each old id moves down by the number of new ones before it.
        shifts = rank >= places[0] if len(new) == 1 else np.bincount(places, minlength=len(rank)).cumsum()[rank]
        self._rank = np.empty(len(self._ids), np.int64)
        np.add(rank, shifts, out=self._rank[: len(rank)])
        self._rank[new] = places + np.arange(len(new))
        return self._rank


def _amended(codes: Codes, gone: Codes, come: Codes) -> Codes:
    return extended(codes[~np.isin(codes, gone)] if len(gone) else codes, come)


def _one_each(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each item. Where a rule has added a second value to a stated one, the stricter is kept."""
    if len(rows) < 2 or rows["item"].n_unique() == len(rows):
        return rows
    times = {name: pl.Series(instants(rows[name]), nan_to_null=True) for name in _WINDOW}
    return (
        rows.with_columns(_from=times["from"], _until=times["until"])
        .group_by("item")
        .agg(
            pl.col("id", "title", "service", "latitude", "longitude").min(),
            pl.col("minimumAge").cast(pl.Float64, strict=False).max(),
            pl.col("from").sort_by("_from").last(),
            pl.col("until").sort_by("_until").first(),
        )
    )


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
    """Each item's descriptors. A small change replaces `direct` and `inherited`, and reports the items changed."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue = knowledge.follow(Catalogue, self._on_items)
        self._items, self._codes = knowledge.items, knowledge.descriptors
        rows, self._broader = knowledge.follow_view("descriptors", self._on_descriptors), knowledge.view("broader")
        self.fields: list[str] = sorted(rows["field"].unique())
        """The property of each field code."""
        self._strays: set[str] = set()
        """The IRIs that have descriptors but are not items."""
        direct, inherited = self._entries(rows)
        size = self._catalogue.size
        self.direct = Described(Ragged(direct[0], size), *direct)
        self.inherited = self.direct if inherited is direct else Described(Ragged(inherited[0], size), *inherited)
        """Each descriptor with its broader ones too, so that a liking for a genre covers its subgenres."""
        self.size = len(self._codes)

    def _on_items(self, change: ItemChange) -> Codes | Outcome:
        if not self._strays.isdisjoint(self._items.keys[item] for item in change.items.tolist()):
            return REBUILD
        if self._catalogue.size == change.former_size:
            return UNCHANGED
        self._replace(NO_CODES, _NO_ENTRIES, _NO_ENTRIES)
        return NO_CODES

    def _on_descriptors(self, change: RowChange) -> Codes | Outcome:
        used = set(change.new["field"])
        if not used.issubset(self.fields):
            return REBUILD
        named = np.unique(self._items.get_all([*change.old["item"], *change.new["item"]]))
        changed: Codes = named[(named != NONE) & (named < self._catalogue.size)]
        self._replace(changed, *self._entries(change.new))
        self.size = len(self._codes)
        for field in set(change.old["field"]) - used:
            if not (self.direct.field == self.fields.index(field)).any():
                return REBUILD
        return changed

    def _replace(self, changed: Codes, direct: _Entries, inherited: _Entries) -> None:
        def spliced(old: Described, new: _Entries) -> Described:
            splice = Splice(old.rows, changed, new[0], self._catalogue.size)
            columns: _Entries = old.item, old.field, old.descriptor, old.share
            return Described(splice.rows, *map(splice.of, columns, new))

        same = self.inherited is self.direct and inherited is direct
        self.direct = spliced(self.direct, direct)
        self.inherited = self.direct if same else spliced(self.inherited, inherited)

    def _entries(self, rows: pl.DataFrame) -> tuple[_Entries, _Entries]:
        """The direct entries, and the entries with the inherited ones. An item's are in the order of their IRIs."""
        item, descriptor = self._items.get_all(rows["item"]), self._codes.add_all(rows["descriptor"])
        fields: Index[str] = Index()
        fields.add_all(self.fields)
        field = fields.get_all(rows["field"])
        if (stray := (item == NONE) | (item >= self._catalogue.size)).any():
            self._strays.update(rows["item"].filter(stray))
            item, field, descriptor = item[~stray], field[~stray], descriptor[~stray]
        _, group = numbered(item * len(self.fields) + field)
        direct = item, field, descriptor, 1 / np.bincount(group)[group]
        narrow = self._codes.get_all(self._broader["narrow"])
        above = np.flatnonzero(np.isin(narrow, descriptor))
        if not len(above):
            return (self._ordered(direct),) * 2
        above = above[np.argsort(narrow[above])]
        broad = self._codes.add_all(self._broader["broad"].gather(above))
        owners, at = Ragged(narrow[above], len(self._codes)).gather(descriptor)
        more = item[owners], field[owners], broad[at], direct[3][owners]
        return self._ordered(direct), self._ordered(tuple(map(np.concatenate, zip(direct, more, strict=True))))

    def _ordered(self, entries: _Entries) -> _Entries:
        item, field, descriptor, _ = entries
        codes, at = numbered(descriptor)
        rank = ranks([self._codes.keys[code] for code in codes.tolist()])[at]
        order = in_order(item * len(self.fields) + field, in_order(rank, np.arange(len(item))))
        return tuple(column[order] for column in entries)


def service_code(knowledge: Knowledge, id: str | None) -> int:
    known = knowledge[Services].by_id
    if id is not None and id not in known:
        raise InputError(f"there is no service {id!r}; {nearest(id, known)}")
    return NONE if id is None else known[id]
