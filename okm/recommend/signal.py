"""The protocol that every way of ranking follows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from okm.knowledge.arrays import Codes, Floats
from okm.knowledge.base import Knowledge
from okm.model import Reason
from okm.recommend.request import Request

Outputs = Callable[[int], Mapping[str, Any]]


@dataclass(slots=True)
class Scores:
    """One value for each candidate. The functions take a candidate's position, and run for results only."""

    values: Floats
    explain: Callable[[int], list[Reason]]
    """Reasons whose contributions add up to the value."""
    outputs: Outputs | None = None
    explain_all: Callable[[Codes], list[list[Reason]]] | None = None
    """`reasons`, where it is quicker to work them out for several at once."""

    @classmethod
    def explained_together(
        cls, values: Floats, explain_all: Callable[[Codes], list[list[Reason]]], outputs: Outputs | None = None
    ) -> "Scores":
        return cls(values, lambda at: explain_all(np.array([at]))[0], outputs, explain_all)

    def reasons(self, positions: Codes) -> list[list[Reason]]:
        """For each position, its reasons, the largest first."""
        if self.explain_all:
            return self.explain_all(positions)
        return [in_order_of_size(self.explain(at)) for at in positions.tolist()]

    def at(self, positions: Codes) -> "Scores":
        """Those of some of the candidates."""
        outputs = self.outputs
        return self.explained_together(
            self.values[positions],
            lambda some: self.reasons(positions[some]),
            outputs and (lambda at: outputs(positions.item(at))),
        )


def in_order_of_size(reasons: list[Reason]) -> list[Reason]:
    return sorted(reasons, key=lambda reason: (-round(abs(reason.contribution), 9), reason.text))


class Signal(Protocol):
    """It ranks services or contents, by their codes. It is built from the knowledge, as `knowledge[Signal]`."""

    def candidates(self, request: Request) -> Codes:
        """The distinct codes worth scoring. Policies filter them, and popular ones fill a list that runs short."""

    def score(self, request: Request, candidates: Codes) -> Scores:
        """Score any codes, not only its own candidates."""


class BatchSignal:
    """The base of a signal that is quicker on several requests at once."""

    def score_batch(self, requests: Sequence[Request], extras: Sequence[Codes]) -> list[tuple[Codes, Scores]]:
        """For each request: its own candidates and the extra ones, each once, with their scores."""
        raise NotImplementedError


class ExclusiveSignal:
    """The base of a signal whose candidates are all that may be offered. Popular items do not fill its lists."""

    cause: str
    """Completes "it is ..." for an item that is not among them."""

    def candidates(self, request: Request) -> Codes:
        raise NotImplementedError


class Method(NamedTuple):
    services: Callable[[Knowledge], Signal]
    contents: Callable[[Knowledge], Signal]
