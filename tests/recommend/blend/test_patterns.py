"""A user's own consistent choices in a situation win, before and after a fit. Coincidences do not."""

import random
from datetime import date, timedelta

import pytest

from tests.conftest import ids
from tests.recommend.blend.test_ranking import contents, services, texts

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

DAYS = [date(2026, 3, 1) + timedelta(number) for number in range(400)]


def first(engine, time="2027-06-01T12:00", **context):
    return ids(services(engine, "ada", time=time, context=context))[0]


def raised(answer):
    return [reason.text for result in answer.results for reason in result.reasons if reason.signal == "pattern"]


def shelves(load, size):
    films = (f"{genre}{number},Films,{genre}" for genre in ("comedy", "horror", "drama") for number in range(size))
    load("items", "\n".join(["id,service,genre", *films]))


def genres(answer):
    return {id.rstrip("0123456789") for id in ids(answer)}


@pytest.mark.parametrize(("rare", "common"), [(1, 3), (2, 4), (3, 10), (20, 200)])
@pytest.mark.parametrize("order", ["grouped", "shuffled", "timed"])
def test_a_place_that_decides_the_service_wins(engine, load, rare, common, order):
    draw, header, lines = random.Random(rare), "user,service,place", ["ada,News,train"] * rare
    lines += ["ada,TV,home"] * common
    if order != "grouped":
        draw.shuffle(lines)
    if order == "timed":
        header += ",time"
        lines = [f"{line},{day}T{draw.randrange(24):02}:00" for line, day in zip(lines, DAYS, strict=False)]
    load("events", "\n".join([header, *lines]))
    assert (first(engine, place="train"), first(engine, place="home")) == ("News", "TV")


def test_a_pattern_counts_at_once_and_can_be_switched_off(engine):
    for service, place in [("News", "work")] * 3 + [("TV", "home")] * 10:
        engine.feedback("ada", service=service, context={"place": place})
    answer = services(engine, "ada", context={"place": "work"})
    assert raised(answer) == ["chosen 3 of the last 3 times when place is work"]
    assert ids(services(engine, "ada", context={"place": "work"}, contexts=()))[0] == "TV"


def test_a_stated_preference_outweighs_a_pattern(engine, load):
    load("events", "user,service,place\n" + "ada,News,train\n" * 20 + "ada,TV,home\n" * 200)
    load("preferences", "user,field,value,weight\nada,service,News,-1")
    assert first(engine, place="train") == "TV"


def test_the_narrower_circumstance_decides(engine, load):
    lines = [f"ada,Music,{day}T12:30,work\nada,TV,{day}T18:30,home" for day in DAYS[:40]]
    lines += [f"ada,Maps,{day}T18:10,car\nada,News,{day}T07:30,home" for day in DAYS[:40:8]]
    load("events", "\n".join(["user,service,time,place", *lines]))
    asked = [("18:30", "car"), ("07:30", "home"), ("18:30", "home")]
    assert [first(engine, f"2026-04-10T{time}", place=place) for time, place in asked] == ["Maps", "News", "TV"]


def test_two_dimensions_decide_together(engine, load):
    habits = {"home,kid": "TV", "home,pal": "Games", "away,kid": "Games", "away,pal": "TV"}
    lines = "".join(f"ada,{service},{where}\n" * (30 if service == "TV" else 6) for where, service in habits.items())
    load("events", "user,service,place,companion\n" + lines)
    assert {where: first(engine, place=where[:4], companion=where[5:]) for where in habits} == habits


def test_own_habits_beat_everyone_elses(engine, load):
    others = "".join(f"u{number},TV,home\nu{number},News,train\n" * 15 for number in range(8))
    load("events", "user,service,place\n" + others + "ada,News,home\n" * 3 + "ada,TV,train\n" * 12)
    assert (first(engine, place="home"), first(engine, place="train")) == ("News", "TV")


def test_skips_count_where_they_were_made(engine, load):
    at_work = "ada,Music,work,select\nada,Music,work,skip\nada,Music,work,skip\nada,News,home,select\n" * 10
    load(
        "events", "user,service,place,action\n" + "ada,Music,car,select\n" * 12 + at_work + "ada,News,home,like\n" * 30
    )
    assert first(engine, place="car") == "Music"
    assert not raised(services(engine, "ada", context={"place": "work"}))


