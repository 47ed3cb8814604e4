"""What a playlist wants and allows at one moment, in a form that is quick to ask about each item."""

import math
from datetime import tzinfo
from functools import lru_cache

import numpy as np

from okm.delivery.choice import Variants
from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.broadcasts import Broadcasts
from okm.knowledge.catalogue import Catalogue, Services
from okm.learning.totals import Population
from okm.model import Item, Reason, Result
from okm.playlists.source_rows import Offer, Rows
from okm.recommend.kinds import Kinds
from okm.recommend.methods.lyrictime import mix_reasons
from okm.recommend.on_air import airing, on_air
from okm.recommend.policy import matching
from okm.recommend.request import Request
from okm.recommend.shaping.groups import members, vetoed
from okm.recommend.shaping.options import asked_policy, prepared
from okm.recommend.shaping.wanted_mix import shared_mix

# Feedback fades and the hour moves on, so a tuning that follows the clock lasts this many seconds at most.
_LASTS = 60.0


class Tuning:
    """It holds until the next commit or `expires`. `judge` and `result` need the workspace's turn."""

    def __init__(self, request: Request, zone: tzinfo) -> None:
        request = prepared(request)
        knowledge, ask = request.knowledge, request.ask
        self.request, self.head, self._kinds = request, knowledge.head, knowledge[Kinds]
        self.catalogue, self._policy, group = knowledge[Catalogue], asked_policy(request), members(request)
        self.mix = shared_mix(group, self._kinds.field(ask.mix, "mix") if ask.mix else None)
        self.offers: dict[int, Offer | None] = {}
        """By code, the items that have been judged. One that is not allowed has None."""
        refused = [about for member in group for about in vetoed(member)]
        self.rows = Rows(group, self.mix.fields, refused, zone)
        self._vetoed, self._repeats = matching(request, refused), knowledge[Population].repeats
        self._services, self._reasons = knowledge[Services], lru_cache(10_000)(self._reasons_for)
        self._watched = np.zeros(self._kinds.size, np.bool_)
        for field in self.mix.fields:
            self._watched |= self._kinds.in_field(field)
        self._broadcasts = knowledge[Broadcasts]
        edges = np.concatenate([self.catalogue.available_from, self.catalogue.available_until, on_air(request).end])
        self.expires = math.inf if ask.time else float(edges[edges > request.now].min(initial=request.now + _LASTS))

    def judge(self, codes: Codes) -> None:
        """Enter these items in `offers`."""
        catalogue, kinds = self.catalogue, self._kinds
        owners, entries = kinds.rows.gather(codes)
        watched = self._watched[kinds.kind[entries]]
        names = [*map(kinds.index.keys.__getitem__, kinds.kind[entries[watched]].tolist())]
        starts = np.searchsorted(owners[watched], np.arange(len(codes) + 1)).tolist()
        allowed, once = self._policy.allows(codes) & ~self._vetoed(codes), ~self._repeats[catalogue.service[codes]]
        self.offers.update(
            (code, Offer(catalogue.ids[code], tuple(names[start:end]), single) if passes else None)
            for code, start, end, passes, single in zip(
                codes.tolist(), starts, starts[1:], allowed.tolist(), once.tolist(), strict=False
            )
        )

    def sustainable_rate(self) -> float:
        """The highest rate at which the catalogue has enough of every wanted kind that it has at all."""
        catalogue, service = self.catalogue, self.request.service
        offered, rates = len(catalogue.of_service(service)), [1.0]
        for kind, share in self.mix.shares.items():
            items = self._kinds.items(kind)
            if count := len(items) if service == NONE else int((catalogue.service[items] == service).sum()):
                rates.append(count / offered / share)
        return min(rates)

    def expired(self, item: Item, now: float) -> bool:
        """Whether an item's lifetime is over, or it has left the catalogue."""
        code = self.catalogue.by_id.get(item if isinstance(item, str) else str(item["id"]))
        if code is not None and self.catalogue.available_until[code] <= now:
            return True
        if code is not None and self._broadcasts.is_over(code, now):
            return True
        return code is None if isinstance(item, str) else self.rows.expired(item, now)

    def result(self, item: Item, offer: Offer) -> Result:
        id, request, catalogue = offer.id, self.request, self.catalogue
        score, reasons = self._reasons(offer.kinds)
        row, outputs = ({}, None) if isinstance(item, str) else (item, {"record": item})
        if (code := catalogue.by_id.get(id)) is None:
            return Result(id, str(row.get("title") or id), row.get("service"), score, [*reasons], None, outputs)
        service = self._services.ids.get(int(catalogue.service[code]))
        delivery = request.knowledge[Variants].choose(code, request.situation)
        aired = airing(request, code), request.knowledge[Broadcasts].episode_title(code)
        return Result(id, catalogue.titles[code] or id, service, score, [*reasons], delivery, outputs, *aired)

    def _reasons_for(self, kinds: tuple[str, ...]) -> tuple[float, list[Reason]]:
        reasons = mix_reasons(self.request, self.mix, sorted(kinds))
        reasons = reasons or [Reason("none", 0.0, "no mix is known, so the source's own is passed on")]
        return round(sum(reason.contribution for reason in reasons), 9), reasons
