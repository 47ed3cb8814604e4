"""Which context dimensions bear on what people choose."""

import numpy as np

from okm.compiling import Vector
from okm.recommend.blend.crowd_usage import Usage

_PAIRS, _FURTHEST, _STANDARD_ERRORS = 100_000, 60, 4


def relevance(usage: Usage) -> Vector:
    """From 0 to 1 for each dimension: do two events of a user that share its value share their choice more often?"""
    later = np.arange(0, len(usage.row), len(usage.row) // _PAIRS + 1)
    earlier = later - np.random.default_rng(0).integers(1, _FURTHEST, len(later))
    paired = (earlier >= 0) & (usage.user[later] == usage.user[earlier.clip(0)])
    later, earlier, pairs = later[paired], earlier[paired], max(paired.sum(), 1)
    values, earlier_values = (usage.past.values[usage.situation[events]] for events in (later, earlier))
    same_value = ((values == earlier_values).all(2) & (values[:, :, 0] >= 0)).astype(np.float64)
    same_choice = (usage.row[later] == usage.row[earlier]).astype(np.float64)
    same_value -= same_value.sum(0) / pairs
    same_choice -= same_choice.sum() / pairs
    spread = (same_value**2).sum(0) + 1e-9
    slope = np.einsum("e,ed->d", same_choice, same_value) / spread
    slope *= slope > _STANDARD_ERRORS * np.sqrt(np.einsum("e,ed->d", same_choice**2, same_value**2)) / spread
    found: Vector = np.sqrt(slope / slope.max(initial=1e-9)).astype(np.float32)
    return found
