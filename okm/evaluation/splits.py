"""Decides which events are held out, and which of those are choices to predict."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

import numpy as np

from okm.errors import InputError
from okm.evaluation.design import DEFAULT_HOLDOUT, Design
from okm.knowledge.arrays import NONE, Codes, Mask, ranks
from okm.knowledge.base import Knowledge
from okm.knowledge.context_facts import moment_at
from okm.knowledge.history import Events, History, PastSituations


@dataclass(frozen=True)
class Split:
    events: Events
    """All events, grouped by user and in order of time."""
    fold: Codes
    """The round in which each event is held out, or NONE if it never is."""
    choices: Mask
    """The held-out events that a recommendation could have led to."""
    description: str
    notes: list[str]


def split(knowledge: Knowledge, design: Design, zone: tzinfo) -> Split:
    events = knowledge[History].everyone()
    if not len(events):
        raise InputError("the workspace has no events to evaluate on; import some with `okm import events FILE`")
    # Codes differ from run to run, and a seed must give the same split in each.
    events = events[np.argsort(ranks(knowledge.users.keys)[events["user"]], kind="stable")]
    start, notes = _starts_of_uses(events), []
    untimed = int(np.isnan(events["time"]).sum())
    if design.folds:
        fold = _random_folds(events, start, design.folds, np.random.default_rng(design.seed))
        description = f"{design.folds} random folds"
        if not untimed:
            notes.append("random folds let later events predict earlier ones; a split by time is the fairer test")
    else:
        if design.since is not None:
            cut = moment_at(design.since, zone, "since").local
            held, description = _from(events, cut), f"everyone's events from {cut.isoformat()} on"
        else:
            share = design.holdout or DEFAULT_HOLDOUT
            held, description = _latest(events, share), f"the latest {100 * share:g}% of each user's events"
        fold = np.where(held, 0, NONE)
        if untimed == len(events):
            notes.append(
                "no event has a time, so the latest are those recorded last; if that order means nothing, use --folds 5"
            )
        elif untimed:
            notes.append(f"{untimed:,} of the events have no time, and count as earlier than all the others")
    setting = knowledge[PastSituations].setting[events["situation"]]
    # If a use began in the training data, its later events are not choices to predict.
    return Split(events, fold, _liked(events, start, setting) & (fold[start] != NONE), description, notes)


def _starts_of_uses(events: Events) -> Codes:
    """For each event, the position of the one that began its use of the item or service.

    A finish, a like, a skip or a rating belongs to the use before it. Only a selection, a replay or a second
    finish begins another.
    """
    order = np.lexsort((events["service"], events["item"], events["user"]))
    ordered = events[order]
    begins = ordered["started"].copy()
    begins[0] = True
    begins[1:] |= ordered["finished"][1:] & ordered["finished"][:-1]
    for name in ("user", "item", "service"):
        begins[1:] |= ordered[name][1:] != ordered[name][:-1]
    start = np.empty(len(events), np.int64)
    start[order] = order[np.maximum.accumulate(np.arange(len(events)) * begins)]
    return start


def _liked(events: Events, start: Codes, setting: Codes) -> Mask:
    """Mark the first event of each use in each setting, if the use's rewards in that setting add up to more than 0."""
    _, first, group = np.unique((start << 32) + setting, return_index=True, return_inverse=True)
    liked = np.zeros(len(events), np.bool_)
    liked[first] = np.bincount(group, events["reward"]) > 0
    return liked


def _latest(events: Events, share: float) -> Mask:
    """Mark each user's latest events. A user with two or more has at least one held out and at least one kept."""
    _, first, user, sizes = np.unique(events["user"], return_index=True, return_inverse=True, return_counts=True)
    kept = np.maximum(sizes - np.maximum(np.rint(sizes * share), 1), 1)
    held: Mask = np.arange(len(events)) - first[user] >= kept[user]
    return held


def _from(events: Events, cut: datetime) -> Mask:
    times = events["time"][~np.isnan(events["time"])]
    if not len(times):
        raise InputError("since: no event has a time; split them in random folds instead, as with --folds 5")
    held: Mask = events["time"] >= cut.timestamp()
    if held.all() or not held.any():
        first, last = (datetime.fromtimestamp(time, UTC).isoformat() for time in (times.min(), times.max()))
        side = "before" if held.any() else "after"
        raise InputError(f"since: no event is {side} {cut.isoformat()}; choose a time between {first} and {last}")
    return held


def _random_folds(events: Events, start: Codes, folds: int, random: np.random.Generator) -> Codes:
    """Spread each user's uses evenly over the folds, at random.

    The events of one use stay together, or some would give the others away.
    """
    uses = np.unique(start)
    user = np.cumsum(np.diff(events["user"][uses], prepend=NONE) != 0)
    fold = np.zeros(len(events), np.int64)
    fold[uses[np.lexsort((random.random(len(uses)), user))]] = np.arange(len(uses)) % folds
    return fold[start]
