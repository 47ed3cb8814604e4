"""Concept maps against their formulas. The data is made up, but for the paper's Table 1."""

import json
import shutil

import pytest

import okm
from okm import InputError, ValidationError
from okm.rdf.layout import CATALOGUE_LEARNED, PERSONAL_LEARNED
from tests.conftest import ids, rows, scores

TABLE_1 = {
    "Automotive": (1.00, 0.12, 0.19, 0.00, 0.05, 0.06),
    "Legal": (0.04, 1.00, 0.21, 0.00, 0.10, 0.05),
    "Computer": (0.01, 0.02, 1.00, 0.00, 0.07, 0.06),
    "PersonalCare": (0.02, 0.01, 0.14, 1.00, 0.08, 0.10),
    "Education": (0.02, 0.06, 0.28, 0.00, 1.00, 0.25),
    "Entertainment": (0.01, 0.01, 0.17, 0.00, 0.13, 1.00),
}
ITEMS = "id,keyword\na,rambling|maps\nb,rambling|maps\nc,rambling|tents\nd,rambling\ne,maps\nf,tents\ng,chess"


def edge(source, target, strength, more=""):
    return (
        f"[] a okm:ConceptEdge ; okm:fromConcept {source} ; okm:toConcept {target} ; okm:strength {strength} {more} ."
    )


def related(engine, concept, user=None):
    return {link.name: link.strength for link in engine.related_concepts(concept, user=user)}


def offered(engine, user, **options):
    return engine.recommend_contents(user, method="concept-map", **options)


def graphs_of_edges(engine):
    return {graph for (graph,) in rows(engine, "SELECT ?g WHERE { GRAPH ?g { ?edge okm:corpus [] } }")}


def test_the_papers_table_1(engine, load):
    stated = [edge(f":{i}", f":{j}", w) for i, row in TABLE_1.items() for j, w in zip(TABLE_1, row, strict=True)]
    load("rdf", "\n".join(stated))
    found = engine.predict_concepts(ratings={"Automotive": 5, "http://example.org/Education": 2})
    assert {one.name: round(one.rating, 4) for one in found} == {
        "Legal": 4,
        "Computer": 3.2128,
        "Entertainment": 2.5806,
    }
    # One rating predicts the same for all that it touches, so the confidence ranks them.
    alone = engine.predict_concepts(ratings={"Automotive": 5})
    assert [(one.name, one.rating, one.confidence) for one in alone[:2]] == [("Computer", 5, 0.19), ("Legal", 5, 0.12)]
    with pytest.raises(ValidationError):
        load("rdf", edge(":Legal", ":Computer", 1.5))


def test_an_interest_reaches_other_services_right_after_an_import(engine, load):
    load(
        "items",
        """id,title,service,genre,keyword,activity,description
        tv,Peaks,TV,hiking,,,
        pod,Episode 4,Podcasts,,Hiking,,
        talk,Episode 5,Podcasts,,,,Two hours on hiking in Wales
        a-pod,Episode 6,Podcasts,,banking,,
        photo,IMG 1,Photos,,,hiking,
        a-photo,IMG 2,Photos,,,eating,""",
    )
    load("events", "user,item\nada,tv")
    assert {id for id, score in scores(offered(engine, "ada")).items() if score > 0.5} == {"pod", "talk", "photo"}
    assert "an interest in hiking" in [one.text for one in offered(engine, "ada", service="Photos").results[0].reasons]
    assert related(engine, "hiking") == {"sports": 1, "exercising": 1}


