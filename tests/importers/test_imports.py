"""Tables: ids, cells, repeats, time, and refusals."""

import csv
import io
import json

import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st

import okm
from okm import OkmError
from okm.rdf.vocabulary import OKM
from tests.conftest import ids, rows

IDS = ['a"b', "AC/DC", "a b", "50%", "é#?", "007", "7", "NA", "x> } ; DROP ALL", "서울", "..", "a|b", "A B", "a%20b"]
FORMATS = {"turtle": "turtle", "rdfxml": "xml", "nquads": "nquads", "jsonld": "json-ld"}
SITUATIONS = """SELECT ?key ?value WHERE { ?event okm:situation ?s . ?s ?p ?term . ?p okm:contextKey ?key .
    OPTIONAL { ?term okm:id ?id } BIND (COALESCE(?id, ?term) AS ?value) }"""


def table(*lines):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(lines)
    return out.getvalue()


def events(engine):
    return engine.info()["counts"]["events"]


def parsed(content, format):
    return rdflib.Dataset(default_union=True).parse(data=content, format=FORMATS[format])


@pytest.mark.parametrize("format", FORMATS)
def test_ids_and_odd_column_names_survive_every_export(engine, load, format):
    load("items", table(["id", "service", "2024", "Größe (cm)"], *([id, id, "x", "y"] for id in IDS)))
    load("events", table(["user", "item", "1st", "Größe (cm)", "a.b"], *([id, id, "x", "y", "z"] for id in IDS)))
    graph = parsed(engine.export(format), format).store
    union = rdflib.Dataset(graph, default_union=True)
    for kind in (OKM.User, OKM.Content, OKM.Service):
        found = union.query(f"SELECT ?id WHERE {{ ?x a <{kind}> ; <{OKM.id}> ?id }}")
        assert sorted(str(row.id) for row in found) == sorted(IDS)
    assert {"2024", "größe (cm)"} <= set(engine.info()["descriptors"])


def test_ids_survive_the_command_line(cli, write):
    cli("import", "items", write("items.csv", table(["id", "service"], *([id, "TV"] for id in IDS))))
    odd = IDS[8]
    cli("feedback", "--user", odd, "--item", odd)
    answer = json.loads(cli("recommend", "--user", odd, "--limit", 50, "--json").stdout)
    assert answer["user"] == odd
    assert sorted(result["id"] for result in answer["results"]) == sorted(set(IDS) - {odd})
    assert odd in cli("query", "history", "--bind", f"userId={odd}").stdout


TEXT = st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]), min_size=1, max_size=8).filter(str.strip)


@settings(max_examples=10)
@given(st.lists(TEXT, min_size=1, max_size=30, unique=True))
def test_any_text_is_an_id(texts):
    with okm.open(None) as engine:
        engine.record([{"user": text, "item": text, "service": text} for text in texts])
        assert sorted(ids(engine.recommend_contents(None, limit=30))) == sorted(texts)
        assert sorted(ids(engine.recommend_services(None, limit=30))) == sorted(texts)
        assert rows(engine, "history", userId=texts[0])[0][1:3] == (texts[0], texts[0])


def test_cells(engine, load):
    load("items", "id,title,description,genre,actor\na|b,NA,x|y, Horror | Sci-Fi ,\\N")
    assert rows(engine, "SELECT ?t ?d WHERE { ?i okm:title ?t ; okm:description ?d }") == [("NA", "x|y")]
    genres = rows(engine, "SELECT ?g WHERE { ?i descriptor:genre/skos:prefLabel ?g } ORDER BY ?g")
    assert genres == [("horror",), ("science fiction",)]
    assert engine.info()["descriptors"] == ["genre"]


def test_context_matches_whatever_its_case(engine, load):
    load("events", "user,service,Weather\nu,TV,Rain\nu,TV,RAIN\nu,Walks,sun")
    assert engine.info()["context"]["weather"] == ["Rain", "sun"]
    assert engine.situation(context={"WEATHER": "rain"})["weather"] == "Rain"


