"""Finds the outer structure of SPARQL. No safety check relies on it, since Oxigraph parses what runs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pyoxigraph as ox

from okm.errors import QueryError
from okm.rdf.sparql_vetting import explained, refuse_fetching
from okm.sparql import OPAQUE

MAX_DEPTH = 500
QUERY_FORMS = ("SELECT", "ASK", "CONSTRUCT", "DESCRIBE")

_LETTER = r"\w\u00b7\u0300-\u036f\u203f\u2040"
_NAME = rf"(?>[{_LETTER}:%-]|\\.|\.++(?=[{_LETTER}:%\\-]))"
_ESCAPED_IRI = r'<(?>[^<>"{}|\s\\]|\\[uU])*+>'
_TOKEN = re.compile(rf"{OPAQUE}|{_ESCAPED_IRI}|[?$][{_LETTER}]+|{_NAME}++|\S", re.DOTALL)


class SparqlToken(NamedTuple):
    text: str
    start: int
    end: int
    depth: int
    """How many braces are open around it. Brackets are no guide: a scan takes `<1)&&?b>` for an IRI."""


def tokens(text: str) -> Iterator[SparqlToken]:
    depth = brackets = 0
    for found in _TOKEN.finditer(text):
        word = found[0]
        if word[0] != "#":
            depth -= word == "}"
            yield SparqlToken(word, found.start(), found.end(), depth)
            depth += word == "{"
            brackets += (word in ("(", "[")) - (word in (")", "]"))
            if depth + brackets > MAX_DEPTH:
                raise QueryError(f"this is nested too deeply: more than {MAX_DEPTH} brackets are open at once")


def is_variable(token: SparqlToken) -> bool:
    return token.text[0] in "?$" and len(token.text) > 1


def resolved(prologue: str, name: str, line: int = 1) -> str:
    """The IRI that a prefixed name or a relative IRI stands for."""
    text = f"{prologue} SELECT * {{ VALUES ?graph {{ {name} }} }}"
    with explained(text, line):
        refuse_fetching(text)
        found = ox.Store().query(text)
        assert isinstance(found, ox.QuerySolutions)
        terms = [row[0] for row in found]
    if len(terms) != 1 or not isinstance(terms[0], ox.NamedNode):
        raise QueryError(f"line {line}: not valid SPARQL near `{name}`: a graph is named by an IRI")
    return terms[0].value
