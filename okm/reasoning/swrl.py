"""Compiles a SWRL rule, whatever the order of its atoms."""

import re
from dataclasses import dataclass

from okm.rdf.layout import local_name
from okm.rdf.terms import Term, text_of
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OWL, PREFIXES, RDF
from okm.reasoning import builtins
from okm.reasoning.expressions import GraphPattern, consequences, directed, sparql
from okm.reasoning.rule import Pattern, Rule, UnsupportedError, is_variable

SWRL = PREFIXES["swrl"]
IMP = SWRL + "Imp"
SAME_AS = OWL.iri + "sameAs"
_PREDICATES = ("classPredicate", "propertyPredicate", "dataRange", "builtin")


@dataclass(frozen=True)
class _Atom:
    kind: str
    predicate: Term
    arguments: tuple[Term, ...]


def compile_swrl(ontology: Facts, node: str, name: str) -> Rule:
    variables = _variables(ontology)
    atoms = _atoms(ontology, ontology.one(node, SWRL + "body"), variables)
    body, tests = GraphPattern(ontology), []
    # Properties go first: they bind the variables that an enumerated class then only has to test.
    for atom in sorted(atoms, key=lambda atom: atom.kind == "ClassAtom"):
        if atom.kind == "ClassAtom":
            body.member(atom.arguments[0], atom.predicate)
        elif atom.kind.endswith("PropertyAtom"):
            body.link(atom.arguments[0], atom.predicate, atom.arguments[1])
        else:
            tests.append(atom)
    while tests:
        waiting = [atom for atom in tests if not _add_test(body, atom)]
        if len(waiting) == len(tests):
            unbound = min(text_of(slot) for atom in waiting for slot in _unbound(body, atom))
            raise UnsupportedError(f"no class or property atom gives {unbound} a value")
        tests = waiting
    head = [
        pattern
        for atom in _atoms(ontology, ontology.one(node, SWRL + "head"), variables)
        for pattern in _concluded(ontology, atom)
    ]
    if not head:
        raise UnsupportedError("it concludes nothing")
    return body.rule(name, (node, RDF.type, IMP), head)


def _variables(ontology: Facts) -> dict[Term, Term]:
    names: dict[Term, Term] = {}
    for iri in ontology.of_type(SWRL + "Variable"):
        name = "?" + re.sub(r"\W", "_", local_name(iri).rpartition(":")[2], flags=re.ASCII).lstrip("_")
        names[iri] = f"{name}_{len(names)}" if name == "?" or name in names.values() else name
    return names


def _atoms(ontology: Facts, head: Term | None, variables: dict[Term, Term]) -> list[_Atom]:
    atoms = []
    for node in ontology.items(head):
        kinds = [text_of(kind).removeprefix(SWRL) for kind in ontology.objects(node, RDF.type)]
        kind = next((kind for kind in kinds if kind.endswith("Atom") and kind != "Atom"), "")
        predicate = next(filter(None, (ontology.one(node, SWRL + name) for name in _PREDICATES)), None)
        arguments = ontology.items(ontology.one(node, SWRL + "arguments")) or [
            argument for name in ("argument1", "argument2") for argument in ontology.objects(node, SWRL + name)
        ]
        expected = {"ClassAtom": 1, "DataRangeAtom": 1, "BuiltinAtom": len(arguments) or 1}.get(kind, 2)
        if not kind or len(arguments) != expected or not (predicate or "Individual" in kind):
            raise UnsupportedError("one of its atoms lacks a type, a predicate or an argument")
        atoms.append(_Atom(kind, predicate or "", tuple(variables.get(slot, slot) for slot in arguments)))
    return atoms


def _unbound(body: GraphPattern, atom: _Atom) -> list[Term]:
    return [slot for slot in atom.arguments if is_variable(slot) and slot not in body.bound]


def _add_test(body: GraphPattern, atom: _Atom) -> bool:
    """Add a test or a computation to the body, if the variables that it needs have values by now."""
    unbound, slots = _unbound(body, atom), [sparql(slot) for slot in atom.arguments]
    if atom.kind == "BuiltinAtom":
        builtin = text_of(atom.predicate)
        slots = [body.value(slot, as_text=builtins.reads_text(builtin)) for slot in atom.arguments]
        expression, computes = builtins.expression(builtin, slots), builtins.computes(builtin)
        if computes and unbound == [atom.arguments[0]]:
            body.assign(slots[0], expression)
        elif builtin == builtins.SWRLB + "equal" and len(unbound) == 1:
            body.assign(slots[1], slots[0])
        elif unbound:
            return False
        else:
            body.require(f"{slots[0]} = {expression}" if computes else expression)
    elif atom.kind == "DataRangeAtom":
        if unbound:
            return False
        body.require(body.in_range(atom.arguments[0], atom.predicate))
    else:
        # Individuals are different unless owl:sameAs links them: ids are unique names.
        same = f"{slots[0]} (<{SAME_AS}>|^<{SAME_AS}>)* {slots[1]}"
        if atom.kind == "SameIndividualAtom" and len(unbound) == 1:
            other = slots[1] if unbound[0] == atom.arguments[0] else slots[0]
            body.lines.append(f"{other} (<{SAME_AS}>|^<{SAME_AS}>)* {text_of(unbound[0])} .")
            body.bound.add(unbound[0])
        elif unbound:
            return False
        else:
            sign = "" if atom.kind == "SameIndividualAtom" else "!"
            body.require(f"{sign}({slots[0]} = {slots[1]} || EXISTS {{ {same} }})")
        body.reads.add(SAME_AS)
    return True


def _concluded(ontology: Facts, atom: _Atom) -> list[Pattern]:
    first, last = atom.arguments[0], atom.arguments[-1]
    if atom.kind == "ClassAtom":
        patterns, whole = consequences(ontology, first, atom.predicate)
        if not whole:
            raise UnsupportedError("its head is a class expression that names no fact to add")
        return patterns
    if atom.kind.endswith("PropertyAtom"):
        return [directed(ontology, first, atom.predicate, last)]
    if atom.kind in ("SameIndividualAtom", "DifferentIndividualsAtom"):
        return [(first, SAME_AS if atom.kind == "SameIndividualAtom" else OWL.iri + "differentFrom", last)]
    raise UnsupportedError("a built-in or a data range cannot be a conclusion; move it to the body")
