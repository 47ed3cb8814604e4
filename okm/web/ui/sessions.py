"""Logging in and out. The session cookie is sent only to /ui/, and every write must also carry a CSRF token."""

import hmac
import re
import secrets
import time
from typing import NamedTuple

from flask import Blueprint, current_app, g, make_response, redirect, render_template, request, url_for
from werkzeug import Response
from werkzeug.exceptions import Forbidden

from okm.auth.logins import SESSION_SECONDS
from okm.auth.tokens import digest
from okm.engine import Engine
from okm.model import Role, Token
from okm.web import access
from okm.web.access import engine
from okm.web.ui.pages import HOME, done, refusal

blueprint = Blueprint("sessions", __name__)


# Browsers share cookies between ports. Each session has its own cookie name, so two servers on one host do not clash.
_SESSION, _FORM = "okm_session_", "okm_login"
_MOST_COOKIES, _NEW_SECONDS = 20, 10


class _Session(NamedTuple):
    cookie: str
    secret: str
    token: Token


def public(view: access.ViewT) -> access.ViewT:
    vars(view)["public"] = True
    return view


def login_link(engine: Engine, token: str) -> str:
    """The path of a link that logs in once, as this admin token would."""
    return f"{HOME}login?link={engine.logins.new_link(digest(token))}"


def admit() -> Response | None:
    """Authenticate the request, before every view.

    A program may send the admin's bearer token instead of a cookie, and then needs no CSRF token.
    """
    view = current_app.view_functions.get(request.endpoint or "")
    if request.endpoint == "static" or getattr(view, "public", False):
        return None
    if "Authorization" in request.headers and request.authorization and request.authorization.type == "bearer":
        g.caller, g.secret = access.authenticated(), request.authorization.token
        if g.caller.role != Role.ADMIN:
            raise Forbidden("the admin UI takes a token of the role 'admin'")
    elif not _resumed():
        return _ask_for_login()
    elif request.method not in ("GET", "HEAD") and not _same(request.headers.get("X-CSRF-Token"), csrf_token()):
        return _refuse_csrf_token()
    if request.mimetype == "multipart/form-data":
        request.max_content_length = current_app.config["UPLOAD_BYTES"]
    return None


def _refuse_csrf_token() -> Response:
    """A page that was loaded under an earlier log-in is told the current token, and sends its form again.

    Another site can neither set the header nor read the answer, since the UI allows no cross-origin request.
    """
    response = refusal(Forbidden("this request did not come from one of okm's pages; reload the page, and try again"))
    if "X-CSRF-Token" in request.headers:
        response.headers["X-CSRF-Token"] = seal("csrf")
    return response


def seal(purpose: str) -> str:
    """Sign a text with the session's secret. Any server of the workspace can check the signature."""
    return hmac.new(g.secret.encode(errors="replace"), purpose.encode(errors="replace"), "sha256").hexdigest()


def require_seal(purpose: str, given: str | None) -> None:
    if not _same(given, seal(purpose)):
        raise Forbidden("this was made for another log-in; reload the page")


def csrf_token() -> str | None:
    return seal("csrf") if "secret" in g else None


def _same(given: str | None, right: str | None) -> bool:
    return bool(given and right and hmac.compare_digest(given.encode(errors="replace"), right.encode(errors="replace")))


def _admins() -> dict[str, Token]:
    found = engine().logins.admin_tokens()
    given = current_app.config["ADMIN_DIGEST"]
    return found | ({given: access.CONFIGURED_ADMIN} if given else {})


def _sessions() -> list[_Session]:
    """The browser's valid log-ins to this workspace, the latest first."""
    cookies = [(name, secret) for name, secret in request.cookies.items() if name.startswith(_SESSION)]
    admins, found = _admins() if cookies else {}, []
    for name, secret in cookies[::-1][:_MOST_COOKIES]:
        if held := engine().logins.token_of(secret, list(admins)):
            found.append(_Session(name, secret, admins[held]))
    return found


def _resumed() -> bool:
    if sessions := _sessions():
        g.caller, g.secret = sessions[0].token, sessions[0].secret
    return bool(sessions)


