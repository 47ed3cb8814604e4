"""Collects one or two hundred options worth scoring, so that a request's cost does not grow with the catalogue."""

from typing import Any

import numpy as np

from okm.compiling import Ints, compiled, helper, prefetch
from okm.knowledge.arrays import NONE, Codes
from okm.learning.totals import Entries, find_entry
from okm.recommend.blend.batch import MATCH, Batch, BlendRequest, Choices, Matches, Tables
from okm.recommend.blend.user_history import fill_note, find_note

WANTED = 120
"""About how many candidates a short list is chosen from."""
FIRST_FEW = 40
"""So many candidates are taken before any quota counts."""


@helper
def take(request: BlendRequest, items: Ints, count: int, only_new: bool) -> None:
    """Make candidates of the first `count` items of a list that may be offered. `only_new` skips all that were used.

    The policy has the last word. This only keeps the room from going to items that it is sure to refuse.
    """
    tables, notes, entries = request.tables, request.notes, request.entries
    services, repeats, wanted_service = tables.service, tables.repeats, request.service
    options, room, checks_availability = tables.options, request.room, tables.checks_availability
    candidates, taken, proposer = request.candidates, request.candidate_count, request.proposer
    for item in items:
        if count <= 0 or taken >= room:
            break
        if wanted_service != NONE and services[item] != wanted_service:
            continue
        if checks_availability and not _is_available(request, item):
            continue
        place = find_note(notes, item)
        note = notes[place]
        seen = is_used(entries, note, item)
        if not seen or (not only_new and not note.disliked and repeats[services[item]]):
            fill_note(note, item)
            count -= 1
            if note.candidate == NONE:
                note.candidate, candidate = taken, candidates[taken]
                candidate.id, candidate.choice, candidate.proposer = item, note.choice, proposer
                taken, candidate.note, candidate.is_kept = taken + 1, place, False
                prefetch(options, item)
            candidates[note.candidate].is_kept |= proposer == NONE
    request.candidate_count = taken


@helper
def is_used(entries: Entries, note: Any, item: int) -> bool:
    """A request has entries only where they say more than its notes."""
    if len(entries) == 0:
        return bool(note.seen)
    entry = entries[find_entry(entries, item)]
    return bool(entry.item == item and not entry.unfinished)


@helper
def room_left(request: BlendRequest) -> int:
    return request.wanted - request.candidate_count


@helper
def items_with(tables: Tables, term: int) -> Ints:
    """The items that have a term, the most popular first."""
    return tables.term_items[tables.term_starts[term] : tables.term_starts[term + 1]]


@helper
def candidate_of(request: BlendRequest, id: int) -> int:
    """An option's position among the candidates, or NONE."""
    note = request.notes[find_note(request.notes, id)]
    return note.candidate if note.filled else NONE


@helper
def has_few_used(request: BlendRequest) -> bool:
    """Whether less than half of the first few candidates have events, so that the crowd has had little to propose."""
    options, used = request.tables.options, 0
    for candidate in request.candidates[: min(request.candidate_count, FIRST_FEW)]:
        used += options[min(candidate.id, len(options) - 1)].row != options[-1].row
    return used < FIRST_FEW // 2


@helper
def any_is_candidate(choices: Choices) -> bool:
    """Where nothing is offered twice, as with films, none is."""
    count = 0
    for choice in choices:
        count += choice.candidate != NONE
    return count > 0


@helper
def is_on_offer(request: BlendRequest, item: int) -> bool:
    """Whether an item is in the request's service, and available."""
    if request.service != NONE and request.tables.service[item] != request.service:
        return False
    return not request.tables.checks_availability or _is_available(request, item)


@helper
def _is_available(request: BlendRequest, item: int) -> bool:
    """A programme is not: those that are on air come from outside."""
    tables = request.tables
    early, late = tables.available_from[item] > request.until, tables.available_until[item] <= request.time
    return not (early or late or tables.only_on_air[item])


@compiled
def take_from(batch: Batch, at: int, items: Ints, count: int) -> None:
    """`take`, for Python."""
    take(batch.requests[at], items, count, False)


