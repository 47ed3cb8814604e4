"""Stands in for another host, such as a tile server or a media server, and notes what it is sent."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextmanager
def other_host(folder):
    """Serves a folder on a free port. `requests` has the path and the headers of each request."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def end_headers(self):
            requests.append((self.path, self.headers))
            self.send_header("Access-Control-Allow-Origin", "*")
            super().end_headers()

        def log_message(self, *_):
            pass

    folder.mkdir(parents=True, exist_ok=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", folder=folder, requests=requests)
        finally:
            server.shutdown()
            thread.join()
