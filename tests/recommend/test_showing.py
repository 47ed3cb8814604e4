"""among, fields, regions, impressions, tracking columns, and items that the catalogue lacks."""

import pytest

import okm
from okm import InputError
from okm.assets import Assets
from okm.web import create_app
from okm.writing.ontology_files import shipped_ontology
from tests.conftest import ids, rows
from tests.web.conftest import Caller

ITEMS = """id,title,service,genre,min_age,image,available_in
a,Alpha,Films,drama,0,https://example.org/A.jpg,DE|AT
b,Beta,Films,drama,0,,"US, de"
c,Gamma,Films,comedy,18,,US
d,Delta,Films,comedy,0,,FR
"""
PLAYS = [*enumerate("aaaaaa"), *enumerate("bbbb"), *enumerate("cc")]


@pytest.fixture
def shop(engine, load):
    load("items", ITEMS)
    load(
        "events",
        "user,item\n" + "".join(f"u{n},{item}\n" for n, item in PLAYS),
    )
    return engine


def offered(engine, user="ada", **options):
    return ids(engine.recommend_contents(user, **options))


@pytest.mark.parametrize("method", ["blend", "popular", "okm"])
def test_among_ranks_the_given_ids_and_no_others(shop, method):
    answer = shop.recommend_contents("ada", among=["d", "b", "nope", "b"], method=method)
    assert ids(answer) == ["b", "d"] and any("'nope'" in note for note in answer.notes)
    assert offered(shop, among=[], method=method) == []


def test_among_keeps_to_the_policy_and_says_so(shop):
    shop.put("users", [{"id": "kid", "birth_year": 2020}])
    answer = shop.recommend_contents("kid", among=["c", "d"])
    assert ids(answer) == ["d"] and any("1 above the age limit" in note for note in answer.notes)
    assert ids(shop.recommend("ada", among=["d"])) == ["d"]
    with pytest.raises(InputError, match="among takes a list"):
        offered(shop, among="d")


def test_fields_give_the_items_columns(shop):
    results = shop.recommend_contents("ada", fields=["image", "genre"], limit=2).results
    assert [result.fields for result in results] == [
        {"image": "https://example.org/A.jpg", "genre": "drama"},
        {"image": None, "genre": "drama"},
    ]
    assert shop.info()["descriptors"] == ["genre"]


@pytest.mark.parametrize("method", ["blend", "okm"])
def test_a_region_is_a_policy(shop, method):
    found = {region: offered(shop, context={"region": region}, method=method) for region in ("de", "US", "JP")}
    assert found == {"de": ["a", "b"], "US": ["b", "c"], "JP": []}
    shop.put("items", [{"id": "a", "available_in": "JP"}, {"id": "b", "available_in": ""}])
    assert offered(shop, context={"region": "JP"}, method=method) == ["a", "b"]
    assert len(offered(shop, method=method)) == 4


def test_the_plain_query_keeps_to_regions_and_ignores_impressions(shop):
    shop.feedback("ada", item="a", action="impression")
    shop.feedback("u1", item="typo")
    for context, expected in (({"region": "AT"}, ["a"]), ({}, ["a", "b", "c", "d"])):
        assert [row[0] for row in rows(shop, shop.sparql("contents", "ada", context=context))] == expected


def test_an_answer_has_an_id_and_makes_no_write(shop):
    commits = shop.info()["commits"]
    assert len({shop.recommend_contents(user).id for user in ("ada", "ada", "ben")}) == 3
    assert shop.info()["commits"] == commits


def test_what_is_shown_again_and_again_sinks_for_that_user(shop):
    def show(first, last):
        times = [f"2026-05-{day:02}T10:00" for day in range(first, last + 1)]
        return shop.record([{"user": "ada", "item": "a", "action": "impression", "time": time} for time in times])

    before = shop.recommend_contents("ada", time="2026-06-01").results
    show(1, 2)
    assert shop.recommend_contents("ada", time="2026-06-01").results == before
    assert show(1, 12).created["events"] == 10
    results = shop.recommend_contents("ada").results
    sunk = next(result for result in results[1:] if result.id == "a")
    assert sunk.reasons[0].signal == "impressions"
    assert sum(reason.contribution for reason in sunk.reasons) == pytest.approx(sunk.score, abs=1e-6)
    assert offered(shop, "ben")[0] == "a" and len(shop.export_user("ada")["events"]) == 12

    shop.set("repeats.Films", 1)
    shop.feedback("ada", item="a", time="2026-05-20")
    assert "impressions" not in {why.signal for one in shop.recommend_contents("ada").results for why in one.reasons}


