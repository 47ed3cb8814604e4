"""Findings under their weights, kept so that a user's next request is one small product."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np

from okm.model import Reason
from okm.recommend.blend.signal import Finding, Signal, Words, openings
from okm.recommend.blend.slate import Layout
from okm.recommend.blend.tallies import Array
from okm.recommend.blend.visitor import Options
from okm.recommend.blend.world import Now

PLACES = 4
_REASONS, _SLIGHT = 3, 0.02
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


class Scorecard:
    def __init__(self, options: Options, found: dict[type[Signal], Finding], weighted: Weighted, last: float) -> None:
        """`last` is the time of the user's last event."""
        self.ids, self._last = options.ids, last
        self.texts = [finding.text for finding in found.values()]
        self.reasons = list(dict.fromkeys(signal.reason for signal in found))
        self.members = [[at for at, each in enumerate(found) if each.reason == reason] for reason in self.reasons]
        owners, gates, rows, self._contextual = [], [], [np.zeros((0, len(options)), np.float32)], []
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

    def read(self, now: Now, situation: Hashable) -> "Reading":
        """Requests with an equal `situation` differ in nothing but the gates."""
        if situation != self._situation:
            for row, weights, in_context in self._contextual:
                self._rows[row] = weights @ in_context(now)
            self._situation, self._said = situation, {}
        gates = np.array(openings(now.time - self._last), np.float32)[self._gates]
        return Reading(self, (self._owners * gates) @ self._rows, self._said)


class Reading:
    """A scorecard at one moment."""

    def __init__(self, card: Scorecard, by_signal: Array, said: dict[tuple[int, int, bool], str]) -> None:
        self._card, self._by_signal, self._said = card, by_signal, said
        self.ids = card.ids
        self.values: Array = by_signal.sum(0, dtype=np.float64).round(PLACES)

    @cached_property
    def range(self) -> float:
        """A little more than the best learned score less the worst."""
        return round(max(float(np.ptp(self.values)) + 1 if len(self.values) else 0, _LEAST_RANGE), 1)

    def reasons(self, at: int, words: Words) -> list[Reason]:
        """The few that count most, and any dislike. The rest are lumped together."""
        card, parts = self._card, self._by_signal[:, at].tolist()
        sums = [sum([parts[each] for each in members]) for members in card.members]
        reasons, rest = [], float(self.values[at])
        for place, group in enumerate(sorted(range(len(sums)), key=lambda group: -abs(sums[group]))):
            name, total = card.reasons[group], round(sums[group], PLACES)
            if total and (name == "dislike" or not place or (place < _REASONS and abs(total) >= _SLIGHT)):
                rising = total > 0
                signal = (max if rising else min)(card.members[group], key=parts.__getitem__)
                if (text := self._said.get((signal, at, rising))) is None:
                    text = self._said[signal, at, rising] = card.texts[signal](at, rising, words)
                reasons.append(Reason(name, total, text))
                rest -= total
        rest = round(rest, PLACES)
        if reasons and abs(rest) < _SLIGHT / 10:
            return [reasons[0]._replace(contribution=round(reasons[0].contribution + rest, PLACES)), *reasons[1:]]
        return [*reasons, Reason("other", rest, "smaller signals together")] if rest else reasons
