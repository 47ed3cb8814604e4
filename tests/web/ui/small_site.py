"""A tiny workspace that is served from this process, and a way to hold its replies back from the browser."""

import threading
from contextlib import contextmanager
from types import SimpleNamespace

from playwright.sync_api import expect
from werkzeug.serving import WSGIRequestHandler, make_server

from okm.web import create_app
from tests.web.processes import ADMIN


def add_small_household(engine):
    films = [{"id": f"m{n}", "title": f"Film {n}", "service": "TV", "genre": "drama"} for n in range(1, 9)]
    songs = [{"id": f"s{n}", "title": f"Song {n}", "service": "Music", "genre": "jazz"} for n in range(1, 9)]
    engine.put("items", [*films, *songs, {"id": "moons", "title": "Moons", "service": "TV", "genre": "comedy"}])
    engine.put("users", [{"id": "ada", "name": "Ada"}, {"id": "cleo", "name": "Cleo"}])


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@contextmanager
def served(engine, **options):
    app = create_app(engine, admin_token=ADMIN, **options)
    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=_Quiet)
    thread = threading.Thread(target=server.serve_forever, args=(0.02,))
    thread.start()
    try:
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.port}", port=server.port)
    finally:
        server.shutdown()
        thread.join()


class HeldReplies:
    """Keeps the script's requests to an address waiting, as a slow server would, until they are released."""

    def __init__(self, page, address):
        self._page, self._address, self._routes = page, address, []
        self._is_holding = True
        page.route(address, self._take)

    def _take(self, route):
        if self._is_holding and route.request.resource_type == "fetch":
            self._routes.append(route)
            self._page.evaluate("document.body.dataset.held = ''")
        else:
            route.fallback()

    def wait(self):
        """Wait until a request is being held."""
        expect(self._page.locator("body[data-held]")).to_have_count(1)

    def release(self, *, fail=False):
        self.wait()
        self._is_holding = False
        self._page.evaluate("delete document.body.dataset.held")
        for route in self._routes:
            route.abort() if fail else route.fallback()
