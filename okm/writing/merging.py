"""Merges two sets of changes that were made to the same version of an ontology."""

from collections.abc import Iterable, Set

from okm.owl.axiom_values import axioms, is_anonymous
from okm.rdf.terms import Literal, Triple, text_of
from okm.rdf.vocabulary import OWL, RDF, RDFS, short
from okm.reasoning.swrl import IMP, SWRL

AxiomTriples = frozenset[Triple]

_VARIABLE = (RDF.type, SWRL + "Variable")


def merged(base: Set[Triple], edited: Set[Triple], stored: Set[Triple]) -> set[Triple]:
    """The stored ontology, with the changes that lead from `base` to `edited`."""
    return _with_used_variables({*stored} - (base - edited) | (edited - base), edited | stored)


def merged_around_edits(base: Set[Triple], new: Set[Triple], stored: Set[Triple]) -> tuple[set[Triple], list[str]]:
    """The same, except that whatever was edited in the store stays as it is. It also names what that held back."""
    edited = {name for axiom in axioms(base - stored) for name in _names(axiom)}
    triples, held_back = {*stored} - (base - new), []
    for axiom in axioms(new - base - stored):
        if clashes := edited & _names(axiom):
            held_back.append(min(clashes))
        else:
            triples |= axiom
    return _with_used_variables(triples, new | stored), sorted(held_back)


def conflicts(base: Set[Triple], edited: Set[Triple], stored: Set[Triple]) -> list[str]:
    """Names the rules, definitions and values that both sides changed, and in different ways."""
    ours, theirs = _Changes(base, edited), _Changes(base, stored)
    found = {name for name in ours.by_name.keys() & theirs.by_name.keys() if ours.by_name[name] != theirs.by_name[name]}
    # An axiom without a name counts as edited if it is replaced by one of its kind.
    for axiom in ours.removed & theirs.removed:
        if not _names(axiom) and ours.added_like(axiom) != theirs.added_like(axiom):
            found.add(_kind(axiom))
    for one, other in ((ours, theirs), (theirs, ours)):
        used = {term for axiom in one.added - other.added for triple in axiom for term in triple}
        found.update(short(term) for term in other.removed_terms - one.removed_terms if term in used)
    return sorted(found)


class _Changes:
    def __init__(self, before: Set[Triple], after: Set[Triple]) -> None:
        self.removed, self.added = _axioms(before - after), _axioms(after - before)
        self.by_name: dict[str, set[AxiomTriples]] = {}
        for axiom in self.removed | self.added:
            for name in _names(axiom):
                self.by_name.setdefault(name, set()).add(axiom)
        described = {s for s, _, _ in after}
        self.removed_terms = {s for axiom in self.removed for s, _, _ in axiom if not is_anonymous(s)} - described

    def added_like(self, axiom: AxiomTriples) -> set[AxiomTriples]:
        return {other for other in self.added if not _names(other) and _kind(other) == _kind(axiom)}


def _axioms(triples: Iterable[Triple]) -> set[AxiomTriples]:
    return set(axioms(triple for triple in triples if triple[1:] != _VARIABLE))


def _names(axiom: AxiomTriples) -> set[str]:
    """What an axiom is the only version of: a rule with some label, a term's definition, or a term's data value."""
    rules = {s for s, p, o in axiom if (p, o) == (RDF.type, IMP)}
    names = set()
    for s, p, o in axiom:
        if s in rules and p == RDFS.label:
            names.add(f"rule {text_of(o)}")
        elif is_anonymous(s):
            continue
        elif isinstance(o, Literal):
            names.add(f"the {short(p)} of {short(s)}" + (f" ({o.language})" if o.language else ""))
        elif p == OWL.iri + "equivalentClass" and is_anonymous(o):
            names.add(f"the definition of {short(s)}")
    return names


def _kind(axiom: AxiomTriples) -> str:
    named = [f"the {short(p)} of {short(s)}" for s, p, _ in axiom if not is_anonymous(s)]
    is_rule = any(triple[1:] == (RDF.type, IMP) for triple in axiom)
    return "a rule without a label" if is_rule else min(named, default="an axiom about several terms")


def _with_used_variables(triples: set[Triple], declaring: Set[Triple]) -> set[Triple]:
    """Rules share their variables, so a variable is declared for as long as any rule uses it."""
    used = {o for _, _, o in triples}
    variables = {triple for triple in declaring if triple[1:] == _VARIABLE}
    return triples - variables | {triple for triple in variables if triple[0] in used}
