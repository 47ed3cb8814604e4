"""Contents by their match with the wanted mix (Loeb 1992). The paper has no services, so those go by habit."""

from okm.knowledge.arrays import Codes
from okm.knowledge.fields import Parameters
from okm.learning.ledger import Population
from okm.model import Reason
from okm.recommend.request import Request
from okm.recommend.signal import Method, Scores
from okm.recommend.signals.lyrictime import WantedMatch
from okm.recommend.signals.usage import ServiceUsage


class PopularMatch(WantedMatch):
    """All items of one kind match equally well, and popularity orders them."""

    def score(self, request: Request, candidates: Codes) -> Scores:
        knowledge, match = request.knowledge, super().score(request, candidates)
        popular = knowledge[Parameters]["popularity_weight"] * knowledge[Population].popularity[candidates]

        def explain(at: int) -> list[Reason]:
            share = float(popular[at])
            text = "others use it too" if share > 0 else "others turn it down"
            return match.explain(at) + ([Reason("popularity", share, text)] if share else [])

        return Scores(match.values + popular, explain)


METHOD = Method(ServiceUsage, PopularMatch)
