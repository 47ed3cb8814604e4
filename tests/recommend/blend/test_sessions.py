"""What others chose next counts most if they did so in the same period."""

import random

import polars as pl
import pytest

import okm
from okm.recommend.blend.stored import Key

DAY = 86_400
SPRING, AUTUMN = 1_600_000_000, 1_600_000_000 + 900 * DAY
ITEMS = [f"film{number}" for number in range(150)]
ORDERS = {start: random.Random(start).sample(ITEMS, len(ITEMS)) for start in (SPRING, AUTUMN)}


@pytest.fixture(scope="module")
def crowd():
    """Each person goes down a stretch of the list that was on show at the time, and skips some of it."""
    chance, events = random.Random(0), []
    for user in range(240):
        start = (SPRING, AUTUMN)[user % 2]
        first, began = chance.randrange(125), start + chance.randrange(20 * DAY)
        chosen = [item for item in ORDERS[start][first : first + 25] if chance.random() < 0.7]
        events += [{"user": f"u{user}", "item": item, "time": began + 60 * at} for at, item in enumerate(chosen)]
    with okm.open(None) as engine:
        engine.put("items", [{"id": item} for item in ITEMS])
        engine.record(events)
        engine.learn()
        yield engine


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
def test_the_same_item_leads_on_to_what_followed_it_at_the_time(crowd, start):
    hits = 0
    for item in ORDERS[start][40:70]:
        following = ORDERS[start][ORDERS[start].index(item) + 1 :][:10]
        results = crowd.recommend_contents(None, recent=[item], time=start + 10 * DAY, limit=3).results
        hits += sum(result.id in following for result in results)
    assert hits >= 0.8 * 30 * 3


def test_the_reason_names_the_item_that_came_before(crowd):
    told = []
    for item in ORDERS[SPRING][40:70]:
        results = crowd.recommend_contents(None, recent=[item], time=SPRING + 10 * DAY).results
        told += [(item, reason.text) for result in results for reason in result.reasons if "soon after" in reason.text]
    assert told
    assert all(text == f"comes soon after {item} in people's histories" for item, text in told)
    assert crowd.last_fit().weights[Key("contents", "sessions", "following", "")] > 0


@pytest.mark.parametrize("has_times", [True, False])
def test_the_order_of_rows_is_learned_from_only_if_they_have_times(engine, tmp_path, has_times):
    chance, events = random.Random(1), []
    for user in range(40):
        chosen = [item for item in ITEMS[user : user + 30] if chance.random() < 0.7]
        times = [SPRING + 60 * at if has_times else None for at in range(len(chosen))]
        events += [{"user": f"u{user}", "item": item, "time": time} for item, time in zip(chosen, times, strict=True)]
    engine.put("items", [{"id": item} for item in ITEMS])
    # An event that is recorded with no time gets the present one, so these come from a file.
    path = tmp_path / "events.csv"
    pl.DataFrame(events).write_csv(path)
    engine.import_files("events", path)
    weights = engine.last_fit().weights
    assert (weights[Key("contents", "neighbours", "after_seen_last", "")] != 0) == has_times
    assert weights[Key("contents", "popularity", "new", "")] != 0.5
