"""A user's own patterns: circumstances in which they nearly always choose one option, or one kind.

The fitted weights are an average over everyone's latest events. They cannot see that a rare situation, or one that
matters to a single user, decides the choice. So patterns are tested on the user's events alone, outside the fit.
"""

from functools import cached_property, lru_cache
from itertools import combinations
from math import lgamma, log
from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import NONE, Mask
from okm.recommend.blend.circumstances import CLOCK_PARTS
from okm.recommend.blend.clock import AROUND, DAY, HOURS, ON_DAYS
from okm.recommend.blend.tallies import Array
from okm.recommend.blend.visitor import LIKE, Visitor
from okm.recommend.blend.world import Log, Now, World

# A pattern holds in this share of the latest events in its circumstances.
_LATEST, _SHARE, _CLOCK_SHARE, _AVOIDED = 30, 0.66, 0.85, 0.9
# One long sitting shares its hour, and is no habit of that hour.
_LEAST_DAYS, _LEAST_HOURS = 3, 5
# The Bayes factor to reach. A shorter history offers fewer coincidences, and needs only its length.
_LEAST_ODDS, _ODDS = 4, 50
# Of a Beta prior on the rate in each circumstance: it expects rates near 0 or 1.
_SHARPNESS = 0.25
# An exception is a run of other choices, in narrower circumstances or the last few events, that is this unlikely.
_LATELY, _UNLIKELY = 4, 0.02
_MOST_DIMENSIONS, _MOST_PAIRED, _MOST_TESTED = 32, 8, 12
_HOUR_ROWS: int = AROUND.shape[1]
_DAY_ROWS: int = ON_DAYS.shape[1]


class Pattern(NamedTuple):
    key: int
    """A service; or for contents a term, or an item counted on from the last term."""
    rows: tuple[int, ...]
    """Its circumstances, as rows of `Words.circumstances`."""
    by_clock: bool
    share: float
    """Of the reward in those circumstances."""
    hits: int
    size: int
    against: bool = False
    """The key is avoided: `share` and `hits` are of everything else."""

    @property
    def log_odds(self) -> float:
        """That it holds the next time, by Laplace's rule of succession."""
        return log((self.share * self.size + 1) / ((1 - self.share) * self.size + 1))


