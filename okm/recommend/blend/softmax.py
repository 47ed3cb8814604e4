"""A conditional logit with a Gaussian prior."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from okm.recommend.blend.tallies import Array

_STEPS, _HALVINGS, _SETTLED = 20, 10, 0.5
# The chi-square that a group of three or four weights must reach, p < 0.005.
_EVIDENCE = 15.0
# Smaller chances would end as subnormal numbers, which are very slow to multiply.
_NEGLIGIBLE = -25.0


class Lesson(NamedTuple):
    features: Array
    """Options by features. The one that was chosen comes first."""
    log_odds: Array
    """The logarithm of each option's chance of having been drawn, which corrects for the sampling."""


def most_probable(lessons: Sequence[Lesson], prior: Array, precision: Array) -> tuple[Array, Array]:
    """The weights and their covariance, by Newton's method: it takes a few passes where L-BFGS takes hundreds."""
    from scipy.sparse import csr_array

    # With the choice as the origin, single precision is enough.
    features = np.concatenate([lesson.features - lesson.features[0] for lesson in lessons])
    odds = np.concatenate([lesson.log_odds - lesson.log_odds[0] for lesson in lessons])
    sizes = np.array([len(lesson.log_odds) for lesson in lessons])
    bounds = np.append(0, sizes.cumsum())

    def evaluated(weights: Array) -> tuple[float, Array]:
        scores = features @ weights.astype(np.float32) - odds
        peak = np.maximum.reduceat(scores, bounds[:-1])
        mass = np.exp(np.maximum(scores - peak.repeat(sizes), _NEGLIGIBLE))
        total = np.add.reduceat(mass, bounds[:-1])
        loss = (np.log(total) + peak).sum(dtype=np.float64) + precision @ (weights - prior) ** 2 / 2
        return loss, (mass / total.repeat(sizes)).astype(np.float32)

    weights, (loss, chance) = prior, evaluated(prior)
    for _ in range(_STEPS):
        means = csr_array((chance, np.arange(len(chance)), bounds)) @ features
        scaled = features * np.sqrt(chance)[:, None]
        covariance = np.linalg.inv(scaled.T @ scaled - means.T @ means + np.diag(precision))
        move = -covariance @ (means.sum(0) + precision * (weights - prior))
        for _ in range(_HALVINGS):
            trial, trial_chance = evaluated(weights + move)
            if trial <= loss:
                break
            move /= 2
        else:
            break
        weights, chance, gain, loss = weights + move, trial_chance, loss - trial, trial
        if gain < _SETTLED:
            break
    return weights, covariance


def pruned(weights: Array, covariance: Array, groups: Sequence[Array]) -> Array:
    """Zero, weakest first, each group of weights that fails a Wald test. The rest move to make up for it."""
    left = list(groups)
    while left:
        evidence = [
            weights[group] @ np.linalg.solve(covariance[np.ix_(group, group)], weights[group]) for group in left
        ]
        if min(evidence) >= _EVIDENCE:
            break
        group = left.pop(int(np.argmin(evidence)))
        shift = covariance[:, group] @ np.linalg.inv(covariance[np.ix_(group, group)])
        weights, covariance = weights - shift @ weights[group], covariance - shift @ covariance[group]
        weights[group] = covariance[group] = 0
    return weights
