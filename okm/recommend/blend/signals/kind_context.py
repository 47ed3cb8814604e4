"""The user's habits in context, by descriptor: it carries "cartoons in the morning" to items that are new to them."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from okm.knowledge.arrays import NONE
from okm.recommend.blend.clock import KERNELS
from okm.recommend.blend.signal import Feature, Finding, Signal, Words, by_situation
from okm.recommend.blend.tallies import Array, lift, locate, totals
from okm.recommend.blend.visitor import Options
from okm.recommend.blend.world import Now

_EVENTS, _KERNEL = 200, "hours_weekpart"


class KindContext(Signal):
    name, reason = "kind_context", "context"
    contextual = True

    @classmethod
    def features(cls, dimensions: Sequence[str], fields: Sequence[str]) -> Sequence[Feature]:
        return [Feature(_KERNEL, 0.5), *(Feature("same", 0.5, about=dimension) for dimension in dimensions)]

    def assess(self, options: Options) -> Finding | None:
        visitor, stock, size = self.visitor, self.world.stock, len(options)
        weight = visitor.weight[-_EVENTS:]
        event, had = stock.terms.gather(visitor.chosen[-_EVENTS:])
        terms, event_term = np.unique(had, return_inverse=True)
        usual = np.bincount(event_term, weight[event]) / max(weight.sum(), 1e-9)
        every_option, term = options.terms
        where = locate(terms, term)
        shared = where < len(terms)
        if not shared.any():
            return None
        option, option_term = every_option[shared], where[shared]
        part = 1 / np.bincount(every_option)[option]

        def term_lifts(now: Now) -> Array:
            alike = np.vstack([visitor.clock(now)[KERNELS.index(_KERNEL)], visitor.same(now)])[:, -_EVENTS:] * weight
            return lift(totals(event_term, alike.take(event, 1), len(terms)), alike.sum(1)[:, None] * usual, 1.5)

        def in_context(now: Now) -> Array:
            return totals(option, term_lifts(now).take(option_term, 1) * part, size)

        told = by_situation(lambda now: term_lifts(now).sum(0).astype(np.float32))

        @cache
        def having(term: int) -> Array:
            events, found = stock.terms.gather(visitor.chosen)
            those: Array = events[found == term].astype(np.int16)
            return those

        def text(at: int, rising: bool, words: Words) -> str:
            own = option_term[option == at]
            top = int(terms[own[(told(words.now)[own] * (1 if rising else -1)).argmax()]])
            row, hits, count = visitor.tally(words.now, having(top), rising, words.telling)
            if row == NONE:
                return f"its kind is chosen {'more' if rising else 'less'} than usual in situations like this"
            only = "" if rising or not hits else "only "
            return f"{words.term(top)} in {only}{hits} of {count} choice{'s' * (count != 1)} {words.circumstances[row]}"

        return Finding(text, in_context=in_context)
