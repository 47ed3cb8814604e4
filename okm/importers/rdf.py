"""RDF and OWL files. Each subject goes to the graph of its kind, and what is stated already stays."""

from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from itertools import chain
from pathlib import Path

from okm.errors import InputError, listed, nearest
from okm.importers import Importer, schema_org
from okm.importers.import_batch import ImportBatch, context_set_iri
from okm.knowledge.client_graphs import registration
from okm.knowledge.context_facts import merged, moment_of
from okm.knowledge.fields import Fields
from okm.knowledge.people import People
from okm.owl.axiom_values import axioms, is_anonymous, normalise, skolemise
from okm.rdf.layout import (
    CATALOGUE_STATED,
    INFERRED,
    LEARNED,
    ONTOLOGY_INFERRED,
    ONTOLOGY_STATED,
    PERSONAL_STATED,
    STATED,
    SYSTEM,
)
from okm.rdf.terms import (
    DATE,
    DATE_TIME,
    DECIMAL,
    INTEGER,
    NUMBERS,
    Fact,
    Literal,
    Term,
    Triple,
    decimal,
    integer,
    is_blank,
    text_of,
)
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import BASE, OKM, OWL, PREFIXES, RDF, RDFS, short
from okm.reasoning.stored_rules import stored_reasoner
from okm.times import parse_time
from okm.writing.checks import stored_shapes
from okm.writing.client_graph_writes import add_to_own_graph
from okm.writing.column_declarations import DECLARING, MARKERS
from okm.writing.inference import recorded
from okm.writing.ontology_files import as_stored, read_knowledge
from okm.writing.placement import LEARNED_ON_DEMAND, graph_of_kind, keep_people_apart, split

_PUBLIC = {OKM.Descriptor, PREFIXES["skos"] + "Concept"}
_COLUMNS = tuple(PREFIXES[family] for family in MARKERS)
# What a chain of subclasses implies grows with the square of its length.
_MAX_SUPERCLASSES = 500


def read(batch: ImportBatch, path: Path) -> None:
    batch.advance(f"reading {path.name}", 0.02)
    document = read_knowledge(path)
    batch.report.notes += document.notes if document.quads else [f"{path.name} states nothing", *document.notes]
    if any(quad[1] in LEARNED_ON_DEMAND for quad in document.quads):
        batch.report.note("learned concept maps and fitted mmedia2u weights are not imported; build or fit them again")
    # An export marks the graphs that clients made. Any other named graph is merged into okm's.
    own = {quad[0] for quad in document.quads if quad[3] == SYSTEM and quad == registration(quad[0])}
    for graph in own:
        add_to_own_graph(batch.change, graph, [quad[:3] for quad in document.quads if quad[3] == graph])
    apart = {*INFERRED, *LEARNED, SYSTEM, *own}
    quads = [quad for quad in document.quads if quad[3] not in apart]
    add(
        batch,
        path.name,
        [quad[:3] for quad in quads],
        {quad[:3]: quad[3] for quad in quads if quad[3] in STATED},
    )


def add(
    batch: ImportBatch, name: str, triples: Iterable[Triple], graphs: Mapping[Triple, str | None] | None = None
) -> None:
    """`graphs` gives the graph of the triples that the source places in one of okm's own."""
    stored = batch.knowledge.ontology
    schema, data = split(triples, stored.triples)
    batch.report.rows += len(schema) + len(data)
    earlier = {quad[:3] for quad in batch.change.asserted}
    held = {quad[:3] for quad in batch.knowledge.reader.about({s for s, _, _ in schema if not is_blank(s)}, STATED)}
    new = as_stored(schema, stored.triples | earlier | held) if schema else set()
    for triple in new:
        batch.change.asserted.add((*triple, (graphs or {}).get(triple) or _schema_graph(triple, new)))
    ontology = Facts(stored.triples | earlier | new) if new or earlier else stored
    for kind in sorted({s for s, p, _ in new if p == RDFS.subClassOf}):
        if len(ontology.with_superclasses([kind])) > _MAX_SUPERCLASSES:
            raise InputError(f"{name}: {short(kind)} has more than {_MAX_SUPERCLASSES:,} superclasses; flatten them")
    if new:
        batch.report.created["axioms"] += len(axioms(new))
        batch.report.note("HermiT has not checked the new axioms; `okm reason` does, and lists those that do not run")
    data, catalogued = schema_org.add_works(batch, name, data, ontology)
    homes = {triple: CATALOGUE_STATED for triple in data if triple[0] in catalogued}
    add_individuals(batch, name, data, ontology, {**homes, **(graphs or {})})
    keep_people_apart(batch.knowledge, batch.change, ontology)


