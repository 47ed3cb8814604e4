"""Places, profiles, stored contexts and company."""

import pytest

import okm
from tests.conftest import rows
from tests.situation.conftest import MONDAY

PLACES = """
place:sofa a okm:Location ; okm:id "sofa" ; okm:within place:home .
place:kitchen a okm:Location ; okm:id "kitchen" ; okm:within place:home .
place:home a okm:Location ; okm:id "home" ; okm:within place:city .
place:city a okm:Location ; okm:id "city" ; okm:centreLatitude 48 ; okm:centreLongitude 11 ; okm:radiusMetres 9000 .
place:park a okm:Location ; okm:id "park" ; okm:centreLatitude 48.01 ; okm:centreLongitude 11 ; okm:within place:city .
place:reef a okm:Location ; okm:id "reef" ; okm:centreLatitude 0 ; okm:centreLongitude 179.9999 .
device:radio a okm:Device ; okm:id "radio" ; okm:outputModality modality:audio , modality:text .
network:slow a okm:Network ; okm:id "slow" ; okm:bandwidthKbps 2 .
"""
PARK = {"latitude": 48.01, "longitude": 11}


@pytest.fixture
def town(household, load):
    load("rdf", PLACES)
    return household


def situation(engine, user="ada", **options):
    return engine.situation(user, **{"time": MONDAY, **options})


def store(engine, **contexts):
    for user, context in contexts.items():
        engine.set_context(user, {"place": context} if isinstance(context, str) else context, time=MONDAY)


def test_coordinates_give_places_and_places_nest(town):
    for context, places in [
        ({"place": "sofa"}, ["city", "home", "sofa"]),
        (PARK, ["city", "park"]),
        ({"latitude": 48.01089, "longitude": 11}, ["city", "park"]),
        ({"latitude": 48.01091, "longitude": 11}, "city"),
        ({"latitude": 0, "longitude": -179.9999}, "reef"),
        ({"latitude": 48.01}, None),
        ({**PARK, "place": "home"}, ["city", "home"]),
    ]:
        assert situation(town, context=context).get("place") == places, context


def test_profiles_give_capabilities(town):
    for context, modality in [
        ({"device": "radio"}, "audio"),
        ({"device": "unheard of"}, "video"),
        ({"network": "slow"}, "text"),
        ({"network": "slow", "bandwidth_kbps": 900}, "video"),
        ({"device": "radio", "modalities": "image"}, "image"),
    ]:
        assert situation(town, context=context)["modality"] == modality, context


def test_named_company(household):
    for user, named, companion in [
        ("ada", ["ben"], "family"),
        ("ada", ["finn"], "friends"),
        ("finn", ["ada"], "friends"),
        ("ada", ["zed"], "others"),
        ("newcomer", ["ada"], "others"),
        ("ada", ["ben", "finn"], ["family", "friends"]),
        ("ada", ["ada"], None),
    ]:
        assert situation(household, user, with_=named).get("companion") == companion, (user, named)
    with pytest.raises(okm.InputError, match="did you mean 'cleo'"):
        situation(household, with_=["clio"])


def test_a_stored_context_holds_until_it_expires(engine):
    stored = engine.set_context("ada", {"Mood": "sad", "bandwidth_kbps": 2.5}, time=MONDAY)
    assert stored.context == {"mood": "sad", "bandwidth_kbps": 2.5}
    assert stored == engine.stored_context("ada", time=MONDAY)
    moods = [situation(engine, time=f"2027-01-04T{time}").get("mood") for time in ("18:59", "19:00", "19:59", "20:00")]
    assert moods == [None, "sad", "sad", None]
    assert engine.stored_context("ada", time="2027-01-04T20:00") is None
    engine.set_context("ada", {"place": "home"})
    assert engine.situation("ada")["place"] == "home"
    assert "mood" not in situation(engine)
    assert [engine.clear_context("ada"), engine.clear_context("ada")] == [True, False]
    assert "place" not in engine.situation("ada")
    assert not rows(engine, "SELECT ?p { ?p a okm:Presence }")


