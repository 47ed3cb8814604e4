"""Keeps a descriptor in the personal graph for as long as only preferences name it.

The value of a preference is free text, and the catalogue can be read by anyone with a `sparql` token.
"""

from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.knowledge.private_values import PrivateValues
from okm.rdf.layout import CATALOGUE_STATED, PERSONAL_STATED, STATED, SYSTEM
from okm.rdf.terms import Term, boolean
from okm.writing.change import Change

MIGRATED = (LOG + "migrations", LOG + "privateDescriptors", boolean(True), SYSTEM)
"""Marks a workspace whose catalogue holds no preference texts. Version 0.1.0 stored them there."""


def publish_when_used(knowledge: Knowledge, change: Change) -> None:
    """Add to a change the move into the catalogue of each private descriptor that an item or an axiom now names."""
    described = {iri: said for iri, said in change.descriptions.items() if said.graph != PERSONAL_STATED}
    asserted = [quad for quad in change.asserted if quad[3] != PERSONAL_STATED]
    if not (described or asserted) or not (private := knowledge[PrivateValues].descriptors):
        return
    named: set[Term] = {*described, *(quad[0] for quad in asserted), *(quad[2] for quad in asserted)}
    for said in described.values():
        named.update(*said.facts.values())
    restated = {quad[:3] for quad in asserted if quad[0] in private}
    for s, p, o, graph in knowledge.reader.about(private.intersection(named) - change.deleted, [PERSONAL_STATED]):
        if (s, p, o, graph) not in change.retracted:
            change.retracted.add((s, p, o, graph))
            if (s, p, o) not in restated:
                change.asserted.add((s, p, o, CATALOGUE_STATED))


def is_migrated(knowledge: Knowledge) -> bool:
    return MIGRATED in set(knowledge.reader.about([MIGRATED[0]], [SYSTEM]))


def migration(knowledge: Knowledge) -> Change:
    """Move the descriptors that nothing public uses into the personal graph.

    One that no preference names goes too, since its preference may have been deleted or its user erased.
    """
    unused = [term for (term,) in knowledge.reader.select("store/unused-descriptors", graphs=STATED)]
    facts = set(knowledge.reader.about(unused, [CATALOGUE_STATED]))
    return Change(
        "move preferences' texts out of the catalogue",
        retracted=facts,
        asserted={(s, p, o, PERSONAL_STATED) for s, p, o, _ in facts},
        system_add={MIGRATED},
        infer_again=bool(facts),
    )