def test_the_catalogue_map_is_stored_pruned_and_can_be_queried(engine, load):
    load("items", ITEMS)
    assert related(engine, "Rambling") == {"maps": 0.5, "tents": 0.25}
    assert engine.build_concept_map() == 4
    assert ("catalogue", "maps", "rambling", "0.666667") in rows(engine, "concept-map")
    assert graphs_of_edges(engine) == {CATALOGUE_LEARNED}
    engine.set("concepts.most_edges", 1)
    assert related(engine, "rambling") == {"maps": 0.5} and engine.build_concept_map() == 3
    engine.set("concepts.weakest_edge", 0.6)
    assert engine.build_concept_map() == len(rows(engine, "concept-map")) == 1
    assert engine.drop_concept_map("catalogue") == 1 and rows(engine, "concept-map") == []


def test_the_map_shifts_to_the_personal_one_event_by_event(engine, load):
    load("items", ITEMS)
    engine.set("concepts.half_shift", 1)
    engine.feedback("ada", item="c")
    assert related(engine, "rambling", "ada") == {"tents": 0.25 / 2 + 1 / 2, "maps": 0.5 / 2}
    engine.feedback("ada", item="d")
    assert related(engine, "rambling", "ada") == pytest.approx({"tents": 0.25 / 3 + 1 / 3, "maps": 0.5 / 3}, abs=1e-6)
    assert related(engine, "rambling") == {"maps": 0.5, "tents": 0.25}
    assert engine.build_concept_map("personal") == len(rows(engine, "personal-concept-map", userId="ada")) == 2
    assert graphs_of_edges(engine) == {PERSONAL_LEARNED} and rows(engine, "concept-map") == []


def test_edges_can_be_negative_and_then_carry_only_likings(engine, load):
    load("items", ITEMS)
    engine.set("concepts.half_shift", 0)
    load("events", "user,item,action\nada,c,like\nada,d,like\nada,a,dislike")
    assert related(engine, "rambling", "ada")["maps"] == pytest.approx(-1 / 3, abs=1e-6)
    load("rdf", edge("<https://w3id.org/okm/value/keyword/chess>", "<https://w3id.org/okm/value/keyword/tents>", -0.8))
    load("preferences", "user,field,value,weight\nfan,keyword,chess,1\nfoe,keyword,chess,-1")
    assert (scores(offered(engine, "fan"))["f"], scores(offered(engine, "foe"))["f"]) == (pytest.approx(-0.8), 0)


def test_a_stated_edge_beats_the_learned_and_a_users_own_beats_everyones(engine, load):
    load("items", ITEMS)
    load("events", "user,item\nada,c\nbo,c")
    ends = "<https://w3id.org/okm/value/keyword/rambling>", "<https://w3id.org/okm/value/keyword/tents>"
    load("rdf", edge(*ends, 0.9) + edge(*ends, -0.2, "; okm:inMapOf user:bo"))
    assert [related(engine, "rambling", user)["tents"] for user in (None, "ada", "bo")] == [0.9, 0.9, -0.2]


def test_histories_link_what_no_content_does(engine, load):
    load("items", "id,keyword\nh,rambling\nc,chess\nc2,chess\nj,jazz\nj2,jazz")
    load("events", "user,item,action\nu,h,like\nu,c,like\nv,h,like\nv,j,dislike\nada,h,like")
    assert related(engine, "rambling") == {}
    engine.build_concept_map("histories")
    links = related(engine, "rambling")
    assert links["chess"] > 0 > links["jazz"] and graphs_of_edges(engine) == {PERSONAL_LEARNED}
    found = scores(offered(engine, "ada"))
    assert found["c2"] > 0 > found["j2"]
    engine.drop_concept_map("histories")
    assert related(engine, "rambling") == {}


