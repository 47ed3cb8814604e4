"""One row while the page is being filled."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from okm.home.row_definitions import RowDefinition, conditions
from okm.home.row_methods import LIKE_LAST_CHOICE, ROW_METHODS, Offer
from okm.knowledge.arrays import Codes, Mask
from okm.knowledge.catalogue import service_code
from okm.recommend.pipeline import choose, score
from okm.recommend.plan import Plan, plan_contents
from okm.recommend.policy import Bar, among
from okm.recommend.ranking import PLACES, Ranked, deeper
from okm.recommend.series.lines import out_of_turn
from okm.recommend.series.running_order import RunningOrder
from okm.recommend.shaping.options import with_bars
from okm.recommend.signal import Scores

# A row looks no further down its offer than this, so that its cost does not grow with the catalogue.
_DEEPEST = 4_000


class Filling:
    def __init__(self, row: RowDefinition, length: int, page: Plan) -> None:
        self.row, self.length, self.title = row, length, row.title
        self.is_ranked = row.method not in ROW_METHODS and row.method != LIKE_LAST_CHOICE
        self.shares_scores = self.is_ranked and not (row.method or row.has_filter)
        """Whether it ranks just as the page's request does."""
        self.plan = _own_plan(row, page) if row.has_filter or (self.is_ranked and row.method) else page
        self.chosen: list[Ranked] = []
        self.pinned: list[tuple[int, Ranked]] = []
        """With their places."""
        self.has_more = False

    @property
    def room(self) -> int:
        return self.length - len(self.pinned) - len(self.chosen)

    def draw_from(self, offer: Offer) -> list[int]:
        """Returns the items whose scores are needed, to put this row or its items in order."""
        self._offer, self.title = offer, self.row.title.replace("{item}", offer.subject)
        self._depth, self._queue, self._next = 0, list[tuple[int, int]](), 0
        self._is_spent = False
        self._look_further()
        needed = self._queue if offer.by_taste else self._queue[:4] if self.row.place is None else []
        return [item for _, item in needed]

    def use_scores(self, value_of: Mapping[int, float]) -> None:
        if not self.is_ranked and self._offer.by_taste:
            self._queue.sort(key=lambda entry: -round(value_of[entry[1]], PLACES))

    def take(self, count: int, taken: set[int], held: Collection[int] = ()) -> None:
        """Add up to so many items of the offer, and mark them as taken. Those that are `held` are passed over."""
        count, with_reasons = min(count, self.room), self.plan.request.params.reasons
        while count > 0 and (self._next < len(self._queue) or self._look_further()):
            at, item = self._queue[self._next]
            self._next += 1
            if item not in taken and item not in held:
                reason = self._offer.reason(at)
                self.chosen.append((item, reason.contribution, [reason] if with_reasons else [], None))
                taken.add(item)
                count -= 1

    def offers_more(self) -> bool:
        return self.has_more if self.is_ranked else self._next < len(self._queue) or self._look_further()

    def rank(self, taken: set[int], held: Collection[int], scored: tuple[Codes, Scores]) -> None:
        """Fill the row by its ranking method. `scored` is what the page's request has scored."""
        if self.room <= 0:
            return
        plan, elsewhere = self.plan, [*taken, *held]
        request, policy = plan.request, plan.policy
        candidates, scores = scored if self.shares_scores else score([plan])[0]
        if elsewhere:
            is_elsewhere = among(elsewhere)
            plan.policy = with_bars(policy, [Bar("shown", "elsewhere on the page", is_elsewhere)])
            gone = is_elsewhere(candidates)
            if plan.order:
                # A series is on the page through one episode, so its others need not be looked at.
                is_shown = np.zeros(plan.order.count + 1, np.bool_)
                is_shown[plan.order.series_of(np.array(elsewhere))] = True
                is_shown[-1] = False
                gone |= is_shown[plan.order.series_of(candidates)]
            kept = np.flatnonzero(~gone)
            candidates, scores = candidates[kept], scores.at(kept)
        plan.request = request if request.params.limit == self.room else deeper(request, self.room)
        results, self.has_more = choose(plan, candidates, scores)
        plan.request, plan.policy = request, policy
        if plan.order and results:
            # A list that runs short is filled with later episodes. A row is left short.
            waiting = out_of_turn(request, plan.order, np.array([result[0] for result in results])).tolist()
            results = [result for result, waits in zip(results, waiting, strict=True) if not waits]
            self.has_more &= not any(waiting)
        self.chosen = results
        taken.update(result[0] for result in results)

    def results(self) -> list[Ranked]:
        results = [*self.chosen]
        for place, result in self.pinned:
            results.insert(place - 1, result)
        return results

    def _look_further(self) -> bool:
        """Queue further items that may be shown, and say whether there were any."""
        while not self._is_spent:
            start, self._depth = self._depth, 8 * self._depth or 3 * self.length
            items = self._offer.first(self._depth)
            self._is_spent = len(items) < self._depth or self._depth >= _DEEPEST
            if len(items := items[start:]):
                positions = np.flatnonzero(self._passes(items))
                self._queue += zip((positions + start).tolist(), items[positions].tolist(), strict=True)
                if len(positions):
                    return True
        return False

    def _passes(self, items: Codes) -> Mask:
        request, passes = self.plan.request, self.plan.policy.allows(items)
        if self._offer.checks_order and (order := request.knowledge[RunningOrder]).count:
            passes &= ~out_of_turn(request, order, items)
        return passes


def _own_plan(row: RowDefinition, page: Plan) -> Plan:
    """The page's request with the row's method and filter. What the page's own filters keep out stays out."""
    request, params = page.request, page.request.params
    method = params.method if row.method in (*ROW_METHODS, LIKE_LAST_CHOICE, None) else row.method
    service, only, without = row.service or params.service, conditions(row.only), conditions(row.without)
    own = replace(params, method=method, service=service, only=only, without=without, query=row.query, mix=None)
    plan = plan_contents(replace(request, params=own, service=service_code(request.knowledge, service)))
    plan.within = [*plan.within, *page.within]
    narrowing = [bar for bar in page.policy.bars if bar.name in ("only", "without", "query", "service")]
    plan.policy = with_bars(plan.policy, narrowing)
    return plan
