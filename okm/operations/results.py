"""Query results in the standard formats."""

import csv
import io
import json
from typing import Any

from okm.owl.writing import serialise
from okm.stores import QueryResult, Solutions
from okm.terms import STRING, Literal, Term, is_blank, text_of
from okm.vocabulary import PREFIXES


def serialised(result: QueryResult, format: str) -> bytes:
    """SPARQL 1.1 results as "csv" or "json"; a graph as Turtle or JSON-LD."""
    if isinstance(result, list):
        return serialise(result, "jsonld" if format == "json" else "turtle", PREFIXES)
    if format == "json":
        return json.dumps(_as_json(result), ensure_ascii=False).encode() + b"\n"
    if isinstance(result, bool):
        return b"true\n" if result else b"false\n"
    out = io.StringIO()
    csv.writer(out).writerows([result.variables, *([text_of(term or "") for term in row] for row in result.rows)])
    return out.getvalue().encode()


def _as_json(result: Solutions | bool) -> dict[str, Any]:
    if isinstance(result, bool):
        return {"head": {}, "boolean": result}
    bindings = [
        {name: _term(term) for name, term in zip(result.variables, row, strict=True) if term is not None}
        for row in result.rows
    ]
    return {"head": {"vars": result.variables}, "results": {"bindings": bindings}}


def _term(term: Term) -> dict[str, str]:
    if not isinstance(term, Literal):
        return {"type": "bnode", "value": term[2:]} if is_blank(term) else {"type": "uri", "value": term}
    kind = (
        {"xml:lang": term.language} if term.language else {} if term.datatype == STRING else {"datatype": term.datatype}
    )
    return {"type": "literal", "value": term.text, **kind}
