"""Fits the weights: each user's later choices are predicted from their earlier ones, by a softmax over the candidates.

The examples go through the same stages as requests do, with tables that never saw the events to be predicted.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import exp

import numpy as np

from okm.compiling import Ints, Matrix, Vector, compiled
from okm.knowledge.arrays import NONE, Codes, Floats, Mask
from okm.knowledge.history import Events
from okm.learning.totals import ENTRY
from okm.recommend.blend.batch import Batch
from okm.recommend.blend.candidates import WANTED, add_candidates, candidate_of
from okm.recommend.blend.catalogue_snapshot import STEPS, CatalogueSnapshot
from okm.recommend.blend.content_fitting import fit_content
from okm.recommend.blend.crowd_usage import PastContexts, Usage, chosen_ids
from okm.recommend.blend.factors import one_blas_thread
from okm.recommend.blend.item_lists import Current
from okm.recommend.blend.quotas import fitted_quotas
from okm.recommend.blend.ranker import Needed, Ranker
from okm.recommend.blend.relevance import relevance
from okm.recommend.blend.scoring import bent, decay_factors
from okm.recommend.blend.softmax import FIXED, Examples, joined_examples, most_probable_within, pruned
from okm.recommend.blend.stored import Key
from okm.recommend.blend.user_history import new_batch, start_request

# These bound a fit's time and memory, however many events there are: the events that one round holds out, the rounds,
# and the events that all the rounds together build their tables from.
HELD_OUT, ROUNDS, _EVENTS_READ = 8000, 3, 1_000_000
# Each example has the chosen option and about this many others.
RIVALS = 20
# One user's choices are not independent, so many examples say less than their number suggests. The prior's precision
# therefore grows by 1 for each so many.
PRIOR_PRECISION, _EXAMPLES_FOR_MORE = 6.0, 1500
# With fewer examples than the first the priors stand. With fewer than the second, no dimension can be told useless.
_ENOUGH_TO_FIT, _ENOUGH_TO_PRUNE = 30, 200
# From this many, an optional feature that shows no bearing on the choices gets no weight, and so costs no time.
_ENOUGH_TO_DROP = 1000
_BATCH, _BATCHES_JOINED = 8, 100
_NO_ENTRIES = np.zeros(0, ENTRY)


@dataclass(frozen=True)
class TrainingData:
    """All that a fit reads. No later write reaches it, so the fit can run in any thread."""

    events: Events
    """User after user, each in order."""
    catalogue: CatalogueSnapshot
    past: PastContexts
    repeats: Mask
    needed: Needed


@dataclass(frozen=True)
class Round:
    """Positions in the events."""

    known: Mask
    """The events that the tables are built from."""
    targets: Codes
    """The events to predict."""
    history_starts: Codes
    history_ends: Codes


def fit_weights(data: TrainingData) -> dict[Key, float]:
    with one_blas_thread():
        return _fit_weights(data)


def _fit_weights(data: TrainingData) -> dict[Key, float]:
    content, for_unused = fit_content(data.events, data.catalogue, data.past, data.repeats, data.needed)
    weights, has_times = dict(content), 2 * int(np.isfinite(data.events["time"]).sum()) >= len(data.events)
    for step in STEPS:
        random, examples, ranker = np.random.default_rng(0), [], None
        for round in _rounds(data.events, random) if len(data.catalogue.in_id_order[step]) > 1 else ():
            usage = Usage(step, data.events.compress(round.known), data.catalogue, data.past)
            ranker = Ranker(usage, data.catalogue, data.needed, content)
            parts = _examples(data, ranker, round, random)
            while some := [*islice(parts, _BATCHES_JOINED)]:
                examples.append(joined_examples(some))
        if ranker is None:
            ranker = Ranker(Usage(step, data.events[:0], data.catalogue, data.past), data.catalogue, data.needed, {})
        weights |= zip(ranker.keys, _solve(ranker, examples, has_times).round(4).tolist(), strict=True)
        if step == "contents" and examples:
            examples.clear()
            weights |= _quotas(data, Ranker(usage, data.catalogue, data.needed, weights), round, random)
    return weights | for_unused


def _quotas(data: TrainingData, ranker: Ranker, round: Round, random: np.random.Generator) -> dict[Key, float]:
    some = random.permutation(len(round.targets))
    shuffled = Round(round.known, round.targets[some], round.history_starts[some], round.history_ends[some])
    batches = (batch for batch, _ in _scored(data, ranker, shuffled))
    quotas = fitted_quotas(len(ranker.quota_keys), batches, ranker.weighting, ranker.screening_lines)
    return dict(zip(ranker.quota_keys, quotas, strict=False))


def _rounds(events: Events, random: np.random.Generator) -> Iterator[Round]:
    """Each round holds out the latest events that are left of some users, at most a quarter of them.

    Half are predicted from all the events before them, and half from an earlier point, since requests come both in
    mid-session and long after the last known event.
    """
    starts = np.flatnonzero(np.diff(events["user"], prepend=NONE - 1))
    ends, known = np.append(starts[1:], len(events))[: len(starts)], np.ones(len(events), np.bool_)
    rounds = min(max(_EVENTS_READ // max(len(events), 1), 1), ROUNDS)
    budget = HELD_OUT * min(ROUNDS // rounds, 2)
    for _ in range(rounds):
        sizes = np.minimum((ends - starts + 2) // 4, max(budget // max(len(starts), 1), 5))
        users = random.permutation(np.flatnonzero(sizes))
        users = np.sort(users[sizes[users].cumsum() <= budget])
        if sizes[users].sum() < _ENOUGH_TO_FIT:
            return
        ends[users] -= sizes[users]
        user = users.repeat(sizes[users])
        later = np.arange(len(user)) - (sizes[users].cumsum() - sizes[users]).repeat(sizes[users])
        known = known.copy()
        known[ends[user] + later] = False
        seen = np.where(random.random(len(user)) < 0.5, later, random.integers(later + 1))
        yield Round(known, ends[user] + later, starts[user], ends[user] + seen)


def _examples(data: TrainingData, ranker: Ranker, round: Round, random: np.random.Generator) -> Iterator[Examples]:
    for batch, chosen in _scored(data, ranker, round):
        dice = random.random(4096)
        yield Examples(*_draw_examples(batch, chosen, ranker.decays, ranker.lines, ranker.knees, dice, RIVALS))


def _scored(data: TrainingData, ranker: Ranker, round: Round) -> Iterator[tuple[Batch, Codes]]:
    """The requests that a round's events stand for, a batch at a time, with what was chosen."""
    step, past, no_times = ranker.usage.step, data.past, np.zeros(0)
    current = data.catalogue.service, data.repeats, False, no_times, no_times, np.zeros(0, np.bool_)
    tables, targets = ranker.lists.tables(Current(*current, past.slots, past.values)), data.events.take(round.targets)
    chosen, services = chosen_ids(targets, data.catalogue, step), data.catalogue.in_id_order["services"]
    situations, times = np.minimum(targets["situation"], len(past.slots) - 1).tolist(), targets["time"].tolist()
    usable = np.flatnonzero((chosen != NONE) & (targets["reward"] >= 0))
    for first in range(0, len(usable), _BATCH):
        batch = new_batch(len(part := usable[first : first + _BATCH]))
        for at, target in enumerate(part.tolist()):
            history, time = data.events[round.history_starts[target] : round.history_ends[target]], times[target]
            slot, context = past.slots.item(situations[target]), past.values[situations[target]]
            wanted = WANTED if step == "contents" else len(services)
            start_request(batch, at, False, tables, history, _NO_ENTRIES, slot, context, time, time, NONE, wanted, 0)
            if step == "services":
                add_candidates(batch, at, services, True)
        ranker.propose(batch)
        ranker.score(batch)
        yield batch, chosen[part]


