"""Every series of the catalogue with its episodes in order. A film and its sequels count as a series too."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import cache, cached_property

import numpy as np
import polars as pl

from okm.compiling import Ints, Struct, compiled, helper
from okm.errors import InputError
from okm.knowledge.arrays import NONE, Codes, Mask
from okm.knowledge.base import Knowledge
from okm.knowledge.cache_files import digest
from okm.knowledge.catalogue import Catalogue, ItemChange
from okm.knowledge.dependencies import REBUILD, UNCHANGED, Outcome
from okm.rdf.layout import local_name
from okm.recommend.series.sorting import Episode, Sorted, in_running_order
from okm.times import parse_time

_NUMBER = re.compile(r"\d{1,9}(\.\d+)?")
_LINKS = ("follows", "precedes")


class SeriesTables(Struct):
    """The arrays of a RunningOrder, for compiled code."""

    series: Ints
    position: Ints
    episodes: Ints
    starts: Ints
    extras: Ints
    serial: Mask
    scratch: Ints
    """By series. A function may write in it, but must leave it as it found it, all NONE."""


class RunningOrder:
    """It never changes once it is built. A series of which nothing tells the order is left out."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue = catalogue = knowledge.follow(Catalogue, self._on_items)
        self._members: set[int] = set()
        self._names: set[str] = set()
        """What sequel links call the items that they point to, in lower case."""
        rows = knowledge.view("episodes")
        found = self._sorted_series(knowledge, rows) if len(rows) else []
        found.sort(key=lambda series: series[0].regular[0].id)
        lists = [[*(one.regular if serial else one.regular[::-1]), *one.extras] for one, serial in found]
        lengths = np.array([*map(len, lists)], np.int32)

        self.count = len(found)
        self.episodes: Ints = np.array([episode.item for one in lists for episode in one], np.int32)
        """Series after series: its regular episodes in the order in which they are offered, and then its extras."""
        self.starts: Ints = np.append(0, lengths.cumsum()).astype(np.int32)
        self.extras: Ints = self.starts[:-1] + np.array([len(one.regular) for one, _ in found], np.int32)
        """By series: the position in `episodes` of its first extra."""
        self.serial: Mask = np.array([serial for _, serial in found], np.bool_)
        """By series: true if its first episode is offered first, and false if its newest is."""
        self.series: Ints = np.full(self.episodes.max(initial=NONE) + 2, NONE, np.int32)
        """By item. The last entry is NONE, and stands for all later items."""
        self.position: Ints = self.series.copy()
        """By item: its position in `episodes`."""
        self.series[self.episodes] = np.arange(self.count).repeat(lengths)
        self.position[self.episodes] = np.arange(len(self.episodes))
        ids = "\n".join(catalogue.ids[item] for item in self.episodes.tolist())
        self.digest = digest(ids, str(self.extras.tolist()), str(self.serial.tolist())) if found else ""

    @cached_property
    def tables(self) -> SeriesTables:
        scratch = np.full(self.count, NONE, np.int32)
        return _new_tables(self.series, self.position, self.episodes, self.starts, self.extras, self.serial, scratch)

    def series_of(self, items: Codes) -> Ints:
        return self.series[np.minimum(items, len(self.series) - 1)]

    def _on_items(self, change: ItemChange) -> Outcome:
        """Titles, ids and services bear on the order, and a new item may be one that a link names."""
        catalogue = self._catalogue
        for item in change.items.tolist() if self._members else ():
            if item in self._members or {catalogue.ids[item].casefold(), _title(catalogue, item)} & self._names:
                return REBUILD
        return UNCHANGED

    def _sorted_series(self, knowledge: Knowledge, rows: pl.DataFrame) -> list[tuple[Sorted, bool]]:
        """Each series that has an order, and whether it is serial."""
        catalogue, rows = self._catalogue, rows.unique().sort("role", "value", descending=[False, True])
        rows = rows.with_columns(item=knowledge.items.get_all(rows["item"]))
        rows = rows.filter(pl.col("item").is_between(0, catalogue.size - 1), pl.col("value").is_not_null())
        self._members.update(rows["item"].unique())
        episodes = {item: self._episode(item) for item in self._members if catalogue.ids[item]}
        rows = rows.filter(pl.col("item").is_in(list(episodes)))
        series = _describe(episodes, rows.filter(~pl.col("role").is_in(_LINKS)))
        sequels = self._sequels(knowledge, rows.filter(pl.col("role").is_in(_LINKS)))
        for item in {*sequels, *(sequel for some in sequels.values() for sequel in some)} - episodes.keys():
            episodes[item] = self._episode(item)
        self._members.update(episodes)

        # Two services may each have a show of the same name.
        groups: dict[object, list[Episode]] = {}
        for item, episode in episodes.items():
            groups.setdefault((series[item], catalogue.service[item]) if item in series else item, []).append(episode)
        rules, found = _SerialRules(knowledge), []
        for group in _joined_by_links(groups.values(), sequels):
            if len(group) > 1 and (ordered := in_running_order(group, sequels)).regular:
                latest = ordered.regular[-1].item
                service = knowledge.services.keys[code] if (code := catalogue.service[latest]) != NONE else None
                if (serial := rules.is_serial(ordered, series.get(latest), service)) is not None:
                    found.append((ordered, serial))
        return found

    def _episode(self, item: int) -> Episode:
        return Episode(item, self._catalogue.ids[item], self._catalogue.titles[item] or "")

    def _sequels(self, knowledge: Knowledge, links: pl.DataFrame) -> dict[int, list[int]]:
        """For each item, those that follow it. A link is to an item, or is a cell with an item's id or title."""
        catalogue, pairs = self._catalogue, set()
        self._names.update(local_name(value).casefold() for value in links["value"])
        by_title: dict[str, list[int]] = {}
        by_id: dict[str, list[int]] = {}
        for item in catalogue.codes.tolist() if self._names else ():
            for name, index in ((catalogue.ids[item].casefold(), by_id), (_title(catalogue, item), by_title)):
                if name in self._names:
                    index.setdefault(name, []).append(item)
                    self._members.add(item)
        for item, role, value in links.iter_rows():
            code, name = knowledge.items.get(value), local_name(value).casefold()
            is_item = 0 <= code < catalogue.size and catalogue.ids[code]
            named = [code] if is_item else by_id.get(name) or by_title.get(name, [])
            if len(named) == 1 and named[0] != item:
                pairs.add((named[0], item) if role == "follows" else (item, named[0]))
        sequels: dict[int, list[int]] = {}
        for earlier, later in pairs:
            sequels.setdefault(earlier, []).append(later)
        return sequels


