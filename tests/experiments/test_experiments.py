import numpy as np
import pytest

from okm import InputError
from okm.experiments.arm_comparison import compared
from okm.web import create_app
from tests.web.conftest import ADMIN, Caller

USERS = [f"u{n}" for n in range(120)]


@pytest.fixture
def shop(engine):
    engine.put("items", [{"id": f"i{n}", "service": "Films", "genre": f"g{n % 3}"} for n in range(30)])
    engine.record([{"user": user, "item": f"i{n % 7}"} for n, user in enumerate(USERS)])
    return engine


def treated(engine):
    return [user for user in USERS if engine.recommend_contents(user).experiment["arm"] == "treatment"]


def results(engine, user, **options):
    return engine.recommend_contents(user, time="2030-01-01", **options).results


def test_a_stable_share_gets_the_method(shop):
    before = {user: results(shop, user) for user in USERS[:20]}
    shop.start_experiment("plain", {"method": "popular"}, share=0.25)
    arm = treated(shop)
    assert 15 < len(arm) < 45 and treated(shop) == arm
    for user, own in before.items():
        assert results(shop, user) == (results(shop, user, method="popular") if user in arm else own)
        assert results(shop, user, method="blend") == own
    shop.stop_experiment("plain")
    assert {user: results(shop, user) for user in before} == before and shop.home("u1").experiment is None


@pytest.mark.parametrize(("key", "value"), [("explore_share", 0.5), ("reward.select", 0.2)])
def test_the_treatment_is_answered_as_if_the_setting_were_everyones(shop, key, value):
    shop.start_experiment("trial", {key: value})
    user = treated(shop)[0]
    shop.feedback(user, item="i20")
    shop.put("items", [{"id": "late", "service": "Films", "genre": "g2"}])
    during = results(shop, user, limit=12)
    shop.stop_experiment("trial")
    assert results(shop, user, limit=12) != during
    shop.set(key, value)
    assert results(shop, user, limit=12) == during


def test_the_report_counts_what_happened_while_it_ran(shop, load):
    admin = Caller(create_app(shop, admin_token=ADMIN), ADMIN)
    admin("POST experiment/start", {"name": "trial", "set": {"method": "popular"}}, status=204)
    assert admin("GET experiment/report", name="trial").json["verdict"] == "too-early"
    arm = treated(shop)
    shop.record([{"user": user, "item": f"i{n}", "action": "impression"} for user in USERS for n in (10, 11)])
    shop.record([{"user": user, "item": "i10", "action": action} for user in arm[5:] for action in ("select", "like")])
    load("events", "user,item,time\n" + "".join(f"{user},i12,2020-01-01\n" for user in USERS))
    admin("POST experiment/stop", {"name": "trial"}, status=204)
    shop.feedback(arm[0], item="i13")
    report = shop.experiment_report("trial")
    control, treatment = report["arms"].values()
    assert (control["choices"], treatment["choices"], treatment["users"]) == (0, len(arm) - 5, len(arm))
    assert treatment["choices_per_impression"]["value"] == pytest.approx((len(arm) - 5) / len(arm) / 2, abs=1e-6)
    assert report["verdict"] == "better" and not admin("GET experiments").json[0]["running"]


def test_the_intervals_hold_when_a_few_users_do_most_of_the_choosing():
    random, misses = np.random.default_rng(1), np.zeros(2)
    for _ in range(500):
        shown = {arm: np.ceil(random.lognormal(2, 1, 150)) for arm in ("control", "treatment")}
        chosen = {arm: random.binomial(n.astype(int), random.beta(1, 5, 150)).astype(float) for arm, n in shown.items()}
        misses += [not one["low"] <= 0 <= one["high"] for one in compared(chosen, shown)["difference"].values()]
    assert misses.sum() > 0 and (misses / 500 < 0.03).all()


@pytest.mark.parametrize(
    ("name", "treatment", "share", "message"),
    [
        ("", {}, 0.5, "name"),
        ("a", {}, 50, "share must be"),
        ("a", {"method": "populr"}, 0.5, "did you mean 'popular'"),
        ("a", {"alfa": 1}, 0.5, "no setting 'alfa'"),
        ("a", {"alpha": "high"}, 0.5, "takes a number"),
        ("a", {"impression_penalty": -1}, 0.5, "must be from 0"),
    ],
)
def test_bad_input_is_named(engine, name, treatment, share, message):
    with pytest.raises(InputError, match=message):
        engine.start_experiment(name, treatment, share=share)


def test_one_runs_at_a_time(engine):
    engine.start_experiment("first", {})
    with pytest.raises(InputError, match="'first' is running"):
        engine.start_experiment("second", {})
    engine.stop_experiment("first")
    with pytest.raises(InputError, match="choose another name"):
        engine.start_experiment("first", {})
