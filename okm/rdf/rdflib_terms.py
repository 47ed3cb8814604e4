"""Converts between okm's terms and rdflib's. Import it late: rdflib is slow to load."""

from collections.abc import Iterable

import rdflib

from okm.rdf.terms import LANG_STRING, STRING, Literal, Term, Triple
from okm.rdf.vocabulary import PREFIXES


def to_rdflib(term: Term) -> rdflib.term.Identifier:
    if isinstance(term, str):
        return rdflib.BNode(term[2:]) if term.startswith("_:") else rdflib.URIRef(term)
    if term.language or term.datatype == STRING:
        return rdflib.Literal(term.text, lang=term.language)
    return rdflib.Literal(term.text, datatype=rdflib.URIRef(term.datatype), normalize=False)


def from_rdflib(term: object) -> Term:
    if isinstance(term, rdflib.Literal):
        return Literal(str(term), LANG_STRING if term.language else str(term.datatype or STRING), term.language)
    return f"_:{term}" if isinstance(term, rdflib.BNode) else str(term)


def triples_of(graph: Iterable[tuple[object, object, object]]) -> list[Triple]:
    return [(str(from_rdflib(s)), str(p), from_rdflib(o)) for s, p, o in graph]


def graph_of(triples: Iterable[Triple]) -> rdflib.Graph:
    graph = rdflib.Graph()
    for prefix, namespace in PREFIXES.items():
        graph.bind(prefix, namespace)
    for s, p, o in triples:
        graph.add((to_rdflib(s), to_rdflib(p), to_rdflib(o)))
    return graph
