"""Works out a request's plan: its method, its policy, and what its options add to those."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from okm.errors import InputError
from okm.knowledge.arrays import NO_CODES, Codes, Mask
from okm.knowledge.base import Knowledge
from okm.knowledge.broadcasts import Broadcasts
from okm.knowledge.catalogue import Catalogue, Descriptions, Services
from okm.knowledge.fields import Parameters
from okm.recommend.kinds import Kinds
from okm.recommend.methods.registry import DEFAULT_METHOD, method_named
from okm.recommend.most_popular import PopularOrder
from okm.recommend.on_air import offered_on_air
from okm.recommend.policy import Bar, Policy, among, exploration_bar, group_service_bars, may_bar_most, service_policy
from okm.recommend.ranking import first_passing
from okm.recommend.recently_used import RecentlyUsed
from okm.recommend.request import Request
from okm.recommend.series.lines import out_of_turn
from okm.recommend.series.running_order import RunningOrder
from okm.recommend.shaping.groups import GroupSignal, members
from okm.recommend.shaping.mixing import Mixing, candidates_to_mix, mixing
from okm.recommend.shaping.options import filters_of, narrowed_policy, prepared, with_bars
from okm.recommend.shaping.similar import Similar
from okm.recommend.shaping.wanted_mix import shared_mix
from okm.recommend.signal import ExclusiveSignal, Signal
from okm.recommend.subsets import Subset, among_all

# A filter has this many of the items that pass it scored, the most popular, beside the method's own candidates.
_FILTERED = 2_000
_BOOSTED = 200


class Plan:
    """How to answer one request."""

    __slots__ = (
        "also_scored",
        "explore",
        "for_contents",
        "members",
        "mix",
        "offered",
        "order",
        "policy",
        "request",
        "shows_new_items",
        "signal",
        "tie_rank",
        "within",
    )
    request: Request
    members: list[Request]
    """The request as each of those whom the list is for would make it."""
    signal: Signal
    policy: Policy
    within: list[Subset]
    """What the filters let through."""
    offered: Codes
    """All the services, or all the contents that were asked for."""
    also_scored: Codes
    """What the caller needs scores for, whether or not the method proposes it."""
    tie_rank: Codes
    for_contents: bool
    mix: Mixing | None
    explore: float
    shows_new_items: bool
    order: RunningOrder | None
    """None if episodes are not put in order: under another method than the default, or where there are none."""

    def most_popular(self, wanted: int, passes: Callable[[Codes], Mask], within: Sequence[Subset]) -> Codes:
        """A Reserve."""
        if not self.for_contents or self.request.params.among is not None:
            return first_passing(among_all(self.offered, within), passes, wanted)
        return self.request.knowledge[PopularOrder].first(self.request.service, wanted, passes, [*self.within, *within])

    def extra_candidates(self) -> Codes:
        """What must be scored beside the method's own candidates. Codes may come more than once."""
        request, policy, parts = self.request, self.policy, [self.also_scored] if len(self.also_scored) else []
        if policy.boosted:
            parts.append(self.most_popular(_BOOSTED + request.params.limit, policy.allows, [policy.boosted]))
        if self.for_contents and not request.params.similar_to:
            if self.within:
                # A method picks its candidates from the whole catalogue, and few of them may pass a filter.
                parts.append(self.most_popular(_FILTERED, Policy([], None).allows, []))
            if request.knowledge[Broadcasts].any:
                parts.append(offered_on_air(request))
        if self.mix:
            parts.append(candidates_to_mix(request, self.mix, self.signal, policy, self.most_popular))
        return np.concatenate(parts) if parts else NO_CODES

    def policy_for_exploring(self) -> Policy:
        bars = [exploration_bar(self.members)]
        if self.order:
            bars.append(Bar("order", "not the next in its series", partial(out_of_turn, self.request, self.order)))
        return with_bars(self.policy, bars)


