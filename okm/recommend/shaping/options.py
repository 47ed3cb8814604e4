"""Checks the options that shape a list, and adds what they rule out to the request's policy."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from okm.errors import InputError, nearest
from okm.knowledge.arrays import Codes, Mask
from okm.model import TOGETHER, RequestParams
from okm.recommend.one_copy import with_one_copy
from okm.recommend.policy import Bar, Policy, content_policy, group_content_bars
from okm.recommend.request import Request
from okm.recommend.shaping.filters import filters, passing
from okm.recommend.shaping.groups import members
from okm.recommend.shaping.mixing import MAX_MIXED
from okm.recommend.shaping.session_items import with_recent
from okm.recommend.shaping.similar import Likeness
from okm.recommend.subsets import Subset

_MOST_IDS = {"recent": 1_000, "similar_to": 100, "with_": 50, "among": 10_000}


def picks_from_further_down(params: RequestParams) -> bool:
    """Whether the list may hold more than the best that the method finds for the user alone."""
    return bool(params.with_ or params.similar_to or params.mix)


def prepared(request: Request) -> Request:
    """The request with its options checked, and with its recent items as events."""
    params = request.params
    if (params.recent, params.similar_to, params.with_, params.among) != ((), (), (), None):
        _check_id_lists(params)
    if params.row is not None:
        raise InputError("row works in a single request for contents or a home page; leave it out here")
    if params.together is not None and params.together not in TOGETHER:
        raise InputError(f"together: {params.together!r} is unknown; {nearest(str(params.together), TOGETHER)}")
    if params.explore is not None and not (isinstance(params.explore, int | float) and 0 <= params.explore <= 1):
        raise InputError(f"explore is a share from 0 to 1, not {params.explore!r}")
    if params.mix and params.limit > MAX_MIXED:
        raise InputError(f"a mixed list has at most {MAX_MIXED:,} results a page; lower limit, and follow the cursor")
    return with_recent(request) if (params.recent or params.supposed) and request.recent is None else request


def _check_id_lists(params: RequestParams) -> None:
    for name, most in _MOST_IDS.items():
        if (ids := getattr(params, name)) is None and name == "among":
            continue
        if isinstance(ids, str) or not isinstance(ids, Sequence) or not all(isinstance(id, str) for id in ids):
            raise InputError(f"{name} takes a list of ids as text, such as ['42'], not {ids!r}")
        if len(ids) > most:
            raise InputError(f"{name.rstrip('_')} takes at most {most:,} ids, not {len(ids):,}")


def asked_policy(request: Request) -> Policy:
    """All that keeps a content out of this request's list: the policies, the filters and the group."""
    request = prepared(request)
    return narrowed_policy(request, members(request))[2]


def filters_of(request: Request) -> tuple[Likeness | None, list[tuple[str, str, Subset]]]:
    params = request.params
    found = [*filters(request)] if params.only is not None or params.without is not None or params.query else []
    likeness = Likeness(request) if params.similar_to else None
    if likeness:
        found.append(("similar", "given, or not like what was given", passing(likeness.passes)))
    return likeness, found


def narrowed_policy(request: Request, group: list[Request]) -> tuple[Likeness | None, list[Subset], Policy]:
    (likeness, narrowing), policy, within, bars = filters_of(request), content_policy(request), [], []
    for name, cause, passes in narrowing:
        within.append(passes)
        bars.append(Bar(name, cause, _outside(passes)))
    if len(group) > 1:
        bars += group_content_bars(group)
    return likeness, within, with_one_copy(request, with_bars(policy, bars))


def with_bars(policy: Policy, more: list[Bar]) -> Policy:
    return replace(policy, bars=[*policy.bars, *more]) if more else policy


def _outside(subset: Subset) -> Callable[[Codes], Mask]:
    return lambda codes: ~subset(codes)
