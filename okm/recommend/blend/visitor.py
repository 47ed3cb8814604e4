"""One history as the signals read it, and the options that are scored for it."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from okm.knowledge.arrays import NONE, Codes
from okm.recommend.blend.clock import ALIKE, AROUND, ON_DAYS
from okm.recommend.blend.tallies import Array, fading, locate
from okm.recommend.blend.world import Log, Now, Step, World

WINDOW = 1000
"""The signals read this many of a user's latest events."""
RECENT = 40
SPANS = ("last", "few", "many")
# Half-lives count the user's own events, so that they need no clock.
_HALF_LIFE = 150
LIKE = 2.0
_SPAN_HALF_LIVES = np.array([[0.7], [3.0], [15.0]])


class Visitor:
    """Events without a positive reward are in `window` but not in `past`: they are never taken for a liking."""

    def __init__(self, world: World, step: Step, history: Log, group: "Visitor | None" = None) -> None:
        self.world, self.step, self.group = world, step, group
        self.window = history[-WINDOW:].of_step(step)
        liked = self.window.reward > 0
        self.past = self.window if liked.all() else self.window[liked]
        self.chosen = self.past.chosen(step)
        self.weight = self.past.reward * fading(len(self.past), _HALF_LIFE)
        self.own, self.own_at = np.unique(self.chosen, return_inverse=True)
        self.own_weight = np.bincount(self.own_at, self.weight, len(self.own))
        self.usual = self.own_weight / max(self.own_weight.sum(), 1e-9)
        self.last_time = float(self.past.time[-1]) if len(self.past) else np.nan
        self.recent = self.chosen[-RECENT:]
        self._context = np.ascontiguousarray(self.past.context.transpose(1, 2, 0))
        self._same: tuple[Array, Array] | None = None
        self._counted: tuple[Array, int, Array, Array] | None = None

    @cached_property
    def focus(self) -> Array:
        """For each span, the share of each recent choice, times how well it was liked."""
        weights = fading(len(self.recent), _SPAN_HALF_LIVES)
        shares: Array = weights / weights.sum(1, keepdims=True) * self.liking[-RECENT:]
        return shares

    @cached_property
    def liking(self) -> Array:
        """Of each past event, with a selection as 1. A row that stands for many uses is no more than a like."""
        liking: Array = np.minimum(self.past.reward, LIKE)
        return liking

    @cached_property
    def favourites(self) -> Array:
        """Positions in `own`, the most chosen first."""
        return np.argsort(-self.own_weight, kind="stable")

    def clock(self, now: Now) -> Array:
        """Kernels by past events."""
        alike: Array = ALIKE[now.slot].take(self.past.slot, 1)
        return alike

    def same(self, now: Now) -> Array:
        """Dimensions by past events: the share of the present values that the event had."""
        if self._same is None or self._same[0] is not now.context:
            had = (self._context[:, None] == now.context[:, :, None, None]).any(2)
            self._same = now.context, (had * now.shares[:, :, None]).sum(1)
        return self._same[1]

    def within(self, now: Now) -> tuple[Array, Array]:
        """The past events in each present circumstance, and their uses. Rows: AROUND, the dimensions, ON_DAYS."""
        if self._counted is None or self._counted[0] is not now.context or self._counted[1] != now.slot:
            hours, days = (table[now.slot].take(self.past.slot, 1) for table in (AROUND, ON_DAYS))
            within = np.concatenate([hours, self.same(now) > 0.999, days])
            self._counted = now.context, now.slot, within, within @ self.past.count
        return self._counted[2:]

    @cached_property
    def refusals(self) -> "Visitor":
        """The events with a negative reward, as if they were someone's choices."""
        refused = self.window[self.window.reward < 0]
        return Visitor(self.world, self.step, replace(refused, reward=-refused.reward))

    def tally(self, now: Now, events: Array, rising: bool, rows: Array) -> tuple[int, int, int]:
        """The circumstance that speaks most for (or against) some past events, among `rows`.

        It gives the row of `within`, those events in it, and all in it.
        """
        within, sizes = self.within(now)
        counts = self.past.count[events]
        hits, usual = (within.take(events, 1) @ counts).tolist(), sum(counts.tolist()) / self._uses
        # There are few rows, and plain numbers are quicker than arrays.
        found, most = (NONE, 0, 0), 1 + 1e-6
        for row, (hit, size, telling) in enumerate(zip(hits, sizes.tolist(), rows.tolist(), strict=True)):
            ratio = ((hit + 1.5) / (size * usual + 1.5)) ** (1 if rising else -1)
            if telling and ratio > most:
                found, most = (row, int(hit), int(size)), ratio
        return found

    @cached_property
    def _uses(self) -> float:
        return float(self.past.count.sum())


class Options:
    """Services or items to score, in order."""

    def __init__(self, visitor: Visitor, ids: Array, *, one_service: bool = False) -> None:
        self.ids, self._stock, self._one_service = ids, visitor.world.stock, one_service
        self.own = locate(visitor.own, ids)
        self.known = self.own < len(visitor.own)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def terms(self) -> tuple[Codes, Array]:
        """Every term of the options, with its option's position. Within one service, that is no distinction."""
        option, term = self._stock.terms.gather(self.ids)
        if self._one_service:
            telling = term >= self._stock.services
            return option[telling], term[telling]
        return option, term