def test_equal_rows_each_count_and_an_overlapping_file_adds_only_what_is_new(engine, load):
    load("events", "user,item,time,place\nu,a,2026-01-01T10:00:00Z,home\nu,a,2026-01-01T10:00:00Z,home")
    respelled = "Home,1767261600,a,u"
    report = load("events", "\n".join(["place,timestamp,item,user", *[respelled] * 3, "home,1767261601,a,u"]))
    assert (report.known["events"], report.created["events"], events(engine)) == (2, 2, 4)


def test_an_event_with_an_id_counts_once(engine, load):
    load("events", "id,user,item\n1,u,a\n1,u,a\n2,u,a")
    assert engine.feedback("u", item="a", id="2").created["events"] == 0
    assert events(engine) == 2
    with pytest.raises(OkmError, match=r"events.csv:2: id '1' is that of another event"):
        load("events", "id,user,item\n1,v,b")
    assert load("events", "id,user,item\n1,v,b", prefix="other-").created["events"] == 1


def test_feedback_counts_once_for_each_time(engine):
    for time in ("2026-01-01T10:00:00Z", "2026-01-01T10:00:00Z", "2026-01-01T10:00:01Z"):
        engine.feedback("u", item="a", time=time)
    assert events(engine) == 2


def test_columns_that_are_present_replace_and_the_rest_stay(engine, load):
    load("items", "id,title,genre,actor,latitude\ni,Old,horror|comedy,Ann,1.50")
    assert load("items", "id,title,genre,latitude\ni,Old,comedy|horror,1.5").known["items"] == 1
    assert load("items", "id,title,genre,latitude\ni,New,jazz,").updated["items"] == 1
    facts = rows(engine, "SELECT ?o WHERE { item:i ?p ?o FILTER (?p != rdf:type) }")
    assert {value.rpartition("/")[2] for (value,) in facts} == {"i", "New", "jazz", "ann"}
    load("preferences", "user,field,value,weight\nu,genre,jazz,1")
    load("preferences", "user,field,value,weight\nu,Genre,JAZZ,-0.5")
    assert rows(engine, "SELECT ?w WHERE { ?p okm:heldBy [] ; okm:weight ?w }") == [("-0.5",)]


def test_events_may_come_before_their_items(engine, load):
    load("events", "user,item,place\nu,a,home\nu,b,work")
    load("items", "id,service\na,TV\nb,News")
    assert ids(engine.recommend_services("u", context={"place": "home"}, method="okm")) == ["TV", "News"]
    assert rows(engine, "context-weights", userId="u") == [("place", "1")]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ("local,2026-07-04T23:30:00-05:00,", {}, {"hour": "23", "weekday": "saturday", "daypart": "night"}),
        ("seoul,2026-07-04T23:30:00+00:00,", {}, {"hour": "23", "weekday": "saturday"}),
        ("seoul,2026-07-04T23:30:00Z,", {}, {"hour": "8", "weekday": "sunday", "weekpart": "weekend"}),
        ("seoul,1783207800,", {}, {"hour": "8", "weekday": "sunday"}),
        ("local,1783207800,", {}, {"hour": "23", "weekday": "saturday"}),
        ("local,2026-07-04 23:30,", {"timezone": "America/New_York"}, {"hour": "23"}),
        ("local,2026-07-06,", {}, {"hour": None, "daypart": None, "weekpart": "weekday"}),
        ("local,,", {}, {"hour": None, "weekday": None}),
        ("local,2026-07-04T09:00Z,evening", {}, {"hour": "9", "daypart": "evening"}),
    ],
)
def test_local_hour_and_weekday(engine, load, cells, options, expected):
    load("users", "id,timezone\nseoul,Asia/Seoul")
    load("events", f"item,user,time,daypart\ni,{cells}", **options)
    found = rows(engine, SITUATIONS)
    assert len(found) == len(dict(found))
    assert {key: dict(found).get(key) for key in expected} == expected


def test_the_zone_of_bare_times_is_reported_and_stored(tmp_path, write):
    write("data/okm.toml", 'timezone = "Europe/Berlin"')
    with okm.open(tmp_path / "data") as engine:
        report = engine.import_files("events", write("e.csv", "user,item,time\nu,i,2026-07-04 23:30"))
        assert "Europe/Berlin" in report.notes[0]
        assert rows(engine, "history", userId="u")[0][0] == "2026-07-04T23:30:00+02:00"
        assert engine.situation(time="2026-01-01T10:00Z")["hour"] == 11


