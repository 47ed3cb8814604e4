"""Ranking by the context in which a content was made (MMedia2U, CARS 2012)."""

from okm.recommend.signals.best_content import by_contents
from okm.recommend.signals.mmedia2u import Mmedia2u

METHOD = by_contents(Mmedia2u)
