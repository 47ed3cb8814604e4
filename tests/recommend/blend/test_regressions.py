"""The regressions over used items, in a catalogue that is large enough for them to be saved with the fit."""

import random

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import okm
from okm.recommend.blend import item_kernel
from okm.recommend.blend.features import lookalikes, resemblance
from tests.recommend.blend.test_content import ranking, texts

GENRES, DECADES = ("noir", "western", "musical", "horror"), (1930, 1970, 2010)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Each user likes one genre of one decade, and another of another. So neither genre nor year alone tells."""
    chance, folder = random.Random(0), tmp_path_factory.mktemp("archive") / "data"
    kinds = [(genre, decade) for genre in GENRES for decade in DECADES]
    films = [{"id": f"{g}-{d}-{n}", "genre": g, "year": d + n % 10} for g, d in kinds for n in range(30)]
    tastes = [[("noir", 1930), ("western", 2010)], *(chance.sample(kinds, 2) for _ in range(59))]
    events = [
        {"user": f"u{user}", "item": f"{genre}-{decade}-{n}", "action": "like"}
        for user, taste in enumerate(tastes)
        for genre, decade in taste
        for n in chance.sample(range(30), 10)
    ]
    with okm.open(folder) as engine:
        engine.put("items", films)
        engine.record(events)
        engine.learn()
        engine.put("items", [{"id": f"new-{g}-{d}", "genre": g, "year": d + 5, "service": "New"} for g, d in kinds])
        yield engine


def test_a_new_item_counts_by_its_facts_and_numbers_together(archive):
    found = ranking(archive, "u0", service="New")
    assert set(list(found)[:2]) == {"new-noir-1930", "new-western-2010"}
    assert any(text.startswith("on the whole it resembles noir-1930-") for text in texts(found["new-noir-1930"]))


def test_an_edit_to_a_used_item_solves_no_regression(archive, monkeypatch):
    before = ranking(archive, "u0", service="New")
    monkeypatch.delattr(lookalikes, "_solve")
    monkeypatch.delattr(resemblance, "solve_kernel")
    archive.put("items", [{"id": f"horror-1970-{n}", "title": f"Restored print {n}"} for n in range(5)])
    assert list(ranking(archive, "u0", service="New"))[:2] == list(before)[:2]


def test_a_fit_is_the_same_with_any_number_of_blas_threads(archive):
    def fitted(threads):
        with threadpool_limits(threads):
            return archive.learn().weights, ranking(archive, "u0")

    assert fitted(1) == fitted(3)


def test_the_inverse_by_halves_is_the_inverse():
    rows = np.random.default_rng(0).normal(size=(600, 20))
    matrix = rows @ rows.T / 20 + 3 * np.eye(600)
    assert item_kernel._inverse(matrix.astype(np.float32)) == pytest.approx(np.linalg.inv(matrix), abs=1e-5)
