"""Detects a sharp change in the kinds that a source offers, as when a news story breaks (Loeb 1992)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from math import log

from okm.model import SourceChange

# Each sample of this many items is compared with about _MEMORY items before it.
_SAMPLE, _MEMORY = 100, 2_000
# A G statistic with one degree of freedom passes this by chance about once in twenty million samples.
_SIGNIFICANT = 30.0
# A share must at least double or halve.
_SHARP = 2.0
_KINDS_KEPT = 1_000


@dataclass
class ChangeDetector:
    latest: list[Sequence[str]] = field(default_factory=list)
    """The kinds of each item in the current sample."""
    usual: dict[str, float] = field(default_factory=dict)
    """How often each kind occurred before that."""
    items: float = 0
    """The number of items that `usual` covers."""

    def observe(self, kinds: Sequence[str]) -> Sequence[SourceChange]:
        self.latest.append(kinds)
        return self._compare() if len(self.latest) >= _SAMPLE else ()

    def _compare(self) -> list[SourceChange]:
        now, size, usual = Counter(chain.from_iterable(self.latest)), len(self.latest), self.usual
        self.latest, changes = [], []
        for kind in now.keys() | usual.keys() if self.items else ():
            before, after = usual.get(kind, 0) / self.items, now[kind] / size
            sharp = abs(after - before) > 0.02 and max(before, after) >= _SHARP * min(before, after)
            if sharp and _g_statistic(before, self.items, after, size) > _SIGNIFICANT:
                changes.append(SourceChange(kind, before, after))
        # After a change the new mix is the usual one, so that it is reported once.
        kept = 0 if changes else min(1, (_MEMORY - size) / (self.items or 1))
        now.update({kind: count * kept for kind, count in usual.items() if kept})
        self.usual = dict(now if len(now) <= _KINDS_KEPT else now.most_common(_KINDS_KEPT // 2))
        self.items = self.items * kept + size
        return sorted(changes, key=lambda change: (change.before - change.after, change.kind))


def _g_statistic(first: float, first_size: float, second: float, second_size: float) -> float:
    """The likelihood-ratio statistic for two shares being the same."""

    def fit(share: float, size: float) -> float:
        return size * sum(part * log(part) for part in (share, 1 - share) if part > 0)

    both = first_size + second_size
    pooled = (first * first_size + second * second_size) / both
    return 2 * (fit(first, first_size) + fit(second, second_size) - fit(pooled, both))
