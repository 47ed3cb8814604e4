"""Single users, items and preferences."""

import pytest

from okm import InputError
from tests.conftest import ids

pytestmark = pytest.mark.on_disk

ROWS = {
    "items": {"id": "AC/DC", "title": "T", "service": "TV", "genre": ["polka", "zydeco"], "created": "2020-02-03"},
    "users": {"id": "007", "name": "Ann", "birth_year": 1990, "group": ["g"], "knows": ["a b"], "gender": "f"},
    "variants": {"item": "AC/DC", "modality": "video", "url": "https://example.org/v", "kbps": 800},
    "preferences": {"user": "007", "field": "genre", "value": "polka", "weight": 0.5, "place": "home"},
}


@pytest.fixture
def filled(engine):
    for kind, row in ROWS.items():
        engine.put(kind, [row])
    return engine


def test_rows_come_back_as_they_went_in_and_can_be_put_again(filled):
    (preference,), (variant,) = filled.preferences("007"), filled.variants("AC/DC")
    found = {"items": filled.item("AC/DC"), "users": filled.user("007"), "variants": variant, "preferences": preference}
    assert found == {**ROWS, "preferences": {**ROWS["preferences"], "id": preference["id"]}}
    head = filled.workspace.knowledge.head
    for kind, row in found.items():
        filled.put(kind, [row])
    assert filled.workspace.knowledge.head == head
    assert (filled.user("7"), filled.item("x"), filled.preferences("7")) == (None, None, [])


def test_a_row_changes_only_the_columns_that_it_gives(filled):
    filled.put("users", [{"id": "007", "gender": None}, {"id": "bob", "name": "Bob"}])
    assert filled.user("007") == {key: value for key, value in ROWS["users"].items() if key != "gender"}


def test_a_fault_is_named_by_its_index_and_nothing_is_stored(engine):
    with pytest.raises(InputError, match=r"users\[2\]: birth_year"):
        engine.put("users", [{"id": "a"}, {"id": "b"}, {"id": "c", "birth_year": "soon"}])
    assert engine.users().total == 0


def test_paging_holds_while_rows_go(engine):
    engine.put("items", [{"id": id} for id in "edcba"])
    first = engine.items(limit=2)
    engine.delete_item("b")
    second = engine.items(limit=3, cursor=first.next)
    assert ([row["id"] for row in first.rows + second.rows], second.next, second.total) == (list("abcde"), None, 4)


def test_an_item_with_events_goes_only_with_them(filled):
    filled.put("preferences", [{"user": "007", "field": "item", "value": "AC/DC", "weight": 1}])
    filled.put("items", [{"id": "other"}])
    filled.record([{"user": "007", "item": "AC/DC", "action": "dislike"}, {"user": "bob", "item": "other"}])
    with pytest.raises(InputError, match="has 1 event;"):
        filled.delete_item("AC/DC")
    assert filled.delete_item("AC/DC", with_events=True)
    assert not filled.delete_item("AC/DC")
    assert b"DC" not in filled.export("nquads")
    assert ids(filled.recommend_contents("007")) == ["other"]
    assert filled.validate()[1] == []


def test_only_its_holder_deletes_a_preference(filled):
    (preference,) = filled.preferences("007")
    assert not filled.delete_preference("a b", preference["id"])
    assert filled.delete_preference("007", preference["id"])
    assert filled.preferences("007") == []
