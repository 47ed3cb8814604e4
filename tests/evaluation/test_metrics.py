import math

import numpy as np
import pytest
from scipy import stats

from okm.evaluation import metrics
from okm.evaluation.html_report import Axis


def test_measures_agree_with_a_worked_example():
    hits = metrics.hits_of([["a", "b", "c"], ["x"], []], [{"b", "c", "y", "z"}, {"x"}, {"x"}], 3)
    found = metrics.accuracy(hits, np.array([4, 1, 1]))
    second = 1 / math.log2(3)
    assert found["top1"].tolist() == [0, 1, 0]
    assert found["precision"] == pytest.approx([2 / 3, 1 / 3, 0])
    assert found["recall"] == pytest.approx([1 / 2, 1, 0])
    assert found["f"] == pytest.approx([4 / 7, 1 / 2, 0])
    assert found["ndcg"] == pytest.approx([(second + 0.5) / (1 + second + 0.5), 1, 0])


def test_independent_requests_get_wilsons_interval():
    values = (np.arange(2_000) < 300).astype(float)
    expected = stats.binomtest(300, 2_000).proportion_ci(method="wilson")
    assert metrics.mean(values, np.arange(2_000)) == pytest.approx((0.15, *expected), abs=1e-4)


def test_a_difference_between_independent_requests_is_the_paired_t_interval():
    ours, theirs = np.random.default_rng(0).random((2, 40))
    expected = stats.ttest_rel(ours, theirs).confidence_interval()
    assert metrics.difference(ours, theirs, np.arange(40))[1:] == pytest.approx(tuple(expected), abs=1e-6)


def test_intervals_hold_the_truth_when_users_differ_and_would_not_over_requests():
    random, held = np.random.default_rng(0), {"users": 0, "requests": 0}
    for _ in range(400):
        users = np.repeat(np.arange(30), random.integers(5, 80, 30))
        values = (random.random(len(users)) < random.beta(1, 2, 30)[users]).astype(float)
        for name, units in (("users", users), ("requests", np.arange(len(users)))):
            _, low, high = metrics.mean(values, units)
            held[name] += low <= 1 / 3 <= high
    assert 0.92 < held["users"] / 400 < 0.98
    assert held["requests"] / 400 < 0.6


def test_no_hits_from_a_few_users_is_not_certainty():
    value, low, high = metrics.mean(np.zeros(50), np.arange(50) % 5)
    assert value == low == 0
    assert high > 0.4


def test_coverage_counts_each_thing_once():
    value, low, high = metrics.coverage([["a", "b"], ["b", "c"], ["d", "e"], ["a"]], np.array([0, 0, 1, 2]), 20)
    assert low < value == 0.25 < high


@pytest.mark.parametrize("values", [[0], [1], [0.0004], [-0.14, 0.02], [-1, 1], [0.3, 0.731]])
def test_an_axis_takes_in_zero_and_every_value(values):
    axis = Axis.over(values)
    assert 0 in axis.ticks
    assert 2 <= len(axis.ticks) <= 7
    assert all(0 <= axis.at(value) <= 100 for value in values)