def _title(catalogue: Catalogue, item: int) -> str:
    return (catalogue.titles[item] or "").casefold()


def _describe(episodes: dict[int, Episode], rows: pl.DataFrame) -> dict[int, str]:
    """Fill in the episodes from rows of the view, and return the IRI of each one's series.

    The rows come in the order of their roles, so a date replaces the start of availability, and a year replaces none.
    """
    series, text, number, date = {}, cache(_text), cache(_number), cache(_epoch_seconds)
    for item, role, value in rows.iter_rows():
        episode = episodes[item]
        if role == "series":
            series[item] = value
        elif role == "genre":
            episode.genres.append(value)
        elif role == "season":
            episode.season = 0 if text(value).startswith("special") else number(value)
        elif role == "episode":
            episode.number = number(value)
        elif role == "episode_type":
            episode.type = text(value)
        elif role == "series_type":
            episode.series_type = text(value)
        elif date(value) is not None and (role != "year" or episode.date is None):
            episode.date = date(value)
    return series


def _text(value: str) -> str:
    """A literal, or the cell that a descriptor was made from."""
    return (local_name(value) if "://" in value else value).casefold()


def _number(value: str) -> float | None:
    """The last number in a cell such as 2, "Season 2" or S01E02."""
    found = [*_NUMBER.finditer(_text(value))]
    return float(found[-1][0]) if found else None


