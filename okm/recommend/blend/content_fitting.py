"""Fits what each path and number is worth: a softmax tells users' choices from other items of the whole catalogue.

With a crowd, these weights matter most for new items. So some items are hidden from everyone's events, and each user's
choices among those are predicted from the rest of their history. With no crowd they carry the whole ranking, so each
user's next choices are predicted from the earlier ones.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from okm.compiling import Vector, compiled
from okm.knowledge.arrays import NONE, Codes, Floats, Mask
from okm.knowledge.history import Events
from okm.learning.totals import ENTRY
from okm.recommend.blend.batch import WINDOW, Batch
from okm.recommend.blend.candidates import add_candidates, describe_candidates
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot, places_in
from okm.recommend.blend.content_feature import CROWDED, UNUSED, ContentFeature, memory_of
from okm.recommend.blend.crowd_usage import PastContexts, Usage, chosen_ids
from okm.recommend.blend.features.resemblance import Resemblance
from okm.recommend.blend.item_lists import Current
from okm.recommend.blend.ranker import Needed, Ranker
from okm.recommend.blend.softmax import FIXED, Examples, joined_examples, most_probable_within
from okm.recommend.blend.stored import Key
from okm.recommend.blend.user_history import new_batch, start_request

# These bound the time and the memory: a round's histories, and for each the choices to predict and the other items.
_HISTORIES, _CHOICES, _RIVALS = 600, 8, 64
_MOST_EVENTS = 200_000
# One item in this many is hidden. Each takes its turn, unless the catalogue is large enough for two rounds to do.
_FOLDS, _LARGE_CATALOGUE = 5, 8_000
# Where there is no crowd, the next ten choices are predicted at every fourth point of a history.
_HORIZON, _STRIDE = 10, 4
_ENOUGH_TO_FIT = 30
# To share something with what a user liked never counts against an item, and a rare path always counts a little.
_LEAST_OF_PRIOR = 0.1
_EITHER_WAY = "size", "top", "new"
_BATCH = 50
_NO_ENTRIES = np.zeros(0, ENTRY)


class _Caution(NamedTuple):
    precision: float
    """Of the prior."""
    floor: float
    """A choice to which the weights give less than this many times the chance of a random item counts for little."""
    sharpness: float
    """A floor makes the weights larger than those which foretell all the choices, so they are divided by this."""


# A household's questions ask for the same few choices again and again, so they are trusted less than a crowd's. Its
# weights stay sharp, as the priors are, since they need not be on the scale of what a crowd tells.
_CROWD, _HOUSEHOLD = _Caution(8.0, 4.0, 1.7), _Caution(64.0, 12.0, 1.0)


class _Question(NamedTuple):
    history: Events
    chosen: Codes
    rivals: Codes
    floors: Floats


def fit_content(
    events: Events, catalogue: CatalogueSnapshot, past: PastContexts, repeats: Mask, needed: Needed
) -> tuple[dict[Key, float], dict[Key, float]]:
    """The content features' parameters, and the weights that change for unused items. `events` go user after user."""
    random, items = np.random.default_rng(0), catalogue.in_id_order["contents"]
    events = _some_users(events.compress(chosen_ids(events, catalogue, "contents") != NONE), random)
    usage = Usage("contents", events, catalogue, past)
    # Rivals are drawn half from the catalogue and half from the events, which have the strongest.
    place = places_in(items, catalogue.size)
    odds = np.bincount(place[events["item"]], minlength=len(items)) / max(len(events), 1) + 1 / max(len(items), 1)
    odds = np.append(odds, 0)[place]
    if memory_of(usage) < CROWDED:
        caution, rounds = _HOUSEHOLD, iter([(usage, _next_choices(events, items, odds, random))])
    else:
        caution = _CROWD
        fold = np.append(random.integers(_FOLDS, size=len(items)), NONE)[place]
        rounds = (
            (
                Usage("contents", events.compress(fold[events["item"]] != number), catalogue, past),
                _hidden_choices(events, fold == number, items, odds, random),
            )
            for number in range(2 if len(items) > _LARGE_CATALOGUE else _FOLDS)
        )
    priors: dict[Key, float] = {}
    found: list[tuple[list[Key], Examples]] = []
    for known, questions in rounds:
        ranker = Ranker(known, catalogue, needed, {}, only=ContentFeature)
        keys = ranker.parameter_keys
        priors |= zip(keys, (each.prior for feature in ranker.features for each in feature.parameters), strict=True)
        while keys and (some := [*islice(questions, _BATCH)]):
            found.append((keys, _examples(ranker, some, repeats, odds, caution)))
    # Resemblance reads the same facts as the paths, but only of unused items. So the paths are fitted without it.
    examples = [examples for keys, examples in found if keys == [*priors]]
    parameters = _solve(priors, examples, caution.precision, Resemblance.name)
    return parameters, _weights_with_resemblance(parameters, examples)


