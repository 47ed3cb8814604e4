"""Reads OWL/XML."""

from okm.owl.namespaces import DEEPEST, OWL, PREFIXES
from okm.owl.structure import BASE, TOO_DEEP, Argument, Malformed, SyntaxNode, absolute, expanded, literal
from okm.owl.xml_text import events

_XML = "http://www.w3.org/XML/1998/namespace"
_ENTITIES = ("Class", "Datatype", "ObjectProperty", "DataProperty", "AnnotationProperty", "NamedIndividual")


def read_owl_xml(data: bytes) -> SyntaxNode:
    prefixes = dict(PREFIXES)
    document = SyntaxNode("", [], 1)
    opened: list[tuple[SyntaxNode, dict[str, str], list[str], str]] = [(document, {}, [], BASE)]
    for tag, attributes, text, line in events(data, namespaces=True):
        if attributes is not None:
            if len(opened) > DEEPEST:
                raise Malformed(line, TOO_DEEP)
            base = absolute(attributes.get(_XML + "base", ""), line, opened[-1][3])
            opened.append((SyntaxNode(tag.removeprefix(OWL), [], line), attributes, [], base))
        elif not tag:
            opened[-1][2].append(text)
        else:
            node, attributes, texts, base = opened.pop()
            parent = opened[-1][0]
            try:
                parent.arguments.extend(_element(node, attributes, "".join(texts), base, prefixes, parent))
            except KeyError as missing:
                raise Malformed(node.line, f"<{node.name}> lacks the attribute {missing}") from None
    (ontology,) = document.arguments
    assert isinstance(ontology, SyntaxNode)
    return ontology


def _element(
    node: SyntaxNode, attributes: dict[str, str], text: str, base: str, prefixes: dict[str, str], parent: SyntaxNode
) -> list[Argument]:
    """What the element is in functional syntax."""
    name, children, line = node

    def iri() -> str:
        if "abbreviatedIRI" in attributes:
            return expanded(attributes["abbreviatedIRI"], prefixes, line)
        return relative(attributes["IRI"])

    def relative(reference: str) -> str:
        return absolute(reference.strip(), line, base)

    match name:
        case "Prefix":
            prefixes[attributes["name"]] = attributes["IRI"]
            return []
        case "Ontology":
            names = [relative(attributes[key]) for key in ("ontologyIRI", "versionIRI") if key in attributes]
            return [SyntaxNode(name, [*names, *children], line)]
        case "Import":
            return [SyntaxNode(name, [relative(text)], line)]
        case "IRI":
            return [relative(text)]
        case "AbbreviatedIRI":
            return [expanded(text.strip(), prefixes, line)]
        case "AnonymousIndividual":
            return ["_:" + attributes["nodeID"].removeprefix("_:")]
        case "Literal":
            datatype = relative(attributes["datatypeIRI"]) if "datatypeIRI" in attributes else None
            return [literal(text, datatype, attributes.get(_XML + "lang"), line)]
        case "FacetRestriction":
            return [relative(attributes["facet"]), *children]
        case "Variable" | "BuiltInAtom":
            return [SyntaxNode(name, [iri(), *children], line)]
    if name in _ENTITIES:
        return [SyntaxNode(name, [iri()], line) if parent.name == "Declaration" else iri()]
    if name.endswith("Cardinality"):
        count = attributes["cardinality"].strip()
        if not (count.isdecimal() and len(count) < 19):
            raise Malformed(line, f"the cardinality '{count}' is not a whole number")
        return [SyntaxNode(name, [int(count), *children], line)]
    return [node]
