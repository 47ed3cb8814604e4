"""The generic concept map, each user's own, and the shift from the one to the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from okm.knowledge.arrays import NONE, Codes, Floats, Ragged, looked_up, numbered, numbers, summed
from okm.knowledge.base import Knowledge
from okm.knowledge.dependencies import UNCHANGED, Outcome
from okm.knowledge.fields import Parameters
from okm.knowledge.growth import Splice
from okm.knowledge.history import Events, History
from okm.knowledge.per_user import PerUser
from okm.knowledge.term_vectors import Vectors
from okm.learning.totals import entries_of
from okm.recommend.methods.concept_map.concepts import ConceptChange, Concepts, UserNotes
from okm.recommend.methods.concept_map.edges import (
    ConceptCorpus,
    Edges,
    conditional,
    joined,
    pruned,
    strongest,
    together,
)
from okm.recommend.methods.concept_map.lexicon import Lexicon

# The concepts of one user that count. A map over n concepts has up to n² edges before it is pruned.
MOST_INTERESTS = 200
_CORPORA = ["histories", "text", "catalogue"]


def _pruning(knowledge: Knowledge) -> tuple[float, int]:
    setting = knowledge[Parameters]
    return setting["concepts.weakest_edge"], int(setting["concepts.most_edges"])


def learned(knowledge: Knowledge, corpus: ConceptCorpus) -> Edges:
    return conditional(corpus, *_pruning(knowledge))


class CatalogueMap:
    """The concept map that is learned from the catalogue, with each content as one document."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._concepts, self._pruning = knowledge.follow(Concepts, self._on_concepts), _pruning(knowledge)
        self._counts = _together(self._concepts.vectors)

    def _on_concepts(self, change: ConceptChange) -> Codes | Outcome:
        """Followers are told the concepts whose edges may have changed."""
        if not len(change.items):
            return UNCHANGED
        self._counts += _together(change.after) - _together(change.before)
        return np.union1d(change.before.column, change.after.column)

    def leaving(self, concepts: Codes) -> Edges:
        return pruned(self._counts[concepts], concepts, self._counts.diagonal()[concepts], *self._pruning)


def _together(vectors: Vectors) -> Any:
    ones = np.ones(len(vectors.item))
    counts = together(ConceptCorpus(vectors.item, vectors.column, ones, ones), vectors.shape[1])
    counts.sort_indices()
    return counts


def catalogue_map(knowledge: Knowledge) -> Edges:
    return knowledge[CatalogueMap].leaving(np.arange(knowledge[Lexicon].size))


def histories_map(knowledge: Knowledge) -> Edges:
    """The concept map that is learned from histories.

    Each user is one document, weighted by how much they like each concept.
    """
    vectors, entries = knowledge[Concepts].vectors, entries_of(knowledge[History].everyone())
    owners, at = vectors.rows.gather(entries["item"])
    pairs, likings = summed((entries["user"][owners] << 32) + vectors.column[at], entries["liking"][owners])
    users, concepts = pairs >> 32, pairs & 0xFFFFFFFF
    shares = likings / np.maximum(np.bincount(entries["user"], np.abs(entries["liking"]))[users], 1e-12)
    kept = strongest(users, shares, MOST_INTERESTS)
    return learned(knowledge, ConceptCorpus(users[kept], concepts[kept], np.maximum(shares[kept], 0), shares[kept]))


class GenericMap:
    """A concept's edges are the weighted mean over the corpora that give it any."""

    def __init__(self, knowledge: Knowledge) -> None:
        lexicon, setting, rows = knowledge[Lexicon], knowledge[Parameters], knowledge.view("concept-edges")

        def edges(frame: pl.DataFrame) -> Edges:
            found = Edges(lexicon.codes(frame["from"]), lexicon.codes(frame["to"]), numbers(frame["strength"]))
            # Two IRIs may have come to stand for one concept, and then their edges have the same ends.
            total, count = joined([found]), joined([Edges(found.source, found.target, np.ones(len(frame)))])
            return total.scaled(1 / count.strength)

        self._maps = {name: edges(rows.filter(pl.col("corpus") == name)) for name in _CORPORA[:-1]}
        self._weights = [setting[f"concepts.{name}_weight"] for name in _CORPORA]
        self._size, self._catalogue = lexicon.size, knowledge.follow(CatalogueMap, self._on_edges)
        self._edges = self._merged(np.arange(lexicon.size))
        stated = rows.filter(~pl.col("corpus").is_in(_CORPORA).fill_null(False)).partition_by("user", as_dict=True)
        self.stated = {user: edges(frame) for (user,), frame in stated.items()}
        """The stated edges, by the IRI of their user. Those that hold for everyone are under None."""
        self._rows = Ragged(self._edges.source, lexicon.size)

    def _on_edges(self, sources: Codes) -> None:
        old, new = self._edges, self._merged(sources)
        splice = Splice(self._rows, sources, new.source, self._size)
        self._rows, self._edges = splice.rows, Edges(*map(splice.of, vars(old).values(), vars(new).values()))

    def leaving(self, concepts: Codes) -> Edges:
        return self._edges[self._rows.gather(concepts)[1]]

    def _merged(self, sources: Codes) -> Edges:
        maps = [*(found[np.isin(found.source, sources)] for found in self._maps.values())]
        maps.append(self._catalogue.leaving(sources))
        weighted = [(found, weight) for found, weight in zip(maps, self._weights, strict=True) if weight]
        totals = np.zeros(self._size)
        for found, weight in weighted:
            totals[np.unique(found.source)] += weight
        return joined([found.scaled(weight / totals[found.source]) for found, weight in weighted])


