"""The learner and the two steps of Moon 2009."""

import csv
import importlib.util
import random

import pytest

import okm
from tests.conftest import ids, rows, scores

FOUR_SELECTIONS = """
    user,service,place,mood
    u,TV,home,calm
    u,TV,home,sad
    u,Music,home,calm
    u,News,work,sad
"""
FILMS = """
    id,service,genre,channel
    alien,TV,horror,one
    ring,TV,horror,two
    scream,TV,horror,two
    airplane,TV,comedy,one
    friends,TV,sitcom,two
    planet,TV,nature,one
"""


def services(engine, user="u", **options):
    return engine.recommend_services(user, method="okm", **options)


def contents(engine, user="u", **options):
    return engine.recommend_contents(user, method="okm", **options)


def test_the_worked_example(engine, load):
    load("events", FOUR_SELECTIONS)
    weights = {key: float(weight) for key, weight in rows(engine, "context-weights", userId="u")}
    assert weights == pytest.approx({"place": 0.6187, "mood": 0.3813}, abs=5e-5)
    answer = services(engine, context={"place": "home", "mood": "sad"})
    assert ids(answer) == ["TV", "Music", "News"]
    assert scores(answer) == pytest.approx({"TV": 0.6031, "Music": 0.2062, "News": 0.1907}, abs=5e-5)
    assert answer.results[0].reasons[0].text == "chosen 2 of 3 times when place was home"
    table = {row[:3]: float(row[3]) for row in rows(engine, "usage-table", userId="u")}
    assert table["place", "home", "TV"] == 2
    assert table["mood", "sad", "News"] == 1


def test_a_new_situation_falls_back_to_the_user_and_then_to_everyone(engine, load):
    load("events", FOUR_SELECTIONS)
    load("events", "user,service,count\nother,News,6")
    assert scores(services(engine, context={"place": "moon"})) == {"TV": 0.5, "Music": 0.25, "News": 0.25}
    stranger = services(engine, "stranger")
    assert scores(stranger) == {"News": 0.7, "TV": 0.2, "Music": 0.1}
    assert "cold start" in stranger.notes[0]


def test_alpha_and_beta_weigh_stated_and_learned(engine, load):
    load("events", FOUR_SELECTIONS)
    load("preferences", "user,field,value,weight,place\nu,service,News,0.5,moon")
    assert scores(services(engine, context={"place": "moon"}))["News"] == 0.75
    assert scores(services(engine, context={"place": "mars"}))["News"] == 0.25
    engine.set("alpha", 0.5)
    engine.set("beta", 2)
    assert scores(services(engine, context={"place": "moon"}))["News"] == 0.75
    engine.set("beta", None)
    assert scores(services(engine, context={"place": "moon"}))["News"] == 0.5


@pytest.mark.parametrize(
    ("columns", "cells", "reward"),
    [
        ("action", "select", 1),
        ("action", "Finish", 1.5),
        ("action", "like", 2),
        ("action", "replay", 2),
        ("action", "skip", -0.5),
        ("action", "dislike", -1),
        ("rating", "0.5", -1),
        ("rating", "2.75", 0.5),
        ("rating", "5", 2),
        ("count", "3", 3),
        ("played_seconds", "4", -0.5),
        ("played_seconds", "240", 1),
    ],
)
def test_rewards(engine, load, columns, cells, reward):
    load("events", f"user,item,{columns}\nu,i,{cells}")
    assert float(rows(engine, "history", userId="u")[0][-1]) == reward


def test_a_changed_reward_is_learned_again(engine, load):
    load("events", "user,item,action\nu,i,skip")
    engine.set("reward.skip", -0.25)
    assert rows(engine, "history", userId="u") == [(None, None, "i", "skip", None, "-0.25")]


def test_a_later_rating_in_the_same_context_replaces_the_earlier(engine, load):
    load("items", FILMS)
    engine.feedback("u", item="alien", rating=5, time="2026-01-01T10:00Z", context={"companion": "alone"})
    engine.feedback("u", item="alien", rating=5, time="2026-01-02T11:00Z", context={"companion": "family"})
    engine.feedback("u", item="alien", rating=0.5, time="2026-01-03T20:00Z", context={"companion": "alone"})
    assert [row[-1] for row in rows(engine, "history", userId="u")] == ["-1", "2", None]


