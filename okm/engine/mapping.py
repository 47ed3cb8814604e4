"""Concept maps."""

from okm.engine.part import Part


class Mapping(Part):
    pass
