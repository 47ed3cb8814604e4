"""How much commoner an item's descriptors are in the user's latest items than in everyone's. It carries new items."""

from collections.abc import Sequence

import numpy as np

from okm.recommend.blend.shortlist import Shortlist
from okm.recommend.blend.signal import Feature, Finding, Signal, Words
from okm.recommend.blend.signals.popularity import Fame
from okm.recommend.blend.tallies import Array, Lists, best, locate, taken, totals
from okm.recommend.blend.visitor import RECENT, SPANS, Options, Visitor
from okm.recommend.blend.world import World

_TERMS, _NOMINATED, _READ = 6, 4, 64


class Shelves:
    """Each term's share of all use, and its items from the most popular to those that nobody has chosen."""

    def __init__(self, world: World) -> None:
        stock, order, use = world.stock, world[Fame].order, world.plays.count + 0.1
        owners, term = stock.terms.gather(order)
        self.share = np.bincount(term, use[order[owners]], len(stock.field)) / max(use.sum(), 0.1)
        self.items = Lists.grouped(term, order[owners], len(stock.field))


class Descriptors(Signal):
    name = reason = "descriptors"

    @classmethod
    def features(cls, dimensions: Sequence[str], fields: Sequence[str]) -> Sequence[Feature]:
        spans = zip(SPANS, (0.1, 0.1, 0.5), strict=True)
        return [Feature(span, prior, about=field) for span, prior in spans for field in fields]

    def __init__(self, visitor: Visitor) -> None:
        super().__init__(visitor)
        seed, term = self.world.stock.terms.gather(visitor.recent)
        self._terms, at, self._uses = np.unique(term, return_inverse=True, return_counts=True)
        # The liking counts again: what someone enjoys tells their taste far better than what they merely sat through.
        self._share = totals(at, (visitor.focus * visitor.liking[-RECENT:])[:, seed], len(self._terms))
        self._lifts = (
            np.log1p(self._share / self.world[Shelves].share[self._terms]) * self.world.stock.likens[self._terms]
        )

    def nominate(self, shortlist: Shortlist) -> None:
        shelves = [self.world[Shelves].items.of(term) for term in self._terms[best(self._telling(), _TERMS)].tolist()]
        if not shelves:
            return
        # Both ends of each shelf, read in step so that each has its turn.
        steps, sizes = np.arange(_READ)[:, None], np.array([len(shelf) for shelf in shelves])
        ends = np.array([shelf.take(np.c_[steps, -1 - steps], mode="wrap") for shelf in shelves])
        items = ends.transpose(1, 0, 2)[steps < sizes].ravel()
        shortlist.take(items, 2 * _TERMS * _NOMINATED, new=True)

    def assess(self, options: Options) -> Finding | None:
        if not len(self._terms):
            return None
        stock, size, recent = self.world.stock, len(options), len(self.visitor.recent)
        option, term = options.terms
        where, telling, terms, uses = locate(self._terms, term), self._telling(), self._terms, self._uses
        cell, cells = stock.field[term] * size + option, len(stock.fields) * size
        means = totals(cell, taken(self._lifts, where), cells) / np.maximum(np.bincount(cell, minlength=cells), 1)

        def text(at: int, rising: bool, words: Words) -> str:
            shared = where[(option == at) & (where < len(terms))]
            top = shared[telling[shared].argmax()]
            among = "the last choice" if recent == 1 else f"{uses[top]} of the last {recent} choices"
            return f"{words.term(terms[top])}, as in {among}"

        return Finding(text, means.reshape(-1, size))

    def _telling(self) -> Array:
        telling: Array = np.sqrt(self._share[2]) * self._lifts[2] ** 2
        return telling
