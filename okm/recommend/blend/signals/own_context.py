"""How much more than usual the user chooses it at this time, and in each dimension's present value."""

from collections.abc import Sequence

import numpy as np

from okm.knowledge.arrays import NONE
from okm.recommend.blend.clock import KERNELS
from okm.recommend.blend.relevance import RELEVANCE
from okm.recommend.blend.signal import Feature, Finding, Signal, Words
from okm.recommend.blend.tallies import Array, lift, taken, totals
from okm.recommend.blend.visitor import Options
from okm.recommend.blend.world import Now

# A cautious and a bold reading of the same counts. The fit mixes them.
_SHRINK = np.array([1.5, 0.25])[:, None, None]
_CLOCK_PRIORS = (0.3, 0.2, 0.2, 0.1, 0.15, 0.1, 0.1)


class OwnContext(Signal):
    name = reason = "context"
    contextual = True

    @classmethod
    def features(cls, dimensions: Sequence[str], fields: Sequence[str]) -> Sequence[Feature]:
        bold = [*map(Feature, KERNELS, _CLOCK_PRIORS), Feature("together", 0.2)]
        bold += [Feature("same", 0.4, about=dimension) for dimension in dimensions]
        return [*(each._replace(name=f"{each.name}_cautious", prior=0.0) for each in bold), *bold]

    def assess(self, options: Options) -> Finding | None:
        if not options.known.any():
            return None
        visitor = self.visitor
        penalty = 3 * self.world[RELEVANCE[visitor.step]]

        def in_context(now: Now) -> Array:
            same = visitor.same(now)
            together = np.exp(penalty @ (same - 1))[None]
            alike = np.concatenate([visitor.clock(now), together, same]) * visitor.weight
            observed, expected = totals(visitor.own_at, alike, len(visitor.own)), alike.sum(1)[:, None] * visitor.usual
            return taken(lift(observed, expected, _SHRINK).reshape(-1, len(visitor.own)), options.own)

        def text(at: int, rising: bool, words: Words) -> str:
            events = (visitor.own_at == options.own[at]).nonzero()[0]
            row, hits, size = visitor.tally(words.now, events, rising, words.telling)
            if row == NONE:
                return f"chosen {'more' if rising else 'less'} than usual in situations like this"
            only = "" if rising or not hits else "only "
            return f"chosen {only}{hits} of {size} time{'s' * (size != 1)} {words.circumstances[row]}"

        return Finding(text, in_context=in_context)
