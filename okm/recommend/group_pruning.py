"""Finds a signal's best contents at a cost that hardly grows with the catalogue.

Similar items are put in groups. Each group has one ceiling (an upper bound) on its members' scores, so most groups can
be skipped whole.
"""

from abc import abstractmethod
from typing import ClassVar, Generic, TypeVar

import numpy as np

from okm.knowledge.arrays import NO_CODES, NONE, Codes, Floats, Ragged, positions
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.recommend.pruning import Bounded, Search

T = TypeVar("T")
G = TypeVar("G", bound="Groups")

# The first pass scores this many items, plus this many for each result that is wanted.
_PROMISING, _EACH = 200, 4
# The groups are made again once this many items have changed.
_MOST_CHANGED = 500


class Groups:
    """Items, with those of each group together."""

    def __init__(self, items: Codes, keys: Codes) -> None:
        """`items` are sorted by group, and `keys` gives each one's group."""
        group = np.cumsum(np.diff(keys, prepend=keys[:1]) != 0)
        self.items, self.rows = items, Ragged(group, int(group.max(initial=NONE)) + 1)
        self.firsts, self.sizes = self.rows.starts[:-1], np.diff(self.rows.starts)


class Grouped(Bounded[T], Generic[T, G]):
    """A `Bounded` signal that prunes whole groups.

    An item that has changed since the groups were made is always scored.
    """

    max_share_searched: ClassVar[float]
    """If the groups that cannot be ruled out hold more than this share of the catalogue, a pass over all of it is
    quicker.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        # A subclass follows a cache that reports the changed items, and passes them to `mark_changed`.
        knowledge.follow(Catalogue)
        self._groups: dict[int, G] = {}
        self._changed = NO_CODES

    @abstractmethod
    def grouped(self, items: Codes) -> G: ...

    @abstractmethod
    def group_ceilings(self, prepared: T, groups: G) -> tuple[Floats, Codes]:
        """A ceiling for each group, and the few outlier items that may exceed their group's ceiling."""

    def member_ceilings(self, prepared: T, items: Codes, ceilings: Floats) -> Floats:
        """Tighter ceilings for single items, given their groups' ceilings."""
        return ceilings

    def groups(self, service: int) -> G:
        if service not in self._groups:
            self._groups[service] = self.grouped(self.catalogue.of_service(service))
        return self._groups[service]

    def mark_changed(self, items: Codes) -> None:
        self._changed, self._last = np.union1d(self._changed, items), None
        if len(self._changed) > _MOST_CHANGED:
            self._changed = NO_CODES
            self._groups.clear()

    def search(self, prepared: T, service: int, wanted: int) -> Search | None:
        items, count = self.catalogue.of_service(service), _PROMISING + _EACH * wanted
        if len(items) <= 3 * count:
            return Search(items, lambda _: None)
        groups = self.groups(service)
        tops, outliers = self.group_ceilings(prepared, groups)
        best = np.argpartition(-tops, count)[:count] if count < len(tops) else np.arange(len(tops))
        best = best[np.argsort(-tops[best])]
        best = best[: groups.sizes[best].cumsum().searchsorted(count) + 1]
        apart = loose = np.union1d(self._changed, outliers)
        if len(self._changed):
            loose = loose[[bool(self.catalogue.ids[code]) for code in loose.tolist()]]
            loose = loose if service == NONE else loose[self.catalogue.service[loose] == service]

        def members(chosen: Codes) -> tuple[Codes, Codes]:
            owners, entries = groups.rows.gather(chosen)
            kept = ~positions(apart, groups.items[entries])[1] if len(apart) else slice(None)
            return groups.items[entries[kept]], chosen[owners[kept]]

        def others(score: float) -> tuple[Codes, Floats] | None:
            reach = tops >= score
            reach[best] = False
            chosen = np.flatnonzero(reach)
            if groups.sizes[chosen].sum() > self.max_share_searched * self.catalogue.size:
                return None
            items, of_group = members(chosen)
            return items, self.member_ceilings(prepared, items, tops[of_group])

        return Search(np.concatenate([members(best)[0], loose]), others)
