"""What /sparql and /graphs share: their parameters, the choice of a format, and their refusals."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, cast
from urllib.parse import parse_qsl

import pyoxigraph as ox
from flask import Response, current_app, request
from werkzeug.datastructures import MIMEAccept, MultiDict
from werkzeug.exceptions import Forbidden, NotAcceptable, ServiceUnavailable, UnprocessableEntity

from okm.errors import BusyError, ForbiddenQueryError, InputError, LimitError, OkmError, nearest
from okm.web.access import Role, caller
from okm.web.problems import problem_of

if TYPE_CHECKING:
    from okm.endpoint.served_graph import Endpoint

_ALSO = {
    "application/json": "json",
    "application/xml": "xml",
    "text/xml": "xml",
    "application/x-turtle": "turtle",
    "application/turtle": "turtle",
    "text/n3": "turtle",
}
_MOST_PARAMETERS = 1_000


def given(encoded: bytes, known: Collection[str]) -> MultiDict[str, str]:
    """The parameters of a URL or a form. Flask's own reading would put U+FFFD in place of what is not UTF-8."""
    try:
        pairs = parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=_MOST_PARAMETERS)
    except ValueError:
        raise InputError(f"the parameters must be percent-encoded UTF-8, and at most {_MOST_PARAMETERS:,}") from None
    for name, _ in pairs:
        if name not in known:
            raise InputError(f"{name[:40]!r} is not a parameter; {nearest(name[:40], known)}")
    return MultiDict(pairs)


def address(url: str) -> str:
    """Check that a URL of this server is a valid IRI. It is built from the Host header, which the client controls."""
    try:
        return ox.NamedNode(url).value
    except ValueError as error:
        raise InputError(f"the request's address is not a valid IRI ({error}); percent-encode it") from None


def chosen(types: Mapping[str, str]) -> str | None:
    """The format that the caller likes best. Parameters such as charset are passed over."""
    accepted = MIMEAccept([(kind.partition(";")[0].strip(), quality) for kind, quality in request.accept_mimetypes])
    offered = {kind: format for format, kind in types.items()}
    if not accepted:
        return next(iter(types))
    named = {kind.lower() for kind in accepted.values()}
    offered |= {kind: format for kind, format in _ALSO.items() if format in types and kind in named}
    return offered.get(accepted.best_match(offered) or "")


def not_acceptable(*types: Mapping[str, str]) -> NotAcceptable:
    return NotAcceptable("Accept names none of these: " + ", ".join(kind for some in types for kind in some.values()))


def endpoint() -> "Endpoint":
    return cast("Endpoint", current_app.config["ENDPOINT"])


def is_public() -> bool:
    """Whether the caller may read only the ontology and the catalogue."""
    return caller().role != Role.ADMIN


def negotiated(kind: str, content: bytes) -> Response:
    return Response(content, mimetype=kind, headers={"Vary": "Accept"})


def refusal(error: OkmError) -> Response:
    if isinstance(error, BusyError):
        return problem_of(ServiceUnavailable(str(error), retry_after=2))
    if isinstance(error, LimitError | ForbiddenQueryError):
        return problem_of((UnprocessableEntity if isinstance(error, LimitError) else Forbidden)(str(error)))
    return problem_of(error)