def plan_contents(request: Request) -> Plan:
    plan, knowledge, params = Plan(), request.knowledge, request.params
    plan.signal = knowledge[method_named(knowledge, params.method).contents]
    plan.request = request = prepared(request)
    plan.members, plan.for_contents = members(request), True
    likeness, plan.within, plan.policy = narrowed_policy(request, plan.members)
    request.needs_many_candidates = bool(plan.within) or may_bar_most(request, plan.policy)
    if isinstance(plan.signal, ExclusiveSignal):
        plan.policy = with_bars(plan.policy, [_not_a_candidate(plan.signal, request)])
    if len(plan.members) > 1:
        plan.signal = GroupSignal(plan.signal, plan.members)
    if likeness:
        plan.signal = Similar(likeness, plan.signal, plan.policy)
    catalogue = knowledge[Catalogue]
    plan.offered, plan.tie_rank, plan.mix = catalogue.of_service(request.service), catalogue.rank, None
    is_default = (params.method or DEFAULT_METHOD) == DEFAULT_METHOD
    plan.shows_new_items = is_default and not (likeness or params.mix)
    order = knowledge[RunningOrder] if is_default else None
    plan.order = order if order and order.count else None
    plan.also_scored = NO_CODES
    if params.among is not None:
        # The caller has chosen the items, so none is held back for its turn or brought forward for being new.
        plan.offered = plan.also_scored = _given_items(request, params.among)
        plan.order, plan.shows_new_items = None, False
    if params.mix:
        field = knowledge[Kinds].field(params.mix, "mix")
        plan.mix = mixing(request, field, shared_mix(plan.members, field))
    plan.explore = min(knowledge[Parameters]["explore_share"], 1) if params.explore is None else params.explore
    return plan


def plan_services(request: Request) -> Plan:
    """With a filter or `similar_to`, only the services that have such contents are offered."""
    plan, knowledge, params = Plan(), request.knowledge, request.params
    plan.signal = knowledge[method_named(knowledge, params.method).services]
    plan.request = request = prepared(request)
    if params.mix or params.explore:
        raise InputError("mix and explore shape a list of contents; leave them out when asking for services alone")
    plan.members, plan.for_contents, plan.mix, plan.explore = members(request), False, None, 0
    plan.offered, plan.tie_rank, plan.order = knowledge[Services].codes, knowledge[Services].rank, None
    plan.shows_new_items = False
    plan.within = [passes for *_, passes in filters_of(request)[1]]
    plan.also_scored, bars = NO_CODES, [*group_service_bars(plan.members)]
    if params.among is not None:
        bars.append(_without_given(request, params.among))
    if isinstance(plan.signal, ExclusiveSignal):
        bars.append(_not_a_candidate(plan.signal, request))
    if len(plan.members) > 1:
        plan.signal = GroupSignal(plan.signal, plan.members)
    if plan.within:
        stocked = among(knowledge[_Stocked].of(plan.within))
        bars.append(Bar("filter", "without any content of the kind asked for", lambda codes: ~stocked(codes)))
    plan.policy = with_bars(service_policy(request), bars)
    return plan


def _given_items(request: Request, ids: Sequence[str]) -> Codes:
    by_id = request.knowledge[Catalogue].by_id
    if unknown := [id for id in ids if id not in by_id]:
        more = f" and {len(unknown) - 1:,} more" if unknown[1:] else ""
        request.note(f"among: {unknown[0]!r}{more} not in the catalogue, and left out")
    return np.array([by_id[id] for id in dict.fromkeys(ids) if id in by_id], np.int64)


def _without_given(request: Request, ids: Sequence[str]) -> Bar:
    """For services, `among` may name them or their items."""
    catalogue, by_id = request.knowledge[Catalogue], request.knowledge[Services].by_id
    of_items = [catalogue.service.item(catalogue.by_id[id]) for id in ids if id in catalogue.by_id]
    is_given = among({*of_items, *(by_id[id] for id in ids if id in by_id)})
    return Bar("among", "not among the ids that the request gives", lambda codes: ~is_given(codes))


def _not_a_candidate(signal: ExclusiveSignal, request: Request) -> Bar:
    is_candidate = among(signal.candidates(request).tolist())
    return Bar("method", signal.cause, lambda codes: ~is_candidate(codes))


class _Stocked:
    """The services that have contents within some subsets."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue = knowledge[Catalogue]
        knowledge[Descriptions]  # the subsets rest on these
        self._found: RecentlyUsed[list[int]] = RecentlyUsed(256)

    def of(self, within: Sequence[Subset]) -> list[int]:
        def services() -> list[int]:
            found: list[int] = np.unique(self._catalogue.service[among_all(self._catalogue.codes, within)]).tolist()
            return found

        keys = frozenset(subset.key for subset in within)
        return services() if None in keys else self._found.get(keys, services)
