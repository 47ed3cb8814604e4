"""Decides what may be offered to a request, and what rules boost.

Lists, similar items, playlists, delivery and explanations all ask this module, whichever method ranks. To add a
restriction, write a function from a request to its bars, and list it in RESTRICTIONS.

A policy is built for every request, so building one must not scan the catalogue or the user's history.
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from okm.compiling import compiled
from okm.delivery.choice import Variants
from okm.knowledge.accounts import HiddenItems
from okm.knowledge.arrays import NONE, Codes, Floats, Index, Mask, positions
from okm.knowledge.broadcasts import Broadcasts
from okm.knowledge.catalogue import Catalogue, Descriptions, Services
from okm.knowledge.durations import Durations
from okm.knowledge.fields import Parameters
from okm.knowledge.regions import Regions, region_names
from okm.knowledge.unlisted import Unlisted
from okm.learning.totals import Entries, Population, find_entry
from okm.rdf.vocabulary import CONTEXT, OKM
from okm.recommend.on_air import on_air
from okm.recommend.request import Request
from okm.recommend.series.watch_next import resume_seconds
from okm.recommend.subsets import Subset

_MINUTES_FREE = CONTEXT.iri + "minutes_free"
_UNRATED = (
    "without an age rating, which a rule blocks, as it does while a child is present "
    "(give a min_age, or allow them with an empty rules/unrated.ttl in the workspace)"
)
# Up to this many items in a history, looking through all of them is quicker than asking about each candidate.
_SHORT_HISTORY = 500


class SourceRow(Protocol):
    """An item that a playlist's source describes by its own cells. It need not be in the catalogue."""

    id: str
    is_new: bool
    """Whether the catalogue lacks it. If not, the catalogue's item has been allowed already."""
    now: float
    """When it arrived, in epoch seconds."""

    def kinds(self) -> Collection[str]:
        """The IRIs of its descriptors, and of those above them."""

    def cell(self, column: str) -> Any:
        """None where the row has no value."""

    def number(self, column: str) -> float:
        """NaN where the row has no value, as in the catalogue's arrays."""

    def time(self, column: str) -> float:
        """In epoch seconds, or NaN."""


class Bar(NamedTuple):
    """One reason for leaving items or services out of an answer."""

    name: str
    cause: str
    """Completes "it is ..." or "they are ..." in an explanation or a note."""
    applies: Callable[[Codes], Mask]
    """Tells which of these catalogue items, or services, are left out."""
    applies_to_row: Callable[[SourceRow], bool] | None = None
    """The same for a row of a playlist's source. Leave it out if only the catalogue can tell."""
    personal: bool = False
    """Whether it can differ between the members of a group. If so, every member's own bar holds."""


@dataclass(slots=True)
class Policy:
    bars: list[Bar]
    boosted: Subset | None

    def allows(self, codes: Codes) -> Mask:
        if not self.bars:
            return np.ones(len(codes), np.bool_)
        barred = self.bars[0].applies(codes)
        for bar in self.bars[1:]:
            barred = barred | bar.applies(codes)
        return ~barred

    def row_tests(self) -> list[Callable[[SourceRow], bool]]:
        """A row of a playlist's source is allowed if none of these is true of it."""
        # Rows can have windows even when no item of the catalogue has one, so those are always tested.
        return [_row_is_early, row_has_ended, *(bar.applies_to_row for bar in self.bars if bar.applies_to_row)]


# The restrictions on contents


def _excluded(request: Request) -> list[Bar]:
    return _left_out_by_request(request, request.knowledge[Catalogue].by_id)


def _not_among(request: Request) -> list[Bar]:
    if request.params.among is None:
        return []
    by_id = request.knowledge[Catalogue].by_id
    is_given = among(by_id[id] for id in request.params.among if id in by_id)
    return [Bar("among", "not among the ids that the request gives", lambda codes: ~is_given(codes))]


def _unlisted(request: Request) -> list[Bar]:
    if not (unlisted := request.knowledge[Unlisted]).iris:
        return []
    return [Bar("unlisted", "not in the catalogue: withdrawn, or only named by events", unlisted.holds)]


def _hidden_by_server(request: Request) -> list[Bar]:
    """What a media server keeps from the user's account, or from that of anyone who is with them."""
    if not (by_user := request.knowledge[HiddenItems].by_user):
        return []
    hidden = [by_user[one.iri] for one in (request.person, *request.others) if one and one.iri in by_user]

    def is_hidden(codes: Codes) -> Mask:
        found: Mask = np.logical_or.reduce([positions(items, codes)[1] for items in hidden])
        return found

    return [Bar("access", "hidden from a viewer's account on the media server", is_hidden)] if hidden else []


