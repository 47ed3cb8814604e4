"""The facts, and the words, that an item shares with those that the user chose.

An attribute counts by the logarithm of how much commoner it is among the user's items than in the catalogue. A common
attribute that the user has never chosen counts a little against an item.
"""

from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from okm.attributes.closure import BROADER, DIRECT, MATCH
from okm.attributes.entry_text import attribute_text
from okm.attributes.expansion import ITEM, NUMBER, WORD
from okm.attributes.index import ENTRY, FULL_WEIGHT, Attributes, current_attributes
from okm.attributes.properties import key_of
from okm.compiling import IntMatrix, Ints, Struct, Vector, compiled, helper, prefetch
from okm.knowledge.arrays import NONE, Codes, Floats, Mask
from okm.rdf.vocabulary import OKM
from okm.recommend.blend.arithmetic import largest, log1p, roughly_by_weight
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.candidates import WANTED, take
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.content_feature import (
    CROWDED,
    DISLIKED,
    SHORT_HISTORY,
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

_TALLY = np.dtype(
    [
        ("taste", np.float32),
        ("mood", np.float32),
        ("usual", np.float32),  # near 1 for a common attribute and near 0 for a rare one; it never changes
        ("telling", np.float32),  # how well it would serve as a reason
    ]
)
_Tallies = Annotated[NDArray[Any], _TALLY]
_Entries = Annotated[NDArray[Any], ENTRY]
_Spans = Annotated[Codes, 2]

# A taste counts half when it rests on this much liking. It takes more to say that the user avoids something.
_HALF_TASTE, _HALF_ABSENCE = 2.0, 8.0
# A short history is all there is to go by, so it counts up to this much more.
_FIRST_CHOICES = 2.0
# What a crowd chose after one or two items is mostly what was current then. So beside a crowd, the content counts
# this much more for each choice that the history is short of four.
_BESIDE_A_CROWD = 0.5
# No attribute counts as rarer than this share of the catalogue, plus this many items.
_RAREST_SHARE, _RAREST_ITEMS = 0.003, 1
_LOG_2, _UNIT = np.float32(np.log(2)), np.float32(1 / FULL_WEIGHT)
_MOST_PATHS_FITTED = 32
# The user's item in `sources` is times 8. To that are added its verdict, and this if it is only linked.
_LINKED = 4
_TEXTS_KEPT = 50_000
# An item has fewer entries of each part than this.
_PLACES = 255


class Effort(NamedTuple):
    events: int
    """How many of the user's events are read for the scores."""
    seeds: int
    """How many are read to find candidates."""
    attributes: int
    """How many of their attributes are followed, each to its first `depth` items."""
    depth: int
    proposed: int


class _Table(Struct):
    efforts: IntMatrix
    entries: _Entries
    spans: _Spans
    part: int
    """0 for the facts, 1 for the words."""
    rarest: float
    weights: Vector
    """By path."""
    only_links: Mask
    """By path: whether it leads to something that the item is related to, and not to what it is or has."""
    is_column: Mask
    """By path: whether its property is a descriptor field. A dislike reaches those through `dislikes.py` instead."""
    counts_if_used: Mask
    """By path: whether it is read of every candidate. Such entries come first among an item's."""
    tallies: _Tallies
    """By attribute. A request writes in it, and leaves it as it found it."""
    sources: Ints
    """By attribute: the user's item that adds most to its tally."""
    pull: Vector
    """By item, and used in the same way."""


class SharedFacts(ContentFeature):
    name = reason = "descriptors"
    needs = (current_attributes,)
    part: ClassVar[int] = 0
    efforts: ClassVar[tuple[Effort, Effort]] = Effort(64, 8, 8, 16, 36), Effort(120, 80, 24, 48, 100)
    """Where the crowd has proposed enough, and where it has not."""

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot, attributes: Attributes) -> None:
        super().__init__(usage)
        self._attributes, paths, uses = attributes, attributes.paths, attributes.path_uses
        own = [code for code, path in enumerate(paths) if uses[code] and (path.step == WORD) == bool(self.part)]
        self._codes = sorted(own, key=lambda code: (-uses[code], paths[code]))
        if not own:
            self.columns = ()
        # The entry by which an item is found from those that link to it has no property of its own.
        self._fitted = [code for code in self._codes if paths[code].property != ITEM][:_MOST_PATHS_FITTED]
        self.parameters = [_parameter(attributes, code) for code in self._fitted]
        self._weights = np.zeros(len(paths), np.float32)
        self._weights[self._codes] = [_parameter(attributes, code).prior * self._scale(code) for code in self._codes]
        rarest = _RAREST_SHARE + _RAREST_ITEMS / max(attributes.described, 1)
        only_links = np.array([path.step not in (DIRECT, MATCH, BROADER, WORD, NUMBER) for path in paths], np.bool_)
        is_column = np.array([path.property in catalogue.fields for path in paths], np.bool_)
        counts_if_used = np.array([path.step != WORD or path.property == OKM.title for path in paths], np.bool_)
        tallies = np.zeros(len(attributes.shares), _TALLY)
        tallies["usual"] = attributes.shares / (attributes.shares + rarest)
        scratch = tallies, np.zeros(len(tallies), np.int32), np.zeros(len(attributes.spans), np.float32)
        arrays = np.array(self.efforts, np.int32), attributes.entries, attributes.spans, self.part, rarest
        self._table = _new_table(*arrays, self._weights, only_links, is_column, counts_if_used, *scratch)
        self._lists = posting_lists(attributes.postings)
        self._texts: dict[int, str] = {}
        self._labels_version: object = None

    def use_parameters(self, values: Floats, *, alone: bool = False) -> None:
        if alone:
            self._weights[:] = 0
        self._weights[self._fitted] = values * [1 if alone else self._scale(code) for code in self._fitted]

    def propose(self, batch: Batch) -> None:
        _propose(batch, self._table, self._lists, self.memory)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self.obscurity, self._table, self.memory)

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
    part, efforts = 1, (Effort(16, 3, 5, 8, 8), Effort(60, 80, 24, 48, 40))


