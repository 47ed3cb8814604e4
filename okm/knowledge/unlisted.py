"""Items that only events name, though their catalogue should have them. They are learned from, and not offered."""

from collections.abc import Iterable

import numpy as np

from okm.knowledge.arrays import NONE, Codes, Mask
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Descriptions, ItemChange
from okm.knowledge.dependencies import UNCHANGED, Outcome
from okm.knowledge.growth import padded
from okm.knowledge.log import LOG
from okm.knowledge.views import RowChange
from okm.rdf.layout import SYSTEM, digest_iri
from okm.rdf.terms import Literal, Quad

_DELETED = LOG + "deletedItem"
# With more ids than this, reading all the deletions is quicker than looking each id up.
_FEW_IDS = 100


class Unlisted:
    def __init__(self, knowledge: Knowledge) -> None:
        self._items = knowledge.items
        self.iris: set[str] = set()
        self._marks: Mask = np.zeros(1, np.bool_)
        """By item. The last entry stays false, and stands for all later items."""
        self._enter(knowledge.follow_view("unlisted", self._on_rows)["item"].to_list())

    def holds(self, items: Codes) -> Mask:
        return self._marks.take(items, mode="clip")

    def _on_rows(self, change: RowChange) -> None:
        self.iris.difference_update(change.old["item"])
        self._marks[self._items.get_all(change.old["item"])] = False
        self._enter(change.new["item"].to_list())

    def _enter(self, iris: list[str]) -> None:
        items = self._items.add_all(iris)
        self.iris.update(iris)
        self._marks = padded(self._marks, len(self._items) + 1)
        self._marks[items] = True


class Catalogued:
    """The services that have a catalogue: some of their items have a title or a descriptor, which no event gives."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue = knowledge.follow(Catalogue, self._on_items)
        self._descriptions = knowledge.follow(Descriptions, self._on_descriptors)
        self._services: set[int] | None = None

    def has(self, service: int) -> bool:
        """With NONE, whether there is any catalogue at all."""
        if self._services is None:
            catalogue = self._catalogue
            is_described = np.array([title is not None for title in catalogue.titles], np.bool_)
            is_described[self._descriptions.direct.item] = True
            self._services = set(np.unique(catalogue.service[is_described]).tolist())
        return bool(self._services) if service == NONE else service in self._services

    def _on_items(self, change: ItemChange) -> Outcome:
        titles = self._catalogue.titles
        if any(item < change.former_size or titles[item] for item in change.items.tolist()):
            self._services = None
        return UNCHANGED

    def _on_descriptors(self, items: Codes) -> Outcome:
        if len(items):
            self._services = None
        return UNCHANGED


def deletion_record(id: str) -> Quad:
    """What okm remembers of a deleted item, so that an old history does not bring it back."""
    return LOG + "deletions", _DELETED, _digest(id), SYSTEM


def deleted_among(knowledge: Knowledge, ids: Iterable[str]) -> set[str]:
    by_digest = {_digest(id): id for id in ids}
    if len(by_digest) <= _FEW_IDS:
        found = knowledge.reader.subjects_with(_DELETED, by_digest, [SYSTEM])
    else:
        found = knowledge.reader.values_of([LOG + "deletions"], _DELETED, [SYSTEM])
    return {by_digest[digest] for _, digest in found if digest in by_digest}


def _digest(id: str) -> Literal:
    return Literal(digest_iri("item", id).rpartition("/")[2])
