"""What probing a media file finds."""

from typing import NamedTuple


class Probe(NamedTuple):
    size: int
    kbps: float | None = None
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    seconds: float | None = None
    has_sound: bool = False
    fits_hls: bool = False
    extras: tuple[str, ...] = ()
    """What the file has that a transcoded form would lack, such as subtitles."""
