"""What each kind of row offers, before the policy is asked. Rows that use a ranking method are filled in page.py."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from okm.home.last_choice import alike, last_choice, shared_text
from okm.home.trending import Trends
from okm.knowledge.arrays import NO_CODES, NONE, Codes, Floats
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.durations import Durations
from okm.knowledge.release_times import ReleaseTimes
from okm.model import Reason
from okm.recommend.blend.clock import DAY
from okm.recommend.plan import Plan
from okm.recommend.series.running_order import RunningOrder
from okm.recommend.series.watch_next import next_episodes, partly_played

_MOST_IN_PROGRESS = 100
# What came out this long before the latest release is no longer new.
_NEW_FOR = 364 * DAY
LIKE_LAST_CHOICE = "like-last-choice"


class Offer(NamedTuple):
    first: Callable[[int], Codes]
    """So many of its items, in order."""
    reason: Callable[[int], Reason]
    """For the item at a position. Its contribution is the item's score in this row."""
    checks_order: bool = True
    """Whether episodes that are not the user's next must be left out."""
    by_taste: bool = False
    """Whether its first items are put in the order of the user's scores."""
    subject: str = ""
    """It stands for {item} in the row's title."""


_NOTHING = Offer(lambda _: NO_CODES, lambda _: Reason("none", 0.0, ""))


def _partly_played(plan: Plan) -> Offer:
    """The score is the share that has been played."""
    found = partly_played(plan.request, _MOST_IN_PROGRESS)
    items = np.array([one.item for one in found], np.int64)
    lengths = plan.request.knowledge[Durations].of(items)

    def reason(at: int) -> Reason:
        seconds, length = found[at].resume_seconds, lengths.item(at)
        return Reason(
            "resume", round(seconds / length, 3), f"stopped after {seconds / 60:.0f} of {length / 60:.0f} minutes"
        )

    return Offer(lambda count: items[:count], reason, checks_order=False)


def _next_episodes(plan: Plan) -> Offer:
    found, order = next_episodes(plan.request, _MOST_IN_PROGRESS), plan.request.knowledge[RunningOrder]
    items = np.array([one.item for one in found], np.int64)

    def reason(at: int) -> Reason:
        item, previous, _ = found[at]
        how = "comes after" if order.serial.item(order.series.item(item)) else "the newest episode since"
        return Reason("order", 1.0, f"{how} {_title(plan, previous)}")

    return Offer(lambda count: items[:count], reason, checks_order=False, by_taste=True)


def _newest(plan: Plan) -> Offer:
    """The score is 1 on the day of release, and halves with every 30 days."""
    releases, now = plan.request.knowledge[ReleaseTimes], plan.request.now
    items, time_of = releases.newest(plan.request.service), releases.time.item
    first = bisect_left(items, -now, key=lambda item: -time_of(item))
    if first == len(items):
        return _NOTHING
    items = items[first : bisect_left(items, _NEW_FOR - time_of(items[first]), first, key=lambda item: -time_of(item))]

    def reason(at: int) -> Reason:
        days = (now - time_of(items.item(at))) // DAY
        return Reason("new", round(0.5 ** (days / 30), 3), _age_text(int(days)))

    return Offer(lambda count: items[:count], reason)


def _age_text(days: int) -> str:
    """Some items have only a year, so an older one is not dated to the day."""
    if days < 60:
        return f"came out {days} days ago" if days > 1 else "has just come out"
    return "among the latest releases"


def _trending(plan: Plan) -> Offer:
    """The score is the number of people."""
    week = plan.request.knowledge[Trends].week_at(plan.request.now)
    if week is None:
        return _NOTHING
    ranking, end = week.ranking, week.end

    def reason(at: int) -> Reason:
        people = -ranking[at][0]
        return Reason("trending", float(people), f"chosen by {people:,} people in the week up to {end}")

    return Offer(lambda count: np.array([entry[2] for entry in ranking[:count]], np.int64), reason)


def like_last_choice(plan: Plan, candidates: Codes, values: Floats) -> Offer:
    """The score is the likeness. This kind of row chooses among the candidates that the page has scored."""
    if (seed := last_choice(plan)) == NONE:
        return _NOTHING
    (positions, likeness, shared), title = alike(plan, seed, candidates, values), _title(plan, seed)

    def reason(at: int) -> Reason:
        position = positions.item(at)
        if (entry := shared.item(position)) == NONE:
            return Reason("similar", likeness.item(position), f"goes with {title} in people's histories")
        return Reason("similar", likeness.item(position), f"{shared_text(plan.request.knowledge, entry)}, like {title}")

    return Offer(lambda count: candidates[positions[:count]], reason, subject=title)


def _title(plan: Plan, item: int) -> str:
    catalogue = plan.request.knowledge[Catalogue]
    return catalogue.titles[item] or catalogue.ids[item]


ROW_METHODS: dict[str, Callable[[Plan], Offer]] = {
    "partly-played": _partly_played,
    "next-episodes": _next_episodes,
    "newest": _newest,
    "trending": _trending,
}
