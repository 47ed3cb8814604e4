"""The usage tables of Moon 2009 §4.2, and the weight of each context dimension (§4.4)."""

from dataclasses import dataclass

import numpy as np

from okm.knowledge.arrays import NONE, Codes, Floats, runs
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.history import Events, PastSituations, services_of
from okm.knowledge.memo import PerUser

# From this many events a gain must also beat chance. With fewer, the test would reject real habits too.
_ENOUGH_TO_TEST = 30
# By this many standard deviations.
_DEVIATIONS = 2


@dataclass(frozen=True)
class Usage:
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


class UsageTables(PerUser[Usage]):
    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self._situations, self._catalogue = knowledge[PastSituations], knowledge[Catalogue]

    def build(self, events: Events) -> Usage:
        used = services_of(events, self._catalogue.service)
        events, used = events[used != NONE], used[used != NONE]
        services, column = np.unique(used, return_inverse=True)
        owners, cell = self._situations.cells_of(events["situation"])
        cells, row = np.unique(cell, return_inverse=True)

        def table(values: Floats) -> Floats:
            flat = np.bincount(row * len(services) + column[owners], values[owners], len(cells) * len(services))
            return flat.reshape(len(cells), len(services)).astype(np.float64)

        chosen = events["count"] * (events["reward"] > 0)
        choices = table(chosen)
        return Usage(
            services=services,
            overall=np.bincount(column, events["reward"], len(services)).astype(np.float64),
            rows=dict(zip(cells.tolist(), range(len(cells)), strict=True)),
            rewards=table(events["reward"]),
            choices=choices,
            overall_choices=np.bincount(column, chosen, len(services)).astype(np.float64),
            weights=self._weights(cells, choices) if len(services) > 1 else {},
        )

    def _weights(self, cells: Codes, choices: Floats) -> dict[str, float]:
        dimensions = self._situations.dimension_of[cells]
        order = np.argsort(dimensions, kind="stable")
        gains = {
            self._situations.dimensions.keys[dimension]: gain
            for dimension, run in runs(dimensions[order]).items()
            if (gain := credible_gain(choices[order[run]])) > 1e-9
        }
        total = sum(sorted(gains.values()))
        return {dimension: round(gains[dimension] / total, 12) for dimension in sorted(gains)}


def information_gain(counts: Floats) -> float:
    """Bits that the row tells about the column."""
    total = counts.sum()
    if not total:
        return 0.0
    held = counts > 0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0))[held] / total
    return float((counts[held] * np.log2(counts[held] / expected)).sum() / total)


def credible_gain(counts: Floats) -> float:
    """The information gain, or 0 if a column of random values would be likely to show as much.

    Gain favours dimensions with many values: one with a new value on every row has the most of all.
    """
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if counts.sum() >= _ENOUGH_TO_TEST and not _beats_chance(counts):
        return 0.0
    return information_gain(counts)


def _beats_chance(counts: Floats) -> bool:
    """Pearson's statistic against its mean under shuffling, which holds for sparse tables too (Haldane 1940)."""
    total, freedom = counts.sum(), (counts.shape[0] - 1) * (counts.shape[1] - 1)
    statistic = total * ((counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1)
    return bool(statistic > freedom * total / (total - 1) + _DEVIATIONS * np.sqrt(2 * freedom))
