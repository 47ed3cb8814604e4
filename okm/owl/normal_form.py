"""A normal form for axioms, so that what a tool changes in saving a file is not taken for an edit."""

from collections.abc import Iterable

import pyoxigraph as ox

from okm.owl.declarations import declared_as, declares_builtin, evident_declarations
from okm.owl.molecules import deskolemise
from okm.owl.namespaces import (
    ANNOTATED,
    CARDINALITIES,
    CLASS,
    DATATYPE,
    EQUIVALENT_CLASS,
    ONTOLOGY,
    OWL,
    QUALIFIED,
    RDF,
    RDFS,
    RULE,
    THING,
    TYPE,
    VARIABLE,
    is_builtin_datatype,
)
from okm.owl.nested_values import (
    Axiom,
    Expression,
    Items,
    NestedValue,
    Part,
    Statement,
    annotated_statement,
    expression,
    fold,
    items,
    key,
    members,
    reified,
    unfold,
)
from okm.owl.rule_form import RULE_PARTS, anonymous_rules, normal_rule
from okm.rdf.terms import DECIMAL, INTEGER, STRING, XSD, Literal, Term, Triple, from_oxigraph, to_oxigraph

_BOOLEAN = (OWL + "unionOf", OWL + "intersectionOf")
_CONSTRUCTORS = (*_BOOLEAN, OWL + "oneOf", OWL + "complementOf")
_SETS = frozenset(
    [OWL + name for name in ("oneOf", "members", "withRestrictions", "disjointUnionOf", "hasKey")] + [*_BOOLEAN]
)
_PAIRWISE = {
    OWL + "AllDisjointClasses": OWL + "disjointWith",
    OWL + "AllDisjointProperties": OWL + "propertyDisjointWith",
    OWL + "AllDifferent": OWL + "differentFrom",
}
_SYMMETRIC = frozenset(
    [EQUIVALENT_CLASS, OWL + "equivalentProperty", OWL + "inverseOf", OWL + "sameAs", *_PAIRWISE.values()]
)
_UNQUALIFIED = {qualified: plain for plain, qualified in QUALIFIED.items()}
_ANYTHING = ((OWL + "onClass", THING), (OWL + "onDataRange", RDFS + "Literal"))


def normalise(triples: Iterable[Triple]) -> list[Triple]:
    """The same ontology in normal form, with blank nodes. The triples may be skolemised or not."""
    folded = fold(anonymous_rules(by_value(deskolemise(triples))))
    form = _Form(declared_as(folded, DATATYPE), declared_as(folded, VARIABLE))
    axioms = [normal for axiom in folded for normal in form.axiom(axiom)]
    axioms += [Statement(variable, TYPE, VARIABLE) for variable in sorted(form.variables_used)]
    evident = set(evident_declarations(axioms))
    described = {a.subject for a in axioms if isinstance(a, Statement) and a[1:] != (TYPE, ONTOLOGY)}
    return unfold(
        axiom
        for axiom in axioms
        if axiom not in evident and not declares_builtin(axiom) and not _is_empty_header(axiom, described)
    )


def for_protege(triples: Iterable[Triple]) -> list[Triple]:
    """Stored triples as OWL's mapping to RDF wants them. `normalise` undoes it."""
    axioms = fold(deskolemise(triples))
    written = unfold([*axioms, *evident_declarations(axioms)], atom_lists=True)
    return [(s, p, for_owl_api(p, o)) for s, p, o in written]


def with_rule_annotations(triples: Iterable[Triple], earlier: Iterable[Triple]) -> list[Triple]:
    """Gives each bare rule the label and comments that the same rule has in `earlier`.

    Protégé leaves them out when it saves in Manchester syntax. Both must be in normal form.
    """
    annotated: dict[Axiom, Axiom] = {
        expression(*(part for part in rule.parts if part[0] in RULE_PARTS)): rule
        for rule in fold(deskolemise(earlier))
        if isinstance(rule, Expression) and rule.is_a(RULE)
    }
    return normalise(unfold(annotated.get(axiom, axiom) for axiom in fold(deskolemise(triples))))


def by_value(triples: Iterable[Triple]) -> list[Triple]:
    """The triples with each literal as the embedded store would give it back."""
    held = list(triples)
    literals = list({o for _, _, o in held if isinstance(o, Literal) and o.datatype != STRING})
    store, scheme = ox.Store(), "literal:"
    store.extend(
        ox.Quad(ox.NamedNode(f"{scheme}{index}"), ox.NamedNode(scheme), to_oxigraph(_plain(literal)))
        for index, literal in enumerate(literals)
    )
    stored: dict[Term, Term] = {
        literals[int(str(from_oxigraph(quad.subject)).removeprefix(scheme))]: from_oxigraph(quad.object)
        for quad in store
    }
    return [(s, p, stored.get(o, o)) for s, p, o in held]


