"""Which concepts each content has, and which a text speaks of."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from okm.knowledge.arrays import NO_CODES, NONE, Codes, Floats, Index, Ragged, positions
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Descriptions
from okm.knowledge.dependencies import REBUILD, UNCHANGED, Outcome
from okm.knowledge.fields import Parameters
from okm.knowledge.growth import extended
from okm.knowledge.term_vectors import Vectors, importances
from okm.knowledge.views import RowChange
from okm.recommend.methods.concept_map.lexicon import Lexicon
from okm.recommend.methods.mmedia2u.capture_contexts import relatives

# The views that tell which concepts a content has.
OF_CONTENTS = ("items", "descriptors", "capture-contexts", "summaries")

# Rows, concepts and weights.
_Entries = tuple[Codes, Codes, Floats]


class Mention(NamedTuple):
    words: str
    senses: list[int]
    concept: int
    """The sense that is meant, or NONE if that cannot be decided."""


class ConceptChange(NamedTuple):
    """The items whose concepts have changed, with a row for each in `before` and `after`."""

    items: Codes
    before: Vectors
    after: Vectors


class Concepts:
    """A content's concepts are its descriptors, the activity during which it was made, the subjects that its title
    and description name, and all that lie above those."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self.lexicon = knowledge, knowledge[Lexicon]
        self._catalogue = knowledge.follow(Catalogue, lambda change: self._on_items(change.items))
        self._descriptions = knowledge.follow(
            Descriptions, lambda items: self._on_items(items) if len(items) else UNCHANGED
        )
        self._relatives = {
            self.lexicon.code(iri): set(self.lexicon.codes(others).tolist())
            for iri, others in knowledge[relatives].items()
        }
        self._companions: dict[int, set[int]] = {}
        self._of_descriptor = NO_CODES
        items = np.arange(self._catalogue.size)
        self._given = self._given_to(items, knowledge.follow_view("capture-contexts", self._on_rows))
        self.vectors = self._with_named(items, self._given, knowledge.follow_view("summaries", self._on_rows))
        self._has_ambiguous_words = bool(self._companions)
        """Whether some content's words have several meanings, so that other contents bear on its concepts."""

    def _on_rows(self, change: RowChange) -> ConceptChange | Outcome:
        items = np.unique(self._knowledge.items.get_all([*change.old["item"], *change.new["item"]]))
        return self._on_items(items[(items != NONE) & (items < self._catalogue.size)])

    def _on_items(self, items: Codes) -> ConceptChange | Outcome:
        knowledge, size = self._knowledge, self._catalogue.size
        iris = [knowledge.items.keys[item] for item in items.tolist()]
        none = self.vectors.of(NO_CODES)
        for vectors in (self._given, self.vectors):
            vectors.replace(NO_CODES, none, size)
        given = self._given_to(items, knowledge.rows_of("capture-contexts", iris))
        if not _same(given, self._given.of(items)):
            if self._has_ambiguous_words:
                return REBUILD
            self._given.replace(items, given, size)
        self._companions.clear()
        vars(self).pop("_holders", None)
        before, after = self.vectors.of(items), self._with_named(items, given, knowledge.rows_of("summaries", iris))
        self._has_ambiguous_words |= bool(self._companions)
        change = ConceptChange(NO_CODES, none, none) if _same(before, after) else ConceptChange(items, before, after)
        self.vectors.replace(change.items, change.after, size)
        return change

    def read(self, text: str, context: Collection[int] = (), *, subjects: bool = False) -> list[Mention]:
        """Find the concepts in a text.

        An ambiguous word takes the sense that goes with most of the text's other concepts.
        """
        found = [
            (words, kept)
            for words, senses in self.lexicon.mentions(text)
            if (kept := sorted(sense for sense in senses if not subjects or self.lexicon.is_subject[sense]))
        ]
        sure = {*context, *(senses[0] for _, senses in found if len(senses) == 1)}

        def meant(senses: list[int]) -> int:
            support = [len(self._goes_with(sense) & sure) for sense in senses] if senses[1:] else [0]
            return senses[int(np.argmax(support))] if support.count(max(support)) == 1 else NONE

        return [Mention(words, senses, meant(senses)) for words, senses in found]

    def of_text(self, text: str) -> list[int]:
        return sorted({mention.concept for mention in self.read(text)} - {NONE})

    def _given_to(self, items: Codes, captures: pl.DataFrame) -> Vectors:
        """A row for each of these sorted items, with its descriptors and activities."""
        knowledge, lexicon, described = self._knowledge, self.lexicon, self._descriptions.direct
        fresh = knowledge.descriptors.keys[len(self._of_descriptor) : self._descriptions.size]
        self._of_descriptor = extended(self._of_descriptor, lexicon.codes(fresh))
        owners, at = described.rows.gather(items)
        entries = [(owners, self._of_descriptor[described.descriptor[at]], importances(knowledge, described.field[at]))]
        during = captures.drop_nulls("activity")
        activities: Index[str] = Index()
        activity = activities.add_all(during["activity"])
        rows, found = positions(items, knowledge.items.get_all(during["item"]))
        weights = np.full(int(found.sum()), knowledge[Parameters]["weight.genre"])
        entries.append((rows[found], lexicon.codes(activities.keys)[activity[found]], weights))
        return _vectors(entries, (len(items), lexicon.size))

    def _with_named(self, items: Codes, given: Vectors, summaries: pl.DataFrame) -> Vectors:
        """Add the subjects that the items' titles and descriptions mention, and all broader concepts."""
        knowledge, texts = self._knowledge, list(map(self._catalogue.titles.__getitem__, items.tolist()))
        summaries = summaries.sort("text")
        rows, found = positions(items, knowledge.items.get_all(summaries["item"]))
        for row, summary in zip(rows[found].tolist(), summaries["text"].filter(found), strict=True):
            texts[row] = f"{texts[row] or ''}\n{summary or ''}"
        pairs = [
            (row, mention.concept)
            for row, text in enumerate(texts)
            if text and any(self.lexicon.mentions(text))
            for mention in self.read(text, given.column[given.rows.of(row)].tolist(), subjects=True)
        ]
        named = _entries(pairs, knowledge[Parameters]["weight.keyword"])
        return _with_broader(knowledge, [(given.item, given.column, given.weight), named], given.shape)

    def _goes_with(self, concept: int) -> set[int]:
        """The concept itself, its relatives in the ontology, and the concepts that occur with it on some content."""
        if concept not in self._companions:
            holders = self._holders
            items = holders.indices[holders.indptr[concept] : holders.indptr[concept + 1]].astype(np.int64)
            beside = self._given.column[self._given.rows.gather(items)[1]]
            self._companions[concept] = {concept, *self._relatives.get(concept, ()), *np.unique(beside).tolist()}
        return self._companions[concept]

    @cached_property
    def _holders(self) -> Any:
        return self._given.matrix(np.ones(len(self._given.item))).tocsc()