def _solve(
    priors: dict[Key, float], examples: list[Examples], precision: float, fixed_signal: str = ""
) -> dict[Key, float]:
    if sum(len(part.sizes) for part in examples) < _ENOUGH_TO_FIT:
        return priors
    start = np.array([*priors.values()])
    precisions = np.array([FIXED if key.signal == fixed_signal else precision for key in priors])
    keeps_sign = np.array([key.feature not in _EITHER_WAY for key in priors])
    lowest = np.where(keeps_sign & (start > 0), _LEAST_OF_PRIOR * start, -np.inf)
    highest = np.where(keeps_sign & (start < 0), 0, np.inf)
    weights, _ = most_probable_within(examples, start, precisions, lowest, highest)
    return dict(zip(priors, (weights.round(4) + 0.0).tolist(), strict=True))


def _weights_with_resemblance(parameters: dict[Key, float], examples: list[Examples]) -> dict[Key, float]:
    """Its own weight, and how much of each other feature's sum is left to count beside it."""
    own = next((key for key in parameters if key.signal == Resemblance.name), None)
    if own is None:
        return {}
    priors = {Key(key.step, key.signal, UNUSED, ""): 1.0 for key in parameters if key != own} | {own: 0.0}
    terms = parameters | {own: 1.0}
    sums = np.array([[weight * (key.signal == each.signal) for each in priors] for key, weight in terms.items()], "f4")
    weights = _solve(
        priors,
        [part._replace(differences=part.differences.astype(np.float32) @ sums) for part in examples],
        _CROWD.precision,
    )
    return weights if weights[own] > _LEAST_OF_PRIOR else {}


def _histories(events: Events) -> list[Events]:
    return np.split(events, np.flatnonzero(np.diff(events["user"])) + 1) if len(events) else []


def _some_users(events: Events, random: np.random.Generator) -> Events:
    if len(events) <= _MOST_EVENTS:
        return events
    user = (np.diff(events["user"], prepend=NONE) != 0).cumsum()
    kept = random.random(user[-1] + 1) < max(_MOST_EVENTS / len(events), 2 * _HISTORIES / user[-1])
    return events.compress(kept[user])


