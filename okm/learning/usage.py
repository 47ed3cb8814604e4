"""The usage tables of Moon 2009 §4.2, and the weight of each context dimension (§4.4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import NO_CODES, NONE, Codes, Floats, joined, numbered
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, ItemChange
from okm.knowledge.history import Events, services_of
from okm.knowledge.per_user import PerUser

# From this many events a gain must also beat chance. With fewer, the test would reject real habits too.
_ENOUGH_TO_TEST = 30
# By this many standard deviations.
_DEVIATIONS = 2
_USERS_AT_ONCE = 100


@dataclass(frozen=True)
class UserUsage:
    """One user's tables. Their columns are the services that the user has used."""

    services: Codes
    overall: Floats
    rows: dict[int, int]
    """For each cell that has occurred, its row."""
    rewards: Floats
    choices: Floats
    """The same table, counting only the events that had a positive reward."""
    overall_choices: Floats
    weights: dict[str, float]
    """By the dimension's property. They sum to 1, unless no dimension tells anything."""


_NO_USAGE = UserUsage(NO_CODES, np.zeros(0), {}, np.zeros((0, 0)), np.zeros((0, 0)), np.zeros(0), {})


class UsageTables(PerUser[UserUsage]):
    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self._services = knowledge.services
        self._catalogue = knowledge.follow(Catalogue, self._on_items)

    def _on_items(self, change: ItemChange) -> None:
        self.forget(change.items[self._catalogue.service[change.items] != change.former_service])

    def build(self, events: Events) -> UserUsage:
        return self.extend(_NO_USAGE, events)

    def extend(self, kept: UserUsage, new: Events) -> UserUsage:
        cells = np.fromiter(kept.rows, np.int64, len(kept.rows))
        tally, chosen, reward = self._tally(new, kept.services, cells), _chosen(new), new["reward"]
        tables, totals = (tally.table(reward), tally.table(chosen)), (tally.overall(reward), tally.overall(chosen))
        if len(kept.services):
            rows, columns = tally.cells.searchsorted(cells), tally.services.searchsorted(kept.services)
            for table, old in zip(tables, (kept.rewards, kept.choices), strict=True):
                table[np.ix_(rows, columns)] += old
            for total, old in zip(totals, (kept.overall, kept.overall_choices), strict=True):
                total[columns] += old
        return UserUsage(
            services=tally.services,
            overall=totals[0],
            rows=dict(zip(tally.cells.tolist(), range(len(tally.cells)), strict=True)),
            rewards=tables[0],
            choices=tables[1],
            overall_choices=totals[1],
            weights=self._weights(np.zeros_like(tally.cells), tally.cells, tables[1], 1)[0],
        )

    def weights(self, users: Sequence[int]) -> list[dict[str, float]]:
        """Each user's weights. Computing them together is several times quicker than one by one."""
        if len(self._services) < 2:
            # A dimension's weight is what it tells about the choice of a service.
            return [{} for _ in users]
        found = {user: self.of(user).weights for user in users if self.is_long(user)}
        others = [user for user in users if user not in found]
        for first in range(0, len(others), _USERS_AT_ONCE):
            some = others[first : first + _USERS_AT_ONCE]
            found.update(zip(some, self._weights(*self._choices(some), len(some)), strict=True))
        return [found[user] for user in users]

    def _choices(self, users: Sequence[int]) -> tuple[Codes, Codes, Floats]:
        """Their tables of choices, one below the other: each row's user (as a place in `users`), cell and counts."""
        histories = [*map(self.history.of, users)]
        events, whose = joined(histories), np.arange(len(users)).repeat([*map(len, histories)])
        used = services_of(events, self._catalogue.service)
        counted = np.flatnonzero(used != NONE)
        owners, cell = self.situations.cells_of(events["situation"][counted])
        whose, services, cells = whose[counted], used.max(initial=0) + 1, len(self.situations.cells) or 1
        columns, column = numbered(whose * services + used[counted])
        # Each user's services are numbered from 0, so that the table is only as wide as one user's.
        column -= columns.searchsorted(np.arange(len(users)) * services)[whose]
        (rows, row), width = numbered(whose[owners] * cells + cell), column.max(initial=0) + 1
        counts = np.bincount(row * width + column[owners], _chosen(events)[counted][owners], len(rows) * width)
        return rows // cells, rows % cells, counts.reshape(-1, width).astype(np.float64)

    def _tally(self, events: Events, services: Codes, cells: Codes) -> "_Tally":
        """Place the events in tables that also have columns for these services and rows for these cells."""
        used = services_of(events, self._catalogue.service)
        counted = np.flatnonzero(used != NONE)
        owners, cell = self.situations.cells_of(events["situation"][counted])
        services, column = numbered(np.concatenate([used[counted], services]))
        cells, row = numbered(np.concatenate([cell, cells]))
        column, row = column[: len(counted)], row[: len(cell)]
        return _Tally(services, cells, counted, column, counted[owners], row * len(services) + column[owners])

    def _weights(self, whose: Codes, cells: Codes, choices: Floats, users: int) -> list[dict[str, float]]:
        names = self.situations.dimensions.keys
        found: list[dict[str, float]] = [{} for _ in range(users)]
        for part, gain in credible_gains(choices, whose * len(names) + self.situations.dimension_of[cells]).items():
            if gain > 1e-9:
                found[part // len(names)][names[part % len(names)]] = gain
        totals = [sum(sorted(gains.values())) for gains in found]
        return [
            {dimension: round(gains[dimension] / total, 12) for dimension in sorted(gains)}
            for gains, total in zip(found, totals, strict=True)
        ]


class _Tally(NamedTuple):
    """Where one user's events fall in their tables."""

    services: Codes
    cells: Codes
    counted: Codes
    """The events that used a service, each with its `column`."""
    column: Codes
    entered: Codes
    """An event once for each cell of its situation, each with its `place` in the flattened table."""
    place: Codes

    def table(self, values: Floats) -> Floats:
        shape = len(self.cells), len(self.services)
        return np.bincount(self.place, values[self.entered], shape[0] * shape[1]).reshape(shape).astype(np.float64)

    def overall(self, values: Floats) -> Floats:
        return np.bincount(self.column, values[self.counted], len(self.services)).astype(np.float64)


def _chosen(events: Events) -> Floats:
    chosen: Floats = events["count"] * (events["reward"] > 0)
    return chosen


def credible_gains(counts: Floats, tables: Codes) -> dict[int, float]:
    """For each table, the bits that its row tells about its column. `tables` gives the table of each row of counts.

    Gain favours dimensions with many values: one with a new value on every row has the most of all. So it is 0 if
    a column of random values would be likely to show as much. That is judged by Pearson's statistic against its
    mean under shuffling, which holds for sparse tables too (Haldane 1940).
    """
    row, column = np.nonzero(counts)
    if not len(row):
        return {}
    held, (names, table) = counts[row, column], numbered(tables[row])
    width, totals = counts.shape[1], np.bincount(table, held)
    by_column = np.bincount(table * width + column, held, len(names) * width).reshape(-1, width)
    against_expected = held * totals[table] / (counts.sum(axis=1)[row] * by_column[table, column])
    gains = np.bincount(table, held * np.log2(against_expected)) / totals

    rows = np.bincount(table, np.diff(row, prepend=NONE) > 0)
    freedom = (rows - 1) * ((by_column > 0).sum(axis=1) - 1)
    statistic = np.bincount(table, held * against_expected) - totals
    chance = freedom * totals / np.maximum(totals - 1, 1) + _DEVIATIONS * np.sqrt(2 * freedom)
    credible = (totals < _ENOUGH_TO_TEST) | (statistic > chance)
    return dict(zip(names.tolist(), (gains * credible).tolist(), strict=True))
