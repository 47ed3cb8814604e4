"""A request's answer does not depend on the batch that it is in, or on how the caches came to be."""

import numpy as np

from okm.engine import Engine
from okm.model import RequestParams
from okm.recommend import steps
from okm.recommend.policy import Policy
from okm.recommend.ranking import leading
from tests.recommend.blend.conftest import filled

TIME = "2024-03-12T19:00Z"
OPTIONS = [
    {},
    {"context": {"place": "home"}},
    {"service": "Service 1", "limit": 3},
    {"only": {"genre": "genre 0"}},
    {"method": "okm"},
    {"mix": "genre"},
    {"with_": ["u11"]},
    {"recent": ["i7"], "reasons": False},
    {"explore": 0.5},
]


def test_a_batch_gives_the_answers_of_single_requests(engine, tables):
    filled(engine, tables)
    asks = [RequestParams(user, time=TIME, **options) for options in OPTIONS for user in ("u0", "u3", "nobody")]
    for step in ("contents", None):
        alone = [engine.answer(step, ask).to_json() for ask in asks]
        assert [answer.to_json() for answer in steps.answer_all(engine.workspace, step, asks)] == alone
        for result in (result for answer in alone for result in answer["results"] if result["reasons"]):
            assert abs(sum(reason["contribution"] for reason in result["reasons"]) - result["score"]) < 1e-6


def test_an_item_that_only_an_event_names_leaves_a_large_catalogues_tables_alone(engine, tables, monkeypatch):
    def answers(engine):
        return [engine.recommend_contents(user, time=TIME, limit=40).to_json()["results"] for user in ("u0", "u1")]

    for module in ("catalogue_snapshot", "item_lists"):
        monkeypatch.setattr(f"okm.recommend.blend.{module}.SMALL_CATALOGUE", 100)
    answers(filled(engine, tables))
    with monkeypatch.context() as patched:
        patched.delattr("okm.recommend.blend.model_cache.CatalogueSnapshot")
        engine.feedback("u1", item="a-new-one", service="Service 0", time="2024-03-12T18:00Z")
        found = answers(engine)
    with engine.workspace.scratch() as copy:
        assert answers(Engine(copy)) == found


def test_the_leaders_are_those_of_a_full_sort():
    random = np.random.default_rng(0)
    for size, wanted in ((0, 3), (1, 1), (7, 20), (300, 11), (300, 200)):
        values, codes, rank = random.integers(5, size=size) / 4, random.permutation(size), random.permutation(size)
        expected = np.lexsort((rank[codes], -values))[:wanted]
        assert leading(values, Policy([], None), rank, codes, wanted).tolist() == expected.tolist()
