"""A small set of triples, indexed for reading: an ontology, or the shapes."""

from collections.abc import Iterable
from functools import lru_cache

from okm.errors import InputError
from okm.rdf.terms import Term, Triple, text_of
from okm.rdf.vocabulary import OWL, RDF, RDFS, short

_EQUIVALENT = OWL.iri + "equivalentClass"
# Up to this many triples, equal sets share an index. Each write to the ontology reads it several times over.
_SHARED = 20_000


class _Index:
    def __init__(self, triples: frozenset[Triple]) -> None:
        self.by_subject: dict[str, dict[str, list[Term]]] = {}
        self.by_predicate: dict[str, list[tuple[str, Term]]] = {}
        self.closures: dict[tuple[Term, ...], frozenset[str]] = {}
        # Sorted, so that what is built from the facts does not depend on the order of a set.
        for s, p, o in sorted(triples, key=lambda triple: (triple[0], triple[1], text_of(triple[2]))):
            self.by_subject.setdefault(s, {}).setdefault(p, []).append(o)
            self.by_predicate.setdefault(p, []).append((s, o))


_shared_index = lru_cache(8)(_Index)


class Facts:
    """An indexed set of triples. Callers must not modify the lists and dicts that it returns, which may be shared."""

    def __init__(self, triples: Iterable[Triple]) -> None:
        self.triples = frozenset(triples)
        index = _shared_index(self.triples) if len(self.triples) <= _SHARED else _Index(self.triples)
        self.by_subject, self._by_predicate, self._closures = index.by_subject, index.by_predicate, index.closures

    def about(self, subject: Term) -> dict[str, list[Term]]:
        return self.by_subject.get(subject, {}) if isinstance(subject, str) else {}

    def objects(self, subject: Term, predicate: str) -> list[Term]:
        return self.about(subject).get(predicate, [])

    def one(self, subject: Term, predicate: str) -> Term | None:
        return next(iter(self.objects(subject, predicate)), None)

    def text(self, subject: Term, predicate: str) -> str | None:
        found = self.one(subject, predicate)
        return None if found is None else text_of(found)

    def pairs(self, predicate: str) -> list[tuple[str, Term]]:
        return self._by_predicate.get(predicate, [])

    def of_type(self, kind: str) -> list[str]:
        return [subject for subject, found in self.pairs(RDF.type) if found == kind]

    def items(self, head: Term | None) -> list[Term]:
        """The members of an RDF list."""
        members: list[Term] = []
        while head is not None and head != RDF.nil:
            first = self.one(head, RDF.first)
            if first is None or len(members) > len(self.triples):
                raise InputError(f"{short(text_of(head))} is not a well-formed RDF list")
            members.append(first)
            head = self.one(head, RDF.rest)
        return members

    def with_superclasses(self, classes: Iterable[Term]) -> frozenset[str]:
        """The classes, with all that they fall under by a subclass axiom or a definition."""
        key = tuple(classes)
        if key not in self._closures:
            found: set[str] = set()
            pending = list(key)
            while pending:
                if isinstance(kind := pending.pop(), str) and kind not in found:
                    found.add(kind)
                    pending += self.objects(kind, RDFS.subClassOf) + self.objects(kind, _EQUIVALENT)
                    pending += [other for other, same in self.pairs(_EQUIVALENT) if same == kind]
                    pending += self.items(self.one(kind, OWL.iri + "intersectionOf"))
            self._closures[key] = frozenset(found)
        return self._closures[key]
