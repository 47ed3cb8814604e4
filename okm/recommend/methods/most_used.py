"""A baseline: what this user has used most, and then what everyone has."""

from okm.knowledge.arrays import NONE, Codes, looked_up, summed
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.history import services_of
from okm.recommend.methods.popular import PopularContents, PopularServices, use_scores
from okm.recommend.request import Request
from okm.recommend.signal import Method, Scores

# Popularity runs from -1 to 1, so at this weight it settles ties and never outweighs one use.
_TIE_BREAK = 0.5


class MostUsedContents(PopularContents):
    def candidates(self, request: Request) -> Codes:
        items: Codes = request.entries["item"][request.entries["reward"] > 0]
        return items

    def score(self, request: Request, candidates: Codes) -> Scores:
        entries = request.entries
        uses = looked_up(entries["item"], entries["plays"] * (entries["reward"] > 0), candidates)
        return use_scores(_TIE_BREAK * self._popularity(candidates), uses)


class MostUsedServices(PopularServices):
    def score(self, request: Request, candidates: Codes) -> Scores:
        events = request.events
        services = services_of(events, self._knowledge[Catalogue].service)
        chosen = (services != NONE) & (events["reward"] > 0)
        uses = looked_up(*summed(services[chosen], events["count"][chosen]), candidates)
        return use_scores(_TIE_BREAK * self._popularity(candidates), uses)


METHOD = Method(MostUsedServices, MostUsedContents)
