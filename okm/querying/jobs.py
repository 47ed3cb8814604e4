"""The jobs that workers run on a copy of the store."""

import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

import pyoxigraph as ox

from okm.querying.query_runner import Dataset, Scope, evaluate
from okm.querying.worker import opened
from okm.rdf.layout import PUBLIC, individual_iri
from okm.rdf.sparql_vetting import explained
from okm.rdf.terms import Quad, quad_to_oxigraph, text_of, triple_from_oxigraph
from okm.rdf.vocabulary import OKM, PREFIXES
from okm.stores import QueryResult

_GRAPHS = [ox.NamedNode(graph) for graph in PUBLIC]


def result(
    copy: Path, text: str, scope: Scope, asked: Dataset | None, most_bytes: int, withheld: frozenset[Quad] = frozenset()
) -> QueryResult:
    with explained(text):
        store = _public_without(copy, withheld) if withheld else opened(copy)
    return evaluate(store, text, scope, asked, most_bytes)


def personal_facts(copy: Path, people: Collection[str], query: str) -> frozenset[Quad]:
    """The facts in the public graphs that name one of these people, and those that the query finds."""
    with explained(query):
        store = opened(copy)
        places = store.query(query, default_graph=[*_GRAPHS], named_graphs=[*_GRAPHS])
        assert isinstance(places, ox.QuerySolutions)
        found = [ox.Quad(*row) for row in places]
        for graph in _GRAPHS:
            for person in map(ox.NamedNode, people):
                found += store.quads_for_pattern(person, None, None, graph)
                found += store.quads_for_pattern(None, None, person, graph)
            for rule in store.quads_for_pattern(None, ox.NamedNode(OKM.construct), None, graph):
                if _names(text_of(triple_from_oxigraph(rule)[2]), people):
                    found.append(rule)
        return frozenset((*triple_from_oxigraph(quad), str(quad.graph_name)[1:-1]) for quad in found)


def _names(rule: str, people: Collection[str]) -> bool:
    """Whether a rule's text names one of the people: by full IRI, by prefixed name, or by id."""
    prefixes = PREFIXES | dict(re.findall(r"(?i)PREFIX\s+([\w.-]*):\s*<([^>]*)>", rule))
    iris = {prefixes.get(prefix, "") + name for prefix, name in re.findall(r"([\w-]*):([\w%-]+(?:\.[\w%-]+)*)", rule)}
    iris.update(re.findall(r"<([^<>\s]*)>", rule))
    for id in re.findall(r"""["']([^"'\n]+)["']""", rule):
        iris.update([individual_iri("user", id), individual_iri("group", id)])
    return not iris.isdisjoint(people)


@lru_cache(1)
def _public_without(copy: Path, withheld: frozenset[Quad]) -> ox.Store:
    store = ox.Store()
    for graph in _GRAPHS:
        store.bulk_extend(opened(copy).quads_for_pattern(None, None, None, graph))
    for quad in withheld:
        store.remove(quad_to_oxigraph(*quad))
    return store
