"""What holds under the blend in the smallest workspaces."""

import pytest

import okm
from tests.conftest import ids, scores
from tests.recommend.blend.conftest import FILMS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MORNING, EVENING = "2027-01-11T08:00", "2027-01-11T21:00"


def contents(engine, user, **options):
    return checked(engine.recommend_contents(user, method="blend", **options))


def services(engine, user, **options):
    return checked(engine.recommend_services(user, method="blend", **options))


def checked(answer):
    for result in answer.results:
        assert sum(reason.contribution for reason in result.reasons) == pytest.approx(result.score, abs=1e-9)
        assert len([reason for reason in result.reasons if reason.signal not in ("stated", "dislike")]) <= 5
    return answer


def texts(result):
    return [reason.text for reason in result.reasons]


def routine(load, days=5):
    rows = [f"ada,{service},2027-01-{day + 4:02}T{hour}" for day in range(days) for service, hour in HABITS]
    load("events", "\n".join(["user,service,time", *rows]))


HABITS = (("News", "08:00"), ("TV", "21:00"))


def test_opposite_likes_give_opposite_next_answers(films):
    films.feedback("ada", item="h1", action="like")
    films.feedback("ben", item="c1", action="like")
    assert ids(contents(films, "ada"))[:2] == ["h2", "h3"]
    assert ids(contents(films, "ben"))[:2] == ["c2", "c3"]
    assert "genre horror, like h1, which you liked" in texts(contents(films, "ada").results[0])


def test_each_hour_has_its_own_habit(engine, load):
    routine(load)
    morning = services(engine, "ada", time=MORNING)
    assert ids(morning) == ["News", "TV"]
    assert ids(services(engine, "ada", time=EVENING)) == ["TV", "News"]
    assert {"chosen 5 of 10 times", "chosen 5 of 5 times around 08:00"} <= set(texts(morning.results[0]))


def test_example_1_of_moon_2009(engine, load):
    load("items", "id,service,genre\nmatch,TV,sport\nfinal,TV,sport\nbake,TV,cooking\nbrief,News,")
    days = [f"2027-01-0{day}" for day in (4, 5, 6)]
    events = [f"ada,TV,,{day}T18:30,home\nada,News,,{day}T07:30,home\nada,Mail,,{day}T14:00,work" for day in days]
    load("events", "\n".join(["user,service,item,time,place", *events, "ada,TV,match,2027-01-07T18:30,home"]))
    home = {"time": "2027-01-08T18:30", "context": {"place": "home"}}
    answer = engine.recommend("ada", method="blend", **home)
    assert (answer.services[0].id, ids(answer)) == ("TV", ["final", "bake"])
    assert ids(services(engine, "ada", time="2027-01-08T07:30", context={"place": "home"}))[0] == "News"
    engine.feedback("ada", item="final", **home)
    assert ids(contents(engine, "ada", service="TV", **home)) == ["bake"]


def test_a_named_daypart_beats_the_clock(engine, load):
    routine(load)
    assert ids(services(engine, "ada", time=MORNING, context={"daypart": "evening"}))[0] == "TV"


def test_context_can_be_switched_off(engine, load):
    routine(load)
    off = [scores(services(engine, "ada", time=time, contexts=())) for time in (MORNING, EVENING)]
    assert off[0] == pytest.approx(off[1], abs=0.05)
    assert ids(services(engine, "ada", time=MORNING, contexts=["hour"]))[0] == "News"


def test_events_without_times_teach_by_their_context(engine, load):
    load("events", "user,service,place,weekday\n" + "ada,TV,home,sunday\nada,Mail,work,monday\n" * 4)
    assert ids(services(engine, "ada", context={"place": "home"}, time="2027-01-13"))[0] == "TV"
    assert ids(services(engine, "ada", context={"place": "work"}, time="2027-01-13"))[0] == "Mail"
    assert ids(services(engine, "ada", time="2027-01-10"))[0] == "TV"


def test_a_row_with_a_count_stands_for_that_many_uses(engine, load):
    load("events", "user,service,count\nada,TV,200\n" + "ada,News,1\n" * 8)
    first = services(engine, "ada").results[0]
    assert (first.id, texts(first)[0]) == ("TV", "chosen 200 of 208 times")


def test_a_kind_follows_the_mood_to_unseen_films(films, load):
    load("events", "user,item,mood\nada,h1,curious\nada,c1,sad\nada,h2,curious\nada,c2,sad")
    assert ids(contents(films, "ada", context={"mood": "curious"}))[0] == "h3"
    assert ids(contents(films, "ada", context={"mood": "sad"}))[0] == "c3"


@pytest.mark.parametrize("verdict", [{"action": "dislike"}, {"rating": 1}])
@pytest.mark.parametrize("watched", [False, True])
def test_a_disliked_film_goes_and_its_kind_falls(films, verdict, watched):
    if watched:
        films.feedback("ada", item="h1")
    films.feedback("ada", item="h1", **verdict)
    answer = contents(films, "ada")
    assert ids(answer) == ["c1", "c2", "c3", "d1", "d2", "h2", "h3"]
    assert texts(answer.results[-1]) == ["genre horror, like h1, which was turned down"]


