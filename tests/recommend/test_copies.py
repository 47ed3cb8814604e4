import pytest

from tests.conftest import ids

FILMS = """
    id,title,service,genre,imdb_id,min_age,available_until
    ferry-4k,Ferry (4K),Films,Thriller,tt0000012,0,2020-01-01
    ferry-hd,Ferry,Films,Thriller,12,0,
    ferry-sd,Ferry,Films,Thriller,tt0000012,0,
    pier-4k,Pier,Films,Thriller,tt0000013,0,
    pier-hd,Pier,Films,Thriller,tt0000013,0,
    salt,Salt,Films,Western,tt0000000,0,
    sand,Sand,Films,Western,tt0000000,0,
    twin,Pier,Films,Western,,0,
"""


def offered(engine, user=None, **options):
    return sorted(ids(engine.recommend_contents(user, limit=50, **options)))


@pytest.mark.parametrize("method", ["blend", "okm", "popular", "comer"])
def test_a_work_is_offered_once_as_the_first_copy_that_is_allowed(engine, load, method):
    load("items", FILMS)
    assert offered(engine, method=method) == ["ferry-hd", "pier-4k", "salt", "sand", "twin"]


def test_using_or_excluding_one_copy_does_so_for_all(engine, load):
    load("items", FILMS)
    engine.feedback("ann", item="pier-hd", action="finish")
    assert offered(engine, "ann", exclude=["ferry-sd"]) == ["salt", "sand", "twin"]
    assert [cause.name for cause in engine.explain("ann", "ferry-sd").barred] == ["copy"]


def test_a_filter_can_choose_the_copy(engine, load):
    load("items", "id,title,quality,tmdb_id\na,Ferry,hd,7\nb,Ferry,uhd,7")
    assert offered(engine, only={"quality": "uhd"}) == ["b"]


def test_copies_share_their_audience(engine, load):
    load("items", FILMS)
    load("events", "user,item\nu1,pier-hd\nu2,pier-hd\nu3,pier-4k\nu4,salt\nu5,salt")
    first = engine.recommend_contents("new").results[0]
    assert first.id == "pier-4k" and any("3 people" in reason.text for reason in first.reasons)


def test_episodes_that_carry_the_id_of_their_series_are_no_copies(engine, load):
    rows = ["a,Harbour,1,1,55", "b,Harbour,1,2,55", "c,Harbour,01,02,55", "d,Harbour,0,0,55", "e,Harbour,0,0,55"]
    load("items", "\n".join(["id,series,season,episode,tvdb_id", *rows]))
    assert offered(engine, method="popular") == ["a", "b", "d", "e"]


def test_copies_follow_edits(engine, load):
    load("items", "id,title,isbn\na,A,0-306-40615-2\nb,B,111\nc,C,\nd,D,")
    assert offered(engine) == ["a", "b", "c", "d"]
    engine.put("items", [{"id": "b", "isbn": "0306406152"}])
    assert offered(engine) == ["a", "c", "d"]
    load("rdf", "item:c owl:sameAs :Q1 .")
    load("rdf", ":Q1 owl:sameAs item:d .")
    assert offered(engine) == ["a", "c"]
    engine.delete_item("a")
    assert offered(engine) == ["b", "c"]


def test_a_scheme_of_your_own(engine, load):
    load("items", "id,shelf_mark\na,K12\nb,K12")
    assert offered(engine) == ["a", "b"]
    load("rdf", ':shelf a okm:IdScheme ; okm:idColumn "shelf_mark" .')
    assert offered(engine) == ["a"]


def test_a_feed_entry_under_a_new_guid(engine, write):
    def feed(*entries):
        enclosure = '<enclosure url="https://example.org/{}" type="audio/mpeg" length="1"/>'
        items = [f"<item><guid>{g}</guid><title>{t}</title>{enclosure.format(url)}</item>" for g, t, url in entries]
        text = f'<rss version="2.0"><channel><title>Tides</title>{"".join(items)}</channel></rss>'
        engine.import_files("feed", write("feed.xml", text))

    feed(("old-1", "Ebb", "1.mp3?t=1"), ("old-2", "Flood", "2.mp3"))
    heard = next(row["id"] for row in engine.items().rows if row["title"] == "Ebb")
    engine.feedback("ann", item=heard, action="finish")
    feed(("new-1", "Ebb", "1.mp3?t=2"), ("new-2", "Flood", "2.mp3"), ("new-3", "Slack", "2.mp3"))
    assert sorted(result.title for result in engine.recommend_contents("ann").results) == ["Flood", "Slack"]
