"""Tells a file's syntax from its first words, and parses it. Imports are left as they stand."""

import io
import json
import re
from collections.abc import Iterable
from typing import NamedTuple

import pyoxigraph as ox
import webencodings

from okm.owl.functional import read_functional
from okm.owl.manchester import read_manchester
from okm.owl.mapping import triples_of
from okm.owl.namespaces import DEEPEST, OWL, RULE
from okm.owl.owl_xml import read_owl_xml
from okm.owl.structure import BASE, Malformed, SyntaxNode
from okm.owl.xml_text import events, plain_xml
from okm.rdf.terms import Literal, LooseQuad, Term

# The OWL API nests a rule's atoms one inside the other.
DEEPEST_BRACKET = 8 * DEEPEST
_OPENING = re.compile(
    r"""(?>\s|\#[^\r\n]*)*+(?:
        (?P<xml><[?!]|<[\w:.-]+\s|<(?:html|rdf:RDF|Ontology)>)
      | (?P<jsonld>\{\s*["}]|\[\s*\{|\[\s*\]\s*\Z)
      | (?P<functional>(?:Prefix|Ontology)\s*\()
      | (?P<obo>format-version:\s)
      | (?P<latex>\\documentclass)
      | (?P<manchester>(?:Prefix|Ontology):\s))""",
    re.VERBOSE,
)
_BRACKET = re.compile(
    r"""(?>[^"'<\#\\()\[\]{}]++ | <[^<>\s]*+> | \#[^\r\n]*+ | \\.
      | \"\"\"(?>[^"\\]++|\\.|"(?!""))*+\"\"\" | "(?>[^"\\\n]++|\\.)*+"
      | '''(?>[^'\\]++|\\.|'(?!''))*+''' | '(?>[^'\\\n]++|\\.)*+'
    )*+(<<|.|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_RDF_12 = "triple terms and text directions (RDF 1.2) are not supported"


class Parsed(NamedTuple):
    syntax: str
    facts: list[LooseQuad]
    notes: tuple[str, ...] = ()


def parse(data: bytes) -> Parsed:
    opening = _OPENING.match(webencodings.decode(data[:100_000], "utf-8", errors="replace")[0])
    family = opening.lastgroup if opening else None
    if family in ("obo", "latex"):
        name = "OBO" if family == "obo" else "LaTeX"
        raise Malformed(None, f"okm does not read {name}, which cannot hold all of an ontology; save it as Turtle")
    if family == "xml":
        return _xml(data)
    try:
        text = webencodings.decode(data, "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Malformed(line, f"the text is not valid {error.encoding.upper()}; save it as UTF-8") from None
    # Normalise line ends, as XML does. Otherwise a checkout on Windows would change every multi-line literal, including
    # each SPARQL rule.
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if family == "functional":
        return _structural(family, read_functional(text))
    if family == "manchester":
        return _structural(family, read_manchester(text))
    _check_brackets(text)
    try:
        return _json_ld(text) if family == "jsonld" else _turtle_family(text)
    except SyntaxError as error:
        raise Malformed(error.lineno, _cause(error)) from None


def _structural(syntax: str, ontology: SyntaxNode) -> Parsed:
    facts: list[LooseQuad] = [(s, p, o, None) for s, p, o in triples_of(ontology)]
    if syntax == "manchester" and any(o == RULE for _, _, o, _ in facts):
        return Parsed(syntax, facts, ("Protégé saves no labels or comments of rules in Manchester syntax",))
    return Parsed(syntax, facts)


def _cause(error: SyntaxError) -> str:
    return re.sub(r"^Parser error (?:at|between) line [^:]*: ", "", error.msg)


def _check_brackets(text: str) -> None:
    """pyoxigraph recurses on nested JSON and triple terms, and a stack overflow ends the process."""
    if "<<" not in text and sum(map(text.count, "([{")) <= DEEPEST_BRACKET:
        return
    depth = 0
    for match in _BRACKET.finditer(text):
        depth += (match[1] in ("(", "[", "{")) - (match[1] in (")", "]", "}"))
        if depth > DEEPEST_BRACKET or match[1] == "<<":
            cause = _RDF_12 if match[1] == "<<" else f"brackets are nested more than {DEEPEST_BRACKET} deep"
            raise Malformed(text.count("\n", 0, match.end()) + 1, cause)


def _facts(quads: Iterable[ox.Quad]) -> list[LooseQuad]:
    # A large file names the same few things again and again, and one copy of each will do.
    names: dict[str, str] = {}

    def name(node: object) -> str:
        if isinstance(node, ox.NamedNode):
            text = node.value
        elif isinstance(node, ox.BlankNode):
            text = "_:" + node.value
        else:
            raise Malformed(None, _RDF_12)
        return names.setdefault(text, text)

    def term(value: object) -> Term:
        if not isinstance(value, ox.Literal):
            return name(value)
        if value.direction:
            raise Malformed(None, _RDF_12)
        return Literal(value.value, name(value.datatype), value.language)

    return [
        (
            name(quad.subject),
            name(quad.predicate),
            term(quad.object),
            None if isinstance(graph := quad.graph_name, ox.DefaultGraph) else name(graph),
        )
        for quad in quads
    ]


def _turtle_family(text: str) -> Parsed:
    """N-Quads includes N-Triples and TriG includes Turtle. The one that reads further is the one meant."""
    faults = []
    for form, plain, named in (
        (ox.RdfFormat.N_QUADS, "ntriples", "nquads"),
        (ox.RdfFormat.TRIG, "turtle", "trig"),
    ):
        try:
            facts = _facts(ox.parse(text, form, base_iri=BASE))
        except SyntaxError as error:
            faults.append(error)
        else:
            return Parsed(named if any(fact[3] for fact in facts) else plain, facts)
    raise max(reversed(faults), key=lambda fault: fault.lineno or 0)


# Nothing is fetched, and nearly all JSON-LD on the web names this context. These are the parts of it that matter.
_SCHEMA_ORG = re.compile(r"https?://schema\.org(/|/docs/jsonldcontext\.json(ld)?)?")
_SCHEMA_ORG_CONTEXT = {"@vocab": "https://schema.org/", "id": "@id", "type": "@type", "sameAs": {"@type": "@id"}}


def _json_ld(text: str) -> Parsed:
    named_schema_org = []
    keys: set[str] = set()
    defined: set[str] = set()

    def inspect(members: dict[str, object]) -> dict[str, object]:
        keys.update(members)
        given = members.get("@context")
        contexts = given if isinstance(given, list) else [given]
        for at, context in enumerate(contexts):
            if isinstance(context, str) and _SCHEMA_ORG.fullmatch(context):
                contexts[at], members["@context"] = _SCHEMA_ORG_CONTEXT, contexts
                named_schema_org.append(context)
        for context in [*contexts, members.get("@import")]:
            if isinstance(context, str):
                line = text.count("\n", 0, text.find(context)) + 1
                raise Malformed(line, f"the context {context} is not fetched; paste it into the file")
            if isinstance(context, dict):
                defined.update(context)
        return members

    try:
        json.loads(text, object_hook=inspect, parse_int=str)
        if named_schema_org:
            text = json.dumps(json.loads(text, object_hook=inspect))
    except json.JSONDecodeError as error:
        raise Malformed(error.lineno, error.msg) from None
    facts = _facts(ox.parse(text, ox.RdfFormat.JSON_LD, base_iri=BASE))
    notes = []
    # A JSON-LD parser silently drops undefined keys and invalid IRIs, so report both.
    undefined = sorted(key for key in keys - defined if ":" not in key and not key.startswith("@"))
    if undefined and "@vocab" not in defined:
        notes.append("keys that no context defines state nothing: " + ", ".join(undefined[:10]))
    lenient = ox.parse(text, ox.RdfFormat.JSON_LD, base_iri=BASE, lenient=True)
    if (lost := sum(":" in quad.predicate.value for quad in lenient) - len(facts)) > 0:
        notes.append(f"statements left out for an invalid IRI or language tag: {lost}")
    return Parsed("jsonld", facts, tuple(notes))


def _xml(data: bytes) -> Parsed:
    root = next(events(data, namespaces=True))
    attributes = root.attributes or {}
    if root.tag == OWL + "Ontology" and not any(name.endswith("#about") for name in attributes):
        return _structural("owlxml", read_owl_xml(data))
    if ":" not in root.tag or root.tag.endswith("xhtmlhtml"):
        raise Malformed(root.line, "this is neither RDF/XML nor OWL/XML")
    try:
        plain = "".join(piece for piece, _ in plain_xml(data))
        return Parsed("rdfxml", _facts(ox.parse(plain, ox.RdfFormat.RDF_XML, base_iri=BASE)))
    except SyntaxError as error:
        raise Malformed(_faulty_line(data), _cause(error)) from None


class _TagByTagReader(io.RawIOBase):
    """Hands a parser one tag at a time, and remembers the line of the last."""

    def __init__(self, data: bytes) -> None:
        self.pieces, self.waiting, self.line = plain_xml(data), io.BytesIO(), 1

    def read(self, size: int = -1) -> bytes:
        if part := self.waiting.read(size):
            return part
        piece, self.line = next(self.pieces, ("", self.line))
        self.waiting = io.BytesIO(piece.encode())
        return self.waiting.read(size)


def _faulty_line(data: bytes) -> int | None:
    """pyoxigraph gives no position for a fault in RDF/XML."""
    reader = _TagByTagReader(data)
    try:
        for _ in ox.parse(reader, ox.RdfFormat.RDF_XML, base_iri=BASE):  # type: ignore[arg-type]
            pass
    except SyntaxError:
        return reader.line
    return None