def test_an_unknown_user_gets_what_others_like(films, load):
    load("events", "user,item,action\nada,d2,like\nben,d2,select\nben,c3,select\nada,h1,dislike\nben,h1,dislike")
    found = ids(contents(films, "stranger"))
    assert (found[:2], found[-1]) == (["d2", "c3"], "h1")
    films.feedback("stranger", item="d2")
    assert "d2" not in ids(contents(films, "stranger"))


def test_a_visitor_is_ranked_by_the_recent_items(films):
    assert ids(contents(films, None, recent=["d1"]))[0] == "d2"
    assert ids(contents(films, None, recent=["h1"]))[0] == "h2"


@pytest.mark.parametrize("length", [3, 400])
def test_stated_preferences_hold_at_any_length_of_history(engine, load, length):
    load("events", "user,service\nben,Radio\n" + "ada,TV\n" * length + "ada,News\n")
    assert ids(services(engine, "ada")) == ["TV", "News", "Radio"]
    load("preferences", "user,field,value,weight,place\nada,service,Radio,1,car\nada,service,TV,-1,work")
    assert ids(services(engine, "ada", context={"place": "home"})) == ["TV", "News", "Radio"]
    assert ids(services(engine, "ada", context={"place": "car"}))[0] == "Radio"
    assert ids(services(engine, "ada", context={"place": "work"}))[-1] == "TV"


def test_a_stated_liking_reaches_past_the_shortlist(engine, load):
    load("items", "id,genre\nzither,folk\n" + "".join(f"a{number},pop\n" for number in range(600)))
    load("events", "user,item\nada,a1\nada,a2")
    assert "zither" not in ids(contents(engine, "ada"))
    load("preferences", "user,field,value,weight\nada,genre,folk,1")
    assert ids(contents(engine, "ada"))[0] == "zither"
    load("preferences", "user,field,value,weight\nada,genre,folk,0\nada,genre,pop,-1")
    assert ids(contents(engine, "ada"))[0] == "zither"


def test_habit_shrinks_toward_the_group_and_then_everyone(engine, load):
    load("users", "id,group\nada,students\nnew,students\nloner,")
    load("events", "user,service\n" + "ada,Music\n" * 6 + "ben,News\n" * 12)
    assert ids(services(engine, "loner"))[0] == "News"
    assert texts(services(engine, "new").results[0])[0] == "others in the group chose it 6 of 6 times"
    engine.record([{"user": "new", "service": "News", "id": str(number)} for number in range(5)])
    assert ids(services(engine, "new"))[0] == "News"


def test_a_new_user_starts_from_the_groups_preferences(films, load):
    load("users", "id,group\nnew,students")
    load("preferences", "group,field,value,weight\nstudents,genre,drama,0.8")
    assert ids(contents(films, "new"))[:2] == ["d1", "d2"]


def test_few_available_items_are_still_ranked_by_taste(engine, load):
    gone = "".join(f"a{number},jazz,2020-01-01T00:00Z\n" for number in range(900))
    load("items", "id,genre,available_until\n" + gone + "".join(f"b{n},pop,\n" for n in range(40)) + "z,jazz,")
    engine.feedback("ada", item="a1")
    assert ids(contents(engine, "ada"))[0] == "z"


def test_places_near_the_users_own_come_first_unless_they_say_where_they_are(engine, load):
    load("items", "id,latitude,longitude\nhome,48,11\nfar,52.5,13.4\nnear,48.002,11\nnowhere,,")
    engine.feedback("ada", item="home")
    first = contents(engine, "ada").results[0]
    assert (first.id, texts(first)) == ("near", ["220 m from home"])
    assert ids(contents(engine, "ada", context={"latitude": 52.5, "longitude": 13.4}))[0] == "far"


def test_an_interest_is_carried_to_another_service(engine, load):
    engine.set("blend.concept-map", 2)
    load("items", "id,service,genre,topic\nmatch,TV,football,\nrecipes,Books,,cooking\ntactics,Books,,football")
    engine.feedback("ada", item="match", action="like")
    first = contents(engine, "ada", service="Books").results[0]
    assert first.id == "tactics"
    assert "concept-map" in [reason.signal for reason in first.reasons]


def test_another_method_joins_with_its_weight(films):
    films.feedback("ada", item="h1", action="like", time=MORNING)
    alone, guest = (scores(films.recommend_contents("ada", method=name, time=EVENING)) for name in ("blend", "okm"))
    films.set("blend.okm", 2)
    assert guest["h2"] > 0
    assert scores(contents(films, "ada", time=EVENING))["h2"] == pytest.approx(alone["h2"] + 2 * guest["h2"], abs=1e-4)


