"""A reverse proxy on the loopback address. It stands in for a load balancer, and can end TLS."""

import http.client
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

_HOP_BY_HOP = ("connection", "transfer-encoding", "content-length")


class _Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        state, body = self.server.state, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with closing(http.client.HTTPConnection("127.0.0.1", state.choose(self), timeout=120)) as connection:
            connection.request(self.command, self.path, body, {**self.headers, **state.headers})
            answer = connection.getresponse()
            content = answer.read()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in _HOP_BY_HOP:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = forward


def _tls(folder):
    pem = folder / "proxy.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    return context


@contextmanager
def load_balancer(choose, *, certificate_folder=None):
    """`choose` gives the port of the server for a request. The result's `headers` are added to each request."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Forwarder) as proxy:
        if certificate_folder:
            proxy.socket = _tls(certificate_folder).wrap_socket(
                proxy.socket, server_side=True, do_handshake_on_connect=False
            )
        # A browser drops connections that it has opened ahead of need.
        proxy.handle_error = lambda *_: None
        url = f"{'https' if certificate_folder else 'http'}://127.0.0.1:{proxy.server_port}"
        proxy.state = SimpleNamespace(url=url, choose=choose, headers={})
        thread = threading.Thread(target=proxy.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield proxy.state
        finally:
            proxy.shutdown()
            thread.join()
