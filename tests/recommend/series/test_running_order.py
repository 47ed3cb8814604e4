"""Series are entered at their beginning and offered one episode at a time."""

from datetime import date

import pytest

from okm.knowledge.catalogue import Catalogue
from okm.model import RequestParams
from okm.recommend.request import resolved
from okm.recommend.series.watch_next import next_episodes


def titles(engine, user="ada", **options):
    results = engine.recommend_contents(user, **options).results
    for result in results:
        assert sum(reason.contribution for reason in result.reasons) == pytest.approx(result.score, abs=1e-6)
    if not options.keys() & {"mix", "explore"}:
        assert [result.score for result in results] == sorted((result.score for result in results), reverse=True)
    return [result.title for result in results]


def id_of(title):
    """The ids sort against the running order."""
    return f"{title[0].lower()}{9999 - int(title[1:])}"


def shows(load, names="AB", episodes=4, **columns):
    """Episodes titled A1, A2 and so on. A further column is given as a function of the title."""
    rows = [f"{name}{number}" for name in names for number in range(1, episodes + 1)]
    cells = [[id_of(row), row, "TV", row[0], row[1:], *(str(of(row)) for of in columns.values())] for row in rows]
    load("items", "\n".join(map(",".join, [["id", "title", "service", "series", "episode", *columns], *cells])))


def watch(engine, *watched, user="ada", **columns):
    engine.record([{"user": user, "item": id_of(title), **columns} for title in watched])


def test_each_series_has_a_turn_before_any_has_a_second(engine, load):
    shows(load)
    load("items", "id,service\nfilm,Movies")
    watch(engine, "B1")
    found = titles(engine)
    assert (found[0], set(found[1:3]), found[3:]) == ("B2", {"A1", "film"}, ["B3", "A2", "B4", "A3", "A4"])


def test_pages_follow_the_same_order(engine, load):
    shows(load, "ABC")
    watch(engine, "B1")
    paged, cursor = [], None
    for _ in range(6):
        answer = engine.recommend_contents("ada", limit=2, cursor=cursor)
        paged, cursor = [*paged, *(result.title for result in answer.results)], answer.next
    assert (paged, cursor) == (titles(engine, limit=20), None)


def test_a_popular_later_episode_brings_its_series_in_at_the_start(engine, load):
    shows(load, "ABCDEFGH", 100)
    for user in "uvwxyz":
        watch(engine, "G77", user=user)
    first = engine.recommend_contents("new", limit=1).results[0]
    assert first.title == "G1"
    assert first.reasons[0].text == "comes next in its series, so it gets the score of the series' best match"
    assert sorted(titles(engine, "new", limit=8)) == [f"{name}1" for name in "ABCDEFGH"]


def test_a_reason_does_not_name_an_episode_that_is_over_age(engine, load):
    shows(load, min_age=lambda title: 18 * (title == "A3"))
    engine.put("users", [{"id": "kid", "birth_year": date.today().year - 8}])
    for user in "uvw":
        watch(engine, "A3", user=user)
    results = engine.recommend_contents("kid").results
    assert (results[0].title, results[0].reasons[0].signal) == ("A1", "order")
    assert "A3" not in " ".join(reason.text for result in results for reason in result.reasons)


@pytest.mark.parametrize(
    "options", [{"mix": "genre"}, {"explore": 0.7}, {"with_": ["bob"]}, {"without": {"genre": "x"}}]
)
def test_list_options_keep_to_the_order(engine, load, options):
    shows(load, "ABCDEFGH", 9, genre=lambda title: "x" if title[0] < "C" else "y")
    watch(engine, "A1", user="bob", action="skip", played_seconds=1)
    watch(engine, "H7", user="eve")
    assert [title[1:] for title in titles(engine, limit=5, **options)] == ["1"] * 5


def test_what_cannot_be_had_is_passed_over_but_what_does_not_fit_is_not(engine, load):
    ended = {"A1": "2020-01-01"}
    shows(load, available_until=lambda title: ended.get(title, ""), duration_seconds=lambda t: 600 + 3000 * (t == "B1"))
    assert titles(engine, context={"minutes_free": 20}) == ["A2", "A3", "A4"]
    assert titles(engine, only={"episode": ">=3"}) == ["A3", "B3", "A4", "B4"]


def test_a_series_goes_on_from_the_episode_played_last(engine, load):
    shows(load, "A", 5, duration_seconds=lambda _: 2400)
    watch(engine, "A3")
    watch(engine, "A5", played_seconds=4)
    assert titles(engine) == ["A4", "A5", "A1", "A2"]
    watch(engine, "A4", played_seconds=900)
    assert titles(engine) == ["A4", "A5", "A1", "A2"]
    assert titles(engine, "guest", recent=[id_of("A1")])[0] == "A2"


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ("season,episode", ["1,9", "1,10", "2,1", "0,1"]),
        ("season,episode", ["Season 1,1", "Season 2,1", "Season 10,1", "Specials,1"]),
        ("episode,episode_type", ["1,full", "2,full", "3,full", "1,trailer"]),
        ("episode,created", ["1,2020-03-01", "2,2020-02-01", "3,2020-04-01", ",2019-01-01"]),
        ("episode,air_date", ["1,2020-01-01", "2,2020-02-01", "1,2021-01-01", "2,2021-02-01"]),
        ("year", ["1979", "1986", "1992", "1997"]),
        ("title", ["Zoo S01E02", "Apes S01E10", "Bats S02E01", "Cats S00E01"]),
        ("title", ["Rocky", "Rocky 2", "Rocky 3", "Rocky 10"]),
    ],
)
def test_what_gives_the_order(engine, load, columns, rows):
    load("items", "\n".join([f"id,series,{columns}", *(f"e{9 - at},S,{row}" for at, row in enumerate(rows))]))
    assert [result.id for result in engine.recommend_contents("ada").results] == ["e9", "e8", "e7", "e6"]


