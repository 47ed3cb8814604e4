"""Makes items of the works in schema.org data, such as a Movie or a PodcastEpisode.

A work keeps its IRI and all its facts. The few that okm's policies and answers read are also given as columns of the
items table.
"""

import re
from collections.abc import Iterator

from okm.errors import InputError
from okm.importers.import_batch import ImportBatch
from okm.importers.tables import items
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.classification import AgeRatings
from okm.knowledge.durations import parse_duration
from okm.rdf.layout import STATED, digest_iri, individual_iri
from okm.rdf.terms import Literal, Term, Triple, is_blank, text_of, written
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OKM, OWL, RDF, short
from okm.tables import Table

_SCHEMA = re.compile(r"https?://schema\.org/(\w+)")
# The types that are items, by the service that they go to unless the import names one.
_WORKS = {
    "Movies": "Movie",
    "TV": "TVEpisode TVSeries TVClip Episode",
    "Music": "MusicRecording MusicAlbum MusicVideoObject",
    "Podcasts": "PodcastEpisode PodcastSeries",
    "Radio": "RadioEpisode RadioSeries",
    "News": "NewsArticle ReportageNewsArticle OpinionNewsArticle AnalysisNewsArticle Article BlogPosting",
    "Books": "Book Audiobook ComicIssue ShortStory",
    "Games": "VideoGame Game",
    "Videos": "VideoObject Clip",
    "Works": "CreativeWork AudioObject Course Recipe Photograph Painting Sculpture VisualArtwork ScholarlyArticle",
}
_SERVICE_OF = {kind: service for service, kinds in _WORKS.items() for kind in kinds.split()}
_UP, _DOWN = ("partOfSeason", "partOfSeries", "inAlbum", "isPartOf"), ("episode", "episodes", "track", "containsSeason")
# The value of one of these is a form or an extra of a work, and no item of its own.
_MEDIA = ("trailer", "video", "audio", "associatedMedia", "encoding", "recordingOf")
# What people have said of a work is not put in the catalogue, which callers with no access to people can read.
_OPINIONS = ("review", "reviews", "comment")
_SAME_AS = OWL.iri + "sameAs"
_MOST_NESTING = 20


class _Data:
    """A file's facts about individuals. schema.org's terms are looked up by name, under http or https alike."""

    def __init__(self, triples: list[Triple]) -> None:
        self.facts = Facts(triples)
        self._by_name: dict[tuple[Term, str], list[Term]] = {}
        self._pointing: dict[tuple[Term, str], list[Term]] = {}
        for subject, property, value in triples:
            if name := _name_of(property):
                self._by_name.setdefault((subject, name), []).append(value)
                self._pointing.setdefault((value, name), []).append(subject)

    def values(self, node: Term, *names: str) -> list[Term]:
        return [value for name in names for value in sorted(self._by_name.get((node, name), ()), key=written)]

    def pointing_to(self, node: Term, *names: str) -> list[Term]:
        return [subject for name in names for subject in self._pointing.get((node, name), ())]

    def types(self, node: Term) -> list[str]:
        kinds = self.facts.objects(node, RDF.type) if isinstance(node, str) else ()
        return sorted(filter(None, (_name_of(text_of(kind)) for kind in kinds)))

    def texts(self, node: Term, *names: str) -> list[str]:
        """A value that is a thing, such as a Person or a PropertyValue, gives its name or value."""
        found = []
        for value in self.values(node, *names):
            inner = self.values(value, "value", "name") if isinstance(value, str) else ()
            if (term := next(iter(inner), value)) and not is_blank(term) and text_of(term).strip():
                found.append(text_of(term).strip())
        return found

    def text(self, node: Term, *names: str) -> str | None:
        return next(iter(self.texts(node, *names)), None)

    def containers(self, node: Term) -> list[Term]:
        """The season, series or album that a work is in, the nearest first."""
        found = [node]
        for inner in found:
            outer = [*self.values(inner, *_UP), *self.pointing_to(inner, *_DOWN)]
            found += [one for one in dict.fromkeys(outer) if one not in found][: _MOST_NESTING - len(found)]
        return found[1:]


