"""Every address here is that of the test's own server, on loopback."""

import gzip
import shutil
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from okm.errors import InputError
from okm.importers import download
from tests.importers.media.made_up import addresses, rss

FEED = rss('<guid>1</guid><enclosure url="a.mp3" type="audio/mpeg"/>').encode()
OK = b"HTTP/1.1 200 OK\r\n"


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        here = f"localhost:{self.server.server_port}"
        moved = {"/old": "/show/feed", "/loop": "/loop", "/ftp": f"ftp://{here}/", "/aside": f"http://{here}/show/feed"}
        answers = {
            **{path: f"HTTP/1.1 302 Found\r\nLocation: {to}\r\n\r\n".encode() for path, to in moved.items()},
            "/show/feed": OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(FEED),
            "/cut": OK + b"Content-Length: 900\r\n\r\n" + FEED,
            "/announced": OK + b"Content-Length: 5000\r\n\r\n",
            "/long": OK + b"\r\n" + FEED + b" " * 5000,
            "/slow-head": OK + b"X-Slow: ",
            "/slow-body": OK + b"\r\n" + FEED,
            "/noise": b"not HTTP\r\n",
        }
        with suppress(OSError):
            self.wfile.write(answers.get(self.path.partition("?")[0], b"HTTP/1.1 404 Not Found\r\n\r\n"))
            while "slow" in self.path and not self.server.over.wait(0.02):
                self.wfile.write(b" ")


class Server(ThreadingHTTPServer):
    tls = None

    def get_request(self):
        connection, address = super().get_request()
        return self.tls.wrap_socket(connection, server_side=True) if self.tls else connection, address


@pytest.fixture
def server():
    with Server(("127.0.0.1", 0), Publisher) as running:
        running.asked, running.over = [], threading.Event()
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.over.set()
        running.shutdown()


def test_a_redirect_is_followed_and_no_enclosure_is_fetched(engine, server):
    engine.import_files("feed", server.url + "/old")
    assert addresses(engine, "1") == [server.url + "/show/a.mp3"]
    assert [path for path, _ in server.asked] == ["/old", "/show/feed"]


def test_a_password_and_a_token_are_sent_and_not_kept(engine, server):
    report = engine.import_files("feed", server.url.replace("//", "//ada:sesame@") + "/show/feed?token=sesame")
    assert server.asked == [("/show/feed?token=sesame", "Basic YWRhOnNlc2FtZQ==")]
    assert b"sesame" not in engine.export("nquads")
    assert "sesame" not in str(report.to_json())


@pytest.mark.parametrize(
    ("path", "cause", "requests"),
    [
        ("/missing", "404 Not Found", 1),
        ("/loop", "more than 5 times", 6),
        ("/ftp", "from http to ftp", 1),
        ("/aside", "private network", 1),
        ("/cut", "cut short", 1),
        ("/announced", "larger than", 1),
        ("/long", "larger than", 1),
        ("/slow-head", "longer than", 1),
        ("/slow-body", "longer than", 1),
        ("/noise", "cannot be fetched", 1),
    ],
)
def test_limits(server, monkeypatch, path, cause, requests):
    monkeypatch.setattr(download, "MAX_BYTES", 1000)
    monkeypatch.setattr(download, "MAX_SECONDS", 0.5 if "slow" in path else 30)
    with pytest.raises(InputError, match=cause):
        download.download(server.url + path)
    assert len(server.asked) == requests


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_https_checks_the_certificate_and_is_not_left(server, monkeypatch, tmp_path):
    pem = tmp_path / "server.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.tls.load_cert_chain(pem)
    url = server.url.replace("http", "https")
    with pytest.raises(InputError, match="CERTIFICATE_VERIFY_FAILED"):
        download.download(url + "/old")
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    assert gzip.decompress(download.download(url + "/old")[0]) == FEED
    with pytest.raises(InputError, match="from https to http"):
        download.download(url + "/aside")


def test_from_the_command_line(cli, server):
    assert "1 item" in cli("import", "feed", server.url + "/show/feed").stdout
