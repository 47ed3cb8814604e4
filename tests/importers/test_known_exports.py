"""Made-up exports, in the layouts of the real ones."""

import gzip
import json
import zipfile

import pytest

from okm.importers.exports.layouts import layouts
from okm.tables import packing, table_limits
from tests.importers.tables.conftest import events, refused

ACTIVITY = """\
Profile Name,Start Time,Duration,Attributes,Title,Supplemental Video Type,Device Type,Bookmark,Latest Bookmark,Country
Ann,2026-07-05 20:00:00,00:44:00,Autoplayed: user action: None; ,Harbour: Season 1: Storm (Episode 2),,Den TV,,,DE
Ann,2026-07-05 19:10:00,00:43:00,,Harbour: Season 1: Arrival (Episode 1),,Den TV,,,DE
Ann,2026-07-05 20:45:00,00:00:12,Autoplayed: user action: None; ,Harbour: Season 1: Wreck (Episode 3),,Den TV,,,DE
Ann,2026-07-05 19:09:00,00:00:30,,Kiln_hook_primary_16x9,HOOK,Den TV,,,DE
Bo,2026-07-06 18:00:00,01:30:00,,Kiln: The Return,,Phone,,,DE
"""
THUMBS = """\
Profile Name,Title Name,Rating Type,Star Value,Thumbs Value,Device Model,Event Utc Ts,Region View Date
Ann,Harbour,thumb,,2,Den TV,2026-07-07 10:00:00,
Ann,Kiln: The Return,thumb,,1,Den TV,2026-07-07 10:01:00,
Ann,Fen,thumb,,0,Den TV,2026-07-07 10:02:00,
"""
NETFLIX = {
    "CONTENT_INTERACTION/ViewingActivity.csv": ACTIVITY,
    "CONTENT_INTERACTION/Ratings.csv": THUMBS,
    "CONTENT_INTERACTION/MyList.csv": "Profile Name,Title Name,Country,Utc Title Add Date\nAnn,Fen,DE,2026-01-01\n",
    "IP_ADDRESSES/IpAddressesLogin.csv": "Esn,Country,Ip,Ts\nNF-1,DE,192.0.2.7,2026-07-05\n",
    "Cover sheet.pdf": "%PDF-",
}


