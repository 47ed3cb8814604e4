"""Decides which of the items that events and preferences bring in are kept from being offered."""

from collections.abc import Mapping

from okm.importers.import_batch import ImportBatch
from okm.knowledge.arrays import NONE
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.unlisted import Catalogued, deleted_among
from okm.rdf.layout import CATALOGUE_STATED
from okm.rdf.terms import boolean
from okm.rdf.vocabulary import OKM


def mark_unlisted(batch: ImportBatch, services: Mapping[str, str | None], *, live: bool) -> None:
    """`services` has each item that some rows name, by its id, with the service that they give it.

    A new item is unlisted if it was deleted before, or if a live event names it and its service has a catalogue.
    """
    knowledge = batch.knowledge
    known = knowledge[Catalogue].by_id
    if not (new := [id for id in services if id not in known]):
        return

    def has_catalogue(service: str | None) -> bool:
        code = NONE if service is None else knowledge[Services].by_id.get(service)
        return code is not None and knowledge[Catalogued].has(code)

    unlisted = sorted(deleted_among(knowledge, new).union(id for id in new if live and has_catalogue(services[id])))
    for id in unlisted:
        batch.describe(batch.individual("item", id), CATALOGUE_STATED, {OKM.unlisted: [boolean(True)]})
    if unlisted:
        which = f"item {unlisted[0]!r}" + (f" and {len(unlisted) - 1:,} more" if unlisted[1:] else "")
        batch.report.note(f"the catalogue lacks {which}; the rows are kept, but nothing is offered until it is added")
