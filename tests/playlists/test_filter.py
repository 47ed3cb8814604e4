import random
from collections import Counter
from fractions import Fraction
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

import okm
from okm.playlists.mixer import Mixer
from tests.playlists.conftest import KINDS, NOON, WANTED, shares, stream


@pytest.mark.parametrize("seed", range(3))
def test_the_filter_turns_the_offered_mix_into_the_wanted_one(ann, seed):
    answer = ann.playlist("ann", rate=0.05).take(2000, stream(2000, seed=seed))
    assert 95 <= len(answer.results) <= 105
    assert shares(answer.results) == pytest.approx(WANTED, abs=0.02)
    assert answer.notes == []


def test_a_source_that_runs_short_is_reported(ann):
    (note,) = ann.playlist("ann", rate=0.5).take(2000, stream(2000)).notes
    assert "runs short of genre folk" in note.lower() and "jazz" in note.lower() and "rock" not in note.lower()


@given(st.lists(st.sampled_from([*KINDS, "other"]), max_size=150), st.integers(1, 20))
def test_each_decision_is_the_papers_inequality(source, twentieths):
    wanted, rate = dict(zip(KINDS, WANTED, strict=True)), Fraction(twentieths, 20)
    mixer, matched, delivered = Mixer(float(rate)), Counter(), Counter()
    mixer.want(wanted)
    for seen, kind in enumerate(source, 1):
        matched[kind] += 1
        offered = Fraction(matched[kind], seen)
        due = Fraction(delivered[kind], matched[kind]) - rate * Fraction(str(wanted.get(kind, 0))) / offered < 0
        assert mixer.offer([kind]) == due
        delivered[kind] += due


def test_the_rate_holds_for_items_of_several_kinds_and_on_a_long_stream():
    mixer, choice = Mixer(0.05, window=1000), random.Random(0)
    mixer.want(dict(zip(KINDS, WANTED, strict=True)))
    assert sum(mixer.offer(choice.sample(KINDS, 2)) for _ in range(20_000)) == pytest.approx(1000, rel=0.05)
    assert mixer.seen <= 1000


def test_a_mix_of_many_kinds_does_not_open_with_one_of_each():
    wanted = {"rock": 0.6} | {f"kind {n}": 0.02 for n in range(20)}
    mixer, source = Mixer(0.02), random.Random(0).choices(list(wanted), k=2000)
    mixer.want(wanted)
    assert [kind for kind in source if mixer.offer([kind])][:10].count("rock") >= 5


def test_it_reads_nothing_ahead(ann):
    rows = stream(2000)
    source = iter(rows)
    last = list(islice(ann.playlist("ann").filter(source), 20))[-1]
    assert rows[rows.index(next(source)) - 1] is last.outputs["record"]


def test_a_sudden_change_is_noticed_once_and_a_steady_source_is_not(ann):
    playlist = ann.playlist("ann")
    list(playlist.filter(stream(20_000)))
    assert playlist.changes == []
    during = list(playlist.filter(stream(2000, (0.3, 0.1, 0.1, 0.5), seed=1)))
    (rise,) = [change for change in playlist.changes if change.after > change.before]
    assert rise.kind.lower() == "genre folk" and rise.before < 0.07 and rise.after > 0.35
    assert rise.text in playlist.notes
    assert shares(during) == pytest.approx(WANTED, abs=0.03)


def test_nothing_is_delivered_outside_its_lifetime(songs, load):
    load("items", "id,available_until\nrock-0,2027-01-04T11:00Z")
    source = [
        "rock-0",
        {"id": "rock-0", "available_until": "2030-01-01"},
        {"id": "old", "genre": "pop", "available_until": NOON},
        {"id": "early", "genre": "pop", "available_from": "2027-01-05"},
        {"id": "today", "genre": "jazz", "available_until": "2027-01-04"},
        "unheard of",
    ]
    answer = songs.playlist("ann", time=NOON, rate=1).take(10, source)
    assert [result.id for result in answer.results] == ["today"]
    assert [note[:12] for note in answer.notes] == ["4 items were", "1 item was n"]


def test_a_lifetime_that_ends_during_a_stream_counts_at_once(songs, load, monkeypatch):
    from datetime import UTC, datetime

    class Clock(datetime):
        at = datetime(2027, 1, 4, 10, 59, 50, tzinfo=UTC)

        @classmethod
        def now(cls, zone=None):
            return cls.at.astimezone(zone)

    load("items", "id,available_until\nrock-0,2027-01-04T11:00Z\npop-0,2027-01-04T11:00Z")
    monkeypatch.setattr("okm.knowledge.context_facts.datetime", Clock)
    monkeypatch.setattr("okm.playlists.player.time", lambda: Clock.at.timestamp())
    results = songs.playlist("ann", rate=1).filter(["rock-0", "pop-0", "jazz-0"])
    assert next(results).id == "rock-0"
    Clock.at = datetime(2027, 1, 4, 11, tzinfo=UTC)
    assert [result.id for result in results] == ["jazz-0"]


def test_policies_and_filters_hold_for_rows_that_the_catalogue_lacks(ann, load):
    load("users", "id,birth_year\nkid,2019")
    load("preferences", "user,field,value,weight\nann,genre,metal,-1")
    source = [
        {"id": "adult", "genre": "rock", "min_age": 18},
        {"id": "unrated", "genre": "pop"},
        {"id": "disliked", "genre": ["jazz", "Metal"], "min_age": 0},
        {"id": "fine", "Genre": "FOLK", "min_age": "0"},
    ]

    def delivered(**options):
        return [result.id for result in ann.playlist("ann", rate=1, time=NOON, **options).filter(source)]

    assert delivered() == ["adult", "unrated", "fine"]
    assert delivered(with_=["kid"]) == ["fine"]
    assert delivered(only={"genre": "pop|folk"}, exclude=["fine"]) == ["unrated"]
    assert delivered(without={"genre": "pop"}) == ["adult", "fine"]


def test_the_catalogue_plays_in_the_wanted_mix_to_its_end_without_repeats(songs):
    results = list(songs.playlist("ann", time=NOON))
    assert shares(results[:50]) == pytest.approx(WANTED, abs=0.03)
    assert len({result.id for result in results}) == len(results) == 120


def test_with_nothing_known_the_source_passes_at_the_rate(engine):
    answer = engine.playlist("new", rate=0.1).take(1000, stream(1000))
    assert len(answer.results) == 100 and answer.notes[0].startswith("cold start")
    assert engine.playlist("new").take().results == []


def test_bad_input_is_refused_and_loses_nothing(ann):
    for options, message in (
        ({"rate": 5}, "from 0.0001 to 1"),
        ({"mix": "gnre"}, "'genre'"),
        ({"mod": "sad"}, "'mood'"),
    ):
        with pytest.raises(okm.InputError, match=message):
            ann.playlist("ann", **options)
    for bad, message in ((7, "neither an id"), ({"id": "x", "available_until": "soon"}, "available_until")):
        playlist = ann.playlist("ann")
        with pytest.raises(okm.InputError, match=f"item 2 of the source: .*{message}"):
            playlist.take(10, [{"id": "good", "genre": "rock"}, bad])
        assert [result.id for result in playlist.take(10, []).results] == ["good"]
