"""What the graph knows of the items drives the default ranking."""

import random

import pytest

import okm
from tests.attributes.conftest import GALLERY
from tests.knowledge.test_caches import rebuilt

NOW = "2026-01-01T12:00:00Z"


def ranking(engine, user="ann", **options):
    results = engine.recommend_contents(user, **{"time": NOW, "limit": 30, **options}).results
    for result in results:
        assert sum(reason.contribution for reason in result.reasons) == pytest.approx(result.score)
    return {result.id: result for result in results}


def texts(result):
    return [reason.text for reason in result.reasons]


def like(engine, *items, user="ann"):
    engine.record([{"user": user, "item": item, "action": "like"} for item in items])


@pytest.fixture
def gallery(engine, load):
    load("rdf", GALLERY)
    like(engine, "seed")
    return engine


def test_one_like_lifts_every_linked_item_and_names_the_path(gallery):
    found = ranking(gallery)
    control = found.pop("a-control")
    assert len(found) == 11
    assert all(result.score > control.score for result in found.values())
    liked = "Kanagawa, which you liked"
    assert {id: texts(found[id])[0] for id in ("alias", "twin", "school", "sibling", "related", "class", "link")} == {
        "alias": f"made by Hokusai, like {liked}",
        "twin": f"made by Hokusai, like {liked}",
        "school": f"made by → school Ukiyo-e, like {liked}",
        "sibling": f"shows water, like {liked}",
        "related": f"shows boats, linked to {liked}",
        "class": f"type Woodcut, like {liked}",
        "link": f"copy of {liked}",
    }


def test_similar_items_follow_the_same_paths_without_events(engine, load):
    load("rdf", GALLERY)
    found = ranking(engine, None, similar_to=["seed"])
    control = found.pop("a-control")
    assert len(found) == 11
    assert all(result.score > control.score for result in found.values())


def test_a_weight_of_zero_switches_a_property_off(gallery):
    gallery.set("weight.maker", 0)
    found = ranking(gallery)
    assert found["maker"].score == found["school"].score == found["a-control"].score < found["sibling"].score
    assert ("maker", "maker", 0, "switched off") in gallery.path_weights()
    gallery.set("weight.maker", None)
    assert ranking(gallery)["maker"].score > found["a-control"].score


def test_a_column_that_is_switched_off_counts_in_no_feature(engine, load):
    load("items", "id,genre\na,jazz\nb,jazz\nc,folk\nd,folk\ne,rock")
    like(engine, "a")
    engine.feedback("ann", item="c", action="dislike")
    engine.set("weight.genre", 0)
    assert len({result.score for result in ranking(engine).values()}) == 1


def test_a_dislike_reaches_linked_facts(engine, load):
    load("rdf", GALLERY)
    engine.feedback("ann", item="seed", action="dislike")
    found = ranking(engine)
    assert found["maker"].score < found["a-control"].score
    assert texts(found["maker"]) == ["made by Hokusai, like Kanagawa, which you did not like"]


def test_a_workspace_adds_a_path_and_chooses_its_language(tmp_path, write):
    write("data/okm.toml", 'language = "de"')
    write(
        "data/queries/paths/initial.rq",
        "SELECT ?item (SUBSTR(?id, 1, 2) AS ?value) { ?item a okm:Content ; okm:id ?id }",
    )
    with okm.open(tmp_path / "data") as engine:
        engine.import_files("rdf", write("gallery.ttl", GALLERY))
        like(engine, "seed")
        engine.put("items", [{"id": "second"}])
        found = ranking(engine)
        assert texts(found["second"]) == ["initial se, like Kanagawa, which you liked"]
        assert texts(found["maker"])[0].startswith("geschaffen von Hokusai")
        assert "initial" in [each.path for each in engine.path_weights()]


def test_words_count_in_any_script(engine, load):
    load("items", "id,description\na,宇宙戦艦の冒険\nb,料理の番組\nc,宇宙の歴史\nd,Un dragón duerme\ne,El dragón vuela")
    like(engine, "a")
    like(engine, "d", user="bob")
    assert texts(ranking(engine)["c"]) == ["“宇宙” in its description, like a, which you liked"]
    assert ranking(engine, "bob")["e"].score > ranking(engine, "bob")["b"].score


def test_numbers_count_by_their_nearness(engine, load):
    load("items", "id,minutes\n" + "\n".join(f"i{n},{n}" for n in range(1, 400)))
    like(engine, "i100", "i104", "i110", "i120")
    found = ranking(engine, limit=5)
    assert all(90 < int(id[1:]) < 130 for id in found)
    resemblance, nearness = texts(next(iter(found.values())))
    assert resemblance.startswith("close in minutes to i1")
    assert nearness.endswith("close to what you choose")