@dataclass(frozen=True)
class Interests:
    """What one user's contents and notes show."""

    concepts: Codes
    """Sorted concept codes."""
    likings: Floats
    """From -1 to 1: the share of the user's likings that went to what has the concept."""
    evidence: Floats
    """How many of their contents and notes have it; 0 if they do not like it."""
    edges: Edges
    """Their personal map."""


class PersonalMaps(PerUser[Interests]):
    """Each user's own concept map.

    Every content that they liked or turned down is one document, and so is each of their notes.
    """

    # A map takes up to 240 kB.
    users_kept = 1_000

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self._knowledge, self._notes = knowledge, knowledge[UserNotes].by_user
        self._vectors = knowledge.follow(Concepts, lambda change: self.forget(change.items)).vectors
        self._generic, self._half_shift = knowledge.follow(GenericMap), knowledge[Parameters]["concepts.half_shift"]

    def interests(self, user: int, recent: Events | None = None) -> Interests:
        notes = self._notes.get(self._knowledge.users.keys[user]) if user != NONE else None
        if not notes:
            return self.of(user, recent)
        events = self.history.of(user)
        return self.build(events if recent is None else np.concatenate([events, recent]), notes)

    def build(self, events: Events, notes: Sequence[Codes] = ()) -> Interests:
        entries = entries_of(events)
        entries = entries[entries["liking"] != 0]
        owners, at = self._vectors.rows.gather(entries["item"])
        written = ConceptCorpus.of(notes)
        document = np.concatenate([owners, written.document + len(entries)])
        concept = np.concatenate([self._vectors.column[at], written.concept])
        # A note counts as much as one selection does under the default rewards.
        liking = np.concatenate([entries["liking"], np.full(len(notes), 0.25)])
        concepts, column = numbered(concept)
        likings = np.bincount(column, liking[document], len(concepts)) / (np.abs(liking).sum() or 1)
        kept = strongest(np.zeros(len(concepts), np.int64), likings, MOST_INTERESTS)
        document, concept = document[kept[column]], concept[kept[column]]
        edges = learned(
            self._knowledge, ConceptCorpus(document, concept, np.ones(len(concept)), np.sign(liking[document]))
        )
        # An edge starts from a liking, so a concept that is disliked has none of its own, and keeps the generic ones.
        evidence = np.bincount(column, minlength=len(concepts)) * (likings > 1e-12)
        edges = edges[looked_up(concepts, evidence.astype(np.float64), edges.source) > 0]
        return Interests(concepts[kept], likings[kept].round(12), evidence[kept].astype(np.float64), edges)

    def leaving(self, concepts: Codes, own: Interests, user: int) -> Edges:
        """The map that holds for a user: generic at first, and personal as far as a concept has evidence.

        An edge that is stated for everyone beats those, and one that is stated for the user beats all.
        """

        def personal_share(sources: Codes) -> Floats:
            evidence = looked_up(own.concepts, own.evidence, sources)
            return evidence / np.maximum(evidence + self._half_shift, 1e-12)

        generic, personal = self._generic.leaving(concepts), own.edges[np.isin(own.edges.source, concepts)]
        edges = joined(
            [generic.scaled(1 - personal_share(generic.source)), personal.scaled(personal_share(personal.source))]
        )
        for holder in (None, *([self._knowledge.users.keys[user]] if user != NONE else [])):
            if stated := self._generic.stated.get(holder):
                edges = edges.replaced_by(stated[np.isin(stated.source, concepts)])
        return edges
