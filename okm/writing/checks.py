"""Whether the store would still be valid after a change."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain

from okm.errors import InputError, ValidationError
from okm.knowledge.base import Knowledge
from okm.owl.declarations import punning_faults
from okm.querying.confinement import run_with_limits, shared_pool
from okm.rdf.columnar import Quads
from okm.rdf.layout import STATED
from okm.rdf.terms import NUMBERS, Literal, Term, Triple, text_of
from okm.rdf.vocabulary import OKM, RDF, short
from okm.settings import zone_named
from okm.validation.constraints import shown
from okm.validation.shapes import Properties, Shapes, Violation
from okm.writing.change import Change
from okm.writing.delta import Delta
from okm.writing.set_aside import open_reports

_IDENTIFIED = {OKM.User, OKM.Group, OKM.Content, OKM.Service}
_KEYS = (OKM.contextKey, OKM.descriptorKey, OKM.profileKey, OKM.settingKey)
_NUMERIC_ANNOTATIONS = (
    OKM.value,
    OKM.defaultValue,
    *(OKM.iri + name for name in ("minimum", "maximum", "bins")),
)


def stored_shapes(knowledge: Knowledge) -> Shapes:
    return Shapes.of(knowledge.assets)


def validate(knowledge: Knowledge, change: Change, delta: Delta) -> None:
    individuals = {**delta.stored(_affected(knowledge, delta)), **delta.after}
    faults = [
        f"{change.place(found.subject) or _named(found.subject, individuals)}: {found.cause}"
        for found in _violations(knowledge, delta, individuals, knowledge[stored_shapes])
    ]
    if delta.changes_ontology:
        faults += declaration_faults(knowledge, delta)
    if faults:
        raise ValidationError(list(dict.fromkeys(faults)))


def declaration_faults(knowledge: Knowledge, delta: Delta) -> list[str]:
    """A term's other declaration may be outside the ontology: that of a column which an import made."""
    _, come = delta.ontology_edit
    faults = []
    for term in sorted({s for s, p, _ in come if p == RDF.type}):
        clashes = punning_faults((term, RDF.type, kind) for kind in delta.after[term][RDF.type])
        imported = term in delta.before and not knowledge.ontology.about(term)
        remedy = "an import made it a column; undo that (`okm imports undo`), declare it, and import again"
        faults += [f"{clash.partition(';')[0]}: {remedy}" if imported else clash for clash in clashes]
    return faults


def stored_faults(knowledge: Knowledge) -> tuple[int, list[str]]:
    """How many individuals the store holds, and what is wrong with them."""
    individuals: dict[str, dict[str, list[Term]]] = {}
    for s, p, o in knowledge.reader.triples(*STATED):
        individuals.setdefault(s, {}).setdefault(p, []).append(o)
    violations = violations_among(knowledge, individuals, knowledge[stored_shapes])
    faults = [f"{_named(found.subject, individuals)}: {found.cause}" for found in violations]
    return len(individuals), [*faults, *punning_faults(knowledge.ontology.triples), *open_reports(knowledge.reader)]


def violations_among(
    knowledge: Knowledge, individuals: Mapping[str, Properties], shapes: Shapes
) -> Iterator[Violation]:
    """Check some stored individuals, each given with all that is stated of it."""
    delta = Delta(knowledge, Change("validate"))
    delta.after.update(individuals)
    return _violations(knowledge, delta, individuals, shapes)


