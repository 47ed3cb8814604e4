"""The OpenAPI description is whole and true, and nothing that it allows or forbids makes the server fail."""

import re

import pytest
from hypothesis import HealthCheck, Phase, given, settings

import okm
from okm.web import create_app
from tests.web.conftest import ADMIN, Caller

schemathesis = pytest.importorskip("schemathesis")

# benchmarks/server.py runs Schemathesis at length, on every route and against a real server.
QUICK = ["GET recommendations", "POST events", "POST playlist", "PUT context", "PUT items", "POST imports"]


def test_it_describes_every_route(app, admin):
    document = admin("GET /openapi.json").json
    schemathesis.openapi.from_dict(document).validate()
    described = {(path, method.upper()) for path, operations in document["paths"].items() for method in operations}
    routed = {(rule.rule, method) for rule in app.url_map.iter_rules() for method in rule.methods - {"HEAD", "OPTIONS"}}
    # OpenAPI cannot describe a parameter that spans several segments.
    assert described == {(path, method) for path, method in routed if "<path:" not in path}


def test_the_page_loads_nothing_and_asks_a_browser_for_a_token(app, admin):
    page = Caller(app, None)("GET /docs", status=401, headers={"Accept": "text/html,*/*"})
    assert page.mimetype == admin("GET /docs").mimetype == "text/html"
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert not re.search(r"https?:|\bsrc=|<link|@import|/api/", page.text)


@pytest.fixture(scope="module")
def described():
    with okm.open(None) as engine:
        engine.put("items", [{"id": "i", "service": "TV", "genre": "comedy"}])
        app = create_app(engine, admin_token=ADMIN)
        yield schemathesis.openapi.from_wsgi("/openapi.json", app, headers={"Authorization": f"Bearer {ADMIN}"})


@pytest.mark.parametrize("route", QUICK)
def test_generated_requests_get_the_answers_that_are_described(described, route):
    method, path = route.split()
    checks = schemathesis.checks
    wanted = [checks.not_a_server_error, checks.content_type_conformance, checks.response_schema_conformance]

    @given(described[f"/api/v1/{path}"][method].as_strategy())
    @settings(max_examples=10, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    def send(case):
        case.call_and_validate(headers={"Authorization": f"Bearer {ADMIN}"}, checks=wanted)

    send()
