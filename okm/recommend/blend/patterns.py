"""Finds a user's own patterns: circumstances in which they nearly always choose one option, or one kind.

The fitted weights are an average over everyone's latest events. They cannot see that a rare situation, or one that
matters to a single user, decides the choice. So patterns are tested on the user's events alone, outside the fit.

A set of circumstances is an integer with a bit for each (see clock.py). An event is inside it if it has all those bits.
"""

from math import isnan, lgamma, log, sqrt
from typing import Any

import numpy as np

from okm.compiling import compiled, helper
from okm.knowledge.arrays import NONE, Codes, Floats, Mask
from okm.recommend.blend.batch import PAST_EVENT, PATTERN, Batch, BlendRequest, PastEvents, Patterns
from okm.recommend.blend.clock import (
    DAY,
    FIRST_DIMENSION,
    HOURS,
    MAX_CIRCUMSTANCES,
    SAME_HOUR,
    SAME_WEEKDAY,
    SAME_WEEKPART,
)

# A pattern has this share of the reward of this many of the latest events in its circumstances.
_SHARE, _LATEST = 0.66, 30
# In place of that share: for a pattern that goes by the clock, and for a service that is avoided.
_CLOCK_SHARE, _AVOIDED_SHARE = 0.85, 0.9
# One long sitting shares its hour, and is no habit of that hour.
_LEAST_DAYS, _LEAST_HOURS = 3, 5
# The Bayes factor to reach. A shorter history offers fewer coincidences, and needs only its length.
_LEAST_ODDS, _ODDS = 4, 50
# Of a Beta prior on the rate in each circumstance: it expects rates near 0 or 1.
_SHARPNESS = 0.25
_PRIOR = 2 * lgamma(_SHARPNESS) - lgamma(2 * _SHARPNESS)
# An exception is a run of other choices, in narrower circumstances or the last few events, that is this unlikely.
_LATELY, _UNLIKELY = 4, 0.02
_MOST_PAIRED, _MOST_TESTED = 8, 12
_WHOLE_DAYS = 1 << SAME_WEEKDAY | 1 << SAME_WEEKPART


@compiled
def find_patterns(batch: Batch, clock: int) -> None:
    """Set each request's `patterns`, the surest first. `clock` has the circumstances that follow from the time.

    For services they are followed by the services that the user avoids here.
    """
    for request in batch.requests:
        events = _events_in_service(request)
        # A circumstance that always held, or never, tells nothing.
        ever, always = 0, -1
        for event in events:
            ever, always = ever | event.circumstances, always & event.circumstances
        telling = ever & ~always
        suspects = _frequent_choices(request, events, _combinations(telling, clock), clock)
        if not request.tables.for_contents:
            suspects = _with_avoided_services(request, events, telling & ~clock, suspects)
        count, worth = 0, _worth_as_evidence(events, len(suspects) > 0)
        for at in range(len(suspects)):
            if _holds(request, events, worth, telling, suspects[at]):
                suspects[count] = suspects[at]
                count += 1
        request.patterns = suspects[:count]


@helper
def log_odds(pattern: Any) -> float:
    """That it holds the next time, by Laplace's rule of succession."""
    return log((pattern.share * pattern.size + 1) / ((1 - pattern.share) * pattern.size + 1))


@helper
def _events_in_service(request: BlendRequest) -> PastEvents:
    if request.service == NONE:
        return request.history
    events, count = np.empty(len(request.history), PAST_EVENT), 0
    for event in request.history:
        if event.service == request.service:
            events[count] = event
            count += 1
    return events[:count]


@helper
def _count_bits(bits: int) -> int:
    count = 0
    while bits:
        bits, count = bits & (bits - 1), count + 1
    return count