def _parameter(attributes: Attributes, code: int) -> Column:
    """A rare value has a large lift, which overstates it. So a path of rare values starts with less weight."""
    path = attributes.paths[code]
    if path.step == WORD:
        prior = 0.2 if path.property == OKM.title else 0.08
    else:
        prior = 0.25 + 0.1 * attributes.path_breadths.item(code)
        prior *= 1 if path.step in (DIRECT, NUMBER, MATCH) else 0.6
    return Column(f"path {path.step}".strip(), round(prior, 4), about=path.property)


@compiled
def _new_table(
    efforts: IntMatrix,
    entries: _Entries,
    spans: _Spans,
    part: int,
    rarest: float,
    weights: Vector,
    only_links: Mask,
    is_column: Mask,
    counts_if_used: Mask,
    tallies: _Tallies,
    sources: Ints,
    pull: Vector,
) -> _Table:
    table = _Table()
    table.efforts, table.entries, table.spans, table.part, table.rarest = efforts, entries, spans, part, rarest
    table.weights, table.only_links, table.is_column = weights, only_links, is_column
    table.counts_if_used, table.tallies, table.sources, table.pull = counts_if_used, tallies, sources, pull
    return table


@helper
def _tally(request: BlendRequest, table: _Table, memory: float, most: int) -> tuple[Any, Ints, Any, Any]:
    """Give each of the user's attributes its lifts in `tallies`, from up to `most` of their events.

    Returns those attributes, a path of each, and how far taste and mood are to be trusted.
    """
    entries, spans, tallies, sources, part = table.entries, table.spans, table.tallies, table.sources, table.part
    events, only_links, (positions, weights) = request.events, table.only_links, weigh_events(request, memory, most)
    is_column, room, tastes, moods, count = table.is_column, 1, 0.0, 0.0, np.uint32(0)
    for position in positions[:most]:
        if events[position].id < len(spans):
            room += spans[events[position].id, part + 1] - spans[events[position].id, part]
            prefetch(entries, spans[events[position].id, part])
    found, paths = np.empty(room, np.uint32), np.empty(room, np.int32)
    for at in range(min(len(positions), most)):
        event, taste, mood = events[positions[at]], weights[at, 0] * _UNIT, weights[at, 1] * _UNIT
        if event.id >= len(spans) or spans[event.id, part] == spans[event.id, part + 1]:
            continue
        tastes, moods = tastes + abs(weights[at, 0]), moods + weights[at, 1]
        source, lately = 8 * event.id + verdict_of(request, event), np.float32(abs(event.liking) / (20 + at))
        for position in range(np.uint64(spans[event.id, part]), np.uint64(spans[event.id, part + 1])):
            entry = entries[position]
            if taste < 0 and is_column[entry.path]:
                continue
            attribute, weight = np.uint32(entry.attribute), np.float32(entry.weight)
            tally = tallies[attribute]
            # It is written down every time, and kept only if it is new. A branch would be slower.
            found[count], paths[count] = attribute, entry.path
            count += np.uint32(tally.telling == 0)
            tally.taste += taste * weight
            tally.mood += mood * weight
            # The source is the item that adds most, and the latest of equals.
            strength = lately * (weight + np.float32(1))
            if strength > tally.telling:
                tally.telling, sources[attribute] = strength, source + _LINKED * only_links[entry.path]
    per_taste, per_mood = np.float32(1 / (tastes + _HALF_TASTE)), np.float32(1 / (moods + _HALF_TASTE))
    _turn_into_lifts(tallies, found[:count], per_taste, per_mood, np.float32(table.rarest))
    return (
        found[:count],
        paths[:count],
        np.float32(tastes * per_taste * tastes / (tastes + _HALF_ABSENCE)),
        np.float32(moods * per_mood * moods / (moods + _HALF_ABSENCE)),
    )


