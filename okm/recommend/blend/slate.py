"""The signals' findings on some options for one visitor. Fitting and serving both read them here."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from okm.recommend.blend.shortlist import Shortlist
from okm.recommend.blend.signal import Feature, Finding, Signal
from okm.recommend.blend.signals import SIGNALS
from okm.recommend.blend.tallies import Array
from okm.recommend.blend.visitor import Options, Visitor
from okm.recommend.blend.world import Step, World


class Key(NamedTuple):
    """What a weight is stored under."""

    step: str
    signal: str
    feature: str
    about: str


Weights = Mapping[Key, float]


class Layout:
    """The features of one step in a row, signal after signal."""

    def __init__(self, world: World, step: Step) -> None:
        self.features: list[Feature] = []
        self.keys: list[Key] = []
        self.spans: dict[type[Signal], slice] = {}
        for signal in SIGNALS[step]:
            features = signal.features(world.dimensions, world.stock.fields)
            self.spans[signal] = slice(len(self.keys), len(self.keys) + len(features))
            self.features += features
            self.keys += [Key(step, signal.name, feature.name, feature.about) for feature in features]
        self.gates = np.array([feature.gate for feature in self.features])

    def vector(self, weights: Weights) -> Array:
        """A feature that has no stored weight, such as that of a new dimension, takes its prior."""
        return np.array([weights.get(key, each.prior) for key, each in zip(self.keys, self.features, strict=True)])


def fitted_steps(weights: Weights) -> list[Step]:
    """The steps whose weights are not just the starting ones."""
    about = sorted({key.about for key in weights})
    return [
        step
        for step, signals in SIGNALS.items()
        if any(
            weights.get(Key(step, signal.name, each.name, each.about), each.prior) != each.prior
            for signal in signals
            for each in signal.features(about, about)
        )
    ]


def findings(
    visitor: Visitor, offered: Shortlist | Array, *, one_service: bool = False
) -> tuple[Options, dict[type[Signal], Finding]]:
    """The findings on the given options, or on those that the signals put on a shortlist."""
    signals = [signal(visitor) for signal in SIGNALS[visitor.step]]
    if isinstance(offered, Shortlist):
        for signal in signals:
            signal.nominate(offered)
        offered = offered.ids
    options = Options(visitor, offered, one_service=one_service)
    return options, {type(signal): found for signal in signals if len(options) and (found := signal.assess(options))}
