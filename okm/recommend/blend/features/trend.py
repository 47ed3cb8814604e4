"""How much everyone chose it in the weeks before the request, and for how long they have been choosing it."""

import numpy as np

from okm.compiling import IntMatrix, Ints, compiled
from okm.knowledge.arrays import NONE, Codes
from okm.recommend.blend.arithmetic import first_at_least, log1p
from okm.recommend.blend.batch import Batch
from okm.recommend.blend.candidates import take
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.clock import DAY, HOUR
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Feature, above, just_now
from okm.recommend.blend.wording import Wording, times

_DAYS, _LATEST_EVENTS, _PROPOSED = 20, 2000, 12
_HOURS = int(_DAYS * DAY / HOUR)
# An age of this many days counts as a first step on the logarithmic scale.
_AGE_STEP_DAYS = 100
_NEVER = np.iinfo(np.int32).max


class Trend(Feature):
    name, reason = "trend", "popularity"
    columns = (
        Column("weeks", 0.2),
        Column("age", 0.0),
        Column("not_yet", 0.0),
        above("weeks", 0.7),
        above("age", 3.0),
        just_now("age"),
    )

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        self._timeline = usage.table(_Timeline)

    def propose(self, batch: Batch) -> None:
        _propose(batch, self._timeline.busiest)

    def fill(self, batch: Batch) -> None:
        timeline = self._timeline
        _fill(batch, self.first_column, self.number, timeline.end, timeline.summary, timeline.starts, timeline.hours)

    def explain(self, words: Wording, candidate: int, helps: bool, count: int, days: int, /) -> str:
        if count:
            return f"chosen {times(count)} in the latest {_DAYS} days of use"
        if days == NONE:
            return "nobody had chosen it by then"
        return f"first chosen {days:,} day{'s' * (days != 1)} earlier, and not in the latest {_DAYS} days of use"


class _Timeline:
    def __init__(self, usage: Usage) -> None:
        timed = np.isfinite(usage.time) & (usage.reward >= 0)
        hours, rows = np.floor(usage.time[timed] / HOUR).astype(np.int64), usage.row[timed].astype(np.int64)
        first, self.end = (int(hours.min()), int(hours.max()) + 1) if len(hours) else (0, 0)
        self.hours = ((np.sort((rows << 32) + hours - first) & 0xFFFFFFFF) + first).astype(np.int32)
        """The hours of each row's events in order, from `starts[row]` on."""
        self.starts = np.append(0, np.bincount(rows, minlength=usage.blank + 1).cumsum())
        self.summary = np.full((usage.blank + 1, 2), _NEVER, np.int32)
        """By row: the events in the last weeks before `end`, and the hour of the first event."""
        self.summary[:, 0] = np.bincount(rows[hours >= self.end - _HOURS], minlength=usage.blank + 1)
        timed_rows = np.flatnonzero(np.diff(self.starts))
        self.summary[timed_rows, 1] = self.hours[self.starts[timed_rows]]
        since = np.partition(hours, -_LATEST_EVENTS)[-_LATEST_EVENTS] if len(hours) > _LATEST_EVENTS else first
        lately, count = np.unique(rows[hours >= since], return_counts=True)
        self.busiest = usage.ids[lately[np.argsort(-count, kind="stable")][:_LATEST_EVENTS]]


@compiled
def _propose(batch: Batch, busiest: Ints) -> None:
    for request in batch.requests:
        take(request, busiest, _PROPOSED, False)


@compiled
def _fill(batch: Batch, column: int, feature: int, end: int, summary: IntMatrix, starts: Codes, hours: Ints) -> None:
    """The tables may hold events after the time of a request about the past, as the fit's are. Those do not count."""
    for request in batch.requests:
        candidates, values, evidence = request.candidates, request.values, request.evidence[feature]
        # Nothing is known after the last event, so the clock stops there.
        hour = int(np.floor(request.time / HOUR)) if request.time < end * HOUR else end
        for at in range(len(candidates)):
            row = candidates[at].row
            count, first = summary[row, 0], summary[row, 1]
            if hour < end:
                before = first_at_least(hours, starts[row], starts[row + 1], hour)
                count = before - first_at_least(hours, starts[row], before, hour - _HOURS)
            days = (hour - first) // 24 if first <= hour else NONE
            values[column, at], values[column + 1, at] = count, max(days, 0) / _AGE_STEP_DAYS
            values[column + 2, at] = hour < first < _NEVER
            evidence[at, 0], evidence[at, 1] = count, days
        for line in (values[column], values[column + 1]):
            for at in range(len(line)):
                line[at] = log1p(line[at])
