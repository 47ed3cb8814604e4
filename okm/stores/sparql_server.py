"""A store on a SPARQL 1.1 server. The server's other graphs are left alone."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pyoxigraph as ox

from okm.errors import QueryError
from okm.rdf.layout import PUBLISHED
from okm.rdf.terms import Quad, from_oxigraph, triple_from_oxigraph
from okm.rdf.vocabulary import PREFIXES
from okm.stores import QueryResult, Solutions
from okm.stores.changesets import Changeset, graph_blocks, turtle_by_graph
from okm.stores.protocol import SparqlClient

# A server that meets its time limit may already have sent status 200, and then just stops. JSON shows that.
_JSON, _TRIPLES = "application/sparql-results+json", "application/n-triples"
# A request that names no graph would get all that the server has.
_NO_GRAPH = PREFIXES["graph"] + "none"


class ServerStore:
    def __init__(self, endpoint: SparqlClient) -> None:
        self.endpoint = endpoint

    def query(self, text: str, graphs: Sequence[str], named: Sequence[str] | None = None) -> QueryResult:
        with self._answer(text, _dataset(graphs, named)) as found:
            if isinstance(found, ox.QueryBoolean):
                return bool(found)
            if isinstance(found, ox.QuerySolutions):
                return Solutions([variable.value for variable in found.variables], _rows(found))
            return list(dict.fromkeys(map(triple_from_oxigraph, found)))

    def select(self, text: str, seconds: float | None = None) -> list[Any]:
        """The rows of one of okm's own queries, which names each graph that it reads."""
        with self._answer(text, None, seconds) as found:
            if not isinstance(found, ox.QuerySolutions):
                raise SyntaxError("it has no rows")
            return _rows(found)

    def table(self, text: str) -> bytes:
        with self._answer(text, _dataset(PUBLISHED, None)) as found:
            if not isinstance(found, ox.QuerySolutions):
                raise QueryError("a table needs a SELECT query")
            return found.serialize(format=ox.QueryResultsFormat.CSV) or b""

    def commit(self, remove: Collection[Quad], add: Collection[Quad]) -> None:
        self.endpoint.update(edit(Changeset(turtle_by_graph(remove), turtle_by_graph(add))))

    def sync(self) -> None:
        """A server answers an update once it is safe."""

    def close(self) -> None:
        pass

    @contextmanager
    def _answer(
        self, text: str, dataset: Mapping[str, Sequence[str]] | None, seconds: float | None = None
    ) -> Iterator[Any]:
        with self.endpoint.query(text, f"{_JSON}, {_TRIPLES}", dataset, seconds) as response:
            body, kind = response.read(), response.headers.get_content_type()
        try:
            if kind == _TRIPLES:
                yield ox.parse(body, ox.RdfFormat.N_TRIPLES)
            elif body.rstrip().endswith(b"}"):
                yield ox.parse_query_results(body, ox.QueryResultsFormat.JSON)
            else:
                raise SyntaxError(f"{kind} that does not end as JSON does")
        except (SyntaxError, TypeError) as error:
            raise self.endpoint.unreadable(error) from None


def edit(part: Changeset, provided: str = "") -> str:
    """The update that removes and then adds, if the pattern that is `provided` matches."""
    return f"DELETE {{ {graph_blocks(part.removed)} }} INSERT {{ {graph_blocks(part.added)} }} WHERE {{ {provided} }}"


def _rows(found: ox.QuerySolutions) -> list[Any]:
    return [tuple([None if term is None else from_oxigraph(term) for term in row]) for row in found]


def _dataset(graphs: Sequence[str], named: Sequence[str] | None) -> dict[str, Sequence[str]]:
    named = graphs if named is None else named
    return {"default-graph-uri": graphs or [_NO_GRAPH], "named-graph-uri": named or [_NO_GRAPH]}
