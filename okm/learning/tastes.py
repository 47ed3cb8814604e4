"""A user's learned liking for each descriptor: the share of their rewards that went to items which have it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from okm.knowledge.arrays import NO_CODES, NONE, Codes, Floats, numbered
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Descriptions
from okm.knowledge.history import NO_EVENTS, Events
from okm.knowledge.per_user import PerUser


@dataclass(frozen=True)
class Taste:
    descriptors: Codes
    """In order."""
    rewards: Floats
    size: float
    """The sum of the absolute values of all the user's rewards."""
    uses: Floats
    """The events on items that have the descriptor."""
    events: float
    source: Events
    within: dict[tuple[int, ...], "Taste"] = field(default_factory=dict)

    @cached_property
    def likings(self) -> Floats:
        """From -1 to 1."""
        return self.rewards / (self.size or 1)


_NO_TASTE = Taste(NO_CODES, np.zeros(0), 0, np.zeros(0), 0, NO_EVENTS)


class Tastes(PerUser[Taste]):
    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self._descriptions = knowledge.follow(Descriptions, self.forget)

    def within(self, whole: Taste, cells: tuple[int, ...]) -> Taste:
        """The taste that is learned from only those events whose situation has one of these cells."""
        if cells not in whole.within:
            owners, found = self.situations.cells_of(whole.source["situation"])
            whole.within[cells] = self.build(whole.source[np.unique(owners[np.isin(found, cells)])])
        return whole.within[cells]

    def build(self, events: Events) -> Taste:
        return self._with(_NO_TASTE, events, events)

    def extend(self, kept: Taste, new: Events) -> Taste:
        return self._with(kept, new, self.history.of(int(new["user"][0])))

    def _with(self, kept: Taste, new: Events, source: Events) -> Taste:
        described, counted = self._descriptions.direct, (new["item"] != NONE) & ~new["replaced"]
        items, rewards, counts = (new[name][counted] for name in ("item", "reward", "count"))
        owners, entries = described.rows.gather(items)
        descriptors, at = numbered(np.concatenate([kept.descriptors, described.descriptor[entries]]))
        sums, uses = (
            np.bincount(at, np.concatenate([old, more[owners]]), len(descriptors)).astype(np.float64)
            for old, more in ((kept.rewards, rewards), (kept.uses, counts))
        )
        return Taste(descriptors, sums, kept.size + np.abs(rewards).sum(), uses, kept.events + counts.sum(), source)
