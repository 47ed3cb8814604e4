"""Finds what is like the user's last choice among the candidates that have been scored for them.

`similar_to` compares one item with the whole catalogue, which would take longer than all the rest of a page.
"""

from math import sqrt
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from okm.attributes.entry_text import attribute_text
from okm.attributes.index import ENTRY, current_attributes
from okm.attributes.labels import Labels
from okm.compiling import Ints, Vector, compiled, helper
from okm.knowledge.arrays import NONE, Codes, Floats
from okm.knowledge.base import Knowledge
from okm.recommend.blend.features.neighbours import Neighbours
from okm.recommend.blend.model_cache import Model
from okm.recommend.plan import Plan
from okm.recommend.policy import Policy
from okm.recommend.ranking import leading

# An item that one of these keeps out must not be named in a title either.
_NOT_TO_BE_NAMED = ("disliked", "age", "blocked", "unrated", "unlisted", "vetoed", "service")
_EVENTS_READ = 20
_LEAST_LIKENESS, _TASTE_WEIGHT, _MOST = 0.15, 0.1, 100
_ANY = Policy([], None)
# A word counts for less than a fact.
_WORD_WEIGHT = 0.5

Entries = Annotated[NDArray[Any], ENTRY]
Spans = Annotated[Codes, 2]


class Alike(NamedTuple):
    positions: Codes
    """Among the candidates, the most alike first."""
    likeness: Floats
    """By candidate."""
    shared: Codes
    """By candidate: its entry that counts most, or NONE if people's histories count more."""


def last_choice(plan: Plan) -> int:
    """The latest item that the user was pleased with, or NONE."""
    events = plan.request.events[-_EVENTS_READ:]
    items = events["item"][(events["reward"] >= 1) & (events["item"] != NONE)]
    if bars := [bar for bar in plan.policy.bars if bar.name in _NOT_TO_BE_NAMED]:
        items = items[Policy(bars, None).allows(items)]
    return items.item(-1) if len(items) else NONE


def alike(plan: Plan, seed: int, candidates: Codes, values: Floats) -> Alike:
    knowledge = plan.request.knowledge
    attributes, model = knowledge[current_attributes], knowledge[Model]
    model.refresh()
    neighbours = next(feature for feature in model.ranker("contents").features if isinstance(feature, Neighbours))
    tables = attributes.entries, attributes.spans, knowledge[_rarities], *neighbours.around(seed)
    likeness, shared = _likeness(seed, np.ascontiguousarray(candidates, np.int64), *tables)
    # Among items that are about as alike, the user's taste decides.
    merit = np.where(likeness >= _LEAST_LIKENESS, likeness + _TASTE_WEIGHT * values / (1 + np.abs(values)), -np.inf)
    count = min(int(np.count_nonzero(merit > -np.inf)), _MOST)
    return Alike(leading(merit, _ANY, plan.tie_rank, candidates, count), likeness, shared)


def shared_text(knowledge: Knowledge, entry: int) -> str:
    return attribute_text(knowledge[current_attributes], knowledge[Labels], entry)


def _rarities(knowledge: Knowledge) -> Vector:
    """By attribute. One that every item has, or only one, says nothing of likeness."""
    shares = knowledge[current_attributes].shares
    return np.where(shares > 0, -np.log(np.clip(shares, 1e-9, 1)), 0).astype(np.float32)


@helper
def _value(entries: Entries, spans: Spans, rarities: Vector, item: int, at: int) -> float:
    return float(entries[at].weight * rarities[entries[at].attribute] * (1.0 if at < spans[item, 1] else _WORD_WEIGHT))


@compiled
def _likeness(
    seed: int,
    candidates: Codes,
    entries: Entries,
    spans: Spans,
    rarities: Vector,
    linked: Ints,
    strengths: Vector,
) -> tuple[Floats, Codes]:
    """A likeness is the cosine of two items' attributes, plus that of their places in people's histories."""
    likeness, shared = np.zeros(len(candidates)), np.full(len(candidates), NONE, np.int64)
    first, end = (spans[seed, 0], spans[seed, 2]) if seed < len(spans) else (0, 0)
    # Most attributes are not the seed's, and a table of their low bits tells so without a search.
    may_share, seed_size = np.zeros(1024, np.bool_), 0.0
    for own in range(first, end):
        may_share[entries[own].attribute & 1023] = True
        seed_size += _value(entries, spans, rarities, seed, own) ** 2
    for number in range(len(candidates)):
        item, product, size, largest = candidates[number], 0.0, 0.0, 0.0
        if item == seed:
            continue
        for at in range(spans[item, 0], spans[item, 2]) if item < len(spans) else range(0):
            value = _value(entries, spans, rarities, item, at)
            size += value * value
            for own in range(first, end if may_share[entries[at].attribute & 1023] else first):
                if entries[own].attribute == entries[at].attribute:
                    part = value * _value(entries, spans, rarities, seed, own)
                    product += part
                    if part > largest:
                        largest, shared[number] = part, at
        likeness[number] = product / sqrt(size * seed_size) if product else 0
        for link in range(len(linked)):
            if linked[link] == item:
                shared[number] = NONE if strengths[link] > likeness[number] else shared[number]
                likeness[number] += min(strengths[link], 1)
        likeness[number] = np.rint(likeness[number] * 1e6) / 1e6
    return likeness, shared
