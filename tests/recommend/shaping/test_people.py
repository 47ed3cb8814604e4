"""Groups, visitors, and merging a visitor into a user."""

import pytest

import okm
from tests.conftest import ids, rows, scores
from tests.recommend.shaping.conftest import NOON, every_method, genres


def alone(engine, user, other, **options):
    return scores(engine.recommend_contents(user, with_=[other], together="own", limit=99, time=NOON, **options))


@every_method
def test_a_group_gets_the_mean_or_the_lowest_of_its_members_scores(cinema, method):
    ann, bob = alone(cinema, "ann", "bob", method=method), alone(cinema, "bob", "ann", method=method)
    both = ann.keys() & bob.keys()
    options = {"limit": 99, "time": NOON, "method": method}
    for asker, other in (("ann", "bob"), ("bob", "ann")):
        mean = scores(cinema.recommend_contents(asker, with_=[other], **options))
        assert mean == pytest.approx({id: (ann[id] + bob[id]) / 2 for id in both}, abs=1e-6)
    lowest = scores(cinema.recommend_contents("ann", with_=["bob"], together="least-misery", **options))
    assert lowest == pytest.approx({id: min(ann[id], bob[id]) for id in both}, abs=1e-6)


def test_a_group_gets_nothing_that_any_member_dislikes(films, load):
    films.feedback("bob", item="horror-5", action="dislike")
    load("preferences", "user,field,value,weight\nbob,genre,western,-1\nbob,genre,drama,-0.1\nbob,service,Music,-1")
    answer = films.recommend_contents("ann", with_=["bob"], limit=99)
    assert set(genres(answer)) == {"horror", "comedy", "drama"} and "horror-5" not in ids(answer)
    assert ids(films.recommend_services("ann", with_=["bob"])) == ["Films"]
    assert {"horror-5", "western-1"} <= alone(films, "ann", "bob").keys()


def test_someone_who_is_only_sensed_counts_for_rules_and_not_for_taste(films):
    films.feedback("kid", item="drama-0", action="dislike")
    films.set_context("ann", {"place": "home"}, with_=["kid"], time=NOON)
    sensed = scores(films.recommend_contents("ann", limit=99, time=NOON))
    assert sensed == alone(films, "ann", "kid")
    assert "drama-0" in sensed and "horror-5" not in sensed


def test_a_rule_about_one_member_holds_for_the_group(tmp_path, write):
    write("data/rules/bob.rq", "CONSTRUCT { ?s okm:blocks item:b } WHERE { ?s okm:viewer user:bob }")
    with okm.open(tmp_path / "data") as engine:
        engine.import_files("items", write("items.csv", "id,genre\na,jazz\nb,jazz"))
        engine.import_files("users", write("users.csv", "id,name\nann,Ann\nbob,Bob"))
        assert ids(engine.recommend_contents("ann")) == ["a", "b"]
        assert ids(engine.recommend_contents("ann", with_=["bob"])) == ["a"]


def test_recent_items_count_as_events_would(films):
    options = {"limit": 99, "time": NOON, "method": "okm"}
    visitor = films.recommend_contents(None, recent=["western-1", "gone", "western-2"], **options)
    assert genres(visitor)[:10] == ["western"] * 10 and "western-1" not in ids(visitor)
    assert visitor.notes == ["recent: 'gone' not in the catalogue, and left aside"]
    films.record([{"user": "new", "item": id, "time": NOON} for id in ("western-1", "western-2")])
    assert ids(films.recommend_contents("new", **options)) == ids(visitor)
    assert ids(films.recommend_services(None, recent=["song-1"], method="okm"))[0] == "Music"


def test_merging_moves_everything_in_one_commit_and_leaves_no_trace(films, load):
    films.record([{"user": "cookie", "item": "drama-1"}, {"user": "cookie", "item": "drama-2", "action": "dislike"}])
    load("users", "id,birth_year,group,knows\ncookie,1999,guests,ann|bob\nbob,1980,,cookie")
    load("preferences", "user,field,value,weight\ncookie,genre,drama,1\ncookie,genre,western,1\nann,genre,western,-1")
    films.build_concept_map("personal", user="cookie")
    for user in ("cookie", "ann"):
        films.playlist(user, "evening").take(1)
    assert films.merge_user("cookie", "ann") == {"events": 2, "preferences": 1, "playlists": 1}

    assert b"cookie" not in films.export("nquads")
    assert not films.validate()[1]
    assert not {"drama-1", "drama-2"} & set(ids(films.recommend_contents("ann", limit=99)))
    assert list(films.playlists("ann")) == ["evening", "evening 2"]
    assert rows(films, "SELECT ?y ?g { user:ann okm:birthYear ?y ; okm:memberOf/okm:id ?g }") == [("1980", "guests")]
    load("preferences", "user,field,value,weight\nann,genre,drama,0.5")
    weights = rows(films, "SELECT ?w { ?p okm:heldBy user:ann ; okm:weight ?w } ORDER BY ?w")
    assert weights == [("-1",), ("0.5",)]


def test_merging_into_a_new_id_keeps_the_answers(films):
    before = scores(films.recommend_contents("ann", time=NOON, method="okm"))
    films.merge_user("ann", "a b/c")
    assert scores(films.recommend_contents("a b/c", time=NOON, method="okm")) == before
    for visitor, user, message in (("ann", "bob", "no user 'ann'"), ("bob", "bob", "itself"), ("bob", "", "not empty")):
        with pytest.raises(okm.InputError, match=message):
            films.merge_user(visitor, user)
