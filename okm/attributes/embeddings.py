"""Items as vectors: the operator's own from the `embedding` column, and those of the sentence model."""

import base64
import json
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from okm.attributes.field_weights import FieldWeights
from okm.attributes.postings import Postings, priorities
from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.base import Knowledge
from okm.knowledge.cache_files import digest
from okm.knowledge.dependencies import REBUILD, Outcome
from okm.knowledge.growth import extended, padded
from okm.knowledge.views import RowChange

EmbeddingMatrix = NDArray[np.float32]

SOURCES = ("embedding", "meaning")
"""The keys of the two kinds of vector, as in the setting weight.embedding."""
BUCKETS_AN_ITEM = 6

# A longer vector is projected down to this, which keeps its cosines to within about 0.05.
_WIDEST = 384
_DIRECTIONS = 512
_UNITS = 1 << 15
_ROWS_AT_ONCE = 5_000


@dataclass(frozen=True)
class EmbeddingSpace:
    """A snapshot. An item's unit vector is `scales[row] * numbers[row]`."""

    key: str
    rows: NDArray[np.int32]
    """By item, or NONE. A later item lies beyond it."""
    numbers: NDArray[np.int8]
    scales: EmbeddingMatrix
    mean: EmbeddingMatrix
    buckets: NDArray[np.int32]
    """By row: some random directions in which it points. Close vectors tend to share one."""
    postings: Postings
    """The items in each bucket."""
    weight: float
    """See FieldWeights."""


@dataclass(frozen=True)
class Embeddings:
    spaces: list[EmbeddingSpace]
    """Those sources that some item has."""

    @property
    def digest(self) -> str:
        return digest(*(f"{space.key} {space.weight} {space.mean.tobytes().hex()}" for space in self.spaces))


def current_embeddings(knowledge: Knowledge) -> Embeddings:
    weights, spaces = knowledge[FieldWeights], knowledge[EmbeddingIndex].spaces
    return Embeddings(
        [space.snapshot(weights.scale(key)) for key, space in spaces.items() if space.count and weights.scale(key)]
    )


def packed(vector: EmbeddingMatrix) -> str:
    """A sentence model's vector as the graph holds it: a signed byte for each number, in Base64."""
    return base64.b64encode(_as_bytes(vector[None]).tobytes()).decode()


class EmbeddingIndex:
    def __init__(self, knowledge: Knowledge) -> None:
        self._items = knowledge.items
        self.spaces = {key: _Space(key) for key in SOURCES}
        rows = knowledge.follow_view("embeddings", self._on_rows)
        self._apply(rows.clear(), rows)

    def _on_rows(self, change: RowChange) -> Outcome | None:
        return None if self._apply(change.old, change.new) else REBUILD

    def _apply(self, old: pl.DataFrame, new: pl.DataFrame) -> bool:
        for key, space in self.spaces.items():
            gone, come = (rows.filter(pl.col("source") == key) for rows in (old, new))
            if len(gone) or len(come):
                come = come.sort("vector").unique("item", keep="first")
                vectors = {
                    item: vector
                    for item, text in come.select("item", "vector").rows()
                    if len(vector := _read(key, text))
                }
                changed = self._items.add_all([*vectors, *gone["item"]])
                if not space.replace(changed, vectors, len(self._items)):
                    return False
        return True


