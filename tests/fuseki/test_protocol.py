"""What a server can answer that a sound one never does, and where a password may go."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import okm
from okm import InputError, StoreAwayError, WorkspaceError
from okm.fuseki import connection_files
from okm.sharing.graph_download import Download
from okm.stores.address import address_of, store_named
from tests.fuseki.servers import direct

SECRET = "a-made-up-password"
JSON = "application/sparql-results+json"
ROWS = '{"head": {"vars": ["p", "rows"]}, "results": {"bindings": [{"p": {"type": "uri", "value": "urn:x:p"}, '
ROWS += '"rows": {"type": "literal", "value": "2"}}'


@pytest.fixture
def canned():
    """A server that gives the answers in its list, and keeps the requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append(self.path)
            status, headers, body = server.answers.pop(0)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(body.encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.requests, server.url = [], [], f"http://127.0.0.1:{server.server_port}/okm"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Content-Type": JSON}, ROWS),
        ({"Content-Type": JSON}, ROWS + "]}"),
        ({"Content-Type": JSON}, ROWS + "\n##  Query cancelled due to timeout during execution   ##\n"),
        ({"Content-Type": JSON, "Content-Length": "9999"}, ROWS + "]}}"),
        ({"Content-Type": "text/html"}, "<p>Please log in</p>"),
        ({"Content-Type": JSON}, ""),
    ],
)
def test_an_answer_that_is_cut_short_is_no_answer(canned, headers, body):
    canned.answers += [(200, {"Content-Type": JSON}, ROWS + "]}}"), (200, headers, body)]
    assert len(direct(canned.url).select("SELECT * {}")) == 1
    with pytest.raises(StoreAwayError):
        direct(canned.url).select("SELECT * {}")


@pytest.mark.parametrize("ending", ["", "\t\t\t2\n", "<urn:x:b>\t<urn:x", "## Query cancelled ##\n"])
def test_a_page_that_lacks_rows_is_noticed(canned, ending):
    page = "?s\t?p\t?o\t?rows\n<urn:x:a>\t<urn:x:p>\t1\t\n"
    for rest in ("\t\t\t1\n", ending):
        canned.answers += [(200, {"Content-Type": JSON}, ROWS + "]}}"), (200, {}, page + rest)]
    assert len(list(Download(direct(canned.url)).lines("urn:x:g"))) == 1
    with pytest.raises(StoreAwayError, match="cut short"):
        list(Download(direct(canned.url)).lines("urn:x:g"))


@pytest.mark.parametrize(
    ("status", "remedy"),
    [(401, "OKM_STORE_PASSWORD"), (404, "check OKM_STORE"), (302, "check OKM_STORE"), (503, "try again")],
)
def test_a_refusal_names_its_remedy_and_no_secret(canned, tmp_path, status, remedy):
    canned.answers.append((status, {"Content-Type": "text/plain", "Location": "/elsewhere"}, f"not {SECRET}"))
    with pytest.raises(WorkspaceError, match=remedy) as refusal:
        okm.open(tmp_path, store=canned.url.replace("//", f"//me:{SECRET}@") + "?key=made-up-key")
    assert "made-up" not in str(refusal.value)
    assert canned.requests == ["/okm?key=made-up-key"]


@pytest.mark.parametrize(
    "url",
    ["localhost:3030/okm", "file:///okm", f"http://me:{SECRET}#1@host/", f"http://me:1/{SECRET}@host/", "http://"],
)
def test_what_is_no_url_is_refused_unquoted(url):
    with pytest.raises(InputError, match="OKM_STORE is not") as refusal:
        address_of(url, None)
    assert SECRET not in str(refusal.value)


def test_where_the_store_and_its_password_are_found(tmp_path, monkeypatch):
    own, other = "http://127.0.0.1:3030/okm", "https://store.example/okm"
    (tmp_path / "fuseki").mkdir()
    (tmp_path / "fuseki/url").write_text(own)
    connection_files.make_passwords(tmp_path)
    assert store_named(None, tmp_path) == own
    assert address_of(own, tmp_path).login == ("okm", connection_files.password(tmp_path, "okm"))
    assert address_of(other, tmp_path).login is None
    monkeypatch.setenv("OKM_STORE_UPDATE", other)
    assert address_of(own, tmp_path).login is None

    (tmp_path / "store").mkdir()
    assert store_named(None, tmp_path) is None
    monkeypatch.setenv("OKM_STORE", other)
    assert [store_named(None, tmp_path), store_named("", tmp_path), store_named(None, None)] == [other, None, None]
    (tmp_path / "secret").write_text(SECRET + "\n")
    monkeypatch.setenv("OKM_STORE_PASSWORD_FILE", str(tmp_path / "secret"))
    address = address_of(other, tmp_path)
    assert address.login == ("okm", SECRET) and SECRET not in repr(address)
