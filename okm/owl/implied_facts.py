"""Fills in what HermiT's report leaves implicit: it names only the nearest parents, and lists a pair of
individuals only under the narrowest property that relates them."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from okm.owl.namespaces import EQUIVALENT_CLASS, OWL, RESERVED, SUBCLASS, SUBPROPERTY, SWRL, TYPE
from okm.rdf.terms import Triple

T = TypeVar("T")
# A property, and whether it is read forwards.
DirectedProperty = tuple[str, bool]


def closure(given: Sequence[Triple], reported: Sequence[Triple]) -> set[Triple]:
    """The reported facts between names, and all that the class and property hierarchies add."""
    known = _between_names([*given, *reported])
    mirrored = {(o, p, s) for s, p, o in given if p in (EQUIVALENT_CLASS, OWL + "equivalentProperty")}
    closed: set[Triple] = {fact for fact in _between_names(reported) if fact not in mirrored}
    classes = _ancestors(
        [(s, o) for s, p, o in known if p in (SUBCLASS, EQUIVALENT_CLASS)]
        + [(o, s) for s, p, o in known if p == EQUIVALENT_CLASS]
    )
    closed.update((s, SUBCLASS, o) for s, above in classes.items() for o in above if o != s)
    roles = _ancestors(_role_inclusions([*given, *reported]))
    for (name, forwards), wider in roles.items():
        closed.update((name, SUBPROPERTY, o) for o, same_way in wider if forwards and same_way and o != name)
    for s, p, o in known:
        closed.update((s, q, o) if forwards else (o, q, s) for q, forwards in roles.get((p, True), ()))
        if p == TYPE:
            closed.update((s, TYPE, kind) for kind in classes.get(o, ()))
    return closed


def _between_names(facts: Iterable[Triple]) -> list[tuple[str, str, str]]:
    hidden = ("_:", *RESERVED, SWRL)
    return [
        (s, p, o) for s, p, o in facts if isinstance(o, str) and not s.startswith(hidden) and not o.startswith(hidden)
    ]


def _role_inclusions(facts: Sequence[Triple]) -> list[tuple[DirectedProperty, DirectedProperty]]:
    inverted = {s: o for s, p, o in facts if p == OWL + "inverseOf" and s.startswith("_:")}

    def role(node: str) -> DirectedProperty:
        return str(inverted.get(node, node)), node not in inverted

    def reverse(of: DirectedProperty) -> DirectedProperty:
        return of[0], not of[1]

    pairs = []
    for s, p, o in facts:
        if (p, o) == (TYPE, OWL + "SymmetricProperty"):
            pairs.append((role(s), reverse(role(s))))
        elif not isinstance(o, str) or o.startswith(RESERVED):
            continue
        elif p == SUBPROPERTY:
            pairs.append((role(s), role(o)))
        elif p == OWL + "equivalentProperty":
            pairs += [(role(s), role(o)), (role(o), role(s))]
        elif p == OWL + "inverseOf" and s not in inverted:
            pairs += [(role(s), reverse(role(o))), (reverse(role(o)), role(s))]
    return pairs + [(reverse(below), reverse(above)) for below, above in pairs]


def _ancestors(inclusions: Iterable[tuple[T, T]]) -> dict[T, set[T]]:
    parents: dict[T, set[T]] = {}
    for below, above in inclusions:
        parents.setdefault(below, set()).add(above)
    ancestors = {}
    for start in parents:
        reached: set[T] = set()
        waiting = [start]
        while waiting:
            new = parents.get(waiting.pop(), set()) - reached
            reached |= new
            waiting.extend(new)
        ancestors[start] = reached
    return ancestors
