"""Lays out a user's concept map. The same map always gives the same picture."""

from typing import NamedTuple

import numpy as np

from okm.records.learned_profile import ConceptView

WIDTH, HEIGHT = 720, 440
_ROUNDS, _LABEL_CHARACTERS = 120, 22
# The room that a concept and its label need.
_BOX = np.array([124.0, 62.0])


class ConceptNode(NamedTuple):
    name: str
    label: str
    liking: float | None
    x: float
    y: float
    radius: float


class Arrow(NamedTuple):
    source: ConceptNode
    target: ConceptNode
    strength: float
    path: str


def height_for(concepts: int) -> int:
    return min(80 + 24 * concepts, HEIGHT)


def laid_out(view: ConceptView) -> tuple[list[ConceptNode], list[Arrow]]:
    """Stress majorization (Gansner, Koren and North, 2004), after which concepts that overlap are pushed apart."""
    if not view.concepts:
        return [], []
    points = _spread(_placed(_path_lengths(view)))
    strongest = max(abs(concept.liking or 0) for concept in view.concepts) or 1
    nodes = [
        ConceptNode(name, _label(name), liking, x, y, round(5 + 12 * (abs(liking or 0) / strongest) ** 0.5, 1))
        for (name, liking), (x, y) in zip(view.concepts, points.round(1).tolist(), strict=True)
    ]
    arrows = []
    for source, target, strength in view.edges:
        along = (points[target] - points[source]) / max(float(np.linalg.norm(points[target] - points[source])), 1e-9)
        start, end = points[source] + along * nodes[source].radius, points[target] - along * (nodes[target].radius + 3)
        # A bend keeps the two directions between a pair apart.
        bend = (start + end) / 2 + 9 * np.array([along[1], -along[0]])
        path = "M{:.1f} {:.1f}Q{:.1f} {:.1f} {:.1f} {:.1f}".format(*start, *bend, *end)
        arrows.append(Arrow(nodes[source], nodes[target], strength, path))
    return nodes, arrows


def _label(name: str) -> str:
    name = name.removeprefix("series ")
    return name if len(name) <= _LABEL_CHARACTERS else name[: _LABEL_CHARACTERS - 1] + "…"


def _path_lengths(view: ConceptView) -> np.ndarray:
    """Concepts with no path between them stand a little further apart than most that have one."""
    lengths = np.full((len(view.concepts),) * 2, 3.2)
    for source, target, strength in view.edges:
        lengths[source, target] = lengths[target, source] = min(lengths[source, target], 1.6 - 0.6 * min(strength, 1))
    np.fill_diagonal(lengths, 0)
    for via in range(len(lengths)):
        lengths = np.minimum(lengths, lengths[:, via, None] + lengths[via])
    return lengths


def _placed(lengths: np.ndarray) -> np.ndarray:
    squared = lengths**2
    centred = squared.mean(0) + squared.mean(1)[:, None] - squared - squared.mean()
    turns = np.arange(len(lengths)) * 2.4
    points = np.linalg.eigh(centred)[1][:, [-1, -2 % len(lengths)]] + 0.05 * np.c_[np.cos(turns), np.sin(turns)]
    weights = np.divide(1, squared, out=np.zeros_like(squared), where=squared > 0)
    for _ in range(_ROUNDS):
        apart = points[:, None] - points
        wanted = points + apart * (lengths / np.maximum(np.linalg.norm(apart, axis=2), 1e-9))[..., None]
        points = (points + (weights[..., None] * wanted).sum(1) / np.maximum(weights.sum(1), 1e-9)[:, None]) / 2
    return np.asarray(points)


def _spread(points: np.ndarray) -> np.ndarray:
    low, high = np.array([76.0, 26.0]), np.array([WIDTH - 76.0, height_for(len(points)) - 40.0])
    extent = np.maximum(np.ptp(points, axis=0), 1.5)
    points = (low + high) / 2 + (points - (points.max(0) + points.min(0)) / 2) / extent * (high - low)
    for _ in range(_ROUNDS):
        apart = (points[:, None] - points) / _BOX
        distance = np.maximum(np.linalg.norm(apart, axis=2, keepdims=True), 1e-9)
        points = np.clip(points + 0.4 * _BOX * (apart / distance * np.maximum(1 - distance, 0)).sum(1), low, high)
    return np.asarray(points)
