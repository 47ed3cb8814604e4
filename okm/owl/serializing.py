"""Writes triples and quads out, with every literal as it stands."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import groupby

import pyoxigraph as ox

from okm.errors import InputError, nearest
from okm.owl.namespaces import RDF
from okm.owl.pretty import pretty_turtle
from okm.owl.xml_text import ATTRIBUTE_ESCAPES, TEXT_ESCAPES
from okm.rdf.terms import STRING, Literal, Term, Triple, quad_to_oxigraph, written

__all__ = ["SYNTAXES", "pretty_turtle", "serialise"]

_FORMATS = {"turtle": ox.RdfFormat.TURTLE, "nquads": ox.RdfFormat.N_QUADS, "jsonld": ox.RdfFormat.JSON_LD}
SYNTAXES = (*_FORMATS, "rdfxml")

TriplesOrQuads = Iterable[Triple | tuple[str, str, Term, str | None]]

# ASCII is preferred, since XML parsers disagree about which other letters a name may hold.
_XML_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*\Z")
_WIDER_XML_NAME = re.compile(r"(?![ªµº])[^\W\d][\w.-]*\Z")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_DOTTED = re.compile(rb'"(?>[^"\\]++|\\.)*+"|<[^>]*+>|(?<![^\s^])(?P<prefix>[\w-]*+):(?P<name>\S*\\\.)(?= )')


def serialise(facts: TriplesOrQuads, syntax: str, prefixes: Mapping[str, str]) -> bytes:
    """N-Quads and JSON-LD keep graph names. Turtle and RDF/XML have none, and hold the union."""
    if syntax not in SYNTAXES:
        raise InputError(f"unknown syntax {syntax!r}; {nearest(syntax, SYNTAXES)}")
    out = io.BytesIO()
    if syntax == "rdfxml":
        out.writelines(piece.encode() for piece in _rdf_xml(facts, prefixes))
    else:
        width = 4 if _FORMATS[syntax].supports_datasets else 3
        quads = (_quad(*fact[:width]) for fact in facts)  # type: ignore[arg-type]
        # In JSON-LD a prefix such as `geo` would capture the IRI <geo:48.2,16.3>.
        ox.serialize(quads, out, _FORMATS[syntax], prefixes=dict(prefixes) if syntax == "turtle" else None)
    return _dotted_in_full(out.getvalue(), prefixes) if syntax == "turtle" else out.getvalue()


def _dotted_in_full(turtle: bytes, prefixes: Mapping[str, str]) -> bytes:
    """rdflib cannot read a prefixed name that ends in an escaped dot, as that of the id `Monsters, Inc.` does."""

    def in_full(found: re.Match[bytes]) -> bytes:
        if not found["name"]:
            return found[0]
        return b"<%b%b>" % (prefixes[found["prefix"].decode()].encode(), found["name"].replace(b"\\", b""))

    return _DOTTED.sub(in_full, turtle) if b"\\. " in turtle else turtle


def _quad(s: str, p: str, o: Term, graph: str | None = None) -> ox.Quad:
    if graph and graph.startswith("_:"):
        return ox.Quad(*quad_to_oxigraph(s, p, o).triple, ox.BlankNode(graph[2:]))  # type: ignore[call-arg]
    return quad_to_oxigraph(s, p, o, graph)


def _rdf_xml(facts: TriplesOrQuads, prefixes: Mapping[str, str]) -> Iterator[str]:
    """pyoxigraph's own writer leaves carriage returns bare, and an XML parser then drops them."""
    usable = {iri: name for name, iri in prefixes.items() if _XML_NAME.match(name) and name[:3] not in ("xml", "rdf")}
    usable |= {RDF: "rdf", "http://www.w3.org/2000/01/rdf-schema#": "rdfs"}

    @cache
    def element(predicate: str) -> tuple[str, str]:
        local = _XML_NAME.search(predicate) or _WIDER_XML_NAME.search(predicate)
        if not local:
            raise InputError(f"RDF/XML cannot name the property <{predicate}>; use Turtle")
        namespace = predicate[: local.start()]
        if namespace in usable:
            return f"{usable[namespace]}:{local[0]}", ""
        return local[0], f' xmlns="{namespace.translate(ATTRIBUTE_ESCAPES)}"'

    yield '<?xml version="1.0" encoding="UTF-8"?>\n<rdf:RDF'
    yield from (f'\n    xmlns:{name}="{iri.translate(ATTRIBUTE_ESCAPES)}"' for iri, name in usable.items())
    yield ">\n"
    for subject, about in groupby(facts, key=lambda fact: fact[0]):
        yield f"  <rdf:Description {_reference('about', subject)}>\n"
        for fact in about:
            (tag, declaration), value = element(fact[1]), fact[2]
            if not isinstance(value, Literal):
                yield f"    <{tag}{declaration} {_reference('resource', value)}/>\n"
            elif _NOT_XML.search(value.text):
                raise InputError(f"XML cannot hold the control character in a value of {written(subject)}; use Turtle")
            else:
                yield f"    <{tag}{declaration}{_kind(value)}>{value.text.translate(TEXT_ESCAPES)}</{tag}>\n"
        yield "  </rdf:Description>\n"
    yield "</rdf:RDF>\n"


def _reference(attribute: str, node: str) -> str:
    if node.startswith("_:"):
        return f'rdf:nodeID="b{node[2:]}"'
    return f'rdf:{attribute}="{node.replace("&", "&amp;")}"'


def _kind(value: Literal) -> str:
    if value.language:
        return f' xml:lang="{value.language}"'
    return "" if value.datatype == STRING else f' rdf:datatype="{value.datatype.replace("&", "&amp;")}"'
