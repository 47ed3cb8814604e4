"""An item's numbers, such as its year, price or votes: their size, and their nearness to those of the user's items."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from okm.attributes.index import Attributes, current_attributes
from okm.attributes.measures import BOUNDS, LEVELS, UNKNOWN, Measure
from okm.attributes.properties import key_of
from okm.compiling import Ints, Matrix, Struct, Vector, compiled, helper, prefetch
from okm.knowledge.arrays import Codes, Floats
from okm.rdf.vocabulary import OKM
from okm.recommend.blend.arithmetic import log, log1p, roughly_by_weight
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.candidates import WANTED, is_on_offer, take
from okm.recommend.blend.catalogue_snapshot import NUMBERINGS, CatalogueSnapshot
from okm.recommend.blend.clock import DAY
from okm.recommend.blend.content_feature import ContentFeature, must_search, put_values, weigh_events
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column
from okm.recommend.blend.wording import Wording

_Levels = Annotated[NDArray[np.uint8], 2]
_Starts = Annotated[Codes, 2]

# Only years have the last two, which compare them with the year of the request.
_TERMS = "near", "beyond", "deviation", "size", "top", "new", "not_yet"
# Their priors. Whether more is better is for the events to say, unless the numbers look like years or like counts.
# People keep to a period and lean to the newer, and what many have voted on is what many choose.
_PRIORS = 0.1, -0.1, -0.35, 0.0, 0.0
_YEAR_PRIORS = 0.3, -3.0, -0.6, 0.2, 0.0, 1.3, -1.5
_COUNT_PRIORS = 0.0, -0.1, -0.6, 0.8, 0.6
# Nearness is worked out for bins of this many levels, and this much of it is left one bin away.
_BIN, _SPREAD = 4, 0.4
_BINS = LEVELS // _BIN
_HALF_TASTE = 3.0
_RANKS = ((BOUNDS[:-1] + BOUNDS[1:]) / 2).astype(np.float32)
_SIZES, _TOPS = _RANKS - np.float32(0.5), -np.log(np.float32(1.002) - _RANKS) - np.float32(1)
# However alike a user's numbers are, they count as spread over this many levels.
_LEAST_DEVIATION = 6.0
# An item of this age is half as new as one of this year.
_HALF_NEW_YEARS, _YEAR = np.float32(2.5), 365.25 * DAY
_EVENTS_READ = 500
# A search looks at this many items for each candidate, and takes this many candidates.
_LOOKED_AT, _PROPOSED = 10, 160


class _Table(Struct):
    levels: _Levels
    """By item and measure."""
    usual: Matrix
    """By measure and bin: the catalogue's share, spread as a user's is."""
    weights: Matrix
    """By measure and term."""
    numbers: Matrix
    """By measure and level: the lowest number in it."""
    starts: _Starts
    """By measure and level: where its items begin in `items`."""
    items: Ints


class Numbers(ContentFeature):
    name = reason = "numbers"
    needs = (current_attributes,)

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot, attributes: Attributes) -> None:
        super().__init__(usage)
        # Two third episodes are not alike.
        kept = [at for at, measure in enumerate(attributes.measures) if measure.iri not in NUMBERINGS]
        self._measures = measures = [attributes.measures[at] for at in kept]
        self.parameters = [parameter for measure in measures for parameter in _parameters(measure)]
        if not measures:
            self.columns = ()
            return
        self._scales = np.array([attributes.scales.get(key_of(each.about), 1.0) for each in self.parameters])
        self._has_term = np.array([np.arange(len(_TERMS)) < len(_parameters(measure)) for measure in measures])
        self._weights = np.zeros((len(measures), len(_TERMS)), np.float32)
        starts = np.array([measure.level_starts() for measure in measures])
        usual = (np.diff(starts[:, ::_BIN]) / starts[:, -1:]).astype(np.float32)
        numbers = [
            each.values[each.items.take(own[:-1], mode="clip")] for each, own in zip(measures, starts, strict=True)
        ]
        starts += np.append(0, starts[:-1, -1].cumsum())[:, None]
        levels, items = attributes.levels.take(kept, 1), np.concatenate([measure.items for measure in measures])
        self._table = _new_table(levels, usual, self._weights, np.clip(numbers, -1e9, 1e9).astype("f4"), starts, items)

    def use_parameters(self, values: Floats, *, alone: bool = False) -> None:
        self._weights[self._has_term] = values * (1 if alone else self._scales)

    def propose(self, batch: Batch) -> None:
        _propose(batch, self._table, self.memory)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self.obscurity, self._table, self.memory)

    def explain(self, words: Wording, candidate: int, helps: bool, best: int, worst: int, /) -> str:
        number, level = divmod((best if helps else worst) // 2, UNKNOWN + 1)
        measure = self._measures[number]
        if level == UNKNOWN:
            return f"its numbers are {'like' if helps else 'unlike'} those of your choices"
        value = measure.values.item(words.ids.item(candidate))
        text = f"{words.names.labels.phrase(measure.iri)} {value:{',.0f' if abs(value) >= 10_000 else 'g'}}"
        if (best if helps else worst) % 2:
            return f"{text}, {'close to' if helps else 'far from'} what you choose"
        rank = _RANKS.item(level)
        return f"{text}, {'higher' if rank > 0.5 else 'lower'} than {min(max(rank, 1 - rank), 0.99):.0%} of items"


def _parameters(measure: Measure) -> list[Column]:
    is_count = measure.is_count and measure.iri != OKM.durationSeconds
    priors = _YEAR_PRIORS if measure.is_year else _COUNT_PRIORS if is_count else _PRIORS
    return [
        Column(term, round(prior * measure.fineness, 4), about=measure.iri)
        for term, prior in zip(_TERMS, priors, strict=False)
    ]


@compiled
def _new_table(
    levels: _Levels, usual: Matrix, weights: Matrix, numbers: Matrix, starts: _Starts, items: Ints
) -> _Table:
    table = _Table()
    table.numbers = numbers
    table.levels, table.usual, table.weights, table.starts, table.items = levels, usual, weights, starts, items
    for shares in usual:
        _spread(shares)
    return table


@helper
def _spread(bins: Vector) -> None:
    """Let each bin's amount reach its neighbours, less and less."""
    from_left, carried = np.empty(_BINS, np.float32), 0.0
    for at in range(_BINS):
        from_left[at] = carried = bins[at] + _SPREAD * carried
    carried = 0.0
    for at in range(_BINS - 1, -1, -1):
        bins[at], carried = from_left[at] + _SPREAD * carried, bins[at] + _SPREAD * carried


