import gzip
import re
from datetime import datetime

import pytest

import okm
from okm.errors import InputError
from okm.importers.guides import listed_programmes
from tests.conftest import ids, rows
from tests.importers.guides.conftest import at, broadcasts, category, described, episode, rated, show

ITEMS = "SELECT ?id { ?item a okm:Content ; okm:id ?id } ORDER BY ?id"


def number(system, text):
    return f'<episode-num system="{system}">{text}</episode-num>'


@pytest.mark.parametrize(
    ("more", "id"),
    [
        (number("xmltv_ns", "1 . 9/13 . 0/1"), "the-show/s02e10"),
        (number("xmltv_ns", "1.9.0"), "the-show/s02e10"),
        (number("xmltv_ns", "1.9.1/2"), "the-show/s02e10/p2"),
        (number("xmltv_ns", ".9.") + "<sub-title>Pilot</sub-title>", "the-show/e10/pilot"),
        (number("xmltv_ns", "1.."), "the-show/2027-01-04/one"),
        ("<episode-num>S02 E10</episode-num>", "the-show/s02e10"),
        ("<episode-num>S2</episode-num>", "the-show/2027-01-04/one"),
        ("<episode-num>#FFEE</episode-num>", "the-show/#ffee"),
        (number("dd_progid", "EP01419807.0010"), "the-show/ep014198070010"),
        (number("dd_progid", "SH01419807.0000"), "the-show/2027-01-04/one"),
        (number("thetvdb.com", "series/12"), "the-show/2027-01-04/one"),
        (number("thetvdb.com", "episode/7") + number("thetvdb.com", "series/12"), "the-show/episode-7"),
        ("<sub-title>L’été</sub-title>", "the-show/lété"),
        ("<sub-title>The show</sub-title>", "the-show/2027-01-04/one"),
        ("<sub-title>Late</sub-title>" + category("Météo"), "the-show/2027-01-04/one/late"),
        ("<date>1979</date>" + category("Spielfilm"), "the-show/1979"),
        ("<date>1979</date>" + category("Drama"), "the-show/1979"),
        ("<date>2027</date>" + category("News"), "the-show/2027-01-04/one"),
        ("<date>2008</date>" + category("Série"), "the-show/2027-01-04/one"),
    ],
)
def test_ids(engine, guide, more, id):
    guide(show("The  SHOW!", "2000", "2130", more))
    assert rows(engine, ITEMS) == [(id,)]


def test_an_episode_is_one_item_across_repeats_and_channels(engine, guide):
    report = guide(
        '<channel id="two"><display-name>Channel Two</display-name></channel>',
        show("Quay", "2000", "2100", episode(1) + rated("12")),
        show("Quay", "2000", "2100", episode(1) + rated("15") + "<desc>A storm.</desc>", channel="two", day=5),
        show("Quay", "2300", "2359", episode(1)),
    )
    assert (report.rows, report.created["items"], report.created["broadcasts"]) == (3, 1, 3)
    assert rows(engine, "SELECT ?age ?text { ?i okm:minimumAge ?age ; okm:description ?text }") == [("15", "A storm.")]
    assert "Channel Two" in described(engine, "quay/s01e01", "channel")


def test_credits_languages_and_categories(engine, guide):
    credits = "<credits><director>Ada</director><actor role='x'>Bo <image>http://x/y.jpg</image></actor></credits>"
    categories = map(category, ("KRIMI", "Action and Adventure", "Comedie", "No Genre", "Knitting"))
    guide(show("Quay", "2000", "2100", episode(1) + credits + "<language>de</language>" + "".join(categories)))
    found = {field: described(engine, "quay/s01e01", field) for field in ("director", "actor", "language", "genre")}
    genres = {"crime", "action", "adventure", "comedy", "Knitting"}
    assert found == {"director": {"Ada"}, "actor": {"Bo"}, "language": {"de"}, "genre": genres}


def test_a_programme_with_no_stop_ends_where_the_next_begins(engine, guide):
    length = '<length units="minutes">20</length>'
    guide(show("B", "2130", more=length), show("A", "2000", more=rated("PG")), show("C", "2100", channel="two"))
    assert [times for _, *times in broadcasts(engine)] == [
        ["04T20:00", "04T21:30"],
        ["04T21:00", "04T22:00"],
        ["04T21:30", "04T21:50"],
    ]


