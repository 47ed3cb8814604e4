"""The most popular items of a service, or of a part of it, kept in order as events come."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from okm.knowledge.arrays import NO_CODES, NONE, Codes, Mask
from okm.knowledge.base import Knowledge
from okm.knowledge.broadcasts import Broadcasts
from okm.knowledge.catalogue import Catalogue, Descriptions
from okm.knowledge.dependencies import REBUILD, Outcome
from okm.learning.totals import UsageTotals
from okm.recommend.policy import Policy
from okm.recommend.ranking import first_passing, leading
from okm.recommend.recently_used import RecentlyUsed
from okm.recommend.subsets import Subset, among_all

_ANY = Policy([], None)
_HEADS_KEPT, _CHANGES_KEPT = 500, 20_000
_SPARE = 100


@dataclass
class _TopItems:
    """The most popular items of one service or subset, in order. `whole` says that there are no others."""

    items: Codes
    whole: bool
    changes: int
    """How many entries of `PopularOrder._changes` have been applied."""


class PopularOrder:
    """Items by popularity, with ties broken by id. Items that can only be offered while on air are left out."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue = knowledge.follow(Catalogue, lambda change: self._on_items(change.items))
        self._totals = knowledge.follow(UsageTotals, lambda change: self._on_items(change.new["item"]))
        self._broadcasts = knowledge.follow(Broadcasts)
        knowledge.follow(Descriptions, self._on_items)
        self._heads: RecentlyUsed[_TopItems] = RecentlyUsed(_HEADS_KEPT)
        self._changes: list[int] = []
        """The items whose place, or membership, may have changed."""

    def _on_items(self, items: Codes) -> Outcome | None:
        self._changes += items.tolist()
        return REBUILD if len(self._changes) > _CHANGES_KEPT else None

    def first(self, service: int, wanted: int, passes: Callable[[Codes], Mask], within: Sequence[Subset]) -> Codes:
        """The `wanted` most popular items of a service (or of all, for NONE) that pass the test and are in all the
        subsets.
        """
        cacheable = [subset for subset in within if subset.key is not None]
        uncacheable = [subset for subset in within if subset.key is None]
        key = service, frozenset(subset.key for subset in cacheable)
        head = self._heads.get(key, lambda: _TopItems(NO_CODES, False, len(self._changes)))
        self._apply_changes(head, service, cacheable)
        while (
            len(found := first_passing(among_all(head.items, uncacheable), passes, wanted)) < wanted and not head.whole
        ):
            members = self._members(self._catalogue.of_service(service), cacheable)
            depth = max(wanted + wanted // 4 + _SPARE, 8 * len(head.items))
            head.items, head.whole = self._ordered(members, depth), len(members) <= depth
        return found

    def _apply_changes(self, head: _TopItems, service: int, within: Sequence[Subset]) -> None:
        if head.changes == len(self._changes):
            return
        catalogue, changed = self._catalogue, np.unique(self._changes[head.changes :])
        kept = head.items[~np.isin(head.items, changed)]
        changed = changed[[code < catalogue.size and bool(catalogue.ids[code]) for code in changed.tolist()]]
        changed = changed if service == NONE else changed[catalogue.service[changed] == service]
        items = np.concatenate([kept, self._members(changed, within)])
        items = self._ordered(items, len(items) + 1)
        if not head.whole:
            # The order is only certain up to the last unchanged item. Beyond it, items outside this list may come
            # first.
            items = items[: int((items == kept[-1]).argmax()) + 1] if len(kept) else kept
        head.items, head.changes = items, len(self._changes)

    def _members(self, items: Codes, within: Sequence[Subset]) -> Codes:
        return among_all(items[~self._broadcasts.only_on_air[items]], within)

    def _ordered(self, items: Codes, count: int) -> Codes:
        return items[leading(self._totals.liking_of(items), _ANY, self._catalogue.rank, items, count)]
