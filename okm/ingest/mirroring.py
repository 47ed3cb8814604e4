"""Withdraws the items that their source no longer has.

A withdrawn item is marked as unlisted: it keeps its events and all that was learned from them, and is not offered. Any
later import that describes the item removes the mark.
"""

from collections.abc import Iterable

from okm.errors import InputError
from okm.importers.import_batch import ImportBatch
from okm.knowledge.arrays import NONE
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.unlisted import Unlisted
from okm.rdf.layout import CATALOGUE_STATED
from okm.rdf.terms import boolean
from okm.rdf.vocabulary import OKM


def withdraw(batch: ImportBatch, iris: Iterable[str]) -> None:
    """Withdraw stored items, and count them in the report. Call it only once the source has been read to its end."""
    for iri in set(iris) - batch.knowledge[Unlisted].iris:
        batch.describe(iri, CATALOGUE_STATED, {OKM.unlisted: [boolean(True)]}, replaces=[OKM.unlisted])
        batch.report.withdrawn += 1


def mirror_table(batch: ImportBatch) -> None:
    """Withdraw the items that an items table lacks, among those that have its prefix and are in one of its services."""
    knowledge, present = batch.knowledge, batch.named_items()
    if not present:
        raise InputError("the source has no items; --mirror would withdraw them all, so nothing was changed")
    catalogue, service_codes = knowledge[Catalogue], knowledge[Services].by_id
    service_of = catalogue.service.tolist()
    services = {service_codes[name] for name in batch.item_services.values() if name in service_codes}
    for id, iri in present.items():
        if iri not in batch.item_services:
            services.add(service_of[catalogue.by_id[id]] if id in catalogue.by_id else NONE)
    missing = [
        knowledge.items.keys[code]
        for id, code in catalogue.by_id.items()
        if id not in present and service_of[code] in services and id.startswith(batch.options.prefix)
    ]
    withdraw(batch, missing)
