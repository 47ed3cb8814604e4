"""The part of ListenBrainz's API through which music players submit listens."""

import json
from collections.abc import Iterable
from typing import Annotated, cast
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Blueprint, Flask, Response, request
from flask.blueprints import BlueprintSetupState
from msgspec import Meta, Struct
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized

from okm.syncing.listens import Submission
from okm.web.access import LISTENBRAINZ, Role, caller, engine, public
from okm.web.monitoring import monitor
from okm.web.problems import problem_of
from okm.web.routes import JSON, Parameters, Routes, encoded

blueprint = Blueprint("listenbrainz", __name__)
route = Routes(blueprint, LISTENBRAINZ + "1")

_NO_USER = "listens need a user's own token; `okm token create --user ID` makes one"


class TokenInUrl(Parameters, kw_only=True):
    token: Annotated[str | None, Meta(description="Older players send it here, and not in the header.")] = None


class TokenValidity(Struct, omit_defaults=True):
    code: int
    message: str
    valid: bool
    user_name: str | None = None


class Submitted(Struct):
    status: str


class ListenRefusal(Struct):
    code: int
    error: str


_REFUSALS = {"responses": {"default": {"description": "A refusal.", "content": {JSON: {"schema": ListenRefusal}}}}}
OPENAPI = {
    f"{LISTENBRAINZ}1/validate-token": {"get": _REFUSALS},
    f"{LISTENBRAINZ}1/submit-listens": {"post": _REFUSALS},
}


@route("GET /validate-token")
@public
def validate_token(asked: TokenInUrl) -> TokenValidity:
    """Whether the token in the header `Authorization: Token TOKEN` is a user's own. A wrong one is no error here."""
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if not (secret := secret.strip() if scheme.lower() == "token" else asked.token or ""):
        raise Unauthorized("send the header `Authorization: Token TOKEN`", www_authenticate=WWWAuthenticate("bearer"))
    token = engine().authenticate(secret)
    if token is None or token.user is None:
        return TokenValidity(200, f"Token invalid: {_NO_USER}", False)
    return TokenValidity(200, "Token valid.", True, token.user)


@route("POST /submit-listens", Role.USER)
def submit_listens(body: Submission) -> Submitted:
    """Record listens for the token's user. A play that a sync also brings counts once."""
    if (user := caller().user) is None:
        raise Forbidden(_NO_USER)
    monitor().events.labels("accepted").inc(engine().record_listens(user, body))
    return Submitted("ok")


@blueprint.record_once
def serve_at_the_root_too(state: BlueprintSetupState) -> None:
    """Some clients, such as liblistenbrainz, keep only the host of the address that they are given."""
    app = cast(Flask, state.app)
    application = app.wsgi_app

    def with_prefix(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ.get("PATH_INFO", "").startswith("/1/"):
            environ["PATH_INFO"] = LISTENBRAINZ + environ["PATH_INFO"][1:]
        return application(environ, start_response)

    app.wsgi_app = with_prefix  # type: ignore[method-assign]


@blueprint.errorhandler(Exception)
def in_the_protocols_form(error: Exception) -> Response:
    """Players read `code` to decide whether to send the listens again. They cannot parse a problem's `status`."""
    response = problem_of(error)
    response.set_data(encoded(ListenRefusal(response.status_code, json.loads(response.get_data())["detail"])))
    response.content_type = JSON
    return response
