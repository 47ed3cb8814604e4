"""/sparql: the SPARQL 1.1 Protocol."""

import msgspec
from flask import Blueprint, Response, current_app, request, url_for
from flask.blueprints import BlueprintSetupState
from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import Forbidden, UnsupportedMediaType

from okm.endpoint.updates import Updated
from okm.errors import InputError, OkmError
from okm.querying.result_formats import GRAPH_TYPES, TABLE_TYPES, serialised
from okm.web.access import Role, allow, caller
from okm.web.json_forms import SparqlResults
from okm.web.routes import json_response
from okm.web.sparql_description import service_description
from okm.web.sparql_exchange import address, chosen, endpoint, given, is_public, negotiated, not_acceptable, refusal

blueprint = Blueprint("sparql", __name__)
blueprint.register_error_handler(OkmError, refusal)

_FORM = "application/x-www-form-urlencoded"
_DIRECT = {"application/sparql-query": "query", "application/sparql-update": "update"}
_DATASETS = {"query": ("default-graph-uri", "named-graph-uri"), "update": ("using-graph-uri", "using-named-graph-uri")}
# SPARQLWrapper names its format under all three.
_FORMATS = ("format", "output", "results")
_KNOWN = (*_DATASETS, *_DATASETS["query"], *_DATASETS["update"], *_FORMATS)


@blueprint.record_once
def _set_up_endpoint(state: BlueprintSetupState) -> None:
    config = state.app.config
    settings = msgspec.structs.asdict(config["SETTINGS"])
    limits = {name.removeprefix("sparql_"): value for name, value in settings.items() if name.startswith("sparql_")}
    config["ENDPOINT"] = config["ENGINE"].endpoint(**limits)


@blueprint.route("/sparql", methods=["GET", "POST"], strict_slashes=False)
@allow(Role.SPARQL)
def operation() -> Response:
    asked, base = _parameters(), address(url_for("sparql.operation", _external=True))
    operations = [(name, text) for name in _DATASETS for text in asked.getlist(name)]
    if not operations and request.method != "POST":
        return _description(base)
    if len(operations) != 1:
        raise InputError("give exactly one `query` or one `update`")
    ((name, text),) = operations
    for other in {*_DATASETS["query"], *_DATASETS["update"]}.intersection(asked).difference(_DATASETS[name]):
        raise InputError(f"{other} does not go with `{name}`; use {' and '.join(_DATASETS[name])}")
    default, named = (asked.getlist(key) for key in _DATASETS[name])
    if name == "query":
        return negotiated(*endpoint().query(text, base, (default, named), *_formats(asked), public=is_public()))
    if caller().role != Role.ADMIN:
        raise Forbidden("an update takes the admin token")
    if request.method != "POST":
        raise InputError("an update must be sent with POST")
    return json_response(endpoint().update(text, base, (default, named)).to_json())


def _parameters() -> MultiDict[str, str]:
    asked = given(request.query_string, _KNOWN)
    if request.method != "POST":
        return asked
    if request.mimetype not in (_FORM, *_DIRECT):
        raise UnsupportedMediaType(f"the Content-Type of a POST must be one of {', '.join([_FORM, *_DIRECT])}")
    if request.mimetype_params.get("charset", "utf-8").lower() not in ("utf-8", "utf8", "us-ascii"):
        raise UnsupportedMediaType("the body must be UTF-8")
    if caller().role == Role.ADMIN:
        request.max_content_length = current_app.config["UPLOAD_BYTES"]
    if request.mimetype == _FORM:
        asked.update(given(request.get_data(), _KNOWN))
        return asked
    try:
        asked.add(_DIRECT[request.mimetype], request.get_data().decode())
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start} of the body is not UTF-8; send it as that") from None
    return asked


def _formats(asked: MultiDict[str, str]) -> tuple[str, str]:
    """Choose the formats for a table and for a graph.

    Some clients accept only one of the two kinds, whatever their query.
    """
    named = next((asked[name] for name in _FORMATS if name in asked), "")
    table, graph = (named if named in types else chosen(types) for types in (TABLE_TYPES, GRAPH_TYPES))
    if not (table or graph):
        raise not_acceptable(TABLE_TYPES, GRAPH_TYPES)
    return table or "json", graph or "turtle"


def _description(base: str) -> Response:
    if not (format := chosen(GRAPH_TYPES)):
        raise not_acceptable(GRAPH_TYPES)
    description = service_description(base, endpoint().graph_names(public=is_public()), updates=not is_public())
    return negotiated(GRAPH_TYPES[format], serialised(description, format))


_TEXT, _TEXTS = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
_SCHEMAS = dict.fromkeys(_DATASETS, _TEXT) | {name: _TEXTS for names in _DATASETS.values() for name in names}
_IN_URL = {name: {"name": name, "in": "query", "schema": schema} for name, schema in _SCHEMAS.items()}
_RESULTS: dict[str, object] = {kind: {"schema": _TEXT} for kind in (*TABLE_TYPES.values(), *GRAPH_TYPES.values())} | {
    TABLE_TYPES["json"]: {"schema": SparqlResults},
    "application/json": {"schema": SparqlResults | Updated},
}
_ANSWER = {"200": {"description": "The whole result, or what an update did.", "content": _RESULTS}}
_BODIES = {_FORM: {"schema": {"type": "object", "properties": _SCHEMAS}}} | {k: {"schema": _TEXT} for k in _DIRECT}

OPENAPI = {
    "/sparql": {
        "get": {
            "summary": "Run a SPARQL query. Without one, describe the service.",
            "parameters": [_IN_URL[name] for name in ("query", *_DATASETS["query"])],
            "responses": _ANSWER,
        },
        "post": {
            "summary": "Run a SPARQL query, or with the admin token, an update.",
            "parameters": [_IN_URL[name] for names in _DATASETS.values() for name in names],
            "requestBody": {"required": True, "content": _BODIES},
            "responses": _ANSWER,
        },
    }
}
