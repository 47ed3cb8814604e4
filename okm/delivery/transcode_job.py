"""One form to be made from one file. It is all that a worker is told."""

from pathlib import PurePath
from typing import Literal, NamedTuple

from okm.errors import OkmError

PLAYLIST = "index.m3u8"

Way = Literal["transcode", "repack", "sound", "still", "shrink", "untag", "unlocate", "card"]
_NAMES = {"transcode": PLAYLIST, "repack": PLAYLIST, "sound": "sound.m4a", "card": "card.txt"}


class AdaptationError(OkmError):
    """A form could not be made. Every other form is as it was."""


def framed(width: int, height: int, across: int | None, down: int | None, *, even: bool = False) -> tuple[int, int]:
    """A size scaled down into a box. H.264's 4:2:0 chroma needs `even` sides."""
    scale, step = min(1, (across or width) / width, (down or height) / height), 1 + even
    return max(step, round(width * scale) // step * step), max(step, round(height * scale) // step * step)


class Job(NamedTuple):
    way: Way
    source: str
    version: tuple[int, int]
    """The source's size and time of change, so that an edited file is made anew."""
    format: str
    kbps: float | None = None
    """This and the next three are ceilings."""
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    text: str = ""

    @property
    def is_long(self) -> bool:
        return self.way in ("transcode", "repack", "sound", "unlocate")

    @property
    def name(self) -> str:
        """Of the file that a player asks for first."""
        if self.way == "unlocate":
            return "copy" + PurePath(self.source).suffix.lower()
        return _NAMES.get(self.way) or "image." + self.format.partition("/")[2]
