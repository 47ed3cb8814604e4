"""Plays what okm delivers, with real decoders. The benchmark uses this too."""

import io
import time
from typing import NamedTuple
from urllib.parse import urljoin

import av


class Played(NamedTuple):
    size: tuple[int, int]
    seconds: float
    kbps: float
    """Of every byte of every segment."""
    peak_kbps: float
    """Of the heaviest whole segment."""
    has_sound: bool


def segments(get, url):
    """The length and address of each, once the playlist has ended."""
    for _ in range(3_000):
        lines = get(url).decode().splitlines()
        if "#EXT-X-ENDLIST" in lines:
            marks = [at for at, line in enumerate(lines) if line.startswith("#EXTINF:")]
            return [(float(lines[at][8:].strip(",")), urljoin(url, lines[at + 1])) for at in marks]
        time.sleep(0.05)
    raise AssertionError("the playlist never ended")


def play(get, url):
    parts = [(seconds, get(address)) for seconds, address in segments(get, url)]
    whole = b"".join(content for _, content in parts)
    with av.open(io.BytesIO(whole)) as stream:
        frames = [(frame.time, frame.width, frame.height) for frame in stream.decode(video=0)]
        has_sound = bool(stream.streams.audio)
    seconds = (frames[-1][0] - frames[0][0]) * len(frames) / (len(frames) - 1)
    peak = max(len(content) * 8 / 1_000 / length for length, content in parts if length > 1.5)
    return Played(frames[0][1:], seconds, len(whole) * 8 / 1_000 / seconds, peak, has_sound)