def _same(one: Vectors, other: Vectors) -> bool:
    return all(map(np.array_equal, (one.item, one.column, one.weight), (other.item, other.column, other.weight)))


def _entries(pairs: list[tuple[int, int]], weight: float) -> _Entries:
    rows, concepts = np.array(pairs, np.int64).reshape(-1, 2).T
    return rows, concepts, np.full(len(rows), weight, np.float64)


def _with_broader(knowledge: Knowledge, entries: list[_Entries], shape: tuple[int, int]) -> Vectors:
    lexicon, rows, vectors = knowledge[Lexicon], knowledge.view("broader"), _vectors(entries, shape)
    narrow, broad = lexicon.codes(rows["narrow"]), lexicon.codes(rows["broad"])
    known = np.flatnonzero((narrow != NONE) & (broad != NONE))
    known = known[np.argsort(narrow[known])]
    owners, at = Ragged(narrow[known], lexicon.size).gather(vectors.column)
    return _vectors([*entries, (vectors.item[owners], broad[known][at], vectors.weight[owners])], shape)


def _vectors(entries: list[_Entries], shape: tuple[int, int]) -> Vectors:
    items, concepts, weights = (np.concatenate(column) for column in zip(*entries, strict=True))
    # A field whose weight is 0 is switched off.
    kept = (weights > 0) & (concepts != NONE)
    return Vectors(items[kept], concepts[kept], weights[kept], shape)


class UserNotes:
    def __init__(self, knowledge: Knowledge) -> None:
        lexicon = knowledge[Lexicon]
        notes = knowledge.view("notes").group_by("term", "user").agg("concept").sort("term").rows()
        pairs = [(at, lexicon.code(iri)) for at, (_, _, iris) in enumerate(notes) for iri in iris]
        vectors = _with_broader(knowledge, [_entries(pairs, 1)], (len(notes), lexicon.size))
        self.by_user: dict[str, list[Codes]] = {}
        """By the user's IRI: the concepts of each text that the user supplied, with all broader concepts."""
        for at, (_, user, _) in enumerate(notes):
            self.by_user.setdefault(user, []).append(vectors.column[vectors.rows.of(at)])
