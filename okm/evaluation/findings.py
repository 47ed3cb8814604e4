"""Computes an evaluation's figures from each method's answers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from okm.evaluation import metrics
from okm.evaluation.held_out_requests import HeldOutRequest
from okm.evaluation.metrics import Estimate
from okm.knowledge.arrays import Floats

_HISTORY_BANDS = {"none": 0, "1 to 9": 1, "10 to 49": 10, "50 to 199": 50, "200 to 999": 200, "1,000 or more": 1_000}
_SERVICES_SHOWN = 12


@dataclass(frozen=True)
class MethodFindings:
    measures: Mapping[str, Estimate]
    """Keyed by the names in MEASURES."""
    gap: Estimate | None
    """This method's NDCG minus the first method's, on the same requests. None for the first method itself."""
    found_within: Sequence[float]
    """The hit rate at each list length from 1: the share of requests with a chosen item that far down the list."""

    @property
    def verdict(self) -> str | None:
        """How this method compares with the first: worse, better, or unclear if the confidence interval includes 0."""
        return self.gap and ("worse" if self.gap.high < 0 else "better" if self.gap.low > 0 else "unclear")

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: estimate._asdict() for name, estimate in self.measures.items()},
            "gap": self.gap and self.gap._asdict(),
            "verdict": self.verdict,
            "found_within": list(self.found_within),
        }


@dataclass(frozen=True)
class Slice:
    """Some of the requests, and each method's NDCG on them."""

    name: str
    requests: int
    ndcg: Mapping[str, float]


@dataclass(frozen=True)
class StepFindings:
    requests: int
    """The number of requests that were sampled and asked."""
    held_out_requests: int
    """The number of requests that the sample was drawn from."""
    users: int
    offered: int
    """The number of services or contents that could be recommended."""
    methods: Mapping[str, MethodFindings]
    slices: Mapping[str, Sequence[Slice]]
    """The requests broken down by "history", "novelty" and "service"."""

    @property
    def reference(self) -> str:
        """The method that the others are compared with."""
        return next(iter(self.methods))

    @property
    def scope(self) -> str:
        drawn = f", drawn at random from {self.held_out_requests:,}," if self.requests < self.held_out_requests else ""
        users = "1 user" if self.users == 1 else f"{self.users:,} users"
        return f"{self.requests:,} requests{drawn} by {users}; {self.offered:,} to choose from"

    @property
    def conclusion(self) -> str:
        """The verdicts in one sentence."""
        wordings = {"worse": "ranks better than", "better": "ranks worse than", "unclear": "cannot be told apart from"}
        clauses = [
            f"{words} {', '.join(names[:-1])}{' and ' * (len(names) > 1)}{names[-1]}"
            for verdict, words in wordings.items()
            if (names := [name for name, found in self.methods.items() if found.verdict == verdict])
        ]
        return f"By NDCG, {self.reference} {'; it '.join(clauses)}."

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "reference": self.reference,
            "methods": {name: found.to_json() for name, found in self.methods.items()},
            "slices": {by: [dict(vars(part)) for part in parts] for by, parts in self.slices.items()},
        }


def step_findings(
    asked: Sequence[HeldOutRequest], lists: Mapping[str, Sequence[Sequence[str]]], limit: int, total: int, offered: int
) -> StepFindings:
    """`lists` has each method's answer to each question."""
    users, units = np.unique(np.array([question.user for question in asked], object), return_inverse=True)
    if len(users) == 1:
        units = np.arange(len(asked))
    truths = [question.truth for question in asked]
    methods: dict[str, MethodFindings] = {}
    ndcg: dict[str, Floats] = {}
    for name, answers in lists.items():
        hits = metrics.hits_of(answers, truths, limit)
        values = metrics.accuracy(hits, np.array([len(truth) for truth in truths]))
        estimates = {measure: metrics.mean(each, units) for measure, each in values.items()}
        methods[name] = MethodFindings(
            {**estimates, "coverage": metrics.coverage(answers, units, offered)},
            metrics.difference(values["ndcg"], next(iter(ndcg.values())), units) if ndcg else None,
            np.logical_or.accumulate(hits, axis=1).mean(axis=0).round(6).tolist(),
        )
        ndcg[name] = values["ndcg"]
    return StepFindings(len(asked), total, len(users), offered, methods, _slices(asked, ndcg))


def _slices(asked: Sequence[HeldOutRequest], ndcg: Mapping[str, Floats]) -> dict[str, list[Slice]]:
    def cut(labels: Sequence[str | None], names: Sequence[str]) -> list[Slice]:
        masks = {name: np.array([label == name for label in labels]) for name in names}
        return [
            Slice(name, int(mask.sum()), {method: round(float(each[mask].mean()), 6) for method, each in ndcg.items()})
            for name, mask in masks.items()
            if mask.any()
        ]

    bands, kinds = list(_HISTORY_BANDS), ["new to the user", "used before"]
    band = np.searchsorted(list(_HISTORY_BANDS.values()), [question.history for question in asked], "right") - 1
    services = [question.service for question in asked]
    commonest = [name for name, _ in Counter(filter(None, services)).most_common(_SERVICES_SHOWN)]
    return {
        "history": cut([bands[at] for at in band], bands),
        "novelty": cut([kinds[question.is_repeat] for question in asked], kinds),
        "service": cut(services, commonest),
    }
