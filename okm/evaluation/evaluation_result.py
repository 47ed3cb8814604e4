"""The result of an evaluation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from okm.evaluation import metrics
from okm.evaluation.findings import StepFindings


@dataclass(frozen=True)
class Evaluation:
    split: str
    """A description of how the events were split."""
    events: int
    held_out: int
    limit: int
    seed: int
    steps: Mapping[str, StepFindings]
    """A step that the events cannot measure is left out, and a note says why."""
    notes: Sequence[str]

    def to_json(self) -> dict[str, Any]:
        steps = {step: found.to_json() for step, found in self.steps.items()}
        return {**vars(self), "confidence": metrics.CONFIDENCE, "steps": steps, "notes": list(self.notes)}

    def to_html(self) -> str:
        """Return a self-contained HTML page with plots."""
        from okm.evaluation.html_report import page

        return page(self)