@compiled
def add_candidates(batch: Batch, at: int, ids: Codes, are_own: bool) -> None:
    """Add options whether or not they may be offered. Those from outside come after all the blend's own."""
    request = batch.requests[at]
    if not are_own:
        _close_own(request)
    for id in ids:
        place = find_note(request.notes, id)
        note = request.notes[place]
        fill_note(note, id)
        if note.candidate == NONE:
            note.candidate, candidate = request.candidate_count, request.candidates[request.candidate_count]
            candidate.id, candidate.choice, candidate.proposer = id, note.choice, NONE
            candidate.note, candidate.is_kept = place, True
            request.candidate_count += 1


@compiled
def start_outsiders(batch: Batch, at: int, room: int) -> None:
    """What is taken from now on does not count among the blend's own candidates. It has so much of the extra room."""
    _close_own(batch.requests[at])
    batch.requests[at].room += room


@helper
def _close_own(request: BlendRequest) -> None:
    if not request.has_outsiders:
        request.has_outsiders, request.proposed = True, request.candidate_count


@compiled
def positions_of(batch: Batch, at: int, ids: Codes) -> Codes:
    positions = np.empty(len(ids), np.int64)
    for number in range(len(ids)):
        positions[number] = candidate_of(batch.requests[at], ids[number])
    return positions


@compiled
def describe_candidates(batch: Batch, columns: int, features: int) -> None:
    """Close the lists of candidates, look them up, and make the matrices."""
    for request in batch.requests:
        tables, count, choices = request.tables, request.candidate_count, request.choices
        options, services = tables.options, tables.service
        request.candidates = candidates = request.candidates[:count]
        if not request.has_outsiders:
            request.proposed = count
        for at in range(count):
            candidate = candidates[at]
            option = options[min(candidate.id, len(options) - 1)]
            candidate.row, candidate.term_count = option.row, option.end_term - option.first_term
            candidate.service = option.service
            if not tables.for_contents:
                candidate.service = candidate.id
            elif candidate.id >= len(options) - 1:
                candidate.service = services[candidate.id]
            if candidate.choice != NONE:
                choices[candidate.choice].candidate = at
        request.has_few_used, request.is_described = has_few_used(request), True
        request.values = np.zeros((columns, count), np.float32)
        request.evidence = np.zeros((features, count, 2), np.int32)


@helper
def term_matches(request: BlendRequest) -> Matches:
    """One for each term that a candidate shares with the history, in the order of the candidates."""
    if not request.has_matches:
        request.matches, request.has_matches = _match_terms(request), True
    return request.matches


@helper
def _match_terms(request: BlendRequest) -> Matches:
    tables, candidates, terms = request.tables, request.candidates, request.terms
    options, descriptors, position = tables.options, tables.descriptors, tables.term_scratch
    # Among the items of one service, the service is no distinction.
    with_service = tables.services_are_terms and request.service == NONE
    room = 1
    for candidate in candidates:
        room += candidate.term_count + 1
        prefetch(descriptors, options[min(candidate.id, len(options) - 1)].first_term)
    matches, count = np.empty(room, MATCH), 0
    for at in range(len(terms)):
        position[terms[at]] = at
    # Every term is written down, and the next overwrites it unless it matches. A branch would be slower.
    for at in range(len(candidates) if len(terms) else 0):
        id, service = candidates[at].id, candidates[at].service
        if with_service and service != NONE:
            candidates[at].term_count += 1
            match, place = matches[np.uint64(count)], position[service]
            match.candidate, match.term, match.share = at, place, 1
            count += place != NONE
        option = options[min(id, len(options) - 1)]
        for entry in range(np.uint64(option.first_term), np.uint64(option.end_term)):
            match, place = matches[np.uint64(count)], position[np.uint32(descriptors[entry].term)]
            match.candidate, match.term, match.share = at, place, descriptors[entry].share
            count += place != NONE
    for term in terms:
        position[term] = NONE
    return matches[:count]