@pytest.fixture
def bring(engine, tmp_path):
    """Imports some files as a zip archive or a folder, or one file by itself, and checks that twice adds nothing."""
    count = iter(range(100))

    def run(files, form="zip", **options):
        root = tmp_path / f"export-{next(count)}"
        contents = {name: text if isinstance(text, str) else json.dumps(text) for name, text in files.items()}
        if form == "zip":
            with zipfile.ZipFile(path := root.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
                for name, text in contents.items():
                    archive.writestr(name, text)
        else:
            for name, text in contents.items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_text(text, "utf-8")
            path = root if form == "folder" else root / next(iter(files))
        options = {"user": "u", **options}
        report = engine.import_files("events", path, **options)
        assert engine.import_files("events", path, **options).id is None
        assert "context dimension" not in report.roles.values() or "map" in options
        return report

    return run


def told(engine, *keys, user="u"):
    return sorted((tuple(event.get(key) for key in keys) for event in events(engine, user)), key=str)


def spotify_play(ts, ms, track="Gull", **more):
    song = {"master_metadata_track_name": track, "master_metadata_album_artist_name": track and "Low Tide"}
    private = {"ip_addr": "192.0.2.7", "platform": "Den phone", "conn_country": "DE", "incognito_mode": False}
    return {"ts": ts, "ms_played": ms, **song, "master_metadata_album_album_name": "First", **private, **more}


@pytest.mark.parametrize("form", ["zip", "folder"])
def test_netflix(engine, load, bring, form):
    load("users", "id,timezone\nann,Europe/Berlin")
    report = bring(NETFLIX, form, user="ann")
    assert report.exports == ["Netflix viewing activity", "Netflix ratings"]
    assert told(engine, "item", "action", "time", "played_seconds", user="ann") == [
        ("Harbour: Season 1: Arrival", "select", "2026-07-05T21:10:00+02:00", 2580),
        ("Harbour: Season 1: Storm", "select", "2026-07-05T22:00:00+02:00", 2640),
        ("Kiln: The Return", "dislike", "2026-07-07T12:01:00+02:00", None),
        ("series:Harbour", "like", "2026-07-07T12:00:00+02:00", None),
    ]
    storm = {"title": "Storm", "service": "TV", "series": "Harbour", "season": "1", "episode": "2"}
    assert engine.item("Harbour: Season 1: Storm") == {"id": "Harbour: Season 1: Storm", **storm}
    assert (report.left_out["of other profiles"], report.left_out.total(), engine.user("Bo")) == (1, 4, None)
    assert not engine.query('ASK { ?s ?p ?o FILTER (REGEX(STR(?o), "192.0.2|Den TV", "i")) }')


def test_profiles_are_never_merged(engine, bring):
    report = bring({"a.csv": ACTIVITY}, "file")
    assert (len(events(engine, "Ann")), len(events(engine, "Bo")), engine.user("u")) == (2, 1, None)
    assert any("no profile is named 'u'" in note for note in report.notes)
    bring({"a.csv": ACTIVITY.replace("Bo,", "Ann,")}, "file")
    assert len(events(engine)) == 3


def test_netflixs_two_histories_meet_in_the_catalogue(engine, load, bring):
    load("items", "id,title,service,series,season,episode\nh1,Arrival,Shows,Harbour,1,1\nk,Kiln: The Return,Music,,,")
    short = "Title,Date\nHarbour: Season 1: Arrival,7/5/26\nHarbour: Season 1: Storm,7/5/26\nFen,6/30/26"
    bring({"h.csv": short}, "file")
    report = bring({"a.csv": ACTIVITY.replace("Bo,", "Ann,")}, "file")
    assert (report.created["events"], report.updated["events"]) == (1, 2)
    assert told(engine, "item") == [("Fen",), ("Harbour: Season 1: Storm",), ("Kiln: The Return",), ("h1",)]
    assert engine.item("Harbour: Season 1: Storm") | {"service": "Shows", "episode": "2"} == engine.item(
        "Harbour: Season 1: Storm"
    )


def test_a_series_with_one_season_shows_by_its_episodes(engine, bring):
    titles = ["Otter: Mud", "Otter: Reeds", "Otter: Ice", "Kiln: One", "Kiln: Two"]
    bring({"h.csv": "\n".join(["Title,Date", *(f"{title},30/06/2026" for title in titles)])}, "file")
    assert [engine.item(title).get("series") for title in titles] == ["Otter"] * 3 + [None] * 2


def test_spotifys_two_histories_count_each_play_once(engine, load, bring):
    load("items", "id,title,service,artist\nother,Gull,Songs,Iron Lane\nrust,Rust,Songs,Low Tide")
    short = [{"endTime": "2026-07-05 08:10", "artistName": "Low Tide", "trackName": "Gull", "msPlayed": 201_500}]
    library = {
        "tracks": [{"artist": "Low Tide", "album": "First", "track": "Rust", "uri": "spotify:track:1"}],
        "shows": [],
    }
    account = {
        "Data/StreamingHistory_music_0.json": short,
        "Data/YourLibrary.json": library,
        "Data/Userdata.json": {"email": "a@b.example"},
    }
    bring(account)
    plays = [
        spotify_play("2026-07-05T08:10:42Z", 201_500),
        spotify_play("2026-07-05T08:10:42Z", 201_500),
        spotify_play("2026-07-05T08:10:50Z", 900),
        spotify_play("2026-07-05T09:00:00Z", 99_000, incognito_mode=True),
        spotify_play("2026-07-05T10:00:00Z", 99_000, None),
        spotify_play("2026-07-06T10:00:00Z", 99_000, None, episode_name="Eels\x07", episode_show_name="Pond Talk"),
    ]
    bring({"Data/Streaming_History_Audio_2026.json": plays})
    assert bring(account).id is None
    assert told(engine, "item", "action", "time", "played_seconds") == [
        ("Low Tide - Gull", "select", "2026-07-05T08:10:42Z", 201.5),
        ("Low Tide - Gull", "select", "2026-07-05T08:10:50Z", 0.9),
        ("Pond Talk - Eels", "select", "2026-07-06T10:00:00Z", 99),
        ("rust", "like", None, None),
    ]
    gull = {"id": "Low Tide - Gull", "title": "Gull", "service": "Songs", "artist": "Low Tide", "album": "First"}
    assert engine.item("Low Tide - Gull") == gull


def test_youtube_in_german(engine, bring):
    def seen(title, url, header="YouTube", channel="Teich", **more):
        row = {"header": header, "title": title, "titleUrl": f"https://www.youtube.com/{url}"}
        return {**row, "subtitles": [{"name": channel}], "time": "2026-07-05T08:10:42.123Z", **more}

    watched = [
        seen("Molche angesehen", "watch?v=a-1"),
        seen("Socken angesehen", "watch?v=ad", details=[{"name": "Von Google Anzeigen"}]),
        seen("Gull angesehen", "watch?v=b", "YouTube\xa0Music", "Low Tide - Topic"),
        seen("Beitrag angesehen", "post/c"),
    ]
    searched = [seen("Gesucht nach: Molche", "results?search_query=molche")]
    report = bring(
        {"Takeout/YouTube/Verlauf/Wiedergabeverlauf.json": watched, "Takeout/YouTube/Verlauf/Suche.json": searched}
    )
    url = "https://www.youtube.com/watch?v=a-1"
    assert told(engine, "item") == [("Low Tide - Gull",), (url,)]
    assert engine.item(url) == {"id": url, "title": "Molche", "service": "Videos", "channel": "Teich", "url": url}
    assert report.left_out["adverts"] == 1
    with refused("choose JSON"):
        bring({"Takeout/YouTube und YouTube Music/Verlauf/Wiedergabeverlauf.html": "<html>"})


def test_three_forms_of_last_fm_agree(engine, bring):
    bring(
        {"me.csv": "Low Tide,,Now,\nLow Tide,First,Gull,05 Jul 2026 08:10\nLow Tide,,Rust,01 Jan 1970 00:00\n"}, "file"
    )
    bring({"me.csv": 'uts,utc_time,artist,album,track\n1783239042,"05 Jul 2026, 08:10",low tide,First,GULL\n'}, "file")
    track = {"artist": {"#text": "Low Tide"}, "name": "Gull", "date": {"uts": "1783239042"}, "image": [{"#text": "x"}]}
    assert bring({"me.json": [{"track": [track]}]}, "file").known["events"] == 1
    assert told(engine, "item", "time") == [("Low Tide - Gull", "2026-07-05T08:10:42Z"), ("Low Tide - Rust", None)]


def test_listenbrainz(engine, load, bring):
    mbid = "0a1b2c3d-0000-4000-8000-000000000001"
    load("items", f"id,title,service,mbid\ng,Möwe,Music,{mbid}")

    def listen(time, name, mapping=None):
        about = {"track_name": name, "artist_name": "Low Tide", "mbid_mapping": mapping}
        return json.dumps({"listened_at": time, "recording_msid": f"ms-{name}", "track_metadata": about})

    hated = {"recording_msid": "ms-Rust", "recording_mbid": None, "score": -1, "created": 1783239999}
    files = {
        "feedback.jsonl": json.dumps(hated) + "\n" + json.dumps(hated | {"recording_msid": "ms-unheard"}),
        "listens/2026/7.jsonl": listen(1783239042, "Rust")
        + "\n"
        + listen(1783239300, "Gull", {"recording_mbid": mbid}),
        "user.json": {"user_id": 1, "username": "someone"},
    }
    bring(files, "folder")
    assert told(engine, "item", "action") == [
        ("Low Tide - Rust", "dislike"),
        ("Low Tide - Rust", "select"),
        ("g", "select"),
    ]


def test_trakt(engine, load, bring):
    load("items", "id,title,service,year,tmdb_id\nold,Kiln,Films,1984,\nnew,Kiln,Films,2021,\nfen,Marais,Films,,5")
    kiln = {"type": "movie", "movie": {"title": "Kiln", "year": 2021, "ids": {"trakt": 1, "tmdb": 4}}}
    fen = {"type": "movie", "movie": {"title": "Fen", "year": 2019, "ids": {"trakt": 2, "tmdb": 5}}}
    show = {"show": {"title": "Harbour", "year": 2020, "ids": {"trakt": 1}}}
    episode = {"type": "episode", "episode": {"season": 1, "number": 2, "title": "Storm", "ids": {"tmdb": 5}}, **show}
    when = "2026-07-05T20:00:00.000Z"
    bring(
        {
            "watched-history-1.json": [
                {"id": 1, "watched_at": when, "action": "checkin", **kiln},
                {"id": 2, "watched_at": "1970-01-01T00:00:00.000Z", "action": "watch", **episode},
            ],
            "watched-movies.json": [{"plays": 1, "last_watched_at": when, **one} for one in (kiln, fen)],
            "ratings-shows.json": [{"rated_at": when, "rating": 9, "type": "show", **show}],
            "lists-watchlist.json": [{"listed_at": when, **fen}],
            "ratings-seasons.json": [],
        }
    )
    assert told(engine, "item", "rating", "time") == [
        ("Harbour (2020) S1E2", None, None),
        ("fen", None, "2026-07-05T20:00:00Z"),
        ("new", None, "2026-07-05T20:00:00Z"),
        ("series:Harbour", 9, "2026-07-05T20:00:00Z"),
    ]


def test_letterboxd_counts_a_film_once(engine, bring):
    head = "Date,Name,Year,Letterboxd URI"
    diary = f"{head},Rating,Rewatch,Tags,Watched Date\n2026-07-09,Kiln,2021,https://boxd.it/e,4,,,2026-07-05\n"
    files = {
        "diary.csv": diary,
        "reviews.csv": diary,
        "deleted/diary.csv": diary.replace("Kiln", "Gone"),
        "ratings.csv": f"{head},Rating\n2026-07-09,Kiln,2021,a,4\n2026-07-10,Fen,2019,b,1.5\n",
        "watched.csv": f"{head}\n2026-07-09,Kiln,2021,a\n2026-07-08,Fen,2019,b\n2026-07-01,Kiln,1984,c\n",
        "watchlist.csv": f"{head}\n2026-07-09,Soon,2027,d\n",
        "likes/films.csv": f"{head}\n2026-07-09,Kiln,2021,a\n",
    }
    bring(files)
    assert [(*rest, time[:10]) for *rest, time in told(engine, "item", "action", "rating", "time")] == [
        ("Fen (2019)", "select", 1.5, "2026-07-10"),
        ("Kiln (1984)", "select", None, "2026-07-01"),
        ("Kiln (2021)", "like", None, "2026-07-09"),
        ("Kiln (2021)", "select", 4, "2026-07-05"),
    ]
    newer = files | {
        "ratings.csv": files["ratings.csv"].replace("2026-07-10,Fen,2019,b,1.5", "2026-08-01,Fen,2019,b,3")
    }
    assert bring(newer).created == {"events": 1}
    with refused("says nothing of what was watched"):
        bring({"watchlist.csv": files["watchlist.csv"]}, "file")
    with refused("all have these columns"):
        bring({"body.csv": files["watched.csv"]}, "file")


def test_imdb(engine, load, bring):
    load("items", "id,title,service\nfen,Fen,Movies")
    text = """\
Position,Const,Created,Title,Original Title,Title Type,IMDb Rating,Runtime (mins),Year,Genres,Your Rating,Date Rated
1,tt0000011,2026-01-01,Kiln,Kiln,Movie,7.1,101,2021,"Crime, Western",3,2026-07-05
2,tt0000012,2026-01-01,Marais,Fen,Movie,7.1,90,2019,Drama,8,2026-07-06
3,tt0000013,2026-01-01,Harbour,Harbour,TV Series,8,45,2020,Drama,9,2026-07-07
4,tt0000014,2026-01-01,Soon,Soon,Movie,,,2027,Drama,,
"""
    bring({"list.csv": text}, "file")
    assert told(engine, "item", "rating") == [("fen", 8), ("series:Harbour", 9), ("tt0000011", 3)]
    kiln = engine.item("tt0000011")
    assert (len(kiln["genre"]), kiln["duration_seconds"], kiln["imdb_id"]) == (2, 6060, "tt0000011")
    assert engine.query("ASK { [] okm:rating ?rating ; okm:reward ?reward FILTER (?rating = 3 && ?reward < 0) }")


def test_goodreads(engine, load, bring):
    load("items", "id,title,service\n11,Kiln,Movies")
    text = '''\
Book Id,Title,Author,ISBN13,My Rating,Date Read,Date Added,Exclusive Shelf,Private Notes,Read Count
11,"Fen (Marsh, #2)",Ida Vole,"=""9780306406157""",0,2026/03/02,2026/01/08,read,secret,1
12,Soon,Ida Vole,"=""""",0,,2026/01/08,to-read,,0
13,Kiln,Tom Wren,"=""""",2,,2026/01/08,read,,1
'''
    bring({"goodreads_library_export.csv": text}, "file")
    assert told(engine, "item", "rating", "time") == [("13", 2, None), ("goodreads:11", None, "2026-03-02T00:00:00Z")]
    fen = {"title": "Fen", "author": "Ida Vole", "series": "Marsh", "episode": "2", "isbn": "9780306406157"}
    assert engine.item("goodreads:11") == {"id": "goodreads:11", "service": "Books", **fen}


def test_jellyfin(engine, load, bring):
    known, song, episode, who = (letter * 32 for letter in "abcd")
    load("items", f"id,title,service\n{known},Renamed,Films")
    rows = [
        (known, "Movie", "Kiln", 5400),
        (song, "Audio", "Low Tide - Gull (Live) (First (Deluxe))", -2147483),
        (episode, "Episode", "Harbour - s01e02 - Storm", 2500),
        (known, "Trailer", "Kiln", 60),
    ]
    lines = (
        f"2026-07-05 20:00:00.1234567\t{who}\t{id}\t{kind}\t{name}\tDirectPlay\tWeb\tDen\t{n}"
        for id, kind, name, n in rows
    )
    bring({"PlaybackReportingBackup-20260706.tsv": "\n".join(lines)}, "file")
    assert told(engine, "item", "played_seconds") == [(known, 5400), (song, None), (episode, 2500)]
    assert [engine.item(song)[key] for key in ("title", "artist", "album")] == [
        "Gull (Live)",
        "Low Tide",
        "First (Deluxe)",
    ]
    assert [engine.item(episode)[key] for key in ("title", "series", "episode")] == ["Storm", "Harbour", "2"]


def test_only_what_the_catalogue_has(engine, load, bring):
    files = {
        "1.json": [spotify_play("2026-07-05T08:10:42Z", 1)],
        "2.json": [spotify_play("2026-07-06T08:10Z", 1, "Rust")],
    }
    with refused("import the items first"):
        bring(files, match="title")
    load("items", "id,title,artist\nr,Rust,Low Tide")
    assert bring(files, match="title").unmatched == {"Gull": 1}
    assert [row["id"] for row in engine.items().rows] == [event["item"] for event in events(engine)] == ["r"]


def test_an_archive_of_monthly_logs(engine, bring):
    assert bring({"2026/6.csv": "item,rating\na,4", "2026/7.csv": "item,rating\nb,2"}).created["events"] == 2
    with refused("it has several files"):
        bring({"items.csv": "id,title\na,A", "events.csv": "item,rating\nb,2"})


def test_the_users_options_win(engine, bring):
    options = {"map": {"Device Type": "device", "Duration": "-"}, "service": "Flix", "prefix": "n-"}
    bring({"a.csv": ACTIVITY}, "file", user="Bo", timezone="Asia/Seoul", **options)
    expected = [("n-Kiln: The Return", "Phone", None, "2026-07-06T18:00:00+09:00")]
    assert told(engine, "item", "device", "played_seconds", "time", user="Bo") == expected
    assert engine.item("n-Kiln: The Return")["service"] == "Flix"


def test_an_export_needs_a_user_and_may_be_compressed(engine, tmp_path):
    path = tmp_path / "endsong_0.json.gz"
    path.write_bytes(gzip.compress(json.dumps([spotify_play("2026-07-05T08:10:42Z", 201_500)]).encode()))
    with refused("does not say whose it is"):
        engine.import_files("events", path)
    assert engine.import_files("events", path, user="u").created["events"] == 1


def test_limits_of_an_archive(bring, monkeypatch):
    monkeypatch.setattr(table_limits, "MAX_EXPORT_BYTES", 600)
    with refused("its tables have more than the limit"):
        bring(NETFLIX)
    for most in (4, 1):
        monkeypatch.setattr(packing, "MAX_ARCHIVE_FILES", most)
        with refused(f"more than the limit of {most} files"):
            bring(NETFLIX)


def test_every_export_is_in_the_manual(request):
    page = (request.config.rootpath / "docs/reference/exports.md").read_text("utf-8")
    assert [layout.source for layout in layouts() if f"| {layout.source} |" not in page] == []
