"""The arithmetic of concept maps (Kalasapur, Song and Cheng). An edge is P(j is liked | i is liked)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from okm.knowledge.arrays import NO_CODES, Codes, Floats, Mask, looked_up, numbered, summed

# Strengths are stored, and therefore compared, with this many decimal places.
_PLACES = 6


class ConceptCorpus(NamedTuple):
    """Entries of (document, concept), in flat arrays."""

    document: Codes
    concept: Codes
    about: Floats
    """How far the document is about the concept; at least 0."""
    occurs: Floats
    """1 where the concept occurs in it; below 0 where it does so as something disliked."""

    @classmethod
    def of(cls, documents: Sequence[Codes]) -> Self:
        """Documents that are about every concept that they have."""
        owners = np.repeat(np.arange(len(documents)), [len(found) for found in documents])
        return cls(owners, np.concatenate([NO_CODES, *documents]), np.ones(len(owners)), np.ones(len(owners)))


@dataclass(frozen=True)
class Edges:
    source: Codes
    target: Codes
    strength: Floats

    def __getitem__(self, chosen: Codes | Mask) -> "Edges":
        return Edges(self.source[chosen], self.target[chosen], self.strength[chosen])

    @property
    def pairs(self) -> Codes:
        return (self.source << 32) + self.target

    def scaled(self, by: Floats | float) -> "Edges":
        return Edges(self.source, self.target, self.strength * by)

    def replaced_by(self, others: "Edges") -> "Edges":
        return joined([self[~np.isin(self.pairs, others.pairs)], others]) if len(others.source) else self


NO_EDGES = Edges(NO_CODES, NO_CODES, np.zeros(0))


def joined(parts: Sequence[Edges]) -> Edges:
    """Merge sets of edges, sorted by source and target. The strengths of equal edges are added."""
    parts = [NO_EDGES, *parts]
    pairs, strength = summed(np.concatenate([p.pairs for p in parts]), np.concatenate([p.strength for p in parts]))
    return Edges(pairs >> 32, pairs & 0xFFFFFFFF, strength)


def conditional(corpus: ConceptCorpus, weakest: float, most: int) -> Edges:
    """P(j occurs | a document is about i) for i ≠ j, pruned to each concept's strongest edges."""
    if not len(corpus.concept):
        return NO_EDGES
    concepts, column = numbered(corpus.concept)
    counts = together(corpus._replace(concept=column), len(concepts))
    totals = np.bincount(column, corpus.about).astype(np.float64)
    edges = pruned(counts, np.arange(len(concepts)), totals, weakest, most)
    return Edges(concepts[edges.source], concepts[edges.target], edges.strength)


def together(corpus: ConceptCorpus, size: int) -> Any:
    """The co-occurrence counts as a sparse matrix: how often each concept occurs in the documents about each other
    concept.
    """
    from scipy.sparse import csr_array

    shape = (size, int(corpus.document.max(initial=0)) + 1)
    about = csr_array((corpus.about, (corpus.concept, corpus.document)), shape)
    return about @ csr_array((corpus.occurs, (corpus.document, corpus.concept)), shape[::-1])


def pruned(counts: Any, sources: Codes, totals: Floats, weakest: float, most: int) -> Edges:
    """The edges from some concepts, given their rows of `together` and how many documents are about each."""
    counts.sort_indices()
    row = np.repeat(np.arange(len(sources)), np.diff(counts.indptr))
    edges = Edges(sources[row], counts.indices.astype(np.int64), (counts.data / totals[row]).round(_PLACES))
    edges = edges[(edges.source != edges.target) & (np.abs(edges.strength) >= max(weakest, 10.0**-_PLACES))]
    return edges[strongest(edges.source, edges.strength, most)]


def strongest(groups: Codes, values: Floats, most: int) -> Mask:
    """Mark the `most` largest absolute values in each group. `groups` must be sorted. The earlier value wins a tie."""
    sizes = np.rint(np.abs(values) * 10**_PLACES).astype(np.int64)
    order = np.argsort((groups << 32) - sizes, kind="stable")
    kept = np.zeros(len(groups), np.bool_)
    kept[order] = np.arange(len(groups)) - groups.searchsorted(groups) < most
    return kept


def carried(edges: Edges, rated: Codes, ratings: Floats) -> tuple[Edges, Floats]:
    """The edges that carry ratings, with W_ij·R_i for each. Every rated concept gets an edge of strength 1 to itself.

    A negative edge says that liking i means disliking j. It does not say that disliking i means liking j.
    """
    rating = looked_up(rated, ratings, edges.source)
    used = (edges.source != edges.target) & (edges.strength != 0) & ((edges.strength > 0) | (rating > 0))
    edges = Edges(
        np.concatenate([rated, edges.source[used]]),
        np.concatenate([rated, edges.target[used]]),
        np.concatenate([np.ones(len(rated)), edges.strength[used]]),
    )
    return edges, edges.strength * np.concatenate([ratings, rating[used]])


def predicted(edges: Edges, rated: Codes, ratings: Floats) -> tuple[Codes, Floats, Floats]:
    """The concepts that the rated ones reach, with P_j = Σ W_ij·R_i / Σ |W_ij| and that divisor, the confidence."""
    edges, parts = carried(edges, rated, ratings)
    concepts, confidence = summed(edges.target, np.abs(edges.strength))
    return concepts, summed(edges.target, parts)[1] / confidence, confidence
