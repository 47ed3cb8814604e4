import shutil

import pytest
from PIL import Image, PngImagePlugin

from okm.errors import InputError
from tests.conftest import ids
from tests.importers.media.made_up import (
    BOMB,
    address,
    addresses,
    item_ids,
    packet,
    photo,
    png_claiming,
    position,
    stated,
    subjects,
)

NOON = {"DateTimeOriginal": "2026:07:04 12:00:00"}


def test_the_public_photos(engine, shared):
    report = engine.import_files("photos", shared / "data/photos")
    assert (report.rows, report.created["items"], report.created["variants"], report.unread) == (12, 12, 12, {})
    assert stated(engine, "okm:created") == {
        "BlueSquare.jpg": "2005-09-07T15:07:40-07:00",
        "Canon_40D.jpg": "2008-05-30T15:56:01Z",
        "DSCN0010.jpg": "2008-10-22T16:28:39Z",
        "DSCN0012.jpg": "2008-10-22T16:29:49Z",
        "DSCN0042.jpg": "2008-10-22T17:00:07Z",
        "Kodak_CX7530.jpg": "2005-08-13T09:47:23Z",
        "big_ben.jpg": "2023-06-07T13:45:55+01:00",
        "newyear_london.jpg": "2019-01-01T00:15:00Z",
        "sydney_opera_house.jpg": "2020-09-19T20:55:57+10:00",
        "withIptcExifGps.jpg": "2002-07-13T15:58:28Z",
        "withXmp.jpg": "2015-01-22T00:00:00Z",
    }
    assert stated(engine, "okm:createdDateOnly") == {"withXmp.jpg": "true"}
    north, east = stated(engine, "okm:latitude"), stated(engine, "okm:longitude")
    assert (len(north), north["Kodak_CX7530.jpg"], east["big_ben.jpg"]) == (8, "-0.3713", "-0.1245749")
    assert stated(engine, "okm:madeDuring/rdfs:label") == {"withXmp.jpg": "skiing"}
    near = engine.recommend_contents("ada", method="mmedia2u", context={"latitude": -33.86, "longitude": 151.2})
    assert ids(near)[0] == "sydney_opera_house.jpg"
    again = engine.import_files("photos", shared / "data/photos")
    assert (again.created, again.updated, again.known["items"]) == ({}, {}, 12)


def test_activities_come_from_labels_and_rank_the_photos(engine, load, tmp_path):
    load("rdf", 'activity:sailing a okm:Activity ; rdfs:label "sailing" ; skos:hiddenLabel "regatta" .')
    photo(tmp_path / "p/hike.jpg", xmp=subjects("Alps", "Day hike"), exif={"ImageDescription": "before lunch"})
    photo(tmp_path / "p/walk.jpg", iptc=[(120, "A stroll in Köln".encode("cp1252"))])
    photo(tmp_path / "p/boat.jpg", exif={"XPKeywords": "Kiel;Regatta\0".encode("utf-16-le")})
    photo(tmp_path / "p/none.jpg", xmp=subjects("skin", "new", "year"))
    engine.import_files("photos", tmp_path / "p")
    activities = {"hike.jpg": "hiking", "walk.jpg": "walking", "boat.jpg": "sailing"}
    assert stated(engine, "okm:madeDuring/rdfs:label") == activities
    assert stated(engine, "okm:description")["walk.jpg"] == "A stroll in Köln"
    answer = engine.recommend_contents("ada", method="mmedia2u", context={"activity": "hiking"})
    assert ids(answer)[:2] == ["hike.jpg", "walk.jpg"]


def test_the_offset_of_a_time(engine, tmp_path):
    fix = {"DateStamp": "2026:07:04"}
    photo(tmp_path / "p/own.jpg", exif={**NOON, "OffsetTimeOriginal": "-03:30"})
    photo(tmp_path / "p/xmp.jpg", exif=NOON, xmp=packet('exif:DateTimeOriginal="2026-07-04T12:00:00+09:00"'))
    photo(tmp_path / "p/iptc.jpg", iptc=[(55, b"20260704"), (60, b"120000+0200")])
    photo(tmp_path / "p/gps.jpg", exif=NOON, gps={**fix, "TimeStamp": (6, 29, 41)})
    photo(tmp_path / "p/stale.jpg", exif=NOON, gps={**fix, "TimeStamp": (6, 14, 0)})
    photo(tmp_path / "p/unset.jpg", exif={"DateTimeOriginal": "0000:00:00 00:00:00", "DateTime": "2026:01:01 10:00:00"})
    engine.import_files("photos", tmp_path / "p")
    offsets = {"own": "-03:30", "xmp": "+09:00", "iptc": "+02:00", "gps": "+05:30", "stale": "Z"}
    assert stated(engine, "okm:created") == {f"{name}.jpg": "2026-07-04T12:00:00" + at for name, at in offsets.items()}
    engine.import_files("photos", tmp_path / "p", timezone="Europe/London")
    created = stated(engine, "okm:created")
    assert (created["stale.jpg"][-6:], created["own.jpg"][-6:]) == ("+01:00", "-03:30")


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_each_format_gives_its_place_and_upright_size(engine, tmp_path, suffix):
    file = photo(tmp_path / f"a.{suffix}", exif={**NOON, "Orientation": 6}, gps=position(-12.5, -77.25))
    engine.import_files("photos", file)
    item, (variant,) = engine.item(file.name), engine.variants(file.name)
    assert (item["latitude"], item["longitude"], item["service"]) == (-12.5, -77.25, "Photos")
    format = "image/" + {"jpg": "jpeg", "tif": "tiff"}.get(suffix, suffix)
    assert [variant[key] for key in ("url", "format", "width", "height")] == [address(file, file), format, 6, 8]
    assert engine.media_roots() == [file]


