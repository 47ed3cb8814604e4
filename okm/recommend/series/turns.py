"""Lists episodes in running order, one series at a time.

A series ranks as its best episode does, and is offered through the first episode in the user's line for it. Later
episodes only fill a list that would run short: the second of each series, then the third, and so on.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import NONE, Codes, Floats, Mask
from okm.model import Reason
from okm.recommend.plan import Plan
from okm.recommend.policy import Policy
from okm.recommend.ranking import PLACES, Ranked, explained, leading, valued
from okm.recommend.series.lines import UNSCORED, first_in_line, lines_of
from okm.recommend.series.running_order import RunningOrder
from okm.recommend.shaping.mixing import mixed
from okm.recommend.signal import Scores
from okm.recommend.subsets import Subset

# An episode that is left out by one of these bars has had its turn, so the next one waits for the other series.
_HAD_ITS_TURN = ("shown", "excluded")
# One that is left out by these can be played some other time, so a serial does not go past it.
_HOLDS_UP = ("too-long", "early")
_ANY = Policy([], None)
_UNITS = 10.0**PLACES
# Each episode that waits scores at least this much less than the result before it.
_STEP = 0.0001
# A mixed list is chosen from this many series and other items for each place.
_MIX_DEPTH = 20


class _Place(NamedTuple):
    """A candidate's place in a list."""

    at: int
    """Its position among the candidates."""
    value: float
    source: int = NONE
    """The position of the episode whose value it has."""
    waits: bool = False


class _Line(NamedTuple):
    turn: int
    """How many episodes of the series have had their turn already."""
    episodes: list[int]
    """Those that may be offered, in order."""


def in_turns(
    plan: Plan, order: RunningOrder, candidates: Codes, scores: Scores, values: Floats
) -> tuple[list[Ranked], bool]:
    """The results, and whether more would follow."""
    request, limit = plan.request, plan.request.params.limit
    lifted, sources = first_in_line(order.tables, request.events, request.entries, candidates, values)
    places = None if plan.mix else _leaders(plan, candidates, lifted, sources, limit + 1)
    if places is None:
        singles, lines = _gather(plan, order, candidates, lifted, sources != NONE, limit + 1)
        offered = np.array([*singles, *(item for line in lines.values() for item in line.episodes)], np.int64)
        if not np.isin(offered, candidates).all():
            candidates = np.union1d(candidates, offered)
            scores, values = valued(request, plan.signal, plan.policy, candidates)
        places = _arrange(plan, order, candidates, values, singles, lines)
    if plan.mix and len(firsts := np.array([place.at for place in places if not place.waits], np.int64)) >= limit:
        results = mixed(request, plan.mix, plan.policy, candidates[firsts], scores.at(firsts), values[firsts])[0]
    else:
        results = _results(plan, order, candidates, scores, values, places[:limit])
    return results, len(places) > limit


def _leaders(plan: Plan, candidates: Codes, lifted: Floats, sources: Codes, wanted: int) -> list[_Place] | None:
    """The usual case: the list is full, and each leading series' first in line is scored and allowed. Else None."""
    top, places = leading(lifted, _ANY, plan.tie_rank, candidates, wanted + 5), []
    allowed = plan.policy.allows(candidates[top]).tolist()
    for at, value, source, passes in zip(
        top.tolist(), lifted[top].tolist(), sources[top].tolist(), allowed, strict=True
    ):
        if value == -np.inf or source == UNSCORED or (source != NONE and not passes):
            break
        if passes:
            places.append(tuple.__new__(_Place, (at, value, source, False)))
            if len(places) == wanted:
                return places
    return None


def _gather(
    plan: Plan, order: RunningOrder, candidates: Codes, lifted: Floats, in_line: Mask, wanted: int
) -> tuple[set[int], dict[int, _Line]]:
    """Enough to fill the list: the allowed items that are in no line, and by series, the beginnings of the lines."""
    request, policy = plan.request, plan.policy
    singles: set[int] = set()
    lines: dict[int, _Line] = {}

    def add(items: Codes, are_episodes: Mask) -> int:
        """Returns how many items and series now have a first turn to take."""
        singles.update(items[~are_episodes].tolist())
        lines.update(_lines(plan, order, {*order.series_of(items[are_episodes]).tolist()} - lines.keys(), 1))
        return len(singles) + sum(bool(line.episodes) and not line.turn for line in lines.values())

    # First the leading candidates. A series with no allowed candidate is not searched for an allowed episode.
    allowed, series = policy.allows(candidates), order.series_of(candidates)
    is_open = np.where(in_line, np.isin(series, series[allowed]), allowed) & (lifted > -np.inf)
    ahead = np.flatnonzero(is_open)
    ahead = ahead[np.lexsort((plan.tie_rank[candidates[ahead]], -lifted[ahead].round(PLACES)))]
    enough, count, size = wanted * (_MIX_DEPTH if plan.mix else 1), 0, wanted + 5
    while count < enough and len(ahead):
        some, ahead, size = ahead[:size], ahead[size:], 4 * size
        count = add(candidates[some], in_line[some])

    # Then popular series and items.
    def may_offer(codes: Codes) -> Mask:
        passes: Mask = (order.series_of(codes) != NONE) | policy.allows(codes)
        return passes

    size, is_all = wanted, False
    while count < wanted and not is_all:
        size *= 2
        more = plan.most_popular(size, may_offer, [_works(order)])
        count, is_all = add(more, order.series_of(more) != NONE), len(more) < size
    if count >= wanted:
        return singles, lines

    # Then used episodes where repeats are allowed, and later ones.
    played = request.entries.compress(order.series_of(request.entries["item"]) != NONE)
    is_resumed_alone = (played["resume"] > 0) & ~order.serial[order.series_of(played["item"])]
    used = played["item"][~played["unfinished"] | is_resumed_alone]
    used = used[policy.allows(used)]
    longer = _lines(plan, order, {one for one in lines if lines[one].episodes}, wanted)
    return singles | {*used[plan.tie_rank[used].argsort()][:wanted].tolist()}, _filling(longer, wanted - len(singles))


