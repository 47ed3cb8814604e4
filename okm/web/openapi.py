"""The OpenAPI description, drawn from the routes themselves, and the page that shows it."""

import secrets
from collections.abc import Iterator
from importlib.metadata import version
from inspect import getdoc
from typing import Annotated, Any

from flask import Blueprint, Response, current_app, render_template, request
from werkzeug.exceptions import Unauthorized

from okm.web.access import Role, roles_of
from okm.web.json_forms import JSON_FORMS, JsonLd
from okm.web.json_schemas import JsonForm, Schemas
from okm.web.problems import PROBLEM, problem_of
from okm.web.routes import JSON, Routes, RouteSignature, shapes
from okm.web.schemas import Problem

blueprint = Blueprint("description", __name__)
route = Routes(blueprint, prefix="")

JsonObject = dict[str, Any]

_FILE = {"type": "string", "format": "binary"}
_INTRODUCTION = (
    "Ids travel as parameters, and unknown parameters are refused. In a URL, a list repeats its name "
    "(exclude=a&exclude=b) and an object puts each key after a dot or in brackets (context.place=home)."
)


_Document = Annotated[
    JsonObject, JsonForm("OpenApi", {"openapi": str, **dict.fromkeys(("info", "paths", "components"), JsonObject)})
]


@route("GET /openapi.json", *Role, answer=_Document)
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
        self._schemas = Schemas(JSON_FORMS)

    def document(self) -> JsonObject:
        paths: JsonObject = {}
        for path, method, described in self._operations():
            paths.setdefault(path, {})[method] = described
        return {
            "openapi": "3.1.0",
            "info": {"title": "okm", "version": version("okm"), "description": _INTRODUCTION},
            "paths": paths,
            "components": {
                "schemas": self._schemas.components,
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            },
        }

    def _operations(self) -> Iterator[tuple[str, str, JsonObject]]:
        """A file whose routes are not declared through `Routes` describes them in its own OPENAPI.

        There, the schema of an answer may be given as a Python type. For a declared route, it can give refusals
        that are not problem details.
        """
        refusal = {"description": "A refusal.", "content": {PROBLEM: {"schema": self._schemas.of(Problem)}}}
        for rule in current_app.url_map.iter_rules():
            view = current_app.view_functions[rule.endpoint]
            roles, operation = roles_of(view), getattr(view, "operation", None)
            for method in sorted({name.lower() for name in rule.methods or ()} - {"head", "options"}):
                own = current_app.config["OPENAPI"].get(rule.rule, {}).get(method)
                if described := {"summary": getdoc(view), **self._described(operation, method)} if operation else own:
                    refusals = self._with_schemas(own["responses"]) if operation and own else {}
                    shared = {
                        "operationId": f"{method}.{rule.endpoint}",
                        "tags": [rule.endpoint.partition(".")[0]],
                        "security": [{"token": []}] if roles else [],
                        "x-roles": list(dict.fromkeys(roles or ())),
                        "responses": {**self._with_schemas(described["responses"]), "default": refusal, **refusals},
                    }
                    yield rule.rule, method, described | shared

    def _with_schemas(self, part: JsonObject) -> JsonObject:
        """A copy in which each schema that is given as a Python type is replaced by its JSON Schema."""
        found = {key: self._with_schemas(value) if isinstance(value, dict) else value for key, value in part.items()}
        if not isinstance(found.get("schema", {}), dict):
            found["schema"] = self._schemas.of(found["schema"])
        return found

    def _described(self, operation: RouteSignature, method: str) -> JsonObject:
        if operation.answer is type(None):
            responses: JsonObject = {"204": {"description": "Done."}}
        else:
            # A generated client joins the types of all the formats, so beside JSON the others are only named.
            others = [kind for kind in operation.gives if kind != JSON] if JSON in operation.gives else []
            content = {kind: {"schema": _type_of(kind, operation)} for kind in operation.gives if kind not in others}
            also = f" The header Accept can also ask for {' or '.join(others)}." if others else ""
            responses = {"200": {"description": "The answer." + also, "content": content}}
        schema = self._schemas.of_parameters(operation.parameters)
        fields, required = schema["properties"], schema["required"]
        described: JsonObject = {"responses": responses}
        if operation.body is None and method in ("post", "put", "patch"):
            body = {"required": bool(required), "content": {JSON: {"schema": schema}}}
            return described | ({"requestBody": body} if fields else {})
        if operation.body is bytes:
            described["requestBody"] = {"required": True, "content": {"application/octet-stream": {"schema": _FILE}}}
        elif operation.body is not None:
            described["requestBody"] = {
                "required": True,
                "content": {JSON: {"schema": self._schemas.of(operation.body)}},
            }
        kinds = shapes(operation.parameters)
        parameters = [_in_url(name, field, kinds[name], name in required) for name, field in fields.items()]
        return described | {"parameters": parameters}


def _type_of(media_type: str, operation: RouteSignature) -> Any:
    if media_type == JSON:
        return operation.answer
    if media_type == "application/ld+json":
        return JsonLd | list[JsonLd]
    return _FILE if media_type.endswith(("/*", "/octet-stream")) else str


def _in_url(name: str, field: JsonObject, shape: type, required: bool) -> JsonObject:
    """Describe a query parameter. Null is dropped from its type, and an object's values are text."""
    schema = next((option for option in field.get("anyOf", ()) if option != {"type": "null"}), field)
    described = {"description": field["description"]} if "description" in field else {}
    if shape is dict:
        schema = {"type": "object", "additionalProperties": {"type": "string"}}
        described |= {"style": "deepObject", "explode": True}
    return {"name": name, "in": "query", "required": required, "schema": schema, **described}
