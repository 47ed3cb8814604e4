"""The methods that rule items out by a ceiling must rank as if they had scored them all. Made-up data."""

import numpy as np
import pytest

import okm
from benchmarks.synthetic import write_tables
from okm.knowledge.catalogue import Catalogue
from okm.model import Ask
from okm.recommend.methods import method_named
from okm.recommend.request import resolved
from tests.conftest import ids

pytestmark = [
    pytest.mark.parametrize("method", ["comer", "mmedia2u", "concept-map"]),
    pytest.mark.parametrize("user", ["u0", "u17", "u39", "stranger"]),
]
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


def test_no_score_exceeds_its_ceiling(large, method, user):
    with large.workspace.turn() as knowledge:
        request = resolved(knowledge, Ask(user, **ASKED), large.workspace.zone)
        signal, codes = knowledge[method_named(knowledge, method).contents], knowledge[Catalogue].codes
        values = signal.score(request, codes).values
        assert np.all(signal.ceilings(request)[codes] >= values - 1e-13)
        assert values.std() > 0 and len(signal.candidates(request)) == 11


def test_short_lists_and_services_agree_with_the_whole_ranking(large, method, user):
    whole = large.recommend_contents(user, method=method, limit=1_500, **ASKED).results
    assert ids(large.recommend_contents(user, method=method, **ASKED)) == [result.id for result in whole[:10]]
    for service in large.recommend_services(user, method=method, **ASKED).results:
        best = next(result for result in whole if result.service == service.id)
        own = [reason for reason in service.reasons if reason.text.startswith(f"it has {best.title}:")]
        assert sum(reason.contribution for reason in own) == pytest.approx(best.score, abs=1e-8)
