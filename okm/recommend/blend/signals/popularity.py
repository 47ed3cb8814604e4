"""How many people chose it, and how well they liked it."""

import numpy as np

from okm.knowledge.arrays import NONE
from okm.recommend.blend.shortlist import Shortlist
from okm.recommend.blend.signal import Feature, Finding, Signal, Words
from okm.recommend.blend.tallies import Array, Lists
from okm.recommend.blend.visitor import Options
from okm.recommend.blend.world import Plays, World

_NOMINATED = 40


class Fame:
    def __init__(self, world: World) -> None:
        plays, stock = world.plays, world.stock
        log, size = plays.log, len(stock.service)
        self.users = np.append(world.remembered("users", _users)["users"], 0)[plays.row]
        mean = log.reward.sum() / max(len(log), 1)
        self.merit = np.bincount(log.item, log.reward - mean, size) / (plays.count + 5)
        # An item that people turn down is well known, and no favourite.
        self.fans = self.users * (np.bincount(log.item, log.reward, size) >= 0)
        self.order = np.lexsort((-self.merit.round(9), -self.fans))
        self._by_service = Lists.grouped(stock.service[self.order] + 1, self.order, stock.services + 1)

    def of(self, service: int) -> Array:
        """A service's items, or with NONE all, the most popular first."""
        return self.order if service == NONE else self._by_service.of(service + 1)


def _users(plays: Plays) -> dict[str, Array]:
    return {"users": np.bincount(plays.pairs[0], minlength=len(plays.items))}


class Popularity(Signal):
    name = reason = "popularity"
    FEATURES = (Feature("new", 0.5), Feature("known", 0.1), Feature("merit", 0.5))

    def nominate(self, shortlist: Shortlist) -> None:
        shortlist.take(self.world[Fame].of(shortlist.service), max(_NOMINATED, shortlist.room))

    def assess(self, options: Options) -> Finding:
        fame, ids = self.world[Fame], options.ids
        size = np.log1p(fame.fans[ids])

        def text(at: int, rising: bool, words: Words) -> str:
            users, merit = int(fame.users[ids[at]]), fame.merit[ids[at]]
            if not fame.fans[ids[at]]:
                return "turned down more than it is liked"
            liked = "" if abs(merit) < 0.1 else f", and liked {'more' if merit > 0 else 'less'} than most"
            return f"chosen by {users:,} {'person' if users == 1 else 'people'}{liked}"

        return Finding(text, np.array([size * ~options.known, size * options.known, fame.merit[ids]]))


def _service_use(world: World) -> Array:
    log = world.log.of_step("services")
    return np.bincount(
        log.service, np.maximum(log.reward, 0) * log.count / (1 + np.log(log.count)), world.stock.services
    )


class ServicePopularity(Signal):
    name = reason = "popularity"
    FEATURES = (Feature("share", 0.4),)

    def assess(self, options: Options) -> Finding:
        use = self.world[_service_use]

        def text(at: int, rising: bool, words: Words) -> str:
            return f"{use[options.ids[at]] / max(use.sum(), 1e-9):.0%} of all use"

        return Finding(text, np.log((use[options.ids] + 1) * len(use) / max((use + 1).sum(), 1))[None])
