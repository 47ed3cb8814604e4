"""Gathers a few hundred items worth scoring, so that a request's cost does not grow with the catalogue."""

import numpy as np

from okm.knowledge.arrays import NO_CODES, NONE, Mask
from okm.recommend.blend.tallies import Array, locate
from okm.recommend.blend.world import Stock

LENGTH = 250


class Shortlist:
    """`seen` is in order. `repeats` is by service, with NONE last. `open` marks the items that are available."""

    def __init__(
        self,
        stock: Stock,
        seen: Array,
        repeats: Mask,
        service: int = NONE,
        open: Mask | None = None,
        length: int = LENGTH,
    ) -> None:
        self.service, self.length = service, length
        self._of, self._seen, self._repeats, self._open = stock.service, seen, repeats, open
        self._found = [NO_CODES]

    @property
    def room(self) -> int:
        return self.length - sum(map(len, self._found))

    @property
    def ids(self) -> Array:
        return np.unique(np.concatenate(self._found))

    def eligible(self, items: Array, *, new: bool = False) -> Mask:
        allowed: Mask = locate(self._seen, items) == len(self._seen)
        if not new:
            allowed |= self._repeats[self._of[items]]
        if self.service != NONE:
            allowed &= self._of[items] == self.service
        if self._open is not None:
            allowed &= self._open[items]
        return allowed

    def take(self, items: Array, count: int, *, new: bool = False) -> None:
        """The first eligible ones of a list, which is read only as far as need be."""
        depth = 4 * count
        while len(found := items[:depth][self.eligible(items[:depth], new=new)]) < count and depth < len(items):
            depth *= 4
        self._found.append(found[:count])
