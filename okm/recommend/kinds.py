"""Descriptors as kinds of content: which items are of a kind, and which kinds a field has."""

from functools import cached_property, lru_cache
from heapq import nsmallest

import numpy as np

from okm.errors import InputError, nearest
from okm.knowledge.arrays import NO_CODES, NONE, Codes, Floats, Mask, Ragged, in_order, summed
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Descriptions, ItemChange
from okm.knowledge.dependencies import REBUILD, UNCHANGED, Outcome
from okm.knowledge.fields import Field, Fields, Values
from okm.knowledge.term_vectors import Vectors
from okm.situation.hidden_values import TOKEN_USER

# A mix that is worked out from counts keeps this many kinds, the largest.
_KINDS_KEPT = 100


class Kinds:
    """A kind is a descriptor's IRI. An item is of its own kinds, and of all above them."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._descriptions = knowledge.follow(Descriptions, lambda items: REBUILD if len(items) else UNCHANGED)
        self._catalogue = knowledge.follow(Catalogue, self._on_items)
        self._fields, self._values = knowledge[Fields], knowledge.follow(Values)
        self.index, self.size = knowledge.descriptors, self._descriptions.size
        described = self._descriptions.inherited
        self._field_codes = {property: code for code, property in enumerate(self._descriptions.fields)}
        self._field_of = np.full(self.size, NONE)
        self._field_of[described.descriptor] = described.field
        self.having, self.marks = lru_cache(64)(self._having), lru_cache(64)(self._marks)
        self.in_field = lru_cache(None)(self._in_field)
        self.offered = lru_cache(256)(self._offered)
        self._names = lru_cache(None)(self._names_in)

    def _on_items(self, change: ItemChange) -> Outcome | None:
        """A new item has no kinds yet. If it gets some, the descriptions change, which rebuilds this."""
        if not change.reshaped:
            return UNCHANGED
        if (change.items < change.former_size).any():
            return REBUILD
        self.having.cache_clear()
        self.marks.cache_clear()
        if "_vectors" in vars(self):
            self._vectors.replace(NO_CODES, self._vectors.of(NO_CODES), self._catalogue.size)
        return None

    @cached_property
    def _vectors(self) -> Vectors:
        described = self._descriptions.inherited
        return Vectors(described.item, described.descriptor, described.share, (self._catalogue.size, self.size))

    @property
    def rows(self) -> Ragged:
        """Each item's range in the arrays `item` and `kind`, which list each kind of an item once."""
        return self._vectors.rows

    @property
    def item(self) -> Codes:
        return self._vectors.item

    @property
    def kind(self) -> Codes:
        return self._vectors.column

    def code(self, kind: str) -> int:
        """NONE for a kind that no item has."""
        code = self.index.get(kind)
        return code if code < self.size else NONE

    def items(self, kind: str) -> Codes:
        code, (members, columns) = self.code(kind), self._by_kind
        return NO_CODES if code == NONE else members[columns.of(code)]

    def of(self, item: int) -> list[str]:
        return sorted(self.index.keys[code] for code in self.kind[self.rows.of(item)].tolist())

    def field(self, key: object, option: str) -> Field:
        fields = self._fields.descriptor
        if not isinstance(key, str) or key.strip().lower() not in fields:
            raise InputError(f"{option}: there is no descriptor field {key!r}; {nearest(str(key), fields)}")
        return fields[key.strip().lower()]

    def usual_field(self) -> Field | None:
        """The default field of a mix: genre, or else the field with the fewest kinds, provided that it has at least
        two.
        """
        used = [self._fields.by_property[property] for property in self._field_codes]
        sizes = {field: int(self.in_field(field).sum()) for field in used}
        genre = self._fields.descriptor.get("genre")
        return min(used, key=lambda field: (field != genre, sizes[field] < 2, sizes[field]), default=genre)

    def field_of(self, kind: str) -> Field | None:
        """The field that a kind is used in or was named for; None for what is no descriptor."""
        code, values = self.code(kind), self._values
        if code != NONE and self._field_of[code] != NONE:
            return self._fields.by_property[self._descriptions.fields[self._field_of[code]]]
        fields = self._fields.descriptor.values()
        return next((field for field in fields if values.iri(field, values.name(kind)) == kind), None)

    def text(self, kind: str) -> str:
        field, name = self.field_of(kind), self._values.name(kind)
        if TOKEN_USER.get() and not len(self.items(kind)):
            name = name.casefold()  # it may be spelled as in another user's preference
        return f"{field.key} {name}" if field else name

    def named(self, field: Field, name: str) -> str:
        """The kind that a cell names, whether or not it exists."""
        return self._names(field).get(name.casefold()) or self._values.iri(field, name)

    def exists(self, kind: str) -> bool:
        return self.code(kind) != NONE or kind in self._values.names

    def totals(self, field: Field, items: Codes, amounts: Floats) -> dict[str, float]:
        """Share out each item's amount among its own kinds in a field."""
        direct = self._descriptions.direct
        owners, entries = direct.rows.gather(items)
        inside = direct.field[entries] == self._field_codes.get(field.property, NONE)
        owners, entries = owners[inside], entries[inside]
        codes, sums = summed(direct.descriptor[entries], amounts[owners] * direct.share[entries])
        found = zip((-sums.round(9)).tolist(), map(self.index.keys.__getitem__, codes.tolist()), strict=True)
        return {kind: -total for total, kind in nsmallest(_KINDS_KEPT, found) if total}

    @cached_property
    def _by_kind(self) -> tuple[Codes, Ragged]:
        order = in_order(self.kind, np.arange(len(self.kind)))
        return self.item[order], Ragged(self.kind[order], self.size)

    def _marks(self, kind: str, inside: bool) -> Mask:
        """A mask over all items: those of this kind if `inside`, and otherwise the rest."""
        marks = np.full(self._catalogue.size, not inside)
        marks[self.items(kind)] = inside
        return marks

    def _offered(self, field: Field, service: int) -> dict[str, float]:
        items = self._catalogue.of_service(service)
        return self.totals(field, items, np.ones(len(items)))

    def _entries(self, field: Field) -> Mask:
        found: Mask = self._descriptions.inherited.field == self._field_codes.get(field.property, NONE)
        return found

    def _in_field(self, field: Field) -> Mask:
        """A mask over all kinds: those that are used in this field."""
        return np.bincount(self._descriptions.inherited.descriptor[self._entries(field)], minlength=self.size) > 0

    def _having(self, field: Field, kinds: frozenset[str], inside: bool) -> Mask:
        """A mask over all items: those with any of these kinds in the field if `inside`, and otherwise the rest."""
        described = self._descriptions.inherited
        entries = self._entries(field) & np.isin(described.descriptor, [*map(self.code, kinds)])
        found: Mask = (np.bincount(described.item[entries], minlength=self._catalogue.size) > 0) == inside
        return found

    def _names_in(self, field: Field) -> dict[str, str]:
        kinds = sorted(self.index.keys[code] for code in np.flatnonzero(self.in_field(field)).tolist())
        return {self._values.name(kind).casefold(): kind for kind in kinds}
