"""What each user's events add up to, item by item, and what everyone's do."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from okm.knowledge.arrays import NONE, Floats, Mask, joined, runs
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.fields import Parameters
from okm.knowledge.history import Events, History, only_grows
from okm.knowledge.views import Update

ENTRY = np.dtype(
    [
        ("user", np.int64),
        ("item", np.int64),
        ("events", np.float64),
        ("reward", np.float64),
        ("liking", np.float64),  # the reward, squashed into (-1, 1)
        ("plays", np.float64),
        ("disliked", np.bool_),  # the last like, dislike or rating was negative
    ],
    align=True,
)
Entries = NDArray[Any]
_NO_ENTRIES: Entries = np.zeros(0, ENTRY)

# A total reward of this size is a liking of one half.
_HALF_LIKING = 3.0
# Likings are summed in whole multiples of this, so that taking a user out and back in leaves no rounding error.
_UNIT = 2.0**-36
# A service's share of returns starts from this many imagined plays, and this many returns more or fewer by what is
# usual in its category.
_PRIOR_PLAYS, _PRIOR_RETURNS = 15, 5


def entries_of(events: Events) -> Entries:
    """One entry for each user and item, ordered by both. Each user's events must be in order."""
    events = events[events["item"] != NONE]
    pairs, entry = np.unique((events["user"] << 32) + events["item"], return_inverse=True)

    def total(values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(entry, values, len(pairs))

    entries = np.zeros(len(pairs), ENTRY)
    entries["user"], entries["item"] = pairs >> 32, pairs & 0xFFFFFFFF
    entries["events"], entries["reward"] = total(events["count"]), total(events["reward"])
    entries["liking"] = entries["reward"] / (np.abs(entries["reward"]) + _HALF_LIKING)
    # A selection and then a finish is one play; a replay means at least two.
    plays = np.maximum(total(events["count"] * events["started"]), total(events["count"] * events["finished"]))
    entries["plays"] = np.maximum(plays, 1 + (total(events["replayed"]) > 0))
    last = np.full(len(pairs), NONE)
    verdicts = np.flatnonzero(events["verdict"])
    np.maximum.at(last, entry[verdicts], verdicts)
    entries["disliked"] = (last != NONE) & (events["reward"][last] < 0)
    return entries


class Ledger:
    def __init__(self, knowledge: Knowledge) -> None:
        self._history, self._items = knowledge[History], knowledge.items
        self._by_user: dict[int, Entries] = {}
        self._sums = np.zeros((4, 0))
        self._direct: dict[int, dict[int, float]] = {}
        self._enter(self._history.everyone())

    def absorb(self, update: Update) -> bool:
        if update.view == "events" and update.only_adds:
            self._enter_again(self._history.last_events)
        return only_grows(update)

    def of(self, user: int) -> Entries:
        """A user's entries, in the order of the item codes."""
        return self._by_user.get(user, _NO_ENTRIES)

    def popularity(self, size: int) -> Floats:
        """Each item's liking, averaged over all who have events."""
        return self._padded(0, size) * (_UNIT / max(len(self._history.by_user), 1))

    def service_totals(self, catalogue: Catalogue, size: int) -> tuple[Floats, Floats, Floats]:
        """For each service: everyone's rewards, their plays, and the plays that were first ones."""
        rewards, plays, firsts = (
            np.bincount(catalogue.service % size, self._padded(row, catalogue.size), size).astype(np.float64)
            for row in (1, 2, 3)
        )
        for service, by_user in self._direct.items():
            rewards[service] += sum(by_user.values())
        return rewards, plays, firsts

    def _padded(self, row: int, size: int) -> Floats:
        return np.pad(self._sums[row, :size], (0, max(size - self._sums.shape[1], 0)))

    def _enter_again(self, new: Events) -> None:
        """Only the entries of the users and items that the new events name."""
        named = np.zeros(len(self._items) + 1, np.bool_)  # the last is for NONE
        bearing, outdated, kept = [], [], {}
        for user, run in runs(new["user"]).items():
            items, events, entries = new["item"][run], self._history.of(user), self.of(user)
            named[items] = True
            bearing.append(events.compress(named[events["item"]]))
            stale = named[entries["item"]]
            outdated.append(entries.compress(stale))
            kept[user] = entries.compress(~stale)
            named[items] = False
        self._count(joined(outdated), -1)
        for user in self._enter(joined(bearing)):
            entries = joined([kept[user], self._by_user[user]])
            self._by_user[user] = entries.take(entries["item"].argsort(kind="stable"))

    def _enter(self, events: Events) -> list[int]:
        """It tells the users who got entries."""
        entries = entries_of(events)
        by_user = {user: entries[run] for user, run in runs(entries["user"]).items()}
        self._by_user.update(by_user)
        self._count(entries, 1)
        direct = events[events["item"] == NONE]
        pairs, pair = np.unique((direct["user"] << 32) + direct["service"], return_inverse=True)
        for key, reward in zip(pairs.tolist(), np.bincount(pair, direct["reward"]).tolist(), strict=True):
            self._direct.setdefault(key & 0xFFFFFFFF, {})[key >> 32] = reward
        return list(by_user)

    def _count(self, entries: Entries, sign: int) -> None:
        if missing := len(self._items) - self._sums.shape[1]:
            self._sums = np.pad(self._sums, ((0, 0), (0, missing)))
        columns = (
            np.rint(entries["liking"] / _UNIT),
            entries["reward"],
            entries["plays"],
            np.ones(len(entries)),
        )
        for sums, column in zip(self._sums, columns, strict=True):
            np.add.at(sums, entries["item"], sign * column)


class Population:
    """Everyone's use of the services and the items, and the repeat policies that follow from it."""

    def __init__(self, knowledge: Knowledge) -> None:
        catalogue, services, ledger = knowledge[Catalogue], knowledge[Services], knowledge[Ledger]
        self.popularity = ledger.popularity(catalogue.size)
        self.service_rewards, plays, firsts = ledger.service_totals(catalogue, services.size)
        returns = plays - firsts + _PRIOR_RETURNS * services.usually_repeats
        self.learned_repeats: Mask = returns >= knowledge[Parameters]["repeat_share"] * (plays + _PRIOR_PLAYS)
        self.repeats = self.learned_repeats.copy()
        for service, stated in services.stated_repeats.items():
            self.repeats[service] = stated
