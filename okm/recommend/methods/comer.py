"""The hybrid score of Yu and others 2006."""

from okm.recommend.signals.best_content import by_contents
from okm.recommend.signals.comer import Comer

METHOD = by_contents(Comer)
