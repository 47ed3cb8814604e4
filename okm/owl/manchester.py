"""Reads the frames of Manchester syntax, with the rules and general axioms that the OWL API adds to it."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from okm.owl.manchester_expressions import Expressions
from okm.owl.mapping import CHARACTERISTICS
from okm.owl.structure import Argument, Malformed, SyntaxNode
from okm.owl.syntax_tokens import TokenStream

_FRAMES = {
    "Class:": "Class",
    "Datatype:": "Datatype",
    "ObjectProperty:": "ObjectProperty",
    "DataProperty:": "DataProperty",
    "AnnotationProperty:": "AnnotationProperty",
    "Individual:": "NamedIndividual",
}
_SECTIONS = {
    "Class": {
        "SubClassOf:": "SubClassOf",
        "EquivalentTo:": "EquivalentClasses",
        "DisjointWith:": "DisjointClasses",
        "DisjointUnionOf:": "DisjointUnion",
        "HasKey:": "HasKey",
    },
    "Datatype": {"EquivalentTo:": "DatatypeDefinition"},
    **{
        f"{side}Property": {
            "Domain:": f"{side}PropertyDomain",
            "Range:": f"{side}PropertyRange",
            "SubPropertyOf:": f"Sub{side}PropertyOf",
        }
        for side in ("Object", "Data", "Annotation")
    },
    "NamedIndividual": {
        "Types:": "ClassAssertion",
        "Facts:": "PropertyAssertion",
        "SameAs:": "SameIndividual",
        "DifferentFrom:": "DifferentIndividuals",
    },
}
for _side in ("Object", "Data"):
    _SECTIONS[f"{_side}Property"] |= {
        "EquivalentTo:": f"Equivalent{_side}Properties",
        "DisjointWith:": f"Disjoint{_side}Properties",
        "Characteristics:": f"{_side}Property",
    }
_SECTIONS["ObjectProperty"] |= {
    "InverseOf:": "InverseObjectProperties",
    "SubPropertyChain:": "SubObjectPropertyOf",
}
_GROUPS = (
    *("EquivalentClasses:", "DisjointClasses:", "EquivalentProperties:", "DisjointProperties:"),
    *("SameIndividual:", "DifferentIndividuals:"),
)


def read_manchester(text: str) -> SyntaxNode:
    return _Frames(TokenStream(text)).ontology()


class _Frames(Expressions):
    def ontology(self) -> SyntaxNode:
        tokens = self.tokens
        while tokens.accept("Prefix:"):
            tokens.prefix()
        ontology = self.node("Ontology")
        if tokens.accept("Ontology:"):
            while tokens.peek().kind == "iri" and len(ontology.arguments) < 2:
                ontology.arguments.append(self.name())
        if ontology.arguments:
            tokens.prefixes.setdefault("", str(ontology.arguments[0]).removesuffix("#") + "#")
        self._find_declarations()
        while tokens.peek().kind != "end":
            ontology.arguments.extend(self._frame())
        return ontology

    def _find_declarations(self) -> None:
        tokens, start = self.tokens, self.tokens.position
        for position, token in enumerate(tokens.all):
            if token.text in _FRAMES:
                tokens.position = position + 1
                # A frame about an expression declares nothing, and a faulty one is reported in its turn.
                with suppress(Malformed):
                    self.kinds.setdefault(tokens.name(), set()).add(_FRAMES[token.text])
        tokens.position = start

    def _frame(self) -> Iterator[SyntaxNode]:
        tokens = self.tokens
        if tokens.accept("Import:"):
            yield self.node("Import", self.name())
        elif tokens.peek().text == "Annotations:":
            yield from self._annotations()
        elif tokens.accept("Rule:"):
            notes, body = self._annotations(), self._atoms("Body")
            tokens.expect("->")
            yield self.node("DLSafeRule", *notes, body, self._atoms("Head"))
        elif word := tokens.accept(*_GROUPS):
            notes, group = self._annotations(), self.separated(self.description)
            name = word[:-1].replace("Properties", self.property_side(group[0]) + "Properties")
            yield self.node(name, *notes, *group)
        elif word := tokens.accept(*_FRAMES):
            yield from self._entity(_FRAMES[word])
        else:
            raise tokens.expected("a frame such as 'Class:', or a section of the frame before")

    def _atoms(self, side: str) -> SyntaxNode:
        kind, text, _ = self.tokens.peek()
        empty = kind == "end" or text == "->" or text.endswith(":")
        return self.node(side, *([] if empty else self.separated(self.atom, ",", "^")))

    def _annotations(self) -> list[SyntaxNode]:
        if not self.tokens.accept("Annotations:"):
            return []
        return self.separated(
            lambda: self.node("Annotation", *self.nested(self._annotations), self.name(), self.constant())
        )

    def _entity(self, kind: str) -> Iterator[SyntaxNode]:
        notes, subject = self._annotations(), self.description()
        if isinstance(subject, str) and not subject.startswith("_:"):
            yield self.node("Declaration", *notes, self.node(kind, subject))
        while True:
            if self.tokens.peek().text == "Annotations:":
                for note in self._annotations():
                    *inner, predicate, value = note.arguments
                    yield SyntaxNode("AnnotationAssertion", [*inner, predicate, subject, value], note.line)
            elif section := self.tokens.accept(*_SECTIONS[kind]):
                yield from self._section(section, _SECTIONS[kind][section], subject)
            else:
                return

    def _section(self, section: str, name: str, subject: Argument) -> list[SyntaxNode]:
        if section not in ("DisjointUnionOf:", "HasKey:", "SubPropertyChain:"):
            return self.separated(lambda: self._entry(section, name, subject))
        notes = self._annotations()
        if section == "SubPropertyChain:":
            chain = self.node("ObjectPropertyChain", *self.separated(self.property, "o"))
            return [self.node(name, *notes, chain, subject)]
        read: Callable[[], Argument] = self.property if section == "HasKey:" else self.description
        listed = self.separated(read)
        # The standard puts spaces between the properties of a key, and the OWL API commas.
        while section == "HasKey:" and (text := self.tokens.peek().text) and not text.endswith(":"):
            listed += self.separated(read)
        return [self.node(name, *notes, subject, *listed)]

    def _entry(self, section: str, name: str, subject: Argument) -> SyntaxNode:
        notes = self._annotations()
        if section == "Characteristics:":
            if not (word := self.tokens.accept(*CHARACTERISTICS)):
                raise self.tokens.expected("one of " + ", ".join(CHARACTERISTICS))
            return self.node(word + name, *notes, subject)
        if section == "Facts:":
            negative = "Negative" if self.tokens.accept("not") else ""
            predicate, value = self.property(), self.constant()
            return self.node(negative + self.side(value) + name, *notes, predicate, subject, value)
        other = self.description()
        return self.node(name, *notes, *((other, subject) if section == "Types:" else (subject, other)))
