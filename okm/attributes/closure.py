"""The further things that a value leads to: its equivalents, broader and related concepts, and its own properties."""

from collections.abc import Collection, Iterable, Mapping
from heapq import heappop, heappush
from typing import NamedTuple

import polars as pl

from okm.knowledge.base import Knowledge
from okm.knowledge.views import RowChange

DIRECT = ""
SAME, MATCH, BROADER, RELATED = "same", "match", "broader", "related"

# How much of a value's weight is left after each kind of step.
_DISCOUNTS = {MATCH: 0.9, BROADER: 0.6, RELATED: 0.5}
_SECOND_STEP_DISCOUNT = 0.7
_SMALLEST_WEIGHT = 0.1
_MOST_REACHED = 24
# A row `A link B` also leads from B to A, by this link.
_INVERSES = {SAME: SAME, MATCH: MATCH, RELATED: RELATED, BROADER: "narrower", "narrower": BROADER}


class Reached(NamedTuple):
    value: str
    weight: float
    step: str
    """DIRECT, the second property if the way has one, or else the way's first link."""


class Closure:
    """The links of queries/paths/closure.rq. When they change, followers are told which things they joined."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._links: dict[str, list[tuple[str, str]]] = {}
        self._count(knowledge.follow_view("paths-closure", self._on_links), add=True)

    def _on_links(self, change: RowChange) -> set[str]:
        self._count(change.old, add=False)
        self._count(change.new, add=True)
        return {thing for rows in (change.old, change.new) for thing in (*rows["term"], *rows["value"])}

    def _count(self, rows: pl.DataFrame, *, add: bool) -> None:
        for term, link, value in rows.select("term", "link", "value").iter_rows():
            for start, edge in ((term, (link, value)), (value, (_INVERSES.get(link, link), term))):
                if add:
                    self._links.setdefault(start, []).append(edge)
                else:
                    self._links[start].remove(edge)

    @property
    def linked(self) -> Iterable[str]:
        return self._links.keys()

    def has_links(self, thing: str) -> bool:
        return bool(self._links.get(thing))

    def around(self, things: Iterable[str], links: Collection[str]) -> set[str]:
        """These things, and all that any number of such links lead to."""
        found = set(things)
        pending = list(found)
        while pending:
            for link, other in self._links.get(pending.pop(), ()):
                if link in links and other not in found:
                    found.add(other)
                    pending.append(other)
        return found

    def same(self, thing: str) -> list[str]:
        """The thing's IRIs, in order. The first stands for them all."""
        return sorted(self.around([thing], [SAME])) if thing in self._links else [thing]

    def under(self, things: Iterable[str]) -> set[str]:
        """These things, their equivalents, and all that is narrower."""
        return self.around(things, (SAME, MATCH, "narrower"))

    def over(self, things: Iterable[str]) -> set[str]:
        """These things, their equivalents, and all that is broader."""
        return self.around(things, (SAME, MATCH, BROADER))

    def leading_to(self, things: Iterable[str]) -> set[str]:
        """All from which `reach` could come to one of these by links alone."""
        below = self.under(things)
        related = {other for thing in below for link, other in self._links.get(thing, ()) if link == RELATED}
        return self.under(below | related)

    def reach(self, value: str, second_steps: Mapping[str, list[tuple[str, str]]]) -> list[Reached]:
        """The value and what it leads to, nearest first. A way has at most one related link or second property."""
        found: dict[str, Reached] = {}
        queue = [(-1.0, DIRECT, self.same(value)[0], False)]
        while queue and len(found) < _MOST_REACHED:
            cost, step, thing, has_left = heappop(queue)
            if -cost < _SMALLEST_WEIGHT:
                break
            if thing in found:
                continue
            found[thing] = Reached(thing, -cost, step)
            for name in self.same(thing):
                for link, other in self._links.get(name, ()):
                    if link in _DISCOUNTS and not (link == RELATED and has_left):
                        leaves = has_left or link == RELATED
                        heappush(queue, (cost * _DISCOUNTS[link], step or link, self.same(other)[0], leaves))
                for property, other in second_steps.get(name, ()) if step == DIRECT else ():
                    heappush(queue, (cost * _SECOND_STEP_DISCOUNT, property, self.same(other)[0], True))
        return list(found.values())
