"""Items that a request says were just used or judged, as events that are never stored."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from okm.errors import InputError, nearest
from okm.knowledge.arrays import NONE
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Parameters
from okm.knowledge.history import EVENT
from okm.recommend.request import Request

_ACTIONS = ("select", "replay", "finish", "skip", "like", "dislike")
_MOST_SUPPOSED = 1_000


def with_recent(request: Request) -> Request:
    knowledge, params = request.knowledge, request.params
    if len(params.supposed) > _MOST_SUPPOSED:
        raise InputError(f"supposed takes at most {_MOST_SUPPOSED:,} pairs, not {len(params.supposed):,}")
    supposed = [*params.supposed.items()] if isinstance(params.supposed, Mapping) else params.supposed
    for pair in supposed:
        if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[0], str)):
            raise InputError(f"supposed takes pairs of an id and an action, such as [('42', 'like')], not {pair!r}")
        if pair[1] not in _ACTIONS:
            raise InputError(f"supposed: {pair[1]!r} is not an action; {nearest(str(pair[1]), _ACTIONS)}")
    by_id, given = knowledge[Catalogue].by_id, [*((id, "select") for id in params.recent), *supposed]
    # A visitor's list may name an item that has since been deleted. Ignore it rather than refuse the request.
    if unknown := [id for id, _ in given if id not in by_id]:
        more = f" and {len(unknown) - 1} more" if unknown[1:] else ""
        request.note(f"recent: {unknown[0]!r}{more} not in the catalogue, and left aside")
    known = [(by_id[id], action) for id, action in given if id in by_id]
    if not known:
        return request
    items, actions = zip(*known, strict=True)
    events = np.zeros(len(items), EVENT)
    events["user"], events["item"], events["time"] = request.user, items, request.now
    events["service"] = events["situation"] = events["row"] = NONE
    events["ordinal"] = knowledge.head.last_ordinal + 1 + np.arange(len(items))
    events["count"], events["reward"] = 1, [knowledge[Parameters][f"reward.{action}"] for action in actions]
    events["started"], events["verdict"] = np.isin(actions, ("select", "replay")), np.isin(actions, ("like", "dislike"))
    events["replayed"], events["finished"] = np.isin(actions, "replay"), np.isin(actions, "finish")
    return replace(request, recent=events)
