"""Turtle for people and for version control: nested, sorted, and the same for the same graph."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from okm.owl.molecules import deskolemise, skolemise
from okm.owl.namespaces import FIRST, LABEL, NIL, ONTOLOGY, REST, TYPE
from okm.rdf.terms import BOOLEAN, DECIMAL, INTEGER, STRING, Literal, Term, Triple, is_blank, written

# Deeper blank nodes get a label and a paragraph of their own.
DEEPEST_INDENT = 40
WIDTH = 110
_LOCAL = re.compile(r"([A-Za-z_]([A-Za-z0-9_.-]*[A-Za-z0-9_-])?)?")
_BARE = {
    INTEGER: re.compile(r"-?[0-9]+"),
    DECIMAL: re.compile(r"-?[0-9]+\.[0-9]+"),
    BOOLEAN: re.compile(r"true|false"),
}


def pretty_turtle(triples: Iterable[Triple], prefixes: Mapping[str, str]) -> str:
    """Skolemised nodes are written as the blank nodes that they stand for."""
    canonical = deskolemise(skolemise(deskolemise(triples), merge_equal=False))
    return _Layout(list(canonical), prefixes).text()


class _Layout:
    def __init__(self, triples: list[Triple], prefixes: Mapping[str, str]) -> None:
        self.prefixes = sorted(prefixes.items(), key=lambda item: (-len(item[1]), item[0]))
        self.used: dict[str, str] = {}
        self.about: dict[str, dict[str, list[Term]]] = {}
        for s, p, o in sorted(triples, key=lambda t: (t[0], t[1] != TYPE, t[1] != LABEL, t[1], written(t[2]))):
            self.about.setdefault(s, {}).setdefault(p, []).append(o)
        self.uses = Counter(o for _, _, o in triples if is_blank(o))
        self.placed: set[str] = set()

    def text(self) -> str:
        def place(subject: str) -> tuple[bool, bool, bool]:
            header = ONTOLOGY in self.about[subject].get(TYPE, ())
            return not header, self.uses[subject] == 1, is_blank(subject)

        paragraphs = []
        for subject in sorted(self.about, key=place):
            if subject not in self.placed:
                self.placed.add(subject)
                name = "[]" if is_blank(subject) and not self.uses[subject] else self.name(subject)
                paragraphs.append(name + " " + " ;\n    ".join(self.properties(subject, 1)) + " .\n")
        header = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in sorted(self.used.items()))
        return "\n".join([header, *paragraphs] if header else paragraphs)

    def properties(self, subject: str, depth: int) -> list[str]:
        lines = []
        for predicate, objects in self.about.get(subject, {}).items():
            values = [self.value(o, depth + (len(objects) > 1)) for o in objects]
            separator = ", " if _fits(values, depth) else ",\n" + "    " * (depth + 1)
            lines.append(f"{'a' if predicate == TYPE else self.name(predicate)} {separator.join(values)}")
        return lines

    def value(self, term: Term, depth: int) -> str:
        if isinstance(term, Literal):
            return self.literal(term)
        if not self.nests(term) or depth > DEEPEST_INDENT:
            return self.name(term)
        if cells := self.cells(term):
            self.placed.update(cells)
            return _enclosed("()", [self.value(self.about[cell][FIRST][0], depth + 1) for cell in cells], "", depth)
        self.placed.add(term)
        return _enclosed("[]", self.properties(term, depth + 1), " ;", depth)

    def nests(self, term: Term) -> bool:
        return self.uses[term] == 1 and term not in self.placed

    def cells(self, head: str) -> list[str]:
        """The cells of the list that starts here, if round brackets can say all there is about them."""
        cells: list[str] = []
        node: Term = head
        while isinstance(node, str) and self.nests(node):
            about = self.about.get(node, {})
            if about.keys() != {FIRST, REST} or len(about[FIRST]) + len(about[REST]) != 2:
                break
            cells.append(node)
            node = about[REST][0]
        return cells if node == NIL else []

    def name(self, node: str) -> str:
        for prefix, namespace in self.prefixes:
            if node.startswith(namespace) and _LOCAL.fullmatch(local := node[len(namespace) :]):
                self.used[prefix] = namespace
                return f"{prefix}:{local}"
        return written(node)

    def literal(self, value: Literal) -> str:
        if value.datatype in _BARE and _BARE[value.datatype].fullmatch(value.text):
            return value.text
        if value.language or value.datatype == STRING:
            return written(value)
        return f"{written(Literal(value.text))}^^{self.name(value.datatype)}"


def _fits(parts: list[str], depth: int) -> bool:
    room = WIDTH - 4 * depth - len("owl:equivalentClass ")
    return sum(len(part) + 3 for part in parts) <= room and not any("\n" in part for part in parts)


def _enclosed(brackets: str, parts: list[str], separator: str, depth: int) -> str:
    if _fits(parts, depth):
        return f"{brackets[0]} {f'{separator} '.join(parts)} {brackets[1]}"
    indent = "\n" + "    " * depth
    return brackets[0] + separator.join(f"{indent}    {part}" for part in parts) + indent + brackets[1]
