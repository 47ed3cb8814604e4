"""How much everyone chose it in the weeks before the request."""

import numpy as np

from okm.recommend.blend.clock import DAY, HOUR
from okm.recommend.blend.shortlist import Shortlist
from okm.recommend.blend.signal import Feature, Finding, Signal, Words, times
from okm.recommend.blend.tallies import Array, best
from okm.recommend.blend.visitor import Options
from okm.recommend.blend.world import Now, World

_DAYS, _LATEST_EVENTS, _NOMINATED = 20, 2000, 20
# Room for the hours of any calendar, on either side of 1970.
_HOUR_BITS = 28


class Timeline:
    def __init__(self, world: World) -> None:
        log = world.plays.log
        timed = np.flatnonzero(np.isfinite(log.time) & (log.reward >= 0))
        hours, items = (log.time[timed] // HOUR).astype(np.int64), log.item[timed].astype(np.int64)
        self.end = int(hours.max()) + 1 if len(timed) else 0
        self.stamps = np.sort((items << _HOUR_BITS) + hours)
        latest, count = np.unique(items[best(hours, _LATEST_EVENTS)], return_counts=True)
        self.busy = latest[np.argsort(-count, kind="stable")]

    def until(self, time: float) -> int:
        """The hour before which events count. Nothing is known after the last event, so the clock stops there."""
        return int(time // HOUR) if time < self.end * HOUR else self.end

    def counts(self, items: Array, until: int) -> Array:
        ends = (items << _HOUR_BITS) + until
        counts: Array = self.stamps.searchsorted(ends) - self.stamps.searchsorted(ends - int(_DAYS * DAY / HOUR))
        return counts


class Trend(Signal):
    name, reason = "trend", "popularity"
    contextual = True
    FEATURES = (Feature("weeks", 0.2),)

    def nominate(self, shortlist: Shortlist) -> None:
        shortlist.take(self.world[Timeline].busy, _NOMINATED)

    def assess(self, options: Options) -> Finding | None:
        timeline, ids = self.world[Timeline], options.ids
        if not len(timeline.stamps):
            return None
        known: dict[int, Array] = {}

        def counts(now: Now) -> Array:
            if (until := timeline.until(now.time)) not in known:
                known.clear()
                known[until] = timeline.counts(ids, until).astype(np.float32)
            return known[until]

        def text(at: int, rising: bool, words: Words) -> str:
            return f"chosen {times(int(counts(words.now)[at]))} in the latest {_DAYS} days of use"

        return Finding(text, in_context=lambda now: np.log1p(counts(now))[None])
