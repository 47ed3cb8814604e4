import itertools
import subprocess
import sys

import pytest

from tests.conftest import ids, rows

REMOTE = """
    item,modality,url,format,kbps,width,height
    film,video,https://cdn.example/hd.webm,video/webm,4000,1920,1080
    film,video,https://cdn.example/sd.mp4,Video/MP4; codecs=avc1,800,640,360
    film,image,https://cdn.example/poster.jpg,image/jpeg,10,300,400
    live,video,https://cdn.example/live.m3u8,application/x-mpegURL,2000,1280,720
"""


@pytest.mark.parametrize(
    ("context", "name", "why"),
    [
        ({}, "hd.webm", None),
        ({"bandwidth_kbps": 900}, "sd.mp4", "the video needs 4,000 kbit/s, and there are 900"),
        ({"formats": "video/mp4|image/*"}, "sd.mp4", "the device does not play video/webm"),
        ({"formats": "image/*"}, "poster.jpg", "the device does not play video/webm"),
        ({"screen_width": 1080, "screen_height": 1920}, "hd.webm", None),
        ({"screen_width": 1080}, "sd.mp4", "the video, at 1920x1080, is larger than the screen"),
        ({"bandwidth_kbps": 20}, "poster.jpg", "the bandwidth is too low for video"),
        ({"modalities": "image"}, "poster.jpg", "the device does not present video"),
    ],
)
def test_the_richest_form_that_fits_and_why(engine, load, context, name, why):
    load("variants", REMOTE)
    form = {found.id: found.delivery for found in engine.recommend_contents("u", context=context).results}["film"]
    assert (form.url, form.stepped_down, form.adapted) == (f"https://cdn.example/{name}", why, False)


def test_a_devices_profile_counts_and_what_cannot_fit_gives_way(engine, load):
    load("variants", REMOTE)
    profile = 'okm:playsFormat "video/mp4" ; okm:screenWidth 800 ; okm:screenHeight 480'
    load("rdf", f'device:pocket a okm:Device ; okm:id "pocket" ; {profile} .')
    answer = engine.recommend_contents("u", context={"device": "pocket"})
    assert [(found.id, found.delivery.width) for found in answer.results] == [("film", 640)]
    assert "device-screen-width" in str(engine.explain("u", "live", context={"device": "pocket"}).to_json())


def test_a_local_file_is_probed_whatever_the_table_says(engine, library):
    (library / "t.csv").write_text("item,modality,url,kbps,width\nfilm,video,film.mp4,1,9999\n")
    engine.import_files("variants", library / "t.csv")
    (variant,) = engine.variants("film")
    assert (variant["format"], variant["width"], variant["height"], variant["fps"]) == ("video/mp4", 320, 180, 24)
    assert variant["kbps"] == pytest.approx((library / "film.mp4").stat().st_size * 8 / 4_000, rel=0.02)
    assert not engine.import_files("variants", library / "t.csv").updated


def test_only_a_film_with_sound_becomes_audio(site):
    assert {id: form["adapted"] for id, form in site.forms(modalities="audio").items()} == {"film": True, "tone": False}


def test_the_plain_query_offers_the_same_items(site, load):
    load("variants", REMOTE.replace("film", "remote"))
    engine, seen = site.engine, set()
    for parts in itertools.product(
        [{}, {"bandwidth_kbps": 0.5}, {"bandwidth_kbps": 20}, {"bandwidth_kbps": 900}],
        [{}, {"formats": "video/*"}, {"formats": "Application/x-mpegURL|audio/mp4"}, {"formats": "image/jpeg"}],
        [{}, {"screen_width": 100}, {"screen_width": 400, "screen_height": 700}],
    ):
        context = {key: value for part in parts for key, value in part.items()}
        offered = ids(engine.recommend_contents("u", context=context, method="okm"))
        assert [row[0] for row in rows(engine, engine.sparql("contents", "u", context=context))] == offered, context
        seen.add(tuple(offered))
    assert len(seen) > 6


def test_a_request_does_not_load_pyav(library, tmp_path, cli):
    cli("import", "variants", library / "variants.csv")
    script = """if True:
        import sys, okm, okm.web
        with okm.open("okm-data") as engine:
            okm.web.create_app(engine)
            for result in engine.recommend_contents("u", context={"bandwidth_kbps": 20}).results:
                engine.media_file(result.delivery).read_bytes()
        assert result and "av" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