@helper
def _combinations(telling: int, clock: int) -> Codes:
    """Each circumstance alone; the named ones in pairs, and with the hour; and all the named ones together."""
    found, count = np.empty(MAX_CIRCUMSTANCES + (_MOST_PAIRED + 1) ** 2, np.int64), 0
    named, paired, left = telling & ~clock, 0, telling
    while left:
        one = left & -left
        left ^= one
        found[count] = one
        count += 1
        if one == 1 << SAME_HOUR or (one & named and _count_bits(paired & named) < _MOST_PAIRED):
            others = paired
            while others:
                found[count] = one | (others & -others)
                others, count = others & (others - 1), count + 1
            paired |= one
    if _count_bits(named) > 2:
        found[count] = named
        count += 1
    return found[:count]


@helper
def _frequent_choices(request: BlendRequest, events: PastEvents, combinations: Codes, clock: int) -> Patterns:
    """The terms and options that prevail among the latest events in each set of circumstances, the likeliest first."""
    terms, event_terms = request.terms, request.event_terms
    found, count = np.zeros(_MOST_TESTED + 1, PATTERN), 0
    weights, uses = np.zeros(len(terms) + len(request.choices)), np.zeros(len(terms) + len(request.choices))
    inside = np.empty(_LATEST, np.int64)
    for circumstances in combinations:
        by_clock, alone, size = circumstances & clock != 0, _count_bits(circumstances) == 1, 0
        at = len(events)
        while at > 0 and size < _LATEST:
            at -= 1
            inside[size] = at
            size += events[at].circumstances & circumstances == circumstances
        if size < (_LEAST_DAYS if by_clock else 1 if alone else 2):
            continue
        all_weight = all_uses = 0.0
        for at in inside[:size]:
            all_weight, all_uses = all_weight + events[at].count * events[at].liking, all_uses + events[at].count
        needed = all_weight * (_CLOCK_SHARE if by_clock else _SHARE)
        # Add up each key, for as long as the heaviest could still reach what is needed.
        read, unread, heaviest = 0, all_weight, 0.0
        while read < size and heaviest + unread >= needed - 1e-6:
            event = events[inside[read]]
            for entry in range(event.first_term, event.end_term + 1):
                key = event_terms[entry] if entry < event.end_term else len(terms) + event.choice
                weights[key] += event.count * event.liking
                uses[key] += event.count
                heaviest = max(heaviest, weights[key])
            read, unread = read + 1, unread - event.count * event.liking
        # Read the sums, and clear them.
        for at in inside[:read]:
            event = events[at]
            for entry in range(event.first_term, event.end_term + 1):
                key = event_terms[entry] if entry < event.end_term else len(terms) + event.choice
                # A single choice can mean something only in a short history.
                if weights[key] >= needed and (uses[key] >= 2 or (alone and len(events) <= _LATEST)):
                    new = found[count]
                    new.circumstances, new.by_clock, new.key = circumstances, by_clock, key
                    new.term, new.id = (terms[key], NONE) if key < len(terms) else (NONE, event.id)
                    new.share, new.hits, new.size = weights[key] / all_weight, uses[key], all_uses
                    _sort_in_last(found[: count + 1])
                    count = min(count + 1, _MOST_TESTED)
                weights[key] = uses[key] = 0
    return found[:count]


@helper
def _sort_in_last(patterns: Patterns) -> None:
    """What the caller names says more than the clock does. Then the simpler comes first, and then the surer."""
    spare = np.empty(1, PATTERN)
    for at in range(len(patterns) - 1, 0, -1):
        if _rank(patterns[at]) >= _rank(patterns[at - 1]) - 1e-6:
            break
        spare[0] = patterns[at]
        patterns[at] = patterns[at - 1]
        patterns[at - 1] = spare[0]


@helper
def _rank(pattern: Any) -> float:
    doubt = ((1 - pattern.share) * pattern.size + 1) / (pattern.size + 2)
    return 100 * pattern.by_clock + _count_bits(pattern.circumstances) + doubt


