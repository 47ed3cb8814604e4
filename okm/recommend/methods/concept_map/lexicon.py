"""Concepts, and the words that name them. A concept is an IRI; a word may name several, and a concept have many."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Descriptions
from okm.knowledge.dependencies import REBUILD, UNCHANGED, Outcome
from okm.knowledge.term_vectors import field_key
from okm.knowledge.views import RowChange
from okm.rdf.layout import local_name
from okm.rdf.terms import text_of
from okm.rdf.vocabulary import Namespace

Phrase = tuple[str, ...]

_WORD = re.compile(r"\w+")
# An abbreviation of up to this many capitals matches only in capitals, so that "it" is not IT.
_SHORT = 3


class MAP(Namespace, prefix="okm"):
    ConceptEdge: str
    Note: str
    corpus: str
    fromConcept: str
    inMapOf: str
    mentions: str
    strength: str
    subjectFields: str
    subjectKey: str
    toConcept: str


class Lexicon:
    """The known concepts and their labels. Codes follow the order of the IRIs, so ties break the same way in every run.

    In the subject fields, values with the same name are one concept: the genre "hiking" is also the keyword and the
    activity.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        self._subject_keys = set(map(text_of, knowledge.ontology.objects(MAP.subjectFields, MAP.subjectKey)))
        self._broader: dict[str, list[str]] = dict(
            knowledge.view("broader").group_by("narrow").agg("broad").iter_rows()
        )
        self._declared = set(knowledge.view("concepts")["term"])
        knowledge.follow(Descriptions)
        knowledge.follow_view("descriptors", partial(self._on_uses, "descriptor"))
        knowledge.follow_view("capture-contexts", partial(self._on_uses, "activity"))
        labels = _labels(knowledge)
        phrases = {iri: [phrase for phrase in map(_phrase, found) if phrase] for iri, found in labels.items()}
        stands_for = self._merged(phrases)
        self.iris = sorted(set(stands_for.values()))
        self.size = len(self.iris)
        codes = {iri: code for code, iri in enumerate(self.iris)}
        self._codes = {iri: codes[main] for iri, main in stands_for.items()}
        self.is_subject = np.array([self._is_subject(iri) for iri in self.iris], np.bool_)
        self.names = [
            labels[iri][0] if subject else f"{field_key(iri)} {labels[iri][0]}"
            for iri, subject in zip(self.iris, self.is_subject, strict=True)
        ]
        self._by_name: dict[str, set[int]] = {}
        self._senses: dict[Phrase, set[int]] = {}
        for iri, code in self._codes.items():
            for name in (self.names[code], *labels[iri]):
                self._by_name.setdefault(name.casefold(), set()).add(code)
            for phrase in phrases[iri]:
                self._senses.setdefault(phrase, set()).add(code)
        self._longest: dict[str, int] = {}
        for phrase in self._senses:
            first = phrase[0].casefold()
            self._longest[first] = max(self._longest.get(first, 0), len(phrase))

    def _on_uses(self, column: str, change: RowChange) -> Outcome:
        """The lexicon stays valid unless a concept is new, or one that is known only by its use may have gone."""
        old, new = (set(rows[column].drop_nulls()) for rows in (change.old, change.new))
        # A descriptor's broader concepts come and go with it.
        above = {broad for iri in old ^ new for broad in self._broader.get(iri, ())}
        is_valid = self._declared.issuperset((old - new) | above) and self._codes.keys() >= new
        return UNCHANGED if is_valid else REBUILD

    def code(self, iri: str) -> int:
        return self._codes.get(iri, NONE)

    def codes(self, iris: Iterable[str]) -> Codes:
        return np.array([self._codes.get(iri, NONE) for iri in iris], np.int64)

    def named(self, name: str) -> list[int]:
        """The concepts that have this IRI or label, in any case."""
        return [self._codes[name]] if name in self._codes else sorted(self._by_name.get(name.strip().casefold(), ()))

    def mentions(self, text: str) -> Iterator[tuple[str, set[int]]]:
        """Each label in a text, the longest where they overlap, with the concepts that it may mean."""
        if self._longest.keys().isdisjoint(_WORD.findall(text.casefold())):
            return
        words = _WORD.findall(text)
        folded, at = [word.casefold() for word in words], 0
        while at < len(words):
            step = 1
            for length in range(min(self._longest.get(folded[at], 0), len(words) - at), 0, -1):
                written = tuple(words[at : at + length])
                if senses := self._senses.get(written) or self._senses.get(tuple(folded[at : at + length])):
                    yield " ".join(written), senses
                    step = length
                    break
            at += step

    def _is_subject(self, iri: str) -> bool:
        key = field_key(iri)
        return key is None or key in self._subject_keys

    def _merged(self, phrases: dict[str, list[Phrase]]) -> dict[str, str]:
        """Map each IRI to the concept that it is merged into.

        Concepts that the operator declared never merge with each other, since they are different senses.
        """

        def precedence(iri: str) -> tuple[bool, int, str]:
            return field_key(iri) is not None, -len(set(phrases[iri])), iri

        holders: dict[Phrase, set[str]] = {}
        for iri in filter(self._is_subject, phrases):
            for phrase in phrases[iri]:
                holders.setdefault(phrase, set()).add(iri)
        found: dict[str, str] = {}
        for iri in sorted(phrases, key=precedence):
            same = holders[phrases[iri][0]] if phrases[iri] and field_key(iri) in self._subject_keys else {iri}
            own = {other for other in same if field_key(other) is None}
            first = min(same - own if len(own) > 1 else same, key=precedence)
            found[iri] = found.get(first, iri)
        return found


def _labels(knowledge: Knowledge) -> dict[str, list[str]]:
    """Each concept's words, its name first."""
    ranked: dict[str, set[tuple[int, str]]] = {}
    for term, *words in knowledge.view("concepts").iter_rows():
        ranked.setdefault(term, set()).update((rank, word) for rank, word in enumerate(words) if word)
    edges, described = knowledge.view("concept-edges"), knowledge[Descriptions].inherited
    used = [knowledge.descriptors.keys[code] for code in np.flatnonzero(np.bincount(described.descriptor)).tolist()]
    for column in (knowledge.view("capture-contexts")["activity"], edges["from"], edges["to"]):
        used += column.drop_nulls().unique().to_list()
    return {
        iri: list(dict.fromkeys(word for _, word in sorted(ranked.get(iri, ())))) or [local_name(iri)]
        for iri in {*ranked, *used}
    }


def _phrase(label: str) -> Phrase:
    """A label's words. It is empty for a label that would match by accident: a number, or one Latin letter."""
    words = _WORD.findall(label)
    joined = "".join(words)
    if joined.isdigit() or (len(joined) < 2 and joined.isascii()):
        return ()
    exact = len(words) == 1 and len(joined) <= _SHORT and joined.isupper()
    return tuple(words if exact else map(str.casefold, words))
