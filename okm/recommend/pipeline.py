"""Ranks a batch of requests, with any method and any options. A single request is a batch of one.

plan      each request's method, policy and options
score     its candidates, for all the requests of one method at once
choose    the best that the policy allows, and then their reasons
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import NO_CODES, Codes
from okm.recommend.on_air import has_only_programmes
from okm.recommend.plan import Plan
from okm.recommend.ranking import Ranked, deeper, explained, leading, valued, with_boosts
from okm.recommend.series.turns import in_turns
from okm.recommend.shaping.exploration import explored
from okm.recommend.shaping.mixing import mixed
from okm.recommend.shaping.new_items import with_new_items
from okm.recommend.signal import BatchSignal, Scores

# A batch's matrices should fit in the processor's cache. Beyond this size, the calls that it saves count for little.
_BATCH = 16
# A list that runs short is filled from the candidates for one with so many more places.
_MORE = 30


class Ranking(NamedTuple):
    results: list[Ranked]
    has_more: bool


def rank(plans: Sequence[Plan]) -> list[Ranking]:
    rankings, first = [], 0
    while first < len(plans):
        end = first + 1
        while end < min(first + _BATCH, len(plans)) and plans[end].signal is plans[first].signal:
            end += 1
        for plan, (candidates, scores) in zip(plans[first:end], score(plans[first:end]), strict=True):
            rankings.append(choose(plan, candidates, scores))
        first = end
    return rankings


def score(plans: Sequence[Plan]) -> list[tuple[Codes, Scores]]:
    """The plans have one signal."""
    signal = plans[0].signal
    if isinstance(signal, BatchSignal):
        return signal.score_batch([plan.request for plan in plans], [plan.extra_candidates() for plan in plans])
    found = []
    for plan in plans:
        # What is on air is little enough to score it all, and a method's own candidates may all be off air.
        own = NO_CODES if plan.for_contents and has_only_programmes(plan.request) else signal.candidates(plan.request)
        if own is not plan.offered and len(extra := plan.extra_candidates()):
            own = np.union1d(own, extra)
        found.append((own, signal.score(plan.request, own)))
    return found


def choose(plan: Plan, candidates: Codes, scores: Scores) -> Ranking:
    request, policy, limit = plan.request, plan.policy, plan.request.params.limit
    values = with_boosts(request, policy, candidates, scores)
    if plan.order:
        results, has_more = in_turns(plan, plan.order, candidates, scores, values)
    elif plan.mix:
        results, has_more = mixed(request, plan.mix, policy, candidates, scores, values)
    else:
        best = leading(values, policy, plan.tie_rank, candidates, limit + 1)
        if len(best) <= limit and candidates is not plan.offered:
            # The list runs short, so the candidates for a longer one and popular ones fill it.
            fill = plan.most_popular(limit + 1, policy.allows, [])
            if not set(fill.tolist()) <= set(candidates[best].tolist()):
                is_cut = isinstance(plan.signal, BatchSignal)
                longer = plan.signal.candidates(deeper(request, limit + _MORE)) if is_cut else NO_CODES
                candidates = np.unique(np.concatenate([candidates, longer, fill]))
                scores, values = valued(request, plan.signal, policy, candidates)
                best = leading(values, policy, plan.tie_rank, candidates, limit + 1)
        results, has_more = explained(request, candidates, scores, values, best[:limit]), len(best) > limit
    if plan.shows_new_items and has_more:
        results = with_new_items(plan, results)
    if plan.explore and has_more:
        results = explored(request, plan.explore, results, plan.signal, plan.policy_for_exploring())
    return Ranking(results, has_more)
