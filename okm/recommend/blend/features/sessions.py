"""What people went on to choose after the user's latest items, at the nearest time that anyone chose those.

It is session-based nearest neighbours. The links of `neighbours.py` are an average over all time and treat each item
alone. Here a stretch of someone's history counts more if it is of the same period, and if it shares several items.
"""

from math import isnan, sqrt
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from okm.compiling import Ints, Struct, Vector, compiled, helper, prefetch
from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.cache_files import Arrays, fingerprint
from okm.recommend.blend.arithmetic import log1p
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.clock import DAY
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Feature, above, just_now
from okm.recommend.blend.features.neighbours import WHOSE, whose_history
from okm.recommend.blend.features.popularity import audience_sizes
from okm.recommend.blend.row_index import candidate_in, index_by_row, may_be_candidate
from okm.recommend.blend.wording import Wording

_USE = np.dtype(
    [
        ("day", np.float32),
        ("stretch", np.int32),  # the number of its stretch of a history
        ("first", np.uint32),  # the events that followed it lie from here to `end`
        ("end", np.uint32),
    ]
)
_Uses = Annotated[NDArray[Any], _USE]

# For each of so many of the user's latest events, so many uses of its item are read, each with so many events after it.
_SEEDS, _USES, _FOLLOWING = 5, 12, 28
_STRETCH = 64
# An item counts half this many events back. A use counts half three times this many days from the request.
_HALF_BACK, _DAYS = 2.0, 150.0
# A sum of this size counts as a first step on the logarithmic scale.
_SMALL_SUM = np.float32(0.02)
_FADING = ((1 - np.arange(1, _FOLLOWING + 1) / (_FOLLOWING + 1)) ** 2).astype(np.float32)


class _Table(Struct):
    rows: Ints
    """Of everyone's events, user after user."""
    uses: _Uses
    """Each row's, in the order of time, from `starts[row]` on."""
    starts: Codes
    audience: Ints
    likeness: Vector
    """By stretch. A request writes in it, and leaves it all 0."""


class Sessions(Feature):
    name, reason = "sessions", "neighbours"
    screens = needs_times = True
    is_optional = True
    columns = (Column("following", 0.0), just_now("following"), above("following", 2.0))

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        uses = usage.table(_saved_uses)
        likeness = np.zeros(int(uses["stretch"].max(initial=0)) + 1, np.float32)
        starts = np.append(0, usage.counts.cumsum())
        self._table = _new_table(usage.row, uses, starts, usage.table(audience_sizes), likeness)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self._table)

    def explain(self, words: Wording, candidate: int, helps: bool, seed: int, whose: int, /) -> str:
        return f"comes soon after {words.option(seed)} in {WHOSE[whose]}"


def _saved_uses(usage: Usage) -> NDArray[Any]:
    found: NDArray[Any] = usage.saved("sessions", _uses, fingerprint(usage.time))["uses"]
    return found


def _uses(usage: Usage) -> Arrays:
    """An event with no time counts as of 1970."""
    position, ends = np.arange(len(usage.row)), np.bincount(usage.user).cumsum()
    uses = np.empty(len(position), _USE)
    uses["day"] = np.nan_to_num(usage.time / DAY)
    uses["stretch"] = ((position - np.append(0, ends)[usage.user]) % _STRETCH == 0).cumsum()
    uses["first"], uses["end"] = position + 1, np.minimum(position + 1 + _FOLLOWING, ends[usage.user])
    return {"uses": uses.take(np.lexsort((uses["day"], usage.row)))}


@compiled
def _new_table(rows: Ints, uses: _Uses, starts: Codes, audience: Ints, likeness: Vector) -> _Table:
    table = _Table()
    table.rows, table.uses, table.starts, table.audience, table.likeness = rows, uses, starts, audience, likeness
    return table


@helper
def _nearest_uses(uses: _Uses, first: int, end: int, day: float) -> tuple[int, int]:
    """Where the uses that are nearest to a day begin and end, among those of one row."""
    low, high = first, end
    # Most requests come after the last use.
    if end - first <= _USES or uses[end - 1].day <= day:
        low = end
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if uses[middle].day < day else (low, middle)
    start = max(first, min(low - _USES // 2, end - _USES))
    return start, min(start + _USES, end)


@helper
def _weigh_uses(request: BlendRequest, table: _Table) -> tuple[Codes, Ints, Vector]:
    """The uses that count, each with the user's item that it is a use of, and its weight."""
    events, rows, uses, starts, likeness = request.events, table.rows, table.uses, table.starts, table.likeness
    found, seeds = np.empty(_SEEDS * _USES, np.int64), np.empty(_SEEDS * _USES, np.int32)
    weights, count, total = np.empty(_SEEDS * _USES, np.float32), 0, 0.0
    today, backs = np.inf if isnan(request.time) else request.time / DAY, range(min(len(events), _SEEDS))
    for back in backs:
        prefetch(uses, starts[events[-1 - back].row + 1] - 1)
    for back in backs:
        seed, share = events[-1 - back], 1 / (1 + back / _HALF_BACK)
        first, end = _nearest_uses(uses, starts[seed.row], starts[seed.row + 1], today)
        total += share
        for at in range(first, end):
            prefetch(rows, uses[at].first)
            prefetch(rows, uses[at].first + _FOLLOWING // 2)
            apart = abs(uses[at].day - today) if uses[at].day and today < np.inf else 0.0
            found[count], seeds[count], weights[count] = at, seed.id, share / sqrt(1 + apart / _DAYS)
            likeness[uses[at].stretch] += weights[count]
            count += 1
    for at in range(count):
        weights[at] *= likeness[uses[found[at]].stretch] / (total * total)
    for at in range(count):
        likeness[uses[found[at]].stretch] = 0
    return found[:count], seeds, weights


@compiled
def _fill(batch: Batch, column: int, feature: int, table: _Table) -> None:
    rows, uses, audience, hits = table.rows, table.uses, table.audience, np.empty(_FOLLOWING + 1, np.uint32)
    for request in batch.requests:
        candidates, sums, evidence = request.candidates, request.values[column], request.evidence[feature]
        (found, seeds, weights), (firsts, chain) = _weigh_uses(request, table), index_by_row(request)
        strongest = np.zeros(len(candidates), np.float32)
        for at in range(len(found)):
            use, count = uses[found[at]], 0
            # Every event is written down, and the next overwrites it unless it may be a candidate.
            for position in range(use.first, use.end):
                hits[np.uint64(count)] = position
                count += may_be_candidate(firsts, rows[position])
            for hit in range(count):
                candidate = candidate_in(firsts, chain, rows[hits[hit]])
                # What the user has chosen before is left to their habits and routines.
                if candidate != NONE and candidates[candidate].choice == NONE:
                    part = weights[at] * _FADING[hits[hit] - use.first]
                    sums[candidate] += part
                    evidence[candidate, 0] = seeds[at] if part > strongest[candidate] else evidence[candidate, 0]
                    strongest[candidate] = max(strongest[candidate], part)
        for at in range(len(candidates)):
            evidence[at, 1] = whose_history(candidates[at], audience)
        for at in range(len(sums)):
            sums[at] = log1p(sums[at] / _SMALL_SUM)
