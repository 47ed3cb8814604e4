"""What the importers of feeds, photos, audio and MPEG-7 share.

Each reads its files into `Work` values and passes them to `add`. At the end, `store` gives each work an item id, and
replaces what an earlier import stored about it.
"""

import math
import mimetypes
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from okm.errors import InputError
from okm.importers.import_batch import ImportBatch
from okm.importers.tables import table_columns
from okm.importers.tables.items import put_in_service
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.context_facts import Moment, moment_of
from okm.knowledge.fields import Parameters
from okm.rdf.layout import CATALOGUE_STATED, STATED, digest_iri, local_name, value_iri
from okm.rdf.terms import Literal, Term, boolean, decimal, integer, text_of
from okm.rdf.vocabulary import OKM, RDF, Namespace
from okm.tables.table_limits import MAX_ID_CHARACTERS
from okm.times import WrittenTime


class MEDIA(Namespace, prefix="okm"):
    byteSize: str
    importedAs: str
    origin: str
    runningSeconds: str


class Form(NamedTuple):
    """One variant of a work. A measure that is not positive counts as unknown, since feeds write length="0"."""

    modality: str
    url: str
    format: str | None = None
    kbps: float | None = None
    width: float | None = None
    height: float | None = None
    fps: float | None = None
    size: float | None = None
    seconds: float | None = None


MEASURES = {
    "kbps": OKM.kbps,
    "width": OKM.width,
    "height": OKM.height,
    "fps": OKM.fps,
    "size": MEDIA.byteSize,
    "seconds": MEDIA.runningSeconds,
}
MODALITIES = ("video", "audio", "image", "text")
_APPLICATION_TYPES = {
    **dict.fromkeys(("x-mpegurl", "vnd.apple.mpegurl", "dash+xml", "x-shockwave-flash", "mp4"), "video"),
    **dict.fromkeys(("pdf", "epub+zip", "xhtml+xml"), "text"),
    "ogg": "audio",
}
_WHOLE = ("width", "height", "size")
_LARGEST_MEASURE = 1e15


