"""Navidrome and supysonic in processes of their own, over a folder of made-up tracks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import urllib3
from mutagen.easyid3 import EasyID3

PASSWORD = "sésame & 7"
# One frame of silence in MPEG-1 layer 3, at 32 kbit/s. 38 of them last a second.
_FRAME = b"\xff\xfb\x10\xc0" + bytes(100)
_MOST_SECONDS = 180


def program(name):
    found = shutil.which(name, path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    return found or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}; .ci/run installs it")


def make_track(folder, title, artist, album, genre, seconds=40):
    path = folder / artist / album / f"{title}.mp3"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_FRAME * 38 * seconds)
    tags = EasyID3()
    tags.update({"title": title, "artist": artist, "album": album, "genre": genre, "date": "2021"})
    tags.save(path)
    return path


def make_music(folder):
    """Twelve tracks by three artists. Returns their files by title."""
    albums = {
        ("Low Tide", "Shore", "Jazz"): ("Gull", "Tern", "Petrel", "Hello"),
        ("Dünen Chor", "Sand", "Folk"): ("Düne", "Wind & Wetter", "1999", "Ebbe"),
        ("Iron Pier", "Rust", "Rock"): ("Bolt", "Rivet", "Girder", "Chain"),
    }
    return {title: make_track(folder, title, *album) for album, titles in albums.items() for title in titles}


def eventually(condition):
    """The first true value of the function. A server that is not up yet counts as false."""
    deadline = time.monotonic() + _MOST_SECONDS
    while time.monotonic() < deadline:
        with suppress(urllib3.exceptions.HTTPError):
            if found := condition():
                return found
        time.sleep(0.1)
    pytest.fail("what the test waits for did not happen")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, log, **options):
    with log.open("a") as output:
        process = subprocess.Popen(command, **{"stdout": output, "stderr": output, **options})
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


class SubsonicApp:
    """What a listener's own app would do."""

    def __init__(self, url):
        self.url = url

    def call(self, name, /, user="sam", **parameters):
        fields = {"u": user, "p": PASSWORD, "v": "1.16.1", "c": "test", "f": "json", **parameters}
        answer = urllib3.request("GET", f"{self.url}/rest/{name}.view", fields=fields, timeout=_MOST_SECONDS)
        response = answer.json()["subsonic-response"]
        assert response["status"] == "ok", response
        return response

    def songs(self, user="sam"):
        found = self.call("search3", user, query="", songCount=500)["searchResult3"].get("song", ())
        return {song["title"]: song["id"] for song in found}

    def playlists(self, user="sam"):
        listed = self.call("getPlaylists", user)["playlists"].get("playlist", ())
        own = [self.call("getPlaylist", user, id=one["id"])["playlist"] for one in listed if one["owner"] == user]
        assert len({one["name"] for one in own}) == len(own)
        return {one["name"]: [song["title"] for song in one.get("entry", ())] for one in own}


class Navidrome(SubsonicApp):
    def __init__(self, folder):
        self._folder, self._port, self._token = folder, free_port(), None
        super().__init__(f"http://127.0.0.1:{self._port}")

    @contextmanager
    def started(self, **variables):
        """At the first start, sam becomes its admin. It is set up to call no outside service."""
        settings = {"ADDRESS": "127.0.0.1", "PORT": self._port, "MUSICFOLDER": self._folder / "music"}
        settings |= {"DATAFOLDER": self._folder / "navidrome", "SCANNER_WATCHERWAIT": "0", "AGENTS": "local"}
        settings |= {"UILOGINBACKGROUNDURL": "data:,"}
        switched_off = ("ENABLEINSIGHTSCOLLECTOR", "LASTFM_ENABLED", "DEEZER_ENABLED", "SCANNER_SCANONSTARTUP")
        settings |= dict.fromkeys((*switched_off, "ENABLEARTWORKPRECACHE"), "false")
        environment = os.environ | {f"ND_{name}": str(value) for name, value in settings.items()} | variables
        with running([program("navidrome")], self._folder / "navidrome.log", cwd=self._folder, env=environment):
            eventually(lambda: urllib3.request("GET", self.url + "/ping", retries=False).status == 200)
            login = {"username": "sam", "password": PASSWORD}
            self._token = self.in_its_pages("POST", "/auth/login" if self._token else "/auth/createAdmin", login)[
                "token"
            ]
            yield self

    def in_its_pages(self, method, path, body):
        """What Navidrome's own web pages send."""
        headers = {"X-ND-Authorization": f"Bearer {self._token}"}
        answer = urllib3.request(method, self.url + path, json=body, headers=headers, timeout=_MOST_SECONDS)
        assert answer.status == 200, answer.data
        return answer.json()

    def scan(self, songs):
        """Scan until it has so many songs."""

        def is_done():
            if self.call("getScanStatus")["scanStatus"]["scanning"]:
                return False
            return len(self.songs()) == songs or not self.call("startScan", fullScan="true")

        eventually(is_done)


@contextmanager
def supysonic(folder):
    port, server, manage = free_port(), program("supysonic-server"), program("supysonic-cli")
    settings = f"[base]\ndatabase_uri = sqlite:///{folder}/supysonic.db\n[webapp]\ncache_dir = {folder}/cache\n"
    (folder / "supysonic.conf").write_text(settings + f"[daemon]\nsocket = {folder}/no-daemon\n")
    commands = (
        ["user", "add", "sam", "--password", PASSWORD],
        ["folder", "add", "music", folder / "music"],
        ["folder", "scan", "--foreground"],
    )
    for arguments in commands:
        subprocess.run([manage, *arguments], cwd=folder, check=True, capture_output=True)
    command = [server, "--server", "waitress", "--host", "127.0.0.1", "--port", str(port)]
    with running(command, folder / "supysonic.log", cwd=folder):
        app = SubsonicApp(f"http://127.0.0.1:{port}")
        eventually(lambda: app.call("ping"))
        yield app
