"""Reads the class expressions, data ranges and rule atoms of Manchester syntax."""

import re
from collections.abc import Callable
from typing import TypeVar

from okm.owl.namespaces import DEEPEST, FACETS, OWL, SWRLB, VARIABLES, is_builtin_datatype
from okm.owl.structure import TOO_DEEP, Argument, Malformed, SyntaxNode, absolute
from okm.owl.syntax_tokens import TokenStream
from okm.rdf.terms import BOOLEAN, DECIMAL, FLOAT, INTEGER, XSD, Literal

T = TypeVar("T")

_BARE_LITERALS = [
    (re.compile(r"[+-]?[0-9]+"), INTEGER),
    (re.compile(r"[+-]?[0-9]*\.[0-9]+"), DECIMAL),
    (re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?[fF]"), FLOAT),
    (re.compile(r"true|false"), BOOLEAN),
]
_QUANTIFIERS = {"some": "SomeValuesFrom", "only": "AllValuesFrom"}
_COUNTS = {"min": "MinCardinality", "max": "MaxCardinality", "exactly": "ExactCardinality"}
_RESTRICTING = (*_QUANTIFIERS, *_COUNTS, "value", "Self")
# The standard's, and those of Protégé's SWRL and SQWRL tabs.
_BUILTINS = (SWRLB, "http://swrl.stanford.edu/ontologies/built-ins/", "http://sqwrl.stanford.edu/")


class Expressions:
    """The syntax does not tell object from data properties, so `kinds` holds the file's declarations."""

    def __init__(self, tokens: TokenStream) -> None:
        self.tokens = tokens
        self.kinds: dict[str, set[str]] = {OWL + "topDataProperty": {"DataProperty"}}
        self.depth = 0

    def node(self, name: str, *arguments: Argument) -> SyntaxNode:
        return SyntaxNode(name, list(arguments), self.tokens.line)

    def separated(self, read: Callable[[], T], *separators: str) -> list[T]:
        found = [read()]
        while self.tokens.accept(*separators or (",",)):
            found.append(read())
        return found

    def nested(self, read: Callable[[], T]) -> T:
        self.depth += 1
        if self.depth > DEEPEST:
            raise Malformed(self.tokens.line, TOO_DEEP)
        found = read()
        self.depth -= 1
        return found

    def name(self) -> str:
        text = self.tokens.peek().text
        if text.endswith(":"):
            raise self.tokens.expected("a name")
        if text in ("integer", "decimal", "float", "string") and self._own(text) not in self.kinds:
            return XSD + self.tokens.take().text
        return self.tokens.name()

    def _own(self, word: str) -> str:
        return self.tokens.prefixes.get("", "") + word

    def constant(self) -> str | Literal:
        """A literal or an individual."""
        if self.tokens.peek().kind == "string":
            return self.tokens.quoted()
        text = self.tokens.peek().text
        for pattern, datatype in _BARE_LITERALS:
            if pattern.fullmatch(text):
                self.tokens.take()
                return Literal(text[:-1] if datatype == FLOAT else text, datatype)
        return self.name()

    def property(self) -> Argument:
        if not self.tokens.accept("inverse"):
            return self.name()
        bracket = self.tokens.accept("(")
        inverse = self.node("ObjectInverseOf", self.name())
        if bracket:
            self.tokens.expect(")")
        return inverse

    def is_data(self, argument: Argument) -> bool:
        if isinstance(argument, SyntaxNode):
            return argument.name.startswith(("DataOneOf", "DataUnion", "DataInter", "DataCompl", "Datatype"))
        if isinstance(argument, str):
            return is_builtin_datatype(argument) or "Datatype" in self.kinds.get(argument, ())
        return True

    def side(self, *arguments: Argument) -> str:
        return "Data" if any(map(self.is_data, arguments)) else "Object"

    def property_side(self, on: Argument, *fillers: Argument) -> str:
        declared = isinstance(on, str) and "DataProperty" in self.kinds.get(on, ())
        return "Data" if declared else self.side(*fillers)

    def description(self) -> Argument:
        """A class expression or a data range."""
        return self._joined("UnionOf", self.separated(self._conjunction, "or"))

    def _conjunction(self) -> Argument:
        return self._joined("IntersectionOf", self.separated(self._primary, "and", "that"))

    def _joined(self, name: str, operands: list[Argument]) -> Argument:
        return operands[0] if len(operands) == 1 else self.node(self.side(*operands) + name, *operands)

    def _primary(self) -> Argument:
        tokens = self.tokens
        if tokens.accept("not"):
            other = self.nested(self._primary)
            return self.node(self.side(other) + "ComplementOf", other)
        if tokens.accept("("):
            inner = self.nested(self.description)
            tokens.expect(")")
            return inner
        if tokens.accept("{"):
            listed = self.separated(self.constant)
            tokens.expect("}")
            return self.node(self.side(*listed) + "OneOf", *listed)
        named = self.property()
        if word := tokens.accept(*_RESTRICTING):
            return self._restriction(named, word)
        if not tokens.accept("["):
            return named
        facets = [argument for facet in self.separated(self._facet) for argument in facet]
        tokens.expect("]")
        return self.node("DatatypeRestriction", named, *facets)

    def _facet(self) -> list[Argument]:
        word = self.tokens.accept(*FACETS)
        return [FACETS[word] if word else self.name(), self.constant()]

    def _restriction(self, on: Argument, word: str) -> SyntaxNode:
        if word == "Self" or (word == "some" and self.tokens.accept("Self")):
            return self.node("ObjectHasSelf", on)
        if word == "value":
            value = self.constant()
            return self.node(self.side(value) + "HasValue", on, value)
        if word in _QUANTIFIERS:
            filler = self.nested(self._primary)
            return self.node(self.property_side(on, filler) + _QUANTIFIERS[word], on, filler)
        if not re.fullmatch(r"[0-9]{1,18}", self.tokens.peek().text):
            raise self.tokens.expected("a whole number")
        count = int(self.tokens.take().text)
        kind, text, _ = self.tokens.peek()
        ends = kind == "end" or text in (",", ")", "and", "or") or text.endswith(":")
        fillers = [] if ends else [self.nested(self._primary)]
        return self.node(self.property_side(on, *fillers) + _COUNTS[word], count, on, *fillers)

    def atom(self) -> SyntaxNode:
        word = self.tokens.accept("SameAs", "DifferentFrom", "sameAs", "differentFrom")
        predicate = word or self._primary()
        self.tokens.expect("(")
        operands = self.separated(self._operand)
        self.tokens.expect(")")
        if word:
            same = word.lower() == "sameas"
            return self.node("SameIndividualAtom" if same else "DifferentIndividualsAtom", *operands)
        if isinstance(predicate, str) and (
            predicate.startswith(_BUILTINS) or (predicate not in self.kinds and len(operands) > 2)
        ):
            return self.node("BuiltInAtom", predicate, *operands)
        if len(operands) == 1:
            return self.node("DataRangeAtom" if self.is_data(predicate) else "ClassAtom", predicate, *operands)
        return self.node(self.property_side(predicate, operands[1]) + "PropertyAtom", predicate, *operands)

    def _operand(self) -> Argument:
        text = self.tokens.peek(1).text
        if not self.tokens.accept("?"):
            return self.constant()
        if ":" in text or text.startswith("<"):
            return self.node("Variable", self.name())
        return self.node("Variable", absolute(VARIABLES + self.tokens.take().text, self.tokens.line))