def test_the_operators_vectors_find_an_item_in_a_large_catalogue(engine):
    chance = random.Random(0)
    vectors = [[chance.gauss(0, 1) for _ in range(24)] for _ in range(1200)]
    vectors[999] = [number + chance.gauss(0, 0.1) for number in vectors[0]]
    engine.put("items", [{"id": f"i{at}", "embedding": vector} for at, vector in enumerate(vectors)])
    like(engine, "i0")
    assert texts(ranking(engine, limit=1)["i999"]) == ["its embedding is close to that of i0, which you liked"]
    assert next(iter(ranking(engine, None, similar_to=["i0"]))) == "i999"
    with pytest.raises(okm.OkmError, match="has 2 numbers, and other items' have 24"):
        engine.put("items", [{"id": "odd", "embedding": [1, 2]}])


@pytest.fixture
def studios(engine):
    """Those who watch studio A's films watch B's too. Fewer watch C's, and nobody D's. Colour means nothing."""
    chance = random.Random(0)
    films = [{"id": f"{studio}{n}", "studio": studio} for studio in "ABCD" for n in range(16)]
    engine.put("items", [{**film, "colour": chance.choice(["red", "blue", "green"])} for film in films])
    tastes = ["AB"] * 30 + ["C"] * 12
    engine.record(
        [
            {"user": f"u{user}", "item": f"{studio}{n}"}
            for user, taste in enumerate(tastes)
            for studio in taste
            for n in chance.sample(range(16), 8)
        ]
    )
    engine.learn()
    engine.put("items", [{"id": f"new-{studio}", "studio": studio, "service": "New"} for studio in "BCD"])
    return engine


def test_a_new_item_starts_where_its_lookalikes_stand(studios):
    assert list(ranking(studios, None, service="New"))[-1] == "new-D"
    assert next(iter(ranking(studios, None, service="New", recent=["A1", "A2"]))) == "new-B"
    assert next(iter(ranking(studios, "u40", service="New"))) == "new-C"
    worth = {each.path: each.weight for each in studios.path_weights()}
    assert worth["studio"] > 2 * worth["colour"]


def test_answers_after_edits_are_those_of_a_rebuild(studios):
    studios.put("items", [{"id": "A3", "studio": "C", "title": "Late film"}, {"id": "x", "title": "Late show"}])
    followed = [(result.id, result.score, texts(result)) for result in ranking(studios, "u1", limit=99).values()]
    studios.workspace._live = rebuilt(studios.workspace.knowledge)
    assert [
        (result.id, result.score, texts(result)) for result in ranking(studios, "u1", limit=99).values()
    ] == followed


def test_one_podcast_does_not_displace_years_of_films(engine, load):
    films = [f"f{n},Films,{('drama', 'comedy', 'horror')[n % 3]}," for n in range(90)]
    episodes = [f"p{n},Podcasts,history,The Past" for n in range(15)]
    load("items", "\n".join(["id,service,genre,series", *films, *episodes]))
    engine.record([{"user": "ann", "item": item} for item in [*(f"f{n}" for n in range(40)), "p0"]])
    assert sum(id.startswith("p") for id in ranking(engine, limit=10)) <= 3


def test_an_item_like_one_choice_in_every_way_beats_a_mixture_of_two(engine, load):
    """Both have a genre and a year that the user has chosen, so the sums over the history cannot tell them apart."""
    rows = [f"old-{n},western,{1950 + n}" for n in range(70)] + [f"new-{n},space,{1950 + n}" for n in range(70)]
    load("items", "\n".join(["id,genre,year", *rows]))
    like(engine, "old-5", "new-60", "new-61", "old-6")
    found = ranking(engine, among=["old-7", "new-7", "old-62", "new-62"])
    assert found["old-7"].score > found["new-7"].score + 1
    assert found["new-62"].score > found["old-62"].score + 1


def test_a_year_is_compared_with_that_of_the_request(engine, load):
    load("items", "\n".join(["id,year", *(f"film-{year},{year}" for year in range(1925, 2031))]))
    like(engine, "film-1930", "film-2030", "film-1980")

    def lead_of_2001(time):
        found = ranking(engine, time=time, among=["film-2001", "film-1985"])
        return found["film-2001"].score - found["film-1985"].score

    assert lead_of_2001("2001-06-01") > lead_of_2001("2020-06-01") + 0.5 > lead_of_2001("1995-06-01") + 1


def test_a_setting_that_is_given_as_text_is_refused_with_the_remedy(gallery):
    with pytest.raises(okm.InputError, match="takes a number, or None for its default, not the text 'default'"):
        gallery.set("weight.maker", "default")


def test_a_dislike_counts_against_the_genre_and_not_against_the_year(engine, load):
    load("items", "id,genre,year\nseen,horror,2003\nsame-genre,horror,1990\nsame-year,jazz,2003\nother,folk,1990")
    engine.feedback("ann", item="seen", action="dislike")
    found = ranking(engine)
    assert "genre horror, like seen, which was turned down" in texts(found["same-genre"])
    assert "dislike" not in {reason.signal for reason in found["same-year"].reasons}


def test_in_a_tiny_catalogue_a_shared_genre_beats_the_next_year(engine, load):
    load("items", "id,genre,year\nseen,folk,1999\nsame-genre,folk,1997\nnext-year,jazz,1998")
    like(engine, "seen")
    assert list(ranking(engine)) == ["same-genre", "next-year"]
