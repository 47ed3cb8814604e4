"""Which graph a triple from an RDF file belongs in."""

from collections.abc import Collection, Iterable

from okm.knowledge.base import Knowledge
from okm.owl.axiom_values import axioms, is_anonymous
from okm.owl.declarations import evident_declarations
from okm.owl.nested_values import Statement
from okm.rdf.layout import CATALOGUE_STATED, PERSONAL_STATED, STATED
from okm.rdf.terms import Term, Triple, text_of
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OKM, OWL, PREFIXES, RDF, RDFS
from okm.writing.change import Change

_LANGUAGES = (OWL.iri, RDFS.iri, RDF.iri, PREFIXES["swrl"])
_NOT_SCHEMA = {
    *(RDF.iri + name for name in ("type", "first", "rest", "value")),
    *(RDFS.iri + name for name in ("label", "comment", "seeAlso", "isDefinedBy", "Resource")),
    *(OWL.iri + name for name in ("NamedIndividual", "Thing", "sameAs", "differentFrom", "deprecated", "versionInfo")),
}
_PERSONAL = {
    *(OKM.User, OKM.Group, OKM.Event, OKM.Situation),
    *(OKM.Preference, OKM.Condition, OKM.Schedule, OKM.Presence),
    *(OKM.iri + name for name in ("ScheduleEntry", "Playlist", "HeldItem", "Note", "Account")),
}
_CATALOGUE = {OKM.Content, OKM.Service, OKM.Variant, OKM.iri + "Broadcast", OKM.iri + "MediaServer"}
_LEARNED_KINDS = {OKM.ContextWeight, OKM.iri + "BlendWeight", OKM.iri + "MadeVariant"}
_CORPUS = OKM.iri + "corpus"
LEARNED_ON_DEMAND = {_CORPUS, OKM.iri + "leastSquaresValue"}
_LEARNED = {
    *(OKM.reward, OKM.dislikes, OKM.leftUnfinished, OKM.learnedRepeats, *LEARNED_ON_DEMAND),
    *(OKM.iri + name for name in ("fittedThrough", "fittedEvents", "fittedBasis", "textModel", "textVector")),
}


def _unlearned(triples: Collection[Triple]) -> list[Triple]:
    """An export without graph names holds what okm learned among what was stated. That must not come back as stated."""
    nodes = {s for s, p, o in triples if p == _CORPUS or (p == RDF.type and o in _LEARNED_KINDS)}
    return [(s, p, o) for s, p, o in triples if s not in nodes and p not in _LEARNED]


def graph_of_kind(classes: Collection[str]) -> str | None:
    """Where people and what they do, or what they are offered, always go. None for any other kind."""
    if not _PERSONAL.isdisjoint(classes):
        return PERSONAL_STATED
    return None if _CATALOGUE.isdisjoint(classes) else CATALOGUE_STATED


def personal_among(knowledge: Knowledge, triples: Collection[Triple], ontology: Facts) -> dict[Term, frozenset[str]]:
    """The people, events, preferences and the like among the triples' terms, each with its classes."""
    terms = {term for s, p, o in triples for term in (s, o) if isinstance(term, str)}
    kinds: dict[str, list[Term]] = {}
    stored = knowledge.reader.values_of(terms, RDF.type, STATED)
    for s, kind in [*stored, *((s, o) for s, p, o in triples if p == RDF.type)]:
        kinds.setdefault(s, []).append(kind)
    classes = {s: ontology.with_superclasses(found) for s, found in kinds.items()}
    return {s: found for s, found in classes.items() if graph_of_kind(found) == PERSONAL_STATED}


def keep_people_apart(knowledge: Knowledge, change: Change, ontology: Facts) -> None:
    """`item :likedBy user` is about the user too, and so does not go where the rest of the item does."""
    described = change.descriptions.items()
    links = [
        (s, p, o)
        for s, said in described
        if said.graph != PERSONAL_STATED
        for p, values in said.facts.items()
        for o in values
        if p != RDF.type and isinstance(o, str)
    ]
    types = [
        (o, RDF.type, kind)
        for _, _, o in links
        if (said := change.descriptions.get(o))
        for kind in said.facts.get(RDF.type, ())
    ]
    personal = personal_among(knowledge, [*links, *types], ontology)
    for s, p, o in links:
        if o in personal:
            facts = change.descriptions[s].facts
            facts[p] = tuple(value for value in facts[p] if value != o)
            change.asserted.add((s, p, o, PERSONAL_STATED))


def split(triples: Iterable[Triple], stored: Collection[Triple]) -> tuple[list[Triple], list[Triple]]:
    """The triples that are axioms, rules or about classes and properties; and those about individuals."""
    triples = _unlearned(dict.fromkeys(triples))

    def is_schema(p: str, o: Term) -> bool:
        key = text_of(o) if p == RDF.type else p
        return key == OKM.SparqlRule or (key.startswith(_LANGUAGES) and key not in _NOT_SCHEMA)

    # An individual may belong to a class expression without being part of the schema.
    subjects = {s for s, p, o in triples if is_schema(p, o)}
    schema: list[Triple] = []
    data: list[Triple] = []
    for molecule in axioms([triple for triple in triples if is_anonymous(triple[0]) or is_anonymous(triple[2])]):
        side = schema if any(s in subjects for s, _, _ in molecule) else data
        side += molecule
    for triple in triples:
        if not (is_anonymous(triple[0]) or is_anonymous(triple[2])):
            (schema if triple[0] in subjects else data).append(triple)
    # Editors declare the well-known annotation properties that individuals use, which adds nothing.
    uses = [Statement(s, p, o) for p, (s, o) in {p: (s, o) for s, p, o in data}.items()]
    evident = {(s, p, o) for s, p, o in evident_declarations(uses) if o != OWL.NamedIndividual}
    return [triple for triple in schema if triple not in evident or triple in stored], data
