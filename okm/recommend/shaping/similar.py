"""Items that are like some given ones: by what is known of them, and by the people who chose both."""

import numpy as np

from okm.errors import InputError, nearest
from okm.knowledge.arrays import NO_CODES, Codes, Floats, Mask
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, ItemChange
from okm.knowledge.dependencies import REBUILD, Outcome
from okm.knowledge.fields import Parameters
from okm.knowledge.growth import padded
from okm.knowledge.history import AddedEvents, History
from okm.learning.totals import UsageTotals
from okm.model import Reason
from okm.recommend.policy import Policy
from okm.recommend.ranking import leading
from okm.recommend.request import Request
from okm.recommend.shaping.content_likeness import ContentLikeness
from okm.recommend.signal import Scores, Signal

# The method's own scores reorder this many of the most similar items, beyond the limit.
_REORDERED = 300
# Added to a cosine's denominator, so that two rare items do not look alike just because one person chose both.
_SHRINKAGE = 5.0
# Past this many users with new events, the index of who chose what is built again.
_CHANGED_USERS = 500
# Suggesting similar ids for a mistyped one takes seconds in a larger catalogue than this.
_IDS_SEARCHED = 5_000


class ItemUsers:
    """The users who chose each item.

    Those with new events are kept outside the index, so that an event costs little.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        self._history, self._totals = knowledge.follow(History, self._on_events), knowledge.follow(UsageTotals)
        self._catalogue = knowledge.follow(Catalogue, self._on_items)
        self._size = self._catalogue.size
        self._chosen = {user: self._choices(user) for user in self._history.by_user}
        self._items = np.concatenate([NO_CODES, *self._chosen.values()])
        self._users = np.repeat(np.fromiter(self._chosen, np.int64), [*map(len, self._chosen.values())] or 0)
        self._sizes = np.bincount(self._items, minlength=self._size)
        self._changed: set[int] = set()

    def _on_items(self, change: ItemChange) -> None:
        self._size = self._catalogue.size
        self._sizes = padded(self._sizes, self._size)

    def _on_events(self, added: AddedEvents) -> Outcome | None:
        for user in added.users:
            self._sizes[self._chosen.get(user, NO_CODES)] -= 1
            self._chosen[user] = self._choices(user)
            self._sizes[self._chosen[user]] += 1
            self._changed.add(user)
        return REBUILD if len(self._changed) > _CHANGED_USERS else None

    def cosines(self, item: int) -> Floats:
        users = set(self._users[self._items == item].tolist()) - self._changed
        users.update(user for user in self._changed if item in self._chosen[user])
        both = np.bincount(np.concatenate([NO_CODES, *(self._chosen[user] for user in users)]), minlength=self._size)
        cosines: Floats = both / (np.sqrt(len(users) * self._sizes) + _SHRINKAGE)
        return cosines

    def _choices(self, user: int) -> Codes:
        entries = self._totals.of(user)
        items: Codes = entries["item"][(entries["liking"] > 0) & ~entries["disliked"] & (entries["item"] < self._size)]
        return items


class Likeness:
    """How like the request's `similar_to` every item is."""

    def __init__(self, request: Request) -> None:
        knowledge = request.knowledge
        catalogue = knowledge[Catalogue]
        for id in request.params.similar_to:
            if id not in catalogue.by_id:
                hint = nearest(id, catalogue.by_id) if catalogue.size <= _IDS_SEARCHED else "give its id, not its title"
                raise InputError(f"similar_to: there is no item {id!r}; {hint}")
        seeds = [catalogue.by_id[id] for id in dict.fromkeys(request.params.similar_to)]
        self._name = "the given items" if seeds[1:] else catalogue.titles[seeds[0]] or catalogue.ids[seeds[0]]
        self._content = ContentLikeness(knowledge, seeds, self._name, catalogue.size)
        self._used = sum((knowledge[ItemUsers].cosines(seed) for seed in seeds), np.zeros(catalogue.size))
        self._used *= knowledge[Parameters]["similar.usage_weight"] / len(seeds)
        values, numbers = self._content.values + self._used, self._content.numbers()
        self.values: Floats = values + numbers
        values[seeds] = numbers[seeds] = 0
        # Numbers make items alike by themselves only where nothing else does.
        self.passes: Mask = (values if values.any() else numbers) > 0

    def reasons(self, item: int) -> list[Reason]:
        reasons = [Reason("similar", part, text) for part, text in self._content.reasons(item)]
        used = float(self._used[item])
        return reasons + ([Reason("similar", used, f"chosen by people who chose {self._name}")] if used else [])


class Similar:
    """Scores by likeness, plus the method's own score.

    That is squashed into a small range, since each method has its own scale.
    """

    def __init__(self, likeness: Likeness, taste: Signal, policy: Policy) -> None:
        self._likeness, self._taste, self._policy = likeness, taste, policy

    def candidates(self, request: Request) -> Codes:
        codes, rank = np.flatnonzero(self._likeness.passes), request.knowledge[Catalogue].rank
        return codes[
            leading(self._likeness.values[codes], self._policy, rank, codes, _REORDERED + request.params.limit)
        ]

    def score(self, request: Request, candidates: Codes) -> Scores:
        taste = self._taste.score(request, candidates)
        scales = request.knowledge[Parameters]["similar.taste_weight"] / (1 + np.abs(taste.values))

        def explain(at: int) -> list[Reason]:
            scale = float(scales[at])
            own = [reason._replace(contribution=reason.contribution * scale) for reason in taste.explain(at) if scale]
            return self._likeness.reasons(int(candidates[at])) + own

        return Scores(self._likeness.values[candidates] + scales * taste.values, explain, taste.outputs)
