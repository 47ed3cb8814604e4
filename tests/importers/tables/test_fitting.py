import json

import pytest

from okm.errors import InputError
from okm.importers import IMPORTERS, Importer
from okm.importers.tables import items
from tests.conftest import ids
from tests.importers.tables.conftest import GUIDE, events, refused


def test_a_listening_export(engine, write):
    plays = [
        {"endTime": "2027-01-04 08:10", "artistName": "Low Tide", "trackName": "Blue Hour", "msPlayed": 201_500},
        {"endTime": "2027-01-04 08:11", "artistName": "AC/DC", "trackName": "A|B", "msPlayed": 1234},
    ]
    path = write("history.json", json.dumps(plays))
    options = {"user": "u", "service": "Music", "set": {"item": "{artistName} - {trackName}"}}
    report = engine.import_files("events", path, **options)
    played = [(event["item"], event["played_seconds"], event["time"]) for event in events(engine)]
    assert played == [
        ("Low Tide - Blue Hour", 201.5, "2027-01-04T08:10:00Z"),
        ("AC/DC - A|B", 1.234, "2027-01-04T08:11:00Z"),
    ]
    assert engine.item("AC/DC - A|B") == {"id": "AC/DC - A|B", "title": "A|B", "service": "Music", "artist": "AC/DC"}
    assert "context dimension" not in report.roles.values()
    assert engine.import_files("events", path, **options).id is None


def test_columns_that_describe_the_item_or_the_user(engine, load):
    load("items", "id,title,genre\nx-a,Old,Jazz")
    text = "user,item,sex,name,kind,place\nu,a,f,One,,home\nu,a,f,Two,,work\nv,b,NA,,Rock,home"
    report = load("events", text, prefix="x-", map={"sex": "user.gender", "name": "item.title", "kind": "item.genre"})
    assert (engine.item("x-a")["title"], engine.item("x-a")["genre"]) == ("Two", "jazz")
    assert (engine.user("u"), engine.user("v")) == ({"id": "u", "gender": "f"}, {"id": "v"})
    assert [header for header, role in report.roles.items() if role == "context dimension"] == ["place"]
    assert any("disagree on the title" in note for note in report.notes)


def test_nested_events_need_no_options(engine, write):
    track = {"id": "a", "name": "One", "artists": [{"name": "X"}, {"name": "Y"}]}
    row = {"user": {"id": "u"}, "track": track, "context": {"place": "home"}}
    engine.import_files("events", write("e.jsonl", json.dumps(row)))
    assert events(engine)[0]["place"] == "home"
    assert engine.item("a") == {"id": "a", "title": "One", "artist": ["X", "Y"]}


def test_a_reported_event_cannot_describe_an_item(engine):
    engine.record([{"user": "u", "item": "a", "item.title": "Forged"}])
    assert engine.item("a") == {"id": "a"}


def test_usual_headers_and_cells(engine, load):
    report = load(
        "events",
        """
        Profile Name,trackId,Date,Time,event_type,Play Count,rating,seconds played
        u,a,31/01/2024,20:15,play,3,N/A,1:02:03
        u,b,31/01/2024,20:16,,0,-,nan
        u,c,31/01/2024,20:17,,0,4,
        """,
    )
    first, second = events(engine)
    assert first | {"time": "2024-01-31T20:15:00Z", "action": "select", "count": 3, "played_seconds": 3723} == first
    assert ("rating" in first, second["item"], second["rating"], "count" in second) == (False, "c", 4, False)
    assert any("count is 0: 1" in note for note in report.notes)


def test_ages(engine, load):
    load("items", "id,min_age\na,12+\nb,FSK 16\nc,PG-13\nd,n/a\ne,0")
    assert [engine.item(id).get("min_age") for id in "abcde"] == [12, 16, 13, None, 0]
    with refused("items.csv:2: min_age 'adults-ish' is not a number"):
        load("items", "id,min_age\na,adults-ish")