def test_digits_in_ids_give_no_order(engine, load):
    load("items", "id,series\na1,S\nb2,S\nc3,S")
    engine.feedback("ada", item="a1", action="finish")
    assert not [
        one for result in engine.recommend_contents("ada").results for one in result.reasons if "next" in one.text
    ]


@pytest.mark.parametrize(
    "links",
    [
        ("items", "id,sequel_of\nb,c\na,b"),
        ("items", "id,followed_by\nc,Second\nb,Third"),
        ("rdf", "item:b okm:sequelOf item:c . item:a okm:sequelOf item:b ."),
        ("rdf", "<urn:x:of> rdfs:subPropertyOf okm:sequelOf . item:b <urn:x:of> item:c . item:a <urn:x:of> item:b ."),
    ],
)
def test_a_film_comes_before_its_sequels(engine, load, links):
    load("items", "id,title,service\nc,First,Movies\nb,Second,Movies\na,Third,Movies\nz,Other,Movies")
    load("events", "user,item\nbob,a\neve,a")
    load(*links)
    assert titles(engine) == ["First", "Other", "Second", "Third"]
    engine.feedback("ada", item="c", action="finish")
    assert titles(engine) == ["Second", "Other", "Third"]


def test_sequel_links_in_a_circle_lose_nothing(engine, load):
    load("items", "id,sequel_of\na,b\nb,a\nc,c\nd,gone")
    assert sorted(titles(engine)) == ["a", "b", "c", "d"]


@pytest.mark.parametrize(
    ("service", "column", "cell", "first"),
    [
        ("TV", "genre", "drama", "d1"),
        ("TV", "genre", "news", "d3"),
        ("News", "genre", "politics", "d3"),
        ("Podcasts", "genre", "comedy", "d3"),
        ("Podcasts", "series_type", "serial", "d1"),
        ("TV", "series_type", "episodic", "d3"),
    ],
)
def test_shows_that_are_not_serial_offer_their_newest(engine, load, service, column, cell, first):
    rows = [f"d{day},{service},Daily,2026-12-0{day},{cell}" for day in (1, 2, 3)]
    load("items", "\n".join([f"id,service,series,created,{column}", *rows]))
    assert titles(engine)[0] == first
    serial = "true" if first == "d3" else "false"
    load("rdf", f"<https://w3id.org/okm/value/series/daily> okm:serial {serial} .")
    assert titles(engine)[0] == {"d1": "d3", "d3": "d1"}[first]


@pytest.mark.parametrize(("media", "first"), [("", "2"), ('<enclosure url="http://e.invalid/{0}.mp3"/>', "3")])
def test_a_feed_offers_its_newest_recording_but_its_best_article(engine, write, media, first):
    entry = "<item><title>{0}</title><guid>e{0}</guid><pubDate>0{0} Dec 2026 06:00 GMT</pubDate>" + media + "</item>"
    feed = f"<rss><channel><title>Daily</title>{''.join(map(entry.format, '123'))}</channel></rss>"
    engine.import_files("feed", write("feed.xml", feed))
    engine.record([{"user": user, "item": "e2", "action": "like"} for user in "uvwxyz"])
    assert titles(engine, time="2026-12-03T07:00Z")[0] == first


def test_other_methods_keep_their_own_order(engine, load):
    shows(load)
    watch(engine, "A3", user="bob")
    assert titles(engine, method="popular")[0] == "A3"


def test_the_next_episodes_are_those_of_the_series_being_followed(engine, load):
    shows(load, "ABCDE", 3, duration_seconds=lambda _: 2400)
    watch(engine, "A1", "B1", "B2", "C3")
    watch(engine, "D1", action="dislike")
    watch(engine, "E1", played_seconds=600)
    with engine.workspace.turn() as knowledge:
        found, title = (
            next_episodes(resolved(knowledge, RequestParams("ada"), engine.workspace.zone), 9),
            knowledge[Catalogue].titles,
        )
    assert [(title[one.previous], title[one.item]) for one in found] == [("B2", "B3"), ("A1", "A2")]


def test_a_real_serial_podcast(engine, shared):
    engine.import_files("feed", shared / "data/feeds/podcast-1865.xml")
    results = engine.recommend_contents("ada", limit=100).results
    assert [result.title.rpartition("| ")[2] for result in results[:26]] == [*map(str, [*range(1, 17), *range(1, 11)])]
    engine.record([{"user": "ada", "item": result.id, "action": "finish"} for result in results[:2]])
    first = engine.recommend_contents("ada").results[0]
    assert first.id == results[2].id
    assert f"the next episode after {results[1].title}" in [reason.text for reason in first.reasons]
