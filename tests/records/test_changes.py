"""Deleting events and services, and what a put must not change."""

from datetime import date

import pytest

from okm.errors import InputError
from okm.records.devices import Device
from okm.web import create_app
from tests.web.conftest import Caller
from tests.web.processes import ADMIN


@pytest.fixture
def films(engine):
    engine.put(
        "items", [{"id": f"m{n}", "title": f"Film {n}", "service": "TV", "genre": f"g{n % 2}"} for n in range(6)]
    )
    engine.record([{"user": user, "item": "m0", "id": f"first of {user}"} for user in ("ada", "ben")])
    return engine


def ranking(engine, user="ada"):
    return [(one.id, one.score) for one in engine.recommend_contents(user, time="2027-01-04T18:00").results]


@pytest.mark.on_disk
def test_a_deleted_event_leaves_the_ranking_as_it_was_before_it(films):
    before = ranking(films)
    films.feedback("ada", item="m1", action="dislike", id="slip")
    assert ranking(films) != before
    assert films.delete_events("ada", ["slip", "first of ben", "unknown", "m1"]) == 1
    assert ranking(films) == before
    assert [films.directory.event_count(user) for user in ("ada", "ben")] == [1, 1]
    assert films.feedback("ada", item="m1", action="dislike", id="slip").created["events"] == 1


def test_an_event_and_a_service_are_deleted_over_http(films):
    admin = Caller(create_app(films, admin_token=ADMIN), ADMIN)
    films.feedback("ada", service="Radio", id="tuned in")
    admin("DELETE service", service="Radio", status=400)
    admin("DELETE event", user="ben", id="tuned in", status=404)
    admin("DELETE event", user="ada", id="tuned in", status=204)
    admin("DELETE service", service="Radio", status=204)
    admin("DELETE service", service="Radio", status=404)


def test_only_a_service_that_nothing_rests_on_is_deleted(films):
    films.feedback("ada", service="Radio")
    films.put("preferences", [{"user": "ada", "field": "service", "value": "tv", "weight": 1}])
    for service, cause in [("TV", "has 6 items"), ("Radio", "choice of 1 event")]:
        with pytest.raises(InputError, match=cause):
            films.delete_service(service)
    assert [films.delete_service("tv"), films.delete_service("tv")] == [True, False]
    assert (films.directory.services(), films.preferences("ada")) == (["Radio", "TV"], [])


def test_an_item_that_only_a_preference_names_is_not_offered_until_the_catalogue_has_it(films):
    films.put("preferences", [{"user": "ada", "field": "item", "value": "Film 1", "weight": 1}])
    assert "Film 1" not in {**dict(ranking(films)), **dict(ranking(films, "ben"))}
    films.put("items", [{"id": "Film 1", "title": "A real one"}])
    assert "Film 1" in dict(ranking(films))


def test_a_birth_year_in_the_future_is_refused_with_its_row(engine):
    with pytest.raises(InputError, match=r"users\[1\]: birth_year \d+ is in the future"):
        engine.put("users", [{"id": "a", "birth_year": 2020}, {"id": "b", "birth_year": date.today().year + 2}])


def test_a_device_that_nobody_has_keeps_its_profile_unless_another_is_given(engine):
    watch = Device("watch", ["audio"], [])
    engine.put_device("ada", watch)
    engine.remove_device("ada", "watch")
    engine.put_device("ben", Device("watch"))
    assert engine.devices("ben") == [watch]
    engine.put_device("ben", Device("watch"))
    assert engine.devices("ben") == [Device("watch", [], [])]
