from datetime import UTC, datetime, timedelta

import pytest

from tests.conftest import ids

NOW = datetime(2027, 1, 4, 12, tzinfo=UTC)


def ago(days):
    return (NOW - timedelta(days)).isoformat()


def test_of_equal_news_the_newest_comes_first_in_a_catalogue_of_any_size(engine):
    engine.put(
        "items", [{"id": f"n{days:04}", "service": "News", "created": ago(3_000 - days)} for days in range(3_000)]
    )
    answer = engine.recommend_contents("ann", time=NOW, limit=3)
    assert ids(answer) == ["n2999", "n2998", "n2997"]
    assert "2 days old" in [reason.text for reason in answer.results[1].reasons]
    assert ids(engine.recommend_contents("ann", time=ago(1_000), limit=1)) in (["n2000"], ["n2001"])


def test_music_does_not_age_unless_the_operator_says_so(engine, load):
    engine.put("items", [{"id": id, "service": "Music", "created": ago(days)} for id, days in (("a", 900), ("b", 2))])
    assert ids(engine.recommend_contents("ann", time=NOW)) == ["a", "b"]
    load("rdf", "service:Music okm:usuallyAges 1.0 .")
    assert ids(engine.recommend_contents("ann", time=NOW)) == ["b", "a"]


def test_each_service_learns_its_own_rate(engine):
    services = ("Gazette", "Archive")
    engine.put(
        "items", [{"id": f"{s}{day}", "service": s, "created": ago(day)} for s in services for day in range(200)]
    )
    events = []
    for user in range(30):
        for visit in range(8):
            day = 2 + visit * 10 + user % 10
            events.append({"user": f"u{user}", "item": f"Gazette{day + user % 2}", "time": ago(day)})
            events.append(
                {"user": f"u{user}", "item": f"Archive{100 + (7 * user + 13 * visit) % 100}", "time": ago(day)}
            )
    engine.record(events)
    weights = {
        key.about.rpartition("/")[2]: w for key, w in engine.learn().weights.items() if key[1:3] == ("freshness", "age")
    }
    assert weights["Gazette"] < -0.3 < weights["Archive"]


def test_a_trend_counts_people(engine):
    engine.put("items", [{"id": id, "service": "Music"} for id in ("loop", "many", "other")])
    looping = [{"user": "bot", "item": "loop", "time": ago(hours / 24)} for hours in range(1, 400)]
    engine.record([*looping, *({"user": f"u{n}", "item": "many", "time": ago(n + 1.3)} for n in range(5))])
    engine.learn()
    assert ids(engine.recommend_contents("new", time=NOW, limit=1)) == ["many"]


def test_a_habit_that_was_dropped_long_ago_gives_way(engine):
    genres = {"jazz": "Music", "talk": "Podcasts"}
    engine.put("items", [{"id": f"{g}{n}", "service": s, "genre": g} for g, s in genres.items() for n in range(30)])
    old = [{"user": "ann", "item": f"jazz{n % 3}", "time": ago(1_500 - n * 1.13)} for n in range(150)]
    present = [{"user": "ann", "item": f"talk{n}", "time": ago(n * 2.3 + 9)} for n in range(3)]
    engine.record([*old, *present])
    engine.learn()
    assert ids(engine.recommend_services("ann", time=NOW))[0] == "Podcasts"
    engine.record([{"user": "ann", "item": "jazz20", "time": ago(days)} for days in (1, 3, 6)])
    assert ids(engine.recommend_contents("ann", service="Music", time=NOW))[0] == "jazz20"


def test_items_that_nobody_has_chosen_get_a_fair_showing(engine):
    years = {f"old{n}": 1990 + n % 20 for n in range(90)} | {f"new{n}": 2027 for n in range(6)}
    engine.put("items", [{"id": id, "service": "Movies", "year": year} for id, year in years.items()])
    engine.record([{"user": f"u{n}", "item": f"old{(7 * n + k * k) % 90}"} for n in range(60) for k in range(12)])
    engine.learn()
    shown = set()
    for user in map("u{}".format, range(15)):
        answer = engine.recommend_contents(user, limit=40, time=NOW)
        new = [place for place, id in enumerate(ids(answer), 1) if id.startswith("new")]
        assert new[0] == 20 and len(new) > 1 and len(set(ids(answer))) == 40
        scores = [result.score for result in answer.results]
        assert scores == sorted(scores, reverse=True)
        assert sum(reason.contribution for reason in answer.results[19].reasons) == pytest.approx(scores[19], abs=1e-6)
        shown.add(answer.results[19].id)
    assert len(shown) > 3
    first = engine.recommend_contents("u1", time=NOW)
    assert ids(engine.recommend_contents("u1", time=NOW, cursor=first.next))[-1].startswith("new")
    engine.set("new_item_every", 0)
    assert not any(id.startswith("new") for id in ids(engine.recommend_contents("u1", limit=20, time=NOW)))
