"""An answer as RDF, which names the graph's own services, contents and context values."""

from collections.abc import Iterator, Sequence
from itertools import count

from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.model import Answer, Delivery, Result
from okm.owl.serializing import serialise
from okm.rdf.terms import DOUBLE, Literal, Term, Triple, decimal, integer
from okm.rdf.vocabulary import OKM, PREFIXES, RDF, RDFS, Namespace
from okm.situation.inferred import Situations


class ANSWER(Namespace, prefix="okm"):
    Answer: str
    Reason: str
    Recommendation: str
    answersIn: str
    answersUser: str
    comesFromSignal: str
    continuesAt: str
    contributes: str
    deliversAs: str
    listsContent: str
    listsService: str
    notes: str
    ranksAt: str
    recommends: str
    restsOn: str
    scores: str


def as_rdf(knowledge: Knowledge, step: str | None, answer: Answer, syntax: str) -> bytes:
    return serialise(_Graph(knowledge).of(step, answer), syntax, PREFIXES)


class _Graph:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._numbers = knowledge, count(1)
        self._triples: list[Triple] = []

    def of(self, step: str | None, answer: Answer) -> list[Triple]:
        services, contents = (answer.results, ()) if step == "services" else (answer.services or (), answer.results)
        facts, _ = self._knowledge[Situations].given(answer.situation)
        self._node(
            ANSWER.Answer,
            (ANSWER.answersUser, _text(answer.user)),
            (ANSWER.answersIn, self._node(OKM.Situation, *facts)),
            *((ANSWER.listsService, node) for node in self._listed(services, OKM.Service)),
            *((ANSWER.listsContent, node) for node in self._listed(contents, OKM.Content)),
            *((ANSWER.notes, Literal(note)) for note in answer.notes),
            (ANSWER.continuesAt, _text(answer.next)),
        )
        return self._triples

    def _listed(self, results: Sequence[Result], kind: str) -> Iterator[str]:
        for rank, result in enumerate(results, 1):
            reasons = [
                self._node(
                    ANSWER.Reason,
                    (ANSWER.comesFromSignal, Literal(signal)),
                    (ANSWER.contributes, _double(contribution)),
                    (RDFS.comment, Literal(text)),
                )
                for signal, contribution, text in result.reasons
            ]
            yield self._node(
                ANSWER.Recommendation,
                (ANSWER.ranksAt, integer(rank)),
                (ANSWER.recommends, self._recommended(result, kind)),
                (ANSWER.scores, _double(result.score)),
                (ANSWER.deliversAs, result.delivery and self._variant(result.delivery)),
                *((ANSWER.restsOn, reason) for reason in reasons),
            )

    def _recommended(self, result: Result, kind: str) -> str:
        """An item from a playlist's source may not be in the graph, and is then a blank node."""
        services, id = self._knowledge[Services], (OKM.id, Literal(result.id))
        service = services.iris[services.by_id[result.service]] if result.service in services.by_id else None
        if kind == OKM.Service:
            return self._node(kind, id, iri=service)
        facts = id, (OKM.title, Literal(result.title)), (OKM.service, service)
        code = self._knowledge[Catalogue].by_id.get(result.id)
        return self._node(kind, *facts, iri=None if code is None else self._knowledge.items.keys[code])

    def _variant(self, delivery: Delivery) -> str:
        modalities, _ = self._knowledge[Situations].given({"modality": delivery.modality})
        numbers = {OKM.kbps: delivery.kbps, OKM.fps: delivery.fps}
        sizes = {OKM.width: delivery.width, OKM.height: delivery.height}
        return self._node(
            OKM.Variant,
            *((OKM.modality, modality) for _, modality in modalities),
            (OKM.url, Literal(delivery.url)),
            (OKM.format, _text(delivery.format)),
            *((property, decimal(number)) for property, number in numbers.items() if number is not None),
            *((property, integer(size)) for property, size in sizes.items() if size is not None),
        )

    def _node(self, kind: str, *facts: tuple[str, Term | None], iri: str | None = None) -> str:
        node = iri or f"_:{kind.removeprefix(OKM.iri).lower()}{next(self._numbers)}"
        self._triples += [(node, p, o) for p, o in ((RDF.type, kind), *facts) if o is not None]
        return node


def _text(text: str | None) -> Literal | None:
    return None if text is None else Literal(text)


def _double(number: float) -> Literal:
    return Literal(repr(float(number)), DOUBLE)
