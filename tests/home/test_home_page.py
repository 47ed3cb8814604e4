import json

import pytest

from okm import InputError, ValidationError
from okm.web import create_app
from tests.web.conftest import ADMIN, Caller

NOW = "2026-06-10T20:00"
PREFIXES = """
@prefix okm: <https://w3id.org/okm/ontology#> . @prefix row: <https://w3id.org/okm/row/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix item: <https://w3id.org/okm/data/item/> .
"""
GENRES = ("western", "comedy", "horror", "drama")


@pytest.fixture
def cinema(engine):
    """Ada is in the middle of a film and of a series. Her last choice was a western."""
    films = [
        {
            "id": f"f{n}",
            "title": f"Picture{n}",
            "service": "Films",
            "genre": GENRES[n % 4],
            "min_age": 18 * (n % 4 == 2),
        }
        | {"duration_seconds": 6000, "created": f"2026-06-0{n - 54}" if n > 54 else "2001-01-01", "image": f"p/{n}.jpg"}
        for n in range(60)
    ]
    show = [{"id": f"e{n}", "service": "TV", "series": "Tides", "episode": n, "min_age": 0} for n in range(1, 6)]
    engine.put("items", films + show)
    engine.put("users", [{"id": "kid", "birth_year": 2020}])
    events = [
        {"user": f"u{n}", "item": f"f{item}", "time": "2026-03-01"} for n in range(12) for item in (1, 3, 5, 7, 9)
    ]
    events += [{"user": f"u{n}", "item": f"f{31 + n % 2 * 2}", "time": "2026-06-09"} for n in range(7)]
    events += [{"user": "u1", "item": "f35", "time": f"2026-06-09T10:{n:02}"} for n in range(20)]
    events += [
        {"user": "ada", "item": "e1", "time": "2026-06-07T20:00"},
        {"user": "ada", "item": "f11", "time": "2026-06-08T20:00", "played_seconds": 1500},
        {"user": "ada", "item": "f0", "time": "2026-06-09T20:00"},
    ]
    engine.record(events)
    engine.set("repeats.Films", 0)
    return engine


def page(engine, user="ada", time=NOW, **options):
    rows = engine.home(user, time=time, **options).rows
    shown = [result.id for row in rows for result in row.results]
    assert len(shown) == len(set(shown))
    return {row.name: [result.id for result in row.results] for row in rows}


def test_the_shipped_rows_hold_what_their_titles_say(cinema):
    rows = page(cinema)
    assert list(rows)[:2] == ["continue", "next-up"] and len(rows) == 6
    assert (rows["continue"], rows["next-up"], len(rows["for-you"])) == (["f11"], ["e2"], 10)
    assert rows["trending"][0] == "f31" and set(rows["trending"]) <= {"f31", "f33"}
    assert rows["new"][0] == "f59" and set(rows["new"]) <= {f"f{n}" for n in range(55, 60)}
    assert rows["because"] and all(int(id[1:]) % 4 == 0 for id in rows["because"])
    assert not {"e3", "e4", "e5", "f0"} & {id for ids in rows.values() for id in ids}
    found = {row.name: row for row in cinema.home("ada", time=NOW).rows}
    assert found["because"].title == "Because you chose Picture0"
    assert found["continue"].results[0].resume_seconds == 1500
    for result in (result for row in found.values() for result in row.results):
        assert sum(reason.contribution for reason in result.reasons) == pytest.approx(result.score, abs=1e-6)


def test_empty_rows_are_left_out(cinema, engine):
    assert set(page(cinema, "stranger")) == {"for-you", "new", "trending"}
    assert "f59" not in page(cinema, time="2026-06-03T12:00")["new"]
    assert page(cinema, among=[]) == {}


def test_a_new_choice_counts_in_trending_at_once(cinema):
    page(cinema)
    cinema.record([{"user": f"v{n}", "item": "f41", "time": "2026-06-09T22:00"} for n in range(9)])
    assert page(cinema, row="trending") == {"trending": ["f41", "f31", "f33"]}


def test_the_order_of_the_rows_follows_the_user(cinema):
    def is_new_first(user):
        names = list(page(cinema, user))
        return names.index("new") < names.index("trending")

    likes = {"fan": ("f55", "f56", "f57", "f58", "f59"), "follower": ("f31", "f33")}
    stated = [{"user": user, "field": "item", "value": id, "weight": 1} for user in likes for id in likes[user]]
    cinema.put("preferences", stated)
    assert is_new_first("fan") and not is_new_first("follower")


def test_a_title_does_not_name_what_a_child_may_not_see(cinema):
    cinema.feedback("ada", item="f2", time="2026-06-09T23:00")
    assert "Because you chose Picture2" in [row.title for row in cinema.home("ada", time=NOW).rows]
    assert "Because you chose Picture0" in [row.title for row in cinema.home("ada", time=NOW, with_=["kid"]).rows]


