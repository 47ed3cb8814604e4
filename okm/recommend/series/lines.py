"""A user's line for a series: the episodes that they have not used, in the order in which they are offered."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from okm.compiling import Ints, compiled, helper
from okm.knowledge.arrays import NONE, Codes, Floats, Mask
from okm.knowledge.history import EVENT
from okm.learning.totals import Entries, find_entry
from okm.recommend.request import Request
from okm.recommend.series.running_order import RunningOrder, SeriesTables, episode_in_line, is_regular

Events = Annotated[NDArray[Any], EVENT]

EVENTS_READ = 1000
"""A series that the user last played before this many events is entered at its first unused episode."""
UNSCORED = -2


@helper
def _entry_of(entries: Entries, item: int) -> int:
    at = find_entry(entries, item) if len(entries) else NONE
    return at if at != NONE and entries[at].item == item else NONE


@helper
def _is_in_line(tables: SeriesTables, series: int, entries: Entries, item: int) -> bool:
    """A partly played episode holds up a serial. In any other series it is offered beside the newest."""
    at = _entry_of(entries, item)
    return at == NONE or bool(entries[at].unfinished and (tables.serial[series] or not entries[at].resume))


@helper
def _latest_played(tables: SeriesTables, events: Events, series: Ints) -> Ints:
    """For each of some distinct series: the regular episode that the user played last, or NONE."""
    latest, place, series_by_item = np.full(len(series), NONE, np.int32), tables.scratch, tables.series
    for at in range(len(series)):
        place[series[at]] = at
    for event in events[-EVENTS_READ:]:
        one = series_by_item[min(event.item, len(series_by_item) - 1)]
        if one != NONE and place[one] != NONE and not event.false_start and is_regular(tables, one, event.item):
            latest[place[one]] = event.item
    for one in series:
        place[one] = NONE
    return latest


@compiled
def lines_of(tables: SeriesTables, events: Events, entries: Entries, series: Ints, depth: int) -> tuple[Codes, Codes]:
    """The first `depth` episodes of the lines for some distinct series, one line after another, and where each ends."""
    latest, room = _latest_played(tables, events, series), 0
    for one in series:
        room += min(depth, tables.starts[one + 1] - tables.starts[one])
    episodes, ends, count = np.empty(room, np.int64), np.empty(len(series), np.int64), 0
    for at in range(len(series)):
        first = count
        for step in range(tables.starts[series[at] + 1] - tables.starts[series[at]]):
            if count - first == depth:
                break
            item = episode_in_line(tables, series[at], latest[at], step)
            if _is_in_line(tables, series[at], entries, item):
                episodes[count] = item
                count += 1
        ends[at] = count
    return episodes[:count], ends


@compiled
def first_in_line(
    tables: SeriesTables, events: Events, entries: Entries, candidates: Codes, values: Floats
) -> tuple[Floats, Codes]:
    """Give the best value of each series to its first episode in line, and minus infinity to the others in line.

    Also returns, for each candidate, the position of the one whose value it now has; NONE if it is in no line. If the
    first in line is no candidate, the best episode keeps the value and is marked UNSCORED.
    """
    count, place, series_by_item = len(candidates), tables.scratch, tables.series
    lifted, source, slots = values.copy(), np.full(count, NONE, np.int64), np.full(count, NONE, np.int32)
    series, best, found = np.empty(count, np.int32), np.empty(count, np.int64), 0
    for at in range(count):
        item = candidates[at]
        one = series_by_item[min(item, len(series_by_item) - 1)]
        if one == NONE:
            continue
        entry = _entry_of(entries, item)
        if entry != NONE and not _is_in_line(tables, one, entries, item):
            # Where repeats are allowed a favourite episode may come again, but yesterday's news may not.
            if not (tables.serial[one] or entries[entry].unfinished):
                lifted[at] = -np.inf
            continue
        if place[one] == NONE:
            place[one], series[found], best[found] = found, one, at
            found += 1
        lifted[at], slots[at], other = -np.inf, place[one], best[place[one]]
        earlier = values[at] == values[other] and tables.position[item] < tables.position[candidates[other]]
        if values[at] > values[other] or earlier:
            best[place[one]] = at
    for one in series[:found]:
        place[one] = NONE

    latest, firsts = _latest_played(tables, events, series[:found]), np.empty(found, np.int64)
    for slot in range(found):
        step = 0
        while not _is_in_line(tables, series[slot], entries, episode_in_line(tables, series[slot], latest[slot], step)):
            step += 1
        firsts[slot] = episode_in_line(tables, series[slot], latest[slot], step)
        lifted[best[slot]], source[best[slot]] = values[best[slot]], UNSCORED
    for at in range(count):
        if slots[at] != NONE and candidates[at] == firsts[slots[at]]:
            top = best[slots[at]]
            lifted[top], source[top] = -np.inf, NONE
            lifted[at], source[at] = values[top], top
    return lifted, source


def out_of_turn(request: Request, order: RunningOrder, items: Codes) -> Mask:
    """Which of some distinct items are episodes that are not first in line."""
    lifted, sources = first_in_line(order.tables, request.events, request.entries, items.copy(), np.zeros(len(items)))
    waiting: Mask = np.isinf(lifted) | (sources == UNSCORED)
    return waiting
