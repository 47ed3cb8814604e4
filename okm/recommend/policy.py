"""What may be offered to a request, and what goes first. It holds whichever method ranks."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from okm.delivery.choice import Variants
from okm.knowledge.arrays import NONE, Codes, Index, Mask, positions
from okm.knowledge.broadcasts import Broadcasts
from okm.knowledge.catalogue import Catalogue, Descriptions, Services
from okm.learning.totals import Population
from okm.rdf.vocabulary import OKM
from okm.recommend.on_air import on_air
from okm.recommend.request import Request
from okm.recommend.subsets import Subset

_UNRATED = (
    "without an age rating, which a rule blocks, as it does while a child is present "
    "(give a min_age, or allow them with an empty rules/unrated.ttl in the workspace)"
)


class Bar(NamedTuple):
    """One ground for leaving things out."""

    name: str
    cause: str
    """Completes "it is ..." or "they are ..."."""
    applies: Callable[[Codes], Mask]


@dataclass(frozen=True)
class Policy:
    bars: list[Bar]
    boosted: Subset | None

    def allows(self, codes: Codes) -> Mask:
        barred = np.zeros(len(codes), np.bool_)
        for bar in self.bars:
            barred |= bar.applies(codes)
        return ~barred


def service_policy(request: Request) -> Policy:
    knowledge, texts = request.knowledge, request.situation.texts
    bars = _asked(request, knowledge[Services].by_id)
    if blocked := _known(knowledge.services, texts.get(OKM.blocks, ())):
        bars.append(Bar("blocked", "blocked by a rule", among(blocked)))
    boosted = _known(knowledge.services, texts.get(OKM.boosts, ()))
    return Policy(bars, Subset(tuple(boosted), among(boosted)) if boosted else None)


def content_policy(request: Request) -> Policy:
    knowledge, situation = request.knowledge, request.situation
    catalogue, variants = knowledge[Catalogue], knowledge[Variants]
    bars = [*_asked(request, catalogue.by_id), *_past(request, catalogue)]
    if request.service != NONE:
        bars.append(Bar("service", "in another service", lambda codes: catalogue.service[codes] != request.service))
    bars += _untimely(request, catalogue)
    if (limit := situation.number(OKM.ageLimit)) is not None:
        bars.append(Bar("age", f"above the age limit of {limit:g}", lambda codes: catalogue.minimum_age[codes] > limit))
    blocks = situation.texts.get(OKM.blocks, ())
    if named := [blocked for blocked in blocks if blocked != OKM.unrated]:
        bars.append(Bar("blocked", "blocked by a rule", matching(request, named)))
    if OKM.unrated in blocks:
        bars.append(Bar("unrated", _UNRATED, matching(request, [OKM.unrated])))
    if variants.by_item:

        def unplayable(codes: Codes) -> Mask:
            found = (not variants.can_deliver(code, situation) for code in codes.tolist())
            return np.fromiter(found, np.bool_, len(codes))

        bars.append(Bar("form", "in no form that the device, network and rules allow", unplayable))
    boosts = situation.texts.get(OKM.boosts)
    return Policy(bars, matching(request, boosts) if boosts else None)


def matching(request: Request, iris: Collection[str]) -> Subset:
    """Tells the items that are named, are in a named service, or have a named descriptor or one under it."""
    knowledge = request.knowledge
    catalogue, described = knowledge[Catalogue], knowledge[Descriptions].inherited
    items, services = among(_known(knowledge.items, iris)), among(_known(knowledge.services, iris))
    descriptors = _known(knowledge.descriptors, iris)

    def matches(codes: Codes) -> Mask:
        found: Mask = items(codes) | services(catalogue.service[codes])
        if OKM.unrated in iris:
            found |= np.isnan(catalogue.minimum_age[codes])
        if descriptors:
            owners, entries = described.rows.gather(codes)
            found[owners[among(descriptors)(described.descriptor[entries])]] = True
        return found

    return Subset(frozenset(iris), matches)


def _asked(request: Request, by_id: dict[str, int]) -> list[Bar]:
    lists = (
        ("excluded", "excluded by the request", request.ask.exclude),
        ("shown", "on an earlier page", request.cursor.shown if request.cursor else ()),
    )
    return [Bar(name, cause, among(by_id[id] for id in ids if id in by_id)) for name, cause, ids in lists if ids]


def _untimely(request: Request, catalogue: Catalogue) -> list[Bar]:
    broadcasts, bars = request.knowledge[Broadcasts], []
    if catalogue.has_windows:
        bars.append(Bar("early", "not available yet", lambda codes: catalogue.available_from[codes] > request.until))
        bars.append(Bar("late", "no longer available", lambda codes: catalogue.available_until[codes] <= request.now))
    if not broadcasts.any:
        return bars
    airs = on_air(request).holds

    def unless_aired(bar: Bar) -> Bar:
        """The window of a programme on demand is that of its catch-up, and does not hold up its broadcast."""
        return bar._replace(applies=lambda codes: bar.applies(codes) & ~(broadcasts.on_demand[codes] & airs(codes)))

    off_air = Bar("off-air", "not on air at that time", lambda codes: broadcasts.only_on_air[codes] & ~airs(codes))
    return [*map(unless_aired, bars), off_air]


def _past(request: Request, catalogue: Catalogue) -> list[Bar]:
    entries = request.entries
    if not len(entries):
        return []
    items, repeats = entries["item"], request.knowledge[Population].repeats

    def disliked(codes: Codes) -> Mask:
        at, found = positions(items, codes)
        found &= entries["disliked"][at]
        return found

    def used(codes: Codes) -> Mask:
        spent: Mask = positions(items, codes)[1] > repeats.take(catalogue.service.take(codes))
        return spent

    bars = [Bar("disliked", "disliked", disliked)] if np.count_nonzero(entries["disliked"]) else []
    if request.service == NONE or not repeats[request.service]:
        bars.append(Bar("used", "already used, in a service without repeats", used))
    return bars


def _known(index: Index[str], iris: Iterable[str]) -> list[int]:
    return [code for code in map(index.get, iris) if code != NONE]


def among(codes: Iterable[int]) -> Callable[[Codes], Mask]:
    ordered = np.array(sorted(codes), np.int64)
    return lambda others: positions(ordered, others)[1]
