"""What people chose around, and straight after, the user's latest items."""

from math import sqrt
from typing import Any

import numpy as np

from okm.compiling import IntMatrix, Ints, Matrix, Vector, compiled, compiled_without_gil, helper, prefetch
from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.cache_files import Arrays
from okm.recommend.blend.arithmetic import log1p, roughly_by_weight
from okm.recommend.blend.batch import RECENT, SPANS, Batch, BlendRequest
from okm.recommend.blend.candidates import room_left, take
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Feature, above, just_now
from okm.recommend.blend.features.popularity import audience_sizes
from okm.recommend.blend.row_index import candidate_in, index_by_row, may_be_candidate
from okm.recommend.blend.user_history import SPAN_FADING, SPAN_TOTALS
from okm.recommend.blend.wording import Wording

# Links are counted between events up to this many steps apart in a history, and each row keeps its strongest.
_AROUND_STEPS, _AROUND_KEPT = 20, 80
_AFTER_STEPS, _AFTER_KEPT = 5, 32
# The links of this many of the latest events propose candidates. Of earlier ones, only the strongest count at all.
_PROPOSING, _LEAST_PROPOSED = 12, 50
# Their strongest links are read, so many for each candidate that is wanted. For one service, all are read.
_LINKS_READ = 4
# A sum of link strengths of this size counts as a first step on the logarithmic scale.
_PER_STEP = np.float32(100)
# The ways to weigh the latest events: each span by their liking, each span whatever their reward, and all alike.
_WAYS = (*SPANS, *(f"seen_{span}" for span in SPANS), "count")
_WAY_COUNT, _LANES = len(_WAYS), 8
# Below this many people, a link says more about their routines than about the two items.
_LEAST_AUDIENCE = 5
_OTHERS, _ONE_OTHER, _OWN = range(3)
WHOSE = ("people's histories", "one person's history", "the user's own history")


class Neighbours(Feature):
    name = reason = "neighbours"
    screens = needs_times = True
    columns = (
        *map(Column, [f"around_{way}" for way in _WAYS], (0.0, 0.15, 0.2, 0.0, 0.0, 0.0, 0.0)),
        *map(Column, [f"after_{way}" for way in _WAYS[:-1]], (0.0, 0.15, 0.1, 0.0, 0.0, 0.0)),
        *map(just_now, ("around_last", "around_few", "after_last"), (0.1, 0.2, 0.2)),
        *(just_now(f"{kind}_seen_{span}") for kind in ("around", "after") for span in SPANS),
        *(above(f"around_seen_{span}", 0.8) for span in SPANS),
        *(above(f"after_seen_{span}", 0.4) for span in SPANS),
    )

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        links = usage.saved("links", _links)
        self._targets, self._strengths, self._ids = links["target"], links["strength"], usage.ids
        self._rows = usage.rows_by_id(catalogue.size)
        self._audience = usage.table(audience_sizes)
        self._place = np.zeros(usage.blank + 1, np.int32)
        """By row. A search for candidates marks rows in it, and leaves it all 0."""

    def around(self, item: int) -> tuple[Ints, Vector]:
        """The items that people chose around this one, and the strength of each link. Rare items have none."""
        row = self._rows.item(min(item, len(self._rows) - 1))
        targets = self._targets[row, :_AROUND_KEPT]
        is_link = np.minimum(self._audience[targets], self._audience[row]) >= _LEAST_AUDIENCE
        is_link &= targets < len(self._ids)
        return self._ids[targets[is_link]], self._strengths[row, :_AROUND_KEPT][is_link]

    def propose(self, batch: Batch) -> None:
        _propose(batch, self._targets, self._strengths, self._ids, self._audience, self._place)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self._targets, self._strengths, self._audience)

    def explain(self, words: Wording, candidate: int, helps: bool, linked: int, whose: int, /) -> str:
        return f"goes with {words.option(linked)} in {WHOSE[whose]}"