def test_a_request_beats_what_is_stored_and_what_went_with_it(town):
    store(town, ada={"place": "home", "mood": "sad", "bandwidth_kbps": 900, "modalities": "video|text"})
    assert situation(town, context={"mood": "calm"}).items() >= {"mood": "calm", "place": ["city", "home"]}.items()
    assert situation(town, context=PARK)["place"] == ["city", "park"]
    assert "place" not in situation(town, context={"latitude": 10, "longitude": 10})
    assert situation(town, context={"network": "slow"})["modality"] == "text"
    assert situation(town, context={"device": "radio"})["modality"] == "audio"
    store(town, ada={"place": "home", "companion": "friends"})
    assert situation(town, with_=["ben"])["companion"] == "family"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"context": {"plaec": "home"}}, "did you mean 'place'"),
        ({"context": {"latitude": 91}}, "at most 90"),
        ({"context": {}}, "nothing to store"),
        ({"with_": ["nobody"]}, "no user 'nobody'"),
        ({"with_": "ben"}, "a list of ids"),
        ({"minutes": 0}, "above 0"),
        ({"minutes": float("nan")}, "above 0"),
        ({"until": "2020-01-01"}, "must be after"),
        ({"until": "2030-01-01", "minutes": 5}, "not both"),
        ({"user": ""}, "empty"),
    ],
)
def test_a_refused_context_leaves_the_stored_one(engine, arguments, cause):
    store(engine, ada="home")
    with pytest.raises(okm.InputError, match=cause):
        engine.set_context(**{"user": "ada", "context": {"place": "park"}, "time": MONDAY, **arguments})
    assert situation(engine)["place"] == "home"


def test_who_is_together(town):
    street = {"latitude": 10, "longitude": 10}
    for ours, other, theirs, companion in [
        ("home", "ben", "home", "family"),
        ("home", "zed", "home", "alone"),
        ("home", "finn", "home", "alone"),
        ("sofa", "finn", "sofa", "alone"),
        ("work", "ben", "work", "alone"),
        ("sofa", "ben", "home", "family"),
        ("sofa", "ben", "kitchen", "alone"),
        ("home", "ben", "park", "alone"),
        ("city", "ben", "city", "alone"),
        ("park", "finn", PARK, "friends"),
        (PARK, "zed", PARK, "alone"),
        ("cafe", "finn", "cafe", "friends"),
        ({"place": "cafe", **street}, "finn", {"place": "cafe", **PARK}, "alone"),
        (street, "finn", {**street, "latitude": 10.0002}, "friends"),
        (street, "finn", {**street, "latitude": 10.002}, "alone"),
        ({"mood": "sad"}, "ben", {"mood": "sad"}, None),
    ]:
        store(town, ada=ours, **{other: theirs})
        assert situation(town).get("companion") == companion, (ours, other, theirs)
        assert situation(town, other).get("companion") == companion, (ours, other, theirs)
        town.clear_context(other)


def test_company_comes_and_goes(town, load):
    store(town, ada="home")
    town.set_context("ben", {"place": "home"}, time=MONDAY, minutes=10)
    assert [situation(town, time=f"2027-01-04T19:{at}")["companion"] for at in ("05", "10")] == ["family", "alone"]
    assert "companion" not in situation(town, context={"place": "park"})
    assert situation(town, "cleo", context={"place": "home"})["companion"] == "family"
    load("users", "id,group\nben,elsewhere")
    assert situation(town)["companion"] == "alone"


def test_a_stored_context_may_name_anyone_and_it_counts_both_ways(town):
    town.set_context("ada", {"place": "home"}, with_=["zed"], time=MONDAY)
    assert situation(town)["companion"] == situation(town, "zed")["companion"] == "others"
    assert "companion" not in situation(town, context={"place": "park"})
    assert "companion" not in situation(town, "zed", context={"place": "park"})


def test_feedback_records_what_was_sensed(town, schedule):
    schedule("SUMMARY:Supper DTSTART:20270104T180000Z DURATION:PT2H")
    store(town, ada={"place": "sofa", "mood": "sad"}, ben="sofa")
    town.feedback("ada", service="TV", time=MONDAY, context={"mood": "calm"}, id="sensed")
    town.feedback("ada", service="TV", time=MONDAY, with_=["finn"], id="named")
    town.feedback("ada", service="TV", time="2027-01-03T19:00", id="earlier")
    town.clear_context("ada")

    def recorded(event):
        keys = "context:place|context:mood|context:companion|context:activity"
        found = rows(town, f'SELECT ?id {{ ?e okm:id "{event}" ; okm:situation/({keys})/okm:id ?id }}')
        return {id for (id,) in found}

    assert recorded("sensed") == {"sofa", "home", "city", "calm", "family", "Supper"}
    assert recorded("named") == {"sofa", "home", "city", "sad", "friends", "Supper"}
    assert recorded("earlier") == set()


def test_each_fact_tells_where_it_came_from(town, schedule):
    schedule("SUMMARY:Supper DTSTART:20270104T180000Z DURATION:PT2H")
    store(town, ada="sofa", ben="sofa")
    _, grounds, _ = town.explain_situation("ada", time=MONDAY, context={"mood": "sad"})
    expected = {
        "mood sad": "request",
        "hour 19": "time",
        "place sofa": "stored context",
        "activity Supper": "schedule",
        "okm:with ben": "ben's stored context: also at sofa",
        "place home": "enclosing-places",
        "companion family": "companion-family",
    }
    assert {ground.fact: ground.origin or ground.rule for ground in grounds}.items() >= expected.items()
