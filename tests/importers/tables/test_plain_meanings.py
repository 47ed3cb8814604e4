"""What any events table plainly says is understood: its time and rating, its placeholders, what was not chosen."""

import pytest

from tests.importers.tables.conftest import events, refused


def test_what_was_not_chosen_is_left_out(engine, load):
    text = """
        user,item,Video Type,isAd,shelf,action,rating
        u,a,film,false,read,Scrobble,
        u,b,Trailer,false,,play,
        u,c,film,TRUE,,play,
        u,d,book,false,Want to Read,,
        u,e,book,false,to-read,,4
        u,f,film,false,,watchlist,
        u,g,film,false,,THUMBS_DOWN,
        """
    report = load("events", text)
    assert [(event["item"], event["action"]) for event in events(engine)] == [
        ("a", "select"),
        ("e", "select"),
        ("g", "dislike"),
    ]
    assert report.left_out == {"trailers and previews": 1, "adverts": 1, "only planned": 2}
    assert load("events", "user,item,type\nv,b,trailer", map={"type": "type"}).created["events"] == 1


@pytest.mark.parametrize(
    ("headers", "cells"),
    [
        ("Date,Watched Date", "2026-01-02,2026-07-05"),
        ("Date Added,Release Date,Date Read", "2026-01-02,2001-01-02,2026/07/05"),
        ("local,uts", '"06 Jul 2026, 01:00",1783239042'),
        ("Datum", "05.07.2026"),
        ("time,played_on", "2026-07-05,2026-01-02"),
    ],
)
def test_the_time_is_found_and_no_date_is_a_context(engine, load, headers, cells):
    report = load("events", f"user,item,{headers}\nu,a,{cells}")
    assert events(engine)[0]["time"].startswith("2026-07-05")
    assert "context dimension" not in report.roles.values()


def test_the_users_own_rating_is_found(engine, load):
    report = load("events", "user,item,Average Rating,My Score,order\nu,a,4.2,1,1783239042")
    assert (events(engine)[0]["rating"], events(engine)[0].get("time")) == (1, None)
    assert [header for header, role in report.roles.items() if role == "context dimension"] == ["order"]
    with refused("rating 9 is not from 0.5 to 5"):
        load("events", "user,item,Your Rating\nu,a,9")


def test_placeholders_are_unknown(engine, load):
    times = [
        "0",
        "7",
        "1970-01-01T00:00:00Z",
        "1969-12-31 19:00",
        "0001-01-01T00:00:00",
        "1 Jan 1970",
        "Jan 1 1970 1:00",
    ]
    rows = [f"u,i{number},{time},0,-1" for number, time in enumerate(times)]
    load("events", "\n".join(["user,item,time,rating,played_seconds", *rows, "u,real,1783239042,4,60"]))
    said = [event["item"] for event in events(engine) if any(map(event.get, ("time", "rating", "played_seconds")))]
    assert (len(events(engine)), said) == (8, ["real"])
    load("events", "user,item,rating\nv,a,0", rating_scale=(0, 5))
    assert events(engine, "v")[0]["rating"] == 0
    load("items", "id,duration_seconds\na,-1")
    assert engine.item("a") == {"id": "a"}


def test_folders_are_read_to_their_depth(engine, write):
    root = write("logs/a.csv", "user,item\nu,a").parent
    for name in ("2026/07/b.csv", ".old/c.csv", "okm-data/cache/d.csv", "okm-data/store/current"):
        write(f"logs/{name}", f"user,item\nu,{name[-5]}")
    assert len(engine.import_files("events", root).files) == 2
    assert sorted(event["item"] for event in events(engine)) == ["a", "b"]
    assert engine.import_files("items", write("shelf/x/y/z.csv", "id\nz").parents[2]).created["items"] == 1