def test_a_column_with_a_new_value_on_every_row_is_kept_but_not_learned_from(engine, load):
    report = load("events", "user,item,session\n" + "\n".join(f"u,i{n % 7},s{n}" for n in range(300)))
    assert "not learned from" in report.roles["session"]
    assert rows(engine, "SELECT (COUNT(*) AS ?n) WHERE { ?e detail:session ?s }") == [("300",)]
    assert "session" not in engine.info()["context"]


def test_the_report_points_out_a_column_that_the_item_determines(load):
    report = load("events", "user,item,artist\n" + "\n".join(f"u{n},i{n % 4},a{n % 2}" for n in range(40)))
    assert "the item alone determines 'artist'" in report.notes[0]


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("events", "user,item,rating\nu,a,4\n\nu,b,five", r"events.csv:4: rating 'five' is not a number"),
        ("events", "user,item,rating\nu,a,4\nu,b,9", r"events.csv:3: rating 9 is not from 0.5 to 5.*rating_scale="),
        ("events", "user,item,action\nu,a,lik", r"events.csv:2: action 'lik' is unknown; did you mean 'like'"),
        ("events", "user,item,time\nu,a,yesterday", r"events.csv:2: time 'yesterday' is not a date"),
        ("events", "user,item\nu,a\n,b", r"events.csv:3: user is empty"),
        ("events", "user,item,service\nu,a,\nu,,", r"events.csv:3: it names neither an item nor a service"),
        ("events", "who,item\nu,a", r"needs a column named 'user'.*map="),
        ("events", "user,item,count\nu,a,-1", r"events.csv:2: .*count .*at least 1"),
        ("events", "user,item,hour\nu,a,25", r"events.csv:2: hour 25 must be at most 23"),
        ("events", "user,item,service\nu,known,Radio", r"events.csv:2: item 'known' is in service 'TV'.*prefix="),
        ("items", "id,service\nnew,TV\nknown,Radio", r"items.csv:3: item 'known' is in service 'TV'"),
        ("items", "id,latitude\na,1\nb,91", r"items.csv:3: okm:latitude '91' must be at most 90"),
        ("items", "id,title\na,One\na,Two", r"items.csv:3: okm:title has 2 values"),
        ("items", "id,min_age\na,7.5", r"items.csv:2: min_age 7.5 is not a whole number"),
        ("users", "id,timezone\nu,Europe/Berln", r"users.csv:2: .*did you mean 'Europe/Berlin'"),
        ("preferences", "user,field,value,weight\nu,genre,jazz,2", r"preferences.csv:2: .*at most 1"),
        ("preferences", "user,field,value,weight\nu,genre,jazz,", r"preferences.csv:2: okm:weight is missing"),
        ("variants", "item,modality,url,colour\na,video,x,red", r"a variant has no 'colour'"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(engine, load, kind, text, message):
    load("items", "id,service\nknown,TV")
    before = engine.info()
    with pytest.raises(OkmError, match=message):
        load(kind, text)
    assert engine.info() == before


def test_a_folder_is_one_import(engine, write):
    write("logs/1.csv", "user,item\nu,a")
    bad = write("logs/2.csv", "user,item,rating\nu,b,x")
    with pytest.raises(OkmError, match=r"2.csv:2"):
        engine.import_files("events", bad.parent)
    assert events(engine) == 0
    write("logs/2.csv", "user,item\nu,a\nu,b")
    assert engine.import_files("events", bad.parent).created["events"] == 2


def test_a_dry_run_reports_and_stores_nothing(engine, load):
    report = load("events", "who,item,junk\nu,a,x", dry_run=True, map={"who": "user", "junk": "-"}, service="TV")
    assert dict(report.created) == {"events": 1, "users": 1, "items": 1, "services": 1}
    assert events(engine) == 0


def test_milliseconds_mapped_to_seconds_are_converted(engine, load):
    load("events", "user,item,msPlayed\nu,a,1500", map={"msPlayed": "played_seconds"})
    assert rows(engine, "SELECT ?seconds { [] okm:playedSeconds ?seconds }") == [("1.5",)]