@pytest.mark.parametrize(
    ("timezone", "offsets"), [(None, ["Z"] * 3), ("Europe/Berlin", ["+02:00", "+02:00", "+01:00"])]
)
def test_times_with_no_offset_on_the_night_that_clocks_go_back(tmp_path, write, timezone, offsets):
    write("data/okm.toml", 'timezone = "Asia/Seoul"')
    times = [("0130", "0230"), ("0230", "0215"), ("0215", "0400")]
    listed = (
        f'<programme start="20261025{start}" stop="20261025{stop}" channel="c"><title>{start}</title></programme>'
        for start, stop in times
    )
    with okm.open(tmp_path / "data") as engine:
        engine.import_files("xmltv", write("night.xml", f"<tv>{''.join(listed)}</tv>"), timezone=timezone)
        found = dict(rows(engine, "SELECT ?title ?from { ?b okm:airsFrom ?from ; okm:broadcastOf/okm:title ?title }"))
    assert [found[start][19:] for start, _ in times] == offsets


def test_importing_again_updates_and_never_duplicates(engine, guide):
    first = [show("A", "1800", "1900"), show("B", "1900", "2000"), show("C", "2000", "2100"), show("D", "2100", "2200")]
    guide(*first, show("E", "1900", "2000", channel="two"))
    again = guide(*first)
    assert not again.created and not again.updated
    report = guide(show("C", "1830", "1930", "<desc>Moved.</desc>"), show("F", "2000", "2100"))
    assert [(id[0], *times) for id, *times in broadcasts(engine)] == [
        ("a", "04T18:00", "04T18:30"),
        ("c", "04T18:30", "04T19:30"),
        ("e", "04T19:00", "04T20:00"),
        ("f", "04T20:00", "04T21:00"),
        ("d", "04T21:00", "04T22:00"),
    ]
    assert (report.created["items"], report.updated["items"]) == (1, 1)
    assert sorted(id[0] for id in ids(engine.recommend_contents("u", time=at("18:00"), until=at("23:00")))) == [
        *"acdef"
    ]


def test_days_that_a_guide_skips_stay(engine, guide):
    guide(*(show("A", "2000", "2100", day=day) for day in (4, 5, 6)))
    guide(*(show("B", "2000", "2100", day=day) for day in (4, 6)))
    assert [id[0] for id, *_ in broadcasts(engine)] == ["b", "a", "b"]


def test_of_two_files_the_later_holds_and_a_broken_one_is_named(engine, write, tmp_path):
    write("guides/1.xml", f"<tv>{show('A', '1800')}{show('B', '2000', '2100')}</tv>")
    write("guides/2.xml", f"<tv>{show('X', '1800', '2300')}<programme")
    (tmp_path / "guides/3.xml.gz").write_bytes(gzip.compress(f"<tv>{show('C', '1900', '2100')}</tv>".encode()))
    report = engine.import_files("xmltv", tmp_path / "guides")
    assert [name[-5:] for name in report.unread] == ["2.xml"]
    assert [(id[0], end) for id, _, end in broadcasts(engine)] == [("a", "04T19:00"), ("c", "04T21:00")]


def test_a_lower_age_holds_only_if_it_speaks_for_every_showing(engine, guide):
    age = "SELECT ?age { ?item okm:minimumAge ?age }"
    guide(show("Quay", "2200", "2300", episode(1) + rated("18")))
    guide(show("Quay", "2200", "2300", episode(1) + rated("15")))
    assert rows(engine, age) == [("15",)]
    guide(show("Quay", "1500", "1600", episode(1) + rated("U"), channel="two"))
    assert rows(engine, age) == [("15",)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (f"<tv>{show('X', '1900', '2300')}", "guide.xml:.*cannot be read as XML"),
        ("<html/>", "starts with <html>"),
        (f"<tv>{show('X', '1900', '2300')}\n{show('Y', '2561')}</tv>", "guide.xml:2: .* is not a time"),
        (f"<tv>{show('X', '1900', zone=' IST')}</tv>", "ambiguous"),
        ('<tv><programme start="202701041900"><title>X</title></programme></tv>', "has no channel"),
    ],
)
def test_a_broken_file_removes_nothing(engine, guide, write, text, cause):
    guide(show("A", "2000", "2100"))
    with pytest.raises(InputError, match=cause):
        engine.import_files("xmltv", write("guide.xml", text))
    assert len(broadcasts(engine)) == 1


