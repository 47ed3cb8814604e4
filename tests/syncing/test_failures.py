"""A server that is down, slow or half-answering gives a clear error and changes nothing. No secret is kept."""

import json
import logging
import threading
import zipfile
from itertools import count

import pytest
from werkzeug.wrappers import Response

from okm.errors import InputError, MediaServerError
from tests.syncing.conftest import offered
from tests.syncing.stand_ins import KEY, PASSWORD, FakeJellyfin, guid


def is_later_page(request):
    return int(request.args.get("startIndex", 0)) >= 4 and "userId" not in request.args


def listing(items, total):
    return Response(json.dumps({"Items": items, "TotalRecordCount": total}))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda: Response(status=503), "answered /Items with 503 Service Unavailable"),
        (lambda: Response("<html>Log in</html>"), "is not JSON"),
        (lambda: Response('{"Items": [{"Id": "a'), "is not JSON"),
        (lambda: Response("{}"), "is not as expected"),
        (lambda: Response(iter([b"{"]), headers={"Content-Length": "99"}), "was cut short"),
        (lambda: Response(status=302, headers={"Location": "/login?secret=x"}), "302 Found, to /login;"),
        (lambda: listing([], 7), "listed only 4 of its 7 items"),
        (lambda: listing([], 0), "broke off after 4 items"),
        (lambda: listing([{"Id": guid("Night Ferry")}], 7), "sent the same items again"),
    ],
)
def test_half_an_answer_changes_nothing(engine, jellyfin, sync_jellyfin, small_pages, answer, cause):
    sync_jellyfin()
    before = engine.export("nquads")
    del jellyfin.items[guid("Otter Tales")]
    jellyfin.add("New")
    jellyfin.fault = lambda request: answer() if is_later_page(request) else None
    with pytest.raises(MediaServerError, match=cause):
        sync_jellyfin()
    assert engine.export("nquads") == before
    (source,) = engine.sources()
    assert cause in source.error and source.succeeded and source.counts["items"] == 7


@pytest.mark.parametrize("trickles", [False, True])
def test_a_slow_server_is_given_up(jellyfin, sync_jellyfin, trickles):
    done = threading.Event()

    def slowly():
        while not done.wait(0.01):
            if trickles:
                yield b" "

    jellyfin.fault = lambda _: Response(slowly())
    with pytest.raises(MediaServerError, match=r"took over 0.05 s to answer /Users"):
        sync_jellyfin(timeout=0.05)
    done.set()


def test_a_server_that_is_down_or_refuses_the_key_does_not_become_a_source(engine):
    with FakeJellyfin() as server, pytest.raises(MediaServerError, match="refused the API key"):
        engine.sync("jellyfin", server.url, secret="wrong")
    with pytest.raises(MediaServerError, match=r"cannot be reached \(Connection refused\)"):
        engine.sync("jellyfin", server.url, secret=KEY)
    assert engine.sources() == []


def test_a_passing_fault_is_retried(jellyfin, sync_jellyfin):
    calls = count()
    jellyfin.fault = lambda _: Response(status=502) if next(calls) % 2 else None
    assert sync_jellyfin().counts["items"] == 7


def test_an_empty_library_withdraws_nothing(engine, jellyfin, sync_jellyfin):
    sync_jellyfin()
    jellyfin.items.clear()
    with pytest.raises(MediaServerError, match="it lists no items, and had 7"):
        sync_jellyfin()
    assert len(offered(engine, "Sam")) == 7


def test_an_item_that_slips_between_two_pages_is_not_withdrawn(engine, jellyfin, sync_jellyfin, small_pages):
    sync_jellyfin()

    def delete_meanwhile(request):
        if is_later_page(request):
            jellyfin.items.pop(guid("Night Ferry"), None)

    jellyfin.fault = delete_meanwhile
    assert sync_jellyfin().counts["withdrawn items"] == 0
    assert sync_jellyfin().counts["withdrawn items"] == 1
    assert len(offered(engine, "Sam")) == 6


@pytest.mark.on_disk
@pytest.mark.parametrize(("deletes", "offsets"), [(False, [2, 4, 6]), (True, [2, 0, 2, 4])])
def test_an_interrupted_sync_resumes_unless_its_pages_have_shifted(
    jellyfin, sync_jellyfin, small_pages, deletes, offsets
):
    jellyfin.fault = lambda request: Response(status=500) if is_later_page(request) else None
    with pytest.raises(MediaServerError):
        sync_jellyfin()
    if deletes:
        del jellyfin.items[guid("Night Ferry")]
    jellyfin.fault, jellyfin.requests = lambda _: None, []
    assert sync_jellyfin().counts["items"] == 7 - deletes
    assert [int(query["startIndex"]) for _, _, query in jellyfin.requests if "enableImageTypes" in query] == offsets


@pytest.mark.on_disk
def test_no_secret_is_logged_or_stored(engine, sync_jellyfin, sync_subsonic, subsonic, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    subsonic.old = True
    sync_jellyfin(playlists=True), sync_subsonic()
    engine.backup(tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        kept = [caplog.text.encode(), *map(archive.read, archive.namelist())]
    kept += [path.read_bytes() for path in engine.folder.rglob("*") if path.is_file()]
    assert "/Items" in caplog.text
    for secret in (KEY, PASSWORD, PASSWORD.encode().hex()):
        assert not any(secret.encode() in content for content in kept)


@pytest.mark.parametrize("url", ["http://sam:hunter2@127.0.0.1", "http://127.0.0.1/?api_key=hunter2", "ftp://hunter2"])
def test_an_address_with_a_secret_is_refused_and_not_repeated(engine, url):
    with pytest.raises(InputError, match="the server's address") as refusal:
        engine.sync("jellyfin", url, secret=KEY)
    assert "hunter2" not in str(refusal.value)