@helper
def _turn_into_lifts(tallies: _Tallies, attributes: Any, per_taste: Any, per_mood: Any, rarest: Any) -> None:
    """The sums are copied out and back, so that the processor can take eight logarithms at once."""
    one, size = np.float32(1), len(attributes)
    tastes, moods, usuals = np.empty(size, np.float32), np.empty(size, np.float32), np.empty(size, np.float32)
    for at in range(size):
        tally = tallies[attributes[at]]
        tastes[at], moods[at], usuals[at] = tally.taste, tally.mood, tally.usual
    emphasis = np.float32(1 + _FIRST_CHOICES * _HALF_TASTE * per_taste)
    for at in range(size):
        # This is 1 over the sum of the attribute's share of the catalogue and `rarest`.
        rarity = np.float32(usuals[at] > 0) * (one - usuals[at]) / rarest
        lift = emphasis * log1p(abs(tastes[at]) * per_taste * rarity)
        tastes[at], moods[at] = lift if tastes[at] > 0 else -lift, log1p(moods[at] * per_mood * rarity)
        # For the reason, what nearly every item has tells little, unless the catalogue is tiny.
        # A rare name tells more than a broad kind that adds as much.
        share, rare = rarest * usuals[at] / (one - usuals[at]), np.float32(1.5) - usuals[at]
        usuals[at] = tastes[at] * (one + rarest - share) * rare * rare
    for at in range(size):
        tally = tallies[attributes[at]]
        tally.taste, tally.mood, tally.telling = tastes[at], moods[at], usuals[at]


@helper
def _clear(tallies: _Tallies, attributes: Any) -> None:
    for attribute in attributes:
        tally = tallies[attribute]
        tally.taste = tally.mood = tally.telling = 0


