"""Interests carried across services by a concept map (Kalasapur, Song and Cheng)."""

from okm.recommend.signals.best_content import by_contents
from okm.recommend.signals.concept_map import ConceptMap

METHOD = by_contents(ConceptMap)
