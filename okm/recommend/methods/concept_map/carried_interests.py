"""Concept maps (Kalasapur, Song and Cheng): a user's interests, carried along the map's edges to every service."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from okm.knowledge.arrays import NONE, Codes, Floats, Ragged, in_order, summed
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, ItemChange
from okm.knowledge.fields import Parameters
from okm.knowledge.term_vectors import Vectors
from okm.learning.totals import Population
from okm.model import Reason
from okm.recommend.best_content import by_contents
from okm.recommend.group_pruning import Grouped, Groups
from okm.recommend.methods.concept_map.concepts import ConceptChange, Concepts
from okm.recommend.methods.concept_map.edges import Edges, carried
from okm.recommend.methods.concept_map.lexicon import Lexicon
from okm.recommend.methods.concept_map.maps import PersonalMaps
from okm.recommend.pruning import popular, popularity
from okm.recommend.request import Request
from okm.recommend.signal import Scores

# A concept counts as common if at least this share of the items have it.
_COMMON = 0.02
# Items with the most interesting rare concepts are scored individually: up to this many concepts, and this many items
# in all.
_LEADING, _OUTLIERS = 32, 600
# The weights of a group's items agree to twelve places.
_TOLERANCE = 1e-10


class Rated(NamedTuple):
    """A user's ratings of concepts, learned and stated, and the edges that leave those concepts."""

    concepts: Codes
    ratings: Floats
    edges: Edges


def rated(request: Request) -> Rated:
    knowledge = request.knowledge
    maps, setting, preferences = knowledge[PersonalMaps], knowledge[Parameters], request.preferences
    own = maps.interests(request.user, request.recent)
    stated = knowledge[Lexicon].codes(preference.about for preference in preferences)
    weights = setting["alpha"] * np.array([preference.weight for preference in preferences])
    concepts, ratings = summed(
        np.concatenate([own.concepts, stated]), np.concatenate([setting["beta"] * own.likings, weights])
    )
    known = (concepts != NONE) & (ratings != 0)
    return Rated(concepts[known], ratings[known], maps.leaving(concepts[known], own, request.user))


@dataclass(frozen=True)
class _Prepared:
    interest: Floats
    """For each concept, its prediction times its confidence, over the size of all ratings."""
    edges: Edges
    parts: Floats
    """What each edge adds to the interest in its target."""
    liked: Collection[int]


class _ConceptGroups(Groups):
    """Items that have the same common concepts, with the same weights."""

    def __init__(self, items: Codes, vectors: Vectors) -> None:
        rows = vectors.of(items)
        frequency = np.bincount(rows.column, minlength=rows.shape[1])
        self.rare = (frequency > 0) & (frequency < _COMMON * len(items))
        units, rare = _unit_weights(rows.item, rows.weight), self.rare[rows.column]
        at = in_order(rows.column, np.flatnonzero(rare))
        self.holders, self.by_concept = items[rows.item[at]], Ragged(rows.column[at], rows.shape[1])
        """The items that have each rare concept."""
        self.frequency = frequency * self.rare
        # Items are grouped by a hash of their common concepts: the sum of the entries' 64-bit hashes.
        entries = pl.DataFrame({"concept": rows.column, "unit": units.round(12)}).hash_rows().to_numpy()
        hashes = np.zeros(len(items), np.uint64)
        np.add.at(hashes, rows.item, entries * ~rare)
        keys = np.unique(hashes, return_inverse=True)[1]
        order = in_order(keys, np.arange(len(items)))
        super().__init__(items[order], keys[order])
        self.of_rare = np.maximum.reduceat(np.bincount(rows.item, units * rare, len(items))[order], self.firsts)
        """For each group, the largest total weight of any member's rare concepts."""
        self.common = rows.matrix(units * ~rare)[order[self.firsts]]
        self.common.eliminate_zeros()


def _unit_weights(owners: Codes, weights: Floats) -> Floats:
    units: Floats = weights / np.sqrt(np.bincount(owners, weights**2))[owners]
    return units


