"""Puts the episodes of one series in running order, by the best evidence that they have."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from typing import NamedTuple

_SEASON_AND_EPISODE = re.compile(r"(?<![a-z0-9])s(\d{1,4})[ ._-]?e(\d{1,5})(?![a-df-z0-9])", re.I)
_CROSSED = re.compile(r"\b(\d{1,2})x(\d{1,3})\b")
_NAMED_NUMBER = re.compile(r"(?:\b(?:episode|ep|part|chapter|book|volume|vol)\.? ?|#)(\d{1,5})\b", re.I)
_DIGITS = re.compile(r"[0-9]{1,18}")
_EXTRAS = frozenset(["trailer", "bonus", "special", "extra"])


@dataclass(slots=True)
class Episode:
    item: int
    id: str
    title: str
    season: float | None = None
    number: float | None = None
    date: float | None = None
    """Epoch seconds."""
    type: str = ""
    series_type: str = ""
    genres: list[str] = field(default_factory=list)

    @property
    def is_extra(self) -> bool:
        """Media servers file specials under season 0, or as episode 0."""
        return self.type in _EXTRAS or self.season == 0 or self.number == 0


class Sorted(NamedTuple):
    regular: list[Episode]
    """The first episode first. It is empty if nothing tells their order."""
    extras: list[Episode]
    numbered: bool


def in_running_order(episodes: Sequence[Episode], sequels: Mapping[int, Sequence[int]]) -> Sorted:
    """`sequels` gives the items that follow an item. Such a link outweighs numbers and dates."""
    if all(episode.number is None for episode in episodes):
        _read_numbers_from_names(episodes)
    regular = [episode for episode in episodes if not episode.is_extra]
    numbered = [episode for episode in regular if episode.number is not None]
    dated = [episode for episode in regular if episode.date is not None]
    is_numbered = len(numbered) >= max(len(dated) / 2, 1)
    if is_numbered and not (_numbers_restart(numbered) and len(dated) == len(regular)):
        ordered = sorted(numbered, key=lambda one: (one.season or 1, one.number, one.date or 0, one.id))
    elif len({episode.date for episode in dated}) > 1 and 2 * len(dated) >= len(regular):
        ordered = sorted(dated, key=lambda one: (one.date, one.number or 0, _digits_in(one.title), one.id))
    elif len({episode.season for episode in regular} - {None}) == len(regular):
        ordered = sorted(regular, key=lambda one: one.season or 0)
    elif _differ_only_in_digits([episode.title for episode in regular]):
        ordered = sorted(regular, key=lambda one: (_digits_in(one.title), one.id))
    else:
        ordered = []
    placed = {episode.item for episode in ordered}
    rest = sorted((one for one in episodes if one.item not in placed), key=lambda one: (one.date or 0, one.id))
    linked = {item for one in episodes if one.item in sequels for item in (one.item, *sequels[one.item])}
    if linked:
        ordered = _with_sequels_later([*ordered, *(one for one in rest if one.item in linked)], sequels)
    return Sorted(ordered, [one for one in rest if one.item not in linked], is_numbered or bool(linked))


def _read_numbers_from_names(episodes: Sequence[Episode]) -> None:
    """From S01E02 in titles or ids, or from 1x02 or "Part 2" in titles, if most of the episodes have one."""
    searches: list[Callable[[Episode], re.Match[str] | None]] = [
        lambda one: _SEASON_AND_EPISODE.search(one.title) or _SEASON_AND_EPISODE.search(one.id),
        lambda one: _CROSSED.search(one.title),
        lambda one: _NAMED_NUMBER.search(one.title),
    ]
    for search in searches:
        found = [(episode, match) for episode in episodes if (match := search(episode))]
        # The first of a set of films or books seldom has a number, so "Part 2" alone must not displace it.
        is_whole = len(found) == len(episodes) or any(int(match.groups()[-1]) == 1 for _, match in found)
        if is_whole and 2 * len(found) > len(episodes):
            for episode, match in found:
                *season, episode.number = map(float, match.groups())
                episode.season = season[0] if season else episode.season
            return


def _numbers_restart(episodes: Sequence[Episode]) -> bool:
    """Whether there are several seasons that are not named, so that each has an episode 1."""
    return all(one.season is None for one in episodes) and sum(one.number == 1 for one in episodes) > 1


def _digits_in(text: str) -> list[int]:
    return [*map(int, _DIGITS.findall(text))]


def _differ_only_in_digits(titles: Sequence[str]) -> bool:
    """As Rocky, Rocky 2 and Rocky 3 do."""
    return len(set(titles)) == len(titles) and len({_DIGITS.sub("", title).strip() for title in titles}) == 1


def _with_sequels_later(episodes: list[Episode], sequels: Mapping[int, Sequence[int]]) -> list[Episode]:
    """The same order, except that no sequel comes before what it follows. Links that go in a circle are ignored."""
    place = {episode.item: at for at, episode in enumerate(episodes)}
    waits_for = Counter(place[sequel] for item in place for sequel in sequels.get(item, ()))
    ready, done = [at for at in range(len(episodes)) if not waits_for[at]], []
    heapify(ready)
    while ready:
        done.append(heappop(ready))
        for sequel in sequels.get(episodes[done[-1]].item, ()):
            waits_for[place[sequel]] -= 1
            if not waits_for[place[sequel]]:
                heappush(ready, place[sequel])
    return [episodes[at] for at in (*done, *sorted(+waits_for))]
