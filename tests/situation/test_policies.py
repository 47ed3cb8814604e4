"""A block holds in every method and every fallback, and `explain` says which rule made it."""

import json
from contextlib import nullcontext

import pytest
from typer.testing import CliRunner

import okm
from okm.cli.app import app
from okm.recommend.methods.registry import BUILT_IN
from tests.conftest import ids, rows
from tests.situation.conftest import MONDAY

ITEMS = """
id,service,genre,min_age
cartoon,TV,comedy,0
quiz,TV,comedy,8
slasher,TV,slasher,18
unrated,TV,drama,
clip,TV,drama,0
song,Music,jazz,0
tour,Museum,art,0
"""
EVERYTHING = {"cartoon", "quiz", "slasher", "unrated", "clip", "song"}
KNOWLEDGE = """
genre:slasher skos:broader genre:horror . genre:horror a okm:Descriptor .
place:gallery a okm:Location ; okm:id "gallery" .
place:hall a okm:Location ; okm:id "hall" ; okm:within place:gallery .
service:Museum okm:availableAt place:gallery .
network:lte a okm:Network ; okm:id "lte" ; okm:isMetered true .
:a a okm:SparqlRule ; rdfs:label "no-video-when-metered" ; okm:construct
    "CONSTRUCT { ?s okm:blocks modality:video } WHERE { ?s context:network ?n . ?n a okm:MeteredNetwork }" .
:b a okm:SparqlRule ; rdfs:label "gentle-when-sad" ; rdfs:comment "Be kind." ; okm:construct
    '''CONSTRUCT { ?s okm:blocks genre:horror , item:quiz , service:Music ;
                     okm:boosts genre:art , item:quiz , item:clip }
       WHERE { ?s context:mood mood:sad }''' .
"""


@pytest.fixture
def catalogue(household, load):
    load("items", ITEMS)
    load("variants", "item,modality,url,kbps\nclip,video,v,800\ncartoon,video,v,800\ncartoon,text,t,1")
    load("rdf", KNOWLEDGE)
    liked = "\n".join(
        f"{user},{item},like" for user in "uvw" for item in ("slasher", "unrated", "quiz", "tour", "song")
    )
    load("events", f"user,item,action\n{liked}\nben,song,like")
    return household


@pytest.mark.parametrize("method", BUILT_IN)
def test_a_block_holds(catalogue, method):
    for options, barred in [
        ({}, {"tour"}),
        ({"with_": ["cleo"]}, {"tour", "slasher", "unrated"}),
        ({"with_": ["cleo", "zed"]}, {"tour", "slasher", "unrated", "quiz"}),
        ({"context": {"mood": "sad"}}, {"tour", "slasher", "quiz", "song"}),
        ({"context": {"network": "lte", "place": "hall"}}, {"clip"}),
    ]:
        # One with a history, one with none, and a stranger: the last two are served by fallbacks.
        for user in ("ben", "ada", "newcomer"):
            asked = {"time": MONDAY, "method": method, **options}
            offered = set(ids(catalogue.recommend_contents(user, **asked)))
            assert offered - {"song"} == (EVERYTHING | {"tour"}) - barred - {"song"}, (user, options)
            assert not barred & offered
            assert not barred & set(ids(catalogue.recommend(user, limit=1, **asked)))
            for service in ("TV", "Music", "Museum"):
                assert not barred & set(ids(catalogue.recommend_contents(user, service=service, limit=2, **asked)))
            services = ids(catalogue.recommend_services(user, **asked))
            assert ("Museum" in services) == ("tour" not in barred)
            assert ("Music" in services) == ("song" not in barred)
    sad = catalogue.recommend_contents("ben", context={"mood": "sad"}, method=method, limit=1)
    assert ids(sad) == ["clip"]
    assert sum(reason.contribution for reason in sad.results[0].reasons) == pytest.approx(sad.results[0].score)


def test_a_blocked_modality_leaves_the_other_forms(catalogue):
    answer = catalogue.recommend_contents("ada", context={"network": "lte"})
    assert {found.id: found.delivery.modality for found in answer.results if found.delivery} == {"cartoon": "text"}


def test_a_child_who_is_sensed_counts_whatever_the_request_says_of_company(catalogue):
    catalogue.set_context("cleo", {"place": "home"}, time=MONDAY)
    for options in ({}, {"with_": ["ben"]}, {"context": {"place": "home", "companion": "alone"}}):
        asked = {"time": MONDAY, "context": {"place": "home"}, **options}
        assert "slasher" not in ids(catalogue.recommend_contents("ada", **asked))
    assert "slasher" in ids(catalogue.recommend_contents("ada", time=MONDAY, context={"place": "park"}))
    assert "slasher" in ids(catalogue.recommend_contents("finn", time=MONDAY, context={"place": "home"}))


