import gzip
import socket

import pytest

from okm.errors import InputError
from okm.importers.xml_stream import XmlSource, text

LAUGHS = '<!DOCTYPE tv [<!ENTITY a0 "ha">' + "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(12)) + "]>"


def texts(content):
    return [text(element) for element in XmlSource(content, "x.xml").records(["p"], ["tv"], "a guide")]


@pytest.mark.parametrize(
    "content",
    [
        b"<tv><p>a&nbsp;&eacute;</p></tv>",
        '\n\n<?xml version="1.0" encoding="latin1"?><!-- x --><tv xmlns="urn:x"><p>a é</p></tv>'.encode("latin1"),
        "<tv><p>a é</p></tv>".encode("utf-16"),
        "<tv><x:y/><p>\na <q>no</q>é</p></tv>".encode("utf-8-sig"),
        '<!DOCTYPE tv [<!ENTITY e "é">]><tv><p><![CDATA[a]]> &e;</p></tv>'.encode(),
        gzip.compress("<tv><p>a é</p></tv>".encode(), mtime=0),
    ],
)
def test_spellings_of_one_document(content):
    assert texts(content) == ["a é"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{LAUGHS}<tv><p>&a12;</p></tv>".encode(), "entities expand"),
        (f'{LAUGHS}<tv><p x="&a12;"/></tv>'.encode(), "entities expand"),
        (f'<!DOCTYPE tv [<!ENTITY a "{"x" * 50_000}">]><tv>{"<p>&a;</p>" * 5_000}</tv>'.encode(), "entities expand"),
        (gzip.compress(b"<tv>" + b" " * 9_000_000 + b"<a/>" + b" " * 9_000_000 + b"</tv>"), "unpacks to more"),
        (gzip.compress(b"<tv><p>a</p></tv>")[:-5], "damaged"),
        (b"<tv>" + b"<a>" * 1_000, "depth"),
        (b"<tv>\n<p>a & b</p></tv>", "x.xml:2: .*&amp;"),
        (b"<tv><p>\xe9</p></tv>", "save it as UTF-8"),
        (b"<tv>" + b"<x:y/>" * 200 + b"<p>a</q></tv>", "mismatch"),
        (b"PK\x03\x04", "unpack it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(content, cause):
    with pytest.raises(InputError, match=cause):
        texts(content)


def test_nothing_is_fetched_or_read(tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    (dtd := tmp_path / "own.dtd").write_text('<!ENTITY x "secret">')
    for doctype in (f'[<!ENTITY x SYSTEM "{secret}">]', f'SYSTEM "{dtd}"', f'[<!ENTITY % e SYSTEM "{dtd}">%e;]'):
        with pytest.raises(InputError, match="not fetched"):
            texts(f"<!DOCTYPE tv {doctype}><tv><p>&x;</p></tv>".encode())
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/xmltv.dtd"
        assert texts(f'<!DOCTYPE tv SYSTEM "{address}"><tv><p>a&nbsp;b</p></tv>'.encode()) == ["a b"]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
