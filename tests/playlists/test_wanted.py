"""Moods, feedback that fades, and where a new user starts."""

from itertools import islice
from math import log2

import pytest

from tests.conftest import ids, rows, scores
from tests.playlists.conftest import NOON, shares, stream


def wanted(engine, user="ann", time=NOON, **options):
    return {kind.lower(): share for kind, share in engine.playlist(user, time=time, **options).wanted.items()}


def doublings(engine, **options):
    """Of jazz against pop, from the stated 3 to 2."""
    mix = wanted(engine, **options)
    return log2(mix["genre jazz"] / mix["genre pop"] / 1.5)


def test_a_mood_selects_the_profile_even_in_mid_stream(ann, load):
    load("preferences", "user,field,value,weight,mood\nann,genre,rock,0.5,sad\nann,genre,pop,0.5,sad")
    assert wanted(ann, mood="sad") == wanted(ann, context={"Mood": "SAD"}) == {"genre pop": 0.5, "genre rock": 0.5}
    assert "did you mean 'calm'" in ann.playlist("ann", mood="clam").notes[0]
    playlist = ann.playlist("ann", mood="calm")
    results = playlist.filter(stream(10_000))
    assert shares(islice(results, 100)) == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.03)
    playlist.mood = "sad"
    assert shares(islice(results, 20)) == pytest.approx([0.5, 0.5, 0, 0], abs=0.06)


def test_each_kind_of_feedback_moves_its_own_mood_at_once(songs):
    effects = {"bad": -1, "poor": -0.5, "okay": 0, "good": 0.5, "great": 1, "skip": -0.5, "replay": 0.5, "finish": 0}
    for n, (reaction, effect) in enumerate(effects.items()):
        songs.playlist("ann", mood=f"mood {n}", time=NOON).feedback("jazz-0", reaction)
        assert doublings(songs, mood=f"mood {n}") == pytest.approx(effect), reaction
    assert doublings(songs, mood="calm") == pytest.approx(0)
    assert len(rows(songs, "SELECT ?e { ?e a okm:Event ; okm:situation/context:mood [] }")) == len(effects)


def test_feedback_fades_with_the_half_life(songs):
    songs.feedback("ann", item="jazz-0", action="like", time=NOON, context={"mood": "calm"})
    assert doublings(songs, mood="calm", time="2027-01-05T12:00Z") == pytest.approx(0.5)
    assert doublings(songs, mood="calm", time="2027-03-01T12:00Z") == pytest.approx(0)
    songs.set("mix.feedback_half_life_hours", 12)
    assert doublings(songs, mood="calm", time="2027-01-05T12:00Z") == pytest.approx(0.25)


def test_feedback_on_a_row_counts_for_the_rest_of_its_stream(ann):
    playlist = ann.playlist("ann", time=NOON)
    results = playlist.filter(stream(5000, note="anything"))
    playlist.feedback(next(result for result in results if result.id.startswith("rock")), "great")
    assert shares(islice(results, 200))[0] == pytest.approx(0.2 / 1.1, abs=0.02)


def test_liking_a_kind_outside_the_mix_brings_it_in_for_a_while(songs, load):
    load("items", "id,service,genre\nblues-0,Music,blues")
    songs.playlist("ann", time=NOON).feedback("blues-0", "great")
    assert wanted(songs)["genre blues"] == pytest.approx(0.1 / 1.1)
    assert "genre blues" not in wanted(songs, time="2027-03-01T12:00Z")


def test_a_new_user_starts_from_the_group_and_moves_to_their_own_mix(songs, load):
    load("users", "id,group\nnew,students")
    load("preferences", "group,field,value,weight\nstudents,genre,rock,0.75\nstudents,genre,pop,0.25")
    assert wanted(songs, "new") == {"genre rock": 0.75, "genre pop": 0.25}
    songs.record([{"user": "new", "item": f"jazz-{n}"} for n in range(10)])
    assert wanted(songs, "new") == {"genre jazz": 0.5, "genre rock": 0.375, "genre pop": 0.125}


def test_a_mix_is_learned_for_each_mood(songs):
    songs.record(
        [
            {"user": "bob", "item": f"{k}-{n}", "mood": m}
            for k, m in (("jazz", "calm"), ("rock", "sad"))
            for n in range(9)
        ]
    )
    assert next(iter(wanted(songs, "bob", mood="calm"))) == "genre jazz"
    assert ids(songs.recommend_contents("bob", method="lyrictime", context={"mood": "sad"}))[0].startswith("rock")


def test_the_method_scores_an_item_by_its_share_of_the_mix(songs, load):
    load("items", "id,service,genre\nboth,Music,folk|pop")
    found = scores(songs.recommend_contents("ann", method="lyrictime", limit=200))
    assert [found[id] for id in ("both", "folk-0", "rock-0")] == pytest.approx([0.6, 0.4, 0.1])
    assert scores(
        songs.recommend_contents("ann", method="lyrictime", only={"genre": "pop"}, without={"genre": "rock"}, limit=1)
    ) == {"both": 0.6}


def test_a_stated_mix_of_which_the_service_has_nothing_gives_way(songs, load):
    load("items", "id,service,genre\ncrime-0,TV,crime\ncomedy-0,TV,comedy")
    songs.feedback("ann", item="jazz-0", action="like", time=NOON)
    playlist = songs.playlist("ann", service="TV", time=NOON)
    answer = playlist.take(2)
    assert sorted(result.id for result in answer.results) == ["comedy-0", "crime-0"]
    assert playlist.wanted == {"genre comedy": 0.5, "genre crime": 0.5}
    assert "the stated mix is not used" in answer.notes[0]
    # A source of its own may well have those kinds.
    playlist.take(1, stream(100, service="TV"))
    assert playlist.wanted.keys() == {"genre rock", "genre pop", "genre jazz", "genre folk"}
