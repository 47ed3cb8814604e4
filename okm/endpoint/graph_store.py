"""Whole graphs, as the Graph Store Protocol reads and writes them. None names the default graph."""

from collections.abc import Iterable
from urllib.parse import urljoin

from okm.endpoint.updates import Updated, write_edit
from okm.errors import InputError
from okm.owl.structure import BASE, Malformed
from okm.owl.syntaxes import parse
from okm.querying.graph_edit import Edit
from okm.rdf.terms import Literal, Term, is_blank
from okm.workspace import Workspace
from okm.workspace.locking import background_work


def write_graph(
    workspace: Workspace, graph: str | None, documents: Iterable[bytes], base: str, *, replace: bool
) -> Updated:
    """Add the documents' triples to a graph, or replace its contents with them. Each document's syntax is detected."""
    edit, notes = Edit(), list[str]()
    if graph is not None:
        edit.create(graph)
    if replace:
        edit.clear(graph)
    with background_work():
        for number, document in enumerate(documents):
            try:
                parsed = parse(document)
            except Malformed as fault:
                raise InputError(f"the body{f', line {fault.line}' if fault.line else ''}: {fault.cause}") from None
            notes += parsed.notes
            for s, p, o, named in parsed.facts:
                if named not in (None, graph):
                    raise InputError(f"the body names the graph <{named}>; send each graph in a request of its own")
                edit.add((_node(s, base, number), _node(p, base, number), _term(o, base, number), graph))
    updated = write_edit(workspace, edit)
    updated.notes += notes
    return updated


def drop_graph(workspace: Workspace, graph: str | None) -> Updated:
    edit = Edit()
    edit.clear(graph, drop=True)
    return write_edit(workspace, edit)


def _term(term: Term, base: str, document: int) -> Term:
    return term if isinstance(term, Literal) else _node(term, base, document)


def _node(node: str, base: str, document: int) -> str:
    """Make a blank node unique to its document, and resolve a relative IRI against `base`.

    The parser resolved relative IRIs against a placeholder, which is taken off again here.
    """
    if is_blank(node):
        return f"{node}d{document}"
    if not node.startswith(BASE):
        return node
    relative = node.removeprefix(BASE)
    if relative[:1] in ("", "#"):
        return base.partition("#")[0] + relative
    if ":" not in (iri := urljoin(base, "./" + relative)).partition("/")[0]:
        raise InputError(f"the body: <{relative}> cannot be resolved against <{base}>; write it in full, or set a base")
    return iri