class ConceptMap(Grouped[_Prepared, _ConceptGroups]):
    """Scores a content by the dot product of the user's interests and the content's unit vector of concepts."""

    max_share_searched = 0.05

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        knowledge.follow(Catalogue, self._on_items)
        concepts = knowledge.follow(Concepts, self._on_concepts)
        self._vectors, self._names = concepts.vectors, concepts.lexicon.names
        self._matrix: Any = None

    def _on_items(self, change: ItemChange) -> None:
        if change.reshaped:
            self.mark_changed(change.items)

    def _on_concepts(self, change: ConceptChange) -> None:
        self.mark_changed(change.items)
        self._matrix = None

    def prepare(self, request: Request) -> _Prepared | None:
        concepts, ratings, edges = rated(request)
        if not len(concepts):
            return None
        edges, parts = carried(edges, concepts, ratings / np.abs(ratings).sum())
        interest = np.bincount(edges.target, parts, len(self._names)).astype(np.float64)
        return _Prepared(interest, edges, parts, set(concepts[ratings > 0].tolist()))

    def grouped(self, items: Codes) -> _ConceptGroups:
        return _ConceptGroups(items, self._vectors)

    def group_ceilings(self, prepared: _Prepared, groups: _ConceptGroups) -> tuple[Floats, Codes]:
        """The items that have one of the most interesting rare concepts are outliers."""
        interest = prepared.interest * groups.rare
        leading = np.argsort(-interest) if len(interest) <= _LEADING else np.argpartition(-interest, _LEADING)
        leading = leading[: _LEADING + 1][np.argsort(-interest[leading[: _LEADING + 1]])]
        taken = int(groups.frequency[leading[:-1]].cumsum().searchsorted(_OUTLIERS))
        values: Floats = groups.common @ prepared.interest
        values += groups.of_rare * interest[leading[taken:]].max(initial=0)
        weight = abs(self.knowledge[Parameters]["popularity_weight"])
        values += weight * self.knowledge[Population].most_popularity + _TOLERANCE
        return values, groups.holders[groups.by_concept.gather(leading[:taken])[1]]

    def ceilings_of(self, prepared: _Prepared) -> Floats:
        if self._matrix is None:
            self._matrix = self._vectors.matrix(_unit_weights(self._vectors.item, self._vectors.weight))
        values: Floats = self._matrix @ prepared.interest
        return values + popularity(self.knowledge)

    def scores_of(self, request: Request, prepared: _Prepared, candidates: Codes) -> Scores:
        vectors, others = self._vectors, popular(self.knowledge, candidates)
        owners, entries = vectors.rows.gather(candidates)
        columns, units = vectors.column[entries], _unit_weights(owners, vectors.weight[entries])
        parts = units * prepared.interest[columns]

        # The results of one answer share most of their concepts.
        accounts = cache(lambda concept: self._reasons_for_concept(prepared, concept))

        def explain(at: int) -> list[Reason]:
            row = slice(*owners.searchsorted((at, at + 1)))
            held = zip(columns[row].tolist(), units[row].tolist(), strict=True)
            reasons = [
                Reason(kind, weight * part, text) for code, weight in held for kind, part, text in accounts(code)
            ]
            return reasons + others.explain(at)

        return Scores(np.bincount(owners, parts, len(candidates)) + others.values, explain)

    def _reasons_for_concept(self, prepared: _Prepared, concept: int) -> list[Reason]:
        """Explain the interest in a concept: the user's own rating, and what arrives along edges, named after the
        strongest edge.
        """
        arriving, reasons = (prepared.edges.target == concept).nonzero()[0], []
        if len(arriving) and prepared.edges.source[arriving[0]] == concept:
            reasons.append(
                Reason("interest", float(prepared.parts[arriving[0]]), self._attitude_text(prepared, concept))
            )
            arriving = arriving[1:]
        parts = prepared.parts[arriving]
        if total := float(parts.sum()):
            main = arriving[np.rint(parts * math.copysign(1e12, total)).argmax()]
            source, strength = int(prepared.edges.source[main]), float(prepared.edges.strength[main])
            link = f"{'related' if strength > 0 else 'opposed'} to {self._attitude_text(prepared, source)}"
            rest = ", among others" if len(arriving) > 1 else ""
            reasons.append(Reason("concept", total, f"about {self._names[concept]}, which is {link}{rest}"))
        return reasons

    def _attitude_text(self, prepared: _Prepared, concept: int) -> str:
        return f"{'an interest in' if concept in prepared.liked else 'a dislike of'} {self._names[concept]}"


METHOD = by_contents(ConceptMap)