def _other_region(request: Request) -> list[Bar]:
    if not (named := request.situation.shown.get("region")):
        return []
    here = region_names(named if isinstance(named, list) else [named])

    def is_elsewhere(row: SourceRow) -> bool:
        cell = row.cell("available_in") or []
        own = region_names(cell if isinstance(cell, list | tuple) else [cell])
        return bool(own) and here.isdisjoint(own)

    cause = f"not available in the region {' or '.join(sorted(here)).upper()}"
    return [Bar("region", cause, request.knowledge[Regions].outside(here), is_elsewhere)]


def _disliked_or_used(request: Request) -> list[Bar]:
    entries, bars = request.entries, []
    if not len(entries):
        return []
    services, repeats = request.knowledge[Catalogue].service, request.knowledge[Population].repeats

    def has_entry(only_disliked: bool, codes: Codes) -> Mask:
        return _find_entries(np.ascontiguousarray(codes, np.int64), entries, only_disliked, services, repeats)

    is_long = len(entries) > _SHORT_HISTORY
    has_disliked, has_used = (True, True) if is_long else _has_any_entry(entries, services, repeats)
    if has_disliked:
        bars.append(Bar("disliked", "disliked", partial(has_entry, True), None, True))
    if has_used and (request.service == NONE or not repeats[request.service]):
        bars.append(Bar("used", "already used, in a service without repeats", partial(has_entry, False), None, True))
    return bars


@compiled
def _has_any_entry(entries: Entries, services: Codes, repeats: Mask) -> tuple[bool, bool]:
    """Whether the user has disliked anything, and whether they have used anything in a service without repeats."""
    disliked = used = False
    for entry in entries:
        disliked |= entry.disliked
        used = used or entry.item >= len(services) or not repeats[services[entry.item]]
    return disliked, used


@compiled
def _find_entries(codes: Codes, entries: Entries, only_disliked: bool, services: Codes, repeats: Mask) -> Mask:
    """Which items the user has disliked, or else which they have used in a service without repeats."""
    found = np.empty(len(codes), np.bool_)
    for at in range(len(codes)):
        entry = entries[find_entry(entries, codes[at])]
        found[at] = entry.item == codes[at] and (
            entry.disliked if only_disliked else not (entry.unfinished or repeats[services[entry.item]])
        )
    return found


def _other_service(request: Request) -> list[Bar]:
    if request.service == NONE:
        return []
    catalogue, wanted = request.knowledge[Catalogue], request.knowledge[Services].ids[request.service]

    def is_elsewhere(codes: Codes) -> Mask:
        found: Mask = catalogue.service[codes] != request.service
        return found

    return [Bar("service", "in another service", is_elsewhere, lambda row: row.cell("service") not in (None, wanted))]


def _unavailable(request: Request) -> list[Bar]:
    """`row_has_ended` and `_row_is_early` below are the same windows for a source's rows."""
    catalogue, broadcasts = request.knowledge[Catalogue], request.knowledge[Broadcasts]
    if not (catalogue.has_windows or broadcasts.any):
        return []
    is_on_air = on_air(request).holds if broadcasts.any else None

    def unless_on_air(outside: Mask, codes: Codes) -> Mask:
        # A programme's window is that of its catch-up on demand, so it does not restrict the broadcast.
        return outside & ~(broadcasts.on_demand[codes] & is_on_air(codes)) if is_on_air else outside

    def is_early(codes: Codes) -> Mask:
        return unless_on_air(catalogue.available_from[codes] > request.until, codes)

    def is_late(codes: Codes) -> Mask:
        return unless_on_air(catalogue.available_until[codes] <= request.now, codes)

    bars = []
    if catalogue.has_windows:
        bars += [Bar("early", "not available yet", is_early), Bar("late", "no longer available", is_late)]
    if is_on_air:
        bars.append(
            Bar("off-air", "not on air at that time", lambda codes: broadcasts.only_on_air[codes] & ~is_on_air(codes))
        )
    return bars


def _row_is_early(row: SourceRow) -> bool:
    return row.time("available_from") > row.now


def row_has_ended(row: SourceRow) -> bool:
    return row.time("available_until") <= row.now


