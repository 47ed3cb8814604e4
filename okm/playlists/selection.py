"""Holds a playlist's wanted mix and its policy in a form that is quick to ask about each item."""

import math
from dataclasses import replace
from datetime import tzinfo
from functools import lru_cache

import numpy as np

from okm.delivery.choice import Variants
from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.broadcasts import Broadcasts
from okm.knowledge.catalogue import Catalogue, Services
from okm.model import Item, Reason, Result
from okm.playlists.source_rows import Candidate, RowReader
from okm.recommend.kinds import Kinds
from okm.recommend.methods.lyrictime import mix_reasons
from okm.recommend.on_air import airing
from okm.recommend.policy import has_ended, may_repeat, next_change, veto
from okm.recommend.request import Request
from okm.recommend.shaping.groups import members
from okm.recommend.shaping.options import asked_policy, prepared
from okm.recommend.shaping.wanted_mix import shared_mix

# Feedback fades and the hour changes, so a selection that follows the clock is rebuilt after this many seconds.
_MAX_SECONDS = 60.0


class Selection:
    """The mix that a playlist wants, and the items that it allows. It is valid until the next commit or `expires`.

    `check` and `result` must be called during the workspace's turn.
    """

    def __init__(self, request: Request, zone: tzinfo, *, from_catalogue: bool) -> None:
        request = prepared(request)
        knowledge, params, group = request.knowledge, request.params, members(request)
        self.request, self.head, self.catalogue = request, knowledge.head, knowledge[Catalogue]
        self._kinds, self._services, self._broadcasts = knowledge[Kinds], knowledge[Services], knowledge[Broadcasts]
        policy = asked_policy(request)
        self._policy = replace(policy, bars=[*policy.bars, *veto(group)])
        field = self._kinds.field(params.mix, "mix") if params.mix else None
        self.mix = shared_mix(group, field, from_catalogue=from_catalogue)
        self.candidates: dict[int, Candidate | None] = {}
        """The catalogue items that have been checked so far, by code. One that is not allowed has None."""
        self.rows = RowReader(request, self._policy, self.mix.fields, zone)
        self._reasons = lru_cache(10_000)(self._reasons_for)
        self._is_mixed = np.zeros(self._kinds.size, np.bool_)
        for field in self.mix.fields:
            self._is_mixed |= self._kinds.in_field(field)
        self.expires = math.inf if params.time else min(next_change(request), request.now + _MAX_SECONDS)

    def check(self, codes: Codes) -> None:
        """Ask the policy about these items, and add them to `candidates`."""
        kinds = self._kinds
        owners, entries = kinds.rows.gather(codes)
        mixed = self._is_mixed[kinds.kind[entries]]
        names = [kinds.index.keys[kind] for kind in kinds.kind[entries[mixed]].tolist()]
        starts = np.searchsorted(owners[mixed], np.arange(len(codes) + 1)).tolist()
        allowed, repeats = self._policy.allows(codes).tolist(), may_repeat(self.request, codes).tolist()
        for at, code in enumerate(codes.tolist()):
            own_kinds = tuple(names[starts[at] : starts[at + 1]])
            candidate = Candidate(self.catalogue.ids[code], own_kinds, once=not repeats[at])
            self.candidates[code] = candidate if allowed[at] else None

    def sustainable_rate(self) -> float:
        """The highest rate at which the catalogue can supply the mix, ignoring wanted kinds of which it has none."""
        catalogue, service = self.catalogue, self.request.service
        offered, rates = len(catalogue.of_service(service)), [1.0]
        for kind, share in self.mix.shares.items():
            items = self._kinds.items(kind)
            if count := len(items) if service == NONE else int((catalogue.service[items] == service).sum()):
                rates.append(count / offered / share)
        return min(rates)

    def expired(self, item: Item, now: float) -> bool:
        """Whether a held item will never be available again, or has left the catalogue."""
        code = self.catalogue.by_id.get(item if isinstance(item, str) else str(item["id"]))
        if code is not None and has_ended(self.catalogue, self._broadcasts, code, now):
            return True
        return code is None if isinstance(item, str) else self.rows.has_ended(item, now)

    def result(self, item: Item, candidate: Candidate) -> Result:
        id, request, catalogue = candidate.id, self.request, self.catalogue
        score, reasons = self._reasons(candidate.kinds)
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
