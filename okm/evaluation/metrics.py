"""Ranking metrics for each list, and confidence intervals for their means."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from okm.knowledge.arrays import Codes, Floats, Mask

CONFIDENCE = 0.95
_EPSILON = 1e-15
MEASURES = {
    "top1": "top-1",
    "precision": "precision",
    "recall": "recall",
    "f": "F",
    "ndcg": "NDCG",
    "coverage": "coverage",
}


class Estimate(NamedTuple):
    """A figure and its 95% confidence interval."""

    value: float
    low: float
    high: float


def hits_of(lists: Sequence[Sequence[str]], truths: Sequence[Collection[str]], limit: int) -> Mask:
    """For each list and rank, whether the user chose the item there. Ranks past the end of a short list are misses."""
    hits = np.zeros((len(lists), limit), np.bool_)
    for row, (ids, truth) in enumerate(zip(lists, truths, strict=True)):
        hits[row, : len(ids)] = [id in truth for id in ids]
    return hits


def accuracy(hits: Mask, chosen: Codes) -> dict[str, Floats]:
    """Each list's measures, given how many things were chosen. NDCG is Järvelin and Kekäläinen's, with gains of 1."""
    limit, found = hits.shape[1], hits.sum(axis=1)
    discounts = 1 / np.log2(np.arange(limit) + 2)
    return {
        "top1": hits[:, 0].astype(np.float64),
        "precision": found / limit,
        "recall": found / chosen,
        "f": 2 * found / (limit + chosen),
        "ndcg": (hits * discounts).sum(axis=1) / np.cumsum(discounts)[np.minimum(chosen, limit) - 1],
    }


def mean(values: Floats, units: Codes) -> Estimate:
    """The mean of values between 0 and 1.

    `units` gives each value's user, numbered from 0. There must be at least two.
    """
    return _wilson_interval(float(values.mean()), _variance_of_mean(values, units), units)


def difference(ours: Floats, theirs: Floats, units: Codes) -> Estimate:
    """The mean difference between two methods.

    It is paired by request, so how easy a user is to predict cancels out.
    """
    value = float((ours - theirs).mean())
    margin = _quantile(units) * _variance_of_mean(ours - theirs, units) ** 0.5
    return _rounded(value, max(value - margin, -1), min(value + margin, 1))


def coverage(lists: Sequence[Sequence[str]], units: Codes, offered: int) -> Estimate:
    """The share of the services or contents that appear in at least one list."""
    shown_to: dict[str, set[int]] = {}
    for ids, unit in zip(lists, units.tolist(), strict=True):
        for id in ids:
            shown_to.setdefault(id, set()).add(unit)
    alone = np.array([min(users) for users in shown_to.values() if len(users) == 1], np.int64)
    without = (len(shown_to) - np.bincount(alone, minlength=units.max() + 1)) / offered
    value, variance = len(shown_to) / offered, _jackknife(without)
    return (
        _wilson_interval(value, variance, units) if variance > _EPSILON and value < 1 else _rounded(value, value, value)
    )


def _variance_of_mean(values: Floats, units: Codes) -> float:
    """The jackknife variance, but at least that of independent requests, because a few users can agree by chance."""
    without = (values.sum() - np.bincount(units, values)) / (len(values) - np.bincount(units))
    return max(_jackknife(without), float(values.var(ddof=1)) / len(values))


def _jackknife(without: Floats) -> float:
    """A figure's variance, from its value with each user left out in turn. One user's requests are not independent."""
    return float((len(without) - 1) * without.var())


def _quantile(units: Codes) -> float:
    """The quantile of Student's t distribution, with one degree of freedom fewer than there are users."""
    return float(stdtrit(units.max(), (1 + CONFIDENCE) / 2))


def _wilson_interval(value: float, variance: float, units: Codes) -> Estimate:
    """Wilson's interval, at the number of trials that would give this variance. It stays between 0 and 1."""
    spread = max(value * (1 - value), 0)
    # With all hits or none the variance is zero, yet a few users prove little. Each user then counts as one trial.
    pull = _quantile(units) ** 2 * (variance / spread if spread > _EPSILON else 1 / (int(units.max()) + 1))
    centre, margin = value + pull / 2, (pull * spread + pull**2 / 4) ** 0.5
    return _rounded(value, (centre - margin) / (1 + pull), (centre + margin) / (1 + pull))


def _rounded(*figures: float) -> Estimate:
    return Estimate(*(round(figure, 6) + 0.0 for figure in figures))
