"""Nearness, in latent factors, to the user's latest items and to all of them."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from okm.compiling import Matrix, compiled, prefetch, summing_helper
from okm.knowledge.arrays import NONE
from okm.knowledge.cache_files import Arrays
from okm.recommend.blend.batch import SPANS, Batch
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.factors import singular_vectors, trust, usage_matrix
from okm.recommend.blend.feature import Column, Feature, above, just_now
from okm.recommend.blend.user_history import recent_events
from okm.recommend.blend.wording import Wording

_FACTORS = 32
_Bytes = Annotated[NDArray[np.int8], 2]
_UNITS = 127


class Taste(Feature):
    name, reason = "taste", "neighbours"
    screens = True
    is_optional = True
    columns = (
        *map(Column, SPANS, (0.0, 0.5, 0.5)),
        Column("all", 0.5),
        *map(just_now, SPANS, (0.5, 0.0, 0.0)),
        *(above(span, 0.3) for span in SPANS),
    )

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        self._vectors = usage.table(_as_bytes)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self._vectors)

    def explain(self, words: Wording, candidate: int, helps: bool, first: int, second: int, /) -> str:
        if not helps:
            return "its audience differs from that of the latest choices"
        nearest = _nearest_recent(words.batch, words.at, candidate, self._vectors)
        if nearest == NONE:
            return "its audience is like that of earlier choices"
        return f"shares its audience with {words.option(nearest)}"


@compiled
def _fill(batch: Batch, column: int, vectors: _Bytes) -> None:
    for request in batch.requests:
        history, recent, candidates, values = (
            request.history,
            recent_events(request),
            request.candidates,
            request.values,
        )
        if not len(history):
            continue
        for choice in request.choices:
            prefetch(vectors, choice.row)
        for candidate in candidates:
            prefetch(vectors, candidate.row)
        tastes = np.zeros((len(SPANS) + 1, _FACTORS), np.float32)
        for at in range(len(recent)):
            for span in range(len(SPANS)):
                share = request.recent_shares[span, at] / np.float32(_UNITS**2)
                for factor in range(_FACTORS):
                    tastes[span, factor] += share * np.float32(vectors[np.uint32(recent[at].row), factor])
        for event in history:
            share = np.float32(event.liking / (len(history) * _UNITS**2))
            for factor in range(_FACTORS):
                tastes[len(SPANS), factor] += share * np.float32(vectors[np.uint32(event.row), factor])
        _project(tastes, vectors, candidates, values[column : column + len(tastes)])


@summing_helper
def _project(tastes: Matrix, vectors: _Bytes, candidates: Any, values: Matrix) -> None:
    for at in range(len(candidates)):
        row = np.uint32(candidates[at].row)
        last = few = many = every = np.float32(0)
        for factor in range(_FACTORS):
            value = np.float32(vectors[row, factor])
            last, few = last + tastes[0, factor] * value, few + tastes[1, factor] * value
            many, every = many + tastes[2, factor] * value, every + tastes[3, factor] * value
        values[0, at], values[1, at], values[2, at], values[3, at] = last, few, many, every


@compiled
def _nearest_recent(batch: Batch, at: int, candidate: int, vectors: _Bytes) -> int:
    request = batch.requests[at]
    own, found, nearest = request.candidates[candidate], NONE, 0
    for event in recent_events(request):
        cosine = 0
        for factor in range(_FACTORS):
            cosine += int(vectors[event.row, factor]) * int(vectors[own.row, factor])
        if cosine > nearest and event.id != own.id:
            found, nearest = event.id, cosine
    return found


def latent_factors(usage: Usage) -> Matrix:
    """By row."""
    found: Matrix = usage.saved("taste", _unit_vectors)["vectors"]
    return found


def _as_bytes(usage: Usage) -> _Bytes:
    """A request reads over a hundred rows at random, and waits less for memory if they are short."""
    found: _Bytes = np.rint(usage.table(latent_factors) * _UNITS).astype(np.int8)
    return found


def _unit_vectors(usage: Usage) -> Arrays:
    used = usage_matrix(usage)
    damped = used.multiply((used.sum(1)[:, None] + 1) ** -0.25).multiply((used.sum(0) + 1) ** -0.5)
    vectors, power = singular_vectors(damped.tocsr().astype(np.float32), _FACTORS)
    vectors *= power**0.25
    vectors *= trust(usage) ** 0.5 / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)
    padded = np.zeros((usage.blank + 1, _FACTORS), np.float32)
    padded[:-1, : vectors.shape[1]] = vectors
    return {"vectors": padded}
