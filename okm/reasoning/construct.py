"""Compiles a rule that is written as a SPARQL CONSTRUCT query."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, TypedDict

from okm.errors import QueryError
from okm.owl.normal_form import by_value
from okm.rdf.terms import Literal, Term, Triple, text_of
from okm.rdf.vocabulary import RDF
from okm.reasoning.rule import MalformedError, Rule, UnsupportedError, key_of
from okm.sparql import OPAQUE, nodes, vetted, with_prefixes

_UNSTABLE = {f"Builtin_{name}" for name in ("NOW", "RAND", "UUID", "STRUUID", "BNODE")}
_NOT_MONOTONE = {"Builtin_NOTEXISTS", "Builtin_EXISTS", "Minus", "LeftJoin", "Slice", "AggregateJoin"}
_TOKENS = re.compile(rf"{OPAQUE}|(?<![\w:?$])(?i:CONSTRUCT)(?![\w:])|[{{}}]", re.DOTALL)


class Analysis(TypedDict):
    """What parsing a rule finds. It is saved as JSON, because importing the parser is slow."""

    head: list[Any]
    premises: list[Any]
    reads: list[str]
    monotone: bool


def compile_construct(text: str, name: str, source: Triple, analysed: Callable[[str], Analysis]) -> Rule:
    text = with_prefixes(text)
    found = analysed(text)
    premises = tuple(map(_pattern, found["premises"]))
    needs = frozenset(key_of(p, o) for _, p, o in premises)
    head = tuple(map(_pattern, found["head"]))
    return Rule(name, source, _as_select(text), head, premises, needs, frozenset(found["reads"]), found["monotone"])


@lru_cache(256)
def analyse(text: str) -> Analysis:
    import rdflib

    from okm.rdf.rdflib_terms import from_rdflib

    blanks: dict[object, str] = {}

    def slot(term: object) -> Term:
        if isinstance(term, rdflib.BNode):  # in a query, a variable that solutions leave out
            return blanks.setdefault(term, f"?_blank{len(blanks)}")
        return f"?{term}" if isinstance(term, rdflib.Variable) else from_rdflib(term)

    def keys(s: object, p: object, o: object) -> Iterator[str]:
        steps = [str(p)] if isinstance(p, rdflib.URIRef) else re.findall(r"<([^>]*)>", _path_text(p))
        if not steps or (RDF.type in steps and not (steps == [RDF.type] and isinstance(o, rdflib.URIRef))):
            raise UnsupportedError("each of its properties and classes must be named, not left to a variable")
        return (key_of(step, str(o)) for step in steps)

    try:
        algebra = vetted(text)
    except QueryError as error:
        raise MalformedError(str(error)) from error
    kinds = {node.name for node in nodes(algebra.p)}
    if algebra.name != "ConstructQuery" or not algebra.template:
        raise UnsupportedError("a SPARQL rule is a CONSTRUCT query with a template")
    if kinds & _UNSTABLE or any(isinstance(term, rdflib.BNode) for triple in algebra.template for term in triple):
        raise UnsupportedError("it must give the same facts each time: no blank nodes, NOW, RAND or UUID")
    if kinds & {"Graph", "GraphGraphPattern"} or algebra.datasetClause:
        raise UnsupportedError("rules see all facts as one graph; take out GRAPH and FROM")
    for triple in algebra.template:
        keys(*triple)
    read = [triple for node in nodes(algebra.p) if node.name == "BGP" for triple in node.triples]
    required = [triple for triple in _required(algebra.p) if isinstance(triple[1], rdflib.URIRef)]
    return {
        "head": [list(pattern) for pattern in by_value(_pattern([*map(slot, triple)]) for triple in algebra.template)],
        "premises": [[slot(term) for term in triple] for triple in required],
        "reads": sorted({key for triple in read for key in keys(*triple)}),
        "monotone": not kinds & _NOT_MONOTONE,
    }


def _path_text(path: Any) -> str:
    text = str(path.n3())
    return "" if text.startswith("!") or "(!" in text else text


def _required(node: Any) -> list[Any]:
    """The triple patterns that every solution matches."""
    if node.name == "BGP":
        return list(node.triples)
    parts = {"Join": ("p1", "p2"), "LeftJoin": ("p1",), "Minus": ("p1",)}.get(node.name, ())
    if node.name in ("Project", "Filter", "Extend", "OrderBy", "Slice", "Distinct"):
        parts = ("p",)
    return [triple for part in parts for triple in _required(node[part])]


def _pattern(slots: list[Any]) -> Triple:
    s, p, o = (slot if isinstance(slot, str) else Literal(*slot) for slot in slots)
    return text_of(s), text_of(p), o


def _as_select(text: str) -> str:
    """Turn the CONSTRUCT into a SELECT, whose solutions also tell which facts a conclusion rests on."""
    tokens = list(_TOKENS.finditer(text))
    start = next(token for token in tokens if token[0].upper() == "CONSTRUCT")
    end = next(token for token in tokens if token[0] == "}")
    return f"{text[: start.start()]}SELECT *{text[end.end() :]}"
