"""Past events in order, user by user, with their situations and rewards."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from okm.knowledge.arrays import (
    FEW_ROWS,
    NONE,
    Codes,
    Floats,
    Index,
    Ragged,
    Texts,
    among,
    in_order,
    instants,
    joined,
    numbers,
    runs,
)
from okm.knowledge.base import Knowledge
from okm.knowledge.dependencies import REBUILD, UNCHANGED, Outcome
from okm.knowledge.durations import Durations
from okm.knowledge.fields import Fields, Parameters
from okm.knowledge.growth import Splice, extended, padded
from okm.knowledge.views import Columns, RowChange
from okm.rdf.layout import PERSONAL_STATED
from okm.rdf.vocabulary import CONTEXT, PREFIXES

ACTION = PREFIXES["action"]
IMPRESSION = ACTION + "impression"
DEFAULT_SCALE = (0.5, 5.0)
_MOST_LATEST_IRIS, _MOST_CHUNKS = 1_000, 256

EVENT = np.dtype(
    [
        ("user", np.int64),
        ("item", np.int64),  # NONE where only a service was used
        ("service", np.int64),  # NONE where an item was: the item's service may change
        ("situation", np.int64),
        ("time", np.float64),  # epoch seconds, or NaN
        ("ordinal", np.int64),
        ("row", np.int64),  # for History.iris
        ("count", np.float64),
        ("reward", np.float64),  # times the count; 0 once replaced
        ("worth", np.float64),  # the reward as given, even once replaced
        ("rated", np.bool_),
        ("replaced", np.bool_),  # a rating that a later one has replaced
        ("verdict", np.bool_),  # a like, a dislike or a rating
        ("started", np.bool_),  # a selection or a replay, and no mere rating
        ("replayed", np.bool_),
        ("finished", np.bool_),
        ("timed", np.bool_),  # a selection that says for how long it was played
        ("false_start", np.bool_),
        ("part_seconds", np.float32),  # the time played, for a part play that can be resumed; otherwise 0
        ("finish_seconds", np.float32),  # for those, how much must be played in all to finish the item
    ],
    align=True,
)
Events = NDArray[Any]
NO_EVENTS: Events = np.zeros(0, EVENT)


class PastSituations:
    """The situations in which events happened, each as a set of cells.

    A cell is one value of a dimension that is learned from, as (property, value or bin).
    """

    def __init__(self, knowledge: Knowledge) -> None:
        self._codes, self._fields = knowledge.situations, knowledge[Fields]
        self.cells: Index[tuple[str, str]] = Index()
        self.dimensions: Index[str] = Index()
        self._settings: Index[frozenset[tuple[str, str]]] = Index()
        self._settings.add(frozenset())
        self._cell = self.dimension_of = self.setting = np.zeros(0, np.int64)
        # Row 0 stays empty, for NONE.
        self._rows = Ragged(self._cell, 1)
        self._add(knowledge.follow_view("situations", self._on_rows))

    def _on_rows(self, change: RowChange) -> Codes | Outcome:
        """Followers are told the codes of the new situations."""
        if not change.only_adds:
            return REBUILD
        self._add(change.new)
        return self._codes.add_all(change.new["situation"].unique())

    def cells_of(self, situations: Codes) -> tuple[Codes, Codes]:
        """Every cell of these situations, which may be NONE: the position of its situation, and its code."""
        owners, entries = self._rows.gather(situations + 1)
        return owners, self._cell[entries]

    def _add(self, rows: pl.DataFrame) -> None:
        entries: set[tuple[int, int]] = set()
        given: dict[int, set[tuple[str, str]]] = {}
        for iri, graph, property, value in rows.iter_rows():
            code, field = self._codes.add(iri), self._fields.by_property.get(property)
            if field and field.learnable:
                entries.add((code, self.cells.add((property, field.cell(value)))))
            if field and graph == PERSONAL_STATED and property not in (CONTEXT.hour, CONTEXT.weekday):
                given.setdefault(code, set()).add((property, value))
        owners, cells = np.array(sorted(entries), np.int64).reshape(-1, 2).T
        splice = Splice(self._rows, np.unique(owners) + 1, owners + 1, len(self._codes) + 1)
        self._rows, self._cell = splice.rows, splice.of(self._cell, cells)
        fresh = self.dimensions.add_all([property for property, _ in self.cells.keys[len(self.dimension_of) :]])
        self.dimension_of = extended(self.dimension_of, fresh)
        # Situations that differ only in hour and weekday get the same `setting`. The last entry, for NONE, stays 0.
        self.setting = padded(self.setting, len(self._codes) + 1)
        for code, facts in given.items():
            self.setting[code] = self._settings.add(frozenset(facts))


@dataclass(frozen=True)
class AddedEvents:
    """What the history tells its followers. It follows only new events: any other change rebuilds it."""

    events: Events
    """Ordered by user, and then as in the history."""
    users: dict[int, Events]
    """The same events, by user."""
    rerated: set[int]
    """The users for whom one of the new ratings replaces another rating, or is itself replaced."""


class History:
    """A user's events are in the order of their times, those with none first; the ordinal settles ties."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._situations, self._parameters = knowledge.follow(PastSituations), knowledge[Parameters]
        self._durations = knowledge.follow(Durations, self._on_durations)
        self._timed_items: set[int] = set()
        self._iris, self._named = pl.Series(dtype=pl.String), np.zeros(0, np.bool_)
        self._latest_iris: list[Any] = []
        """Those that come after `_iris`, until there are enough to be worth appending to it."""
        self.impressions: dict[int, Events] = {}
        """By user, in order. They are neither uses nor likings, so nothing else here counts them as events."""
        events = self._arranged(self._read(knowledge.follow_view("events", self._on_rows)))
        self.by_user = {user: events[run] for user, run in runs(events["user"]).items()}
        self.size = len(events)

    def _on_rows(self, change: RowChange) -> AddedEvents | Outcome:
        if not change.only_adds:
            return REBUILD
        new = self._read(change.new_columns)
        if not len(new):
            return UNCHANGED
        new = new.take(_in_order(new)) if len(new) > 1 else new
        added = AddedEvents(new, {user: new[run] for user, run in runs(new["user"]).items()}, set())
        for user, events in added.users.items():
            if self._append(user, events):
                added.rerated.add(user)
        self.size += len(new)
        return added

    def _on_durations(self, items: Codes) -> Outcome:
        return UNCHANGED if self._timed_items.isdisjoint(items.tolist()) else REBUILD

    def _append(self, user: int, latest: Events) -> bool:
        """Returns whether a rating was replaced."""
        past = self.of(user)
        events = extended(past, latest)
        # Most events come after all the user's others, and replace none. A comparison with NaN is false.
        if len(past) and not (latest["time"][0] >= past["time"][-1] and latest["ordinal"][0] > past["ordinal"][-1]):
            events = events.take(_in_order(events))
        if latest["rated"].any():
            rated = np.flatnonzero(events["rated"] & among(events["item"], latest["item"][latest["rated"]]))
            earlier = self._replaced(events, rated)
            if not events["replaced"][earlier].all():
                self.by_user[user] = _without_rewards(joined([events]), earlier)
                return True
        self.by_user[user] = events
        return False

    def of(self, user: int) -> Events:
        return self.by_user.get(user, NO_EVENTS)

    def recorded(self, user: int) -> Events:
        """The user's events, and then their impressions."""
        return joined([self.of(user), self.impressions.get(user, NO_EVENTS)])

    def all_recorded(self) -> Events:
        return joined([NO_EVENTS, *self.by_user.values(), *self.impressions.values()])

    def has_any(self, items: Codes) -> bool:
        """Whether any event names one of these items."""
        return bool(self._named[items[items < len(self._named) - 1] + 1].any())

    def on_timed_items(self, events: Events) -> Events:
        """Those of some events whose item anybody has a timed play of. No other item can be left unfinished."""
        if not self._timed_items:
            return NO_EVENTS
        return events.compress([item in self._timed_items for item in events["item"].tolist()])

    def everyone(self) -> Events:
        """All events, with each user's together."""
        return joined([NO_EVENTS, *self.by_user.values()])

    def iris(self, events: Events) -> list[str]:
        if len(events) > FEW_ROWS:
            self._append_latest_iris()
            return self._iris.gather(np.ascontiguousarray(events["row"])).to_list()
        first = len(self._iris)
        return [
            self._iris.item(row) if row < first else self._latest_iris[row - first] for row in events["row"].tolist()
        ]

    def _append_latest_iris(self) -> None:
        if self._latest_iris:
            self._iris = self._iris.rechunk() if self._iris.n_chunks() > _MOST_CHUNKS else self._iris
            self._iris.append(pl.Series(self._latest_iris, dtype=pl.String))
            self._latest_iris = []

    def _read(self, rows: pl.DataFrame | Columns) -> Events:
        knowledge, setting = self._knowledge, self._parameters
        iris, first = rows["event"], len(self._iris) + len(self._latest_iris)
        events = np.zeros(len(iris), EVENT)
        events["row"] = np.arange(first, first + len(iris))
        if not first and isinstance(iris, pl.Series):
            self._iris.append(iris)
        else:
            self._latest_iris.extend(iris)
            if len(self._latest_iris) >= _MOST_LATEST_IRIS:
                self._append_latest_iris()
        events["user"] = knowledge.users.add_all(rows["user"])
        events["item"] = items = knowledge.items.add_all(rows["item"])
        self._named = padded(self._named, len(knowledge.items) + 1)
        self._named[items + 1] = True
        events["service"] = knowledge.services.add_all(rows["service"])
        events["situation"] = knowledge.situations.add_all(rows["situation"])
        events["time"], events["ordinal"] = instants(rows["time"]), numbers(rows["ordinal"])
        events["count"] = count = _filled(rows["count"], 1)

        actions: Index[str] = Index()
        select, like, dislike, replay, finish = (
            actions.add(ACTION + name) for name in ("select", "like", "dislike", "replay", "finish")
        )
        action = actions.add_all(rows["action"])
        reward = np.array([setting.by_term.get(iri, 0.0) for iri in actions.keys])[action] * count

        rating = numbers(rows["rating"])
        rated = events["rated"] = ~np.isnan(rating)
        if rated.any():
            lowest, highest = _filled(rows["lowest"], DEFAULT_SCALE[0]), _filled(rows["highest"], DEFAULT_SCALE[1])
            bottom, top = setting["reward.lowest_rating"], setting["reward.highest_rating"]
            on_line = bottom + (top - bottom) * np.clip((rating - lowest) / np.maximum(highest - lowest, 1e-9), 0, 1)
            reward = np.where(rated, on_line, reward)
        events["reward"] = events["worth"] = reward.round(12)
        events["verdict"] = rated | (action == like) | (action == dislike)
        events["started"] = ~rated & ((action == select) | (action == replay))
        events["replayed"], events["finished"] = action == replay, action == finish
        played = numbers(rows["played"])
        if (timed := events["started"] & (action == select) & ~np.isnan(played)).any():
            events[timed] = self._with_progress(events[timed], played[timed])
        if (impression := actions.get(IMPRESSION)) != NONE:
            self._add_impressions(events.compress(action == impression))
            return events.compress(action != impression)
        return events

    def _add_impressions(self, shown: Events) -> None:
        shown = shown.take(_in_order(shown))
        for user, run in runs(shown["user"]).items():
            past = self.impressions.get(user, NO_EVENTS)
            both = extended(past, shown[run])
            is_in_order = not len(past) or shown["time"][run.start] >= past["time"][-1]
            self.impressions[user] = both if is_in_order else both.take(_in_order(both))

    def _with_progress(self, plays: Events, played: Floats) -> Events:
        """Tell false starts, part plays and finishes apart, and reward each by the share of its item that was played.

        The share is NaN where the length is unknown, and then every comparison with it is false.
        """
        setting, length = self._parameters, self._durations.of(plays["item"])
        self._timed_items.update(plays["item"][plays["item"] != NONE].tolist())
        share, unknown = played / length, np.isnan(length)
        finished = share >= setting["finish_share"]
        brief = (played < setting["false_start_seconds"]) & (share < setting["false_start_share"]) & ~finished
        false_start = np.where(unknown, played < setting["short_play_seconds"], brief)
        reward = np.where(unknown, setting["reward.select"], setting["reward.finish"] * np.where(finished, 1, share))
        reward = np.where(false_start, setting["reward.skip"], reward)
        plays["reward"] = plays["worth"] = (reward * plays["count"]).round(12)
        plays["timed"], plays["false_start"], plays["started"] = True, false_start, ~false_start
        resumable = ~false_start & ~finished & (length >= setting["resumable_seconds"])
        plays["part_seconds"] = np.where(resumable, played * plays["count"], 0)
        plays["finish_seconds"] = np.where(resumable, length * setting["finish_share"], 0)
        return plays

    def _arranged(self, events: Events) -> Events:
        events = events.take(_in_order(events))
        return _without_rewards(events, self._replaced(events, np.flatnonzero(events["rated"])))

    def _replaced(self, events: Events, rated: Codes) -> Codes:
        """Of the ratings at these positions, those that a later one replaces."""
        keys = [events[name][rated] for name in ("user", "item", "service")]
        keys.append(self._situations.setting[events["situation"][rated]])
        order = np.lexsort(keys)
        repeated = np.all([key[order][:-1] == key[order][1:] for key in keys], axis=0)
        earlier: Codes = rated[order][:-1][repeated]
        return earlier


def _filled(column: Texts, default: float) -> Floats:
    values = numbers(column)
    return np.where(np.isnan(values), default, values)


def _without_rewards(events: Events, replaced: Codes) -> Events:
    events["replaced"][replaced], events["reward"][replaced] = True, 0
    return events


def _in_order(events: Events) -> Codes:
    order, times = np.argsort(events["ordinal"]), np.ascontiguousarray(events["time"])
    times = np.where(np.isnan(times), -np.inf, times)[order]
    return in_order(events["user"], order[np.argsort(times, kind="stable")])


def services_of(events: Events, item_services: Codes) -> Codes:
    """The service that each event used, given each item's."""
    services: Codes = events["service"].copy()
    with_item = events["item"] != NONE
    services[with_item] = item_services[events["item"][with_item]]
    return services