def _violations(
    knowledge: Knowledge, delta: Delta, individuals: Mapping[str, Properties], shapes: Shapes
) -> Iterator[Violation]:
    def everything() -> Iterable[Triple]:
        stored = delta.staying((*triple, graph) for graph in STATED for triple in knowledge.reader.triples(graph))
        return (quad[:3] for quad in Quads(stored, delta.add, delta.events))

    def run(job: Callable[[], list[Violation]]) -> list[Violation]:
        return run_with_limits(
            shared_pool(knowledge.assets.workspace), "the check against the workspace's own shapes", job
        )

    events = delta.events
    kind = delta.ontology.with_superclasses([OKM.Event])
    links = {step for constraint in shapes.constraints(kind) if constraint.kind for step in constraint.properties}
    named = chain((o for _, _, o, _ in delta.add), *map(events.values, links))
    delta.look_up_types({*individuals, *(term for term in named if isinstance(term, str))})
    yield from shapes.check(individuals, delta.classes_of, everything, [(kind, events)] if events else [], run)
    for property in (OKM.id, *_KEYS):
        yield from _shared_names(knowledge, delta, property)
    for subject, properties in delta.after.items():
        if OKM.ordinal not in properties:
            yield from _unusable(subject, properties)
            ids = list(map(text_of, properties.get(OKM.id, ()))) if knowledge.pseudonym.key else []
            if ids != list(map(knowledge.pseudonym, ids)) and OKM.User in delta.classes_of(subject):
                yield Violation(subject, "this workspace stores users by pseudonym; import them from a table")


def _unusable(subject: str, properties: Properties) -> Iterator[Violation]:
    """Faults that SHACL Core cannot describe."""
    for name in properties.get(OKM.timezone, ()):
        try:
            zone_named(text_of(name))
        except InputError as error:
            yield Violation(subject, str(error), (OKM.timezone,), name)
    for property in _NUMERIC_ANNOTATIONS:
        values = properties.get(property, ())
        if len(values) > 1 or any(not isinstance(value, Literal) or value.datatype not in NUMBERS for value in values):
            yield Violation(subject, f"{short(property)} must be one number", (property,))


def _affected(knowledge: Knowledge, delta: Delta) -> set[str]:
    """The individuals that a change does not mention, and may still make invalid."""
    reclassified: set[str] = set()
    if delta.changes_ontology:
        old, new = knowledge.ontology, delta.ontology
        kinds = {s for s, _, _ in old.triples | new.triples}
        moved = [kind for kind in kinds if old.with_superclasses([kind]) != new.with_superclasses([kind])]
        reclassified = {subject for subject, _ in knowledge.reader.subjects_with(RDF.type, moved, STATED)}
    narrowed = {subject for subject in delta.before if delta.classes_before(subject) - delta.classes_of(subject)}
    referrers = knowledge.reader.referrers(reclassified | narrowed, STATED)
    return (reclassified | referrers) - delta.purged - delta.after.keys()


def _shared_names(knowledge: Knowledge, delta: Delta, property: str) -> Iterator[Violation]:
    """No two users, groups, contents or services have one id, and no two columns or settings one key."""
    holders: dict[Term, list[str]] = {}
    for subject, properties in delta.after.items():
        if property in properties and (property != OKM.id or not _IDENTIFIED.isdisjoint(delta.classes_of(subject))):
            for name in properties[property]:
                holders.setdefault(name, []).append(subject)
    for subject, name in knowledge.reader.subjects_with(property, list(holders), STATED):
        if subject not in delta.after:
            holders[name].insert(0, subject)
    shared = {name: subjects for name, subjects in holders.items() if len(subjects) > 1}
    delta.look_up_types(chain.from_iterable(shared.values()))
    for name, subjects in shared.items():
        first: dict[str, str] = {}
        for subject in subjects:
            for kind in delta.classes_of(subject) & _IDENTIFIED if property == OKM.id else [property]:
                if first.setdefault(kind, subject) != subject:
                    cause = f"{short(property)} {shown(name)} is taken by {short(first[kind])}"
                    yield Violation(subject, cause, (property,), name, rival=first[kind])


def _named(subject: str, individuals: Mapping[str, Properties]) -> str:
    ids = individuals.get(subject, {}).get(OKM.id, ())
    return " ".join([short(subject), *(f"(id {shown(id)})" for id in ids)])
