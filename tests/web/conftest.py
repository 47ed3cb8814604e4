from urllib.parse import urlencode

import pytest

import okm
from okm import demo
from okm.web import create_app
from tests.web import conformance
from tests.web.processes import ADMIN, Served

EVENING = demo.MONDAY + "T18:30"


class Caller:
    """A test client that bears one token, and checks each status, and each answer's type."""

    def __init__(self, app, token):
        self.client, self.token = app.test_client(), token

    def __call__(self, route, body=None, *, status=200, headers=None, **parameters):
        method, path = route.split()
        sent = {"data": body} if isinstance(body, bytes | str) else {} if body is None else {"json": body}
        response = self.client.open(
            path if path.startswith("/") else f"/api/v1/{path}",
            method=method,
            query_string=urlencode(parameters, doseq=True) if parameters else None,
            headers={**({"Authorization": f"Bearer {self.token}"} if self.token else {}), **(headers or {})},
            **sent,
        )
        assert response.status_code == status, response.text
        conformance.check(response)
        return response


@pytest.fixture(scope="session")
def household_folder(tmp_path_factory):
    """The demo's made-up household. Copy it before writing to it."""
    folder = tmp_path_factory.mktemp("household")
    with okm.open(folder) as engine:
        demo.add_household(engine)
    return folder


@pytest.fixture(scope="module")
def home():
    """The household in memory, shared by a file's tests."""
    with okm.open(None) as engine:
        demo.add_household(engine)
        yield engine


@pytest.fixture(scope="module")
def app(home):
    return create_app(home, admin_token=ADMIN)


@pytest.fixture
def admin(app):
    return Caller(app, ADMIN)


@pytest.fixture
def served(tmp_path):
    """A server on the test's own ./okm-data, where the `cli` fixture finds it."""
    with Served(tmp_path / "okm-data") as server:
        yield server
