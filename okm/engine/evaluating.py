"""Measuring how well the methods rank."""

from okm.engine.part import Part


class Evaluating(Part):
    pass
