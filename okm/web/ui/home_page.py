"""Home page: a person's rows as their app would show them, and the reasons behind any one poster."""

from typing import Any

from flask import Blueprint, render_template

from okm.errors import OkmError
from okm.model import Options
from okm.web.access import engine
from okm.web.ui.pages import text
from okm.web.ui.posters import posters_of
from okm.web.ui.try_controls import read_controls

blueprint = Blueprint("home", __name__)

_MOST_SERVICES = 200


@blueprint.get("/home")
def page() -> str:
    controls, is_now = read_controls(), not text("day")
    options: Options = {"with_": controls.present} if is_now else controls.options
    options["service"] = text("service")
    found: dict[str, Any] = {"fault": None}
    try:
        found |= {} if controls.is_empty else _filled(controls.user_choice.user, options)
    except OkmError as error:
        found["fault"] = str(error)
    services = engine().directory.services()[:_MOST_SERVICES]
    return render_template("home.html", controls=controls, is_now=is_now, services=services, **found)


def _filled(user: str | None, options: Options) -> dict[str, Any]:
    home = engine().home(user, **options)
    results = [result for row in home.rows for result in row.results]
    opened = [result for result in results if result.id == text("open")]
    paths = engine().reason_paths(user, opened, **options) if opened else {}
    posters = posters_of((result.id for result in results), paths)
    return {"home": home, "opened": next(iter(opened), None), "paths": paths, "posters": posters}