def test_positions_from_a_sidecar_and_from_no_fix(engine, write, tmp_path):
    photo(tmp_path / "p/side.jpg")
    write("p/side.jpg.xmp", packet('exif:GPSLatitude="33,30.0S" exif:GPSLongitude="70,15,0W"'))
    photo(tmp_path / "p/zero.jpg", gps=position(0, 0))
    photo(tmp_path / "p/beyond.jpg", gps=position(123, 4))
    report = engine.import_files("photos", tmp_path / "p")
    assert stated(engine, "okm:latitude") == {"side.jpg": "-33.5"}
    assert any("beyond.jpg" in note and "not on Earth" in note for note in report.notes)


def test_ids_hold_however_a_file_is_reached(engine, tmp_path):
    first = photo(tmp_path / "all/june/IMG_1.jpg", exif=NOON)
    photo(tmp_path / "all/july/IMG_1.jpg", colour="blue")
    engine.import_files("photos", tmp_path / "all/june")
    engine.import_files("photos", tmp_path / "all/july")
    engine.import_files("photos", tmp_path / "all", first)
    assert item_ids(engine) == {"IMG_1.jpg", "july/IMG_1.jpg"}
    moved = shutil.move(tmp_path / "all/june", tmp_path / "moved")
    photo(moved / "IMG_1.jpg", exif=NOON, xmp=subjects("edited"))
    engine.import_files("photos", moved)
    assert len(item_ids(engine)) == 2
    assert addresses(engine, "IMG_1.jpg") == [address(moved, moved / "IMG_1.jpg")]
    assert moved in engine.media_roots()


def test_again_takes_away_what_was_removed_and_keeps_what_the_operator_added(engine, load, tmp_path):
    file = photo(tmp_path / "a.jpg", gps=position(1, 2), xmp=subjects("hike"))
    engine.import_files("photos", file, service="Album")
    load("items", "id,min_age\na.jpg,0")
    load("variants", "item,modality,url\na.jpg,image,https://example.org/small.jpg")
    engine.import_files("photos", photo(file))
    assert {key for key, value in engine.item("a.jpg").items() if value not in (None, [])} == {
        *("id", "title", "service", "min_age")
    }
    assert (engine.item("a.jpg")["service"], len(engine.variants("a.jpg"))) == ("Album", 2)


def test_a_bomb_in_xmp_is_not_expanded_and_removes_nothing(engine, tmp_path):
    file = photo(tmp_path / "a.jpg", xmp=subjects("hike"))
    engine.import_files("photos", file)
    report = engine.import_files("photos", photo(file, xmp=BOMB + subjects("&a10;")))
    assert "entities expand" in report.notes[0]
    assert stated(engine, "descriptor:keyword/okm:id") == {"a.jpg": "hike"}


def test_in_a_folder_the_unreadable_are_named_and_the_rest_go_in(engine, write, tmp_path):
    good = photo(tmp_path / "p/good.jpg")
    (tmp_path / "p/cut.jpg").write_bytes(good.read_bytes()[:-5])
    (tmp_path / "p/empty.jpg").touch()
    write("p/text.png", "not an image")
    png_claiming(tmp_path / "p/large.png", 16_000)
    png_claiming(tmp_path / "p/vast.png", 100_000)
    report = engine.import_files("photos", tmp_path / "p")
    causes = {"cut.jpg": "cut short", "empty.jpg": "is empty", "text.png": "not an image"}
    causes |= dict.fromkeys(["large.png", "vast.png"], "250,000,000 pixels")
    assert all(cause in report.unread[str(tmp_path / "p" / name)] for name, cause in causes.items())
    assert item_ids(engine) == {"good.jpg"}
    with pytest.raises(InputError, match="pixels"):
        engine.import_files("photos", tmp_path / "p/vast.png")


def test_tags_behind_a_pngs_pixels_are_read(engine, tmp_path):
    content = photo(file := tmp_path / "a.png", gps=position(51, -1)).read_bytes()
    tags, pixels, end = (content.index(kind) - 4 for kind in (b"eXIf", b"IDAT", b"IEND"))
    file.write_bytes(content[:tags] + content[pixels:end] + content[tags:pixels] + content[end:])
    engine.import_files("photos", file)
    assert (engine.item("a.png")["latitude"], engine.item("a.png")["longitude"]) == (51, -1)


def test_a_phones_largest_photo_goes_in(engine, tmp_path):
    assert engine.import_files("photos", png_claiming(tmp_path / "a.png", 14_200)).created["items"] == 1


def test_xmp_in_a_png_and_a_tiff(engine, tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", subjects("서울"))
    Image.new("RGB", (2, 2)).save(tmp_path / "a.png", pnginfo=chunks)
    Image.new("RGB", (2, 2)).save(tmp_path / "a.tif", tiffinfo={700: subjects("서울").encode()})
    engine.import_files("photos", tmp_path)
    assert stated(engine, "descriptor:keyword/okm:id") == {"a.png": "서울", "a.tif": "서울"}


def test_undoing_a_move_brings_back_the_variant_and_forgets_the_folder(engine, tmp_path):
    file = photo(tmp_path / "old/a.jpg")
    engine.import_files("photos", file.parent)
    report = engine.import_files("photos", shutil.copytree(file.parent, tmp_path / "new"))
    engine.undo_import(report.id)
    assert addresses(engine, "a.jpg") == [address(file.parent, file)]
    assert engine.media_roots() == [file.parent]


def test_heif_without_its_extra_says_what_to_install(engine, monkeypatch, tmp_path):
    monkeypatch.setattr("okm.importers.media.photos.readable_formats", lambda: ("JPEG",))
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(InputError, match=r"okm\[heif\]"):
        engine.import_files("photos", tmp_path / "a.heic")