def add_individuals(
    batch: ImportBatch, name: str, triples: list[Triple], ontology: Facts, graphs: Mapping[Triple, str | None]
) -> None:
    """A property that takes one value replaces the stored one; any other adds to it."""
    knowledge = batch.knowledge
    individuals: dict[str, dict[str, list[Term]]] = {}
    # An export without graph names repeats what is inferred of the ontology's own individuals.
    implied = set(knowledge.reader.triples(ONTOLOGY_INFERRED))
    for s, p, o in skolemise(triples, merge_equal=False):
        if (s, p, o) not in ontology.triples and (s, p, o) not in implied and o != OWL.NamedIndividual:
            individuals.setdefault(s, {}).setdefault(p, []).append(o)
    _refuse_unknown_terms(name, individuals, ontology)
    homes: dict[str, str] = {}
    types: dict[str, list[Term]] = {}
    for s, p, o, graph in knowledge.reader.about(individuals, STATED):
        if p == RDF.type:
            homes[s] = graph
            types.setdefault(s, []).append(o)
    homes |= {s: graph for (s, _, _), graph in graphs.items() if graph and s not in homes}
    people: set[Term] = {*knowledge[People].by_iri}
    people.update(s for s, about in individuals.items() if OKM.User in about.get(RDF.type, ()))
    for s in sorted(individuals, key=lambda s: _order(individuals[s])):
        about = individuals[s]
        classes = ontology.with_superclasses([*about.get(RDF.type, ()), *types.get(s, ())])
        constraints = knowledge[stored_shapes].constraints(classes)
        datatypes = {found.properties[0]: found.datatype for found in constraints if found.datatype}
        facts = {p: [_conformed(batch, p, o, datatypes.get(p)) for o in values] for p, values in about.items()}
        if OKM.Situation in classes:
            facts = _without_inferences(batch, s, facts)
        if OKM.Event in classes and s not in types:
            _complete_event(batch, s, facts)
        single = {p for found in constraints if found.max_count == 1 for p in found.properties} | {OKM.value}
        usual = graph_of_kind(classes) or (PERSONAL_STATED if classes.isdisjoint(_PUBLIC) else CATALOGUE_STATED)
        graph = CATALOGUE_STATED if OKM.value in about else homes.get(s) or usual
        if graph == ONTOLOGY_STATED and (graph_of_kind(classes) or people.intersection(chain(*facts.values()))):
            graph = graph_of_kind(classes) or PERSONAL_STATED
        place = f"{name}: {'[]' if is_anonymous(s) else short(s)}"
        batch.describe(s, graph, facts, lambda _, place=place: place, 0, single & facts.keys())  # type: ignore[misc]
        batch.count(s, "items" if OKM.Content in classes else "individuals")


def _schema_graph(triple: Triple, new: set[Triple]) -> str:
    """A column that an import declared goes back where an import would put it, and so does a chosen setting."""
    subject, property, _ = triple
    is_column = (
        subject.startswith(_COLUMNS) and property in DECLARING and (subject, RDF.type, OWL.ObjectProperty) in new
    )
    return CATALOGUE_STATED if is_column or property == OKM.value else ONTOLOGY_STATED