def add_works(batch: ImportBatch, name: str, triples: list[Triple], ontology: Facts) -> tuple[list[Triple], set[str]]:
    """Describe the works as items. It returns the triples to import, and the subjects that belong in the catalogue."""
    if not any(property == RDF.type and _name_of(text_of(kind)) for _, property, kind in triples):
        return triples, set()
    data = _Data(triples)
    works = list(_works(data, ontology))
    twins = _items_linked_to(batch, data, works)
    renamed: dict[Term, str] = {}
    added: list[Triple] = []
    rows: dict[str, dict[str, object]] = {}
    for work in works:
        row = _row(batch, data, work)
        iri = twins.get(work) or _item_for(batch, name, data, work, row, added)
        if iri != work and not is_blank(work):
            # The item is known by another IRI. It takes the work's facts, and keeps its own title and columns.
            added.append((iri, _SAME_AS, work))
            added += [(iri, p, o) for p, values in data.facts.about(work).items() if _name_of(p) for o in values]
            continue
        renamed[work] = iri
        if rows.setdefault(iri, row).get("title") != row.get("title"):
            titles = f"{rows[iri].get('title')!r} and {row.get('title')!r}"
            raise InputError(f"{name}: {titles} have the same identifier or url; give each work its own")
        for other in data.values(work, "sameAs"):
            if isinstance(other, str) and not is_blank(other):
                added.append((iri, _SAME_AS, other))
    _describe(batch, name, rows)
    things = _things_of(data, works)
    for thing in things:
        if is_blank(thing):
            renamed[thing] = digest_iri("thing", _identity(data, thing, depth=3))
    kept = [(renamed.get(s, s), p, renamed.get(o, o)) for s, p, o in [*triples, *added]]
    return list(dict.fromkeys(kept)), {renamed.get(thing, thing) for thing in things}


def _name_of(term: str) -> str | None:
    found = _SCHEMA.fullmatch(term)
    return found[1] if found else None


def _works(data: _Data, ontology: Facts) -> Iterator[str]:
    """A series or an album is an item only where the file has none of its parts."""
    for node in sorted(data.facts.by_subject):
        if not _SERVICE_OF.keys().isdisjoint(data.types(node)):
            is_item_already = OKM.Content in ontology.with_superclasses(data.facts.objects(node, RDF.type))
            has_parts = data.values(node, *_DOWN) or data.pointing_to(node, *_UP)
            if not (is_item_already or has_parts or data.pointing_to(node, *_MEDIA)):
                yield node


def _items_linked_to(batch: ImportBatch, data: _Data, works: list[str]) -> dict[Term, str]:
    """For each work that is no item itself, the item that owl:sameAs links it to, in the store or in the file."""
    knowledge, named = batch.knowledge, [work for work in works if not is_blank(work)]
    links = [(s, o) for s, p, o in data.facts.triples if p == _SAME_AS]
    links += [*knowledge.reader.subjects_with(_SAME_AS, named, STATED)]
    links += [*knowledge.reader.values_of(named, _SAME_AS, STATED)]

    def is_item(term: Term) -> bool:
        return isinstance(term, str) and (_stored_id(batch, term) is not None or bool(data.facts.objects(term, OKM.id)))

    pairs = [*links, *((other, one) for one, other in links)]
    return {twin: text_of(item) for item, twin in sorted(pairs, key=str) if is_item(item) and not is_item(twin)}


def _stored_id(batch: ImportBatch, iri: str) -> str | None:
    catalogue, code = batch.knowledge[Catalogue], batch.knowledge.items.get(iri)
    id = catalogue.ids[code] if 0 <= code < catalogue.size else None
    return id if id and catalogue.by_id.get(id) == code else None


def _row(batch: ImportBatch, data: _Data, work: str) -> dict[str, object]:
    """The work's columns in the items table."""
    row: dict[str, object] = {
        "title": data.text(work, "name", "headline"),
        "description": data.text(work, "description", "abstract"),
        "url": data.text(work, "url"),
        "genre": data.texts(work, "genre", "articleSection"),
        "episode": data.text(work, "episodeNumber"),
        "duration_seconds": parse_duration(data.text(work, "duration", "timeRequired") or ""),
    }
    for container in [work, *data.containers(work)]:
        row["season"] = row.get("season") or data.text(container, "seasonNumber")
        if any(kind.endswith("Series") for kind in data.types(container)) and container != work:
            row["series"] = data.text(container, "name")
        # An episode that has no image, rating or genre of its own has those of its series.
        row["image"] = row.get("image") or _image(data, container)
        row["genre"] = row["genre"] or data.texts(container, "genre")
        ages = [batch.kept(AgeRatings).age("", rating) for rating in data.texts(container, "contentRating")]
        if row.get("min_age") is None:
            row["min_age"] = max((age for age in ages if age is not None), default=None)
    if year := re.match(r"\d{4}\b", data.text(work, "datePublished", "dateCreated", "copyrightYear") or ""):
        row["year"] = int(year[0])
    return {column: cell for column, cell in row.items() if cell not in (None, [])}


