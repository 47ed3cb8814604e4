"""Declares a route once: its parameters are a Struct, from which come both the checks and the OpenAPI description."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any, Self, get_type_hints
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIEnvironment

import msgspec
from flask import Blueprint, Response, request
from msgspec import inspect

from okm.errors import InputError, nearest
from okm.web.access import Role, allow, roles_of

JSON, API = "application/json", "/api/v1"

# In a URL a bare + is a space, and 18:30 01:00 can only have been 18:30+01:00.
_LOST_PLUS = re.compile(r"(T\d\d:\d\d[\d:.]*) (\d\d(:?\d\d)?)$")
_TIMES = ("time", "until", "since")
# In JSON each of these may be a number, and one value may stand for a list of one.
_IDS = {"user", "item", "service", "with", "exclude", "recent", "similar_to", "among", "fields", "contexts", "outputs"}


class Parameters(msgspec.Struct, kw_only=True, rename={"with_": "with", "from_": "from"}):
    """A route's parameters, from the URL or from a JSON body."""

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        for name in given:
            _require_known(name, shapes(cls))
        try:
            return msgspec.convert(given, cls, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(_reworded(error)) from None

    def given(self, *but: str) -> dict[str, Any]:
        """The parameters as keyword arguments, except those in `but`.

        Missing ones are omitted, so the engine's defaults apply.
        """
        found = msgspec.structs.asdict(self)
        return {name: value for name, value in found.items() if value is not None and name not in but}


@dataclass(frozen=True)
class RouteSignature:
    parameters: type[Parameters]
    body: Any
    """The type of a JSON body that is not the parameters; bytes for a file; None if there is no such body."""
    answer: Any
    gives: Sequence[str]


class Routes:
    """`@route("GET|POST /path", *roles)` over a view whose arguments, if any, are `asked` and `body`."""

    def __init__(self, blueprint: Blueprint, prefix: str = API) -> None:
        self._blueprint, self._prefix = blueprint, prefix

    def __call__(
        self, where: str, *roles: Role, answer: Any = None, gives: Sequence[str] = (JSON,), upload: bool = False
    ) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        methods, path = where.split()

        def register(view: Callable[..., Any]) -> Callable[..., Any]:
            hints = get_type_hints(view, include_extras=True)
            body = bytes if upload else hints.get("body")
            operation = RouteSignature(hints.get("asked", Parameters), body, answer or hints["return"], gives)

            @wraps(view)
            def serve() -> Response:
                asked = _parameters(operation)
                arguments = {"asked": asked} if "asked" in hints else {}
                found = view(**arguments, **({"body": _json_body(body)} if "body" in hints else {}))
                return found if isinstance(found, Response) else json_response(found)

            vars(serve)["operation"] = operation
            if roles_of(view) is not None:
                allow(*roles)(serve)
            self._blueprint.add_url_rule(self._prefix + path, view_func=serve, methods=methods.split("|"))
            return view

        return register


def _plain(value: Any) -> Any:
    """Convert what the JSON encoder does not know: NumPy's numbers, and mappings that are not dicts."""
    return dict(value) if isinstance(value, Mapping) else value.tolist()


encoded = msgspec.json.Encoder(enc_hook=_plain).encode


class _JsonResponse(Response):
    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        """Werkzeug would copy and rewrite the headers and wrap the body, which is a tenth of a request's time."""
        start_response(self.status, self.headers.to_wsgi_list())
        return [] if environ["REQUEST_METHOD"] == "HEAD" else [self.get_data()]


def json_response(value: Any) -> Response:
    return Response(status=204) if value is None else _JsonResponse(encoded(value), content_type=JSON)


def accepted(offered: Sequence[str]) -> str:
    """The media type to answer in: the first, unless the caller prefers another."""
    if request.environ.get("HTTP_ACCEPT", "*/*") in ("*/*", offered[0]):
        return offered[0]
    return request.accept_mimetypes.best_match(offered, offered[0])


@cache
def shapes(parameters: type[Parameters]) -> dict[str, type]:
    """For each parameter, whether it takes one value (str), a list, or a dict."""
    described = inspect.type_info(parameters)
    assert isinstance(described, inspect.StructType)

    def shape(kind: inspect.Type) -> type:
        if isinstance(kind, inspect.Metadata | inspect.UnionType):
            return shape(kind.type if isinstance(kind, inspect.Metadata) else kind.types[0])
        return {inspect.ListType: list, inspect.DictType: dict}.get(type(kind), str)

    return {field.encode_name: shape(field.type) for field in described.fields}


def _parameters(operation: RouteSignature) -> Parameters:
    known = shapes(operation.parameters)
    given = _in_url(known)
    if operation.body is None and request.method in ("POST", "PUT", "PATCH") and request.get_data():
        for name, value in in_json(_json_body(dict[str, Any]), known).items():
            if name in given:
                raise InputError(f"{name} is given both in the URL and in the body; give it once")
            given[name] = value
    return operation.parameters.of(given)


def in_json(body: Mapping[str, Any], known: Mapping[str, type]) -> dict[str, Any]:
    """The parameters in a JSON body. Keys such as `context.place` work as in a URL, and an id may be a number."""

    def as_id(value: Any) -> Any:
        return str(value) if type(value) is int else value

    dotted = {written: written.partition(".") for written in body if known.get(written.partition(".")[0]) is dict}
    given = {name: value for name, value in body.items() if name not in dotted or not dotted[name][1]}
    for written, (name, dot, key) in dotted.items():
        if dot and isinstance(given.setdefault(name, {}), dict):
            given[name][key] = body[written]
        elif dot:
            raise InputError(f"{written} is given beside a {name} that is not an object; give one or the other")
    for name in given.keys() & _IDS:
        if known.get(name) is list and given[name] is not None:
            given[name] = [*map(as_id, given[name] if isinstance(given[name], list) else [given[name]])]
        else:
            given[name] = as_id(given[name])
    return given


def _in_url(known: Mapping[str, type]) -> dict[str, Any]:
    """A list repeats its name, and a dict puts each key after a dot or in brackets. An empty value is no value."""
    try:
        pairs = parse_qsl(request.query_string.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise InputError("the URL's parameters are not UTF-8; percent-encode them as that") from None
    given: dict[str, Any] = {}
    for written, value in pairs:
        name, dot, key = written.partition(".")
        if (dot or name not in known) and known.get(name) is not dict:
            # OpenAPI's clients write an object's key in brackets.
            name, dot, key = written.removesuffix("]").partition("[")
            _require_known(name if written.endswith("]") and known.get(name) is dict else written, known)
        if known[name] is dict and not (dot and key):
            raise InputError(f"{name} takes a key, as in {name}.KEY=VALUE")
        if not value:
            continue
        if known[name] is dict:
            values = given.setdefault(name, {})
            values[key] = f"{values[key]}|{value}" if key in values else value
        elif known[name] is list:
            given.setdefault(name, []).append(value)
        elif name in given:
            raise InputError(f"{name} is given twice, and takes one value")
        else:
            given[name] = _LOST_PLUS.sub(r"\1+\2", value) if name in _TIMES else value
    return given


def _require_known(name: str, known: Mapping[str, type]) -> None:
    if name not in known:
        hint = nearest(name, known) if known else "this route takes none"
        aside = f" (a context value is written context.{name})" if "context" in known else ""
        raise InputError(f"{name!r} is not a parameter; {hint}{aside}")


def _json_body(kind: Any) -> Any:
    try:
        return msgspec.json.decode(request.get_data().removeprefix(b"\xef\xbb\xbf"), type=kind)
    except msgspec.ValidationError as error:
        raise InputError(f"the body: {_reworded(error)}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not JSON in UTF-8: {error}") from None


def _reworded(error: msgspec.ValidationError) -> str:
    """Put the place before the cause, as in okm's other messages."""
    cause, _, place = str(error).partition(" - at `$")
    cause = cause.replace("Object missing required field", "give the parameter").replace("Expected", "expected")
    return f"{place.strip('.`')}: {cause}" if place else cause
