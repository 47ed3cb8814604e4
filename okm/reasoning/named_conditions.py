"""Classes of situations under `rule:`, which give a name to a rule's condition.

Protégé's SWRLTab cannot show a range or an enumeration inside a rule, so the shipped rules name a defined class.
okm puts the definition in the place of the name. The rule then fires in one step, and situations get no extra types.
"""

from okm.owl.axiom_values import is_anonymous
from okm.rdf.layout import local_name
from okm.rdf.terms import Literal, Term, text_of
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OKM, OWL, PREFIXES, RDF, RDFS

_EQUIVALENT, _SWRL = OWL.iri + "equivalentClass", PREFIXES["swrl"]
_CLASS_PREDICATE = _SWRL + "classPredicate"
# The words for a facet, and for its opposite.
_BOUNDS = {
    "minInclusive": ("at least", "below"),
    "minExclusive": ("above", "at most"),
    "maxInclusive": ("at most", "above"),
    "maxExclusive": ("below", "at least"),
}
_DEEPEST = 10


def named_conditions(ontology: Facts) -> dict[Term, Term]:
    """Each such class with its definition. A class that more than the bodies of SWRL rules use is an ordinary one."""
    found: dict[Term, Term] = {}
    for kind, parent in ontology.pairs(RDFS.subClassOf):
        if kind.startswith(PREFIXES["rule"]) and ontology.objects(kind, RDFS.subClassOf) == [parent] == [OKM.Situation]:
            definitions = ontology.objects(kind, _EQUIVALENT)
            if len(definitions) == 1 and is_anonymous(definitions[0]):
                found[kind] = definitions[0]

    conclusions = {atom for _, head in ontology.pairs(_SWRL + "head") for atom in ontology.items(head)}
    used: set[Term] = {o for s, p, o in ontology.triples if o in found and (p != _CLASS_PREDICATE or s in conclusions)}
    for _, query in ontology.pairs(OKM.construct):
        used.update(kind for kind in found if local_name(text_of(kind)) in text_of(query))
    return {kind: definition for kind, definition in found.items() if kind not in used}


def with_conditions_inlined(ontology: Facts) -> Facts:
    """The ontology with each named condition replaced by its definition."""
    conditions = named_conditions(ontology)
    if not conditions:
        return ontology
    return Facts((s, p, conditions.get(o, o)) for s, p, o in ontology.triples if s not in conditions)


def values_in_words(ontology: Facts, values: Term, *, negated: bool = False, depth: int = 0) -> str | None:
    """A data range or an enumeration, such as "at least 4 and at most 50". None if it is too involved for that."""
    if depth > _DEEPEST:
        return None
    about = {p.removeprefix(OWL.iri): found[0] for p, found in ontology.about(values).items()}
    if "equivalentClass" in about and RDFS.iri + "Datatype" in ontology.objects(values, RDF.type):
        return values_in_words(ontology, about["equivalentClass"], negated=negated, depth=depth + 1)
    if "datatypeComplementOf" in about:
        return values_in_words(ontology, about["datatypeComplementOf"], negated=not negated, depth=depth + 1)
    parts: list[str | None] = []
    if "oneOf" in about:
        names = [one.text if isinstance(one, Literal) else local_name(one) for one in ontology.items(about["oneOf"])]
        return ("not " if negated else "") + " or ".join(names)
    if "withRestrictions" in about:
        for restriction in ontology.items(about["withRestrictions"]):
            for facet, (bound, *_) in ontology.about(restriction).items():
                words = _BOUNDS.get(local_name(facet))
                parts.append(words and f"{words[negated]} {text_of(bound)}")
    elif "intersectionOf" in about:
        for part in ontology.items(about["intersectionOf"]):
            if not text_of(part).startswith(PREFIXES["xsd"]):
                parts.append(values_in_words(ontology, part, negated=negated, depth=depth + 1))
    if not parts or None in parts:
        return None
    lower_first = sorted(filter(None, parts), key=lambda part: not part.startswith(("at least", "above")))
    return (" or " if negated else " and ").join(lower_first)


def condition_in_words(ontology: Facts, definition: Term) -> tuple[Term, str] | None:
    """The property of `PROPERTY some VALUES`, and those values in words."""
    property, values = (ontology.one(definition, OWL.iri + name) for name in ("onProperty", "someValuesFrom"))
    words = values and values_in_words(ontology, values)
    return (property, words) if property and words else None
