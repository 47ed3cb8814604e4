"""The OpenAPI description, drawn from the routes themselves, and the page that shows it."""

import secrets
from collections.abc import Iterator
from importlib.metadata import version
from inspect import getdoc
from typing import Any

from flask import Blueprint, Response, current_app, render_template, request
from msgspec.json import schema_components
from werkzeug.exceptions import Unauthorized

from okm.web.access import Role, roles_of
from okm.web.problems import PROBLEM, problem_of
from okm.web.routes import JSON, Routes, RouteSignature, shapes
from okm.web.schemas import Problem

blueprint = Blueprint("description", __name__)
route = Routes(blueprint, prefix="")

JsonObject = dict[str, Any]

_INTRODUCTION = (
    "Ids travel as parameters, and unknown parameters are refused. In a URL, a list repeats its name "
    "(exclude=a&exclude=b) and an object puts each key after a dot (context.place=home)."
)


@route("GET /openapi.json", *Role)
def openapi() -> JsonObject:
    """The OpenAPI description of these routes."""
    return _Description().document()


@route("GET /docs", *Role, gives=["text/html"])
def docs() -> Response:
    """A page on which to read the OpenAPI description, and to try the routes."""
    nonce = secrets.token_urlsafe()
    policy = f"default-src 'none'; connect-src 'self'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'"
    headers = {"Content-Security-Policy": policy + "; frame-ancestors 'none'; form-action 'none'"}
    return Response(render_template("docs.html", nonce=nonce), mimetype="text/html", headers=headers)


@blueprint.errorhandler(Unauthorized)
def ask_for_token(error: Unauthorized) -> Response:
    """Serve the docs page with status 401.

    A browser cannot send the header by itself, and the page holds no data and asks for a token.
    """
    if request.endpoint != "description.docs" or "text/html" not in request.headers.get("Accept", ""):
        return problem_of(error)
    page: Response = docs()
    page.status_code, page.headers["WWW-Authenticate"] = 401, 'Bearer realm="okm"'
    return page


class _Description:
    def __init__(self) -> None:
        self._components: JsonObject = {}

    def document(self) -> JsonObject:
        paths: JsonObject = {}
        for path, method, described in self._operations():
            paths.setdefault(path, {})[method] = described
        return {
            "openapi": "3.1.0",
            "info": {"title": "okm", "version": version("okm"), "description": _INTRODUCTION},
            "paths": paths,
            "components": {
                "schemas": self._components,
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            },
        }

    def _operations(self) -> Iterator[tuple[str, str, JsonObject]]:
        """A file whose routes are not declared through `Routes` describes them in its own OPENAPI."""
        refusal = {"description": "A refusal.", "content": {PROBLEM: {"schema": self._schema(Problem)}}}
        for rule in current_app.url_map.iter_rules():
            view = current_app.view_functions[rule.endpoint]
            roles, operation = roles_of(view), getattr(view, "operation", None)
            for method in sorted({name.lower() for name in rule.methods or ()} - {"head", "options"}):
                own = current_app.config["OPENAPI"].get(rule.rule, {}).get(method)
                if described := {"summary": getdoc(view), **self._described(operation, method)} if operation else own:
                    shared = {
                        "operationId": f"{method}.{rule.endpoint}",
                        "tags": [rule.endpoint.partition(".")[0]],
                        "security": [{"token": []}] if roles else [],
                        "x-roles": list(dict.fromkeys(roles or ())),
                        "responses": {**described["responses"], "default": refusal},
                    }
                    yield rule.rule, method, described | shared

    def _described(self, operation: RouteSignature, method: str) -> JsonObject:
        if operation.answer is type(None):
            responses: JsonObject = {"204": {"description": "Done."}}
        else:
            content = {
                kind: {"schema": self._schema(operation.answer)} if kind == JSON else {} for kind in operation.gives
            }
            responses = {"200": {"description": "The answer.", "content": content}}
        (reference,), found = schema_components([operation.parameters], ref_template="{name}")
        inner = {name: part for name, part in found.items() if name != reference["$ref"]}
        own = found[reference["$ref"]]
        fields = {name: inner.get(field.get("$ref"), field) for name, field in own["properties"].items()}
        described: JsonObject = {"responses": responses}
        if operation.body is None and method in ("post", "put", "patch"):
            schema = {
                "type": "object",
                "properties": fields,
                "required": own["required"],
                "additionalProperties": False,
            }
            body = {"required": bool(own["required"]), "content": {JSON: {"schema": schema}}}
            return described | ({"requestBody": body} if fields else {})
        if operation.body is bytes:
            file = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
            described["requestBody"] = {"required": True, "content": file}
        elif operation.body is not None:
            described["requestBody"] = {"required": True, "content": {JSON: {"schema": self._schema(operation.body)}}}
        kinds = shapes(operation.parameters)
        parameters = [_in_url(name, field, kinds[name], name in own["required"]) for name, field in fields.items()]
        return described | {"parameters": parameters}

    def _schema(self, kind: Any) -> JsonObject:
        (schema,), components = schema_components([kind], ref_template="#/components/schemas/{name}")
        self._components |= components
        return schema


def _in_url(name: str, field: JsonObject, shape: type, required: bool) -> JsonObject:
    """Describe a query parameter.

    Null is dropped from its type, and dotted keys, for which OpenAPI has no style, become a pattern.
    """
    schema = next((option for option in field.get("anyOf", ()) if option != {"type": "null"}), field)
    if shape is dict:
        keys = {"pattern": f"^{name}\\..+$"}
        schema = {"type": "object", "propertyNames": keys, "additionalProperties": {"type": "string"}}
    described = {"description": field["description"]} if "description" in field else {}
    return {"name": name, "in": "query", "required": required, "schema": schema, **described}
