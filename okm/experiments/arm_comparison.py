"""Compares the arms of an experiment. Users are what was assigned at random, so each user is one observation."""

import math
from typing import Any, NamedTuple, cast

import numpy as np

from okm.knowledge.arrays import Floats
from okm.summaries import ArmComparison, ExperimentVerdict, Interval

# People look at a report many times and act on the first good news, so 95% would mislead too often.
CONFIDENCE = 0.99
# Below these, the means are too far from normally distributed for the intervals to hold.
LEAST_USERS, LEAST_CHOOSERS = 30, 20


class ArmEstimate(NamedTuple):
    value: float
    variance: float
    users: int

    def minus(self, other: "ArmEstimate") -> "ArmEstimate":
        """The smaller arm gives the degrees of freedom, which errs on the side of a wider interval."""
        return ArmEstimate(self.value - other.value, self.variance + other.variance, min(self.users, other.users))

    def interval(self) -> tuple[float, float]:
        from scipy.special import stdtrit

        margin = float(stdtrit(self.users - 1, (1 + CONFIDENCE) / 2)) * math.sqrt(self.variance)
        return self.value - margin, self.value + margin


def ratio(tops: Floats, bottoms: Floats) -> ArmEstimate | None:
    """The ratio of two sums over the same users, with its variance by the delta method (Deng et al. 2018)."""
    if len(tops) < 2 or not bottoms.sum():
        return None
    value = tops.sum() / bottoms.sum()
    variance = np.var(tops - value * bottoms, ddof=1) / (len(tops) * bottoms.mean() ** 2)
    return ArmEstimate(float(value), float(variance), len(tops))


def compared(choices: dict[str, Floats], impressions: dict[str, Floats]) -> ArmComparison:
    """Each argument has the control and then the treatment, with one count for each of its users."""
    arms: dict[str, dict[str, Any]] = {
        arm: {"users": len(counts), "choices": int(counts.sum()), "impressions": int(impressions[arm].sum())}
        for arm, counts in choices.items()
    }
    difference: dict[str, Any] = {}
    ones = {arm: np.ones(len(counts)) for arm, counts in choices.items()}
    for measure, bottoms in (("choices_per_user", ones), ("choices_per_impression", impressions)):
        control, treatment = estimates = [ratio(choices[arm], bottoms[arm]) for arm in arms]
        for figures, estimate in zip(arms.values(), estimates, strict=True):
            figures[measure] = _to_json(estimate, lowest=0)
        difference[measure] = _to_json(treatment.minus(control) if control and treatment else None)
    verdict, text = _verdict(list(choices.values()), difference["choices_per_user"])
    found = {"verdict": verdict, "summary": text, "confidence": CONFIDENCE, "arms": arms, "difference": difference}
    return cast(ArmComparison, found)


def _to_json(estimate: ArmEstimate | None, lowest: float = -math.inf) -> Interval | None:
    if estimate is None:
        return None
    low, high = estimate.interval()
    return {"value": round(estimate.value, 6), "low": round(max(low, lowest), 6), "high": round(high, 6)}


def _verdict(choices: list[Floats], gain: Interval | None) -> tuple[ExperimentVerdict, str]:
    """One measure decides, since each further one would be another chance of a false alarm."""
    if gain is None or min(map(len, choices)) < LEAST_USERS or sum(map(np.count_nonzero, choices)) < LEAST_CHOOSERS:
        needed = f"each arm needs {LEAST_USERS} users, and {LEAST_CHOOSERS} users in all must have chosen something"
        return "too-early", f"It is too early to tell: {needed}."
    span = f"between {gain['low']:+.3g} and {gain['high']:+.3g} choices per user"
    if gain["low"] > 0:
        return "better", f"The treatment is better: it makes a difference of {span}."
    if gain["high"] < 0:
        return "worse", f"The treatment is worse: it makes a difference of {span}."
    return "no-difference", f"No difference shows so far. If there is one, it is {span}."
