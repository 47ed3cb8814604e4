"""HLS playlists (RFC 8216), which are served while FFmpeg is still writing them."""

import math
import re
from pathlib import Path

SEGMENT_SECONDS = 2

_TARGET_FILE = "target-duration"


def declare_target_duration(playlist: Path, keyframe_seconds: float) -> None:
    """Before the first segment is written, store the length that no segment will exceed.

    FFmpeg states the longest segment so far, but §6.2.1 forbids the value to change. It ends a segment at the first
    key frame after SEGMENT_SECONDS, so the longest time between key frames gives a bound.
    """
    playlist.with_name(_TARGET_FILE).write_text(str(math.ceil(keyframe_seconds + SEGMENT_SECONDS)))


def served_playlist(playlist: Path, segment_prefix: str) -> str:
    """The playlist's text as players get it. Each segment's address is its file's name after the prefix."""
    text = re.sub(r"(?m)^(?=\d)", lambda _: segment_prefix, playlist.read_text())
    if (target := playlist.with_name(_TARGET_FILE)).exists():
        text = re.sub(r"(?<=#EXT-X-TARGETDURATION:)\d+", target.read_text(), text)
    # Without this tag, a player joins a playlist that is still growing at its end (§6.3.3).
    return text.replace("#EXTM3U\n", "#EXTM3U\n#EXT-X-START:TIME-OFFSET=0\n", 1)
