"""Catalogue: finding an item, and editing it and its variants."""

from flask import Blueprint, Response, render_template, request, url_for
from werkzeug.exceptions import NotFound

from okm.errors import InputError
from okm.importers.tables import items, variants
from okm.model import Row
from okm.web.access import engine
from okm.web.ui.formatting import as_typed, count, tally
from okm.web.ui.item_relations import facts_and_similar
from okm.web.ui.pages import PAGE_SIZE, Paging, done, edited_row, required, text, typed, whole
from okm.web.ui.pickers import picked

blueprint = Blueprint("catalogue", __name__)

_MOST_SERVICES = 200


@blueprint.get("/catalogue")
def listing() -> str:
    directory = engine().directory
    hits = directory.find_items(text("q") or "", service=text("service"), page=whole("page") or 1, size=PAGE_SIZE)
    services = directory.services()
    return render_template(
        "catalogue.html",
        items=[row for id, _ in hits.shown if (row := engine().item(id))],
        services=services[:_MOST_SERVICES],
        empty_services=[service for service in services if not directory.item_count(service)][:_MOST_SERVICES],
        withdrawn=directory.withdrawn(id for id, _ in hits.shown),
        descriptors=directory.columns("descriptor"),
        everything=directory.item_count(),
        sources=engine().sources(),
        paging=Paging(hits.start, hits.total),
    )


def _item() -> Row:
    if (found := engine().item(id := required("item"))) is None:
        raise NotFound(f"there is no item {id!r}")
    return found


@blueprint.get("/item")
def item() -> str:
    row, directory = _item(), engine().directory
    delivery, descriptors = directory.richest_form(row["id"]), directory.columns("descriptor")
    forms = engine().variants(row["id"])
    for column in ("available_from", "available_until"):
        if isinstance(row.get(column), str):
            row[column] = as_typed(row[column], directory.zone(None), is_end=column == "available_until")
    return render_template(
        "item.html",
        item=row,
        variants=forms,
        delivery=delivery,
        descriptors=descriptors,
        withdrawn=directory.withdrawn([row["id"]]),
        dependents=directory.item_dependents(row["id"]),
        **facts_and_similar(row["id"]),
    )


@blueprint.post("/catalogue")
def add() -> Response:
    if engine().item(id := typed("id")) is not None:
        raise InputError(f"there is an item {id!r} already; choose another id")
    row = {"id": id, "title": (text("title") or "").strip(), "service": _service(text("service"))}
    report = engine().put("items", [row])
    return done("Added.", url_for("catalogue.item", item=id), report.notes)


@blueprint.post("/item")
def save() -> Response:
    stored = _item()
    row = edited_row([*items.UNDERSTOOD, *items.ALIASES, *stored])
    if "service" in row:
        row["service"] = _service(text("column.service"))
    report = engine().put("items", [{**row, "id": stored["id"]}])
    return done("Item saved.", notes=report.notes)


def _service(name: str | None) -> str | None:
    return picked("service", name, may_create=True) if name and name.strip() else None


@blueprint.post("/item/delete")
def delete() -> Response:
    id = _item()["id"]
    dependents, with_events = engine().directory.item_dependents(id), bool(text("with_events"))
    if "events" in dependents and not with_events:
        events = count(dependents["events"], "event")
        raise InputError(f"this item has {events}; tick “Delete its events too”, or withdraw it instead")
    engine().delete_item(id, with_events=with_events)
    return done(
        f"Item deleted, with {tally(dependents)}." if dependents else "Item deleted.", url_for("catalogue.listing")
    )


@blueprint.post("/service/delete")
def delete_service() -> Response:
    engine().delete_service(required("id"))
    return done("Service deleted.", url_for("catalogue.listing"))


@blueprint.post("/item/variant")
def put_variant() -> Response:
    """A variant is known by its address, so a new address is a new variant, and the old one goes."""
    id, earlier = _item()["id"], text("earlier")
    given = {column: text(column) for column in variants.UNDERSTOOD if column in request.form}
    row = given | {"item": id, "url": typed("url")}
    if row["url"] != earlier and any(other["url"] == row["url"] for other in engine().variants(id)):
        raise InputError("another variant of this item has that address; change that one, or give another address")
    report = engine().put("variants", [row])
    if earlier not in (None, row["url"]):
        engine().delete_variant(id, required("earlier"))
    return done("Variant saved.", notes=report.notes)


@blueprint.post("/item/variant/remove")
def remove_variant() -> Response:
    engine().delete_variant(_item()["id"], required("earlier"))
    return done("Variant removed.")
