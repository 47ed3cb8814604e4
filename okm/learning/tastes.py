"""A user's learned liking for each descriptor: the share of their rewards that went to items which have it."""

from dataclasses import dataclass, field

import numpy as np

from okm.knowledge.arrays import NONE, Codes, Floats, summed
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Descriptions
from okm.knowledge.history import Events, PastSituations
from okm.knowledge.memo import PerUser


@dataclass(frozen=True)
class Taste:
    descriptors: Codes
    """In order."""
    likings: Floats
    """From -1 to 1."""
    uses: Floats
    """The events on items that have the descriptor."""
    events: float
    source: Events
    within: dict[tuple[int, ...], "Taste"] = field(default_factory=dict)


class Tastes(PerUser[Taste]):
    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self._described, self._situations = knowledge[Descriptions].direct, knowledge[PastSituations]

    def within(self, whole: Taste, cells: tuple[int, ...]) -> Taste:
        """Learned from those of its events whose situation has one of these cells."""
        if cells not in whole.within:
            owners, found = self._situations.cells_of(whole.source["situation"])
            whole.within[cells] = self.build(whole.source[np.unique(owners[np.isin(found, cells)])])
        return whole.within[cells]

    def build(self, events: Events) -> Taste:
        source = events
        events = events[(events["item"] != NONE) & ~events["replaced"]]
        owners, entries = self._described.rows.gather(events["item"])
        descriptors, rewards = summed(self._described.descriptor[entries], events["reward"][owners])
        _, uses = summed(self._described.descriptor[entries], events["count"][owners])
        return Taste(descriptors, rewards / (np.abs(events["reward"]).sum() or 1), uses, events["count"].sum(), source)
