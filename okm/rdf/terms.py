"""RDF terms as plain Python values: an IRI is a `str`, a blank node a `str` that starts with `_:`.

Imports handle millions of terms, and these hash and compare several times faster than a library's.
"""

from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

import pyoxigraph as ox

XSD = "http://www.w3.org/2001/XMLSchema#"
STRING, BOOLEAN, INTEGER = XSD + "string", XSD + "boolean", XSD + "integer"
DECIMAL, DOUBLE, FLOAT = XSD + "decimal", XSD + "double", XSD + "float"
DATE, DATE_TIME = XSD + "date", XSD + "dateTime"
LANG_STRING = "http://www.w3.org/1999/02/22-rdf-syntax-ns#langString"
INTEGERS = frozenset(
    XSD + name
    for name in (
        *("integer", "long", "int", "short", "byte"),
        *("unsignedLong", "unsignedInt", "unsignedShort", "unsignedByte"),
        *("positiveInteger", "negativeInteger", "nonNegativeInteger", "nonPositiveInteger"),
    )
)
NUMBERS = INTEGERS | {DECIMAL, DOUBLE, FLOAT}


class Literal(NamedTuple):
    text: str
    datatype: str = STRING
    language: str | None = None


Term = str | Literal
Fact = tuple[str, Term]
"""A property and its value. The subject is known from the context."""
Triple = tuple[str, str, Term]
Quad = tuple[str, str, Term, str]
LooseQuad = tuple[str, str, Term, str | None]
"""A quad whose graph may be None, in which case okm finds the graph that holds it or should hold it."""


def is_blank(term: Term) -> bool:
    return isinstance(term, str) and term.startswith("_:")


def text_of(term: Term) -> str:
    """The IRI or the lexical form, as SPARQL's STR gives it."""
    return term if isinstance(term, str) else term.text


def integer(value: int) -> Literal:
    return Literal(str(value), INTEGER)


def decimal(value: float) -> Literal:
    """The shortest plain form, with at most the 18 decimal places that the embedded store holds."""
    if 1 <= abs(value) < 1e16:  # here repr gives that form, several times faster
        return Literal(repr(float(value)).removesuffix(".0"), DECIMAL)
    text = format(Decimal(repr(round(float(value), 18) + 0.0)), "f")
    return Literal(text.rstrip("0").rstrip(".") if "." in text else text, DECIMAL)


def boolean(value: bool) -> Literal:
    return Literal("true" if value else "false", BOOLEAN)


def written(term: Term) -> str:
    """The term in the syntax that N-Triples and SPARQL share."""
    if isinstance(term, str):
        return term if term.startswith("_:") else f"<{term}>"
    # Several times faster than str.translate, and an import writes millions of these.
    escaped = term.text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r")
    quoted = f'"{escaped}"'
    if term.language:
        return f"{quoted}@{term.language}"
    return quoted if term.datatype == STRING else f"{quoted}^^<{term.datatype}>"


def ntriples(triples: Iterable[Triple]) -> str:
    return "".join(f"{written(s)} <{p}> {written(o)} .\n" for s, p, o in triples)


def from_oxigraph(term: object) -> Term:
    if isinstance(term, ox.NamedNode):
        return term.value
    if isinstance(term, ox.Literal):
        return Literal(term.value, term.datatype.value, term.language)
    if isinstance(term, ox.BlankNode):
        return "_:" + term.value
    raise TypeError(f"not an RDF 1.1 term: {term}")


def triple_from_oxigraph(fact: ox.Triple | ox.Quad) -> Triple:
    return text_of(from_oxigraph(fact.subject)), fact.predicate.value, from_oxigraph(fact.object)


def node_to_oxigraph(node: str) -> ox.NamedNode | ox.BlankNode:
    return ox.BlankNode(node[2:]) if node.startswith("_:") else ox.NamedNode(node)


def to_oxigraph(term: Term) -> ox.NamedNode | ox.BlankNode | ox.Literal:
    if isinstance(term, str):
        return node_to_oxigraph(term)
    if term.language:
        return ox.Literal(term.text, language=term.language)
    return ox.Literal(term.text, datatype=ox.NamedNode(term.datatype))


def quad_to_oxigraph(s: str, p: str, o: Term, graph: str | None = None) -> ox.Quad:
    name = ox.NamedNode(graph) if graph else None
    return ox.Quad(node_to_oxigraph(s), ox.NamedNode(p), to_oxigraph(o), name)
