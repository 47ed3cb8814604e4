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
from okm.web.ui.option_labels import UPLOAD_OPTIONS
from okm.web.ui.pages import Paging, text, whole
from okm.web.ui.pickers import known_or_new
from okm.web.ui.slow_work import begin, latest, received
from okm.web.ui.upload_kinds import KINDS, likely_kind

blueprint = Blueprint("uploads", __name__)

_TEXTS = ("match", "day_first", *UPLOAD_OPTIONS)
_EXAMPLES, _IMPORTS_SHOWN, _SAMPLED_BYTES = 3, 15, 20_000_000


@blueprint.get("/upload")
def form() -> str:
    imports = engine().imports()[::-1]
    paging = Paging.asked(len(imports), _IMPORTS_SHOWN)
    return render_template(
        "upload.html",
        kinds=KINDS,
        options=UPLOAD_OPTIONS,
        imports=imports[paging.shown],
        paging=paging,
        work=latest("import"),
    )


def _asked(path: Path) -> Import:
    # A space can be a separator.
    given: dict[str, Any] = {name: value.strip() or value for name in _TEXTS if (value := text(name))}
    given |= {kind: known_or_new(kind, given[kind]) for kind in ("user", "service") if kind in given}
    given["mirror"] = bool(text("mirror"))
    pairs = zip(request.form.getlist("theirs"), request.form.getlist("ours"), strict=False)
    given["map"] = {theirs: ours.strip() for theirs, ours in pairs if ours.strip()}
    given["kind"] = text("kind") or likely_kind(path, given["map"])
    given["set"] = {}
    for line in filter(str.strip, (text("set") or "").splitlines()):
        name, equals, template = line.partition("=")
        if not equals:
            raise InputError(f"{line[:60]!r} makes no column; write NAME=TEMPLATE, such as item={{artist}} - {{track}}")
        given["set"][name.strip()] = template.strip()
    for listed in given.keys() & {"columns", "missing"}:
        given[listed] = [name.strip() for name in given[listed].split(",") if name.strip()]
    return Import.of({**given, "dry_run": text("step") != "import"})


@blueprint.post("/upload")
def upload() -> Response:
    file, is_preview = received(), text("step") != "import"
    path = file.path

    def task(progress: Progress) -> str:
        asked = _asked(path)
        options = import_options(asked)
        report, fault, examples = None, None, _examples(asked, path) if is_preview else {}
        try:
            report = engine().import_files(asked.kind, path, progress=progress, **options)
        except OkmError as error:
            if not examples:
                raise
            # With the columns in view, the cause can often be put right by renaming one.
            fault = str(error)
        shown = {"report": report, "fault": fault, "examples": examples, "renamed": asked.map or {}}
        guess = None if text("kind") else KINDS[asked.kind][0]
        return render_template("imported.html", name=path.name, preview=is_preview, guess=guess, **shown)

    return begin(None if is_preview else "import", f"reading {path.name}", task, file)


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
