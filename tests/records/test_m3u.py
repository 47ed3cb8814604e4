"""Answers and playlists as M3U."""

import pytest

from okm.model import Answer, Result
from okm.web import create_app
from tests.syncing.real_servers import make_track
from tests.web.conftest import ADMIN, Caller


def test_each_result_is_one_entry_whatever_its_text(engine):
    items = [
        {
            "id": "a",
            "title": "Düne\nhttp://other.example/",
            "artist": ["Low", "Tide"],
            "url": "https://music.example/a",
        },
        {"id": "b", "title": "Silent"},
        {"id": "c", "title": "Moons", "series": "Deep Sky", "url": "#1.mp3\r\nsecond", "duration_seconds": 205.4},
    ]
    engine.put("items", items)
    source = [{"id": "d", "title": "News", "artist": "Low", "url": "https://news.example/d"}]
    results = [Result(item["id"], item["title"], None, 0, []) for item in items]
    results += engine.playlist("ann", rate=1).take(1, source).results
    assert engine.answer_as_m3u(Answer("ann", {}, results)).splitlines() == [
        "#EXTM3U",
        "#EXTINF:-1,Low, Tide - Düne http://other.example/",
        "https://music.example/a",
        "# no address: Silent",
        "#EXTINF:205,Deep Sky - Moons",
        "./#1.mp3 second",
        "#EXTINF:-1,Low - News",
        "https://news.example/d",
    ]


@pytest.mark.on_disk
def test_local_media_are_paths_here_and_links_over_http(engine, tmp_path):
    track = make_track(tmp_path / "music", "Gull", "Low Tide", "Shore", "Jazz", seconds=3)
    engine.import_files("audio", tmp_path / "music")
    assert engine.answer_as_m3u(engine.recommend_contents("ann")) == f"#EXTM3U\n#EXTINF:3,Low Tide - Gull\n{track}\n"
    caller = Caller(create_app(engine, admin_token=ADMIN), ADMIN)
    for route in ("recommendations", "recommendations/contents", "playlist"):
        answer = caller(f"GET {route}", user="ann", headers={"Accept": "audio/x-mpegurl"})
        assert answer.mimetype == "audio/x-mpegurl" and str(tmp_path) not in answer.text
        assert caller.client.get(answer.text.splitlines()[2]).data == track.read_bytes()