def _next_choices(events: Events, items: Codes, odds: Floats, random: np.random.Generator) -> Iterator[_Question]:
    draw, stride = _Drawing(items, odds, random), max(_STRIDE, len(events) // (2 * _HISTORIES) + 1)
    for history in _histories(events):
        for end in range(len(history) - 2, 2, -stride):
            earlier = history[max(end - WINDOW, 0) : end]
            if question := draw.question(earlier, history[end : end + _HORIZON]):
                yield question


def _hidden_choices(
    events: Events, hidden: Mask, items: Codes, odds: Floats, random: np.random.Generator
) -> Iterator[_Question]:
    draw, histories = _Drawing(items[hidden[items]], odds, random), _histories(events)
    for user in random.permutation(len(histories))[:_HISTORIES]:
        history = histories[user][-WINDOW:]
        is_hidden = hidden[history["item"]]
        if question := draw.question(history.compress(~is_hidden), history.compress(is_hidden)):
            yield question


class _Drawing:
    def __init__(self, items: Codes, odds: Floats, random: np.random.Generator) -> None:
        self._items, self._odds, self._bounds, self._random = items, odds, odds[items].cumsum(), random

    def question(self, history: Events, later: Events) -> _Question | None:
        """The better a later item was liked, the likelier it is to be asked for. Returns are habit, not taste."""
        later = later.compress((later["reward"] > 0) & ~np.isin(later["item"], history["item"]))
        if not len(later) or not len(history):
            return None
        order = np.argsort(self._random.exponential(size=len(later)) / np.minimum(later["reward"], 2) ** 2)
        chosen = np.array([*dict.fromkeys(later["item"][order].tolist())][:_CHOICES])
        drawn = self._items[self._bounds.searchsorted(self._random.random(2 * _RIVALS) * self._bounds[-1])]
        had = {*history["item"].tolist(), *later["item"].tolist()}
        rivals = [item for item in dict.fromkeys(drawn.tolist()) if item not in had][:_RIVALS]
        # A choice's chance among these rivals is its chance among all the items, over that of its being drawn.
        floors = self._bounds[-1] / (len(self._items) * self._odds[chosen] * max(len(rivals), 1))
        # Among a few dozen items, every choice has a fair chance.
        floors *= len(self._items) / (len(self._items) + 2 * _RIVALS)
        return _Question(history, chosen, np.array(rivals), floors) if rivals else None


def _examples(ranker: Ranker, questions: list[_Question], repeats: Mask, odds: Floats, caution: _Caution) -> Examples:
    """A feature is linear in its parameters, so each one's term is its value with that parameter alone set to 1."""
    past, no_times, batch = ranker.usage.past, np.zeros(0), new_batch(len(questions))
    current = ranker.catalogue.service, repeats, False, no_times, no_times, np.zeros(0, np.bool_)
    tables = ranker.lists.tables(Current(*current, past.slots, past.values))
    for at, (history, chosen, rivals, _) in enumerate(questions):
        time = history["time"].item(-1)
        situation = past.slots.item(-1), past.values[-1], time, time, NONE
        start_request(batch, at, False, tables, history, _NO_ENTRIES, *situation, 0, 0)
        add_candidates(batch, at, np.append(chosen, rivals), True)
    describe_candidates(batch, ranker.line_count, len(ranker.features))
    terms = []
    for feature in ranker.features:
        for alone in np.eye(len(feature.parameters)):
            feature.use_parameters(alone, alone=True)
            feature.fill(batch)
            terms.append(_take_sums(batch, feature.first_column, min(len(feature.columns), 2)))
    values, start, parts = np.column_stack(terms), 0, []
    for _, chosen, rivals, floors in questions:
        own, others = np.split(values[start : start + len(chosen) + len(rivals)], [len(chosen)])
        offsets = np.log(odds[chosen][:, None] / odds[rivals]).astype(np.float32)
        differences = caution.sharpness * (others - own[:, None]).reshape(-1, len(terms))
        parts.append(
            Examples(
                differences,
                offsets.ravel(),
                np.full(len(chosen), len(rivals)),
                np.float32(caution.floor) * floors.astype(np.float32),
            )
        )
        start += len(chosen) + len(rivals)
    return joined_examples(parts)


@compiled
def _take_sums(batch: Batch, first: int, count: int) -> Vector:
    """The sum of some columns for each candidate of each request in turn. It sets those columns to 0 again."""
    size = 0
    for request in batch.requests:
        size += len(request.candidates)
    sums, at = np.zeros(size, np.float32), 0
    for request in batch.requests:
        for candidate in range(len(request.candidates)):
            for column in range(first, first + count):
                sums[at] += request.values[column, candidate]
                request.values[column, candidate] = 0
            at += 1
    return sums
