"""The workspace as a SPARQL endpoint serves it: queries within limits, updates, and whole graphs."""

from collections.abc import Collection, Iterable
from functools import partial

from okm.endpoint import graph_store
from okm.endpoint.queries import run_sandboxed, scope_of
from okm.endpoint.recommend_service import with_recommendations
from okm.endpoint.updates import Updated, run_update
from okm.errors import ForbiddenGraphError
from okm.querying.graph_edit import DATA, RDFLIB_DEFAULT
from okm.querying.query_limits import Limits
from okm.querying.query_runner import Dataset
from okm.querying.result_formats import answered, with_blank_nodes
from okm.querying.sandbox import Sandbox
from okm.rdf.layout import PUBLIC
from okm.sparql import with_prefixes
from okm.workspace import Workspace

Graphs = tuple[list[str], list[str]]
"""The default graphs and the named graphs that a request asks for."""

_EVERYTHING = "CONSTRUCT WHERE { ?s ?p ?o }"


class Endpoint:
    """Get one from `engine.endpoint`. From then on, all of the workspace's SPARQL runs in workers, within its limits.

    A `public` caller sees the ontology and the catalogue, and nothing personal. A graph of None is the default graph.
    """

    def __init__(self, workspace: Workspace, limits: Limits) -> None:
        self._workspace, self.sandbox = workspace, Sandbox(workspace, limits)

    def query(self, text: str, base: str, graphs: Graphs, table: str, graph: str, *, public: bool) -> tuple[str, bytes]:
        """Run a query, and return the media type and the body.

        `table` is the format for SELECT and ASK, and `graph` for CONSTRUCT and DESCRIBE.
        """
        text = with_recommendations(self._workspace, with_prefixes(text, base), public=public)
        size = self.sandbox.limits.result_bytes
        return run_sandboxed(
            self.sandbox, text, _dataset(graphs), lambda job: partial(answered, job, table, graph, size), public=public
        )

    def update(self, text: str, base: str, graphs: Graphs) -> Updated:
        return run_update(self._workspace, text, _dataset(graphs), base)

    def graph_names(self, *, public: bool) -> Collection[str]:
        with self._workspace.turn() as knowledge:
            return scope_of(knowledge, public=public).named

    def has_graph(self, graph: str | None, *, public: bool = False) -> bool:
        """Whether the graph exists.

        A public caller is refused for any graph that is not public, so they cannot tell which exist.
        """
        if graph and public and graph not in PUBLIC:
            raise ForbiddenGraphError(graph)
        return graph is None or graph in self.graph_names(public=False)

    def read_graph(self, graph: str | None, format: str, *, public: bool) -> tuple[str, bytes]:
        graphs = [graph] if graph else [name for name in DATA if not public or name in PUBLIC]
        size = self.sandbox.limits.result_bytes
        return run_sandboxed(
            self.sandbox,
            _EVERYTHING,
            Dataset(graphs, []),
            lambda job: partial(answered, partial(with_blank_nodes, job), "json", format, size),
            public=public,
        )

    def write_graph(self, graph: str | None, documents: Iterable[bytes], base: str, *, replace: bool) -> Updated:
        return graph_store.write_graph(self._workspace, graph, documents, base, replace=replace)

    def drop_graph(self, graph: str | None) -> Updated:
        return graph_store.drop_graph(self._workspace, graph)


def _dataset(graphs: Graphs) -> Dataset | None:
    """Build the dataset that a request asks for.

    Ignore the empty name and rdflib's default graph, which some clients always send.
    """
    default, named = ([graph for graph in some if graph not in ("", RDFLIB_DEFAULT)] for some in graphs)
    return Dataset(default, named) if default or named else None
