"""The methods that rule items out by a ceiling must rank as if they had scored them all. Made-up data."""

import random

import numpy as np
import pytest

import okm
from benchmarks.synthetic import write_tables
from okm.knowledge.catalogue import Catalogue
from okm.model import RequestParams
from okm.recommend import group_pruning
from okm.recommend.methods.registry import method_named
from okm.recommend.request import resolved
from okm.recommend.steps import recommend_contents
from tests.conftest import ids

methods = pytest.mark.parametrize("method", ["comer", "mmedia2u", "concept-map"])
users = pytest.mark.parametrize("user", ["u0", "u17", "u39", "stranger"])
ASKED = {
    "time": "2023-12-04T19:00Z",
    "context": {"place": "home", "activity": "hiking", "latitude": 48, "longitude": 11},
}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    items, events = write_tables(tmp_path_factory.mktemp("tables"), items=1_500, users=40, events=800)
    with okm.open(None) as engine:
        engine.import_files("items", items)
        engine.import_files("events", events)
        yield engine


@methods
@users
def test_no_score_exceeds_its_ceiling(large, method, user):
    with large.workspace.turn() as knowledge:
        request = resolved(knowledge, RequestParams(user, **ASKED), large.workspace.zone)
        signal, codes = knowledge[method_named(knowledge, method).contents], knowledge[Catalogue].codes
        values = signal.score(request, codes).values
        assert np.all(signal.ceilings(request)[codes] >= values - 1e-13)
        assert values.std() > 0 and len(signal.candidates(request)) == 11


@methods
@users
def test_short_lists_and_services_agree_with_the_whole_ranking(large, method, user):
    whole = large.recommend_contents(user, method=method, limit=1_500, **ASKED).results
    assert ids(large.recommend_contents(user, method=method, **ASKED)) == [result.id for result in whole[:10]]
    for service in large.recommend_services(user, method=method, **ASKED).results:
        best = next(result for result in whole if result.service == service.id)
        own = [reason for reason in service.reasons if reason.text.startswith(f"it has {best.title}:")]
        assert sum(reason.contribution for reason in own) == pytest.approx(best.score, abs=1e-8)


@pytest.mark.parametrize("method", ["mmedia2u", "concept-map"])
def test_groups_that_have_absorbed_edits_find_what_a_fresh_pass_over_all_does(large, method, monkeypatch):
    monkeypatch.setattr(group_pruning, "_PROMISING", 4)
    monkeypatch.setattr(group_pruning, "_EACH", 1)
    chance, knowledge, zone = random.Random(method), large.workspace.knowledge, large.workspace.zone
    signal = knowledge[method_named(knowledge, method).contents]
    monkeypatch.setattr(signal, "max_share_searched", 1)
    for round in range(8):
        place = {"latitude": chance.gauss(48, 0.5), "longitude": chance.gauss(11, 0.5), "activity": "hiking"}
        edits = [{"genre": "genre 0|genre 1"}, {"title": "On hiking"}, place, {"created": "2023-12-04T19:00Z"}]
        large.put("items", [{"id": f"i{chance.randrange(60)}", **edits[round % 4]}])
        large.put("items", [{"id": f"{method}{round}", "service": "Service 0", **edits[0], **place}])
        large.feedback("u17", item=f"i{chance.randrange(1_500)}")
        large.delete_item(f"{method}{round - 3}")
        fresh = knowledge.fork()
        for user, service in (("u17", None), ("u0", "Service 0")):
            asked = {"method": method, "service": service, "time": ASKED["time"], "context": place}
            whole = recommend_contents(resolved(fresh, RequestParams(user, limit=2_000, **asked), zone)).results
            found = large.recommend_contents(user, **asked).results
            assert [(one.id, one.score) for one in found] == [(one.id, one.score) for one in whole[:10]]
    assert knowledge[method_named(knowledge, method).contents] is signal
