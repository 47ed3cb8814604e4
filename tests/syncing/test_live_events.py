"""Listens and Jellyfin's webhook. A play that arrives in several ways counts once, in whichever order."""

from datetime import timedelta
from itertools import permutations

import pytest

from okm.web import create_app
from tests.syncing.conftest import EVENING, at, events_of, offered
from tests.syncing.stand_ins import TICKS, guid
from tests.web.conftest import ADMIN, Caller

SUBMIT = "POST /listenbrainz/1/submit-listens"


@pytest.fixture
def app(engine):
    return create_app(engine, admin_token=ADMIN)


@pytest.fixture
def listen(engine, app):
    def submit(user, title, minutes=0, artist="Low Tide", *, kind="single", status=200, **metadata):
        token = engine.create_token("user", user=user)[0]
        track = {"track_name": title, "artist_name": artist, **metadata}
        began = int((EVENING + timedelta(minutes=minutes)).timestamp())
        body = {"listen_type": kind, "payload": [{"listened_at": began, "track_metadata": track}]}
        return Caller(app, None)(SUBMIT, body, headers={"Authorization": f"Token {token}"}, status=status).json

    return submit


@pytest.fixture
def notify(engine, app, jellyfin):
    """Sends what the plug-in does with "Send All Properties"."""
    caller = Caller(app, engine.create_token("application")[0])

    def send(name, minutes, kind="PlaybackStop", user="Sam", **properties):
        item = jellyfin.items[guid(name)]
        body = {"ServerName": "home", "NotificationType": kind, "UtcTimestamp": at(minutes), "Name": name}
        body |= {"ItemId": item["Id"], "ItemType": item["Type"], "RunTimeTicks": item["RunTimeTicks"]}
        return caller("POST hooks/jellyfin", body | {"UserId": guid(user), **properties}).json

    return send


def plays(engine, user):
    return sum(count or 1 for _, action, count in events_of(engine, user, "count") if action != "like")


def test_only_a_users_own_token_is_valid(engine, app):
    def check(token, path="/listenbrainz/1/validate-token"):
        return Caller(app, None)(f"GET {path}", headers={"Authorization": f"Token {token}"}).json

    own = engine.create_token("user", user="sam")[0]
    assert check(own) == {"code": 200, "message": "Token valid.", "valid": True, "user_name": "sam"}
    assert check(own, "/1/validate-token") == Caller(app, None)("GET /1/validate-token", token=own).json == check(own)
    assert [check(token)["valid"] for token in ("wrong", ADMIN, engine.create_token("application")[0])] == [False] * 3
    body = {"listen_type": "single", "payload": [{"track_metadata": {"track_name": "a", "artist_name": "b"}}]}
    for token, status in (("wrong", 401), (ADMIN, 403), (own, 400)):
        refusal = Caller(app, None)(SUBMIT, body, headers={"Authorization": f"Token {token}"}, status=status).json
        assert refusal.keys() == {"code", "error"} and refusal["code"] == status


def test_a_listen_finds_its_song_and_has_the_stored_context(engine, subsonic, sync_subsonic, listen):
    theirs = subsonic.add("Hello", "Low Tide", "Live", musicBrainzId="0f3c1a52-0000-4000-8000-000000000001")
    best_of = subsonic.add("Hello", "Low Tide", "Best Of", musicBrainzId=subsonic.songs[theirs]["musicBrainzId"])
    sync_subsonic()
    engine.set_context("sam", {"place": "home"}, time=EVENING)
    ids = {"recording_mbid": subsonic.songs[theirs]["musicBrainzId"]}
    assert listen("sam", "hello", 0, "DUNE CHOIR") == {"status": "ok"}
    listen("sam", "Hello", 10, release_name="Live", additional_info=ids)
    listen("sam", "Hello", 20, release_name="Best Of", additional_info=ids)
    listen("sam", "Gull", 30, kind="playing_now")
    events = engine.export_user("sam")["events"]
    assert [(event["item"], event["place"]) for event in events] == [
        (id, "home") for id in (subsonic.hello, theirs, best_of)
    ]


def test_a_song_on_repeat_counts_each_time_and_a_resent_listen_does_not(engine, subsonic, sync_subsonic, listen):
    subsonic.use("sam", subsonic.gull, playCount=1, played=at())
    sync_subsonic()
    for minutes in (0, 3.4, 3.4, 6.8):
        listen("sam", "Gull", minutes)
    assert plays(engine, "sam") == 3
    subsonic.use("sam", subsonic.gull, playCount=3, played=at(6.8))
    assert sync_subsonic().counts["new events"] == 0


def test_listens_that_come_late_replace_a_total(engine, subsonic, sync_subsonic, listen):
    subsonic.use("sam", subsonic.gull, playCount=3, played=at(60))
    sync_subsonic()
    for minutes in (0, 30, 60):
        listen("sam", "Gull", minutes)
    sync_subsonic()
    assert [time is not None for *_, time in events_of(engine, "sam", "time")] == [True] * 3


