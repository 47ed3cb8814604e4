"""Fitting the blend."""

from okm.engine.part import Part


class Fitting(Part):
    pass
