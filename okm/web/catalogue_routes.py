"""Items, their variants, and imports."""

from typing import Annotated, Any

from flask import Blueprint
from msgspec import Meta
from werkzeug.exceptions import Forbidden, NotFound

from okm.errors import InputError, nearest
from okm.importers import IMPORTERS
from okm.importers.report import Report
from okm.media.roots import is_local, without_path
from okm.summaries import PastImport, UndoneImport
from okm.web.access import Role, caller, engine
from okm.web.json_forms import ItemInput, ItemPage, StoredItem, StoredVariant, VariantInput
from okm.web.routes import Parameters, Routes
from okm.web.schemas import Paged, listed
from okm.web.uploads import FileSuffix, uploaded

blueprint = Blueprint("catalogue", __name__)
route = Routes(blueprint)

_CATALOGUE_KINDS = ("items", "xmltv")
_IN_PLACE = ("photos", "audio")


class OneItem(Parameters, kw_only=True):
    item: str


class OneService(Parameters, kw_only=True):
    service: str


class OneVariant(OneItem, kw_only=True):
    url: str


class Deletion(OneItem, kw_only=True):
    with_events: Annotated[bool, Meta(description="Also delete its events. Without this, having any refuses.")] = False


class Import(Parameters, kw_only=True):
    kind: Annotated[str, Meta(description="As for `okm import`.", examples=["items", "events", "rdf"])]
    format: FileSuffix | None = None
    dry_run: Annotated[bool, Meta(description="Check and report, but store nothing.")] = False
    service: Annotated[str | None, Meta(description="The service of rows that name none.")] = None
    user: Annotated[str | None, Meta(description="The user of rows that name none.")] = None
    prefix: Annotated[str | None, Meta(description="Goes before item and event ids.")] = None
    timezone: Annotated[str | None, Meta(description="The zone of times that carry none.")] = None
    map: Annotated[dict[str, str] | None, Meta(description="Rename a column, as in map.theirs=ours.")] = None
    set: Annotated[dict[str, str] | None, Meta(description="Make a column, as in set.item={artist} - {track}.")] = None
    match: Annotated[str | None, Meta(description="`title` ties events to the catalogue's items by title.")] = None
    sheet: Annotated[str | None, Meta(description="Which sheet of a workbook.")] = None
    columns: Annotated[list[str] | None, Meta(description="The columns of a table that has no header.")] = None
    separator: Annotated[str | None, Meta(description="What separates several values in a cell, besides |.")] = None
    missing: Annotated[list[str] | None, Meta(description="A cell that means unknown.")] = None
    rating_scale: Annotated[str | None, Meta(description="LOW:HIGH, such as 1:10.")] = None
    day_first: Annotated[bool | None, Meta(description="How to read 01/02/2024.")] = None
    mirror: Annotated[bool, Meta(description="Withdraw the items that the file no longer has.")] = False


class Undo(Parameters, kw_only=True):
    id: Annotated[int, Meta(description="As the list of imports gives it.")]
    keep_later: Annotated[bool, Meta(description="Leave in place what later writes rest on.")] = False
    dry_run: bool = False


@route("GET /items", Role.APPLICATION, Role.CATALOGUE, answer=ItemPage)
def page(asked: Paged) -> dict[str, Any]:
    """List the items, in the order of their ids."""
    return engine().items(**asked.given())._asdict()


@route("POST|PUT /items", Role.CATALOGUE, answer=Report)
def put(body: ItemInput | list[ItemInput]) -> dict[str, Any]:
    """Create or update items, all or nothing. A key that is given replaces its values, and null clears them."""
    return engine().put("items", listed(body)).to_json()


@route("GET /item", Role.APPLICATION, Role.CATALOGUE, Role.USER)
def item(asked: OneItem) -> StoredItem:
    """One item."""
    if (found := engine().item(asked.item)) is None:
        raise NotFound(f"there is no item {asked.item!r}")
    return found


@route("DELETE /item", Role.CATALOGUE)
def delete(asked: Deletion) -> None:
    """Delete an item, with its variants and the preferences about it."""
    if asked.with_events and caller().role != Role.ADMIN:
        raise Forbidden("events are the users' data, so with_events takes an admin token")
    if not engine().delete_item(asked.item, with_events=asked.with_events):
        raise NotFound(f"there is no item {asked.item!r}")


@route("DELETE /service")
def delete_service(asked: OneService) -> None:
    """Delete a service that has no items and no events, with the preferences about it."""
    if not engine().delete_service(asked.service):
        raise NotFound(f"there is no service {asked.service!r}")


@route("GET /variants", Role.APPLICATION, Role.CATALOGUE)
def variants(asked: OneItem) -> list[StoredVariant]:
    """The forms in which an item can be delivered."""
    item(asked)
    return [{**row, "url": without_path(row["url"])} for row in engine().variants(asked.item)]


@route("POST|PUT /variants", Role.CATALOGUE, answer=Report)
def put_variants(body: VariantInput | list[VariantInput]) -> dict[str, Any]:
    """Create or update variants, all or nothing."""
    texts = (str(value).strip() for row in listed(body) for cell in row.values() for value in _values(cell))
    if caller().role != Role.ADMIN and any(map(is_local, texts)):
        raise Forbidden("only an admin token may name a file on the server")
    return engine().put("variants", listed(body)).to_json()


def _values(cell: object) -> list[object]:
    return [value for member in cell for value in _values(member)] if isinstance(cell, list) else [cell]


@route("DELETE /variant", Role.CATALOGUE)
def delete_variant(asked: OneVariant) -> None:
    """Delete one of an item's forms."""
    if not engine().delete_variant(asked.item, asked.url):
        raise NotFound(f"item {asked.item!r} has no variant at that address")


@route("POST /imports", Role.CATALOGUE, answer=Report, upload=True)
def import_(asked: Import) -> dict[str, Any]:
    """Import the file that is the body, all or nothing."""
    options = import_options(asked)
    if caller().role != Role.ADMIN and asked.kind not in _CATALOGUE_KINDS:
        raise Forbidden(f"a catalogue token imports {', '.join(_CATALOGUE_KINDS)}; {asked.kind} take an admin token")
    with uploaded(asked.format or next(iter(IMPORTERS[asked.kind].suffixes), "zip").lstrip(".")) as path:
        return {**engine().import_files(asked.kind, path, **options).to_json(), "files": [path.name]}


def import_options(asked: Import) -> dict[str, Any]:
    options: dict[str, Any] = asked.given("kind", "format") | {"uploaded": True}
    if asked.kind not in IMPORTERS:
        raise InputError(f"{asked.kind!r} is not a kind of import; {nearest(asked.kind, IMPORTERS)}")
    if asked.kind in _IN_PLACE:
        raise InputError(f"{asked.kind} are delivered from where they lie; import their folder with `okm import`")
    # Beside a repeated parameter, A,B,C is a list too.
    return options | {name: options[name][0] for name in ("columns", "missing") if len(options.get(name, ())) == 1}


@route("GET /imports")
def imports() -> list[PastImport]:
    """The imports so far."""
    return engine().imports()


@route("POST /imports/undo")
def undo(asked: Undo) -> UndoneImport:
    """Take an import back."""
    return engine().undo_import(**asked.given())
