"""Against Navidrome, supysonic and ListenBrainz's own client."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import liblistenbrainz
import pytest

from tests.docs.reference import ROOT
from tests.syncing.conftest import events_of, offered
from tests.syncing.real_servers import PASSWORD, Navidrome, eventually, make_music, make_track, running, supysonic
from tests.web.processes import Served

pytestmark = pytest.mark.slow

PICKS = "Music for sam (okm)"


def test_the_guides_round_trip_with_navidrome(tmp_path):
    guide = (ROOT / "docs/guides/media-server.md").read_text("utf-8").partition("## Jellyfin")[0]
    files, navidrome = make_music(tmp_path / "music"), Navidrome(tmp_path)
    guide = guide.replace("your password", PASSWORD).replace("http://localhost:4533", navidrome.url)
    first_sync, schedule, serve, setting, look = re.findall(r"(?s)```bash\n(.*?)```", guide)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OKM_")}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    shell = {"cwd": tmp_path, "env": environment, "encoding": "utf-8"}

    def run(commands):
        done = subprocess.run(["bash", "-ec", commands], capture_output=True, **shell)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def events():
        found = json.loads(run("okm user export sam"))["events"]
        return sorted((titles[event["item"]], event["action"], event.get("count", 1)) for event in found)

    with navidrome.started():
        navidrome.scan(12)
        songs = navidrome.songs()
        titles = {id: title for title, id in songs.items()}
        for minutes in (30, 20, 10):
            navidrome.call("scrobble", id=songs["Gull"], time=int(time.time() - 60 * minutes) * 1000)
        navidrome.call("star", id=songs["Tern"])
        navidrome.call("createPlaylist", name="Mine", songId=songs["Bolt"])
        assert "Gull" in run(first_sync + schedule)
        before = [("Gull", "select", 1), ("Gull", "select", 2), ("Tern", "like", 1)]
        assert events() == before
        assert navidrome.playlists()[PICKS][0] in {"Gull", "Tern", "Petrel", "Hello"}

    make_token, start_server = serve.strip().splitlines()
    token = re.search(r"okm_\S+", run(make_token))[0]
    with ExitStack() as held:
        command = ["bash", "-c", "exec " + start_server.replace("8000", "0")]
        server = held.enter_context(running(command, tmp_path / "okm.log", stdout=subprocess.PIPE, **shell))
        address = re.search(r"http://[\d.:]+", server.stdout.readline())[0]
        name, value = setting.replace("http://localhost:8000", address).split()[1].split("=")
        held.enter_context(navidrome.started(**{name: value}))
        assert navidrome.in_its_pages("PUT", "/api/listenbrainz/link", {"token": token}) == {
            "status": True,
            "user": "sam",
        }

        navidrome.call("scrobble", id=songs["Wind & Wetter"])
        after = sorted([*before, ("Wind & Wetter", "select", 1)])
        eventually(lambda: events() == after)
        files["Chain"].unlink()
        navidrome.scan(11)
        assert "1 withdrawn items" in run(look)
        assert events() == after
        playlists = navidrome.playlists()
        assert playlists.keys() == {"Mine", PICKS} and playlists["Mine"] == ["Bolt"]
        assert set(playlists[PICKS]) == songs.keys() - {"Chain"}
        # The command is run inside the server, which does not have the password in its environment.
        assert re.search(r"new events +0", run(first_sync))
    assert PASSWORD not in (tmp_path / "okm.log").read_text("utf-8")


def test_a_navidrome_account_gets_only_its_own_libraries(engine, tmp_path):
    make_music(tmp_path / "music")
    make_track(tmp_path / "children", "Lullaby", "Nursery", "Bedtime", "Folk")
    with Navidrome(tmp_path).started() as navidrome:
        library = navidrome.in_its_pages(
            "POST", "/api/library", {"name": "Children", "path": str(tmp_path / "children")}
        )
        kit = navidrome.in_its_pages("POST", "/api/user", {"userName": "kit", "name": "Kit", "password": PASSWORD})
        navidrome.in_its_pages("PUT", f"/api/user/{kit['id']}/library", {"libraryIds": [int(library["id"])]})
        navidrome.scan(13)
        for user in ("kit", "sam", "kit"):
            source = engine.sync("subsonic", navidrome.url, user=user, secret=PASSWORD, playlists=True)
            assert source.counts["withdrawn items"] == 0
        assert offered(engine, "kit") == {"Lullaby"} and len(offered(engine, "sam")) == 13
        assert navidrome.playlists("kit") == {"Music for kit (okm)": ["Lullaby"]}


def test_supysonic(engine, tmp_path):
    files = make_music(tmp_path / "music")
    with supysonic(tmp_path) as app:
        songs = app.songs()
        app.call("star", id=songs["Düne"])
        app.call("setRating", id=songs["Bolt"], rating=1)
        for _ in range(2):
            engine.sync("subsonic", app.url, user="sam", secret=PASSWORD, playlists=True)
        assert events_of(engine, "sam", "rating") == [("Bolt", "select", 1), ("Düne", "like", None)]
        assert app.playlists().keys() == {PICKS} and set(app.playlists()[PICKS]) == songs.keys() - {"Bolt"}
        files["Chain"].unlink()
        subprocess.run(["supysonic-cli", "folder", "scan", "--foreground"], cwd=tmp_path, check=True)
        assert engine.sync("subsonic", app.url, user="sam", secret=PASSWORD).counts["withdrawn items"] == 1


def test_liblistenbrainz_submits_listens(tmp_path):
    with Served(tmp_path / "data") as served:
        token = served("POST /api/v1/tokens", {"role": "user", "user": "sam"})[1]["token"]
        client = liblistenbrainz.ListenBrainz(api_base_url=served.url + "/listenbrainz")
        with pytest.raises(liblistenbrainz.errors.InvalidAuthTokenException):
            client.set_auth_token("wrong")
        client.set_auth_token(token)
        listens = [liblistenbrainz.Listen("Gull", "Low Tide", listened_at=1_700_000_000 + 600 * n) for n in range(3)]
        assert client.submit_playing_now(liblistenbrainz.Listen("Tern", "Low Tide")) == {"status": "ok"}
        client.submit_single_listen(listens[0])
        client.submit_multiple_listens(listens)
        events = served("GET /api/v1/user/export?user=sam")[1]["events"]
        assert [event["item"] for event in events] == ["Low Tide - Gull"] * 3
