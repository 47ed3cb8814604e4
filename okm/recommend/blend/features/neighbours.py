"""What people chose around, and straight after, the user's latest items."""

from math import sqrt

import numpy as np

from okm.compiling import IntMatrix, Ints, Matrix, Vector, compiled, compiled_without_gil
from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.cache_files import Arrays
from okm.recommend.blend.arithmetic import add_scaled, log1p, roughly_by_weight
from okm.recommend.blend.batch import SPANS, Batch
from okm.recommend.blend.candidates import room_left, take
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Decay, Feature
from okm.recommend.blend.features.popularity import audience_sizes
from okm.recommend.blend.user_history import recent_events
from okm.recommend.blend.wording import Wording

# Links are counted between events up to this many steps apart in a history, and each row keeps its strongest.
_AROUND_STEPS, _AROUND_KEPT = 20, 80
_AFTER_STEPS, _AFTER_KEPT = 5, 40
_LEAST_PROPOSED = 60
# A sum of link strengths of this size counts as a first step on the logarithmic scale.
_PER_STEP = np.float32(100)
_OTHERS, _ONE_OTHER, _OWN = range(3)
_WHOSE = ("people's histories", "one person's history", "the user's own history")


class Neighbours(Feature):
    name = reason = "neighbours"
    columns = (
        *map(Column, [f"around_{span}" for span in SPANS], (0.0, 0.15, 0.2)),
        *map(Column, [f"after_{span}" for span in SPANS], (0.0, 0.15, 0.1)),
        Column("around_last_just_now", 0.1, Decay.MINUTES),
        Column("around_few_just_now", 0.2, Decay.MINUTES),
        Column("after_last_just_now", 0.2, Decay.MINUTES),
    )

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        links = usage.saved("links", _links)
        self._targets, self._strengths, self._ids = links["target"], links["strength"], usage.ids
        self._audience = usage.table(audience_sizes)
        self._place = np.zeros(usage.blank + 1, np.int32)
        """By row. Both loops mark rows in it, and leave it all 0."""

    def propose(self, batch: Batch) -> None:
        _propose(batch, self._targets, self._strengths, self._ids, self._place)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self._targets, self._strengths, self._audience, self._place)

    def explain(self, words: Wording, candidate: int, helps: bool, linked: int, whose: int, /) -> str:
        return f"goes with {words.option(linked)} in {_WHOSE[whose]}"


@compiled
def _propose(batch: Batch, targets: IntMatrix, strengths: Matrix, ids: Ints, place: Ints) -> None:
    for request in batch.requests:
        recent, shares = recent_events(request), request.recent_shares
        room = len(recent) * targets.shape[1] + 2
        rows, pulls, count = np.empty(room, np.int32), np.zeros(room, np.float32), 1
        for seed in range(len(recent) - 1, -1, -1):
            row, share = recent[seed].row, shares[0, seed] + shares[1, seed] + shares[2, seed]
            for link in range(targets.shape[1]):
                target = targets[row, link]
                at = place[target] if place[target] else count
                place[target], rows[at], count = at, target, count + (at == count)
                pulls[at] += share * strengths[row, link]
        for at in range(1, count):
            place[rows[at]] = 0
        best = roughly_by_weight(rows[1:count], pulls[1:count])
        for at in range(len(best)):
            best[at] = ids[best[at]]
        take(request, best, max(room_left(request), _LEAST_PROPOSED), True)


@compiled
def _fill(
    batch: Batch, column: int, feature: int, targets: IntMatrix, strengths: Matrix, audience: Ints, place: Ints
) -> None:
    for request in batch.requests:
        recent, shares, candidates = recent_events(request), request.recent_shares, request.candidates
        values, evidence, blank = request.values, request.evidence[feature], len(place) - 1
        for at in range(len(candidates)):
            place[candidates[at].row] = at + 1
        place[blank] = 0
        strongest, hits = np.zeros(len(candidates), np.float32), np.empty(targets.shape[1] + 1, np.int32)
        for seed in range(len(recent)):
            row, count = recent[seed].row, 0
            for link in range(targets.shape[1]):
                hits[count] = link
                count += place[targets[row, link]] != 0
            for link in hits[:count]:
                at, strength = place[targets[row, link]] - 1, strengths[row, link]
                first = column if link < _AROUND_KEPT else column + len(SPANS)
                for span in range(len(SPANS)):
                    values[first + span, at] += shares[span, seed] * strength
                pull = (shares[1, seed] + shares[2, seed]) * strength
                evidence[at, 0] = recent[seed].id if pull >= strongest[at] else evidence[at, 0]
                strongest[at] = max(strongest[at], pull)
        for at in range(len(candidates)):
            place[candidates[at].row] = 0
            if audience[candidates[at].row] == 1:
                evidence[at, 1] = _ONE_OTHER if candidates[at].choice == NONE else _OWN
        for sums in range(column, column + 2 * len(SPANS)):
            line = values[sums]
            for at in range(len(line)):
                line[at] = log1p(line[at] * _PER_STEP)
        add_scaled(values[column + 6], 1, values[column])
        add_scaled(values[column + 7], 1, values[column + 1])
        add_scaled(values[column + 8], 1, values[column + 3])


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
