"""Finds and removes the position that a phone has written into an MP4 or QuickTime file (ISO/IEC 14496-12)."""

import mmap
import shutil
import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

MP4_FORMATS = ("video/mp4", "video/quicktime", "video/3gpp", "audio/mp4")

# Android's and FFmpeg's, 3GPP's, Apple's, and XMP's.
_MARKS = (b"\xa9xyz", b"loci", b"quicktime.location", b"GPSLatitude")
_PARENTS, _TAGS = (b"moov", b"trak"), (b"udta", b"meta", b"uuid")
_MAX_BOXES, _CHUNK = 100_000, 1 << 20


def geotags(file: Path) -> list[tuple[int, int, int]]:
    """For each metadata box that holds a position, the offsets of its type, its content and its end."""
    if not file.stat().st_size:
        return []
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return [
            (named, start, end)
            for named, start, end in islice(_boxes(content, 0, len(content), len(_PARENTS)), _MAX_BOXES)
            if content[named : named + 4] in _TAGS and any(content.find(mark, start, end) >= 0 for mark in _MARKS)
        ]


def copy_without_geotags(file: Path, output: Path) -> None:
    """Copy a file, and turn those boxes into free space. Offsets stay valid, and no stream is touched."""
    shutil.copyfile(file, output)
    with output.open("r+b") as copy:
        for named, start, end in geotags(output):
            copy.seek(named)
            copy.write(b"free")
            copy.seek(start)
            copy.writelines(bytes(min(_CHUNK, end - at)) for at in range(start, end, _CHUNK))


def _boxes(content: mmap.mmap, at: int, limit: int, depth: int) -> Iterator[tuple[int, int, int]]:
    while at + 16 <= limit:
        size, kind, large = struct.unpack_from(">I4sQ", content, at)
        start = at + (16 if size == 1 else 8)
        end = min(limit, at + (large if size == 1 else size or limit))
        if end < start:
            return
        yield at + 4, start, end
        if depth and kind in _PARENTS:
            yield from _boxes(content, start, end, depth - 1)
        at = end
