"""Importing a file: first a preview, which stores nothing, and then the import. The browser sends the file for each."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, render_template, request

from okm.errors import InputError, OkmError
from okm.importers import IMPORTERS
from okm.model import Progress
from okm.tables import SUFFIXES, read_table
from okm.web.access import engine
from okm.web.catalogue_routes import Import, import_options
from okm.web.ui.pages import text, whole
from okm.web.ui.slow_work import begin, latest, received

blueprint = Blueprint("uploads", __name__)

KINDS = {
    "items": ("Items", "A table with an id for each, and any of title, service, genre…"),
    "events": ("Events", "A table of who used what: user, item, time, place…"),
    "users": ("Users", "A table of profiles: id, name, birth_year, group…"),
    "preferences": ("Preferences", "A table of user, field, value and weight"),
    "variants": ("Variants", "A table of each item's forms: item, modality, url…"),
    "xmltv": ("XMLTV", "A programme guide"),
    "tva": ("TV-Anytime", "A programme guide"),
    "feed": ("Feed", "A podcast's or a site's RSS or Atom"),
    "mpeg7": ("MPEG-7", "Descriptions of media"),
    "ical": ("Calendar", "One user's iCalendar file; name the user under Options"),
    "movielens": ("MovieLens", "One of its zip archives"),
    "rdf": ("RDF", "Individuals, in Turtle or any other syntax"),
}
_TEXTS = ("kind", "service", "user", "prefix", "timezone", "match", "sheet", "separator", "rating_scale", "day_first")
_EXAMPLES, _IMPORTS_SHOWN, _SAMPLED_BYTES = 3, 15, 20_000_000


@blueprint.get("/upload")
def form() -> str:
    imports = engine().imports()[::-1][:_IMPORTS_SHOWN]
    return render_template("upload.html", kinds=KINDS, imports=imports, work=latest("import"))


def _asked() -> Import:
    given: dict[str, Any] = {name: value for name in _TEXTS if (value := text(name))}
    pairs = zip(request.form.getlist("theirs"), request.form.getlist("ours"), strict=False)
    given["map"] = {theirs: ours.strip() for theirs, ours in pairs if ours.strip()}
    given["set"] = {}
    for line in filter(str.strip, (text("set") or "").splitlines()):
        name, equals, template = line.partition("=")
        if not equals:
            raise InputError(f"{line[:60]!r} makes no column; write NAME=TEMPLATE, such as item={{artist}} - {{track}}")
        given["set"][name.strip()] = template.strip()
    given["columns"] = [name.strip() for name in (text("columns") or "").split(",") if name.strip()]
    return Import.of({**given, "dry_run": text("step") != "import"})


@blueprint.post("/upload")
def upload() -> Response:
    asked = _asked()
    options, (path, held) = import_options(asked), received()

    def task(progress: Progress) -> str:
        report, fault, examples = None, None, _examples(asked, path) if asked.dry_run else {}
        try:
            report = engine().import_files(asked.kind, path, progress=progress, **options)
        except OkmError as error:
            if not examples:
                raise
            # With the columns in view, the cause can often be put right by renaming one.
            fault = str(error).replace(f"{path.parent}/", "")
        shown = {"report": report, "fault": fault, "examples": examples, "renamed": asked.map or {}}
        return render_template("imported.html", name=path.name, preview=asked.dry_run, **shown)

    return begin(None if asked.dry_run else "import", f"reading {path.name}", task, held)


def _examples(asked: Import, path: Path) -> dict[str, list[str]]:
    """The first values of each column, by header. Large tables are skipped, to avoid reading them twice."""
    if IMPORTERS[asked.kind].suffixes == SUFFIXES and path.stat().st_size <= _SAMPLED_BYTES:
        with suppress(InputError):
            table = read_table(path, known=(), sheet=asked.sheet, columns=asked.columns or ())
            values = {column: dict.fromkeys(filter(None, table.texts(column)[:50])) for column in table.columns}
            return {table.headers[column]: list(found)[:_EXAMPLES] for column, found in values.items()}
    return {}


@blueprint.post("/upload/undo")
def undo() -> Response:
    id, keep_later = whole("id") or 0, bool(text("keep_later"))

    def task(_: Progress) -> str:
        return render_template("undone.html", id=id, undone=engine().undo_import(id, keep_later=keep_later))

    return begin("import", f"undoing import {id}", task)
