"""The items table: one content a row."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path

from okm.errors import InputError
from okm.importers import Importer, similar_names
from okm.importers.import_batch import ImportBatch
from okm.importers.tables import numeric_columns, table_columns
from okm.importers.tables.column_mapping import ITEM_ALIASES, USER_ALIASES
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.classification import AgeRatings
from okm.knowledge.context_facts import Moment, column_values
from okm.rdf.columnar import PropertyColumn
from okm.rdf.layout import CATALOGUE_STATED
from okm.rdf.terms import NUMBERS, Literal, boolean
from okm.rdf.vocabulary import OKM
from okm.tables import SUFFIXES, Table
from okm.tables.column_names import column_name
from okm.tables.numerals import readings

UNDERSTOOD = (
    *("id", "title", "service", "description", "url", "latitude", "longitude"),
    *("created", "activity", "available_from", "available_until", "min_age", "duration_seconds", "embedding"),
    *("image", "available_in"),
)
ALIASES = {
    **dict.fromkeys(("item", *ITEM_ALIASES), "id"),
    **dict.fromkeys(("name", "movie_title", "track_name", "song_name"), "title"),
    **dict.fromkeys(("synopsis", "overview", "summary"), "description"),
    **dict.fromkeys(("lon", "lng"), "longitude"),
    **{"lat": "latitude", "minimum_age": "min_age", "artist_name": "artist", "album_name": "album"},
    **{
        field + ending: field
        for field in ("genre", "actor", "director", "artist", "album")
        for ending in ("s", ".name", "s.name")
    },
}

# Earlier releases stored these columns as descriptors. New values replace those too.
_ONCE_DESCRIPTORS = ("duration_seconds", "image", "available_in")

# A long table is read and stored in parts of this many rows, which bounds the memory that its items take.
PART_ROWS = 25_000


def read(batch: ImportBatch, path: Path) -> None:
    table = table_columns.open_table(batch, path, UNDERSTOOD, ALIASES, "descriptor")
    known = frozenset(["id", "user", *USER_ALIASES])
    who = [header for column, header in table.headers.items() if column_name(column, known) in known - {"id"}]
    chosen = "id" in {*batch.options.map.values(), *batch.options.set}
    if who and "id" in table.columns and column_name(table.headers["id"], known) != "id" and not chosen:
        raise InputError(
            f"{table.name}: with {who[0]!r} and {table.headers['id']!r}, this looks like events; import it as events, "
            f"or if each row is an item, give --map '{table.headers['id']}=id'"
        )
    add(batch, table)


def add(batch: ImportBatch, table: Table) -> None:
    # Vectors are checked against those of all the other items, so their table stays whole.
    for number, part in enumerate([table] if "embedding" in table.columns else table.parts(PART_ROWS)):
        if number:
            table_columns.store_part(batch, table, number * PART_ROWS)
        _add_part(batch, part)


def _add_part(batch: ImportBatch, table: Table) -> None:
    ids = table_columns.required_ids(table, "id")
    describe(batch, table, [batch.item(id) for id in ids])
    services = table_columns.optional_ids(table, "service", batch.options.service)
    for row, (id, service) in enumerate(zip(ids, services, strict=True)):
        if service:
            put_in_service(batch, id, service, partial(table.refuse, row))


def describe(batch: ImportBatch, table: Table, iris: Sequence[str]) -> None:
    """Describe each row's item by all the columns except id and service."""
    cells = _own_columns(batch, table)
    if "embedding" in table.columns:
        cells[OKM.embedding] = numeric_columns.vectors(batch, table, "embedding", set(iris))
    if "duration_seconds" in table.columns:
        cells[OKM.durationSeconds] = numeric_columns.durations(table, "duration_seconds")
    for column in _ONCE_DESCRIPTORS:
        if column in table.columns and (former := batch.find_field("descriptor", column)):
            cells[former.property] = [()] * len(table)
    others = table_columns.others(table, UNDERSTOOD)
    for column in others:
        if not batch.find_field("descriptor", column) and table.finding(numeric_columns.holds_measurements, column):
            batch.field("descriptor", column, table.headers[column], numeric=True)
    cells |= table_columns.field_columns(batch, table, others, "descriptor", "descriptor field")
    for column in others:
        if (field := batch.find_field("descriptor", column)) and field.range in NUMBERS:
            batch.report.roles[table.headers[column]] = "number"
    batch.describe_rows(iris, CATALOGUE_STATED, cells, table.place)