class Patterns:
    """`suspects` are quick to find, best first. They need to be tested only where the scores disagree with one."""

    def __init__(self, visitor: Visitor, now: Now, service: int) -> None:
        """With a `service`, only the events in it count."""
        self._visitor, self._now, self._past, self._within = visitor, now, visitor.past, visitor.within(now)[0]
        if service != NONE and not (kept := self._past.service == service).all():
            self._past, self._within = self._past[kept], self._within[:, kept]
        # By reward, so that likes outweigh mere selections.
        self._weight = self._past.count * np.minimum(self._past.reward, LIKE)
        # A circumstance that always held, or never, tells nothing.
        sizes, events = enumerate(self._within.sum(1).tolist()), len(self._past)
        self._rows = tuple(row for row, size in sizes if 0 < size < events)[:_MOST_DIMENSIONS]
        found = self._suspects(*_combined(self._rows, visitor.world[_clock_rows])) if self._rows else []
        self.suspects = found[:_MOST_TESTED]

    def avoidance(self, service: int) -> Pattern | None:
        """A named circumstance in which the user chooses other services, though no single one of them."""
        clock, others = self._visitor.world[_clock_rows], self._past.service != service
        for row in (row for row in self._rows if not clock[row]):
            events = self._within[row].nonzero()[0][-_LATEST:]
            elsewhere = others[events]
            if len(events) > 1 and np.count_nonzero(elsewhere) >= _AVOIDED * len(events):
                count = self._past.count[events]
                hits, size = int(count @ elsewhere), int(count.sum())
                pattern = Pattern(service, (row,), False, hits / size, hits, size, against=True)
                if pattern.share >= _AVOIDED and self.holds(pattern):
                    return pattern
        return None

    def _suspects(self, joined: list[tuple[int, ...]], members: Array, needed: Array) -> list[Pattern]:
        past = self._past
        cell, event = np.divmod(self._within.take(members, 0).all(1).ravel().nonzero()[0], len(past))
        latest = cell.searchsorted(cell, "right") - np.arange(len(cell)) <= _LATEST
        cell, event = cell[latest], event[latest]
        owner, key = self._keys(past, event)
        pairs, weight = (cell[owner] << 32) + key, self._weight[event]
        order = pairs.argsort()
        pairs, owner = pairs[order], owner[order]
        starts = np.concatenate([[True], pairs[1:] != pairs[:-1]]).nonzero()[0]
        pairs, totals = pairs[starts], np.bincount(cell, weight, len(joined))
        of = pairs >> 32
        shares = np.add.reduceat(weight[owner], starts) / totals[of]
        often = (shares >= needed[of]).nonzero()[0]
        if not len(often):
            return []
        count = past.count[event]
        hits, sizes = np.add.reduceat(count[owner], starts), np.bincount(cell, count)
        columns = (column[often].tolist() for column in (of, pairs & 0xFFFFFFFF, shares, hits))
        found = [
            Pattern(key, joined[at], bool(needed[at] > _SHARE), share, int(uses), int(sizes[at]))
            for at, key, share, uses in zip(*columns, strict=True)
            # A single choice can mean something only in a short history.
            if uses > 1 or len(past) <= _LATEST
        ]
        # What the caller names says more than the clock does.
        return sorted(found, key=lambda each: (each.by_clock, len(each.rows), -round(each.log_odds, 6)))

    def _keys(self, log: Log, events: Array) -> tuple[Array, Array]:
        """Every key of these events, with its event's position."""
        step, stock = self._visitor.step, self._visitor.world.stock
        chosen, positions = log.chosen(step)[events], np.arange(len(events))
        if step == "services":
            return positions, chosen
        owners, terms = stock.terms.gather(chosen)
        return np.concatenate([owners, positions]), np.concatenate([terms, chosen + len(stock.field)])

    def _inside(self, rows: tuple[int, ...]) -> Mask:
        inside: Mask = np.logical_and.reduce(self._within[list(rows)])
        return inside

    def _having(self, log: Log, key: int) -> Mask:
        event, keys = self._keys(log, np.arange(len(log)))
        return np.bincount(event[keys == key], minlength=len(log)) > 0

    def holds(self, pattern: Pattern) -> bool:
        past, rows = self._past, pattern.rows
        having, inside = self._having(past, pattern.key) ^ pattern.against, self._inside(rows)
        days = past.time[inside & having] // DAY
        occasions = len(set(days.tolist())) if np.isfinite(days).all() else len(days)
        if (pattern.by_clock and occasions < _LEAST_DAYS) or (len(rows) > 1 and len(days) == 1):
            return False
        # What happens on Sundays at ten says nothing of the rest of Sunday.
        if rows[0] >= len(self._within) - _DAY_ROWS and np.ptp(past.slot[inside & having] % HOURS) < _LEAST_HOURS:
            return False
        # It must be commoner here than elsewhere, and one row with a large count does not outvote the others.
        if pattern.share <= self._weight @ having / self._weight.sum() + 1e-6 or having[inside][-_LATEST:].mean() < 0.3:
            return False
        # Circumstances together must say more than any of them alone.
        simpler = [(), *((row,) for row in rows if len(rows) > 1)]
        factor = self._evidence(rows, having) - max(self._evidence(each, having) for each in simpler)
        return (
            factor >= log(min(max(len(past), _LEAST_ODDS), _ODDS))
            and self._is_liked(pattern, inside, having)
            and not self._has_exception(inside, having)
        )

    def _is_liked(self, pattern: Pattern, inside: Mask, having: Mask) -> bool:
        """Skips and dislikes in these circumstances count against it, and those elsewhere do not."""
        reward, refusals = self._past.reward, self._visitor.refusals
        refused = refusals.within(self._now)[0][list(pattern.rows)].all(0)
        refused &= self._having(refusals.past, pattern.key) ^ pattern.against
        return bool(refusals.past.reward[refused].sum() <= (1 - _SHARE) * reward[inside & having].sum())

    def _has_exception(self, inside: Mask, having: Mask) -> bool:
        """Such as the news at home at breakfast, where home mostly means TV; or a habit that has just changed."""
        lately = inside[::-1].cumsum()[::-1] <= _LATELY
        narrower = np.vstack([self._within[list(self._rows)], lately]) & inside
        hits, sizes = (narrower & having).sum(1), narrower.sum(1)
        chance = (1 - having[inside].mean()) ** (sizes - 2 * hits).clip(0)
        return bool(((3 * hits < sizes) & (chance < _UNLIKELY)).any())

    @cached_property
    def _independent(self) -> Array:
        """What each event is worth as evidence. The uses in one row are far from independent."""
        count = self._past.count
        keenness = (self._past.reward / (1 + np.log(count))) ** 2
        # Scaled to the effective size of a weighted sample (Kish 1965).
        worth: Array = np.sqrt(count) * keenness * (keenness.sum() / (keenness @ keenness))
        return worth

    def _evidence(self, rows: tuple[int, ...], having: Mask) -> float:
        """The log likelihood of the choices if these circumstances bear on them: in all their values, or this one."""
        if not rows:
            return _likelihood(np.zeros(len(having), np.int64), having, self._independent)
        context, label = self._past.context, np.zeros(len(having), np.int64)
        for row in rows:
            named = 0 <= row - _HOUR_ROWS < context.shape[1]
            value = (context[:, row - _HOUR_ROWS] - NONE).sum(1, np.int64) if named else self._within[row]
            label = np.unique((label << 40) + value, return_inverse=True)[1]
        weight, inside = self._independent, self._inside(rows).astype(np.int64)
        return max(_likelihood(label, having, weight), _likelihood(inside, having, weight) - log(label.max() + 1))


