from datetime import UTC, datetime

import feedparser
import pytest

from okm.errors import InputError
from tests.conftest import ids
from tests.importers.media.made_up import BOMB, addresses, item_ids, rss, stated


@pytest.fixture
def feed(engine, write):
    return lambda text, name="feed.xml", **options: engine.import_files("feed", write(name, text), **options)


def episode(id, file="a.mp3", more=""):
    return f'<guid>{id}</guid><enclosure url="https://example.org/{file}" type="audio/mpeg" length="0"/>{more}'


def test_the_public_feeds_agree_with_feedparser(engine, shared):
    report = engine.import_files("feed", shared / "data/feeds")
    assert (report.rows, report.created["items"], report.unread) == (70, 70, {})
    titles, created = stated(engine, "okm:title"), stated(engine, "okm:created")
    entries = [
        entry for file in (shared / "data/feeds").iterdir() for entry in feedparser.parse(file.read_bytes()).entries
    ]
    assert {entry.id: " ".join(entry.title.split()) for entry in entries} == titles
    for entry in entries:
        assert datetime.fromisoformat(created[entry.id]) == datetime(*entry.published_parsed[:6], tzinfo=UTC)
        assert {enclosure.href for enclosure in entry.enclosures} <= set(addresses(engine, entry.id))
    assert created["tag:vimeo,2024-09-27:clip1013595996"] == "2024-09-27T12:29:11-04:00"
    rates = sorted(variant["kbps"] for variant in engine.variants("https://example.com/ep0003"))
    assert rates == [16, 96, 128, 160, 511.277]
    assert engine.variants("urn:bbc:podcast:m000sjxt")[0]["kbps"] == 128
    assert not engine.import_files("feed", shared / "data/feeds").updated


def test_flags_and_ratings_reach_the_age_rule(engine, feed, load):
    flag = "<itunes:explicit>{}</itunes:explicit>".format
    rating = '<media:rating scheme="urn:{}">{}</media:rating>'.format
    said = {
        "true": flag("True"),
        "clean": flag("clean"),
        "silent": "",
        "teen": flag("no") + rating("mpaa", "pg-13"),
        "odd": flag("no") + rating("icra", "r (cz 1 lz 1)"),
        "adult": f"<media:group>{rating('simple', 'adult')}</media:group>",
    }
    feed(rss(*(episode(id, more=more) for id, more in said.items()), channel=flag("yes")))
    assert stated(engine, "okm:minimumAge") == {"true": "18", "clean": "0", "silent": "18", "teen": "13", "adult": "18"}
    load("users", "id,birth_year\nchild,2018")
    assert ids(engine.recommend_contents("child", time="2027-01-04")) == ["clean"]


def test_again_replaces_variants_and_keeps_entries_that_dropped_off(engine, feed, load):
    feed(rss(episode("1"), episode("2", "b.mp3")))
    load("variants", "item,modality,url\n2,text,https://example.org/words")
    feed(rss(episode("2", "new.mp3")), "later.xml")
    assert item_ids(engine) == {"1", "2"}
    assert addresses(engine, "2") == ["https://example.org/new.mp3", "https://example.org/words"]


def test_two_feeds_that_number_their_entries_stay_apart(engine, feed):
    site = "<link>https://example.org/</link>"
    for _ in range(2):
        feed(rss(episode("1"), episode("urn:shared:1"), channel=site))
        feed(rss(episode("1", "other.mp3"), episode("urn:shared:1"), title="Other", channel=site))
    assert item_ids(engine) == {"1", "Other#1", "urn:shared:1"}
    assert addresses(engine, "1") == ["https://example.org/a.mp3"]


def test_an_item_of_another_source_is_not_overwritten(engine, feed, load):
    load("items", "id,title,service\n1,A film,Movies")
    with pytest.raises(InputError, match="prefix="):
        feed(rss(episode("1")))
    feed(rss(episode("1")), prefix="show/")
    assert stated(engine, "okm:service/okm:id") == {"1": "Movies", "show/1": "Podcasts"}