@dataclass
class Work:
    """A feed's entry, a photo, a track or an MPEG-7 content, before it becomes an item."""

    place: str
    """Where it was read, for messages."""
    ids: Sequence[str]
    """Candidate ids, shortest first. The work gets the first that no other work has."""
    fingerprints: Sequence[object] = ()
    """A stored item that shares one of these is the same work. If there are none, the first id decides."""
    location: str | None = None
    """Where its file is. An item that was imported from the same location is the same work, whatever its id."""
    title: str | None = None
    description: str | None = None
    url: str | None = None
    created: Moment | None = None
    point: tuple[float, float] | None = None
    activities: Sequence[str] = ()
    min_age: int | None = None
    available_from: Moment | None = None
    available_until: Moment | None = None
    service: str | None = None
    default_service: str | None = None
    """The service to use if neither the operator nor the source names one."""
    descriptors: Mapping[str, Iterable[str]] = field(default_factory=dict)
    """Descriptor values by field. They replace the stored values of those fields."""
    facts: Mapping[str, Sequence[Term]] = field(default_factory=dict)
    """Other values by property. They replace the stored ones too."""
    clears: Collection[str] = ()
    """Properties whose stored values are removed even if the work has no new ones."""
    forms: Sequence[Form] | None = None
    """Its variants. None leaves the stored variants as they are."""

    def places(self, _: int) -> str:
        return self.place

    def refuse(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")


def _works(_: Knowledge) -> list[Work]:
    return []


def add(batch: ImportBatch, work: Work) -> None:
    """Queue a work for `store`."""
    if len(work.ids[0]) > MAX_ID_CHARACTERS:
        raise work.refuse(f"its id is longer than {MAX_ID_CHARACTERS:,} characters")
    batch.kept(_works).append(work)
    batch.report.rows += 1


def local_moment(batch: ImportBatch, written: WrittenTime) -> Moment:
    table_columns.note_zone(batch, getattr(written.value, "tzinfo", None) is None)
    return moment_of(written, batch.source_zone, batch.workspace_zone)


def flagged_age(batch: ImportBatch, explicit: bool) -> int:
    """The minimum age that the settings give to content that is flagged as explicit, or as clean."""
    return math.ceil(batch.knowledge[Parameters]["explicit_age" if explicit else "clean_age"])


def format_of(url: str) -> str | None:
    return mimetypes.guess_type("file." + url.partition("?")[0].rpartition(".")[2])[0]


def modality_of(format: str | None, url: str) -> str | None:
    """The modality by the media type, or else by the URL's file extension."""
    for type in (format, format_of(url)):
        family, _, rest = (type or "").lower().partition("/")
        if family in MODALITIES:
            return family
        if rest in _APPLICATION_TYPES:
            return _APPLICATION_TYPES[rest]
    return None


def number(text: str | None) -> float | None:
    try:
        return float(text or "")
    except ValueError:
        return None


def measure(name: str, value: float | None) -> tuple[Term, ...]:
    """The RDF value of one of MEASURES, or no value if it is unknown."""
    if not (value and 0 < value < _LARGEST_MEASURE):
        return ()
    return (integer(math.ceil(value)) if name in _WHOLE else decimal(round(value, 3)),)


def store(batch: ImportBatch) -> None:
    """Add the queued works to the batch. If one work was read twice, the later reading counts."""
    ids = _IdAssigner(batch, batch.kept(_works))
    works = {ids.of(work): work for work in batch.kept(_works)}
    for id, work in works.items():
        _describe(batch, id, work)
        service = batch.options.service or work.service or (None if id in ids.read_before else work.default_service)
        if service:
            put_in_service(batch, id, service, work.refuse)
    _replace_variants(batch, {batch.item(id): work for id, work in works.items() if work.forms is not None})
    if times := [work.created.local for work in works.values() if work.created]:
        batch.report.first, batch.report.last = min(times), max(times)


def _origins(batch: ImportBatch, *fingerprints: object) -> list[Literal]:
    # Digests, since the address of a private feed is a secret.
    return [
        Literal(local_name(digest_iri("origin", batch.options.prefix, fingerprint)))
        for fingerprint in fingerprints
        if fingerprint
    ]


class _IdAssigner:
    """Gives each work an id.

    Every camera has an IMG_0001.JPG and many feeds have an entry 1, so a work whose id is taken gets a longer one.
    """

    def __init__(self, batch: ImportBatch, works: Sequence[Work]) -> None:
        self._batch = batch
        knowledge, prefix = batch.knowledge, batch.options.prefix
        codes = knowledge[Catalogue].by_id
        located = [origin for work in works for origin in _origins(batch, work.location)]
        items = {item for item, _ in knowledge.reader.subjects_with(MEDIA.origin, located, STATED)}
        items.update(knowledge.items.keys[codes[prefix + id]] for w in works for id in w.ids if prefix + id in codes)
        ids = {item: text_of(id).removeprefix(prefix) for item, id in batch.stored_values(items, OKM.id).items()}
        self._origins: dict[str, set[Term]] = {}
        self._by_origin: dict[Term, str] = {}
        for item, origin in sorted(knowledge.reader.values_of(items, MEDIA.origin, STATED)):
            self._origins.setdefault(ids[item], set()).add(origin)
            self._by_origin[origin] = ids[item]
        self.read_before = set(self._origins)

    def of(self, work: Work) -> str:
        here = _origins(self._batch, work.location)
        origins = {*here, *_origins(self._batch, *work.fingerprints)}
        id = self._by_origin.get(here[0]) if here else None
        if id is None:
            same = [id for id in work.ids if origins & self._origins.get(id, set())]
            free = [id for id in work.ids if id not in self._origins or not work.fingerprints]
            id = (same or free or work.ids[-1:])[0]
            if id != work.ids[0] and not same:
                self._batch.report.note("some ids belong to other items already, so longer ones were given")
        self._origins.setdefault(id, set()).update(origins)
        self._by_origin.update(dict.fromkeys(here, id))
        return id


def _describe(batch: ImportBatch, id: str, work: Work) -> None:
    made, point = work.created, work.point
    given: dict[str, Term | None] = {
        OKM.title: Literal(work.title) if work.title else None,
        OKM.description: Literal(work.description) if work.description else None,
        OKM.url: Literal(work.url) if work.url else None,
        OKM.created: made and made.literal,
        OKM.createdDateOnly: boolean(True) if made and not made.has_hour else None,
        OKM.latitude: point and decimal(point[0]),
        OKM.longitude: point and decimal(point[1]),
        OKM.minimumAge: None if work.min_age is None else integer(work.min_age),
        OKM.availableFrom: work.available_from and work.available_from.literal,
        OKM.availableUntil: work.available_until and work.available_until.literal,
    }
    facts: dict[str, Sequence[Term]] = {property: [term] for property, term in given.items() if term}
    facts |= work.facts
    if made or OKM.created in work.clears:
        facts.setdefault(OKM.createdDateOnly, [])
    if length := measure("seconds", max((form.seconds or 0 for form in work.forms or ()), default=0)):
        facts[OKM.durationSeconds] = length
    if work.activities:
        facts[OKM.madeDuring] = work.activities
    if origins := _origins(batch, work.location, *work.fingerprints):
        facts[MEDIA.origin] = origins
    for key, values in work.descriptors.items():
        names = [name for name in map(str.strip, values) if name]
        if names or batch.find_field("descriptor", key):
            declared = batch.field("descriptor", key, key)
            facts[declared.property] = [batch.value(declared, name) for name in names]
    batch.describe(batch.item(id), CATALOGUE_STATED, facts, work.places, 0, {*facts, *work.clears})


def _replace_variants(batch: ImportBatch, works: Mapping[str, Work]) -> None:
    """Store the works' variants. Only those that the same kind of import made earlier are removed."""
    kind = Literal(batch.report.kind)
    stored = {variant for variant, _ in batch.knowledge.reader.subjects_with(OKM.variantOf, works, STATED)}
    stale = {variant for variant, maker in batch.stored_values(stored, MEDIA.importedAs).items() if maker == kind}
    replaced = {OKM.modality, OKM.format, *MEASURES.values()}
    for item, work in works.items():
        forms: dict[str, Form] = {}
        for form in work.forms or ():
            # Feeds list one file in several ways, each of which may know something more.
            first = forms.get(form.url, form)
            forms[form.url] = Form._make(one or other for one, other in zip(first, form, strict=True))
        for url, form in forms.items():
            iri = digest_iri("variant", item, url)
            facts: dict[str, Sequence[Term]] = {
                RDF.type: [OKM.Variant],
                OKM.variantOf: [item],
                OKM.url: [Literal(url)],
                OKM.modality: [value_iri("modality", form.modality)],
                OKM.format: [Literal(form.format)] if form.format else [],
                MEDIA.importedAs: [] if iri in stored else [kind],
            }
            facts |= {property: measure(name, getattr(form, name)) for name, property in MEASURES.items()}
            batch.describe(iri, CATALOGUE_STATED, facts, work.places, 0, replaced)
            batch.count(iri, "variants")
            stale.discard(iri)
    batch.change.deleted |= stale
    if stale:
        batch.report.note(f"variants that their source no longer lists, and that go: {len(stale):,}")
