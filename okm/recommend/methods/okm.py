"""The two steps of Moon, Park and Choi 2009."""

from okm.recommend.signal import Method
from okm.recommend.signals.likings import Likings
from okm.recommend.signals.usage import ServiceUsage

METHOD = Method(ServiceUsage, Likings)
