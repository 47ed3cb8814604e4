"""The facts, and the words, that an item shares with those that the user chose.

An attribute counts by the logarithm of how much commoner it is among the user's items than in the catalogue. A common
attribute that the user has never chosen counts a little against an item.
"""

from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from okm.attributes.closure import BROADER, DIRECT, MATCH
from okm.attributes.entry_text import attribute_text
from okm.attributes.expansion import ITEM, NUMBER, WORD
from okm.attributes.index import ENTRY, FULL_WEIGHT, Attributes, Path, current_attributes
from okm.attributes.properties import key_of
from okm.compiling import Ints, Struct, Vector, compiled, helper, prefetch
from okm.knowledge.arrays import NONE, Codes, Floats, Mask
from okm.rdf.vocabulary import OKM
from okm.recommend.blend.arithmetic import largest, log1p, roughly_by_weight
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.candidates import WANTED, take
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.content_feature import (
    DISLIKED,
    ContentFeature,
    must_search,
    put_values,
    verdict_of,
    weigh_events,
    you_did,
)
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column
from okm.recommend.blend.posting_walk import PostingLists, first_items, posting_lists
from okm.recommend.blend.wording import Wording

_TALLY = np.dtype([("taste", np.float32), ("mood", np.float32), ("source", np.int32), ("strength", np.float32)])
_Tallies = Annotated[NDArray[Any], _TALLY]
_Entries = Annotated[NDArray[Any], ENTRY]
_Spans = Annotated[Codes, 2]

# A taste counts half when it rests on this much liking. It takes more to say that the user avoids something.
_HALF_TASTE, _HALF_ABSENCE = 2.0, 8.0
# A short history is all there is to go by, so it counts up to this much more.
_FIRST_CHOICES = 2.0
# No attribute counts as rarer than this share of the catalogue, plus this many items.
_RAREST_SHARE, _RAREST_ITEMS = 0.003, 1
_LOG_2, _UNIT = np.float32(np.log(2)), np.float32(1 / FULL_WEIGHT)
_MOST_PATHS_FITTED = 32
# The user's item in a tally's `source` is times 8. To that are added its verdict, and this if it is only linked.
_LINKED = 4
_TEXTS_KEPT = 50_000
_PREFETCHED_EVENTS = 40


class _Table(Struct):
    entries: _Entries
    spans: _Spans
    part: int
    """0 for the facts, 1 for the words."""
    shares: Vector
    rarest: float
    weights: Vector
    """By path."""
    only_links: Mask
    """By path: whether it leads to something that the item is related to, and not to what it is or has."""
    is_column: Mask
    """By path: whether its property is a descriptor field. A dislike reaches those through `dislikes.py` instead."""
    tallies: _Tallies
    """By attribute. A request writes in it, and leaves it as it found it, all zeros."""
    pull: Vector
    """By item, and used in the same way."""


class SharedFacts(ContentFeature):
    name = reason = "descriptors"
    needs = (current_attributes,)
    part: ClassVar[int] = 0
    events_read: ClassVar[int] = 120
    proposed: ClassVar[tuple[int, int]] = (36, 100)
    """With a crowd, and without."""

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot, attributes: Attributes) -> None:
        super().__init__(usage)
        self._attributes, paths, uses = attributes, attributes.paths, attributes.path_uses
        own = [code for code, path in enumerate(paths) if uses[code] and (path.step == WORD) == bool(self.part)]
        self._codes = sorted(own, key=lambda code: (-uses[code], paths[code]))
        if not own:
            self.columns = ()
        # The entry by which an item is found from those that link to it has no property of its own.
        self._fitted = [code for code in self._codes if paths[code].property != ITEM][:_MOST_PATHS_FITTED]
        self.parameters = [_parameter(paths[code]) for code in self._fitted]
        self._weights = np.zeros(len(paths), np.float32)
        self._weights[self._codes] = [_parameter(paths[code]).prior * self._scale(code) for code in self._codes]
        rarest = _RAREST_SHARE + _RAREST_ITEMS / max(attributes.described, 1)
        only_links = np.array([path.step not in (DIRECT, MATCH, BROADER, WORD, NUMBER) for path in paths], np.bool_)
        is_column = np.array([path.property in catalogue.fields for path in paths], np.bool_)
        scratch = np.zeros(len(attributes.shares), _TALLY), np.zeros(len(attributes.spans), np.float32)
        arrays = attributes.entries, attributes.spans, self.part, attributes.shares, rarest, self._weights, only_links
        self._table, self._lists = _new_table(*arrays, is_column, *scratch), posting_lists(attributes.postings)
        self._texts: dict[int, str] = {}
        self._labels_version: object = None

    def use_parameters(self, values: Floats, *, alone: bool = False) -> None:
        if alone:
            self._weights[:] = 0
        self._weights[self._fitted] = values * [1 if alone else self._scale(code) for code in self._fitted]

    def propose(self, batch: Batch) -> None:
        _propose(batch, self._table, self._lists, self.memory, *self.proposed)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self.blank, self._table, self.memory, self.events_read)

    def explain(self, words: Wording, candidate: int, helps: bool, entry: int, source: int, /) -> str:
        if entry == NONE:
            what = "words have" if self.part else "description has"
            return f"its {what} {'something' if helps else 'little'} in common with your choices"
        labels = words.names.labels
        if labels.version is not self._labels_version or len(self._texts) > _TEXTS_KEPT:
            self._texts, self._labels_version = {}, labels.version
        if entry not in self._texts:
            self._texts[entry] = attribute_text(self._attributes, labels, entry)
        text, (item, verdict) = self._texts[entry], divmod(source, 8)
        if helps == (verdict % _LINKED == DISLIKED):
            # The fit has found that people turn to something else after such a choice.
            return f"{text}, a change from what you disliked" if helps else f"{text} again, where a change is likelier"
        if item == words.ids[candidate]:
            return f"{text}, as in your choices"
        attribute, path, _ = self._attributes.entries.item(entry)
        done = you_did(words, item, verdict % _LINKED)
        if self._attributes.names[attribute].startswith(ITEM + " "):
            if self._attributes.paths[path].property == ITEM:
                return f"linked from {done}"
            if words.names.item_iris[item] == self._attributes.value(attribute):
                return f"{labels.phrase(self._attributes.paths[path].property)} {done}"
        is_linked = verdict >= _LINKED and self._attributes.paths[path].step in (DIRECT, MATCH, BROADER)
        return f"{text}, {'linked to' if is_linked else 'like'} {done}"

    def _scale(self, path: int) -> float:
        return self._attributes.scales.get(key_of(self._attributes.paths[path].property), 1.0)


