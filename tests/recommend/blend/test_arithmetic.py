"""The blend's quick ways of counting, each against the plain one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from okm.recommend.blend.bitsets import latest, measure, packed, packed_rows, unpacked, unpacked_rows
from okm.recommend.blend.latest import Latest
from okm.recommend.blend.tallies import Finder, adder, best, distinct

quick = settings(max_examples=60, derandomize=True, deadline=None)
numbers = st.lists(st.integers(0, 50), max_size=300).map(lambda found: np.array(found, np.int64))


@quick
@given(numbers, st.integers(1, 40))
def test_bits_are_sets(values, count):
    masks = np.array([values % 2 == 0, values > 40, values < 0])
    assert packed_rows(masks) == [*map(packed, masks)]
    assert (unpacked_rows(packed_rows(masks), len(values)) == masks).all()
    for mask in masks:
        assert unpacked(latest(packed(mask), count), len(mask)).nonzero()[0].tolist() == [*mask.nonzero()[0][-count:]]
        for amounts in (values / 4, np.ones(len(values)), np.full(len(values), 2.5)):
            assert measure(amounts)(packed(mask)) == amounts[mask].sum()


@quick
@given(numbers, numbers, numbers)
def test_a_finder_is_not_misled_by_what_it_found_before(before, keys, values):
    finder, keys = Finder(51), distinct(keys)
    finder.locate(before, values)
    listed = keys.tolist()
    assert listed == sorted(set(listed))
    assert finder.locate(keys, values).tolist() == [listed.index(n) if n in listed else len(keys) for n in values]


@quick
@given(numbers, st.integers(0, 60))
def test_ties_go_to_the_earlier(values, count):
    assert best(values, count).tolist() == sorted(range(len(values)), key=lambda at: -values[at])[:count]


@pytest.mark.parametrize("shape", [(5, 7), (300, 200), (3, 40_000)])
def test_an_adder_is_a_matrix(shape):
    random, matrix = np.random.default_rng(0), np.zeros(shape)
    column, group, weight = random.integers(0, shape[0], 90), random.integers(0, shape[1], 90), random.random(90)
    np.add.at(matrix, (column, group), weight)
    rows = random.random((4, shape[0]), np.float32)
    assert np.allclose(adder(column, group, weight, shape)(rows), rows @ matrix, atol=1e-5)


def test_what_was_asked_for_longest_ago_makes_room():
    held = Latest(7, len)
    for key in ("aaa", "bbb", "aaa", "cc"):
        held.get(key, key.upper)
    assert [held.get(key, lambda: "") for key in ("aaa", "bbb", "cc")] == ["AAA", "", "CC"]
