"""A playlist that is served while it grows keeps to RFC 8216."""

import re

import av
import pytest

from okm.delivery.deliverer import deliverer
from tests.delivery.conftest import Site
from tests.delivery.player import segments

FPS, KEYFRAME_SECONDS, SECONDS = 5, (0, 2, 4, 14, 16), 18


def film_with_a_long_scene(file):
    with av.open(str(file), "w") as target:
        stream = target.add_stream("libx264", FPS, {"preset": "ultrafast", "x264-params": "keyint=999:scenecut=0"})
        stream.width = stream.height = 32
        for number in range(FPS * SECONDS):
            frame = av.VideoFrame(32, 32, "yuv420p")
            frame.pts = number
            if number / FPS in KEYFRAME_SECONDS:
                frame.pict_type = av.video.frame.PictureType.I
            target.mux(stream.encode(frame))
        target.mux(stream.encode(None))


@pytest.mark.parametrize("container", ["mp4", "mkv", "ts"])
def test_the_target_duration_is_the_same_from_the_first_segment_on(container, engine, write, tmp_path):
    film_with_a_long_scene(tmp_path / f"film.{container}")
    engine.import_files("variants", write("variants.csv", f"item,modality,url\nfilm,video,film.{container}"))
    site = Site(engine)
    url = site.forms()["film"]["url"]

    def target_duration():
        return int(re.search(rb"TARGETDURATION:(\d+)", site.get(url))[1])

    longest, at_the_end = max(seconds for seconds, _ in segments(site.get, url)), target_duration()
    assert 10 == round(longest) <= at_the_end <= 13

    # As FFmpeg had written it after one segment.
    [playlist] = deliverer(engine.workspace).transcoder.cache.folder.glob("*/index.m3u8")
    playlist.write_text("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-PLAYLIST-TYPE:EVENT\n#EXTINF:2.000000,\n00000.ts\n")
    assert target_duration() == at_the_end
