import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import av
import pytest
from PIL import ExifTags, Image

import okm
from okm import demo
from okm.delivery import transcoder
from okm.delivery.deliverer import deliverer
from okm.delivery.form_cache import bytes_in
from okm.demo import generated_media
from okm.media import pictures
from tests.conftest import rows
from tests.delivery.conftest import Site
from tests.delivery.player import play

PHONE = "video|image|text"
MADE = (
    "SELECT ?by WHERE { ?made a okm:MadeVariant ; okm:madeFrom/okm:variantOf ?item OPTIONAL { ?made okm:madeBy ?by } }"
)


def opened(tmp_path, library, settings):
    (tmp_path / "data").mkdir(exist_ok=True)
    (tmp_path / "data" / "okm.toml").write_text(settings)
    engine = okm.open(tmp_path / "data")
    engine.import_files("variants", library / "variants.csv")
    return engine


def test_a_demo_film_arrives_as_video_smaller_video_an_image_and_text(tmp_path):
    with okm.open(tmp_path / "100%d home") as engine:
        assert demo.add_media(engine)
        site = Site(engine)
        whole, small, image, text = (
            site.forms("Films", bandwidth_kbps=kbps, modalities=PHONE)["colour-bars"]
            for kbps in (5_000, 128.4, 20, 3.7)
        )
        assert [form["modality"] for form in (whole, small, image, text)] == ["video", "video", "image", "text"]
        for form, kbps in ((whole, 5_000), (small, 128.4)):
            played = play(site.get, form["url"])
            assert played.kbps <= form["kbps"] <= kbps and played.peak_kbps <= kbps
            assert played.size == (form["width"], form["height"]) and played.has_sound
            assert played.seconds == pytest.approx(6, abs=0.2)
        assert small["width"] < whole["width"] and (whole["adapted"], small["adapted"]) == (False, True)
        still = site.get(image["url"])
        assert Image.open(io.BytesIO(still)).convert("RGB").size == (image["width"], image["height"])
        assert len(still) * 8 / 20_000 <= 5
        assert site.fetch(text["url"]).text.startswith("Colour Bars\n\nA generated video")
        assert engine.validate()[1] == []


@pytest.mark.parametrize("kbps", [51, 128.4, 300])
def test_a_grainy_film_fits_too(site, kbps):
    form = site.forms(bandwidth_kbps=kbps)["film"]
    assert play(site.get, form["url"]).kbps <= form["kbps"] <= kbps


@pytest.mark.parametrize("item", ["film", "tone"])
@pytest.mark.parametrize("kbps", [16, 50])
def test_sound_alone(site, item, kbps):
    content = site.get(site.forms(bandwidth_kbps=kbps)[item]["url"])
    with av.open(io.BytesIO(content)) as sound:
        seconds = sum(frame.samples / frame.sample_rate for frame in sound.decode(audio=0))
        assert not sound.streams.video
    assert seconds == pytest.approx(4, abs=0.3) and len(content) * 8 / 1_000 / seconds <= kbps


def test_twenty_requests_cause_one_transcode_and_recommendations_go_on(site, monkeypatch):
    url, begun, go = site.forms(bandwidth_kbps=128.4)["film"]["url"], threading.Event(), threading.Event()
    run, runs = transcoder._Worker.run, []

    def held(*arguments):
        runs.append(arguments)
        begun.set()
        go.wait(60)
        return run(*arguments)

    monkeypatch.setattr(transcoder._Worker, "run", held)
    with ThreadPoolExecutor(20) as callers:
        playlists = [callers.submit(site.get, url) for _ in range(20)]
        assert begun.wait(60)
        assert all(len(site.forms()) == 4 for _ in range(20))
        assert not any(playlist.done() for playlist in playlists)
        go.set()
        assert all(b"00000.ts" in playlist.result() for playlist in playlists)
    play(site.get, url)
    assert len(runs) == 1


