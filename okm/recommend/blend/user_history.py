"""The first stage: reads a user's latest events into the forms that the features work with."""

from math import exp, sqrt
from typing import Any

import numpy as np

from okm.compiling import IntMatrix, compiled, helper, prefetch
from okm.knowledge.arrays import NONE
from okm.learning.totals import Entries
from okm.recommend.blend.arithmetic import log
from okm.recommend.blend.batch import (
    CANDIDATE,
    CHOICE,
    NOTE,
    PAST_EVENT,
    RECENT,
    SPANS,
    SPARE,
    WINDOW,
    Batch,
    BlendRequest,
    Events,
    Notes,
    Tables,
)
from okm.recommend.blend.clock import DAY, FIRST_DIMENSION, MAX_CIRCUMSTANCES, SHARED

LIKE = 2.0
"""The reward of a like. A selection has 1."""
# Half-lives count the user's own choices, so that they need no clock.
# An event counts in full for this long before the user's latest one, and then half as much for each half of it.
_HABIT_SECONDS, _LEAST_LEFT, _LOG_2 = 180 * DAY, 0.001, 0.6931471805599453
_FADING = 0.5 ** (1 / 150)
SPAN_FADING = (0.5 ** (np.arange(RECENT) / np.array([[0.7], [3.0], [15.0]]))).astype(np.float32)
SPAN_TOTALS = SPAN_FADING.cumsum(1)


@compiled
def new_batch(size: int) -> Batch:
    batch = Batch()
    batch.requests = [BlendRequest() for _ in range(size)]
    batch.groups = [BlendRequest() for _ in range(size)]
    return batch


@compiled
def start_request(
    batch: Batch,
    at: int,
    is_group: bool,
    tables: Tables,
    events: Events,
    entries: Entries,
    slot: int,
    context: IntMatrix,
    time: float,
    until: float,
    service: int,
    wanted: int,
    extra: int,
) -> int:
    """Set up a request, with room for `extra` candidates from outside. Returns the length of its history."""
    request = batch.groups[at] if is_group else batch.requests[at]
    request.tables, request.entries, request.service, request.wanted = tables, entries, service, wanted
    request.slot, request.context, request.time, request.until = slot, context, time, until
    request.room, size = wanted + SPARE, 256
    request.candidates = np.empty(request.room + extra, CANDIDATE)
    while size < 1.25 * (min(len(events), WINDOW) + len(request.candidates)):
        size *= 2
    request.notes = np.zeros(size, NOTE)
    _read_events(request, events)
    _read_terms(request)
    _read_choices(request)
    _compare_situations(request)
    _weigh_recent(request)
    return len(request.history)


@helper
def find_note(notes: Notes, id: int) -> int:
    """The position of an option's note, or of the empty place where it belongs."""
    last = len(notes) - 1
    at = (id * 0x9E3779B1 >> 16) & last
    while notes[at].filled and notes[at].id != id:
        at = (at + 1) & last
    return at


@helper
def fill_note(note: Any, id: int) -> None:
    if not note.filled:
        note.filled, note.id, note.choice, note.candidate = True, id, NONE, NONE


@helper
def service_of(tables: Tables, item: int) -> int:
    """The item's own record is in the processor's cache already, if it has one."""
    return (
        tables.options[item].service if tables.for_contents and item < len(tables.options) - 1 else tables.service[item]
    )


@helper
def _read_events(request: BlendRequest, stored: Events) -> None:
    """It goes from the latest event back, so that it meets an item's last verdict first."""
    tables, notes = request.tables, request.notes
    options, services, slots = tables.options, tables.service, tables.slots
    first = size = min(len(stored), WINDOW)
    events = np.empty(size, PAST_EVENT)
    for back in range(size):
        prefetch(options, stored[len(stored) - 1 - back].item)
    latest = -np.inf
    for back in range(size):
        source = stored[len(stored) - 1 - back]
        item, service = source.item, source.service
        if item != NONE:
            exists = item < len(services) and (not tables.for_contents or options[min(item, len(options) - 1)].exists)
            item, service = (item, service_of(tables, item)) if exists else (NONE, NONE)
        id = item if tables.for_contents else service
        if id == NONE or source.replaced:
            continue
        note = notes[find_note(notes, id)]
        fill_note(note, id)
        note.seen |= not source.false_start
        if source.verdict and not note.judged:
            note.judged, note.disliked = True, tables.for_contents and source.reward < 0
        first -= 1
        event = events[first]
        event.id, event.row, event.service = id, options[min(id, len(options) - 1)].row, service
        event.time, event.situation = source.time, min(source.situation, len(slots) - 1)
        event.slot, event.choice = slots[event.situation], NONE
        event.count = 1.0 if source.rated else max(source.count, 1.0)
        event.reward = source.reward * (1 + log(event.count)) / event.count
        event.false_start = source.false_start
        event.liking = event.lasting_liking = min(event.reward, LIKE)
        latest = event.time if event.time > latest else latest
        if event.reward > 0 and latest - event.time > _HABIT_SECONDS:
            # A habit that was dropped long ago gives way to the present one.
            left = max(exp(2 * (1 - (latest - event.time) / _HABIT_SECONDS) * _LOG_2), _LEAST_LEFT)
            event.reward, event.liking = event.reward * left, event.liking * sqrt(left)
    # To have chosen an item and then disliked it is no liking for its kind.
    kept = 0
    for at in range(first, size):
        if events[at].reward < 0 or not notes[find_note(notes, events[at].id)].disliked:
            events[kept] = events[at]
            kept += 1
    request.events = events[:kept]


