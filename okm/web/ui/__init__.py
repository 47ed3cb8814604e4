"""The admin UI.

It is a separate Flask application, so its cookie, security policy and error pages never affect the REST API.
"""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, redirect, url_for
from jinja2 import StrictUndefined
from werkzeug import Response

from okm.option_spelling import options_spelled
from okm.web.request_limits import BoundedRequest
from okm.web.ui import (
    catalogue_page,
    formatting,
    home_page,
    knowledge_page,
    option_labels,
    pages,
    people_page,
    pickers,
    playback,
    player_page,
    quality_page,
    sessions,
    slow_work,
    sources_page,
    sparql_page,
    try_page,
    upload_page,
)
from okm.web.ui.pages import HOME

_PARTS = (
    sessions,
    slow_work,
    pickers,
    playback,
    try_page,
    home_page,
    people_page,
    catalogue_page,
    upload_page,
    sources_page,
    knowledge_page,
    sparql_page,
    quality_page,
    player_page,
)
_SHARED = ("ENGINE", "ADMIN_DIGEST", "MAX_CONTENT_LENGTH", "UPLOAD_BYTES", "SETTINGS")


def mount(api: Flask) -> None:
    """Have the API's application pass on the requests for / and for all under /ui/."""
    app = Flask(__name__, static_url_path=HOME + "static")
    app.config.update(
        {name: api.config[name] for name in _SHARED}, MAX_FORM_MEMORY_SIZE=api.config["MAX_CONTENT_LENGTH"]
    )
    app.request_class = BoundedRequest
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters |= formatting.FILTERS
    app.jinja_env.globals |= {"here": pages.here, "csrf": sessions.csrf_token, "stage_url": playback.stage_url}
    app.jinja_env.globals["boxes"] = option_labels.BOXES
    api.extensions["okm.monitor"].watch(app)
    app.before_request(sessions.admit)
    app.after_request(pages.guarded)
    app.register_error_handler(Exception, pages.refusal)
    for part in _PARTS:
        app.register_blueprint(part.blueprint, url_prefix=HOME)
    app.add_url_rule("/", view_func=_front)
    api.extensions["okm.ui"], rest = app, api.wsgi_app

    def dispatch(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        path = environ.get("PATH_INFO", "")
        if path not in ("", "/") and not f"{path}/".startswith(HOME):
            return rest(environ, start)
        with options_spelled(option_labels.in_the_page):
            return app(environ, start)

    api.wsgi_app = dispatch  # type: ignore[method-assign,assignment]


@sessions.public
def _front() -> Response:
    return redirect(url_for("trying.front"))