def test_a_folder_of_text_and_a_users_notes_outlive_the_cache(tmp_path, write):
    write("texts/one.txt", "Rambling and chess.")
    write("texts/rambling/two.html", "<p class='jazz'>Bring a board for <b>chess</b>, and tents.</p>")
    (tmp_path / "texts/three.txt").write_text("Rambling alone, café closed", "utf-16")
    with okm.open(tmp_path / "data") as engine:
        engine.import_files("items", write("items.csv", "id,keyword\nh,rambling\nc,chess\nj,jazz\nt,tents"))
        engine.build_concept_map("text", tmp_path / "texts")
        assert related(engine, "rambling") == {"chess": 0.666667, "tents": 0.333333}
        assert related(engine, "tents") == {}
        for _ in range(2):
            assert [one.name for one in engine.add_notes("ada", "Secret: jazz in our tents")] == ["jazz", "tents"]
        assert related(engine, "jazz", "ada") == pytest.approx({"music": 1, "tents": 1 / 11}, abs=1e-6)
        assert b"Secret" not in engine.export() and engine.validate()[1] == []
        before = scores(offered(engine, "ada"))
        assert list(before)[:2] == ["j", "t"]
    shutil.rmtree(tmp_path / "data/cache")
    with okm.open(tmp_path / "data") as engine:
        assert scores(offered(engine, "ada")) == before and related(engine, "rambling")["chess"] == 0.666667
        assert engine.drop_concept_map("notes", user="ada") == 1
        assert set(scores(offered(engine, "ada")).values()) == {0}
        assert rows(engine, "SELECT * WHERE { ?s okm:inMapOf ?user }") == []


def test_labels_and_abbreviations_resolve_and_the_context_picks_a_sense(engine, load):
    load(
        "rdf",
        """:it a skos:Concept ; skos:prefLabel "information technology" ; skos:altLabel "IT" .
        :maker a skos:Concept ; skos:prefLabel "Apple" ; skos:related :it .
        :fruit a skos:Concept ; skos:prefLabel "apple" ; skos:related :pie .
        :pie a skos:Concept ; skos:prefLabel "pie" .""",
    )

    def meant(text):
        return [
            one.concept and one.concept.iri.removeprefix("http://example.org/") for one in engine.resolve_concepts(text)
        ]

    assert meant("Is it Apple, in IT?") == ["maker", "it"]
    assert meant("Information Technology") == ["it"]
    assert (meant("Apple pie"), meant("apple")) == (["fruit", "pie"], [None])
    with pytest.raises(InputError, match=r"several meanings.*fruit.*maker"):
        engine.related_concepts("apple")
    load("items", "id,title\nrecipe,Apple pie\nlaunch,Apple bets on IT")
    engine.add_notes("ada", "a pie")
    assert ids(offered(engine, "ada")) == ["recipe", "launch"] and scores(offered(engine, "ada"))["launch"] == 0


def test_names_in_other_fields_stay_apart(engine, load):
    load("items", "id,keyword,artist\nseen,queen,\nroyal,queen,\nsong,,Queen")
    engine.feedback("ada", item="seen")
    assert scores(offered(engine, "ada")) == {"royal": 1, "song": 0}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda engine: engine.build_concept_map("history"), "did you mean 'histories'"),
        (lambda engine: engine.build_concept_map("text"), "needs files"),
        (lambda engine: engine.build_concept_map("text", "no-such.txt"), "no-such.txt"),
        (lambda engine: engine.build_concept_map("catalogue", user="ada"), "everyone's"),
        (lambda engine: engine.related_concepts("komedy"), "did you mean 'comedy'"),
        (lambda engine: engine.related_concepts("comedy", user="ada"), "no user 'ada'"),
        (lambda engine: engine.predict_concepts(ratings={"comedy": "five"}), "must be a number"),
        (lambda engine: engine.predict_concepts(), "name a user"),
    ],
)
def test_refusals(refusing, call, message):
    with pytest.raises(InputError, match=message):
        call(refusing)


@pytest.fixture(scope="module")
def refusing():
    with okm.open(None) as engine:
        yield engine


def test_from_the_command_line(cli, write):
    cli("import", "items", write("items.csv", ITEMS))
    assert cli("concepts", "note", "--user", "ada", "--text", "off rambling").stdout == "rambling\n"
    assert json.loads(cli("concepts", "predict", "--user", "ada", "--json").stdout)[0]["name"] == "maps"
