import shutil

import pytest
from mutagen.mp4 import MP4

from okm.errors import InputError
from tests.conftest import ids
from tests.importers.media.made_up import address, item_ids, stated, track


def test_the_public_tracks(engine, shared):
    report = engine.import_files("audio", shared / "data/audio")
    assert (report.created["items"], report.created["variants"], report.unread) == (7, 7, {})
    titles = stated(engine, "okm:title")
    assert (titles["composer.ogg"], titles["no-tags.flac"]) == ("A Title", "no-tags")
    assert stated(engine, "descriptor:year/okm:id")["flac1sMono.flac"] == "2014"
    formats = {id: engine.variants(id)[0]["format"] for id in titles if id.startswith("classical")}
    assert formats == {"classical.m4a": "audio/mp4", "classical.mp3": "audio/mpeg", "classical.ogg": "audio/ogg"}
    assert engine.variants("flac1sMono.flac")[0]["kbps"] == 211.48
    assert engine.item("flac1sMono.flac")["duration_seconds"] == 1
    assert not engine.import_files("audio", shared / "data/audio").updated


def test_tags_become_descriptors_and_are_replaced(engine, tmp_path):
    file = track(tmp_path / "m/Live/01 é.wav", TIT2="One", TPE1="AC/DC; Guest", TCON="Rock", TDRC="1991-08-17")
    engine.import_files("audio", tmp_path / "m")
    item, (variant,) = engine.item("Live/01 é.wav"), engine.variants("Live/01 é.wav")
    assert (item["title"], item["artist"], item["service"]) == ("One", ["AC/DC", "Guest"], "Music")
    assert (item["created"][:10], variant["kbps"], variant["url"]) == ("1991-08-17", 64, address(tmp_path / "m", file))
    engine.import_files("audio", track(file, TIT2="Uno", TPE1="Guest"))
    assert stated(engine, "okm:title") == {"Live/01 é.wav": "Uno"}
    assert stated(engine, "descriptor:genre") == stated(engine, "okm:created") == {}


def test_an_advisory_reaches_the_age_rule(engine, load, tmp_path):
    for name, advisory in (("explicit", "1"), ("clean", "2"), ("unrated", None)):
        track(tmp_path / f"m/{name}.wav", advisory, TIT2=name)
    engine.import_files("audio", tmp_path / "m")
    load("users", "id,birth_year\nchild,2018\nadult,1980")
    assert ids(engine.recommend_contents("child", time="2027-01-04")) == ["clean.wav"]
    assert len(ids(engine.recommend_contents("adult", time="2027-01-04"))) == 3


def test_the_advisory_of_an_mp4(engine, shared, tmp_path):
    file = shutil.copyfile(shared / "data/audio/classical.m4a", tmp_path / "a.m4a")
    tagged = MP4(file)
    tagged["rtng"] = [1]
    tagged.save()
    engine.import_files("audio", file)
    assert stated(engine, "okm:minimumAge") == {"a.m4a": "18"}


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", b"ID3\x04\0\0\0\0\0\0", b"RIFF\0\0\0\0WAVE"])
@pytest.mark.parametrize("name", ["a.mp3", "a.flac"])
def test_what_is_not_audio_is_refused(engine, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        engine.import_files("audio", tmp_path / name)
    assert item_ids(engine) == set()