@helper
def _with_avoided_services(request: BlendRequest, events: PastEvents, named: int, patterns: Patterns) -> Patterns:
    """Adds the user's favourite services that they pass over in a named circumstance, though for no single other."""
    choices = request.choices
    found, count = np.zeros(len(patterns) + _count_bits(named) * len(choices), PATTERN), len(patterns)
    for at in range(count):
        found[at] = patterns[at]
    while named:
        circumstance = named & -named
        named ^= circumstance
        times, uses, size, all_uses = np.zeros(len(choices)), np.zeros(len(choices)), 0, 0.0
        for at in range(len(events) - 1, -1, -1):
            if events[at].circumstances & circumstance and size < _LATEST:
                times[events[at].choice] += 1
                uses[events[at].choice] += events[at].count
                size, all_uses = size + 1, all_uses + events[at].count
        for choice in range(len(choices)):
            share = 1 - uses[choice] / all_uses
            if (
                size > 1
                and min(share, 1 - times[choice] / size) >= _AVOIDED_SHARE - 1e-9
                and choices[choice].share > 1 - share
            ):
                new = found[count]
                new.circumstances, new.avoided, new.key, new.term, new.id = (
                    circumstance,
                    True,
                    choice,
                    NONE,
                    choices[choice].id,
                )
                new.share, new.hits, new.size = share, all_uses - uses[choice], all_uses
                count += 1
    return found[:count]


@helper
def _worth_as_evidence(events: PastEvents, needed: bool) -> Floats:
    """Keener choices say more, and the uses in one row are far from independent."""
    worth, total, squares = np.empty(len(events) if needed else 0), 0.0, 0.0
    for at in range(len(worth)):
        count = events[at].count
        keenness = (events[at].reward / (1 + log(count) if count > 1 else 1.0)) ** 2
        worth[at], total, squares = sqrt(count) * keenness, total + keenness, squares + keenness**2
    # Scaled to the effective size of a weighted sample (Kish 1965).
    for at in range(len(worth)):
        worth[at] *= total / squares
    return worth


@helper
def _follows(request: BlendRequest, event: Any, pattern: Any) -> bool:
    """Whether an event chose what the pattern says, in whatever circumstances."""
    if pattern.term == NONE:
        return (event.id == pattern.id) != pattern.avoided
    found = False
    for entry in range(event.first_term, event.end_term):
        found |= request.event_terms[entry] == pattern.key
    return found


@helper
def _holds(request: BlendRequest, events: PastEvents, worth: Floats, telling: int, pattern: Any) -> bool:
    circumstances, follows = pattern.circumstances, np.empty(len(events), np.bool_)
    following_weight = all_weight = 0.0
    latest = latest_following = 0
    for at in range(len(events) - 1, -1, -1):
        event = events[at]
        follows[at] = _follows(request, event, pattern)
        all_weight += event.count * event.liking
        following_weight += event.count * event.liking * follows[at]
        if latest < _LATEST and event.circumstances & circumstances == circumstances:
            latest, latest_following = latest + 1, latest_following + follows[at]
    # It must be commoner here than elsewhere, and one row with a large count does not outvote the others.
    if pattern.share <= following_weight / all_weight + 1e-6 or latest_following < 0.3 * latest:
        return False
    needed = _evidence(request, events, worth, follows, circumstances) - log(min(max(len(events), _LEAST_ODDS), _ODDS))
    if _evidence(request, events, worth, follows, 0) > needed:
        return False
    # Circumstances together must say more than any of them alone.
    left = circumstances if _count_bits(circumstances) > 1 else 0
    while left:
        if _evidence(request, events, worth, follows, left & -left) > needed:
            return False
        left &= left - 1
    return (
        _is_spread(events, follows, pattern)
        and _is_liked(request, events, follows, pattern)
        and not _has_exception(events, follows, circumstances, telling)
    )


