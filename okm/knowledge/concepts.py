"""Which concepts each content has, and which a text speaks of."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from okm.knowledge.arrays import NONE, Codes, Floats, Ragged
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Descriptions
from okm.knowledge.fields import Parameters
from okm.knowledge.lexicon import Lexicon
from okm.knowledge.makings import relatives
from okm.knowledge.terms import Vectors, importances

# Rows, concepts and weights.
_Entries = tuple[Codes, Codes, Floats]


class Mention(NamedTuple):
    words: str
    senses: list[int]
    concept: int
    """NONE where nothing tells which of the senses is meant."""


class Concepts:
    """A content's concepts are its descriptors, the activity during which it was made, the subjects that its title
    and description name, and all that lie above those."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.lexicon = lexicon = knowledge[Lexicon]
        catalogue, descriptions, setting = knowledge[Catalogue], knowledge[Descriptions], knowledge[Parameters]
        self._relatives = {
            lexicon.code(iri): set(lexicon.codes(others).tolist()) for iri, others in knowledge[relatives].items()
        }
        described, shape = descriptions.direct, (catalogue.size, lexicon.size)
        concepts = lexicon.codes(knowledge.descriptors.keys[: descriptions.size])[described.descriptor]
        entries = [(described.item, concepts, importances(knowledge, described))]
        during = knowledge.view("makings").drop_nulls("activity").select("item", "activity").iter_rows()
        pairs = [(knowledge.items.get(item), lexicon.code(activity)) for item, activity in during]
        entries.append(_entries(pairs, setting["weight.genre"], catalogue.size))
        self._given = _vectors(entries, shape)
        self._companions: dict[int, set[int]] = {}
        entries.append(_entries(list(self._named(knowledge)), setting["weight.keyword"], catalogue.size))
        self.vectors = _with_broader(knowledge, entries, shape)

    def read(self, text: str, context: Collection[int] = (), *, subjects: bool = False) -> list[Mention]:
        """A word with several meanings takes the one that goes with most of the text's other concepts."""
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

    def _named(self, knowledge: Knowledge) -> Iterator[tuple[int, int]]:
        texts = dict(enumerate(knowledge[Catalogue].titles))
        for iri, summary in knowledge.view("summaries").sort("text").iter_rows():
            if (item := knowledge.items.get(iri)) in texts:
                texts[item] = f"{texts[item] or ''}\n{summary or ''}"
        for item, text in texts.items():
            if text and any(self.lexicon.mentions(text)):
                given = self._given.column[self._given.rows.of(item)].tolist()
                yield from ((item, mention.concept) for mention in self.read(text, given, subjects=True))

    def _goes_with(self, concept: int) -> set[int]:
        """Itself, its relatives in the ontology, and what describes a content beside it."""
        if concept not in self._companions:
            holders = self._holders
            items = holders.indices[holders.indptr[concept] : holders.indptr[concept + 1]].astype(np.int64)
            beside = self._given.column[self._given.rows.gather(items)[1]]
            self._companions[concept] = {concept, *self._relatives.get(concept, ()), *np.unique(beside).tolist()}
        return self._companions[concept]

    @cached_property
    def _holders(self) -> Any:
        return self._given.matrix(np.ones(len(self._given.item))).tocsc()


def _entries(pairs: list[tuple[int, int]], weight: float, size: int) -> _Entries:
    items, concepts = np.array(pairs, np.int64).reshape(-1, 2).T
    known = (items != NONE) & (items < size) & (concepts != NONE)
    return items[known], concepts[known], np.full(int(known.sum()), weight)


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
    return Vectors(items[weights > 0], concepts[weights > 0], weights[weights > 0], shape)


def noted(knowledge: Knowledge) -> dict[str, list[Codes]]:
    """For each user's IRI, the concepts of each text that they supplied, with all that lie above them."""
    lexicon = knowledge[Lexicon]
    notes = knowledge.view("notes").group_by("term", "user").agg("concept").sort("term").rows()
    pairs = [(at, lexicon.code(iri)) for at, (_, _, iris) in enumerate(notes) for iri in iris]
    vectors = _with_broader(knowledge, [_entries(pairs, 1, len(notes))], (len(notes), lexicon.size))
    found: dict[str, list[Codes]] = {}
    for at, (_, user, _) in enumerate(notes):
        found.setdefault(user, []).append(vectors.column[vectors.rows.of(at)])
    return found
