"""A conditional logit with a Gaussian prior."""

from collections.abc import Sequence
from math import exp, log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from okm.compiling import Matrix, Vector, compiled_without_gil
from okm.knowledge.arrays import Codes, Floats
from okm.recommend.blend.arithmetic import add_scaled, dot

_STEPS, _HALVINGS, _SETTLED = 20, 10, 0.5
# The chi-square that a group of three or four weights must reach, p < 0.005.
_EVIDENCE = 15.0
# Smaller chances would end as subnormal numbers, which are very slow to multiply.
_NEGLIGIBLE = -25.0


class Examples(NamedTuple):
    """Some choices, each with a sample of the options that were passed over: its rivals."""

    differences: NDArray[Any]
    """By rival and column: its value less that of the chosen option. Half precision is enough."""
    offsets: Vector
    """By rival: what to add to its score to correct for its chance of being drawn (McFadden 1978)."""
    sizes: Codes
    """By choice: the number of its rivals."""


def most_probable(examples: Sequence[Examples], prior: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """The weights and their covariance, by Newton's method: it takes a few passes where L-BFGS takes hundreds."""

    def evaluate(weights: Floats) -> tuple[float, Floats, Floats]:
        """The loss, its gradient and its Hessian."""
        loss, gradient, hessian = (
            precision @ (weights - prior) ** 2 / 2,
            precision * (weights - prior),
            np.diag(precision),
        )
        single = weights.astype(np.float32)
        for part in examples:
            more, means, scaled = _losses(
                part.differences.astype(np.float32, copy=False), part.offsets, part.sizes, single
            )
            loss, gradient = loss + more, gradient + means.sum(0)
            hessian += scaled.T @ scaled - means.T @ means
        return float(loss), gradient, hessian

    weights, (loss, gradient, hessian) = prior, evaluate(prior)
    for _ in range(_STEPS):
        move = -np.linalg.solve(hessian, gradient)
        for _ in range(_HALVINGS):
            if (trial := evaluate(weights + move))[0] <= loss:
                break
            move /= 2
        else:
            break
        weights, gain, (loss, gradient, hessian) = weights + move, loss - trial[0], trial
        if gain < _SETTLED:
            break
    return weights, np.linalg.inv(hessian).astype(np.float64)


@compiled_without_gil
def _losses(differences: Matrix, offsets: Vector, sizes: Codes, weights: Vector) -> tuple[float, Matrix, Matrix]:
    """The loss; each choice's expected difference; and each rival's, times the root of its chance."""
    means, scaled = np.zeros((len(sizes), len(weights)), np.float32), np.zeros(differences.shape, np.float32)
    masses, loss, first = np.empty(len(offsets)), 0.0, 0
    for choice in range(len(sizes)):
        rivals, best = range(first, first + sizes[choice]), 0.0
        for rival in rivals:
            masses[rival] = dot(differences[rival], weights) + offsets[rival]
            best = max(best, masses[rival])
        total = exp(-best)
        for rival in rivals:
            masses[rival] = exp(max(masses[rival] - best, _NEGLIGIBLE))
            total += masses[rival]
        for rival in rivals:
            add_scaled(means[choice], masses[rival] / total, differences[rival])
            add_scaled(scaled[rival], (masses[rival] / total) ** 0.5, differences[rival])
        loss, first = loss + log(total) + best, first + sizes[choice]
    return loss, means, scaled


def pruned(weights: Floats, covariance: Floats, groups: Sequence[Codes]) -> Floats:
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