def put_in_service(batch: ImportBatch, id: str, service: str, refuse: Callable[[str], InputError]) -> None:
    """An item gets its service once. A different one is most likely a different item with the same id."""
    iri = batch.item(id)
    current = batch.item_services.get(iri)
    if current is None:
        catalogue = batch.knowledge[Catalogue]
        code = catalogue.by_id.get(batch.options.prefix + id)
        stored = None if code is None else batch.knowledge[Services].ids.get(int(catalogue.service[code]))
        current = batch.item_services[iri] = stored or service
        if stored is None:
            batch.describe(iri, CATALOGUE_STATED, {OKM.service: [batch.individual("service", service)]})
    if current != service:
        remedy = f"if it is another item, use --prefix, or else --service {current!r}"
        remedy = remedy if batch.report.files else "leave the service out, or give another item its own id"
        raise refuse(f"item {id!r} is in service {current!r}, not {service!r}; {remedy}")
    batch.individual("service", service)


def _own_columns(batch: ImportBatch, table: Table) -> dict[str, PropertyColumn]:
    def times(column: str) -> PropertyColumn:
        return [(moment.literal,) if moment else () for moment in table_columns.moments(batch, table, column)]

    def ends(column: str) -> PropertyColumn:
        # Available until a date means through that day.
        found = table_columns.moments(batch, table, column)
        days = [
            end and (end if end.has_hour or end.local.year == 9999 else Moment(end.local + timedelta(1)))
            for end in found
        ]
        return [(end.literal,) if end else () for end in days]

    def activities(column: str) -> PropertyColumn:
        field = batch.field("context", "activity", column)
        return column_values(table, column, field, batch.values, lambda _, text: batch.value(field, text, public=True))

    def ages(column: str) -> PropertyColumn:
        """12+, FSK 16 and PG-13 are ages too."""

        def age(text: str) -> str:
            found = None if not text or readings(text) else batch.kept(AgeRatings).age("", text)
            return text if found is None else str(found)

        return table_columns.numerals(table.respelled(column, age), column, whole=True)

    readers: dict[str, tuple[str, Callable[[str], PropertyColumn]]] = {
        OKM.title: ("title", lambda column: table_columns.texts(table.ids(column))),
        OKM.description: ("description", lambda column: table_columns.texts(table.texts(column))),
        OKM.url: ("url", lambda column: table_columns.texts(table.texts(column))),
        OKM.image: ("image", lambda column: table_columns.texts(table.texts(column))),
        OKM.availableIn: ("available_in", lambda column: [tuple(map(Literal, cell)) for cell in table.lists(column)]),
        OKM.latitude: ("latitude", lambda column: table_columns.numerals(table, column)),
        OKM.longitude: ("longitude", lambda column: table_columns.numerals(table, column)),
        OKM.minimumAge: ("min_age", ages),
        OKM.created: ("created", times),
        OKM.createdDateOnly: (
            "created",
            lambda column: [
                (boolean(True),) if made and not made.has_hour else ()
                for made in table_columns.moments(batch, table, column)
            ],
        ),
        OKM.availableFrom: ("available_from", times),
        OKM.availableUntil: ("available_until", ends),
        OKM.madeDuring: ("activity", activities),
    }
    return {property: reader(column) for property, (column, reader) in readers.items() if column in table.columns}


IMPORTER = Importer(read, SUFFIXES, similar_names.note, recursive=True)
