"""A feature whose candidates never lead is given less room, in ordinary requests alone."""

from math import exp

import pytest

import okm
from benchmarks.synthetic import write_tables
from okm.knowledge.catalogue import Catalogue
from okm.model import RequestParams
from okm.recommend.blend.model_cache import Model
from okm.recommend.blend.quotas import UNLIMITED
from okm.recommend.blend.serving import BlendedContents
from okm.recommend.pipeline import rank, score
from okm.recommend.plan import plan_contents
from okm.recommend.policy import Bar, among
from okm.recommend.request import resolved
from okm.recommend.shaping.options import with_bars

TIME = "2024-03-10T12:00:00Z"


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """The items' dates and places are random, so they have no bearing on what people choose."""
    items, events = write_tables(tmp_path_factory.mktemp("crowd"), 1200, 150, 8000)
    with okm.open(None) as engine:
        engine.import_files("items", items)
        engine.import_files("events", events)
        yield engine


def scored(engine, user, **options):
    with engine.workspace.turn() as knowledge:
        request = resolved(knowledge, RequestParams(user, time=TIME, **options), engine.workspace.zone)
        return set(knowledge[BlendedContents].candidates(request).tolist())


def test_fewer_are_scored_and_the_lists_stay_nearly_the_same(crowd):
    users = [f"u{number}" for number in range(1, 60)]
    kept = chances = 0
    for user in users:
        short, long = (crowd.recommend_contents(user, time=TIME, limit=limit).results[:9] for limit in (9, 21))
        scores = {result.id: result.score for result in long}
        assert all(scores.get(result.id, result.score) == result.score for result in short)
        kept += len(scores.keys() & {result.id for result in short})
        chances += sum(exp(result.score) for result in short) / sum(map(exp, scores.values()))
    assert kept >= 0.9 * 9 * len(users)
    assert chances >= 0.97 * len(users)
    with_quotas, without = (sum(len(scored(crowd, user, limit=limit)) for user in users) for limit in (20, 21))
    assert with_quotas < 0.8 * without


def test_a_newcomer_and_a_request_for_one_service_get_every_candidate(crowd):
    crowd.feedback("newcomer", item="i5", time=TIME)
    assert scored(crowd, "newcomer", limit=20) == scored(crowd, "newcomer", limit=21)
    assert scored(crowd, "u3", service="Service 1", limit=20) == scored(crowd, "u3", service="Service 1", limit=21)


def planned(engine, user, **options):
    with engine.workspace.turn() as knowledge:
        request = resolved(knowledge, RequestParams(user, time=TIME, **options), engine.workspace.zone)
        return set(score([plan_contents(request)])[0][0].tolist())


def test_a_child_and_a_filter_get_every_candidate_and_an_adult_does_not(crowd):
    crowd.put("users", [{"id": "u140", "birth_year": 2016}, {"id": "u141", "birth_year": 1980}])
    assert planned(crowd, "u140") == scored(crowd, "u140", limit=21) > scored(crowd, "u140", limit=20)
    assert planned(crowd, "u141") < scored(crowd, "u141", limit=21)
    assert planned(crowd, "u141", only={"genre": "genre 29"}) >= scored(crowd, "u141", limit=21)


def test_a_household_has_no_quotas(engine):
    engine.put("items", [{"id": f"film{number}", "genre": f"genre {number % 7}"} for number in range(300)])
    engine.record([{"user": f"user{number % 4}", "item": f"film{number % 28}"} for number in range(240)])
    assert engine.learn().steps
    with engine.workspace.turn() as knowledge:
        knowledge[Model].refresh()
        assert set(knowledge[Model].ranker("contents").quotas) == {UNLIMITED}


def test_a_feature_with_no_bearing_gets_no_weight_and_gives_no_reason(crowd):
    weights = crowd.last_fit().weights
    assert not any(weight for key, weight in weights.items() if key.signal == "nearness" and key.feature != "quota")
    assert any(weight for key, weight in weights.items() if key.signal == "taste")
    results = [result for user in range(1, 30) for result in crowd.recommend_contents(f"u{user}", time=TIME).results]
    assert "nearness" not in {reason.signal for result in results for reason in result.reasons}


def test_a_rule_that_bars_most_of_a_shortlist_still_leaves_the_users_own_best(crowd):
    """The list runs short, and must then be filled from all the candidates before popular items are."""
    for user in ("u20", "u30", "u40"):
        results = crowd.recommend_contents(user, time=TIME, limit=59).results
        whole = [result.id for result in results if result.reasons[0].signal != "new"]
        with crowd.workspace.turn() as knowledge:
            plan = plan_contents(resolved(knowledge, RequestParams(user, time=TIME, limit=5), crowd.workspace.zone))
            ids, shortlist = knowledge[Catalogue].ids, scored(crowd, user, limit=5)
            plan.policy = with_bars(plan.policy, [Bar("test", "on the shortlist", among(shortlist))])
            found = [ids[code] for code, *_ in rank([plan])[0].results]
        expected = [id for id in whole if id not in {ids[code] for code in shortlist}]
        assert found[:2] == expected[:2]
