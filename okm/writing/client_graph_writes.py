"""Writing to the graphs that clients make."""

from collections.abc import Iterable
from uuid import uuid4

from okm.errors import ValidationError
from okm.knowledge.client_graphs import registration
from okm.owl.axiom_values import GENID
from okm.querying.graph_edit import require_writable
from okm.rdf.terms import Triple, is_blank, text_of
from okm.rdf.vocabulary import BASE, RDF, short
from okm.writing.change import Change


def add_to_own_graph(change: Change, graph: str, triples: Iterable[Triple]) -> None:
    """okm's terms are refused: no shape would check them there, and no recommendation would heed them."""
    triples = with_new_nodes(triples)
    terms = {text_of(o) if p == RDF.type else p for _, p, o in triples}
    if used := sorted(term for term in terms if term.startswith(BASE)):
        remedy = "name no graph, or write to graph:catalogue-stated, graph:personal-stated or graph:ontology-stated"
        raise ValidationError([f"<{graph}>: {short(term)} counts only in okm's graphs; {remedy}" for term in used])
    change.system_add.update([registration(require_writable(graph)), *((*triple, graph) for triple in triples)])


def with_new_nodes(triples: Iterable[Triple]) -> list[Triple]:
    """The store holds an IRI in place of each blank node. Writing the same again makes other nodes."""
    prefix = f"{GENID}{uuid4().hex}-"
    numbers: dict[str, int] = {}

    def named(node: str) -> str:
        return f"{prefix}{numbers.setdefault(node, len(numbers))}" if is_blank(node) else node

    return [(named(s), p, named(o) if isinstance(o, str) else o) for s, p, o in triples]