@helper
def _read_terms(request: BlendRequest) -> None:
    tables, events = request.tables, request.events
    options, descriptors, position = tables.options, tables.descriptors, tables.term_scratch
    room = 0
    for event in events:
        option = options[min(event.id, len(options) - 1)]
        room += option.end_term - option.first_term + 1
        prefetch(descriptors, option.first_term)
    terms, event_terms, distinct, end = np.empty(room, np.int32), np.empty(room, np.int32), 0, 0
    for event in events:
        option, event.first_term = options[min(event.id, len(options) - 1)], end
        if tables.services_are_terms and event.service != NONE:
            event_terms[end] = event.service
            end += 1
        for entry in range(option.first_term, option.end_term):
            event_terms[end] = descriptors[entry].term
            prefetch(position, event_terms[end])
            end += 1
        event.end_term = end
    for at in range(end):
        term = event_terms[at]
        if position[term] == NONE:
            position[term], terms[distinct] = distinct, term
            distinct += 1
        event_terms[at] = position[term]
    for at in range(distinct):
        position[terms[at]] = NONE
    request.terms, request.event_terms = terms[:distinct], event_terms[:end]


@helper
def _read_choices(request: BlendRequest) -> None:
    events, notes = request.events, request.notes
    choices, distinct, liked, fading, total = np.zeros(len(events), CHOICE), 0, 0, 1.0, 0.0
    for at in range(len(events) - 1, -1, -1):
        event = events[at]
        event.weight = event.reward * fading
        if event.reward > 0:
            note = notes[find_note(notes, event.id)]
            if note.choice == NONE:
                note.choice = distinct
                distinct += 1
            event.choice, choice = note.choice, choices[note.choice]
            choice.id, choice.row, choice.candidate = event.id, event.row, NONE
            choice.uses += event.count
            choice.weight += event.weight
            liked, fading, total = liked + 1, fading * _FADING, total + event.weight
    for at in range(distinct):
        choices[at].share = choices[at].weight / total
    request.choices, request.history = choices[:distinct], np.empty(liked, PAST_EVENT)


@helper
def _compare_situations(request: BlendRequest) -> None:
    """It also copies the liked events into `history`, now that they are complete."""
    contexts, present, history = request.tables.contexts, request.context, request.history
    same, liked = np.zeros((len(present), len(history) + 1), np.float32), 0
    for event in request.events:
        event.circumstances = SHARED[request.slot, event.slot]
        for dimension in range(len(present)):
            stated = shared = 0
            for at in range(present.shape[1]):
                if present[dimension, at] != NONE:
                    stated += 1
                    for other in range(contexts.shape[2]):
                        shared += contexts[event.situation, dimension, other] == present[dimension, at]
            same[dimension, liked] = shared / max(stated, 1)
            if FIRST_DIMENSION + dimension < MAX_CIRCUMSTANCES:
                event.circumstances |= (shared > 0 and shared == stated) << (FIRST_DIMENSION + dimension)
        if event.reward > 0:
            history[liked] = event
            liked += 1
    request.same = same
    request.gap = abs(request.time - history[-1].time) if liked else np.nan


@helper
def _weigh_recent(request: BlendRequest) -> None:
    history = request.history
    count = min(len(history), RECENT)
    shares = np.empty((len(SPANS), count), np.float32)
    for span in range(len(SPANS)):
        for back in range(count):
            shares[span, count - 1 - back] = (
                history[-1 - back].liking * SPAN_FADING[span, back] / SPAN_TOTALS[span, count - 1]
            )
    request.recent_shares = shares


@helper
def recent_events(request: BlendRequest) -> Any:
    """The events that `recent_shares` is about."""
    return request.history[max(len(request.history) - RECENT, 0) :]
