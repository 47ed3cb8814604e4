"""The names and counts from which features word their reasons."""

import numpy as np

from okm.attributes.labels import Labels
from okm.compiling import compiled
from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.fields import Fields
from okm.recommend.blend.batch import Batch
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot, Step
from okm.recommend.blend.circumstances import Present
from okm.recommend.blend.clock import FIRST_DIMENSION, MAX_CIRCUMSTANCES


class Names:
    """Of options and terms. It is made anew when a label changes."""

    def __init__(self, knowledge: Knowledge, snapshot: CatalogueSnapshot, step: Step) -> None:
        self._snapshot, self._step, self._catalogue = snapshot, step, knowledge[Catalogue]
        self._services, self._fields = knowledge[Services], knowledge[Fields]
        self.labels, self.item_iris = knowledge[Labels], knowledge.items.keys
        self._terms: dict[int, str] = {}
        self.option = self._services.ids.__getitem__ if step == "services" else self.item

    def item(self, id: int) -> str:
        return self._catalogue.titles[id] or self._catalogue.ids[id]

    def term(self, term: int) -> str:
        """Such as "genre jazz"."""
        if term not in self._terms:
            snapshot = self._snapshot
            if term < snapshot.service_count:
                self._terms[term] = f"service {self._services.ids[term]}"
            else:
                self._terms[term] = self.descriptor(term, snapshot.descriptor_iris[snapshot.term_descriptor[term]])
        return self._terms[term]

    def descriptor(self, term: int, iri: str) -> str:
        """A descriptor in the field of a term."""
        field = self._fields.by_property[self._snapshot.fields[self._snapshot.term_field[term]]]
        return f"{field.key} {self.labels.name(iri)}"


class Wording:
    """For one request: `batch` and `at` name it to compiled functions, and `ids` are its candidates."""

    __slots__ = ("_weighed", "at", "batch", "history_length", "ids", "is_long", "names", "option", "present", "term")
    ids: Codes
    history_length: int
    is_long: bool
    """Whether the user has more events than the features read."""

    def __init__(self, weighed_circumstances: int, names: Names, present: Present, batch: Batch, at: int) -> None:
        self._weighed, self.names, self.present, self.batch, self.at = weighed_circumstances, names, present, batch, at
        self.option, self.term = names.option, names.term

    def last_choice(self) -> int:
        return _last_choice(self.batch, self.at)

    def tally(self, helps: bool, *, id: int = NONE, term: int = NONE, group: bool = False) -> tuple[str, int, int]:
        """The circumstance that speaks most for, or against, an option or a term, with its uses and all uses there.

        If none does, the text is empty and the counts are of the whole history.
        """
        circumstance, hits, size = _tally(self.batch, self.at, group, id, term, helps, self._weighed)
        return "" if circumstance == NONE else self.present.texts[circumstance], hits, size


@compiled
def _last_choice(batch: Batch, at: int) -> int:
    return batch.requests[at].history[-1].id


@compiled
def _tally(batch: Batch, at: int, group: bool, id: int, term: int, helps: bool, weighed: int) -> tuple[int, int, int]:
    request = batch.groups[at] if group else batch.requests[at]
    terms, event_terms = request.terms, request.event_terms
    count = min(FIRST_DIMENSION + len(request.context), MAX_CIRCUMSTANCES)
    hits, sizes, all_hits, all_uses = np.zeros(count), np.zeros(count), 0.0, 0.0
    for event in request.history:
        has = event.id == id
        for entry in range(event.first_term, event.end_term if term != NONE else 0):
            has |= terms[event_terms[entry]] == term
        all_hits, all_uses = all_hits + event.count * has, all_uses + event.count
        for circumstance in range(count):
            uses = event.count * (event.circumstances >> circumstance & 1)
            hits[circumstance] += uses * has
            sizes[circumstance] += uses
    found, strongest = (NONE, int(all_hits), int(all_uses)), 1 + 1e-6
    for place in range(count):
        # Of circumstances that say the same, the hour is named first, then a dimension, and then the day.
        circumstance = place if place < 2 else place + 2 if place < count - 2 else place + 4 - count
        ratio = (hits[circumstance] + 1.5) / (sizes[circumstance] * all_hits / all_uses + 1.5)
        ratio = ratio if helps else 1 / ratio
        if ratio > strongest and weighed >> circumstance & 1:
            found, strongest = (circumstance, int(hits[circumstance]), int(sizes[circumstance])), ratio
    return found


def times(count: int) -> str:
    return "once" if count == 1 else "twice" if count == 2 else f"{count:,} times"