def _order(about: dict[str, list[Term]]) -> float:
    """Events keep the order that their ordinals had."""
    ordinal = next(iter(about.get(OKM.ordinal, ())), None)
    return int(ordinal.text) if isinstance(ordinal, Literal) and ordinal.text.isdecimal() else float("inf")


def _refuse_unknown_terms(name: str, individuals: dict[str, dict[str, list[Term]]], ontology: Facts) -> None:
    used = {p: s for s, about in individuals.items() for p in about}
    used |= {text_of(kind): s for s, about in individuals.items() for kind in about.get(RDF.type, ())}
    classes = set(ontology.of_type(OWL.iri + "Class"))

    def alike(term: str) -> list[str]:
        is_class = term.removeprefix(OKM.iri)[:1].isupper()
        return [
            short(other)
            for other in ontology.by_subject
            if other.startswith(OKM.iri) and (other in classes) == is_class
        ]

    faults = [
        f"{name}: {short(subject)}: {short(term)} is not in the ontology; {nearest(short(term), alike(term))}"
        for term, subject in sorted(used.items())
        if term.startswith(OKM.iri) and not ontology.about(term)
    ]
    if faults:
        raise InputError(listed(faults))


def _conformed(batch: ImportBatch, property: str, value: Term, datatype: str | None) -> Term:
    """A value as the shapes want it, where only its spelling differs: 5 for 5.0, or "Horror" for that genre."""
    if isinstance(value, str):
        return value
    field = batch.knowledge[Fields].by_property.get(property)
    if field and not field.literal and value.text.strip():
        return batch.value(field, value.text.strip())
    datatype = datatype or (field.range if field else None)
    try:
        if value.datatype in NUMBERS and datatype in (DECIMAL, INTEGER):
            number = Decimal(value.text)
            if number.is_finite() and abs(number) < 10**15 and (datatype == DECIMAL or number == int(number)):
                return decimal(float(number)) if datatype == DECIMAL else integer(int(number))
        if datatype == DATE_TIME and value.datatype in (DATE, DATE_TIME, DATE_TIME + "Stamp"):
            written = parse_time(value.text)
            zone = getattr(written.value, "tzinfo", None) or batch.source_zone
            return moment_of(written, zone, zone).literal
    except (InputError, InvalidOperation):
        return value  # the shapes refuse it, and say where
    return next(o for _, _, o in normalise([(BASE, OKM.value, value)])) if value.datatype in NUMBERS else value


def _complete_event(batch: ImportBatch, iri: str, facts: dict[str, list[Term]]) -> None:
    """An event that is written by hand needs no more than a table's row does."""
    facts.setdefault(OKM.action, [PREFIXES["action"] + "select"])
    time = next(iter(facts.get(OKM.time, ())), None)
    if OKM.situation not in facts and isinstance(time, Literal) and time.datatype == DATE_TIME:
        try:
            moment = moment_of(parse_time(time.text), batch.source_zone, batch.workspace_zone)
        except InputError:
            return
        facts[OKM.situation] = [batch.context_set(OKM.Situation, merged([], moment.facts)) or iri]


def _without_inferences(batch: ImportBatch, iri: str, facts: dict[str, list[Term]]) -> dict[str, list[Term]]:
    """An export that has no graph names mixes what was inferred of a situation with what was stated."""
    given: set[Fact] = {(p, o) for p, values in facts.items() for o in values} - {(RDF.type, OKM.Situation)}
    if iri.startswith(BASE + "data/situation/"):
        for fact in sorted(given, key=str):
            if context_set_iri(OKM.Situation, given) == iri:
                break
            if fact in recorded(batch.knowledge[stored_reasoner], given - {fact}):
                given.remove(fact)
    kept = {p: [o for o in values if (p, o) in given or o == OKM.Situation] for p, values in facts.items()}
    return {p: values for p, values in kept.items() if values}


IMPORTER = Importer(
    read, (".ttl", ".owl", ".rdf", ".owx", ".ofn", ".omn", ".nt", ".nq", ".trig", ".jsonld"), unit="triples"
)
