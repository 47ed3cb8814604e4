"""The mix of kinds that a user wants now: the weights w_i of Loeb 1992.

They depend on the mood, and recent feedback shifts them.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import NONE, Floats, summed
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Field, Parameters
from okm.knowledge.history import Events, PastSituations
from okm.knowledge.people import Preference, Preferences
from okm.rdf.vocabulary import CONTEXT
from okm.recommend.kinds import Kinds
from okm.recommend.request import Request

MOOD = CONTEXT.iri + "mood"

# However much feedback there is, it doubles or halves a weight at most this many times.
_MOST_DOUBLINGS = 4
# A kind outside the mix enters it as if it had this share.
_ENTRY_SHARE = 0.1
# Below this many doublings, feedback has faded.
_FADED = 1e-3
# A skip or a replay says less than a mark does.
_IMPLICIT = 0.5
_KINDS_NAMED = 5


class Mix(NamedTuple):
    shares: dict[str, float]
    """The share of each kind. They add up to 1, unless there are none."""
    origin: str
    """Where the mix comes from: "stated", "group", "history" or "catalogue"."""
    fields: frozenset[Field]
    unwanted: dict[str, float]
    """The kinds with a stated dislike, and its weight."""


def wanted_mix(request: Request, field: Field | None = None, *, from_catalogue: bool = False) -> Mix:
    """The mix that the user wants in a field.

    Without a field, a stated mix covers all the fields that it names, and any other mix uses the usual field.
    A mix that is to be filled `from_catalogue` does not start from likings of which the request's service has nothing.
    """
    knowledge, person = request.knowledge, request.person
    kinds, held = knowledge[Kinds], knowledge[Preferences]

    def is_offered(kind: str) -> bool:
        if not from_catalogue:
            return True
        services = knowledge[Catalogue].service[kinds.items(kind)]
        return len(services) > 0 if request.service == NONE else request.service in services

    own = _stated(request, held.of(person.iri) if person else (), field, is_offered)
    groups = sorted(person.groups) if person else ()
    shared = _stated(request, [preference for group in groups for preference in held.of(group)], field, is_offered)
    unwanted = {kind: weight for kind, weight in (shared | own).items() if weight < 0}
    origin, start = "stated", normalised(own, unwanted)
    if not start:
        origin, start = "group", normalised(shared, unwanted)
    named = [field] if field else [*map(kinds.field_of, start)] or [kinds.usual_field()]
    fields = frozenset(filter(None, named))

    events = request.events
    events = events[(events["item"] != NONE) & ~events["replaced"]]
    strengths, in_mood = _strengths(request, events), _in_mood(request, events)
    if origin != "stated":
        setting = knowledge[Parameters]
        # If a mix is stated, feedback only shifts it for a while. If not, positive feedback also counts towards the
        # learned mix.
        counts = (strengths == 0) if start else (strengths >= 0)
        plays = events["count"] * counts * np.where(in_mood, 1, setting["mix.other_mood_weight"])
        learned = _joined([kinds.totals(one, events["item"], plays) for one in fields])
        learned = {kind: total for kind, total in learned.items() if is_offered(kind)}
        if not start:
            origin = "history" if learned else "catalogue"
            start = normalised(_joined([kinds.offered(one, request.service) for one in fields]), unwanted)
        prior = {kind: share * setting["mix.prior_plays"] for kind, share in start.items()}
        start = normalised(_joined([prior, learned]), unwanted)
    moved = _apply_feedback(request, start, fields, events, strengths * in_mood)
    moved = {kind: weight for kind, weight in moved.items() if kind in start or is_offered(kind)}
    return Mix(normalised(moved, unwanted), origin, fields, unwanted)


def shared_mix(members: Sequence[Request], field: Field | None, *, from_catalogue: bool = False) -> Mix:
    """The mean of several people's mixes, without what any of them dislikes."""
    mixes = [wanted_mix(member, field, from_catalogue=from_catalogue) for member in members]
    if len(mixes) == 1:
        return mixes[0]
    unwanted = _joined([mix.unwanted for mix in mixes])
    shares = normalised(_joined([mix.shares for mix in mixes]), unwanted)
    origin = "stated" if all(mix.origin == "stated" for mix in mixes) else "group"
    return Mix(shares, origin, frozenset().union(*(mix.fields for mix in mixes)), unwanted)


