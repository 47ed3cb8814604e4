"""Runs a workspace's own recommend-services.rq or recommend-contents.rq as the okm method.

The shipped queries are not run, since okm's own code gives the same scores thousands of times faster.
"""

from dataclasses import dataclass

from okm.assets import Assets, read_text
from okm.errors import QueryError
from okm.knowledge.arrays import Codes
from okm.knowledge.base import Knowledge
from okm.querying.sandbox import stored_outline
from okm.recommend.methods.okm.plain_query import filled_in, without_limit
from okm.recommend.query_signal import QueryRows, Scored, SignalQuery
from okm.recommend.request import Request
from okm.recommend.signal import ExclusiveSignal, Method, Scores
from okm.sparql import with_prefixes


def with_edited_queries(knowledge: Knowledge, built_in: Method) -> Method:
    """The files are read for each request, so an edit counts from the next one."""
    services, contents = (_edited(knowledge, step) for step in Method._fields)
    return Method(services or built_in.services, contents or built_in.contents)


@dataclass(frozen=True)
class _EditedQuery:
    """Builds the signal of one step. Equal texts share one signal."""

    step: str
    text: str

    def __call__(self, knowledge: Knowledge) -> "_EditedSignal":
        return _EditedSignal(knowledge, self.step, self.text)


class _EditedSignal(ExclusiveSignal):
    def __init__(self, knowledge: Knowledge, step: str, text: str) -> None:
        self._step, name = step, f"recommend-{step}"
        self.cause = f"not returned by queries/{name}.rq"
        try:
            # All the rows are needed, as the policy may leave some out and a later page may be asked for.
            self._text = without_limit(with_prefixes(text))
            outline = stored_outline(knowledge, self._text)
            if "score" not in outline.variables or outline.variables.isdisjoint({"id", "item"}):
                raise QueryError("it must SELECT ?id and ?score")
            if outline.names_dataset:
                raise QueryError("it reads all the published graphs; take FROM out, or use GRAPH")
        except QueryError as error:
            raise QueryError(f"queries/{name}.rq: {error}") from error
        self._rows = QueryRows(knowledge, SignalQuery(name, self._text), ids_name_services=step == "services")

    def candidates(self, request: Request) -> Codes:
        return self._scored(request).codes

    def score(self, request: Request, candidates: Codes) -> Scores:
        return self._scored(request).scores(candidates)

    def _scored(self, request: Request) -> Scored:
        # The policy applies exclusions and boosts to every method, so the query is given none.
        rows = self._rows.of(filled_in(request, self._text, excluded=(), boosts=False))
        return rows.services if self._step == "services" else rows.contents


def _edited(knowledge: Knowledge, step: str) -> _EditedQuery | None:
    folder, name = knowledge.assets.workspace, f"recommend-{step}"
    if folder is None or not (path := folder / "queries" / f"{name}.rq").is_file():
        return None
    text = read_text(path)
    return None if text == Assets().query(name) else _EditedQuery(step, text)
