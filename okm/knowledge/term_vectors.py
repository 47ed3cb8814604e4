"""Contents as vectors over terms (Yu 2006). A term is a word: one name in two of the ontology's fields is one term."""

from typing import Any
from urllib.parse import unquote

import numpy as np

from okm.knowledge.arrays import NONE, Codes, Floats, Index, Ragged
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Descriptions
from okm.knowledge.fields import Fields, Parameters, Values
from okm.knowledge.growth import Splice
from okm.rdf.vocabulary import BASE, OKM

_VALUES = BASE + "value/"


def field_key(value: str) -> str | None:
    """The key under which okm made a value's IRI; None for an IRI of someone's own."""
    return unquote(value[len(_VALUES) :].partition("/")[0]) if value.startswith(_VALUES) else None


class Vectors:
    """One sparse row for each item. Of several weights for one column, the largest holds."""

    def __init__(self, item: Codes, column: Codes, weight: Floats, shape: tuple[int, int]) -> None:
        cells = item * shape[1] + column
        # They mostly come in long ordered runs, which a stable sort merges.
        order = np.argsort(cells, kind="stable")
        firsts = np.flatnonzero(np.diff(cells[order], prepend=NONE))
        self.item, self.column, self.shape = item[order[firsts]], column[order[firsts]], shape
        self.weight: Floats = np.maximum.reduceat(weight[order], firsts)
        self.rows = Ragged(self.item, shape[0])

    def replace(self, items: Codes, new: "Vectors", size: int) -> None:
        """Give these items, which are in order, the rows of `new`: one each."""
        splice = Splice(self.rows, items, items[new.item], size)
        self.item, self.column = splice.of(self.item, items[new.item]), splice.of(self.column, new.column)
        self.weight, self.rows, self.shape = splice.of(self.weight, new.weight), splice.rows, (size, self.shape[1])

    def of(self, items: Codes) -> "Vectors":
        """With a row for each of these."""
        owners, entries = self.rows.gather(items)
        return Vectors(owners, self.column[entries], self.weight[entries], (len(items), self.shape[1]))

    def matrix(self, values: Floats) -> Any:
        """A SciPy array with these values for the entries."""
        from scipy.sparse import csr_array

        return csr_array((values, self.column.astype(np.int32), self.rows.starts.astype(np.int32)), self.shape)


def importances(knowledge: Knowledge, fields: Codes) -> Floats:
    """The weight of each of these fields of the descriptions."""
    weights = knowledge[Parameters].by_term
    return np.array([weights.get(field, 0.0) for field in knowledge[Descriptions].fields])[fields]


class Terms:
    def __init__(self, knowledge: Knowledge) -> None:
        # A new value matters only once an item has it, and that changes the descriptions.
        descriptions, self._values = knowledge[Descriptions], knowledge.follow(Values)
        # Columns that an import brought in keep their values apart: "yes" under two of them is no one term.
        self._declared = {
            key
            for key, field in knowledge[Fields].descriptor.items()
            if knowledge.ontology.objects(field.property, OKM.descriptorKey)
        }
        iris = knowledge.descriptors.keys[: descriptions.size]
        self.index: Index[str] = Index()
        self.of_descriptor = self.index.add_all([self.key(iri) for iri in iris])
        shape = (knowledge[Catalogue].size, len(self.index))
        self.direct, self.inherited = (
            Vectors(found.item, self.of_descriptor[found.descriptor], importances(knowledge, found.field), shape)
            for found in (descriptions.direct, descriptions.inherited)
        )

    def key(self, descriptor: str) -> str:
        return self._values.name(descriptor).casefold() if field_key(descriptor) in self._declared else descriptor

    def name(self, term: int) -> str:
        key = self.index.keys[term]
        field = field_key(key)
        return f"{field} {self._values.name(key)}" if field else self._values.name(key)
