"""A stored context may bring in a key that is new to the workspace."""

import pytest

from okm.errors import InputError


def test_a_new_key_is_stored_and_reaches_requests_and_events(engine):
    engine.update_context("ada", {"place": "home", "Weather": "rainy"})
    engine.update_context("ada", {"place": None, "weather": None, "room": "kitchen", "season": None})
    assert engine.stored_context("ada").context == {"room": "kitchen"}
    engine.update_context("ada", {"weather": "sunny"})
    assert engine.situation("ada")["weather"] == "sunny"
    engine.feedback("ada", service="TV")
    assert engine.export_user("ada")["events"][0]["weather"] == "sunny"


@pytest.mark.parametrize(
    ("key", "cause"),
    [("palce", "did you mean 'place'"), ("rating", "another meaning"), ("device_id", "identifies a person")],
)
def test_a_key_that_looks_like_a_mistake_is_refused(engine, key, cause):
    with pytest.raises(InputError, match=cause):
        engine.set_context("ada", {key: "1"})