@compiled
def _fill(batch: Batch, column: int, feature: int, obscurity: Vector, table: _Table, memory: float) -> None:
    entries, spans, tallies, sources, part = table.entries, table.spans, table.tallies, table.sources, table.part
    path_weights, counts_if_used = table.weights, table.counts_if_used
    for request in batch.requests:
        candidates, evidence, searches = request.candidates, request.evidence[feature], must_search(request, memory)
        for candidate in candidates:
            prefetch(spans, candidate.id)
        found, _, taste_trust, mood_trust = _tally(request, table, memory, table.efforts[int(searches), 0])
        if not len(found):
            continue
        for candidate in candidates:
            if candidate.id < len(spans):
                prefetch(entries, spans[candidate.id, part])
                prefetch(entries, min(spans[candidate.id, part] + 8, spans[candidate.id, part + 1]))
        unit = _UNIT * np.float32(1 + _BESIDE_A_CROWD * max(4 - len(request.history), 0) * (memory >= CROWDED))
        # Beside a crowd's events, a used item's description adds almost nothing unless the history is short.
        reads_all = searches or len(request.history) < SHORT_HISTORY
        for at in range(len(candidates)):
            item, in_full = np.uint32(candidates[at].id), reads_all or candidates[at].row == len(obscurity) - 1
            if item >= len(spans):
                continue
            first, taste, mood, usual = spans[item, part], np.float32(0), np.float32(0), np.float32(0)
            best, worst = np.int32(0), np.uint32(0)
            for place in range(spans[item, part + 1] - first):
                entry = entries[np.uint64(first + place)]
                if not (in_full or counts_if_used[entry.path]):
                    break
                tally, weight = tallies[np.uint32(entry.attribute)], path_weights[entry.path] * np.float32(entry.weight)
                taste, mood = taste + weight * tally.taste, mood + weight * tally.mood
                usual += weight * tally.usual
                # A float's bits sort as its size does, under its sign. The last bits give way to the entry's place.
                key = (np.float32(weight * tally.telling).view(np.int32) | _PLACES) - place
                best, worst = max(best, np.int32(key)), max(worst, np.uint32(key))
            taste, mood = taste - usual * _LOG_2 * taste_trust, mood - usual * _LOG_2 * mood_trust
            put_values(request, column, obscurity, at, taste * unit, mood * _UNIT)
            chief, evidence[at, 0] = np.int64(best) if taste > 0 else np.int64(worst) - 2**31, NONE
            if chief > _PLACES:
                evidence[at, 0] = position = first + _PLACES - (chief & _PLACES)
                evidence[at, 1] = sources[entries[position].attribute]
        _clear(tallies, found)


@compiled
def _propose(batch: Batch, table: _Table, lists: PostingLists, memory: float) -> None:
    """The items that have most of the user's telling attributes, among the first in the lists of those."""
    tallies, pull, weights = table.tallies, table.pull, table.weights
    for request in batch.requests:
        seeds, chief_count, depth, wanted = table.efforts[int(must_search(request, memory)), 1:]
        found, paths, _, _ = _tally(request, table, memory, seeds)
        lifts = np.empty(len(found), np.float32)
        for at in range(len(found)):
            lifts[at] = weights[paths[at]] * tallies[found[at]].taste
        _clear(tallies, found)
        # A long list of results needs more candidates.
        wanted, depth = wanted * request.wanted // WANTED, depth * request.wanted // WANTED
        pool, listed, count = np.empty(chief_count * depth, np.int32), np.empty(depth, np.int32), 0
        for at in largest(lifts, chief_count):
            for item in listed[: first_items(request, lists, int(found[at]), listed)]:
                pool[count] = item
                count += pull[item] == 0
                pull[item] += lifts[at]
        pulls = np.empty(count, np.float32)
        for at in range(count):
            pulls[at], pull[pool[at]] = pull[pool[at]], 0
        take(request, roughly_by_weight(pool[:count], pulls), wanted, True)
