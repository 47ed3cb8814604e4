"""The state of one import: the change that it is building, its report, and the IRIs of the ids that it has met."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast
from zoneinfo import ZoneInfo

from okm.importers.report import ImportOptions, Report
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.fields import Field, Fields, Values, default_range
from okm.knowledge.people import People
from okm.knowledge.unlisted import Unlisted
from okm.rdf.columnar import PropertyColumn
from okm.rdf.layout import CATALOGUE_STATED, PERSONAL_STATED, STATED, digest_iri, individual_iri, property_iri
from okm.rdf.terms import DECIMAL, Fact, Literal, Term, text_of, written
from okm.rdf.vocabulary import OKM, OWL, PREFIXES, RDF, RDFS
from okm.settings import Settings, zone_named
from okm.writing.change import Change, Description, RowLocator
from okm.writing.column_declarations import declaration, property_kind
from okm.writing.delta import Delta

T = TypeVar("T")

_SETS_KEPT = 20_000
_KINDS = {
    "user": (OKM.User, PERSONAL_STATED),
    "group": (OKM.Group, PERSONAL_STATED),
    "item": (OKM.Content, CATALOGUE_STATED),
    "service": (OKM.Service, CATALOGUE_STATED),
}


class ImportBatch:
    """Importers describe individuals here. A user, item, service, column or value is created when first named."""

    def __init__(self, knowledge: Knowledge, settings: Settings, kind: str, options: ImportOptions) -> None:
        self.knowledge, self.options = knowledge, options
        self.change = Change(f"import {kind}")
        self.report = Report(kind, options.dry_run)
        self.workspace_zone: ZoneInfo = zone_named(settings.timezone)
        self.source_zone = zone_named(options.timezone) if options.timezone else self.workspace_zone
        self.values = knowledge[Values]
        self.item_services: dict[str, str] = {}
        """The service that this import gives each item."""
        self.new_zones: dict[str, ZoneInfo] = {}
        """The time zone that this import gives each user, by IRI."""
        self.latest = knowledge
        """The knowledge with the parts that are stored so far. `knowledge` stays as it was before the import."""
        self.part_writer: Callable[[], None] | None = None
        """It is set where an import can be stored in parts, and still be all or nothing."""
        self.expired = 0
        """The number of events that were left out as too old."""
        self.folder: Path | None = None
        """The folder that the user gave, while one of its files is read. None if the user gave the file itself."""
        self._kept: dict[object, Any] = {}
        self.restated: set[str] = set()
        """The stored individuals that the import names again, such as known events. Undo must keep them for it."""
        self._fields = {family: dict(fields) for family, fields in knowledge[Fields].by_key.items()}
        self._named: dict[tuple[str, str], str] = {}
        self._values: dict[tuple[str, str, bool | None], str] = {}
        self._share = 0.0
        self._replaced: dict[str, frozenset[str]] = {}
        self._counted: dict[str, str] = {}
        self._sets: dict[tuple[str, frozenset[Fact]], str] = {}

    def kept(self, build: Callable[[Knowledge], T]) -> T:
        """Return `build(knowledge)`, which is called once for this import, however many files it has."""
        if build not in self._kept:
            self._kept[build] = build(self.knowledge)
        return cast(T, self._kept[build])

    def advance(self, doing: str, share: float) -> None:
        """Tell the caller what is being done, and how much is finished. The share never falls."""
        self._share = max(self._share, share)
        if self.options.progress:
            self.options.progress(doing, self._share)

    def store_part(self) -> None:
        """Store what has been described so far and free its memory, if the import can be stored in parts."""
        if self.part_writer:
            self.part_writer()

    def start_part(self) -> None:
        """Begin a new change, once the last one is stored."""
        self.change = Change(self.change.message)
        self._counted.clear()

    def forget_items(self) -> None:
        """Free the memory for the items of the stored parts. The import must not name them again."""
        self._named = {key: iri for key, iri in self._named.items() if key[0] != "item"}
        self._values.clear()
        self.item_services.clear()

    def leave_out(self, iris: Collection[str]) -> None:
        """Take individuals out of the change. A later part that names one of them describes it again."""
        for iri in iris:
            del self.change.descriptions[iri]
            self._counted.pop(iri, None)
        self._named = {key: iri for key, iri in self._named.items() if iri not in iris}
        self._values = {key: iri for key, iri in self._values.items() if iri not in iris}
        self._sets = {key: iri for key, iri in self._sets.items() if iri not in iris}

    def zone_of(self, user: str) -> ZoneInfo | None:
        """The user's own time zone, as this import leaves it."""
        if self.new_zones and (zone := self.new_zones.get(self._named.get(("user", user), ""))):
            return zone
        person = self.knowledge[People].by_id.get(user)
        return person.zone if person else None

    def describe(
        self,
        iri: str,
        graph: str,
        facts: Mapping[str, Iterable[Term]],
        places: RowLocator | None = None,
        row: int = 0,
        replaces: Collection[str] = (),
    ) -> None:
        """Add facts about an individual. The stored values of the properties in `replaces` are removed."""
        description = self.change.descriptions.setdefault(iri, Description(graph, {}))
        if iri in self._unlisted:
            replaces = {*replaces, OKM.unlisted}  # the catalogue has it now
        if places:
            description.places, description.row = places, row
        description.replaces = {*description.replaces, *replaces} if description.replaces else replaces
        for property, values in facts.items():
            if values:
                description.add(property, values)

    def describe_rows(
        self, iris: Sequence[str], graph: str, columns: Mapping[str, PropertyColumn], places: RowLocator
    ) -> None:
        """Describe one individual for each row. The columns replace stored values, and the import's rows add up."""
        properties = frozenset(columns)
        for row, iri in enumerate(iris):
            # What an earlier row has replaced may be stored by now, and must not be replaced again.
            earlier = self._replaced.get(iri)
            self._replaced[iri] = earlier | properties if earlier else properties
            facts = {property: cells[row] for property, cells in columns.items()}
            self.describe(iri, graph, facts, places, row, properties - earlier if earlier else properties)

    @property
    def brings_names(self) -> bool:
        """Whether the change may create a column, user, item, service or value."""
        return any(
            not description.new and (OKM.id in description.facts or RDFS.label in description.facts)
            for description in self.change.descriptions.values()
        )

    def count(self, iri: str, what: str) -> None:
        """Have the report say whether this individual was created, updated or already known."""
        self._counted[iri] = what

    def tally(self, delta: Delta) -> None:
        """Add the counted individuals to the report, according to what the change does to them."""
        report = self.report
        for iri, what in self._counted.items():
            counter = report.updated if iri in delta.before else report.created if iri in delta.after else report.known
            counter[what] += 1

    def individual(self, kind: str, id: str) -> str:
        """The user, group, item or service with this id."""
        iri = self._named.get((kind, id))
        if iri is None:
            iri = self._existing(kind, id)
            if iri is None:
                stored = self.knowledge.pseudonym(id) if kind == "user" else id
                iri = individual_iri(kind, stored)
                category = self._categories.get(id.casefold()) if kind == "service" else None
                kinds = [_KINDS[kind][0], *([category] if category else [])]
                self.describe(iri, _KINDS[kind][1], {RDF.type: kinds, OKM.id: [Literal(stored)]})
            else:
                self.restated.add(iri)
            self._named[kind, id] = iri
            self.count(iri, kind + "s")
        return iri

    def item(self, id: str) -> str:
        return self.individual("item", self.options.prefix + id)

    def named_items(self) -> dict[str, str]:
        """The IRIs of the items that the import has named so far, by their ids."""
        return {id: iri for (kind, id), iri in self._named.items() if kind == "item"}

    def find_field(self, family: str, key: str) -> Field | None:
        return self._fields[family].get(key)

    def keys(self, family: str) -> list[str]:
        return list(self._fields[family])

    def field(self, family: str, key: str, label: str, *, numeric: bool = False) -> Field:
        if key not in self._fields[family]:
            literal = numeric or family in ("profile", "detail")
            kind = DECIMAL if numeric else default_range(family, literal)
            field = Field(family, key, property_iri(family, key), kind, literal)
            facts = {**property_kind(literal), RDFS.label: Literal(label), **declaration(family, key)}
            facts |= {RDFS.iri + "range": DECIMAL} if numeric else {}
            self.describe(field.property, CATALOGUE_STATED, {p: [o] for p, o in facts.items()})
            self._fields[family][key] = field
        return self._fields[family][key]

    def value(self, field: Field, text: str, *, public: bool | None = None) -> str:
        """The context value or descriptor that a cell names. By default a new descriptor is public, and a new context
        value is not."""
        if iri := self._values.get((field.property, text, public)):
            return iri
        iri = self._values[field.property, text, public] = self.values.iri(field, text)
        if not self.values.is_a(iri, field.range):
            described = iri in self.values.names or iri in self.change.descriptions
            personal = field.family == "context" if public is None else not public
            self.describe(
                iri,
                PERSONAL_STATED if personal else CATALOGUE_STATED,
                {RDF.type: [field.range], OKM.id: [] if described else [Literal(text)]},
            )
            self.count(iri, "context values" if personal and field.family == "context" else "descriptors")
        return iri

    def context_set(self, kind: str, facts: Iterable[Fact]) -> str | None:
        """The Situation or Condition that has exactly these values. Events with equal contexts share one."""
        key = (kind, frozenset(facts))
        if key[1] and key not in self._sets:
            self._sets[key], description = self.knowledge[_context_sets](*key)
            self.change.descriptions[self._sets[key]] = Description(PERSONAL_STATED, dict(description))
        return self._sets.get(key)

    def stored_values(self, subjects: Iterable[str], property: str) -> dict[str, Term]:
        return dict(self.knowledge.reader.values_of(subjects, property, STATED))

    def _existing(self, kind: str, id: str) -> str | None:
        knowledge = self.knowledge
        if kind == "user":
            person = knowledge[People].by_id.get(id)
            return person.iri if person else None
        if kind == "group":
            return knowledge[People].groups.get(id)
        index, by_id = (
            (knowledge.items, knowledge[Catalogue].by_id)
            if kind == "item"
            else (knowledge.services, knowledge[Services].by_id)
        )
        return index.keys[by_id[id]] if id in by_id else None

    @cached_property
    def _unlisted(self) -> Collection[str]:
        """Events may describe an item too, but that does not put it in the catalogue."""
        return () if self.report.kind == "events" else frozenset(self.knowledge[Unlisted].iris)

    @cached_property
    def _categories(self) -> dict[str, str]:
        ontology = self.knowledge.ontology
        return {
            text_of(label).casefold(): kind
            for kind in ontology.of_type(OWL.iri + "Class")
            if kind != OKM.Service and OKM.Service in ontology.with_superclasses([kind])
            for property in (PREFIXES["skos"] + "altLabel", RDFS.label)
            for label in ontology.objects(kind, property)
        }


def _context_sets(_: Knowledge) -> Callable[[str, frozenset[Fact]], tuple[str, Mapping[str, tuple[Term, ...]]]]:
    """A cached function from a context's values to its IRI and facts, since the same few contexts recur."""

    @lru_cache(_SETS_KEPT)
    def described(kind: str, facts: frozenset[Fact]) -> tuple[str, Mapping[str, tuple[Term, ...]]]:
        description = Description(PERSONAL_STATED, {RDF.type: (kind,)})
        for property, value in facts:
            description.add(property, [value])
        return context_set_iri(kind, facts), description.facts

    return described


def context_set_iri(kind: str, facts: Iterable[Fact]) -> str:
    return digest_iri(kind.removeprefix(OKM.iri).lower(), *sorted(f"{p} {written(o)}" for p, o in facts))
