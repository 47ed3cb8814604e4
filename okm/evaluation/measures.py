"""How good each list is, and how sure a figure over many lists is."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from okm.knowledge.arrays import Codes, Floats, Mask

CONFIDENCE = 0.95
_NOTHING = 1e-15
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
    """For each list and place, whether what stands there was chosen. The places that a short list lacks are misses."""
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
    """Of values from 0 to 1. `units` numbers each value's user from 0, and there are two users or more."""
    return _bounded(float(values.mean()), _variance_of_mean(values, units), units)


def difference(ours: Floats, theirs: Floats, units: Codes) -> Estimate:
    """Paired: both answered the same requests, so what makes a user easy or hard for both cancels out."""
    value = float((ours - theirs).mean())
    margin = _quantile(units) * _variance_of_mean(ours - theirs, units) ** 0.5
    return _rounded(value, max(value - margin, -1), min(value + margin, 1))


def coverage(lists: Sequence[Sequence[str]], units: Codes, offered: int) -> Estimate:
    """The share of all that is on offer which stands in some list."""
    shown_to: dict[str, set[int]] = {}
    for ids, unit in zip(lists, units.tolist(), strict=True):
        for id in ids:
            shown_to.setdefault(id, set()).add(unit)
    alone = np.array([min(users) for users in shown_to.values() if len(users) == 1], np.int64)
    without = (len(shown_to) - np.bincount(alone, minlength=units.max() + 1)) / offered
    value, variance = len(shown_to) / offered, _jackknife(without)
    return _bounded(value, variance, units) if variance > _NOTHING and value < 1 else _rounded(value, value, value)


def _variance_of_mean(values: Floats, units: Codes) -> float:
    """A few users can agree by chance, so it is never taken to be less than if all requests were independent."""
    without = (values.sum() - np.bincount(units, values)) / (len(values) - np.bincount(units))
    return max(_jackknife(without), float(values.var(ddof=1)) / len(values))


def _jackknife(without: Floats) -> float:
    """A figure's variance, from its value with each user left out in turn: one user's requests go together."""
    return float((len(without) - 1) * without.var())


def _quantile(units: Codes) -> float:
    """Student's, with one degree of freedom fewer than there are users."""
    return float(stdtrit(units.max(), (1 + CONFIDENCE) / 2))


def _bounded(value: float, variance: float, units: Codes) -> Estimate:
    """Wilson's interval, at the number of trials that would give this variance. It stays between 0 and 1."""
    spread = max(value * (1 - value), 0)
    # With all hits or none there is no variance to see, and yet a few users prove little: each counts as one trial.
    pull = _quantile(units) ** 2 * (variance / spread if spread > _NOTHING else 1 / (int(units.max()) + 1))
    centre, margin = value + pull / 2, (pull * spread + pull**2 / 4) ** 0.5
    return _rounded(value, (centre - margin) / (1 + pull), (centre + margin) / (1 + pull))


def _rounded(*figures: float) -> Estimate:
    return Estimate(*(round(figure, 6) + 0.0 for figure in figures))