@compiled
def _draw_examples(
    batch: Batch, chosen: Codes, decays: Ints, lines: Ints, knees: Vector, dice: Floats, rivals: int
) -> tuple[Matrix, Vector, Codes, Vector]:
    """The fields of Examples, for the requests whose choice is among their candidates.

    Rivals that score well under the priors are the likeliest to be drawn, since they teach the most.
    """
    room = 0
    for request in batch.requests:
        room += min(len(request.candidates), 4 * rivals)
    differences, offsets = np.empty((room, len(decays)), np.float32), np.empty(room, np.float32)
    sizes, examples, count, thrown = np.zeros(len(chosen), np.int64), 0, 0, 0
    for number in range(len(chosen)):
        request = batch.requests[number]
        target, values, scores = candidate_of(request, chosen[number]), request.values, request.learned
        if target == NONE or len(scores) < 2:
            continue
        factors, best, total, chances = decay_factors(request.gap), -np.inf, 0.0, np.empty(len(scores))
        for score in scores:
            best = max(best, score)
        for at in range(len(scores)):
            chances[at] = exp((scores[at] - best) / 2)
            total += chances[at]
        for at in range(len(scores)):
            chances[at] = (
                min(rivals * (0.7 * chances[at] / total + 0.3 / len(scores)), 1) if len(scores) > rivals else 1
            )
        for at in range(len(scores)):
            thrown += 1
            if at != target and dice[thrown % len(dice)] < chances[at] and sizes[examples] < 4 * rivals:
                for column in range(len(decays)):
                    line, knee = lines[column], knees[column]
                    difference = bent(values[line, at], knee) - bent(values[line, target], knee)
                    differences[count, column] = difference * factors[decays[column]]
                offsets[count] = np.log(chances[target] / chances[at])
                sizes[examples] += 1
                count += 1
        examples += sizes[examples] > 0
    return differences[:count].copy(), offsets[:count].copy(), sizes[:examples], np.zeros(examples, np.float32)


def _solve(ranker: Ranker, examples: list[Examples], has_times: bool) -> Floats:
    priors = np.array([column.prior for column in ranker.columns], np.float64)
    count = sum(len(part.sizes) for part in examples)
    if count < _ENOUGH_TO_FIT:
        return priors
    fixed = {feature.name for feature in ranker.features if feature.needs_times and not has_times}
    signals = np.array([key.signal for key in ranker.keys])
    is_fitted = np.array([column.fitted for column in ranker.columns]) & ~np.isin(signals, [*fixed])
    precision = np.where(is_fitted, PRIOR_PRECISION + count / _EXAMPLES_FOR_MORE, FIXED)
    highest = np.array([column.highest for column in ranker.columns])
    weights, covariance = most_probable_within(examples, priors, precision, np.full(len(priors), -np.inf), highest)
    if count < _ENOUGH_TO_PRUNE:
        return weights
    # A relevant dimension could fail the test only because the column `together` says the same.
    usage = ranker.usage
    doubtful = (name for name, bears in zip(usage.dimensions, usage.table(relevance), strict=True) if not bears)
    groups = [np.flatnonzero([key.about == name for key in ranker.keys]) for name in doubtful]
    if count >= _ENOUGH_TO_DROP:
        groups += [np.flatnonzero(is_fitted & (signals == each.name)) for each in ranker.features if each.is_optional]
    return pruned(weights, covariance, priors, precision, [group for group in groups if len(group)])
