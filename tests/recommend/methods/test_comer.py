"""CoMeR against its formulas, worked by hand. Made-up data."""

import json
import math

import pytest

from okm import InputError
from tests.conftest import ids, scores

HOME = {"context": {"place": "home"}, "method": "comer", "outputs": ["similarity", "probability"]}


def outputs(answer, name):
    return {result.id: result.outputs[name] for result in answer.results}


@pytest.fixture
def viewer(engine, load):
    load("items", "id,genre,actor\na,comedy,Ann\nb,comedy,Bo\nc,news,Bo\nx,comedy,Bo\ny,news,Cy\nz,,")
    load("events", "user,item,place,mood\nada,a,home,calm\nada,b,home,sad\nada,c,work,sad")
    return engine


def test_similarity_is_the_cosine_over_the_profiles_terms(engine, load):
    load("items", "id,genre,actor,keyword\nboth,war,Ann,war|boats\nword,,,war\nfoe,horror,Ann,\nother,news,,")
    load(
        "preferences",
        "user,field,value,weight\nada,genre,war,0.8\nada,actor,Ann,0.4\nada,genre,horror,-0.5\nada,keyword,absent,0.1",
    )
    length = math.hypot(0.8, 0.4, 0.5, 0.1)
    # With no history the similarity stands alone. "war" counts once, by its weightiest field; "boats" not at all.
    assert scores(engine.recommend_contents("ada", method="comer")) == pytest.approx(
        {
            "both": (0.8 * 0.75 + 0.4 * 0.5) / length / math.hypot(0.75, 0.5),
            "word": 0.8 / length,
            "foe": (-0.5 * 0.75 + 0.4 * 0.5) / length / math.hypot(0.75, 0.5),
            "other": 0,
        }
    )


def test_the_situation_is_naive_bayes_with_the_papers_smoothing(viewer):
    # At home: 2 records, 4 feature occurrences, 3 distinct. At work: 1 record, 2 occurrences, 2 distinct.
    def at_home(home, work):
        odds = 2 / 3 * math.prod((n + 0.5) / 5.5 for n in home), 1 / 3 * math.prod((n + 0.5) / 3 for n in work)
        return odds[0] / sum(odds)

    expected = {"x": at_home([2, 1], [0, 1]), "y": at_home([0, 0], [1, 0]), "z": 2 / 3}
    answer = viewer.recommend_contents("ada", **HOME)
    assert outputs(answer, "probability") == pytest.approx(expected, abs=1e-6)
    for result in answer.results:
        assert result.score == pytest.approx(0.6 * result.outputs["similarity"] + 0.4 * expected[result.id], abs=1e-6)


def test_the_papers_example_scores_0_602(engine, load):
    load("items", "id,genre\nseen,news\nfilm,comedy")
    engine.set("beta", 0)
    # Two classes of one size, in which comedy has the odds 9.5 to 15.5, that is 0.38.
    load("events", "user,item,place,count\nbo,film,home,9\nbo,seen,home,15\nbo,film,work,15\nbo,seen,work,9")
    load("preferences", f"user,field,value,weight\nbo,genre,comedy,0.75\nbo,genre,jazz,{math.sqrt(1 - 0.75**2)}")
    load("items", "id,genre\nnew,comedy")
    (result,) = [found for found in engine.recommend_contents("bo", **HOME).results if found.id == "new"]
    assert result.outputs == pytest.approx({"similarity": 0.75, "probability": 0.38})
    assert result.score == pytest.approx(0.602)


def test_a_situation_with_no_records_has_probability_0(viewer):
    answer = viewer.recommend_contents("ada", **{**HOME, "context": {"place": "train"}})
    assert set(outputs(answer, "probability").values()) == {0}


def test_the_caller_chooses_the_contexts(viewer):
    asked = {**HOME, "context": {"place": "work", "mood": "calm"}}

    def chance(contexts):
        return outputs(viewer.recommend_contents("ada", contexts=contexts, **asked), "probability")["z"]

    assert [chance(None), chance(["place"]), chance(["Mood"]), chance([])] == [0, 0.333333, 0.333333, None]
    assert "does not count" in viewer.recommend_contents("ada", contexts=["companion"], **asked).notes[0]
    with pytest.raises(InputError, match="did you mean 'place'"):
        chance(["plase"])
    with pytest.raises(InputError, match="did you mean 'frame_size'"):
        viewer.recommend_contents("ada", method="comer", outputs=["framesize"])


def test_a_dislike_pulls_its_kind_down(viewer):
    before = scores(viewer.recommend_contents("ada", method="comer"))["y"]
    viewer.feedback("ada", item="c", action="dislike")
    viewer.feedback("ada", item="c", action="dislike")
    assert scores(viewer.recommend_contents("ada", method="comer"))["y"] < 0 < before


def test_a_liking_reaches_subgenres_and_leads_to_their_service(engine, load):
    load("items", "id,service,genre\nfilm,Cinema,comedy\nforecast,Zone,weather")
    load("preferences", "user,field,value,weight\nada,genre,news,1")
    answer = engine.recommend("ada", method="comer")
    assert (answer.services[0].id, ids(answer)) == ("Zone", ["forecast"])


VARIANTS = """item,modality,url,format,kbps,width,height,fps
    film,video,v.mp4,video/mp4,100,176,144,15
    film,image,i.jpg,image/jpeg,,320,240,
    film,text,t.txt,text/plain,,,,"""


def test_outputs_follow_the_bandwidth_rules(engine, load):
    load("items", "id,genre\nfilm,comedy")
    load("variants", VARIANTS)

    def told(kbps, modalities="video|image|text"):
        context = {"bandwidth_kbps": kbps, "modalities": modalities}
        asked = ["score", "modality", "format", "frame_size", "frame_rate"]
        return engine.recommend_contents("ada", method="comer", context=context, outputs=asked).results[0].outputs

    assert told(128.4) == {"modality": "video", "format": "video/mp4", "frame_size": "176x144", "frame_rate": 15}
    assert [told(kbps)["modality"] for kbps in (50, 20, 4, 3.7)] == ["image", "image", "image", "text"]
    assert told(128.4, "image|text")["modality"] == "image"


def test_from_the_command_line(cli, write):
    cli("import", "items", write("items.csv", "id,genre\na,comedy\nb,comedy\nc,news"))
    cli("feedback", "--user", "ada", "--item", "a", "--context", "place=home")
    options = "--user ada --method comer --context place=home --contexts place --outputs probability,modality --json"
    first = json.loads(cli("recommend", "contents", *options.split()).stdout)["results"][0]
    assert (first["id"], first["score"], first["probability"], first["modality"]) == ("b", 1, 1, None)
