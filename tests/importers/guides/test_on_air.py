import json
from itertools import islice

import pytest

import okm
from okm.recommend.methods.registry import method_names
from tests.conftest import ids, rows
from tests.importers.guides.conftest import at, category, episode, rated, show

EVENING = [
    show("Over", "1900", "2000", episode(1)),
    show("Running", "1930", "2030", episode(1), channel="two"),
    show("Soon", "2159", "2230", episode(1)),
    show("Late", "2200", "2300", episode(1), channel="two"),
    show("Running", "2100", "2159", episode(1)),
]


def titles(answer):
    return sorted(result.title for result in answer.results)


def test_every_method_offers_what_is_on_and_never_what_has_ended(engine, guide, load):
    guide(*EVENING)
    load("items", "id,service\nfilm,Video")
    load("events", "user,item\nada,over/s01e01\nbo,over/s01e01\nbo,late/s01e01")
    for method in method_names(engine.workspace.knowledge):
        for user in ("ada", "new"):
            ask = {"time": at("20:00"), "method": method}
            assert titles(engine.recommend_contents(user, **ask)) == ["Running", "Soon", "film"], method
            assert titles(engine.recommend_contents(user, service="TV", until=at("20:00"), **ask)) == ["Running"]


def test_the_airing_is_the_one_on_now_or_else_the_next(engine, guide):
    guide(*EVENING)
    for time, expected in (
        ("2027-01-04T21:29:00+01:00", ("two", "2027-01-04T20:30:00+01:00", "2027-01-04T21:30:00+01:00")),
        (at("20:30"), ("one", "2027-01-04T21:00:00+00:00", "2027-01-04T21:59:00+00:00")),
    ):
        found = {each["title"]: each for each in engine.recommend_contents("u", time=time).to_json()["results"]}
        assert tuple(found["Running"]["airing"][key] for key in ("channel", "start", "end")) == expected


@pytest.mark.parametrize("until", [None, "20:00", "22:00", "22:01"])
def test_the_sparql_query_agrees(engine, guide, until):
    guide(*EVENING)
    ask = {"time": at("20:00"), "until": until and at(until)}
    expected = ids(engine.recommend_contents("u", method="okm", **ask))
    assert [id for id, _ in rows(engine, engine.sparql("contents", "u", **ask))] == expected
    assert ("late/s01e01" in expected) == (until == "22:01")


def test_the_two_hours_are_a_setting(engine, guide):
    guide(*EVENING)
    engine.set("broadcast_hours", 0.5)
    assert titles(engine.recommend_contents("u", time=at("20:00"))) == ["Running"]


def test_outside_the_guide_the_note_says_when_it_runs(engine, guide):
    guide(*EVENING)
    answer = engine.recommend_contents("u", time=at("20:00", day=9))
    assert not answer.results
    assert "runs from 2027-01-04T19:00+00:00 to 2027-01-04T23:00+00:00" in " ".join(answer.notes)


def test_a_broadcast_of_days_is_found_among_short_ones(engine, guide):
    card = '<programme start="20270101" stop="20270120" channel="x"><title>Test card</title></programme>'
    guide(card, *EVENING)
    assert titles(engine.recommend_contents("u", time=at("12:00", day=15))) == ["Test card"]


@pytest.mark.parametrize("method", ["blend", "okm"])
def test_a_liking_for_a_series_reaches_its_next_episode_in_a_long_guide(engine, guide, load, method):
    past = [show("Zoo", f"{n // 60:02}{n % 60:02}", more=episode(n + 1), day=3) for n in range(400)]
    others = [show(f"Other {n}", "2000", "2100", episode(1), channel=f"c{n}") for n in range(300)]
    guide(*past, *others, show("Zoo", "2000", "2100", episode(1, season=2)), show("Zoo", "2100", "2200", episode(1)))
    load("events", "user,item,action\nada,zoo/s01e01,like\nbo,other-7/s01e01,like")
    found = ids(engine.recommend_contents("ada", time=at("20:00"), method=method))
    assert found[0] == "zoo/s02e01"
    assert "zoo/s01e01" not in found


def test_programmes_off_air_do_not_crowd_out_other_contents(engine, guide, load):
    guide(*(show("Zoo", f"{n // 60:02}{n % 60:02}", more=episode(n + 1) + category("Jazz")) for n in range(400)))
    films = "".join(f"f{n:03},Video,{'jazz' if n == 200 else 'war'}\n" for n in range(400))
    load("items", "id,service,genre\n" + films)
    load("events", "user,item\nada,zoo/s01e01\n" + "".join(f"bo,zoo/s01e{n + 1:02}\n" for n in range(150)))
    assert ids(engine.recommend_contents("ada", time=at("20:00")))[0] == "f200"