def _clock_rows(world: World) -> tuple[bool, ...]:
    return (True,) * _HOUR_ROWS + tuple(name in CLOCK_PARTS for name in world.dimensions) + (True,) * _DAY_ROWS


def _likelihood(label: Array, having: Mask, weight: Array) -> float:
    """Beta-binomial, with a rate of its own for each label."""
    hits, misses = np.bincount(label, having * weight).tolist(), np.bincount(label, ~having * weight).tolist()
    return sum(map(_log_beta, hits, misses)) - len(hits) * _log_beta(0, 0)


def _log_beta(hits: float, misses: float) -> float:
    return lgamma(hits + _SHARPNESS) + lgamma(misses + _SHARPNESS) - lgamma(hits + misses + 2 * _SHARPNESS)


@lru_cache(1024)
def _combined(rows: tuple[int, ...], clock: tuple[bool, ...]) -> tuple[list[tuple[int, ...]], Array, Array]:
    """Each circumstance, the named ones in pairs and all together, and each named one at this hour.

    With them, the same as an array whose rows are filled up by repeating, and the share that each needs.
    """
    named = tuple(row for row in rows if not clock[row])
    paired = (0, *named[:_MOST_PAIRED]) if 0 in rows else named[:_MOST_PAIRED]
    joined: list[tuple[int, ...]] = [*combinations(rows, 1), *combinations(paired, 2), *[named] * (len(named) > 2)]
    members = np.array([np.resize(each, max(map(len, joined))) for each in joined])
    needed = np.array([_CLOCK_SHARE if any(clock[row] for row in each) else _SHARE for each in joined])
    return joined, members, needed
