"""Changing the ontology and its rules."""

from okm.engine.part import Part


class Editing(Part):
    pass
