"""What each user's events add up to, item by item, and what everyone's do."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from okm.compiling import helper
from okm.knowledge.arrays import NONE, Codes, Floats, Mask, among, joined, runs, summed
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, ItemChange, Services
from okm.knowledge.fields import Parameters
from okm.knowledge.growth import padded
from okm.knowledge.history import AddedEvents, Events, History

ENTRY = np.dtype(
    [
        ("user", np.int64),
        ("item", np.int64),
        ("events", np.float64),
        ("reward", np.float64),
        ("liking", np.float64),  # the reward, squashed into (-1, 1)
        ("plays", np.float64),
        ("disliked", np.bool_),  # the last like, dislike or rating was negative
        ("unfinished", np.bool_),  # it was only started, so it is not used up
        ("resume", np.float32),  # the seconds played since it was last finished, if it can be resumed; otherwise 0
    ],
    align=True,
)
Entries = Annotated[NDArray[Any], ENTRY]
_NO_ENTRIES: Entries = np.zeros(0, ENTRY)

# A total reward of this size is a liking of one half.
_HALF_LIKING = 3.0
# Likings and rewards are summed in whole multiples of this, so that taking one out again leaves no rounding error.
_UNIT = 2.0**-36
# A service's share of returns starts from this many imagined plays, and this many returns more or fewer by what is
# usual in its category.
_PRIOR_PLAYS, _PRIOR_RETURNS = 15, 5


def entries_of(events: Events) -> Entries:
    """One entry for each user and item, ordered by both. Each user's events must be in order."""
    pairs, entry = np.unique((events["user"] << 32) + events["item"] + 1, return_inverse=True)

    def total(values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(entry, values, len(pairs))

    entries = np.zeros(len(pairs), ENTRY)
    entries["user"], entries["item"] = pairs >> 32, (pairs & 0xFFFFFFFF) - 1
    entries["events"], entries["reward"] = total(events["count"]), total(events["reward"])
    entries["liking"] = entries["reward"] / (np.abs(entries["reward"]) + _HALF_LIKING)
    # A selection and then a finish is one play, and so are several sittings; a replay means at least two.
    whole = events["started"] & (events["part_seconds"] == 0)
    plays = np.maximum(total(events["count"] * whole), total(events["count"] * events["finished"]))
    entries["plays"] = np.maximum(plays, 1 + (total(events["replayed"]) > 0))
    last = np.full(len(pairs), NONE)
    verdicts = np.flatnonzero(events["verdict"])
    np.maximum.at(last, entry[verdicts], verdicts)
    entries["disliked"] = (last != NONE) & (events["reward"][last] < 0)
    if events["timed"].any():
        entries["unfinished"] = total(~events["false_start"]) == 0
        in_parts = total(events["part_seconds"])[entry] > 0
        _add_up_part_plays(entries, entry[in_parts], events.compress(in_parts))
    named = entries["item"] != NONE
    return entries if named.all() else entries.compress(named)


def _add_up_part_plays(entries: Entries, entry: Codes, events: Events) -> None:
    """Set `resume` and `unfinished`. `entry` gives the entry of each event.

    Part plays add up until they finish the item. Any other use of it clears the place to resume from.
    """
    played: dict[int, float] = {}
    done: set[int] = set()
    is_like = events["verdict"] & ~events["rated"] & (events["reward"] > 0)
    # A player may report a bare selection when it starts, and the time played when it stops.
    is_bare = events["started"] & ~(events["timed"] | events["replayed"])
    columns = entry, events["part_seconds"], events["finish_seconds"], events["false_start"] | is_like, is_bare
    for at, seconds, to_finish, tells_nothing, is_start in zip(*(column.tolist() for column in columns), strict=True):
        if tells_nothing:
            continue
        played[at] = played.get(at, 0) + seconds
        if not seconds or played[at] >= to_finish:
            played[at] = 0
            if not is_start:
                done.add(at)
    entries["resume"][list(played)] = list(played.values())
    entries["unfinished"][[at for at, seconds in played.items() if seconds and at not in done]] = True


class EntryChange(NamedTuple):
    """The entries that new events have replaced, and those that stand for the same users and items now."""

    old: Entries
    new: Entries


@helper
def find_entry(entries: Entries, item: int) -> int:
    """For compiled code: the position of an item's entry among one user's, if it has one. There must be some."""
    start, end = 0, len(entries)
    while end - start > 1:
        middle = (start + end) // 2
        start, end = (middle, end) if entries[middle].item <= item else (start, middle)
    return start


class UsageTotals:
    """One entry for each user and item that they have events on, and each item's sums over all users."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._history = knowledge.follow(History, self._on_events)
        self._items, self._services = knowledge.items, knowledge.services
        self._direct: dict[int, float] = {}
        self.likings = self.rewards = self.plays = self.users = np.zeros(0)
        """By item code, summed over everyone; likings and rewards in _UNITs."""
        self.service_rewards = np.zeros(0)
        """By service code, of the events that name no item; in _UNITs."""
        self.strongest = 0.0
        """An upper bound on the absolute values in `likings`."""
        entries = self._enter(self._history.everyone())
        self._by_user = {user: entries[run] for user, run in runs(entries["user"]).items()}

    def of(self, user: int) -> Entries:
        """A user's entries, in the order of the item codes."""
        return self._by_user.get(user, _NO_ENTRIES)

    def liking_of(self, items: Codes) -> Floats:
        """Summed over everyone."""
        self.cover()
        return self.likings[items] * _UNIT

    def cover(self) -> None:
        """Lengthen the arrays of sums, so that every item and service has a place in them."""
        size = len(self._items)
        self.likings, self.rewards = padded(self.likings, size), padded(self.rewards, size)
        self.plays, self.users = padded(self.plays, size), padded(self.users, size)
        self.service_rewards = padded(self.service_rewards, len(self._services))

    def _on_events(self, added: AddedEvents) -> EntryChange:
        """Compute the entries again for the pairs of user and item that the new events name."""
        bearing = []
        for user, new in added.users.items():
            events = self._history.of(user)
            bearing.append(events.compress(among(events["item"], new["item"])))
        latest, gone = self._enter(joined(bearing)), [_NO_ENTRIES]
        for user, run in runs(latest["user"]).items():
            entries, come = self.of(user), latest[run]
            firsts, ends = (entries["item"].searchsorted(come["item"], side).tolist() for side in ("left", "right"))
            parts = [entries[: firsts[0]]]
            for at, (first, end, following) in enumerate(zip(firsts, ends, [*firsts[1:], None], strict=True)):
                gone.append(entries[first:end])
                parts += [come[at : at + 1], entries[end:following]]
            self._by_user[user] = joined(parts)
        change = EntryChange(joined(gone), latest)
        if len(change.old):
            self._count(change.old, -1)
        return change

    def _enter(self, events: Events) -> Entries:
        self.cover()
        entries = entries_of(events)
        self._count(entries, 1)
        direct = events.compress(events["item"] == NONE)
        if not len(direct):
            return entries
        pairs, rewards = summed((direct["user"] << 32) + direct["service"], direct["reward"])
        for key, reward in zip(pairs.tolist(), _in_units(rewards).tolist(), strict=True):
            self.service_rewards[key & 0xFFFFFFFF] += reward - self._direct.get(key, 0)
            self._direct[key] = reward
        return entries

    def _count(self, entries: Entries, sign: int) -> None:
        items, sums = np.ascontiguousarray(entries["item"]), (self.likings, self.rewards, self.plays, self.users)
        for total, column in zip(sums, (_in_units(entries["liking"]), *_uses(entries)), strict=True):
            np.add.at(total, items, sign * column)
        self.strongest = float(np.abs(self.likings[items]).max(initial=self.strongest))


def _in_units(values: Floats) -> Floats:
    return np.rint(values / _UNIT)


def _uses(entries: Entries) -> tuple[Floats, Floats, Floats]:
    """Each entry's reward, its plays, and 1 for the first of those plays."""
    return _in_units(entries["reward"]), entries["plays"], np.ones(len(entries))


class Population:
    """Everyone's use of the services and the items, and the repeat policies that follow from it."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue = knowledge.follow(Catalogue, self._on_items)
        self._totals = knowledge.follow(UsageTotals, self._on_entries)
        self._history, self._services = knowledge.follow(History), knowledge[Services]
        self._repeat_share = knowledge[Parameters]["repeat_share"]
        self._popularity: Floats | None = None
        self.repeats: Mask = np.zeros(0, np.bool_)
        self._count_all()
        self._conclude()

    def _on_items(self, change: ItemChange) -> None:
        totals = self._totals
        totals.cover()
        uses = [sums[change.items] for sums in (totals.rewards, totals.plays, totals.users)]
        self._count(change.former_service, uses, -1)
        self._count(self._catalogue.service[change.items], uses, 1)
        self._conclude()

    def _on_entries(self, change: EntryChange) -> None:
        for entries, sign in ((change.old, -1), (change.new, 1)):
            if len(known := entries.compress(entries["item"] < self._catalogue.size)):
                self._count(self._catalogue.service[known["item"]], _uses(known), sign)
        self._conclude()

    @property
    def popularity(self) -> Floats:
        """For every item. It is computed again after each event, so use `popularity_of` if you need only a few."""
        if self._popularity is None:
            self._popularity = self.popularity_of(slice(self._catalogue.size))
        return self._popularity

    def popularity_of(self, items: Codes | slice) -> Floats:
        """Each one's liking, averaged over all who have events."""
        return self._totals.likings[items] * self._per_user

    @property
    def most_popularity(self) -> float:
        """An upper bound on the absolute value of any item's popularity."""
        return self._totals.strongest * self._per_user

    @property
    def _per_user(self) -> float:
        return _UNIT / max(len(self._history.by_user), 1)

    def _count_all(self) -> None:
        totals, size = self._totals, self._catalogue.size
        totals.cover()
        self._uses = np.zeros((3, self._services.size))
        self._count(self._catalogue.service, [sums[:size] for sums in (totals.rewards, totals.plays, totals.users)], 1)

    def _count(self, services: Codes, uses: Sequence[Floats], sign: int) -> None:
        size = self._services.size
        for total, column in zip(self._uses, uses, strict=True):
            total += sign * np.bincount(services % size, column, size)

    def _conclude(self) -> None:
        services, (rewards, plays, firsts) = self._services, self._uses
        self._popularity = None
        self.service_rewards: Floats = _UNIT * (
            rewards + np.append(self._totals.service_rewards[: services.size - 1], 0)
        )
        returns = plays - firsts + _PRIOR_RETURNS * services.usually_repeats
        self.learned_repeats: Mask = returns >= self._repeat_share * (plays + _PRIOR_PLAYS)
        repeats = self.learned_repeats.copy()
        for service, stated in services.stated_repeats.items():
            repeats[service] = stated
        # It stays the same array while it says the same, so that what was built from it can be kept.
        if repeats.tobytes() != self.repeats.tobytes():
            self.repeats = repeats
