"""RDF molecules, which are sets of triples linked by blank nodes, and Skolem IRIs for those blank nodes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from okm.owl.canonical import canonical_form, digest
from okm.owl.namespaces import GENID
from okm.rdf.terms import Term, Triple, is_blank

_LABEL = re.compile(r"[0-9a-z-]+")


def skolemise(triples: Iterable[Triple], *, merge_equal: bool) -> list[Triple]:
    """Names each blank node after its molecule, so that an axiom has the same IRIs in every file.

    Equal molecules become one if `merge_equal`; otherwise the copies are numbered.
    """
    distinct = list(dict.fromkeys(triples))
    names: dict[str, str] = {}
    copies: Counter[str] = Counter()
    for molecule in _molecules(distinct, ("_:",))[1]:
        name, nodes = canonical_form(molecule)
        copies[name] += 1
        copy = "" if merge_equal or copies[name] == 1 else f"-{copies[name]}"
        names.update((node, f"{GENID}{name}-{index}{copy}") for index, node in enumerate(nodes))
    if not names:
        return distinct
    named = ((names.get(s, s), p, names.get(o, o) if isinstance(o, str) else o) for s, p, o in distinct)
    return list(dict.fromkeys(named))


def deskolemise(triples: Iterable[Triple]) -> Iterator[Triple]:
    for s, p, o in triples:
        yield _blank(s) if s.startswith(GENID) else s, p, unskolemised(o)


def unskolemised(term: Term) -> Term:
    return _blank(term) if isinstance(term, str) and term.startswith(GENID) else term


def is_anonymous(term: Term) -> bool:
    """Whether the term is a blank node or stands in for one."""
    return is_blank(unskolemised(term))


def axioms(triples: Iterable[Triple]) -> list[frozenset[Triple]]:
    """The molecules of the triples, skolemised or not. A triple between names is one by itself."""
    plain, joined = _molecules(triples, ("_:", GENID))
    return [*(frozenset([triple]) for triple in dict.fromkeys(plain)), *map(frozenset, joined)]


def _blank(iri: str) -> str:
    # RDF/XML wants a label that starts with a letter.
    name = iri.removeprefix(GENID)
    return "_:g" + (name if _LABEL.fullmatch(name) else digest([name]))


def _molecules(triples: Iterable[Triple], anonymous: tuple[str, ...]) -> tuple[list[Triple], list[list[Triple]]]:
    parents: dict[str, str] = {}

    def root(node: str) -> str:
        while (parent := parents.setdefault(node, node)) != node:
            parents[node] = parents[parent]
            node = parents[node]
        return node

    plain, held = [], []
    for triple in triples:
        s, _, o = triple
        if isinstance(o, str) and o.startswith(anonymous):
            if s.startswith(anonymous):
                parents[root(o)] = root(s)
            held.append((o, triple))
        elif s.startswith(anonymous):
            held.append((s, triple))
        else:
            plain.append(triple)
    joined: dict[str, list[Triple]] = {}
    for node, triple in held:
        joined.setdefault(root(node), []).append(triple)
    return plain, list(joined.values())