def test_a_damaged_source_fails_alone_and_once(site, library):
    whole = (library / "film.mp4").read_bytes()
    (library / "film.mp4").write_bytes(whole[: len(whole) // 2])
    forms = site.forms(bandwidth_kbps=128.4)
    for _ in range(2):
        detail = site.fetch(forms["film"]["url"], 422).json["detail"]
    assert "cannot be made" in detail and str(library) not in detail
    assert deliverer(site.engine.workspace).transcoder.started == 1
    assert play(site.get, forms["silent"]["url"]).size == (256, 144)
    (library / "film.mp4").write_bytes(whole)
    assert play(site.get, forms["film"]["url"]).has_sound


def test_an_import_leaves_out_what_is_no_video(engine, library):
    (library / "film.mp4").write_text("ffconcat version 1.0\nfile silent.mp4\n")
    report = engine.import_files("variants", library / "variants.csv")
    assert report.created["variants"] == 3 and "film.mp4 is left out: it cannot be read as video" in report.notes[0]


def test_the_time_limit(tmp_path, library):
    with opened(tmp_path, library, "transcode_seconds = 0.001") as engine:
        (failure,) = engine.prepare_media("film", forms=["video-120"])["failed"]
        assert "raise transcode_seconds" in failure["cause"]
        assert not list((tmp_path / "data" / "media-cache").iterdir())


def test_the_cache_is_bounded_and_the_graph_follows_it(tmp_path, library):
    with opened(tmp_path, library, "media_cache_mb = 0.07") as engine:
        report = engine.prepare_media(["film", "silent"], forms=["video-50", "video-120", "image-50"])
        held = list((tmp_path / "data" / "media-cache").iterdir())
        assert 0 < len(held) < report["made"] and "the cache is full" in report["notes"][0]
        assert sum(map(bytes_in, held)) <= 70_000
        assert len(rows(engine, MADE)) == len(held)
        (failure,) = engine.prepare_media("film", forms=["video-300"])["failed"]
        assert "raise media_cache_mb" in failure["cause"]


def test_prepare_from_the_command_line(cli, library):
    cli("import", "variants", library / "variants.csv")
    first, again = (json.loads(cli("media", "prepare", "--item", "photo", "--json").stdout) for _ in range(2))
    assert (first["made"], again["made"], again["known"]) == (7, 0, 7)
    assert "did you mean 'video-700'" in cli("media", "prepare", "--form", "video-70", status=1).stderr


@pytest.mark.parametrize("kbps", [50_000, 20])
def test_a_photo_is_upright_and_tells_no_position(site, library, kbps):
    assert Image.open(library / "photo.jpg").getexif().get_ifd(ExifTags.IFD.GPSInfo)
    form = site.forms(bandwidth_kbps=kbps, modalities="image")["photo"]
    content = site.get(form["url"])
    shown = pictures.upright(io.BytesIO(content), 9_999)
    assert shown.size == (form["width"], form["height"]) and shown.height > shown.width
    assert shown.getpixel((2, 2))[1] < 60 < 200 < shown.getpixel((2, shown.height - 3))[1]
    assert set(Image.open(io.BytesIO(content)).getexif()) <= {ExifTags.Base.Orientation}


@pytest.mark.parametrize("suffix", ["jpeg", "png", "webp", "tiff", "avif"])
def test_no_format_carries_a_tag_out(tmp_path, suffix):
    file, exif = tmp_path / f"a.{suffix}", Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.ImageDescription] = 6, "Secret Cove"
    Image.new("RGB", (40, 20), "red").save(file, exif=exif, xmp=b"<x>Secret Cove</x>", progressive=True)
    if suffix == "jpeg":
        file.write_bytes(file.read_bytes() * 2)
    assert b"Secret" in file.read_bytes()
    content = pictures.untagged(file, f"image/{suffix}")
    assert b"Secret" not in content and pictures.upright(io.BytesIO(content), 99).size == (20, 40)


def test_a_film_that_was_shot_sideways_is_set_upright(engine, library):
    with av.open(str(library / "side.mp4"), "w") as film:
        stream = film.add_stream("libx264", 10, width=160, height=96)
        stream.set_display_rotation(-90)
        picture = Image.new("RGB", (160, 96), "black")
        picture.paste("white", (0, 0, 80, 96))
        for _ in range(20):
            film.mux(stream.encode(av.VideoFrame.from_image(picture)))
        film.mux(stream.encode(None))
    (library / "t.csv").write_text("item,modality,url\nside,video,side.mp4\n")
    engine.import_files("variants", library / "t.csv")
    for formats in ("image/jpeg", "application/vnd.apple.mpegurl"):
        form = engine.recommend_contents("u", context={"formats": formats}).results[0].delivery
        with av.open(str(engine.media_file(form))) as made:
            shown = next(made.decode(video=0)).to_image()
        assert shown.size == (form.width, form.height) == (96, 160)
        assert shown.getpixel((48, 10))[0] > 200 > 50 > shown.getpixel((48, 150))[0]


def test_a_film_that_ends_before_its_header_says_fails(engine, library):
    generated_media.clip(library / "long.mkv", 20, size="64x48", pitch=0)
    (library / "t.csv").write_text("item,modality,url\nlong,video,long.mkv\n")
    engine.import_files("variants", library / "t.csv")
    whole = (library / "long.mkv").read_bytes()
    (library / "long.mkv").write_bytes(whole[: len(whole) // 3])
    (failure,) = engine.prepare_media("long", forms=["video-50", "text-card"])["failed"]
    assert failure["form"] == "video-50" and "of its 20 seconds" in failure["cause"]
