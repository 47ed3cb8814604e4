"""What every page shares: reading its form, its security policy, and answering a write or a refusal."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import urlencode

from flask import Response, g, jsonify, make_response, render_template, request
from werkzeug.exceptions import NotFound

from okm.errors import InputError, OkmError
from okm.tables.column_names import column_name
from okm.web.problems import problem_of
from okm.web.sparql_exchange import refusal as engine_refusal

HOME, PAGE_SIZE = "/ui/", 25
_POLICY = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self'",
    "img-src": "'self'",
    "connect-src": "'self'",
    "frame-src": "'self'",
    "form-action": "'self'",
    "base-uri": "'none'",
    "frame-ancestors": "'none'",
}


class UnconfirmedError(InputError):
    """A refusal that the reader can overrule. The page adds a button with the text `offer`, which sends `create`."""

    def __init__(self, message: str, offer: str) -> None:
        super().__init__(message)
        self.offer = offer


class Paging(NamedTuple):
    start: int
    total: int
    size: int = PAGE_SIZE

    @classmethod
    def asked(cls, total: int, size: int = PAGE_SIZE) -> "Paging":
        """The page that the address names. A number past the end gives the last one."""
        return cls(size * max(min((whole("page") or 1) - 1, (total - 1) // size), 0), total, size)

    @property
    def shown(self) -> slice:
        return slice(self.start, self.start + self.size)

    @property
    def page(self) -> int:
        return self.start // self.size + 1

    @property
    def pages(self) -> int:
        return max(math.ceil(self.total / self.size), 1)


def allow_sources(**sources: str) -> None:
    """Change this one answer's policy, as in img_src="'self' https://tiles.example"."""
    g.sources = {name.replace("_", "-"): value for name, value in sources.items()}


def guarded(response: Response) -> Response:
    policy = _POLICY | g.get("sources", {})
    response.headers["Content-Security-Policy"] = "; ".join(f"{name} {value}" for name, value in policy.items())
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers["X-Content-Type-Options"] = "nosniff"
    # The pages' URLs contain ids, so send only the origin, which tile servers require.
    response.headers["Referrer-Policy"] = "strict-origin"
    # Posters, tiles and media from other hosts are fetched without cookies, even from another port of this host.
    response.headers["Cross-Origin-Embedder-Policy"] = "credentialless"
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    return response


def here(**changes: object) -> str:
    """This page's address with some parameters replaced. None removes one."""
    pairs = [(name, value) for name, value in request.args.items(multi=True) if name not in changes]
    pairs += [(name, str(value)) for name, value in changes.items() if value is not None]
    return f"{request.script_root}{request.path}?{urlencode(pairs)}"


def text(name: str) -> str | None:
    """A field of the form, or else a parameter of the URL. An empty one counts as missing."""
    return request.form.get(name) or request.args.get(name) or None


def required(name: str) -> str:
    if (given := text(name)) is None:
        raise InputError(f"{name} is empty; fill it in")
    return given


def typed(name: str) -> str:
    """A field that the reader fills in, without the spaces around it."""
    if not (given := (text(name) or "").strip()):
        raise InputError(f"{name} is empty; fill it in")
    return given


def number(name: str) -> float | None:
    if (given := text(name)) is None:
        return None
    try:
        if math.isfinite(found := float(given)):
            return found
    except ValueError:
        pass
    raise InputError(f"{name}: {given[:40]!r} is not a number")


def whole(name: str) -> int | None:
    if (found := number(name)) is not None and not (found.is_integer() and abs(found) < 1e15):
        raise InputError(f"{name}: {found:g} is not a whole number of at most 15 digits")
    return None if found is None else int(found)


def edited_row(reserved: Iterable[str]) -> dict[str, object]:
    """The `column.KEY` fields that differ from their `was.KEY`, and the pair `new_column` and `new_value`.

    So saving leaves alone what a field cannot show exactly, and what somebody else has changed meanwhile.
    The new column may not be one of the form's, or one of those `reserved`, since it would replace its values.
    """
    form = {name: value.replace("\r\n", "\n") for name, value in request.form.items()}
    given = {name.removeprefix("column."): value for name, value in form.items() if name.startswith("column.")}
    row: dict[str, object] = {key: value or None for key, value in given.items() if value != form.get(f"was.{key}", "")}
    if value := form.get("new_value"):
        taken = frozenset([*reserved, *given])
        if not (key := form.get("new_column", "").strip()):
            raise InputError(f"the new field that holds {value[:40]!r} needs a name")
        if column_name(key, taken) in taken:
            raise InputError(f"there is a field {key!r} already; change it in its own place, or choose another name")
        row[key] = value
    return row


def done(said: str, go: str | None = None, notes: list[str] | None = None) -> Response:
    """The response to a successful write. The page shows the message, then reloads or goes to the URL `go`."""
    return jsonify(said=said, go=go, notes=notes or [])


def download(content: bytes, name: str, media_type: str) -> Response:
    """A file download. `name` goes into a header unescaped, so it must never come from a user."""
    return Response(content, mimetype=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def problem_for(error: Exception) -> dict[str, Any]:
    """The problem details that the REST API would give for this error."""
    if isinstance(error, NotFound) and error.description == NotFound.description:
        error = NotFound("there is no such page")
    found: dict[str, Any] = (engine_refusal(error) if isinstance(error, OkmError) else problem_of(error)).get_json()
    return found | ({"offer": error.offer} if isinstance(error, UnconfirmedError) else {})


def refusal(error: Exception) -> Response:
    problem = problem_for(error)
    wants_page = "X-CSRF-Token" not in request.headers
    return make_response(render_template("refusal.html", problem=problem) if wants_page else problem, problem["status"])
