"""What a playlist wants and allows at one moment, in a form that is quick to ask about each item."""

import math
from collections.abc import Mapping
from datetime import timedelta, tzinfo
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from okm.errors import InputError
from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.fields import Fields
from okm.learning.ledger import Population
from okm.model import Item, Reason, Result
from okm.recommend.delivery import Variants
from okm.recommend.filters import cell_names, named_kinds
from okm.recommend.kinds import Kinds
from okm.recommend.options import asked_policy
from okm.recommend.policy import matching
from okm.recommend.request import Request, moment_at
from okm.recommend.signals.lyrictime import mix_reasons
from okm.recommend.together import members, vetoed
from okm.recommend.wanted import shared_mix
from okm.vocabulary import OKM

# The catalogue is judged in blocks of this many items, as the source reaches them.
BLOCK = 256
# Feedback fades and the hour moves on, so a tuning that follows the clock lasts this many seconds at most.
_LASTS = 60.0


class Offer(NamedTuple):
    id: str
    kinds: tuple[str, ...]
    """Its kinds in the fields of the mix."""
    once: bool
    """It is not to be delivered twice."""


class Tuning:
    """It holds until the next commit or `expires`. `block` and `result` need the workspace's turn."""

    def __init__(self, request: Request, zone: tzinfo) -> None:
        knowledge, ask, self._zone = request.knowledge, request.ask, zone
        self.request, self.head, self._kinds = request, knowledge.head, knowledge[Kinds]
        self.catalogue, self._policy, group = knowledge[Catalogue], asked_policy(request), members(request)
        self.mix = shared_mix(group, self._kinds.field(ask.mix, "mix") if ask.mix else None)
        self.blocks: dict[int, list[Offer | None]] = {}
        refused = [about for member in group for about in vetoed(member)]
        self._vetoed, self._repeats = matching(request, refused), knowledge[Population].repeats
        self._watched = np.zeros(self._kinds.size, np.bool_)
        for field in self.mix.fields:
            self._watched |= self._kinds.in_field(field)
        edges = np.concatenate([self.catalogue.available_from, self.catalogue.available_until])
        self.expires = math.inf if ask.time else float(edges[edges > request.now].min(initial=request.now + _LASTS))

        situations = [member.situation for member in group]
        self._barred = {*refused, *(iri for situation in situations for iri in situation.texts.get(OKM.blocks, ()))}
        self._barred.update(kind for _, kinds in named_kinds(request, "without", ask.without) for kind in kinds)
        self._required = [kinds for _, kinds in named_kinds(request, "only", ask.only)]
        self._age = request.situation.number(OKM.ageLimit)
        self._fields, self._services = knowledge[Fields].descriptor, knowledge[Services]
        self._above = knowledge[broader_kinds]
        self._column = lru_cache(1_000)(lambda key: str(key).strip().lower())
        self._cell = lru_cache(50_000)(self._read_cell)
        self._instant = lru_cache(10_000)(self._read_time)
        self._mixed = {field.key for field in self.mix.fields}

    def block(self, number: int) -> list[Offer | None]:
        """None for each item that is not allowed."""
        catalogue, kinds = self.catalogue, self._kinds
        codes = np.arange(number * BLOCK, min((number + 1) * BLOCK, catalogue.size))
        owners, entries = kinds.rows.gather(codes)
        watched = self._watched[kinds.kind[entries]]
        names = [*map(kinds.index.keys.__getitem__, kinds.kind[entries[watched]].tolist())]
        starts = np.searchsorted(owners[watched], np.arange(len(codes) + 1)).tolist()
        allowed, once = self._policy.allows(codes) & ~self._vetoed(codes), ~self._repeats[catalogue.service[codes]]
        ids = catalogue.ids[number * BLOCK : (number + 1) * BLOCK]
        self.blocks[number] = [
            Offer(id, tuple(names[start:end]), single) if passes else None
            for id, start, end, passes, single in zip(
                ids, starts, starts[1:], allowed.tolist(), once.tolist(), strict=False
            )
        ]
        return self.blocks[number]

    def sustainable_rate(self) -> float:
        """The highest rate at which the catalogue has enough of every wanted kind that it has at all."""
        catalogue, service = self.catalogue, self.request.service
        offered, rates = len(catalogue.of_service(service)), [1.0]
        for kind, share in self.mix.shares.items():
            items = self._kinds.items(kind)
            if count := len(items) if service == NONE else int((catalogue.service[items] == service).sum()):
                rates.append(count / offered / share)
        return min(rates)

    def record(self, row: Mapping[str, Any], known: Offer | None, now: float) -> Offer | None:
        """A row of the items table, or None if it is not allowed. `known` is the catalogue's item of that id."""
        own: tuple[str, ...] = ()
        kinds, age, service = known.kinds if known else own, None, None
        for key, cell in row.items():
            if cell is None or cell == "" or cell != cell:
                continue
            if (column := self._column(key)) in self._fields:
                found = self._cell(column, tuple(cell) if isinstance(cell, list | set) else cell)
                own += found
                if column in self._mixed:
                    kinds = tuple(dict.fromkeys(kinds + found)) if kinds else found
            elif column == "min_age":
                age = _age(cell)
            elif column == "service":
                service = self._services.by_id.get(str(cell), NONE)
            elif (column == "available_until" and self._instant(column, cell) <= now) or (
                column == "available_from" and self._instant(column, cell) > now
            ):
                return None
        if not self._barred.isdisjoint(own) or (age is not None and self._age is not None and age > self._age):
            return None
        if known:
            return Offer(known.id, kinds, known.once)
        return Offer(str(row["id"]), kinds, True) if self._admits(str(row["id"]), own, age, service) else None

    def expired(self, item: Item, now: float) -> bool:
        """Whether an item's lifetime is over, or it has left the catalogue."""
        code = self.catalogue.by_id.get(item if isinstance(item, str) else str(item["id"]))
        if code is not None and self.catalogue.available_until[code] <= now:
            return True
        if isinstance(item, str):
            return code is None
        ends = (cell for key, cell in item.items() if self._column(key) == "available_until" and cell and cell == cell)
        return any(self._instant("available_until", end) <= now for end in ends)

    def result(self, item: Item, offer: Offer) -> Result:
        request, catalogue = self.request, self.catalogue
        reasons = mix_reasons(request, self.mix, sorted(offer.kinds))
        reasons = reasons or [Reason("none", 0.0, "no mix is known, so the source's own is passed on")]
        score = round(sum(reason.contribution for reason in reasons), 9)
        row, outputs = ({}, None) if isinstance(item, str) else (item, {"record": item})
        if (code := catalogue.by_id.get(offer.id)) is None:
            return Result(
                offer.id, str(row.get("title") or offer.id), row.get("service"), score, reasons, None, outputs
            )
        service = self._services.ids.get(int(catalogue.service[code]))
        delivery = request.knowledge[Variants].choose(code, request.situation)
        return Result(offer.id, catalogue.titles[code] or offer.id, service, score, reasons, delivery, outputs)

    def _admits(self, id: str, kinds: tuple[str, ...], age: float | None, service: int | None) -> bool:
        """What the policy would say of an item that the catalogue lacks."""
        request = self.request
        if request.ask.query or id in request.ask.exclude or (age is None and OKM.unrated in self._barred):
            return False
        if service is not None and request.service not in (NONE, service):
            return False
        code = request.service if service is None else service
        if code != NONE and self._services.iris[code] in self._barred:
            return False
        return not any(wanted.isdisjoint(kinds) for wanted in self._required)

    def _read_cell(self, column: str, cell: object) -> tuple[str, ...]:
        own = [self._kinds.named(self._fields[column], name) for name in cell_names(cell)]
        return tuple(dict.fromkeys([*own, *(broad for kind in own for broad in self._above.get(kind, ()))]))

    def _read_time(self, column: str, cell: Any) -> float:
        written = str(cell) if isinstance(cell, int | float) else cell
        moment = moment_at(written, self._zone, column)
        # As in an import, a lifetime that ends on a date takes in that day.
        return (moment.local + timedelta(days=column == "available_until" and not moment.has_hour)).timestamp()


def broader_kinds(knowledge: Knowledge) -> dict[str, list[str]]:
    above: dict[str, list[str]] = {}
    for narrow, broad in knowledge.view("broader").sort("broad").iter_rows():
        above.setdefault(narrow, []).append(broad)
    return above


def _age(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        raise InputError(f"min_age {cell!r} is not a number; give it in years") from None
