"""A workspace's SPARQL query as a signal: it returns ?item and ?score, and may return ?reason."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from okm.errors import QueryError
from okm.knowledge.arrays import NONE, Codes, Floats, looked_up
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.model import Reason
from okm.querying.sandbox import stored_result
from okm.rdf.terms import DATE_TIME, Literal, Term, text_of
from okm.recommend.best_content import BestContent
from okm.recommend.pruning import Bounded
from okm.recommend.request import Request
from okm.recommend.signal import Scores, Signal
from okm.sparql import Bindings, bind, parameters
from okm.stores import Solutions

_ANSWERS_KEPT = 128


@dataclass(frozen=True)
class SignalQuery:
    """A stored query that has been checked. Calling it builds its contents signal, like calling a signal's class."""

    name: str
    text: str

    def __call__(self, knowledge: Knowledge) -> "QuerySignal":
        return QuerySignal(knowledge, self)


class Scored:
    """The rows about contents, or those about services. Rows about the same one add up."""

    def __init__(self, reasons: Mapping[int, list[Reason]]) -> None:
        self._reasons = reasons
        self.codes: Codes = np.array(sorted(reasons), np.int64)
        self.values: Floats = np.array([math.fsum(r.contribution for r in reasons[c]) for c in self.codes.tolist()])

    def scores(self, candidates: Codes) -> Scores:
        values = looked_up(self.codes, self.values, candidates)
        return Scores(values, lambda at: list(self._reasons.get(int(candidates[at]), ())))


class QueryScores(NamedTuple):
    contents: Scored
    services: Scored


def request_bindings(request: Request, blocks: Collection[str], more: Mapping[str, Term] | None = None) -> Bindings:
    """The rows that a request gives to those of a query's VALUES blocks that are parameters."""
    known: dict[str, Term | None] = {
        "userId": Literal(request.knowledge.pseudonym(request.params.user or "")),
        "user": request.person.iri if request.person else None,
        "serviceId": Literal(request.knowledge[Services].ids.get(request.service, "")),
        "time": request.moment.literal,
        "until": time_literal(request.until),
        **(more or {}),
    }
    bindings: dict[str, list[Term | tuple[Term, ...]]] = {}
    for block in blocks:
        if block == "property value":
            bindings[block] = [(p, o) for p, values in request.situation.facts.items() for o in values]
        elif known.keys() >= set(names := block.split()):
            row = tuple(term for name in names if (term := known[name]) is not None)
            bindings[block] = [] if len(row) < len(names) else [row if row[1:] else row[0]]
    return bindings


def time_literal(seconds: float) -> Literal:
    return Literal(datetime.fromtimestamp(seconds, UTC).isoformat(), DATE_TIME)


class QueryRows:
    """Runs a query, and keeps its latest results until the next write."""

    def __init__(self, knowledge: Knowledge, query: SignalQuery, *, ids_name_services: bool = False) -> None:
        self._knowledge, self._query, self._ids_name_services = knowledge, query, ids_name_services
        self._results, self._head = lru_cache(_ANSWERS_KEPT)(self._run), knowledge.head

    def of(self, bound: str) -> QueryScores:
        """`bound` is the query's text with a request's values filled in."""
        if self._head != self._knowledge.head:
            self._results.cache_clear()
            self._head = self._knowledge.head
        return self._results(bound)

    def _run(self, bound: str) -> QueryScores:
        knowledge, name = self._knowledge, self._query.name
        try:
            result = stored_result(knowledge, self._query.text, bound)
        except QueryError as error:
            raise QueryError(f"queries/{name}.rq: {error}") from error
        assert isinstance(result, Solutions)
        catalogue, known_services = knowledge[Catalogue], knowledge[Services]
        contents: dict[int, list[Reason]] = {}
        services: dict[int, list[Reason]] = {}
        for terms in result.rows:
            row = dict(zip(result.variables, terms, strict=True))
            item, score, because = row["item" if "item" in row else "id"], row["score"], row.get("reason")
            if item is None or score is None:
                continue
            reason = Reason(name, self._number(score), text_of(because) if because else f"scored by queries/{name}.rq")
            if isinstance(item, str):
                content, service = knowledge.items.get(item), knowledge.services.get(item)
            elif self._ids_name_services:
                content, service = NONE, known_services.by_id.get(item.text, NONE)
            else:
                content, service = catalogue.by_id.get(item.text, NONE), NONE
            if 0 <= content < catalogue.size:
                contents.setdefault(content, []).append(reason)
            elif service in known_services.ids:
                services.setdefault(service, []).append(reason)
        return QueryScores(Scored(contents), Scored(services))

    def _number(self, score: Term) -> float:
        try:
            number = float(text_of(score))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise QueryError(f"queries/{self._query.name}.rq: ?score is {text_of(score)!r}; bind it to a finite number")
        return number


class QuerySignal(Bounded[QueryScores]):
    def __init__(self, knowledge: Knowledge, query: SignalQuery) -> None:
        super().__init__(knowledge)
        self._text, self._blocks, self._rows = query.text, parameters(query.text), QueryRows(knowledge, query)

    def prepare(self, request: Request) -> QueryScores:
        return self._rows.of(bind(self._text, request_bindings(request, self._blocks)))

    def ceilings_of(self, prepared: QueryScores) -> Floats:
        values = np.zeros(self.catalogue.size)
        values[prepared.contents.codes] = prepared.contents.values
        return values

    def scores_of(self, request: Request, prepared: QueryScores, candidates: Codes) -> Scores:
        return prepared.contents.scores(candidates)


@dataclass(frozen=True)
class ServicesOf:
    """Builds a query's services signal."""

    query: SignalQuery

    def __call__(self, knowledge: Knowledge) -> Signal:
        return _QueryServicesSignal(knowledge, self.query)


class _QueryServicesSignal(BestContent):
    """Scores services by the query's rows about them. If there are none, a service scores as its best content does."""

    def __init__(self, knowledge: Knowledge, query: SignalQuery) -> None:
        super().__init__(knowledge, query)
        self._query = query

    def score(self, request: Request, candidates: Codes) -> Scores:
        own = self._knowledge[self._query].prepare(request).services
        return own.scores(candidates) if len(own.codes) else super().score(request, candidates)
