"""People: finding one, what they have stated, what has been learned of them, and their export and erasure."""

import json

from flask import Blueprint, Response, render_template, request, url_for
from werkzeug.exceptions import NotFound

from okm.errors import InputError
from okm.importers.tables import preferences, users
from okm.model import Progress, Row
from okm.records.devices import Device
from okm.records.learned_profile import ConceptView
from okm.web.access import engine
from okm.web.ui.concept_graph import height_for, laid_out
from okm.web.ui.pages import PAGE_SIZE, Paging, done, download, edited_row, number, required, text, typed, whole
from okm.web.ui.pickers import picked
from okm.web.ui.slow_work import begin
from okm.web.ui.spreadsheets import as_csv

blueprint = Blueprint("people", __name__)

_MOST_GROUPS, _MEMBERS_SHOWN, _EVENTS_SHOWN, _MOST_CHOICES = 200, 8, 10, 100
_CONDITIONS = ("daypart", "weekpart", "place", "companion", "mood", "activity", "device")


@blueprint.get("/people")
def listing() -> str:
    directory = engine().directory
    hits = directory.find_users(text("q") or "", group=text("group"), page=whole("page") or 1, size=PAGE_SIZE)
    profiles = [row for hit in hits.shown if (row := engine().user(hit.id))]
    events = {hit.id: directory.event_count(hit.id) for hit in hits.shown}
    groups, everyone = directory.groups()[:_MOST_GROUPS], directory.user_count()
    paging = Paging(hits.start, hits.total)
    return render_template(
        "people.html", profiles=profiles, events=events, groups=groups, everyone=everyone, paging=paging
    )


def _profile() -> Row:
    if (found := engine().user(id := required("user"))) is None:
        raise NotFound(f"there is no user {id!r}")
    return found


@blueprint.get("/person")
def person() -> str:
    profile, directory = _profile(), engine().directory
    learned, events = engine().learned_profile(profile["id"]), directory.event_count(profile["id"])
    paging = Paging.asked(events, _EVENTS_SHOWN)
    known = {key: values[:_MOST_CHOICES] for key, values in directory.context_values().items()}
    learnable = directory.learnable_dimensions()
    stated = sorted(engine().preferences(profile["id"]), key=_by_condition)
    subjects = ["service", "item", *directory.columns("descriptor")]
    return render_template(
        "person.html",
        profile=profile,
        paging=paging,
        groups={id: directory.find_users("", group=id, size=_MEMBERS_SHOWN) for id in profile.get("group", ())},
        preferences=stated,
        titles=directory.titles(row["value"] for row in stated if row["field"] == "item"),
        conditions={key: known[key] for key in (*_CONDITIONS, *learnable) if known.get(key)},
        modalities=known["modality"],
        usage=learned.usage(),
        history=learned.history(paging.start, _EVENTS_SHOWN),
        devices=engine().devices(profile["id"]),
        attributes=directory.columns("profile"),
        subjects=sorted(subjects, key=lambda key: (key != "genre", key)),
        all_groups=directory.groups()[:_MOST_GROUPS],
    )


@blueprint.get("/person/concepts")
def concept_map() -> Response | str:
    learned = engine().learned_profile(_profile()["id"])

    def drawn(view: ConceptView) -> str:
        nodes, arrows = laid_out(view)
        return render_template("concepts.html", nodes=nodes, arrows=arrows, height=height_for(len(nodes)))

    if (view := learned.concepts_if_quick()) is not None:
        return drawn(view)
    return begin(None, "reading the catalogue's concepts", lambda _: drawn(learned.concepts()))


def _by_condition(preference: Row) -> tuple[str, float]:
    condition = [f"{key} {value}" for key, value in preference.items() if key not in ("id", *preferences.UNDERSTOOD)]
    return " ".join(condition), -preference["weight"]


@blueprint.post("/people")
def add() -> Response:
    if engine().user(id := typed("id")) is not None:
        raise InputError(f"there is a user {id!r} already; choose another id")
    engine().put("users", [{"id": id, "name": text("name")}])
    return done("Added.", url_for("people.person", user=id))


