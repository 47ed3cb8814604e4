"""The settings `weight.FIELD`, as the default ranking reads them."""

import polars as pl

from okm.knowledge.base import Knowledge
from okm.knowledge.dependencies import UNCHANGED, Outcome
from okm.knowledge.views import RowChange

PREFIX = "weight."


class FieldWeights:
    """Followers are told only of a change to `scales`, and not of every new setting."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self.scales = _scales(knowledge.follow_view("settings", self._on_settings))
        """By key, for each field whose weight is not its default: its weight over that default."""

    def scale(self, key: str) -> float:
        return self.scales.get(key, 1.0)

    def _on_settings(self, _: RowChange) -> Outcome | None:
        former, self.scales = self.scales, _scales(self._knowledge.view("settings"))
        return UNCHANGED if former == self.scales else None


def _scales(settings: pl.DataFrame) -> dict[str, float]:
    scales = {}
    for key, text, default_text in settings.sort("key", "value").select("key", "value", "default").iter_rows():
        value, default = max(float(text), 0.0), float(default_text)
        if key.startswith(PREFIX) and (value != default or not value):
            scales[key.removeprefix(PREFIX)] = value / default if default > 0 else value
    return scales
