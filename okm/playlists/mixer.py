"""Decides on each item as it arrives (Loeb 1992, equation 7)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

# A kind is reported as short once it is behind by this many deliveries, and by this share of those that it is due.
_SHORT_ITEMS, _SHORT_PART = 3, 0.2
# If the counters start at 0, the first item of every kind is delivered, so a mix of many kinds would open with one of
# each, whatever their shares. With more kinds than this, the golden ratio spreads the counters evenly between 0 and 1.
_FEW_KINDS, _GOLDEN = 5, 0.618034


class Shortage(NamedTuple):
    kind: str
    wanted: float
    offered: float
    """Its share of the source."""


@dataclass
class Mixer:
    """An item is delivered if Σ (delivered_i / matched_i − ρ·w_i / F_i) < 0 over its kinds that are wanted.

    For a kind i, w_i is its wanted share and F_i its share of the source. ρ is the rate.
    F_i is matched_i / seen, so each term is (delivered_i − w_i·owed) / matched_i, where `owed` is ρ·seen.

    >>> mixer = Mixer(rate=0.5, wanted={"jazz": 1.0})
    >>> [mixer.offer(kinds) for kinds in (["rock"], ["jazz"], ["jazz"], ["jazz"])]
    [False, True, True, False]
    """

    rate: float
    wanted: dict[str, float] = field(default_factory=dict)
    window: float = 10_000
    seen: float = 0
    owed: float = 0
    matched: dict[str, float] = field(default_factory=dict)
    delivered: dict[str, float] = field(default_factory=dict)
    items: float = 0
    """The number of items delivered."""
    counts: float = 0
    """The total number of wanted kinds on the delivered items."""

    def offer(self, kinds: Sequence[str]) -> bool:
        if self.seen >= self.window:
            self._halve()
        self.seen += 1
        # The shares add up to 1, but an item with two kinds counts for both. Scaling by the mean keeps the rate at ρ.
        self.owed += self.rate * (self.counts / self.items if self.counts > self.items > 0 else 1)
        wanted, matched, delivered = self.wanted, self.matched, self.delivered
        if not wanted:
            return self._evenly()
        balance = 0.0
        for kind in kinds:
            if kind in wanted:
                matches = matched[kind] = matched.get(kind, 0) + 1
                balance += (delivered.get(kind, 0) - wanted[kind] * self.owed) / matches
        if balance > -1e-12:
            return False
        self.items += 1
        for kind in kinds:
            if kind in wanted:
                delivered[kind] = delivered.get(kind, 0) + 1
                self.counts += 1
        return True

    def want(self, shares: Mapping[str, float]) -> None:
        """Switch to a new mix. It does not compensate for what was delivered under the old one."""
        stagger = _GOLDEN if len(shares) > _FEW_KINDS else 0
        for place, (kind, share) in enumerate(sorted(shares.items(), key=lambda pair: (-round(pair[1], 9), pair[0]))):
            old = self.wanted.get(kind, 0)
            ahead = self.delivered.get(kind, 0) - old * self.owed if old else place * stagger % 1
            if ahead < 0 and share < old:
                ahead *= share / old
            self.delivered[kind] = share * self.owed + ahead
            if not old:
                self.matched[kind] = share * self.seen
        for kind in self.wanted.keys() - shares.keys():
            self.delivered.pop(kind, None)
            self.matched.pop(kind, None)
        if shares and not self.wanted:
            self.items = self.counts = 0
        elif not shares and self.wanted:
            self.items, self.counts = self.owed, 0
        self.wanted = dict(shares)

    def shortages(self) -> list[Shortage]:
        """The kinds of which the source has too few for this rate, the worst first."""
        found = []
        for kind, share in self.wanted.items():
            due = share * self.owed
            if due - max(self.matched.get(kind, 0), self.delivered.get(kind, 0)) > max(_SHORT_ITEMS, _SHORT_PART * due):
                found.append(Shortage(kind, share, self.matched.get(kind, 0) / self.seen))
        return sorted(found, key=lambda short: (short.offered / short.wanted, short.kind))

    def _evenly(self) -> bool:
        """With no wanted mix, deliver evenly spaced items, which keeps the source's own mix."""
        due = self.items < self.owed - 1e-9
        self.items += due
        return due

    def _halve(self) -> None:
        self.seen, self.owed, self.items, self.counts = self.seen / 2, self.owed / 2, self.items / 2, self.counts / 2
        for counter in (self.matched, self.delivered):
            counter.update({kind: count / 2 for kind, count in counter.items()})
