"""Every way of getting contents asks the one policy."""

import pytest

from okm.knowledge.catalogue import Catalogue
from okm.recommend import policy
from okm.recommend.methods.registry import method_names
from tests.conftest import ids

SOUTH = {"a", "b", "c"}


def not_in_the_north(request):
    """A made-up restriction, which holds for ada alone."""
    catalogue = request.knowledge[Catalogue]
    if request.params.user == "ada":
        yield policy.at_most(50, "north", "too far north", "latitude", lambda codes: catalogue.latitude[codes])


@pytest.fixture
def restricted(engine, load, monkeypatch):
    places = [f"{id},Trips,walk,{40 if id in SOUTH else 60},10" for id in "abcxyz"]
    load("items", "\n".join(["id,service,genre,latitude,longitude", *places]))
    load("users", "id\nada\nben")
    monkeypatch.setattr(policy, "RESTRICTIONS", [*policy.RESTRICTIONS, not_in_the_north])
    return engine


def test_one_new_restriction_holds_in_every_list(restricted):
    for method in method_names(restricted.workspace.knowledge):
        assert set(ids(restricted.recommend("ada", method=method))) == SOUTH, method
    for options in ({"mix": "genre"}, {"explore": 1}, {"only": {"genre": "walk"}}):
        assert set(ids(restricted.recommend_contents("ada", **options))) == SOUTH, options
    assert set(ids(restricted.recommend_contents("ada", similar_to=["x"]))) == SOUTH
    assert set(ids(restricted.recommend_contents("ben", with_=["ada"]))) == SOUTH
    assert len(restricted.recommend_contents("ben").results) == 6


def test_one_new_restriction_holds_in_playlists(restricted):
    assert set(ids(restricted.playlist("ada").take())) == SOUTH
    source = ["a", "x", {"id": "near", "genre": "walk", "latitude": 45}, {"id": "far", "genre": "walk", "Latitude": 70}]
    for playlist in (restricted.playlist("ada", rate=1), restricted.playlist("ben", rate=1, with_=["ada"])):
        assert ids(playlist.take(10, source)) == ["a", "near"]


def test_one_new_restriction_is_explained(restricted):
    assert restricted.explain("ada", "x").verdict == "not shown: it is too far north"
    assert "3 too far north" in " ".join(restricted.recommend_contents("ada", exclude=sorted(SOUTH)).notes)
