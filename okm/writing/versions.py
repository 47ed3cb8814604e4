"""Every change to the ontology is kept in the system graph, as the triples that it removed and added."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import pyoxigraph as ox

from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG, VERSION_OF_COMMIT
from okm.rdf.layout import SYSTEM
from okm.rdf.terms import Literal, Quad, Triple, integer, ntriples, text_of, triple_from_oxigraph
from okm.rdf.vocabulary import BASE

REMOVED, ADDED = LOG + "removed", LOG + "added"


class Version(NamedTuple):
    number: int
    time: str
    message: str
    removed: set[Triple]
    added: set[Triple]


def versions(knowledge: Knowledge) -> list[Version]:
    """All versions, from the first, which is number 1, to the current one."""
    reader, found = knowledge.reader, []
    nodes = sorted(reader.rule_facts([VERSION_OF_COMMIT], [SYSTEM]), key=lambda quad: int(text_of(quad[2])))
    for number, (node, _, sequence, _) in enumerate(nodes, 1):
        facts = knowledge.log.facts(node)
        for commit, _ in reader.subjects_with(LOG + "sequence", [sequence], [SYSTEM]):
            facts |= knowledge.log.facts(commit)
        edit = unpacked(facts["removed"]), unpacked(facts["added"])
        found.append(Version(number, facts.get("time", ""), facts.get("message", ""), *edit))
    return found


def versions_made_by(knowledge: Knowledge, commits: Collection[int]) -> set[int]:
    """The numbers of the versions that these commits made. A commit that left the ontology alone made none."""
    made = sorted(int(text_of(quad[2])) for quad in knowledge.reader.rule_facts([VERSION_OF_COMMIT], [SYSTEM]))
    return {number for number, commit in enumerate(made, 1) if commit in commits}


def triples_at(current: Iterable[Triple], history: list[Version], number: int) -> set[Triple]:
    """The ontology as it was at a version, found by undoing the later ones."""
    triples = set(current)
    for version in reversed(history[number:]):
        triples = triples - version.added | version.removed
    return triples


def version_quads(sequence: int, removed: Iterable[Triple], added: Iterable[Triple]) -> set[Quad]:
    node = f"{BASE}system/ontology/{sequence}"
    facts = {VERSION_OF_COMMIT: integer(sequence), REMOVED: packed(removed), ADDED: packed(added)}
    return {(node, p, o, SYSTEM) for p, o in facts.items()}


def packed(triples: Iterable[Triple]) -> Literal:
    return Literal(ntriples(triples))


def unpacked(text: str) -> set[Triple]:
    return {triple_from_oxigraph(quad) for quad in ox.parse(text, ox.RdfFormat.N_TRIPLES)}
