"""Concept maps (Kalasapur, Song and Cheng): a user's interests, carried along the map's edges to every service."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import NONE, Codes, Floats, summed
from okm.knowledge.base import Knowledge
from okm.knowledge.concepts import Concepts
from okm.knowledge.fields import Parameters
from okm.knowledge.lexicon import Lexicon
from okm.learning.concept_maps import PersonalMaps
from okm.learning.edges import Edges, carried
from okm.model import Reason
from okm.recommend.request import Request
from okm.recommend.signal import Scores
from okm.recommend.signals.bounded import Bounded, popular, popularity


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
class _Asker:
    interest: Floats
    """For each concept, its prediction times its confidence, over the size of all ratings."""
    edges: Edges
    parts: Floats
    """What each edge adds to the interest in its target."""
    liked: Collection[int]


class ConceptMap(Bounded[_Asker]):
    """A content's score is the product of the interests with its concepts, as a vector of length 1."""

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        concepts = knowledge[Concepts]
        self._vectors, self._names = concepts.vectors, concepts.lexicon.names
        item, weight = self._vectors.item, self._vectors.weight
        self._weights = weight / np.sqrt(np.bincount(item, weight**2))[item]
        self._matrix = self._vectors.matrix(self._weights)

    def prepare(self, request: Request) -> _Asker | None:
        concepts, ratings, edges = rated(request)
        if not len(concepts):
            return None
        edges, parts = carried(edges, concepts, ratings / np.abs(ratings).sum())
        interest = np.bincount(edges.target, parts, len(self._names)).astype(np.float64)
        return _Asker(interest, edges, parts, set(concepts[ratings > 0].tolist()))

    def ceilings_of(self, prepared: _Asker) -> Floats:
        values: Floats = self._matrix @ prepared.interest
        return values + popularity(self.knowledge)

    def scores_of(self, request: Request, prepared: _Asker, candidates: Codes) -> Scores:
        vectors, others = self._vectors, popular(self.knowledge, candidates)
        owners, entries = vectors.rows.gather(candidates)
        parts = self._weights[entries] * prepared.interest[vectors.column[entries]]

        # The results of one answer share most of their concepts.
        accounts = cache(lambda concept: self._account(prepared, concept))

        def explain(at: int) -> list[Reason]:
            row = vectors.rows.of(candidates[at])
            held = zip(vectors.column[row].tolist(), self._weights[row].tolist(), strict=True)
            reasons = [
                Reason(kind, weight * part, text) for code, weight in held for kind, part, text in accounts(code)
            ]
            return reasons + others.explain(at)

        return Scores(np.bincount(owners, parts, len(candidates)) + others.values, explain)

    def _account(self, asker: _Asker, concept: int) -> list[Reason]:
        """Of the interest in a concept: the user's own rating, and what reaches it, told by its largest part."""
        arriving, reasons = (asker.edges.target == concept).nonzero()[0], []
        if len(arriving) and asker.edges.source[arriving[0]] == concept:
            reasons.append(Reason("interest", float(asker.parts[arriving[0]]), self._feeling(asker, concept)))
            arriving = arriving[1:]
        parts = asker.parts[arriving]
        if total := float(parts.sum()):
            main = arriving[np.rint(parts * math.copysign(1e12, total)).argmax()]
            source, strength = int(asker.edges.source[main]), float(asker.edges.strength[main])
            link = f"{'related' if strength > 0 else 'opposed'} to {self._feeling(asker, source)}"
            rest = ", among others" if len(arriving) > 1 else ""
            reasons.append(Reason("concept", total, f"about {self._names[concept]}, which is {link}{rest}"))
        return reasons

    def _feeling(self, asker: _Asker, concept: int) -> str:
        return f"{'an interest in' if concept in asker.liked else 'a dislike of'} {self._names[concept]}"