@helper
def _level_scores(request: BlendRequest, table: _Table, memory: float) -> tuple[Matrix, Matrix, Matrix]:
    """By measure and level: its score, the part of that which is the user's own, and its score for the user's mood."""
    levels, events, (positions, weights) = table.levels, request.events, weigh_events(request, memory, _EVENTS_READ)
    shape = levels.shape[1], UNKNOWN + 1
    scores, own, moods = np.zeros(shape, np.float32), np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    for number in range(levels.shape[1]):
        bins, totals, lowest, highest, count = np.zeros((2, _BINS), np.float32), np.zeros(2), LEVELS, 0, 0
        level_sum = square_sum = 0.0
        for at in range(len(positions)):
            item = events[positions[at]].id
            level = levels[item, number] if item < len(levels) else UNKNOWN
            if level != UNKNOWN:
                lowest, highest, count = min(lowest, level), max(highest, level), count + 1
                level_sum += level * max(weights[at, 0], 0)
                square_sum += float(level) ** 2 * max(weights[at, 0], 0)
                for span in range(2):
                    bins[span, level // _BIN] += max(weights[at, span], 0)
                    totals[span] += max(weights[at, span], 0)
        for span in range(2):
            _spread(bins[span])
            for bin in range(_BINS):
                times = bins[span, bin] / max(table.usual[number, bin], 1e-6)
                bins[span, bin] = log((times + _HALF_TASTE) / (totals[span] + _HALF_TASTE))
        near, beyond, deviation, size, top, new, not_yet = table.weights[number]
        centre = np.float32(level_sum / (totals[0] + 1e-9))
        variance = np.float32(max(square_sum / (totals[0] + 1e-9) - centre**2, 0) + _LEAST_DEVIATION**2)
        deviation *= np.float32(totals[0] / (totals[0] + _HALF_TASTE))
        below, above = (_RANKS[lowest], _RANKS[highest]) if count else (_RANKS[0], _RANKS[-1])
        for level in range(LEVELS):
            # The more items a user has had, the more it says that none lay this far out.
            outside = max(max(below - _RANKS[level], _RANKS[level] - above), np.float32(0))
            own[number, level] = near * bins[0, level // _BIN] + beyond * log1p(np.float32(count) * outside)
            # The same distance from the user's mean says more if their numbers keep close together.
            own[number, level] += deviation * (log1p((np.float32(level) - centre) ** 2 / variance) - np.float32(1))
            scores[number, level] = own[number, level] + size * _SIZES[level] + top * _TOPS[level]
            moods[number, level] = near * bins[1, level // _BIN]
        if (new or not_yet) and not np.isnan(request.time):
            this_year, years = np.float32(1970 + request.time / _YEAR), table.numbers[number]
            for level in range(LEVELS):
                age = (this_year - years[level]) / _HALF_NEW_YEARS
                scores[number, level] += new / (np.float32(1) + age * age) if age >= 0 else not_yet
    return scores, own, moods


@compiled
def _fill(batch: Batch, column: int, feature: int, obscurity: Vector, table: _Table, memory: float) -> None:
    """The evidence is the measure and level that count most for, and against: times 2, plus 1 if by the user's own."""
    levels = table.levels
    for request in batch.requests:
        candidates, evidence = request.candidates, request.evidence[feature]
        for candidate in candidates:
            prefetch(levels, candidate.id)
        scores, own, moods = _level_scores(request, table, memory)
        for at in range(len(candidates)):
            item, taste, mood, highest, lowest = candidates[at].id, 0.0, 0.0, 0.0, 0.0
            evidence[at, 0] = evidence[at, 1] = 2 * UNKNOWN
            for number in range(levels.shape[1] if item < len(levels) else 0):
                level = levels[item, number]
                score = scores[number, level]
                taste, mood = taste + score, mood + moods[number, level]
                told = 2 * (number * (UNKNOWN + 1) + level) + (2 * own[number, level] * score >= score * score)
                if score > highest:
                    highest, evidence[at, 0] = score, told
                if score < lowest:
                    lowest, evidence[at, 1] = score, told
            put_values(request, column, obscurity, at, taste, mood)


@compiled
def _propose(batch: Batch, table: _Table, memory: float) -> None:
    """Look through the items of each measure's best levels, and take those whose numbers together score best."""
    levels, starts, items = table.levels, table.starts, table.items
    for request in batch.requests:
        if not must_search(request, memory):
            continue
        scores, wanted, measures = (
            _level_scores(request, table, memory)[0],
            _PROPOSED * request.wanted // WANTED,
            len(starts),
        )
        quota = _LOOKED_AT * wanted // measures
        pool, pulls, count = np.empty(quota * measures, np.int32), np.empty(quota * measures, np.float32), 0
        searched = np.zeros((measures, UNKNOWN + 1), np.bool_)
        for number in range(measures):
            appeal, goal, steps = np.empty(LEVELS, np.float32), count + quota, 6 * quota
            for level in range(LEVELS):
                appeal[level] = np.exp(scores[number, level])
            for level in roughly_by_weight(np.arange(LEVELS, dtype=np.int32), appeal):
                for item in items[starts[number, level] : starts[number, level + 1]]:
                    if count == goal or not steps:
                        break
                    steps -= 1
                    if is_on_offer(request, item):
                        total, is_new = 0.0, True
                        for each in range(measures):
                            total += scores[each, levels[item, each]]
                            is_new &= not searched[each, levels[item, each]]
                        pool[count], pulls[count] = item, np.exp(min(total, 50))
                        count += is_new
                searched[number, level] = count < goal and steps > 0
        take(request, roughly_by_weight(pool[:count], pulls[:count]), wanted, True)
