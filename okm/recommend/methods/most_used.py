"""A baseline: what this user has used most, and then what everyone has."""

from okm.recommend.signal import Method
from okm.recommend.signals.baselines import MostUsedContents, MostUsedServices

METHOD = Method(MostUsedServices, MostUsedContents)
