"""The catalogue as the blend reads it: a copy that later writes do not reach, so that a fit can run beside them."""

from functools import cached_property
from typing import Literal

import numpy as np

from okm.attributes.field_weights import FieldWeights
from okm.attributes.properties import key_of
from okm.compiling import Ints
from okm.knowledge.arrays import NONE, Codes, numbered, ranks
from okm.knowledge.base import Knowledge
from okm.knowledge.cache_files import digest, fingerprint
from okm.knowledge.catalogue import Catalogue, Descriptions, ItemChange, Services
from okm.knowledge.dependencies import REBUILD, UNCHANGED, Outcome
from okm.knowledge.history import History
from okm.rdf.vocabulary import OKM, PREFIXES
from okm.recommend.blend.batch import DESCRIPTOR

Step = Literal["services", "contents"]
STEPS: tuple[Step, ...] = ("services", "contents")

NUMBERINGS = (PREFIXES["descriptor"] + "season", PREFIXES["descriptor"] + "episode")

SMALL_CATALOGUE = 5_000
"""In a larger one, an item with no events, no descriptors and no place is on none of the blend's lists."""


class CatalogueSnapshot:
    """Arrays over item codes, and over terms. The first terms are the services, under their own codes."""

    def __init__(self, knowledge: Knowledge) -> None:
        catalogue, descriptions, services = knowledge[Catalogue], knowledge[Descriptions], knowledge[Services]
        self.size, self.service_count = catalogue.size, len(knowledge.services)
        self.service, self.latitude = catalogue.service.copy(), catalogue.latitude.copy()
        self.longitude, self.ids, self.titles = catalogue.longitude.copy(), catalogue.ids, catalogue.titles
        items = np.full(self.size, NONE)
        items[catalogue.rank[catalogue.codes]] = catalogue.codes
        self.in_id_order: dict[Step, Codes] = {"services": services.codes, "contents": items[items != NONE]}

        described, self.descriptor_iris = descriptions.direct, knowledge.descriptors.keys
        known = max(len(self.descriptor_iris), 1)
        is_on = np.array([knowledge[FieldWeights].scale(key_of(field)) > 0 for field in descriptions.fields], np.bool_)
        kept = is_on[described.field]
        pairs, term = numbered((described.field * known + described.descriptor)[kept])
        self.fields: list[str] = [OKM.service, *descriptions.fields]
        self.term_field: Ints = np.append(np.zeros(self.service_count), pairs // known + 1).astype(np.int32)
        self.term_descriptor: Codes = np.append(np.full(self.service_count, NONE), pairs % known)
        self.descriptors = np.empty(len(term), DESCRIPTOR)
        self.descriptors["term"], self.descriptors["share"] = self.service_count + term, described.share[kept]
        self.descriptor_starts: Codes = np.append(0, kept.cumsum())[described.rows.starts[: self.size + 1]]

    def all_terms(self, items: Codes) -> tuple[Codes, Ints]:
        """Every term of some items, with the position of its item."""
        first = self.descriptor_starts[np.minimum(items, self.size)]
        lengths = self.descriptor_starts[np.minimum(items + 1, self.size)] - first
        owners = np.arange(len(items)).repeat(lengths)
        return owners, self.descriptors["term"][np.arange(len(owners)) + (first - lengths.cumsum() + lengths)[owners]]

    def terms_of_descriptor(self, descriptor: int) -> Codes:
        """One for each field that it is used in."""
        order, descriptors = self._by_descriptor
        return order[slice(*descriptors.searchsorted([max(descriptor, 0), descriptor + 1]))]

    @cached_property
    def _by_descriptor(self) -> tuple[Codes, Codes]:
        order = self.term_descriptor.argsort(kind="stable")
        return order, self.term_descriptor[order]

    @cached_property
    def digest(self) -> str:
        """The same for the same catalogue, whatever the codes."""
        items, services = self.in_id_order["contents"], self.in_id_order["services"]
        item_rank, service_rank = places_in(items, self.size), places_in(services, self.service_count)
        term, by_iri = self.descriptors["term"], ranks(self.descriptor_iris[: self.term_descriptor.max(initial=0) + 1])
        owner = item_rank[: self.size].repeat(np.diff(self.descriptor_starts))
        order = owner.argsort(kind="stable")
        described = owner[order], self.term_field[term][order], ranks_of(by_iri, self.term_descriptor[term])[order]
        columns = service_rank[self.service[items]], self.latitude[items], self.longitude[items]
        return digest(fingerprint(*described, *columns), *self.fields)


def places_in(ordered: Codes, size: int) -> Codes:
    """For each code below `size`, and last for NONE: its position in a list, or NONE."""
    places = np.full(size + 1, NONE)
    places[ordered] = np.arange(len(ordered))
    return places


def ranks_of(rank: Codes, codes: Codes) -> Codes:
    """The codes renumbered from 0 in the order of their ranks."""
    return numbered(rank[codes])[1]


class CatalogueVersion:
    """The knowledge drops this when the catalogue changes in a way that calls for a new snapshot.

    In a large catalogue a new item with no descriptors and no place does not, since no table would list it. So an event
    that names an unknown item costs no work in proportion to the catalogue.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue, self._history = knowledge.follow(Catalogue, self._on_items), knowledge.follow(History)
        knowledge.follow(Descriptions, lambda items: REBUILD if len(items) else UNCHANGED)
        knowledge[Services], knowledge[FieldWeights]

    def _on_items(self, change: ItemChange) -> Outcome:
        catalogue = self._catalogue
        if np.array_equal(change.items, np.arange(change.former_size, catalogue.size)):
            bare = np.isnan(catalogue.latitude[change.items]).all() and not self._history.has_any(change.items)
            return UNCHANGED if bare and len(catalogue.codes) - len(change.items) > SMALL_CATALOGUE else REBUILD
        return REBUILD if change.reshaped else UNCHANGED
