"""Whether an item is withdrawn, and what would be deleted with it."""

import time
from collections import Counter
from collections.abc import Iterable

from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.unlisted import Unlisted
from okm.rdf.layout import STATED
from okm.rdf.vocabulary import OKM
from okm.records.stored_rows import item_iri

# An individual that points at an item through one of these properties is deleted with the item.
PARTS = {
    OKM.content: "events",
    OKM.about: "preferences",
    OKM.variantOf: "variants",
    OKM.iri + "broadcastOf": "broadcasts",
    OKM.iri + "pinsContent": "pins",
}


def dependents(knowledge: Knowledge, id: str) -> dict[str, int]:
    iri = item_iri(knowledge, id)
    counts = Counter(PARTS.get(p) for _, p, _, _ in knowledge.reader.links([iri] if iri else [], STATED))
    return {noun: counts[noun] for noun in PARTS.values() if counts[noun]}


def withdrawn(knowledge: Knowledge, ids: Iterable[str]) -> dict[str, str]:
    catalogue, now, causes = knowledge[Catalogue], time.time(), {}
    for id in ids:
        if (code := catalogue.by_id.get(id)) is None:
            continue
        if knowledge.items.keys[code] in knowledge[Unlisted].iris:
            causes[id] = "Its source no longer has it, or only events or preferences name it. Saving it lists it again."
        elif catalogue.available_until[code] <= now:
            causes[id] = "Its last day of availability has passed."
    return causes
