"""A baseline: what everyone uses most."""

from okm.recommend.signal import Method
from okm.recommend.signals.baselines import PopularContents, PopularServices

METHOD = Method(PopularServices, PopularContents)
