"""How many people chose it in the weeks before the request, and for how long they have been choosing it."""

import numpy as np

from okm.compiling import IntMatrix, Ints, compiled, prefetch
from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.cache_files import Arrays, fingerprint
from okm.recommend.blend.arithmetic import first_at_least, log1p
from okm.recommend.blend.batch import Batch
from okm.recommend.blend.candidates import take
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.clock import DAY, HOUR
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Feature, above, just_now
from okm.recommend.blend.wording import Wording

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
        self._timeline = usage.table(_saved_timeline)
        self._end, self._busiest = self._timeline["end"].item(), usage.ids[self._timeline["busiest"]]

    def propose(self, batch: Batch) -> None:
        _propose(batch, self._busiest)

    def fill(self, batch: Batch) -> None:
        table = self._timeline
        runs = table["starts"], table["firsts"], table["lasts"]
        _fill(batch, self.first_column, self.number, self._end, table["summary"], *runs)

    def explain(self, words: Wording, candidate: int, helps: bool, count: int, days: int, /) -> str:
        if count:
            return f"chosen by {count:,} {'person' if count == 1 else 'people'} in the latest {_DAYS} days of use"
        if days == NONE:
            return "nobody had chosen it by then"
        return f"first chosen {days:,} day{'s' * (days != 1)} earlier, and not in the latest {_DAYS} days of use"


def _saved_timeline(usage: Usage) -> Arrays:
    return usage.saved("trend", _timeline, fingerprint(usage.time, usage.reward >= 0))


def _timeline(usage: Usage) -> Arrays:
    """When each row was in use.

    firsts, lasts   the hours in which each row's runs begin and end, in order, from `starts[row]` on
    summary         by row: the people in the last weeks before `end`, and the hour of the first event
    busiest         the rows with most runs lately
    """
    timed = np.isfinite(usage.time) & (usage.reward >= 0)
    hours, rows, users = np.floor(usage.time[timed] / HOUR).astype(np.int32), usage.row[timed], usage.user[timed]
    end = int(hours.max()) + 1 if len(hours) else 0
    since = np.partition(hours, -_LATEST_EVENTS)[-_LATEST_EVENTS] if len(hours) > _LATEST_EVENTS else -_NEVER
    # A run is one person's events on one item, with no pause longer than the window. At any time, at most one of
    # a person's runs reaches into the window, so counting runs counts people.
    order = np.lexsort((hours, users, rows))
    hours, rows, users = hours[order], rows[order], users[order]
    opens = np.ones(len(hours), np.bool_)
    opens[1:] = (rows[1:] != rows[:-1]) | (users[1:] != users[:-1]) | (hours[1:] > hours[:-1] + _HOURS)
    rows, firsts, lasts = rows[opens], hours[opens], hours[np.roll(opens, -1)]
    starts = np.append(0, np.bincount(rows, minlength=usage.blank + 1).cumsum())
    summary = np.full((usage.blank + 1, 2), _NEVER, np.int32)
    summary[:, 0] = np.bincount(rows[lasts >= end - _HOURS], minlength=usage.blank + 1)
    lately, count = np.unique(rows[lasts >= since], return_counts=True)
    busiest = lately[np.argsort(-count, kind="stable")][:_LATEST_EVENTS]
    firsts, lasts = firsts[np.lexsort((firsts, rows))], lasts[np.lexsort((lasts, rows))]
    timed_rows = np.flatnonzero(np.diff(starts))
    summary[timed_rows, 1] = firsts[starts[timed_rows]]
    return {
        "end": np.array(end),
        "starts": starts,
        "firsts": firsts,
        "lasts": lasts,
        "summary": summary,
        "busiest": busiest,
    }


@compiled
def _propose(batch: Batch, busiest: Ints) -> None:
    for request in batch.requests:
        take(request, busiest, _PROPOSED, False)


@compiled
def _fill(
    batch: Batch, column: int, feature: int, end: int, summary: IntMatrix, starts: Codes, firsts: Ints, lasts: Ints
) -> None:
    """The tables may hold events after the time of a request about the past, as the fit's are. Those do not count."""
    for request in batch.requests:
        candidates, values, evidence = request.candidates, request.values, request.evidence[feature]
        for candidate in candidates:
            prefetch(summary, candidate.row)
        # Nothing is known after the last event, so the clock stops there.
        hour = int(np.floor(request.time / HOUR)) if request.time < end * HOUR else end
        for at in range(len(candidates)):
            row = candidates[at].row
            count, first = summary[row, 0], summary[row, 1]
            if hour < end:
                begun = first_at_least(firsts, starts[row], starts[row + 1], hour)
                count = begun - first_at_least(lasts, starts[row], starts[row + 1], hour - _HOURS)
            days = (hour - first) // 24 if first <= hour else NONE
            values[column, at], values[column + 1, at] = count, max(days, 0) / _AGE_STEP_DAYS
            values[column + 2, at] = hour < first < _NEVER
            evidence[at, 0], evidence[at, 1] = count, days
        for line in (values[column], values[column + 1]):
            for at in range(len(line)):
                line[at] = log1p(line[at])
