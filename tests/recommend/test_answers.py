"""What users of recommenders report as faults, with the right results. Each holds by default and for `okm`."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from okm import InputError
from tests.conftest import ids, scores

CATALOGUE = "id,service,genre\n" + "\n".join(
    f"{genre}{n},Films,{genre}" for genre in ("comedy", "horror", "nature") for n in range(9)
)


@pytest.fixture(params=[None, "okm"])
def method(request):
    return request.param


@pytest.fixture
def contents(engine, load, method):
    load("items", CATALOGUE)
    return partial(engine.recommend_contents, method=method)


def test_pages_have_no_repeats_or_gaps_when_items_are_marked_seen(engine, contents):
    shown, cursor = [], None
    for _ in range(3):
        page = contents("u", cursor=cursor)
        shown += ids(page)
        engine.record([{"user": "u", "item": id} for id in ids(page)[::2]])
        cursor = page.next
    assert cursor is None
    assert len(shown) == len(set(shown)) == 27


def test_a_new_users_top_item_goes_once_consumed(engine, load, contents):
    load("events", "user,item\na,nature3\nb,nature3\nb,comedy1")
    assert ids(contents("new"))[0] == "nature3"
    engine.feedback("new", item="nature3")
    assert "nature3" not in ids(contents("new", limit=27))


def test_two_users_with_opposite_likes_at_once(engine, contents):
    def like_then_ask(genre):
        engine.feedback(f"{genre} fan", item=f"{genre}0", action="like")
        return ids(contents(f"{genre} fan", limit=3))

    with ThreadPoolExecutor() as pool:
        horror, comedy = pool.map(like_then_ask, ["horror", "comedy"])
    assert all(id.startswith("horror") for id in horror)
    assert all(id.startswith("comedy") for id in comedy)


@pytest.mark.parametrize("verdict", [{"action": "dislike"}, {"rating": 1}])
def test_a_disliked_film_goes_and_its_kind_falls(engine, load, contents, verdict):
    load("events", "user,item\nu,horror0\nu,comedy0\nu,nature0")
    engine.set("repeats.Films", True)
    engine.feedback("u", item="horror1", **verdict)
    after = ids(contents("u", limit=27))
    assert "horror1" not in after
    assert after.index("horror5") > max(after.index("comedy5"), after.index("nature5"))


def test_a_like_undoes_a_dislike(engine, contents):
    engine.set("repeats.Films", True)
    engine.feedback("u", item="horror1", action="dislike")
    engine.feedback("u", item="horror1", action="like")
    assert "horror1" in ids(contents("u", limit=27))


def test_repeats_are_a_property_of_the_service(engine, load, contents):
    load("items", "id,service\nsong,Tunes\nother song,Tunes")
    load("events", "user,item\nfan,other song\nfan,other song\nfan,other song\nu,song\nu,comedy0")
    engine.feedback("u", item="comedy0", action="finish")
    offered = ids(contents("u", limit=30))
    assert "song" in offered
    assert "comedy0" not in offered
    load("rdf", "service:Tunes okm:allowsRepeats false . service:Films okm:allowsRepeats true .")
    offered = ids(contents("u", limit=30))
    assert "song" not in offered
    assert "comedy0" in offered


def test_music_repeats_until_its_events_say_otherwise(engine, load, method):
    load("events", "user,item,service\nu,song,Music")
    assert ids(engine.recommend_contents("u", method=method)) == ["song"]
    load("events", "user,item,service\n" + "\n".join(f"u,once{n},Music" for n in range(50)))
    answer = engine.recommend_contents("u", method=method)
    assert ids(answer) == []
    assert "51 already used" in answer.notes[0]


def test_a_rewatch_or_two_does_not_bring_back_everyones_films(load, contents):
    load("events", "user,item\nv,horror1\nu,comedy1\nu,comedy1\nu,comedy1")
    assert "horror1" not in ids(contents("v", limit=27))


def test_exclude_leaves_out_and_writes_nothing(engine, contents):
    first, commits = ids(contents("u"))[0], engine.info()["commits"]
    assert first not in ids(contents("u", exclude=[first, "no such id"], limit=27))
    assert ids(contents("u"))[0] == first
    assert engine.info()["commits"] == commits


def test_each_hour_has_its_own_habit(engine, load, method):
    days = [f"2026-03-{day:02}" for day in range(2, 8)]
    load("events", "user,service,time\n" + "\n".join(f"u,News,{day} 08:00\nu,TV,{day} 21:00" for day in days))
    assert ids(engine.recommend_services("u", time="2026-03-09T08:00", method=method))[0] == "News"
    assert ids(engine.recommend_services("u", time="2026-03-09T21:00", method=method))[0] == "TV"


def test_only_what_is_available_is_offered(engine, load, method):
    load("items", "id,available_from,available_until\nold,,2026-05-01\nnew,2026-05-02T12:00Z,\nalways,,")

    def offered(**times):
        return set(ids(engine.recommend_contents("u", method=method, **times)))

    assert offered(time="2026-05-01T23:00Z") == {"old", "always"}
    assert offered(time="2026-05-02T11:00Z") == {"always"}
    assert offered(time="2026-05-02T11:00Z", until="2026-05-02T13:00Z") == {"new", "always"}


def test_ties_break_by_id(contents):
    answer = contents("u", limit=27)
    assert len(set(scores(answer).values())) == 1
    assert ids(answer) == sorted(ids(answer))


@pytest.mark.parametrize(
    ("device", "kbps", "modality"),
    [
        ("video|image|text", 128.4, "video"),
        ("video|image|text", 50, "image"),
        ("video|image|text", 20, "image"),
        ("video|image|text", 4, "image"),
        ("video|image|text", 3.7, "text"),
        ("image|text", 128.4, "image"),
        ("video|audio|text", 20, "audio"),
        ("video|image|text", None, "video"),
    ],
)
def test_bandwidth_and_device_give_the_modality(engine, load, device, kbps, modality):
    load("variants", "item,modality,url\n" + "\n".join(f"i,{m},{m}.bin" for m in ("text", "video", "image", "audio")))
    answer = engine.recommend_contents("u", context={"modalities": device, "bandwidth_kbps": kbps})
    assert answer.situation["modality"] == answer.results[0].delivery.modality == modality


def test_a_form_must_fit_the_bandwidth(engine, load):
    load("variants", "item,modality,url,kbps\ni,video,big,4000\ni,video,small,100\nheavy,video,big,4000")
    answer = engine.recommend_contents("u", context={"bandwidth_kbps": 128.4})
    assert [(result.id, result.delivery.url) for result in answer.results] == [("i", "small")]


def test_notes_tell_what_the_caller_would_miss(engine):
    answer = engine.recommend("u", context={"plaec": "home"})
    assert any("'plaec'" in note and "'place'" in note for note in answer.notes)
    assert any("no services yet" in note for note in answer.notes)
    assert (answer.services, answer.results) == ([], [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"service": "Flims"}, "no service 'Flims'; did you mean 'Films'"),
        ({"time": "soon"}, "time 'soon' is not a date"),
        ({"context": {"bandwidth_kbps": "fast"}}, "bandwidth_kbps 'fast' is not a number"),
        ({"context": {"bandwidth_kbps": -1}}, "at least 0"),
        ({"context": {"modalities": "vidoe"}}, "did you mean 'video'"),
        ({"limit": 0}, "limit must be"),
        ({"exclude": "comedy0"}, "takes a list"),
        ({"cursor": "nonsense"}, "cursor"),
    ],
)
def test_bad_requests_are_refused(contents, options, message):
    with pytest.raises(InputError, match=message):
        contents("u", **options)
