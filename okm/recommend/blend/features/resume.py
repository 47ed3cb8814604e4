"""What the user has played a part of, and can resume."""

from math import isnan

import numpy as np

from okm.compiling import compiled, helper
from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.knowledge.durations import Durations
from okm.learning.totals import find_entry
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.candidates import candidate_of, take
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.clock import DAY
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Feature
from okm.recommend.blend.wording import Wording

_EVENTS = 50
# The longer something lies unfinished, and the more the user plays meanwhile, the likelier it is that they gave it up.
_HALF_LIFE_DAYS, _HALF_LIFE_EVENTS = 14, 10


def has_durations(knowledge: Knowledge) -> bool:
    return knowledge[Durations].any


class Resume(Feature):
    name = reason = "resume"
    has_quota = False
    needs = (has_durations,)

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot, applies: bool) -> None:
        # A fit replays events without the entries that say where each play stopped.
        self.columns = (Column("unfinished", 6.0, fitted=False),) if applies else ()

    def propose(self, batch: Batch) -> None:
        _propose(batch)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number)

    def explain(self, words: Wording, candidate: int, helps: bool, seconds: int, second: int, /) -> str:
        return f"stopped after {clock_text(seconds)}, and can be resumed"


def clock_text(seconds: float) -> str:
    """Such as 5:00 or 1:02:03."""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


@helper
def resume_seconds(request: BlendRequest, item: int) -> float:
    """0 unless the item was left unfinished after a part play."""
    if not len(request.entries):
        return 0.0
    entry = request.entries[find_entry(request.entries, item)]
    return float(entry.resume if entry.item == item and entry.unfinished else 0.0)


@compiled
def _propose(batch: Batch) -> None:
    for request in batch.requests:
        if len(request.entries):
            items, count = np.empty(_EVENTS, np.int32), 0
            for event in request.history[-_EVENTS:]:
                items[count] = event.id
                count += resume_seconds(request, event.id) > 0
            take(request, items[:count], count, False)


@compiled
def _fill(batch: Batch, column: int, feature: int) -> None:
    for request in batch.requests:
        history = request.history
        for at in range(max(len(history) - _EVENTS, 0), len(history) if len(request.entries) else 0):
            seconds = resume_seconds(request, history[at].id)
            candidate = candidate_of(request, history[at].id) if seconds else NONE
            if candidate != NONE:
                days = 0 if isnan(history[at].time) else int(abs(request.time - history[at].time) / DAY)
                halvings = days / _HALF_LIFE_DAYS + (len(history) - 1 - at) / _HALF_LIFE_EVENTS
                request.values[column, candidate] = 0.5**halvings
                request.evidence[feature, candidate, 0] = int(seconds)
