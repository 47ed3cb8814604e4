import json
import subprocess
import sys

import pytest

import okm
from okm.playlists import player
from tests.conftest import ids, rows
from tests.playlists.conftest import NOON, PREFERENCES, stream


def test_a_resumed_session_goes_on_as_an_unbroken_one_would(songs):
    options = {"time": NOON, "mood": "calm", "rate": 0.1, "without": {"genre": "rock"}}
    unbroken = ids(songs.playlist("ann", "evening", **options).take(30))
    songs.delete_playlist("ann", "evening")
    first = ids(songs.playlist("ann", "evening", **options).take(12))
    second = next(iter(songs.playlist("ann", "evening", time=NOON))).id
    resumed = songs.playlist("ann", "evening", time=NOON)
    assert [*first, second, *ids(resumed.take(17))] == unbroken == resumed.played
    assert resumed.mood == "calm"


def test_a_finished_session_begins_again(songs):
    assert len(songs.playlist("ann", "all").take(500).results) == 120
    assert len(songs.playlist("ann", "all").take(5).results) == 5


def test_only_a_named_session_is_stored_and_only_in_the_personal_graph(songs):
    where = "SELECT DISTINCT ?g { VALUES ?kind { okm:Playlist okm:HeldItem } GRAPH ?g { ?s a ?kind } }"
    songs.playlist("ann").take()
    assert rows(songs, where) == []
    songs.playlist("ann", "news").hold(stream(100))
    assert rows(songs, where) == [("https://w3id.org/okm/graph/personal-stated",)]
    assert songs.playlists("bob") == {}
    songs.delete_playlist("ann", "news")
    assert rows(songs, where) == []


def test_items_are_held_until_the_user_returns_within_their_lifetimes(ann, load):
    load("users", "id,birth_year\nkid,2019")
    source = [
        {"id": "brief", "genre": "rock", "min_age": 0, "available_until": "2027-01-04T13:00Z"},
        {"id": "adult", "genre": "pop", "min_age": 18},
        {"id": "lasting", "genre": "jazz", "min_age": 0, "title": 'A "long" one'},
    ]
    assert ann.playlist("ann", "news", time=NOON).hold(source + source) == 3
    assert ann.playlists("ann") == {"news": {"held": 3}}
    back = ann.playlist("ann", "news", time="2027-01-04T18:00Z", with_=["kid"]).take(10, [])
    assert [result.title for result in back.results] == ['A "long" one']
    assert "1 item was held until their lifetime ended" in back.notes
    assert ids(ann.playlist("ann", "news", time="2027-01-04T22:00Z").take(10, [])) == ["adult"]
    assert ann.playlists("ann") == {"news": {"held": 0}}


def test_a_full_queue_drops_its_oldest_and_says_so(engine, monkeypatch):
    monkeypatch.setattr(player, "MAX_HELD", 3)
    playlist, source = engine.playlist("new", "news", rate=1), stream(5)
    playlist.hold(source)
    assert playlist.notes[-1].startswith("2 items were dropped")
    assert ids(engine.playlist("new", "news").take(10, [])) == [row["id"] for row in source[2:]]


def test_two_handles_cannot_both_deliver_a_session(songs):
    one, other = songs.playlist("ann", "evening"), songs.playlist("ann", "evening")
    one.take(1)
    with pytest.raises(okm.WorkspaceError, match="open it again"):
        other.take(1)


def test_another_process_resumes_a_session(cli, write, tmp_path):
    with okm.open(tmp_path / "okm-data") as engine:
        engine.import_files("preferences", write("preferences.csv", PREFERENCES))
    lines = "\n".join(map(json.dumps, stream(1000)))
    command = [sys.executable, "-m", "okm", "playlist", "--data", "okm-data", "--user", "ann", "--session", "news"]
    held = subprocess.run(
        [*command, "--hold", "--source", "-"], input=lines, cwd=tmp_path, capture_output=True, text=True
    )
    assert held.stdout.startswith("held 5"), held.stderr
    table = write(
        "more.csv", "\n".join(["id;Genres", *(f"{row['id']};{row['genre']}" for row in stream(1000, seed=1))])
    )
    answer = json.loads(cli("playlist", "--user", "ann", "--session", "news", "--source", table, "--json").stdout)
    with okm.open(tmp_path / "okm-data") as engine:
        unbroken = engine.playlist("ann").take(1000, stream(1000) + stream(1000, seed=1))
    assert [result["id"] for result in answer["results"]] == ids(unbroken)