@blueprint.post("/person")
def save() -> Response:
    profile = _profile()
    row = edited_row([*users.UNDERSTOOD, *users.ALIASES, *profile])
    if row.get("knows"):
        row["knows"] = [picked("user", name) for name in str(row["knows"]).split("|") if name.strip()]
    report = engine().put("users", [{**row, "id": profile["id"]}])
    return done("Profile saved.", notes=report.notes)


@blueprint.post("/person/groups")
def regroup() -> Response:
    profile, joined = _profile(), (text("join") or "").strip()
    known = engine().directory.groups()
    if joined not in known:
        joined = next((group for group in known if group.casefold() == joined.casefold()), joined)
    groups = {*profile.get("group", ()), *([joined] if joined else [])} - {text("leave")}
    engine().put("users", [{"id": profile["id"], "group": sorted(groups) or None}])
    return done("Groups saved.")


@blueprint.post("/person/device")
def put_device() -> Response:
    formats = (text("formats") or "").replace("|", " ").replace(",", " ").split()
    device = Device(required("name"), request.form.getlist("modality"), formats, whole("width"), whole("height"))
    id, name = _profile()["id"], device.name.strip().casefold()
    if text("adding") and any(own.name.casefold() == name for own in engine().devices(id)):
        raise InputError(f"this person has a device named {device.name.strip()!r} already; open it above to change it")
    engine().put_device(id, device)
    return done("Device saved.")


@blueprint.post("/person/device/remove")
def remove_device() -> Response:
    engine().remove_device(_profile()["id"], required("name"))
    return done("Device removed.")


@blueprint.post("/person/preference")
def put_preference() -> Response:
    form = request.form.items()
    condition = {name.removeprefix("when."): value for name, value in form if name.startswith("when.") and value}
    field = required("field")
    if field in ("item", "service"):
        value = picked(field, typed("value"))
    else:
        value = "|".join(picked(field, name, may_create=True) for name in typed("value").split("|") if name.strip())
    stated = {"user": _profile()["id"], "field": field, "value": value}
    report = engine().put("preferences", [{**condition, **stated, "weight": number("weight")}])
    return done("Preference saved.", notes=report.notes)


@blueprint.post("/person/preference/weight")
def reweigh() -> Response:
    """Only the weight travels, so the condition stays exactly as it was stated."""
    for row in engine().preferences(_profile()["id"]):
        if row["id"] == required("id"):
            engine().put("preferences", [{**row, "weight": number("weight")}])
            return done("Preference saved.")
    raise NotFound("that preference has been deleted; reload the page")


@blueprint.post("/person/preference/remove")
def remove_preference() -> Response:
    engine().delete_preference(_profile()["id"], required("id"))
    return done("Preference removed.")


@blueprint.post("/person/event/remove")
def remove_event() -> Response:
    if not engine().delete_events(_profile()["id"], [required("event")]):
        raise NotFound("that event has been deleted; reload the page")
    return done("Event deleted.")


@blueprint.get("/person/export")
def export() -> Response:
    id, format = _profile()["id"], text("format")
    if format == "turtle":
        return download(engine().export_user_rdf(id), "user.ttl", "text/turtle")
    known = engine().export_user(id)
    if format == "csv":
        columns = list(dict.fromkeys(["user", *(key for event in known["events"] for key in event)]))
        return as_csv("history.csv", columns, ([event.get(key) for key in columns] for event in known["events"]))
    return download(json.dumps(known, ensure_ascii=False, indent=1).encode(), "user.json", "application/json")


@blueprint.post("/person/erase")
def erase() -> Response:
    id = _profile()["id"]
    if text("confirm") != id:
        raise InputError("that is not this person's id, so nothing was erased")

    def task(_: Progress) -> str:
        return render_template("erased.html", erased=engine().erase_user(id))

    return begin(None, "erasing, and writing the store anew", task)
