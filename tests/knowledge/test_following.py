"""A killed process leaves little to catch up on, and arrays grow without being copied."""

import random
import shutil

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import okm
from okm.knowledge import base
from okm.knowledge.arrays import NONE, Index, Ragged, instants
from okm.knowledge.catalogue import Catalogue, Descriptions, Services
from okm.knowledge.growth import Splice, extended
from okm.knowledge.history import History
from okm.knowledge.views import View
from okm.learning.tastes import Tastes
from okm.learning.totals import Population, UsageTotals
from okm.learning.usage import UsageTables
from okm.recommend.most_popular import PopularOrder
from okm.recommend.subsets import Subset
from tests.knowledge.test_caches import write_something
from tests.recommend import households


def summary(knowledge):
    """By IRIs, since the codes differ."""
    catalogue, population, history = knowledge[Catalogue], knowledge[Population], knowledge[History]
    items, services, iris = knowledge.items.keys, [*knowledge.services.keys, None], knowledge.descriptors.keys
    descriptions, found = knowledge[Descriptions], {}
    for id, code in catalogue.by_id.items():
        numbers = (catalogue.available_until, catalogue.minimum_age, catalogue.latitude, population.popularity)
        found[id] = [catalogue.ids[code], catalogue.titles[code], services[catalogue.service[code]]]
        found[id] += [str(array[code]) for array in numbers]
        for described in (descriptions.direct, descriptions.inherited):
            row = described.rows.of(code)
            assert (described.item[row] == code).all()
            entries = zip(described.field[row], described.descriptor[row], described.share[row], strict=True)
            found[id].append([(descriptions.fields[field], iris[at], share) for field, at, share in entries])
    found["order"] = [catalogue.ids[code] for code in sorted(catalogue.codes, key=catalogue.rank.__getitem__)]
    found["windows"], found["fields"] = catalogue.has_windows, descriptions.fields
    for code in [*knowledge[Services].codes, NONE]:
        held = sorted(items[item] for item in catalogue.of_service(code))
        found[services[code]] = held, population.service_rewards[code], population.repeats[code]
        for within in ([], [Subset("adult", lambda codes: catalogue.minimum_age[codes] > 0)]):
            first = knowledge[PopularOrder].first(code, 2, lambda codes: codes == codes, within)
            found[services[code], len(within)] = [items[item] for item in first]
    for user, events in history.by_user.items():
        usage, taste = knowledge[UsageTables].of(user), knowledge[Tastes].of(user)
        found[knowledge.users.keys[user]] = (
            history.iris(events),
            events["reward"].tolist(),
            sorted((items[item], *rest) for _, item, *rest in knowledge[UsageTotals].of(user).tolist()),
            sorted(zip([services[code] for code in usage.services], usage.overall.round(9), strict=True)),
            sorted(usage.rewards.round(9).ravel()),
            usage.weights,
            sorted(zip([iris[code] for code in taste.descriptors], taste.likings.round(9), taste.uses, strict=True)),
        )
    return found


def test_a_process_that_never_closed_leaves_little_to_fetch(tmp_path, monkeypatch):
    monkeypatch.setattr(base, "_FAR_BEHIND", (4, 1_000))
    chance, folder = random.Random(1), tmp_path / "data"
    with okm.open(folder) as engine:
        households.fill(engine, chance, events=20)
    with okm.open(folder) as engine:
        summary(engine.workspace.knowledge)
        for _ in range(14):
            write_something(engine, chance)
        engine.feedback("ann", item="i1")
        expected = summary(engine.workspace.knowledge)
        shutil.copytree(folder / "cache", tmp_path / "left")
    shutil.rmtree(folder / "cache")
    (tmp_path / "left").rename(folder / "cache")
    fetched, fetch = [], View.fetch
    monkeypatch.setattr(View, "fetch", lambda view, keys=None: fetched.append((view.key, keys)) or fetch(view, keys))
    with okm.open(folder) as engine:
        assert summary(engine.workspace.knowledge) == expected
    assert all(len(keys) <= 4 for kind, keys in fetched if kind in ("commit", "item"))


def test_a_saved_view_that_is_not_in_use_stays_within_reach_of_the_log(tmp_path, monkeypatch):
    monkeypatch.setattr(base, "_IDLE_COMMITS", 3)
    monkeypatch.setattr(base, "_BEHIND", (2, 1_000))
    with okm.open(tmp_path) as engine:
        engine.put("items", [{"id": "a", "description": "Alps"}])
        engine.workspace.knowledge.view("summaries")
    with okm.open(tmp_path) as engine:
        for _ in range(6):
            engine.feedback("u", item="a")
        knowledge = engine.workspace.knowledge
    assert knowledge.head.sequence - knowledge.cache.saved_views()["summaries"][0] < 3


@given(st.lists(st.dictionaries(st.integers(0, 6), st.lists(st.integers(0, 9), max_size=3)), max_size=5))
def test_splices_agree_with_lists(changes):
    held, values, ragged = {}, np.zeros(0, np.int64), Ragged(np.zeros(0, np.int64), 0)
    for change in changes:
        held, changed = held | change, sorted(change)
        owners, new = np.array([(row, value) for row in changed for value in change[row]], np.int64).reshape(-1, 2).T
        splice, before = Splice(ragged, np.array(changed, np.int64), owners, max(held, default=-1) + 1), values.copy()
        ragged, values, old = splice.rows, splice.of(values, new), values
        assert {row: values[ragged.of(row)].tolist() for row in held} == held
        assert (old == before).all()


def test_an_array_grows_in_place_unless_it_has_grown_before():
    first = extended(np.arange(100), np.array([1]))
    second, other = extended(first, np.array([2])), extended(first, np.array([3]))
    assert np.shares_memory(first, second)
    assert (second[-2:].tolist(), other[-2:].tolist()) == ([1, 2], [1, 3])


@pytest.mark.parametrize("times", [1, 2_000])
def test_long_columns_are_read_as_short_ones(times):
    index = Index()
    index.add("b")
    assert index.add_all(pl.Series(["a", None, "b", "a"] * times)).tolist() == [1, NONE, 0, 1] * times
    assert index.get_all(pl.Series(["c", None, "a"] * times)).tolist() == [NONE, NONE, 1] * times
    texts = ["1970-01-02T00:00:00Z", "1970-01-02T00:00:00.25-01:30", "1970-01-02T00:00:01", None, "1970-01-02"]
    found = instants(pl.Series(texts * times))
    np.testing.assert_array_equal(found, [86_400, 91_800.25, 86_401, np.nan, np.nan] * times)
