"""Writes the notes that come with a playlist's items: where its mix is from, shortages, and what was skipped."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from okm.errors import nearest
from okm.knowledge.fields import Fields, Values
from okm.knowledge.history import PastSituations
from okm.knowledge.people import Preferences
from okm.knowledge.private_values import PrivateValues
from okm.model import SourceChange
from okm.playlists.mixer import Mixer
from okm.playlists.selection import Selection
from okm.recommend.kinds import Kinds
from okm.recommend.request import Request
from okm.recommend.shaping.groups import members
from okm.recommend.shaping.wanted_mix import MOOD
from okm.situation.hidden_values import name_for_caller

_SHORTAGES_NAMED = 3

UNKNOWN = "not in the catalogue; import them, or give each as a row with its descriptors"
BARRED = "outside their lifetime, or kept out by a policy, a dislike or a filter"
EXPIRED = "held until their lifetime ended"
OVERFLOWED = "dropped from a full queue of held items, the oldest first"

_ORIGINS = {
    "group": "the mix starts from the profiles of others: the user's group, or those who are present",
    "catalogue": "cold start: no mix is stated or learned, so this follows the catalogue's",
}


def _unknown_moods(request: Request) -> Iterator[str]:
    """The note rests on the ontology's moods and the listeners' own, because other users' moods are private."""
    knowledge = request.knowledge
    values, private = knowledge[Values], knowledge[PrivateValues].terms
    asked = [mood for mood in request.situation.texts.get(MOOD, ()) if mood in private or mood not in values.names]
    if not asked:
        return
    field = knowledge[Fields].by_property[MOOD]
    known = {values.iri(field, name) for name in values.names_of(field.range)} - private
    known.update(mood for member in members(request) for mood in _own_moods(member))
    for mood in asked:
        if mood not in known:
            name, names = name_for_caller(knowledge, mood), [name_for_caller(knowledge, other) for other in known]
            yield f"nothing is stated or recorded for the mood {name!r}; {nearest(name, names)}"


def _own_moods(request: Request) -> Iterator[str]:
    """The moods in a user's events, and in their own and their groups' preferences."""
    past, person = request.knowledge[PastSituations], request.person
    for cell in np.unique(past.cells_of(request.events["situation"])[1]).tolist():
        dimension, value = past.cells.keys[cell]
        if dimension == MOOD:
            yield value
    for holder in (person.iri, *person.groups) if person else ():
        for preference in request.knowledge[Preferences].of(holder):
            yield from preference.condition.get(MOOD, ())


def playlist_notes(
    selection: Selection, mixer: Mixer, changes: Sequence[SourceChange], skipped: Counter[str]
) -> Iterator[str]:
    kinds, mix = selection.request.knowledge[Kinds], selection.mix
    yield from selection.request.notes
    yield from _unknown_moods(selection.request)
    if not mix.shares:
        yield "cold start: no mix is stated or learned, so the source's own is passed on"
    elif mix.origin in _ORIGINS:
        yield _ORIGINS[mix.origin]
    if short := mixer.shortages():
        named = [
            f"{kinds.text(kind)} (wanted {wanted:.0%}, but {offered:.0%} of the source)"
            for kind, wanted, offered in short[:_SHORTAGES_NAMED]
        ]
        more = f" and {len(short) - _SHORTAGES_NAMED} more" if short[_SHORTAGES_NAMED:] else ""
        enough = short[0].offered / short[0].wanted
        remedy = f"a rate of about {enough:.2g} or less would keep the mix" if enough else "no rate can keep the mix"
        yield f"the source runs short of {', '.join(named)}{more}; {remedy}"
    yield from (change.text for change in changes)
    for cause, count in skipped.items():
        yield f"{count:,} item{' was' if count == 1 else 's were'} {cause}"
