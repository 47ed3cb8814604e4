"""What people chose around, and straight after, the user's latest items."""

from itertools import pairwise

import numpy as np

from okm.knowledge.arrays import NONE, Ragged
from okm.recommend.blend.shortlist import Shortlist
from okm.recommend.blend.signal import Feature, Finding, Gate, Signal, Words
from okm.recommend.blend.signals.popularity import Fame
from okm.recommend.blend.tallies import Array, best, locate, taken, totals
from okm.recommend.blend.visitor import SPANS, Options, Visitor
from okm.recommend.blend.world import Plays, World

_REACH, _KEPT, _BLOCK, _LEAST_NOMINATED = 20, 80, 50_000, 60
_AROUND, _AHEAD = np.r_[-_REACH:0, 1 : _REACH + 1], np.arange(1, 6)


class Links:
    """Each item's strongest links of both kinds, as the rows 2 * row and 2 * row + 1."""

    def __init__(self, world: World) -> None:
        plays, found = world.plays, world.remembered("links", _links)
        self.rows = Ragged(found["source"], 2 * len(plays.items) + 2)
        self.target, self.strength = plays.items.astype(np.int32)[found["target"]], found["strength"]


def _links(plays: Plays) -> dict[str, Array]:
    """The cosine of how often two items lie a few steps apart in a history, built in blocks to bound memory."""
    count = plays.count[plays.items]
    scale = ((count + 1) ** -0.5).astype(np.float32)
    order, ends = np.argsort(plays.rows, kind="stable"), np.append(0, count.cumsum())
    user, row = (np.pad(column, _REACH, constant_values=NONE) for column in (plays.users, plays.rows))
    parts = [(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))]
    kinds = ((_AROUND, np.abs(_AROUND) ** -0.5, _KEPT), (_AHEAD, 0.7 ** (_AHEAD - 1), _KEPT // 2))
    for low, high in pairwise(np.unique([0, *plays.rows[order[_BLOCK::_BLOCK]], len(count)])):
        here = order[ends[low] : ends[high], None] + _REACH
        for kind, (steps, weights, kept) in enumerate(kinds):
            other = row[here + steps]
            value = ((user[here + steps] == user[here]) & (other != row[here])) * weights.astype(np.float32)
            value *= scale[other] * scale[row[here]]
            source, target, strength = _strongest(value, other.clip(0), ends[low : high + 1] - ends[low], kept)
            parts.append(((2 * (source + low) + kind).astype(np.int32), target, strength))
    source, target, strength = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(source, kind="stable")
    return {"source": source[order], "target": target[order].astype(np.int32), "strength": strength[order]}


def _strongest(value: Array, other: Array, starts: Array, kept: int) -> tuple[Array, Array, Array]:
    from scipy.sparse import csr_array

    block = csr_array((value.ravel(), other.ravel(), starts * value.shape[1]), (len(starts) - 1, other.max() + 1))
    block.eliminate_zeros()
    # Going by columns sorts in linear time, where sum_duplicates alone would sort each row.
    block = block.tocsc()
    block.sum_duplicates()
    block = block.tocsr()
    source = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
    # Positive floats order as their bits do, so one integer sort does the work of a slow lexsort.
    order = np.argsort((source << 32) - block.data.view(np.int32), kind="stable")
    order = order[np.arange(len(order)) - block.indptr[source] < kept]
    return source[order], block.indices[order], block.data[order]


class Neighbours(Signal):
    name = reason = "neighbours"
    FEATURES = (
        *map(Feature, [f"around_{span}" for span in SPANS], (0.0, 0.15, 0.2)),
        *map(Feature, [f"after_{span}" for span in SPANS], (0.0, 0.15, 0.1)),
        Feature("around_last_just_now", 0.1, Gate.MINUTES),
        Feature("around_few_just_now", 0.2, Gate.MINUTES),
        Feature("after_last_just_now", 0.2, Gate.MINUTES),
    )

    def __init__(self, visitor: Visitor) -> None:
        super().__init__(visitor)
        links, rows = self.world[Links], 2 * self.world.plays.row[visitor.recent]
        owners, entries = links.rows.gather(np.concatenate([rows, rows + 1]))
        kind, self._seed = np.divmod(owners, max(len(rows), 1))
        self._linked, self._at = np.unique(links.target[entries], return_inverse=True)
        self._pull = visitor.focus.take(self._seed, 1) * links.strength[entries]
        size = len(self._linked)
        both = totals(self._at + kind * size, self._pull, 2 * size)
        self._strength = np.concatenate([both[:, :size], both[:, size:]])

    def nominate(self, shortlist: Shortlist) -> None:
        new = np.flatnonzero(shortlist.eligible(self._linked, new=True))
        count = max(shortlist.room, _LEAST_NOMINATED)
        shortlist.take(self._linked[new[best(self._strength.sum(0)[new], count)]], count)

    def assess(self, options: Options) -> Finding | None:
        if not len(self._linked):
            return None
        where = locate(self._linked, options.ids)
        features = np.log1p(taken(self._strength, where) / 0.01)
        pull, peak = self._pull[1] + self._pull[2], np.zeros(len(self._linked))
        np.maximum.at(peak, self._at, pull)
        strongest, seeds = pull == peak[self._at], np.zeros(len(peak) + 1, np.int32)
        seeds[self._at[strongest]] = self.visitor.recent[self._seed[strongest]]
        seeds, users = seeds[where], self.world[Fame].users

        def text(at: int, rising: bool, words: Words) -> str:
            whose = "people's histories"
            if users[options.ids[at]] == 1:
                whose = "the user's own history" if options.known[at] else "one person's history"
            return f"goes with {words.option(seeds[at])} in {whose}"

        return Finding(text, np.concatenate([features, features[[0, 1, 3]]]))
