"""The items table: one content a row."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from okm.importers import Importer, columns
from okm.importers.batch import Batch
from okm.importers.columns import Column
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.context import Moment, column_values
from okm.layout import CATALOGUE_STATED
from okm.tables import Table
from okm.terms import boolean
from okm.vocabulary import OKM

UNDERSTOOD = (
    *("id", "title", "service", "description", "url", "latitude", "longitude"),
    *("created", "activity", "available_from", "available_until", "min_age"),
)
ALIASES = {"item": "id", "item_id": "id", "movie_id": "id", "genres": "genre"}


def read(batch: Batch, path: Path) -> None:
    add(batch, columns.open_table(batch, path, UNDERSTOOD, ALIASES, "descriptor"))


def add(batch: Batch, table: Table) -> None:
    ids = columns.required_ids(table, "id")
    cells = _own_columns(batch, table)
    cells |= columns.field_columns(batch, table, columns.others(table, UNDERSTOOD), "descriptor", "descriptor field")
    services = columns.optional_ids(table, "service", batch.options.service)
    replaced = frozenset(cells)
    for row, (id, service) in enumerate(zip(ids, services, strict=True)):
        iri = batch.item(id)
        batch.describe(
            iri, CATALOGUE_STATED, {p: column[row] for p, column in cells.items()}, table.place, row, replaced
        )
        if service:
            put_in_service(batch, table, row, id, service)


def put_in_service(batch: Batch, table: Table, row: int, id: str, service: str) -> None:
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
        cause = f"item {id!r} is in service {current!r}, not {service!r}; if it is another item, use --prefix"
        raise table.refuse(row, cause)
    batch.individual("service", service)


def _own_columns(batch: Batch, table: Table) -> dict[str, Column]:
    def times(column: str) -> Column:
        return [(moment.literal,) if moment else () for moment in columns.moments(batch, table, column)]

    def ends(column: str) -> Column:
        # Available until a date means through that day.
        found = columns.moments(batch, table, column)
        days = [
            end and (end if end.has_hour or end.local.year == 9999 else Moment(end.local + timedelta(1)))
            for end in found
        ]
        return [(end.literal,) if end else () for end in days]

    def activities(column: str) -> Column:
        field = batch.field("context", "activity", column)
        return column_values(table, column, field, batch.values, lambda _, text: batch.value(field, text, public=True))

    readers: dict[str, tuple[str, Callable[[str], Column]]] = {
        OKM.title: ("title", lambda column: columns.texts(table.ids(column))),
        OKM.description: ("description", lambda column: columns.texts(table.texts(column))),
        OKM.url: ("url", lambda column: columns.texts(table.texts(column))),
        OKM.latitude: ("latitude", lambda column: columns.numerals(table, column)),
        OKM.longitude: ("longitude", lambda column: columns.numerals(table, column)),
        OKM.minimumAge: ("min_age", lambda column: columns.numerals(table, column, whole=True)),
        OKM.created: ("created", times),
        OKM.createdDateOnly: (
            "created",
            lambda column: [
                (boolean(True),) if made and not made.has_hour else () for made in columns.moments(batch, table, column)
            ],
        ),
        OKM.availableFrom: ("available_from", times),
        OKM.availableUntil: ("available_until", ends),
        OKM.madeDuring: ("activity", activities),
    }
    return {property: reader(column) for property, (column, reader) in readers.items() if column in table.columns}


IMPORTER = Importer(read, columns.SUFFIXES)
