"""Fitting the blend."""

from okm.engine.part import Part
from okm.recommend import refitting
from okm.recommend.blend.stored import Fit


class Fitting(Part):
    def learn(self) -> Fit:
        """Fit the blend's weights now, and store them. Imports and new events do so of themselves."""
        return refitting.learn(self.workspace)