def normalised(weights: Mapping[str, float], without: Collection[str] = ()) -> dict[str, float]:
    kept = {kind: weight for kind, weight in sorted(weights.items()) if weight > 0 and kind not in without}
    total = sum(kept.values())
    return {kind: weight / total for kind, weight in kept.items()}


def _joined(parts: Sequence[Mapping[str, float]]) -> dict[str, float]:
    sums: dict[str, float] = {}
    for part in parts:
        for kind, weight in part.items():
            sums[kind] = sums.get(kind, 0.0) + weight
    return sums


def _stated(
    request: Request, preferences: Collection[Preference], field: Field | None, is_offered: Callable[[str], bool]
) -> dict[str, float]:
    """The stated weight of each kind.

    Likings stated for the current mood replace all other likings. Dislikes always apply.
    """
    kinds = request.knowledge[Kinds]
    holding = [
        preference
        for preference in preferences
        if preference.holds(request.situation.texts)
        and (own := kinds.field_of(preference.about))
        and field in (None, own)
    ]
    kept = [preference for preference in holding if preference.weight < 0]
    likings = [preference for preference in holding if preference.weight > 0]
    for_mood = [preference for preference in likings if MOOD in preference.condition]
    for mix in (for_mood, [preference for preference in likings if MOOD not in preference.condition]):
        if any(is_offered(preference.about) for preference in mix):
            kept += mix
            break
        if mix:
            named = ", ".join(sorted({kinds.text(preference.about) for preference in mix})[:_KINDS_NAMED])
            request.note(f"the stated mix is not used, since there are no such items here: {named}")
    return _joined([{preference.about: preference.weight} for preference in kept])


def _strengths(request: Request, events: Events) -> Floats:
    """Each event's strength as feedback, from -1 to 1. The middle of the rating scale, and a plain play, are 0."""
    setting, rewards = request.knowledge[Parameters], events["reward"]
    bottom, top = setting["reward.lowest_rating"], setting["reward.highest_rating"]
    marks = (2 * rewards - top - bottom) / ((top - bottom) or 1)
    implicit = _IMPLICIT * (events["replayed"] | (rewards < 0))
    strengths: Floats = np.where(events["rated"], marks, np.sign(rewards) * np.where(events["verdict"], 1, implicit))
    return strengths.round(9)


def _in_mood(request: Request, events: Events) -> Floats:
    """1 for the events in the present mood, and for those in none."""
    past, matches = request.knowledge[PastSituations], np.ones(len(events))
    if (dimension := past.dimensions.get(MOOD)) != NONE:
        owners, cells = past.cells_of(events["situation"])
        matches[owners[past.dimension_of[cells] == dimension]] = 0
        for cell in request.situation.cells.get(MOOD, ()):
            matches[owners[cells == past.cells.get(cell)]] = 1
    return matches


def _apply_feedback(
    request: Request, shares: dict[str, float], fields: Collection[Field], events: Events, strengths: Floats
) -> dict[str, float]:
    kinds, setting = request.knowledge[Kinds], request.knowledge[Parameters]
    hours = np.maximum(request.now - events["time"], 0) / 3600
    effects = setting["mix.feedback_step"] * strengths * 0.5 ** (hours / setting["mix.feedback_half_life_hours"])
    felt = np.abs(effects) > _FADED  # never so for an event without a time
    if not felt.any():
        return shares
    items, effects, moved = events["item"][felt], effects[felt], dict(shares)
    owners, entries = kinds.rows.gather(items)
    codes, doublings = summed(kinds.kind[entries], effects[owners])
    factors = 2 ** doublings.clip(-_MOST_DOUBLINGS, _MOST_DOUBLINGS)
    # An item that is in the mix already brings no further kinds into it, such as those above its own.
    inside = np.isin(kinds.kind[entries], [*map(kinds.code, shares)])
    new = (effects > 0) & (np.bincount(owners, inside, len(items)) == 0)
    entering = _joined([kinds.totals(field, items[new], effects[new]) for field in fields])
    for code, factor in zip(codes.tolist(), factors.tolist(), strict=True):
        if (kind := kinds.index.keys[code]) in shares:
            moved[kind] *= factor
        elif kind in entering:
            moved[kind] = _ENTRY_SHARE * (factor - 1)
    return moved