def _over_age(request: Request) -> list[Bar]:
    if (limit := request.situation.number(OKM.ageLimit)) is None:
        return []
    catalogue, cause = request.knowledge[Catalogue], f"above the age limit of {limit:g}"
    return [at_most(limit, "age", cause, "min_age", lambda codes: catalogue.minimum_age[codes])]


def _too_long(request: Request) -> list[Bar]:
    """Of a partly played item, only the rest has to fit."""
    if (minutes := request.situation.number(_MINUTES_FREE)) is None:
        return []
    durations, cause = request.knowledge[Durations], f"longer than the {minutes:g} minutes that are free"

    def seconds_left(codes: Codes) -> Floats:
        return durations.of(codes) - resume_seconds(request, codes)

    return [at_most(60 * minutes, "too-long", cause, "duration_seconds", seconds_left)]


def _blocked(request: Request) -> list[Bar]:
    if not (blocks := request.situation.texts.get(OKM.blocks)):
        return []
    catalogue, bars = request.knowledge[Catalogue], []
    if named := [blocked for blocked in blocks if blocked != OKM.unrated]:
        bars.append(Bar("blocked", "blocked by a rule", matching(request, named), _row_matching(request, named), True))
    if OKM.unrated in blocks:
        bars.append(
            Bar("unrated", _UNRATED, lambda codes: np.isnan(catalogue.minimum_age[codes]), _row_is_unrated, True)
        )
    return bars


def _row_is_unrated(row: SourceRow) -> bool:
    return row.is_new and math.isnan(row.number("min_age"))


def _undeliverable(request: Request) -> list[Bar]:
    if not (variants := request.knowledge[Variants]).by_item:
        return []

    def has_no_form(codes: Codes) -> Mask:
        forms = variants.by_item
        found = [code in forms and not variants.can_deliver(code, request.situation) for code in codes.tolist()]
        return np.array(found, np.bool_)

    return [Bar("form", "in no form that the device, network and rules allow", has_no_form, personal=True)]


RESTRICTIONS: list[Callable[[Request], Iterable[Bar]]] = [
    _excluded,
    _not_among,
    _unlisted,
    _hidden_by_server,
    _disliked_or_used,
    _other_service,
    _unavailable,
    _other_region,
    _over_age,
    _too_long,
    _blocked,
    _undeliverable,
]
"""Explanations and notes give their causes in this order."""

# The bars that may keep out most of a catalogue. So may an age limit, if it is below the age of an adult.
_SWEEPING, _ADULT = frozenset(("access", "region", "too-long", "blocked", "unrated", "vetoed")), 18


# Policies


def content_policy(request: Request) -> Policy:
    bars: list[Bar] = []
    for restriction in RESTRICTIONS:
        bars += restriction(request)
    boosts = request.situation.texts.get(OKM.boosts)
    return Policy(bars, matching(request, boosts) if boosts else None)


def may_bar_most(request: Request, policy: Policy) -> bool:
    for bar in policy.bars:
        if bar.name in _SWEEPING or (bar.name == "age" and (request.situation.number(OKM.ageLimit) or 0) < _ADULT):
            return True
    return False


def service_policy(request: Request) -> Policy:
    knowledge, texts = request.knowledge, request.situation.texts
    bars = _left_out_by_request(request, knowledge[Services].by_id)
    if blocked := _codes(knowledge.services, texts.get(OKM.blocks, ())):
        bars.append(Bar("blocked", "blocked by a rule", among(blocked), personal=True))
    boosted = _codes(knowledge.services, texts.get(OKM.boosts, ()))
    return Policy(bars, Subset(tuple(boosted), among(boosted)) if boosted else None)


def group_content_bars(group: Sequence[Request]) -> list[Bar]:
    """What a group adds to the policy of its first member: the others' own bars, and everyone's strong dislikes."""
    return [*_others_bars(group, content_policy), *veto(group)] if len(group) > 1 else []


def group_service_bars(group: Sequence[Request]) -> list[Bar]:
    if len(group) == 1:
        return []
    vetoed = among(_codes(group[0].knowledge.services, _strong_dislikes(group)))
    return [*_others_bars(group, service_policy), Bar("vetoed", "under a member's stated dislike", vetoed)]


def veto(group: Sequence[Request]) -> list[Bar]:
    """A strong stated dislike keeps an item out of a group's list and out of any playlist.

    In one user's own list, it only lowers the score.
    """
    if not (disliked := _strong_dislikes(group)):
        return []
    cause = "under a member's stated dislike"
    return [Bar("vetoed", cause, matching(group[0], disliked), _row_matching(group[0], disliked))]