def _epoch_seconds(value: str) -> float | None:
    text = _text(value).upper()
    with suppress(InputError, ValueError):
        moment = datetime(int(text), 1, 1) if len(text) == 4 else parse_time(text).value
        moment = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def _joined_by_links(groups: Iterable[list[Episode]], sequels: dict[int, list[int]]) -> Iterable[list[Episode]]:
    if not sequels:
        return groups
    group_of = {episode.item: group for group in groups for episode in group}
    for earlier, later in sequels.items():
        for sequel in later:
            small, large = sorted((group_of[earlier], group_of[sequel]), key=len)
            if small is not large:
                large += small
                group_of.update((episode.item, large) for episode in small)
    return {id(group): group for group in group_of.values()}.values()


class _SerialRules:
    """What the ontology says of series, genres and services; see ontology/series.ttl."""

    def __init__(self, knowledge: Knowledge) -> None:
        # What is said of a term itself comes last, and so replaces what it inherits.
        rows = knowledge.view("serial").sort("inherited", "serial", descending=[True, False])
        self._said: dict[str | None, str] = dict(rows.select("term", "serial").iter_rows())

    def is_serial(self, episodes: Sorted, series: str | None, service: str | None) -> bool | None:
        """None if its items are no episodes, and each ranks on its own."""
        if self._said.get(series) in ("true", "false"):
            return self._said[series] == "true"
        for episode in reversed(episodes.regular):
            if episode.series_type in ("serial", "episodic"):
                return episode.series_type == "serial"
            if episode.series_type == "unordered":
                return None
        said = {self._said.get(term) for term in (service, *_shared_genres(episodes.regular))}
        return "true" in said or ("false" not in said and (episodes.numbered or "if numbered" not in said))


def _shared_genres(episodes: Sequence[Episode]) -> set[str]:
    """One episode about the news does not make a news programme."""
    return set(episodes[0].genres).intersection(*(episode.genres for episode in episodes))


@compiled
def _new_tables(
    series: Ints, position: Ints, episodes: Ints, starts: Ints, extras: Ints, serial: Mask, scratch: Ints
) -> SeriesTables:
    tables = SeriesTables()
    tables.series, tables.position, tables.episodes, tables.starts = series, position, episodes, starts
    tables.extras, tables.serial, tables.scratch = extras, serial, scratch
    return tables


@helper
def series_of(tables: SeriesTables, item: int) -> int:
    return int(tables.series[min(item, len(tables.series) - 1)])


@helper
def episode_in_line(tables: SeriesTables, series: int, latest: int, step: int) -> int:
    """The episode that is `step` places along a user's line for a series, or NONE past its end.

    `latest` is the regular episode that the user played last, or NONE. In a serial the line starts there, runs to the
    last episode and goes on from the first. Otherwise it starts with the newest. The extras come at its end.
    """
    start, regular = tables.starts[series], tables.extras[series] - tables.starts[series]
    if step >= regular:
        return int(tables.episodes[start + step]) if start + step < tables.starts[series + 1] else NONE
    offset = step + (tables.position[latest] - start if latest != NONE and tables.serial[series] else 0)
    return int(tables.episodes[start + (offset if offset < regular else offset - regular)])


@helper
def is_regular(tables: SeriesTables, series: int, item: int) -> bool:
    return bool(tables.position[item] < tables.extras[series])


@helper
def is_later(tables: SeriesTables, series: int, item: int, other: int) -> bool:
    """Whether `item` is a regular episode that was made after the other one."""
    distance = tables.position[item] - tables.position[other]
    return is_regular(tables, series, item) and bool(distance > 0 if tables.serial[series] else distance < 0)
