"""Findings under their weights, kept so that a user's next request is one small product."""

from collections.abc import Callable, Hashable
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from okm.model import Reason
from okm.recommend.blend.signal import Finding, Signal, Words, openings
from okm.recommend.blend.signals.dislikes import Dislikes
from okm.recommend.blend.slate import Layout
from okm.recommend.blend.tallies import Array
from okm.recommend.blend.visitor import Options, Visitor
from okm.recommend.blend.world import Now

PLACES = 4
# Contributions are whole numbers of this part of a point, so that they add up exactly.
_UNITS = 10**PLACES
_REASONS, _SLIGHT, _TRACE = 3, _UNITS // 50, _UNITS // 500
# Where the learned scores hardly differ, this is the range that a stated preference is measured against.
_LEAST_RANGE = 2.0


class Weighted:
    """A layout's weights, split into one row for each signal and gate."""

    def __init__(self, layout: Layout, weights: Array) -> None:
        self.rows: dict[type[Signal], tuple[list[int], Array]] = {}
        for signal, span in layout.spans.items():
            gates = np.unique(layout.gates[span])
            self.rows[signal] = gates.tolist(), ((layout.gates[span] == gates[:, None]) * weights[span]).astype("f4")
        self.weighty = {key.about for key, weight in zip(layout.keys, weights, strict=True) if weight}


class _Stories(NamedTuple):
    members: dict[str, list[int]]
    """For each reason, the positions of its signals."""
    texts: list[Callable[[int, bool, Words], str]]
    telling: Array
    """Reasons by signals."""


@cache
def _grouped(reasons: tuple[str, ...]) -> tuple[dict[str, list[int]], Array]:
    members: dict[str, list[int]] = {}
    for at, reason in enumerate(reasons):
        members.setdefault(reason, []).append(at)
    telling = [[reason == name for reason in reasons] for name in members]
    return members, np.array(telling, np.int32).reshape(len(members), len(reasons))


class Scorecard:
    def __init__(
        self, options: Options, found: dict[type[Signal], Finding], weighted: Weighted, visitor: Visitor
    ) -> None:
        self.ids, self._last, self.visitor = options.ids, visitor.last_time, visitor
        members, telling = _grouped(tuple([signal.reason for signal in found]))
        self._stories = _Stories(members, [finding.text for finding in found.values()], telling)
        owners: list[int] = []
        gates: list[int] = []
        rows, self._contextual = [np.zeros((0, len(options)))], []
        for at, (signal, finding) in enumerate(found.items()):
            own_gates, weights = weighted.rows[signal]
            if finding.in_context:
                self._contextual.append((len(gates), weights[0], finding.in_context))
                rows.append(np.zeros((1, len(options))))
            else:
                rows.append(weights @ finding.steady)
            owners += [at] * len(own_gates)
            gates += own_gates
        self._rows, self._gates = np.concatenate(rows, dtype=np.float32), np.array(gates, np.int64)
        self._owners = np.arange(len(found))[:, None] == owners
        self._situation: Hashable = None
        self._said: dict[tuple[int, int, bool], str] = {}
        self._reading: tuple[list[float], Reading] | None = None

    def read(self, now: Now, situation: Hashable) -> "Reading":
        """Requests with an equal `situation` differ in nothing but the gates."""
        if situation != self._situation:
            for row, weights, in_context in self._contextual:
                self._rows[row] = weights @ in_context(now)
            self._situation, self._said, self._reading = situation, {}, None
        # Rounded, so that a reading holds until the clock has moved enough to matter.
        gates = [round(opening, 2) for opening in openings(now.time - self._last)]
        if self._reading is None or self._reading[0] != gates:
            by_signal = (self._owners * np.array(gates, np.float32)[self._gates]) @ self._rows
            self._reading = (
                gates,
                Reading(self.ids, self.visitor, self._stories, np.rint(by_signal * _UNITS), self._said),
            )
        return self._reading[1]


class Reading:
    """A scorecard at one moment."""

    def __init__(
        self, ids: Array, visitor: Visitor, stories: _Stories, by_signal: Array, said: dict[tuple[int, int, bool], str]
    ) -> None:
        self.ids, self._stories, self._by_signal, self._said = ids, stories, by_signal.astype(np.int32), said
        self.values: Array = self._by_signal.sum(0) / _UNITS
        self._told: dict[int, list[Reason]] = {}
        self.visitor, self.settled = visitor, False
        self.precedence: Any = None
        """What the user's patterns add, once that is `settled`."""

    @cached_property
    def range(self) -> float:
        """A little more than the best learned score less the worst, or less the 0 of an option that is unknown."""
        return round(max(float(self.values.max(initial=0) - self.values.min(initial=0)) + 1, _LEAST_RANGE), 1)

    def reasons(self, at: int, words: Words) -> list[Reason]:
        """The few that count most, and any dislike. The rest are lumped together."""
        if at not in self._told:
            self._told[at] = self._chief(at, words)
        return self._told[at].copy()

    def _chief(self, at: int, words: Words) -> list[Reason]:
        column, (members, texts, telling) = self._by_signal[:, at], self._stories
        parts, sums = column.tolist(), telling.dot(column).tolist()
        sizes, names = [*map(abs, sums)], [*members]
        order = sorted(range(len(sums)), key=sizes.__getitem__, reverse=True)
        shown = [row for row in order[:_REASONS] if sizes[row] >= _SLIGHT or (row == order[0] and sizes[row])]
        if Dislikes.reason in members and sums[row := names.index(Dislikes.reason)] and row not in shown:
            shown.append(row)
        reasons, rest = [], sum(sums) - sum(map(sums.__getitem__, shown))
        for row in shown:
            total, name = sums[row], names[row]
            rising = total > 0
            signals = members[name]
            signal = signals[0] if len(signals) == 1 else (max if rising else min)(signals, key=parts.__getitem__)
            if (signal, at, rising) not in self._said:
                self._said[signal, at, rising] = texts[signal](at, rising, words)
            if abs(rest) < min(_TRACE, abs(total)):
                total, rest = total + rest, 0
            reasons.append(Reason(name, total / _UNITS, self._said[signal, at, rising]))
        return [*reasons, Reason("other", rest / _UNITS, "smaller signals together")] if rest else reasons
