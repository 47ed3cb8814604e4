"""Stated preferences in the blend. No fit changes their weight.

Learned scores spread further as a history grows, so a preference is measured against their range: +1 can take the
last option to the top, and -1 the first to the bottom.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import NO_CODES, NONE, Floats
from okm.knowledge.fields import Parameters
from okm.knowledge.people import Preference, Preferences
from okm.model import Reason
from okm.recommend.blend.learned import Asked
from okm.recommend.blend.present import counts
from okm.recommend.blend.scorecard import PLACES
from okm.recommend.blend.signals.descriptors import Shelves
from okm.recommend.blend.signals.group import group_share
from okm.recommend.blend.signals.popularity import Fame
from okm.recommend.blend.tallies import Array, best, locate
from okm.recommend.blend.world import Step
from okm.recommend.methods.okm.preference_reasons import stated_text
from okm.recommend.request import Request

_LIKINGS, _NOMINATED, _SAMPLE = 8, 40, 200


class Held(NamedTuple):
    preference: Preference
    share: float
    own: bool


def held(request: Request) -> list[Held]:
    """The user's preferences that hold now, and their groups' on other things, which fade as a history grows."""
    person, stored = request.person, request.knowledge[Preferences]
    if person is None:
        return []
    own = stored.of(person.iri)
    found = [Held(preference, 1, True) for preference in own]
    if person.groups:
        settled, share = {preference.about for preference in own}, group_share(len(request.events))
        theirs = (preference for group in sorted(person.groups) for preference in stored.of(group))
        found += [Held(preference, share, False) for preference in theirs if preference.about not in settled]
    return [
        each
        for each in found
        if each.preference.holds(request.situation.texts)
        and all(counts(request, dimension) for dimension in each.preference.condition)
    ]


class _Target(NamedTuple):
    held: Held
    amount: float
    item: int
    service: int
    terms: Array


class Stated:
    def __init__(self, asked: Asked, step: Step, preferences: list[Held], joined: float) -> None:
        """`joined` is the weight of the patterns and other methods that take part, which widen the range."""
        knowledge, book = asked.request.knowledge, asked.book
        self._asked, self._step, self._targets = asked, step, []
        scale = knowledge[Parameters]["alpha"] * (asked.shortlisted.range + joined)
        for each in preferences:
            about, amount = each.preference.about, round(scale * each.share * each.preference.weight, PLACES)
            item, service = book.number("contents", about), book.number("services", about)
            if step == "services" and service == NONE:
                # A liking for some contents points to their service, until the user's own choices tell better.
                amount = round(max(amount, 0) / (1 + len(asked.request.events)), PLACES)
            # Among one service's contents, a preference for the service makes no difference.
            if amount and not (step == "contents" and NONE not in (service, asked.request.service)):
                self._targets.append(_Target(each, amount, item, service, book.terms(about)))

    def candidates(self) -> Array:
        """What is liked may be unlike all that the user has chosen, and a dislike may sink all that they have."""
        if self._step == "services" or not self._targets:
            return NO_CODES
        world, shortlist = self._asked.world, self._asked.shortlist()
        shortlist.take(np.array([each.item for each in self._targets if each.item != NONE], np.int64), _NOMINATED)
        liked = [each for each in self._targets if each.amount > 0 and each.item == NONE]
        for target in sorted(liked, key=lambda each: -each.amount)[:_LIKINGS]:
            for term in target.terms[best(world[Shelves].share[target.terms], _LIKINGS)].tolist():
                shortlist.take(world[Shelves].items.of(term), _NOMINATED)
            if target.service != NONE and shortlist.service == NONE:
                shortlist.take(world[Fame].of(target.service), _NOMINATED)
        if any(each.amount < 0 for each in self._targets):
            popular = world[Fame].of(shortlist.service)[: 20 * shortlist.length]
            shortlist.take(popular[self.amounts(popular).min(0) >= 0], _NOMINATED)
        return shortlist.ids

    def amounts(self, ids: Array) -> Floats:
        """Preferences by options."""
        stock, targets = self._asked.book.stock, self._targets
        if not targets:
            return np.zeros((0, len(ids)))
        items, services = np.array([(each.item, each.service) for each in targets]).T[:, :, None]
        if self._step == "services":
            matches = np.array([self._offering(each)[ids] for each in targets])
        else:
            matches = (items == ids) | ((services == stock.service[ids]) & (services != NONE))
            option, term = stock.terms.gather(ids)
            for row, target in zip(matches, targets, strict=True):
                if len(target.terms):
                    row[option[locate(target.terms, term) < len(target.terms)]] = True
        amounts: Floats = (matches * np.array([[each.amount] for each in targets])).round(PLACES)
        return amounts

    def _offering(self, target: _Target) -> Array:
        """By service: how much of what is liked it holds, with 1 for the service that holds most."""
        world = self._asked.world
        if target.service != NONE or target.item != NONE:
            service = target.service if target.item == NONE else world.stock.service[target.item]
            return np.array(np.arange(world.stock.services) == service)
        shelves = world[Shelves].items
        # The most popular of each kind stand for the rest.
        items = np.concatenate([NO_CODES, *(shelves.of(term)[:_SAMPLE] for term in target.terms[:_SAMPLE].tolist())])
        held = np.bincount(world.stock.service[items] + 1, minlength=world.stock.services + 1)[1:]
        shares: Array = held / held.max(initial=1)
        return shares

    def reasons(self, amounts: Floats) -> Iterator[Reason]:
        """For one option's column of `amounts`."""
        present = self._asked.present
        for at in np.flatnonzero(amounts).tolist():
            target, offered = self._targets[at], self._step == "services" and self._targets[at].service == NONE
            if len(target.terms):
                what = present.term(target.terms[0], target.held.preference.about)
            elif offered:
                what = present.item(target.item)
            else:
                what = "it" if target.service == NONE else present.term(target.service).removeprefix("service ")
            text = stated_text(self._asked.request, what, target.held.preference)
            text = text if target.held.own else f"the group has {text}"
            yield Reason("stated", float(amounts[at]), f"{text}, which it offers" if offered else text)
