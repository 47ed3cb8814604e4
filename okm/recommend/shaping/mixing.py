"""Mixes a list of results as a playlist is mixed, so that ten results are not ten of a kind.

The ranking is the source. Each place goes to the best item that Loeb's inequality (1992, equation 7) would deliver.
"""

from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import NO_CODES, Codes, Floats
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Field, Parameters
from okm.model import Reason
from okm.recommend.kinds import Kinds
from okm.recommend.policy import Policy
from okm.recommend.ranking import Ranked, Reserve, deeper, explained, leading
from okm.recommend.request import Request
from okm.recommend.shaping.wanted_mix import Mix
from okm.recommend.signal import Scores, Signal
from okm.recommend.subsets import Subset

MAX_MIXED = 1_000
# For each place in the list, this many top-scoring items are considered, and as many popular items.
_DEPTH = 20
# The best items of this many of the most wanted kinds are looked at too, however low they rank.
_KINDS_SOUGHT = 12


class Mixing(NamedTuple):
    field: Field
    mix: Mix
    sought: list[Subset]
    """The items of each of the most wanted kinds, and those that are not of the first."""


def mixing(request: Request, field: Field, mix: Mix) -> Mixing:
    kinds = request.knowledge[Kinds]
    largest = sorted(mix.shares, key=lambda kind: -round(mix.shares[kind], 9))[:_KINDS_SOUGHT]
    wanted = [(kind, True) for kind in largest] + [(kind, False) for kind in largest[:1]]
    return Mixing(field, mix, [Subset(("kind", *key), kinds.marks(*key).__getitem__) for key in wanted])


def candidates_to_mix(request: Request, mixing: Mixing, signal: Signal, policy: Policy, reserve: Reserve) -> Codes:
    depth = _DEPTH * request.params.limit
    subsets = [[], *([subset] for subset in (*mixing.sought, policy.boosted) if subset)]
    popular = (reserve(depth, policy.allows, within) for within in subsets)
    return np.concatenate([signal.candidates(deeper(request, depth)), *popular])


def mixed(
    request: Request, mixing: Mixing, policy: Policy, candidates: Codes, scores: Scores, values: Floats
) -> tuple[list[Ranked], bool]:
    """The results, and whether more would follow."""
    kinds, catalogue, limit = request.knowledge[Kinds], request.knowledge[Catalogue], request.params.limit

    def best(among: Codes, count: int) -> Codes:
        return among[leading(values[among], policy, catalogue.rank, candidates[among], count)]

    parts = [best(np.flatnonzero(subset(candidates)), limit) for subset in mixing.sought]
    pool = np.unique(np.concatenate([best(np.arange(len(candidates)), _DEPTH * limit), *parts]))
    pool = best(pool, len(pool))
    chosen = pool[_order(request, mixing.field, mixing.mix, policy, candidates[pool])]
    results: list[Ranked] = [
        (code, score, reasons and [*reasons, *_why(kinds, mixing.mix, code)], outputs)
        for code, score, reasons, outputs in explained(request, candidates, scores, values, chosen)
    ]
    return results, len(pool) > limit


def _order(request: Request, field: Field, mix: Mix, policy: Policy, pool: Codes) -> Codes:
    """The positions to list, in a pool that has the best first."""
    if not len(pool):
        return NO_CODES
    kinds, by_id = request.knowledge[Kinds], request.knowledge[Catalogue].by_id
    shown = [by_id[id] for id in (request.cursor.shown if request.cursor else ()) if id in by_id]
    owners, entries = kinds.rows.gather(np.concatenate([pool, np.array(shown, np.int64)]))
    inside = kinds.in_field(field)[kinds.kind[entries]]
    owners, (codes, columns) = owners[inside], np.unique(kinds.kind[entries[inside]], return_inverse=True)
    names = [kinds.index.keys[code] for code in codes.tolist()]
    # Earlier pages count as delivered, so that the mix holds across pages.
    earlier = owners >= len(pool)
    delivered = np.bincount(columns[earlier], minlength=len(codes)).astype(np.float64)
    owners, columns = owners[~earlier], columns[~earlier]
    matched = np.maximum(np.bincount(columns, minlength=len(codes)), 1)
    shares = _capped(request, mix, np.array([mix.shares.get(name, 0.0) for name in names]))

    def by_item(of_kinds: Floats) -> Floats:
        return np.bincount(owners, of_kinds[columns], len(pool)).astype(np.float64).round(12)

    unwanted = by_item(np.array([name in mix.unwanted for name in names], np.float64)) > 0
    boosted = policy.boosted(pool) if policy.boosted else np.zeros(len(pool), np.bool_)
    tiers, left, order = 2 * ~boosted + unwanted, np.ones(len(pool), np.bool_), []
    for place in range(len(shown), len(shown) + min(request.params.limit, len(pool))):
        open_ = left & (tiers == tiers[left].min())
        breadth = max(delivered[shares > 0].sum() / max(place, 1), 1)
        due = open_ & (by_item((shares > 0) * (delivered - shares * breadth * (place + 1)) / matched) < 0)
        # Where no wanted kind is due, the place goes to the kinds that have had the fewest.
        at = int(due.argmax() if due.any() else np.where(open_, by_item(delivered), np.inf).argmin())
        order.append(at)
        left[at] = False
        delivered[columns[owners == at]] += 1
    return np.array(order, np.int64)


def _capped(request: Request, mix: Mix, shares: Floats) -> Floats:
    """Normalise the shares of the available kinds, and cap the largest.

    A mix of several kinds that the user stated is not capped.
    """
    shares = shares / (shares.sum() or 1)
    if mix.origin == "stated" and np.count_nonzero(shares) > 1:
        return shares
    return np.minimum(shares, request.knowledge[Parameters]["mix.largest_share"])


def _why(kinds: Kinds, mix: Mix, item: int) -> list[Reason]:
    wanted = [f"{kinds.text(kind)} ({mix.shares[kind]:.0%})" for kind in kinds.of(item) if kind in mix.shares]
    return [
        Reason("mix", 0.0, f"placed for its share of the mix: {', '.join(wanted)}" if wanted else "placed for variety")
    ]