class _Space:
    def __init__(self, key: str) -> None:
        self.key, self.count, self._width = key, 0, 0
        self._rows = self._buckets = np.zeros(0, np.int32)
        self._numbers, self._scales = np.zeros(0, np.int8), np.zeros(0, np.float32)
        self._total = self._priority = np.zeros(0, np.int64)
        self._postings = Postings.empty()

    def snapshot(self, weight: float) -> EmbeddingSpace:
        mean = (self._total / (_UNITS * self.count)).astype(np.float32)
        numbers, buckets = self._numbers.reshape(-1, self._width), self._buckets.reshape(-1, BUCKETS_AN_ITEM)
        return EmbeddingSpace(self.key, self._rows, numbers, self._scales, mean, buckets, self._postings, weight)

    def replace(self, changed: Codes, vectors: dict[str, EmbeddingMatrix], size: int) -> bool:
        """`changed` begins with the items of `vectors`. False if their length is not that of the vectors so far."""
        width = min(max(map(len, vectors.values()), default=self._width), _WIDEST)
        if not self._width:
            self._width, self._total = width, np.zeros(width, np.int64)
        if width != self._width:
            return False
        rows = padded(self._rows, size, NONE).copy()
        former = rows[np.unique(changed)]
        self._count(former[former != NONE], -1)
        first, listed, items = len(self._scales), list(vectors.values()), changed[: len(vectors)]
        for start in range(0, len(listed), _ROWS_AT_ONCE):
            self._append(np.array([_fitted(vector, width) for vector in listed[start : start + _ROWS_AT_ONCE]]))
        rows[changed] = NONE
        rows[items] = np.arange(first, len(self._scales))
        self._count(rows[items], 1)
        self._rows, self._priority = rows, padded(self._priority, size).copy()
        self._priority[items] = priorities(list(vectors), np.zeros(len(items), np.int64))
        starts = np.maximum(rows, 0).astype(np.int64) * BUCKETS_AN_ITEM
        spans = np.column_stack([starts, starts + (rows != NONE) * BUCKETS_AN_ITEM])
        self._postings = self._postings.updated(changed, self._buckets, spans, self._priority)
        return True

    def _append(self, vectors: EmbeddingMatrix) -> None:
        numbers = _as_bytes(vectors)
        exact = numbers.astype(np.float32)
        # The directions have only 1 and -1, so these sums are whole numbers, and the same in any batch.
        along = exact @ _signs(self._width, _DIRECTIONS)
        strength = np.abs(along).astype(np.int64) * _DIRECTIONS + np.arange(_DIRECTIONS)
        strongest = np.sort(np.argpartition(-strength, BUCKETS_AN_ITEM)[:, :BUCKETS_AN_ITEM])
        buckets = 2 * strongest + (np.take_along_axis(along, strongest, 1) > 0)
        self._numbers = extended(self._numbers, numbers.ravel())
        self._scales = extended(self._scales, 1 / np.maximum(np.linalg.norm(exact, axis=1), 1))
        self._buckets = extended(self._buckets, buckets.ravel().astype(np.int32))

    def _count(self, rows: NDArray[np.int32], sign: int) -> None:
        self.count += sign * len(rows)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[start : start + _ROWS_AT_ONCE]
            units = self._numbers.reshape(-1, self._width)[part] * self._scales[part, None]
            self._total += sign * np.rint(units * _UNITS).astype(np.int64).sum(0)


def _read(key: str, text: str) -> EmbeddingMatrix:
    """Empty for a text that is no vector, which only RDF or SPARQL can have stored."""
    try:
        if key == "meaning":
            return np.frombuffer(base64.b64decode(text.partition(" ")[2]), np.int8).astype(np.float32)
        vector = np.array(json.loads(text), np.float64).ravel()
    except (ValueError, TypeError, OverflowError, RecursionError):
        return np.zeros(0, np.float32)
    is_usable = np.isfinite(vector).all() and vector.any()
    return (vector / np.abs(vector).max() if is_usable else vector[:0]).astype(np.float32)


def _fitted(vector: EmbeddingMatrix, width: int) -> EmbeddingMatrix:
    return vector @ _signs(len(vector), width) if len(vector) > width else np.pad(vector, (0, width - len(vector)))


def _as_bytes(vectors: EmbeddingMatrix) -> NDArray[np.int8]:
    largest = np.maximum(np.abs(vectors).max(1, keepdims=True), 1e-30)
    scaled: NDArray[np.int8] = np.rint(vectors / largest * 127).astype(np.int8)
    return scaled


@cache
def _signs(rows: int, columns: int) -> EmbeddingMatrix:
    return np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (rows, columns))