def _ask_for_login() -> Response:
    if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
        if engine().store_url and any(map(_is_new, request.cookies)):
            # Another server on the same store may have just created the session, and this one has not caught up yet.
            return make_response(render_template("entering.html"), 202, {"Refresh": "1"})
        # Only a browser that was logged in has a cookie of this server, or follows a link from one of its pages.
        ended = any(map(_is_own, request.cookies)) or request.headers.get("Sec-Fetch-Site") == "same-origin"
        wanted = request.script_root + request.full_path
        return redirect(url_for("sessions.login_page", next=wanted, ended=1 if ended else None), 303)
    return _login_page(None, 401)


def _is_new(cookie: str) -> bool:
    made = re.fullmatch(_SESSION + r"([0-9]{1,12})_\w+", cookie)
    return made is not None and abs(time.time() - int(made[1])) < _NEW_SECONDS


def _host_mark() -> str:
    return digest(request.host)[:6]


def _is_own(cookie: str) -> bool:
    """Whether it is a session cookie that was set at this host and port."""
    return cookie.startswith(_SESSION) and cookie.endswith(_host_mark())


def _set_cookie(response: Response, name: str, value: str, seconds: int | None) -> Response:
    # A proxy that ends TLS may say so, and a browser does when it posts. A false claim only makes the cookie stricter.
    secure = request.is_secure or any(
        request.headers.get(name, "").startswith("https") for name in ("X-Forwarded-Proto", "Origin")
    )
    path = url_for("trying.front")
    response.set_cookie(name, value, seconds, path=path, secure=secure, httponly=True, samesite="Lax")
    return response


def _login_page(fault: str | None, status: int = 200) -> Response:
    """Render the login form. It repeats a cookie's value, so that another site cannot log a browser in."""
    nonce = request.cookies.get(_FORM) or secrets.token_urlsafe()
    response = make_response(render_template("login.html", fault=fault, nonce=nonce, next=_next()), status)
    if status == 401:
        response.headers["WWW-Authenticate"] = 'Bearer realm="okm"'
    return _set_cookie(response, _FORM, nonce, None)


def _next() -> str:
    home, wanted = url_for("trying.front"), request.values.get("next", "")
    return wanted if wanted.startswith(home) and wanted.isprintable() else home


def _logged_in(secret: str) -> Response:
    name = f"{_SESSION}{int(time.time())}_{digest(secret)[:6]}{_host_mark()}"
    return _set_cookie(redirect(_next(), 303), name, secret, SESSION_SECONDS)


@blueprint.get("/login")
@public
def login_page() -> Response:
    if _resumed():
        return redirect(_next(), 303)
    if not (link := request.args.get("link")):
        return _login_page("Your log-in has ended. Log in again." if "ended" in request.args else None)
    if secret := engine().logins.redeem(link, list(_admins())):
        return _logged_in(secret)
    return _login_page("That link has been used, or is too old. Log in with the token.", 401)


@blueprint.post("/login")
@public
def login() -> Response:
    if not _same(request.form.get("nonce"), request.cookies.get(_FORM)):
        return _login_page("The form had expired, or cookies are off. Try again.", 403)
    admin = _admins().get(held := digest(request.form.get("token", "").strip()))
    if admin is None or (admin is access.CONFIGURED_ADMIN and request.environ.get(access.TOO_MANY_BAD_TOKENS)):
        return _login_page("That is not an admin token, or it has been revoked.", 401)
    # Another tab may have logged in since this form was shown.
    if _resumed() and g.caller == admin:
        return redirect(_next(), 303)
    return _logged_in(engine().logins.new_session(held))


@blueprint.post("/logout")
def logout() -> Response:
    """End every log-in that this browser has to the workspace."""
    response = done("You are logged out.", url_for("sessions.login_page"))
    sessions = _sessions()
    for session in sessions:
        engine().logins.end(session.secret)
    for name in {*filter(_is_own, request.cookies), *(session.cookie for session in sessions)}:
        _set_cookie(response, name, "", 0)
    return response