def _image(data: _Data, work: Term) -> str | None:
    """A web address, which is given by itself or as an ImageObject."""
    for image in data.values(work, "image", "thumbnailUrl", "thumbnail"):
        for address in (*data.values(image, "contentUrl", "url"), image):
            if text_of(address).lower().startswith(("http://", "https://")) and not is_blank(address):
                return text_of(address)
    return None


def _item_for(
    batch: ImportBatch, name: str, data: _Data, work: str, row: dict[str, object], added: list[Triple]
) -> str:
    """The IRI of the work's item. What makes it an item is appended to `added`."""
    if _stored_id(batch, work) is not None:
        return work
    titled = " ".join(str(row[column]) for column in ("series", "season", "episode", "title", "year") if column in row)
    own = data.text(work, "identifier") or (None if is_blank(work) else work) or data.text(work, "url") or titled
    if not own:
        raise InputError(f"{name}: a {data.types(work)[0]} has no identifier, @id, url or name; give it one")
    catalogue, id = batch.knowledge[Catalogue], batch.options.prefix + own
    if (code := catalogue.by_id.get(id)) is not None:
        stored, given = (catalogue.titles[code] or "").casefold(), str(row.get("title", "")).casefold()
        if not is_blank(work) and stored not in given and given not in stored:
            raise InputError(
                f"{name}: {short(work)} has the id {id!r}, which is that of {catalogue.titles[code]!r}; "
                "if it is another item use --prefix, or else link the two with owl:sameAs"
            )
        return batch.knowledge.items.keys[code]
    iri = individual_iri("item", id) if is_blank(work) else work
    if (earlier := batch.kept(_new_items).setdefault(id, iri)) != iri:
        raise InputError(f"{name}: {short(earlier)} and {short(iri)} both have the id {id!r}; give each its own")
    service = batch.options.service or next(_SERVICE_OF[kind] for kind in data.types(work) if kind in _SERVICE_OF)
    added += [(iri, RDF.type, OKM.Content), (iri, OKM.id, Literal(id))]
    added.append((iri, OKM.service, batch.individual("service", service)))
    return iri


def _new_items(_: object) -> dict[str, str]:
    """The IRI that this import has given to each id."""
    return {}


def _describe(batch: ImportBatch, name: str, rows: dict[str, dict[str, object]]) -> None:
    """An empty cell would clear a stored value, so the rows that have the same columns make a table of their own."""
    by_columns: dict[tuple[str, ...], list[str]] = {}
    for iri, row in rows.items():
        by_columns.setdefault(tuple(row), []).append(iri)
    for columns, iris in by_columns.items():
        if columns:
            items.describe(batch, Table.from_records(name, [rows[iri] for iri in iris], known=columns), iris)


def _things_of(data: _Data, works: list[str]) -> list[str]:
    """The people, series and other things that the works lead to, where schema.org's types are all that they have."""
    found = dict.fromkeys(works)
    pending = list(works)
    while pending:
        node = pending.pop()
        about = data.facts.about(node)
        linked = [value for property in about if _name_of(property) not in _OPINIONS for value in about[property]]
        for value in [*linked, *data.pointing_to(node, *_DOWN)]:
            is_new = isinstance(value, str) and value not in found and data.facts.about(value)
            if is_new and len(data.types(value)) == len(data.facts.objects(text_of(value), RDF.type)):
                found[text_of(value)] = None
                pending.append(text_of(value))
    return list(found)[len(works) :]


def _identity(data: _Data, node: Term, depth: int) -> str:
    """What makes two things without an IRI the same, so that two films share their director."""
    if not isinstance(node, str) or not is_blank(node):
        return written(node)
    kinds = data.types(node)
    is_part_of_a_work = any(kind in _SERVICE_OF or kind.endswith("Season") for kind in kinds)
    if (name := data.text(node, "name")) and not is_part_of_a_work:
        return f"{kinds} {name}"
    about = data.facts.about(node).items() if depth else ()
    return str(sorted(f"{p} {_identity(data, o, depth - 1)}" for p, values in about for o in values))
