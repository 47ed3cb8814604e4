"""Fills a share of a list with random picks. The seed comes from the request, so asking again gives the same list."""

import json
from hashlib import blake2b

import numpy as np

from okm.knowledge.arrays import NO_CODES, Codes
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.model import Reason
from okm.recommend.policy import Policy, among
from okm.recommend.ranking import Ranked, explained, first_passing, valued
from okm.recommend.request import Request
from okm.recommend.signal import Signal


class IdOrder:
    """Each service's items sorted by id. Random draws use this order, because codes differ from run to run."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue = knowledge[Catalogue]
        self._orders: dict[int, Codes] = {}

    def of(self, service: int) -> Codes:
        if service not in self._orders:
            codes = self._catalogue.of_service(service)
            self._orders[service] = codes[np.argsort(self._catalogue.rank[codes])]
        return self._orders[service]


def seeded(*parts: object) -> np.random.Generator:
    digest = blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=8).digest()
    return np.random.default_rng(int.from_bytes(digest))


def explored(request: Request, share: float, best: list[Ranked], signal: Signal, policy: Policy) -> list[Ranked]:
    """Insert random picks into the list. They displace the lowest results, which then come on the next page."""
    offered = request.knowledge[IdOrder].of(request.service)
    params, shown = request.params, request.cursor.shown if request.cursor else ()
    day = request.moment.local.date().isoformat()
    random = seeded(
        params.user, params.service, day, dict(request.situation.shown), [*params.recent, *params.similar_to], shown
    )
    codes = np.array([code for code, *_ in best], np.int64)
    boosted = int(policy.boosted(codes).sum()) if policy.boosted else 0
    # Round at random, so that the share holds on average for short lists too.
    count = min(int(round(share * len(best), 9) + random.random()), len(best) - boosted)
    listed, picks = among(codes.tolist()), NO_CODES
    for size in (min(20 * count, len(offered)), len(offered)):
        if len(picks) < count:
            drawn = offered[random.choice(len(offered), size, replace=False)]
            picks = first_passing(drawn, lambda codes: policy.allows(codes) & ~listed(codes), count)
    if not len(picks):
        return best
    why = Reason("exploration", 0.0, f"picked at random, as {share:.0%} of results are")
    found = explained(request, picks, *valued(request, signal, policy, picks), np.arange(len(picks)))
    mixed = best[: len(best) - len(picks)]
    # The first place stays with the best result, unless every place is given away.
    free = np.arange(max(boosted, min(len(mixed), 1)), len(best))
    for place, pick in zip(sorted(random.choice(free, len(picks), replace=False).tolist()), found, strict=True):
        code, score, reasons, outputs = pick
        mixed.insert(place, (code, score, reasons and [why, *reasons], outputs))
    return mixed
