"""The options of one step with their terms, and lists of them in the order of their popularity."""

from operator import is_
from typing import Any, NamedTuple

import numpy as np

from okm.compiling import Ints, Vector, compiled, compiled_without_gil
from okm.knowledge.arrays import NONE, Codes, Floats, Mask
from okm.recommend.blend.batch import OPTION, Contexts, Descriptors, Options, Tables
from okm.recommend.blend.catalogue_snapshot import SMALL_CATALOGUE, CatalogueSnapshot
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.features.popularity import Standings


class Current(NamedTuple):
    """The arrays that may change with any write. The fields are those of `Tables`."""

    service: Codes
    repeats: Mask
    checks_availability: bool
    available_from: Floats
    available_until: Floats
    only_on_air: Mask
    slots: Ints
    contexts: Contexts


class ItemLists:
    """The attributes are those of `Tables`."""

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        self._catalogue, self._for_contents = catalogue, usage.step == "contents"
        ids, terms = catalogue.in_id_order[usage.step], len(catalogue.term_field)
        size = catalogue.size if self._for_contents else catalogue.service_count
        self.options = np.zeros(size + 1, OPTION)
        self.options["row"] = rows = usage.rows_by_id(size)
        self.options["exists"][np.append(ids, size)] = True
        self.popular = np.zeros(0, np.int32)
        if self._for_contents:
            starts = catalogue.descriptor_starts
            self.options["first_term"][:-1], self.options["end_term"][:-1] = starts[:-1], starts[1:]
            self.options["service"][:-1] = catalogue.service
            listed = (starts[1:] > starts[:-1]) | (len(ids) <= SMALL_CATALOGUE)
            unused, order = ids[(rows[ids] == usage.blank) & listed[ids]], usage.table(Standings).order
            place = int((order == usage.blank).argmax())
            parts = usage.ids[order[:place]], unused, usage.ids[order[place + 1 :]]
            self.popular = np.concatenate(parts).astype(np.int32)
        self.term_starts, self.term_items, use = _list_by_term(
            self.popular, self.options, catalogue.descriptors, catalogue.service, usage.counts, terms
        )
        # An item counts as a tenth of a use, so that no share is 0.
        self.term_share = (np.maximum(use, 1) / max(10 * len(usage.row) + len(self.popular), 1)).astype(np.float32)
        self._scratch = np.full(terms, NONE, np.int32)
        self._last: dict[bool, tuple[Current, Tables]] = {}

    def items_with(self, term: int) -> Ints:
        return self.term_items[self.term_starts[term] : self.term_starts[term + 1]]

    def tables(self, current: Current) -> Tables:
        # Most writes change these arrays in place, if at all, and then the last tables still serve.
        last = self._last.get(current.checks_availability)
        if last is None or not all(map(is_, current, last[0])):
            last = self._last[current.checks_availability] = current, self._build(current)
        return last[1]

    def _build(self, current: Current) -> Tables:
        catalogue = self._catalogue
        several = self._for_contents and len(catalogue.in_id_order["services"]) > 1
        terms = catalogue.term_field, self.term_share, self.term_starts, self.term_items, self._scratch
        arrays: tuple[Any, ...] = self.options, catalogue.descriptors, *terms, self.popular, *current
        return _new_tables(self._for_contents, several, *arrays)


@compiled_without_gil
def _list_by_term(
    items: Ints, options: Options, descriptors: Descriptors, services: Codes, counts: Codes, terms: int
) -> tuple[Ints, Ints, Codes]:
    """Each term's items, in the order given; and its use, in tenths."""
    starts, use = np.zeros(terms + 2, np.int32), np.zeros(terms, np.int64)
    listed = np.empty(len(descriptors) + len(items), np.int32)
    # The first pass counts each term's items, and the second puts them in their places.
    for placing in range(2):
        for item in items:
            option = options[item]
            for entry in range(option.first_term - 1, option.end_term):
                term = descriptors[entry].term if entry >= option.first_term else services[item]
                if term != NONE and placing:
                    listed[starts[term + 1]] = item
                    starts[term + 1] += 1
                elif term != NONE:
                    starts[term + 2] += 1
                    use[term] += 10 * counts[option.row] + 1
        for term in range(0 if placing else terms):
            starts[term + 2] += starts[term + 1]
    return starts, listed, use


@compiled
def _new_tables(
    for_contents: bool,
    services_are_terms: bool,
    options: Options,
    descriptors: Descriptors,
    term_field: Ints,
    term_share: Vector,
    term_starts: Ints,
    term_items: Ints,
    term_scratch: Ints,
    popular: Ints,
    service: Codes,
    repeats: Mask,
    checks_availability: bool,
    available_from: Floats,
    available_until: Floats,
    only_on_air: Mask,
    slots: Ints,
    contexts: Contexts,
) -> Tables:
    tables = Tables()
    tables.for_contents, tables.services_are_terms, tables.options = for_contents, services_are_terms, options
    tables.descriptors, tables.term_field, tables.term_share = descriptors, term_field, term_share
    tables.term_starts, tables.term_items, tables.term_scratch = term_starts, term_items, term_scratch
    tables.popular, tables.service, tables.repeats = popular, service, repeats
    tables.checks_availability, tables.only_on_air = checks_availability, only_on_air
    tables.available_from, tables.available_until = available_from, available_until
    tables.slots, tables.contexts = slots, contexts
    return tables
