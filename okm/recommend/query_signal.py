"""A workspace's SPARQL query as a signal: it returns ?item and ?score, and may return ?reason."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from okm.errors import QueryError
from okm.knowledge.arrays import NONE, Codes, Floats, looked_up
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Services
from okm.model import Reason
from okm.querying.sandbox import stored_result
from okm.rdf.terms import DATE_TIME, Literal, Term, text_of
from okm.recommend.best_content import BestContent
from okm.recommend.pruning import Bounded
from okm.recommend.request import Request
from okm.recommend.signal import Scores, Signal
from okm.sparql import bind, parameters
from okm.stores import Solutions

_ANSWERS_KEPT = 128


@dataclass(frozen=True)
class Query:
    """One that has been vetted. It builds its contents signal, as a class would."""

    name: str
    text: str

    def __call__(self, knowledge: Knowledge) -> "Queried":
        return Queried(knowledge, self)


class _Scored:
    """The rows about contents, or those about services. Rows about the same one add up."""

    def __init__(self, reasons: Mapping[int, list[Reason]]) -> None:
        self._reasons = reasons
        self.codes: Codes = np.array(sorted(reasons), np.int64)
        self.values: Floats = np.array([math.fsum(r.contribution for r in reasons[c]) for c in self.codes.tolist()])

    def scores(self, candidates: Codes) -> Scores:
        values = looked_up(self.codes, self.values, candidates)
        return Scores(values, lambda at: list(self._reasons.get(int(candidates[at]), ())))


class _Rows(NamedTuple):
    contents: _Scored
    services: _Scored


class Queried(Bounded[_Rows]):
    def __init__(self, knowledge: Knowledge, query: Query) -> None:
        super().__init__(knowledge)
        self._query, self._blocks = query, parameters(query.text)
        self._answer, self._head = lru_cache(_ANSWERS_KEPT)(self._run), knowledge.head

    def prepare(self, request: Request) -> _Rows:
        if self._head != self.knowledge.head:
            self._answer.cache_clear()
            self._head = self.knowledge.head
        known = {
            "userId": Literal(request.person.id if request.person else request.ask.user or ""),
            "user": request.person.iri if request.person else None,
            "serviceId": Literal(self.knowledge[Services].ids.get(request.service, "")),
            "time": request.moment.literal,
            "until": Literal(datetime.fromtimestamp(request.until, UTC).isoformat(), DATE_TIME),
        }
        bindings: dict[str, list[Term | tuple[Term, ...]]] = {}
        for block in self._blocks:
            if block == "property value":
                bindings[block] = [(p, o) for p, values in request.situation.facts.items() for o in values]
            elif known.keys() >= set(names := block.split()):
                row = tuple(term for name in names if (term := known[name]) is not None)
                bindings[block] = [] if len(row) < len(names) else [row if row[1:] else row[0]]
        return self._answer(bind(self._query.text, bindings))

    def ceilings_of(self, prepared: _Rows) -> Floats:
        values = np.zeros(self.catalogue.size)
        values[prepared.contents.codes] = prepared.contents.values
        return values

    def scores_of(self, request: Request, prepared: _Rows, candidates: Codes) -> Scores:
        return prepared.contents.scores(candidates)

    def _run(self, text: str) -> _Rows:
        knowledge, name = self.knowledge, self._query.name
        try:
            result = stored_result(knowledge, self._query.text, text)
        except QueryError as error:
            raise QueryError(f"queries/{name}.rq: {error}") from error
        assert isinstance(result, Solutions)
        contents: dict[int, list[Reason]] = {}
        services: dict[int, list[Reason]] = {}
        for terms in result.rows:
            row = dict(zip(result.variables, terms, strict=True))
            item, score, because = row["item"], row["score"], row.get("reason")
            if item is None or score is None:
                continue
            reason = Reason(name, self._number(score), text_of(because) if because else f"scored by queries/{name}.rq")
            code = knowledge.items.get(item) if isinstance(item, str) else self.catalogue.by_id.get(item.text, NONE)
            if 0 <= code < self.catalogue.size:
                contents.setdefault(code, []).append(reason)
            elif isinstance(item, str) and item in knowledge[Services].iris:
                services.setdefault(knowledge.services.get(item), []).append(reason)
        return _Rows(_Scored(contents), _Scored(services))

    def _number(self, score: Term) -> float:
        try:
            number = float(text_of(score))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise QueryError(f"queries/{self._query.name}.rq: ?score is {text_of(score)!r}; bind it to a finite number")
        return number


@dataclass(frozen=True)
class ServicesOf:
    """Builds a query's services signal."""

    query: Query

    def __call__(self, knowledge: Knowledge) -> Signal:
        return _QueriedServices(knowledge, self.query)


class _QueriedServices(BestContent):
    """By the query's rows about services; where it has none, by their best contents."""

    def __init__(self, knowledge: Knowledge, query: Query) -> None:
        super().__init__(knowledge, query)
        self._query = query

    def score(self, request: Request, candidates: Codes) -> Scores:
        own = self._knowledge[self._query].prepare(request).services
        return own.scores(candidates) if len(own.codes) else super().score(request, candidates)
