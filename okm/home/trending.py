"""The items that the most people chose in the last week."""

from bisect import bisect_left, insort
from collections import Counter
from datetime import date, timedelta

import numpy as np

from okm.knowledge.arrays import NONE, joined
from okm.knowledge.base import Knowledge
from okm.knowledge.history import NO_EVENTS, AddedEvents, Events, History
from okm.recommend.blend.clock import DAY

_DAYS, _WEEKS_KEPT = 7, 4
# One person's choice is no trend.
_LEAST_PEOPLE = 2


class Week:
    """Who chose what in the seven days, by UTC, that end with `last_day`."""

    def __init__(self, last_day: int, iris: list[str], events: Events) -> None:
        self._last_day, self._iris = last_day, iris
        self.end = (date(1970, 1, 1) + timedelta(last_day)).isoformat()
        self._pairs = set(self._pairs_in(events))
        self._people = Counter(item for _, item in self._pairs)
        self.ranking = sorted(self._entry(item) for item, count in self._people.items() if count >= _LEAST_PEOPLE)
        """The number of people negated, the item's IRI, and its code."""

    def add(self, events: Events) -> None:
        for pair in self._pairs_in(events):
            if pair not in self._pairs:
                item = pair[1]
                self._pairs.add(pair)
                if self._people[item] >= _LEAST_PEOPLE:
                    del self.ranking[bisect_left(self.ranking, self._entry(item))]
                self._people[item] += 1
                if self._people[item] >= _LEAST_PEOPLE:
                    insort(self.ranking, self._entry(item))

    def _entry(self, item: int) -> tuple[int, str, int]:
        return -self._people[item], self._iris[item], item

    def _pairs_in(self, events: Events) -> list[tuple[int, int]]:
        ago = self._last_day - events["time"] // DAY
        counts = (ago >= 0) & (ago < _DAYS) & (events["worth"] > 0) & (events["item"] != NONE)
        return list(zip(events["user"][counts].tolist(), events["item"][counts].tolist(), strict=True))


class Trends:
    """A week is counted once, and then kept up to date event by event."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._history, self._iris = knowledge.follow(History, self._on_events), knowledge.items.keys
        self._weeks: dict[int, Week] = {}
        self._latest = _latest_time(joined([NO_EVENTS, *(events[-1:] for events in self._history.by_user.values())]))

    def week_at(self, now: float) -> Week | None:
        """Nothing is known after the last event, so the clock stops there. None if no event has a time."""
        if self._latest == -np.inf:
            return None
        day = int(min(now, self._latest) // DAY)
        if day not in self._weeks:
            if len(self._weeks) == _WEEKS_KEPT:
                del self._weeks[next(iter(self._weeks))]
            start = (day + 1 - _DAYS) * DAY
            active = [events for events in self._history.by_user.values() if events["time"][-1] >= start]
            self._weeks[day] = Week(day, self._iris, joined([NO_EVENTS, *active]))
        return self._weeks[day]

    def _on_events(self, added: AddedEvents) -> None:
        self._latest = max(self._latest, _latest_time(added.events))
        for week in self._weeks.values():
            week.add(added.events)


def _latest_time(events: Events) -> float:
    return float(np.fmax.reduce(events["time"], initial=-np.inf))
