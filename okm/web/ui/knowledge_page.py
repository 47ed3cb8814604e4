"""Knowledge: the classes and the rules, the round trip through Protégé, and the ontology's versions."""

from flask import Blueprint, Response, render_template

from okm.model import Progress
from okm.web.access import engine
from okm.web.schemas import MEDIA_TYPES
from okm.web.ui.pages import Paging, download, text, whole
from okm.web.ui.slow_work import begin, latest, received

blueprint = Blueprint("knowledge", __name__)

_VERSIONS_SHOWN = 20


@blueprint.get("/knowledge")
def outline() -> str:
    found = engine().ontology_outline()
    versions = engine().ontology_versions()[::-1]
    paging = Paging.asked(len(versions), _VERSIONS_SHOWN)
    return render_template(
        "knowledge.html", outline=found, versions=versions[paging.shown], paging=paging, work=latest("ontology")
    )


@blueprint.get("/knowledge/export")
def export() -> Response:
    format, name = ("rdfxml", "okm.owl") if text("format") == "rdfxml" else ("turtle", "okm.ttl")
    return download(engine().export_ontology(format, individuals=bool(text("individuals"))), name, MEDIA_TYPES[format])


@blueprint.post("/knowledge")
def upload() -> Response:
    add, applies, allow_removals = bool(text("add")), text("step") == "apply", bool(text("allow_removals"))
    checked = text("checked") or None
    upload = received()

    def task(_: Progress) -> str:
        if applies:
            review = engine().apply_ontology(upload.path, add=add, allow_removals=allow_removals, checked=checked)
        else:
            review = engine().diff_ontology(upload.path, add=add)
        return render_template("review.html", review=review, stored=applies)

    if applies:
        return begin("ontology", "checking it with the shapes and HermiT, then storing it", task, upload)
    return begin(None, "trying it on a copy of the workspace", task, upload)


@blueprint.post("/knowledge/rollback")
def rollback() -> Response:
    version = whole("version")

    def task(_: Progress) -> str:
        return render_template("review.html", review=engine().rollback_ontology(version), stored=True)

    return begin("ontology", "checking the earlier version, then storing it", task)