def test_a_workspace_query_joins_once_it_has_a_weight(tmp_path, write):
    write("ws/queries/staff-picks.rq", 'SELECT ?item ?score { ?item okm:id "d2" BIND (1.5 AS ?score) }')
    with okm.open(tmp_path / "ws") as engine:
        engine.import_files("items", write("items.csv", FILMS))
        assert ids(contents(engine, "ada"))[0] == "c1"
        engine.set("blend.staff-picks", 2)
        first = contents(engine, "ada").results[0]
        assert (first.id, first.score, first.reasons[0].signal) == ("d2", 3, "staff-picks")
        (tmp_path / "ws/queries/staff-picks.rq").unlink()
        assert "blend.staff-picks has a weight, but is left out" in contents(engine, "ada").notes[0]


def test_a_rating_lifts_its_kind_by_its_size(films):
    lifts = []
    for rating in (2, 3, 5):
        films.feedback(f"u{rating}", item="h1", rating=rating)
        found = scores(contents(films, f"u{rating}"))
        lifts.append(found["h2"] - found["c1"])
    assert 0 == lifts[0] < lifts[1] < lifts[2]


@pytest.mark.parametrize("rating", [2, 3])
def test_one_loved_film_outweighs_lukewarm_ones(films, load, rating):
    load("events", f"user,item,rating\nada,c1,5\nada,h1,{rating}\nada,h2,{rating}")
    assert ids(contents(films, "ada"))[:2] == ["c2", "c3"]


@pytest.mark.parametrize(("field", "value", "name"), [("genre", "drama", "genre drama"), ("item", "d1", "d1")])
def test_a_stated_liking_for_contents_leads_to_their_service(films, load, field, value, name):
    load("items", "id,service,genre\ns1,Music,pop\ns2,Music,pop")
    load("events", "user,item\nben,s1\nben,s2")
    load("preferences", f"user,field,value,weight\nnew,{field},{value},1\nben,{field},{value},1")
    answer = films.recommend("new", method="blend")
    assert (answer.services[0].id, ids(answer)[0]) == ("Films", "d1")
    assert f"a stated liking for {name} (+1), which it offers" in texts(services(films, "new").results[0])
    assert ids(services(films, "ben"))[0] == "Music"


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id,series", "{0}-S01E{1},{0}"),
        ("id,series,title", "{0}{2},{0},Part {1}"),
        ("id,series,episode", "{0}{2},{0},{1}"),
    ],
)
def test_the_next_episode_comes_first(engine, load, header, row):
    rows = {(name, number): row.format(name, number, 99 - number) for name in "as" for number in range(1, 13)}
    load("items", "\n".join([header, *rows.values()]))
    episode = {number: rows["s", number].split(",")[0] for number in range(1, 13)}
    load("events", "\n".join(["user,item", *(f"ada,{episode[number]}" for number in (1, 2, 3))]))
    answer = contents(engine, "ada")
    assert [id for id in ids(answer) if id[0] == "s"] == [episode[number] for number in range(4, 9)]
    assert texts(answer.results[0])[0].startswith("the next episode after ")
    engine.feedback("ada", item=episode[4], action="dislike")
    assert not any("next episode" in text for result in contents(engine, "ada").results for text in texts(result))


def test_a_lone_users_reasons_do_not_speak_of_other_people(engine, load):
    load("items", "id,service\na,Music\nb,Music\nc,Music")
    load("events", "user,item,place\n" + "ada,a,home\nada,b,car\n" * 3)
    answers = [step(engine, "ada", context={"place": "home"}) for step in (contents, services)]
    said = [text for answer in answers for result in answer.results for text in texts(result)]
    assert "goes with b in the user's own history" in said
    assert not [text for text in said if "people" in text or "everyone" in text]


def test_a_carried_interest_is_told_once_and_plainly(engine, load):
    engine.set("blend.concept-map", 2)
    load("items", "id,service,genre,topic\nsong,Music,jazz,\nbook,Books,,music\nother,Books,,cooking")
    engine.feedback("ada", item="song", action="like")
    (text,) = [
        each.text
        for each in contents(engine, "ada", service="Books").results[0].reasons
        if each.signal == "concept-map"
    ]
    assert ";" not in text
    assert text.endswith(("an interest in music", "an interest in jazz", "among others"))


def test_a_share_of_use_says_whether_it_is_much_or_little(engine):
    engine.record([{"user": f"u{at}", "service": "TV" if at else "Radio"} for at in range(10)])
    results = engine.recommend_services("new").results
    assert [reason.text for result in results for reason in result.reasons if reason.signal == "popularity"] == [
        "used more than the average service, with 90% of everyone's use",
        "used less than the average service, with 10% of everyone's use",
    ]


def test_a_habit_outweighs_a_few_streets_but_not_another_town(engine, load):
    load("items", "id,latitude,longitude\nusual,48,11\nnext-door,48.01,11\naway,52.5,13.4")
    engine.record([{"user": "ada", "item": "usual", "time": f"2026-01-{day:02}T12:00Z"} for day in range(1, 9)])
    for (latitude, longitude), first in (((48.01, 11), "usual"), ((52.5, 13.4), "away")):
        assert ids(contents(engine, "ada", context={"latitude": latitude, "longitude": longitude}))[0] == first