def test_the_operator_can_allow_unrated_items(tmp_path, write):
    write("data/rules/unrated.ttl", "")
    with okm.open(tmp_path / "data") as engine:
        engine.import_files("users", write("users.csv", "id,age\ncleo,9"))
        engine.import_files("items", write("items.csv", ITEMS))
        assert set(ids(engine.recommend_contents("cleo"))) == EVERYTHING - {"slasher"} | {"tour"}


def test_a_conditional_preference_holds_in_its_situation_alone(catalogue, load, schedule):
    table = (
        "user,field,value,weight,daypart,weekpart,activity\nada,genre,drama,1,morning,weekday,\nada,genre,drama,1,,,Gym"
    )
    load("preferences", table)
    schedule("SUMMARY:gym DTSTART:20270110T200000Z DURATION:PT1H")

    def counts(time):
        found = catalogue.explain("ada", "clip", time=f"2027-01-{time}", method="okm").result
        return any(reason.signal == "stated" for reason in found.reasons)

    assert [counts(time) for time in ("04T08:00", "04T19:00", "09T08:00", "10T20:30")] == [True, False, False, True]


def chain(grounds):
    return [link for own in grounds for link in [(own.fact, own.rule or own.origin), *chain(own.because)]]


def test_explain_goes_down_to_the_facts(catalogue):
    catalogue.set_context("ada", {"place": "home", "network": "lte", "mood": "sad"}, time=MONDAY)
    catalogue.set_context("cleo", {"place": "home"}, time=MONDAY)

    def barred(item=None, **options):
        found = catalogue.explain("ada", item, time=MONDAY, **options)
        assert (found.shown, found.rank) == (False, None)
        return {cause.name: dict(chain(cause.because)) for cause in found.barred}

    age = {"okm:viewerAge 8": "cleo's profile; present by cleo's stored context: also at home"}
    assert barred("slasher") == {
        "age": {"its minimum age is 18": "catalogue", "okm:ageLimit 8": "age-limit", **age},
        "blocked": {"okm:blocks horror": "gentle-when-sad", "mood sad": "stored context"},
    }
    assert barred("unrated") == {"unrated": {"okm:blocks unrated": "no-unrated-for-children", **age}}
    form = barred("clip")["form"]
    assert form["okm:blocks video"] == "no-video-when-metered"
    assert form["lte okm:isMetered true"] == "stated"
    assert "bandwidth_kbps 100" in barred("clip", context={"network": "wifi", "bandwidth_kbps": 100})["form"]
    assert barred(service="Museum")["blocked"]["okm:blocks Museum"] == "service-only-where-available"
    assert barred("cartoon", exclude=["cartoon"], service="Music").keys() == {"excluded", "service"}
    assert barred("slasher", with_=["zed"])["age"]["okm:viewerAge 7"] == "zed's profile"


@pytest.mark.parametrize("method", BUILT_IN)
def test_explain_agrees_with_the_answer(catalogue, method):
    asked = {"time": MONDAY, "method": method, "service": "TV"}
    results = catalogue.recommend_contents("ben", **asked).results
    for rank, result in enumerate(results, 1):
        found = catalogue.explain("ben", result.id, **asked)
        assert (found.shown, found.rank, found.result, found.outranked_by) == (True, rank, result, results[: rank - 1])
    last = catalogue.explain("ben", results[-1].id, limit=1, **asked)
    assert (last.shown, last.rank, last.barred) == (False, len(results), [])
    services = catalogue.recommend_services("ben", time=MONDAY, method=method)
    assert catalogue.explain("ben", **asked).rank == ids(services).index("TV") + 1


def test_explain_names_a_boost_and_refuses_what_is_unknown(catalogue):
    (boost,) = catalogue.explain("ada", "clip", context={"mood": "sad"}).boosted
    assert (boost.rule, boost.meaning) == ("gentle-when-sad", "Be kind.")
    with pytest.raises(okm.InputError, match="did you mean 'clip'"):
        catalogue.explain("ada", "clipp")
    with pytest.raises(okm.InputError, match="name the item or the service"):
        catalogue.explain("ada")


def test_from_the_command_line(catalogue, monkeypatch):
    monkeypatch.setattr(okm, "open", lambda *_, **__: nullcontext(catalogue))

    def run(line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout

    run("context set --user ada place=home --with cleo")
    assert json.loads(run("context show --user ada --json"))["with"] == ["cleo"]
    assert "stored context" in run("situation --user ada")
    assert "by rule age-limit" in run("explain --user ada --item slasher")
    assert run("context clear --user ada") == "cleared\n"
    assert json.loads(run("explain --user ada --item slasher --json"))["shown"]
    assert json.loads(run("explain --user ada --item slasher --only genre=comedy --json"))["barred"]
    assert "Ahead of it" in run("explain --user ben --service TV --limit 1")
    run("feedback --user ada --item quiz --with finn")
    recorded = "SELECT ?user ?id { ?e okm:user/okm:id ?user ; okm:situation/context:companion/okm:id ?id }"
    assert sorted(rows(catalogue, recorded)) == [("ada", "friends"), ("finn", "friends")]
