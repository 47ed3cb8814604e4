"""The normal form of a SWRL rule. The OWL API keeps neither a rule's IRI nor the order of its atoms."""

from collections import Counter

from okm.owl.namespaces import LABEL, RULE, SWRL, TYPE, VARIABLES, local_name
from okm.owl.nested_values import Expression, Items, NestedValue, expression, items, key, members, parts_within
from okm.rdf.terms import Literal, Triple

BODY, HEAD = SWRL + "body", SWRL + "head"
RULE_PARTS = (TYPE, BODY, HEAD)
_ARGUMENTS = (SWRL + "argument1", SWRL + "argument2", SWRL + "arguments")
_READING_ORDER = [
    SWRL + kind + "Atom"
    for kind in (
        *("Class", "IndividualProperty", "DatavaluedProperty"),
        *("SameIndividual", "DifferentIndividuals", "DataRange", "Builtin"),
    )
]


def anonymous_rules(triples: list[Triple]) -> list[Triple]:
    """Makes each rule with an IRI a blank node. The IRI's last part is the label of a rule without one."""
    named = {s for s, p, o in triples if p == TYPE and o == RULE and not s.startswith("_:")}
    if not named:
        return triples
    named.difference_update(o for _, _, o in triples)
    nodes = {iri: f"_:rule-{index}" for index, iri in enumerate(sorted(named))}
    unlabelled = named.difference(s for s, p, _ in triples if p == LABEL)
    return [
        *((nodes.get(s, s), p, o) for s, p, o in triples),
        *((nodes[iri], LABEL, Literal(local_name(iri))) for iri in sorted(unlabelled)),
    ]


def normal_rule(rule: Expression, variables: set[str]) -> tuple[Expression, set[str]]:
    """The rule with its atoms in order and its variables in Protégé's namespace, and those variables."""
    used = {value for _, value in parts_within(rule) if isinstance(value, str) and value in variables}
    sharing = Counter(map(local_name, used))
    names = {old: VARIABLES + local_name(old) if sharing[local_name(old)] == 1 else old for old in used}

    def renamed(value: NestedValue) -> NestedValue:
        if isinstance(value, Items):
            return items(map(renamed, value.members))
        if isinstance(value, Expression):
            return expression(*((p, renamed(o) if p in _ARGUMENTS else o) for p, o in value.parts))
        return names.get(value, value) if isinstance(value, str) else value

    parts = [
        (p, items(sorted(set(map(renamed, members(o))), key=_place)))
        if p in (BODY, HEAD) and isinstance(o, Items)
        else (p, o)
        for p, o in rule.parts
    ]
    return expression(*parts), set(names.values())


def _place(atom: NestedValue) -> tuple[int, str]:
    kind = atom.get(TYPE) if isinstance(atom, Expression) else None
    return next((index for index, known in enumerate(_READING_ORDER) if known == kind), -1), key(atom)
