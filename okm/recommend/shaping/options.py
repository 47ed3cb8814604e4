"""Applies the options that shape a list around any method. A request that uses none does not come here."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from okm.errors import InputError, nearest
from okm.knowledge.arrays import Codes, Mask
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Descriptions, Services
from okm.knowledge.fields import Parameters
from okm.model import TOGETHER, Ask
from okm.recommend.blend.latest import Latest
from okm.recommend.kinds import Kinds
from okm.recommend.policy import (
    Bar,
    Policy,
    among,
    content_policy,
    exploration_bar,
    group_content_bars,
    group_service_bars,
    service_policy,
)
from okm.recommend.ranking import Ranked, Reserve, in_turn, ranked
from okm.recommend.request import Request
from okm.recommend.shaping.exploration import IdOrder, explored
from okm.recommend.shaping.filters import filters, passing
from okm.recommend.shaping.groups import Together, members
from okm.recommend.shaping.mixing import MAX_MIXED, mixed
from okm.recommend.shaping.session_items import with_recent
from okm.recommend.shaping.similar import Likeness, Similar
from okm.recommend.shaping.wanted_mix import shared_mix
from okm.recommend.signal import Scores, Signal
from okm.recommend.subsets import Subset, among_all

_MOST_IDS = {"recent": 1_000, "similar_to": 100, "with_": 50}
# A filter has this many of the items that pass it scored, the most popular, beside the method's own candidates.
_FILTERED = 2_000


def shaped(ask: Ask) -> bool:
    """Whether a request uses any of these options."""
    used = ask.with_ or ask.recent or ask.similar_to or ask.only or ask.without or ask.query or ask.mix
    return bool(used or ask.supposed) or ask.explore is not None or ask.together is not None


def prepared(request: Request) -> Request:
    """The request with its options checked, and with its recent items as events."""
    ask = request.ask
    for name, most in _MOST_IDS.items():
        ids = getattr(ask, name)
        if isinstance(ids, str) or not isinstance(ids, Sequence) or not all(isinstance(id, str) for id in ids):
            raise InputError(f"{name} takes a list of ids as text, such as ['42'], not {ids!r}")
        if len(ids) > most:
            raise InputError(f"{name.rstrip('_')} takes at most {most:,} ids, not {len(ids):,}")
    if ask.together is not None and ask.together not in TOGETHER:
        raise InputError(f"together: {ask.together!r} is unknown; {nearest(str(ask.together), TOGETHER)}")
    if ask.explore is not None and not (isinstance(ask.explore, int | float) and 0 <= ask.explore <= 1):
        raise InputError(f"explore is a share from 0 to 1, not {ask.explore!r}")
    if ask.mix and ask.limit > MAX_MIXED:
        raise InputError(f"a mixed list has at most {MAX_MIXED:,} results a page; lower limit, and follow the cursor")
    return with_recent(request) if (ask.recent or ask.supposed) and request.recent is None else request


def asked_policy(request: Request) -> Policy:
    """All that keeps a content out of this request's list: the policies, the filters and the group."""
    return _Contents(prepared(request)).policy


def best_contents(request: Request, signal: Signal, reserve: Reserve) -> tuple[list[Ranked], bool, Policy]:
    knowledge, ask, contents = request.knowledge, request.ask, _Contents(request)
    catalogue, group, policy = knowledge[Catalogue], contents.group, contents.policy
    signal = Together(signal, group) if group[1:] else signal
    reserve = _narrowed(reserve, contents.within)
    if contents.likeness:
        signal = Similar(contents.likeness, signal, policy)
    elif contents.within:
        signal = _Within(signal, contents.within, reserve)
    if ask.mix:
        field = knowledge[Kinds].field(ask.mix, "mix")
        best, more = mixed(request, field, shared_mix(group, field), signal, policy, reserve)
    else:
        best, more = ranked(request, signal, policy, catalogue.rank, reserve, catalogue.of_service(request.service))
    share = min(knowledge[Parameters]["explore_share"], 1) if ask.explore is None else ask.explore
    if share and more:
        careful = replace(policy, bars=[*policy.bars, exploration_bar(group)])
        best = explored(request, share, best, signal, careful, knowledge[IdOrder].of(request.service))
    return best, more, policy


def best_services(request: Request, signal: Signal) -> tuple[list[Ranked], bool, Policy]:
    """With a filter or `similar_to`, only the services that have such contents."""
    knowledge, contents = request.knowledge, _Contents(request)
    if request.ask.mix or request.ask.explore:
        raise InputError("mix and explore shape a list of contents; leave them out when asking for services alone")
    services, group, policy = knowledge[Services], contents.group, service_policy(request)
    bars = [*policy.bars, *group_service_bars(group)]
    if contents.within:
        stocked = among(knowledge[_Stocked].of(contents.within))
        bars.append(Bar("filter", "without any content of the kind asked for", lambda codes: ~stocked(codes)))
    policy, signal = replace(policy, bars=bars), Together(signal, group) if group[1:] else signal
    return *ranked(request, signal, policy, services.rank, in_turn(services.codes), services.codes), policy


class _Contents:
    def __init__(self, request: Request) -> None:
        self.group, policy = members(request), content_policy(request)
        self.likeness = Likeness(request) if request.ask.similar_to else None
        narrowing = list(filters(request))
        if self.likeness:
            narrowing.append(("similar", "given, or not like what was given", passing(self.likeness.passes)))
        self.within = [passes for *_, passes in narrowing]
        bars = [*policy.bars, *(Bar(name, cause, _outside(passes)) for name, cause, passes in narrowing)]
        self.policy = replace(policy, bars=[*bars, *group_content_bars(self.group)])


def _outside(subset: Subset) -> Callable[[Codes], Mask]:
    return lambda codes: ~subset(codes)


def _narrowed(reserve: Reserve, filters: Sequence[Subset]) -> Reserve:
    return lambda wanted, passes, within: reserve(wanted, passes, [*filters, *within])


class _Stocked:
    """The services that have contents within some subsets."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue = knowledge[Catalogue]
        knowledge[Descriptions]  # the subsets rest on these
        self._found: Latest[list[int]] = Latest(256)

    def of(self, within: Sequence[Subset]) -> list[int]:
        def services() -> list[int]:
            found: list[int] = np.unique(self._catalogue.service[among_all(self._catalogue.codes, within)]).tolist()
            return found

        keys = frozenset(subset.key for subset in within)
        return services() if None in keys else self._found.get(keys, services)


class _Within:
    """A method picks its candidates from the whole catalogue, and few of them may pass a filter."""

    def __init__(self, signal: Signal, within: Sequence[Subset], reserve: Reserve) -> None:
        self._signal, self._within, self._reserve = signal, within, reserve

    def candidates(self, request: Request) -> Codes:
        own = self._signal.candidates(request)
        if own is request.knowledge[Catalogue].of_service(request.service):
            return among_all(own, self._within)
        return np.union1d(among_all(own, self._within), self._reserve(_FILTERED, Policy([], None).allows, []))

    def score(self, request: Request, candidates: Codes) -> Scores:
        return self._signal.score(request, candidates)
