"""Reads OWL 2 functional syntax."""

from okm.owl.namespaces import DEEPEST
from okm.owl.structure import TOO_DEEP, Argument, Malformed, SyntaxNode
from okm.owl.syntax_tokens import TokenStream


def read_functional(text: str) -> SyntaxNode:
    tokens = TokenStream(text)
    while tokens.accept("Prefix"):
        tokens.expect("(")
        tokens.prefix("=")
        tokens.expect(")")
    tokens.expect("Ontology")
    ontology = _node(tokens, "Ontology", 0)
    if tokens.peek().kind != "end":
        raise tokens.expected("nothing after the ontology's closing bracket")
    return ontology


def _node(tokens: TokenStream, name: str, depth: int) -> SyntaxNode:
    node = SyntaxNode(name, [], tokens.line)
    if depth > DEEPEST:
        raise Malformed(node.line, TOO_DEEP)
    tokens.expect("(")
    while not tokens.accept(")"):
        if tokens.peek().kind == "end":
            raise Malformed(node.line, f"the bracket of {name}( is never closed")
        node.arguments.extend(_arguments(tokens, depth + 1))
    return node


def _arguments(tokens: TokenStream, depth: int) -> list[Argument]:
    kind, text, _ = tokens.peek()
    if kind == "string":
        return [tokens.quoted()]
    # HasKey brackets its object and data properties, and RDF keeps them in one list.
    if text == "(":
        return _node(tokens, "", depth).arguments
    if kind == "word" and text.isdecimal() and len(text) < 19:
        return [int(tokens.take().text)]
    if kind == "word" and ":" not in text:
        return [_node(tokens, tokens.take().text, depth)]
    return [tokens.name()]