def test_a_guide_with_no_programmes_removes_nothing(engine, guide):
    guide(show("A", "2000", "2100"))
    report = guide('<channel id="one"><display-name>One</display-name></channel>')
    assert "lists no programmes" in report.notes[0]
    assert engine.recommend_contents("u", time=at("20:00")).results[0].airing.channel_name == "One"


def test_prefix_and_service(engine, guide):
    guide(show("A", "2000", "2100"))
    with pytest.raises(InputError, match="is in service 'TV'"):
        guide(show("A", "2000", "2100"), service="Radio")
    guide(show("B", "2000", "2100"), service="Radio", prefix="r:")
    found = engine.recommend_contents("u", time=at("20:00")).results
    assert sorted((each.service, each.id[:3], each.airing.channel) for each in found) == [
        ("Radio", "r:b", "r:one"),
        ("TV", "a/2", "one"),
    ]


def test_an_import_in_parts_is_whole_or_nothing(engine, tmp_path, write, monkeypatch):
    cast = "<credits><actor>Ada</actor><actor>ADA</actor></credits>"
    listed = "".join(show(f"S{hour:02}", f"{hour:02}00", more=cast) for hour in range(12))
    path = write("guide.xml", f"<tv>{listed}</tv>")
    whole = engine.import_files("xmltv", path)
    monkeypatch.setattr(listed_programmes, "PART", 8)
    with okm.open(tmp_path / "data") as parted:
        parted.import_files("items", write("items.csv", "id,service\nx:s11/2027-01-04/one,Radio"))
        with pytest.raises(InputError, match="is in service"):
            parted.import_files("xmltv", path, service="TV", prefix="x:")
        assert parted.import_files("xmltv", path, dry_run=True).created == whole.created
        assert broadcasts(parted) == []
        report = parted.import_files("xmltv", path)
        assert (report.created, report.known) == (whole.created, whole.known)
        assert broadcasts(parted) == broadcasts(engine)
        assert ids(parted.recommend_contents("u", service="TV", time=at("05:30"), until=at("06:00"))) == [
            "s05/2027-01-04/one"
        ]
        assert described(parted, "s11/2027-01-04/one", "actor") == {"Ada"}


def test_deleting_an_item_takes_its_broadcasts(engine, guide):
    guide(show("Quay", "2000", "2100", episode(1)))
    assert engine.delete_item("quay/s01e01")
    assert rows(engine, "SELECT ?b { ?b a okm:Broadcast }") == []


def test_real_guides(engine, shared):
    """The counts and times are taken from the text of each file."""
    files = [*(shared / "data/xmltv-guides").glob("*.xml"), *(shared / "data/xmltv-project").glob("*.xml")]
    assert len(files) > 20
    for path in files:
        starts = re.findall(r'<programme[^>]*?\sstart="(\d+) ?([^"]*)"', path.read_text("latin-1"))
        zones = {"": "+0000", "BST": "+0100"}
        times = [datetime.strptime(f"{time:0<14}{zones.get(zone, zone)}", "%Y%m%d%H%M%S%z") for time, zone in starts]
        report = engine.import_files("xmltv", path, dry_run=True)
        assert (report.rows, report.first) == (len(starts), min(times, default=None)), path.name
        if path.parent.name == "xmltv-guides":
            assert report.created["broadcasts"] == len(starts), path.name


def test_undoing_a_guide_in_parts_brings_back_the_old_schedule(tmp_path, write, monkeypatch):
    monkeypatch.setattr(listed_programmes, "PART", 8)
    old, new = ("".join(show(f"{name}{hour}", f"{hour:02}00") for hour in range(8)) for name in "AB")
    with okm.open(tmp_path / "data") as engine:
        engine.import_files("xmltv", write("old.xml", f"<tv>{old}</tv>"))
        before = broadcasts(engine)
        report = engine.import_files("xmltv", write("new.xml", f"<tv>{new}</tv>"))
        assert {id[0] for id, *_ in broadcasts(engine)} == {"b"}
        engine.undo_import(report.id)
        assert broadcasts(engine) == before