@helper
def _evidence(request: BlendRequest, events: PastEvents, worth: Floats, follows: Mask, circumstances: int) -> float:
    """The log likelihood of the choices if these circumstances bear on them: in all their values, or in this one.

    The events are split into parts by their values, and each part has a rate of its own.
    """
    contexts, size = request.tables.contexts, 16
    while size < 2 * len(events) and circumstances >> FIRST_DIMENSION:
        size *= 2
    keys, part_of_key, parts = np.empty(size, np.int64), np.zeros(size, np.int64), 0
    # The worth of the events that do not follow, and that do: outside, inside, and then in each part.
    sums = np.zeros((2 + min(size, len(events)), 2))
    for at in range(len(events)):
        event = events[at]
        key, dimensions, dimension = event.circumstances & circumstances, circumstances >> FIRST_DIMENSION, 0
        while dimensions:
            for value in range(contexts.shape[2] if dimensions & 1 else 0):
                key = key * 1_000_003 + contexts[event.situation, dimension, value]
            dimensions, dimension = dimensions >> 1, dimension + 1
        place = key & (size - 1)
        while part_of_key[place] and keys[place] != key:
            place = (place + 1) & (size - 1)
        if not part_of_key[place]:
            parts += 1
            keys[place], part_of_key[place] = key, 1 + parts
        sums[part_of_key[place], int(follows[at])] += worth[at]
        sums[int(event.circumstances & circumstances == circumstances), int(follows[at])] += worth[at]
    every_value = 0.0
    for part in range(2, 2 + parts):
        every_value += _beta_binomial(sums[part, 1], sums[part, 0])
    if not circumstances:
        return every_value
    this_value = _beta_binomial(sums[0, 1], sums[0, 0]) + _beta_binomial(sums[1, 1], sums[1, 0]) - log(parts)
    return max(every_value, this_value)


@helper
def _beta_binomial(hits: float, misses: float) -> float:
    return lgamma(hits + _SHARPNESS) + lgamma(misses + _SHARPNESS) - lgamma(hits + misses + 2 * _SHARPNESS) - _PRIOR


@helper
def _is_spread(events: PastEvents, follows: Mask, pattern: Any) -> bool:
    """Whether the events that follow it are enough separate occasions."""
    count, days, day, earliest, latest = 0, 0, 0.0, HOURS, 0
    for at in range(len(events)):
        event = events[at]
        if follows[at] and event.circumstances & pattern.circumstances == pattern.circumstances:
            days += isnan(event.time) or not count or event.time // DAY != day
            count, day = count + 1, event.time // DAY
            earliest, latest = min(earliest, event.slot % HOURS), max(latest, event.slot % HOURS)
    if not pattern.by_clock:
        return count > 1 or _count_bits(pattern.circumstances) == 1
    # What happens on Sundays at ten says nothing of the rest of Sunday.
    return days >= _LEAST_DAYS and (not pattern.circumstances & _WHOLE_DAYS or latest - earliest >= _LEAST_HOURS)


@helper
def _is_liked(request: BlendRequest, events: PastEvents, follows: Mask, pattern: Any) -> bool:
    """Skips and dislikes in these circumstances count against it, and those elsewhere do not."""
    liked = refused = 0.0
    for at in range(len(events)):
        if follows[at] and events[at].circumstances & pattern.circumstances == pattern.circumstances:
            liked += events[at].reward
    for event in request.events:
        if event.reward < 0 and event.circumstances & pattern.circumstances == pattern.circumstances:
            refused -= event.reward * _follows(request, event, pattern)
    return refused <= (1 - _SHARE) * liked


@helper
def _has_exception(events: PastEvents, follows: Mask, circumstances: int, telling: int) -> bool:
    """Such as the news at home at breakfast, where home mostly means TV; or a habit that has just changed."""
    hits, size = _count_following(events, follows, circumstances, len(events))
    miss_rate = 1 - hits / size
    hits, size = _count_following(events, follows, circumstances, _LATELY)
    while not (3 * hits < size and miss_rate ** float(size - 2 * hits) < _UNLIKELY):
        if not telling:
            return False
        hits, size = _count_following(events, follows, circumstances | (telling & -telling), len(events))
        telling &= telling - 1
    return True


@helper
def _count_following(events: PastEvents, follows: Mask, circumstances: int, most: int) -> tuple[int, int]:
    """Of the latest events in some circumstances: how many follow the pattern, and how many there are."""
    hits = size = 0
    for at in range(len(events) - 1, -1, -1):
        if size < most and events[at].circumstances & circumstances == circumstances:
            hits, size = hits + follows[at], size + 1
    return hits, size