@helper
def _seed_shares(request: BlendRequest) -> Matrix:
    """For each of the latest events, the last first: what its links count for in each way."""
    events, liked_shares = request.events, request.recent_shares
    shares, liked = np.zeros((min(len(events), RECENT), _LANES), np.float32), liked_shares.shape[1]
    for back in range(len(shares)):
        liked -= events[-1 - back].reward > 0
        for span in range(len(SPANS)):
            shares[back, span] = liked_shares[span, liked] if events[-1 - back].reward > 0 else 0
            shares[back, len(SPANS) + span] = SPAN_FADING[span, back] / SPAN_TOTALS[span, len(shares) - 1]
        shares[back, _WAY_COUNT - 1] = 1 / _PER_STEP
    return shares


@compiled
def _propose(batch: Batch, targets: IntMatrix, strengths: Matrix, ids: Ints, audience: Ints, place: Ints) -> None:
    for request in batch.requests:
        events, shares = request.events, _seed_shares(request)
        seeds = min(len(shares), _PROPOSING)
        for back in range(seeds):
            prefetch(targets, events[-1 - back].row)
            prefetch(strengths, events[-1 - back].row)
        part = _LINKS_READ * request.wanted / max(seeds * targets.shape[1], 1) if request.service == NONE else 1.0
        around, after = int(min(part, 1) * _AROUND_KEPT), int(min(part, 1) * _AFTER_KEPT)
        room = seeds * (around + after) + 2
        rows, pulls, count = np.empty(room, np.int32), np.zeros(room, np.float32), 1
        for back in range(seeds):
            row, share = np.uint32(events[-1 - back].row), np.float32(0)
            for way in range(_WAY_COUNT - 1):
                share += shares[back, way]
            for first, end in ((0, around), (_AROUND_KEPT, _AROUND_KEPT + after)):
                for link in range(np.uint32(first), np.uint32(end)):
                    target = np.uint32(targets[row, link])
                    slot = np.uint32(place[target] if place[target] else count)
                    place[target], rows[slot], count = slot, target, count + (slot == count)
                    pulls[slot] += share * strengths[row, link]
        for at in range(1, count):
            # This turns a cosine into the chance that the one goes with the other.
            place[rows[at]], pulls[at] = 0, pulls[at] * np.sqrt(np.float32(audience[rows[at]]))
        best, wanted = roughly_by_weight(rows[1:count], pulls[1:count]), max(room_left(request), _LEAST_PROPOSED)
        # Most of the list is never read, so its rows are looked up a part at a time.
        while len(best) and wanted > 0:
            some, best, before = best[:wanted], best[wanted:], request.candidate_count
            for at in range(len(some)):
                some[at] = ids[np.uint32(some[at])]
            take(request, some, wanted, True)
            wanted -= request.candidate_count - before


@helper
def whose_history(candidate: Any, audience: Ints) -> int:
    """A position in WHOSE."""
    if audience[np.uint32(candidate.row)] != 1:
        return _OTHERS
    return _ONE_OTHER if candidate.choice == NONE else _OWN


