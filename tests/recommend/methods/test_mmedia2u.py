"""MMedia2U against its formulas, worked by hand. Made-up data."""

import random

import pytest

import okm
from okm import InputError
from tests.conftest import ids, rows, scores

NOON = "2027-01-04T12:00Z"


def ask(engine, time=NOON, **context):
    return engine.recommend_contents(None, method="mmedia2u", time=time, context=context)


def parts(result):
    return {reason.text: reason.contribution for reason in result.reasons}


def test_hours_weekdays_and_months_are_measured_round_their_cycles(engine, load):
    load("items", "id,created\nphoto,2026-12-06T23:00+09:00")
    assert parts(ask(engine, "2027-01-04T01:00Z").results[0]) == pytest.approx(
        {"made in December": 5 / 6 / 3, "made between 23:00 and 23:59": 5 / 6 / 3, "made on a Sunday": 2 / 3 / 3}
    )


def test_the_date_line_is_no_border(engine, load):
    load("items", "id,latitude,longitude\nacross,0,-179.9\nsame-side,0,179\nnowhere,,")
    answer = ask(engine, latitude=0, longitude=179.9)
    assert ids(answer) == ["across", "same-side", "nowhere"]
    assert [result.outputs["distance_metres"] for result in answer.results] == [22239.0, 100075.6, None]


def test_weights_are_4_2_1_and_what_is_missing_counts_by_who_lacks_it(engine, load):
    load("rdf", "activity:hiking a okm:Activity ; skos:related activity:walking . activity:walking a okm:Activity .")
    load(
        "items",
        f"id,latitude,longitude,activity,created\nall,48,11,hiking,{NOON}\nakin,,,walking,\nelse,48,11,eating,\n"
        "dated,,,,2027-01-04",
    )
    found = scores(ask(engine, latitude=48, longitude=11, activity="hiking"))
    assert found == pytest.approx({"all": 1, "akin": 2 / 7, "else": 2 / 7, "dated": 2 / 3 / 7})
    assert scores(ask(engine, activity="walking"))["all"] == pytest.approx((2 + 1) / 5)
    assert scores(ask(engine, "2027-01-04", activity="hiking"))["dated"] == pytest.approx((2 / 3) / (4 + 2 / 3))
    assert "only the time counts" in ask(engine).notes[0]


def test_the_decay_is_settable_and_a_place_gives_its_centre(engine, load):
    load("rdf", "place:summit a okm:Location ; okm:centreLatitude 0.0 ; okm:centreLongitude 0.0 .")
    load("items", "id,latitude,longitude\nphoto,0,0.1")
    engine.set("mmedia2u.half_distance_metres", 11_119.5)
    assert parts(ask(engine, place="summit").results[0]) == pytest.approx({"11.1 km away": 2 / 3 / 2}, abs=1e-6)


def test_a_catalogue_without_any_context_of_making_says_so(engine, load):
    load("events", "user,item\nada,z\nbo,z\nbo,a")
    answer = ask(engine, activity="hiking")
    assert ids(answer) == ["z", "a"] and "popularity ranks them" in answer.notes[0]


def test_least_squares_finds_that_only_the_place_matters(tmp_path, write, cli):
    draw, activities = random.Random(2), ["hiking", "eating", "resting"]
    items = [f"p{n},{40 + n % 8},10,{draw.choice(activities)},2026-03-01T{draw.randrange(24):02}:00" for n in range(80)]
    events = [f"u{n},p{n},{NOON},{40 + n % 8},10,{draw.choice(activities)}" for n in range(80)]
    paper = {"activity": 4, "place": 2, "time": 1}

    def used(engine):
        return {row[0]: float(row[1]) for row in rows(engine, "mmedia2u-weights")}

    with okm.open(tmp_path / "okm-data") as engine:
        engine.import_files("items", write("i.csv", "\n".join(["id,latitude,longitude,activity,created", *items])))
        with pytest.raises(InputError, match="import more events"):
            engine.fit_mmedia2u()
        engine.import_files(
            "events", write("e.csv", "\n".join(["user,item,time,latitude,longitude,activity", *events]))
        )
        assert used(engine) == paper
        fit = engine.fit_mmedia2u()
        assert fit.fitted["place"] > 6 and sum(fit.fitted.values()) == pytest.approx(7, abs=1e-3)
        fitted = scores(ask(engine, latitude=41, longitude=10, activity="hiking"))
        assert {int(id[1:]) % 8 for id in fitted} == {1}
    assert f"{fit.fitted['place']:g}" in cli("mmedia2u", "fit").stdout
    with okm.open(tmp_path / "okm-data") as engine:
        assert used(engine) == fit.fitted
        assert scores(ask(engine, latitude=41, longitude=10, activity="hiking")) == fitted
        engine.set("mmedia2u.activity_weight", 4)
        assert engine.fit_mmedia2u().used == used(engine) == {**fit.fitted, "activity": 4}
        engine.reset_mmedia2u()
        assert used(engine) == paper
        assert {int(id[1:]) % 8 for id in ids(ask(engine, latitude=41, longitude=10, activity="hiking"))} != {1}
