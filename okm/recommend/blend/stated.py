"""Stated preferences in the blend. No fit changes their weight.

Learned scores spread further as a history grows, so a preference is measured against their range: +1 can take the
last option to the top, and -1 the first to the bottom.
"""

from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import NO_CODES, NONE, Codes, Floats, Mask
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Parameters
from okm.knowledge.people import Preference, Preferences
from okm.model import Reason
from okm.recommend.blend.candidates import start_outsiders, take_from
from okm.recommend.blend.circumstances import counts
from okm.recommend.blend.features.group import HALF_EVENTS
from okm.recommend.blend.model_cache import Model
from okm.recommend.blend.ranker import Ranker
from okm.recommend.blend.scoring import PLACES
from okm.recommend.blend.wording import Wording
from okm.recommend.methods.okm.preference_reasons import stated_text
from okm.recommend.request import Request
from okm.recommend.signal import Scores

# Candidates are sought for this many likings, and for this many terms of each.
_LIKINGS, _PROPOSED, _SAMPLE = 8, 40, 200
STATED_ROOM = 800
"""The most candidates that stated preferences add."""
# So many of the most popular items are searched for some that no stated dislike covers.
_SEARCHED = 5000


class _Target(NamedTuple):
    """A preference, with the item, the service or the descriptor's terms that it is about."""

    preference: Preference
    is_own: bool
    strength: float
    item: int
    service: int
    terms: Codes


def _narrower(knowledge: Knowledge) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for narrow, broad in knowledge.view("broader").select("narrow", "broad").sort("narrow").iter_rows():
        found.setdefault(broad, []).append(narrow)
    return found


def stated_preferences(request: Request, ranker: Ranker, words: Wording) -> "StatedPreferences | None":
    """The user's that hold now, and their groups' on other things, which fade as a history grows."""
    person = request.person
    if person is None:
        return None
    stored = request.knowledge[Preferences]
    own = stored.of(person.iri)
    if not (own or person.groups):
        return None
    settled = {preference.about for preference in own}
    theirs = [each for group in sorted(person.groups) for each in stored.of(group) if each.about not in settled]
    holding = [
        (preference, is_own)
        for preferences, is_own in ((own, True), (theirs, False))
        for preference in preferences
        if preference.holds(request.situation.texts) and all(counts(request, name) for name in preference.condition)
    ]
    return StatedPreferences(request, ranker, words, holding) if holding else None


class StatedPreferences:
    def __init__(
        self, request: Request, ranker: Ranker, words: Wording, preferences: list[tuple[Preference, bool]]
    ) -> None:
        knowledge, events = request.knowledge, len(request.events)
        self._request, self._words, self._catalogue, self._targets = request, words, knowledge[Catalogue], []
        self._lists, self._snapshot = ranker.lists, ranker.catalogue
        self._for_services = ranker.usage.step == "services"
        for preference, is_own in preferences:
            about = preference.about
            item, service = knowledge.items.get(about), knowledge.services.get(about)
            item = item if item < self._catalogue.size and item != NONE and self._catalogue.ids[item] else NONE
            service = service if service < self._snapshot.service_count else NONE
            strength = preference.weight * (1 if is_own else HALF_EVENTS / (HALF_EVENTS + events))
            if self._for_services and service == NONE:
                # A liking for some contents points to their service, until the user's own choices tell better.
                strength = max(strength, 0) / (1 + events)
            # Among one service's contents, a preference for the service makes no difference.
            if strength and (self._for_services or NONE in (service, request.service)):
                descriptors = map(knowledge.descriptors.get, (about, *knowledge[_narrower].get(about, ())))
                terms = np.concatenate([NO_CODES, *map(self._snapshot.terms_of_descriptor, descriptors)])
                self._targets.append(_Target(preference, is_own, strength, item, service, terms))

    def propose(self) -> None:
        """What is liked may be unlike all that the user has chosen, and a dislike may sink all that they have."""
        if self._for_services:
            return
        lists, request, batch, at = self._lists, self._request, self._words.batch, self._words.at
        start_outsiders(batch, at, STATED_ROOM)
        take_from(batch, at, np.array([each.item for each in self._targets if each.item != NONE], np.int32), _PROPOSED)
        liked = [each for each in self._targets if each.strength > 0 and each.item == NONE]
        for target in sorted(liked, key=lambda each: -each.strength)[:_LIKINGS]:
            commonest = target.terms[np.argsort(-lists.term_share[target.terms], kind="stable")[:_LIKINGS]]
            for term in commonest.tolist():
                take_from(batch, at, lists.items_with(term), max(_PROPOSED // len(commonest), request.params.limit))
            if target.service != NONE:
                take_from(batch, at, lists.items_with(target.service), _PROPOSED)
        if disliked := [each for each in self._targets if each.strength < 0]:
            popular = (lists.popular if request.service == NONE else lists.items_with(request.service))[:_SEARCHED]
            take_from(batch, at, popular[~self._covers(disliked, popular.astype(np.int64)).any(0)], _PROPOSED)

    def score(self, ids: Codes, score_range: float) -> Scores:
        targets = self._targets
        if self._for_services:
            shares = np.array([self._offered_by_services(each)[ids] for each in targets]).reshape(
                len(targets), len(ids)
            )
        else:
            shares = self._covers(targets, ids)
        scale = self._request.knowledge[Parameters]["alpha"] * score_range
        amounts: Floats = (shares * np.array([each.strength * scale for each in targets])[:, None]).round(PLACES)

        def explain(at: int) -> list[Reason]:
            parts = zip(targets, amounts[:, at].tolist(), strict=True)
            return [Reason("stated", amount, self._text(target)) for target, amount in parts if amount]

        return Scores(amounts.sum(0), explain)

    def _covers(self, targets: list[_Target], items: Codes) -> Mask:
        """By target and item."""
        found, services = np.zeros((len(targets), len(items)), np.bool_), self._catalogue.service[items]
        owners, terms = self._snapshot.all_terms(items)
        for covered, target in zip(found, targets, strict=True):
            covered |= (items == target.item) if target.service == NONE else (services == target.service)
            if len(target.terms):
                covered[
                    owners[terms == target.terms[0] if len(target.terms) == 1 else np.isin(terms, target.terms)]
                ] = True
        return found

    def _offered_by_services(self, target: _Target) -> Floats:
        """By service: how much of what is liked it holds, with 1 for the service that holds most."""
        if target.service != NONE or target.item != NONE:
            services = np.array([target.service if target.item == NONE else self._catalogue.service[target.item]])
        else:
            # The most popular of each kind stand for the rest.
            lists = self._request.knowledge[Model].ranker("contents").lists
            items = [lists.items_with(term)[:_SAMPLE] for term in target.terms[:_SAMPLE].tolist()]
            services = self._catalogue.service[np.concatenate([NO_CODES, *items])]
        held = np.bincount(services + 1, minlength=self._snapshot.service_count + 1)[1:]
        shares: Floats = held / held.max(initial=1)
        return shares

    def _text(self, target: _Target) -> str:
        names, is_offered = self._words.names, self._for_services and target.service == NONE
        if len(target.terms):
            what = names.descriptor(target.terms[0], target.preference.about)
        elif is_offered:
            what = names.item(target.item)
        else:
            what = "it" if target.service == NONE else names.term(target.service).removeprefix("service ")
        text = stated_text(self._request, what, target.preference)
        text = text if target.is_own else f"the group has {text}"
        return f"{text}, which it offers" if is_offered else text
