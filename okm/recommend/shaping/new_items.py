"""Gives items that nobody has chosen yet a fair showing, since they can earn an audience only by being seen.

Where a stretch of the default ranking has no such item, its last place goes to the one that suits the user best. Places
are counted across pages, so that the first results are left alone.
"""

import numpy as np

from okm.knowledge.arrays import NONE, Codes, Mask
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Parameters
from okm.knowledge.release_times import ReleaseTimes
from okm.learning.totals import UsageTotals
from okm.model import Reason
from okm.recommend.plan import Plan
from okm.recommend.ranking import PLACES, Ranked, explained, first_passing, valued
from okm.recommend.request import Request
from okm.recommend.shaping.exploration import IdOrder, seeded

# So many of the newest items, and so many of all, are looked at. A random few of those are scored, so that each user
# and each day gives other items their turn.
_NEWEST, _DRAWN, _SCORED_FOR_A_PLACE = 300, 300, 4
_MOST_PLACES = 25
_WHY = "nobody has chosen it yet, so it is given a showing"


def with_new_items(plan: Plan, results: list[Ranked]) -> list[Ranked]:
    """The lowest results give way, and come on the next page."""
    request, shown = plan.request, plan.request.cursor.shown if plan.request.cursor else ()
    every = int(request.knowledge[Parameters]["new_item_every"])
    if every < 1 or len(shown) % every + len(results) < every:
        return results
    by_id, picks, length = request.knowledge[Catalogue].by_id, None, len(results)
    earlier = [by_id[id] for id in shown[-every:] if id in by_id]
    for place in range(every - 1 - len(shown) % every, length, every):
        stretch = np.array([*earlier, *(result[0] for result in results[: place + 1])][-every:])
        is_boosted = plan.policy.boosted and plan.policy.boosted(stretch[-1:])[0]
        if is_boosted or _unchosen(request, stretch).any():
            continue
        picks = _best_new_items(plan) if picks is None else picks
        listed = {result[0] for result in results[:place]}
        if pick := next((pick for pick in picks if pick[0] not in listed), None):
            # Its reasons gain what lifts it to its place, so that the scores still fall and the reasons still add up.
            code, score, reasons, outputs = pick
            lifted = round(min(results[place][1] + 1e-6, results[place - 1][1] if place else np.inf), PLACES)
            why = [Reason("new", lifted - score, _WHY), *reasons] if request.params.reasons else []
            rest = [result for result in results[place:] if result[0] != code]
            results = [*results[:place], (code, lifted, why, outputs), *rest][:length]
    return results


def _unchosen(request: Request, items: Codes) -> Mask:
    found: Mask = request.knowledge[UsageTotals].users[items] == 0
    return found


def _best_new_items(plan: Plan) -> list[Ranked]:
    request, policy = plan.request, plan.policy_for_exploring()
    knowledge, day = request.knowledge, request.moment.local.date().isoformat()
    random, everything = seeded("new items", request.params.user, day), knowledge[IdOrder].of(request.service)
    newest = random.permutation(knowledge[ReleaseTimes].newest(request.service)[:_NEWEST])
    drawn = np.concatenate([newest, everything[random.integers(len(everything), size=_DRAWN)]])
    drawn = drawn[np.sort(np.unique(drawn, return_index=True)[1])]
    if plan.order:
        # An episode or a sequel has its place in a running order.
        drawn = drawn[plan.order.series_of(drawn) == NONE]
    places = min(request.params.limit // int(knowledge[Parameters]["new_item_every"]) + 1, _MOST_PLACES)
    items = first_passing(drawn[_unchosen(request, drawn)], policy.allows, _SCORED_FOR_A_PLACE * places)
    if not len(items):
        return []
    scores, values = valued(request, plan.signal, policy, items)
    # Equal scores keep the order of the draw.
    return explained(request, items, scores, values, np.argsort(-values.round(PLACES), kind="stable")[:places])