def test_yesterdays_news_does_not_use_up_todays(engine, guide):
    guide(*(show("News", "2000", "2030", category("News"), day=day) for day in (3, 4)), show("Art", "2030", "2100"))
    engine.feedback("ada", item="news/2027-01-03/one", time=at("20:00", day=3))
    assert ids(engine.recommend_contents("ada", time=at("19:45")))[0] == "news/2027-01-04/one"


def test_a_child_gets_neither_unrated_nor_older_programmes(engine, guide, load):
    marks = {"A": rated("TV-Y"), "B": rated("PG", "BBFC"), "C": rated("TV-14", "VCHIP"), "D": "", "E": rated("Z")}
    report = guide(*(show(title, "2000", "2100", mark, channel=title) for title, mark in marks.items()))
    load("users", "id,birth_year\nkid,2017\nada,1980")
    assert titles(engine.recommend_contents("kid", time=at("20:00"))) == ["A", "B"]
    assert titles(engine.recommend_contents("ada", time=at("20:00"), with_=["kid"])) == ["A", "B"]
    assert titles(engine.recommend_contents("ada", time=at("20:00"))) == [*marks]
    assert "'Z'" in report.notes[0]


@pytest.mark.parametrize("stated_first", [False, True])
def test_a_preference_names_a_channel_by_its_name(engine, guide, load, stated_first):
    steps = [
        lambda: guide('<channel id="two"><display-name>Second</display-name></channel>', *EVENING),
        lambda: load("preferences", "user,field,value,weight\nada,channel,second,1"),
    ]
    for step in reversed(steps) if stated_first else steps:
        step()
    assert ids(engine.recommend_contents("ada", time=at("22:00"), method="okm")) == ["late/s01e01", "soon/s01e01"]
    assert engine.recommend_contents("ada", time=at("22:00"), method="okm").results[0].score > 0
    assert ids(engine.recommend_contents("bo", time=at("22:00"), only={"channel": "Second"})) == ["late/s01e01"]


def test_the_command_line(cli, write):
    named = '<channel id="one"><display-name>First</display-name></channel>'
    write("guide.xml", f"<tv>{named}{show('Quay', '2000', '2100', episode(2) + '<sub-title>Fog</sub-title>')}</tv>")
    assert "1 programme" in cli("import", "xmltv", "guide.xml").stdout
    ask = ("recommend", "--user", "ada", "--time", at("19:00"))
    shown = cli(*ask).stdout
    assert "Quay: Fog" in shown
    assert "on First, Mon 2027-01-04 20:00 to 21:00" in shown
    assert json.loads(cli(*ask, "--json").stdout)["results"][0]["airing"]["channel"] == "one"


def test_only_a_channel_means_what_that_channel_shows(engine, guide):
    guide(*EVENING)
    (found,) = engine.recommend_contents("u", time=at("20:00"), only={"channel": "two"}).results
    assert found.airing.channel == "two"
    assert ids(engine.recommend_contents("u", time=at("20:45"), only={"channel": "two"})) == ["late/s01e01"]


def test_a_service_with_nothing_on_falls_behind(engine, guide, load):
    guide(*EVENING)
    load("items", "id,service\nsong,Music")
    load("events", "user,service\nada,TV\nada,TV\nada,TV")
    assert engine.recommend("ada", time=at("20:00")).services[0].id == "TV"
    for limit in (1, 10):
        answer = engine.recommend("ada", time=at("20:00", day=9), limit=limit)
        assert ([service.id for service in answer.services], ids(answer)) == (["Music", "TV"][:limit], ["song"])
        assert "so Music goes first" in " ".join(answer.notes)
    assert ids(engine.recommend("ada", time=at("20:00"), exclude=["TV"])) == ["song"]


def test_unrated_programmes_are_named_as_the_cause(engine, guide, load):
    guide(*EVENING)
    load("users", "id,birth_year\nkid,2017")
    assert "2 without an age rating" in " ".join(engine.recommend_contents("kid", time=at("20:00")).notes)


def test_a_playlist_holds_only_what_is_on(engine, guide):
    guide(*EVENING)
    found = list(islice(engine.playlist("ada", time=at("20:00")), 5))
    assert {(result.title, result.airing.channel) for result in found} == {("Running", "two"), ("Soon", "one")}


def test_an_export_brings_the_guide_back(engine, guide, tmp_path):
    guide(*EVENING)
    (tmp_path / "all.ttl").write_bytes(engine.export())
    with okm.open(None) as other:
        other.import_files("rdf", tmp_path / "all.ttl")
        found, expected = (each.recommend_contents("u", time=at("20:00")).results for each in (other, engine))
    assert found == expected != []
