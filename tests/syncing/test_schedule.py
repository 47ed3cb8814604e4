"""The syncs of okm.toml: their settings, their schedule, and the command and routes that run them."""

import json
import threading
from dataclasses import replace
from datetime import timedelta

import pytest
from werkzeug.wrappers import Response

from okm.cli.app import run, using_engine
from okm.errors import WorkspaceError
from okm.syncing.schedule import is_due
from okm.syncing.status import Source
from okm.web import create_app
from tests.syncing.conftest import EVENING
from tests.syncing.real_servers import eventually
from tests.syncing.stand_ins import KEY, PASSWORD
from tests.web.conftest import ADMIN, Caller

pytestmark = pytest.mark.on_disk


@pytest.fixture
def two_servers(write, jellyfin, subsonic, monkeypatch):
    monkeypatch.setenv("OKM_JELLYFIN_KEY", KEY)
    monkeypatch.setenv("KITS", PASSWORD)
    write("data/password", PASSWORD)
    accounts = '[{user = "sam", secret_file = "password"}, {user = "kit", secret_variable = "KITS"}]'
    music = f'[sync.music]\nkind = "subsonic"\nurl = "{subsonic.url}"\naccounts = {accounts}'
    write("data/okm.toml", f'[sync.jellyfin]\nurl = "{jellyfin.url}"\nplaylists = true\nplaylist_length = 1\n{music}')


def test_a_sync_is_due_after_its_interval_and_sooner_after_a_failure():
    source = Source("music", "subsonic", "", every_minutes=60, time=EVENING)
    times = [EVENING + timedelta(minutes=minutes) for minutes in (-600, 4, 6, 61)]
    assert [is_due(source, now) for now in times] == [True, False, False, True]
    assert [is_due(replace(source, error="down"), now) for now in times] == [True, False, True, True]
    assert is_due(replace(source, time=None), EVENING) and not is_due(replace(source, every_minutes=None), times[3])


def test_a_server_that_fails_does_not_hold_up_the_others(engine, two_servers, jellyfin, caplog):
    jellyfin.fault, stopped = lambda _: Response(status=500), threading.Event()
    assert [source.time for source in engine.sources()] == [None, None]
    thread = threading.Thread(target=engine.sync_when_due, args=[stopped])
    thread.start()
    try:
        eventually(lambda: all(source.time for source in engine.sources()))
    finally:
        stopped.set()
        thread.join()
    failed, music = engine.sources()
    assert "500" in failed.error and "the sync jellyfin failed" in caplog.text
    assert (music.error, music.users, music.counts["items"]) == (None, ["kit", "sam"], 3)


def test_the_command_and_the_routes_run_them(engine, two_servers, jellyfin, capsys, monkeypatch):
    monkeypatch.setattr(type(engine), "__exit__", lambda *_: None)
    with using_engine(engine):
        assert run(["sync", "music"]) == run(["sync"]) == 0
        capsys.readouterr()
        assert run(["sync", "--status", "--json"]) == 0
    listed, admin = json.loads(capsys.readouterr().out), Caller(create_app(engine, admin_token=ADMIN), ADMIN)
    assert admin("GET syncs").json == listed and [source["name"] for source in listed] == ["jellyfin", "music"]
    assert [len(titles) for titles in jellyfin.playlists_of("Sam").values()] == [1, 1, 1]
    assert admin("POST syncs", {"name": "music"}).json["counts"]["new items"] == 0
    admin("POST syncs", {"name": "plex"}, status=404)
    jellyfin.fault = lambda _: Response(status=401)
    assert "API key in $OKM_JELLYFIN_KEY" in admin("POST syncs", {"name": "jellyfin"}, status=502).json["detail"]
    with using_engine(engine):
        assert run(["sync"]) == 1
    assert "Synced" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[sync]\nurl = "127.0.0.1"', "give each server a table with a name"),
        ('[sync.navidrome]\nurl = "127.0.0.1"', "'navidrome' is not a kind of server"),
        ('[sync.jellyfin]\nurl = "127.0.0.1"\napi_key = "abc"', "part of every backup, so it takes no api_key"),
        ('[sync.jellyfin]\nurl = "127.0.0.1"\nplaylist = true', "did you mean 'playlists'"),
        ('[sync.jellyfin]\nurl = "127.0.0.1"\nevery_minutes = "1h"', "every_minutes"),
        ('[sync.subsonic]\nurl = "127.0.0.1"', "needs the name of the user"),
    ],
)
def test_a_faulty_table_is_named(engine, write, text, cause):
    write("data/okm.toml", text)
    with pytest.raises(WorkspaceError, match=f"okm.toml: .*{cause}"):
        engine.sources()
