"""Measuring how well the methods rank."""

from typing import TYPE_CHECKING, Unpack

from okm.engine.part import Part
from okm.evaluation.design import Design, DesignArguments

if TYPE_CHECKING:
    from okm.engine.recommending import Step
    from okm.evaluation.findings import Evaluation


class Evaluating(Part):
    def evaluate(self, step: "Step | None" = None, **options: Unpack[DesignArguments]) -> "Evaluation":
        """Hold out events, and measure how well each method predicts them. The workspace stays as it is."""
        from okm.evaluation.trial import evaluate

        return evaluate(self.workspace, Design(step, **options))
