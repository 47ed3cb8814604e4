"""A play is a share of the item's length."""

import pytest

import okm
from okm.knowledge.durations import parse_duration
from okm.model import RequestParams
from okm.rdf.terms import text_of
from okm.recommend.request import resolved
from okm.recommend.series.watch_next import partly_played
from tests.conftest import ids

ITEMS = """id,service,duration_seconds
    film,Movies,1:40:00
    pilot,TV,2400
    story,News,0:40
    song,Music,3:20
    mix,Music,3600
    bare,Movies,"""


def play(engine, item, *seconds, **columns):
    engine.record([{"user": "ada", "item": item, "played_seconds": each, **columns} for each in seconds])


def rewards(engine):
    return [float(row[0]) for row in select(engine, "?reward { ?e okm:reward ?reward ; okm:ordinal ?n } ORDER BY ?n")]


def select(engine, query):
    return [[text_of(term) for term in row] for row in engine.query(f"SELECT {query}").rows]


def offered(engine, **options):
    return {result.id: result.resume_seconds for result in engine.recommend_contents("ada", **options).results}


@pytest.mark.parametrize(
    ("item", "seconds", "reward", "is_offered", "resume"),
    [
        ("film", 45, -0.5, True, None),
        ("pilot", 300, 1.5 * 300 / 2400, True, 300),
        ("pilot", 2200, 1.5, False, None),
        ("pilot", 9000, 1.5, False, None),
        ("story", 25, 1.5 * 25 / 40, False, None),
        ("song", 10, -0.5, True, None),
        ("bare", 4, -0.5, True, None),
        ("bare", 45, 1, False, None),
    ],
)
def test_the_share_played_decides_the_reward_and_what_is_used(engine, load, item, seconds, reward, is_offered, resume):
    load("items", ITEMS)
    play(engine, item, seconds)
    assert rewards(engine) == [pytest.approx(reward)]
    for method in ("blend", "okm"):
        found = offered(engine, method=method)
        assert (item in found, found.get(item)) == (is_offered, resume)


def test_sittings_add_up_to_one_finish(engine, load):
    load("items", ITEMS)
    play(engine, "pilot", 600, 5, 700)
    first = engine.recommend_contents("ada").results[0]
    assert (first.id, first.to_json()["resume_seconds"]) == ("pilot", 1300)
    assert "stopped after 21:40, and can be resumed" in [reason.text for reason in first.reasons]
    assert len(select(engine, "?item { ?user okm:leftUnfinished ?item }")) == 1
    play(engine, "pilot", 1000)
    assert "pilot" not in offered(engine)
    assert not select(engine, "?item { ?user okm:leftUnfinished ?item }")


@pytest.mark.parametrize(
    ("events", "resume"),
    [
        ("select,|select,600", 600),
        ("select,600|like,", 600),
        ("select,600|finish,", None),
        ("select,600|dislike,", None),
        ("finish,|select,600", None),
        ("select,|select,3", None),
    ],
)
def test_other_events_on_a_partly_played_item(engine, load, events, resume):
    load("items", ITEMS)
    load("events", "user,item,action,played_seconds\n" + "\n".join(f"ada,film,{row}" for row in events.split("|")))
    assert offered(engine).get("film", "absent") == (resume or "absent")


def test_sittings_are_not_taken_for_repeats(engine, load):
    load("items", "id,service,duration_seconds\nbook,Audiobooks,36000\nother,Audiobooks,36000")
    play(engine, "book", *range(1801, 1819))
    assert list(offered(engine)) == ["other"]


def test_a_length_that_comes_later_changes_earlier_plays(engine, load):
    load("items", "id,service\nfilm,Movies")
    play(engine, "film", 1500)
    assert (rewards(engine), offered(engine)) == ([1], {})
    load("items", "id,duration_seconds\nfilm,6000")
    assert (rewards(engine), offered(engine)) == ([0.375], {"film": 1500})
    assert len(select(engine, "?item { ?user okm:leftUnfinished ?item }")) == 1
    engine.set("finish_share", 0.2)
    assert (rewards(engine), offered(engine)) == ([1.5], {})


