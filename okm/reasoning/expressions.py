"""OWL class expressions and data ranges, as the body or the head of a rule."""

from collections.abc import Iterator
from itertools import count

from okm.owl.axiom_values import is_anonymous
from okm.rdf.terms import BOOLEAN, DATE_TIME, INTEGERS, NUMBERS, STRING, XSD, Literal, Term, Triple, text_of, written
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OWL, PREFIXES, RDF, RDFS, short
from okm.reasoning.functions import FUNCTION
from okm.reasoning.rule import Pattern, Rule, UnsupportedError, is_variable, key_of

_FACETS = {
    "minInclusive": "{0} >= {1}",
    "minExclusive": "{0} > {1}",
    "maxInclusive": "{0} <= {1}",
    "maxExclusive": "{0} < {1}",
    "length": "STRLEN(STR({0})) = {1}",
    "minLength": "STRLEN(STR({0})) >= {1}",
    "maxLength": "STRLEN(STR({0})) <= {1}",
    "pattern": 'REGEX(STR({0}), CONCAT("^(", {1}, ")$"))',
}
_SIGNS = {
    "positive": "> 0",
    "negative": "< 0",
    "nonPositive": "<= 0",
    "nonNegative": ">= 0",
    "unsigned": ">= 0",
}
_MAX_DEPTH = 50
_COLUMNS = tuple(PREFIXES[family] for family in ("context", "descriptor", "profile"))


def sparql(slot: Term) -> str:
    return text_of(slot) if is_variable(slot) else written(slot)


def is_named(term: Term) -> bool:
    return isinstance(term, str) and not is_anonymous(term)


def _owl(name: str) -> str:
    return OWL.iri + name


class GraphPattern:
    """A SPARQL group under construction, with what it reads and binds."""

    def __init__(self, ontology: Facts, numbers: Iterator[int] | None = None) -> None:
        self.ontology = ontology
        self.lines: list[str] = []
        self.premises: list[Pattern] = []
        self.needs: set[str] = set()
        self.reads: set[str] = set()
        self.bound: set[Term] = set()
        self._cells: set[Term] = set()
        self._numbers = numbers or count()

    def rule(self, name: str, source: Triple, head: list[Pattern]) -> Rule:
        for slot in (slot for s, _, o in head for slot in (s, o)):
            if is_variable(slot) and slot not in self.bound:
                raise UnsupportedError(f"nothing in its body gives {text_of(slot)} a value")
        query = f"SELECT * WHERE {{ {' '.join(self.lines)} }}"
        needs, reads = frozenset(self.needs), frozenset(self.reads)
        return Rule(name, source, query, tuple(head), tuple(self.premises), needs, reads)

    def variable(self) -> str:
        return f"?_{next(self._numbers)}"

    def value(self, slot: Term, *, as_text: bool = False) -> str:
        """A variable or a constant as an expression. A column's value that is named 1995 counts as that number."""
        if slot not in self._cells:
            return sparql(slot)
        return f"<{FUNCTION}{'name' if as_text else 'value'}>({sparql(slot)})"

    def require(self, test: str) -> None:
        self.lines.append(f"FILTER ({test})")

    def assign(self, variable: str, expression: str) -> None:
        self.lines.append(f"BIND ({expression} AS {variable}) FILTER (BOUND({variable}))")
        self.bound.add(variable)

    def link(self, subject: Term, property: Term, value: Term, path: str = "") -> None:
        """Require that `property` leads from `subject` to `value`. A literal matches by its value."""
        wanted, value = (value, self.variable()) if isinstance(value, Literal) else (None, value)
        typed = self.ontology.one(property, RDFS.iri + "range")
        if text_of(property).startswith(_COLUMNS) and is_variable(value) and typed not in NUMBERS:
            self._cells.add(value)
        if wanted and value in self._cells and wanted.datatype in (STRING, BOOLEAN):
            self.require(f"LCASE(STR({self.value(value, as_text=True)})) = LCASE(STR({written(wanted)}))")
        elif wanted:
            self.require(f"{self.value(value)} = {written(wanted)}")
        s, p, o = directed(self.ontology, subject, property, value)
        self.lines.append(f"{sparql(s)} <{p}>{path} {sparql(o)} .")
        self.premises += [] if path else [(s, p, o)]
        self.needs.add(key_of(p, o))
        self.reads.add(key_of(p, o))
        self.bound |= {s, o}

    def member(self, subject: Term, kind: Term, depth: int = 0) -> None:
        """Require that `subject` belongs to a class expression."""
        if depth > _MAX_DEPTH:
            raise UnsupportedError(f"its class expression is nested more than {_MAX_DEPTH} deep")
        facts, about = self.ontology, self.ontology.about(kind)
        if is_named(kind):
            if kind != _owl("Thing"):
                self.link(subject, RDF.type, kind)
        elif parts := about.get(_owl("intersectionOf")):
            for part in facts.items(parts[0]):
                self.member(subject, part, depth + 1)
        elif parts := about.get(_owl("unionOf")):
            self._either(subject, facts.items(parts[0]), depth + 1)
        elif parts := about.get(_owl("oneOf")):
            members = [written(member) for member in facts.items(parts[0])]
            if is_variable(subject) and subject not in self.bound:
                self.lines.append(f"VALUES {sparql(subject)} {{ {' '.join(members)} }}")
                self.bound.add(subject)
            else:
                self.require(f"{sparql(subject)} IN ({', '.join(members)})")
        elif property := about.get(_owl("onProperty")):
            self._restricted(subject, property[0], about, depth + 1)
        else:
            raise UnsupportedError("it needs negation, and rules only add; write it as a SPARQL rule")

    def in_range(self, value: Term, data_range: Term, depth: int = 0) -> str:
        """A test of whether a literal lies in a data range. Numbers are compared by value, whatever their type."""
        if depth > _MAX_DEPTH:
            raise UnsupportedError("its data range is defined in terms of itself")
        facts, about, slot = self.ontology, self.ontology.about(data_range), self.value(value)
        if defined := about.get(_owl("equivalentClass")):
            return self.in_range(value, defined[0], depth + 1)
        if is_named(data_range):
            return _has_datatype(slot, text_of(data_range))
        if base := about.get(_owl("onDatatype")):
            tests = [self.in_range(value, base[0], depth + 1)]
            for restriction in facts.items(facts.one(data_range, _owl("withRestrictions"))):
                for facet, (bound, *_) in facts.about(restriction).items():
                    if facet.removeprefix(XSD) not in _FACETS:
                        raise UnsupportedError(f"the facet {short(facet)} is not supported")
                    tests.append(_FACETS[facet.removeprefix(XSD)].format(slot, written(bound)))
            return f"({' && '.join(tests)})"
        if members := about.get(_owl("oneOf")):
            return f"{slot} IN ({', '.join(map(written, facts.items(members[0])))})"
        if outside := about.get(_owl("datatypeComplementOf")):
            return f"!COALESCE({self.in_range(value, outside[0], depth + 1)}, false)"
        for name, operator, of_none in (("intersectionOf", " && ", "true"), ("unionOf", " || ", "false")):
            if parts := about.get(_owl(name)):
                tests = [self.in_range(value, part, depth + 1) for part in facts.items(parts[0])]
                return f"({operator.join(tests) or of_none})"
        raise UnsupportedError("its data range is not well formed")

    def _either(self, subject: Term, kinds: list[Term], depth: int) -> None:
        branches = [GraphPattern(self.ontology, self._numbers) for _ in kinds]
        if not branches:
            raise UnsupportedError("it has an empty union")
        for branch, kind in zip(branches, kinds, strict=True):
            branch.member(subject, kind, depth)
            self.reads |= branch.reads
        self.lines.append(" UNION ".join(f"{{ {' '.join(branch.lines)} }}" for branch in branches))
        self.needs |= set.intersection(*(branch.needs for branch in branches))
        self.bound |= set.intersection(*(branch.bound for branch in branches))

    def _restricted(self, subject: Term, property: Term, about: dict[str, list[Term]], depth: int) -> None:
        def given(*names: str) -> Term | None:
            return next((about[_owl(name)][0] for name in names if _owl(name) in about), None)

        if value := given("hasValue"):
            return self.link(subject, property, value)
        if given("hasSelf"):
            return self.link(subject, property, subject)
        least = given("minCardinality", "minQualifiedCardinality")
        if not given("someValuesFrom") and not (least and text_of(least) == "1"):
            raise UnsupportedError("'only' and counts other than 'min 1' need a closed world; use a SPARQL rule")
        filler, found = given("someValuesFrom", "onClass", "onDataRange"), self.variable()
        self.link(subject, property, found)
        if filler and is_data_range(self.ontology, filler):
            self.require(self.in_range(found, filler))
        elif filler:
            self.member(found, filler, depth)
        return None


