"""Source files that go away, or hold more than a made form keeps or a viewer should get."""

import pickle
import shutil

import av
import pytest

from okm.batch.packed_workspace import packed
from okm.delivery import present_files
from tests.conftest import ids
from tests.delivery.conftest import Site

POSITION = "+54.4500-003.2000/"


def remux(source, target, sounds=1, tags=None, options=None):
    with av.open(source) as film, av.open(target, "w", container_options=options or {}) as copy:
        copy.metadata.update(tags or {})
        picture = copy.add_stream_from_template(film.streams.video[0])
        tracks = [copy.add_stream_from_template(film.streams.audio[0]) for _ in range(sounds)]
        for stream in (picture, *tracks):
            film.seek(0)
            for packet in film.demux(**{stream.type: 0}):
                if packet.size:
                    packet.stream = stream
                    copy.mux(packet)


def test_a_file_that_is_gone_is_not_offered_until_it_is_back(engine, site, library, monkeypatch):
    def offered(engine):
        return set(ids(engine.recommend_contents("ada", method="okm")))

    monkeypatch.setattr(present_files, "FRESH_SECONDS", 0)
    engine.put("variants", [{"item": "film", "modality": "image", "url": "https://example.org/poster.jpg"}])
    assert offered(engine) == {"film", "silent", "tone", "photo"}
    (library / "tone.wav").unlink()
    assert offered(engine) == {"film", "silent", "photo"}
    assert "missing" in str(engine.explain("ada", "tone").to_json())
    parcel = pickle.loads(pickle.dumps(packed(engine.workspace)))

    moved = shutil.move(library, library.with_name("moved"))
    assert {id: form["url"] for id, form in site.forms().items()} == {"film": "https://example.org/poster.jpg"}
    # A cluster's worker has none of the files, and answers as the client did when it sent the copy.
    assert offered(type(engine)(parcel.workspace())) == {"film", "silent", "photo"}
    engine.import_files("variants", moved / "variants.csv")
    forms = site.forms()
    assert forms["film"]["modality"] == "video" and site.get(forms["photo"]["url"])


def test_a_second_sound_track_is_kept_where_it_can_be_and_the_import_tells_of_it(engine, generated, write):
    table = write("films/variants.csv", "item,modality,url\ndubbed,video,dubbed.mp4")
    remux(generated / "film.mp4", table.with_name("dubbed.mp4"), sounds=2)
    assert "has further sound tracks" in str(engine.import_files("variants", table).notes)
    site = Site(engine)
    assert site.get(site.forms()["dubbed"]["url"]) == table.with_name("dubbed.mp4").read_bytes()


@pytest.mark.parametrize(
    ("name", "tags", "options"),
    [
        ("android.mov", {"location": POSITION}, {}),
        ("3gpp.mp4", {"location": POSITION}, {}),
        ("apple.mov", {"com.apple.quicktime.location.ISO6709": POSITION}, {"movflags": "use_metadata_tags"}),
    ],
)
def test_a_video_leaves_without_its_position(engine, generated, write, name, tags, options):
    def read(file):
        with av.open(file) as video:
            return str(video.metadata), [bytes(packet) for packet in video.demux()]

    table = write("clips/variants.csv", f"item,modality,url\nclip,video,{name}")
    remux(generated / "film.mp4", source := table.with_name(name), tags=tags, options=options)
    engine.import_files("variants", table)
    form = engine.recommend_contents("ada", context={"formats": "video/mp4|video/quicktime"}).results[0].delivery
    (told, packets), (left, delivered) = read(source), read(engine.media_file(form))
    assert "54.45" in told and "54.45" not in left and delivered == packets