def test_minutes_free_keeps_out_what_would_take_longer(engine, load):
    load("items", ITEMS)
    assert set(offered(engine, context={"minutes_free": 40})) == {"pilot", "story", "song", "bare"}
    play(engine, "film", 5000)
    assert set(offered(engine, context={"minutes_free": 20}, method="popular")) == {"film", "story", "song", "bare"}
    assert "longer than the 20 minutes" in engine.explain("ada", item="pilot", context={"minutes_free": 20}).verdict
    with pytest.raises(okm.InputError, match="minutes_free"):
        offered(engine, context={"minutes_free": -1})


def test_the_partly_played_come_latest_first_and_without_music(engine, load):
    load("items", ITEMS)
    for item in ("film", "mix", "pilot"):
        play(engine, item, 900)
    with engine.workspace.turn() as knowledge:
        found = partly_played(resolved(knowledge, RequestParams("ada"), engine.workspace.zone), 5)
        assert [knowledge.items.keys[one.item].rpartition("/")[2] for one in found] == ["pilot", "film"]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("205", 205), ("3:25", 205), ("1:02:03", 3723), ("PT1H30M", 5400), ("1h 30min", 5400), ("P1M", None), ("", None)],
)
def test_lengths_as_people_write_them(text, seconds):
    assert parse_duration(text) == seconds


def test_a_bad_length_is_refused_with_its_line_and_a_negative_one_is_unknown(engine, load):
    with pytest.raises(okm.InputError, match=r"items.csv:3: duration_seconds"):
        load("items", "id,duration_seconds\na,3:25\nb,long")
    load("items", "id,duration_seconds\na,3:25\nb,-5")
    assert [row.get("duration_seconds") for row in engine.items().rows] == [205, None]


@pytest.mark.parametrize(
    ("kind", "name", "text"),
    [
        (
            "feed",
            "a.xml",
            """<rss xmlns:i="http://www.itunes.com/dtds/podcast-1.0.dtd"><channel><title>S</title><item><guid>a</guid>
            <i:duration>25:00</i:duration><enclosure url="http://e.invalid/a.mp3"/></item></channel></rss>""",
        ),
        (
            "xmltv",
            "a.xml",
            """<tv><programme channel="c" start="20270101200000 +0000" stop="20270101202500 +0000"><title>A</title>
            </programme></tv>""",
        ),
        (
            "xmltv",
            "a.xml",
            """<tv><programme channel="c" start="20270101200000 +0000" stop="20270101203000 +0000"><title>A</title>
            <length units="minutes">25</length></programme></tv>""",
        ),
        ("variants", "a.csv", "item,modality,url,duration_seconds\na,audio,http://e.invalid/a.mp3,25:00"),
        ("rdf", "a.ttl", '@prefix s: <https://schema.org/> . <urn:a> a s:Movie ; s:name "A" ; s:duration "PT25M" .'),
    ],
)
def test_importers_fill_in_the_length(engine, write, kind, name, text):
    engine.import_files(kind, write(name, text))
    assert [float(row[0]) for row in select(engine, "?seconds { ?item okm:durationSeconds ?seconds }")] == [1500]


def test_a_length_that_was_stored_as_a_descriptor_counts_until_it_is_replaced(engine, load):
    load(
        "rdf",
        """descriptor:duration_seconds a owl:ObjectProperty ; okm:descriptorKey "duration_seconds" .
        <https://w3id.org/okm/value/duration_seconds/45%3A00> a okm:Descriptor ; okm:id "45:00" .
        item:a a okm:Content ; okm:id "a" ;
            descriptor:duration_seconds <https://w3id.org/okm/value/duration_seconds/45%3A00> .""",
    )
    assert engine.item("a")["duration_seconds"] == "45:00"
    assert ids(engine.recommend_contents("ada", context={"minutes_free": 30})) == []
    load("items", "id,duration_seconds\na,600")
    assert engine.item("a")["duration_seconds"] == 600
    assert ids(engine.recommend_contents("ada", context={"minutes_free": 30})) == ["a"]
