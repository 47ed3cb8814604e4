import numpy as np
import pytest

import okm

STORIES = """
    id,description
    a,A sailor hunts a whale
    b,Bread is baked at dawn
    c,Fishermen chase a giant of the ocean
    d,Taxes and how to pay them
"""


class SeaModel:
    """It knows one thing: whether a text is about the sea."""

    def embed(self, texts):
        about_sea = [any(word in text for word in ("whale", "ocean", "ship")) for text in texts]
        return np.array([[sea, not sea, 0.1] for sea in about_sea], np.float32)


def most_like_a(engine):
    return [result.id for result in engine.recommend_contents(None, similar_to=["a"]).results]


def test_new_items_are_embedded_in_the_background_until_it_is_disabled(engine, load, monkeypatch):
    monkeypatch.setattr("okm.ingest.text_vectors.load_model", lambda name, download=False: SeaModel())
    load("items", STORIES)
    assert most_like_a(engine) == []
    assert (engine.enable_text("sea"), engine.enable_text()) == (4, 0)
    engine.put("items", [{"id": "e", "description": "An old ship"}])
    for finish in engine.workspace.before_close[:]:
        finish()
    assert most_like_a(engine) == ["c", "e"]
    assert engine.disable_text()
    assert most_like_a(engine) == []


def test_a_folder_with_no_model_is_refused(engine, tmp_path):
    with pytest.raises(okm.OkmError, match="a model's folder must hold"):
        engine.enable_text(str(tmp_path))
    assert engine.text_model() is None


@pytest.mark.slow
def test_the_default_model_finds_a_story_in_other_words(engine, load):
    pytest.importorskip("onnxruntime")
    engine.enable_text()
    load("items", STORIES)
    engine.feedback("ann", item="a", action="like")
    first = engine.recommend_contents("ann").results[0]
    assert (first.id, first.reasons[0].text) == ("c", "its text is close to that of a, which you liked")