def _works(order: RunningOrder) -> Subset:
    """The items that are in no series, and one episode of each series."""

    def has(codes: Codes) -> Mask:
        series = order.series_of(codes)
        found: Mask = (series == NONE) | (order.episodes[order.starts[:-1][series]] == codes)
        return found

    return Subset(("works", order.digest), has)


def _lines(plan: Plan, order: RunningOrder, series: set[int], count: int) -> dict[int, _Line]:
    """Up to `count` episodes that may be offered from each of these series."""
    request, bars, found = plan.request, plan.policy.bars, {}
    turns = replace(plan.policy, bars=[bar for bar in bars if bar.name in _HAD_ITS_TURN])
    holds = replace(plan.policy, bars=[bar for bar in bars if bar.name in _HOLDS_UP])
    others = replace(plan.policy, bars=[bar for bar in bars if bar.name not in _HAD_ITS_TURN + _HOLDS_UP])
    pending, depth = sorted(series), count + 1
    while pending:
        episodes, ends = lines_of(order.tables, request.events, request.entries, np.array(pending, np.int32), depth)
        facts = [
            *zip(episodes.tolist(), *(one.allows(episodes).tolist() for one in (others, turns, holds)), strict=True)
        ]
        unfinished = []
        for one, start, end in zip(pending, [0, *ends.tolist()], ends.tolist(), strict=False):
            turn, offered, is_held_up = 0, list[int](), False
            for item, allowed, is_fresh, can_play in facts[start:end]:
                is_held_up = allowed and not can_play and bool(order.serial[one])
                if is_held_up or len(offered) == count:
                    break
                if allowed and can_play:
                    turn += not is_fresh and not offered
                    offered += [item] if is_fresh else []
            found[one] = _Line(turn, offered)
            if len(offered) < count and not is_held_up and end - start == depth:
                unfinished.append(one)
        pending, depth = unfinished, 8 * depth
    return found


def _filling(lines: dict[int, _Line], wanted: int) -> dict[int, _Line]:
    """Cut the lines after the round of turns in which `wanted` episodes are reached."""
    turns = sorted(line.turn + at for line in lines.values() for at in range(len(line.episodes)))
    last = turns[min(max(wanted, 1), len(turns)) - 1] if turns else 0
    return {one: _Line(line.turn, line.episodes[: max(last + 1 - line.turn, 0)]) for one, line in lines.items()}


def _arrange(
    plan: Plan, order: RunningOrder, candidates: Codes, values: Floats, singles: set[int], lines: dict[int, _Line]
) -> list[_Place]:
    """In the order of their turns, and within a turn by value. An episode that waits scores below those before it."""
    request, rank, value_of = plan.request, plan.tie_rank, values.tolist()
    position = dict(zip(candidates.tolist(), range(len(candidates)), strict=True))
    lifted, sources = first_in_line(order.tables, request.events, request.entries, candidates, values)
    tops = np.where(sources == UNSCORED, np.arange(len(sources)), sources)[sources != NONE]
    best = dict(zip(order.series_of(candidates[tops]).tolist(), tops.tolist(), strict=True))
    found = []
    for item in singles:
        turn = 0 if lifted[position[item]] > -np.inf else np.inf
        found.append((turn, -round(value_of[position[item]], PLACES), rank[item], position[item], NONE))
    for one, line in lines.items():
        for turn, item in enumerate(line.episodes, line.turn):
            found.append((turn, -round(value_of[best[one]], PLACES), rank[line.episodes[0]], position[item], best[one]))
    places: list[_Place] = []
    for turn, value, _, at, source in sorted(found):
        if turn:
            ceiling = places[-1].value - _STEP if places else np.inf
            places.append(_Place(at, min(value_of[at], ceiling), source, True))
        else:
            places.append(_Place(at, -value, source))
    return places


def _results(
    plan: Plan, order: RunningOrder, candidates: Codes, scores: Scores, values: Floats, places: list[_Place]
) -> list[Ranked]:
    """With one more reason where the running order has changed a score, so that the reasons still add up to it."""
    results = explained(plan.request, candidates, scores, values, np.array([place[0] for place in places], np.int64))
    for number, (at, value, source, waits) in enumerate(places):
        if not waits and source in (NONE, at):
            continue
        code, score, reasons, outputs = results[number]
        change = ((value - score) * _UNITS + 0.5) // 1 / _UNITS
        if reasons and waits:
            reasons = _with(reasons, change, "waits until every other series has had its turn")
        elif reasons and change:
            # The best match is not named, because the policy may bar it, as it does a sequel that is over age.
            why = "comes next" if order.serial.item(order.series.item(code)) else "is the newest"
            reasons = _with(reasons, change, f"{why} in its series, so it gets the score of the series' best match")
        results[number] = code, (value * _UNITS + 0.5) // 1 / _UNITS, reasons, outputs
    return results


def _with(reasons: Sequence[Reason], change: float, text: str) -> list[Reason]:
    """The reasons with one more, still in order of size."""
    found, at = [] if reasons[0].signal == "none" else [*reasons], 0
    while at < len(found) and abs(found[at][1]) > abs(change):
        at += 1
    found.insert(at, tuple.__new__(Reason, ("order", change, text)))
    return found
