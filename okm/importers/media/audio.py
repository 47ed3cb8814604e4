"""Tagged music: one track a file."""

import mmap
import re
from pathlib import Path

from tinytag import TinyTag, TinyTagException

from okm.errors import InputError
from okm.importers import Importer
from okm.importers.import_batch import ImportBatch
from okm.importers.media import works
from okm.importers.media.media_files import memory_mapped, work_at
from okm.rdf.vocabulary import OKM
from okm.times import parse_time

_SUFFIXES = (
    *(".mp3", ".mp2", ".flac", ".ogg", ".oga", ".opus", ".spx"),
    *(".m4a", ".m4b", ".wav", ".wma", ".aiff", ".aif", ".aifc"),
)
# iTunes' advisory: 1 and 4 are explicit, 2 is clean, 0 says nothing.
_EXPLICIT = {"1": True, "4": True, "2": False}
# MP4 keeps it in an atom of fixed size that tinytag passes over. The value comes 8 bytes after this.
_ADVISORY_ATOM = b"rtng\x00\x00\x00\x11data"


def read(batch: ImportBatch, path: Path) -> None:
    with memory_mapped(path) as content:
        try:
            track = TinyTag.get(path)
        except TinyTagException as error:
            raise InputError(f"{path}: it cannot be read as audio ({error}); copy it again from its source") from error
        if not track.samplerate:
            raise InputError(f"{path}: no audio was found in it; it may be cut short, or of another format")
        work, url = work_at(batch, path, content, track.title and (track.title, track.artist, track.album, track.track))
        tags = {name: values for name, values in track.as_dict().items() if isinstance(values, list)}
        advisories = [*tags.get("itunesadvisory", ()), *_advisory(content, track.mime_type or "")]

    def listed(name: str) -> list[str]:
        # Formats with one value a tag get several joined by semicolons. A slash is no separator: AC/DC.
        return [part for value in tags.get(name, ()) for part in value.split(";")]

    dated = (track.year or "").strip()
    work.title = (track.title or "").strip() or work.title
    work.descriptors = {
        "artist": listed("artist") or listed("albumartist"),
        "album": tags.get("album", ()),
        "composer": listed("composer"),
        "genre": listed("genre"),
        "year": re.findall(r"^[12]\d{3}", dated),
    }
    if day := re.match(r"[12]\d{3}-\d\d-\d\d", dated):
        try:
            work.created = works.local_moment(batch, parse_time(day[0]))
        except InputError:
            batch.report.note(f"{work.place}: {day[0]} is no date, so only its year was kept")
    if flags := [_EXPLICIT[flag] for flag in map(str.strip, advisories) if flag in _EXPLICIT]:
        work.min_age = works.flagged_age(batch, any(flags))
    format = track.mime_type and track.mime_type.partition(";")[0]
    work.forms = [works.Form("audio", url, format, track.bitrate, size=track.filesize, seconds=track.duration)]
    work.default_service, work.clears = "Music", (OKM.created,)
    works.add(batch, work)


def _advisory(content: mmap.mmap, format: str) -> list[str]:
    found = content.find(_ADVISORY_ATOM, 0) if "/mp4" in format else -1
    start = found + len(_ADVISORY_ATOM) + 8
    return [] if found < 0 else [str(value) for value in content[start : start + 1]]


IMPORTER = Importer(read, _SUFFIXES, works.store, recursive=True, lenient=True, unit="tracks")
