"""Nothing above the age of anyone who is present is offered, however it is asked for."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from okm.errors import InputError
from okm.web import create_app
from tests.conftest import ids
from tests.web.conftest import ADMIN, Caller

AGES = {"ada": 40, "ben": 42, "cleo": 8, "dan": 14}
RATINGS = {f"film{at}": (0, 12, 18, None)[at % 4] for at in range(24)}
FOR_CLEO = {id for id, rating in RATINGS.items() if rating == 0}


@pytest.fixture
def family(engine, load):
    year = datetime.now(UTC).year
    load("users", "id,group,birth_year\n" + "\n".join(f"{id},smiths,{year - age - 1}" for id, age in AGES.items()))
    rows = (f"{id},TV,drama,{'' if rating is None else rating}" for id, rating in RATINGS.items())
    load("items", "id,service,genre,min_age\n" + "\n".join(rows))
    return engine


def clock(seconds=0):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def offered(engine, **options):
    return set(ids(engine.recommend_contents("ada", limit=100, **options)))


def at_home(engine, *users, **options):
    for user in users:
        engine.set_context(user, {"place": "home"}, **options)


@pytest.mark.parametrize("first_page", [{}, {"time": "2020-01-06T19:00"}])
def test_a_later_page_counts_whoever_is_there_by_then(family, first_page):
    cursor = family.recommend_contents("ada", limit=1, **first_page).next
    family.set_context("ada", with_=["cleo"])
    assert set() < offered(family, cursor=cursor) <= FOR_CLEO


def test_a_later_page_obeys_the_rules_of_the_present(family, load):
    first = family.recommend_contents("ada", limit=1)
    withdrawn = next(id for id in RATINGS if id not in ids(first))
    load("items", f"id,available_until\n{withdrawn},{clock()}")
    assert offered(family, cursor=first.next) == RATINGS.keys() - {withdrawn, *ids(first)}


def test_whoever_is_present_now_counts_for_a_request_about_now(family):
    at_home(family, "ada", "cleo", minutes=10)
    for time in (clock(-15), clock(-3500), clock(1800), clock()[:10]):
        assert offered(family, time=time) == FOR_CLEO
    assert offered(family, time=clock(-86_400), until=clock(60)) == FOR_CLEO
    assert offered(family, time=clock(-86_400)) == offered(family, time=clock(7200)) == RATINGS.keys()


def test_a_sensor_whose_clock_runs_fast_lifts_no_limit(family):
    at_home(family, "ada")
    at_home(family, "cleo", time=clock(20))
    assert offered(family) == FOR_CLEO


def test_a_child_counts_who_is_with_someone_who_is_present(family):
    at_home(family, "ben", with_=["cleo"])
    assert offered(family, context={"place": "home"}) == offered(family, with_=["ben"]) == FOR_CLEO
    assert offered(family, context={"place": "work"}) == RATINGS.keys()


def test_coordinates_do_not_cancel_a_stored_place(family):
    at_home(family, "ada", "cleo")
    assert offered(family, context={"latitude": 48.1, "longitude": 11.5}) == FOR_CLEO


def test_a_users_own_token_is_limited_without_being_told_by_whom(family):
    at_home(family, "ada", "cleo")
    ada = Caller(create_app(family), family.create_token("user", user="ada")[0])
    answer, why = ada("GET recommendations/contents", limit=100), ada("GET explanation", item="film2")
    assert {result["id"] for result in answer.json["results"]} == FOR_CLEO
    assert "age limit" in why.json["verdict"]
    assert "cleo" not in answer.text + why.text


def test_only_the_admin_removes_a_minor(family):
    app = create_app(family, admin_token=ADMIN)
    cleo, ben = (Caller(app, family.create_token("user", user=user)[0]) for user in ("cleo", "ben"))
    shop = Caller(app, family.create_token("application")[0])
    assert "admin" in cleo("DELETE user", status=403).json["detail"]
    shop("POST user/merge", {"visitor": "cleo", "user": "ada"}, status=403)
    shop("POST user/merge", {"visitor": "dan", "user": "daniel"})
    ben("DELETE user")
    Caller(app, ADMIN)("DELETE user", user="cleo")
    assert [row["id"] for row in family.users().rows] == ["ada", "daniel"]


def test_an_update_keeps_the_keys_that_it_does_not_name(family):
    admin = Caller(create_app(family, admin_token=ADMIN), ADMIN)

    def update(**changes):
        found = admin("PATCH context", {"user": "ada", **changes}).json
        return found["context"], found["with"]

    at_home(family, "cleo")
    assert update(context={"place": "home"}, **{"with": ["ben"]}) == ({"place": "home"}, ["ben"])
    assert update(context={"Mood": "calm"}, time=clock(-15)) == ({"place": "home", "mood": "calm"}, ["ben"])
    assert offered(family) == FOR_CLEO
    here = {"latitude": 48.5, "longitude": 11.5}
    assert update(context={"mood": None, **here}, **{"with": []}) == ({"place": "home", **here}, [])
    assert update(context={"place": "work"}) == ({"place": "work"}, [])
    with pytest.raises(InputError, match="did you mean 'mood'"):
        family.update_context("ada", {"mod": None})
    assert update(context={"place": None}) == ({}, [])
    assert family.stored_context("ada") is None


def test_an_update_extends_a_context_and_does_not_revive_an_expired_one(family):
    def update(time, **context):
        stored = family.update_context("ada", context, time=f"2020-01-06T{time}")
        return stored.context, f"{stored.time:%H:%M}-{stored.until:%H:%M}"

    family.set_context("ada", {"place": "home"}, time="2020-01-06T10:00", minutes=120)
    assert update("10:30", mood="calm") == ({"place": "home", "mood": "calm"}, "10:00-12:00")
    assert update("11:30", mood="sad") == ({"place": "home", "mood": "sad"}, "10:00-12:30")
    assert update("13:00", mood="calm") == ({"mood": "calm"}, "13:00-14:00")


SKEWS = st.sampled_from([None, -900, -15, 15, 200])
STORED = st.fixed_dictionaries(
    {
        "place": st.sampled_from(["home", "home", "park", None]),
        "with_": st.lists(st.sampled_from(list(AGES)), max_size=1),
        "skew": SKEWS,
        "then_a_mood": st.booleans(),
    }
)
ROUTES = {
    "recommendations": {},
    "recommendations/contents": {},
    "recommendations/contents?method=popular": {},
    "recommendations/contents?similar_to=film1": {},
    "recommendations/contents?mix=genre": {},
    "recommendations/contents?explore=0.5": {},
    "recommendations/contents?row=for-you": {},
    "recommendations/contents?fields=title": {"among": list(RATINGS)},
    "home": {},
    "playlist": {},
    "playlist?rate=1": {"source": [{"id": id} for id in RATINGS]},
    "playlist/stream": {},
}


def present_with_ada(stored):
    """Who is surely with ada, worked out without okm."""
    own = stored.get("ada", {"place": None, "with_": []})
    present = {"ada", *own["with_"]}
    for user, theirs in stored.items():
        known = own["place"] and theirs["place"]
        elsewhere = known and own["place"] != theirs["place"]
        if not elsewhere and (known or "ada" in theirs["with_"]):
            present |= {user, *theirs["with_"]}
    return present


@settings(max_examples=25, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    stored=st.dictionaries(st.sampled_from(list(AGES)), STORED, min_size=2),
    role=st.sampled_from(["user", "user", "application", "admin"]),
    skew=SKEWS,
    paged=st.booleans(),
)
def test_nothing_over_age_is_ever_returned(family, callers, stored, role, skew, paged):
    for user in AGES:
        family.clear_context(user)
    asked = {"user": "ada", "limit": 100} | ({"time": clock(skew)} if skew else {})
    cursor = family.recommend_contents("ada", limit=1).next
    for user, context in stored.items():
        time = context["skew"] and clock(context["skew"])
        family.set_context(user, {"place": context["place"], "mood": "sad"}, with_=context["with_"], time=time)
        if context["then_a_mood"]:
            family.update_context(user, {"mood": "calm"})
    youngest = min(AGES[user] for user in present_with_ada(stored))
    allowed = {id for id, rating in RATINGS.items() if (18 if rating is None else rating) <= youngest}
    for route, more in ROUTES.items():
        paging = {"cursor": cursor} if paged and route.startswith("recommendations") else {}
        response = callers[role](f"POST {route}", asked | more | paging)
        if route == "playlist/stream":
            results = map(json.loads, re.findall(r"event: item\ndata: (.*)", response.text))
        elif route == "home":
            results = [result for row in response.json["rows"] for result in row["results"]]
        else:
            results = response.json["results"]
        assert set() < {result["id"] for result in results} <= allowed, route


@pytest.fixture
def callers(family):
    family.pin(max(RATINGS, key=lambda id: RATINGS[id] or 0), "new")
    app, users = create_app(family), {"user": "ada", "application": None, "admin": None}
    return {role: Caller(app, family.create_token(role, user=user)[0]) for role, user in users.items()}
