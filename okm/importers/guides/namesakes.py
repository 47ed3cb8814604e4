"""Keeps apart the episodes of two shows that have the same name, and so the same episode numbers."""

from difflib import SequenceMatcher

from okm.importers.guides.xmltv_ids import slug
from okm.importers.import_batch import ImportBatch
from okm.knowledge.base import Knowledge
from okm.knowledge.broadcasts import Broadcasts
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Values
from okm.rdf.layout import property_iri

# Two sub-titles that have less than this in common are those of different episodes.
_LEAST_LIKENESS = 0.6


class Namesakes:
    """The first episode to be listed keeps the plain id. Another gets its sub-title or its year added."""

    def __init__(self, _: Knowledge) -> None:
        self._first: dict[str, tuple[str, str]] = {}
        """The sub-title and the year of the episode that has each id."""

    def own_id(self, batch: ImportBatch, id: str, sub_title: str, year: str, season: int | None) -> str:
        # Later seasons are dated by the episode in some guides, and by the start of the series in others.
        year = year if season == 1 else ""
        if not (sub_title or year):
            return id
        sub_title = slug(sub_title) if sub_title else ""
        first_title, first_year = self._first.get(id) or self._stored(batch, id, with_year=bool(year))
        if sub_title and first_title and not _are_alike(sub_title, first_title):
            return f"{id}/{sub_title}"
        if year and first_year and abs(int(year) - int(first_year)) > 1:
            return f"{id}/{year}"
        self._first[id] = first_title or sub_title, first_year or year
        return id

    def _stored(self, batch: ImportBatch, id: str, *, with_year: bool) -> tuple[str, str]:
        knowledge = batch.knowledge
        if (code := knowledge[Catalogue].by_id.get(batch.options.prefix + id)) is None:
            return "", ""
        title, iris = knowledge[Broadcasts].episode_title(code), [knowledge.items.keys[code]] if with_year else []
        years = batch.stored_values(iris, property_iri("descriptor", "year")).values()
        year = next((str(knowledge[Values].shown(year)) for year in years), "")
        return slug(title) if title else "", year if year.isdecimal() else ""


def _are_alike(one: str, other: str) -> bool:
    return one in other or other in one or SequenceMatcher(None, one, other).ratio() >= _LEAST_LIKENESS
