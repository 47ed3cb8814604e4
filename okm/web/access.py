"""Authenticates each request and checks its role. Only the admin may call a route that names no role."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from flask import current_app, g, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized

from okm.auth.tokens import digest
from okm.model import Role, Token

if TYPE_CHECKING:
    from okm.engine import Engine

__all__ = [
    "CONFIGURED_ADMIN",
    "LISTENBRAINZ",
    "TOO_MANY_BAD_TOKENS",
    "Role",
    "admit",
    "allow",
    "authenticated",
    "caller",
    "engine",
    "public",
    "roles_of",
]

ViewT = TypeVar("ViewT", bound=Callable[..., Any])

CONFIGURED_ADMIN = Token("OKM_TOKEN", Role.ADMIN)
TOO_MANY_BAD_TOKENS = "okm.guessing"
"""A key of the WSGI environment. It is set if the client's address has sent too many wrong tokens."""
LISTENBRAINZ = "/listenbrainz/"
"""Under this path, players send `Authorization: Token TOKEN`."""


def engine() -> "Engine":
    return cast("Engine", current_app.config["ENGINE"])


def caller() -> Token:
    """The request's token. It has a `role` and, if that is the user role, a `user`."""
    return cast(Token, g.caller)


def allow(*roles: Role) -> Callable[[ViewT], ViewT]:
    """Open a view to these roles, beside the admin."""

    def mark(view: ViewT) -> ViewT:
        vars(view)["roles"] = (Role.ADMIN, *roles)
        return view

    return mark


def public(view: ViewT) -> ViewT:
    """Open a view to callers with no token."""
    vars(view)["roles"] = None
    return view


def roles_of(view: object) -> tuple[Role, ...] | None:
    return getattr(view, "roles", (Role.ADMIN,))


def admit() -> None:
    """Runs before every view. Even a path that does not exist needs a token, so strangers cannot probe for routes."""
    roles = roles_of(current_app.view_functions[request.endpoint]) if request.endpoint else tuple(Role)
    if roles is None:
        return
    token = g.caller = authenticated()
    if token.role not in roles:
        raise Forbidden(f"a token of the role '{token.role}' cannot do this; it takes: {', '.join(roles)}")
    if token.user is not None:
        engine().directory.confine_to(
            token.user, senses_company=current_app.config["SETTINGS"].user_tokens_sense_company
        )


def authenticated() -> Token:
    scheme, _, secret = request.environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    schemes = ("bearer", "token") if request.environ.get("PATH_INFO", "").startswith(LISTENBRAINZ) else ("bearer",)
    if scheme.lower() not in schemes or not (secret := secret.strip()):
        raise Unauthorized(
            "send the header `Authorization: Bearer TOKEN`; `okm token create` makes a token",
            www_authenticate=WWWAuthenticate("bearer", {"realm": "okm"}),
        )
    if digest(secret) == current_app.config["ADMIN_DIGEST"] and not request.environ.get(TOO_MANY_BAD_TOKENS):
        return CONFIGURED_ADMIN
    if token := engine().authenticate(secret):
        return token
    raise Unauthorized(
        "the token is unknown or revoked; `okm token create` makes a new one",
        www_authenticate=WWWAuthenticate("bearer", {"realm": "okm", "error": "invalid_token"}),
    )