def _plain(literal: Literal) -> Literal:
    if literal.datatype != RDF + "PlainLiteral":
        return literal
    return Literal(literal.text.removesuffix("@"))


def for_owl_api(predicate: str, term: Term) -> Term:
    if not isinstance(term, Literal):
        return term
    if predicate in CARDINALITIES and term.datatype == INTEGER:
        return Literal(term.text, XSD + "nonNegativeInteger")
    # The OWL API writes a decimal bare in Turtle and Manchester, and a bare 18 is read as an integer.
    if term.datatype == DECIMAL and term.text.lstrip("-").isdigit():
        return Literal(term.text + ".0", DECIMAL)
    return term


def _is_empty_header(axiom: Axiom, described: set[NestedValue]) -> bool:
    """Whether it is the header that the OWL API makes up for a file without one."""
    match axiom:
        case Statement(str(subject), predicate, kind) if (predicate, kind) == (TYPE, ONTOLOGY):
            return subject.startswith("_:") and subject not in described
    return False


def _arranged(predicate: str, value: NestedValue) -> NestedValue:
    return items(sorted(set(value.members), key=key)) if predicate in _SETS and isinstance(value, Items) else value


class _Form:
    def __init__(self, datatypes: set[str], variables: set[str]) -> None:
        self.datatypes, self.variables = datatypes, variables
        self.variables_used: set[str] = set()

    def axiom(self, axiom: Axiom) -> list[Axiom]:
        if isinstance(axiom, Statement):
            if axiom[1:] == (TYPE, VARIABLE):
                return []
            statement = self.statement(Statement(self.value(axiom[0]), axiom[1], self.value(axiom[2])))
            return [statement]
        value = self.value(axiom)
        if not isinstance(value, Expression):
            return [value] if isinstance(value, Items) else []
        if value.is_a(OWL + "Axiom") and (about := annotated_statement(value)):
            return [about, value] if len(value.parts) > 1 + len(ANNOTATED) else [about]
        return [value]

    def statement(self, statement: Statement) -> Statement:
        s, p, o = statement
        # OWL 1 defined a named class by giving it the constructor directly.
        if p in _CONSTRUCTORS:
            p, o = EQUIVALENT_CLASS, self.construct([(p, _arranged(p, o))])
        if p in _SYMMETRIC and not isinstance(o, Literal) and not self.is_data(s) and key(o) < key(s):
            s, o = o, s
        return Statement(s, p, _arranged(p, o))

    def value(self, value: NestedValue) -> NestedValue:
        if isinstance(value, Items):
            return items(map(self.value, value.members))
        if not isinstance(value, Expression):
            return value
        renamed = ((OWL + "members" if p == OWL + "distinctMembers" else p, o) for p, o in value.parts)
        parts = [(p, _arranged(p, self.value(o))) for p, o in renamed]
        normal = expression(*parts)
        if normal.is_a(RULE):
            normal, used = normal_rule(normal, self.variables)
            self.variables_used |= used
            return normal
        if normal.is_a(OWL + "Axiom") and (about := annotated_statement(normal)):
            return reified(self.statement(about), [p for p in parts if p[0] not in (TYPE, *ANNOTATED)])
        for kind, predicate in _PAIRWISE.items():
            if normal.is_a(kind) and len(pair := members(normal.get(OWL + "members"))) == 2:
                notes = [part for part in parts if part[0] not in (TYPE, OWL + "members")]
                return reified(Statement(pair[0], predicate, pair[1]), notes)
        return self.construct(parts)

    def construct(self, parts: list[Part]) -> NestedValue:
        bare = [part for part in parts if part[0] != TYPE]
        names = {name for name, _ in bare}
        if OWL + "onProperty" in names:
            if any(part in _ANYTHING for part in bare):
                bare = [(_UNQUALIFIED.get(p, p), o) for p, o in bare if (p, o) not in _ANYTHING]
            return expression((TYPE, OWL + "Restriction"), *bare)
        if names & {OWL + "onDatatype", OWL + "datatypeComplementOf"}:
            return expression((TYPE, DATATYPE), *bare)
        if len(bare) == 1 and bare[0][0] in _CONSTRUCTORS:
            operands = members(bare[0][1])
            if bare[0][0] in _BOOLEAN and len(operands) == 1:
                return operands[0]
            data = (TYPE, DATATYPE) in parts or any(map(self.is_data, operands))
            return expression((TYPE, DATATYPE if data else CLASS), *bare)
        return expression(*parts)

    def is_data(self, value: NestedValue) -> bool:
        if isinstance(value, str):
            return value in self.datatypes or is_builtin_datatype(value)
        return isinstance(value, Literal) or (isinstance(value, Expression) and value.is_a(DATATYPE))
