"""/graphs: the SPARQL 1.1 Graph Store HTTP Protocol."""

from uuid import uuid4

from flask import Blueprint, Response, current_app, request, url_for
from werkzeug.exceptions import NotFound, UnsupportedMediaType

from okm.endpoint.updates import Updated
from okm.errors import InputError, OkmError
from okm.querying.result_formats import GRAPH_TYPES
from okm.web.access import Role, allow
from okm.web.routes import json_response
from okm.web.sparql_exchange import address, chosen, endpoint, given, is_public, negotiated, not_acceptable, refusal

blueprint = Blueprint("graphs", __name__)
blueprint.register_error_handler(OkmError, refusal)

_READABLE = (*GRAPH_TYPES.values(), "application/x-turtle", "application/xml", "application/json", "text/plain")


@blueprint.get("/graphs", strict_slashes=False)
@blueprint.get("/graphs/<path:path>")
@allow(Role.SPARQL)
def read(path: str | None = None) -> Response:
    graph = _require(_graph(path))
    if not (format := chosen(GRAPH_TYPES)):
        raise not_acceptable(GRAPH_TYPES)
    return negotiated(*endpoint().read_graph(graph, format, public=is_public()))


@blueprint.route("/graphs", methods=["PUT", "POST"], strict_slashes=False)
@blueprint.route("/graphs/<path:path>", methods=["PUT", "POST"])
def write(path: str | None = None) -> Response:
    minted = request.method == "POST" and not (path or request.query_string)
    graph = _directly(str(uuid4())) if minted else _graph(path)
    base = graph or address(request.base_url)
    updated = endpoint().write_graph(graph, _documents(), base, replace=request.method == "PUT")
    response = json_response(updated.to_json())
    if updated.created:
        response.status_code = 201
    if minted:
        response.location = base
    return response


@blueprint.delete("/graphs", strict_slashes=False)
@blueprint.delete("/graphs/<path:path>")
def delete(path: str | None = None) -> Response:
    return json_response(endpoint().drop_graph(_require(_graph(path))).to_json())


def _graph(path: str | None) -> str | None:
    """None is the default graph."""
    asked = list(given(request.query_string, ("graph", "default")).items(multi=True))
    if path and not asked:
        return _directly(path)
    # `?default=false` must not empty the store.
    if path or len(asked) != 1 or (asked[0][0] == "default") != (asked[0][1] == ""):
        raise InputError("name one graph: /graphs?graph=IRI, /graphs?default, or /graphs/PATH")
    return asked[0][1] or None


def _directly(path: str) -> str:
    return address(url_for("graphs.read", path=path, _external=True))


def _require(graph: str | None) -> str | None:
    if not endpoint().has_graph(graph, public=is_public()):
        raise NotFound(f"there is no graph <{graph}>; GET /sparql lists those that there are")
    return graph


def _documents() -> list[bytes]:
    request.max_content_length = current_app.config["UPLOAD_BYTES"]
    if request.mimetype == "multipart/form-data":
        documents = [file.read() for _, file in request.files.items(multi=True)]
        if request.form or not documents:
            raise InputError("each part of a multipart body must be a file, as curl sends with -F data=@FILE")
        return documents
    # An empty body with no type is more likely a slip than a wish to empty the graph.
    if request.mimetype not in _READABLE and (request.mimetype or not request.get_data()):
        raise UnsupportedMediaType(f"the Content-Type must be one of {', '.join(GRAPH_TYPES.values())}")
    return [request.get_data()]


_NAMING = [
    {"name": "graph", "in": "query", "schema": {"type": "string"}, "description": "The graph's IRI."},
    {"name": "default", "in": "query", "schema": {"enum": [""]}, "description": "The stated catalogue and people."},
]
_RDF = {kind: {"schema": {"type": "string"}} for kind in GRAPH_TYPES.values()}
_DONE = {"description": "How many triples went and came.", "content": {"application/json": {"schema": Updated}}}
_WRITING = {"parameters": _NAMING, "requestBody": {"content": _RDF}, "responses": {"200": _DONE, "201": _DONE}}
_GRAPH = {"description": "The whole graph.", "content": _RDF}

OPENAPI = {
    "/graphs": {
        "get": {"summary": "Read a graph.", "parameters": _NAMING, "responses": {"200": _GRAPH}},
        "put": {"summary": "Replace a graph.", **_WRITING},
        "post": {"summary": "Add to a graph. With none named, make a new one.", **_WRITING},
        "delete": {"summary": "Delete a graph.", "parameters": _NAMING, "responses": {"200": _DONE}},
    }
}
