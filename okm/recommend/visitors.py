"""Items that a request says were just used, as events that are never stored."""

from dataclasses import replace

import numpy as np

from okm.knowledge.arrays import NONE
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Parameters
from okm.knowledge.history import EVENT
from okm.recommend.request import Request


def with_recent(request: Request) -> Request:
    knowledge, ids = request.knowledge, request.ask.recent
    by_id = knowledge[Catalogue].by_id
    # A visitor's list may outlive an item, and that is no reason to refuse them an answer.
    if unknown := [id for id in ids if id not in by_id]:
        more = f" and {len(unknown) - 1} more" if unknown[1:] else ""
        request.note(f"recent: {unknown[0]!r}{more} not in the catalogue, and left aside")
    items = [by_id[id] for id in ids if id in by_id]
    if not items:
        return request
    events = np.zeros(len(items), EVENT)
    events["user"], events["item"], events["time"] = request.user, items, request.now
    events["service"] = events["situation"] = events["row"] = NONE
    events["ordinal"] = knowledge.head.last_ordinal + 1 + np.arange(len(items))
    events["count"], events["started"], events["reward"] = 1, True, knowledge[Parameters]["reward.select"]
    return replace(request, recent=events)