def test_an_operator_adds_a_row_and_hides_one(cinema, write):
    own = """
    row:laughs a okm:Row ; rdfs:label "Laughs" ; okm:rowOnly "genre=comedy" ; okm:rowLength 4 ; okm:rowPlace 1 .
    row:fresh a okm:Row ; okm:rowMethod "newest" ; okm:rowWithout "genre=drama" ; okm:rowService "Films" .
    row:hits a okm:Row ; okm:rowMethod "popular" ; okm:rowLength 2 .
    row:typo a okm:Row ; okm:rowOnly "gnre=comedy" .
    row:new okm:rowHidden true .
    """
    cinema.import_files("rdf", write("rows.ttl", PREFIXES + own))
    rows = page(cinema)
    assert next(iter(rows)) == "laughs" and [int(id[1:]) % 4 for id in rows["laughs"]] == [1] * 4
    assert rows["fresh"][0] == "f58" and len(rows["hits"]) == 2 and not {"new", "typo"} & rows.keys()
    assert any("'typo' is left out" in note and "genre" in note for note in cinema.home("ada").notes)
    assert "laughs" not in page(cinema, without={"genre": "comedy"})
    with pytest.raises(ValidationError, match="rowLength"):
        cinema.import_files("rdf", write("bad.ttl", PREFIXES + "row:long a okm:Row ; okm:rowLength 0 ."))


def test_a_pin_holds_in_one_row_between_its_dates(cinema):
    similar = cinema.recommend_contents("ada", similar_to=["f1"], time=NOW).results
    cinema.pin("f31", "new", place=2, from_="2026-06-10", until="2026-06-11")
    cinema.pin("f42", "for-you")
    assert page(cinema)["new"][1] == page(cinema, time="2026-06-11T23:00")["new"][1] == "f31"
    assert page(cinema)["trending"] == ["f33"] and len(page(cinema)["for-you"]) == 10
    assert all("f31" not in page(cinema, time=time)["new"] for time in ("2026-06-09T23:00", "2026-06-12T00:00"))
    assert page(cinema)["for-you"][0] == "f42" and "f42" not in page(cinema, "kid")["for-you"]
    assert cinema.recommend_contents("ada", similar_to=["f1"], time=NOW).results == similar
    assert cinema.unpin("f31", "new") and not cinema.unpin("f31", "new")
    assert cinema.delete_item("f42") and cinema.pins() == []


def test_one_row_is_paged_like_any_list(cinema):
    first = cinema.recommend_contents("ada", row="new", time=NOW, limit=3)
    second = cinema.recommend_contents("ada", row="new", limit=3, cursor=first.next)
    assert [result.id for result in (*first.results, *second.results)] == ["f59", "f58", "f57", "f56", "f55"]
    assert second.next is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda engine: engine.home("ada", row="trendng"), "did you mean 'trending'"),
        (lambda engine: engine.home("ada", limit=0), "limit must be"),
        (lambda engine: engine.home("ada", fields=["imag"]), "did you mean 'image'"),
        (lambda engine: engine.recommend_services("ada", row="new"), "a row holds contents"),
        (lambda engine: engine.pin("Picture1", "new"), "no item 'Picture1'"),
        (lambda engine: engine.pin("f1", "new", place=0), "place must be"),
        (lambda engine: engine.pin("f1", "new", from_="2026-02-02", until="2026-01-01"), "not after"),
    ],
)
def test_bad_input_is_named(engine, call, message):
    with pytest.raises(InputError, match=message):
        call(engine)


def test_over_http_a_user_reaches_only_their_own_page(cinema):
    app = create_app(cinema, admin_token=ADMIN)
    admin, ada = Caller(app, ADMIN), Caller(app, cinema.create_token("user", user="ada")[0])
    admin("PUT pin", {"item": "f42", "row": "new", "from": "2026-01-01"}, status=204)
    found = ada("GET home", time=NOW, fields="image").json
    assert found == json.loads(json.dumps(cinema.home("ada", time=NOW, fields=["image"]).to_json()))
    assert found["rows"][0]["results"][0]["fields"] == {"image": "p/11.jpg"}
    for refused in ({"user": "u1"}, {"with": ["u1"]}, {"limit": 101}, {"query": "history"}):
        ada("POST home", refused, status=403)
    for route in ("GET pins", "PUT pin", "DELETE pin", "GET experiments", "GET experiment/report"):
        ada(route, status=403)
    assert admin("GET pins").json[0]["item"] == "f42"
    admin("DELETE pin", item="f42", row="new", status=204)
    admin("DELETE pin", item="f42", row="new", status=404)
