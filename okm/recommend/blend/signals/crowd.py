"""How much more than usual everyone chooses it at this time and in this context. It serves a thin history."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from okm.recommend.blend.clock import ALIKE, KERNELS, SLOTS
from okm.recommend.blend.signal import Feature, Finding, Signal, Words, by_situation
from okm.recommend.blend.tallies import Array, best, lift, locate
from okm.recommend.blend.visitor import Options
from okm.recommend.blend.world import STEPS, Now, Step, World

# Only the most used options and values are counted. The rest have too few events to show a lift.
_OPTIONS, _VALUES, _LEAST_USES = 4000, 256, 3
_KERNELS = {"hour": 0.3, "hours_weekday": 0.2}


class _Tables:
    def __init__(self, step: Step, world: World) -> None:
        log, size = world.log.of_step(step), world.stock.size(step)
        self.one_user = not len(log) or log.user[0] == log.user[-1]
        weight = np.maximum(log.reward, 0)
        count = np.bincount(log.chosen(step), weight, size)
        common = best(count, min(_OPTIONS, int((count > 0).sum())))
        self.column = np.full(size, len(common))
        self.column[common] = np.arange(len(common))
        column, width = self.column[log.chosen(step)], len(common) + 1
        usual = (np.append(count[common], 0) / max(weight.sum(), 1e-9)).astype(np.float32)

        def table(keys: Array, rows: int, events: Array | slice) -> Array:
            sums = np.bincount(keys * width + column[events], weight[events], rows * width)
            return sums.reshape(rows, width).astype(np.float32)

        def lifts(observed: Array, shrink: float) -> Array:
            found = lift(observed, observed.sum(-1, keepdims=True) * usual, shrink)
            found[..., -1] = 0
            return found

        kernels = ALIKE[:, [KERNELS.index(name) for name in _KERNELS]].reshape(-1, SLOTS)
        by_slot = kernels @ table(log.slot.astype(np.int64), SLOTS, slice(None))
        self.by_slot = lifts(by_slot.reshape(SLOTS, len(_KERNELS), width), 3)
        stated = log.context >= 0
        events, values = np.nonzero(stated)[0], log.context[stated]
        uses = np.bincount(values)
        self.values = np.flatnonzero(uses > np.sort(uses)[:-_VALUES].max(initial=_LEAST_USES - 1))
        self.by_value = lifts(table(locate(self.values, values), len(self.values) + 1, events), 5)
        self.by_value[-1] = 0

    def lifts(self, now: Now, columns: Array) -> Array:
        by_value = self.by_value[locate(self.values, now.context)[:, :, None], columns]
        return np.concatenate([self.by_slot[now.slot].take(columns, 1), (by_value * now.shares[:, :, None]).sum(1)])


_TABLES = {step: partial(_Tables, step) for step in STEPS}


class CrowdContext(Signal):
    name = reason = "crowd"
    contextual = True

    @classmethod
    def features(cls, dimensions: Sequence[str], fields: Sequence[str]) -> Sequence[Feature]:
        same = [Feature("same", 0.2, about=dimension) for dimension in dimensions]
        return [*map(Feature, _KERNELS, _KERNELS.values()), *same]

    def assess(self, options: Options) -> Finding:
        tables = self.world[_TABLES[self.visitor.step]]
        columns = tables.column[options.ids]

        in_context = partial(tables.lifts, columns=columns)
        told = by_situation(in_context)

        def text(at: int, rising: bool, words: Words) -> str:
            column = told(words.now)[:, at]
            lifts = (column * words.telling[: len(column)]).tolist()
            most = max(lifts) if rising else min(lifts)
            telling = most > 0 if rising else most < 0
            where = words.circumstances[lifts.index(most)] if telling else "in situations like this"
            chosen = "it is chosen" if tables.one_user else "people choose it"
            return f"{chosen} {'more' if rising else 'less'} than usual {where}"

        return Finding(text, in_context=in_context)
