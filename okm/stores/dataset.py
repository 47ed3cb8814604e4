"""A store over an rdflib Dataset that the caller owns. Its other graphs are left alone."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import rdflib
import rdflib.store
from pyparsing import ParseBaseException
from rdflib.plugins.sparql import prepareQuery

from okm.errors import QueryError
from okm.rdf.layout import PUBLISHED
from okm.rdf.rdflib_terms import from_rdflib, to_rdflib, triples_of
from okm.rdf.terms import Quad
from okm.sparql import nodes
from okm.stores import QueryResult, Solutions


class DatasetStore:
    def __init__(self, dataset: rdflib.Dataset) -> None:
        self._dataset = dataset

    def query(self, text: str, graphs: Sequence[str], named: Sequence[str] | None = None) -> QueryResult:
        result = self._run(text, graphs, graphs if named is None else named)
        if result.type == "ASK":
            return bool(result.askAnswer)
        if result.graph is not None:
            return triples_of(result.graph)
        variables = result.vars or []
        rows = [
            tuple(None if row.get(name) is None else from_rdflib(row[name]) for name in variables)
            for row in result.bindings
        ]
        return Solutions([str(name) for name in variables], rows)

    def table(self, text: str) -> bytes:
        result = self._run(text, PUBLISHED, PUBLISHED)
        if result.type != "SELECT":
            raise QueryError("a table needs a SELECT query")
        return result.serialize(format="csv") or b""

    def commit(self, remove: Collection[Quad], add: Collection[Quad]) -> None:
        dataset = self._dataset
        removed, added = [], []
        try:
            for quad in map(self._quad, remove):
                if quad in dataset:
                    removed.append(quad)
                    dataset.remove(quad)
            for quad in map(self._quad, add):
                if quad not in dataset:
                    added.append(quad)
                    dataset.add(quad)
        except BaseException:
            # rdflib's memory store has no rollback.
            for quad in added:
                dataset.remove(quad)
            for quad in removed:
                dataset.add(quad)
            raise

    def sync(self) -> None:
        self._dataset.commit()

    def close(self) -> None:
        pass

    def _quad(self, quad: Quad) -> Any:
        s, p, o, graph = quad
        return to_rdflib(s), to_rdflib(p), to_rdflib(o), self._dataset.get_context(rdflib.URIRef(graph))

    def _run(self, text: str, graphs: Sequence[str], named: Sequence[str]) -> rdflib.query.Result:
        try:
            query = prepareQuery(text)
        except ParseBaseException as error:
            raise QueryError(f"the query is not valid SPARQL: {error}") from error
        # The caller has chosen the graphs; rdflib would fetch those that FROM names.
        query.algebra["datasetClause"] = None
        view = _GraphView(self._dataset.store, graphs, named)
        result = rdflib.Dataset(view, default_union=True).query(query)
        # GROUP BY over no solutions gives no groups, and rdflib gives one empty row.
        if result.type == "SELECT" and any(node.name == "Group" and node.expr for node in nodes(query.algebra)):
            result.bindings = [] if result.bindings == [{}] else result.bindings
        return result


class _GraphView(rdflib.store.Store):
    """A read-only view of some graphs of a store, without copying them."""

    context_aware = graph_aware = True

    def __init__(self, store: rdflib.store.Store, default: Sequence[str], named: Sequence[str]) -> None:
        super().__init__()
        self._default = [rdflib.Graph(store, rdflib.URIRef(name)) for name in default]
        self._named = {name: rdflib.Graph(store, rdflib.URIRef(name)) for name in named}

    def triples(self, triple_pattern: Any, context: Any = None) -> Any:
        if context is None or context.identifier == rdflib.graph.DATASET_DEFAULT_GRAPH_ID:
            graphs = self._default
        else:
            graphs = [self._named[name]] if (name := str(context.identifier)) in self._named else []
        for graph in graphs:
            for triple in graph.triples(triple_pattern):
                yield triple, iter([graph])

    def contexts(self, triple: Any = None) -> Any:
        yield from self._graphs()

    def add_graph(self, graph: rdflib.Graph) -> None:
        pass

    def _graphs(self) -> Iterator[rdflib.Graph]:
        return (rdflib.Graph(self, rdflib.URIRef(name)) for name in self._named)