class SharedWords(SharedFacts):
    name = reason = "words"
    part, events_read, proposed = 1, 60, (12, 40)


def _parameter(path: Path) -> Column:
    if path.step == WORD:
        prior = 0.3 if path.property == OKM.title else 0.2
    else:
        prior = 0.5 if path.step in (DIRECT, NUMBER, MATCH) else 0.3
    return Column(f"path {path.step}".strip(), prior, about=path.property)


@compiled
def _new_table(
    entries: _Entries,
    spans: _Spans,
    part: int,
    shares: Vector,
    rarest: float,
    weights: Vector,
    only_links: Mask,
    is_column: Mask,
    tallies: _Tallies,
    pull: Vector,
) -> _Table:
    table = _Table()
    table.entries, table.spans, table.part, table.shares, table.rarest = entries, spans, part, shares, rarest
    table.weights, table.only_links, table.tallies, table.pull = weights, only_links, tallies, pull
    table.is_column = is_column
    return table


@helper
def _tally(request: BlendRequest, table: _Table, memory: float, most: int, last: int) -> tuple[Ints, Ints, Any, Any]:
    """Give each of the user's attributes its lifts in `tallies`, from up to `last` of the events that are read.

    Returns those attributes, a path of each, and how far taste and mood are to be trusted.
    """
    entries, spans, tallies, shares, part = table.entries, table.spans, table.tallies, table.shares, table.part
    events, only_links, (positions, weights) = request.events, table.only_links, weigh_events(request, memory, most)
    is_column, room, tastes, moods, count = table.is_column, 1, 0.0, 0.0, 0
    for position in positions[:last]:
        if events[position].id < len(spans):
            room += spans[events[position].id, part + 1] - spans[events[position].id, part]
    _prefetch_attributes(events[max(len(events) - min(last, _PREFETCHED_EVENTS), 0) :], table)
    found, paths = np.empty(room, np.int32), np.empty(room, np.int32)
    for at in range(min(len(positions), last)):
        event, taste, mood = events[positions[at]], weights[at, 0] * _UNIT, weights[at, 1] * _UNIT
        if event.id >= len(spans) or spans[event.id, part] == spans[event.id, part + 1]:
            continue
        tastes, moods = tastes + abs(weights[at, 0]), moods + weights[at, 1]
        source = 8 * event.id + verdict_of(request, event)
        for entry in entries[spans[event.id, part] : spans[event.id, part + 1]]:
            if taste < 0 and is_column[entry.path]:
                continue
            tally, weight = tallies[np.uint32(entry.attribute)], np.float32(entry.weight)
            # It is written down every time, and kept only if it is new. A branch would be slower.
            found[count], paths[count] = entry.attribute, entry.path
            count += tally.strength == 0
            tally.taste += taste * weight
            tally.mood += mood * weight
            # The source is the item that adds most, and the latest of equals.
            strength = abs(np.float32(event.liking)) * (weight + 1) / np.float32(20 + at)
            if strength > tally.strength:
                tally.strength, tally.source = strength, source + _LINKED * only_links[entry.path]
    per_taste, per_mood = np.float32(1 / (tastes + _HALF_TASTE)), np.float32(1 / (moods + _HALF_TASTE))
    emphasis = np.float32(1 + _FIRST_CHOICES * _HALF_TASTE * per_taste)
    for attribute in found[:count]:
        tally, share = tallies[attribute], shares[attribute]
        rarity = np.float32(share > 0) / (share + np.float32(table.rarest))
        lift = emphasis * log1p(abs(tally.taste) * per_taste * rarity)
        tally.taste = lift if tally.taste > 0 else -lift
        if tally.mood > 0:
            tally.mood = log1p(tally.mood * per_mood * rarity)
    return (
        found[:count],
        paths[:count],
        tastes * per_taste * tastes / (tastes + _HALF_ABSENCE),
        moods * per_mood * moods / (moods + _HALF_ABSENCE),
    )


