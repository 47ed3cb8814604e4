"""What a playlist tells its caller beside the items."""

from collections import Counter
from collections.abc import Iterator, Sequence

from okm.errors import nearest
from okm.knowledge.fields import Values
from okm.model import SourceChange
from okm.playlists.mixer import Mixer
from okm.playlists.selection import Tuning
from okm.rdf.vocabulary import OKM
from okm.recommend.kinds import Kinds
from okm.recommend.shaping.wanted_mix import MOOD

_SHORTAGES_NAMED = 3

UNKNOWN = "not in the catalogue; import them, or give each as a row with its descriptors"
BARRED = "outside their lifetime, or kept out by a policy, a dislike or a filter"
EXPIRED = "held until their lifetime ended"
OVERFLOWED = "dropped from a full queue of held items, the oldest first"

_ORIGINS = {
    "group": "the mix starts from the profiles of others: the user's group, or those who are present",
    "catalogue": "cold start: no mix is stated or learned, so this follows the catalogue's",
}


def remarks(tuning: Tuning, mixer: Mixer, changes: Sequence[SourceChange], passed_over: Counter[str]) -> Iterator[str]:
    kinds, mix = tuning.request.knowledge[Kinds], tuning.mix
    yield from tuning.request.notes
    values = tuning.request.knowledge[Values]
    for mood in tuning.request.situation.texts.get(MOOD, ()):
        if mood not in values.names:
            name, known = values.name(mood), values.names_of(OKM.iri + "Mood")
            yield f"nothing is stated or recorded for the mood {name!r}; {nearest(name, known)}"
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
    for cause, count in passed_over.items():
        yield f"{count:,} item{' was' if count == 1 else 's were'} {cause}"
