"""The next episode of each series that the user is following."""

import re
from typing import Any

import numpy as np

from okm.compiling import Ints, compiled, helper
from okm.knowledge.arrays import NONE
from okm.rdf.layout import local_name
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.candidates import candidate_of, items_with, take
from okm.recommend.blend.catalogue_snapshot import NUMBERINGS, SERIES, CatalogueSnapshot
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Feature
from okm.recommend.blend.user_history import find_note
from okm.recommend.blend.wording import Wording

_EVENTS, _HALF_LIFE, _FOLLOWED = 200, 60, 10
_NUMBER = re.compile(r"[0-9]{1,18}")
# In the table of next episodes: the item's series has not been put in order yet.
_UNSORTED = -2


class Sequel(Feature):
    name = reason = "sequel"

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        if SERIES in catalogue.fields:
            self.columns = (Column("next", 3.0),)
            self._catalogue, self._field = catalogue, catalogue.fields.index(SERIES)
            self._next = np.full(catalogue.size, _UNSORTED, np.int32)

    def propose(self, batch: Batch) -> None:
        # A series is put in order when somebody is first found to follow it.
        for episodes in iter(lambda: _unsorted_series(batch, self._field, self._next).tolist(), []):
            ordered = self._in_order(episodes)
            self._next[ordered] = [*ordered[1:], NONE]
        _propose(batch, self._field, self._next)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self._field, self._next)

    def explain(self, words: Wording, candidate: int, helps: bool, previous: int, second: int, /) -> str:
        return f"the next episode after {words.option(previous)}"

    def _in_order(self, items: list[int]) -> list[int]:
        """By season and episode, else by the numbers in their titles if all have some, else by those in their ids."""
        catalogue = self._catalogue
        titles = {item: _numbers(catalogue.titles[item] or "") for item in items}
        numbered = all(titles.values())

        def place(item: int) -> tuple[Any, ...]:
            stated = {catalogue.fields[catalogue.term_field[term]]: term for term in catalogue.terms_of(item)}
            iris = [
                catalogue.descriptor_iris[catalogue.term_descriptor[stated[f]]] if f in stated else ""
                for f in NUMBERINGS
            ]
            id = catalogue.ids[item]
            return *(_numbers(local_name(iri)) for iri in iris), titles[item] if numbered else [], _numbers(id), id

        return sorted(items, key=place)


def _numbers(text: str) -> list[int]:
    return [*map(int, _NUMBER.findall(text))]


@helper
def _series_of(request: BlendRequest, item: int, field: int) -> int:
    """The term of an item's first series, or NONE."""
    tables = request.tables
    option = tables.options[min(item, len(tables.options) - 1)]
    for entry in range(option.first_term, option.end_term):
        if tables.term_field[tables.descriptors[entry].term] == field:
            return tables.descriptors[entry].term
    return NONE


@helper
def _latest_episodes(request: BlendRequest, field: int) -> Ints:
    """The position in `events` of the last event in each of the series that were used most lately."""
    events, series, found, count = request.events, np.empty(_FOLLOWED, np.int32), np.empty(_FOLLOWED, np.int32), 0
    for at in range(len(events) - 1, max(len(events) - _EVENTS, 0) - 1, -1):
        term = _series_of(request, events[at].id, field)
        is_new = term != NONE and count < _FOLLOWED
        for known in series[:count]:
            is_new &= known != term
        if is_new:
            series[count], found[count], count = term, at, count + 1
    return found[:count]


@helper
def _next_unseen(request: BlendRequest, event: Any, next_episode: Ints) -> int:
    """NONE after an episode that was not liked."""
    item = next_episode[event.id] if event.reward > 0 else NONE
    while item >= 0 and request.notes[find_note(request.notes, item)].seen:
        item = next_episode[item]
    return max(item, NONE)


@compiled
def _unsorted_series(batch: Batch, field: int, next_episode: Ints) -> Ints:
    """The episodes of one followed series that has no order yet. Empty if there is none."""
    for request in batch.requests:
        for at in _latest_episodes(request, field):
            if next_episode[request.events[at].id] == _UNSORTED:
                series = _series_of(request, request.events[at].id, field)
                episodes, count = items_with(request.tables, series).copy(), 0
                for item in episodes:
                    episodes[count] = item
                    count += _series_of(request, item, field) == series
                return episodes[:count]
    return next_episode[:0]


@compiled
def _propose(batch: Batch, field: int, next_episode: Ints) -> None:
    for request in batch.requests:
        due, count = np.empty(_FOLLOWED, np.int32), 0
        for at in _latest_episodes(request, field):
            due[count] = _next_unseen(request, request.events[at], next_episode)
            count += due[count] != NONE
        take(request, due[:count], count, False)


@compiled
def _fill(batch: Batch, column: int, feature: int, field: int, next_episode: Ints) -> None:
    for request in batch.requests:
        events = request.events
        for at in _latest_episodes(request, field):
            candidate = candidate_of(request, _next_unseen(request, events[at], next_episode))
            if candidate != NONE:
                fading = 0.5 ** ((len(events) - 1 - at) / _HALF_LIFE)
                request.values[column, candidate] = min(events[at].reward, 1) * fading
                request.evidence[feature, candidate, 0] = events[at].id
