"""Similar items, mixing and exploration."""

from collections import Counter

import okm
from tests.conftest import ids, scores
from tests.recommend.shaping.conftest import NOON, every_method, genres


@every_method
def test_similar_items_share_the_most_and_never_merely_fill_the_list(cinema, method):
    answer = cinema.recommend_contents("ann", similar_to=["drama-0"], limit=99, method=method)
    assert sorted(ids(answer)[:3]) == ["drama-3", "drama-6", "drama-9"]
    assert not {"drama-0", "comedy-1"} & set(ids(answer))


def test_items_without_descriptors_are_similar_through_their_audience(engine, load):
    load("events", "user,item\n1,a\n1,b\n2,a\n2,b\n3,a\n3,c\n4,d")
    assert ids(engine.recommend_contents(None, similar_to=["a"])) == ["b", "c"]
    engine.record([{"user": user, "item": "d"} for user in "123"] + [{"user": "1", "item": "b", "action": "dislike"}])
    followed = scores(engine.recommend_contents(None, similar_to=["a"], time=NOON))
    assert next(iter(followed)) == "d"
    engine.workspace.knowledge.forget()
    assert scores(engine.recommend_contents(None, similar_to=["a"], time=NOON)) == followed


@every_method
def test_ten_mixed_results_are_not_ten_of_a_kind(cinema, method):
    assert max(Counter(genres(cinema.recommend_contents("ann", mix="genre", method=method))).values()) <= 7


def test_a_list_has_the_stated_mix_across_its_pages(films, load):
    load(
        "preferences",
        "user,field,value,weight\nx,genre,horror,.1\nx,genre,comedy,.2\nx,genre,drama,.3\nx,genre,western,.4",
    )
    assert set(genres(films.recommend_contents("x", method="okm"))) == {"western"}
    wanted = {"horror": 1, "comedy": 2, "drama": 3, "western": 4}
    assert Counter(genres(films.recommend_contents("x", mix="genre"))) == wanted
    first = films.recommend_contents("x", mix="genre", limit=5)
    assert (
        Counter(genres(first) + genres(films.recommend_contents("x", mix="genre", limit=5, cursor=first.next)))
        == wanted
    )


def test_neither_variety_nor_chance_brings_in_a_disliked_kind(films, load):
    load("preferences", "user,field,value,weight\nx,genre,drama,1\nx,genre,comedy,-0.3")
    mixed = genres(films.recommend_contents("x", mix="genre"))
    assert mixed.count("drama") == 7 and "comedy" not in mixed
    assert "comedy" not in genres(films.recommend_contents("x", explore=1, limit=20, method="okm"))


def picked(answer):
    return [result.id for result in answer.results if any(reason.signal == "exploration" for reason in result.reasons)]


def test_exploration_takes_its_share_and_is_seeded_by_the_request(cinema):
    plain, answer = (
        cinema.recommend_contents("ann", time=NOON),
        cinema.recommend_contents("ann", time=NOON, explore=0.3),
    )
    assert len(picked(answer)) == 3 and not set(picked(answer)) & set(ids(plain))
    assert [id for id in ids(answer) if id not in picked(answer)] == ids(plain)[:7]
    assert ids(answer)[0] == ids(plain)[0]
    assert cinema.recommend_contents("ann", time=NOON, explore=0.3) == answer
    assert picked(cinema.recommend_contents("ann", time="2027-01-05T12:00Z", explore=0.3)) != picked(answer)
    singles = [picked(cinema.recommend_contents(f"u{n}", time=NOON, limit=1, explore=0.25)) for n in range(200)]
    assert 30 <= sum(map(len, singles)) <= 70


def test_the_share_is_a_setting_and_boosts_stay_first(tmp_path, write):
    items = [f"{genre}-{n},{genre}" for genre, count in (("jazz", 3), ("rock", 20), ("pop", 20)) for n in range(count)]
    answers = []
    for folder, order in (("one", items), ("other", items[::-1])):
        write(f"{folder}/rules/boost.rq", "CONSTRUCT { ?s okm:boosts genre:jazz } WHERE { ?s context:hour ?hour }")
        with okm.open(tmp_path / folder) as engine:
            engine.import_files("items", write("items.csv", "\n".join(["id,genre", *order])))
            engine.set("explore_share", 1)
            answers.append(engine.recommend_contents("ann", time=NOON, mix="genre"))
            assert not picked(engine.recommend_contents("ann", explore=0))
    assert answers[0] == answers[1]
    assert genres(answers[0])[:3] == ["jazz"] * 3 and len(picked(answers[0])) == 7
