"""The next episode of each series that the user is following.

It also makes a candidate of the first episode in line of every series among the candidates, since a list offers a
series through that episode (see okm.recommend.series.turns). So it must propose after the other features.
"""

import numpy as np

from okm.compiling import Ints, compiled, helper
from okm.knowledge.arrays import NONE
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.candidates import candidate_of, is_used, take
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Feature
from okm.recommend.blend.features.resume import resume_seconds
from okm.recommend.blend.user_history import find_note
from okm.recommend.blend.wording import Wording
from okm.recommend.series.running_order import (
    RunningOrder,
    SeriesTables,
    episode_in_line,
    is_later,
    is_regular,
    series_of,
)

_HALF_LIFE, _FOLLOWED = 60, 20
# The candidates may all be episodes of a few series. Popular series then join them, up to this share of their number.
_LEAST_VARIETY = 0.15
_POPULAR_SERIES = 1_000


class Sequel(Feature):
    name = reason = "sequel"
    has_quota = False
    needs = (RunningOrder,)

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot, order: RunningOrder) -> None:
        if order.count:
            self.columns, self._order, self._tables = (Column("next", 5.0),), order, order.tables
            uses = np.bincount(order.series_of(usage.ids.astype(np.int64)) + 1, usage.counts[:-1], order.count + 1)
            self._popular = np.argsort(-uses[1:], kind="stable")[:_POPULAR_SERIES].astype(np.int32)

    def propose(self, batch: Batch) -> None:
        _propose(batch, self._tables, self._popular)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self._tables)

    def explain(self, words: Wording, candidate: int, helps: bool, previous: int, is_serial: int, /) -> str:
        return f"{'the next episode after' if is_serial else 'a newer episode than'} {words.option(previous)}"


@helper
def _first_in_line(request: BlendRequest, tables: SeriesTables, series: int, latest: int) -> tuple[int, int]:
    """The first unused episode or NONE, and the episode that it follows."""
    step, previous, item = 0, latest, episode_in_line(tables, series, latest, 0)
    while item != NONE and is_used(request.entries, request.notes[find_note(request.notes, item)], item):
        step, previous = step + 1, item
        item = episode_in_line(tables, series, latest, step)
    return item, previous if tables.serial[series] else latest


@helper
def _note_latest_plays(request: BlendRequest, tables: SeriesTables, found: Ints) -> int:
    """Note in `tables.scratch` the position in `events` of the last play in each series. Returns how many there are.

    `found` gets those series, the latest first.
    """
    events, series_by_item, latest, count = request.events, tables.series, tables.scratch, 0
    for at in range(len(events) - 1, -1, -1):
        series = series_by_item[min(events[at].id, len(series_by_item) - 1)]
        is_first = series != NONE and latest[series] == NONE
        if is_first and not events[at].false_start and is_regular(tables, series, events[at].id):
            latest[series], found[count] = at, series
            count += 1
    return count


@compiled
def _propose(batch: Batch, tables: SeriesTables, popular: Ints) -> None:
    done = -2
    for request in batch.requests:
        events, latest, proposed = request.events, tables.scratch, request.candidate_count
        played = np.empty(len(events), np.int32)
        played = played[: _note_latest_plays(request, tables, played)]
        entered, firsts = np.empty(_FOLLOWED + proposed + len(popular), np.int32), np.empty(1, np.int32)
        followed, count, singles = min(len(played), _FOLLOWED), 0, 0
        # First the series that the user follows, then those of the candidates, and then popular ones.
        for at in range(followed + proposed + len(popular)):
            if at < followed:
                series = played[at]
            elif at < followed + proposed:
                series = series_of(tables, request.candidates[at - followed].id)
                singles += series == NONE
            elif count + singles >= _LEAST_VARIETY * request.wanted:
                break
            else:
                series = popular[at - followed - proposed]
                if request.service not in (NONE, request.tables.service[tables.episodes[tables.starts[series]]]):
                    continue
            if series != NONE and latest[series] != done:
                last = NONE if latest[series] == NONE else events[latest[series]].id
                firsts[0] = _first_in_line(request, tables, series, last)[0]
                latest[series], entered[count] = done, series
                count += 1
                if firsts[0] != NONE:
                    take(request, firsts, 1, False)
        for series in played:
            latest[series] = NONE
        for series in entered[:count]:
            latest[series] = NONE


@compiled
def _fill(batch: Batch, column: int, feature: int, tables: SeriesTables) -> None:
    for request in batch.requests:
        events, latest, played = request.events, tables.scratch, np.empty(len(request.events), np.int32)
        for number in range(_note_latest_plays(request, tables, played)):
            series = played[number]
            at, latest[series] = latest[series], NONE
            if number >= _FOLLOWED or events[at].reward <= 0:
                continue
            item, previous = _first_in_line(request, tables, series, events[at].id)
            candidate = candidate_of(request, item) if item != NONE else NONE
            if (
                candidate != NONE
                and is_later(tables, series, item, events[at].id)
                and not resume_seconds(request, item)
            ):
                request.values[column, candidate] = 0.5 ** ((len(events) - 1 - at) / _HALF_LIFE)
                request.evidence[feature, candidate, 0] = previous
                request.evidence[feature, candidate, 1] = tables.serial[series]