def test_one_instant_is_one_event_however_it_is_written(engine, load):
    for time in ("2026-12-01T08:00", "2026-12-01T08:00Z", "1796112000"):
        load("events", f"user,item,time\nu,a,{time}")
    assert len(events(engine)) == 1


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("events", {"set": {"item": "{titel}"}}, "no column is named 'titel'; did you mean 'title'"),
        ("events", {"map": {"title": ""}}, "map= needs a name"),
        ("events", {"map": {"title": "item.service"}}, "map={'title': 'service'}"),
        ("events", {"match": "id"}, "use match='title'"),
        ("events", {"match": "title"}, "import the items first"),
        ("users", {"match": "title"}, "match= is for events"),
        ("items", {}, "this looks like events"),
    ],
)
def test_options_that_do_not_fit(load, kind, options, message):
    with refused(message):
        load(kind, "user,item,title\nu,a,One", **options)


def test_slips_of_the_pen_are_pointed_out(engine, load):
    load("events", "user,item,service,place\nu,heat,TV,home")
    notes = " ".join(
        load("preferences", "user,field,value,weight,weekday\nU,service,tv,1,Mondays\nu,item,Heat,1,").notes
    )
    for slip in ("'tv' is new, and is kept apart from 'TV'", "from 'heat'", "from 'u'", "weekday 'Mondays' is new"):
        assert slip in notes
    notes = " ".join(engine.feedback("Heat", item="heat", context={"plce": "x", "place": "homes"}).notes)
    assert "from 'place'" in notes
    assert "from 'home'" in notes
    assert load("events", "id,user,item,service,place\n1,v,other,Music,work").notes == []


def test_matching_titles(engine, load):
    load(
        "items",
        """
        id,title,service,series
        m1,"Matrix, The (1999)",Films,
        h1,Heat (1995),Films,
        h2,Heat (1986),Films,
        h3,Heat,Music,
        a1,Amélie,Films,
        e1,Pilot,Films,Harbour
        e2,Pilot,Films,Orbit
        """,
    )
    titles = ["the matrix", "Heat", "Heat (1986)", "AMELIE (2001)", "Orbit: Season 1: Pilot", "Pilot", "Lost", "Lost"]
    report = load("events", "\n".join(["Title", *titles]), user="u", service="Films", match="title", prefix="x")
    assert [event["item"] for event in events(engine)] == ["m1", "h2", "a1", "e2"]
    assert (report.matched, report.unmatched) == (4, {"Lost": 2})
    assert report.ambiguous == {"Heat": ["h1", "h2"], "Pilot": ["e1", "e2"]}


def test_a_viewing_export_is_matched_to_a_guide(engine, load, write):
    engine.import_files("xmltv", write("guide.xml", GUIDE))
    text = """
        Title,Date
        Deep Sky,2027-01-04T19:10Z
        Deep Sky: Season 1: Comets,2026-12-30
        Deep Sky: Season 1: Nebulae,2026-12-01
        Deep Sky,2026-12-02
        Evening Report,2027-01-04
        """
    load("events", text, user="u", match="title")
    found = [event["item"] for event in events(engine)]
    comets = next(id for id in found if not id.startswith("series:"))
    assert sorted(found) == sorted([comets, comets, "series:Deep Sky", "series:Deep Sky", "series:Evening Report"])
    answer = engine.recommend_contents("u", time="2027-01-05T18:55Z", until="2027-01-05T22:00Z")
    assert [result.title.partition(":")[0] for result in answer.results] == ["Deep Sky", "Evening Report", "Bake Along"]
    assert not {comets, "series:Deep Sky"} & set(ids(answer))
    assert load("events", text, user="u", match="title").id is None


def test_an_unreadable_file_of_a_folder_leaves_nothing_behind(engine, write, monkeypatch):
    def read(batch, path):
        batch.item(path.stem)
        if path.stem == "bad":
            raise InputError(f"{path.name}: broken")

    monkeypatch.setattr(items, "IMPORTER", Importer(read, (".x",), recursive=True, lenient=True))
    bad, *_ = (write(f"in/{name}.x", "") for name in ("bad", "deep/good", ".hidden/other"))
    report = engine.import_files("items", bad.parent)
    assert ([row["id"] for row in engine.items().rows], report.unread) == (["good"], {str(bad): "bad.x: broken"})
    with refused("bad.x: broken"):
        engine.import_files("items", bad)


def test_kinds(engine):
    assert {"items", "movielens", "rdf"} <= set(IMPORTERS)
    with refused("'batch' is not a kind of import"):
        engine.import_files("batch", "x")
    with refused("https://files.example/a.csv: items are read from files"):
        engine.import_files("items", "https://me:secret@files.example/a.csv?token=secret")