def test_a_dimension_with_a_range_falls_into_bins(engine, load):
    load("rdf", "context:heat a owl:DatatypeProperty ; okm:minimum 0 ; okm:maximum 40 ; okm:bins 4 .")
    load("events", "user,service,heat\nu,Ski,-5\nu,Ski,4.5\nu,Swim,31\nu,Swim,38\nu,Swim,45")
    assert scores(services(engine, context={"heat": 9.9})) == {"Ski": 1, "Swim": 0}
    assert scores(services(engine, context={"heat": 30})) == {"Swim": 1, "Ski": 0}


def test_a_liking_reaches_subgenres_and_fields_have_weights(engine, load):
    load("items", FILMS)
    load("preferences", "user,field,value,weight\nu,genre,Comedy,1\nu,channel,two,0.5")
    found = scores(contents(engine))
    assert found == {"friends": 1.0, "airplane": 0.75, "ring": 0.25, "scream": 0.25, "alien": 0, "planet": 0}
    engine.set("weight.channel", 2)
    assert ids(contents(engine))[:3] == ["friends", "ring", "scream"]


def test_likings_depend_on_the_company(engine, load):
    load("items", "id,service,genre\nh1,TV,horror\nh2,TV,horror\nn1,TV,nature\nn2,TV,nature")
    load("events", "user,item,companion\nu,h1,alone\nu,n1,family")
    assert ids(contents(engine, context={"companion": "alone"})) == ["h2", "n2"]
    assert ids(contents(engine, context={"companion": "Family"})) == ["n2", "h2"]


@pytest.mark.parametrize("noise", ["random", "unique"])
def test_a_useless_column_gets_no_weight(engine, load, noise):
    chance = random.Random(3)
    lines = ["user,service,place,noise"]
    for row in range(150):
        place = chance.choice(["home", "work"])
        lines.append(f"u,{place.title()},{place},{row if noise == 'unique' else chance.randrange(25)}")
    load("events", "\n".join(lines))
    assert rows(engine, "context-weights", userId="u") == [("place", "1")]


def accuracy(examples, seed):
    """10-fold stratified cross-validation. Each fold's training rows are one user's history."""
    shuffled = sorted(random.Random(seed).sample(examples, len(examples)), key=lambda example: example[1])
    folds = [shuffled[fold::10] for fold in range(10)]
    with okm.open(None) as engine:
        engine.record(
            [
                {"user": str(fold), "service": label, "time": "2026-01-05", **context}
                for fold in range(10)
                for other in folds[:fold] + folds[fold + 1 :]
                for context, label in other
            ]
        )
        right = sum(
            ids(services(engine, str(fold), context=context, limit=1)) == [label]
            for fold in range(10)
            for context, label in folds[fold]
        )
    return right / len(examples)


def uci(path, columns, label):
    with path.open(newline="") as file:
        complete = [row for row in csv.reader(file) if row and "?" not in row]
    return [({f"a{column}": row[column] for column in columns}, row[label]) for row in complete]


def credit_approval(shared):
    return uci(shared / "data/uci-credit-approval/crx.data", [0, 3, 4, 5, 6, 8, 9, 11, 12], 15)


def balance_scale(shared):
    return uci(shared / "data/uci-balance-scale/balance-scale.data", [1, 2, 3, 4], 0)


def test_credit_approval(shared):
    assert len(credit_approval(shared)) == 653
    assert accuracy(credit_approval(shared), seed=0) >= 0.86


def test_balance_scale(shared):
    assert sum(accuracy(balance_scale(shared), seed) for seed in range(10)) / 10 >= 0.895


@pytest.mark.parametrize("name", ["adult+stretch", "adult-stretch", "yellow-small"])
def test_balloons(shared, name):
    assert accuracy(uci(shared / f"data/uci-balloons/{name}.data", range(4), 4), seed=0) == 1


def test_places_from_the_command_line(shared, cli):
    places = shared / "bench/places"
    cli("import", "items", places / "items.csv")
    cli("import", "events", places / "events.csv")
    answers = cli("recommend", "services", "--method", "okm", "--requests", places / "requests.csv", "--json")
    specification = importlib.util.spec_from_file_location("score", shared / "bench/score.py")
    scorer = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(scorer)
    assert scorer.score(places, "services", scorer.read_answers(answers.stdout))["top1"] >= 0.39
    text = cli("recommend", "--user", "293", "--time", "2013-01-23T13:00:00-05:00", "--context", "weather=Clouds")
    assert text.stdout.index("Services") < text.stdout.index("Contents of")
