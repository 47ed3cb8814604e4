import socket
from contextlib import contextmanager

import pytest

import okm
from okm.web import create_app
from okm.web.server_settings import ServerSettings
from tests.web.processes import ADMIN

# The ontology three times over: thousands of millions of solutions, and hardly any memory.
RUNAWAY = "?a ?b ?c . ?d ?e ?f . ?g ?h ?i . FILTER (STRLEN(CONCAT(STR(?c), STR(?f), STR(?i))) < 0)"
FILM = 'item:{0} a okm:Content ; okm:id "{0}" ; okm:service service:TV .'


class Endpoint:
    """A test client that bears one token, and checks each status."""

    def __init__(self, engine, app, token=ADMIN):
        self.engine, self.app, self.token = engine, app, token

    def bearing(self, role, **options):
        return Endpoint(self.engine, self.app, self.engine.create_token(role, **options)[0])

    def send(self, method, path, status=200, headers=(), **options):
        headers = {"Authorization": f"Bearer {self.token}", **dict(headers)}
        response = self.app.test_client().open(path, method=method, headers=headers, **options)
        assert status in (None, response.status_code), response.text
        return response

    def query(self, text, status=200, accept="*/*", **parameters):
        return self.send("POST", "/sparql", status, {"Accept": accept}, data={"query": text, **parameters})

    def update(self, text, status=200):
        return self.send("POST", "/sparql", status, data=text, content_type="application/sparql-update").json

    def ask(self, pattern):
        return self.query(f"ASK {{ {pattern} }}").json["boolean"]

    def graph(self, method, name, turtle=None, status=200):
        named = "default" if name is None else {"graph": name}
        return self.send(method, "/graphs", status, query_string=named, data=turtle, content_type="text/turtle")


@contextmanager
def serving(folder, **settings):
    with okm.open(folder) as engine:
        engine.feedback("ada", service="TV")
        settings = ServerSettings(log_requests=False, **settings)
        yield Endpoint(engine, create_app(engine, admin_token=ADMIN, settings=settings))


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    """Shared by a file's tests."""
    with serving(tmp_path_factory.mktemp("endpoint")) as served:
        yield served


@pytest.fixture
def bait():
    """An address on this machine, to which nothing must connect."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
