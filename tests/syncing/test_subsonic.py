"""What is particular to the Subsonic API. test_real_servers.py runs against Navidrome and supysonic."""

import json

import pytest
from werkzeug.wrappers import Response

import okm
from okm.errors import MediaServerError
from tests.syncing.conftest import at, events_of, offered
from tests.syncing.stand_ins import PASSWORD


@pytest.mark.parametrize("old", [False, True])
def test_songs_plays_stars_and_ratings_come_in_once(engine, subsonic, sync_subsonic, small_pages, old):
    subsonic.old = old
    loud = subsonic.add("1999", "Sky", "Noise", id="17", explicitStatus="explicit", artists=[{"name": "Sky"}])
    subsonic.use("sam", subsonic.gull, playCount=3, played=at(), starred=at(5))
    subsonic.use("sam", loud, userRating=2)
    assert sync_subsonic().counts["items"] == 4
    assert events_of(engine, "sam", "count", "rating") == [
        ("1999", "select", None, 2),
        ("Gull", "like", None, None),
        ("Gull", "select", 2, None),
        ("Gull", "select", None, None),
    ]
    assert engine.item(subsonic.url.removeprefix("http://") + "/17")["min_age"] == 18
    before = engine.export("nquads")
    sync_subsonic()
    assert engine.export("nquads") == before


def test_totals_and_ratings_are_followed(engine, subsonic, sync_subsonic):
    subsonic.use("sam", subsonic.gull, playCount=3, played=at(), userRating=2)
    sync_subsonic()
    subsonic.use("sam", subsonic.gull, playCount=6, played=at(3.4), userRating=5)
    sync_subsonic()
    assert [row[2:] for row in events_of(engine, "sam", "count", "rating")] == [
        (4, None),
        (None, 5),
        *[(None, None)] * 2,
    ]
    subsonic.use("sam", subsonic.gull, userRating=0)
    sync_subsonic()
    assert len(events_of(engine, "sam")) == 3


def test_a_total_from_an_export_is_not_counted_again(engine, load, subsonic, sync_subsonic):
    load("events", f"user,item,count\nsam,{subsonic.gull},5")
    subsonic.use("sam", subsonic.gull, playCount=8)
    sync_subsonic(), sync_subsonic()
    assert events_of(engine, "sam", "count") == [("Gull", "select", 8)]


def test_expired_plays_do_not_come_back(subsonic, write, tmp_path):
    write("data/okm.toml", "retention_days = 30")
    subsonic.use("sam", subsonic.gull, playCount=3, played=at())
    with okm.open(tmp_path / "data") as engine:
        engine.sync("subsonic", subsonic.url, user="sam", secret=PASSWORD)
        assert events_of(engine, "sam") == []


def test_accounts_that_see_different_libraries(engine, subsonic, sync_subsonic):
    subsonic.hidden.add(("kit", subsonic.hello))
    sync_subsonic("sam")
    assert sync_subsonic("kit").counts["withdrawn items"] == 0
    assert (offered(engine, "sam"), offered(engine, "kit")) == ({"Gull", "Tern", "Hello"}, {"Gull", "Tern"})

    subsonic.add("New")
    subsonic.hidden.add(("kit", subsonic.tern))
    sync_subsonic("sam")
    assert "New" not in offered(engine, "kit")
    assert sync_subsonic("kit").counts["withdrawn items"] == 0
    assert offered(engine, "kit") == {"Gull", "New"} and "Tern" in offered(engine, "sam")

    del subsonic.songs[subsonic.hello], subsonic.songs[subsonic.gull]
    assert sync_subsonic("sam").counts["withdrawn items"] == 1
    assert sync_subsonic("kit").counts["withdrawn items"] == 1
    assert offered(engine, "someone else") == {"Tern", "New"}


def test_what_an_admin_no_longer_sees_is_deleted(engine, subsonic, sync_subsonic):
    subsonic.admins.add("sam")
    sync_subsonic("sam"), sync_subsonic("kit")
    del subsonic.songs[subsonic.gull]
    sync_subsonic("sam")
    assert offered(engine, "kit") == {"Tern", "Hello"}


def test_a_listing_that_ends_early_withdraws_nothing(engine, subsonic, sync_subsonic, small_pages):
    sync_subsonic()
    nothing = json.dumps(subsonic.success(searchResult3={}))
    subsonic.fault = lambda request: Response(nothing) if request.form.get("songOffset") == "2" else None
    with pytest.raises(MediaServerError, match="its listing left out 'Hello'"):
        sync_subsonic()
    assert len(offered(engine, "sam")) == 3


def test_a_wrong_password_is_not_sent_again_in_the_clear(engine, subsonic):
    with pytest.raises(MediaServerError, match="refused the user's name or the password"):
        engine.sync("subsonic", subsonic.url, user="sam", secret="wrong")
    assert [form for _, _, form in subsonic.requests if "p" in form] == []


def test_odd_tags_do_not_stop_a_library(engine, subsonic, sync_subsonic):
    unknown = dict.fromkeys(("year", "duration", "artists", "genres", "isrc", "playCount", "userRating"))
    subsonic.add(1999, 311, 21, played="", starred="0001-01-01T00:00:00Z", **unknown)
    subsonic.add(
        "Nul\x00l", "", "x" * 5_000, year=20190503, duration=-1, genres=[{"name": f"g{n}"} for n in range(300)]
    )
    subsonic.add("Late", played="9999-12-31T23:59:59Z", playCount=1, averageRating=4.26, isrc="GBAAA0000001")
    assert sync_subsonic().counts["items"] == 6
    assert offered(engine, "kit") == {"Gull", "Tern", "Hello", "1999", "Nul l", "Late"}
    assert events_of(engine, "sam", "time") == [("1999", "like", None), ("Late", "select", None)]
