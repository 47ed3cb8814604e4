"""A job for a transcoding worker: one form to make from one file."""

from pathlib import PurePath
from typing import Literal, NamedTuple

from okm.errors import OkmError

PLAYLIST = "index.m3u8"

Operation = Literal["transcode", "repack", "sound", "still", "shrink", "untag", "unlocate", "card"]
_NAMES = {"transcode": PLAYLIST, "repack": PLAYLIST, "sound": "sound.m4a", "card": "card.txt"}


class AdaptationError(OkmError):
    """A form could not be made. Every other form is as it was."""


def fitted_size(
    width: int, height: int, across: int | None, down: int | None, *, even: bool = False
) -> tuple[int, int]:
    """Scale a size down to fit a box. H.264's 4:2:0 chroma needs `even` sides."""
    scale, step = min(1, (across or width) / width, (down or height) / height), 1 + even
    return max(step, round(width * scale) // step * step), max(step, round(height * scale) // step * step)


class Job(NamedTuple):
    operation: Operation
    source: str
    version: tuple[int, int]
    """The source's size and modification time, so that an edited file is transcoded again."""
    format: str
    kbps: float | None = None
    """This, `width`, `height` and `fps` are upper limits."""
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    text: str = ""

    @property
    def is_long(self) -> bool:
        return self.operation in ("transcode", "repack", "sound", "unlocate")

    @property
    def name(self) -> str:
        """The name of the output file that a player asks for first."""
        if self.operation == "unlocate":
            return "copy" + PurePath(self.source).suffix.lower()
        return _NAMES.get(self.operation) or "image." + self.format.partition("/")[2]
