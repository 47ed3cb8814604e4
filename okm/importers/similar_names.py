"""Notes new names that look like known ones. A name is created when first used, so a typing error makes another."""

import unicodedata
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches

from okm.importers.import_batch import ImportBatch
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.fields import Fields
from okm.knowledge.people import People
from okm.rdf.layout import value_iri
from okm.rdf.terms import text_of
from okm.rdf.vocabulary import OKM, RDF

_MOST_NOTES = 10
# Comparing spellings costs a pass over the known names, so it is for a few new names among not too many.
_MOST_COMPARISONS = 20_000
_LEAST_SIMILARITY = 0.85
# These get their values from the time, so a new value would never match a request.
_TIME_DIMENSIONS = ("daypart", "weekday", "weekpart")


def note(batch: ImportBatch, *, users: bool = True) -> None:
    """Add the notes to the report. Pass `users=False` where its reader must not learn other users' ids."""
    for text, _ in zip(_warnings(batch, users), range(_MOST_NOTES), strict=False):
        batch.report.note(text)


def _warnings(batch: ImportBatch, users: bool) -> Iterator[str]:
    knowledge = batch.knowledge
    new: dict[str, dict[str, str]] = {}
    for iri, said in batch.change.descriptions.items():
        if not said.new and OKM.id in said.facts and RDF.type in said.facts:
            new.setdefault(text_of(said.facts[RDF.type][0]), {})[iri] = text_of(said.facts[OKM.id][0])
    if OKM.Service in new:
        yield from _alike("service", new[OKM.Service].values(), knowledge[Services].by_id)
    if OKM.Content in new:
        yield from _respelled("item", new[OKM.Content].values(), knowledge[Catalogue].by_id)
    if OKM.User in new and users:
        yield from _respelled("user", new[OKM.User].values(), knowledge[People].by_id)
    stored = knowledge[Fields].context
    yield from _alike("context key", [key for key in batch.keys("context") if key not in stored], stored)
    for key in batch.keys("context"):
        field, start = batch.field("context", key, key), value_iri(key, "x").removesuffix("x")
        if not (names := [name for iri, name in new.get(field.range, {}).items() if iri.startswith(start)]):
            continue
        known = [name for iri, name in batch.values.names.items() if iri.startswith(start)]
        if key in _TIME_DIMENSIONS:
            yield f"{key} {names[0]!r} is new, and no time will give it; known: {', '.join(map(repr, sorted(known)))}"
        else:
            yield from _alike(key, names, known)


def _alike(what: str, names: Collection[str], known: Collection[str]) -> Iterator[str]:
    earlier = {_letters(name): name for name in sorted(known)} if names else {}
    words = [letters for letters in earlier if letters.isalpha()] if len(names) * len(known) < _MOST_COMPARISONS else []
    for name in names:
        letters = _letters(name)
        close = [letters] if letters in earlier else get_close_matches(letters, words, 1, _LEAST_SIMILARITY)
        if close and letters.isalpha():
            yield _warning(what, name, earlier[close[0]])
        earlier.setdefault(letters, name)


def _respelled(what: str, ids: Collection[str], known: Mapping[str, object]) -> Iterator[str]:
    """Ids are many, so only their nearest other spellings are looked up."""
    new = set(ids)
    for id in ids:
        plain = unicodedata.normalize("NFKC", id).strip()
        spellings = (plain, plain.lower(), plain.title(), plain.upper(), plain.removesuffix(".0"))
        if other := next((one for one in spellings if one != id and (one in known or one in new)), None):
            new.discard(id)
            yield _warning(what, id, other)


def _warning(what: str, name: str, other: str) -> str:
    return f"{what} {name!r} is new, and is kept apart from {other!r}; if they are one, spell them alike"


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))