def test_a_pattern_that_has_been_given_up_is_not_forced(engine, load):
    load("events", "user,service,place\n" + "ada,News,train\n" * 25 + "ada,TV,home\n" * 99 + "ada,TV,train\n" * 4)
    assert not raised(services(engine, "ada", context={"place": "train"}))


def test_rows_with_counts_make_a_pattern(engine, load):
    load("events", "user,service,place,count\nada,News,train,30\nada,TV,home,400\nada,TV,train,1\nada,News,home,2")
    assert (first(engine, place="train"), first(engine, place="home")) == ("News", "TV")


def test_a_rare_mood_brings_its_genre_from_beyond_the_shortlist(engine, load):
    shelves(load, 400)
    lines = [f"ada,horror{number},sad" for number in range(4)] + [f"ada,comedy{number},bold" for number in range(80)]
    load("events", "\n".join(["user,item,mood", *lines]))
    sad = contents(engine, "ada", context={"mood": "sad"})
    assert genres(sad) == {"horror"}
    assert "genre horror in 4 of 4 choices when mood is sad" in texts(sad.results[0])
    assert genres(contents(engine, "ada", context={"mood": "bold"})) == {"comedy"}


@pytest.mark.parametrize("low", [1, 3])
def test_ratings_that_turn_with_the_company(engine, load, low):
    shelves(load, 50)
    lines = [f"ada,comedy{number},5,kid\nada,horror{number},{low},kid" for number in range(4)]
    lines += [f"ada,comedy{number},{low},pal\nada,horror{number},5,pal" for number in range(10, 30)]
    load("events", "\n".join(["user,item,rating,companion", *lines]))
    assert genres(contents(engine, "ada", context={"companion": "kid"}, limit=5)) == {"comedy"}
    assert genres(contents(engine, "ada", context={"companion": "pal"}, limit=5)) == {"horror"}


@pytest.mark.parametrize(("events", "faces"), [(20, 4), (100, 25)])
def test_a_random_column_hardly_ever_makes_a_pattern(engine, load, events, faces):
    draw, users = random.Random(events), [f"u{number}" for number in range(10)]
    lines = [
        f"{user},{service},f{draw.randrange(faces)}"
        for user in users
        for service in draw.choices(["TV", "News", "Music"], [6, 3, 1], k=events)
    ]
    load("events", "\n".join(["user,service,dice", *lines]))
    answers = [services(engine, user, context={"dice": f"f{face}"}) for user in users for face in range(faces)]
    assert sum(bool(raised(answer)) for answer in answers) <= 0.03 * len(answers)


def test_a_service_never_chosen_here_gives_way_to_those_that_are(engine, load, monkeypatch):
    # With the starting weights. A fit on these events learns it without the pattern.
    monkeypatch.setattr("okm.recommend.blend.fitting._ENOUGH_TO_FIT", 1000)
    elsewhere = "ada,Mail,work\n" * 20 + "ada,TV,home\n" * 180
    load("events", "user,service,place\n" + "ada,News,train\nada,Music,train\n" * 10 + elsewhere)
    answer = services(engine, "ada", context={"place": "train"})
    assert set(ids(answer)[:2]) == {"News", "Music"}
    assert "chosen 0 of the last 20 times when place is train" in raised(answer)


@pytest.mark.parametrize(("free", "days"), [({6}, 56), ({5, 6}, 14)])
def test_a_day_that_decides_at_any_hour(engine, load, free, days):
    draw = random.Random(1)
    lines = [f"ada,{'Games' if day.weekday() in free else 'Mail'},{day}T{draw.randrange(8, 22):02}:00" for day in DAYS]
    load("events", "\n".join(["user,service,time", *lines[:days]]))
    assert {first(engine, f"2026-04-26T{hour}:00") for hour in (10, 15, 21)} == {"Games"}
    assert first(engine, "2026-04-27T15:00") == "Mail"
