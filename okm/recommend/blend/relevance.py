"""Which context dimensions bear on what people choose."""

from functools import partial

import numpy as np

from okm.recommend.blend.tallies import Array
from okm.recommend.blend.world import STEPS, Step, World

_PAIRS, _FURTHEST, _STANDARD_ERRORS = 100_000, 60, 4


def _relevance(step: Step, world: World) -> Array:
    """From 0 to 1 for each dimension: do two events of a user that share its value share their choice more often?"""
    log = world.log.of_step(step)
    later = np.arange(0, len(log), len(log) // _PAIRS + 1)
    earlier = later - np.random.default_rng(0).integers(1, _FURTHEST, len(later))
    paired = (earlier >= 0) & (log.user[later] == log.user[earlier.clip(0)])
    later, earlier, pairs = later[paired], earlier[paired], max(paired.sum(), 1)
    values = log.context[later]
    same_value = ((values == log.context[earlier]).all(2) & (values[:, :, 0] >= 0)).astype(np.float64)
    same_choice = (log.chosen(step)[later] == log.chosen(step)[earlier]).astype(np.float64)
    same_value -= same_value.sum(0) / pairs
    same_choice -= same_choice.sum() / pairs
    spread = (same_value**2).sum(0) + 1e-9
    slope = np.einsum("e,ed->d", same_choice, same_value) / spread
    slope *= slope > _STANDARD_ERRORS * np.sqrt(np.einsum("e,ed->d", same_choice**2, same_value**2)) / spread
    relevance: Array = np.sqrt(slope / slope.max(initial=1e-9))
    return relevance


RELEVANCE = {step: partial(_relevance, step) for step in STEPS}