@helper
def _clear(tallies: _Tallies, attributes: Ints) -> None:
    for attribute in attributes:
        tally = tallies[attribute]
        tally.taste = tally.mood = tally.strength = 0


@helper
def _prefetch_attributes(items: Any, table: _Table) -> None:
    """Of candidates or events. Each loop reads what the one before has sent for."""
    entries, spans, tallies, shares, part = table.entries, table.spans, table.tallies, table.shares, table.part
    for item in items:
        if item.id < len(spans):
            prefetch(entries, spans[item.id, part])
            prefetch(entries, spans[item.id, part + 1] - 1)
    for item in items:
        if item.id < len(spans):
            for position in range(np.uint64(spans[item.id, part]), np.uint64(spans[item.id, part + 1])):
                prefetch(tallies, entries[position].attribute)
                prefetch(shares, entries[position].attribute)


@compiled
def _fill(batch: Batch, column: int, feature: int, blank: int, table: _Table, memory: float, most: int) -> None:
    entries, spans, tallies, shares, part = table.entries, table.spans, table.tallies, table.shares, table.part
    path_weights, rarest = table.weights, np.float32(table.rarest)
    for request in batch.requests:
        candidates, evidence = request.candidates, request.evidence[feature]
        for candidate in candidates:
            prefetch(spans, candidate.id)
        found, _, taste_trust, mood_trust = _tally(request, table, memory, most, most)
        if len(found):
            _prefetch_attributes(candidates, table)
        for at in range(len(candidates) if len(found) else 0):
            item = candidates[at].id
            if item >= len(spans):
                continue
            taste = mood = usual = highest = lowest = np.float32(0)
            best = worst = np.int64(NONE)
            for position in range(np.uint64(spans[item, part]), np.uint64(spans[item, part + 1])):
                entry = entries[position]
                attribute = np.uint32(entry.attribute)
                weight, share = path_weights[entry.path] * np.float32(entry.weight), shares[attribute]
                gain, expected = weight * tallies[attribute].taste, weight * share / (share + rarest)
                taste, mood, usual = taste + gain, mood + weight * tallies[attribute].mood, usual + expected
                # For the reason, what nearly every item has tells little, unless the catalogue is tiny.
                telling = gain * (np.float32(1) + rarest - share)
                best, highest = np.int64(position) if telling > highest else best, max(telling, highest)
                worst, lowest = np.int64(position) if telling < lowest else worst, min(telling, lowest)
            taste, mood = taste - usual * _LOG_2 * taste_trust, mood - usual * _LOG_2 * mood_trust
            put_values(request, column, blank, at, taste * _UNIT, mood * _UNIT)
            evidence[at, 0] = chief = best if taste > 0 else worst
            if chief != NONE:
                evidence[at, 1] = tallies[entries[chief].attribute].source
        _clear(tallies, found)


@compiled
def _propose(batch: Batch, table: _Table, lists: PostingLists, memory: float, few: int, many: int) -> None:
    """The items that have most of the user's telling attributes, among the first in the lists of those."""
    tallies, pull = table.tallies, table.pull
    for request in batch.requests:
        searches = must_search(request, memory)
        wanted, chief_count, depth = (many, 24, 48) if searches else (few, 8, 16)
        found, paths, _, _ = _tally(request, table, memory, 80, 80 if searches else 8)
        lifts = np.empty(len(found), np.float32)
        for at in range(len(found)):
            lifts[at] = table.weights[paths[at]] * tallies[found[at]].taste
        _clear(tallies, found)
        # A long list of results needs more candidates.
        wanted, depth = wanted * request.wanted // WANTED, depth * request.wanted // WANTED
        pool, listed, count = np.empty(chief_count * depth, np.int32), np.empty(depth, np.int32), 0
        for at in largest(lifts, chief_count):
            for item in listed[: first_items(request, lists, found[at], listed)]:
                pool[count] = item
                count += pull[item] == 0
                pull[item] += lifts[at]
        pulls = np.empty(count, np.float32)
        for at in range(count):
            pulls[at], pull[pool[at]] = pull[pool[at]], 0
        take(request, roughly_by_weight(pool[:count], pulls), wanted, True)