def exploration_bar(group: Sequence[Request]) -> Bar:
    """Exploration ignores scores, so it must keep clear of every stated dislike, however weak."""
    disliked = [about for member in group for about in _stated_dislikes(member, 0)]
    return Bar("unwanted", "under a stated dislike", matching(group[0], disliked))


# What a playlist needs besides, because it runs for a long time


def may_repeat(request: Request, codes: Codes) -> Mask:
    """Which of these items may be played a second time."""
    knowledge = request.knowledge
    return knowledge[Population].repeats.take(knowledge[Catalogue].service.take(codes))


def has_ended(catalogue: Catalogue, broadcasts: Broadcasts, code: int, now: float) -> bool:
    """Whether an item is unavailable for good."""
    return bool(catalogue.available_until[code] <= now) or broadcasts.is_over(code, now)


def next_change(request: Request) -> float:
    """When some item's availability next changes. This one does scan the catalogue."""
    catalogue = request.knowledge[Catalogue]
    edges = np.concatenate([catalogue.available_from, catalogue.available_until, on_air(request).end])
    return float(edges[edges > request.now].min(initial=math.inf))


# Building blocks


def at_most(limit: float, name: str, cause: str, column: str, values: Callable[[Codes], Floats]) -> Bar:
    """A bar on items whose number in a column is above a limit. `values` gives the catalogue's numbers.

    An item with no number passes.
    """
    return Bar(name, cause, lambda codes: values(codes) > limit, lambda row: row.number(column) > limit, personal=True)


def matching(request: Request, iris: Collection[str]) -> Subset:
    """The items that are named, are in a named service, or have a named descriptor or one below it."""
    knowledge = request.knowledge
    catalogue, described = knowledge[Catalogue], knowledge[Descriptions].inherited
    items, services = among(_codes(knowledge.items, iris)), among(_codes(knowledge.services, iris))
    descriptors = _codes(knowledge.descriptors, iris)
    is_named = among(descriptors)

    def matches(codes: Codes) -> Mask:
        found: Mask = items(codes) | services(catalogue.service[codes])
        if OKM.unrated in iris:
            found |= np.isnan(catalogue.minimum_age[codes])
        if descriptors:
            owners, entries = described.rows.gather(codes)
            found[owners[is_named(described.descriptor[entries])]] = True
        return found

    return Subset(frozenset(iris), matches)


def among(codes: Iterable[int]) -> Callable[[Codes], Mask]:
    ordered = np.array(sorted(codes), np.int64)
    return lambda others: positions(ordered, others)[1]


def _row_matching(request: Request, iris: Collection[str]) -> Callable[[SourceRow], bool]:
    """`matching`, for a row. One that names no service is taken to be in the request's."""
    ids, named = request.knowledge[Services].ids, frozenset(iris)
    services = [ids[code] for code in _codes(request.knowledge.services, iris) if code in ids]
    default = ids.get(request.service)
    return lambda row: (row.cell("service") or default) in services or not named.isdisjoint(row.kinds())


def _left_out_by_request(request: Request, by_id: dict[str, int]) -> list[Bar]:
    shown, bars = request.cursor.shown if request.cursor else (), []
    if request.params.exclude:
        excluded = frozenset(request.params.exclude)
        codes = [by_id[id] for id in excluded if id in by_id]
        bars.append(Bar("excluded", "excluded by the request", among(codes), lambda row: row.id in excluded))
    if shown:
        bars.append(Bar("shown", "on an earlier page", among(by_id[id] for id in shown if id in by_id)))
    return bars


def _others_bars(group: Sequence[Request], policy_of: Callable[[Request], Policy]) -> list[Bar]:
    return [
        bar._replace(cause=f"{bar.cause} (for {member.params.user})")
        for member in group[1:]
        for bar in policy_of(member).bars
        if bar.personal
    ]


def _strong_dislikes(group: Sequence[Request]) -> list[str]:
    strength = group[0].knowledge[Parameters]["veto_weight"]
    return [about for member in group for about in _stated_dislikes(member, strength)]


def _stated_dislikes(request: Request, strength: float) -> list[str]:
    """The items, descriptors and services whose preferences add up to a dislike of at least this strength."""
    totals: dict[str, float] = {}
    for preference in request.preferences:
        totals[preference.about] = totals.get(preference.about, 0.0) + preference.weight
    return [about for about, weight in totals.items() if weight < 0 and weight <= -strength]


def _codes(index: Index[str], iris: Iterable[str]) -> list[int]:
    return [code for code in map(index.get, iris) if code != NONE]
