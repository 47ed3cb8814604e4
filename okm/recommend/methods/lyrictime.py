"""Contents by their match with the wanted mix (Loeb 1992). The paper has no services, so those go by habit."""

from okm.knowledge.arrays import Codes
from okm.recommend.request import Request
from okm.recommend.signal import Method, Scores
from okm.recommend.signals.bounded import popular
from okm.recommend.signals.lyrictime import WantedMatch
from okm.recommend.signals.usage import ServiceUsage


class PopularMatch(WantedMatch):
    """All items of one kind match equally well, and popularity orders them."""

    def score(self, request: Request, candidates: Codes) -> Scores:
        match, used = super().score(request, candidates), popular(request.knowledge, candidates)
        return Scores(match.values + used.values, lambda at: match.explain(at) + used.explain(at))


METHOD = Method(ServiceUsage, PopularMatch)
