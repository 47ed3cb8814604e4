"""Writes that must say no more, and no less, than they were told."""

import pytest

from okm.errors import InputError
from tests.conftest import ids, rows


def test_a_fact_that_names_a_user_is_personal_whatever_its_subject(engine, load):
    engine.put("users", [{"id": "ann"}])
    liked = """
        item:a a okm:Content ; okm:id "a" ; :likedBy user:ann , user:bob ; :sequel item:b .
        user:bob a okm:User ; okm:id "bob" .
    """
    for _ in range(2):
        load("rdf", liked)
        found = rows(engine, "SELECT ?g ?o { GRAPH ?g { item:a ?p ?o } FILTER CONTAINS(STR(?p), 'example') }")
        assert {(graph.rpartition("/")[2], o.rpartition("/")[2]) for graph, o in found} == {
            ("personal-stated", "ann"),
            ("personal-stated", "bob"),
            ("catalogue-stated", "b"),
        }


def test_a_listening_row_with_no_track_is_no_choice_of_the_service(engine, load):
    plays = "artist,track,episode\nLow Tide,Gull,\n,,A podcast"
    report = load("events", plays, user="me", service="Music", set={"item": "{artist} - {track}"})
    assert report.created["events"] == 1
    assert "events.csv:3: rows left out, as they name no item: 1" in report.notes


def test_what_was_watched_together_is_not_offered_to_the_others_as_new(engine):
    engine.put("users", [{"id": "ann"}, {"id": "bob"}])
    engine.put("items", [{"id": id, "service": "Films"} for id in ("seen", "hated", "new")])
    for _ in range(2):
        report = engine.feedback("ann", item="seen", action="finish", rating=5, with_=["bob"], id="1")
        assert report.created["events"] + report.known["events"] == 1
    engine.feedback("ann", item="hated", action="dislike", with_=["bob"])
    assert set(ids(engine.recommend_contents("bob"))) == {"hated", "new"}
    (event,) = engine.export_user("bob")["events"]
    assert (event["item"], event["companion"], event.get("rating")) == ("seen", "others", None)


def test_a_calendars_exception_rule_is_not_passed_over(engine, write):
    event = "DTSTART:20270104T090000Z\nDURATION:PT1H\nRRULE:FREQ=DAILY\nEXRULE:FREQ=WEEKLY;BYDAY=SA"
    calendar = write("work.ics", f"BEGIN:VCALENDAR\nBEGIN:VEVENT\n{event}\nEND:VEVENT\nEND:VCALENDAR")
    with pytest.raises(InputError, match="EXRULE"):
        engine.import_files("ical", calendar, user="ann")


def test_the_time_played_may_be_written_as_a_clock(engine):
    engine.record([{"user": "u", "item": "a", "played_seconds": "1:00:12"}, {"user": "u", "item": "b"}])
    assert [event.get("played_seconds") for event in engine.export_user("u")["events"]] == [3612, None]


def test_the_company_shares_every_sitting_once(engine):
    engine.put("items", [{"id": id, "title": id, "service": "Films", "duration_seconds": 6000} for id in "abcd"])
    engine.put("users", [{"id": "ann"}, {"id": "bob"}])

    def watch(*sittings):
        rows = [{"user": "ann", "id": id, "item": id[0], "played_seconds": seconds} for id, seconds in sittings]
        for _ in range(2):
            engine.record(rows, with_=["bob"])

    watch(("a1", 10), ("b1", 3000), ("c1", 3000), ("c2", 3000))
    watch(("a2", 5900), ("b2", 3000))
    assert len(engine.export_user("bob")["events"]) == 6
    assert [result.id for result in engine.recommend_contents("bob", service="Films").results] == ["d"]