def test_an_impression_is_no_use_for_the_company_either(shop):
    shop.put("users", [{"id": "ada"}, {"id": "ben"}])
    shop.feedback("ada", item="a", action="impression", with_=["ben"])
    assert offered(shop, "ben")[0] == "a"
    with pytest.raises(InputError, match="an impression has no rating"):
        shop.feedback("ada", item="a", action="impression", rating=4)


def test_tracking_columns_are_kept_and_never_become_context(shop, load):
    context = set(shop.info()["context"])
    load("events", "user,item,answer,position,requestId,session_id\nada,a,x1,1,r1,s1\n")
    ben = Caller(create_app(shop), shop.create_token("user", user="u5")[0])
    ben("POST events", {"item": "d", "action": "impression", "answer": "x2", "position": 3, "row": "new"})
    shop.feedback("ada", item="b", answer="x3")
    assert set(shop.info()["context"]) == context
    assert {event["answer"] for event in shop.export_user("ada")["events"]} == {"x1", "x3"}


@pytest.mark.parametrize("service", ["Films", None])
def test_a_mistyped_item_is_kept_and_not_offered_until_the_catalogue_has_it(shop, service):
    assert "the catalogue lacks item 'e'" in shop.feedback("u1", item="e", service=service).notes[0]
    shop.feedback("u2", item="e")
    shop.feedback("u2", item="song", service="Radio")
    assert set(offered(shop)) == {*"abcd", "song"}
    shop.put("items", [{"id": "e"}])
    assert "e" in offered(shop) and "e" not in offered(shop, "u1", service=service and "Films")


def test_a_deleted_item_stays_out_when_a_history_names_it(shop, load):
    shop.delete_item("a", with_events=True)
    load("events", "user,item,service,item.title\nu9,a,Films,Alpha\nu9,z,Films,Omega\n")
    assert set(offered(shop)) == {*"bcdz"}
    load("items", ITEMS)
    assert "a" in offered(shop)


def test_columns_that_an_earlier_release_took_for_descriptors_come_through(engine, write):
    """This is how they were stored before okm knew them."""
    stored = """
    @prefix okm: <https://w3id.org/okm/ontology#> . @prefix descriptor: <https://w3id.org/okm/descriptor/> .
    @prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix : <https://example.org/> .
    descriptor:image a owl:ObjectProperty . descriptor:available_in a owl:ObjectProperty .
    :poster a okm:Descriptor ; okm:id "A.jpg" . :de a okm:Descriptor ; okm:id "DE" .
    :a a okm:Content ; okm:id "a" ; descriptor:image :poster ; descriptor:available_in :de .
    """
    engine.import_files("rdf", write("old.ttl", stored))
    (found,) = engine.recommend_contents("u", context={"region": "de"}, fields=["image"]).results
    assert found.fields == {"image": "A.jpg"}
    assert offered(engine, context={"region": "US"}) == []
    engine.put("items", [{"id": "a", "image": "B.jpg", "available_in": "US"}])
    assert engine.item("a") == {"id": "a", "image": "B.jpg", "available_in": "US"}
    assert offered(engine, context={"region": "de"}) == []


def test_a_column_that_an_import_declared_gives_way_when_okm_ships_it(tmp_path, monkeypatch):
    shipped_ontology()  # it is cached, and must not be read while a file is hidden
    with monkeypatch.context() as earlier:
        knowledge = Assets.knowledge
        earlier.setattr(Assets, "knowledge", lambda self: [p for p in knowledge(self) if p.name != "showing.ttl"])
        earlier.setattr("okm.writing.inference.shipped_ontology", shipped_ontology.__wrapped__)
        with okm.open(tmp_path / "data") as engine:
            engine.feedback("u", service="TV", context={"region": "DE"})
    with okm.open(tmp_path / "data") as engine:
        assert "impression_penalty" in engine.settings()
        assert engine.export_user("u")["events"][0]["region"] == "DE"


def test_a_column_of_a_few_numbers_gives_numbers(engine, load):
    load("items", "id,year,stars,shelf,tmdb_id,series\na,1999,4.5,007,603,24\nb,,3,12,604,24")
    results = engine.recommend_contents(None, among=["a", "b"], fields=["year,stars,shelf,tmdb_id,series"]).results
    assert {result.id: result.fields for result in results} == {
        "a": {"year": 1999, "stars": 4.5, "shelf": "007", "tmdb_id": "603", "series": "24"},
        "b": {"year": None, "stars": 3, "shelf": "12", "tmdb_id": "604", "series": "24"},
    }