def is_data_range(ontology: Facts, term: Term) -> bool:
    built_in = text_of(term).startswith((XSD, RDF.iri)) or term in (RDFS.iri + "Literal", _owl("real"))
    return built_in or RDFS.iri + "Datatype" in ontology.objects(term, RDF.type)


def directed(ontology: Facts, subject: Term, property: Term, value: Term) -> Pattern:
    """A pattern over a named property, turned round if the property is an inverse."""
    if is_named(property):
        return subject, text_of(property), value
    inverse = ontology.one(property, _owl("inverseOf"))
    if inverse is None or not is_named(inverse):
        raise UnsupportedError("its property expression is not well formed")
    return value, text_of(inverse), subject


def consequences(ontology: Facts, subject: Term, kind: Term) -> tuple[list[Pattern], bool]:
    """The facts that follow from belonging to a class expression, and whether they are all that it says."""
    if is_named(kind):
        return ([] if kind == _owl("Thing") else [(subject, RDF.type, kind)]), True
    if parts := ontology.one(kind, _owl("intersectionOf")):
        each = [consequences(ontology, subject, part) for part in ontology.items(parts)]
        return [pattern for patterns, _ in each for pattern in patterns], all(whole for _, whole in each)
    property, value = ontology.one(kind, _owl("onProperty")), ontology.one(kind, _owl("hasValue"))
    if property and value:
        return [directed(ontology, subject, property, value)], True
    return [], False


def _has_datatype(slot: str, datatype: str) -> str:
    if datatype in INTEGERS:
        signs = [f"{slot} {test}" for name, test in _SIGNS.items() if datatype.startswith(XSD + name)]
        return " && ".join([f"{slot} = FLOOR({slot})", *signs])
    if datatype in NUMBERS or datatype in (_owl("real"), _owl("rational")):
        return f"isNumeric({slot})"
    if datatype in (RDFS.iri + "Literal", RDF.iri + "PlainLiteral"):
        return f"isLiteral({slot})"
    return f"DATATYPE({slot}) = <{DATE_TIME if datatype == XSD + 'dateTimeStamp' else datatype}>"