@compiled
def _fill(batch: Batch, column: int, feature: int, targets: IntMatrix, strengths: Matrix, audience: Ints) -> None:
    hits = np.empty(targets.shape[1] + 1, np.uint32)
    for request in batch.requests:
        events, shares, candidates = request.events, _seed_shares(request), request.candidates
        values, evidence, size = request.values, request.evidence[feature], len(request.candidates)
        for back in range(len(shares)):
            prefetch(targets, events[-1 - back].row)
        firsts, chain = index_by_row(request)
        sums, strongest = np.zeros((2, size, _LANES), np.float32), np.zeros(size, np.float32)
        for back in range(len(shares)):
            seed, count = events[-1 - back], 0
            row, telling = np.uint32(seed.row), shares[back, 1] + shares[back, 2] + shares[back, 4] * np.float32(0.25)
            # Every link is written down, and the next overwrites it unless it may lead to a candidate.
            for link in range(_AROUND_KEPT + _AFTER_KEPT if back < _PROPOSING else _AROUND_KEPT // 2):
                hits[np.uint64(count)] = link
                count += may_be_candidate(firsts, targets[row, link])
            for at in range(count):
                found = candidate_in(firsts, chain, targets[row, hits[at]])
                if found == NONE:
                    continue
                hit, strength, kind = np.uint32(found), strengths[row, hits[at]], np.uint32(hits[at] >= _AROUND_KEPT)
                for way in range(_WAY_COUNT - 1):
                    sums[kind, hit, way] += shares[back, way] * strength
                sums[kind, hit, _WAY_COUNT - 1] += shares[back, _WAY_COUNT - 1]
                evidence[hit, 0] = seed.id if telling * strength > strongest[hit] else evidence[hit, 0]
                strongest[hit] = max(strongest[hit], telling * strength)
        for at in range(size):
            evidence[at, 1] = whose_history(candidates[at], audience)
        for number in range(2 * _WAY_COUNT - 1):
            line, (side, way) = values[column + number], divmod(number, _WAY_COUNT)
            for at in range(size):
                line[at] = sums[side, at, way]
            for at in range(size):
                line[at] = log1p(line[at] * _PER_STEP)


def _links(usage: Usage) -> Arrays:
    """For each row, the rows and strengths of its links: first those around it, then those after it.

    A strength is the cosine of how often two items lie a few steps apart in a history.
    """
    steps = np.arange(-_AROUND_STEPS, _AROUND_STEPS + 1)
    around = np.where(steps, np.maximum(np.abs(steps), 1) ** -0.5, 0).astype(np.float32)
    after = (0.7 ** np.arange(_AFTER_STEPS)).astype(np.float32)
    events, starts = np.argsort(usage.row, kind="stable"), np.append(0, usage.counts.cumsum())
    targets = np.full((usage.blank + 1, _AROUND_KEPT + _AFTER_KEPT), usage.blank, np.int32)
    strengths = np.zeros(targets.shape, np.float32)
    for first_step, weights, first, kept in (
        (-_AROUND_STEPS, around, 0, _AROUND_KEPT),
        (1, after, _AROUND_KEPT, _AFTER_KEPT),
    ):
        _count_links(usage.row, usage.user, events, starts, first_step, weights, targets, strengths, first, kept)
    return {"target": targets, "strength": strengths}


@compiled_without_gil
def _count_links(
    rows: Ints,
    users: Ints,
    events: Codes,
    starts: Codes,
    first_step: int,
    step_weights: Vector,
    targets: IntMatrix,
    strengths: Matrix,
    first_link: int,
    kept: int,
) -> None:
    """`events` has the positions of each row's events, from `starts[row]` on."""
    size = len(targets)
    sums, scale = np.zeros(size, np.float32), np.empty(size, np.float32)
    linked, cosines = np.empty(size, np.int32), np.empty(size, np.float32)
    for row in range(size):
        scale[row] = 1 / sqrt(starts[row + 1] - starts[row] + 1)
    for row in range(size - 1):
        count = 0
        for event in events[starts[row] : starts[row + 1]]:
            for step in range(len(step_weights)):
                other = event + first_step + step
                if 0 <= other < len(rows) and users[other] == users[event] and rows[other] != row:
                    linked[count] = rows[other]
                    count += sums[rows[other]] == 0
                    sums[rows[other]] += step_weights[step]
        for at in range(count):
            cosines[at] = sums[linked[at]] * scale[linked[at]]
        best = roughly_by_weight(linked[:count], cosines[:count])
        for at in range(min(len(best), kept)):
            targets[row, first_link + at] = best[at]
            strengths[row, first_link + at] = sums[best[at]] * scale[best[at]] * scale[row]
        for at in range(count):
            sums[linked[at]] = 0
