import socket
import threading
from contextlib import contextmanager

import pytest
from werkzeug.serving import make_server

import okm
from okm import demo
from okm.web import create_app
from tests.web.processes import ADMIN


class Network:
    """Stands between the client and the server. Each entry of `faults` spoils one call.

    With "lost", the server does the work and its answer never arrives. With a status line, a proxy answers instead.
    """

    def __init__(self, app):
        self.app, self.faults, self.calls = app, [], 0

    def __call__(self, environ, start_response):
        self.calls += 1
        fault = self.faults.pop(0) if self.faults else None
        if fault == "lost":
            b"".join(self.app(environ, lambda *_: None))
            environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
            raise ConnectionError
        if fault:
            start_response(fault, [("Content-Type", "text/html"), ("Retry-After", "0")])
            return [b"<h1>proxy</h1>"]
        return self.app(environ, start_response)


@contextmanager
def serving(app):
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()


@pytest.fixture(scope="module")
def household():
    """The demo's household, the network in front of its server, and the server's address."""
    with okm.open(None) as engine:
        demo.add_household(engine)
        with serving(network := Network(create_app(engine, admin_token=ADMIN))) as url:
            yield engine, network, url
