"""Probes local media files. A file's format follows from its extension, and never from what the graph says."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from okm.errors import InputError
from okm.media.measurements import Probe

_SUFFIXES = {
    "video/mp4": "mp4 m4v",
    "video/quicktime": "mov",
    "video/webm": "webm",
    "video/x-matroska": "mkv",
    "video/x-msvideo": "avi",
    "video/mp2t": "ts m2ts mts",
    "video/mpeg": "mpg mpeg",
    "video/ogg": "ogv",
    "video/3gpp": "3gp",
    "video/x-flv": "flv",
    "video/x-ms-wmv": "wmv",
    "audio/mpeg": "mp3 mp2",
    "audio/mp4": "m4a m4b",
    "audio/aac": "aac",
    "audio/flac": "flac",
    "audio/ogg": "ogg oga opus spx",
    "audio/wav": "wav",
    "audio/aiff": "aiff aif aifc",
    "audio/x-ms-wma": "wma",
    "image/jpeg": "jpg jpeg jpe",
    "image/png": "png",
    "image/webp": "webp",
    "image/tiff": "tif tiff",
    "image/gif": "gif",
    "image/avif": "avif",
    "image/heif": "heic heif",
    "text/plain": "txt",
    "text/markdown": "md",
    "text/html": "html htm",
    "text/vtt": "vtt",
    "application/pdf": "pdf",
    "application/epub+zip": "epub",
}
_FORMATS = {f".{suffix}": format for format, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

WAIT_SECONDS = 5
"""An image or a text needs the bandwidth at which it arrives in this time."""


def download_kbps(size: int) -> float:
    return size * 8 / 1_000 / WAIT_SECONDS


@cache
def has_pyav() -> bool:
    return find_spec("av") is not None


def format_of(file: Path) -> str | None:
    """The media type by the file's extension, or None for a kind of file that is not served."""
    return _FORMATS.get(file.suffix.lower())


def probe(file: Path) -> Probe:
    """Measure a file. Without PyAV, only the size of a video or a sound is known."""
    family = (format_of(file) or "").partition("/")[0]
    if not family:
        raise InputError(f"its name ends in none of {', '.join(_FORMATS)}")
    try:
        size = file.stat().st_size
        if family == "image":
            from okm.media.pictures import upright_size

            return Probe(size, download_kbps(size), *upright_size(file))
        if family not in ("video", "audio"):
            return Probe(size, download_kbps(size))
        if not has_pyav():
            return Probe(size)
        from okm.media.moving import measured

        return measured(file)
    except Exception as error:
        # Decoders raise whatever a damaged file leads them to.
        raise InputError(f"it cannot be read as {family} ({cause_of(error)}); copy it again from its source") from error


def cause_of(error: BaseException) -> str:
    """An error's message, or only its type if the message names a path."""
    text = getattr(error, "strerror", None) or str(error)
    return text if text and "/" not in text and "\\" not in text else type(error).__name__
