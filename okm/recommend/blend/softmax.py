"""A conditional logit with a Gaussian prior."""

from collections.abc import Iterable, Sequence
from math import exp, log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from okm.compiling import Matrix, Vector, compiled_without_gil
from okm.knowledge.arrays import Codes, Floats
from okm.recommend.blend.arithmetic import add_scaled, dot

FIXED = 1e9
"""The precision of a weight that stays at its prior."""

_STEPS, _HALVINGS, _SETTLED, _REFITS = 20, 10, 0.5, 2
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
    floors: Vector
    """By choice: its loss is -log(chance + floor). A floor keeps the choices that nothing explains from steering the
    weights, which leaves those to the top of the list."""


def joined_examples(parts: Iterable[Examples]) -> Examples:
    differences, *others = map(np.concatenate, zip(*parts, strict=True))
    return Examples(differences.astype(np.float16), *others)


def most_probable_within(
    examples: Sequence[Examples], prior: Floats, precision: Floats, lowest: Floats, highest: Floats
) -> tuple[Floats, Floats]:
    """A weight that would pass one of its bounds is held there, and the others are fitted again."""
    weights, covariance = most_probable(examples, prior, precision)
    for _ in range(_REFITS):
        bounded = weights.clip(lowest, highest)
        if not (is_outside := np.abs(bounded - weights) > 1e-3).any():
            break
        prior, precision = np.where(is_outside, bounded, prior), np.where(is_outside, FIXED, precision)
        weights, covariance = most_probable(examples, prior, precision, bounded)
    return weights.clip(lowest, highest), covariance


def most_probable(
    examples: Sequence[Examples], prior: Floats, precision: Floats, start: Floats | None = None
) -> tuple[Floats, Floats]:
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
            differences = part.differences.astype(np.float32, copy=False)
            more, slope, means, scaled = _losses(differences, part.offsets, part.sizes, part.floors, single)
            loss, gradient = loss + more, gradient + slope
            hessian += scaled.T @ scaled - means.T @ means
        return float(loss), gradient, hessian

    weights = prior if start is None else start
    loss, gradient, hessian = evaluate(weights)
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
def _losses(
    differences: Matrix, offsets: Vector, sizes: Codes, floors: Vector, weights: Vector
) -> tuple[float, Vector, Matrix, Matrix]:
    """The loss; its gradient; each choice's expected difference; and each rival's, times the root of its chance.

    The last two are scaled by the root of the part of the choice that the weights explain, and not the floor.
    """
    means, scaled = np.zeros((len(sizes), len(weights)), np.float32), np.zeros(differences.shape, np.float32)
    masses, gradient, loss, first = np.empty(len(offsets)), np.zeros(len(weights), np.float32), 0.0, 0
    for choice in range(len(sizes)):
        rivals, best = range(first, first + sizes[choice]), 0.0
        for rival in rivals:
            masses[rival] = dot(differences[rival], weights) + offsets[rival]
            best = max(best, masses[rival])
        total = exp(-best)
        for rival in rivals:
            masses[rival] = exp(max(masses[rival] - best, _NEGLIGIBLE))
            total += masses[rival]
        # The floor over the choice's chance.
        unexplained = floors[choice] * total * exp(min(best, -_NEGLIGIBLE))
        root = (1 + unexplained) ** -0.5
        for rival in rivals:
            add_scaled(means[choice], root * masses[rival] / total, differences[rival])
            add_scaled(scaled[rival], root * (masses[rival] / total) ** 0.5, differences[rival])
        add_scaled(gradient, root, means[choice])
        loss += log(total / (1 + unexplained)) + (min(best, -_NEGLIGIBLE) if unexplained else best)
        first += sizes[choice]
    return loss, gradient, means, scaled


def pruned(weights: Floats, covariance: Floats, prior: Floats, precision: Floats, groups: Sequence[Codes]) -> Floats:
    """Zero, weakest first, each group of weights that the choices do not call for. The rest move to make up for it."""

    def without(group: Codes) -> tuple[float, Floats, Floats]:
        """The evidence for a group, over what chance gives once in 200 times; the weights and covariance without it."""
        inverse = np.linalg.inv(covariance[np.ix_(group, group)])
        shift = covariance[:, group] @ inverse
        moved = weights - shift @ weights[group]
        # It is Wald's chi-square, less the part that only says that the prior is not 0.
        evidence = weights[group] @ inverse @ weights[group] - precision @ (
            (moved - prior) ** 2 - (weights - prior) ** 2
        )
        return evidence / (len(group) + 5.5 * len(group) ** 0.5), moved, covariance - shift @ covariance[group]

    left = list(groups)
    while left:
        trials = [*map(without, left)]
        weakest = int(np.argmin([evidence for evidence, _, _ in trials]))
        if trials[weakest][0] >= 1:
            break
        (_, weights, covariance), group = trials[weakest], left.pop(weakest)
        weights[group] = covariance[group] = covariance[:, group] = 0
        left = [rest for other in left if len(rest := np.setdiff1d(other, group))]
    return weights
