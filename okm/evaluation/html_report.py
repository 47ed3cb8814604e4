"""An evaluation as one HTML page, with no script and nothing to fetch. The template escapes all that it is given."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Protocol

from jinja2 import Environment, PackageLoader, StrictUndefined

from okm.evaluation.design import BASELINES
from okm.evaluation.findings import StepFindings
from okm.evaluation.metrics import MEASURES

_MOST_TICKS = 5
_COLOURS = 8


@dataclass(frozen=True)
class Axis:
    """A plot's axis. Its ticks are round numbers that span 0 and all the values."""

    ticks: list[float]

    @classmethod
    def over(cls, values: Iterable[float]) -> "Axis":
        lowest, *_, highest = sorted([0, 0, *values])
        highest = max(highest, lowest + 0.001)
        least = (highest - lowest) / _MOST_TICKS
        power = 10 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least - 1e-12)
        first, last = math.floor(lowest / step + 1e-9), math.ceil(highest / step - 1e-9)
        return cls([round(step * count, 9) for count in range(first, last + 1)])

    def at(self, value: float) -> float:
        """The value's position on the axis, in per cent."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


class Reported(Protocol):
    """An Evaluation, as far as this module reads it. The templates read the rest."""

    @property
    def steps(self) -> Mapping[str, StepFindings]: ...


def page(evaluation: Reported) -> str:
    return _rendered("report.html", evaluation)


def findings(evaluation: Reported) -> str:
    """The page's body, for an element of the class `findings` in a page that links the stylesheet."""
    return _rendered("findings.html", evaluation)


def stylesheet() -> str:
    return files("okm.evaluation").joinpath("report.css").read_text("utf-8")


def _rendered(template: str, evaluation: Reported) -> str:
    templates = Environment(
        loader=PackageLoader("okm.evaluation", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    names = dict.fromkeys(name for step in evaluation.steps.values() for name in step.methods if name not in BASELINES)
    styles = {name: f"c{at % _COLOURS}" for at, name in enumerate(names)}
    styles |= {name: f"base b{at}" for at, name in enumerate(BASELINES)}
    return templates.get_template(template).render(
        evaluation=evaluation,
        measures=MEASURES,
        styles=styles,
        axis_over=Axis.over,
        paired=lambda *columns: list(zip(*columns, strict=True)),
    )
