"""Checks an answer against the server's own OpenAPI description. `Caller` does so for every call in the tests."""

from functools import cache

import jsonschema_rs

import okm
from okm.web import create_app
from tests.web.processes import ADMIN


@cache
def description():
    with okm.open(None) as engine:
        client = create_app(engine, admin_token=ADMIN).test_client()
        return client.get("/openapi.json", headers={"Authorization": f"Bearer {ADMIN}"}).json


def _closed(schema):
    """The published schemas leave room for later keys. Here a key that is not described is a fault."""
    return {"additionalProperties": False, **schema}


@cache
def _validator(path, method, status, media_type):
    document = description()
    responses = document["paths"][path][method]["responses"]
    schema = responses.get(status, responses["default"])["content"][media_type]["schema"]
    schemas = {name: _closed(one) for name, one in document["components"]["schemas"].items()}
    return jsonschema_rs.Draft202012Validator({**schema, "components": {"schemas": schemas}})


def check(response):
    path, method = response.request.path, response.request.method.lower()
    if (
        response.is_json
        and response.mimetype != "application/ld+json"
        and method in description()["paths"].get(path, ())
    ):
        validator = _validator(path, method, str(response.status_code), response.mimetype)
        faults = [
            f"{list(fault.instance_path)}: {fault.message[:300]}" for fault in validator.iter_errors(response.json)
        ]
        assert not faults, f"the answer to {method} {path} does not match its type; see okm/web/json_forms.py: {faults}"
