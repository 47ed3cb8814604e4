"""Catalogue: finding an item, and editing it and its variants."""

from flask import Blueprint, Response, render_template, url_for
from werkzeug.exceptions import NotFound

from okm.errors import InputError
from okm.importers.tables import variants
from okm.model import Row
from okm.web.access import engine
from okm.web.ui.item_context import facts_and_similar
from okm.web.ui.pages import PAGE_SIZE, Paging, done, edited_row, required, text, whole

blueprint = Blueprint("catalogue", __name__)

_MOST_SERVICES = 200


@blueprint.get("/catalogue")
def listing() -> str:
    directory = engine().directory
    hits = directory.find_items(text("q") or "", service=text("service"), page=whole("page") or 1, size=PAGE_SIZE)
    return render_template(
        "catalogue.html",
        items=[row for id, _ in hits.shown if (row := engine().item(id))],
        services=directory.services()[:_MOST_SERVICES],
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
    known = facts_and_similar(row["id"])
    return render_template("item.html", item=row, variants=forms, delivery=delivery, descriptors=descriptors, **known)


@blueprint.post("/catalogue")
def add() -> Response:
    if engine().item(id := required("id")) is not None:
        raise InputError(f"there is an item {id!r} already; choose another id")
    report = engine().put("items", [{"id": id, "title": text("title"), "service": text("service")}])
    return done("Added.", url_for("catalogue.item", item=id), report.notes)


@blueprint.post("/item")
def save() -> Response:
    report = engine().put("items", [{**edited_row(), "id": _item()["id"]}])
    return done("Item saved.", notes=report.notes)


@blueprint.post("/item/delete")
def delete() -> Response:
    engine().delete_item(_item()["id"], with_events=bool(text("with_events")))
    return done("Item deleted.", url_for("catalogue.listing"))


@blueprint.post("/item/variant")
def put_variant() -> Response:
    """A variant is known by its address, so a new address is a new variant, and the old one goes."""
    id, earlier = _item()["id"], text("earlier")
    row = {column: text(column) for column in variants.UNDERSTOOD} | {"item": id, "url": required("url").strip()}
    report = engine().put("variants", [row])
    if earlier not in (None, row["url"]):
        engine().delete_variant(id, required("earlier"))
    return done("Variant saved.", notes=report.notes)


@blueprint.post("/item/variant/remove")
def remove_variant() -> Response:
    engine().delete_variant(_item()["id"], required("earlier"))
    return done("Variant removed.")