def test_an_unknown_song_is_kept_unoffered_until_a_sync_brings_it(engine, subsonic, sync_subsonic, listen):
    sync_subsonic()
    listen("sam", "Petrel")
    assert events_of(engine, "sam") == [("Petrel", "select")] and "Petrel" not in offered(engine, "kit")
    subsonic.use("sam", petrel := subsonic.add("Petrel"), playCount=1, played=at())
    sync_subsonic(), sync_subsonic()
    listen("sam", "Petrel")
    listen("sam", "Petrel", 60)
    assert [event["item"] for event in engine.export_user("sam")["events"]] == [petrel, petrel]


@pytest.mark.parametrize("order", [*permutations(("sync", "webhook", "listen"))], ids=" ".join)
def test_a_song_that_arrives_in_three_ways_counts_once(engine, jellyfin, sync_jellyfin, listen, notify, order):
    sync_jellyfin()
    jellyfin.use("Sam", "Gull", Played=True, PlayCount=1, LastPlayedDate=at())
    ways = {
        "sync": sync_jellyfin,
        "webhook": lambda: notify("Gull", 3.1, PlayedToCompletion=True, PlaybackPositionTicks=180 * TICKS),
        "listen": lambda: listen("Sam", "Gull"),
    }
    for way in order * 2:
        ways[way]()
        assert plays(engine, "Sam") == 1


@pytest.mark.parametrize("order", [*permutations(("sync", "webhook"))], ids=" ".join)
def test_a_films_sittings_count_once(engine, jellyfin, sync_jellyfin, notify, order):
    def both_ways(minutes, **properties):
        for way in order * 2:
            sync_jellyfin() if way == "sync" else notify("Night Ferry", minutes, **properties)
        return events_of(engine, "Sam", "played_seconds")

    sync_jellyfin()
    jellyfin.use("Sam", "Night Ferry", PlayCount=1, LastPlayedDate=at(), PlaybackPositionTicks=1200 * TICKS)
    assert both_ways(25, PlaybackPositionTicks=1200 * TICKS) == [("Night Ferry", "select", 1200)]
    jellyfin.use("Sam", "Night Ferry", PlayCount=2, LastPlayedDate=at(1440), PlaybackPositionTicks=3000 * TICKS)
    assert both_ways(1470, PlaybackPositionTicks=3000 * TICKS)[1:] == [("Night Ferry", "select", 1800)]
    jellyfin.use("Sam", "Night Ferry", PlayCount=3, LastPlayedDate=at(2880), PlaybackPositionTicks=0, Played=True)
    found = both_ways(2950, PlaybackPositionTicks=5900 * TICKS, PlayedToCompletion=True)
    assert [action for _, action, _ in found] == ["finish", "select", "select"]


def test_the_webhook_brings_favourites_and_passes_over_the_rest(engine, jellyfin, sync_jellyfin, notify):
    sync_jellyfin()
    choice = {"kind": "UserDataSaved", "SaveReason": "UpdateUserRating", "Likes": False, "Rating": 0}
    assert notify("Salt Road", 0, Favorite=True, **choice)["recorded"] == 1
    jellyfin.use("Sam", "Salt Road", IsFavorite=True)
    sync_jellyfin()
    assert events_of(engine, "Sam") == [("Salt Road", "like")]
    notify("Salt Road", 1, Favorite=False, **choice)
    jellyfin.add("Trailer", "Trailer")
    assert "neither" in notify("Gull", 2, "PlaybackProgress")["ignored"]
    assert "this type" in notify("Trailer", 3)["ignored"]
    assert "no sync has brought" in notify("Gull", 3, user="Stranger")["ignored"]
    assert events_of(engine, "Sam") == []
    notify("Otter Tales", 4, "UserDataSaved", SaveReason="TogglePlayed", Played=True, PlayCount=1, LastPlayedDate=at(4))
    assert events_of(engine, "Sam") == [("Otter Tales", "finish")]


def test_a_play_may_come_before_the_sync_that_brings_its_item(engine, jellyfin, sync_jellyfin, notify):
    notify("Otter Tales", 100, PlayedToCompletion=True, NotificationUsername="Sam")
    jellyfin.use("Sam", "Otter Tales", Played=True, LastPlayedDate=at())
    sync_jellyfin()
    jellyfin.add("New", OfficialRating="R")
    notify("New", 300, PlayedToCompletion=True)
    assert guid("New") not in offered(engine, "Kit")
    jellyfin.use("Sam", "New", Played=True, LastPlayedDate=at(200))
    sync_jellyfin()
    assert events_of(engine, "Sam") == [("New", "finish"), ("Otter Tales", "finish")]
    assert "New" in offered(engine, "a visitor", service="Movies") - offered(engine, "Kit")
