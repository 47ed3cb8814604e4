"""Query results in the standard formats. Workers import this file."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from okm.errors import InputError
from okm.owl.axiom_values import deskolemise
from okm.owl.serializing import serialise
from okm.owl.xml_text import ATTRIBUTE_ESCAPES, TEXT_ESCAPES
from okm.querying.query_limits import too_large
from okm.rdf.terms import STRING, Literal, Term, is_blank, text_of, written
from okm.rdf.vocabulary import PREFIXES
from okm.stores import QueryResult, Solutions

TABLE_TYPES = {
    "json": "application/sparql-results+json",
    "xml": "application/sparql-results+xml",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
}
GRAPH_TYPES = {
    "turtle": "text/turtle",
    "ntriples": "application/n-triples",
    "xml": "application/rdf+xml",
    "json": "application/ld+json",
}

_SYNTAXES = {"json": "jsonld", "xml": "rdfxml", "ntriples": "nquads"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def serialised(result: QueryResult, format: str) -> bytes:
    """In a format of TABLE_TYPES, or for a graph, of GRAPH_TYPES; with any other, a graph is Turtle."""
    if isinstance(result, list):
        return serialise(sorted(result, key=lambda triple: triple[:2]), _SYNTAXES.get(format, "turtle"), PREFIXES)
    if format == "json":
        return json.dumps(_as_json(result), ensure_ascii=False).encode() + b"\n"
    if format == "xml":
        text = "".join(_as_xml(result))
        if _NOT_XML.search(text):
            raise InputError("XML cannot hold a control character that is in the result; ask for JSON")
        return text.encode()
    if isinstance(result, bool):
        return b"true\n" if result else b"false\n"
    if format == "tsv":
        rows = ([written(term).replace("\t", "\\t") if term else "" for term in row] for row in result.rows)
        return "".join(["\t".join(row) + "\n" for row in (["?" + name for name in result.variables], *rows)]).encode()
    out = io.StringIO()
    csv.writer(out).writerows([result.variables, *([text_of(term or "") for term in row] for row in result.rows)])
    return out.getvalue().encode()


def answered(job: Callable[[], QueryResult], table: str, graph: str, most_bytes: int) -> tuple[str, bytes]:
    """A job's result with its media type, in whichever of the two formats suits it."""
    result = job()
    types, format = (GRAPH_TYPES, graph) if isinstance(result, list) else (TABLE_TYPES, table)
    if len(content := serialised(result, format)) > most_bytes:
        raise too_large(most_bytes)
    return types[format], content


def with_blank_nodes(job: Callable[[], QueryResult]) -> QueryResult:
    """A graph as it was written, without the IRIs that the store holds in place of its blank nodes."""
    triples = job()
    assert isinstance(triples, list)
    return list(deskolemise(triples))


def _as_json(result: Solutions | bool) -> dict[str, Any]:
    if isinstance(result, bool):
        return {"head": {}, "boolean": result}
    return {"head": {"vars": result.variables}, "results": {"bindings": list(_bindings(result))}}


def _as_xml(result: Solutions | bool) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<sparql xmlns="http://www.w3.org/2005/sparql-results#">\n<head>'
    if isinstance(result, bool):
        yield f"</head>\n<boolean>{str(result).lower()}</boolean>\n</sparql>\n"
        return
    yield from (f'<variable name="{name}"/>' for name in result.variables)
    yield "</head>\n<results>\n"
    for row in _bindings(result):
        yield "<result>"
        for name, term in row.items():
            kind, text = term.pop("type"), term.pop("value").translate(TEXT_ESCAPES)
            attributes = "".join([f' {key}="{value.translate(ATTRIBUTE_ESCAPES)}"' for key, value in term.items()])
            yield f'<binding name="{name}"><{kind}{attributes}>{text}</{kind}></binding>'
        yield "</result>\n"
    yield "</results>\n</sparql>\n"


def _bindings(result: Solutions) -> Iterator[dict[str, dict[str, str]]]:
    for row in result.rows:
        yield {name: _term(term) for name, term in zip(result.variables, row, strict=True) if term is not None}


def _term(term: Term) -> dict[str, str]:
    if not isinstance(term, Literal):
        return {"type": "bnode", "value": term[2:]} if is_blank(term) else {"type": "uri", "value": term}
    kind = (
        {"xml:lang": term.language} if term.language else {} if term.datatype == STRING else {"datatype": term.datatype}
    )
    return {"type": "literal", "value": term.text, **kind}