def test_only_web_addresses_become_variants(engine, feed):
    local = '<link>javascript:alert(1)</link><enclosure url="file:///music/a.mp3" type="audio/mpeg"/>'
    feed(
        rss(f"<guid>1</guid>{local}", '<enclosure url="/b.mp3?x=1&y=2"/>', channel="<link>https://example.org/</link>")
    )
    assert (engine.variants("1"), stated(engine, "okm:url")) == ([], {})
    assert engine.variants("https://example.org/b.mp3?x=1&y=2")[0]["modality"] == "audio"


def test_text_stays_text_and_html_goes(engine, feed):
    feed(
        rss(
            "<guid>1</guid><title>Q&A: a &lt; b&nbsp;R&amp;copy</title>"
            "<description><![CDATA[<p>A</p><p>B &amp; C</p>]]></description><author>ada@example.org (Ada)</author>"
            "<pubDate>soon</pubDate><category>Sci-Fi</category>"
        )
    )
    feed("""
        <feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://example.org/x/"><title>Notes</title><entry>
        <id>urn:a</id><title>The &lt;br> tag</title><link href="a"/><updated>2026-01-02T03:04:05+09:00</updated>
        <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">It <b>bre</b>aks</div></content></entry></feed>
    """)
    assert stated(engine, "okm:title") == {"1": "Q&A: a < b R&copy", "urn:a": "The <br> tag"}
    assert stated(engine, "okm:description") == {"1": "A B & C", "urn:a": "It breaks"}
    assert stated(engine, "okm:created") == {"urn:a": "2026-01-02T03:04:05+09:00"}
    assert stated(engine, "descriptor:artist/okm:id") == {"1": "Ada"}
    assert stated(engine, "descriptor:genre/rdfs:label") == {"1": "science fiction"}
    assert addresses(engine, "urn:a") == ["https://example.org/x/a"]


def test_html_that_is_past_mending(engine, feed):
    feed(rss("<guid>1</guid><description>Text&lt;/p>&lt;![x&lt;/p></description>"))
    assert stated(engine, "okm:description")["1"].startswith("Text")


def test_rss_1(engine, feed):
    feed("""
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/">
        <channel><title>Old</title></channel><item><title>One</title><link>https://example.org/1</link></item></rdf:RDF>
    """)
    assert stated(engine, "okm:service/okm:id") == {"https://example.org/1": "News"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (rss(episode("1", "b.mp3"))[:-12], "cannot be read as XML"),
        ("<html><body>Log in</body></html>", "no RSS channel"),
        (BOMB + rss("<guid>1</guid><title>&a10;</title>"), "entities expand"),
    ],
)
def test_a_broken_feed_is_refused_and_removes_nothing(engine, feed, text, cause):
    feed(rss(episode("1")))
    with pytest.raises(InputError, match=cause):
        feed(text)
    assert "no entries" in feed(rss()).notes[0]
    assert addresses(engine, "1") == ["https://example.org/a.mp3"]


@pytest.mark.parametrize(("rel", "is_the_episode"), [("", True), ('rel="default"', True), ('rel="Bloopers"', False)])
def test_an_alternate_enclosure_with_a_rel_of_its_own_is_not_the_episode(engine, feed, rel, is_the_episode):
    alternate = (
        f'<p:alternateEnclosure xmlns:p="https://podcastindex.org/namespace/1.0" type="video/mp4" {rel}>'
        '<p:source uri="https://example.org/b.mp4"/></p:alternateEnclosure>'
    )
    feed(rss(episode("one", more=alternate)))
    assert ("https://example.org/b.mp4" in addresses(engine, "one")) == is_the_episode
    delivery = engine.recommend_contents("ada").results[0].delivery
    assert delivery.modality == ("video" if is_the_episode else "audio")


def test_an_entry_has_its_own_image_or_the_feeds(engine, feed):
    own = '<media:thumbnail xmlns:media="http://search.yahoo.com/mrss/" url="https://example.org/a.jpg"/>'
    local = "<image><url>file:///etc/b.jpg</url></image>"
    entries = "".join(f"<item>{episode(id, id + '.mp3', more)}</item>" for id, more in (("a", own), ("b", local)))
    feed(f"<rss><channel><image><url>https://example.org/show.jpg</url></image>{entries}</channel></rss>")
    assert [engine.item(id)["image"] for id in "ab"] == ["https://example.org/a.jpg", "https://example.org/show.jpg"]
