"""An event is who did what to which item, and when. Importing it again never doubles it, and loses no other."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from okm.importers.tables import event_times
from tests.importers.tables.conftest import events, refused

PLAYS = "user,item,time\nu,a,2026-01-05 20:00\nu,a,2026-01-05 21:00\nu,b,2026-01-05 23:30"


def column(engine, name, user="u"):
    return [event.get(name) for event in events(engine, user)]


def outcome(report):
    return tuple(counts["events"] for counts in (report.created, report.updated, report.known))


def test_the_advised_timezone_corrects_the_times(engine, load):
    load("events", PLAYS)
    report = load("events", PLAYS, timezone="Europe/Berlin")
    assert outcome(report) == (0, 3, 0)
    assert column(engine, "time") == [f"2026-01-05T{clock}:00+01:00" for clock in ("20:00", "21:00", "23:30")]
    assert column(engine, "hour") == [20, 21, 23]

    report = load("events", PLAYS)
    assert outcome(report) == (0, 0, 3)
    assert "stored in another zone, and keep it: 3" in report.notes[-1]


def test_a_log_in_local_time_finds_hourly_events_that_were_recorded_in_utc(engine, load):
    engine.record([{"user": "u", "item": "a", "time": f"2026-01-05T{hour}:00:00.25Z"} for hour in (19, 20)])
    assert outcome(load("events", PLAYS, timezone="Europe/Berlin")) == (1, 0, 2)


def test_dates_alone_move_to_the_named_zone(engine, load):
    text = "user,item,date\nu,a,2026-01-05"
    load("events", text)
    assert outcome(load("events", text, timezone="Asia/Seoul")) == (0, 1, 0)
    assert (column(engine, "time"), column(engine, "hour")) == (["2026-01-05T00:00:00+09:00"], [None])


def test_a_zone_that_comes_after_the_events_corrects_their_hours(engine, load):
    times = ["2026-01-04T23:30:00Z", "1767569401", "2026-01-04T23:30:02+00:00", "2026-01-04 23:30:03", "2026-01-06"]
    load("events", "user,item,place,time\n" + "\n".join(f"u,a,home,{time}" for time in times))
    before = events(engine)
    report = load("users", "id,timezone\nu,Asia/Seoul")
    assert report.updated["events"] == 2
    assert column(engine, "hour") == [8, 8, 23, 23, None]
    assert column(engine, "weekday") == ["monday", "monday", "sunday", "sunday", "tuesday"]
    assert set(column(engine, "place")) == {"home"}

    moved = load("users", "id,timezone\nu,Europe/Lisbon")
    assert column(engine, "hour")[0] == 8
    engine.undo_import(moved.id)
    engine.undo_import(report.id)
    assert events(engine) == before


def test_in_a_large_workspace_only_a_file_of_zones_corrects_hours(engine, load, monkeypatch):
    load("events", "user,item,time\nu,a,2026-01-04T23:30Z\nv,a,2026-01-04T23:30Z")
    engine.put("users", [{"id": "u", "timezone": "Asia/Seoul"}])
    monkeypatch.setattr(event_times, "MOST_EVENTS_FOR_A_SMALL_WRITE", 1)
    assert "from a file" in engine.put("users", [{"id": "v", "timezone": "Asia/Seoul"}]).notes[0]
    assert column(engine, "hour", "u") + column(engine, "hour", "v") == [8, 23]
    load("users", "id,timezone\nv,Asia/Seoul")
    assert column(engine, "hour", "v") == [8]


def test_a_zone_beside_the_events_counts_at_once(engine, load):
    load("events", "user,user.timezone,item,time\nu,Asia/Seoul,a,2026-01-04T23:30Z")
    assert column(engine, "hour") == [8]


@pytest.mark.parametrize("time", ["2026-01-05T20:00:00Z", "2026-01-05", ""])
@pytest.mark.parametrize(
    ("first", "later", "name", "value"),
    [
        ("place\nhome", "place,device\nhome,tv", "device", "tv"),
        ("place\nhome", "place,rating\nhome,4", "rating", 4),
        ("rating\n2", "rating\n4", "rating", 4),
        ("heat\n20.0", "heat\n20", "heat", "20"),
        ("place,rating\nhome,4", "place\nhome", "rating", 4),
        ("place\nhome", "place,row\nhome,17", "row", None),
        ("place\nhome", "place,id\nhome,e1", "id", "e1"),
    ],
)
def test_a_later_export_describes_the_same_event(engine, load, time, first, later, name, value):
    for text in (first, later, later):
        header, cells = text.split("\n")
        report = load("events", f"user,item,time,{header}\nu,a,{time},{cells}")
    assert column(engine, name) == [value]
    assert (outcome(report), report.id) == ((0, 0, 1), None)


@pytest.mark.parametrize("time", ["2026-01-05T20:00:00Z", ""])
def test_a_semicolon_that_only_the_longer_file_splits(engine, load, time):
    text = f"user,item,time,friends\nu,a,{time},ann;bo"
    load("events", text)
    load("events", f"{text}\nu,b,{time},bo;cy")
    assert column(engine, "friends") == [["ann", "bo"], ["bo", "cy"]]


def test_a_users_own_export_changes_nothing(engine, load, write):
    load("users", "id,timezone\nu,Asia/Seoul")
    load("events", PLAYS + "\nu,a,2026-01-07\nu,a,2026-01-07\nu,c,")
    load("events", "user,item,plays\nu,d,7")
    engine.feedback("u", item="a", rating=4, context={"place": "home"}, id="e1")
    engine.feedback("u", service="TV")
    engine.put("preferences", [{"user": "u", "field": "item", "value": "a", "weight": 1}])
    before = engine.export_user("u")
    report = engine.import_files("events", write("u.json", json.dumps(before)))
    assert outcome(report) == (0, 0, 9)
    assert engine.export_user("u") == before


def test_a_log_of_events_that_were_recorded_live(engine, load):
    engine.set_context("u", context={"place": "home"})
    engine.feedback("u", item="a")
    engine.feedback("u", item="b", id="u/e2")
    first, second = (time[:19] + "Z" for time in column(engine, "time"))
    assert outcome(load("events", f"id,user,item,time\n,u,a,{first}\ne2,u,b,{second}")) == (0, 0, 2)
    assert outcome(load("events", f"user,item,date\nu,a,{first[:10]}\nu,a,{first[:10]}")) == (1, 0, 1)


def test_a_time_of_day_replaces_a_date_alone(engine, load):
    load("events", "user,item,date\nu,b,2026-01-05")
    assert outcome(load("events", PLAYS)) == (2, 1, 0)
    assert column(engine, "hour") == [20, 21, 23]


def test_a_count_with_no_time_is_a_total(engine, load):
    for plays, skips in ((10, 0), (11, 1)):
        report = load("events", f"user,item,plays,skips\nu,a,{plays},{skips}\nu,b,1,0")
    assert (outcome(report), column(engine, "count")) == ((0, 1, 1), [11, None])
    assert "each count is a total" in report.notes[-1]


def test_totals_in_different_contexts_are_kept_apart(engine, load):
    for weather in ("sun,3", "rain,5", "sun,4"):
        load("events", f"user,service,weather,count\nu,TV,{weather}")
    assert column(engine, "count") == [4, 5]


def test_a_file_with_no_times_says_what_cannot_be_told(load):
    assert "give each row a time or an id" in load("events", "user,item\nu,a").notes[-1]


@pytest.mark.parametrize(
    "files",
    [
        ["time,rating\n2026-01-05T20:00:00Z,2\n2026-01-05T20:00:00Z,5"],
        ["time,action\n2026-01-05T20:00:00Z,play", "time,action\n2026-01-05T20:00:00Z,like"],
        ["time\n2026-01-05T20:00:00Z", "time\n2026-01-05T20:00:01Z"],
        ["time,id\n2026-01-05T20:00:00Z,1", "time,id\n2026-01-05T20:00:00Z,2"],
        ["date\n2026-01-05\n2026-01-05"],
        ["date\n2026-01-05", "date\n2026-01-05\n2026-01-05"],
        ["date,place\n2026-01-05,home", "date,place\n2026-01-05,train"],
        ["date,played_seconds\n2026-01-05,100", "date,played_seconds\n2026-01-05,200"],
        ["rating,place\n2,home", "rating,place\n5,cinema"],
        ["rating,place\n2,", "rating,place\n5,cinema"],
    ],
)
def test_distinct_events_are_all_kept(engine, load, files):
    for text in files * 2:
        header, *lines = text.split("\n")
        report = load("events", "\n".join([f"user,item,{header}", *(f"u,a,{line}" for line in lines)]))
    assert (len(events(engine)), report.id) == (2, None)


@pytest.mark.parametrize("seed", range(3))
def test_exports_of_a_growing_log_add_up_to_the_log(engine, load, seed):
    """Each has the columns and the order of its own day, and the last is read in the right zone."""
    chance = random.Random(seed)
    choices = {
        "item": "ab",
        "time": ["", "2026-01-05", "2026-01-06", *(f"2026-01-06 {hour}:00" for hour in (20, 21, 22))],
        "place": ["home", "train"],
        "rating": "135",
    }
    log = [{name: chance.choice(values) for name, values in choices.items()} for _ in range(40)]
    for length, width, zone in ((15, 2, None), (30, 3, None), (40, 4, "Europe/Berlin")):
        names = list(choices)[:width]
        lines = [",".join(row[name] for name in names) for row in chance.sample(log[:length], length)]
        load("events", "\n".join([",".join(names), *lines]), user="u", timezone=zone)
    stored = [
        (e["item"], e.get("time", "")[: 16 if "hour" in e else 10].replace("T", " "), e["place"], f"{e['rating']:g}")
        for e in events(engine)
    ]
    assert sorted(stored) == sorted(tuple(row.values()) for row in log)


def test_overlapping_files_of_one_import_correct_each_other(engine, write, load):
    load("events", "user,item,time\nu,a,2026-01-05 20:00")
    write("logs/1.csv", "user,item,time,place\nu,a,2026-01-05 20:00,home\nu,b,2026-01-05 21:00,home")
    last = write("logs/2.csv", "user,item,time,mood,rating\nu,a,2026-01-05 20:00,calm,3\nu,b,2026-01-05 21:00,sad,4")
    engine.import_files("events", last.parent)
    found = [(event["place"], event["mood"], event["rating"]) for event in events(engine)]
    assert found == [("home", "calm", 3), ("home", "sad", 4)]


def test_an_id_that_only_numbers_the_rows_is_refused_with_the_remedy(load):
    load("events", "id,user,item\n1,u,a")
    with refused("drop it with map={'id': '-'}"):
        load("events", "id,user,item\n1,u,b\n2,u,a")


@pytest.mark.parametrize("order", [(2, 1), (1, 2)])
def test_undo_takes_corrections_back(engine, load, order):
    load("events", PLAYS)
    first = events(engine)
    load("events", "user,item,time,rating,place\nu,a,2026-01-05 20:00,4,home", timezone="Asia/Seoul")
    corrected = events(engine)[:1]
    engine.undo_import(order[0])
    assert events(engine) == (first if order[0] == 2 else corrected)
    engine.undo_import(order[1])
    assert not engine.query("ASK { { ?x a okm:Event } UNION { ?x a okm:Situation } UNION { ?x a okm:User } }")


def test_a_report_that_is_sent_again_counts_once(engine):
    event = {"user": "u", "item": "a", "time": "2026-01-05T20:00:00Z"}
    engine.record([{**event, "time": "2026-01-06T10:00Z"}, {**event, "item": "b"}])
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(engine.record, [[event]] * 8))
    assert sum(report.created["events"] for report in reports) == 1
    assert outcome(engine.record([{**event, "time": "2026-01-05T21:00:00.9+01:00", "place": "home"}])) == (0, 0, 1)


def test_reports_that_differ_or_have_no_time_of_day_each_count(engine):
    event = {"user": "u", "item": "a", "time": "2026-01-05T20:00:00Z"}
    others = [{"id": "1"}, {"id": "2"}, {"rating": 2}, {"rating": 5}, {"action": "like"}]
    for other in [*others, *[{"time": None}, {"time": "2026-01-05"}] * 2]:
        assert engine.record([event | other]).created["events"] == 1


def test_the_events_of_a_merged_visitor_are_known_under_the_user(engine, load):
    load("events", PLAYS.replace("\nu,", "\nvisitor,"))
    engine.merge_user("visitor", "u")
    assert outcome(load("events", PLAYS)) == (0, 0, 3)


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("ip_addr", "192.0.2.7"),
        ("ip_addr_decrypted", "unknown"),
        ("clientIP", "2001:db8::1"),
        ("User Agent", "Player/1.0"),
        ("device_id", "d41d8"),
        ("origin", "198.51.100.3:443"),
        ("contact", "ada@example.org"),
        ("user.email", "ada@example.org"),
    ],
)
def test_addresses_and_like_identifiers_are_dropped(engine, load, header, cell):
    report = load("events", f"user,item,{header},app version,zip code\nu,a,{cell},1.2.0.4,10115")
    assert report.roles[header] == "dropped, as it identifies a person or a device"
    assert "to keep it" in engine.record([{"user": "u", "item": "a", header: cell}]).notes[0]
    assert cell not in json.dumps(engine.export_user("u"))
    assert (column(engine, "app version")[0], column(engine, "zip code")[0]) == ("1.2.0.4", "10115")


def test_an_address_is_kept_when_it_is_asked_for(engine, load):
    load("events", "user,item,ip_addr\nu,a,192.0.2.7", map={"ip_addr": "ip_addr"})
    load("events", "user,item,ip_addr\nu,b,192.0.2.8")
    assert column(engine, "ip_addr") == ["192.0.2.7", None]


def test_events_that_the_first_release_stored_are_recognised(released_engine, released_facts, write):
    engine, tables = released_engine, released_facts["tables"]

    def load(text, **options):
        return outcome(engine.import_files("events", write("again.csv", text), **options))

    for name in ("history", "with-ids", "no-times", "counts", "counts-with-times", "services"):
        rows = len(tables[f"{name}.csv"].splitlines()) - 1
        assert load(tables[f"{name}.csv"]) == (0, 0, rows), name
    assert load("user,item,time\nines,film-8,2026-12-02T17:00:00Z") == (0, 0, 1)
    assert outcome(engine.feedback("ines", item="film-8", time="2026-12-02T17:00:00Z")) == (0, 0, 1)
    assert load("user,item,plays\nomar,song-11,11") == (0, 1, 0)
    assert load(tables["history.csv"], timezone="Asia/Seoul") == (0, 240, 0)
