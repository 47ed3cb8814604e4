"""OWL's structural form, which the functional, OWL/XML and Manchester syntaxes all spell out."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urljoin

import pyoxigraph as ox

from okm.owl.namespaces import DEEPEST, RDF
from okm.rdf.terms import LANG_STRING, STRING, Literal

# Relative IRIs are resolved against this, so that they are the same wherever the file lies.
BASE = "https://relative.invalid/"
TOO_DEEP = f"nested more than {DEEPEST} deep"


class Malformed(Exception):
    """A syntax error. The caller, which knows the file's name, turns it into an InputError."""

    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(cause)
        self.line, self.cause = line, cause


class SyntaxNode(NamedTuple):
    """`name(arguments)` in functional syntax. An IRI or an anonymous individual is a `str`."""

    name: str
    arguments: list["Argument"]
    line: int


Argument = SyntaxNode | str | Literal | int


def absolute(iri: str, line: int, base: str = BASE) -> str:
    if not re.match(r"[A-Za-z][\w+.-]*:", iri):
        # urljoin drops an empty fragment, and leaves references against a URN unresolved.
        iri = base.partition("#")[0] + iri if iri[:1] in ("", "#") else urljoin(base, iri)
    try:
        ox.NamedNode(iri)
    except ValueError as error:
        raise Malformed(line, f"<{iri}> is not a valid IRI: {error}") from None
    return iri


def expanded(name: str, prefixes: Mapping[str, str], line: int) -> str:
    prefix, _, local = name.partition(":") if ":" in name else ("", "", name)
    if prefix not in prefixes:
        raise Malformed(line, f"the prefix '{prefix}:' of {name} is not declared")
    return absolute(prefixes[prefix] + local, line)


def literal(text: str, datatype: str | None, language: str | None, line: int) -> Literal:
    if not language:
        return Literal(text, STRING if datatype in (None, RDF + "PlainLiteral", LANG_STRING) else str(datatype))
    try:
        return Literal(text, LANG_STRING, ox.Literal("", language=language).language)
    except ValueError as error:
        raise Malformed(line, f"'{language}' is not a language tag: {error}") from None
